"""What a GraphFrame holds: its topology, its rows, and the calls that a profiler measured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..base.arrays import Array, add_up, group, rows_of_each, sort_order, unsort
from ..base.storing import Storable
from ..table.processes import NO_RANK, Processes
from ..table.selection import Selection
from .table import INCLUSIVE, NodeRows, find_processes
from .topology import Topology, follow

TIME = "time"


@dataclass
class Measured(Storable):
    """What a profiler measured of each function in each process. Unknown times are NaN."""

    function: Array  # equal for one function in all processes
    process: Array
    own: Array
    inclusive: Array
    entered: Array  # some of its calls came from outside the profile
    recursive: Array  # it may be on a stack twice
    imports: Array  # all that runs under it is the import of a module


@dataclass
class Arcs(Storable):
    """The calls from one row of `Measured` to another. Unknown counts are -1."""

    caller: Array
    callee: Array
    own: Array
    inclusive: Array
    calls: Array
    primitive_calls: Array


_Columns = TypeVar("_Columns", Measured, Arcs)


def _take(columns: _Columns, rows: Array) -> _Columns:
    return type(columns)(**{name: values[rows] for name, values in vars(columns).items()})


@dataclass
class CallData(Storable):
    """The functions and arcs of one profile, which no change to the graph that shows them alters.

    `node` gives each function's node in that graph, or -1 if it was filtered out. `levels`
    describes the processes, as in `NodeRows`. `sign` is -1 for the side that a difference takes
    away. `timed` says that the profile has seconds on its arcs. `derived` says that each function
    is one stack of an earlier estimate, as after ``focus``.
    """

    functions: Measured
    arcs: Arcs
    node: Array
    levels: dict[str, Array]
    timed: bool
    sign: int = 1
    derived: bool = False
    partial: bool = False  # some functions were left out, so own times need not add up

    @property
    def row_nodes(self) -> Array:
        """The node of each row of `functions`, or -1."""
        return self.node[self.functions.function]

    def edges_in(self, topology: Topology) -> Array:
        """The graph's edge for each arc, or -1."""
        node = self.row_nodes
        return topology.find_edges(node[self.arcs.caller], node[self.arcs.callee])

    def moved(self, number: Array) -> CallData:
        """The calls for a graph in which each node has a new number, or -1."""
        return replace(self, node=follow(number, self.node))

    def of_processes(self, wanted: Array) -> CallData:
        """Only the processes that a mask keeps."""
        kept = wanted[self.functions.process]
        if kept.all():
            return self
        place = np.cumsum(kept) - 1
        arcs = _take(self.arcs, np.flatnonzero(kept[self.arcs.callee]))
        arcs = replace(arcs, caller=place[arcs.caller], callee=place[arcs.callee])
        return replace(self, functions=_take(self.functions, np.flatnonzero(kept)), arcs=arcs)

    def each_process(self) -> Iterator[tuple[int, CallData]]:
        """The number of each process that has rows, and its calls alone."""
        process = self.functions.process
        count = int(process.max(initial=-1)) + 1
        order = sort_order(process)
        place = unsort(order, np.arange(len(order)))
        of_arc = process[self.arcs.callee]
        arc_rows = rows_of_each(of_arc, sort_order(of_arc), count)
        for number, rows in enumerate(rows_of_each(process, order, count)):
            if len(rows):
                arcs, first = _take(self.arcs, arc_rows[number]), place[rows[0]]
                arcs.caller, arcs.callee = place[arcs.caller] - first, place[arcs.callee] - first
                functions = _take(self.functions, rows)
                yield number, replace(self, functions=functions, arcs=arcs, levels={})

    def summed(self) -> CallData:
        """One row for each function and each arc, over all processes."""
        if not self.levels:
            return self
        rows, arcs = self.functions, self.arcs
        member, firsts = group(rows.function)
        count = len(firsts)
        functions = Measured(
            function=rows.function[firsts],
            process=np.zeros(count, np.int32),
            own=add_up(member, rows.own, count),
            inclusive=add_up(member, rows.inclusive, count),
            entered=add_up(member, rows.entered, count) > 0,
            recursive=add_up(member, rows.recursive, count) > 0,
            imports=rows.imports[firsts],
        )
        caller, callee = member[arcs.caller], member[arcs.callee]
        arc, firsts = group(callee, caller)
        arcs = Arcs(
            caller=caller[firsts],
            callee=callee[firsts],
            own=add_up(arc, arcs.own, len(firsts)),
            inclusive=add_up(arc, arcs.inclusive, len(firsts)),
            calls=add_up(arc, arcs.calls, len(firsts)),
            primitive_calls=add_up(arc, arcs.primitive_calls, len(firsts)),
        )
        return replace(self, functions=functions, arcs=arcs, levels={})


@dataclass(frozen=True)
class GraphModel:
    """The contents of a GraphFrame, which every transform and renderer takes.

    `calls` is empty for a hierarchy, and has one entry for each profile in a difference. If the
    model is `labelled`, the "source" level holds runs that are compared and not added up.
    """

    topology: Topology
    rows: NodeRows
    exclusive: list[str]
    inclusive: list[str]
    metadata: dict[str, Any]
    default_metric: str = TIME
    calls: tuple[CallData, ...] = ()
    labelled: bool = False

    @property
    def is_difference(self) -> bool:
        return "found in" in self.rows.columns

    @property
    def is_estimated(self) -> bool:
        """Whether the figures in the rows come from estimated stacks."""
        return self.metadata.get("estimated") is True

    def with_rows(self, rows: NodeRows) -> GraphModel:
        """The model with other rows, and without the metrics that those lack."""
        exclusive = [name for name in self.exclusive if name in rows.columns]
        inclusive = [name for name in self.inclusive if name in rows.columns]
        return replace(self, rows=rows, exclusive=exclusive, inclusive=inclusive)

    def moved(self, topology: Topology, number: Array) -> GraphModel:
        """The model on another topology, where `number` is each node's; -1 for one without rows."""
        rows = replace(self.rows, node=number[self.rows.node]).combined()
        calls = tuple(each.moved(number) for each in self.calls)
        return replace(self, topology=topology, rows=rows, calls=calls)

    def inclusive_twin(self, metric: str | None) -> str:
        """The inclusive form of a metric if it has one, and else the metric itself."""
        metric = metric or self.default_metric
        return metric + INCLUSIVE if metric + INCLUSIVE in self.inclusive else metric

    def summable(self) -> list[str]:
        """The exclusive metrics whose inclusive twins are their sums over subtrees."""
        return [
            name
            for name in self.exclusive
            if {name, name + INCLUSIVE} <= self.rows.columns.keys()
            and self.rows.metric(name).combine == "sum"
        ]

    def by_node(self, metric: str) -> Array:
        return self.rows.by_node(metric, len(self.topology))

    def present_calls(self) -> tuple[CallData, ...]:
        """The calls of those processes that still have rows."""
        present = self.rows.present_levels()
        return tuple(
            calls.of_processes(find_processes(calls.levels, present) >= 0)
            if present and present.keys() <= calls.levels.keys()
            else calls
            for calls in self.calls
        )

    def merged(self) -> GraphModel:
        """The model with one row for each node, summed over the processes and runs."""
        return replace(self, rows=self.rows.merged(), calls=self.present_calls())

    def selected(self, selection: Selection) -> GraphModel:
        """The model with only the rows of the wanted run and ranks."""
        if selection.run is None and selection.ranks is None:
            return self
        rows = self.rows
        sources, source = np.unique(
            rows.levels.get("source", [""] * rows.processes), return_inverse=True
        )
        processes = Processes(
            of_row=rows.process,
            run=source,
            rank=rows.levels.get("rank", np.full(rows.processes, NO_RANK)),
            source=source,
            runs=sources.tolist() if self.runs() else [],
            sources=sources.tolist(),
            keys=list(rows.levels),
        )
        return replace(self, rows=rows.take(processes.chosen(selection)[rows.process]))

    def runs(self) -> list[Any]:
        """The labels of the runs that have rows."""
        if not self.labelled or "source" not in self.rows.levels:
            return []
        return list(dict.fromkeys(self.rows.present_levels()["source"].tolist()))

    def of_run(self, label: object) -> GraphModel:
        """One run's rows on the graph of all, without the "source" level."""
        is_ours = np.array([each == label for each in self.rows.levels["source"].tolist()], bool)
        rows = self.rows.take(is_ours[self.rows.process])
        calls = replace(self, rows=rows).present_calls()
        levels = {key: values[is_ours] for key, values in rows.levels.items() if key != "source"}
        process = (np.cumsum(is_ours) - 1)[rows.process]
        return replace(
            self,
            rows=replace(rows, process=process, levels=levels),
            metadata=self.metadata | {"run": label},
            calls=calls,
        )

    @property
    def compares_runs(self) -> bool:
        """Whether the rows are of several runs, which views must keep apart."""
        return len(self.runs()) > 1

    def check_one_run(self, view: str) -> None:
        if len(runs := self.runs()) > 1:
            raise ValueError(
                f"{view} would add up {len(runs)} runs. Take one, as in frame.runs()[{runs[0]!r}], "
                "or sum them with merge()"
            )
