"""The rows of a GraphFrame as arrays, and how they add up."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group, largest
from .structure import Graph

if TYPE_CHECKING:
    import pandas as pd

INCLUSIVE = " (inc)"


def _is_figure(name: str, column: Array) -> bool:
    return column.dtype.kind in "iuf" and name != "line"


@dataclass
class Rows:
    """A row for each node and process that occurs.

    `levels` describes the processes: for "source", "rank" or both, an array with a value for
    each. Without levels there is one process.
    """

    node: Array
    process: Array
    columns: dict[str, Array]
    levels: dict[str, Array] = field(default_factory=dict)

    @property
    def processes(self) -> int:
        return len(next(iter(self.levels.values()))) if self.levels else 1

    def figures(self) -> list[str]:
        return [name for name, column in self.columns.items() if _is_figure(name, column)]

    def take(self, rows: Array) -> Rows:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Rows(self.node[rows], self.process[rows], columns, self.levels)

    def combined(self) -> Rows:
        """Sorted, with one row for each pair. Figures are summed, but peaks take their maximum."""
        pair, firsts = group(self.node, self.process)
        result = self.take(firsts)
        if len(firsts) == len(pair):
            return result
        for name in self.figures():
            column = self.columns[name]
            if str(name).startswith("peak"):
                result.columns[name] = largest(pair, column, len(firsts))
                continue
            total = result.columns[name] = add_up(pair, column, len(firsts))
            if column.dtype.kind == "f" and np.isnan(column).any():
                total[np.bincount(pair, ~np.isnan(column)) == 0] = np.nan
        return result

    def merged(self) -> Rows:
        """Summed over processes."""
        if not self.levels:
            return self
        return Rows(self.node, np.zeros(len(self.node), np.int32), self.columns).combined()

    def by_node(self, name: str, nodes: int, absent: float = 0.0) -> Array:
        """One figure for each node, over all processes."""
        if name not in self.figures():
            raise KeyError(f"there is no metric {name!r}; there are {self.figures()}")
        merged = replace(self, columns={name: self.columns[name]}).merged()
        values = np.full(nodes, absent)
        values[merged.node] = merged.columns[name]
        return values

    def of_rank(self, rank: int | None) -> Rows:
        if rank is None:
            return self
        if "rank" not in self.levels or rank not in self.levels["rank"]:
            raise KeyError(f"there is no rank {rank}")
        return self.take((self.levels["rank"] == rank)[self.process])

    def with_pairs(self, graph: Graph, keys: Array) -> Rows:
        """With a row for each of the sorted ``node * processes + process``, which include ours."""
        node, process = np.divmod(keys, self.processes)
        at = np.searchsorted(keys, self.keys())
        some_row = np.zeros(len(graph), np.intp)
        some_row[self.node] = np.arange(len(self.node))
        columns = {}
        for name, column in self.columns.items():
            if _is_figure(name, column):
                columns[name] = np.full(
                    len(keys), np.nan if str(name).startswith("peak") else 0, column.dtype
                )
            else:
                columns[name] = (
                    graph._attrs[name][node] if name in graph._attrs else column[some_row[node]]
                )
            columns[name][at] = column
        return Rows(node, process, columns, self.levels)

    def keys(self) -> Array:
        return self.node.astype(np.int64) * self.processes + self.process

    def rolled_up(self, graph: Graph, exclusive: list[str]) -> Rows:
        """With rows for all ancestors in a forest, and the inclusive twin of each metric."""
        parent = np.full(len(graph), -1, np.int64)
        parent[graph._edges.head] = graph._edges.tail

        def above(keys: Array) -> Array:
            node, process = np.divmod(keys, self.processes)
            return np.where(parent[node] < 0, -1, parent[node] * self.processes + process)

        keys = new = self.keys()
        while len(new := np.setdiff1d(above(new), np.append(keys, -1))):
            keys = np.sort(np.append(keys, new))
        rows = self.with_pairs(graph, keys)
        parents = above(keys)
        parents = np.where(parents < 0, -1, np.searchsorted(keys, parents))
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

    @classmethod
    def from_pandas(cls, frame: pd.DataFrame, graph: Graph, known: dict[str, Array]) -> Rows:
        """From a GraphFrame's dataframe, which its user may have changed.

        The `known` processes remain, even those without rows.
        """
        import pandas as pd

        index = frame.index
        if index.names[0] != "node":
            raise ValueError("the dataframe must be indexed by 'node'")
        listed = (index.levels[0] if isinstance(index, pd.MultiIndex) else index).tolist()
        if any(getattr(each, "_graph", None) is not graph for each in listed):
            raise ValueError("the dataframe's index holds nodes of another graph")
        node = np.array([each._hatchet_nid for each in listed], np.int32)
        columns = {name: frame[name].to_numpy() for name in frame.columns}
        if not isinstance(index, pd.MultiIndex):
            return cls(node, np.zeros(len(node), np.int32), columns).combined()
        process, firsts = group(*index.codes[1:])
        levels = {
            name: values.to_numpy()[codes[firsts]]
            for name, values, codes in list(zip(index.names, index.levels, index.codes))[1:]
        }
        places = {key: i for i, key in enumerate(zip(*(each.tolist() for each in known.values())))}
        found = [places.get(key, -1) for key in zip(*(each.tolist() for each in levels.values()))]
        if list(levels) == list(known) and -1 not in found:
            process, levels = np.array(found, np.int32)[process], known
        return cls(node[index.codes[0]], process, columns, levels).combined()
