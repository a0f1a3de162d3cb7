"""CSV in which text from a file stays text, and numbers read back exactly."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..base.output import STDOUT, Path, replacing
from ..base.text import printable
from .arrow import Column, Columns, TextColumn, as_arrow, numbers, text_column

_EXPONENT_FROM = 1e10  # from which Arrow prints a float with an exponent


def as_text(label: str) -> str:
    """A spreadsheet shows a cell with a leading apostrophe, where it would run a formula."""
    risky = label.startswith(("\t", "\r")) or label.lstrip("' \n").startswith(("=", "+", "-", "@"))
    return "'" + label if risky else label


def _cells(column: Column, protect: Callable[[str], str]) -> pa.Array:
    if not isinstance(column, TextColumn) and column.dtype.kind in "OU":
        column = text_column(column)
    if isinstance(column, TextColumn):
        return as_arrow(TextColumn(column.codes, [protect(name) for name in column.names]))
    if column.dtype.kind != "f":
        return numbers(column)
    if (column == np.trunc(column)).all() and (abs(column) < _EXPONENT_FROM).all():
        # Written as "3.0", since a reader would take a column of "3" for one of integers.
        return numbers(column).cast(pa.decimal128(12, 1))
    return numbers(column, valid=~np.isnan(column))


def write_csv(columns: Columns, path: Path, *, protect: Callable[[str], str] = as_text) -> None:
    """Write a header and the rows. Text is quoted, and NaN is an empty cell.

    `protect` changes a name that the file's reader would not take for text. Control characters
    are escaped for a terminal, and for standard output, which may reach one through a pipe.
    """
    with replacing(path) as file:
        shown = printable if path == STDOUT or file.isatty() else str
        cells = [_cells(each, lambda name: protect(shown(name))) for each in columns.values()]
        table = pa.Table.from_arrays(cells, names=[as_text(shown(name)) for name in columns])
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(batch_size=8192))
