"""The table of what changed from one job to another."""

from __future__ import annotations

import math

from ..base.text import seconds
from .job import Content
from .tables import Figure, Table


def verdict(before: float, after: float) -> str:
    if not (math.isfinite(before) and math.isfinite(after)):
        return ""
    if before == after:
        return "same"
    if before <= 0 or after <= 0:
        return "new" if before <= 0 else "gone"
    return f"{after / before - 1:+.0%}" if after < 3 * before else f"×{after / before:,.1f}"


def _figures(job: Content, other: Content) -> dict[str, Figure]:
    """Those that both jobs measured: what one has no trace or no counters for is not gone."""
    figures: dict[str, Figure] = {}
    for source, own in job.figures.items():
        if source in other.figures:
            figures |= own
    stakes = {f"at stake: {each.kind}": Figure(each.seconds, seconds) for each in job.findings}
    return figures | stakes


def changes(before: Content, after: Content) -> Table:
    earlier, later = _figures(before, after), _figures(after, before)
    table = Table(["", "before", "after", "change"])
    for name, (_, form) in (earlier | later).items():
        old, new = (each[name].value if name in each else 0 for each in (earlier, later))
        table.rows.append([name, form(old), form(new), verdict(old, new)])
    if before.figures.keys() != after.figures.keys():
        table.note = (
            "Only one job has a trace, or only one has counters, so a finding may be new or gone "
            "because it could not be seen in the other."
        )
    return table
