"""The timeline of a RegionTrace."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import group
from ...base.text import printable, seconds
from ...plot import style, timeline
from ...table.choices import Ranks, Span, rank_array, time_span
from .model import Stays

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw(ax: Axes, stays: Stays, shift: float = 0.0) -> None:
    columns = stays.columns
    lane, firsts = group(columns["rank"], columns["thread"])
    ranks, threads = columns["rank"][firsts].tolist(), columns["thread"][firsts].tolist()
    lanes = timeline.Lanes("rank", columns["rank"])
    if len(set(ranks)) < len(ranks):
        lanes = timeline.Lanes(
            "rank, thread", lane, [f"{rank}, {thread}" for rank, thread in zip(ranks, threads)]
        )
    start, end = (columns[name] + shift if shift else columns[name] for name in ("start", "end"))
    timeline.draw_nested(
        ax,
        start,
        end,
        lanes,
        columns["depth"],
        stays.table.labels["name"].names,
        columns["name"],
        functools.partial(_describe, stays),
    )


def _describe(stays: Stays, row: int) -> str:
    columns = stays.columns
    name, time = (
        stays.categories["name"][columns["name"][row]],
        columns["end"][row] - columns["start"][row],
    )
    return printable(
        f"{name}: {seconds(time)}, rank {columns['rank'][row]}"
    ) + ", never ended" * bool(columns["open"][row])


def plot(stays: Stays, *, ax: Axes | None, ranks: Ranks, time: Span) -> Axes:
    wanted, span = rank_array(ranks), time_span(time)
    ax = style.axes_or_new(ax)
    timeline.time_axis(ax)
    draw(ax, stays if wanted is None else stays.take(np.isin(stays["rank"], wanted)))
    timeline.show_span(ax, span)
    return ax
