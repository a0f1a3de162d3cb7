"""Running the tests on a log's counters and trace, and saying what they could and could not see."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ....base.arrays import distinct
from ....base.text import percent, plural, seconds, shorten
from ..counters import Counters
from ..model import Log
from ..modules import in_prose
from ..requests import Requests
from . import of_counters, of_requests
from .advice import advice_for
from .causes import once
from .counter_inspection import CounterInspection
from .estimates import estimated_faults
from .layers import layer_faults
from .result import Finding, Findings, ranked
from .waste import wasteful_faults
from .weighing import IOFault, Thresholds, Way

_WORTH_NAMING = 0.05  # of the I/O time


def findings(log: Log, limits: Thresholds, result_of: Callable[[Log], Any]) -> Findings:
    """The findings of a log. `result_of` makes the public result that their rows are taken from."""
    requests = log.counted_requests if log.has_trace else None
    traced, doubts = _traced_faults(log, limits) if requests else ([], [])
    counters = log.evidence()
    found, coverage, partial = [], None, False
    if isinstance(counters, Counters) and len(counters):
        inspection = CounterInspection(log, counters, limits)
        traced = [_with_known_way(fault, inspection) for fault in traced]
        faults = once(traced + counted_faults(inspection))
        traced, counted = ([f for f in faults if f.is_traced is each] for each in (True, False))
        coverage, partial = log.traced_share(), counters.is_partial
        examined = [_about_counters(inspection), _about_trace(inspection)]
        examined += _about_waiting(inspection) + _blind_spots(requests, limits)
        examined += _about_filters(log, counters)
        found = _findings_of(counted, result_of(replace(log, asked_of=None)), partial=partial)
    elif requests is not None:
        traced = once(traced)
        examined = [f"Examined {_described(requests)}.", *_blind_spots(requests, limits)]
        examined.append(_about_trace_alone(log))
    else:
        examined = ["There are no records of I/O to examine."]
    if requests is not None:
        trace = result_of(Log.of(requests.uncached()))
        found += _findings_of(traced, trace, partial=requests.is_partial)
        partial |= requests.is_partial
    return ranked(found, examined + doubts, partial=partial, coverage=coverage)


def _traced_faults(log: Log, limits: Thresholds) -> tuple[list[IOFault], list[str]]:
    """The faults of a trace, and a sentence on each thing that it cannot vouch for."""
    inspection = of_requests.RequestInspection(log, limits)
    faults = [replace(f, is_traced=True) for test in of_requests.TESTS if (f := test(inspection))]
    doubts, made_up = [], inspection.is_made_up
    if faults and log.counters is not None:
        doubts.append(f"In the trace, a fault had to cost one process {seconds(inspection.floor)}.")
    if made_up.any() and inspection.stake((blame := inspection.blame(made_up)).by_process):
        doubts.append(
            f"Writes to {shorten(inspection.place_of(blame).file, 60)} seem to overlap. Their "
            "offsets were not judged, since Darshan makes up just such offsets under O_APPEND."
        )
    if inspection.whole.is_selection and any(f.kind.startswith("repeated") for f in faults):
        doubts.append(
            "The reader's filters may have dropped requests that make the repeated ones needed. "
            "To judge them with all in view, give the filters to findings()."
        )
    return faults, doubts


def counted_faults(inspection: CounterInspection) -> list[IOFault]:
    results = [*estimated_faults(inspection), *(test(inspection) for test in of_counters.TESTS)]
    results += [*wasteful_faults(inspection), *layer_faults(inspection)]
    return [fault for fault in results if fault]


def _findings_of(faults: list[IOFault], examined: Any, *, partial: bool) -> list[Finding]:
    """Add the advice to faults whose masks pick rows of the result `examined`."""
    return [
        Finding(
            kind=fault.kind,
            seconds=fault.seconds,
            summary=fault.summary,
            advice=advice_for(fault),
            figures=fault.figures,
            partial=partial,
            _trace=examined,
            _mask=fault.mask,
        )
        for fault in faults
    ]


def _with_known_way(fault: IOFault, inspection: CounterInspection) -> IOFault:
    """A trace's fault, with whether its file's MPI-IO calls are collective, as counters tell."""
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


# ---- What was examined


def _io_time(inspection: CounterInspection) -> float:
    return float(inspection.time[inspection.counted].sum())


def _about_counters(inspection: CounterInspection) -> str:
    counters = inspection.counters
    modules = ", ".join(map(in_prose, counters.places))
    files = len(distinct(counters["file"][inspection.counted]))
    return (
        f"Examined the counters of {plural(files, 'file')} ({modules}), with "
        f"{seconds(_io_time(inspection))} of I/O in all. There a fault had to cost one process "
        f"{seconds(inspection.floor)}."
    )


def _beside_trace(inspection: CounterInspection) -> str:
    """The parts of the time that no trace can hold."""
    streams = inspection.rows_of("STDIO")
    parts = {
        "metadata": inspection.counters["meta_time"][inspection.counted & ~streams].sum(),
        "fsync": inspection.sync_time.sum(),
        "STDIO": inspection.time[streams].sum(),
    }
    shares = {name: time / _io_time(inspection) for name, time in parts.items()}
    named = [
        f"{percent(share)} is {name}" for name, share in shares.items() if share >= _WORTH_NAMING
    ]
    return f" ({', '.join(named)})" if named else ""


def _about_trace(inspection: CounterInspection) -> str:
    requests, share = inspection.requests, inspection.asked.traced_share()
    if inspection.counters.ops == ("metadata",):
        return "A trace holds no metadata."
    if requests is None or len(requests) == 0:
        return (
            "No trace covers any of that time, so the requests were judged by estimates, and "
            "shared stripes, overlapping writes and OSTs not at all. For a trace, run the job with "
            "DXT_ENABLE_IO_TRACE=1."
        )
    text = f"The trace has {_described(requests)}"
    if share is None:
        return f"{text}."
    text += f": it covers {percent(share)} of the I/O time{_beside_trace(inspection)}."
    if inspection.untraced.any():
        text += " The requests that it lacks were judged by estimates."
    return text


def _about_waiting(inspection: CounterInspection) -> list[str]:
    """A sentence on the time that MPI-IO adds. It is no fault, but must not be missed."""
    below = inspection.time[inspection.counted & ~inspection.rows_of("STDIO")].sum()
    time = inspection.time * (inspection.rows_of("MPIIO") & ~inspection.counted)
    if time.sum() <= 2 * below or inspection.by_process(time).max() <= inspection.floor:
        return []
    return [
        f"The ranks spent {seconds(time.sum() - below)} more inside MPI-IO, waiting for other "
        "ranks or aggregators, or passing data to them."
    ]


def _described(requests: Requests) -> str:
    """Such as "368 POSIX requests, which took 48 ms in all"."""
    if len(requests) == 0:
        return "no requests"
    took = seconds(float(requests.seconds.sum()))
    return (
        f"{plural(len(requests), f'{in_prose(requests.layer)} request')}, which took {took} in all"
    )


def _blind_spots(requests: Requests | None, limits: Thresholds) -> list[str]:
    """What keeps some tests from judging these requests."""
    if requests is None or len(requests) == 0:
        return []
    spots = []
    if requests.layer == "MPIIO":
        spots.append(
            "An MPI-IO offset proves no extent, so overlaps, repeats and stripes were not judged."
        )
    elif not limits.stripe_size and len(requests.storage.components) == 0:
        spots.append("No file has a Lustre layout, so stripes were not judged.")
    if wrapped := int(np.count_nonzero(requests["length"] < 0)):
        spots.append(f"The bytes of {plural(wrapped, 'request')} of negative length are left out.")
    return spots


def _about_trace_alone(log: Log) -> str:
    """What is missed where no counters were examined, and why."""
    if log.counters is None:
        return (
            "A trace holds only reads and writes. It cannot see metadata such as opens, nor STDIO, "
            "nor how much of the job's I/O time it covers: for those, use "
            "read_darshan(log).findings()."
        )
    if log.evidence() is log.counters:
        return "There are no counters, so metadata and STDIO were not seen."
    return "Counters cannot be cut by time, so metadata, STDIO and untraced I/O were not seen."


def _about_filters(log: Log, counters: Counters) -> list[str]:
    """What the counters cannot tell of the part that was chosen."""
    sentences = []
    if any(each.time is not None for each in log.all_selections):
        sentences.append(
            "Counters cannot be cut by time, so all the I/O of the files in use then was judged."
        )
    if log.chosen_ranks is not None:
        shared = "" if -1 in log.chosen_ranks else ", nor were the records that all ranks share"
        sentences.append(f"With a choice of ranks, imbalanced files were not judged{shared}.")
    if counters.ops is not None and not {"read", "write"} <= set(counters.ops):
        sentences.append(
            "Darshan counts alignment and a shared file's slowest rank for all ops together, so "
            "with a choice of op the counters may miss those faults, and read-modify-write."
        )
    return sentences
