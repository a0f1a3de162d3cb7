"""New graphs from a GraphFrame: squashed, grouped, or made acyclic."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import _core
from ..base.arrays import Array, group
from .rows import INCLUSIVE, Rows
from .structure import Edges, Graph, sorted_codes, starts_of, texts, tree_depths

HATCHET_DEPTH = 200  # hatchet recurses, with several Python frames for each level


def frame_codes(attrs: dict[str, Array]) -> Array:
    """Equal for nodes with equal frames."""
    return group(*map(sorted_codes, attrs.values()))[0]


def merge_equal_paths(attrs: dict[str, Array], parent: Array) -> tuple[Graph, Array]:
    """A forest in which no siblings have equal frames, and each given node's number in it."""
    firsts, path = _core.paths(parent, frame_codes(attrs))
    parents = np.where(parent[firsts] < 0, -1, path[parent[firsts]])
    graph, number = Graph._forest({key: values[firsts] for key, values in attrs.items()}, parents)
    return graph, number[path]


def _weights_of(graph: Graph, tail: Array, head: Array) -> Array | None:
    """An edge that bypasses dropped nodes has no weight of its own, and gets none."""
    edges = graph._edges
    if edges.weight is None or len(edges.head) == 0:
        return None
    keys = edges.tail.astype(np.int64) * len(graph) + edges.head
    order = np.argsort(keys)
    wanted = tail.astype(np.int64) * len(graph) + head
    at = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[at] == wanted, edges.weight[at], 0.0)


def squash(graph: Graph, rows: Rows, exclusive: list[str]) -> tuple[Graph, Rows]:
    """Drop the nodes without rows, and join those around them."""
    kept = np.zeros(len(graph), bool)
    kept[rows.node] = True
    place = np.cumsum(kept) - 1
    attrs = {key: values[kept] for key, values in graph._attrs.items()}
    tail, head = _core.bypass(graph._starts, graph._edges.head, kept).reshape(-1, 2).T
    if graph._nested:
        parent = np.full(kept.sum(), -1)
        parent[place[head]] = place[tail]
        graph, number = merge_equal_paths(attrs, parent)
        rows = replace(rows, node=number[place[rows.node]]).combined()
        summed = [
            name for name in exclusive if name in rows.columns and name + INCLUSIVE in rows.columns
        ]
        whole = rows.rolled_up(graph, summed)
        return graph, whole.take(np.searchsorted(whole.keys(), rows.keys()))
    # The kept nodes that a root reaches through dropped ones alone take its place.
    through = ~kept[graph._edges.tail]
    starts = starts_of(graph._edges.tail[through], len(graph))
    reached = _core.walk(starts, graph._edges.head[through], graph._roots, None)[0]
    edges = Edges(place[tail], place[head], _weights_of(graph, tail, head))
    graph, number = Graph._build(attrs, edges, place[reached[kept[reached]]])
    return graph, replace(rows, node=number[place[rows.node]]).combined()


def grouped(graph: Graph, rows: Rows, by: list[str], inclusive: list[str]) -> tuple[Graph, Rows]:
    import pandas as pd

    available = rows.columns | {name: values[rows.process] for name, values in rows.levels.items()}
    if missing := [name for name in by if name not in available]:
        raise KeyError(f"there is no column {missing[0]!r}; there are {list(available)}")
    if "module" in graph._attrs and "module" not in by:  # modules see the same bytes
        by = ["module", *by]
    keys = {name: available[name] for name in by}
    member, firsts = group(*(pd.factorize(values)[0] for values in keys.values()))
    names = texts(
        [", ".join(map(str, key)) for key in zip(*(v[firsts].tolist() for v in keys.values()))]
    )
    of_node = np.full(len(graph), -1)
    of_node[rows.node] = member
    tail, head = of_node[graph._edges.tail], of_node[graph._edges.head]
    # Edges mean something only if each node lies in one group.
    between = (
        (tail != head) & (tail >= 0) & (head >= 0) & np.array_equal(of_node[rows.node], member)
    )
    weight = None if graph._edges.weight is None else graph._edges.weight[between]
    roots = of_node[graph._roots]
    attrs = {"name": names, "type": texts(", ".join(by), len(names))}
    new_graph, number = Graph._build(
        attrs, Edges(tail[between], head[between], weight), roots[roots >= 0]
    )
    figures = {name: rows.columns[name] for name in rows.figures() if name not in (*inclusive, *by)}
    rows = Rows(number[member], rows.process, figures, rows.levels).combined()
    given = np.argsort(number)[rows.node]
    labels = {
        name: values[firsts][given] for name, values in keys.items() if name not in rows.levels
    }
    return new_graph, replace(rows, columns=labels | {"name": names[given]} | rows.columns)


def acyclic(graph: Graph, rows: Rows) -> tuple[Graph, Rows]:
    """Each node under its heaviest caller alone, and a new root wherever that grows too deep."""
    parent = graph._spanning[1]
    depth = tree_depths(parent)[0]
    graph, number = Graph._forest(
        graph._attrs, np.where(depth % HATCHET_DEPTH == 0, -1, parent), False
    )
    return graph, replace(rows, node=number[rows.node]).combined()
