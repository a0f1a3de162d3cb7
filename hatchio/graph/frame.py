"""The GraphFrame: a graph, and a table indexed by its nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array, add_up, largest
from ..base.text import plural
from . import bridge, difference, printer, reshape, stacks
from .rows import INCLUSIVE, Rows
from .structure import Graph, Node

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class _Row(dict[str, Any]):
    """A row for a filter: as with a Series, by key or by attribute, at a fraction of the cost."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class GraphFrame:
    """A graph with metrics, in hatchet's shape. Each result's ``to_graphframe()`` makes one.

    Attributes
    ----------
    graph
        Has ``roots`` and ``traverse()``. Its nodes have ``frame``, ``parents`` and ``children``.
    dataframe : DataFrame
        Indexed by ``node``, and by ``source`` and ``rank`` where those differ. It holds only the
        pairs that occur. Columns that you add to it work in every method.
    exc_metrics, inc_metrics : list of str
    default_metric : str
    metadata : dict
    """

    def __init__(
        self,
        graph: Graph,
        rows: Rows,
        exclusive: list[str],
        inclusive: list[str],
        metadata: dict[str, Any],
    ) -> None:
        self.graph = graph
        self.exc_metrics, self.inc_metrics = list(exclusive), list(inclusive)
        self.default_metric = "time"
        self.metadata = dict(metadata)
        self._arrays = rows
        self._dataframe: pd.DataFrame | None = None

    @property
    def dataframe(self) -> pd.DataFrame:
        if self._dataframe is None:
            self._dataframe = self._arrays.to_pandas(self.graph._nodes)
        return self._dataframe

    @dataframe.setter
    def dataframe(self, frame: pd.DataFrame) -> None:
        self._dataframe = frame

    def _rows(self) -> Rows:
        """Once the user has had the dataframe, it is the truth."""
        if self._dataframe is None:
            return self._arrays
        return Rows.from_pandas(self._dataframe, self.graph, self._arrays.levels)

    def _like(self, graph: Graph, rows: Rows) -> GraphFrame:
        exclusive, inclusive = (
            [m for m in each if m in rows.columns] for each in (self.exc_metrics, self.inc_metrics)
        )
        frame = GraphFrame(graph, rows, exclusive, inclusive, self.metadata)
        frame.default_metric = self.default_metric
        return frame

    def _inclusive(self, metric: str | None) -> str:
        metric = metric or self.default_metric
        return metric + INCLUSIVE if metric + INCLUSIVE in self.inc_metrics else metric

    def _is_timed(self, metric: str, rank: int | None) -> bool:
        """Whether the edges hold this metric's share for each caller."""
        return self.graph._edges.timed and metric == "time" + INCLUSIVE and rank is None

    def _flows(self, metric: str, rank: int | None) -> tuple[Array, Array]:
        values = np.abs(self._rows().of_rank(rank).by_node(metric, len(self.graph)))
        return values, stacks.edge_values(
            self.graph, np.nan_to_num(values), self._is_timed(metric, rank)
        )

    def tree(
        self,
        *,
        metric: str | Sequence[str] | None = None,
        depth: int | None = None,
        threshold: float = 0.0,
        rank: int | None = None,
        color: bool | None = None,
    ) -> str:
        """The graph as an indented tree, to print or to show in a notebook.

        Each node's subtree is printed once, under its heaviest caller. Other calls to it are
        single lines marked "shared" or "recursive".

        Parameters
        ----------
        metric : str or list of str
            The columns to show; the first orders siblings. By default inclusive and own time.
        depth : int
            How many levels to show.
        threshold : float
            Hide nodes below this share of the first metric's largest value.
        rank : int
            Show one rank, and not the sum over all.
        color : bool
            By default only in a terminal or a notebook.
        """
        if metric is None:
            metric = list(dict.fromkeys([self._inclusive(None), self.default_metric]))
        names = [metric] if isinstance(metric, str) else list(metric)
        rows = self._rows().of_rank(rank)
        present = np.zeros(len(self.graph), bool)
        present[rows.node] = True
        values = {name: rows.by_node(name, len(self.graph)) for name in names}
        signed = "found in" in rows.columns
        timed = self._is_timed(names[0], rank)
        return printer.render(self.graph, values, present, depth, threshold, color, signed, timed)

    def filter(self, keep: Callable[[Any], Any] | str | Any, *, squash: bool = True) -> GraphFrame:
        """The rows that a function of one row, a pandas query or a boolean mask keeps.

        With `squash`, nodes without rows leave the graph and those around them are joined. In a
        hierarchy the inclusive metrics are then summed anew; a call graph keeps the measured ones.
        """
        if callable(keep):
            rows = self._rows()
            levels = {name: values[rows.process] for name, values in rows.levels.items()}
            columns = {"node": self.graph._nodes[rows.node], **levels, **rows.columns}
            cells = zip(*(column.tolist() for column in columns.values()))
            rows = rows.take(np.array([bool(keep(_Row(zip(columns, row)))) for row in cells], bool))
        else:
            frame = self.dataframe
            given: Any = frame.eval(keep, level=1) if isinstance(keep, str) else keep
            if hasattr(given, "reindex") and given.index.names == frame.index.names:
                given = given.reindex(frame.index)
            mask = np.asarray(given)
            if mask.dtype != bool or mask.shape != (len(frame),):
                raise TypeError(
                    "filter takes a function of a row, a pandas query or a boolean mask"
                )
            rows = Rows.from_pandas(frame[mask], self.graph, self._arrays.levels)
        if not squash:
            return self._like(self.graph, rows)
        return self._like(*reshape.squash(self.graph, rows, self.exc_metrics))

    def squash(self) -> GraphFrame:
        """Drop the nodes that have no rows, as :meth:`filter` does by default."""
        return self._like(*reshape.squash(self.graph, self._rows(), self.exc_metrics))

    def groupby(self, by: str | Sequence[str]) -> GraphFrame:
        """A node for each value of a column, such as "file", and the calls between them.

        Exclusive metrics and counts are summed. Inclusive ones overlap, and are left out. I/O is
        always grouped by module too.
        """
        by = [by] if isinstance(by, str) else list(by)
        return self._like(*reshape.grouped(self.graph, self._rows(), by, self.inc_metrics))

    def merge(self) -> GraphFrame:
        """One row for each node: metrics summed over ranks, and peaks at their largest."""
        return self._like(self.graph, self._rows().merged())

    def hot_path(
        self, *, start: Node | None = None, metric: str | None = None, threshold: float = 0.5
    ) -> list[Node]:
        """Follow the heaviest call for as long as it has `threshold` of its caller's value.

        It begins at `start`, or at the heaviest root. In a difference, a change weighs by its size.
        """
        if len(self.graph) == 0:
            return []
        values, carried = self._flows(self._inclusive(metric), None)
        values, roots = np.nan_to_num(values), self.graph._roots
        first = int(roots[values[roots].argmax()]) if start is None else start._hatchet_nid
        return self.graph._nodes[
            stacks.hot_path(self.graph, values, carried, first, threshold)
        ].tolist()

    def load_imbalance(self, *, metric: str | None = None) -> GraphFrame:
        """For each node, how unevenly the ranks share a metric.

        Adds to the merged rows ``METRIC.mean``, ``.max``, ``.imbalance`` (max over mean) and
        ``.slowest`` (the rank with the max). A rank without a row for a node counts as zero.
        """
        metric = metric or self.default_metric
        rows, count = self._rows(), len(self.graph)
        if not rows.levels:
            raise ValueError("load imbalance needs a frame with ranks: read one file for each rank")
        values = np.nan_to_num(rows.columns[metric].astype(float))
        mean, most = (
            add_up(rows.node, values, count) / rows.processes,
            largest(rows.node, values, count),
        )
        slowest = np.zeros(count, np.intp)
        at_most = np.flatnonzero(values == most[rows.node])[::-1]
        slowest[rows.node[at_most]] = rows.process[at_most]
        levels = [each.tolist() for each in rows.levels.values()]
        names = np.fromiter(levels[0] if len(levels) == 1 else zip(*levels), object)
        ratio = np.divide(most, mean, out=np.full(count, np.nan), where=mean > 0)
        merged = rows.merged()
        added = {"mean": mean, "max": most, "imbalance": ratio, "slowest": names[slowest]}
        columns = merged.columns | {
            f"{metric}.{name}": each[merged.node] for name, each in added.items()
        }
        frame = self._like(self.graph, replace(merged, columns=columns))
        frame.default_metric = f"{metric}.imbalance"
        return frame

    def __sub__(self, other: GraphFrame) -> GraphFrame:
        """The change in each metric from `other` to this, over the union of the graphs.

        Functions match by file, name and line; failing that by the ending of their path, and
        by name alone within the file. ``found in`` says "left", "right" or "both".
        """
        if not isinstance(other, GraphFrame):
            return NotImplemented
        return self._like(
            *difference.subtract(self.graph, self._rows(), other.graph, other._rows())
        )

    def plot(
        self,
        *,
        ax: Axes | None = None,
        metric: str | None = None,
        rank: int | None = None,
        depth: int = 100,
    ) -> Axes:
        """A flame graph of an inclusive metric, to `depth` levels.

        A call graph holds no stacks, so there the widths below a function with several callers
        are estimates.
        """
        from ..plot.flame import draw_flame

        metric = self._inclusive(metric)
        boxes = stacks.flame(self.graph, *self._flows(metric, rank), depth, 1e-4)
        attrs = {key: values[boxes.node] for key, values in self.graph._attrs.items()}
        estimated = not self.graph._nested
        return draw_flame(ax, attrs, boxes.depth, boxes.left, boxes.width, metric, estimated)

    def to_hatchet(self, *, by_rank: bool = True, acyclic: bool = False) -> Any:
        """A real ``hatchet.GraphFrame``, of whichever hatchet is installed.

        Parameters
        ----------
        by_rank : bool
            hatchet needs a row for every node on every rank, and past 2,000,000 of them this
            refuses. False sums over the ranks.
        acyclic : bool
            Keep each node under its heaviest caller alone, and start a new root every 200
            levels. Use it where hatchet overflows the stack or takes minutes.
        """
        graph, rows = self.graph, self._rows() if by_rank else self._rows().merged()
        if acyclic:
            graph, rows = reshape.acyclic(graph, rows)
        return bridge.to_hatchet(
            graph, rows, self.exc_metrics, self.inc_metrics, self.default_metric, self.metadata
        )

    def __len__(self) -> int:
        return len(self._arrays.node if self._dataframe is None else self._dataframe)

    def _overview(self) -> tuple[str, Any]:
        title = f"GraphFrame: {plural(len(self.graph), 'node')}, {plural(len(self), 'row')}"
        return title, self.tree(depth=4, threshold=0.05, color=False)

    def __repr__(self) -> str:
        return "\n".join(self._overview())

    def _repr_html_(self) -> str:
        title, tree = self._overview()
        return f"<strong>{title}</strong>{tree._repr_html_()}"
