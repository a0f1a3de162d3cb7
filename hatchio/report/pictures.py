"""The pictures of a log or a trace. All have the same time axis, at the same place on the page."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ..base.arrays import Array, add_up, group, largest
from ..base.text import seconds, size
from ..formats.darshan import plots
from ..formats.darshan.flow import BINS, Flow, edges_over
from ..formats.darshan.model import Log
from ..formats.darshan.modules import READ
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


def has_requests(log: Log) -> bool:
    return log.has_trace and len(log.requests) > 0


def _place(ax: Axes, left: float, right: float, bottom: float, top: float) -> None:
    inches = Bbox.from_extents(left, bottom, right, top).transformed(ax.figure.dpi_scale_trans)
    ax.set_position(inches.transformed(ax.figure.transFigure.inverted()))


@dataclass(frozen=True, kw_only=True)
class Canvas:
    """The axes that all pictures of one job share. Each method gives the source of an image."""

    span: tuple[float, float]
    ranks: int | None  # the size of a single job, and None for many
    left: float = LEFT  # the margin
    on_axis: Callable[[Requests], Requests] = Requests.uncached  # moves them to the span's clock

    @classmethod
    def of(cls, log: Log) -> Canvas:
        """On the log's own clock. Lanes with names, of files or processes, get a wide margin."""
        edges = [*log.span(), *(log.requests.span() if has_requests(log) else ())]
        is_one = len(log.jobs) == 1
        return cls(
            span=(min(edges), max(edges) if max(edges) > min(edges) else min(edges) + 1.0),
            ranks=int(log.jobs.ranks[0].clip(0, 2**31 - 1)) if is_one else None,
            left=LEFT if is_one and has_requests(log) else 2.6,
        )

    @property
    def limits(self) -> tuple[float, float]:
        """The span with a margin, so that the frame covers nothing."""
        first, last = self.span
        return first - (last - first) / 200, last + (last - first) / 200

    def _axes(self, height: float) -> Axes:
        ax = Figure((WIDTH, _BOTTOM + height + _TOP)).add_axes((0, 0, 1, 1))
        _place(ax, self.left, RIGHT, _BOTTOM, _BOTTOM + height)
        ax.set_xlabel("time (s)")
        return ax

    def _finished(self, ax: Axes) -> str:
        ax.set_xlim(self.limits)
        assert isinstance(ax.figure, Figure)
        return embedded(ax.figure)

    def _lanes(self, requests: Requests) -> tuple[str, Array, int]:
        """What a lane stands for, that of each request, and the last one."""
        lane = requests.process if self.ranks is None else requests["rank"]
        last = max(int(lane.max()), (self.ranks or 0) - 1)
        return "process" if self.ranks is None else "rank", lane, last

    def timeline(self, log: Log) -> str:
        """The requests of each process, or without any the files."""
        if has_requests(log):
            height = np.clip(0.45 * (self.ranks or len(log.requests.processes)), 1.2, 3.6)
        else:
            height = 0.22 * np.clip(len(np.unique(log["file"][log.counted])), 4, plots.MOST_FILES)
        ax, kind = self._axes(height), "timeline" if has_requests(log) else "files"
        return self._finished(plots.plot(log, ax=ax, kind=kind, rows="rank", color="op", bins=None))

    def proof(self, requests: Requests, mask: Array) -> str:
        """A finding's requests among all the others."""
        requests = self.on_axis(requests)
        noun, lane, last = self._lanes(requests)
        ax = self._axes(float(np.clip(0.15 * (last + 1), 0.35, 1.0)))
        colors = [style.PALE_GREY, _GUILTY]
        # An outline keeps a few short requests from being lost among many.
        for rows, color, outline in zip((~mask, mask), colors, (0.0, 1.2)):
            start, end = requests["start"][rows], requests["end"][rows]
            kind = np.zeros(len(start), np.uint8)
            Boxes(start, end, lane[rows], kind, [color], outline=outline).add_to(ax)
        ax.set_ylim(-0.5 - 0.08 * last, 1.08 * last + 0.5)
        style.label_lanes(ax, noun, None)
        style.legend(ax, [("this finding", colors[1]), ("other requests", colors[0])])
        return self._finished(ax)

    def heat(self, flow: Flow) -> str:
        """The heat map, with the bandwidth of all ranks above it and each one's bytes beside it."""
        rows = self.on_axis(flow.rows)
        if flow.grid is None:
            flow, edges = replace(flow, rows=rows), edges_over(self.span, None, BINS)
        else:
            edges = flow.grid + (rows["start"] - flow.rows["start"]).mean()
            flow = replace(flow, rows=rows, grid=edges)
        noun, lane, last = self._lanes(rows)
        member, firsts = group(lane)
        height = float(np.clip(0.3 * (last + 1), 1.6, 2.6))
        ax, top = self._axes(height + 0.9), _BOTTOM + height
        matrix, lanes = flow.binned(member, len(firsts), edges), lane[firsts]
        label = f"in each {seconds(edges[1] - edges[0])}"
        charts.draw_heat(ax, edges, matrix, lanes, "no bytes", span=(0, last), label=label)
        style.label_lanes(ax, noun, None)
        _place(ax, self.left, RIGHT, _BOTTOM, top)
        for scale in ax.figure.axes[1:]:
            _place(scale, RIGHT + 1.2, RIGHT + 1.35, _BOTTOM, top)

        above = ax.figure.add_axes((0, 0, 1, 1), xlim=self.limits, xticks=[])
        _place(above, self.left, RIGHT, top + 0.08, top + 0.9)
        plots.draw_bandwidth(above, flow, edges)
        above.set_ylabel("")
        peak = above.dataLim.y1
        above.set_yticks([peak], [f"{size(peak)}/s"])

        beside = ax.figure.add_axes((0, 0, 1, 1), ylim=ax.get_ylim(), yticks=[])
        _place(beside, RIGHT + 0.08, RIGHT + 0.95, _BOTTOM, top)
        _draw_rank_totals(beside, rows, member, lanes, last + 1)
        return self._finished(ax)


def _draw_rank_totals(ax: Axes, rows: Requests, member: Array, lanes: Array, count: int) -> None:
    """Draw each lane's bytes, the reads first. Lanes that share a bar show their largest."""
    bars = min(count, _MOST_BARS)
    bar = lanes.astype(np.int64).clip(0) * bars // count
    edges, most = np.linspace(-0.5, count - 0.5, bars + 1), 1.0
    for op, moved in (("write", rows.moved), ("read", rows.moved * (rows["op"] == READ))):
        widths = np.nan_to_num(largest(bar, add_up(member, moved.astype(float), len(lanes)), bars))
        ax.stairs(widths, edges, orientation="horizontal", fill=True, color=style.OP_COLORS[op])
        most = max(most, widths.max())
    ax.set_xlim(0, 1.05 * most)
    ax.set_xticks([most], [size(most)])
    ax.set_xlabel("in all")
