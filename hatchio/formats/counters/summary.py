"""What a DarshanLog says about itself."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...base.text import moment, plural, seconds, size
from ...table.summary import Summary
from .model import Counters
from .performance import job_figures
from .totals import totals

_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    **{name: (name, "{:,}".format) for name in ("files", "opens", "reads", "writes")},
    "bytes_read": ("read", size),
    "bytes_written": ("written", size),
    "read_time": ("read time", seconds),
    "write_time": ("write time", seconds),
    "meta_time": ("metadata", seconds),
}


def _io_fact(counters: Counters) -> str:
    figures = job_figures(counters)
    read, written = (
        size(figures[name].sum(dtype=float)) for name in ("bytes_read", "bytes_written")
    )
    fact = f"{read} read, {written} written"
    if len(counters.logs) > 1:
        return fact
    [share], [bandwidth] = figures["io_share"], figures["bandwidth"]
    if bandwidth > 0:
        fact += f", at about {size(bandwidth)}/s"
    if not np.isnan(share):
        percent = "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
        fact += f"; {percent} of the processes' time"
    return fact


def _table(counters: Counters) -> list[list[str]]:
    sums = totals(counters, "module")
    columns = [["", *sums["module"]]]
    columns += [[title, *map(form, sums[name])] for name, (title, form) in _COLUMNS.items()]
    return [list(row) for row in zip(*columns)]


def summary_of(counters: Counters) -> Summary:
    logs, job = counters.logs, counters.job
    files = len(np.unique(counters["file"]))
    summary = Summary(f"DarshanLog: {plural(len(counters), 'record')}, {plural(files, 'file')}")
    if len(logs) > 1:
        summary.facts["logs"] = f"{len(logs):,}, of which {logs.is_traced.sum():,} have DXT data"
    else:
        run_time = "unfinished" if job.run_time is None else seconds(job.run_time)
        summary.facts["job"] = f"{job.id}, {plural(job.ranks or 0, 'rank')}, {run_time}"
        summary.facts["command"] = job.command or ""
    summary.facts["started"] = moment(float(logs.start.min()))
    modules = job.modules if len(logs) == 1 else counters.records
    summary.facts["modules"] = ", ".join(modules) or "none"
    program = counters.of_program()
    if len(program):
        summary.facts["I/O"] = _io_fact(program)
        summary.table = _table(program)
    if own := files - len(np.unique(program["file"])):
        summary.facts["not counted"] = f"{plural(own, 'file')} of hatchio's recorder"
    return summary
