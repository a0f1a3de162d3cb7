"""Call stacks estimated from a graph: the boxes of a flame graph, and the hot path."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._arrays import Array, add_up, spans
from .structure import Graph, tree_depths


class Boxes(NamedTuple):
    node: Array
    depth: Array
    left: Array
    width: Array


def edge_values(graph: Graph, values: Array, timed: bool) -> Array:
    """Share each node's value among its callers, in proportion to the edges' weights."""
    edges = graph._edges
    if timed and edges.weight is not None:
        return np.clip(edges.weight, 0, values[edges.head])
    weight = np.ones(len(edges.head)) if edges.weight is None else np.maximum(edges.weight, 1e-300)
    weight = np.where(edges.tail == edges.head, 0.0, weight)
    total = add_up(edges.head, weight, len(graph))[edges.head]
    return values[edges.head] * np.divide(weight, total, out=np.zeros(len(weight)), where=total > 0)


def flame(graph: Graph, inclusive: Array, carried: Array, depth: int, finest: float) -> Boxes:
    """Lay out the stacks level by level. `carried` is the value of each edge.

    A box gets the share of its parent's width that its edge has of the parent's whole value. A
    function is not drawn inside itself, and boxes below `finest` of the whole are left out.
    """
    tail, head = graph._edges.tail, graph._edges.head
    top = tree_depths(graph._spanning[1])[1]
    # A root that another root's tree calls too is drawn there for that part.
    elsewhere = add_up(head, np.where(top[tail] != top[head], carried, 0.0), len(graph))
    outgoing = add_up(tail, np.where(tail != head, carried, 0.0), len(graph))
    inclusive = np.where(np.isnan(inclusive), outgoing, inclusive)
    node = graph._roots
    width = np.maximum(inclusive - elsewhere, 0)[node]
    smallest = width.sum() * finest
    parent, left = np.zeros(len(node), np.intp), np.zeros(1)
    levels: list[tuple[Array, Array, Array, Array]] = []
    while len(levels) < depth:
        order = np.lexsort((-width, parent))
        order = order[width[order] > smallest]
        if len(order) == 0:
            break
        node, width, parent = node[order], width[order], parent[order]
        before = np.cumsum(width) - width
        left = left[parent] + before - before[np.searchsorted(parent, parent)]
        levels.append((node, parent, left, width))

        counts = graph._starts[node + 1] - graph._starts[node]
        edge, parent = spans(graph._starts[node], counts), np.repeat(np.arange(len(node)), counts)
        value, ancestor = carried[edge], parent
        for nodes, parents, _, _ in [] if graph._nested else reversed(levels):
            value = np.where(nodes[ancestor] == head[edge], 0.0, value)
            ancestor = parents[ancestor]
        whole = np.maximum(inclusive[node], add_up(parent, value, len(node)))
        node, width = head[edge], width[parent] * value / np.where(whole > 0, whole, 1)[parent]
    if not levels:
        return Boxes(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0))
    nodes, _, lefts, widths = map(np.concatenate, zip(*levels))
    return Boxes(
        nodes, np.repeat(np.arange(len(levels)), [len(level[0]) for level in levels]), lefts, widths
    )


def hot_path(
    graph: Graph, values: Array, carried: Array, start: int, threshold: float
) -> list[int]:
    heads, starts, carries = graph._edges.head.tolist(), graph._starts.tolist(), carried.tolist()
    path = {start: None}
    node, value = start, values[start]
    while True:
        onward = [e for e in range(starts[node], starts[node + 1]) if heads[e] not in path]
        best = max(onward, key=carries.__getitem__, default=None)
        if best is None or carries[best] <= 0 or carries[best] < threshold * value:
            return list(path)
        node = heads[best]
        path[node], value = None, values[node]
