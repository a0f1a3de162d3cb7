"""The plots of an IOTrace, in the terms that hatchio.plot draws."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.errors import check_choice
from ...base.text import printable, seconds, short_names, size, size_classes
from ...plot import charts, style, timeline
from ...plot.boxes import MOST_POLYGONS, Boxes
from .analysis import binning, questions
from .filters import Filter
from .model import Requests

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_OF_BOXES = ("timeline", "phases", "offsets", "spatial")
KINDS = (*_OF_BOXES, "bandwidth", "heatmap", "osts", "sizes")
_MODULE_COLORS = {"POSIX": style.VERMILION, "MPI-IO": style.BLUE}
_UNTRACED = "the log has no trace (DXT); read_darshan plots its counters"
_SPATIAL_NOTE = "fainter: fewer bytes touched"


def _process_names(requests: Requests, source: Array, rank: Array) -> list[str]:
    ids = [job.id for job in requests.jobs]
    by_id = None not in ids and len(set(ids)) == len(ids)
    jobs = [f"job {each}" for each in ids] if by_id else requests.sources
    return timeline.process_names(jobs, source, rank)


def lanes_of(requests: Requests, rows: str) -> timeline.Lanes:
    check_choice("rows", rows, ("rank", "file", "host"))
    columns = requests.columns
    if rows != "rank":
        labels = requests.table.labels[rows]
        lane, firsts = group(labels.places[columns[rows]])
        return timeline.Lanes(rows, lane, short_names(labels.array[columns[rows][firsts]].tolist()))
    if len(requests.jobs) == 1:
        return timeline.Lanes("rank", columns["rank"])
    lane, firsts = group(columns["source"], columns["rank"])
    return timeline.Lanes(
        "process",
        lane,
        _process_names(requests, columns["source"][firsts], columns["rank"][firsts]),
    )


def _coloring(requests: Requests, color: str) -> timeline.Coloring:
    columns = requests.columns
    if color == "op":
        return timeline.Coloring(
            columns["op"], list(style.OP_COLORS), list(style.OP_COLORS.values())
        )
    if color == "module":
        return timeline.Coloring(
            columns["module"], list(_MODULE_COLORS), list(_MODULE_COLORS.values())
        )
    if color == "size":
        return timeline.by_size(columns["length"])
    lanes = lanes_of(requests, color)
    lane, firsts = group(lanes.lane)
    names = lanes.names or [f"rank {rank}" for rank in lanes.lane[firsts].tolist()]
    return timeline.by_name(lane, names, columns["end"] - columns["start"], color)


def _describe(requests: Requests, row: int) -> str:
    values = requests.values(list(requests.columns), np.array([row]))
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


def _rank_span(whole: Requests, wanted: Filter) -> tuple[int, int] | None:
    """The first and last rank of a job that says how many it had, unless some were chosen."""
    if len(whole.jobs) > 1 or whole.is_selection or wanted.ranks is not None or not whole.job.ranks:
        return None
    return 0, whole.job.ranks - 1


def _show_ranks(ax: Axes, span: tuple[int, int] | None) -> None:
    """Idle ranks keep their lanes, so that a few busy ones do not pass for the whole job."""
    if span is not None:
        ax.update_datalim([(0, span[0] - 0.4), (0, span[1] + 0.4)], updatex=False)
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
    with_idle: bool = True,
) -> timeline.Lanes:
    """Draw each request, later by its `shift`.

    `apart` is a label and a mask, whose requests are grey. `more` ends the legend. `with_idle`
    gives a lane to each rank of a whole job.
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
    if rows == "rank" and with_idle:
        _show_ranks(ax, _rank_span(requests, Filter()))
    return lanes


def _draw_offsets(ax: Axes, requests: Requests, against_time: bool, rows: str, color: str) -> None:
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


def _draw_phases(ax: Axes, requests: Requests, color: str) -> None:
    are_many = requests.process_count > 1
    counted = requests.of_one_module(Filter())
    label = "phase" if len(counted) == len(requests) else f"{counted.layer} phase"
    legend = charts.phase_legend(ax, label, with_slowest=are_many)
    lanes = draw_timeline(ax, requests, "rank", color, more=legend, with_idle=False)
    phases = questions.phases(counted, None)
    slowest = phases["slowest_rank"].to_numpy()
    if lanes.names is not None:
        processes = {key: lane for lane, key in enumerate(zip(*requests.levels.values()))}
        slowest = np.array([processes[key] for key in zip(phases["slowest_source"], slowest)])
    start, end = phases["start"].to_numpy(), phases["end"].to_numpy()
    charts.mark_phases(ax, start, end, slowest if are_many else None)


def _draw_bandwidth(ax: Axes, whole: Requests, wanted: Filter, color: str, edges: Array) -> None:
    if color != "module":
        whole, wanted = whole.of_one_module(wanted), Filter()
    rates = binning.bandwidth(whole, wanted, color, edges)
    names = _series_names(color, list(rates.columns))
    palette = {"op": style.OP_COLORS, "module": _MODULE_COLORS}.get(color)
    colors = None if palette is None else [palette[name] for name in names]
    charts.draw_rates(ax, edges, rates.to_numpy().T, names, colors)
    label = "bandwidth" if color == "module" else f"{whole.layer} bandwidth"
    ax.set_ylabel(f"{label}, over each {seconds(edges[1] - edges[0])}")


def _series_names(color: str, keys: list[Any]) -> list[str]:
    if color == "module":
        return ["POSIX" if key == "POSIX" else "MPI-IO" for key in keys]
    if color != "rank":
        return short_names(keys)
    if keys and isinstance(keys[0], tuple):
        logs, ranks = zip(*keys)
        return timeline.process_names(logs, np.arange(len(keys)), np.array(ranks))
    return [f"rank {key}" for key in keys]


def _heat_label(requests: Requests, edges: Array) -> str:
    return f"{requests.layer} bytes in each {seconds(edges[1] - edges[0])}"


def _draw_osts(ax: Axes, requests: Requests, edges: Array) -> None:
    load = binning.ost_load(requests, edges)
    empty, label = "no request has a Lustre layout", _heat_label(requests, edges)
    charts.draw_heat(ax, edges, load.to_numpy(), np.arange(len(load)), empty, label=label)
    style.label_lanes(ax, "OST", [str(ost) if ost >= 0 else "unknown" for ost in load.index])


def _draw_heatmap(ax: Axes, whole: Requests, wanted: Filter, rows: str, edges: Array) -> None:
    requests = whole.of_one_module(wanted)
    lanes = lanes_of(requests, rows)
    member, firsts = group(lanes.lane)
    charts.draw_heat(
        ax,
        edges,
        binning.by_member(requests, member, len(firsts), edges),
        lanes.lane[firsts],
        "no bytes were moved",
        span=_rank_span(whole, wanted) if rows == "rank" else None,
        label=_heat_label(requests, edges),
    )
    style.label_lanes(ax, lanes.label, lanes.names)


def _draw_sizes(ax: Axes, requests: Requests) -> None:
    """Classes without requests keep their place between the others."""
    table = questions.sizes(requests, "op")
    place = np.searchsorted(questions.SIZE_EDGES, table["at_least"], side="right")
    names = size_classes(questions.SIZE_EDGES.tolist())
    shown = slice(place.min(initial=len(names)), place.max(initial=0) + 1)
    series = []
    for op, color in style.OP_COLORS.items():
        own = (table["op"] == op).to_numpy()
        if own.any():
            counts, moved = (
                add_up(place[own], table[name].to_numpy()[own], len(names))[shown]
                for name in ("requests", "bytes")
            )
            series.append((op, counts, moved, color))
    charts.draw_sizes(ax, names[shown], series)
    ax.set_ylabel(f"{requests.layer} request size")


def _remarks(ax: Axes, whole: Requests, kind: str, wanted: Filter) -> list[str]:
    """What the picture alone would hide."""
    remarks = []
    if kind in _OF_BOXES and len(whole) and whole["module"].all():
        remarks.append("all requests are MPI-IO's")
    if kind == "offsets" and len(whole) > MOST_POLYGONS:
        remarks.append("crowded requests cover each other")
    if kind in _OF_BOXES and kind != "spatial" and wanted.time is None and len(whole.jobs) == 1:
        run_time = whole.job.run_time
        # Older logs count whole seconds, and add one.
        if run_time and 0 <= ax.dataLim.width < 0.8 * (run_time - float(run_time).is_integer()):
            remarks.append(f"the whole job took {seconds(run_time)}")
    if whole.is_partial:
        remarks.append("the trace is partial")
    return remarks


def _is_untraced(requests: Requests) -> bool:
    modules = [module for job in requests.jobs for module in job.modules]
    return len(requests) == 0 and bool(modules) and not {"DXT_POSIX", "DXT_MPIIO"} & set(modules)


def _check(kind: str, rows: str, color: str) -> None:
    check_choice("kind", kind, KINDS)
    check_choice("rows", rows, ("rank", "file", "host"))
    check_choice("color", color, ("op", "module", "file", "rank", "size"))
    if rows != "rank" and kind not in ("timeline", "spatial", "heatmap"):
        raise ValueError(f"rows does not apply to kind={kind!r}")
    takes_color = kind in _OF_BOXES or (kind == "bandwidth" and color != "size")
    if color != "op" and not takes_color:
        raise ValueError(f"color={color!r} does not apply to kind={kind!r}")


def plot(
    requests: Requests,
    *,
    ax: Axes | None,
    kind: str,
    rows: str,
    color: str,
    bins: int,
    wanted: Filter,
) -> Axes:
    _check(kind, rows, color)
    ax = style.axes_or_new(ax)
    is_timed = kind not in ("spatial", "sizes")
    if is_timed:
        timeline.time_axis(ax)
    if _is_untraced(requests):
        style.say_empty(ax, _UNTRACED)
        return ax
    if kind == "timeline":
        draw_timeline(ax, requests.filtered(wanted), rows, color, with_idle=False)
    elif kind == "phases":
        _draw_phases(ax, requests.filtered(wanted), color)
    elif kind in ("offsets", "spatial"):
        _draw_offsets(ax, requests.filtered(wanted), kind == "offsets", rows, color)
    elif kind == "sizes":
        _draw_sizes(ax, requests.of_one_module(wanted))
    elif kind == "bandwidth":
        _draw_bandwidth(ax, requests, wanted, color, binning.edges_for(requests, wanted, bins))
    elif kind == "osts":
        _draw_osts(ax, requests.of_one_module(wanted), binning.edges_for(requests, wanted, bins))
    else:
        _draw_heatmap(ax, requests, wanted, rows, binning.edges_for(requests, wanted, bins))
    if kind in ("timeline", "phases", "spatial") and rows == "rank":
        _show_ranks(ax, _rank_span(requests, wanted))
    if is_timed:
        timeline.show_span(ax, wanted.time)
    ax.set_xlabel("; ".join([ax.get_xlabel(), *_remarks(ax, requests, kind, wanted)]))
    return ax
