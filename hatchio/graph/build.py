"""The three ways in which a format makes a GraphFrame.

Each takes columns of figures as ``{name: (values, metric)}``. The metric, such as `SECONDS`, states
the unit and how rows combine. `process` has each row's number among the `processes`.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array, add_up
from ..table.processes import Processes
from .frame import GraphFrame
from .model import Arcs, CallData, GraphModel, Measured
from .stacks import is_import
from .table import BYTES, COUNT, INCLUSIVE, MIB, PEAK_MIB, SECONDS, Metric, NodeRows
from .topology import Edges, connect, forest, merge_paths, sorted_codes, texts

__all__ = [
    "BYTES",
    "COUNT",
    "MIB",
    "PEAK_MIB",
    "SECONDS",
    "Arcs",
    "Figures",
    "Measured",
    "Metric",
    "is_import",
    "of_call_graph",
    "of_hierarchy",
    "of_nested_calls",
    "sorted_codes",
    "texts",
]

Figures = dict[str, tuple[Array, Metric]]


def _rows(node: Array, process: Array, levels: dict[str, Array], figures: Figures) -> NodeRows:
    columns = {name: values for name, (values, _) in figures.items()}
    metrics = {name: metric for name, (_, metric) in figures.items()}
    return NodeRows(node, process, columns, levels, metrics)


def of_hierarchy(
    attrs: dict[str, Array],
    parent: Array,
    *,
    node: Array,
    process: Array,
    processes: Processes,
    exclusive: Figures,
    others: Figures | None = None,
    metadata: dict[str, Any],
) -> GraphFrame:
    """A forest, in which each exclusive metric gets an inclusive twin: its sum over the subtree.

    `attrs` has at least the "name" and "type" of each node, and `parent` its parent or -1. The
    figures have a row for each entry of `node` and `process`, which may repeat a pair.
    """
    topology, number = forest(attrs, parent)
    rows = _rows(number[node], process, processes.levels, exclusive | (others or {}))
    rows = rows.combined().rolled_up(topology, list(exclusive))
    inclusive = [name + INCLUSIVE for name in exclusive]
    paired = {name: rows.columns[name] for pair in zip(exclusive, inclusive) for name in pair}
    rows = replace(rows, columns=paired | rows.columns).described(topology, topology.attrs)
    return GraphFrame(
        GraphModel(
            topology, rows, list(exclusive), inclusive, metadata, labelled=bool(processes.runs)
        )
    )


def of_nested_calls(
    parent: Array,
    label: Array,
    *,
    names: Array,
    kind: str,
    process: Array,
    processes: Processes,
    inclusive: Figures,
    exclusive: Figures | None = None,
    others: Figures | None = None,
    metadata: dict[str, Any],
) -> GraphFrame:
    """Merge the calls that have the same labels on their way from a root.

    A parent comes before its children, and a call is named ``names[label]``. Each call has its
    `inclusive` and `exclusive` metrics and `others`, such as peaks. Without "calls" among those,
    each counts once.
    """
    path, firsts, parents = merge_paths(parent, label)
    own: Figures = {}
    for name, (values, metric) in inclusive.items():
        rest = values - add_up(parent, values, len(parent))
        if metric.unit == "s":
            # The children of one call overlap if threads made them, but no time is negative.
            rest = np.maximum(rest, 0)
        own[name] = rest, metric
    return of_hierarchy(
        {"name": names[label[firsts]], "type": texts(kind, len(firsts))},
        parents,
        node=path,
        process=process,
        processes=processes,
        exclusive=own | (exclusive or {}),
        others={"calls": (np.ones(len(parent), np.int64), COUNT)} | (others or {}),
        metadata=metadata,
    )


def of_call_graph(
    attrs: dict[str, Array],
    functions: Measured,
    arcs: Arcs,
    *,
    timed: bool,
    processes: Processes,
    others: Figures,
    metadata: dict[str, Any],
    partial: bool = False,
) -> GraphFrame:
    """A graph that may have cycles, with the metrics ``time`` and ``time (inc)``.

    `attrs` has the "name", "file" and "line" of each function, and the functions are numbered in
    the order of file, line and name. `others` has a row for each of `functions`. `timed` says
    that the inclusive time of every arc was measured.
    """
    function, count = functions.function, len(attrs["name"])
    topology, number = connect(
        attrs | {"type": texts("function", count)},
        Edges(function[arcs.caller], function[arcs.callee]),
        function[functions.entered],
        merit=add_up(function, functions.inclusive, count),
        in_frame_order=True,
    )
    times = {"time": (functions.own, SECONDS), "time (inc)": (functions.inclusive, SECONDS)}
    rows = _rows(number[function], functions.process, processes.levels, times | others).combined()
    rows = rows.described(topology, attrs)
    calls = CallData(functions, arcs, number, processes.levels, timed, partial=partial)
    model = GraphModel(topology, rows, ["time"], ["time (inc)"], metadata, calls=(calls,))
    return GraphFrame(replace(model, labelled=bool(processes.runs)))
