"""Stays as the events that other viewers take."""

from __future__ import annotations

from ...base.arrays import Array, group
from ...export.events import Events
from .model import Stays


def _processes(stays: Stays) -> tuple[Array, dict[int, str]]:
    """The ranks; in labelled runs, a number for each rank of each run."""
    process, firsts = group(*(stays[key] for key in stays.process_keys))
    if not stays.is_labelled:
        return stays["rank"], {rank: f"rank {rank}" for rank in stays["rank"][firsts].tolist()}
    keys = zip(*stays.table.values(stays.process_keys, firsts).values())
    return process, {i: f"{label}, rank {rank}" for i, (label, rank) in enumerate(keys)}


def events_of(stays: Stays) -> Events:
    process, titles = _processes(stays)
    return Events(
        process=process,
        titles=titles,
        thread=stays["thread"],
        name=stays["name"],
        names=stays.categories["name"],
        start=stays["start"],
        end=stays["end"],
        details={"open": (stays["open"], None)} if stays["open"].any() else {},
        outermost=stays["depth"],
    )
