"""Faults of load that lies on one rank, or on one OST."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....base.arrays import Array, add_up, group, largest, ratio
from ....base.text import seconds, shorten, size
from .loads import Loads, imbalance
from .traced import Inspection
from .verdicts import Fault

_LEAST_OST_BYTES = 16 << 20


def _loads(inspection: Inspection) -> Loads:
    requests = inspection.requests
    process, count, levels = requests.process, len(requests.processes), requests.processes.levels

    def name(of: int) -> str:
        source = f" of {shorten(levels['source'][of], 50)}" if "source" in levels else ""
        return f"Rank {levels['rank'][of]}{source}"

    def company(of: int) -> tuple[Array, int]:
        if inspection.cohort is None:
            return np.ones(count, bool), inspection.ranks
        cohorts = largest(process, inspection.cohort, count)
        together = cohorts == cohorts[of]
        return together, int(np.count_nonzero(together))

    return Loads(
        time=inspection.time_of,
        moved=add_up(process, inspection.length, count),
        requests=add_up(process, None, count),
        rank=levels["rank"],
        name=name,
        company=company,
    )


def uneven_ranks(inspection: Inspection) -> Fault | None:
    found = imbalance(_loads(inspection), inspection.limits, inspection.floor)
    if found is None:
        return None
    mask = np.isin(inspection.requests.process, found.processes)
    return found.as_fault(mask, inspection.place_of(mask))


def _ost_parts(inspection: Inspection) -> Iterator[tuple[Array, Array, Array]]:
    """Time spent on small requests is their own fault, and not that of the OST."""
    for request, ost, moved in inspection.requests.ost_parts():
        large = inspection.length[request] >= max(inspection.limits.small, 1)
        if large.all():
            yield request, ost, moved
        else:
            yield request[large], ost[large], moved[large]


def _ost_totals(inspection: Inspection) -> tuple[Array, Array, Array]:
    """The OSTs, their bytes, and their shares of the requests' time."""
    parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for request, ost, moved in _ost_parts(inspection):
        member, firsts = group(ost)
        time = inspection.requests.seconds[request] * ratio(moved, inspection.length[request])
        count = len(firsts)
        parts.append((ost[firsts], add_up(member, moved, count), add_up(member, time, count)))
    ost, moved, time = map(np.concatenate, zip(*parts))
    member, firsts = group(ost)
    return ost[firsts], add_up(member, moved, len(firsts)), add_up(member, time, len(firsts))


def _shares_on(inspection: Inspection, wanted: int) -> Array:
    """The share of each request's bytes that lies on one OST."""
    share = np.zeros(len(inspection.length))
    for request, ost, moved in _ost_parts(inspection):
        request, moved = request[ost == wanted], moved[ost == wanted]
        np.add.at(share, request, ratio(moved, inspection.length[request]))
    return share


def overloaded_ost(inspection: Inspection) -> Fault | None:
    requests, limits = inspection.requests, inspection.limits
    osts, moved, time = _ost_totals(inspection)
    if len(osts) == 0:
        return None
    hot = int(time.argmax())
    usual_bytes, usual, against = 0.0, 0.0, ", the only one used"
    if len(osts) > 1:
        usual_bytes = float(np.median(np.delete(moved, hot)))
        usual = float(np.median(np.delete(time, hot)))
        against = f"; the median OST has {size(usual_bytes)} in {seconds(usual)}"
    if time[hot] <= limits.imbalance * usual:
        return None
    if moved[hot] < max(usual_bytes / 2, _LEAST_OST_BYTES):
        return None
    share = _shares_on(inspection, osts[hot])
    mask, is_slow = share > 0, moved[hot] < limits.imbalance * usual_bytes
    users = requests.process[mask]
    if not is_slow and users.min() == users.max():
        return None  # one process cannot overload an OST
    return inspection.fault(
        "overloaded OST",
        mask,
        f"go to OST {osts[hot]} ({size(moved[hot])} in {seconds(time[hot])}{against})",
        least=limits.few_requests,
        share=share[mask] * (1 - usual / time[hot]),
        cause="slower" if is_slow else "more data",
        figures={
            "ost": int(osts[hot]),
            "ost_bytes": int(moved[hot]),
            "median_ost_bytes": usual_bytes,
        },
    )
