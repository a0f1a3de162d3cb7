"""The picture of a Run."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...table.choices import Ranks, Span, rank_array, time_span
from ..regions.clock import Clock
from ..regions.owners import name_ranks
from ..timeline import Panel, Stack
from .model import Recorded

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def panels_of(recorded: Recorded) -> list[Panel]:
    """What the run has to show on a time axis."""
    parts = [recorded.stays, recorded.requests, recorded.samples]
    return [part for part in parts if part is not None and len(part)]


def stack_of(recorded: Recorded, ranks: Ranks = None, *, clock: Clock | None = None) -> Stack:
    wanted = rank_array(ranks)
    if wanted is not None and (absent := np.setdiff1d(wanted, recorded["rank"]).tolist()):
        raise ValueError(f"the run has no {name_ranks(absent)}")
    return Stack(zero=recorded.origin, stays=recorded.stays, ranks=wanted, clock=clock)


def plot(recorded: Recorded, *, ranks: Ranks, time: Span) -> list[Axes]:
    stack, panels = stack_of(recorded, ranks), panels_of(recorded)
    if panels:
        return stack.draw(panels, time_span(time))
    if recorded.profile is None:
        raise ValueError("the run has recorded nothing to draw")
    return [recorded.profile.plot()]
