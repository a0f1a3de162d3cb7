"""Stays as the events that other viewers take."""

from __future__ import annotations

import numpy as np

from ...export.events import Events
from .model import Stays


def events_of(stays: Stays) -> Events:
    return Events(
        process=stays["rank"],
        titles={rank: f"rank {rank}" for rank in np.unique(stays["rank"]).tolist()},
        thread=stays["thread"],
        name=stays["name"],
        names=stays.categories["name"],
        start=stays["start"],
        end=stays["end"],
        details={"open": (stays["open"], None)} if stays["open"].any() else {},
        outermost=stays["depth"],
    )
