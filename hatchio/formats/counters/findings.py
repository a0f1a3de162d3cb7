"""The findings of a log: those of its counters and of its trace, each once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..dxt.analysis import faults
from ..dxt.analysis.verdicts import Fault, Thresholds, Way
from ..dxt.filters import Filter
from ..dxt.findings import Findings, finding_of, ranked
from ..dxt.model import Requests
from ..dxt.result import IOTrace
from .analysis import balance, calls, scope, shapes
from .analysis.inspection import Inspection
from .model import Counters

_TESTS = (
    calls.metadata,
    calls.syncs,
    calls.stdio,
    calls.independent_mpiio,
    balance.imbalanced_file,
    balance.uneven_ranks,
    balance.one_stripe,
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
    if known.way is Way.POSIX and "MPI-IO" not in counters.places:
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


def findings(counters: Counters, limits: Thresholds, as_log: Callable[[Counters], Any]) -> Findings:
    """`as_log` makes the public result that a finding's rows are taken from."""
    requests: Requests | None = None
    traced: list[Fault] = []
    if counters.has_trace:
        requests, traced = faults.examine(counters.trace, Filter(), limits)
    counted: list[Fault] = []
    coverage = None
    if len(counters):
        inspection = Inspection(counters, limits, requests)
        results = [*shapes.faults_of_requests(inspection), *(test(inspection) for test in _TESTS)]
        traced = [_with_known_way(fault, inspection) for fault in traced]
        traced, counted = _once(traced, [fault for fault in results if fault is not None])
        coverage = scope.traced_share(counters, requests)
        examined = scope.sentences(inspection)
    elif requests is not None and len(requests):
        examined = [
            f"Examined {faults.described(requests)}. There are no counters, so metadata and STDIO "
            "were not seen."
        ]
    else:
        examined = ["There are no records of I/O to examine."]

    lacks_records = any(note.lost for note in counters.notes) or any(
        counters.logs.is_partial(module).any() for module in counters.places
    )
    found = [finding_of(fault, as_log(counters), partial=lacks_records) for fault in counted]
    lacks_requests = requests is not None and requests.is_partial
    if requests is not None:
        trace = IOTrace(requests.filtered())
        examined += faults.blind_spots(requests, limits)
        found += [finding_of(fault, trace, partial=lacks_requests) for fault in traced]
    return ranked(found, examined, partial=lacks_records or lacks_requests, coverage=coverage)
