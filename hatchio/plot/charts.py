"""Plots of tables: rates over time, heat maps, bars."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, to_rgb
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ..base.arrays import Array, run_starts
from ..base.text import seconds, size
from . import style
from .boxes import Boxes

_LEAST_PIXELS = 2  # of the height and width of a heat map's cell
_MOST_MARKED = 100  # phases; the edges and arrows of more would hide the requests


def draw_rates(
    ax: Axes, edges: Array, rates: Array, names: Sequence[str], colors: Sequence[Any] | None
) -> None:
    """Draw a row of bytes a second for each name. The lowest are summed if there are many."""
    most = len(style.COLORS)
    if len(names) > most:
        order = np.argsort(-rates.sum(axis=1), kind="stable")
        rates = np.vstack([rates[order[:most]], rates[order[most:]].sum(axis=0)])
        names = [*(names[i] for i in order[:most]), f"{len(names) - most:,} more"]
    colors = colors or (*style.COLORS, style.GREY)
    for row, color in zip(rates, colors):
        ax.stairs(row, edges, color=color, linewidth=1.3)
        ax.stairs(row, edges, color=color, fill=True, alpha=0.12, linewidth=0)
    style.label_bytes(ax.yaxis, "bandwidth", "/s")
    style.legend(ax, list(zip(names, colors)))
    if len(names) == 0:
        style.say_empty(ax, "no requests")


class _HeatImage(AxesImage):
    """The image of a heat map, in which no cell is lost between two pixels.

    Row i of `matrix` lies at ``lanes[i]``. Where cells share a place, the largest shows.
    The cells are joined anew for each view, so zooming in parts them again.
    """

    def __init__(
        self,
        ax: Axes,
        edges: Array,
        matrix: Array,
        lanes: Array,
        span: tuple[int, int],
        **options: Any,
    ) -> None:
        super().__init__(ax, origin="lower", interpolation="nearest", **options)
        if (np.diff(lanes) < 0).any():
            order = np.argsort(lanes)
            matrix, lanes = matrix[order], lanes[order]
        self._edges, self._matrix, self._lanes, self._span = edges, matrix, lanes, span
        self._joined: tuple[int, ...] = ()
        self._join(*span, rows=256, columns=matrix.shape[1])

    def _join(self, first: int, last: int, *, rows: float, columns: float) -> None:
        """Show the lanes from `first` to `last` in at most so many rows and columns."""
        count, bins = last - first + 1, self._matrix.shape[1]
        step, bin_step = math.ceil(count / max(rows, 1)), math.ceil(bins / max(columns, 1))
        if self._joined == (first, last, step, bin_step):
            return
        self._joined = first, last, step, bin_step
        shown = slice(*np.searchsorted(self._lanes, [first, last + 1]))
        cells = np.zeros((math.ceil(count / step), bins))
        # The rows share the lanes evenly, so that none reaches past the last.
        row = (self._lanes[shown].astype(np.int64) - first) * len(cells) // count
        starts = run_starts(row)
        for each, values in zip(row[starts], np.split(self._matrix[shown], starts[1:])):
            cells[each] = np.fmax.reduce(values)
        cells = np.fmax.reduceat(cells, np.arange(0, bins, bin_step), axis=1)
        self.set_data(np.ma.masked_less_equal(cells, 0))
        width = (self._edges[-1] - self._edges[0]) * cells.shape[1] * bin_step / bins
        self._place = self._edges[0], self._edges[0] + width, first - 0.5, last + 0.5

    def get_extent(self) -> tuple[float, float, float, float]:
        return self._place

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        bottom, top = sorted(ax.get_ylim())
        left, right = sorted(ax.get_xlim())
        first, last = max(round(bottom), self._span[0]), min(round(top), self._span[1])
        if first > last:
            return
        cells_to_a_unit = renderer.get_image_magnification() / _LEAST_PIXELS
        height = ax.bbox.height * (last - first + 1) / (top - bottom)
        width = ax.bbox.width * (self._edges[-1] - self._edges[0]) / (right - left)
        with style.without_redraw(self):
            self._join(first, last, rows=height * cells_to_a_unit, columns=width * cells_to_a_unit)
        super().draw(renderer)


def _size_of_tick(value: float, _place: int | None) -> str:
    return size(value)


def draw_heat(
    ax: Axes,
    edges: Array,
    matrix: Array,
    lanes: Array,
    empty: str,
    *,
    span: tuple[int, int] | None = None,
    label: str | None = None,
) -> None:
    """Draw a heat map of bytes, or the text `empty` if there are none.

    Row i lies at ``lanes[i]``. The lanes from ``span[0]`` to ``span[1]`` show, idle or not.
    """
    positive = matrix > 0
    if not positive.any():
        style.say_empty(ax, empty)
        return
    ends = [int(lanes.min()), int(lanes.max()), *(span or ())]
    first, last = min(ends), max(ends)
    values = matrix[positive]
    top = max(values.max(), 4.0)
    bottom = min(max(values.min(), top / 1e6, 1.0), top / 4)
    # The most bytes get the colour that is furthest from the background.
    is_dark = sum(to_rgb(ax.get_facecolor())) < 1.5
    shades = np.linspace(0.2, 1, 256) if is_dark else np.linspace(0.94, 0, 256)
    colors = ListedColormap(colormaps["viridis"](shades))
    image = _HeatImage(
        ax, edges, matrix, lanes, (first, last), norm=LogNorm(bottom, top), cmap=colors
    )
    ax.add_image(image)
    image.set_clip_path(ax.patch)
    # The margin keeps the frame from covering the first and the last lane.
    margin = 0.5 + (last - first) / 100
    ax.update_datalim([(edges[0], first - margin), (edges[-1], last + margin)])
    ax.set_ymargin(0)
    ax.autoscale_view()
    label = label or f"bytes in each {seconds(edges[1] - edges[0])}"
    bar = ax.figure.colorbar(image, ax=ax, pad=0.015, fraction=0.06, label=label)
    bar.ax.yaxis.set_major_locator(LogLocator(2, numticks=9))
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.ax.yaxis.set_major_formatter(FuncFormatter(_size_of_tick))
    style.make_room(ax, "right", 0, "small", 0.75)


def _share_of_tick(value: float, _place: int | None) -> str:
    return style.plain(f"{abs(value):g}%") if abs(value) <= 100 else ""


def draw_sizes(
    ax: Axes, labels: Sequence[str], series: Sequence[tuple[str, Array, Array | None, Any]]
) -> None:
    """Draw bars of each size's share of the requests (left) and of the bytes (right).

    A series is a name, the requests and the bytes of each size, and a colour. If the bytes are
    None, the requests have the chart to themselves.
    """
    colors = [color for *_, color in series]
    requests = [counts for _, counts, _, _ in series]
    moved = [each for _, _, each, _ in series if each is not None]
    longest = _draw_shares(ax, requests, colors, "{:,}".format, -1 if moved else 1)
    longest = max(longest, _draw_shares(ax, moved, colors, size, 1))
    reach = 25 * max(math.ceil(longest / 25), 1)
    ax.set_xlim(-1.25 * reach if moved else 0, 1.25 * reach)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(_share_of_tick))
    if moved:
        ax.axvline(0, color=ax.xaxis.label.get_color(), linewidth=0.8)
        ax.set_xlabel("share of the requests (left) and of the bytes (right)")
    else:
        ax.set_xlabel("share of the requests; the bytes of each size are not recorded")
    style.label_lanes(ax, "request size", labels)
    ax.yaxis.set_major_locator(FixedLocator(range(len(labels))))
    margin = 0.6 + max(5 - len(labels), 0) / 2
    ax.set_ylim(-margin, len(labels) - 1 + margin)
    style.legend(ax, [(name, color) for name, _, _, color in series])
    if not series:
        ax.set_xlabel("share of the requests")
        style.say_empty(ax, "no requests")


def _draw_shares(
    ax: Axes, series: list[Array], colors: list[Any], show: Callable[[Any], str], sign: int
) -> float:
    """Bars of each value's percentage of all, labelled with the value. Returns the longest."""
    total = sum(float(values.sum()) for values in series) or 1
    height = 0.8 / max(len(series), 1)
    for i, (values, color) in enumerate(zip(series, colors)):
        places = np.arange(len(values)) + (i + 0.5) * height - 0.4
        bars = ax.barh(places, sign * 100.0 * values / total, height, color=color)
        texts = [show(value) if value else "" for value in values.tolist()]
        ax.bar_label(bars, texts, padding=3, fontsize="small")
    return 100 * max((float(values.max(initial=0)) for values in series), default=0) / total


def _phase_looks(ax: Axes) -> tuple[dict[str, Any], dict[str, Any]]:
    shade = {"facecolor": (style.YELLOW, 0.16), "edgecolor": "#b8a800", "linewidth": 0.6}
    arrow = {"color": ax.xaxis.label.get_color(), "linestyle": "none", "marker": 4, "markersize": 7}
    return shade, arrow


def phase_legend(ax: Axes, label: str, *, with_slowest: bool) -> list[tuple[str, Any]]:
    """The legend's entries for what `mark_phases` draws."""
    shade, arrow = _phase_looks(ax)
    entries: list[tuple[str, Any]] = [(label, Patch(**shade))]
    if with_slowest:
        entries.append(("slowest", Line2D([], [], **arrow)))
    return entries


def mark_phases(ax: Axes, start: Array, end: Array, slowest: Array | None) -> None:
    """Shade each phase. The longest get edges, and an arrow at the lane of their slowest."""
    shade, arrow = _phase_looks(ax)
    across: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "zorder": 0.5}
    zeros = np.zeros(len(start), np.uint8)
    spans = Boxes(start, end, (zeros, zeros + 1), zeros, [shade["facecolor"]])
    spans.set(**across)
    ax.add_collection(spans, autolim=False)
    marked = np.sort(np.argsort(start - end, kind="stable")[:_MOST_MARKED])
    edges = np.append(start[marked], end[marked])
    ax.vlines(edges, 0, 1, colors=shade["edgecolor"], linewidths=shade["linewidth"], **across)
    if slowest is not None:
        ax.plot(end[marked], slowest[marked], **arrow)
