"""Several results on one time axis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..table.result import model_of
from ..table.selection import Selection, TimeFilters, takes
from .darshan.job import Jobs
from .darshan.requests import Requests
from .darshan.result import DarshanLog, IOTrace
from .mprofile.model import Samples
from .mprofile.result import MemoryProfile
from .regions.clock import Clock, Offset, clock_of, given_offsets, requests_of
from .regions.memory import child_owners
from .regions.model import Regions
from .regions.result import RegionTrace
from .stacks.model import Stacks
from .stacks.result import StackProfile

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Timed = StackProfile | RegionTrace | IOTrace | DarshanLog | MemoryProfile
Panel = Stacks | Regions | Requests | Samples
_PANEL_INCHES, _MARGIN_INCHES = 2.3, 1.4


@takes(TimeFilters)
def timeline(
    *results: Timed | None,
    offset: Offset = None,
    pids: Mapping[int, int] | None = None,
    **filters: Unpack[TimeFilters],
) -> list[Axes]:
    """Draw stacks, regions, I/O and memory on one time axis, so that they zoom together.

    Returns an Axes for each result. The axis is the clock of the first that is no memory profile,
    and ``time=`` sets its window. A rank must be in one of the results. `offset` and `pids` are as
    for :meth:`RegionTrace.to_graphframe`; the label of the axis says how far the I/O was shifted.

    Examples
    --------
    >>> run = hatchio.read_run(hatchio.examples.path("run"))
    >>> [ax.get_ylabel() for ax in hatchio.timeline(run.regions, run.memory, ranks=0)]
    ['rank', 'memory (MiB)']
    """
    given: list[Any] = [result for result in results if result is not None]
    if not given or not all(isinstance(result, Timed) for result in given):
        raise TypeError(
            "timeline takes one or more of StackProfile, RegionTrace, "
            "IOTrace, DarshanLog and MemoryProfile"
        )
    panels: list[Panel] = [
        requests_of(result) if isinstance(result, DarshanLog | IOTrace) else model_of(result)
        for result in given
    ]
    selection = Selection.of(filters)
    selection.check_ranks(np.concatenate([panel.processes.rank for panel in panels]))
    regions = next((panel for panel in panels if isinstance(panel, Regions)), None)
    shown = [_part_of(panel, selection) for panel in panels]
    axis = Timeline(_zero(panels), regions, ranks=selection.ranks, offset=offset, pids=pids)
    return axis.draw(shown, selection.time)


def _part_of(panel: Panel, selection: Selection) -> Panel:
    """The wanted run, and those of the wanted ranks that it has. mprof may know no ranks."""
    ranks, processes = None, panel.processes
    if selection.ranks is not None and "rank" in processes.keys:
        ranks = tuple(np.intersect1d(selection.ranks, processes.rank).tolist())
    return panel.select(Selection(run=selection.run, ranks=ranks))


def _zero(panels: Sequence[Panel]) -> float:
    """The Unix time at which the axis reads zero: that of the first result's own clock."""
    for panel in panels:
        if not isinstance(panel, Samples):
            return panel.origin
    return min((float(np.nanmin(each["timestamp"])) for each in panels if len(each)), default=0.0)


@dataclass
class Timeline:
    """Draws panels on one axis, which reads zero at the Unix time `zero`.

    A colour means one thing in all of them: blue and orange are reads and writes, the other hues
    are regions and functions, and memory has none.
    `regions` set the clock of the I/O, whether or not they are a
    panel. `ranks` choose among mprof's children. `clock` is that of the one trace to be drawn, if
    it has been fitted already.
    """

    zero: float
    regions: Regions | None
    ranks: tuple[int, ...] | None = None
    offset: Offset = None
    pids: Mapping[int, int] | None = None
    clock: Clock | None = None
    by: str | None = None  # what a lane of stacks stands for

    def draw(self, panels: Sequence[Panel], span: tuple[float, float] | None) -> list[Axes]:
        """Into a new figure."""
        from ..plot import style
        from ..plot import timeline as axis
        from .regions import plots
        from .stacks.plots import Chart

        remarks = ["time (s)"]
        charts = {
            each: Chart.of(each, self.by)
            for each in panels
            if isinstance(each, Stacks) and len(each)
        }
        inches = {panel: chart.inches for panel, chart in charts.items()}
        rows = [inches.get(each, _PANEL_INCHES) for each in panels]  # type: ignore[arg-type]
        axes = style.new_axes(rows, _MARGIN_INCHES + sum(rows))
        for ax, panel in zip(axes, panels):
            ax.set_xmargin(0.01)
            if isinstance(panel, Stacks) and panel not in charts:
                style.say_empty(ax, "no samples")
            elif isinstance(panel, Stacks):
                hues = plots.colors_of(self.regions) if self.regions else {}
                charts[panel].draw(ax, panel.origin - self.zero, hues)
            elif isinstance(panel, Regions):
                plots.draw(ax, panel, panel.origin - self.zero)
            elif isinstance(panel, Requests):
                remarks += self._draw_requests(ax, panel.uncached())
            else:
                self._draw_memory(ax, panel, is_alone=len(panels) == 1)
        axes[-1].set_xlabel("; ".join(remarks))
        axis.show_span(axes[-1], span)
        return axes

    def _draw_requests(self, ax: Axes, requests: Requests) -> list[str]:
        """Returns what the axis has to say about their shift."""
        from .darshan import request_plots as plots

        if self.regions is None:
            offset = 0.0 if self.offset is None else self.offset
            offsets, remarks = np.array(given_offsets(offset, requests.processes.levels)), []
        else:
            clock = self.clock or clock_of(self.regions, requests, self.offset)
            offsets, remarks = clock.offsets, [clock.describe()]
        shift = (requests.origin - self.zero + offsets)[requests.process]
        own = requests.own_writes()
        apart = ("recorder's own", own) if own is not None and own.any() else None
        ranks = requests.processes.rank
        if all(job.ranks == 1 for job in requests.jobs) and len(set(ranks)) == len(ranks):
            # A log for each rank of one job.
            requests = replace(requests, jobs=Jobs.of(requests.jobs[:1], [""]))
        plots.draw_timeline(ax, requests, "rank", "op", shift, apart=apart)
        if len(requests.jobs) == 1 and not requests.is_selection and self.ranks is None:
            plots.show_ranks(ax, requests.jobs.ranks[0])
        return remarks

    def _draw_memory(self, ax: Axes, samples: Samples, *, is_alone: bool) -> None:
        from .mprofile import plots

        ranks: dict[str, int] = {}  # of the children that are ranks
        if self.regions is not None:
            owners = self.regions.owners
            for child, owner in child_owners(owners, samples, self.pids).items():
                if 0 <= owner < len(owners.ranks):
                    ranks[child] = owners.ranks[owner]
        if self.ranks is not None:
            ranks = {child: rank for child, rank in ranks.items() if rank in self.ranks}
        zeros = np.full(len(samples.raw_commands), self.zero)
        plots.draw(ax, samples, zeros, ranks=ranks, neutral=not is_alone)
