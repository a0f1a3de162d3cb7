"""What a profiler measured, from which the stacks are estimated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..base.arrays import Array, add_up, group, rows_of_each, sort_order, unsort
from ..base.storing import State
from .topology import follow


@dataclass
class Measured:
    """A row for each function and process. Unknown times are NaN."""

    function: Array  # equal for one function in all processes
    process: Array
    own: Array
    inclusive: Array
    entered: Array  # some of its calls came from outside the profile
    recursive: Array  # it may be on a stack twice
    imports: Array  # all that runs under it is the import of a module


@dataclass
class Arcs:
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
class Calls:
    """The measurements stay whole, whatever becomes of the graph that shows them.

    `node` gives each function's node in that graph, or -1 if it was filtered out. `levels`
    describes the processes, as in ``Rows``. `sign` is -1 for the side that a difference takes
    away. `timed` says that the profile has seconds on its arcs. `derived` says that the functions
    are themselves the stacks of an estimate.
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

    def moved(self, number: Array) -> Calls:
        """For a graph in which each node has a new number, or -1."""
        return replace(self, node=follow(number, self.node))

    def of_processes(self, wanted: Array) -> Calls:
        """Only the processes that a mask keeps."""
        kept = wanted[self.functions.process]
        if kept.all():
            return self
        place = np.cumsum(kept) - 1
        arcs = _take(self.arcs, np.flatnonzero(kept[self.arcs.callee]))
        arcs = replace(arcs, caller=place[arcs.caller], callee=place[arcs.callee])
        return replace(self, functions=_take(self.functions, np.flatnonzero(kept)), arcs=arcs)

    def each_process(self) -> Iterator[tuple[int, Calls]]:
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

    def summed(self) -> Calls:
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

    def state(self) -> State:
        return vars(self) | {"functions": dict(vars(self.functions)), "arcs": dict(vars(self.arcs))}

    @classmethod
    def from_state(cls, state: State) -> Calls:
        parts: State = {"functions": Measured(**state["functions"]), "arcs": Arcs(**state["arcs"])}
        return cls(**(state | parts))
