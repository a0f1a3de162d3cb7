"""The records of one module in PyDarshan's shapes, made from the model when they are asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.arrays import Array, run_starts
from ...base.objects import many_objects
from ...formats.darshan.modules import WRITE, spelled
from ...formats.darshan.records import Records, Words, layouts_of
from ...formats.darshan.requests import Requests
from ...formats.darshan.schema import schema_of

if TYPE_CHECKING:
    import pandas as pd

Record = dict[str, Any]

_SEGMENT = {"offset": "offset", "length": "length", "start_time": "start", "end_time": "end"}
_APXC_MODES = {
    "memory_mode": ("unknown", "flat", "equal", "split", "cache"),
    "cluster_mode": ("unknown", "all2all", "quad", "hemi", "snc4", "snc2"),
}


class PendingRecords(NamedTuple):
    """A module's records while they are still arrays: how many, and the ways to make them."""

    size: int
    dicts: Callable[[], list[Record]]
    frames: Callable[[Any], Any] | None = None  # takes `attach`, and is faster than by `dicts`


def counter_names(module: str) -> dict[str, list[str]]:
    """What ``report.counters`` has for a module. The lists are the caller's."""
    if module == "LUSTRE":
        return {"counters": list(schema_of(module).lists["components"].runs[0].names)}
    runs = [run for run in schema_of(spelled(module) or module).record.runs if not run.until]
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
    import pandas as pd

    frame = pd.DataFrame(values, copy=False)  # columns are inserted faster among numbered ones
    keys = [key for key in ("rank", "id") if key in attach]
    for number, key in enumerate(reversed(keys), 1):
        frame.insert(0, -number, id_column(ids) if key == "id" else np.array(ranks, np.int64))
    frame.columns = pd.Index([*keys, *names])
    return frame


def _matrix(rows: Words, names: list[str]) -> Array:
    """A copy of consecutive fields."""
    run, start = rows.shape.places[names[0]]
    return rows.block(run)[:, start - run.start :][:, : len(names)].copy()


def _keys(records: Records) -> list[Record]:
    names = [name for name in ("id", "rank", "file_rec_id") if name in records]
    return [dict(zip(names, row)) for row in zip(*(records[name].tolist() for name in names))]


def _counted_dicts(records: Records, dtype: str) -> list[Record]:
    """The records of a module that has ``counters`` and ``fcounters``."""
    made = _keys(records)
    for key, names in counter_names(records.module).items():
        for record, values in zip(made, _matrix(records.rows, names)):
            record[key] = dict(zip(names, values)) if dtype == "dict" else values
    return made


def _counted_frames(records: Records, attach: Any) -> dict[str, pd.DataFrame]:
    return {
        key: labelled(_matrix(records.rows, names), names, records["id"], records["rank"], attach)
        for key, names in counter_names(records.module).items()
    }


def stacked_frames(records: Records) -> Record:
    """What ``dtype="pandas"`` makes of a module that has ``counters`` and ``fcounters``."""
    record: Record = {}
    for key, frame in _counted_frames(records, attach=()).items():
        frame.insert(0, "rank", records["rank"].astype(frame.dtypes.iloc[0]))
        frame.insert(0, "id", records["id"].copy())
        frame.index = np.zeros(len(frame), np.int64)
        record[key] = frame if len(frame) else None
    return record


def _lustre_dicts(records: Records, dtype: str) -> list[Record]:
    layouts, names = layouts_of(records), counter_names("LUSTRE")["counters"]
    made: list[Record] = [record | {"components": []} for record in _keys(records)]
    for row, values, pool, first, count in zip(
        layouts.record.tolist(),
        _matrix(layouts.components, names),
        layouts["pool_name"],
        layouts.first_ost.tolist(),
        layouts.ost_count.tolist(),
    ):
        osts = layouts.ost_ids[first : first + count].copy()
        component = {"counters": values, "pool_name": pool, "ost_ids": osts}
        if dtype == "dict":
            component |= {"counters": dict(zip(names, values)), "ost_ids": osts.tolist()}
        made[row]["components"].append(component)
    return made


def _heatmap_dicts(records: Records) -> list[Record]:
    made = _keys(records)
    for key in ("bin_width_seconds", "nbins"):
        for record, value in zip(made, records[key].tolist()):
            record[key] = value
    for key in ("write_bins", "read_bins"):
        bins = records.lists[key]
        for record, start, count in zip(made, bins.starts.tolist(), bins.lengths.tolist()):
            record[key] = bins.values[start : start + count].copy()
    return made


def _headed_dicts(records: Records) -> list[Record]:
    """The records of APMPI or APXC: the header, and then one for each rank or router."""
    header = {name: records.headers[name].tolist()[0] for name in records.headers.shape.places}
    if records.module == "APXC":
        del header["magic"]
        for name, modes in _APXC_MODES.items():
            mode = header[name] & ~(1 << 31)  # that bit says that the nodes disagree
            header[name] = modes[mode] if 0 <= mode < len(modes) else "unknown"
    key = "all_counters" if records.module == "APMPI" else "counters"
    fields = {name: records[name].tolist() for name in records.rows.shape.places if name.islower()}
    made: list[Record] = [dict(zip(fields, row)) | {key: {}} for row in zip(*fields.values())]
    for run in records.rows.shape.runs:
        if run.names[0].isupper():
            for record, values in zip(made, records.rows.block(run)):
                record[key].update(zip(run.names, values))
    return [header, *made]


def _segments(requests: Requests, start: int, stop: int, dtype: str) -> Any:
    columns = {key: requests[name][start:stop] for key, name in _SEGMENT.items()}
    if dtype == "pandas":
        import pandas as pd

        return pd.DataFrame(columns if stop > start else [], copy=True)
    return [
        {"offset": offset, "length": length, "start_time": first, "end_time": last}
        for offset, length, first, last in zip(*(each.tolist() for each in columns.values()))
    ]


def _traced_dicts(requests: Requests, firsts: Array, dtype: str, attach: Any = ()) -> list[Record]:
    """The DXT records that start at the rows `firsts`. Nothing is attached to their segments."""
    if len(firsts) == 0:
        return []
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
                "write_segments": _segments(requests, start, middle, dtype),
                "read_segments": _segments(requests, middle, stop, dtype),
            }
            for file, rank, host, start, middle, stop in zip(*(c.tolist() for c in columns))
        ]


def pending(rows: Records | Requests, dtype: str) -> PendingRecords:
    """The records of one module of counters, or of one DXT module's requests."""
    if isinstance(rows, Requests):
        firsts = run_starts(rows["file"], rows["rank"], rows["host"])
        make = partial(_traced_dicts, rows, firsts)
        return PendingRecords(len(firsts), partial(make, dtype), partial(make, "pandas"))
    if rows.module in ("APMPI", "APXC"):
        return PendingRecords(len(rows.headers) + len(rows), partial(_headed_dicts, rows))
    if rows.module == "HEATMAP":
        return PendingRecords(len(rows), partial(_heatmap_dicts, rows))
    if rows.module == "LUSTRE":
        return PendingRecords(len(rows), partial(_lustre_dicts, rows, dtype))
    dicts, frames = partial(_counted_dicts, rows, dtype), partial(_counted_frames, rows)
    return PendingRecords(len(rows), dicts, frames)
