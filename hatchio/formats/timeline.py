"""Several results on one time axis."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..table.choices import Span, time_span
from ..table.result import model_of
from .dxt.result import IOTrace
from .mprofile.result import MemoryProfile
from .regions.clock import Clock, Offset, Owners, child_owners, given_offsets
from .regions.result import RegionTrace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Timed = RegionTrace | IOTrace | MemoryProfile


def _zero(results: list[Timed]) -> float:
    """The Unix time at which the axis reads zero: that of the first result's own clock."""
    clocked = [result for result in results if not isinstance(result, MemoryProfile)]
    if clocked:
        return clocked[0].origin
    return min(
        (float(np.nanmin(each.columns["timestamp"])) for each in results if len(each)), default=0.0
    )


def timeline(
    *results: Timed | None,
    offset: Offset = None,
    pids: Mapping[int, int] | None = None,
    time: Span = None,
) -> list[Axes]:
    """Stack regions, I/O and memory on one time axis, so that they zoom together.

    Returns an Axes for each result. The axis is the clock of the first that is no memory profile.
    `offset` and `pids` are as for :meth:`RegionTrace.to_graphframe`; the label of the axis says
    how far the I/O was shifted.
    """
    from ..plot import style
    from ..plot import timeline as axis
    from .dxt import plots as ioplots
    from .mprofile import plots as memoryplots
    from .regions import plots as regionplots

    given = [result for result in results if result is not None]
    if not given or not all(isinstance(result, Timed) for result in given):
        raise TypeError("timeline takes one or more of RegionTrace, IOTrace and MemoryProfile")
    regions = next((result for result in given if isinstance(result, RegionTrace)), None)
    zero, span, notes = _zero(given), time_span(time), []
    axes = style.new_axes([1] * len(given), 1.4 + 2.3 * len(given))
    for ax, result in zip(axes, given):
        ax.set_xmargin(0.01)
        if isinstance(result, RegionTrace):
            regionplots.draw(ax, model_of(result), result.origin - zero)
        elif isinstance(result, IOTrace):
            requests = model_of(result).filtered()
            offsets = given_offsets(0.0 if offset is None else offset, requests.levels)
            if regions is not None:
                clock = Clock(model_of(regions), requests, offset)
                offsets = [estimate.offset for estimate in clock.estimates]
                notes.append(clock.describe())
            ioplots.draw_timeline(
                ax,
                requests,
                "rank",
                "op",
                (result.origin - zero + np.array(offsets))[requests.process],
            )
        else:
            ranks = {}
            if regions is not None:
                owners = Owners(model_of(regions))
                ranks = {
                    child: owners.ranks[owner]
                    for child, owner in child_owners(owners, model_of(result), pids).items()
                    if 0 <= owner < len(owners.ranks)
                }
            memoryplots.draw(
                ax, model_of(result), np.full(max(len(result.commands), 1), zero), ranks=ranks
            )
    axes[-1].set_xlabel("; ".join(["time (s)", *notes]))
    axis.show_span(axes[-1], span)
    return axes
