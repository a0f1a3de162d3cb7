"""The DXT reader on a Dask cluster. Every worker must see the files at the same paths."""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .base.arrays import add_up
from .base.errors import DataWarning, FormatError, require, warn
from .formats.darshan.job import start_ns
from .formats.dxt import reader as dxt
from .formats.dxt.analysis.questions import busy_time
from .formats.dxt.filters import MODULES, OPS, Files, Filter, Names
from .formats.dxt.model import Requests
from .formats.dxt.slices import Slice, has_rows
from .inputs.listing import Listing, Source, list_inputs
from .inputs.opening import Options, is_path, opened
from .table.choices import Ranks, Span

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["read_dxt", "summarize"]

_MOST_FILES = 200  # in a partition
_PACKING = 8  # a log, or a compressed text, holds about so many times the rows of a plain text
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


@dataclass(frozen=True)
class _Part:
    path: str
    name: str
    span: tuple[int, int, int] | None = None  # of a text: from, to, and its size


def _listed(paths: Source) -> tuple[Listing, list[_Part]]:
    listing = list_inputs(paths, dxt.KINDS)
    if not all(is_path(entry.file) for entry in listing.entries):
        raise TypeError("workers need paths, not open files")
    return listing, [
        _Part(os.path.abspath(os.fsdecode(entry.file)), entry.source) for entry in listing.entries
    ]


def _batches(parts: list[_Part], size: int) -> list[tuple[_Part, ...]]:
    batches: list[list[_Part]] = []
    load = 0
    for part in parts:
        cost = (
            size
            if part.span
            else _PACKING * os.path.getsize(part.path)
            if os.path.isfile(part.path)
            else 0
        )
        if not batches or load + cost > size or len(batches[-1]) == _MOST_FILES:
            batches.append([])
            load = 0
        batches[-1].append(part)
        load += cost
    return list(map(tuple, batches))


def _slices(part: _Part, size: int) -> list[_Part]:
    total = os.path.getsize(part.path)
    if total > size:
        with opened(part.path) as source:
            if (
                source.kind == "text"
                and isinstance(source.stream(), int)
                and has_rows(part.path, total)
            ):
                return [
                    _Part(part.path, part.name, (at, at + size, total))
                    for at in range(0, total, size)
                ]
    return [part]


def _read_part(part: _Part, wanted: Filter, errors: str) -> Requests:
    """On its own clock."""
    options = Options(errors, threads=1)
    if part.span is None:
        return dxt.read_listing(Listing.of_one(part.path), wanted, options, False)
    text = Slice(part.path, part.name, *part.span)
    try:
        trace = dxt.read_listing(Listing.of_one(text), wanted, options, False)
    except FormatError as error:
        raise FormatError(
            error.args[0], part.name, error.line and text.line_in_file(error.line)
        ) from None
    trace.notes = [
        replace(
            each,
            text=re.sub(
                r"\bline (\d+)", lambda m: f"line {text.line_in_file(int(m[1]))}", each.text
            ),
        )
        for each in trace.notes
    ]
    return trace


def _tell_client(messages: list[str]) -> None:
    import dask.distributed

    try:
        dask.distributed.get_worker()
    except ValueError:
        warn(messages)
    else:
        for message in messages:
            dask.distributed.warn(message, DataWarning)


def _partition(batch: tuple[_Part, ...], *, plan: dict[str, Any]) -> pd.DataFrame:
    import pandas as pd

    wanted, time, template = plan["filter"], plan["time"], plan["template"]
    frames, messages = [template], []
    for part in batch:
        try:
            trace = _read_part(part, wanted, plan["errors"])
            if len(trace.jobs) > 1:  # its later jobs would change the clock and the columns
                raise FormatError(
                    "Dask cannot read a text of several jobs: give each a file", part.name
                )
        except (FormatError, OSError) as error:
            if plan["errors"] == "raise":
                raise
            messages.append(f"{error} (the file was skipped)")
            continue
        messages += map(str, trace.notes)
        frame, began = trace.table.to_pandas(), start_ns(trace.job)
        if began is not None and began != plan["origin"]:
            frame[["start", "end"]] += (began - plan["origin"]) / 1e9
        if time is not None:
            frame = frame[(frame["end"] >= time[0]) & (frame["start"] <= time[1])]
        source = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), [part.name])
        frame = frame.assign(thread=frame.get("thread", np.uint64(0)), source=source)
        frames.append(frame[list(template.columns)])
    _tell_client(messages)
    frames = [frame for frame in frames if len(frame)] or [template]
    columns = {
        name: pd.api.types.union_categoricals([frame[name] for frame in frames])
        if isinstance(kind, pd.CategoricalDtype)
        else np.concatenate([frame[name] for frame in frames])
        for name, kind in template.dtypes.items()
    }
    return pd.DataFrame(columns, copy=False)


def _from_batches(function: Any, batches: list[tuple[_Part, ...]], meta: pd.DataFrame) -> Any:
    frames, dask = require("dask.dataframe", "dask"), require("dask", "dask")
    require("distributed", "dask")
    # Each call is new work, since the files may have changed; and columns keep their types.
    tasks = [
        dask.delayed(
            functools.partial(function, batch), pure=False, name=f"hatchio-{os.urandom(8).hex()}"
        )()
        for batch in batches
    ]
    with dask.config.set({"dataframe.convert-string": False}):
        return frames.from_delayed(tasks, meta=meta, verify_meta=False)


def read_dxt(
    paths: Source,
    *,
    module: Names = None,
    op: Names = None,
    ranks: Ranks = None,
    files: Files = None,
    time: Span = None,
    errors: str = "raise",
    partition_size: int = 128 << 20,
) -> Any:
    """A Dask DataFrame with the rows of ``hatchio.read_dxt(paths, ...).to_pandas()``.

    Only each file's header is read now. A partition is a batch of logs, or `partition_size` bytes
    of a plain text.
    """
    clear_known = require("dask.dataframe.utils", "dask").clear_known_categories
    wanted = Filter(module, op, ranks, files, time)
    span, wanted.time = wanted.time, None
    listing, parts = _listed(paths)
    heads = dxt.read_headers(listing, Options(errors))
    template = heads.table.to_pandas()
    origin = start_ns(heads.job) or 0
    plan = {
        "filter": wanted,
        "time": span,
        "errors": errors,
        "origin": origin,
        "template": template,
    }
    pieces = [
        piece
        for part in parts
        for piece in (_slices(part, partition_size) if os.path.isfile(part.path) else [part])
    ]
    meta = clear_known(
        template, cols=[name for name in ("file", "host", "source") if name in template]
    )
    return _from_batches(
        functools.partial(_partition, plan=plan), _batches(pieces, partition_size), meta
    )


def _job_rows(name: str, path: str, trace: Requests) -> list[dict[str, Any]]:
    rows = []
    for i, (source, job) in enumerate(zip(trace.sources, trace.jobs)):
        part = trace if len(trace.jobs) == 1 else trace.take(trace["source"] == i)
        requests = part
        row = {
            "source": source.replace(path, name, 1),
            **{field: getattr(job, field) for field in _JOB_FIELDS},
        }
        row |= {
            "partial": trace.is_partial,
            "files": len(part.used("file")),
            "warnings": "\n".join(map(str, trace.notes)) or None,
        }
        kind = 2 * requests["module"] + requests["op"]
        counts, moved = (
            add_up(kind, values, 4).reshape(2, len(OPS)) for values in (None, requests["length"])
        )
        for module, *figures in zip(
            MODULES, *counts.T, *moved.T, busy_time(requests, requests["module"], 2)
        ):
            names = ("reads", "writes", "bytes_read", "bytes_written", "busy")
            row |= {f"{module.lower()}_{each}": figure for each, figure in zip(names, figures)}
        rows.append(row)
    return rows


def _summaries(batch: tuple[_Part, ...]) -> pd.DataFrame:
    import pandas as pd

    rows: list[dict[str, Any]] = []
    for part in batch:
        try:
            rows += _job_rows(part.name, part.path, _read_part(part, Filter(), "raise"))
        except (FormatError, OSError, MemoryError) as error:
            rows.append({"source": part.name, "error": str(error) or "out of memory"})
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
    return _from_batches(_summaries, _batches(_listed(paths)[1], partition_size), _summaries(()))
