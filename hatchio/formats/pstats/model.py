"""The functions of a profile, and the calls between them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.storing import State
from ...table.model import Model
from ...table.table import Table

COUNTS = ("calls", "primitive_calls")
TIMES = ("time", "time (inc)")
_WITHOUT_CALLS = ("pyinstrument", "sampler")  # their counts are unknown, or samples


def _sum_known(columns: dict[str, Array], member: Array, count: int) -> dict[str, Array]:
    """The four metrics for each group. Unknown values are left out, unless all are unknown."""
    sums = {}
    for name in (*COUNTS, *TIMES):
        known = columns[name] >= 0 if name in COUNTS else ~np.isnan(columns[name])
        counted = np.where(known, member, -1)
        unknown = -1 if name in COUNTS else np.nan
        sums[name] = np.where(
            add_up(counted, None, count) > 0, add_up(counted, columns[name], count), unknown
        )
    return sums


@dataclass(eq=False, kw_only=True)
class Functions(Model):
    """The columns of a CallProfile. `edges` name its rows, and `writers` has one for each file."""

    edges: Table
    writers: list[str]

    def state(self) -> State:
        return super().state() | {"edges": self.edges.state(), "writers": self.writers}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            **cls.common_fields(state),
            edges=Table.from_state(state["edges"]),
            writers=state["writers"],
        )

    def distinct(self) -> tuple[Array, Array]:
        """Each row's function, numbered by file, line and name; and a row of each function."""
        columns, labels = self.table.columns, self.table.labels
        return group(
            labels["file"].places[columns["file"]],
            columns["line"],
            labels["name"].places[columns["name"]],
        )

    def merged(self) -> Self:
        """One row for each function, summed over the files as ``pstats.Stats.add`` sums them."""
        columns, edges = self.table.columns, self.edges.columns
        function, firsts = self.distinct()
        merged = {name: columns[name][firsts] for name in ("file", "line", "name")}
        merged |= _sum_known(columns, function, len(firsts))
        if (
            "added" in columns
            and (added := add_up(function, ~columns["added"], len(firsts)) == 0).any()
        ):
            merged["added"] = added
        caller, callee = function[edges["caller"]], function[edges["callee"]]
        edge, firsts = group(callee, caller)
        calls = {
            "caller": caller[firsts],
            "callee": callee[firsts],
            **_sum_known(edges, edge, len(firsts)),
        }
        labels = {name: self.table.labels[name] for name in ("file", "name")}
        writer = next((each for each in self.writers if each in _WITHOUT_CALLS), self.writers[0])
        return replace(self, table=Table(merged, labels), edges=Table(calls, {}), writers=[writer])

    def roots(self) -> Array:
        """The rows with more calls than their callers made: the rest came from outside."""
        columns, edges = self.table.columns, self.edges.columns
        counted = np.array([writer not in _WITHOUT_CALLS for writer in self.writers])
        from_outside = columns["calls"] > add_up(edges["callee"], edges["calls"], len(self))
        return np.flatnonzero(from_outside & counted[columns.get("source", 0)])

    def weights(self) -> tuple[Array, bool]:
        """Each edge's inclusive time, and whether all are measured; the rest go by calls."""
        columns, edges = self.table.columns, self.edges.columns
        weight, callee = edges["time (inc)"], edges["callee"]
        unknown = np.isnan(weight)
        if not unknown.any():
            return weight, True
        calls = np.maximum(edges["calls"], 1)
        share = calls / np.maximum(add_up(callee, calls, len(self)), columns["calls"])[callee]
        return np.where(unknown, share * columns["time (inc)"][callee], weight), False
