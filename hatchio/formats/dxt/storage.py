"""Where the files of a trace lie: their mounts, their Lustre layouts, and each request's OSTs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _core
from ...base.arrays import Array, run_lengths, run_starts, sort_order, spans
from ...base.storing import State
from ...table.labels import Labels, pack
from ..darshan.job import Job

if TYPE_CHECKING:
    import pandas as pd

# The columns of `components`. A key is the job's number << 32 | the file's code, since a path
# may be striped anew between jobs.
KEY, EXTENT_START, EXTENT_END, STRIPE_SIZE, STRIPE_COUNT, FIRST_OST = range(6)
_FILE_BITS = (1 << 32) - 1
_BATCH_PARTS = 1 << 20


@dataclass
class Storage:
    components: Array = field(default_factory=lambda: np.empty((0, 6), np.int64))
    ost_ids: Array = field(default_factory=lambda: np.empty(0, np.int64))
    # A text that lost its layout lines still lists OSTs on its rows: for each request, 1 + its
    # code in `lists`, or 0.
    listed: Array | None = None
    lists: Labels = field(default_factory=lambda: Labels(pack([])))
    mounts: dict[int, tuple[str, str]] = field(default_factory=dict)  # as a text states them

    def __post_init__(self) -> None:
        self.components = self.components[sort_order(self.components[:, KEY])]

    def state(self) -> State:
        return vars(self) | {"lists": self.lists.state()}

    @classmethod
    def from_state(cls, state: State) -> Storage:
        return cls(
            components=state["components"],
            ost_ids=state["ost_ids"],
            listed=state["listed"],
            lists=Labels.from_state(state["lists"]),
            mounts=state["mounts"],
        )

    @classmethod
    def join(
        cls, parts: Sequence[Storage], file_maps: list[Array], first_jobs: Array, sizes: list[int]
    ) -> Storage:
        components, mounts, osts_before = [], {}, 0
        for part, files, first_job in zip(parts, file_maps, first_jobs):
            moved = part.components.copy()
            jobs = (moved[:, KEY] >> 32) + first_job
            moved[:, KEY] = jobs << 32 | files[moved[:, KEY] & _FILE_BITS]
            moved[:, FIRST_OST] += osts_before
            osts_before += len(part.ost_ids)
            components.append(moved)
            mounts.update({int(files[code]): mount for code, mount in part.mounts.items()})
        lists, maps = Labels.join([part.lists for part in parts])
        listed = None
        if len(lists):
            listed = np.concatenate(
                [
                    np.zeros(size, np.int32)
                    if part.listed is None
                    else np.append(0, codes + np.int32(1))[part.listed]
                    for part, codes, size in zip(parts, maps, sizes)
                ]
            )
        ost_ids = np.concatenate([part.ost_ids for part in parts])
        return cls(np.concatenate(components), ost_ids, listed, lists, mounts)

    def first_components(self, columns: Mapping[str, Array]) -> Array:
        """For each request, the row of its file's first component, or -1."""
        keys = self.components[:, KEY]
        if len(keys) == 0:
            return np.full(len(columns["file"]), -1, np.int32)
        source = columns.get("source")
        starts = run_starts(columns["file"], *([] if source is None else [source]))
        wanted = columns["file"][starts].astype(np.int64)
        if source is not None:
            wanted |= source[starts].astype(np.int64) << 32
        at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        first = np.where(keys[at] == wanted, at, -1).astype(np.int32)
        return np.repeat(first, run_lengths(starts, len(columns["file"])))

    def split_by_ost(self, columns: Mapping[str, Array]) -> tuple[Array, Array, Array]:
        """The request, OST and bytes of each part of each POSIX request."""
        first = self.first_components(columns)
        first[columns["module"] != 0] = -1
        parts = _core.split_by_ost(
            columns["offset"], columns["length"], first, self.components, self.ost_ids
        )
        if self.listed is None:
            return parts
        rows = np.flatnonzero((self.listed > 0) & (first < 0))
        data, ends = self.lists.packed
        bounds = np.append(0, ends // 8)
        starts = bounds[self.listed[rows] - 1]
        counts = bounds[self.listed[rows]] - starts
        request, places = np.repeat(rows, counts), spans(starts, counts)
        # Without a stripe size the bytes can only be shared out evenly.
        share, rest = np.divmod(columns["length"][request], np.repeat(counts, counts))
        extra = (
            request,
            np.frombuffer(data, np.int64)[places],
            share + (places - np.repeat(starts, counts) < rest),
        )
        request, ost, size = map(np.concatenate, zip(parts, extra))
        order = sort_order(request)
        return request[order], ost[order], size[order]

    def parts_in_batches(
        self, columns: Mapping[str, Array]
    ) -> Iterator[tuple[Array, Array, Array]]:
        """As `split_by_ost`, in bounded memory."""
        if len(self.components) == 0 and self.listed is None:
            return
        step = max(
            _BATCH_PARTS // int(self.components[:, STRIPE_COUNT].max(initial=1).clip(4)), 1024
        )
        for first in range(0, len(columns["file"]), step):
            batch = slice(first, first + step)
            request, ost, size = self.take(batch).split_by_ost(
                {name: each[batch] for name, each in columns.items()}
            )
            yield request + first, ost, size

    def take(self, rows: Any) -> Storage:
        return self if self.listed is None else replace(self, listed=self.listed[rows])

    def stripes(self, columns: Mapping[str, Array]) -> tuple[Array, Array] | None:
        """The stripe size and count where each request starts, or 0; None if no file has any."""
        if len(self.components) == 0:
            return None
        component = self.first_components(columns)
        keys, ends = self.components[:, KEY], self.components[:, EXTENT_END]
        goes_on = np.append((keys[1:] == keys[:-1]) & (ends[:-1] >= 0), [False, False])
        rows = np.flatnonzero(goes_on[component]) if goes_on.any() else np.empty(0, int)
        while len(
            rows := rows[
                goes_on[component[rows]] & (columns["offset"][rows] >= ends[component[rows]])
            ]
        ):
            component[rows] += 1
        size, count = self.components[:, STRIPE_SIZE], self.components[:, STRIPE_COUNT]
        usable = (size > 0) & (count > 0)
        return np.append(size * usable, 0)[component], np.append(count * usable, 0).astype(
            np.int32
        )[component]

    def _layouts(self) -> dict[int, tuple[Any, ...]]:
        layouts: dict[int, tuple[Any, ...]] = {}
        owners: dict[int, int] = {}
        ids = self.ost_ids.tolist()
        for key, start, end, size, count, first in self.components.tolist():
            file = key & _FILE_BITS
            if owners.setdefault(file, key) == key:
                part = (start, None if end < 0 else end, size, tuple(ids[first : first + count]))
                layouts[file] = (*layouts.get(file, ()), part)
        return layouts

    def file_table(self, labels: Labels, codes: list[int], jobs: Sequence[Job]) -> pd.DataFrame:
        import pandas as pd

        known = {path: kind for job in reversed(jobs) for path, kind in job.mounts.items()}
        longest_first = sorted(known.items(), key=lambda mount: -len(mount[0]))
        paths = [labels.names[code] for code in codes]
        mounts = [
            self.mounts.get(code)
            or next((m for m in longest_first if path.startswith(m[0])), (None, None))
            for code, path in zip(codes, paths)
        ]
        by_file = self._layouts()
        layouts = [by_file.get(code, ()) for code in codes]
        return pd.DataFrame(
            {
                "path": pd.Series(paths, dtype=str),
                "id": labels.ids[codes] if labels.has_ids else np.zeros(len(codes), np.uint64),
                "mount": pd.Series([mount for mount, _ in mounts], dtype=object),
                "file_system": pd.Series([kind for _, kind in mounts], dtype=object),
                "stripe_size": pd.array(
                    [each[-1][2] if each else None for each in layouts], "Int64"
                ),
                "stripe_count": pd.array(
                    [len(each[-1][3]) if each else None for each in layouts], "Int64"
                ),
                "osts": pd.Series(
                    [
                        tuple(dict.fromkeys(ost for part in each for ost in part[3]))
                        for each in layouts
                    ],
                    dtype=object,
                ),
                "layout": pd.Series(layouts, dtype=object),
            }
        )
