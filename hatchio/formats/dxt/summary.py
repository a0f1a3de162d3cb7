"""What an IOTrace says about itself."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array, add_up
from ...base.text import moment, plural, seconds, size
from ...table.summary import Summary
from .filters import MODULES, OPS
from .model import Requests


def summarize(requests: Requests) -> Summary:
    job = requests.job
    counts = [
        (len(requests), "request"),
        (requests.process_count, "process" if "source" in requests.columns else "rank"),
        (len(requests.used("file")), "file"),
    ]
    summary = Summary("IOTrace: " + ", ".join(plural(*each) for each in counts))
    if len(requests.jobs) > 1:
        summary.facts["logs"] = f"{len(requests.jobs):,}"
    elif job.id is not None:
        summary.facts["job"] = (
            f"{job.id}, {plural(job.ranks or 0, 'rank')}, {seconds(job.run_time or np.nan)}"
        )
    if job.command:
        summary.facts["command"] = job.command
    if job.start is not None:
        summary.facts["started"] = moment(job.start)
    if (own := requests.own_writes()) is not None and own.any():
        summary.facts["set apart"] = f"{plural(int(own.sum()), 'write')} by hatchio's own recorder"
        requests = requests.take(~own)
    if len(requests):
        summary.facts["I/O"] = "from {:.4f} s to {:.4f} s".format(*requests.span())
    kind = requests["module"] * np.int8(2) + requests["op"]
    totals: Sequence[Array] = [
        add_up(kind, each, 4) for each in (None, requests.moved, requests.seconds)
    ]
    summary.table = [["", "requests", "bytes", "time"]] + [
        [f"{MODULES[i // 2]} {OPS[i % 2]}", f"{count:,}", size(moved), seconds(time)]
        for i, (count, moved, time) in enumerate(zip(*totals))
        if count
    ]
    return summary
