"""Stays from a user's DataFrame."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import group, nest, unsort
from ...table import frames
from ...table.labels import Labels
from ...table.table import Table
from .model import Stays

if TYPE_CHECKING:
    import pandas as pd


def from_pandas(frame: pd.DataFrame, origin: float | None) -> Stays:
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
    still_open = (
        np.array(frame["open"], bool) if "open" in frame.columns else np.zeros(len(frame), bool)
    )
    columns = {
        "rank": rank,
        "thread": thread,
        "name": codes,
        "depth": depth,
        "start": start - zero,
        "end": end - zero,
        "open": still_open,
    }
    return Stays(table=Table(columns, {"name": names}), origin=origin + zero)
