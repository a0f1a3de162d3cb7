"""The functions of a profile, and the calls between them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, group, sort_order, unsort
from ...base.objects import light_dataclass
from ...table.model import Model
from ...table.table import Table

IDENTITY = ("name", "file", "line")
COUNTS = ("calls", "primitive_calls")
TIMES = ("time", "time (inc)")
UNRELIABLE = "unreliable edges"  # the kind of the note that the edges contradict the totals
_WITHOUT_CALLS = ("pyinstrument", "sampler")  # their counts are unknown, or samples


def sum_by(
    columns: Mapping[str, Array],
    first: Array,
    second: Array,
    *,
    line: Array | None = None,
    through: Array | None = None,
) -> _core.Sums:
    """The four metrics for each key. Unknown values are left out, unless all are unknown.

    A key is two codes, or what they are in `through`, and perhaps a line.
    """
    metrics = tuple(columns[name] for name in (*COUNTS, *TIMES))
    return _core.sum_rows((first, second, line), through, metrics)


def writer_of_all(writers: list[str]) -> str:
    """The profiler to name for a sum of files: one that counts no calls, if there is any."""
    return next((each for each in writers if each in _WITHOUT_CALLS), writers[0])


@light_dataclass(kw_only=True)
class Functions(Model):
    """The columns of a CallProfile. `edges` name its rows, and `writers` has one for each source.

    `is_partial` says that a selection has left out some of a process's functions.
    """

    edges: Table
    writers: list[str]
    is_partial: bool = False
    slowdown: float = 0.0  # how many times as long the profiler made the program take, if known

    def take(self, rows: Array) -> Self:
        """With the edges among those rows. The first of a row's copies has its edges."""
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        table = self.table.take(rows)
        place = np.full(len(self), -1, np.int32)
        place[rows[::-1]] = np.arange(len(rows))[::-1]
        ends = {end: place[self.edges.columns[end]] for end in ("caller", "callee")}
        edges = Table(self.edges.columns | ends, {}).take(np.minimum(*ends.values()) >= 0)
        process = self.processes.of_row
        is_partial = self.is_partial or bool(np.isin(process[place < 0], process[rows]).any())
        return replace(self, table=table, edges=edges, is_partial=is_partial)

    def blank_edges(self) -> Array:
        """The edges of zeros that cProfile writes for threads, from Python 3.12 on."""
        edges = self.edges.columns
        rows = np.flatnonzero(edges["calls"] == 0)
        return rows[edges["time (inc)"][rows] == 0]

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
        columns, labels = self.table.columns, self.table.labels
        sums = sum_by(columns, columns["file"], columns["name"], line=columns["line"])
        file, line, name = (columns[key][sums["first_rows"]] for key in ("file", "line", "name"))
        merged = {"file": file, "line": line, "name": name, **sums["metrics"]}
        if "added" in columns:
            has_entry = add_up(sums["group"], ~columns["added"], len(line)) > 0
            if not has_entry.all():
                merged["added"] = ~has_entry
        order = sort_order(labels["file"].places[file], line, labels["name"].places[name])
        place = unsort(order, np.arange(len(order), dtype=np.int32))
        return replace(
            self,
            table=Table(merged, {key: labels[key] for key in ("file", "name")}).take(order),
            edges=self._merged_edges(sums["group"], place),
            writers=[writer_of_all(self.writers)],
            is_labelled=False,
        )

    def _merged_edges(self, function: Array, place: Array) -> Table:
        """`function` numbers each row's function, and `place` gives that one's new row."""
        edges = self.edges.columns
        sums = sum_by(edges, edges["caller"], edges["callee"], through=function)
        caller, callee = (
            place[function[edges[end][sums["first_rows"]]]] for end in ("caller", "callee")
        )
        merged = Table({"caller": caller, "callee": callee, **sums["metrics"]}, {})
        return merged.take(sort_order(callee, caller))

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
