"""Plots of tables: rates over time, heat maps, bars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from ..base.arrays import Array
from ..base.text import size
from . import style

_MOST_ROWS = 256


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


def draw_heat(ax: Axes, edges: Array, matrix: Array, lanes: Array, empty: str) -> None:
    """Row i lies at ``lanes[i]``. Where rows share a pixel the largest shows."""
    if not (matrix > 0).any():
        style.say_empty(ax, empty)
        return
    low, count = int(lanes.min()), int(lanes.max()) - int(lanes.min()) + 1
    step = -(-count // _MOST_ROWS)
    cells = np.zeros((-(-count // step), matrix.shape[1]))
    np.maximum.at(cells, (lanes - low) // step, matrix)
    top = max(cells.max(), 4.0)
    bottom = min(max(cells[cells > 0].min(), top / 1e6, 1.0), top / 4)
    extent = (edges[0], edges[-1], low - 0.5, low - 0.5 + len(cells) * step)
    image = ax.imshow(
        np.ma.masked_less_equal(cells, 0),
        norm=LogNorm(bottom, top),
        cmap="viridis_r",
        extent=extent,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    bar = ax.figure.colorbar(image, ax=ax, pad=0.015, fraction=0.06, label="bytes in each bin")
    bar.ax.yaxis.set_major_locator(LogLocator(2, numticks=9))
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: size(value)))
    style.make_room(ax, "right", 0, "small", 0.75)


def draw_bars(
    ax: Axes, labels: Sequence[str], series: Sequence[tuple[str, Array, Any]], unit: str
) -> None:
    """A bar of each series beside each label."""
    height = 0.8 / max(len(series), 1)
    for i, (_, values, color) in enumerate(series):
        bars = ax.barh(
            np.arange(len(labels)) + (i + 0.5) * height - 0.4, values, height, color=color
        )
        ax.bar_label(
            bars,
            [f"{value:,}" if value else "" for value in values.tolist()],
            padding=3,
            fontsize="small",
        )
    style.label_lanes(ax, "request size", labels)
    ax.set_xlabel(unit)
    ax.margins(x=0.1)
    style.legend(ax, [(name, color) for name, _, color in series])


def mark_phases(ax: Axes, start: Array, end: Array, slowest: Array) -> None:
    """Shade each phase, and point at the lane of its slowest process."""
    shade = np.column_stack([start, end - start]).tolist()
    ax.broken_barh(
        shade,
        (0, 1),
        transform=ax.get_xaxis_transform(),
        color=style.GREY,
        alpha=0.18,
        linewidth=0.5,
        zorder=0.5,
    )
    ax.plot(
        end, slowest, linestyle="none", marker=4, color=ax.xaxis.label.get_color(), markersize=7
    )
    ax.set_xlabel("time (s); phases are shaded, and an arrow marks the slowest rank of each")
