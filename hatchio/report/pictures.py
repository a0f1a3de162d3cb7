"""The pictures of a job's page. All have the same time axis, at the same place on the page."""

from __future__ import annotations

import base64
import io
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ..base.arrays import Array, add_up, group
from ..base.text import seconds, size
from ..formats.darshan import plots as counter_plots
from ..formats.darshan.flow import Flow
from ..formats.darshan.counters import Counters
from ..formats.darshan.performance import counted_once
from ..formats.darshan import request_plots as trace_plots
from ..formats.darshan.modules import OPS
from ..formats.darshan.requests import Requests
from ..plot import charts, style
from ..plot.boxes import Boxes

WIDTH = 11.0  # inches, as all lengths here
LEFT, RIGHT = 1.05, 8.75
_BOTTOM, _TOP = 0.5, 0.32
_MOST_BARS = 128
_GUILTY = "#1c1c1c"  # the hues stand for reads, writes and regions


def embedded(figure: Figure) -> str:
    """The figure as the source of an image."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120, pil_kwargs={"compress_level": 1})
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _place(ax: Axes, left: float, right: float, bottom: float, top: float) -> None:
    inches = Bbox.from_extents(left, bottom, right, top).transformed(ax.figure.dpi_scale_trans)
    ax.set_position(inches.transformed(ax.figure.transFigure.inverted()))


@dataclass(frozen=True, kw_only=True)
class Canvas:
    """`span` is the time shown. `ranks` is the size of a single job, and None for many."""

    span: tuple[float, float]
    ranks: int | None
    has_names: bool  # some picture's rows are named, and need a wide margin

    @property
    def _left(self) -> float:
        return 2.6 if self.has_names else LEFT

    @property
    def _limits(self) -> tuple[float, float]:
        """With a margin, so that the frame covers nothing."""
        first, last = self.span
        return first - (last - first) / 200, last + (last - first) / 200

    def _axes(self, height: float) -> Axes:
        ax = Figure((WIDTH, _BOTTOM + height + _TOP)).add_axes((0, 0, 1, 1))
        _place(ax, self._left, RIGHT, _BOTTOM, _BOTTOM + height)
        ax.set_xlabel("time (s)")
        return ax

    def _finished(self, ax: Axes) -> str:
        ax.set_xlim(self._limits)
        assert isinstance(ax.figure, Figure)
        return embedded(ax.figure)

    def _label_ranks(self, ax: Axes) -> None:
        style.label_lanes(ax, "process" if self.ranks is None else "rank", None)

    def timeline(self, requests: Requests) -> str:
        ax = self._axes(float(np.clip(0.45 * (self.ranks or requests.process_count), 1.2, 3.6)))
        trace_plots.draw_timeline(ax, requests, "rank", "op")
        return self._finished(ax)

    def proof(self, requests: Requests, mask: Array) -> str:
        """A finding's requests among all the others."""
        lane = requests.process if self.ranks is None else requests["rank"]
        last = max(int(lane.max()), (self.ranks or 0) - 1)
        ax = self._axes(float(np.clip(0.15 * (last + 1), 0.35, 1.0)))
        colors = [style.PALE_GREY, _GUILTY]
        # An outline keeps a few short requests from being lost among many.
        for rows, color, outline in zip((~mask, mask), colors, (0.0, 1.2)):
            start, end = requests["start"][rows], requests["end"][rows]
            kind = np.zeros(len(start), np.uint8)
            Boxes(start, end, lane[rows], kind, [color], outline=outline).add_to(ax)
        ax.set_ylim(-0.5 - 0.08 * last, 1.08 * last + 0.5)
        self._label_ranks(ax)
        style.legend(ax, [("this finding", colors[1]), ("other requests", colors[0])])
        return self._finished(ax)

    def files(self, counters: Counters) -> str:
        rows = counted_once(counters)
        count = min(len(np.unique(counters["file"][rows])), counter_plots.MOST_FILES)
        ax = self._axes(max(0.22 * count, 0.8))
        counter_plots.draw_files(ax, counters, rows)
        return self._finished(ax)

    def heat(self, flow: Flow, edges: Array) -> str:
        """With the bandwidth of all ranks above it, and each rank's bytes beside it."""
        process, firsts = group(flow.log, flow.rank)
        lanes = np.arange(len(firsts)) if self.ranks is None else flow.rank[firsts]
        last = max(int(lanes.max()), (self.ranks or 0) - 1)
        height = float(np.clip(0.3 * (last + 1), 1.6, 2.6))
        ax, top = self._axes(height + 0.9), _BOTTOM + height
        matrix, label = (
            flow.binned(process, len(firsts), edges),
            f"in each {seconds(np.diff(edges)[0])}",
        )
        charts.draw_heat(
            ax, edges, matrix, lanes, "no bytes were moved", span=(0, last), label=label
        )
        self._label_ranks(ax)
        _place(ax, self._left, RIGHT, _BOTTOM, top)
        for scale in ax.figure.axes[1:]:
            _place(scale, RIGHT + 1.2, RIGHT + 1.35, _BOTTOM, top)

        above = ax.figure.add_axes((0, 0, 1, 1), xlim=self._limits, xticks=[])
        _place(above, self._left, RIGHT, top + 0.08, top + 0.9)
        counter_plots.draw_bandwidth(above, flow, edges)
        above.set_ylabel("")
        peak = above.dataLim.y1
        above.set_yticks([peak], [f"{size(peak)}/s"])

        beside = ax.figure.add_axes((0, 0, 1, 1), ylim=ax.get_ylim(), yticks=[])
        _place(beside, RIGHT + 0.08, RIGHT + 0.95, _BOTTOM, top)
        _draw_rank_totals(beside, flow, process, lanes, last + 1)
        return self._finished(ax)


def _draw_rank_totals(ax: Axes, flow: Flow, process: Array, lanes: Array, count: int) -> None:
    """Where ranks share a bar, it is that of the one that moved most."""
    cell = process * np.int32(len(OPS)) + flow.op
    moved = add_up(cell, flow.moved.astype(float), len(lanes) * len(OPS)).reshape(-1, len(OPS))
    bars = min(count, _MOST_BARS)
    order = np.argsort(moved.sum(axis=1), kind="stable")
    bar = lanes[order].astype(np.int64).clip(0) * bars // count
    busiest = np.full(bars, -1)
    np.maximum.at(busiest, bar, np.arange(len(order)))
    stacked = np.where(busiest[:, None] >= 0, moved[order[busiest]], 0).cumsum(axis=1)
    edges = np.linspace(-0.5, count - 0.5, bars + 1)
    for op in reversed(range(len(OPS))):
        color = style.OP_COLORS[OPS[op]]
        ax.stairs(stacked[:, op], edges, orientation="horizontal", fill=True, color=color)
    most = max(stacked.max(), 1)
    ax.set_xlim(0, 1.05 * most)
    ax.set_xticks([most], [size(most)])
    ax.set_xlabel("in all")
