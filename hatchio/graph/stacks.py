"""Call stacks estimated from a graph: the boxes of a flame graph, and the hot path."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, add_up, spans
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
    weight = np.ones(len(edges.head)) if edges.weight is None else np.maximum(edges.weight, 1e-100)
    weight = np.where(edges.tail == edges.head, 0.0, weight)
    weight[values[edges.tail] == 0] *= (
        1e-12  # an unmeasured caller counts only if it is the only one
    )
    total = add_up(edges.head, weight, len(graph))[edges.head]
    return values[edges.head] * np.divide(weight, total, out=np.zeros(len(weight)), where=total > 0)


def _outermost_part(graph: Graph, inclusive: Array, carried: Array) -> Array:
    """How much of each edge belongs to the outermost call of a root that is called again.

    Such a root's edges add up to more than its value: `exec` runs the script, and within that
    each imported module. The heaviest are taken to be the outermost.
    """
    is_root = np.zeros(len(graph), bool)
    is_root[graph._roots] = True
    tail = graph._edges.tail
    edges = np.flatnonzero(is_root[tail])
    edges = edges[np.lexsort((-carried[edges], tail[edges]))]
    before = np.cumsum(carried[edges]) - carried[edges]
    before -= before[np.searchsorted(tail[edges], tail[edges])]
    outermost = np.zeros(len(carried))
    outermost[edges] = np.clip(inclusive[tail[edges]] - before, 0, carried[edges])
    return outermost


def flame(graph: Graph, inclusive: Array, carried: Array, depth: int, finest: float) -> Boxes:
    """Lay out the stacks level by level. `carried` is the value of each edge.

    A box gets the share of its parent's width that its edge has of the parent's whole value.
    Recursion is not unrolled, and boxes below `finest` of the whole are left out.
    """
    tail, head = graph._edges.tail, graph._edges.head
    carried = np.where(tail != head, carried, 0.0)
    inclusive = np.where(inclusive > 0, inclusive, add_up(tail, carried, len(graph)))
    outermost = carried if graph._nested else _outermost_part(graph, inclusive, carried)
    top = tree_depths(graph._spanning[1])[1]
    # A root that another root's tree calls too is drawn there for that part.
    elsewhere = add_up(head, np.where(top[tail] != top[head], carried, 0.0), len(graph))
    inner = carried - outermost
    has_inner = add_up(tail, inner, len(graph)) > finest * inclusive
    node = graph._roots
    width = np.maximum(inclusive - elsewhere, 0)[node]
    smallest = width.sum() * finest
    parent, left = np.zeros(len(node), np.intp), np.zeros(1)
    root = np.full(len(node), -1)
    levels: list[tuple[Array, Array, Array, Array]] = []
    while len(levels) < depth:
        order = np.lexsort((-width, parent))
        order = order[width[order] > smallest]
        if len(order) == 0:
            break
        node, width, parent = node[order], width[order], parent[order]
        root = root[parent] if levels else node
        before = np.cumsum(width) - width
        left = left[parent] + before - before[np.searchsorted(parent, parent)]
        levels.append((node, parent, left, width))

        counts = graph._starts[node + 1] - graph._starts[node]
        edge, parent = spans(graph._starts[node], counts), np.repeat(np.arange(len(node)), counts)
        again = node == root
        value = np.where(
            again[parent], (inner if len(levels) > 1 else outermost)[edge], carried[edge]
        )
        value[(head[edge] == root[parent]) & ~has_inner[head[edge]]] = 0
        ancestor = parent
        for nodes, parents, _, _ in [] if graph._nested else reversed(levels[1:]):
            value[nodes[ancestor] == head[edge]] = 0
            ancestor = parents[ancestor]
        whole = np.maximum(inclusive[node], add_up(parent, value, len(node)))
        node, width = head[edge], width[parent] * value / np.where(whole > 0, whole, 1)[parent]
    if not levels:
        return Boxes(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0))
    nodes, _, lefts, widths = map(np.concatenate, zip(*levels))
    depths = np.repeat(np.arange(len(levels)), [len(level[0]) for level in levels])
    return Boxes(nodes, depths, lefts, widths)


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
