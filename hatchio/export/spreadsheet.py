"""CSV in which text from a file stays text.

The dialect is that of RFC 4180, with quotes only where they are needed. ``pyarrow.csv`` quotes
all text and has no CRLF, so the lines are joined here.
"""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from ..base.arrays import Array
from ..base.output import Path, replacing
from .arrow import Coded, Columns, coded
from .lines import Field, write_lines

_EXPONENT_FROM = 1e10  # from which Arrow prints a float with an exponent


def as_text(label: str) -> str:
    """A spreadsheet shows a cell with a leading apostrophe, where it would run a formula."""
    risky = label.startswith(("\t", "\r")) or label.lstrip("' \n").startswith(("=", "+", "-", "@"))
    return "'" + label if risky else label


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text


def _cell(column: Array | Coded, protect: Callable[[str], str]) -> list[Field]:
    if isinstance(column, Coded):
        return [Coded(column.codes, [_quoted(protect(name)) for name in column.names])]
    if column.dtype.kind in "OU":
        return _cell(coded(column), protect)
    if column.dtype.kind == "b":
        return [Coded(column.view(np.int8), ["False", "True"])]
    if column.dtype.kind == "f" and (column == np.trunc(column)).all():
        # A reader would take a column without any fraction for one of integers.
        return [column, Coded((abs(column) < _EXPONENT_FROM).view(np.int8), ["", ".0"])]
    return [column]


def write_csv(columns: Columns, path: Path, *, protect: Callable[[str], str] = as_text) -> None:
    """`protect` changes a name that its reader would not take for text."""
    fields: list[Field] = []
    for column in columns.values():
        fields += [*_cell(column, protect), ","]
    fields[-1] = "\r\n"
    first = next(iter(columns.values()))
    header = ",".join(_quoted(as_text(str(name))) for name in columns)
    with replacing(path) as file:
        file.write(f"{header}\r\n".encode())
        write_lines(file, fields, len(first.codes if isinstance(first, Coded) else first))
