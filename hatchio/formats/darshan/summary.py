"""What a log or a trace says about itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...base.arrays import add_up, distinct
from ...base.text import moment, plural, seconds, shorten, size
from ...table.summary import Summary
from .counters import Counters
from .model import Log
from .modules import OPS, TRACED, in_prose
from .performance import job_figures
from .requests import Requests
from .totals import totals_of

_MOST_RUNS = 8
COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    **{name: (name, "{:,}".format) for name in ("files", "opens", "reads", "writes")},
    "bytes_read": ("read", size),
    "bytes_written": ("written", size),
    "read_time": ("read time", seconds),
    "write_time": ("write time", seconds),
    "meta_time": ("metadata", seconds),
}


def headline(log: Log) -> str:
    """The program's I/O in one line, each byte counted once. `log` has been `asked`."""
    if isinstance(log.evidence(), Requests):
        requests = log.counted_requests
        read, written = add_up(requests["op"], requests.moved, len(OPS))
        return f"{size(read)} read, {size(written)} written"
    figures = job_figures(log)
    read, written = (
        size(figures[name].sum(dtype=float)) for name in ("bytes_read", "bytes_written")
    )
    fact = f"{read} read, {written} written"
    if len(log.jobs) > 1:
        return fact
    [share], [bandwidth] = figures["io_share"], figures["bandwidth"]
    if bandwidth > 0:
        fact += f", at about {size(bandwidth)}/s"
        if upper := set(log.categories["module"][log["module"][log.waited & ~log.counted]]):
            fact += f" in {' and '.join(map(in_prose, sorted(upper)))}"
    if not np.isnan(share):
        percent = "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
        fact += f"; {percent} of the processes' time"
    return fact


def _about_jobs(log: Log) -> dict[str, str]:
    jobs, job, facts = log.jobs, log.jobs.first, {}
    if len(jobs) > 1:
        facts["logs"] = f"{len(jobs):,}"
        if log.counters is not None:
            facts["logs"] += f", of which {jobs.is_traced.sum():,} have DXT data"
    elif job.id is not None:
        run_time = "unfinished" if job.run_time is None else seconds(job.run_time)
        facts["job"] = f"{job.id}, {plural(job.ranks or 0, 'rank')}, {run_time}"
    if job.command and (len(jobs) == 1 or len({each.command for each in jobs.headings}) == 1):
        facts["command"] = job.command
    if job.start is not None:
        facts["started"] = moment(job.start)
    return facts


def _table(rows: Counters | Requests) -> list[list[str]]:
    if isinstance(rows, Counters):
        sums = totals_of(replace(rows, ops=None), "module")
        columns = [["", *sums["module"]]]
        columns += [[title, *map(form, sums[name])] for name, (title, form) in COLUMNS.items()]
        return [list(row) for row in zip(*columns)]
    kind = rows["module"] * np.int8(2) + rows["op"]
    totals = [add_up(kind, each, 4) for each in (None, rows.moved, rows.seconds)]
    return [["", "requests", "bytes", "time"]] + [
        [f"{TRACED[i // 2]} {OPS[i % 2]}", f"{count:,}", size(moved), seconds(time)]
        for i, (count, moved, time) in enumerate(zip(*totals))
        if count
    ]


def _table_of_runs(rows: Counters | Requests) -> list[list[str]]:
    table = _table(rows)[:1]
    for log in distinct(rows.log)[:_MOST_RUNS]:
        run = shorten(rows.jobs.sources[log], 24)
        table += [
            [f"{run}: {name}", *cells] for name, *cells in _table(rows.take(rows.log == log))[1:]
        ]
    return table


def summarize(log: Log, *, with_jobs: bool = True) -> Summary:
    rows, program = log.rows, log.asked()
    files = len(distinct(rows["file"]) if isinstance(rows, Counters) else rows.used("file"))
    facts = _about_jobs(log) if with_jobs else {}
    if isinstance(rows, Counters):
        title = f"DarshanLog: {plural(len(rows), 'record')}"
        modules = log.jobs.first.modules if len(log.jobs) == 1 else rows.records
        facts["modules"] = ", ".join(modules) or "none"
        apart = plural(files - len(distinct(program["file"])), "file")
    else:
        noun = "process" if "source" in rows.columns else "rank"
        processes = plural(len(rows.uncached().processes), noun)
        title = f"IOTrace: {plural(len(rows), 'request')}, {processes}"
        apart = plural(len(rows) - len(program), "write")
    evidence = program.evidence()
    if len(evidence) and not log.has_several_runs:
        facts["I/O"] = headline(program)
        if isinstance(evidence, Requests):
            facts["I/O"] += ", from {:.4f} s to {:.4f} s".format(*evidence.span())
    if len(program) < len(rows):
        facts["not counted"] = f"{apart} of hatchio's recorder"
    table = _table_of_runs(evidence) if log.has_several_runs else _table(evidence)
    return Summary(f"{title}, {plural(files, 'file')}", facts, table)
