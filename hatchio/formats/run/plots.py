"""The picture of a Run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...table.choices import Ranks, Span
from ..timeline import timeline
from .model import Recorded

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(recorded: Recorded, *, ranks: Ranks, time: Span) -> list[Axes]:
    regions = recorded.regions if recorded.has_regions else None
    trace = None if recorded.io is None else recorded.io.trace
    return timeline(regions, trace, recorded.memory, time=time)
