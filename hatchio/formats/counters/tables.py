"""Tables with a row for each job, or for each file of all jobs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, add_up, group, ratio
from ...base.errors import check_choice
from ...table.selection import listed
from ..darshan.job import command_in, modules_in
from ..darshan.schema import module_name
from .common import MOVERS
from .model import Counters
from .performance import elapsed, job_figures
from .totals import count_files

if TYPE_CHECKING:
    import pandas as pd

Patterns = str | Iterable[str] | None

JOB_ORDERS = ("total_bytes", "perf_by_slowest", "time_by_slowest", "total_files")
FILE_ORDERS = (*JOB_ORDERS[:3], "bytes_read", "bytes_written", "reads", "writes", "total_jobs")


def _commands(counters: Counters) -> list[str]:
    logs = counters.logs
    codes = logs.facts["text"].tolist()
    commands = {code: command_in(logs.raw_texts[code]) for code in set(codes)}
    return [commands[code] for code in codes]


def jobs(counters: Counters) -> pd.DataFrame:
    import pandas as pd

    logs, facts = counters.logs, counters.logs.facts
    flags = facts["partial"].tolist()
    partial = {bits: modules_in(bits) for bits in set(flags)}
    columns: dict[str, Any] = {
        "source": logs.sources,
        "id": facts["jobid"],
        "command": _commands(counters),
        "ranks": logs.ranks,
        "start": logs.start,
        "end": np.where(facts["end"] != 0, facts["end"] + facts["end_ns"] / 1e9, np.nan),
        "run_time": logs.run_time,
        "uid": facts["uid"],
        "version": facts["version"].astype(str).tolist(),
        "partial": [partial[bits] for bits in flags],
        "traced": logs.is_traced,
    }
    return pd.DataFrame(columns | job_figures(counters))


def _found(patterns: str | Iterable[str], names: list[str]) -> Array:
    try:
        compiled = list(map(re.compile, listed(patterns)))
    except re.error as error:
        raise ValueError(f"{error.pattern!r} is not a regular expression: {error}") from None
    return np.array([any(each.search(name) for each in compiled) for name in names], bool)


def _chosen(counters: Counters, module: str, include: Patterns, exclude: Patterns) -> Array:
    """A mask of the module's rows whose names pass."""
    check_choice("module", module, MOVERS)
    chosen = counters.rows_of(module)
    if include is not None:
        chosen &= _found(include, counters.files.names)[counters["file"]]
    if exclude is not None:
        chosen &= ~_found(exclude, counters.files.names)[counters["file"]]
    return chosen


def _ordered(columns: dict[str, Array], order_by: str, limit: int | None) -> pd.DataFrame:
    import pandas as pd

    order = np.argsort(-columns[order_by], kind="stable")
    if limit is not None and limit >= 0:
        order = order[:limit]
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def job_stats(
    counters: Counters,
    *,
    module: str,
    order_by: str,
    limit: int | None,
    include: Patterns,
    exclude: Patterns,
) -> pd.DataFrame:
    check_choice("order_by", order_by, JOB_ORDERS)
    module, logs = module_name(module), counters.logs
    member = np.where(_chosen(counters, module, include, exclude), counters.log, -1)
    moved = add_up(member, counters.moved, len(logs))
    took = elapsed(counters, member, len(logs)).total
    files = count_files(member, counters["file"], len(logs))
    columns = {
        "log_file": np.array([os.path.basename(name) for name in logs.names], object),
        "exe": np.array(_commands(counters), object),
        "job_id": logs.facts["jobid"],
        "uid": logs.facts["uid"],
        "nprocs": logs.ranks,
        "start_time": logs.facts["start"],
        "end_time": logs.facts["end"],
        "run_time": logs.run_time,
        "perf_by_slowest": np.nan_to_num(ratio(moved, took)),
        "time_by_slowest": took,
        "total_bytes": moved,
        "total_files": files,
        "partial_flag": logs.is_partial(module),
    }
    return _ordered({name: each[files > 0] for name, each in columns.items()}, order_by, limit)


def file_stats(
    counters: Counters,
    *,
    module: str,
    order_by: str,
    limit: int | None,
    include: Patterns,
    exclude: Patterns,
) -> pd.DataFrame:
    check_choice("order_by", order_by, FILE_ORDERS)
    rows = np.flatnonzero(_chosen(counters, module_name(module), include, exclude))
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
    return _ordered(columns, order_by, limit)
