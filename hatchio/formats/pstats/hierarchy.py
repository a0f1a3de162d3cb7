"""The call graph of a CallProfile."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array
from .model import COUNTS, Functions

if TYPE_CHECKING:
    from ...graph.frame import GraphFrame


def _with_nan(counts: Array) -> Array:
    return np.where(counts < 0, np.nan, counts) if (counts < 0).any() else counts


def graphframe(functions: Functions) -> GraphFrame:
    from ...graph import build

    columns, edges = functions.table.columns, functions.edges.columns
    function, firsts = functions.distinct()
    attrs = {name: functions.categories[name][columns[name][firsts]] for name in ("name", "file")}
    attrs["line"] = columns["line"][firsts]
    processes = functions.processes
    entered = np.zeros(len(function), bool)
    entered[functions.roots()] = True
    measured = build.Measured(
        function=function,
        process=processes.of_row,
        own=columns["time"],
        inclusive=columns["time (inc)"],
        entered=entered,
        recursive=(columns["calls"] != columns["primitive_calls"]) | (columns["calls"] < 0),
        imports=build.is_import(attrs)[function],
    )
    inclusive, timed = functions.weights()
    arcs = build.Arcs(
        caller=edges["caller"],
        callee=edges["callee"],
        own=edges["time"],
        inclusive=inclusive,
        calls=edges["calls"],
        primitive_calls=edges["primitive_calls"],
    )
    return build.of_call_graph(
        attrs,
        measured,
        arcs,
        timed=timed,
        processes=processes,
        others={name: (_with_nan(columns[name]), build.COUNT) for name in COUNTS},
        metadata={"profiler": functions.writers[0]},
        partial=functions.is_partial,
    )


def doubt(merged: Functions) -> str | None:
    """How the edges contradict the totals, if they do. Only a sign of that makes the graph."""
    longest = np.fmax.reduce(merged["time (inc)"], initial=0)
    if len(merged.blank_edges()) == 0 and longest <= np.nansum(merged["time"]):
        return None
    from ...graph import stacks
    from ...graph.frame import model_of

    return stacks.doubt(model_of(graphframe(merged)))
