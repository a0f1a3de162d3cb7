"""Memory over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path

from ..base.arrays import Array, run_lengths, run_starts
from ..base.text import printable, seconds
from . import style, timeline
from .boxes import Boxes, Pointer
from .captions import Captions

_MOST_ENTRIES = 12
_MOST_BRACKETS = 2000


def thin(x: Array, y: Array, left: float, right: float, columns: int) -> Array:
    """The rows that draw the same curve: the ends, the lowest and the highest of each column."""
    if len(x) <= 4 * columns or not right > left:
        return np.arange(len(x))
    column = np.floor(np.clip((x - left) * (columns / (right - left)), -1, columns))
    starts = run_starts(column, np.isnan(y))
    sizes = run_lengths(starts, len(x))
    keep = [starts, starts + sizes - 1]
    for extreme in (np.fmin, np.fmax):
        at = np.flatnonzero(y == np.repeat(extreme.reduceat(y, starts), sizes))
        keep.append(at[np.minimum(np.searchsorted(at, starts), len(at) - 1)] if len(at) else at)
    return np.unique(np.concatenate(keep))


class Curve(Line2D):
    """A line that holds only the points that the current view can tell apart."""

    def __init__(self, x: Array, y: Array, **options: Any) -> None:
        self._all = x, y
        rows = thin(x, y, np.nanmin(x), np.nanmax(x), 2000)
        super().__init__(x[rows], y[rows], **options)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        x, y = self._all
        if self.axes is not None and len(x) > 4000:
            left, right = sorted(self.axes.get_xlim())
            rows = thin(
                x,
                y,
                left,
                right,
                2 * int(self.axes.bbox.width * renderer.get_image_magnification()) + 1,
            )
            with style.unheard(self):
                self.set_data(x[rows], y[rows])
        super().draw(renderer)


@dataclass
class Series:
    label: str
    time: Array
    mem: Array
    is_child: bool


@dataclass
class Calls:
    names: Sequence[str]
    code: Array
    depth: Array
    start: Array
    end: Array
    mem_start: Array
    mem_end: Array

    def describe(self, row: int) -> str:
        growth = self.mem_end[row] - self.mem_start[row]
        name, time = self.names[self.code[row]], self.end[row] - self.start[row]
        return f"{printable(name)}: {seconds(time)}, {growth:+.1f} MiB"


def _draw_curve(ax: Axes, series: Series, color: Any, slope: bool) -> tuple[str, Line2D]:
    # Where time steps back another writer's samples begin, so the line breaks there.
    breaks = np.flatnonzero(np.diff(series.time) < 0) + 1
    x, y = (
        np.insert(series.time, breaks, series.time[breaks]),
        np.insert(series.mem, breaks, np.nan),
    )
    marker = "." if len(x) <= 300 else ""
    curve = Curve(
        x,
        y,
        color=color,
        linewidth=1 if series.is_child else 1.5,
        marker=marker,
        markersize=4,
        label=style.plain(series.label),
    )
    ax.add_line(curve)
    known = np.isfinite(series.time) & np.isfinite(series.mem)
    time, mem = series.time[known], series.mem[known]
    if not slope or len(time) < 2 or time.min() == time.max():
        return series.label, curve
    centred = time - time.mean()
    rate = centred @ (mem - mem.mean()) / (centred @ centred)
    ends = np.array([time.min(), time.max()])
    ax.plot(ends, mem.mean() + rate * (ends - time.mean()), color=color, linestyle=":", linewidth=1)
    return f"{series.label}, {rate:+.3g} MiB/s", curve


def _mark_peak(ax: Axes, series: Sequence[Series], color: Any, label: str) -> list[tuple[str, Any]]:
    peaks = [
        (np.nanmax(s.mem), s.time[np.nanargmax(s.mem)]) for s in series if np.isfinite(s.mem).any()
    ]
    if not peaks:
        return []
    mem, time = max(peaks)
    options: dict[str, Any] = {"color": color, "linestyle": "--", "linewidth": 0.8, "zorder": 1.5}
    ax.axvline(time, **options)
    return [(f"{label} {mem:,.1f} MiB", ax.axhline(mem, **options))]


def _draw_calls(ax: Axes, calls: Calls, flame: bool, top: float) -> list[tuple[str, Any]]:
    coloring = timeline.by_name(calls.code, calls.names, calls.end - calls.start)
    colors = [style.paler(color, ax, 0.55) if flame else color for color in coloring.colors]
    if flame:
        pitch = top / (calls.depth.max() + 1)
        boxes = Boxes(
            calls.start,
            calls.end,
            calls.depth,
            coloring.code,
            colors,
            bands=[(0.02, 0.98)] * len(colors),
            pitch=pitch,
        )
        Pointer(ax, boxes.add_to(ax), calls.describe)
        ax.add_artist(Captions(boxes, calls.names, calls.code))
    used = sorted(np.unique(coloring.code).tolist(), key=lambda code: code == 0)
    for code in [] if flame else used:
        rows = coloring.code == code
        for x, y, side in ((calls.start, calls.mem_start, 1), (calls.end, calls.mem_end, -1)):
            bracket = Path([(side * 0.4, 1), (0, 1), (0, -1), (side * 0.4, -1)])
            ax.plot(
                x[rows],
                y[rows],
                linestyle="none",
                marker=bracket,
                markersize=16,
                markerfacecolor="none",
                markeredgecolor=colors[code],
                markeredgewidth=1.4,
                rasterized=bool(rows.sum() > _MOST_BRACKETS),
            )
    totals = np.bincount(coloring.code, calls.end - calls.start)
    return [(f"{coloring.labels[code]}, {seconds(totals[code])}", colors[code]) for code in used]


def draw_memory(
    ax: Axes, series: Sequence[Series], calls: Calls | None, flame: bool, slope: bool
) -> None:
    mains = [each for each in series if not each.is_child]
    foreground = ax.xaxis.label.get_color()
    palette = style.COLORS[::-1] if calls is not None else style.COLORS
    entries: list[tuple[str, Any]] = []
    for i, each in enumerate(series):
        alone = len(mains) == 1 and not each.is_child
        entries.append(
            _draw_curve(
                ax,
                each,
                foreground if alone else palette[(i - (len(mains) == 1)) % len(palette)],
                slope,
            )
        )
    if len(entries) > _MOST_ENTRIES:
        entries[_MOST_ENTRIES - 1 :] = [
            (f"and {len(entries) - _MOST_ENTRIES + 1} more", Line2D([], [], alpha=0))
        ]
    entries += _mark_peak(ax, mains, style.VERMILION, "peak")
    entries += _mark_peak(ax, [each for each in series if each.is_child], style.GREY, "child peak")
    if calls is not None:
        top = np.nanmax([1.0, ax.dataLim.y1, *calls.mem_end[np.isfinite(calls.mem_end)][-1:]])
        entries += _draw_calls(ax, calls, flame, top)
    if not entries:
        style.say_empty(ax, "no samples")
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    ax.set_ylim(bottom=0, auto=None)
    ax.set_ylabel("memory (MiB)")
    style.legend(ax, entries)
