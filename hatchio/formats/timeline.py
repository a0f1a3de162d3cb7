"""Several results on one time axis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import warn
from ..table.result import model_of
from ..table.selection import Ranks, Span, either, rank_array, time_span
from .counters.result import DarshanLog
from .dxt.model import Requests
from .dxt.result import IOTrace
from .mprofile.model import Samples
from .mprofile.result import MemoryProfile
from .regions.clock import Clock, Offset, given_offsets, requests_of
from .regions.memory import child_owners
from .regions.model import Regions
from .regions.owners import Owners
from .regions.result import RegionTrace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Timed = RegionTrace | IOTrace | DarshanLog | MemoryProfile
Panel = Regions | Requests | Samples


def timeline(
    *results: Timed | None,
    offset: Offset = None,
    pids: Mapping[int, int] | None = None,
    time: Span = None,
    ranks: Ranks = None,
    rank: Ranks = None,
) -> list[Axes]:
    """Stack regions, I/O and memory on one time axis, so that they zoom together.

    Returns an Axes for each result. The axis is the clock of the first that is no memory profile.
    `offset` and `pids` are as for :meth:`RegionTrace.to_graphframe`; the label of the axis says
    how far the I/O was shifted.

    Examples
    --------
    >>> run = hatchio.read_run(hatchio.examples.path("run"))
    >>> [ax.get_ylabel() for ax in hatchio.timeline(run.regions, run.memory, ranks=0)]
    ['rank', 'memory (MiB)']
    """
    given: list[Any] = [result for result in results if result is not None]
    if not given or not all(isinstance(result, Timed) for result in given):
        raise TypeError(
            "timeline takes one or more of RegionTrace, IOTrace, DarshanLog and MemoryProfile"
        )
    panels: list[Panel] = [
        requests_of(result) if isinstance(result, DarshanLog) else model_of(result)
        for result in given
    ]
    wanted, span = rank_array(either(rank, ranks)), time_span(time)
    regions = next((panel for panel in panels if isinstance(panel, Regions)), None)
    stack = Stack(zero=_zero(panels), regions=regions, ranks=wanted, offset=offset, pids=pids)
    return stack.draw(panels, span)


def _zero(panels: Sequence[Panel]) -> float:
    """The Unix time at which the axis reads zero: that of the first result's own clock."""
    for panel in panels:
        if not isinstance(panel, Samples):
            return panel.origin
    return min((float(np.nanmin(each["timestamp"])) for each in panels if len(each)), default=0.0)


class Stack:
    """Panels on an axis that reads zero at the Unix time `zero`.

    A colour means one thing in all of them: blue and orange are reads and writes, the other hues
    are regions, and memory has none. `stays` set the clock of the I/O, whether or not they are a
    panel. `clock` is that of the one trace to be drawn, if it has been fitted already.
    """

    def __init__(
        self,
        *,
        zero: float,
        regions: Regions | None,
        ranks: Array | None,
        offset: Offset = None,
        pids: Mapping[int, int] | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.zero, self.regions, self.ranks = zero, regions, ranks
        self.offset, self.pids, self.clock = offset, pids, clock
        self._remarks: list[str] = []

    def draw(
        self, panels: Sequence[Panel], span: tuple[float, float] | None, axes: Sequence[Axes] = ()
    ) -> list[Axes]:
        """Into `axes`, which must share their time, or else into a new figure."""
        from ..plot import style
        from ..plot import timeline as axis

        axes = list(axes) or style.new_axes([1] * len(panels), height_of(panels))
        for ax, panel in zip(axes, panels):
            ax.set_xmargin(0.01)
            if isinstance(panel, Regions):
                self._draw_regions(ax, panel)
            elif isinstance(panel, Requests):
                self._draw_requests(ax, panel)
            else:
                self._draw_memory(ax, panel, is_alone=len(panels) == 1)
        axes[-1].set_xlabel("; ".join(["time (s)", *self._remarks]))
        axis.show_span(axes[-1], span)
        return axes

    def _draw_regions(self, ax: Axes, regions: Regions) -> None:
        from .regions import plots

        shown = (
            regions if self.ranks is None else regions.take(np.isin(regions["rank"], self.ranks))
        )
        plots.draw(ax, shown, regions.origin - self.zero)

    def _draw_requests(self, ax: Axes, whole: Requests) -> None:
        from .dxt import plots

        if self.ranks is None:
            requests = whole.filtered()
        else:
            requests = whole.take(np.isin(whole["rank"], self.ranks))
        if self.regions is None:
            offset = 0.0 if self.offset is None else self.offset
            offsets = np.array(given_offsets(offset, requests.levels))
        else:
            clock = self.clock
            if clock is None:
                clock = Clock(self.regions, requests, self.offset)
                warn(clock.notes)
            self._remarks.append(clock.describe())
            offsets = clock.offsets
        shift = (whole.origin - self.zero + offsets)[requests.process]
        own = requests.own_writes()
        apart = ("recorder's own", own) if own is not None and own.any() else None
        ranks = requests.levels["rank"]
        if all(job.ranks == 1 for job in requests.jobs) and len(set(ranks)) == len(ranks):
            requests = replace(requests, jobs=requests.jobs[:1])  # a log for each rank of one job
        plots.draw_timeline(ax, requests, "rank", "op", shift, apart=apart)

    def _draw_memory(self, ax: Axes, samples: Samples, *, is_alone: bool) -> None:
        from .mprofile import plots

        ranks: dict[str, int] = {}  # of the children that are ranks
        if self.regions is not None:
            owners = Owners(self.regions)
            for child, owner in child_owners(owners, samples, self.pids).items():
                if 0 <= owner < len(owners.ranks):
                    ranks[child] = owners.ranks[owner]
        chosen = None
        if self.ranks is not None and "rank" in samples.run_keys:
            chosen = np.isin(samples.run_keys["rank"], self.ranks)
        elif self.ranks is not None:
            ranks = {child: rank for child, rank in ranks.items() if rank in self.ranks}
        zeros = np.full(max(len(samples.raw_commands), 1), self.zero)
        plots.draw(ax, samples, zeros, chosen=chosen, ranks=ranks, neutral=not is_alone)


def height_of(panels: Sequence[Panel]) -> float:
    """Of their figure, in inches."""
    return 1.4 + 2.3 * len(panels)
