"""Regions from a user's DataFrame, and as the events that other viewers take."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, group, nest, unsort
from ...export.events import Events
from ...table import frames
from ...table.labels import Labels
from ...table.table import Table
from .model import Regions

if TYPE_CHECKING:
    import pandas as pd

_FLAGS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False, "": False}


def _flags(frame: pd.DataFrame, name: str) -> Array:
    """Booleans, also where a CSV has made text of them. What is missing is false."""
    if name not in frame.columns:
        return np.zeros(len(frame), bool)
    codes, distinct = frame[name].factorize()
    texts = [str(value).strip().lower() for value in distinct]
    if odd := [text for text in texts if text not in _FLAGS]:
        raise ValueError(f"{name} must hold True or False, not {odd[0]!r}")
    return np.array([*(_FLAGS[text] for text in texts), False])[codes]


def from_pandas(frame: pd.DataFrame, origin: float | None) -> Regions:
    frames.need(frame, ("rank", "name", "start", "end"))
    start, end = frames.times(frame, "start"), frames.times(frame, "end")
    if (end < start).any():
        raise ValueError(f"row {(end < start).argmax()} ends before it starts")
    origin = frame.attrs.get("origin", 0.0) if origin is None else origin
    zero = float(np.floor(start.min())) if len(start) and not origin else 0.0
    rank = frames.integers(frame, "rank", np.int32, least=0)
    try:
        thread = frames.integers(frame, "thread", np.int32, least=0)
    except ValueError:  # names of threads, or their idents
        thread = Labels.of_column(frame, "thread", "")[0].astype(np.int32)
    codes, names = Labels.of_column(frame, "name", "")
    if "depth" in frame.columns:
        depth = frames.integers(frame, "depth", np.int32, least=0)
    else:
        order, _, nested = nest(group(rank, thread)[0], start, end)
        depth = unsort(order, nested)
    columns = {
        "rank": rank,
        "thread": thread,
        "name": codes,
        "depth": depth,
        "start": start - zero,
        "end": end - zero,
        "open": _flags(frame, "open"),
    }
    return Regions(table=Table(columns, {"name": names}), origin=origin + zero)


def events_of(regions: Regions) -> Events:
    """A process goes by its rank, or in labelled runs by a number of its own."""
    processes = regions.processes
    numbers = np.arange(len(processes), dtype=np.int32) if processes.runs else processes.rank
    return Events(
        process=numbers[processes.of_row],
        titles=dict(zip(numbers.tolist(), processes.names)),
        thread=regions["thread"],
        name=regions["name"],
        names=regions.categories["name"],
        start=regions["start"],
        end=regions["end"],
        details={"open": (regions["open"], None)} if regions["open"].any() else {},
        outermost=regions["depth"],
    )
