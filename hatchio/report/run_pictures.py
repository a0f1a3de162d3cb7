"""The pictures of a run's page. A region has one colour in all of them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from ..base.arrays import Array
from ..formats.darshan.requests import Requests
from ..formats.regions.clock import Clock
from ..formats.regions.plots import colors_of
from ..formats.run.model import Recorded
from ..formats.run.plots import panels_of, stack_of
from ..formats.timeline import height_of
from ..graph import flames
from ..graph.frame import model_of
from ..plot import style
from ..table.table import Table
from .pictures import LEFT, RIGHT, WIDTH, Canvas, embedded

_FLAME_DEPTH = 30


def _span(recorded: Recorded) -> tuple[float, float]:
    ends = [np.nanmax(recorded["end"], initial=0.0)]
    if recorded.region_calls is not None:
        ends.append(recorded.region_calls["end"].max(initial=0.0))
    if recorded.samples is not None:
        ends.append(np.nanmax(recorded.samples["timestamp"], initial=0.0) - recorded.origin)
    if recorded.requests is not None:
        ends.append(recorded.requests.span()[1] + recorded.requests.origin - recorded.origin)
    return 0.0, float(max(ends)) or 1.0


class Pictures:
    """Each is the source of an image, or empty. `clock` is that of the whole run."""

    def __init__(self, recorded: Recorded, clock: Clock | None) -> None:
        self.recorded, self.clock, self.span = recorded, clock, _span(recorded)

    def timeline(self) -> str:
        panels = panels_of(self.recorded)
        if not panels:
            return ""
        figure = Figure((WIDTH, height_of(panels)))
        axes = style.lay_out(figure, [1] * len(panels))
        margin = self.span[1] / 200
        stack = stack_of(self.recorded, clock=self.clock)
        stack.draw(panels, (-margin, self.span[1] + margin), axes)
        left, right = figure.subplotpars.left, figure.subplotpars.right
        figure.subplots_adjust(left=max(left, LEFT / WIDTH), right=min(right, RIGHT / WIDTH))
        return embedded(figure)

    def flame(self) -> str:
        """Functions are grey, but for those that are regions."""
        if self.recorded.profile is None:
            return ""
        regions = self.recorded.region_calls
        hues = {} if regions is None else colors_of(regions)
        hues |= {f"region {name}": color for name, color in hues.items()}  # the decorator's frame
        hues = {name.rpartition(".")[2]: color for name, color in hues.items()} | hues
        figure = Figure((WIDTH, 4))
        [ax] = style.lay_out(figure, [1])
        calls = model_of(self.recorded.profile.to_graphframe())
        flames.draw(calls, ax, metric="time (inc)", depth=_FLAME_DEPTH, search=None, hues=hues)
        height = 0.8 + 0.2 * max(ax.get_ylim()[0], 4)
        figure.set_figheight(height)
        figure.subplots_adjust(left=0.05, right=0.99, bottom=0.55 / height, top=1 - 0.1 / height)
        return embedded(figure)

    def proof(self, requests: Requests, mask: Array) -> str:
        """A finding's requests among all the others, on the axis of the timeline."""
        shift: float | Array = requests.origin - self.recorded.origin
        if self.clock is not None:
            shift = shift + Clock(self.clock.regions, requests, None).offsets[requests.process]
        times = {name: requests[name] + shift for name in ("start", "end")}
        table = Table(requests.table.columns | times, requests.table.labels)
        ranks = int(self.recorded["rank"].max()) + 1
        canvas = Canvas(span=self.span, ranks=ranks, has_names=False)
        return canvas.proof(replace(requests, table=table), mask)
