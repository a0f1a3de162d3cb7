"""The nested calls of a MemoryProfile."""

from __future__ import annotations

from ...base.errors import warn
from ...graph.build import MIB, PEAK_MIB, SECONDS, of_nested_calls
from ...graph.frame import GraphFrame
from ...table.processes import Processes
from .model import NO_CALLS, Samples


def graphframe(samples: Samples) -> GraphFrame:
    warn([] if len(samples.calls) else [NO_CALLS])
    table, order, parent = samples.nested
    calls = {name: column[order] for name, column in table.columns.items()}
    processes = Processes.of(table, is_labelled=bool(samples.processes.runs))
    return of_nested_calls(
        parent,
        calls["name"],
        names=table.labels["name"].array,
        kind="function",
        process=processes.of_row[order],
        processes=processes,
        inclusive={
            "time": (calls["end"] - calls["start"], SECONDS),
            "growth": (calls["mem_end"] - calls["mem_start"], MIB),
        },
        others={"peak": (calls["peak"], PEAK_MIB)},
        metadata={},
    )
