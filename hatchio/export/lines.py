"""Rows as lines of text. Arrow's kernels format them, in batches and on all CPUs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Array, cpus
from .arrow import Coded, numbers, strings

Field = str | Array | Coded

_BATCH = 1 << 14
_MOST_THREADS = 8


def _constant(text: str) -> pa.Scalar:
    return strings([text])[0]


def _digits(values: Array) -> pa.Array:
    """The shortest text that reads back as each number. NaN is empty."""
    text = pc.cast(numbers(values), pa.large_string())
    if values.dtype.kind == "f" and (unknown := np.isnan(values)).any():
        return pc.if_else(numbers(unknown), _constant(""), text)
    return text


def _looked_up(field: Field) -> Field:
    """Small whole numbers, such as ranks, are formatted once each."""
    if isinstance(field, str | Coded) or field.dtype.kind != "i" or len(field) < _BATCH:
        return field
    if field.min() >= 0 and field.max() < _BATCH:
        return Coded(field, [str(number) for number in range(int(field.max()) + 1)])
    return field


def _folded(fields: Sequence[Field]) -> list[Field]:
    """Joining costs by the field, so constant text becomes part of the names beside it."""
    folded: list[Field] = []
    for field in map(_looked_up, fields):
        before = folded[-1] if folded else None
        if isinstance(before, Coded) and isinstance(field, str):
            folded[-1] = Coded(before.codes, [name + field for name in before.names])
        elif isinstance(before, str) and isinstance(field, Coded):
            folded[-1] = Coded(field.codes, [before + name for name in field.names])
        else:
            folded.append(field)
    return folded


def _formatter(field: Field) -> Callable[[slice], pa.Array | pa.Scalar]:
    if isinstance(field, str):
        constant = _constant(field)
        return lambda rows: constant
    if isinstance(field, Coded):
        names = strings(field.names)
        return lambda rows: names.take(numbers(field.codes[rows]))
    return lambda rows: _digits(field[rows])


def write_lines(file: BinaryIO, fields: Sequence[Field], count: int) -> None:
    """Write the fields of each of `count` rows back to back. Text must be escaped already."""
    formatters, nothing = [_formatter(field) for field in _folded(fields)], _constant("")

    def text_of(first: int) -> pa.Buffer:
        rows = slice(first, first + _BATCH)
        lines = pc.binary_join_element_wise(*(each(rows) for each in formatters), nothing)
        _, ends, data = lines.buffers()
        return data[: np.frombuffer(ends, np.int64)[len(lines)]]

    firsts, threads = range(0, count, _BATCH), min(cpus(), _MOST_THREADS)
    window = 4 * threads  # batches in memory at once
    with ThreadPoolExecutor(threads) as pool:
        for at in range(0, len(firsts), window):
            for text in pool.map(text_of, firsts[at : at + window]):
                file.write(text)
