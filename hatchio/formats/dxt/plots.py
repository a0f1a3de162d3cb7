"""The plots of an IOTrace, in the terms that hatchio.plot draws."""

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
from .analysis import binning, questions
from .filters import Filter
from .model import Requests

if TYPE_CHECKING:
    from matplotlib.axes import Axes


KINDS = ("timeline", "phases", "offsets", "spatial", "bandwidth", "heatmap", "osts", "sizes")
_SPATIAL_NOTE = "the fainter, the fewer of the bytes were touched"


def _process_names(requests: Requests, source: Array, rank: Array) -> list[str]:
    ids = [job.id for job in requests.jobs]
    by_id = None not in ids and len(set(ids)) == len(ids)
    jobs = [f"job {each}" for each in ids] if by_id else short_names(requests.sources)
    return [f"{jobs[job]}, rank {each}" for job, each in zip(source.tolist(), rank.tolist())]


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
            columns["module"], ["POSIX", "MPI-IO"], [style.VERMILION, style.BLUE]
        )
    if color == "size":
        return timeline.by_size(columns["length"])
    lanes = lanes_of(requests, color)
    lane, firsts = group(lanes.lane)
    names = lanes.names or [f"rank {rank}" for rank in lanes.lane[firsts].tolist()]
    return timeline.by_name(lane, names, columns["end"] - columns["start"], color)


def _describe(requests: Requests, row: int) -> str:
    cell = {
        name: values[0]
        for name, values in requests.values(list(requests.columns), np.array([row])).items()
    }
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


def _show_all_ranks(ax: Axes, requests: Requests) -> None:
    """Idle ranks keep their lanes, so that a few busy ones do not pass for the whole job."""
    span = _rank_span(requests)
    if span is not None and len(requests):
        ax.update_datalim([(0, span[0] - 0.4), (0, span[1] + 0.4)], updatex=False)
        ax.autoscale_view()


def _rank_span(requests: Requests) -> tuple[int, int] | None:
    """The first and last rank of a whole job that says how many it had."""
    if len(requests.jobs) > 1 or requests.is_selection or not requests.job.ranks:
        return None
    return 0, requests.job.ranks - 1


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
    if rows == "rank":
        _show_all_ranks(ax, requests)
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
    lanes = draw_timeline(ax, requests, "rank", color, more=charts.phase_legend(ax))
    phases = questions.phases(requests.of_one_module(Filter()), None)
    slowest = phases["slowest_rank"].to_numpy()
    if lanes.names is not None:
        processes = {key: lane for lane, key in enumerate(zip(*requests.levels.values()))}
        slowest = np.array([processes[key] for key in zip(phases["slowest_source"], slowest)])
    charts.mark_phases(ax, phases["start"].to_numpy(), phases["end"].to_numpy(), slowest)


def _draw_binned(
    ax: Axes, whole: Requests, kind: str, color: str, bins: int, wanted: Filter
) -> None:
    edges = binning.edges_for(whole, wanted, bins)
    if kind == "bandwidth":
        rates = binning.bandwidth(whole, wanted, color, edges)
        names = [
            " ".join(map(str, each)) if isinstance(each, tuple) else str(each)
            for each in rates.columns
        ]
        colors = [style.OP_COLORS[name] for name in names] if color == "op" else None
        charts.draw_rates(ax, edges, rates.to_numpy().T, short_names(names), colors)
    elif kind == "osts":
        load = binning.ost_load(whole.of_one_module(wanted), edges)
        charts.draw_heat(
            ax, edges, load.to_numpy(), np.arange(len(load)), "no request has a Lustre layout"
        )
        style.label_lanes(ax, "OST", [str(ost) for ost in load.index])
    else:
        requests = whole.of_one_module(wanted)
        lanes = lanes_of(requests, "rank")
        charts.draw_heat(
            ax,
            edges,
            binning.by_process(requests, edges),
            lanes.lane[group(lanes.lane)[1]],
            "no bytes were moved",
            span=_rank_span(requests),
        )
        style.label_lanes(ax, lanes.label, lanes.names)


def _draw_sizes(ax: Axes, requests: Requests) -> None:
    table = questions.sizes(requests, "op")
    table = table.pivot(index=["at_least", "size"], columns="op", values=["requests", "bytes"])
    table = table.fillna(0)
    series = [
        (op, table["requests", op].to_numpy(np.int64), table["bytes", op].to_numpy(float), color)
        for op, color in style.OP_COLORS.items()
        if ("requests", op) in table
    ]
    charts.draw_sizes(ax, [name for _, name in table.index], series)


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
    check_choice("kind", kind, KINDS)
    check_choice("rows", rows, ("rank", "file", "host"))
    check_choice("color", color, ("op", "module", "file", "rank", "size"))
    if rows != "rank" and kind not in ("timeline", "spatial"):
        raise ValueError(f"rows does not apply to kind={kind!r}")
    if color != "op" and (
        kind in ("heatmap", "osts", "sizes") or (kind, color) == ("bandwidth", "size")
    ):
        raise ValueError(f"color={color!r} does not apply to kind={kind!r}")
    ax = style.axes_or_new(ax)
    if kind not in ("spatial", "sizes"):
        timeline.time_axis(ax)
    if kind == "timeline":
        draw_timeline(ax, requests.filtered(wanted), rows, color)
    elif kind == "phases":
        _draw_phases(ax, requests.filtered(wanted), color)
    elif kind in ("offsets", "spatial"):
        _draw_offsets(ax, requests.filtered(wanted), kind == "offsets", rows, color)
    elif kind == "sizes":
        _draw_sizes(ax, requests.of_one_module(wanted))
    else:
        _draw_binned(ax, requests, kind, color, bins, wanted)
    if kind not in ("spatial", "sizes"):
        timeline.show_span(ax, wanted.time)
    return ax
