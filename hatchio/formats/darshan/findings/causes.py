"""Joining the faults that have one cause into one, which leads with that cause."""

from __future__ import annotations

from dataclasses import replace

from .weighing import IOFault

_OF_RANKS = ("straggler", "single rank")
_PIECES_OF_A_FILE = 3  # such as a header, the data and an index
# The kinds as which each cause can show. Deeper causes come first.
_SYMPTOMS = {
    "repeated reads": ("extra bytes", "strided access", "small requests", "independent MPI-IO"),
    "repeated writes": ("extra bytes", "overlapping writes", "small requests"),
    "strided access": ("small requests", "independent MPI-IO", "shared stripes"),
    "random access": ("small requests",),
    "independent MPI-IO": ("small requests",),
}


def _file(fault: IOFault) -> tuple[int, str]:
    return fault.place.log, fault.place.file


def _culprit(fault: IOFault) -> tuple[int, float]:
    return fault.place.log, fault.figures["rank"]


def _explains(cause: IOFault, symptom: IOFault) -> bool:
    """Whether the cause has most of the symptom's requests, and a quarter of its seconds."""
    # Both writes of the same bytes overlap, and only one is the repeat.
    most = 0.5 if symptom.kind == "overlapping writes" else 0.75
    if cause.figures["requests"] < most * symptom.figures["requests"]:
        return False
    if 4 * cause.seconds < symptom.seconds:
        return False
    if cause.is_traced and symptom.is_traced:
        return bool(cause.mask[symptom.mask].mean() >= most)
    return _file(cause) == _file(symptom) and cause.place.op == symptom.place.op


def _leaves_nothing(cause: IOFault, symptom: IOFault) -> bool:
    """Whether a rank is slow in needless reads, or requests are small because their files are."""
    if symptom.kind == "straggler":
        are_traced = cause.is_traced and symptom.is_traced and symptom.cause == "slower"
        is_covered = are_traced and cause.mask[symptom.mask].mean() >= 0.75
        return bool(is_covered and cause.seconds >= symptom.seconds)
    is_few = symptom.figures["requests"] <= _PIECES_OF_A_FILE * cause.figures.get("opens", 0)
    return cause.cause == "many files" and is_few


def _with_symptom(cause: IOFault, symptom: IOFault) -> IOFault:
    what = f": {symptom.what}" if symptom.what else ""
    return replace(
        cause,
        seconds=max(cause.seconds, symptom.seconds),
        summary=f"{cause.summary} It also shows as {symptom.kind}{what}.",
    )


def once(faults: list[IOFault]) -> list[IOFault]:
    """Keep the costlier fault of a kind, the clearer of two that say the same, and each cause."""
    kept = {fault.kind: fault for fault in sorted(faults, key=lambda f: (f.seconds, f.is_traced))}
    of_ranks = sorted(
        (kept.pop(kind) for kind in _OF_RANKS if kind in kept), key=lambda f: f.seconds
    )
    if of_ranks:
        rank, file = of_ranks[-1], kept.get("imbalanced file")
        kept[rank.kind] = rank
        if file is not None and _culprit(file) == _culprit(rank):
            least = 2 * rank.seconds if rank.is_traced else rank.seconds / 2  # a trace is surer
            del kept[rank.kind if file.seconds >= least else file.kind]
    ost, stripe = kept.get("overloaded OST"), kept.get("one stripe")
    if ost is not None and stripe is not None and _file(ost) == _file(stripe):
        del kept[ost.kind]
    for cause, symptoms in _SYMPTOMS.items():
        for symptom in symptoms:
            if cause in kept and symptom in kept and _explains(kept[cause], kept[symptom]):
                kept[cause] = _with_symptom(kept[cause], kept.pop(symptom))
    for cause, symptom in (("repeated reads", "straggler"), ("metadata", "small requests")):
        if cause in kept and symptom in kept and _leaves_nothing(kept[cause], kept[symptom]):
            kept[cause] = _with_symptom(kept[cause], kept.pop(symptom))
    return list(kept.values())
