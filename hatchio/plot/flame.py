"""A flame graph, from boxes that are already laid out."""

from __future__ import annotations

import functools

import numpy as np
from matplotlib.axes import Axes

from ..base.arrays import Array
from ..base.text import format_figure, printable
from . import style
from .boxes import Boxes, Pointer
from .captions import Captions

_SHADES = (0.3, 0.55)


def _describe(attrs: dict[str, Array], width: Array, metric: str, row: int) -> str:
    place = f" ({attrs['file'][row]}:{attrs['line'][row]})" if "line" in attrs else ""
    return printable(f"{attrs['name'][row]}{place}: {format_figure(metric, width[row])}")


def draw_flame(
    ax: Axes | None,
    attrs: dict[str, Array],
    depth: Array,
    left: Array,
    width: Array,
    metric: str,
    estimated: bool,
) -> Axes:
    """Roots are at the top. Functions of one file share a hue."""
    levels = int(depth.max(initial=0)) + 1
    ax = style.axes_or_new(ax, min(max(1.6 + 0.22 * levels, 3), 12))
    _, family = np.unique(attrs.get("file", attrs["name"]).astype(str), return_inverse=True)
    hues = style.COLORS[:6]
    # Neighbours alternate in shade, as boxes have no outlines.
    kind = family % len(hues) * 2 + np.arange(len(depth)) % 2
    colors = [style.paler(hue, ax, shade) for hue in hues for shade in _SHADES]
    boxes = Boxes(
        left, left + width, depth, kind, colors, bands=[(-0.46, 0.46)] * len(colors)
    ).add_to(ax)
    ax.add_artist(Captions(boxes, attrs["name"].tolist(), np.arange(len(depth))))
    Pointer(ax, boxes, functools.partial(_describe, attrs, width, metric))
    style.label_lanes(ax, "depth", None)
    ax.set_ylim(levels - 0.5, -0.5)
    ax.margins(x=0)
    label = style.plain(metric.removesuffix(" (inc)"))
    if "bytes" in metric:
        style.label_bytes(ax.xaxis, label)
    else:
        unit = " (s)" if "time" in metric else " (MiB)" if metric.startswith("growth") else ""
        ax.set_xlabel(label + unit + (", estimated for each call path" if estimated else ""))
    if len(depth) == 0:
        style.say_empty(ax, f"no {label} was recorded")
    return ax
