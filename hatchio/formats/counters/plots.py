"""The plots of a DarshanLog. Where it has a trace, the plots of requests are the trace's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array
from ...base.errors import check_choice
from ...base.text import printable, seconds, short_names
from ...plot import charts, style, timeline
from ...plot.boxes import Boxes
from ..dxt import plots as trace_plots
from ..dxt.analysis.verdicts import percent
from ..dxt.filters import BOTH, OPS, Filter
from . import heatmap
from .analysis import overview
from .analysis.scope import traced_share
from .heatmap import Flow
from .model import Counters
from .performance import counted_once
from .totals import SIZE_NAMES, size_counters

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = (*trace_plots.KINDS, "files", "cost", "operations")
_ONLY_OF_TRACE = ("phases", "offsets", "spatial", "osts")
_TRACED = {"POSIX": "POSIX", "MPI-IO": "MPIIO"}
MOST_FILES = 20
_COST_COLORS = style.OP_COLORS | {"metadata": style.GREEN, "wait": style.PURPLE}
_STAGES = ("open", *OPS)


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user asked for. `wanted` has the op and the time."""

    kind: str | None
    module: str | None
    rows: str
    color: str
    bins: int | None
    wanted: Filter


def _remark(ax: Axes, text: str) -> None:
    ax.set_xlabel(f"{ax.get_xlabel()}; {text}")


def _remark_on_coverage(ax: Axes, counters: Counters) -> None:
    """A picture of the trace must not pass for one of the job whose time lies elsewhere."""
    share = traced_share(counters, counters.trace.of_one_module(Filter()))
    if share is not None and share < 0.5:
        _remark(ax, style.plain(f"the trace covers {percent(share)} of the I/O time"))


def _label_heat_rows(ax: Axes, keys: dict[str, Array]) -> None:
    if "host" in keys:
        style.label_lanes(ax, "host", keys["host"].tolist())
    elif "source" in keys:
        logs, source = np.unique(keys["source"], return_inverse=True)
        style.label_lanes(
            ax, "process", timeline.process_names(logs.tolist(), source, keys["rank"])
        )
    else:
        style.label_lanes(ax, "rank", None)


def draw_heat(ax: Axes, counters: Counters, flow: Flow, rows: str, edges: Array) -> heatmap.Heat:
    heat = heatmap.heat_of(counters, flow, rows, edges, idle=False)
    by_number = list(heat.keys) == ["rank"]
    is_whole = by_number and all(each.ranks is None for each in counters.selections)
    charts.draw_heat(
        ax,
        edges,
        heat.matrix,
        heat.keys["rank"] if by_number else np.arange(len(heat.matrix)),
        "no bytes were moved",
        span=(0, int(counters.logs.ranks[0].clip(1, 2**31)) - 1) if is_whole else None,
        label=f"{flow.module} bytes in each {seconds(edges[1] - edges[0])}",
    )
    _label_heat_rows(ax, heat.keys)
    return heat


def draw_bandwidth(ax: Axes, flow: Flow, edges: Array) -> None:
    width = edges[1] - edges[0]
    rates = flow.binned(flow.op, len(OPS), edges) / width
    used = np.flatnonzero(rates.any(axis=1))
    names = [OPS[op] for op in used]
    charts.draw_rates(ax, edges, rates[used], names, [style.OP_COLORS[name] for name in names])
    ax.set_ylabel(f"{flow.module} bandwidth, over each {seconds(width)}")


def _draw_flow(ax: Axes, counters: Counters, kind: str, options: Options) -> None:
    module = options.module or heatmap.main_layer(counters)
    check_choice("module", module, heatmap.LAYERS)
    timeline.time_axis(ax)
    flow = heatmap.flow_of(counters, module, prefers_trace=False)
    if flow is None:
        style.say_empty(ax, heatmap.no_flow(module))
        return
    edges = heatmap.edges_for(counters, flow, options.bins, options.wanted)
    flow = heatmap.narrowed(flow, options.wanted)
    if kind == "heatmap":
        draw_heat(ax, counters, flow, options.rows, edges)
    else:
        draw_bandwidth(ax, flow, edges)
    if flow.is_partial:
        _remark(ax, "the trace is partial")


def draw_files(ax: Axes, counters: Counters, rows: Array) -> None:
    """When the costliest files of some rows were open, and their first and last read and write."""
    lives = overview.lives(counters, rows)
    known = np.flatnonzero(~np.isnan(lives.end[0]))
    shown = known[np.argsort(-lives.seconds[known], kind="stable")[:MOST_FILES]][::-1]
    names = counters.files.array[counters["file"][lives.row[shown]]].tolist()
    start, end = lives.start[:, shown], lives.end[:, shown]
    stage, lane = np.nonzero(~np.isnan(end))
    start, end = start[stage, lane], end[stage, lane]
    colors = [style.PALE_GREY, *style.OP_COLORS.values()]
    bands = [(-0.42, 0.42), (0.0, 0.3), (-0.3, 0.0)]

    def describe(box: int) -> str:
        span = f"from {start[box]:.4g} s to {end[box]:.4g} s"
        return printable(f"{names[lane[box]]}: {_STAGES[stage[box]]} {span}")

    timeline.time_axis(ax)
    boxes = Boxes(start, end, lane, stage, colors, bands=bands)
    timeline.finish(ax, boxes, describe, "no file was opened")
    labels = ["open", "first to last read", "first to last write"]
    style.legend(ax, [(labels[i], colors[i]) for i in np.unique(stage)])
    label = (
        f"{len(shown)} costliest of {len(known):,} opened" if len(known) > len(shown) else "file"
    )
    style.label_lanes(ax, label, short_names(names))
    if len(shown):
        ax.update_datalim([(edge, 0) for edge in heatmap.job_span(counters)])
        ax.autoscale_view()


def _draw_cost(ax: Axes, counters: Counters, module: str | None) -> None:
    costs = overview.costs(counters)
    modules = [each for each in reversed(costs) if module in (None, each)]
    left, entries = np.zeros(len(modules)), []
    for name, color in _COST_COLORS.items():
        values = np.array([costs[each][name] for each in modules])
        if values.any():
            ax.barh(np.arange(len(modules)), values, 0.6, left=left, color=color)
            entries.append((name, color))
        left += values
    for place, total in enumerate(left):
        ax.annotate(seconds(total), (total, place), (4, 0), textcoords="offset points", va="center")
    style.label_lanes(ax, "module", modules)
    style.legend(ax, entries)
    ax.set_xlim(0, 1.12 * left.max(initial=0) or 1)
    run_time = counters.logs.run_time
    of_run = f", in a run of {seconds(run_time[0])}" if len(run_time) == 1 else ""
    ax.set_xlabel(f"mean seconds of a process{of_run}; layers overlap")
    if not entries:
        style.say_empty(ax, "no time was spent in I/O")


def _draw_operations(ax: Axes, counters: Counters, module: str | None) -> None:
    counts = {
        f"{each} {call.name}": call
        for each in overview.IO_MODULES
        if each in counters.records and module in (None, each)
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


def _draw_sizes(ax: Axes, counters: Counters, options: Options) -> None:
    sized = [each for each in counters.places if size_counters(counters, each, "read")]
    main = heatmap.main_layer(counters)
    module = options.module or (main if main in sized or not sized else sized[0])
    series = []
    for code, (op, color) in enumerate(style.OP_COLORS.items()):
        if module in sized and options.wanted.ops >> code & 1:
            counts = np.array([each.sum() for each in size_counters(counters, module, op)])
            if counts.any():
                series.append((op, counts, None, color))
    if module in counters.places and module not in sized:
        style.say_empty(ax, f"Darshan counts no sizes for {module}")
        return
    charts.draw_sizes(ax, SIZE_NAMES, series)
    ax.set_ylabel(f"{module} request size")


def _trace_filter(options: Options) -> Filter:
    ops = None if options.wanted.ops == BOTH else OPS[options.wanted.ops - 1]
    module = None if options.module is None else _TRACED.get(options.module, options.module)
    return Filter(module=module, op=ops, time=options.wanted.time)


def _is_traced(counters: Counters, module: str | None) -> bool:
    return counters.has_trace and module in (None, *_TRACED) and len(counters.trace) > 0


def _default_kind(counters: Counters, options: Options) -> str:
    if _is_traced(counters, options.module):
        return "timeline"
    module = options.module or heatmap.main_layer(counters)
    has_flow = heatmap.flow_of(counters, module, prefers_trace=False) is not None
    return "heatmap" if has_flow and options.rows != "file" else "files"


def _is_for_trace(counters: Counters, kind: str, options: Options) -> bool:
    """The counters stand in for a partial trace, unless the options need requests."""
    if kind not in trace_plots.KINDS or not _is_traced(counters, options.module):
        return False
    if kind in ("timeline", *_ONLY_OF_TRACE) or options.color != "op" or options.rows == "file":
        return True
    if kind == "sizes" and (options.wanted.time is not None or len(counters) == 0):
        return True
    module = options.module or heatmap.main_layer(counters)
    flow = heatmap.flow_of(counters, module, prefers_trace=True)
    return flow is not None and flow.source == "DXT" and not (flow.is_partial and kind == "sizes")


def _refuse_options(kind: str, options: Options) -> None:
    given = {
        "rows": options.rows != "rank"
        and (kind, options.rows) not in (("heatmap", "host"), ("files", "file")),
        "color": options.color != "op",
        "op": options.wanted.ops != BOTH and kind in ("files", "cost", "operations"),
        "time": options.wanted.time is not None and kind in ("sizes", "cost", "operations"),
    }
    for name, is_given in given.items():
        if is_given:
            raise ValueError(f"that {name} does not apply to the counters' kind={kind!r}")


def plot(counters: Counters, ax: Axes | None, options: Options) -> Axes:
    kind = options.kind or _default_kind(counters, options)
    check_choice("kind", kind, KINDS)
    if _is_for_trace(counters, kind, options):
        ax = trace_plots.plot(
            counters.trace,
            ax=ax,
            kind=kind,
            rows=options.rows,
            color=options.color,
            bins=200 if options.bins is None else options.bins,
            wanted=_trace_filter(options),
        )
        _remark_on_coverage(ax, counters)
        return ax
    if kind in _ONLY_OF_TRACE:
        raise ValueError(
            f"kind={kind!r} needs a trace, and there is none: run the job with "
            'DXT_ENABLE_IO_TRACE=1, or choose "heatmap", "files", "sizes", "cost" or "operations"'
        )
    kind = "files" if kind == "timeline" else kind
    _refuse_options(kind, options)
    ax = style.axes_or_new(ax)
    if kind == "cost":
        _draw_cost(ax, counters, options.module)
    elif kind == "operations":
        _draw_operations(ax, counters, options.module)
    elif kind == "sizes":
        _draw_sizes(ax, counters, options)
    elif kind == "files":
        module = options.module
        rows = counted_once(counters) if module is None else counters.rows_of(module)
        draw_files(ax, counters, rows)
    else:
        _draw_flow(ax, counters, kind, options)
    timeline.show_span(ax, options.wanted.time)
    if kind not in ("heatmap", "bandwidth"):
        shown = counters.places if options.module is None else [options.module]
        if partial := [each for each in shown if counters.logs.is_partial(each).any()]:
            _remark(ax, f"partial: {', '.join(partial)}")
    return ax
