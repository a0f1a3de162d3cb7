"""The section on what changed from some jobs or runs to others."""

from __future__ import annotations

from ..comparison.judging import Comparison
from ..comparison.wording import facts_of, tables_of
from .sections import TOP_ROWS, Section, table_of


def changes(comparison: Comparison) -> Section:
    tables = list(map(table_of, tables_of(comparison, TOP_ROWS)))
    note = " ".join(comparison.notes)
    return Section("What changed", facts=facts_of(comparison), tables=tables, note=note)
