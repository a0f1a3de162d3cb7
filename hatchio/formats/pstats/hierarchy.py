"""The call graph of a CallProfile."""

from __future__ import annotations

import numpy as np

from ...base.arrays import add_up
from ...graph.frame import GraphFrame
from ...graph.rows import Rows
from ...graph.structure import Edges, Graph, texts
from .model import COUNTS, TIMES, Functions


def graphframe(functions: Functions) -> GraphFrame:
    columns, calls = functions.table.columns, functions.edges.columns
    function, firsts = functions.distinct()
    labels = {name: functions.categories[name][columns[name]] for name in ("name", "file")} | {
        "line": columns["line"]
    }
    attrs = {name: values[firsts] for name, values in labels.items()} | {
        "type": texts("function", len(firsts))
    }
    edges = Edges(function[calls["caller"]], function[calls["callee"]], *functions.weights())
    merit = add_up(function, columns["time (inc)"], len(firsts))
    graph, number = Graph._build(
        attrs, edges, function[functions.roots()], merit=merit, in_frame_order=True
    )
    figures = {name: columns[name] for name in (*TIMES, *COUNTS)}
    for name in COUNTS:
        if (figures[name] < 0).any():
            figures[name] = np.where(figures[name] < 0, np.nan, figures[name])
    process, levels = functions.table.processes()
    rows = Rows(number[function], process, labels | figures, levels)
    return GraphFrame(
        graph, rows.combined(), ["time"], ["time (inc)"], {"profiler": functions.writers[0]}
    )
