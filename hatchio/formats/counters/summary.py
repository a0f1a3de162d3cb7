"""What a DarshanLog says about itself."""

from __future__ import annotations

import numpy as np

from ...base.text import moment, plural, seconds, size
from ...table.summary import Summary
from .model import Counters
from .performance import job_figures
from .totals import totals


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
    if len(counters):
        summary.facts["I/O"] = _io_fact(counters)
    sums = totals(counters, "module")
    summary.table = [
        [
            "",
            "files",
            "opens",
            "reads",
            "writes",
            "read",
            "written",
            "read time",
            "write time",
            "metadata",
        ]
    ]
    for i, module in enumerate(sums["module"]):
        counts = [f"{sums[name][i]:,}" for name in ("files", "opens", "reads", "writes")]
        moved = [size(sums[name][i]) for name in ("bytes_read", "bytes_written")]
        times = [seconds(sums[name][i]) for name in ("read_time", "write_time", "meta_time")]
        summary.table.append([module, *counts, *moved, *times])
    return summary
