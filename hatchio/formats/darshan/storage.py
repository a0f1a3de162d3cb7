"""Where the files of a trace lie: their Lustre layouts, and each request's OSTs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import NamedTuple, Self

import numpy as np

from ... import _core
from ...base.arrays import Array, run_lengths, run_starts, sort_order, spans
from ...base.objects import cached, light_dataclass
from ...base.storing import State, Storable
from ...table.labels import Labels, pack

Columns = Mapping[str, Array]
Mounts = dict[int, tuple[str, str]]  # the path and the type, by the file's code
_BATCH_PARTS = 1 << 20


class OstParts(NamedTuple):
    """The bytes that each POSIX request moves on each OST that is known."""

    request: Array
    ost: Array
    bytes: Array


def _keys(job: Array, file: Array) -> Array:
    return job.astype(np.int64) << 32 | file


def _from_matrix(matrix: Array) -> Array:
    """Pickles without a version hold a row of integers for each component, led by its key."""
    components = np.empty(len(matrix), _core.COMPONENT)
    components["job"], components["file"] = np.divmod(matrix[:, 0], 1 << 32)
    fields = ("extent_start", "extent_end", "stripe_size", "stripe_count", "first_ost")
    for name, column in zip(fields, matrix.T[1:]):
        components[name] = column
    return components


@light_dataclass()
class Storage(Storable):
    """`components` go by job and file, since a path may be striped anew between jobs.

    A text that lost its layout lines still lists OSTs on its rows. Then `listed` has, for each
    request, 1 + its code in `lists`, or 0. `mounts` are those that a text states.
    """

    components: Array = field(default_factory=lambda: np.empty(0, _core.COMPONENT))
    ost_ids: Array = field(default_factory=lambda: np.empty(0, np.int64))
    listed: Array | None = None
    lists: Labels = field(default_factory=lambda: Labels(pack([])))
    mounts: Mounts = field(default_factory=dict)

    @classmethod
    def of_engine(cls, raw: _core.DxtTable, mounts: Mounts) -> Storage:
        return cls(
            raw["components"], raw["ost_ids"], raw["listed"], Labels(raw["ost_lists"]), mounts
        )

    @cached
    def ordered(self) -> Array:
        """The components by job and file."""
        return self.components[sort_order(self.components["job"], self.components["file"])]

    @cached
    def _keys(self) -> Array:
        return _keys(self.ordered["job"], self.ordered["file"])

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["components"].ndim == 2:
            state = state | {"components": _from_matrix(state["components"])}
        return super().from_state(state)

    @classmethod
    def join(
        cls, parts: Sequence[Storage], file_maps: list[Array], first_jobs: Array, sizes: list[int]
    ) -> Storage:
        components, mounts, osts_before = [parts[0].components[:0]], {}, 0
        for part, files, first_job in zip(parts, file_maps, first_jobs):
            mounts.update({int(files[code]): mount for code, mount in part.mounts.items()})
            if len(part.components):
                moved = part.components.copy()
                moved["job"] += first_job
                moved["file"] = files[moved["file"]]
                moved["first_ost"] += osts_before
                components.append(moved)
            osts_before += len(part.ost_ids)
        lists, maps = Labels.join([part.lists for part in parts])
        listed = None
        if len(lists):
            listed = np.concatenate(list(map(_listed_anew, parts, maps, sizes)))
        ost_ids = np.concatenate([part.ost_ids for part in parts])
        return cls(np.concatenate(components), ost_ids, listed, lists, mounts)

    def take(self, rows: Array | slice) -> Storage:
        return self if self.listed is None else replace(self, listed=self.listed[rows])

    def _first_components(self, columns: Columns) -> Array:
        """For each request, the row in `ordered` of its file's first component, or -1."""
        file, source = columns["file"], columns.get("source")
        if len(self.components) == 0:
            return np.full(len(file), -1, np.int32)
        if source is None:
            starts = run_starts(file)
            wanted = file[starts].astype(np.int64)
        else:
            starts = run_starts(file, source)
            wanted = _keys(source[starts], file[starts])
        at = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        first = np.where(self._keys[at] == wanted, at, -1).astype(np.int32)
        return np.repeat(first, run_lengths(starts, len(file)))

    def _split_by_lists(self, listed: Array, rows: Array, length: Array) -> OstParts:
        """Without a stripe size the bytes can only be shared out evenly."""
        data, ends = self.lists.packed
        ids = np.frombuffer(data, np.int64)
        bounds = np.append([0], ends // ids.itemsize)
        starts = bounds[listed[rows] - 1]
        counts = bounds[listed[rows]] - starts
        request, places = np.repeat(rows, counts), spans(starts, counts)
        share, rest = np.divmod(length[request].clip(0), np.repeat(counts, counts))
        share += places - np.repeat(starts, counts) < rest
        known = ids[places] >= 0
        return OstParts(request[known], ids[places[known]], share[known])

    def _split(self, columns: Columns, listed: Array | None) -> OstParts:
        first = self._first_components(columns)
        first[columns["module"] != _core.POSIX] = -1
        by_layout = _core.split_by_ost(
            offset=columns["offset"],
            length=columns["length"],
            layout=first,
            components=self.ordered,
            ost_ids=self.ost_ids,
        )
        if listed is None:
            return OstParts(*by_layout)
        rows = np.flatnonzero((listed > 0) & (first < 0))
        by_list = self._split_by_lists(listed, rows, columns["length"])
        request, ost, size = map(np.concatenate, zip(by_layout, by_list))
        order = sort_order(request)
        return OstParts(request[order], ost[order], size[order])

    def split_by_ost(self, columns: Columns) -> OstParts:
        return self._split(columns, self.listed)

    def parts_in_batches(self, columns: Columns) -> Iterator[OstParts]:
        """As `split_by_ost`, in bounded memory."""
        if len(self.components) == 0 and self.listed is None:
            return
        widest = int(self.components["stripe_count"].max(initial=4))
        step = max(_BATCH_PARTS // widest, 1024)
        for first in range(0, len(columns["file"]), step):
            batch = slice(first, first + step)
            parts = self._split(
                {name: each[batch] for name, each in columns.items()},
                None if self.listed is None else self.listed[batch],
            )
            yield parts._replace(request=parts.request + first)

    def bytes_on_unknown_osts(self, columns: Columns) -> int:
        """The bytes on OST -1: those of a split in which it is the only one that is known."""
        data, ends = self.lists.packed
        ids = self.ost_ids, np.frombuffer(data, np.int64)
        if not any((each < 0).any() for each in ids):
            return 0
        laid_out, listed = (np.where(each < 0, 0, -1).astype(np.int64) for each in ids)
        inverse = replace(self, ost_ids=laid_out, lists=Labels((listed.tobytes(), ends)))
        return sum(int(parts.bytes.sum()) for parts in inverse.parts_in_batches(columns))

    def _components_at(self, columns: Columns) -> Array:
        """For each request, the row in `ordered` of the component that it starts in, or -1."""
        component, ends = self._first_components(columns), self.ordered["extent_end"]
        if len(run_starts(self._keys)) == len(self._keys):
            return component
        last = np.searchsorted(self._keys, self._keys, side="right") - 1
        rows = np.flatnonzero(component >= 0)
        high = last[component[rows]]
        while (is_open := component[rows] < high).any():  # a binary search for all rows at once
            rows, high = rows[is_open], high[is_open]
            middle = (component[rows] + high) // 2
            is_beyond = (ends[middle] >= 0) & (columns["offset"][rows] >= ends[middle])
            component[rows[is_beyond]] = middle[is_beyond] + 1
            high = np.where(is_beyond, high, middle)
        return component

    def stripes(self, columns: Columns) -> tuple[Array, Array] | None:
        """The stripe size and count where each request starts, or 0; None if no file has any."""
        if len(self.components) == 0:
            return None
        component = self._components_at(columns)
        size, count = self.ordered["stripe_size"], self.ordered["stripe_count"]
        usable = (size > 0) & (count > 0)
        sizes = np.append(size * usable, [0])
        counts = np.append(count * usable, [0]).astype(np.int32)
        return sizes[component], counts[component]


def _listed_anew(part: Storage, codes: Array, size: int) -> Array:
    if part.listed is None:
        return np.zeros(size, np.int32)
    return np.append([0], codes + np.int32(1))[part.listed]
