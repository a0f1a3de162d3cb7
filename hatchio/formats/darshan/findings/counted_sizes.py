"""Estimates of how many of a record's requests lie under a size, and of the time that they took."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....base.arrays import Array, ratio
from ..totals import SIZE_EDGES, size_counters
from .counted import Inspection, Op, share_of

_LOWS = (0, *(edge + 1 for edge in SIZE_EDGES))
_HIGHS = (*SIZE_EDGES, np.inf)
_OVERHEAD = 64 << 10  # a request costs as much as moving so many bytes more


class Part(NamedTuple):
    """Some of the requests of each row."""

    requests: Array
    moved: Array


def _classes(inspection: Inspection, op: Op) -> Array:
    counters = inspection.counters
    classes = np.zeros((len(_LOWS), len(counters)))
    for module, rows in counters.places.items():
        for k, column in enumerate(size_counters(counters.records[module], op.name)):
            classes[k, rows] = column
    return classes


def _share_under(inspection: Inspection, classes: Array, moved: Array, k: int, limit: int) -> Array:
    """Of class `k`, which holds the limit: by its commonest sizes, or else by its largest mean."""
    known, under = np.zeros((2, len(moved)))
    for i in "1234":
        size, count = (inspection.counter(f"ACCESS{i}_{each}") for each in ("ACCESS", "COUNT"))
        count *= (size >= _LOWS[k]) & (size <= _HIGHS[k])
        known += count
        under += count * (size < limit)
    in_others = np.array(_LOWS, float) @ classes - _LOWS[k] * classes[k]
    is_under = ratio(moved - in_others, classes[k]) < limit
    return np.where(known > 0, share_of(under, known), is_under)


def under(inspection: Inspection, op: Op, limit: int) -> Part:
    """The requests of fewer than `limit` bytes. Those that moved none do not count."""
    classes, moved = _classes(inspection, op), inspection.counters[op.moved].astype(float)
    requests, guessed = np.zeros((2, len(moved)))
    for k, (low, high) in enumerate(zip(_LOWS, _HIGHS)):
        if low >= limit:
            break
        count = classes[k]
        if high >= limit:
            count = np.round(count * _share_under(inspection, classes, moved, k, limit))
        requests += count
        guessed += count * np.sqrt(max(low, 1) * min(high, limit))
    small_bytes = np.where(requests >= classes.sum(axis=0), moved, np.minimum(guessed, moved))
    requests = np.minimum(requests, moved)
    return Part(requests, small_bytes * (requests > 0))


def time_of(inspection: Inspection, op: Op, part: Part) -> Array:
    """Darshan adds up a record's time, so a part gets its share by requests and bytes."""
    counters = inspection.counters
    whole = counters[op.requests] * float(_OVERHEAD) + counters[op.moved]
    return counters[op.time] * share_of(part.requests * _OVERHEAD + part.moved, whole)
