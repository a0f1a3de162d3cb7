"""Plots of tables: rates over time, heat maps, bars."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullLocator

from ..base.arrays import Array, corners
from ..base.text import seconds, size
from . import style
from .heat import Heat


def draw_rates(
    ax: Axes, edges: Array, rates: Array, names: Sequence[str], colors: Sequence[Any] | None
) -> None:
    """A row of bytes a second for each name. The lightest are summed if there are many."""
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
    """Row i lies at ``lanes[i]``. The lanes from ``span[0]`` to ``span[1]`` show, idle or not."""
    if not (matrix > 0).any():
        style.say_empty(ax, empty)
        return
    ends = [int(lanes.min()), int(lanes.max()), *(span or ())]
    first, last = min(ends), max(ends)
    top = max(np.nanmax(matrix), 4.0)
    bottom = min(max(matrix[matrix > 0].min(), top / 1e6, 1.0), top / 4)
    # The palest yellow would be lost on white.
    colors = ListedColormap(colormaps["viridis_r"](np.linspace(0.06, 1, 256)))
    image = Heat(ax, edges, matrix, lanes, (first, last), norm=LogNorm(bottom, top), cmap=colors)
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
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: size(value)))
    style.make_room(ax, "right", 0, "small", 0.75)


def draw_sizes(
    ax: Axes, labels: Sequence[str], series: Sequence[tuple[str, Array, Array | None, Any]]
) -> None:
    """Beside each size, its share of the requests to the left, and of the bytes to the right.

    A series is a name, the requests and the bytes of each size, and a colour. Its bytes are None
    where they are not known.
    """
    all_requests = sum(float(requests.sum()) for _, requests, _, _ in series) or 1
    all_bytes = sum(float(moved.sum()) for _, _, moved, _ in series if moved is not None) or 1
    height = 0.8 / max(len(series), 1)
    for i, (_, requests, moved, color) in enumerate(series):
        places = np.arange(len(labels)) + (i + 0.5) * height - 0.4
        bars = ax.barh(places, -100.0 * requests / all_requests, height, color=color)
        texts = [f"{count:,}" if count else "" for count in requests.tolist()]
        ax.bar_label(bars, texts, padding=3, fontsize="small")
        if moved is not None:
            bars = ax.barh(places, 100.0 * moved / all_bytes, height, color=color)
            texts = [size(count) if count else "" for count in moved.tolist()]
            ax.bar_label(bars, texts, padding=3, fontsize="small")
    ax.axvline(0, color=ax.xaxis.label.get_color(), linewidth=0.8)
    longest = max([abs(bar.get_width()) for bars in ax.containers for bar in bars], default=0)
    reach = 25 * max(math.ceil(longest / 25), 1)
    ax.set_xlim(-1.25 * reach, 1.25 * reach)
    ticks = range(-reach, reach + 1, 25 if reach > 25 else 5)
    ax.set_xticks(ticks, [style.plain(f"{abs(tick)}%") for tick in ticks])
    ax.set_xlabel("share of the requests (left) and of the bytes (right)")
    style.label_lanes(ax, "request size", labels)
    ax.yaxis.set_major_locator(FixedLocator(range(len(labels))))
    margin = 0.6 + max(5 - len(labels), 0) / 2
    ax.set_ylim(-margin, len(labels) - 1 + margin)
    style.legend(ax, [(name, color) for name, _, _, color in series])
    if not series:
        style.say_empty(ax, "no requests")


def _phase_looks(ax: Axes) -> tuple[dict[str, Any], dict[str, Any]]:
    shade = {"facecolor": (style.YELLOW, 0.16), "edgecolor": "#b8a800", "linewidth": 0.6}
    arrow = {"color": ax.xaxis.label.get_color(), "linestyle": "none", "marker": 4, "markersize": 7}
    return shade, arrow


def phase_legend(ax: Axes, *, with_slowest: bool) -> list[tuple[str, Any]]:
    """The legend's entries for what `mark_phases` draws."""
    shade, arrow = _phase_looks(ax)
    entries: list[tuple[str, Any]] = [("phase", Patch(**shade))]
    if with_slowest:
        entries.append(("slowest", Line2D([], [], **arrow)))
    return entries


def mark_phases(ax: Axes, start: Array, end: Array, slowest: Array | None) -> None:
    """Shade each phase, and point at the lane of its slowest process."""
    shade, arrow = _phase_looks(ax)
    shapes: Any = corners(start, end, np.zeros(len(start)), np.ones(len(start)))
    spans = PolyCollection(shapes, transform=ax.get_xaxis_transform(), zorder=0.5, **shade)
    ax.add_collection(spans, autolim=False)
    if slowest is not None:
        ax.plot(end, slowest, **arrow)
