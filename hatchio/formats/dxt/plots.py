"""The plots of an IOTrace, in the terms that hatchio.plot draws."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, group
from ...base.errors import check_choice
from ...base.text import printable, seconds, size
from ...plot import charts, style, timeline
from ...plot.boxes import Boxes
from .analysis import binning
from .filters import Filter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .result import IOTrace

KINDS = ("timeline", "phases", "offsets", "spatial", "bandwidth", "heatmap", "osts", "sizes")
_OP_COLORS = {"read": style.BLUE, "write": style.VERMILION}


def short_names(paths: list[str]) -> list[str]:
    """Without the folders that all share."""
    shared = os.path.commonprefix(paths).rfind("/") + 1  # noqa: RUF071
    return [path[shared:] or path for path in paths]


def _process_names(trace: IOTrace, source: Array, rank: Array) -> list[str]:
    ids = [job.id for job in trace._jobs]
    by_id = None not in ids and len(set(ids)) == len(ids)
    jobs = [f"job {each}" for each in ids] if by_id else short_names(trace._sources)
    return [f"{jobs[job]}, rank {each}" for job, each in zip(source.tolist(), rank.tolist())]


def lanes_of(trace: IOTrace, rows: str) -> timeline.Lanes:
    check_choice("rows", rows, ("rank", "file", "host"))
    columns = trace.columns
    if rows != "rank":
        labels = trace._table.labels[rows]
        lane, firsts = group(labels.places[columns[rows]])
        return timeline.Lanes(rows, lane, short_names(labels.array[columns[rows][firsts]].tolist()))
    if len(trace._jobs) == 1:
        return timeline.Lanes("rank", columns["rank"])
    lane, firsts = group(columns["source"], columns["rank"])
    return timeline.Lanes(
        "process", lane, _process_names(trace, columns["source"][firsts], columns["rank"][firsts])
    )


def _coloring(trace: IOTrace, color: str) -> timeline.Coloring:
    columns = trace.columns
    if color == "op":
        return timeline.Coloring(columns["op"], list(_OP_COLORS), list(_OP_COLORS.values()))
    if color == "module":
        return timeline.Coloring(
            columns["module"], ["POSIX", "MPI-IO"], [style.VERMILION, style.BLUE]
        )
    if color == "size":
        return timeline.by_size(columns["length"])
    lanes = lanes_of(trace, color)
    lane, firsts = group(lanes.lane)
    names = lanes.names or [f"rank {rank}" for rank in lanes.lane[firsts].tolist()]
    return timeline.by_name(lane, names, columns["end"] - columns["start"], color)


def _describe(trace: IOTrace, row: int) -> str:
    cell = {
        name: values[0]
        for name, values in trace._requests().values(list(trace.columns), np.array([row])).items()
    }
    offset = f"offset {cell['offset']:,}" if cell["offset"] >= 0 else "unknown offset"
    return printable(
        f"{cell['file']}: {cell['module']} {cell['op']} of {size(cell['length'])} at {offset}, "
        f"{seconds(cell['end'] - cell['start'])}, rank {cell['rank']}"
    )


def _kinds(
    ax: Axes, trace: IOTrace, color: str
) -> tuple[Array, list[Any], list[tuple[float, float]]]:
    is_call = trace.columns["module"].view(bool)
    outer = is_call if is_call.any() and not is_call.all() else None
    return timeline.layered(
        ax, _coloring(trace, color), outer, None if color == "module" else "MPI-IO"
    )


def draw_timeline(
    ax: Axes, trace: IOTrace, rows: str, color: str, shift: Array | None = None
) -> timeline.Lanes:
    lanes = lanes_of(trace, rows)
    kind, colors, bands = _kinds(ax, trace, color)
    start, end = (
        trace.columns[name] if shift is None else trace.columns[name] + shift
        for name in ("start", "end")
    )
    timeline.finish(
        ax,
        Boxes(start, end, lanes.lane, kind, colors, bands=bands),
        functools.partial(_describe, trace),
        "no requests",
    )
    style.label_lanes(ax, lanes.label, lanes.names)
    return lanes


def _draw_offsets(ax: Axes, trace: IOTrace, against_time: bool, rows: str, color: str) -> None:
    known = trace.columns["offset"] >= 0
    trace = trace if known.all() else trace[known]
    kind, colors, bands = _kinds(ax, trace, color)
    first = trace.columns["offset"].astype(float)
    last = first + np.maximum(trace.columns["length"], 0)
    if against_time:
        boxes = Boxes(
            trace.columns["start"], trace.columns["end"], (first, last), kind, colors, outline=1.0
        )
    else:
        lanes = lanes_of(trace, rows)
        boxes = Boxes(first, last, lanes.lane, kind, colors, bands=bands)
        style.label_lanes(ax, lanes.label, lanes.names)
    timeline.finish(
        ax, boxes, functools.partial(_describe, trace), "no requests with a known offset"
    )
    files = len(trace._used("file"))
    style.label_bytes(
        ax.yaxis if against_time else ax.xaxis, "offset" + f", in {files:,} files" * (files > 1)
    )


def _draw_phases(ax: Axes, trace: IOTrace, color: str) -> None:
    lanes, phases = draw_timeline(ax, trace, "rank", color), trace.phases()
    slowest = phases["slowest_rank"].to_numpy()
    if lanes.names is not None:
        processes = {key: lane for lane, key in enumerate(zip(*trace._requests().levels.values()))}
        slowest = np.array([processes[key] for key in zip(phases["slowest_source"], slowest)])
    charts.mark_phases(ax, phases["start"].to_numpy(), phases["end"].to_numpy(), slowest)


def _draw_binned(
    ax: Axes, whole: IOTrace, kind: str, color: str, bins: int, filters: dict[str, Any]
) -> None:
    trace = whole._of_one_module(filters)
    edges = binning.edges_for(whole._job_span(), Filter.of(filters).time, bins)
    if kind == "bandwidth":
        rates = whole.bandwidth(by=color, bins=bins, **filters)
        names = [
            " ".join(map(str, each)) if isinstance(each, tuple) else str(each)
            for each in rates.columns
        ]
        colors = [_OP_COLORS[name] for name in names] if color == "op" else None
        charts.draw_rates(ax, edges, rates.to_numpy().T, short_names(names), colors)
    elif kind == "osts":
        load = binning.ost_load(trace._requests(), edges)
        charts.draw_heat(
            ax, edges, load.to_numpy(), np.arange(len(load)), "no request has a Lustre layout"
        )
        style.label_lanes(ax, "OST", [str(ost) for ost in load.index])
    else:
        lanes = lanes_of(trace, "rank")
        charts.draw_heat(
            ax,
            edges,
            binning.by_process(trace._requests(), edges),
            lanes.lane[group(lanes.lane)[1]],
            "no bytes were moved",
        )
        style.label_lanes(ax, lanes.label, lanes.names)


def _draw_sizes(ax: Axes, trace: IOTrace) -> None:
    counts = (
        trace.sizes().pivot(index=["at_least", "size"], columns="op", values="requests").fillna(0)
    )
    series = [(op, counts[op].to_numpy(np.int64), _OP_COLORS[op]) for op in counts.columns]
    charts.draw_bars(ax, [name for _, name in counts.index], series, "requests")


def plot(
    trace: IOTrace,
    ax: Axes | None,
    kind: str,
    rows: str,
    color: str,
    bins: int,
    filters: dict[str, Any],
) -> Axes:
    check_choice("kind", kind, KINDS)
    check_choice("rows", rows, ("rank", "file", "host"))
    check_choice("color", color, ("op", "module", "file", "rank", "size"))
    if rows != "rank" and kind not in ("timeline", "spatial"):
        raise ValueError(f"rows does not apply to kind={kind!r}")
    if color != "op" and (
        kind in ("heatmap", "osts", "sizes") or (kind, color) == ("bandwidth", "size")
    ):
        raise ValueError(f"color={color!r} does not apply to kind={kind!r}")
    wanted = Filter.of(filters)
    ax = style.axes_or_new(ax)
    if kind not in ("spatial", "sizes"):
        timeline.time_axis(ax)
    if kind == "timeline":
        draw_timeline(ax, trace._filtered(wanted), rows, color)
    elif kind == "phases":
        _draw_phases(ax, trace._filtered(wanted), color)
    elif kind in ("offsets", "spatial"):
        _draw_offsets(ax, trace._filtered(wanted), kind == "offsets", rows, color)
    elif kind == "sizes":
        _draw_sizes(ax, trace._of_one_module(filters))
    else:
        _draw_binned(ax, trace, kind, color, bins, filters)
    if kind not in ("spatial", "sizes"):
        timeline.show_span(ax, wanted.time)
    return ax
