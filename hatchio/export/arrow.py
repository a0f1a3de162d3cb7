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


class Coded(NamedTuple):
    """A column of text: each row is ``names[code]``."""

    codes: Array
    names: Sequence[str]


Columns = Mapping[str, Array | Coded]


def coded(values: Array) -> Coded:
    """From an array of objects, each of which becomes its ``str``."""
    places: dict[str, int] = {}
    codes = [places.setdefault(str(value), len(places)) for value in values.tolist()]
    return Coded(np.array(codes, np.int32), [escape_surrogates(name) for name in places])


def numbers(values: Array) -> pa.Array:
    if values.dtype.kind == "b":
        kind, data = pa.bool_(), np.packbits(values, bitorder="little")
    else:
        kind, data = pa.from_numpy_dtype(values.dtype), np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def _array(column: Array | Coded) -> pa.Array:
    if not isinstance(column, Coded):
        return _array(coded(column)) if column.dtype.kind in "OU" else numbers(column)
    names = strings(column.names).cast(pa.string())
    return pa.DictionaryArray.from_arrays(numbers(column.codes), names, safe=False)


def table(columns: Columns, metadata: Mapping[str, str] | None = None) -> pa.Table:
    """Text becomes dictionary columns."""
    arrays = [_array(column) for column in columns.values()]
    return pa.Table.from_arrays(arrays, names=[str(name) for name in columns], metadata=metadata)
