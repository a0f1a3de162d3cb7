"""The hierarchy of a Run."""

from __future__ import annotations

import shlex
from copy import copy
from dataclasses import replace

import numpy as np

from ...base.arrays import Array, add_up
from ...base.errors import check_choice
from ...base.text import moment
from ...graph.frame import GraphFrame
from ...table.selection import Selection
from ..regions import hierarchy
from ..regions.clock import Clock, clock_of
from ..regions.memory import peaks_of
from ..regions.model import Regions
from ..regions.result import RegionTrace
from ..stacks.result import StackProfile
from .findings.blame import Witnesses, spans_of
from .findings.traffic import BYTES, Traffic
from .model import Recorded
from .threads import calls_of


def peaks(recorded: Recorded, regions: Regions) -> Array | None:
    """The largest sample within each call, of the very process that it was in."""
    if recorded.samples is None:
        return None
    owners = regions.owners
    of_process = {
        (each.rank, each.pid): owner for each, owner in zip(regions.recordings, owners.of_recording)
    }
    processes = list(zip(recorded["rank"].tolist(), recorded["pid"].tolist()))
    curves = [
        (of_process[processes[recorded.sampled[run]]], rows)
        for run, _, rows in recorded.samples.curves()
        if processes[recorded.sampled[run]] in of_process
    ]
    return peaks_of(regions, recorded.samples, curves)


def of_regions(recorded: Recorded, clock: Clock | None) -> GraphFrame:
    """The regions with their requests, their peaks, and the bytes that the kernel counted."""
    regions, moved = recorded.region_calls, {}
    assert regions is not None
    if stacks := recorded.stack_samples:
        traffic, has_bytes = Traffic(stacks), np.logical_or(*(stacks[name] for name in BYTES))
        rows = np.flatnonzero(has_bytes & ~traffic.is_apart[stacks.site])
        row = recorded.rows_at(stacks["rank"][rows], stacks["pid"][rows])
        call = calls_of(recorded, row, stacks["start"][rows], rows)
        for name in BYTES:
            moved[name.replace("_", " ")] = add_up(call, stacks[name][rows], len(regions))
        if clock is not None and regions["thread"].any():
            spans, clock = spans_of(recorded, clock.requests), copy(clock)
            witnesses = Witnesses(recorded, traffic)
            sample = witnesses.of_threads(spans, witnesses.of_requests(spans))
            call = calls_of(recorded, spans.row, (spans.start + spans.end) / 2, sample)
            clock.found = np.where(clock.found < 0, -1, call)
    return hierarchy.graphframe(regions, clock, peaks(recorded, regions), moved)


def graphframe(recorded: Recorded, of: str | None, selection: Selection) -> GraphFrame:
    """The frame of one part, with the run's command, hosts and date in its metadata."""
    recorded = recorded.select(replace(selection, time=None))
    frame = _of_part(recorded, of, Selection(time=selection.time))
    hosts = dict.fromkeys(recorded.table.values(["host"], np.arange(len(recorded)))["host"])
    frame.metadata["command"] = shlex.join(recorded.command)
    frame.metadata.update(host=", ".join(hosts), date=moment(recorded.origin))
    return frame


def _of_part(recorded: Recorded, of: str | None, window: Selection) -> GraphFrame:
    if of is None:
        code = "profile" if recorded.stacks is None else "stacks"
        of = "regions" if recorded.has_regions or getattr(recorded, code) is None else code
    check_choice("of", of, ("regions", "stacks", "profile"))
    if of == "profile" and recorded.profile is not None:
        if window.time is not None:
            raise ValueError("a profile has no time axis, so time= cannot cut it")
        return recorded.profile.to_graphframe()
    if of != "regions" and recorded.stacks is not None:
        cut = recorded.select(window)
        part = cut.stacks if of == "stacks" else cut.call_profile
        assert part is not None
        return part.to_graphframe()
    if of != "regions" or (regions := recorded.region_calls) is None:
        raise ValueError(f"the run has no {of} ({recorded.why_absent(of)})")
    requests = recorded.requests
    clock = None if requests is None else clock_of(regions, requests, None, window)
    stacks = recorded.stack_samples
    cut = replace(
        recorded,
        regions=RegionTrace(regions.select(window)),
        stacks=None if stacks is None else StackProfile(stacks.select(window)),
    )
    return of_regions(cut, clock)
