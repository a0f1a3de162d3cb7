"""A row for each job of an archive."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..base.arrays import add_up
from ..base.errors import FormatError
from ..formats.dxt import reader as dxt
from ..formats.dxt.analysis.questions import busy_time
from ..formats.dxt.filters import MODULES, READ, WRITE, Filter
from ..formats.dxt.model import Requests
from ..inputs.listing import Entry, Listing, Source
from ..inputs.opening import Options
from . import tasks

if TYPE_CHECKING:
    import pandas as pd

_JOB_FIELDS = {
    "id": "Int64",
    "uid": "Int64",
    "command": "string",
    "ranks": "Int64",
    "start": float,
    "run_time": float,
}
_SUMMARY = {
    "source": "string",
    "error": "string",
    **_JOB_FIELDS,
    "partial": "boolean",
    "files": "Int64",
    **{
        f"{module.lower()}_{figure}": float if figure == "busy" else "Int64"
        for module in MODULES
        for figure in ("reads", "writes", "bytes_read", "bytes_written", "busy")
    },
    "warnings": "string",
}


def _figures(requests: Requests) -> dict[str, Any]:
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


def _job_rows(entry: Entry) -> list[dict[str, Any]]:
    trace = dxt.read_listing(Listing([entry], many=False), Filter(), Options(threads=1), False)
    shared = {"partial": trace.is_partial, "warnings": "\n".join(map(str, trace.notes)) or None}
    rows = []
    for i, (source, job) in enumerate(zip(trace.sources, trace.jobs)):
        requests = trace if len(trace.jobs) == 1 else trace.take(trace["source"] == i)
        fields = {field: getattr(job, field) for field in _JOB_FIELDS}
        rows.append({"source": source} | fields | shared | _figures(requests))
    return rows


def _summaries(batch: list[Entry]) -> pd.DataFrame:
    import pandas as pd

    rows: list[dict[str, Any]] = []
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
    ``posix_busy``, and the same for ``mpiio``; and ``warnings``.
    """
    batches = tasks.batches(tasks.listed(paths, dxt.KINDS).entries, partition_size)
    return tasks.frame_of(_summaries, batches, _summaries([]))
