"""Tables with a row for each job or for each file, and requests from a user's table."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, add_up, group, ratio
from ...base.errors import check_choice
from ...table import frames
from ...table.labels import Labels
from ...table.selection import Names, Selection, listed
from ...table.table import Table
from .counters import MOVERS, Counters
from .job import Job, Jobs
from .model import Log, checked
from .modules import OPS, TRACED, TRACERS, module_name
from .performance import elapsed, job_figures
from .requests import Requests
from .storage import Storage
from .totals import UNKNOWN, Columns, count_files, with_mounts

if TYPE_CHECKING:
    import pandas as pd

JOB_ORDERS = ("total_bytes", "perf_by_slowest", "time_by_slowest", "total_files")
FILE_ORDERS = (*JOB_ORDERS[:3], "bytes_read", "bytes_written", "reads", "writes", "total_jobs")
_JOB_COLUMNS = ("id", "command", "ranks", "start", "end", "run_time", "uid", "version", "partial")


def from_pandas(frame: pd.DataFrame, origin: float | None) -> Requests:
    frames.need(frame, ("rank", "op", "length", "start", "end"))
    columns, labels = {}, {"module": Labels.fixed(TRACED), "op": Labels.fixed(OPS)}
    module, modules = Labels.of_column(frame, "module", TRACED[0])
    op, ops = Labels.of_column(frame, "op", OPS[0])
    given = checked(
        Selection(modules=tuple(modules.names), ops=tuple(ops.names)), has_counters=False
    )
    codes = [TRACED.index(TRACERS.get(name, name)) for name in given.modules or ()]
    columns["module"] = np.array(codes, np.int8)[module]
    columns["op"] = np.array(list(map(OPS.index, given.ops or ())), np.int8)[op]
    columns["rank"] = frames.integers(frame, "rank", np.int32, least=-1)
    for name in ("file", "host"):
        columns[name], labels[name] = Labels.of_column(frame, name, "(unknown)")
    columns["segment"] = frames.integers(frame, "segment", np.int32)
    columns["offset"] = frames.integers(frame, "offset", np.int64, default=-1)
    columns["length"] = frames.integers(frame, "length", np.int64)
    columns["start"], columns["end"] = frames.times(frame, "start"), frames.times(frame, "end")
    if "thread" in frame.columns:
        known = frame["thread"].notna().to_numpy()
        columns["thread"] = np.zeros(len(frame), np.uint64)
        columns["thread"][known] = frames.integers(
            frame.loc[known, ["thread"]], "thread", np.uint64
        )
    sources = ["<DataFrame>"]
    if "source" in frame.columns:
        columns["source"], named = Labels.of_column(frame, "source", "")
        sources, labels["source"] = named.names, Labels.fixed(named.names)
    return Requests(
        table=Table(columns, labels),
        origin=frame.attrs.get("origin", 0.0) if origin is None else origin,
        jobs=Jobs.of([Job()] * max(len(sources), 1), sources),
    )


def jobs(log: Log) -> dict[str, Any]:
    listed = log.jobs[: len(log.jobs.sources)]
    columns: dict[str, Any] = {"source": log.jobs.sources}
    columns |= {name: [getattr(job, name) for job in listed] for name in _JOB_COLUMNS}
    columns |= {name: np.array(columns[name], float) for name in ("start", "end", "run_time")}
    if log.counters is None:
        return columns | {"requests": add_up(log.rows.log, None, len(listed))}
    return columns | {"traced": log.jobs.is_traced} | job_figures(log.asked())


def _layouts(storage: Storage) -> dict[int, list[tuple[int, int | None, int, tuple[int, ...]]]]:
    """The start, end, stripe size and OSTs of each file's components, in the first job with any."""
    layouts: dict[int, list[Any]] = {}
    owners: dict[int, int] = {}
    ids = storage.ost_ids.tolist()
    extent, stripes = ["extent_start", "extent_end"], ["stripe_size", "stripe_count", "first_ost"]
    components = storage.ordered[["job", "file", *extent, *stripes]].tolist()
    for job, file, start, end, size, count, first in components:
        if owners.setdefault(file, job) == job:
            component = start, None if end < 0 else end, size, tuple(ids[first : first + count])
            layouts.setdefault(file, []).append(component)
    return layouts


def files(requests: Requests) -> dict[str, Any]:
    import pandas as pd

    firsts, labels = group(requests["file"])[1], requests.table.labels["file"]
    codes, by_file = requests["file"][firsts].tolist(), _layouts(requests.storage)
    mounts = with_mounts(requests.take(firsts)).values(
        ["mount", "file_system"], np.arange(len(firsts))
    )
    layouts = [by_file.get(code, []) for code in codes]
    known = [
        dict.fromkeys(ost for *_, osts in each for ost in osts if ost >= 0) for each in layouts
    ]
    return {
        "path": pd.Series([labels.names[code] for code in codes], dtype=str),
        "id": labels.ids[codes] if labels.has_ids else np.zeros(len(codes), np.uint64),
        **{key: pd.Series(v, dtype=object).where(v != UNKNOWN, None) for key, v in mounts.items()},
        "stripe_size": pd.array([each[-1][2] if each else None for each in layouts], "Int64"),
        "stripe_count": pd.array([len(each[-1][3]) if each else None for each in layouts], "Int64"),
        "osts": pd.Series(list(map(tuple, known)), dtype=object),
        "layout": pd.Series(list(map(tuple, layouts)), dtype=object),
    }


def _found(patterns: str | Iterable[str], names: list[str]) -> Array:
    try:
        compiled = list(map(re.compile, listed(patterns)))
    except re.error as error:
        raise ValueError(f"{error.pattern!r} is not a regular expression: {error}") from None
    return np.array([any(each.search(name) for each in compiled) for name in names], bool)


def chosen_rows(counters: Counters, module: str, include: Names, exclude: Names) -> Array:
    """A mask of the module's rows whose names pass."""
    check_choice("module", module_name(module), MOVERS)
    chosen = counters.rows_of(module_name(module))
    if include is not None:
        chosen &= _found(include, counters.files.names)[counters["file"]]
    if exclude is not None:
        chosen &= ~_found(exclude, counters.files.names)[counters["file"]]
    return chosen


def ordered(columns: Columns, order_by: str, limit: int | None) -> Columns:
    """The largest by one column first."""
    order = np.argsort(-columns[order_by], kind="stable")
    if limit is not None and limit >= 0:
        order = order[:limit]
    return {name: column[order] for name, column in columns.items()}


def job_stats(log: Log, counters: Counters, chosen: Array, module: str) -> Columns:
    """PyDarshan's figures of each log that has some of the `chosen` rows."""
    assert log.files is not None
    jobs, facts, member = log.jobs, log.files.facts, np.where(chosen, counters.log, -1)
    moved = add_up(member, counters.moved, len(jobs))
    took = elapsed(counters, member, len(jobs)).total
    files = count_files(member, counters["file"], len(jobs))
    columns = {
        "log_file": np.array([os.path.basename(name) for name in log.files.names], object),
        "exe": np.array([each.command for each in jobs.headings], object),
        "job_id": facts["jobid"],
        "uid": facts["uid"],
        "nprocs": jobs.ranks,
        "start_time": facts["start"],
        "end_time": facts["end"],
        "run_time": jobs.run_time,
        "perf_by_slowest": np.nan_to_num(ratio(moved, took)),
        "time_by_slowest": took,
        "total_bytes": moved,
        "total_files": files,
        "partial_flag": jobs.is_partial(module_name(module)),
    }
    return {name: each[files > 0] for name, each in columns.items()}


def file_stats(counters: Counters, chosen: Array) -> Columns:
    """PyDarshan's figures of each file among the `chosen` rows, over all jobs."""
    rows = np.flatnonzero(chosen)
    place = counters.files.places[counters["file"][rows]]
    file, firsts = group(place)
    use, uses = group(place, counters.log[rows])  # of one file by one job
    member = np.full(len(counters), -1, np.int32)
    member[rows] = use
    took = add_up(file[uses], elapsed(counters, member, len(uses)).total, len(firsts))
    moved = add_up(file, counters.moved[rows], len(firsts))
    columns = {
        "file": counters.files.array[counters["file"][rows[firsts]]],
        "perf_by_slowest": np.nan_to_num(ratio(moved, took)),
        "time_by_slowest": took,
        "total_bytes": moved,
    }
    for name in ("bytes_read", "bytes_written", "reads", "writes"):
        columns[name] = add_up(file, counters[name][rows], len(firsts))
    columns["total_jobs"] = add_up(file[uses], None, len(firsts))
    return columns
