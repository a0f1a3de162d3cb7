"""The timeline of a RegionTrace."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, group, largest
from ...base.text import printable, seconds
from ...plot import style, timeline
from ...table.choices import Ranks, Span, rank_array, time_span
from .model import Stays

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _lanes(stays: Stays) -> timeline.Lanes:
    """One for each rank, unless threads or labelled runs need more."""
    lane, firsts = group(*(stays[key] for key in stays.process_keys), stays["thread"])
    values = stays.table.values([*stays.process_keys, "thread"], firsts)
    if len(set(zip(*(values[key] for key in stays.process_keys)))) == len(firsts):
        del values["thread"]
    if list(values) == ["rank"]:
        return timeline.Lanes("rank", stays["rank"])
    names = [", ".join(map(str, each)) for each in zip(*values.values())]
    return timeline.Lanes(", ".join(values).replace("source", "run"), lane, names)


def colors_of(stays: Stays) -> dict[str, str]:
    """The colour that `draw` gives each name that gets one."""
    names, time = stays.table.labels["name"].names, stays["end"] - stays["start"]
    coloring = timeline.by_name(stays["name"], names, time, palette=style.NAME_COLORS)
    return dict(zip(coloring.labels[1:], coloring.colors[1:]))


def draw(ax: Axes, stays: Stays, shift: float | Array = 0.0) -> None:
    """The colours are never those of reads and writes, which may be drawn beside them."""
    start, end = stays["start"], stays["end"]
    if np.any(shift):
        start, end = start + shift, end + shift
    timeline.draw_nested(
        ax,
        start,
        end,
        _lanes(stays),
        stays["depth"],
        stays.table.labels["name"].names,
        stays["name"],
        functools.partial(_describe, stays),
        palette=style.NAME_COLORS,
    )


def _describe(stays: Stays, row: int) -> str:
    name, time = (
        stays.categories["name"][stays["name"][row]],
        stays["end"][row] - stays["start"][row],
    )
    text = printable(f"{name}: {seconds(time)}, rank {stays['rank'][row]}")
    return f"{text}, never ended" if stays["open"][row] else text


def plot(stays: Stays, *, ax: Axes | None, ranks: Ranks, time: Span) -> Axes:
    wanted, span = rank_array(ranks), time_span(time)
    shown = stays if wanted is None else stays.take(np.isin(stays["rank"], wanted))
    shift: float | Array = 0.0
    if stays.is_labelled:
        runs = len(stays.categories["source"])
        shift = largest(stays["source"], -stays["start"], runs)[shown["source"]]
    ax = style.axes_or_new(ax)
    timeline.time_axis(ax)
    draw(ax, shown, shift)
    timeline.show_span(ax, span)
    return ax
