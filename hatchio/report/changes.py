"""The section on what changed from one job or run to another."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from .sections import TOP_ROWS, Cells, PageTable, Quantity, Section

REGIONS, FUNCTIONS = "own time of regions", "own time of functions"  # only the largest are shown
SAMPLED = "sampled time of functions"
COUNTERS, TRACE = "in the counters", "in the trace"
_UNSEEN = (
    "Only one job has a trace, or only one has counters, so a finding may be new or gone because "
    "it could not be seen in the other."
)


def _verdict(before: float, after: float) -> str:
    if not (math.isfinite(before) and math.isfinite(after)):
        return ""
    if before == after:
        return "same"
    if before <= 0 or after <= 0:
        return "new" if before <= 0 else "gone"
    return f"{after / before - 1:+.0%}" if after < 3 * before else f"×{after / before:,.1f}"


def _table(title: str, before: Mapping[str, Quantity], after: Mapping[str, Quantity]) -> PageTable:
    both = {**before, **after}
    old, new = ({n: each[n].value if n in each else 0 for n in both} for each in (before, after))
    names = list(both)
    if title in (REGIONS, FUNCTIONS, SAMPLED):
        names = sorted(names, key=lambda name: -abs(new[name] - old[name]))[:TOP_ROWS]
    columns: Cells = {title: names}
    for heading, values in (("before", old), ("after", new)):
        columns[heading] = [both[name].form(values[name]) for name in names]
    return PageTable(columns | {"change": [_verdict(old[name], new[name]) for name in names]})


def changes(names: Sequence[str], before: list[Section], after: list[Section]) -> Section:
    """Compare what both recorded. What only one has a trace or counters for is not gone."""
    old, new = (
        {title: values for section in part for title, values in section.compared.items()}
        for part in (before, after)
    )
    return Section(
        "What changed",
        level=1,
        facts=dict(zip(("before", "after"), names)),
        tables=[_table(title, old[title], new[title]) for title in old if title in new],
        note=_UNSEEN if (old.keys() ^ new.keys()) & {COUNTERS, TRACE} else "",
    )
