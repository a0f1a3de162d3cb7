"""A comparison in words, for the terminal and the page."""

from __future__ import annotations

from ..base.text import seconds, size
from .judging import Change, Comparison
from .measures import IO_TIME, LAYERS, TOTALS


def _amount(value: float, unit: str) -> str:
    if unit == "s":
        return seconds(value)
    if unit.startswith("B"):
        return size(value) + unit[1:]
    return f"{value:,.1f}".removesuffix(".0") + unit


def _difference(change: Change) -> str:
    if change.before == change.after:
        return "same"
    if change.percent is None or change.after == 0:
        text = "gone" if change.before else "new"
    else:
        is_near_an_end = abs(change.percent) < 9.5 or change.percent < -99
        text = f"{max(change.percent, -99.9):+,.{1 if is_near_an_end else 0}f}%"
    return f"{text}, noise" if change.is_noise else text


def verdict_line(comparison: Comparison) -> str:
    """The verdict with its time, and with the peak memory and the I/O time if they changed."""
    reason = comparison.obstacle
    if not reason:
        time, *others = comparison.watched
        others += [each for each in comparison.tables[TOTALS] if each.name == IO_TIME != time.name]
        reason = "; ".join(
            f"{each.name} {_amount(each.before, each.unit)} to {_amount(each.after, each.unit)} "
            f"({_difference(each)})"
            for each in [time, *(other for other in others if not other.is_noise)]
        )
    return f"{comparison.verdict.capitalize()}: {reason}"


def facts_of(comparison: Comparison) -> dict[str, str]:
    """The inputs, and the findings that went and came."""
    facts = {
        side: names[0] if len(names) == 1 else f"the median of {len(names)}: {', '.join(names)}"
        for side, names in (("before", comparison.before), ("after", comparison.after))
    }
    kinds = {"findings that went": comparison.went, "findings that came": comparison.came}
    return facts | {label: ", ".join(each) for label, each in kinds.items() if each}


def tables_of(comparison: Comparison, top: int) -> list[list[list[str]]]:
    """The rows of each table under its headings. A ranked one has only the `top` changes."""
    tables = []
    for title, changes in comparison.tables.items():
        shown = changes if title in (TOTALS, LAYERS) else changes[: max(top, 0)]
        if len(shown) < len(changes):
            title += f", {len(shown)} of {len(changes):,}"
        rows = [
            [
                row.name,
                _amount(row.before, row.unit),
                _amount(row.after, row.unit),
                _difference(row),
            ]
            for row in shown
        ]
        if rows:
            tables.append([[title, "before", "after", "change"], *rows])
    return tables
