"""Regions as the events that other viewers take."""

from __future__ import annotations

from ...base.arrays import Array, group
from ...export.events import Events
from .model import Regions


def _processes(regions: Regions) -> tuple[Array, dict[int, str]]:
    """The ranks; in labelled runs, a number for each rank of each run."""
    process, firsts = group(*(regions[key] for key in regions.process_keys))
    if not regions.is_labelled:
        return regions["rank"], {rank: f"rank {rank}" for rank in regions["rank"][firsts].tolist()}
    keys = zip(*regions.table.values(regions.process_keys, firsts).values())
    return process, {i: f"{label}, rank {rank}" for i, (label, rank) in enumerate(keys)}


def events_of(regions: Regions) -> Events:
    process, titles = _processes(regions)
    return Events(
        process=process,
        titles=titles,
        thread=regions["thread"],
        name=regions["name"],
        names=regions.categories["name"],
        start=regions["start"],
        end=regions["end"],
        details={"open": (regions["open"], None)} if regions["open"].any() else {},
        outermost=regions["depth"],
    )
