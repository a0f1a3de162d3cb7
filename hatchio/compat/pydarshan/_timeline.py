"""A drop-in for PyDarshan's ``create_dxttimeline``."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import order_within, run_lengths, run_starts
from ...base.errors import FormatError, check_choice
from ...base.objects import many_objects
from ...formats.darshan.reader import read_dxt
from ...formats.darshan.result import IOTrace
from ...table.result import model_of


def local_time(seconds: int, edge: str, path: str) -> datetime:
    """A job's start or end as PyDarshan gives it, without a zone."""
    try:
        return datetime.fromtimestamp(seconds)
    except (OSError, OverflowError, ValueError):
        cause = f"the job's {edge} time, {seconds} s, is no date"
        raise FormatError(cause, path, offset=0) from None


def _records(trace: IOTrace) -> list[tuple[Any, ...]]:
    """For each record: module, file, rank, host, first and last start, end, size and flat trace."""
    columns = trace.columns
    firsts = run_starts(columns["module"], columns["file"], columns["rank"])
    if len(firsts) == 0:
        return []
    sizes = run_lengths(firsts, len(trace))
    order = order_within(np.repeat(np.arange(len(firsts)), sizes), columns["start"])
    values = tuple(columns[key] for key in ("op", "offset", "length", "start", "end"))
    _, offset, length, start, end = values
    extent = np.maximum.reduceat(np.where(offset < 0, 0, offset + length), firsts).clip(0)
    fields = [columns[key][firsts] for key in ("module", "file", "rank", "host")]
    fields += [
        start[order[firsts]],
        start[order[firsts + sizes - 1]],
        np.maximum.reduceat(end, firsts),
        extent,
    ]
    traces = _core.flat_lists(values, ("r", "w"), order, sizes)
    return list(zip(*(field.tolist() for field in fields), traces))


def create_dxttimeline(
    report_or_path: Any, group_by: str = "rank", mode: str = "append"
) -> dict[str, list[dict[str, Any]]]:
    """The ``groups`` and ``items`` of a log's timeline, with an item for each DXT record.

    Parameters
    ----------
    report_or_path : darshan.DarshanReport or path
    group_by : "rank" or "filename"
        A group for each record, or one for each module and file.
    mode : str
        With "append", a report gets the result as ``summary["timeline"]``.
    """
    check_choice("group_by", group_by, ("rank", "filename"))
    is_report = hasattr(report_or_path, "summary")
    if is_report and not report_or_path.filename:
        raise ValueError("the report was not opened from a log, so it has no DXT data to read")
    path = report_or_path.filename if is_report else report_or_path
    trace = read_dxt(path)
    files, hosts = model_of(trace).table.labels["file"], trace.categories["host"].tolist()
    ids = files.ids.tolist()
    if getattr(report_or_path, "name_records_read", False):  # the report may have filtered them
        is_named = np.array([each in report_or_path.name_records for each in ids], bool)
        trace = trace[is_named[trace.columns["file"]]]
    zero = local_time(int(trace.origin), "start", str(path))
    groups: dict[str, dict[str, Any]] = {}
    items = []
    with many_objects():
        for module, file, rank, host, first, latest, last, extent, flat in _records(trace):
            layer, name = ("DXT_POSIX", "DXT_MPIIO")[module], files.names[file]
            record = f"{layer}:{ids[file]}:{rank}"
            group = record if group_by == "rank" else f"{layer}:{ids[file]}"
            start, end = zero + timedelta(0, first), zero + timedelta(0, last)
            items.append(
                {
                    "id": record,
                    "rank": rank,
                    "hostname": hosts[host],
                    "filename": name,
                    "group": group,
                    "start": start.isoformat(),
                    "end": end.isoformat(),
                    "limitSize": False,
                    "data": {
                        "duration": (end - start).total_seconds(),
                        "start": first,
                        "size": extent,
                        "trace": flat,
                    },
                }
            )
            groups.setdefault(
                group, {"id": group, "content": f"[{layer}] {name[-84:]}", "order": latest}
            )
    timeline = {"groups": list(groups.values()), "items": items}
    if is_report and mode == "append":
        report_or_path.summary["timeline"] = timeline
    return timeline
