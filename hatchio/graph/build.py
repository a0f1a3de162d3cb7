"""GraphFrames from hierarchies: forests whose inclusive values are sums over subtrees."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up
from .frame import GraphFrame
from .rows import INCLUSIVE, Rows
from .structure import Graph, texts


def hierarchy(
    attrs: dict[str, Array],
    parent: Array,
    rows: Rows,
    exclusive: list[str],
    metadata: dict[str, Any],
) -> GraphFrame:
    """`rows` hold the exclusive metrics of the nodes, and may repeat a node and process."""
    graph, number = Graph._forest(attrs, parent)
    rows = replace(rows, node=number[rows.node]).combined().rolled_up(graph, exclusive)
    labels = {key: values[rows.node] for key, values in graph._attrs.items()}
    inclusive = [name + INCLUSIVE for name in exclusive]
    paired = {name: rows.columns[name] for pair in zip(exclusive, inclusive) for name in pair}
    return GraphFrame(
        graph, replace(rows, columns=labels | paired | rows.columns), exclusive, inclusive, metadata
    )


def of_calls(
    parent: Array,
    label: Array,
    names: Array,
    kind: str,
    process: Array,
    levels: dict[str, Array],
    inclusive: dict[str, Array],
    exclusive: dict[str, Array],
    others: dict[str, Array],
    metadata: dict[str, Any],
) -> GraphFrame:
    """Merge the calls that have the same labels on their way from a root.

    A parent comes before its children. Each call has its `inclusive` and `exclusive` metrics and
    `others`, such as peaks. Without "calls" among those, each counts once.
    """
    firsts, path = _core.paths(parent, label)
    parents = np.where(parent[firsts] < 0, -1, path[parent[firsts]])
    own = {name: values - add_up(parent, values, len(parent)) for name, values in inclusive.items()}
    # The children of one call overlap if threads made them, but its own time is never negative.
    own["time"] = np.maximum(own["time"], 0)
    columns = own | exclusive | {"calls": np.ones(len(parent), np.int64)} | others
    attrs = {"name": names[label[firsts]], "type": texts(kind, len(firsts))}
    return hierarchy(
        attrs, parents, Rows(path, process, columns, levels), [*own, *exclusive], metadata
    )
