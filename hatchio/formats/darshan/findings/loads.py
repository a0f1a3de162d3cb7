"""Whether one process carries more than the others. Traces and counters are judged alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....base.arrays import Array
from ....base.text import percent, seconds, size
from .verdicts import Fault, Place, Thresholds

_RANKS_OF_A_NODE = 256  # an aggregator for each node is normal, and few nodes hold more


@dataclass(kw_only=True)
class Loads:
    """The time, bytes, requests and rank of each process.

    `company` gives a mask of the processes that ran at the same time as one, and their number with
    the idle ones. `other_bytes` are those that cannot be put down to a process.
    """

    time: Array
    moved: Array
    requests: Array
    rank: Array
    name: Callable[[int], str]
    company: Callable[[int], tuple[Array, int]]
    other_bytes: float = 0


@dataclass(kw_only=True)
class Imbalance:
    kind: str
    processes: Array
    seconds: float
    summary: str
    figures: dict[str, float]
    cause: str = ""

    def as_fault(self, mask: Array, place: Place) -> Fault:
        return Fault(
            kind=self.kind,
            seconds=self.seconds,
            summary=self.summary,
            figures=self.figures,
            mask=mask,
            place=place,
            cause=self.cause,
        )


def _single_rank(loads: Loads, floor: float) -> Imbalance | None:
    moved = loads.moved
    company, ranks = loads.company(int(moved.argmax()))
    order = np.argsort(-moved * company, kind="stable")
    total = float(moved[company].sum()) + loads.other_bytes
    count = int(np.searchsorted(np.cumsum(moved[order]), 0.9 * total)) + 1
    if ranks < 2 or total <= 0 or count > len(order):
        return None
    if count > 1 and _RANKS_OF_A_NODE * count > ranks:
        return None
    doers = order[:count]
    time, part = float(loads.time[doers].max()), int(moved[doers].sum())
    stake = time * (1 - count / ranks)
    if stake < floor or stake <= 0:
        return None
    who = loads.name(doers[0])
    if count > 1:
        who += f" and {count - 1} more"
    return Imbalance(
        kind="single rank",
        processes=doers,
        seconds=stake,
        summary=f"{who} of {ranks:,} moved {percent(part / total)} of the bytes: "
        f"{size(part)} in {seconds(time)}.",
        figures={
            "rank": int(loads.rank[doers[0]]),
            "time": float(loads.time[doers[0]]),
            "bytes": part,
        },
    )


def _straggler(loads: Loads, limits: Thresholds, floor: float) -> Imbalance | None:
    moved, slowest = loads.moved, int(loads.time.argmax())
    others = loads.company(slowest)[0] & (np.arange(len(moved)) != slowest)
    if not others.any():
        return None
    # Ranks that hardly take part, such as those that do not aggregate, are no measure.
    peers = others & (moved >= moved[slowest] / 100)
    if not peers.any():
        peers = others
    time, usual = float(loads.time[slowest]), float(np.median(loads.time[peers]))
    usual_bytes, stake = float(np.median(moved[peers])), time - usual
    # A few slow requests happen by chance, unless they are very slow.
    is_chance = stake < 1 and loads.requests[slowest] < limits.few_requests
    if time < limits.imbalance * usual or is_chance or stake < floor or stake <= 0:
        return None
    return Imbalance(
        kind="straggler",
        processes=np.array([slowest]),
        seconds=stake,
        summary=f"{loads.name(slowest)} spends {seconds(time)} on {size(moved[slowest])}; "
        f"the median rank spends {seconds(usual)} on {size(usual_bytes)}.",
        figures={
            "rank": int(loads.rank[slowest]),
            "time": time,
            "bytes": int(moved[slowest]),
            "median_time": usual,
            "median_bytes": usual_bytes,
        },
        cause="more data" if moved[slowest] >= 1.5 * usual_bytes else "slower",
    )


def imbalance(loads: Loads, limits: Thresholds, floor: float) -> Imbalance | None:
    return _single_rank(loads, floor) or _straggler(loads, limits, floor)
