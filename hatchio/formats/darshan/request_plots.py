"""Pictures in which each request is a box: over time, or over the offsets of its file."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, group
from ...base.errors import check_choice
from ...base.text import printable, seconds, short_names, size
from ...plot import charts, style, timeline
from ...plot.boxes import Boxes
from .model import Log
from .modules import in_prose
from .patterns import phases
from .requests import Requests

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODULE_COLORS = {"POSIX": style.VERMILION, "MPI-IO": style.BLUE}
_SPATIAL_NOTE = "fainter: fewer bytes touched"


def process_names(requests: Requests) -> list[str]:
    """Short names for the processes of several logs, by their jobs' ids if those differ."""
    ids, own = [job.id for job in requests.jobs.headings], requests.processes
    by_id = None not in ids and len(set(ids)) == len(ids)
    jobs = [f"job {each}" for each in ids] if by_id else requests.jobs.sources
    return timeline.process_names(jobs, own.source, own.rank)


def lanes_of(requests: Requests, rows: str) -> timeline.Lanes:
    check_choice("rows", rows, ("rank", "file", "host"))
    columns = requests.columns
    if rows != "rank":
        labels = requests.table.labels[rows]
        lane, firsts = group(labels.places[columns[rows]])
        return timeline.Lanes(rows, lane, short_names(labels.array[columns[rows][firsts]].tolist()))
    if len(requests.jobs) == 1:
        return timeline.Lanes("rank", columns["rank"])
    return timeline.Lanes("process", requests.process, process_names(requests))


def _coloring(requests: Requests, color: str) -> timeline.Coloring:
    columns = requests.columns
    if color == "op":
        return timeline.Coloring(
            columns["op"], list(style.OP_COLORS), list(style.OP_COLORS.values())
        )
    if color == "module":
        return timeline.Coloring(
            columns["module"], list(MODULE_COLORS), list(MODULE_COLORS.values())
        )
    if color == "size":
        return timeline.by_size(columns["length"])
    lanes = lanes_of(requests, color)
    lane, firsts = group(lanes.lane)
    names = lanes.names or [f"rank {rank}" for rank in lanes.lane[firsts].tolist()]
    return timeline.by_name(lane, names, columns["end"] - columns["start"], color)


def _describe(requests: Requests, row: int) -> str:
    values = requests.table.values(list(requests.columns), np.array([row]))
    cell = {name: column[0] for name, column in values.items()}
    offset = f"offset {cell['offset']:,}" if cell["offset"] >= 0 else "unknown offset"
    return printable(
        f"{cell['file']}: {cell['module']} {cell['op']} of {size(cell['length'])} at {offset}, "
        f"{seconds(cell['end'] - cell['start'])}, rank {cell['rank']}"
    )


def _look(
    ax: Axes,
    requests: Requests,
    color: str,
    coloring: timeline.Coloring,
    more: Sequence[tuple[str, Any]] = (),
) -> timeline.Look:
    is_call = requests["module"].view(bool)
    outer = is_call if is_call.any() and not is_call.all() else None
    return timeline.layered(ax, coloring, outer, None if color == "module" else "MPI-IO", more=more)


def show_ranks(ax: Axes, count: int) -> None:
    """Idle ranks keep their lanes, so that a few busy ones do not pass for the whole job."""
    if count > 0:
        ax.update_datalim([(0, -0.4), (0, count - 0.6)], updatex=False)
        ax.autoscale_view()


def draw_timeline(
    ax: Axes,
    requests: Requests,
    rows: str,
    color: str,
    shift: Array | None = None,
    *,
    apart: tuple[str, Array] | None = None,
    more: Sequence[tuple[str, Any]] = (),
) -> timeline.Lanes:
    """Draw each request, later by its `shift`.

    `apart` is a label and a mask, whose requests are grey. `more` ends the legend.
    """
    lanes, coloring = lanes_of(requests, rows), _coloring(requests, color)
    if apart is not None:
        coloring = timeline.set_apart(coloring, apart[1], apart[0])
    kind, colors, bands = _look(ax, requests, color, coloring, more)
    start, end = requests["start"], requests["end"]
    if shift is not None:
        start, end = start + shift, end + shift
    boxes = Boxes(start, end, lanes.lane, kind, colors, bands=bands, shaded=True)
    timeline.finish(ax, boxes, functools.partial(_describe, requests), "no requests")
    style.label_lanes(ax, lanes.label, lanes.names)
    return lanes


def draw_offsets(ax: Axes, requests: Requests, against_time: bool, rows: str, color: str) -> None:
    known = requests["offset"] >= 0
    requests = requests if known.all() else requests.take(known)
    kind, colors, bands = _look(ax, requests, color, _coloring(requests, color))
    first = requests["offset"].astype(float)
    last = first + np.maximum(requests["length"], 0)
    if against_time:
        boxes = Boxes(requests["start"], requests["end"], (first, last), kind, colors, outline=1.0)
    else:
        lanes = lanes_of(requests, rows)
        boxes = Boxes(first, last, lanes.lane, kind, colors, bands=bands, shaded=True)
        style.label_lanes(ax, lanes.label, lanes.names)
    describe = functools.partial(_describe, requests)
    timeline.finish(ax, boxes, describe, "no requests with a known offset", note=_SPATIAL_NOTE)
    files = len(requests.used("file"))
    label = f"offset, in {files:,} files" if files > 1 else "offset"
    style.label_bytes(ax.yaxis if against_time else ax.xaxis, label)


def draw_phases(ax: Axes, log: Log, color: str) -> None:
    requests, counted = log.requests, log.counted_requests
    are_many = len(requests.processes) > 1
    label = "phase" if len(counted) == len(requests) else f"{in_prose(counted.layer)} phase"
    legend = charts.phase_legend(ax, label, with_slowest=are_many)
    lanes = draw_timeline(ax, requests, "rank", color, more=legend)
    bursts = phases(counted, None)
    slowest = bursts["slowest_rank"]
    if lanes.names is not None:
        lane_of = {key: i for i, key in enumerate(zip(*requests.processes.levels.values()))}
        slowest = np.array([lane_of[key] for key in zip(bursts["slowest_source"], slowest)])
    charts.mark_phases(ax, bursts["start"], bursts["end"], slowest if are_many else None)
