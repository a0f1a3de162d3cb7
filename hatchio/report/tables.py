"""A page's tables, and those that a trace fills."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.text import seconds, size
from ..formats.darshan import patterns as questions
from ..formats.darshan.requests import Requests

TOP_ROWS = 12
Form = Callable[[float], str]


class Bar(NamedTuple):
    """A cell with a bar beside its text. `color` is a class of the page's style."""

    text: str
    share: float
    color: str


@dataclass
class Table:
    header: list[str]
    rows: list[list[str | Bar]] = field(default_factory=list)
    note: str = ""


class Figure(NamedTuple):
    """A number that two jobs are compared by."""

    value: float
    form: Form


def count(value: float) -> str:
    return f"{value:,.0f}"


def rate(value: float) -> str:
    return f"{size(value)}/s" if np.isfinite(value) else "unknown"


def bars(values: Sequence[float] | Array, form: Form, color: str, whole: float) -> list[Bar]:
    """A bar that is full stands for `whole`."""
    return [
        Bar(form(value), min(value / whole, 1.0) if 0 < whole < np.inf else 0.0, color)
        for value in values
    ]


def of_columns(columns: dict[str, Sequence[str | Bar]], note: str = "") -> Table:
    return Table(list(columns), [list(row) for row in zip(*columns.values())], note)


_OF_TRACE: dict[str, Form] = {"requests": count, "bytes": size, "busy": seconds, "bandwidth": rate}


def trace_totals(requests: Requests) -> tuple[Table, dict[str, Figure]]:
    totals = questions.totals(requests, "op")
    names = list(map(" ".join, zip(totals["module"], totals["op"])))
    cells = {key: list(map(form, totals[key])) for key, form in _OF_TRACE.items()}
    note = (
        "MPI-IO's bytes pass through POSIX, which may move more or fewer, so do not add them. Busy "
        "time counts overlapping requests once."
    )
    figures = {
        f"{name}: {key}": Figure(totals[key][i], form)
        for i, name in enumerate(names)
        for key, form in _OF_TRACE.items()
    }
    return of_columns({"in the trace": names, **cells}, note), figures


def traced_files(layer: Requests) -> Table:
    """For the requests of one module."""
    totals = questions.totals(layer, "file")
    top = np.argsort(-totals["busy"], kind="stable")[:TOP_ROWS]
    title = f"{totals['module'][0]}, {len(top)} of {len(totals['file']):,} by busy time"
    cells = {key: list(map(form, totals[key][top])) for key, form in _OF_TRACE.items()}
    return of_columns({title: totals["file"][top].tolist(), **cells})
