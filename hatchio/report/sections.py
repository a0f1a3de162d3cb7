"""What a page is made of: sections, and their tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array

TOP_ROWS = 12
Form = Callable[[float], str]
count: Form = "{:,.0f}".format
_SCALES = {"%": 1, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "B": 1}
_SCALES |= {f"{prefix}iB": 1024**power for power, prefix in enumerate("KMGTPE", 1)}
_QUANTITY = re.compile(rf"([+-]?[0-9][0-9,]*(?:\.[0-9]+)?) ?({'|'.join(_SCALES)})(?:/s)?")


class BarCell(NamedTuple):
    """A cell with a bar beside its text. A `kind` of "read" or "write" colours the bar."""

    text: str
    share: float
    kind: str


Cells = dict[str, Sequence[str | BarCell]]


class PageTable(NamedTuple):
    """The cells under each heading, and a note below them."""

    columns: Cells
    note: str = ""

    @property
    def rows(self) -> list[tuple[str | BarCell, ...]]:
        return list(zip(*self.columns.values()))


@dataclass
class Section:
    """A heading of some `level`, and what stands under it, in the order of these fields.

    `finding` is the number under which the explorer knows the section's evidence.
    """

    title: str
    level: int = 2
    warnings: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    paragraphs: Sequence[str] = ()
    advice: str = ""
    tables: Sequence[PageTable] = ()
    note: str = ""
    finding: int | None = None


def sort_value(text: str) -> float | None:
    """The number that a cell such as "1.5 MiB" sorts by. None for one without a unit."""
    found = _QUANTITY.fullmatch(text)
    return float(found[1].replace(",", "")) * _SCALES[found[2]] if found else None


def table_of(rows: list[list[str]]) -> PageTable:
    """The table whose headings are the first row."""
    return PageTable({heading: cells for heading, *cells in zip(*rows)})


def bars(values: Iterable[float], form: Form, whole: float, kind: str = "") -> list[BarCell]:
    """A cell for each value. A full bar stands for `whole`."""
    scale = 1 / whole if whole > 0 else 0.0
    return [BarCell(form(v), min(np.nan_to_num(v * scale), 1.0), kind) for v in values]


def top_rows(noun: str, weight: Array, order: str, most: int = TOP_ROWS) -> tuple[str, Array]:
    """A heading that says how many rows are left out, and the rows of most weight."""
    rows = np.argsort(-np.nan_to_num(weight), kind="stable")[:most]
    return noun if len(weight) <= most else f"{noun}, {most} of {len(weight):,} by {order}", rows
