"""A row for each job of an archive."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..base.errors import FormatError
from ..formats.darshan.model import Log
from ..formats.darshan.modules import TRACED
from ..formats.darshan.performance import job_figures
from ..formats.darshan.reader import COUNTED, read_log
from ..formats.darshan.request_reader import KINDS, read_requests
from ..formats.darshan.totals import totals_of
from ..formats.darshan.triage import SIZE, as_table, judged, worst_first
from ..inputs.listing import Listing, Source
from ..inputs.opening import Entry, Options, opened
from ..table.selection import EVERYTHING
from .partitions import Share, batches, lazy_frame, listed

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
        for module in TRACED
        for figure in (*_MOVED, "busy")
    },
    "warnings": "string",
    "traced": "boolean",
    **{f"stdio_{figure}": "Int64" for figure in _MOVED},
    **dict.fromkeys(_OF_JOB, float),
}


def _moved(log: Log) -> Row:
    """The requests and the bytes of each module and op, from the log's best evidence."""
    modules = TRACED if log.counters is None else (*TRACED, "STDIO")
    row = {f"{module.lower()}_{figure}": 0 for module in modules for figure in _MOVED}
    sums = totals_of(log.evidence(), "op")
    for module, op, count, moved in zip(
        sums["module"], sums["op"], sums["requests"], sums["bytes"]
    ):
        if module in modules and op != "metadata":
            row[f"{module.lower()}_{op}s"] = count
            row[f"{module.lower()}_bytes_{'read' if op == 'read' else 'written'}"] = moved
    return row


def _row(log: Log, number: int, warnings: str | None) -> Row:
    """The row of one job. `log` holds the I/O of that job alone."""
    job, row = log.jobs[number], _moved(log)
    row |= {name: getattr(job, name) for name in _JOB_FIELDS}
    row |= {"source": log.jobs.sources[number], "partial": bool(job.partial), "warnings": warnings}
    row["traced"] = log.has_trace and len(log.requests) > 0
    if log.counters is None:
        row["files"] = len(log.requests.used("file"))
    else:
        figures = job_figures(log)
        row |= {name: figures[name][0] for name in ("files", *_OF_JOB)}
    for module in TRACED:
        prefix = module.lower()
        if log.traces_all_of(module) or (log.counters is None and not log.requests.is_partial):
            row[f"{prefix}_busy"] = totals_of(log.requests_of(module), "module")["busy"].sum()
        elif log.counters is not None and not row[f"{prefix}_reads"] + row[f"{prefix}_writes"]:
            row[f"{prefix}_busy"] = 0.0
    return row


def _job_rows(entry: Entry) -> list[Row]:
    """One row for a log, and one for each job of a text."""
    listing = Listing([entry], many=False)
    with opened(entry.file, entry.kind) as source:
        has_counters = source.kind in COUNTED
    if has_counters:
        log = read_log(listing, EVERYTHING, Options("skip", threads=1), False)
    else:
        log = Log.of(read_requests(listing, EVERYTHING, Options(threads=1), False))
    notes = [*log.notes, *(log.notes_of_trace() if log.has_trace else ())]
    warnings, count = "\n".join(map(str, notes)) or None, len(log.jobs)
    jobs = [log] if count == 1 else (log.take(log.rows.log == i) for i in range(count))
    return [_row(job.asked(), number, warnings) for number, job in enumerate(jobs)]


def _summaries(share: Share) -> pd.DataFrame:
    import pandas as pd

    rows: list[Row] = []
    for entry in share.entries:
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


def summarize(paths: Source, *, partition_size: int = SIZE) -> Any:
    """A Dask DataFrame with a row for each job. A worker holds one log at a time.

    The columns are ``source``; ``error``, for a log that could not be read; the job's ``id``,
    ``uid``, ``command``, ``ranks``, ``start`` and ``run_time``; ``partial`` and ``files``;
    ``posix_reads``, ``posix_writes``, ``posix_bytes_read``, ``posix_bytes_written`` and
    ``posix_busy``, and the same for ``mpiio``; ``warnings``; and ``traced``. The figures are
    those of the counters, or for a DXT text of the requests. ``busy`` is missing unless the
    module's trace is whole, or the module did nothing. ``partial`` says whether a module ran out
    of memory, and any other loss is in ``warnings``.

    Logs and darshan-parser's texts also have ``stdio_reads`` and its kin, and from
    :attr:`DarshanLog.jobs` ``meta_time``, ``io_time``, ``io_share``, ``time_by_slowest`` and
    ``bandwidth``.
    """
    shares = batches(listed(paths, (*KINDS, *COUNTED)).entries, partition_size)
    return lazy_frame(_summaries, shares, _summaries(Share([])), "raise")


def triage(paths: Source, *, partition_size: int = SIZE) -> Any:
    """A Dask DataFrame with the rows of :meth:`DarshanLog.triage`, the worst job first.

    The workers judge a batch of logs each, and only the rows are gathered, in one partition.
    """
    shares = batches(listed(paths, COUNTED).entries, partition_size)
    template = as_table([])
    rows = lazy_frame(lambda share: as_table(judged(share.entries)), shares, template, "raise")
    return rows.repartition(npartitions=1).map_partitions(worst_first, meta=template)
