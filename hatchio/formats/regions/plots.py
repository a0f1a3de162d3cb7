"""The timeline of a RegionTrace."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...base.arrays import Array, group, largest, order_within, run_starts
from ...base.text import printable, seconds
from ...plot import style, timeline
from ...table.choices import Ranks, Span, rank_array, time_span
from .model import Stays

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 100  # of boxes, which then have two or three pixels each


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


class _Pieces(NamedTuple):
    """What is drawn: for each box, its stay and its place."""

    row: Array | slice
    start: Array
    end: Array
    depth: Array


def _innermost(stays: Stays) -> _Pieces:
    """The times before, between and after the children of each stay, all on one level."""
    order, parent = stays.nested
    start, end = stays["start"][order], stays["end"][order]
    child = order_within(parent, start)
    outer = parent[child]
    firsts = run_starts(outer)
    lasts = np.roll(firsts, -1) - 1
    since = np.roll(end[child], 1)
    since[firsts] = start[outer[firsts]]
    last_since = start.copy()
    last_since[outer[lasts]] = end[child[lasts]]
    rows = np.append(order[outer], order)
    begins, ends = np.append(since, last_since), np.append(start[child], end)
    return _Pieces(rows, begins, np.maximum(begins, ends), np.zeros(len(rows), np.int32))


def _pieces(stays: Stays, lanes: timeline.Lanes) -> _Pieces:
    """Where a lane has no room for its levels, the outer regions would hide the inner."""
    levels = int(stays["depth"].max(initial=0)) + 1
    if levels > 1 and len(stays) and np.ptp(lanes.lane) * levels > _MOST_ROWS:
        return _innermost(stays)
    return _Pieces(slice(None), stays["start"], stays["end"], stays["depth"])


def colors_of(stays: Stays) -> dict[str, str]:
    """The colour that `draw` gives each name that gets one."""
    pieces, names = _pieces(stays, _lanes(stays)), stays.table.labels["name"].names
    time = pieces.end - pieces.start
    coloring = timeline.by_name(stays["name"][pieces.row], names, time, palette=style.NAME_COLORS)
    return dict(zip(coloring.labels[1:], coloring.colors[1:]))


def draw(ax: Axes, stays: Stays, shift: float | Array = 0.0) -> None:
    """The colours are never those of reads and writes, which may be drawn beside them."""
    lanes = _lanes(stays)
    row, start, end, depth = _pieces(stays, lanes)
    if np.any(shift):
        shift = np.broadcast_to(shift, len(stays))[row]
        start, end = start + shift, end + shift
    is_flat = not isinstance(row, slice)
    timeline.draw_nested(
        ax,
        start,
        end,
        replace(
            lanes,
            lane=lanes.lane[row],
            label=f"{lanes.label} (innermost regions)" if is_flat else lanes.label,
        ),
        depth,
        stays.table.labels["name"].names,
        stays["name"][row],
        functools.partial(_describe, stays, row),
        palette=style.NAME_COLORS,
    )


def _describe(stays: Stays, rows: Array | slice, box: int) -> str:
    row = box if isinstance(rows, slice) else rows[box]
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
