"""The records of one module in PyDarshan's shapes, made from the model when they are asked for."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ...base.arrays import Array, run_starts
from ...base.objects import many_objects
from ...formats.darshan.records import layouts_of
from ...formats.darshan.records import Records, Rows
from ...formats.darshan.schema import schema_of
from ...formats.darshan.modules import WRITE
from ...formats.darshan.requests import Requests
from ...table.blocks import frame_of_blocks

if TYPE_CHECKING:
    import pandas as pd

Record = dict[str, Any]

_SEGMENT = {"offset": "offset", "length": "length", "start_time": "start", "end_time": "end"}
_APXC_MODES = {
    "memory_mode": ("unknown", "flat", "equal", "split", "cache"),
    "cluster_mode": ("unknown", "all2all", "quad", "hemi", "snc4", "snc2"),
}


class Source(Protocol):
    """Records that are still arrays."""

    def __len__(self) -> int: ...

    def records(self) -> list[Record]: ...


def counter_names(module: str) -> dict[str, list[str]]:
    """What ``report.counters`` has for a module. The lists are the caller's."""
    return {key: names.copy() for key, names in _counter_names(module).items()}


@functools.cache
def _counter_names(module: str) -> dict[str, list[str]]:
    if module == "LUSTRE":
        return {"counters": list(schema_of(module).lists["components"].runs[0].names)}
    runs = [run for run in schema_of(module).record.runs if not run.until]
    return {
        key: [name for run in runs if run.type == kind for name in run.names if name.isupper()]
        for key, kind in (("counters", "int"), ("fcounters", "real"))
    }


def id_column(ids: Any) -> Array:
    """As pandas infers it: unsigned only if an id needs that."""
    column = np.array(ids, np.uint64)
    return column if (column >> np.uint64(63)).any() else column.view(np.int64)


def labelled(values: Array, names: list[str], ids: Any, ranks: Any, attach: Any) -> pd.DataFrame:
    """A frame of counters that owns its values, with the rank and the id in front."""
    keys = {}
    if "rank" in attach:
        keys["rank"] = np.array(ranks, np.int64)
    if "id" in attach:
        keys["id"] = id_column(ids)
    return frame_of_blocks([*keys, *names], [*keys.values(), values])


def _matrix(rows: Rows, names: list[str]) -> Array:
    """A copy of consecutive fields."""
    run, start = rows.shape.places[names[0]]
    return rows.block(run)[:, start - run.start :][:, : len(names)].copy()


def _keys(records: Records) -> list[Record]:
    names = [name for name in ("id", "rank", "file_rec_id") if name in records]
    return [dict(zip(names, row)) for row in zip(*(records[name].tolist() for name in names))]


class Counted:
    """A module whose records are ``counters`` and ``fcounters``."""

    def __init__(self, records: Records, dtype: str) -> None:
        self._records, self._dtype = records, dtype
        self._names = counter_names(records.module)

    def __len__(self) -> int:
        return len(self._records)

    def records(self) -> list[Record]:
        made = _keys(self._records)
        for key, names in self._names.items():
            for record, values in zip(made, _matrix(self._records.rows, names)):
                record[key] = dict(zip(names, values)) if self._dtype == "dict" else values
        return made

    def frames(self, attach: Any) -> dict[str, pd.DataFrame]:
        rows = self._records.rows
        return {
            key: labelled(_matrix(rows, names), names, rows["id"], rows["rank"], attach)
            for key, names in self._names.items()
        }

    def as_one_record(self) -> Record:
        """What ``dtype="pandas"`` makes of a module."""
        record: Record = {"rank": -1, "id": -1}
        for key, frame in self.frames(attach=()).items():
            frame.insert(0, "rank", self._records["rank"].astype(frame.dtypes.iloc[0]))
            frame.insert(0, "id", self._records["id"].copy())
            frame.index = np.zeros(len(frame), np.int64)
            record[key] = frame if len(frame) else None
        return record


class Striped:
    """Lustre's records."""

    def __init__(self, records: Records, dtype: str) -> None:
        self._records, self._dtype = records, dtype

    def __len__(self) -> int:
        return len(self._records)

    def records(self) -> list[Record]:
        layouts, names = layouts_of(self._records), counter_names("LUSTRE")["counters"]
        made: list[Record] = [record | {"components": []} for record in _keys(self._records)]
        for row, values, pool, first, count in zip(
            layouts.record.tolist(),
            _matrix(layouts.components, names),
            layouts["pool_name"],
            layouts.first_ost.tolist(),
            layouts.ost_count.tolist(),
        ):
            osts = layouts.ost_ids[first : first + count].copy()
            component = {"counters": values, "pool_name": pool, "ost_ids": osts}
            if self._dtype == "dict":
                component |= {"counters": dict(zip(names, values)), "ost_ids": osts.tolist()}
            made[row]["components"].append(component)
        return made


class WithHeader:
    """APMPI or APXC: the header, and then a record for each rank or router."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def __len__(self) -> int:
        return len(self._records.headers) + len(self._records)

    def _header(self) -> Record:
        headers = self._records.headers
        header = {name: headers[name].tolist()[0] for name in headers.shape.places}
        if self._records.module == "APXC":
            del header["magic"]
            for name, modes in _APXC_MODES.items():
                mode = header[name] & ~(1 << 31)  # that bit says that the nodes disagree
                header[name] = modes[mode] if 0 <= mode < len(modes) else "unknown"
        return header

    def records(self) -> list[Record]:
        records = self._records
        key = "all_counters" if records.module == "APMPI" else "counters"
        fields = {
            name: records[name].tolist() for name in records.rows.shape.places if name.islower()
        }
        made: list[Record] = [dict(zip(fields, row)) | {key: {}} for row in zip(*fields.values())]
        for run in records.rows.shape.runs:
            if run.names[0].isupper():
                for record, values in zip(made, records.rows.block(run)):
                    record[key].update(zip(run.names, values))
        return [self._header(), *made]


class Traced:
    """The requests of one DXT module, by record."""

    def __init__(self, requests: Requests, dtype: str) -> None:
        self._requests, self._dtype = requests, dtype
        self._firsts = run_starts(requests["file"], requests["rank"], requests["host"])

    def __len__(self) -> int:
        return len(self._firsts)

    def _segments(self, start: int, stop: int, as_frame: bool) -> Any:
        columns = {key: self._requests[name][start:stop] for key, name in _SEGMENT.items()}
        if as_frame:
            import pandas as pd

            return pd.DataFrame(columns if stop > start else [], copy=True)
        return [
            {"offset": offset, "length": length, "start_time": first, "end_time": last}
            for offset, length, first, last in zip(*(each.tolist() for each in columns.values()))
        ]

    def records(self, as_frames: bool = False) -> list[Record]:
        requests, firsts = self._requests, self._firsts
        if len(firsts) == 0:
            return []
        as_frames = as_frames or self._dtype == "pandas"
        writes = np.add.reduceat(requests["op"] == WRITE, firsts, dtype=np.int64)
        columns = (
            requests.table.labels["file"].ids[requests["file"][firsts]],
            requests["rank"][firsts],
            requests.categories["host"][requests["host"][firsts]],
            firsts,
            firsts + writes,
            np.append(firsts[1:], len(requests)),
        )
        with many_objects():
            return [
                {
                    "id": file,
                    "rank": rank,
                    "hostname": host,
                    "write_count": middle - start,
                    "read_count": stop - middle,
                    "write_segments": self._segments(start, middle, as_frames),
                    "read_segments": self._segments(middle, stop, as_frames),
                }
                for file, rank, host, start, middle, stop in zip(*(c.tolist() for c in columns))
            ]
