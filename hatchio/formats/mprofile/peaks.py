"""Peaks of a memory curve."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array


def peaks_within(time: Array, mem: Array, start: Array, end: Array) -> tuple[Array, Array]:
    """The largest sample from each start to its end, NaN if there is none; and their number."""
    if (time[1:] < time[:-1]).any():
        order = np.argsort(time, kind="stable")
        time, mem = time[order], mem[order]
    first, last = np.searchsorted(time, start), np.searchsorted(time, end, side="right")
    counts = np.maximum(last - first, 0)
    peaks = np.full(len(start), np.nan)
    # Level k holds the largest of each 2**k samples in a row, and two of those cover any range.
    level, width = mem, 1
    while width <= counts.max(initial=0):
        rows = np.flatnonzero((counts >= width) & (counts < 2 * width))
        peaks[rows] = np.fmax(level[first[rows]], level[last[rows] - width])
        level, width = np.fmax(level[:-width], level[width:]), 2 * width
    return peaks, counts
