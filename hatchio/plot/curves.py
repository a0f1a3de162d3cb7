"""Memory over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..base.arrays import Array, largest
from ..base.objects import cached
from . import style
from .brackets import MarkedCalls, draw_calls
from .layout import thin

_MOST_LINES = 64  # grey curves beyond this are drawn as one band
_BAND_POINTS = 1000
_MOST_MARKERS = 300
_MOST_NEUTRAL = 6
_FEWEST_COLORS = 4


class Curve(Line2D):
    """A line that holds only the points that the current view can tell apart."""

    def __init__(self, x: Array, y: Array, **options: Any) -> None:
        self._all = x, y
        rows = thin(x, y, np.fmin.reduce(x), np.fmax.reduce(x), 2000)
        super().__init__(x[rows], y[rows], **options)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        x, y = self._all
        if self.axes is not None and len(x) > 4000:
            left, right = sorted(self.axes.get_xlim())
            pixels = int(self.axes.bbox.width * renderer.get_image_magnification())
            rows = thin(x, y, left, right, 2 * pixels + 1)
            with style.without_redraw(self):
                self.set_data(x[rows], y[rows])
        super().draw(renderer)


@dataclass
class Series:
    """The samples of one process: seconds, and MiB."""

    label: str
    time: Array
    mem: Array
    is_child: bool

    @cached
    def peak(self) -> float:
        return float(self.mem.max(where=np.isfinite(self.mem), initial=-np.inf))


Entry = tuple[str, Any]  # of the legend


def _draw_curve(ax: Axes, series: Series, color: Any) -> Line2D:
    # Where time steps back another writer's samples begin, so the line breaks there.
    breaks = np.flatnonzero(np.diff(series.time) < 0) + 1
    is_minor = color == style.GREY
    curve = Curve(
        np.insert(series.time, breaks, series.time[breaks]),
        np.insert(series.mem, breaks, np.nan),
        color=color,
        linewidth=1 if is_minor or series.is_child else 1.5,
        marker="." if len(series.time) <= _MOST_MARKERS else "",
        markersize=4,
        label=style.plain(series.label),
        zorder=1.9 if is_minor else 2,
    )
    ax.add_line(curve)
    return curve


def _draw_band(ax: Axes, series: Sequence[Series]) -> None:
    """Fill the range from the lowest of the curves to the highest, while any of them runs."""
    time = np.concatenate([each.time for each in series])
    mem = np.concatenate([each.mem for each in series])
    known = np.isfinite(time) & np.isfinite(mem)
    if not known.any():
        return
    time, mem = time[known], mem[known]
    grid = np.linspace(time.min(), time.max(), _BAND_POINTS)
    nearest = np.rint(np.interp(time, grid[[0, -1]], [0, _BAND_POINTS - 1])).astype(np.intp)
    low, high = -largest(nearest, -mem, len(grid)), largest(nearest, mem, len(grid))
    for each in series:
        between = np.interp(grid, each.time, each.mem, left=np.nan, right=np.nan)
        low, high = np.fmin(low, between), np.fmax(high, between)
    color = style.paler(style.GREY, ax, 0.5)
    ax.fill_between(grid, low, high, color=color, linewidth=1, zorder=1.4)


def _draw_slope(ax: Axes, series: Series, color: Any) -> str:
    """Draw the least-squares line, and return the label with its rate."""
    known = np.isfinite(series.time) & np.isfinite(series.mem)
    time, mem = series.time[known], series.mem[known]
    if len(time) < 2 or time.min() == time.max():
        return series.label
    centred = time - time.mean()
    rate = centred @ (mem - mem.mean()) / (centred @ centred)
    ends = np.array([time.min(), time.max()])
    ax.plot(ends, mem.mean() + rate * (ends - time.mean()), color=color, linestyle=":", linewidth=1)
    return f"{series.label}, {rate:+.3g} MiB/s"


def _colors(ax: Axes, series: Sequence[Series], palette: Sequence[Any]) -> dict[int, Any]:
    """The colour of each curve that gets one: main processes first, and then the highest."""
    mains = [i for i, each in enumerate(series) if not each.is_child]
    colors = {mains[0]: ax.xaxis.label.get_color()} if len(mains) == 1 else {}
    others = [i for i in range(len(series)) if i not in colors]
    highest = sorted(others, key=lambda i: (series[i].is_child, -series[i].peak))[: len(palette)]
    return colors | dict(zip(sorted(highest), palette))


def _draw_curves(
    ax: Axes, series: Sequence[Series], palette: Sequence[Any], *, slope: bool
) -> list[Entry]:
    """Draw the curves, and return their legend. Those without a colour of their own are grey."""
    entries: list[Entry] = []
    colors = _colors(ax, series, palette)
    for i, color in sorted(colors.items()):
        curve = _draw_curve(ax, series[i], color)
        entries.append((_draw_slope(ax, series[i], color) if slope else series[i].label, curve))
    rest = [each for i, each in enumerate(series) if i not in colors]
    if len(rest) > _MOST_LINES:
        _draw_band(ax, rest)
        entries.append((f"the range of {len(rest):,} more", style.paler(style.GREY, ax, 0.5)))
    elif rest:
        lines = [_draw_curve(ax, each, style.GREY) for each in rest]
        entries.append((f"and {len(rest):,} more", lines[0]))
    return entries


def _mark_peaks(ax: Axes, series: Sequence[Series]) -> list[Entry]:
    """Dashed lines cross at the peak of the main processes and of the children, highest first."""
    highest: dict[bool, Series] = {}
    for each in sorted(series, key=lambda each: -each.peak):
        if np.isfinite(each.peak):
            highest.setdefault(each.is_child, each)
    entries: list[Entry] = []
    for (is_child, each), dashes in zip(highest.items(), ("--", ":")):
        name = "peak"
        if True in highest:
            name = "child peak" if is_child else "main peak"
        options: dict[str, Any] = {
            "color": style.GREY,
            "linestyle": dashes,
            "linewidth": 0.9,
            "zorder": 1.5,
        }
        ax.axvline(each.time[np.argmax(each.mem == each.peak)], **options)
        entries.append((f"{name} {each.peak:,.1f} MiB", ax.axhline(each.peak, **options)))
    return entries


def draw_memory(
    ax: Axes,
    series: Sequence[Series],
    calls: MarkedCalls | None,
    *,
    flame: bool,
    slope: bool,
    neutral: bool = False,
) -> None:
    """Draw memory over time, with its peaks and calls.

    `neutral` curves have no hue, for a figure in which the hues mean something else.
    """
    palette = list(style.COLORS)
    if calls is not None:  # functions take their colours from the front
        palette = palette[::-1][: max(len(palette) - len(calls.names), _FEWEST_COLORS)]
    entries = _draw_curves(ax, series, palette[:_MOST_NEUTRAL] if neutral else palette, slope=slope)
    if neutral:
        lines = [key for _, key in entries if isinstance(key, Line2D)]
        named = [line for line in lines if line.get_color() != style.GREY]
        for curve, options in zip(named, style.neutral_lines(ax, len(named))):
            curve.set(marker="." if np.size(curve.get_xdata()) == 1 else "", **options)
    entries += _mark_peaks(ax, series)
    if calls is not None:
        entries += draw_calls(ax, calls, flame=flame)
    if not entries:
        style.say_empty(ax, "no samples")
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    ax.set_ylim(bottom=0, auto=None)
    ax.set_ylabel("memory (MiB)")
    style.legend(ax, entries)
