"""The hierarchy of a Run."""

from __future__ import annotations

from dataclasses import replace

from ...base.arrays import Array
from ...base.errors import check_choice
from ...graph.frame import GraphFrame
from ...table.selection import Selection
from ..regions import hierarchy
from ..regions.clock import clock_of
from ..regions.memory import peaks_of
from ..regions.model import Regions
from .model import Recorded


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


def graphframe(recorded: Recorded, of: str | None, selection: Selection) -> GraphFrame:
    recorded, window = (
        recorded.select(replace(selection, time=None)),
        Selection(time=selection.time),
    )
    if of is None:
        code = "profile" if recorded.stacks is None else "stacks"
        of = "regions" if recorded.has_regions or getattr(recorded, code) is None else code
    check_choice("of", of, ("regions", "stacks", "profile"))
    if of == "profile" and recorded.profile is not None:
        if selection.time is not None:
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
    regions = regions.select(window)
    return hierarchy.graphframe(regions, clock, peaks(recorded, regions))
