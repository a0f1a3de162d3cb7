"""The section on what changed from some jobs or runs to others."""

from __future__ import annotations

from ..comparison.judging import Comparison
from ..comparison.wording import facts_of, tables_of, verdict_line
from .sections import TOP_ROWS, PageTable, Section


def changes(comparison: Comparison) -> Section:
    tables = [
        PageTable({heading: cells for heading, *cells in zip(*rows)})
        for rows in tables_of(comparison, TOP_ROWS)
    ]
    note = " ".join(comparison.notes)
    return Section(
        verdict_line(comparison), 1, facts=facts_of(comparison), tables=tables, note=note
    )
