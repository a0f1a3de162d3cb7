"""The functions of a profile, and the calls between them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.storing import State
from ...table.model import Model
from ...table.runs import code_of_run, of_ranks
from ...table.table import Table

IDENTITY = ("name", "file", "line")
COUNTS = ("calls", "primitive_calls")
TIMES = ("time", "time (inc)")
_WITHOUT_CALLS = ("pyinstrument", "sampler")  # their counts are unknown, or samples


def sum_known(columns: dict[str, Array], member: Array, count: int) -> dict[str, Array]:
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


def writer_of_all(writers: list[str]) -> str:
    """The one that stands for a sum of files: its counts are calls only if all are."""
    return next((each for each in writers if each in _WITHOUT_CALLS), writers[0])


@dataclass(eq=False, kw_only=True)
class Functions(Model):
    """The columns of a CallProfile. `edges` name its rows, and `writers` has one for each source.

    `is_partial` says that a selection has left out some of a process's functions.
    """

    edges: Table
    writers: list[str]
    is_partial: bool = False

    def state(self) -> State:
        own = {"edges": self.edges.state(), "writers": self.writers, "is_partial": self.is_partial}
        return super().state() | own

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            **cls.common_fields(state),
            edges=Table.from_state(state["edges"]),
            writers=state["writers"],
            is_partial=state.get("is_partial", False),
        )

    def take(self, rows: Array) -> Self:
        """With the edges among those rows. The first of a row's copies has its edges."""
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        table = self.table.take(rows)
        place = np.full(len(self), -1, np.int32)
        place[rows[::-1]] = np.arange(len(rows))[::-1]
        ends = {end: place[self.edges.columns[end]] for end in ("caller", "callee")}
        edges = Table(self.edges.columns | ends, {}).take(np.minimum(*ends.values()) >= 0)
        process, _ = self.table.processes()
        is_partial = self.is_partial or bool(np.isin(process[place < 0], process[rows]).any())
        return replace(self, table=table, edges=edges, is_partial=is_partial)

    def choose(self, run: str | None, ranks: Array | None) -> Self:
        """The rows of a labelled run, and of some ranks."""
        if run is None and ranks is None:
            return self
        chosen = np.ones(len(self), bool)
        if run is not None:
            code = code_of_run(self, run)
            chosen = self["source"] == code
        if ranks is not None:
            chosen &= of_ranks(self.columns.get("rank"), ranks, among=chosen)
        return self.take(chosen)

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
        merged |= sum_known(columns, function, len(firsts))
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
            **sum_known(edges, edge, len(firsts)),
        }
        labels = {name: self.table.labels[name] for name in ("file", "name")}
        return replace(
            self,
            table=Table(merged, labels),
            edges=Table(calls, {}),
            writers=[writer_of_all(self.writers)],
            is_labelled=False,
        )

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
