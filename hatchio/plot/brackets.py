"""The calls in a memory plot: a pair of brackets around each, or boxes behind the curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path

from .. import _core
from ..base.arrays import Array, add_up, group, largest, nest, unsort
from ..base.text import printable, seconds
from . import style, timeline
from .boxes import Boxes, Pointer
from .captions import Captions

_MOST_BOLD = 100
_MOST_CAPTIONED = 200  # lanes
_MOST_AS_VECTORS = 2000
_DEEPEST = 8  # calls below this depth share their sizes
# The measures of a bracket, in points.
_SHORTEST, _TALLEST, _STEP = 10.0, 60.0, 7.0
_SERIF, _STROKE, _INSET = 3.0, 1.4, 2.2
_ROOM = 0.015  # of the time axis, for a pair that stands one inset further in


@dataclass
class MarkedCalls:
    """The calls to mark in a memory plot. `code` and `run` pick from `names` and `run_names`."""

    names: Sequence[str]
    run_names: Sequence[str]
    code: Array
    run: Array
    depth: Array
    start: Array
    end: Array
    mem_start: Array
    mem_end: Array

    def describe(self, row: int) -> str:
        growth = self.mem_end[row] - self.mem_start[row]
        name, time = self.names[self.code[row]], self.end[row] - self.start[row]
        if run := self.run_names[self.run[row]]:
            name = f"{run}, {name}"
        return f"{printable(name)}: {seconds(time)}, {growth:+.1f} MiB"


class Marks(Line2D):
    """Markers, of which it draws one for each pixel of the current view that has any."""

    def __init__(self, x: Array, y: Array, **options: Any) -> None:
        self._all = np.column_stack([x, y])
        super().__init__(x, y, linestyle="none", rasterized=len(x) > _MOST_AS_VECTORS, **options)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        if self.axes is not None and len(self._all) > _MOST_AS_VECTORS:
            pixels = self.get_transform().transform(self._all)
            box = self.axes.bbox.padded(_TALLEST * renderer.points_to_pixels(1))
            seen = np.flatnonzero(((pixels >= box.min) & (pixels <= box.max)).all(axis=1))
            cells = (pixels[seen] * renderer.get_image_magnification()).astype(np.int32)
            with style.without_redraw(self):
                self.set_data(*self._all[seen[group(*cells.T)[1]]].T)
        super().draw(renderer)


def _bracket(height: float, inset: float, side: int) -> Path:
    """The outline of a bracket. It stands within its call, so the next call's fits beside it."""
    x, y = side * (inset + _STROKE / 2), height / 2
    tip = x + side * _SERIF
    return Path([(tip, y), (x, y), (x, -y), (tip, -y)])


def _draw_pairs(
    ax: Axes, calls: MarkedCalls, rows: Array, *, height: float, inset: float, color: Any
) -> None:
    for time, mem, side in ((calls.start, calls.mem_start, 1), (calls.end, calls.mem_end, -1)):
        marker = _bracket(height, inset, side)
        marks = Marks(
            time[rows],
            mem[rows],
            marker=marker,
            markersize=2 * np.abs(marker.vertices).max(),  # which keeps the path's measures
            markerfacecolor="none",
            markeredgecolor=color,
            markeredgewidth=_STROKE if len(rows) <= _MOST_BOLD else _STROKE / 5,
            zorder=1.8,  # below the curves
        )
        ax.add_line(marks)


def _draw_brackets(ax: Axes, calls: MarkedCalls, color_code: Array, colors: Sequence[Any]) -> None:
    """Draw a pair of brackets around each call, so that nested calls can be told apart.

    Each function and depth has a height of its own, the outermost the tallest. The brackets of a
    call with room for it also stand further in with each depth.
    """
    depth = np.minimum(calls.depth, _DEEPEST)
    span = np.fmax(ax.dataLim.width, np.fmax.reduce(calls.end) - np.fmin.reduce(calls.start))
    has_room = calls.end - calls.start > _ROOM * depth * span
    kind, firsts = group(depth, color_code)
    step = min(_STEP, (_TALLEST - _SHORTEST) / len(firsts))
    for number, first in enumerate(firsts):
        height = _SHORTEST + step * (len(firsts) - 1 - number)
        for wanted, inset in ((has_room, depth[first] * _INSET), (~has_room, 0.0)):
            if len(rows := np.flatnonzero(wanted & (kind == number))):
                color = colors[color_code[first]]
                _draw_pairs(ax, calls, rows, height=height, inset=inset, color=color)
    ax.set_ymargin(0.1)


def _lanes(calls: MarkedCalls) -> Array:
    """The lane of each call, by depth. Each run and each thread has a stack of its own."""
    order = nest(calls.run, calls.start, calls.end, calls.depth)[0]
    track, _ = _core.assign_tracks(calls.run, order, calls.start, calls.end)
    stack, firsts = group(calls.run, track)
    order, _, depth = nest(stack, calls.start, calls.end, calls.depth)
    heights = largest(stack[order], depth, len(firsts)).astype(np.int32) + 1
    return (np.cumsum(heights) - heights)[stack] + unsort(order, depth)


def _captions(calls: MarkedCalls, boxes: Boxes, lanes: int) -> Captions:
    """The names in the boxes, with the run's if there are several and a lane can hold text."""
    if lanes > _MOST_CAPTIONED or calls.run.min() == calls.run.max():
        return Captions(boxes, calls.names, calls.code)
    pair, firsts = group(calls.run, calls.code)
    names = [f"{calls.run_names[calls.run[row]]}: {calls.names[calls.code[row]]}" for row in firsts]
    return Captions(boxes, names, pair)


def _draw_boxes(ax: Axes, calls: MarkedCalls, color_code: Array, colors: Sequence[Any]) -> None:
    readings = calls.mem_end[np.isfinite(calls.mem_end)]
    top = np.nanmax([1.0, ax.dataLim.y1, readings.max(initial=0)])
    lane = _lanes(calls)
    lanes = int(lane.max()) + 1
    boxes = Boxes(
        calls.start,
        calls.end,
        lane,
        color_code,
        colors,
        bands=[(0.02, 0.98)] * len(colors),
        pitch=top / lanes,
    )
    Pointer(ax, boxes.add_to(ax), calls.describe)
    ax.add_artist(_captions(calls, boxes, lanes))


def _covered(calls: MarkedCalls, color_code: Array, count: int) -> Array:
    """The seconds of each colour, in which a call within another of its colour counts once."""
    kind, _ = group(calls.run, color_code)
    order, _, depth = nest(kind, calls.start, calls.end)
    outermost = order[depth == 0]
    return add_up(color_code[outermost], (calls.end - calls.start)[outermost], count)


def draw_calls(ax: Axes, calls: MarkedCalls, *, flame: bool) -> list[tuple[str, Any]]:
    """Draw the calls, and return their entries for the legend."""
    coloring = timeline.by_name(calls.code, calls.names, calls.end - calls.start)
    colors = list(coloring.colors)
    if flame:
        colors = [style.paler(color, ax, 0.55) for color in colors]
        _draw_boxes(ax, calls, coloring.code, colors)
    else:
        _draw_brackets(ax, calls, coloring.code, colors)
    totals = _covered(calls, coloring.code, len(colors))
    # Code 0 stands for all the functions without a colour of their own, and goes last.
    used = sorted(np.unique(coloring.code).tolist(), key=lambda code: code == 0)
    return [(f"{coloring.labels[code]}, {seconds(totals[code])}", colors[code]) for code in used]
