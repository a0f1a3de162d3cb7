"""The few requests of a trace that fix its clock, which a selection of it must keep."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array, add_up, order_within, spans

MOST_LANDMARKS = 600  # of one process

_EVEN, _PAUSES, _LONGEST = 300, 125, 50


def _telling(start: Array, end: Array) -> Array:
    """Among many requests in order of time: an even sample, the edges of bursts, the longest."""
    even = np.linspace(0, len(start) - 1, _EVEN).astype(np.intp)
    before_pause = np.argpartition(start[1:] - end[:-1], -_PAUSES)[-_PAUSES:]
    longest = np.argpartition(end - start, -_LONGEST)[-_LONGEST:]
    return np.unique(np.concatenate([even, before_pause, before_pause + 1, longest]))


def landmarks(process: Array, start: Array, end: Array, processes: int) -> Array:
    """At most MOST_LANDMARKS rows of each process that is not negative, by process and start.

    The landmarks of landmarks are the same again.
    """
    order = order_within(process, start)
    counts = add_up(process, None, processes)
    firsts = np.cumsum(counts) - counts
    is_large = counts > MOST_LANDMARKS
    places = [spans(firsts[~is_large], counts[~is_large])]
    for first, count in zip(firsts[is_large].tolist(), counts[is_large].tolist()):
        rows = order[first : first + count]
        places.append(first + _telling(start[rows], end[rows]))
    return order[np.sort(np.concatenate(places))]
