"""Whether the edges of a profile contradict its totals."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array
from .model import Functions

UNRELIABLE = "unreliable edges"  # the kind of the note


def blank_edges(functions: Functions) -> Array:
    """The edges of zeros that cProfile writes for threads, from Python 3.12 on."""
    edges = functions.edges.columns
    rows = np.flatnonzero(edges["calls"] == 0)
    return rows[edges["time (inc)"][rows] == 0]


def doubt(merged: Functions) -> str | None:
    """The sentence of the graph's views. The graph is made only if there is a sign of trouble."""
    longest = np.fmax.reduce(merged["time (inc)"], initial=0)
    if len(blank_edges(merged)) == 0 and longest <= np.nansum(merged["time"]):
        return None
    from ...graph import frame, stacks
    from .hierarchy import graphframe

    return stacks.doubt(frame.model_of(graphframe(merged)))
