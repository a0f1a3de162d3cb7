"""The findings of a log: those of its counters and of its trace, each once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..counters import Counters
from ..model import Log
from ..requests import Requests
from . import counted_balance as balance
from . import counted_calls as calls
from . import counted_shapes as shapes
from . import scope
from . import traced_tests as faults
from .counted import Inspection
from .result import Findings, finding_of, ranked
from .verdicts import Fault, Thresholds, Way

_TESTS = (
    calls.metadata,
    calls.syncs,
    calls.stdio,
    calls.independent_mpiio,
    balance.imbalanced_file,
    balance.uneven_ranks,
    balance.one_stripe,
)
_BLIND = (
    "A trace holds only reads and writes. It cannot see metadata such as opens, nor STDIO, nor how "
    "much of the job's I/O time it covers: for those, use read_darshan(log).findings()."
)
_OF_RANKS = ("straggler", "single rank")


def _with_known_way(fault: Fault, inspection: Inspection) -> Fault:
    """The counters know whether MPI-IO's calls on a file are collective, and a trace does not."""
    counters, place = inspection.counters, fault.place
    names = counters.files.names
    if place.way is not Way.MPIIO or place.file not in names:
        return fault
    on_file = (counters["file"] == names.index(place.file)) & (inspection.log == place.log)
    if not on_file.any():
        return fault
    known = inspection.place_at(int(on_file.argmax()), place.op)
    if known.way is Way.POSIX and "MPIIO" not in counters.places:
        return fault  # those records were not read
    return replace(fault, place=known)


def _once(traced: list[Fault], counted: list[Fault]) -> tuple[list[Fault], list[Fault]]:
    """Of two faults of one kind the costlier stays, and of two views of one cause the clearer."""
    kept = {fault.kind: fault for fault in sorted([*counted, *traced], key=lambda f: f.seconds)}
    of_ranks = sorted(
        (kept.pop(kind) for kind in _OF_RANKS if kind in kept), key=lambda f: f.seconds
    )
    if of_ranks:
        rank, file = of_ranks[-1], kept.get("imbalanced file")
        kept[rank.kind] = rank
        if file is not None and file.figures["rank"] == rank.figures["rank"]:
            explains_it = 2 * file.seconds >= rank.seconds and not any(rank is f for f in traced)
            del kept[rank.kind if explains_it else file.kind]
    ost, stripe = kept.get("overloaded OST"), kept.get("one stripe")
    if ost is not None and stripe is not None and ost.place.file == stripe.place.file:
        del kept[ost.kind]
    return (
        [fault for fault in traced if kept.get(fault.kind) is fault],
        [fault for fault in counted if kept.get(fault.kind) is fault],
    )


def findings(log: Log, limits: Thresholds, result_of: Callable[[Log], Any]) -> Findings:
    """`result_of` makes the public result that a finding's rows are taken from."""
    requests: Requests | None = None
    traced: list[Fault] = []
    if log.has_trace:
        requests, traced = faults.examine(log, limits)
    counters = log.evidence()
    found, coverage, partial = [], None, False
    if isinstance(counters, Counters) and len(counters):
        inspection = Inspection(log, counters, limits, requests)
        results = [*shapes.faults_of_requests(inspection), *(test(inspection) for test in _TESTS)]
        traced = [_with_known_way(fault, inspection) for fault in traced]
        traced, counted = _once(traced, [fault for fault in results if fault is not None])
        coverage, examined, partial = (
            log.traced_share(),
            scope.sentences(inspection),
            counters.is_partial,
        )
        shown = result_of(replace(log, asked_of=None))
        found = [finding_of(fault, shown, partial=partial) for fault in counted]
    elif requests is not None:
        examined = [f"Examined {faults.described(requests)}.", _BLIND]
    else:
        examined = ["There are no records of I/O to examine."]
    if requests is not None:
        trace = result_of(Log.of(requests.uncached()))
        examined += faults.blind_spots(requests, limits)
        found += [finding_of(fault, trace, partial=requests.is_partial) for fault in traced]
        partial |= requests.is_partial
    return ranked(found, examined, partial=partial, coverage=coverage)
