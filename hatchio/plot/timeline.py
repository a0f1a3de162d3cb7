"""Timelines: intervals in lanes, coloured by category."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from ..base.arrays import Array
from ..base.text import short_names, size_classes
from . import style
from .boxes import Boxes, Pointer
from .captions import Captions, Seams, ShadingNote
from .layout import Coloring as Coloring
from .layout import Lanes as Lanes
from .layout import by_name as by_name

_SIZE_EDGES = [10 << 10, 100 << 10, 1 << 20, 10 << 20]  # some of the edges of Darshan's classes
_LONGEST_NAME, _MOST_WORDS = 22, 4
BUSY_NOTE = "fainter: less busy"
_BAND, _OUTER_BAND, _INNER_BAND = (-0.4, 0.4), (-0.45, 0.45), (-0.25, 0.25)


class Look(NamedTuple):
    """The kind of each box, and the colour and band of each kind."""

    kind: Array
    colors: list[Any]
    bands: list[tuple[float, float]]


def telling_parts(paths: Sequence[str]) -> list[str]:
    """Short names for paths: long ones are cut to the first words in which they differ."""
    names = short_names(list(paths))
    if max(map(len, names), default=0) <= _LONGEST_NAME or len(set(names)) == 1:
        return names
    words = [re.findall(r"[^-_./]+[-_./]*|[-_./]+", name) for name in names]
    first = next((i for i, each in enumerate(zip(*words)) if len(set(each)) > 1), 0)
    for end in range(first + 1, first + _MOST_WORDS + 1):
        parts = ["".join(each[first:end]).rstrip("-_./") for each in words]
        if len(set(parts)) == len(set(names)):
            return [f"…{part}…" if first else f"{part}…" for part in parts]
    return names


def process_names(logs: Sequence[str], source: Array, rank: Array) -> list[str]:
    """Names for the processes of several logs. Process i is ``rank[i]`` of ``logs[source[i]]``."""
    names = telling_parts(logs)
    if not rank.any():
        return [names[log] for log in source.tolist()]
    return [f"{names[log]}, rank {each}" for log, each in zip(source.tolist(), rank.tolist())]


def by_size(length: Array) -> Coloring:
    """Colour by the size of a request. Small ones are drawn on top."""
    code = np.zeros(len(length), np.uint8)
    for edge in _SIZE_EDGES:
        code += length <= edge
    colors = list(map(tuple, mpl.colormaps["plasma"](np.linspace(0, 0.8, 5))))
    return Coloring(code, size_classes(_SIZE_EDGES)[::-1], colors, "request size")


def set_apart(coloring: Coloring, mask: Array, label: str) -> Coloring:
    """The same colours, but grey and underneath for the intervals of a mask."""
    code = coloring.code.astype(np.uint8) + np.uint8(1)
    code[mask] = 0
    return Coloring(code, [label, *coloring.labels], [style.GREY, *coloring.colors], coloring.title)


def layered(
    ax: Axes,
    coloring: Coloring,
    outer: Array | None,
    outer_label: str | None,
    *,
    more: Sequence[tuple[str, Any]] = (),
) -> Look:
    """Draw the `outer` intervals pale and tall, behind the others, and add the legend.

    Without a label for them, their colours tell them apart already. `more` ends the legend.
    """
    count = len(coloring.colors)
    used = [
        code for code in range(count) if coloring.labels[code] and (coloring.code == code).any()
    ]
    used.sort(key=lambda code: coloring.colors[code] == style.GREY)
    entries = [(coloring.labels[code], coloring.colors[code]) for code in used]
    if outer is None:
        style.legend(ax, [*entries, *more], coloring.title)
        return Look(coloring.code, list(coloring.colors), [_BAND] * count)
    behind = list(coloring.colors)
    if outer_label:
        behind = [style.paler(color, ax) for color in behind]
        samples = [behind[code] for code in used[:3]]
        entries.append((f"pale: {outer_label}", samples))
    style.legend(ax, [*entries, *more], coloring.title)
    kind = coloring.code.astype(np.uint8) + np.uint8(count) * ~outer
    return Look(kind, [*behind, *coloring.colors], [_OUTER_BAND] * count + [_INNER_BAND] * count)


def finish(
    ax: Axes, boxes: Boxes, describe: Callable[[int], str], empty: str, *, note: str = BUSY_NOTE
) -> None:
    """Add the boxes, with their tooltips, and a note that explains their shading."""
    boxes.add_to(ax)
    Pointer(ax, boxes, describe)
    ax.add_artist(ShadingNote(boxes, note))
    if not boxes.count:
        style.say_empty(ax, empty)


def time_axis(ax: Axes) -> None:
    ax.set_xlabel("time (s)")
    ax.set_xmargin(0.01)


def show_span(ax: Axes, span: tuple[float, float] | None) -> None:
    """Limit the time axis to a span. An infinite end stays as it is."""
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
    *,
    coloring: Coloring,
) -> None:
    """Draw a stack of nested spans in each lane, with the outermost at the bottom."""
    levels = int(depth.max(initial=0)) + 1
    kind, colors, _ = layered(ax, coloring, None, None)
    # A quarter of a level parts one lane from the next.
    steps = 4 * levels + 1
    lane = lanes.lane.astype(np.int64) * steps + 4 * depth
    pitch, base = 1 / steps, -0.5 + 0.5 / steps
    if lane.max(initial=0) < 2**31:
        bands = [(0.1, 3.9)] * len(colors)
        boxes = Boxes(
            start, end, lane, kind, colors, bands=bands, pitch=pitch, base=base, shaded=True
        )
    else:
        heights = lane * pitch + base, (lane + 4) * pitch + base
        boxes = Boxes(start, end, heights, kind, colors, shaded=True)
    finish(ax, boxes, describe, "nothing was recorded")
    ax.add_artist(Seams(boxes))
    ax.add_artist(Captions(boxes, names, codes))
    style.label_lanes(ax, lanes.label, lanes.names)
