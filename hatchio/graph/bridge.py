"""Handing a graph and its rows to hatchet."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import require
from ..base.objects import many_objects
from .rows import Rows
from .structure import Graph

MOST_PAIRS = 2_000_000


def _every_pair(graph: Graph, rows: Rows) -> Rows:
    """hatchet knows only a `rank` level, and needs a row for each node and rank."""
    pairs = len(graph) * rows.processes
    if rows.levels and pairs > MOST_PAIRS:
        raise ValueError(
            f"hatchet needs a row for each of {len(graph):,} nodes on each of {rows.processes:,} "
            f"ranks, which is past the limit of {MOST_PAIRS:,} rows. to_hatchet(by_rank=False) "
            "sums over the ranks"
        )
    rows = rows.with_pairs(graph, np.arange(pairs)) if pairs > len(rows.node) else rows
    if "source" not in rows.levels:
        return rows
    origins = {
        "source" if name == "source" else "source rank": values[rows.process]
        for name, values in rows.levels.items()
    }
    return Rows(
        rows.node, rows.process, rows.columns | origins, {"rank": np.arange(rows.processes)}
    )


def _nodes(graph: Graph) -> Array:
    frame, node = require("hatchet.frame", "hatchet").Frame, require("hatchet.node", "hatchet").Node
    keys = list(graph._attrs)
    frames = zip(*(values.tolist() for values in graph._attrs.values()))
    with many_objects():
        nodes = [
            node(frame(dict(zip(keys, values))), None, number, depth)
            for number, (values, depth) in enumerate(zip(frames, graph._depth.tolist()))
        ]
        for tail, head in zip(graph._edges.tail.tolist(), graph._edges.head.tolist()):
            nodes[tail].children.append(nodes[head])
            nodes[head].parents.append(nodes[tail])
    return np.fromiter(nodes, object, len(nodes))


def to_hatchet(
    graph: Graph,
    rows: Rows,
    exclusive: list[str],
    inclusive: list[str],
    default: str,
    metadata: dict[str, Any],
) -> Any:
    graphframe = require("hatchet.graphframe", "hatchet")
    rows = _every_pair(graph, rows)
    nodes = _nodes(graph)
    theirs = require("hatchet.graph", "hatchet").Graph(nodes[graph._roots].tolist())
    return graphframe.GraphFrame(
        theirs, rows.to_pandas(nodes), list(exclusive), list(inclusive), default, dict(metadata)
    )
