"""The offset that puts one process's requests on the clock of its regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...base.arrays import Array, order_within, run_starts, spans

MOST_REQUESTS = 2000
LEAF, GAP = 10, 9  # the score of a request in a region without children, or between children
_MOST_PAIRS = 400_000
_SKEW = 0.02  # how far apart the ranks of one job are taken to start, to choose among rivals


@dataclass
class Estimate:
    """Any offset from `low` to `high` does as well as `offset`. `rivals` are other such ranges."""

    offset: float
    low: float
    high: float
    method: str
    inside: float = np.nan
    doubt: str = ""
    rivals: list[tuple[float, float]] = field(default_factory=list)


def from_writes(
    began: Array, ended: Array, start: Array, end: Array, rounding: float
) -> Estimate | None:
    """Darshan timed each of the recorder's writes from inside the recorder's own two readings."""
    low, high = np.max(began - start) - rounding, np.min(ended - end) + rounding
    if not np.isfinite(high) or low > high + 1e-4:
        return None
    return Estimate(
        float(low + high) / 2, float(min(low, high)), float(max(low, high)), "recorder's writes"
    )


def innermost_stretches(start: Array, end: Array, parent: Array) -> tuple[Array, ...]:
    """The times in which each region is the innermost: the region, start, end and score.

    The regions must be in nesting order. A gap between children scores a little less than a
    leaf, since an outer region is also where a request lands that has just missed its own.
    """
    child = order_within(parent, start)
    outer, firsts = parent[child], run_starts(parent[child])
    since = np.roll(end[child], 1)
    since[firsts] = start[outer[firsts]]
    last = child[np.roll(firsts, -1) - 1]
    is_leaf = np.ones(len(start), bool)
    is_leaf[outer] = False
    leaf = np.flatnonzero(is_leaf)
    parts = (
        (leaf, outer, parent[last]),
        (start[leaf], since, end[last]),
        (end[leaf], start[child], end[parent[last]]),
        (np.full(len(leaf), LEAF), np.full(len(child) + len(last), GAP)),
    )
    return tuple(map(np.concatenate, parts))


def _coverage(
    start: Array, end: Array, stretches: Sequence[Array], window: tuple[float, float]
) -> tuple[Array, Array, int]:
    """The offsets at which the score changes, the scores, and the highest there could be."""
    leaf_start, leaf_end, score = stretches
    first = np.searchsorted(np.maximum.accumulate(leaf_end), end + window[0])
    counts = np.maximum(np.searchsorted(leaf_start, start + window[1], side="right") - first, 0)
    step = int(counts.sum() // _MOST_PAIRS) + 1
    first, counts, start, end = first[::step], counts[::step], start[::step], end[::step]
    request, leaf = np.repeat(np.arange(len(start)), counts), spans(first, counts)
    low = np.maximum(leaf_start[leaf] - start[request], window[0])
    high = np.minimum(leaf_end[leaf] - end[request], window[1])
    request, score, low, high = (each[low < high] for each in (request, score[leaf], low, high))
    # Leaves of several threads overlap, but a request counts once.
    apart = request * 2.0 * (window[1] - window[0])
    low[1:] = np.maximum(low[1:], np.maximum.accumulate(high + apart)[:-1] - apart[1:])
    score, low, high = (each[low < high] for each in (score, low, high))
    points, place = np.unique(np.concatenate([window, low, high]), return_inverse=True)
    steps = np.bincount(place, np.concatenate([[0, 0], score, -score]))
    return points, np.cumsum(steps)[:-1], LEAF * len(start)


def _ranges(points: Array, holds: Array) -> list[tuple[float, float]]:
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    return list(zip(points[edges[::2]].tolist(), points[edges[1::2]].tolist()))


def _pick(low: float, high: float, window: tuple[float, float], expected: float) -> float:
    """The middle of a range, unless it is so wide that it says less than what was expected."""
    margin = min((high - low) / 2, (window[1] - window[0]) / 40)
    return min(max(expected, low + margin), high - margin)


def from_fit(
    start: Array,
    end: Array,
    stretches: Sequence[Array],
    window: tuple[float, float],
    rounding: float,
) -> Estimate:
    """The offset within `window` that leaves most requests wholly inside an innermost region.

    `stretches` are the starts, ends and scores of `innermost_stretches`, sorted by start.
    """
    expected = (window[0] + window[1]) / 2
    points, counts, total = _coverage(start + rounding, end - rounding, stretches, window)
    best = counts.max()
    if best == 0:
        return Estimate(
            expected, *window, "none", 0.0, "no shift puts a request inside an innermost region"
        )
    tops = _ranges(points, counts == best)
    low, high = min(tops, key=lambda top: max(top[0] - expected, expected - top[1], 0))
    estimate = Estimate(_pick(low, high, window, expected), low, high, "best fit", best / total)
    # A rival is about as good, and lies beyond a real dip.
    hills = _ranges(points, counts > best - max(0.2 * best, LEAF))
    hill = next(each for each in hills if each[0] <= low and high <= each[1])
    near = _ranges(points, counts >= best - best // 20)
    if rivals := [each for each in near if not hill[0] <= each[0] < hill[1]]:
        estimate.doubt, estimate.rivals = (
            "several shifts fit about equally well",
            [(low, high), *rivals],
        )
    elif high - low >= 0.999 * (window[1] - window[0]):
        estimate.doubt = "all shifts fit equally well, as no request is near a region's edge"
        estimate.rivals = [(low, high)]
    elif 2 * best < total:
        estimate.doubt = "even the best shift leaves most requests outside the innermost regions"
    return estimate


def settle_by_majority(estimates: list[Estimate]) -> None:
    """Ranks of one job have nearly the same offset, so those that are sure guide the others."""
    sure = [e.offset for e in estimates if not e.doubt and e.high - e.low < _SKEW]
    if not sure:
        return
    usual = float(np.median(sure))
    for estimate in estimates:
        ranges = estimate.rivals or ([(estimate.low, estimate.high)] if not estimate.doubt else [])
        close = [each for each in ranges if each[0] - _SKEW <= usual <= each[1] + _SKEW]
        if len(close) == 1 and (estimate.doubt or close[0][1] - close[0][0] >= _SKEW):
            (estimate.low, estimate.high), estimate.doubt = close[0], ""
            estimate.offset = _pick(*close[0], (-_SKEW, _SKEW), usual)
            estimate.method = "best fit, near the other ranks'"
        elif not close and not estimate.doubt and estimate.method == "best fit":
            estimate.doubt = "the best shifts of one job's ranks lie far apart"
