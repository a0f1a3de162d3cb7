"""Timelines: intervals in lanes, coloured by category."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from ..base.arrays import Array, add_up, run_lengths, run_starts
from ..base.text import size_classes
from . import style
from .boxes import Boxes, Pointer
from .captions import Captions

_SIZE_EDGES = [1 << 12, 1 << 16, 1 << 20, 1 << 24]


@dataclass
class Lanes:
    """Where each interval lies. `names` label the lanes, unless their numbers do."""

    label: str
    lane: Array
    names: Sequence[str] | None = None


@dataclass
class Coloring:
    """A small code for each interval. Higher codes are drawn over lower ones."""

    code: Array
    labels: Sequence[str]
    colors: Sequence[Any]
    title: str | None = None


def by_name(
    codes: Array, names: Sequence[str], weight: Array, title: str | None = None
) -> Coloring:
    """The heaviest names get a colour each, and the lightest of them is drawn on top."""
    totals = add_up(codes, weight, len(names))
    starts = run_starts(codes)
    used = np.unique(codes[starts])
    ranked = used[np.argsort(-totals[used], kind="stable")]
    named, others = ranked[: len(style.COLORS)], len(ranked) - len(style.COLORS)
    table = np.zeros(len(names), np.uint8)
    table[named] = np.arange(1, len(named) + 1)
    labels = [f"{others:,} more", *(names[code] for code in named)]
    code = np.repeat(table[codes[starts]], run_lengths(starts, len(codes)))
    return Coloring(code, labels, [style.GREY, *style.COLORS[: len(named)]], title)


def by_size(length: Array) -> Coloring:
    """Small requests are drawn on top."""
    code = np.zeros(len(length), np.uint8)
    for edge in _SIZE_EDGES:
        code += length < edge
    colors = list(map(tuple, mpl.colormaps["viridis"](np.linspace(0, 0.92, 5))))
    return Coloring(code, size_classes(_SIZE_EDGES)[::-1], colors, "request size")


def _occurring(code: Array, count: int) -> list[int]:
    return [each for each in range(count) if (code == each).any()]


def layered(
    ax: Axes, coloring: Coloring, outer: Array | None, outer_label: str | None
) -> tuple[Array, list[Any], list[tuple[float, float]]]:
    """Kinds, colours and bands that draw the `outer` intervals pale and tall, behind the others.

    Without a label for them, their colours tell them apart already. Adds the legend too.
    """
    count = len(coloring.colors)
    entries = [(coloring.labels[i], coloring.colors[i]) for i in _occurring(coloring.code, count)]
    if coloring.colors[0] == style.GREY:
        entries = sorted(entries, key=lambda entry: entry[1] == style.GREY)
    if outer is None:
        style.legend(ax, entries, coloring.title)
        return coloring.code, list(coloring.colors), [(-0.4, 0.4)] * count
    pale = [style.paler(color, ax) if outer_label else color for color in coloring.colors]
    entries += [(f"pale: {outer_label}", style.paler(style.GREY, ax))] if outer_label else []
    style.legend(ax, entries, coloring.title)
    kind = coloring.code.astype(np.uint8) + np.uint8(count) * ~outer
    return kind, [*pale, *coloring.colors], [(-0.45, 0.45)] * count + [(-0.25, 0.25)] * count


def finish(ax: Axes, boxes: Boxes, describe: Callable[[int], str], empty: str) -> None:
    boxes.add_to(ax)
    Pointer(ax, boxes, describe)
    if len(boxes.limits()) == 0:
        style.say_empty(ax, empty)


def time_axis(ax: Axes) -> None:
    ax.set_xlabel("time (s)")
    ax.set_xmargin(0.01)


def show_span(ax: Axes, span: tuple[float, float] | None) -> None:
    """As far as it is finite."""
    if span is not None and span[0] < span[1]:
        first, last = (edge if np.isfinite(edge) else None for edge in span)
        ax.set_xlim(first, last)


def draw_nested(
    ax: Axes,
    start: Array,
    end: Array,
    lanes: Lanes,
    depth: Array,
    names: Sequence[str],
    codes: Array,
    describe: Callable[[int], str],
) -> None:
    """Each lane holds a stack of spans, with the outermost at the bottom."""
    levels = int(depth.max(initial=0)) + 1
    coloring = by_name(codes, names, end - start)
    kind, colors, _ = layered(ax, coloring, None, None)
    # A quarter of a level parts one lane from the next.
    steps = 4 * levels + 1
    lane = lanes.lane.astype(np.int64) * steps + 4 * depth
    pitch, base = 1 / steps, -0.5 + 0.5 / steps
    if lane.max(initial=0) < 2**31:
        boxes = Boxes(
            start, end, lane, kind, colors, bands=[(0.1, 3.9)] * len(colors), pitch=pitch, base=base
        )
    else:
        boxes = Boxes(start, end, (lane * pitch + base, (lane + 4) * pitch + base), kind, colors)
    finish(ax, boxes, describe, "nothing was recorded")
    ax.add_artist(Captions(boxes, names, codes))
    style.label_lanes(ax, lanes.label, lanes.names)
