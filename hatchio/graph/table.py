"""The rows of a GraphFrame as arrays: what their columns measure, and how they add up."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group, largest, ratio, run_starts
from ..base.storing import Storable
from ..base.text import seconds, size
from .topology import Topology, follow

if TYPE_CHECKING:
    import pandas as pd

INCLUSIVE = " (inc)"
_MOST_PAIRS = 2_000_000
Unit = Literal["s", "bytes", "MiB", "count", "ratio"]


@dataclass(frozen=True)
class Metric(Storable):
    """The `unit` of a column, and how the figures of several rows `combine` into one."""

    unit: Unit | None = None
    combine: Literal["sum", "max", "mean"] = "sum"

    def formatter(self, values: Array, *, signed: bool) -> Callable[[float], str]:
        """The fastest function that formats these values: a tree has many thousands."""
        if self.unit == "s" and not signed and np.isfinite(values).all():
            return seconds
        return partial(self.format, signed=signed)

    def format(self, value: float, *, signed: bool = False) -> str:
        if math.isnan(value):
            return "?"
        if signed and value > 0 and self.unit != "ratio":
            return "+" + self.format(value)
        if math.isinf(value):
            return str(value)
        if self.unit == "s":
            return seconds(value)
        if self.unit == "bytes":
            return size(value)
        if self.unit == "MiB":
            return size(value * 2**20)
        if self.unit == "ratio":
            return f"{value:.2f}"
        return f"{value:,.0f}" if float(value).is_integer() else f"{value:.4g}"


SECONDS = Metric("s")
BYTES = Metric("bytes")
MIB = Metric("MiB")
PEAK_MIB = Metric("MiB", "max")
COUNT = Metric("count")
RATIO = Metric("ratio", "mean")


def _is_figure(name: str, column: Array) -> bool:
    return column.dtype.kind in "iuf" and name != "line"


@dataclass
class NodeRows(Storable):
    """A row for each node and process that occurs.

    `levels` describes the processes: for "source", "rank" or both, an array with a value for
    each. Without levels there is one process. `metrics` describes the columns that a format made.
    """

    node: Array
    process: Array
    columns: dict[str, Array]
    levels: dict[str, Array] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)

    @property
    def processes(self) -> int:
        return len(next(iter(self.levels.values()))) if self.levels else 1

    def figures(self) -> list[str]:
        return [name for name, column in self.columns.items() if _is_figure(name, column)]

    def metric(self, name: str) -> Metric:
        """What a column measures. A user's own has no unit, and a ``peak...`` takes the maximum."""
        is_peak = str(name).startswith("peak")
        return self.metrics.get(name) or Metric(None, "max" if is_peak else "sum")

    def check_metric(self, name: str) -> None:
        if name not in self.figures():
            raise KeyError(f"there is no metric {name!r}; there are {self.figures()}")

    def has_node(self, nodes: int) -> Array:
        """Which of so many nodes have a row."""
        return np.bincount(self.node, minlength=nodes) > 0

    def present_levels(self) -> dict[str, Array]:
        """The levels of the processes that have a row."""
        present = np.bincount(self.process, minlength=self.processes) > 0
        return {name: values[present] for name, values in self.levels.items()}

    def take(self, rows: Array) -> NodeRows:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, node=self.node[rows], process=self.process[rows], columns=columns)

    def combined(self) -> NodeRows:
        """The rows sorted, with those of one node and process combined as their metrics say."""
        pair, firsts = group(self.node, self.process)
        result = self.take(firsts)
        if len(firsts) == len(pair):
            return result
        for name in self.figures():
            column = self.columns[name]
            if self.metric(name).combine == "max":
                result.columns[name] = largest(pair, column, len(firsts))
                continue
            total = result.columns[name] = add_up(pair, column, len(firsts))
            if self.metric(name).combine == "mean":
                result.columns[name] = ratio(total, np.bincount(pair, ~np.isnan(column)))
            elif column.dtype.kind == "f" and np.isnan(column).any():
                total[np.bincount(pair, ~np.isnan(column)) == 0] = np.nan
        return result

    def merged(self) -> NodeRows:
        """One row for each node, combined over the processes."""
        if not self.levels:
            return self
        return replace(self, process=np.zeros(len(self.node), np.int32), levels={}).combined()

    def by_node(self, name: str, nodes: int, absent: float = 0.0) -> Array:
        """One figure for each node, over all processes."""
        self.check_metric(name)
        merged = replace(self, columns={name: self.columns[name]}).merged()
        values = np.full(nodes, absent)
        values[merged.node] = merged.columns[name]
        return values

    def level_columns(self) -> dict[str, Array]:
        """The source and rank of each row, where the frame has those levels."""
        return {name: values[self.process] for name, values in self.levels.items()}

    def described(self, topology: Topology, names: Iterable[str]) -> NodeRows:
        """The rows, led by a column for each of these names that is an attribute of the nodes."""
        attrs = {key: topology.attrs[key][self.node] for key in names if key in topology.attrs}
        return replace(self, columns=attrs | self.columns | attrs)

    def with_every_process(self, topology: Topology, nodes: Array, *, instead: str) -> NodeRows:
        """A row for each process and each of the nodes. If too many, suggest the call `instead`."""
        pairs = len(nodes) * self.processes
        if self.levels and pairs > _MOST_PAIRS:
            raise ValueError(
                f"this needs a row for each of {len(nodes):,} nodes on each of {self.processes:,} "
                f"ranks, which is past the limit of {_MOST_PAIRS:,} rows. {instead} "
                "sums over the ranks"
            )
        if pairs == len(self.node):
            return self
        keys = nodes[:, None] * self.processes + np.arange(self.processes)
        return self.with_pairs(topology, keys.ravel())

    def with_pairs(self, topology: Topology, keys: Array) -> NodeRows:
        """The rows for these sorted `keys`, which include our own. New figures are 0 or NaN."""
        node, process = np.divmod(keys, self.processes)
        at = np.searchsorted(keys, self.keys())
        some_row = np.zeros(len(topology), np.intp)
        some_row[self.node] = np.arange(len(self.node))
        columns = {}
        for name, column in self.columns.items():
            if _is_figure(name, column):
                columns[name] = np.zeros(len(keys), column.dtype)
                if self.metric(name).combine == "max":
                    columns[name] = np.full(len(keys), np.nan)
            elif name in topology.attrs:
                columns[name] = topology.attrs[name][node]
            else:
                columns[name] = column[some_row[node]]
            columns[name][at] = column
        return replace(self, node=node, process=process, columns=columns)

    def keys(self) -> Array:
        """A number for each row that sorts by node, and then by process."""
        return self.node.astype(np.int64) * self.processes + self.process

    def rolled_up(self, topology: Topology, exclusive: list[str]) -> NodeRows:
        """Add rows for all ancestors in a forest, and each metric's sum over the subtree."""
        parent = topology.parent.astype(np.int64)

        def above(keys: Array, ancestor: Array) -> Array:
            node, process = np.divmod(keys, self.processes)
            return np.where(ancestor[node] < 0, -1, ancestor[node] * self.processes + process)

        # Each round reaches twice as far up, so a deep forest takes few.
        keys, ancestor = self.keys(), parent
        while True:
            both = np.sort(np.append(keys, above(keys, ancestor)))
            both = both[run_starts(both)]
            both = both[both >= 0]
            if len(both) == len(keys):
                break
            keys, ancestor = both, follow(ancestor, ancestor)
        rows = self.with_pairs(topology, keys)
        parents = above(keys, parent)
        parents = np.where(parents < 0, -1, np.searchsorted(keys, parents))
        rows.metrics = rows.metrics | {name + INCLUSIVE: rows.metric(name) for name in exclusive}
        for name in exclusive:
            rows.columns[name + INCLUSIVE] = _core.subtree_sums(
                parents, np.nan_to_num(rows.columns[name])
            )
        return rows

    def to_pandas(self, nodes: Array) -> pd.DataFrame:
        import pandas as pd

        index: Any
        if self.levels:
            codes, labels = zip(
                *(pd.factorize(values, sort=name == "rank") for name, values in self.levels.items())
            )
            index = pd.MultiIndex(
                levels=[pd.Index(nodes, dtype=object), *labels],
                codes=[self.node, *(each[self.process] for each in codes)],
                names=["node", *self.levels],
                verify_integrity=False,
            )
        else:
            index = pd.Index(nodes[self.node], dtype=object, name="node")
        return pd.DataFrame(self.columns, index=index)

    def edited(self, frame: pd.DataFrame, numbers_of: Callable[[list[Any]], Array]) -> NodeRows:
        """The rows of a dataframe that was made from these, and that its user may have changed.

        The processes remain, even those without rows. `numbers_of` numbers a list of nodes.
        """
        import pandas as pd

        index = frame.index
        if index.names[0] != "node":
            raise ValueError("the dataframe must be indexed by 'node'")
        columns = {name: frame[name].to_numpy() for name in frame.columns}
        if not isinstance(index, pd.MultiIndex):
            node = numbers_of(index.tolist())
            return NodeRows(
                node, np.zeros(len(node), np.int32), columns, {}, self.metrics
            ).combined()
        node = numbers_of(index.levels[0].tolist())[index.codes[0]]
        process, firsts = group(*index.codes[1:])
        levels = {
            name: values.to_numpy()[codes[firsts]]
            for name, values, codes in list(zip(index.names, index.levels, index.codes))[1:]
        }
        if list(levels) == list(self.levels):
            known = find_processes(levels, self.levels)
            if (known >= 0).all():
                process, levels = known[process], self.levels
        return NodeRows(node, process, columns, levels, self.metrics).combined()


def find_processes(wanted: dict[str, Array], among: dict[str, Array]) -> Array:
    """The place of each wanted process among the others, or -1. `among` names the levels."""
    keys = zip(*(values.tolist() for values in among.values()))
    places = {key: place for place, key in enumerate(keys)}
    keys = zip(*(wanted[name].tolist() for name in among))
    return np.array([places.get(key, -1) for key in keys], np.int32)
