"""The plots of a log or a trace: which kind, from which evidence, and what it cannot show."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, add_up, group, largest
from ...base.errors import check_choice
from ...base.text import percent, printable, seconds, short_names
from ...plot import charts, style, timeline
from ...plot.boxes import MOST_POLYGONS, Boxes
from . import overview, request_plots
from .counters import Counters, lifetimes
from .flow import Flow, flow_of, no_flow, ost_load
from .model import Log
from .modules import OPS, TRACED, TRACERS, in_prose
from .requests import Requests
from .totals import SIZE_NAMES, keys_for, size_counters, sizes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OF_BOXES = ("timeline", "phases", "offsets", "spatial")
_OF_COUNTERS = ("files", "cost", "operations")
KINDS = (*_OF_BOXES, "bandwidth", "heatmap", "osts", "sizes", *_OF_COUNTERS)
MOST_FILES = 20
_COST_COLORS = style.OP_COLORS | {"metadata": style.GREEN, "wait": style.PURPLE}
_STAGES = ("open", *OPS)
_UNTRACED = "the log has no trace (DXT); read_darshan plots its counters"


def _job_size(log: Log) -> int:
    """The ranks of one whole job, which all keep their lanes; otherwise 0."""
    is_whole = len(log.jobs) == 1 and log.has_all_ranks and log.chosen_ranks is None
    return int(log.jobs.ranks[0].clip(0, 2**31)) if is_whole else 0


def _heat_label(flow_module: str, edges: Array) -> str:
    return f"{in_prose(flow_module)} bytes in each {seconds(edges[1] - edges[0])}"


def _draw_heat(ax: Axes, log: Log, flow: Flow, rows: str, edges: Array) -> None:
    lanes = request_plots.lanes_of(flow.rows, rows)
    member, firsts = group(lanes.lane)
    matrix, ranks = flow.binned(member, len(firsts), edges), _job_size(log)
    span = (0, ranks - 1) if rows == "rank" and ranks else None
    label = _heat_label(log.module, edges)
    empty = "no bytes were moved"
    charts.draw_heat(ax, edges, matrix, lanes.lane[firsts], empty, span=span, label=label)
    style.label_lanes(ax, lanes.label, lanes.names)


def _draw_bandwidth(ax: Axes, flow: Flow, edges: Array, color: str) -> None:
    width, (matrix, keys, _) = edges[1] - edges[0], flow.by(keys_for(flow.rows, color), edges)
    if color == "rank":
        is_one = len(flow.rows.jobs) == 1
        names = flow.rows.processes.names if is_one else request_plots.process_names(flow.rows)
    else:
        names = list(map(in_prose, keys[color])) if color != "file" else short_names([*keys[color]])
    palette = {"op": style.OP_COLORS, "module": request_plots.MODULE_COLORS}.get(color)
    colors = None if palette is None else [palette[name] for name in names]
    charts.draw_rates(ax, edges, matrix / width, names, colors)
    label = "bandwidth" if flow.module is None else f"{in_prose(flow.module)} bandwidth"
    ax.set_ylabel(f"{label}, over each {seconds(width)}")


def _draw_osts(ax: Axes, log: Log, bins: int | None) -> None:
    matrix, keys, edges = ost_load(log, bins)
    empty, label = "no request has a Lustre layout", _heat_label(log.traced_module, edges)
    charts.draw_heat(ax, edges, matrix, np.arange(len(matrix)), empty, label=label)
    style.label_lanes(ax, "OST", list(map(str, keys["ost"].tolist())))


def _draw_sizes(ax: Axes, log: Log) -> Counters | Requests:
    """A whole trace is preferred, since it has the bytes of each class too."""
    module, rows = log.module, log.evidence(needs_requests=log.traces_all_of(log.module))
    if isinstance(rows, Counters) and module in rows.places:
        sized = [name for name in rows.places if size_counters(rows.records[name], "read")]
        if module not in sized and (log.named_module() or not sized):
            style.say_empty(ax, f"Darshan counts no sizes for {module}")
            return rows
        module = module if module in sized else sized[0]
    table = sizes_of(rows, "op")
    place = np.where(table["module"] == module, table["size"], -1)
    shown = slice(place[place >= 0].min(initial=len(SIZE_NAMES)), place.max(initial=0) + 1)

    def of_op(op: str, name: str) -> Array:
        return add_up(np.where(table["op"] == op, place, -1), table[name], len(SIZE_NAMES))[shown]

    series = [
        (op, of_op(op, "requests"), of_op(op, "bytes") if "bytes" in table else None, color)
        for op, color in style.OP_COLORS.items()
        if of_op(op, "requests").any()
    ]
    charts.draw_sizes(ax, SIZE_NAMES[shown], series)
    ax.set_ylabel(f"{in_prose(module)} request size")
    return rows


def draw_files(ax: Axes, log: Log, counters: Counters) -> None:
    """When the costliest files were open, and their first and last read and write."""
    module = log.named_module()
    rows = np.flatnonzero(log.counted if module is None else counters.rows_of(module))
    file, firsts = group(counters["file"][rows])
    times = np.full((2, 3, len(counters)), np.nan)
    for name, place in counters.places.items():
        times[:, :, place] = lifetimes(counters.records[name], log.jobs.delay)
    start = np.array([-largest(file, -each[rows], len(firsts)) for each in times[0]])
    end = np.array([largest(file, each[rows], len(firsts)) for each in times[1]])
    known = np.flatnonzero(~np.isnan(end[0]))
    cost = add_up(file, counters.seconds[rows], len(firsts))
    shown = known[np.argsort(-cost[known], kind="stable")[:MOST_FILES]][::-1]
    names = counters.files.array[counters["file"][rows[firsts[shown]]]].tolist()
    start, end = start[:, shown], end[:, shown]
    stage, lane = np.nonzero(~np.isnan(end))
    start, end = start[stage, lane], end[stage, lane]
    colors = [style.PALE_GREY, *style.OP_COLORS.values()]
    bands = [(-0.42, 0.42), (0.0, 0.3), (-0.3, 0.0)]

    def describe(box: int) -> str:
        span = f"from {start[box]:.4g} s to {end[box]:.4g} s"
        return printable(f"{names[lane[box]]}: {_STAGES[stage[box]]} {span}")

    boxes = Boxes(start, end, lane, stage, colors, bands=bands)
    timeline.finish(ax, boxes, describe, "no file was opened")
    labels = ["open", "first to last read", "first to last write"]
    style.legend(ax, [(labels[i], colors[i]) for i in np.unique(stage)])
    label = (
        f"{len(shown)} costliest of {len(known):,} opened" if len(known) > len(shown) else "file"
    )
    style.label_lanes(ax, label, short_names(names))
    if len(shown):
        ax.update_datalim([(edge, 0) for edge in log.span()])
        ax.autoscale_view()


def _draw_cost(ax: Axes, log: Log, counters: Counters) -> None:
    costs = overview.costs(log, counters)
    modules = list(reversed(costs))
    left, entries = np.zeros(len(modules)), []
    for name, color in _COST_COLORS.items():
        values = np.array([costs[each][name] for each in modules])
        if values.any():
            ax.barh(np.arange(len(modules)), values, 0.6, left=left, color=color)
            entries.append((name, color))
        left += values
    for place, total in enumerate(left):
        ax.annotate(seconds(total), (total, place), (4, 0), textcoords="offset points", va="center")
    style.label_lanes(ax, "module", list(map(in_prose, modules)))
    style.legend(ax, entries)
    ax.set_xlim(0, 1.12 * left.max(initial=0) or 1)
    run_time = log.jobs.run_time
    of_run = f", in a run of {seconds(run_time[0])}" if len(run_time) == 1 else ""
    ax.set_xlabel(f"mean seconds of a process{of_run}; layers overlap")
    if not entries:
        style.say_empty(ax, "no time was spent in I/O")


def _draw_operations(ax: Axes, counters: Counters) -> None:
    counts = {
        f"{in_prose(each)} {call.name}": call
        for each in overview.IO_MODULES
        if each in counters.records
        for call in overview.operations(counters.records[each])
    }
    calls = list(counts.values())[::-1]
    values = [call.made for call in calls]
    colors = [_COST_COLORS.get(call.op, style.GREY) for call in calls]
    bars = ax.barh(np.arange(len(values)), values, color=colors)
    ax.bar_label(bars, [f"{value:,.0f}" for value in values], padding=3, fontsize="small")
    style.label_lanes(ax, "", list(counts)[::-1])
    ax.set_yticks(range(len(values)))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set_xlabel("calls")
    ax.margins(x=0.12)
    if not counts:
        style.say_empty(ax, "no calls")


def _remarks(ax: Axes, log: Log, kind: str, shown: Counters | Requests) -> list[str]:
    """What the picture alone would hide."""
    if isinstance(shown, Counters):
        partial = [name for name in shown.places if log.jobs.is_partial(name).any()]
        return [f"partial: {', '.join(map(in_prose, partial))}"] if partial else []
    remarks, run_time = [], log.jobs.run_time[0] if len(log.jobs) == 1 else np.nan
    unasked = log.asked_of or log
    if kind in _OF_BOXES and len(shown) and unasked.requests["module"].all():
        remarks.append("all requests are MPI-IO's")
    if kind == "offsets" and len(shown) > MOST_POLYGONS:
        remarks.append("crowded requests cover each other")
    # Older logs count whole seconds, and add one.
    is_short = 0 <= ax.dataLim.width < 0.8 * (run_time - float(run_time).is_integer())
    if kind in _OF_BOXES and kind != "spatial" and log.question.time is None and is_short:
        remarks.append(f"the whole job took {seconds(run_time)}")
    if shown.is_partial:
        remarks.append("the trace is partial")
    if (share := unasked.asked().traced_share()) is not None and share < 0.5:
        remarks.append(style.plain(f"the trace covers {percent(share)} of the I/O time"))
    return remarks


def _has_requests(log: Log) -> bool:
    modules, unasked = log.question.modules or TRACED, log.asked_of or log
    return log.counters is None or any(unasked.traces(TRACERS.get(m, m)) for m in modules)


def _kind_for(log: Log, kind: str | None, rows: str) -> str:
    if kind is None and not _has_requests(log) and rows != "file" and flow_of(log):
        return "heatmap"
    check_choice("kind", kind or "timeline", KINDS[:-3] if log.counters is None else KINDS)
    if kind is None or kind == "timeline":
        return "timeline" if _has_requests(log) else "files"
    if kind in (*_OF_BOXES, "osts") and not _has_requests(log):
        raise ValueError(
            f"kind={kind!r} needs a trace, and there is none: run the job with "
            'DXT_ENABLE_IO_TRACE=1, or choose "heatmap", "files", "sizes", "cost" or "operations"'
        )
    return kind


def _check(log: Log, kind: str, rows: str, color: str) -> None:
    check_choice("rows", rows, ("rank", "file", "host"))
    check_choice("color", color, ("op", "module", "file", "rank", "size"))
    takes_rows = kind in ("timeline", "spatial", "heatmap") or (kind, rows) == ("files", "file")
    if rows != "rank" and not takes_rows:
        raise ValueError(f"rows does not apply to kind={kind!r}")
    takes_color = kind in _OF_BOXES or (kind == "bandwidth" and color != "size")
    if color != "op" and not takes_color:
        raise ValueError(f"color={color!r} does not apply to kind={kind!r}")
    if kind in _OF_COUNTERS and log.question.ops is not None:
        raise ValueError(f"op does not apply to kind={kind!r}")
    if kind in ("cost", "operations") and log.question.time is not None:
        raise ValueError(f"time does not apply to kind={kind!r}")


def _draw_flow(ax: Axes, log: Log, kind: str, by: str, bins: int | None) -> Requests | None:
    """Returns the requests, if it drew those."""
    flow = flow_of(log, by=by, prefers_trace=True)
    if flow is None:
        style.say_empty(ax, no_flow(log))
        return None
    if kind == "heatmap":
        _draw_heat(ax, log, flow, by, flow.edges(log, bins))
    else:
        _draw_bandwidth(ax, flow, flow.edges(log, bins), by)
    return flow.rows if flow.source == "DXT" else None


def _draw(
    ax: Axes, log: Log, kind: str, rows: str, color: str, bins: int | None
) -> Counters | Requests | None:
    """Returns the evidence that the picture shows; None for the HEATMAP module, which is whole."""
    if kind in ("heatmap", "bandwidth"):
        return _draw_flow(ax, log, kind, rows if kind == "heatmap" else color, bins)
    if kind == "sizes":
        return _draw_sizes(ax, log)
    if kind in _OF_COUNTERS and (counters := log.counters) is not None:
        if kind == "operations":
            _draw_operations(ax, counters)
        else:
            (draw_files if kind == "files" else _draw_cost)(ax, log, counters)
        return counters
    if kind == "osts":
        _draw_osts(ax, log, bins)
    elif kind == "timeline":
        request_plots.draw_timeline(ax, log.requests, rows, color)
    elif kind == "phases":
        request_plots.draw_phases(ax, log, color)
    else:
        request_plots.draw_offsets(ax, log.requests, kind == "offsets", rows, color)
    if kind in ("timeline", "phases", "spatial") and rows == "rank":
        request_plots.show_ranks(ax, _job_size(log))
    return log.requests


def plot(
    log: Log, *, ax: Axes | None, kind: str | None, rows: str, color: str, bins: int | None
) -> Axes:
    kind = _kind_for(log, kind, rows)
    _check(log, kind, rows, color)
    ax = style.axes_or_new(ax)
    is_timed = kind not in ("spatial", "sizes", "cost", "operations")
    if is_timed:
        timeline.time_axis(ax)
    has_modules = any(job.modules for job in log.jobs)
    if log.counters is None and has_modules and not (len(log) or log.jobs.is_traced.any()):
        style.say_empty(ax, _UNTRACED)
        return ax
    shown = _draw(ax, log, kind, rows, color, bins)
    if is_timed:
        timeline.show_span(ax, log.question.time)
    if shown is not None:
        remarks = _remarks(ax, log, kind, shown)
        if log.has_several_runs and not is_timed and np.ptp(shown.log if len(shown) else 0):
            remarks.append("all runs together")
        ax.set_xlabel("; ".join([ax.get_xlabel(), *remarks]))
    return ax
