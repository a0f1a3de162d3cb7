"""Columns as Arrow arrays over the same buffers, for other tools and for the writers here.

Everything is built from buffers, since ``pyarrow.array`` would import pandas.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..base.text import escape_surrogates


class TextColumn(NamedTuple):
    """A column of text: each row is ``names[code]``."""

    codes: Array
    names: Sequence[str]


Column = Array | TextColumn
Columns = Mapping[str, Column]


def text_column(values: Array) -> TextColumn:
    """The column of text that holds the ``str`` of each object in an array."""
    places: dict[str, int] = {}
    codes = [places.setdefault(str(value), len(places)) for value in values.tolist()]
    return TextColumn(np.array(codes, np.int32), [escape_surrogates(name) for name in places])


def numbers(values: Array, valid: Array | None = None) -> pa.Array:
    """The numbers or truth values as an Arrow array, which is null where `valid` is False."""
    if values.dtype.kind == "b":
        kind, data = pa.bool_(), np.packbits(values, bitorder="little")
    else:
        kind, data = pa.from_numpy_dtype(values.dtype), np.ascontiguousarray(values)
    bits = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [bits, pa.py_buffer(data)])


def packed_strings(data: bytes, ends: Array) -> pa.Array:
    """An Arrow array over UTF-8 texts that lie back to back, given where each ends."""
    offsets = pa.py_buffer(np.concatenate([[0], ends]))
    return pa.LargeStringArray.from_buffers(len(ends), offsets, pa.py_buffer(data))


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    return packed_strings(b"".join(encoded), np.cumsum(list(map(len, encoded)), dtype=np.int64))


def as_arrow(column: Column) -> pa.Array:
    if not isinstance(column, TextColumn):
        return as_arrow(text_column(column)) if column.dtype.kind in "OU" else numbers(column)
    names = strings(column.names).cast(pa.string())
    return pa.DictionaryArray.from_arrays(numbers(column.codes), names, safe=False)


def table(columns: Columns, metadata: Mapping[str, str] | None = None) -> pa.Table:
    """The columns as an Arrow table, in which text becomes dictionary columns."""
    arrays = [as_arrow(column) for column in columns.values()]
    return pa.Table.from_arrays(arrays, names=[str(name) for name in columns], metadata=metadata)
