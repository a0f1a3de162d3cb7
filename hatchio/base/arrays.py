"""Small array routines that several layers share."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np

from .. import _core

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]


def cpus() -> int:
    """How many CPUs this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def code_type(labels: int) -> type[np.signedinteger[Any]]:
    """The integer type that pandas holds the codes of so many labels in."""
    return np.int8 if labels < 127 else np.int16 if labels < 32767 else np.int32


def distinct(values: Array) -> Array:
    """The values, sorted and each once. Without the counts, NumPy would first import numpy.ma."""
    return np.unique(values, return_counts=True)[0]


def median(values: Array) -> float:
    """As ``np.median``, which would first import numpy.ma."""
    middle = np.sort(values)[(len(values) - 1) // 2 : len(values) // 2 + 1]
    return math.nan if np.isnan(values).any() else float(middle.mean())


def run_starts(*keys: Array) -> Array:
    """The rows at which any of the keys differs from the row before, and row 0."""
    changed = np.zeros(len(keys[0]), bool)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(changed)


def run_lengths(starts: Array, total: int) -> Array:
    return np.diff(starts, append=total)


def group(*keys: Array) -> tuple[Array, Array]:
    """Number the distinct tuples of keys in sorted order.

    Returns each row's number, and the first row of each group. Traces hold long runs of equal
    keys, so only the first row of each run is sorted.
    """
    starts = run_starts(*keys)
    if len(starts) > max(len(keys[0]) // 4, 50_000) and (dense := _group_densely(keys)):
        return dense
    heads = keys if len(starts) == len(keys[0]) else [key[starts] for key in keys]
    order = sort_order(*heads)
    firsts = run_starts(*(head[order] for head in heads))
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.repeat(
        np.arange(len(firsts), dtype=np.int32), run_lengths(firsts, len(order))
    )
    if len(starts) < len(keys[0]):
        numbers = np.repeat(numbers, run_lengths(starts, len(keys[0])))
    return numbers, starts[order[firsts]]


def _group_densely(keys: tuple[Array, ...]) -> tuple[Array, Array] | None:
    """As `group`, through a table of all possible tuples. None if that would be large."""
    if any(key.dtype.kind not in "ib" for key in keys):
        return None
    ranges = [(int(key.min()), int(key.max()) + 1) for key in keys]
    size = math.prod(high - low for low, high in ranges)
    if size > 1 << 22 or any(max(-low, high) >= 1 << 30 for low, high in ranges):
        return None
    cell = np.zeros(len(keys[0]), np.int32)
    for key, (low, high) in zip(keys, ranges):
        cell *= high - low
        cell += key
        cell -= low
    firsts = np.full(size, len(cell), np.int32)
    np.minimum.at(firsts, cell, np.arange(len(cell), dtype=np.int32))
    used = firsts < len(cell)
    return (np.cumsum(used, dtype=np.int32) - np.int32(1))[cell], firsts[used]


def sort_order(*keys: Array) -> Array:
    """A stable order by the keys, the first the most significant."""
    count = len(keys[0])
    if count == 0 or any(key.dtype.kind not in "ib" for key in keys):
        return np.lexsort(keys[::-1])
    lows = [int(key.min()) for key in keys]
    widths = [(int(key.max()) - low).bit_length() for key, low in zip(keys, lows)]
    row_bits = count.bit_length()
    if sum(widths) + row_bits > 63:
        return np.lexsort(keys[::-1])
    # Sorting values is several times faster than sorting indices, so each value holds its row.
    packed = np.zeros(count, np.int64)
    for key, low, width in zip(keys, lows, widths):
        packed <<= width
        packed += key
        packed -= low
    packed <<= row_bits
    packed |= np.arange(count)
    packed.sort()
    packed &= (1 << row_bits) - 1
    return packed


def add_up(groups: Array, values: Array | None, count: int) -> Array:
    """The sum of the values in each group, or its size. Negative groups and NaN are left out."""
    return _core.add_up(groups, values, count)


def order_within(groups: Array, key: Array) -> Array:
    """The rows by group and then by key, stably. Rows of a negative group are left out."""
    return _core.order_rows(groups, key, cpus())


def rows_of_each(member: Array, order: Array, count: int) -> list[Array]:
    """Split an order that keeps the groups together and ascending."""
    return np.split(order, np.cumsum(add_up(member[order], None, count)))[:-1]


def nesting_order(groups: Array, start: Array, end: Array) -> Array:
    """The rows by group, start and falling length, so each comes before all that it holds."""
    order = order_within(groups, start)
    starts = start[order]
    tied = np.flatnonzero(starts[1:] == starts[:-1])
    if not (end[order[tied]] < end[order[tied + 1]]).any():
        return order
    ties = run_starts(groups[order], starts)
    tie = np.repeat(np.arange(len(ties), dtype=np.int32), run_lengths(ties, len(order)))
    return order[order_within(tie, -end[order])]


def nest(
    groups: Array, start: Array, end: Array, level: Array | None = None
) -> tuple[Array, Array, Array]:
    """The nesting order, and in that order each interval's parent and depth.

    Where both have a `level` that is not negative, a parent's is the lower.
    """
    if level is None:
        order, level = nesting_order(groups, start, end), np.full(len(start), -1, np.int32)
    else:
        order = np.lexsort((level, -end, start, groups))
    return order, *_core.nest(groups[order], start[order], end[order], level[order])


def unsort(order: Array, values: Array) -> Array:
    """Values that were given in `order`, back in the order of the rows."""
    restored = np.empty_like(values)
    restored[order] = values
    return restored


def largest(groups: Array, values: Array, count: int) -> Array:
    """The largest value in each group, or NaN where it has none."""
    peaks = np.full(count, np.nan)
    np.fmax.at(peaks, groups, values.astype(float, copy=False))
    return peaks


def spans(starts: Array, counts: Array) -> Array:
    """All of ``range(start, start + count)`` for each pair, joined."""
    before = np.cumsum(counts) - counts
    return np.repeat(starts - before, counts) + np.arange(int(counts.sum()))


def corners(x0: Array, x1: Array, y0: Array, y1: Array) -> Any:
    """Rectangles for a PolyCollection: clockwise from the lower left, in shape (n, 4, 2)."""
    vertices = np.empty((len(x0), 4, 2))
    vertices[:, :2, 0], vertices[:, 2:, 0] = x0[:, None], x1[:, None]
    vertices[:, ::3, 1], vertices[:, 1:3, 1] = y0[:, None], y1[:, None]
    return vertices


def tree_depths(parent: Array) -> tuple[Array, Array]:
    """The depth and the root of each node of a forest, by pointer doubling."""
    top = np.where(parent < 0, np.arange(len(parent)), parent)
    depth = (parent >= 0).astype(np.int64)
    while (top[top] != top).any():
        depth, top = depth + depth[top], top[top]
    return depth, top


def ratio(amount: Array, whole: Array) -> Array:
    """Each quotient, or NaN where the whole is not positive."""
    return np.divide(amount, whole, out=np.full(len(amount), np.nan), where=whole > 0)
