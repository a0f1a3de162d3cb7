"""One self-contained HTML page on a job's I/O, or on what changed between two jobs."""

from __future__ import annotations

from collections.abc import Sequence

from ..formats.darshan.result import DarshanLog
from ..formats.darshan.result import IOTrace
from . import templates
from .changes import changes
from .job import describe


def render(names: Sequence[str], results: Sequence[DarshanLog | IOTrace]) -> str:
    """For one job, or for an earlier and a later one."""
    jobs = list(map(describe, names, results))
    change = changes(*jobs) if len(jobs) == 2 else None
    return templates.render("report.html", jobs=jobs, changes=change)
