"""The nested calls of a MemoryProfile."""

from __future__ import annotations

from ...base.errors import warn
from ...graph.build import of_calls
from ...graph.frame import GraphFrame
from .model import NO_CALLS, Samples


def graphframe(samples: Samples) -> GraphFrame:
    warn([] if len(samples.calls) else [NO_CALLS])
    table, order, parent = samples.nested
    calls = {name: column[order] for name, column in table.columns.items()}
    process, levels = table.processes()
    inclusive = {
        "time": calls["end"] - calls["start"],
        "growth": calls["mem_end"] - calls["mem_start"],
    }
    names = table.labels["name"].array
    return of_calls(
        parent,
        calls["name"],
        names,
        "function",
        process[order],
        levels,
        inclusive,
        {},
        {"peak": calls["peak"]},
        {},
    )
