"""The result of read_pstats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, add_up, group
from ...base.text import plural, seconds, shorten
from ...table.result import Result, Table
from ...table.summary import Summary

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame

_COUNTS = ("calls", "primitive_calls")
_TIMES = ("time", "time (inc)")
_WITHOUT_CALLS = ("pyinstrument", "sampler")  # their counts are unknown, or samples


def _sum_known(columns: dict[str, Array], member: Array, count: int) -> dict[str, Array]:
    """The four metrics for each group. Unknown values are left out, unless all are unknown."""
    sums = {}
    for name in (*_COUNTS, *_TIMES):
        known = columns[name] >= 0 if name in _COUNTS else ~np.isnan(columns[name])
        counted = np.where(known, member, -1)
        unknown = -1 if name in _COUNTS else np.nan
        sums[name] = np.where(
            add_up(counted, None, count) > 0, add_up(counted, columns[name], count), unknown
        )
    return sums


class CallProfile(Result):
    """A profile, with a row for each function.

    The columns are ``file``, ``line``, ``name``, ``calls``, ``primitive_calls``, ``time`` (its
    own) and ``time (inc)``; ``source`` and ``rank`` for many files. Unknown counts are -1, and
    unknown times NaN. If a caller has no entry of its own, it gets a row that ``added`` marks.
    """

    __module__ = "hatchio"

    def __init__(self, table: Table, warnings: list[str], edges: Table, writers: list[str]) -> None:
        super().__init__(table, 0.0, warnings)
        self._edges, self._writers = edges, writers

    @property
    def edges(self) -> pd.DataFrame:
        """The calls: ``caller`` and ``callee`` as row numbers, and the four metrics of each."""
        return self._edges.to_pandas()

    def _functions(self) -> tuple[Array, Array]:
        """Each row's function, numbered by file, line and name; and a row of each function."""
        columns, labels = self._table.columns, self._table.labels
        return group(
            labels["file"].places[columns["file"]],
            columns["line"],
            labels["name"].places[columns["name"]],
        )

    def merge(self) -> CallProfile:
        """One row for each function, summed over the files as ``pstats.Stats.add`` sums them."""
        columns, edges = self._table.columns, self._edges.columns
        function, firsts = self._functions()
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
        labels = {name: self._table.labels[name] for name in ("file", "name")}
        writer = next((each for each in self._writers if each in _WITHOUT_CALLS), self._writers[0])
        return CallProfile(Table(merged, labels), list(self.warnings), Table(calls, {}), [writer])

    def _roots(self) -> Array:
        """The rows with more calls than their callers made: the rest came from outside."""
        columns, edges = self._table.columns, self._edges.columns
        counted = np.array([writer not in _WITHOUT_CALLS for writer in self._writers])
        from_outside = columns["calls"] > add_up(edges["callee"], edges["calls"], len(self))
        return np.flatnonzero(from_outside & counted[columns.get("source", 0)])

    def _weights(self) -> tuple[Array, bool]:
        """Each edge's inclusive time, and whether all are measured; the rest go by calls."""
        columns, edges = self._table.columns, self._edges.columns
        weight, callee = edges["time (inc)"], edges["callee"]
        unknown = np.isnan(weight)
        if not unknown.any():
            return weight, True
        calls = np.maximum(edges["calls"], 1)
        share = calls / np.maximum(add_up(callee, calls, len(self)), columns["calls"])[callee]
        return np.where(unknown, share * columns["time (inc)"][callee], weight), False

    def to_graphframe(self) -> GraphFrame:
        """The call graph, cycles included. Many files give a row for each function and rank."""
        from ...graph.frame import GraphFrame
        from ...graph.rows import Rows
        from ...graph.structure import Edges, Graph, texts

        columns, calls = self._table.columns, self._edges.columns
        function, firsts = self._functions()
        labels = {name: self.categories[name][columns[name]] for name in ("name", "file")} | {
            "line": columns["line"]
        }
        attrs = {name: values[firsts] for name, values in labels.items()} | {
            "type": texts("function", len(firsts))
        }
        edges = Edges(function[calls["caller"]], function[calls["callee"]], *self._weights())
        merit = add_up(function, columns["time (inc)"], len(firsts))
        graph, number = Graph._build(
            attrs, edges, function[self._roots()], merit=merit, in_frame_order=True
        )
        figures = {name: columns[name] for name in (*_TIMES, *_COUNTS)}
        for name in _COUNTS:
            if (figures[name] < 0).any():
                figures[name] = np.where(figures[name] < 0, np.nan, figures[name])
        process, levels = self._table.processes()
        rows = Rows(number[function], process, labels | figures, levels)
        return GraphFrame(
            graph, rows.combined(), ["time"], ["time (inc)"], {"profiler": self._writers[0]}
        )

    def plot(self, *, ax: Axes | None = None, rank: int | None = None, depth: int = 100) -> Axes:
        """A flame graph; see :meth:`GraphFrame.plot`."""
        return self.to_graphframe().plot(ax=ax, rank=rank, depth=depth)

    def _summary(self) -> Summary:
        files = len(self._writers)
        profile = self.merge() if files > 1 else self
        columns: dict[str, Any] = dict(profile.columns)
        sizes = f"{plural(len(profile), 'function')}, {plural(len(profile._edges), 'edge')}"
        summary = Summary(f"CallProfile: {sizes}", warnings=self.warnings)
        if files > 1:
            summary.facts["ranks" if "rank" in self.columns else "files"] = (
                f"{files:,}, summed below"
            )
        unit = "samples" if "sampler" in self._writers else "calls"
        summary.facts["written by"] = ", ".join(dict.fromkeys(self._writers))
        summary.facts["time"] = seconds(np.nansum(columns["time"]))
        summary.table = [["most own time", unit, "time", "time (inc)"]]
        for row in np.argsort(-np.nan_to_num(columns["time"]), kind="stable")[:5].tolist():
            name, file = (self.categories[key][columns[key][row]] for key in ("name", "file"))
            place = (
                f" ({file.rpartition('/')[2]}:{columns['line'][row]})"
                if columns["line"][row]
                else ""
            )
            calls = f"{columns['calls'][row]:,}" if columns["calls"][row] >= 0 else "?"
            summary.table.append(
                [shorten(name + place, 56), calls, *(seconds(columns[key][row]) for key in _TIMES)]
            )
        return summary
