"""The table of what changed from one job to another."""

from __future__ import annotations

import math
from collections.abc import Mapping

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


def compared(title: str, before: Mapping[str, Figure], after: Mapping[str, Figure]) -> Table:
    table = Table([title, "before", "after", "change"])
    for name, (_, form) in {**before, **after}.items():
        old, new = (each[name].value if name in each else 0 for each in (before, after))
        table.rows.append([name, form(old), form(new), verdict(old, new)])
    return table


def _stakes(job: Content) -> dict[str, Figure]:
    return {f"at stake: {each.kind}": Figure(each.seconds, seconds) for each in job.findings}


def changes(before: Content, after: Content) -> Table:
    # What one job has no trace or no counters for is not gone.
    measured = [
        (own, after.figures[key]) for key, own in before.figures.items() if key in after.figures
    ]
    table = compared("", _stakes(before), _stakes(after))
    for earlier, later in measured:
        table.rows += compared("", earlier, later).rows
    if before.figures.keys() != after.figures.keys():
        table.note = (
            "Only one job has a trace, or only one has counters, so a finding may be new or gone "
            "because it could not be seen in the other."
        )
    return table
