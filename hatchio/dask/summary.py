"""A row for each job of an archive."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..base.arrays import add_up
from ..base.errors import FormatError
from ..formats.darshan.counters import prefix_of
from ..formats.darshan.counters import Counters
from ..formats.darshan.performance import job_figures
from ..formats.darshan.reader import read_listing
from ..formats.counters.selection import Selection
from ..formats.darshan.job import Job
from ..formats.darshan.schema import TRACED
from ..formats.darshan import reader as dxt
from ..formats.darshan.totals import busy_time
from ..formats.darshan.modules import MODULES, READ, WRITE, Filter
from ..formats.darshan.requests import Requests
from ..inputs.listing import Entry, Listing, Source
from ..inputs.opening import Options, opened
from . import tasks

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_JOB_FIELDS = {
    "id": "Int64",
    "uid": "Int64",
    "command": "string",
    "ranks": "Int64",
    "start": float,
    "run_time": float,
}
_MOVED = ("reads", "writes", "bytes_read", "bytes_written")
_OF_JOB = ("meta_time", "io_time", "io_share", "time_by_slowest", "bandwidth")
_SUMMARY = {
    "source": "string",
    "error": "string",
    **_JOB_FIELDS,
    "partial": "boolean",
    "files": "Int64",
    **{
        f"{module.lower()}_{figure}": float if figure == "busy" else "Int64"
        for module in MODULES
        for figure in (*_MOVED, "busy")
    },
    "warnings": "string",
    "traced": "boolean",
    **{f"stdio_{figure}": "Int64" for figure in _MOVED},
    **dict.fromkeys(_OF_JOB, float),
}


def _figures(requests: Requests) -> Row:
    figures = {"files": len(requests.used("file"))}
    busy = busy_time(requests, requests["module"], len(MODULES))
    kind = 2 * requests["module"] + requests["op"]
    counts, moved = add_up(kind, None, 4), add_up(kind, requests.moved, 4)
    for code, module in enumerate(map(str.lower, MODULES)):
        figures[f"{module}_reads"] = counts[2 * code + READ]
        figures[f"{module}_writes"] = counts[2 * code + WRITE]
        figures[f"{module}_bytes_read"] = moved[2 * code + READ]
        figures[f"{module}_bytes_written"] = moved[2 * code + WRITE]
        figures[f"{module}_busy"] = busy[code]
    return figures


def _job_fields(job: Job) -> Row:
    return {field: getattr(job, field) for field in _JOB_FIELDS}


def _rows_of_trace(listing: Listing) -> list[Row]:
    trace = dxt.read_listing(listing, Filter(), Options(threads=1), False)
    shared = {"partial": trace.is_partial, "warnings": "\n".join(map(str, trace.notes)) or None}
    rows = []
    for i, (source, job) in enumerate(zip(trace.sources, trace.jobs)):
        requests = trace if len(trace.jobs) == 1 else trace.take(trace["source"] == i)
        row = {"source": source, "traced": len(requests) > 0} | _job_fields(job)
        rows.append(row | shared | _figures(requests))
    return rows


def _counted(counters: Counters, module: str) -> Row:
    """How long a module was busy is known only from a trace, or if it did nothing."""
    rows, prefix = counters.place_of(module), prefix_of(module).lower()
    sums: Row = {f"{prefix}_{name}": counters[name][rows].sum() for name in _MOVED}
    return sums | {f"{prefix}_busy": None if any(sums.values()) else 0.0}


def _row_of_log(listing: Listing) -> Row:
    counters = read_listing(listing, Selection(), Options("skip", threads=1), False).of_program()
    figures = job_figures(counters)
    row: Row = {"source": listing.entries[0].source, "traced": False}
    row |= _job_fields(counters.job)
    row |= {name: figures[name][0] for name in ("files", *_OF_JOB)} | _counted(counters, "STDIO")
    row |= {"partial": any(note.lost for note in counters.notes)}
    if counters.has_trace:
        row |= _rows_of_trace(listing)[0]
    for tracer, module in TRACED.items():
        if tracer not in counters.job.modules:
            row |= _counted(counters, module)
    said = [row.get("warnings"), *map(str, counters.notes)]
    return row | {"warnings": "\n".join(filter(None, said)) or None}


def _job_rows(entry: Entry) -> list[Row]:
    listing = Listing([entry], many=False)
    with opened(entry.file, entry.kind) as source:
        is_log = source.kind == "log"
    return [_row_of_log(listing)] if is_log else _rows_of_trace(listing)


def _summaries(batch: list[Entry]) -> pd.DataFrame:
    import pandas as pd

    rows: list[Row] = []
    for entry in batch:
        try:
            rows += _job_rows(entry)
        except (FormatError, OSError, MemoryError) as error:
            rows.append({"source": entry.source, "error": str(error) or "out of memory"})
    return pd.DataFrame(
        {
            name: pd.Series([row.get(name) for row in rows], dtype=kind)
            for name, kind in _SUMMARY.items()
        }
    )


def summarize(paths: Source, *, partition_size: int = 128 << 20) -> Any:
    """A Dask DataFrame with a row for each job. A worker holds one log at a time.

    The columns are ``source``; ``error``, for a log that could not be read; the job's ``id``,
    ``uid``, ``command``, ``ranks``, ``start`` and ``run_time``; ``partial`` and ``files``;
    ``posix_reads``, ``posix_writes``, ``posix_bytes_read``, ``posix_bytes_written`` and
    ``posix_busy``, and the same for ``mpiio``; ``warnings``; and ``traced``. The figures are
    those of the trace, or of the counters for a module that was not traced, whose ``busy`` is then
    unknown.

    Binary logs also have ``stdio_reads`` and its kin, and from :attr:`DarshanLog.jobs`
    ``meta_time``, ``io_time``, ``io_share``, ``time_by_slowest`` and ``bandwidth``.
    """
    batches = tasks.batches(tasks.listed(paths, dxt.KINDS).entries, partition_size)
    return tasks.frame_of(_summaries, batches, _summaries([]))
