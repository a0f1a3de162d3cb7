"""The timeline of a RegionTrace."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...base.arrays import Array, group, order_within, run_starts
from ...base.text import printable, seconds
from ...plot.layout import NAME_COLORS, Lanes, by_name
from ...table.selection import Selection
from .model import Regions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 100  # of boxes, which then have two or three pixels each


def _lanes(regions: Regions) -> Lanes:
    """One for each rank, unless threads or labelled runs need more."""
    processes = regions.processes
    lane, firsts = group(processes.of_row, regions["thread"])
    keys = processes.keys + ["thread"] * (len(firsts) > len(processes))
    if keys == ["rank"]:
        return Lanes("rank", regions["rank"])
    names = [
        ", ".join(map(str, each)) for each in zip(*regions.table.values(keys, firsts).values())
    ]
    return Lanes(", ".join(keys).replace("source", "run"), lane, names)


class _Pieces(NamedTuple):
    """What is drawn: for each box, its call and its place."""

    row: Array | slice
    start: Array
    end: Array
    depth: Array


def _innermost(regions: Regions) -> _Pieces:
    """The times before, between and after the children of each call, all on one level."""
    order, parent = regions.nested
    start, end = regions["start"][order], regions["end"][order]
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


def _pieces(regions: Regions, lanes: Lanes) -> _Pieces:
    """Where a lane has no room for its levels, the outer regions would hide the inner."""
    levels = int(regions["depth"].max(initial=0)) + 1
    if levels > 1 and len(regions) and np.ptp(lanes.lane) * levels > _MOST_ROWS:
        return _innermost(regions)
    return _Pieces(slice(None), regions["start"], regions["end"], regions["depth"])


def colors_of(regions: Regions) -> dict[str, str]:
    """The colour that `draw` gives each name that gets one."""
    pieces, names = _pieces(regions, _lanes(regions)), regions.table.labels["name"].names
    time = pieces.end - pieces.start
    coloring = by_name(regions["name"][pieces.row], names, time, palette=NAME_COLORS)
    return dict(zip(coloring.labels[1:], coloring.colors[1:]))


def draw(ax: Axes, regions: Regions, shift: float | Array = 0.0) -> None:
    """The colours are never those of reads and writes, which may be drawn beside them."""
    from ...plot import timeline

    lanes = _lanes(regions)
    row, start, end, depth = _pieces(regions, lanes)
    if np.any(shift):
        shift = np.broadcast_to(shift, len(regions))[row]
        start, end = start + shift, end + shift
    label = lanes.label if isinstance(row, slice) else f"{lanes.label} (innermost regions)"
    names, codes = regions.table.labels["name"].names, regions["name"][row]
    timeline.draw_nested(
        ax,
        start,
        end,
        replace(lanes, lane=lanes.lane[row], label=label),
        depth,
        names,
        codes,
        functools.partial(_describe, regions, row),
        coloring=by_name(codes, names, end - start, palette=NAME_COLORS),
    )


def _describe(regions: Regions, rows: Array | slice, box: int) -> str:
    row = box if isinstance(rows, slice) else rows[box]
    name = regions.categories["name"][regions["name"][row]]
    time = regions["end"][row] - regions["start"][row]
    text = printable(f"{name}: {seconds(time)}, rank {regions['rank'][row]}")
    return f"{text}, never ended" if regions["open"][row] else text


def plot(regions: Regions, selection: Selection, ax: Axes | None) -> Axes:
    from ...plot import style, timeline

    shown = regions.select(replace(selection, time=None))
    ax = style.axes_or_new(ax)
    timeline.time_axis(ax)
    draw(ax, shown, shown.shift())
    timeline.show_span(ax, selection.time)
    return ax
