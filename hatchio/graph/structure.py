"""A graph held as arrays, and the Node objects that stand for its numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group, sort_order
from ..base.caching import cached
from ..base.errors import check_choice
from ..base.objects import many_objects


def sorted_codes(values: Array) -> Array:
    """Integers that sort as the values do."""
    if values.dtype.kind != "O":
        return values
    listed = values.tolist()
    places = {value: place for place, value in enumerate(sorted(set(listed)))}
    return np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))


def texts(values: Any, count: int | None = None) -> Array:
    """An object array of strings: the given ones, or one repeated."""
    array = np.empty(len(values) if count is None else count, object)
    array[:] = values
    return array


class Frame(dict[str, Any]):
    """What identifies a node: ``name`` and ``type``, and ``file`` and ``line`` for a function."""

    @property
    def attrs(self) -> dict[str, Any]:
        return self

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(sorted(self.items())))


class Node:
    """A node of a graph, with hatchet's ``frame``, ``parents`` and ``children``."""

    __slots__ = ("_graph", "_hatchet_nid")

    def __init__(self, graph: Graph, number: int) -> None:
        self._graph = graph
        self._hatchet_nid = number

    @property
    def frame(self) -> Frame:
        return Frame(
            {key: values.item(self._hatchet_nid) for key, values in self._graph._attrs.items()}
        )

    @property
    def children(self) -> list[Node]:
        return self._graph._nodes[self._graph._children_of(self._hatchet_nid)].tolist()

    @property
    def parents(self) -> list[Node]:
        starts, parents = self._graph._reversed
        return self._graph._nodes[
            parents[starts[self._hatchet_nid] : starts[self._hatchet_nid + 1]]
        ].tolist()

    def traverse(self, *, order: str = "pre") -> Iterator[Node]:
        """This node and all that it reaches, depth first and each once."""
        return self._graph._traverse(np.array([self._hatchet_nid]), order)

    def __lt__(self, other: Node) -> bool:
        return self._hatchet_nid < other._hatchet_nid

    def __repr__(self) -> str:
        return f"Node({dict(self.frame)!r})"


@dataclass
class Edges:
    """`weight` ranks the callers of a node. `timed` says that it is measured seconds."""

    tail: Array
    head: Array
    weight: Array | None = None
    timed: bool = False


def starts_of(tails: Array, count: int) -> Array:
    return np.concatenate([[0], np.cumsum(np.bincount(tails, minlength=count))])


def _cover(starts: Array, heads: Array, roots: Array, merit: Array) -> Array:
    """Add the best member of each cycle that nothing else reaches.

    Walks that begin at the best unreached nodes end with one in such a cycle. Taken in reverse,
    a beginning that is still unreached is in another.
    """
    reached = _core.walk(starts, heads, roots, None)[1] >= 0
    if reached.all():
        return roots
    rest = np.flatnonzero(~reached)
    rest = rest[np.argsort(-merit[rest], kind="stable")]
    beginnings = rest[_core.walk(starts, heads, np.append(roots, rest), None)[1][rest] == 0][::-1]
    needed = _core.walk(starts, heads, np.append(roots, beginnings), None)[1][beginnings] == 0
    return np.sort(np.append(roots, beginnings[needed]))


class Graph:
    """Nodes that are all reachable from ``roots``, numbered in the order of ``traverse()``."""

    def __init__(
        self, attrs: dict[str, Array], edges: Edges, roots: Array, depth: Array, nested: bool
    ) -> None:
        self._attrs, self._edges, self._roots, self._depth = attrs, edges, roots, depth
        self._starts = starts_of(edges.tail, len(depth))
        self._nested = nested  # a forest in which inclusive values are sums over subtrees

    @classmethod
    def _build(
        cls,
        attrs: dict[str, Array],
        edges: Edges,
        roots: Array | None = None,
        *,
        merit: Array | None = None,
        in_frame_order: bool = False,
        nested: bool = False,
    ) -> tuple[Graph, Array]:
        """The graph, and the number that each given node has in it.

        Nodes are numbered as hatchet numbers them: depth first, siblings sorted by frame. A node
        that no other calls is a root, as are the `roots` and, by `merit`, one node in each cycle
        that is otherwise out of reach. Parallel edges are summed.
        """
        count = len(attrs["name"])
        by_frame = (
            np.arange(count)
            if in_frame_order
            else sort_order(*(sorted_codes(attrs[key]) for key in sorted(attrs)))
        )
        place = np.empty(count, np.int32)
        place[by_frame] = np.arange(count)
        tail, head = place[edges.tail], place[edges.head]
        edge, firsts = group(tail, head)
        tail, head = tail[firsts], head[firsts]
        is_root = np.ones(count, bool)
        is_root[head[tail != head]] = False
        if roots is not None:
            is_root[place[roots]] = True
        starts = starts_of(tail, count)
        merit = np.zeros(count) if merit is None else np.nan_to_num(merit[by_frame])
        roots = _cover(starts, head, np.flatnonzero(is_root), merit)
        order, depth = _core.walk(starts, head, roots, None)
        depth[roots] = 0
        number = np.empty(count, np.int32)
        number[order] = np.arange(count)
        moved = sort_order(number[tail])
        weight = None if edges.weight is None else add_up(edge, edges.weight, len(firsts))[moved]
        edges = Edges(number[tail[moved]], number[head[moved]], weight, edges.timed)
        attrs = {key: values[by_frame[order]] for key, values in attrs.items()}
        return cls(attrs, edges, number[roots], depth[order], nested), number[place]

    @classmethod
    def _forest(
        cls, attrs: dict[str, Array], parent: Array, nested: bool = True
    ) -> tuple[Graph, Array]:
        children = np.flatnonzero(parent >= 0)
        return cls._build(attrs, Edges(parent[children], children), nested=nested)

    @cached
    def _nodes(self) -> Array:
        with many_objects():
            return np.fromiter(
                map(Node, itertools.repeat(self), range(len(self))), object, len(self)
            )

    @cached
    def _reversed(self) -> tuple[Array, Array]:
        return starts_of(self._edges.head, len(self)), self._edges.tail[
            sort_order(self._edges.head)
        ]

    def _children_of(self, node: int) -> Array:
        return self._edges.head[self._starts[node] : self._starts[node + 1]]

    @cached
    def _spanning(self) -> tuple[Array, Array]:
        """Each node under its heaviest caller: the nodes with parents first, and their parents."""
        weight = self._edges.weight
        weight = np.zeros(len(self._edges.head)) if weight is None else weight
        return _core.walk(self._starts, self._edges.head, self._roots, weight)

    def _traverse(self, roots: Array, order: str) -> Iterator[Node]:
        check_choice("order", order, ("pre", "post"))
        nodes, depth = _core.walk(self._starts, self._edges.head, roots, None)
        if order == "post":
            nodes = nodes[_postorder(depth[nodes])]
        return iter(self._nodes[nodes].tolist())

    @property
    def roots(self) -> list[Node]:
        return self._nodes[self._roots].tolist()

    def traverse(self, *, order: str = "pre") -> Iterator[Node]:
        """Every node once, depth first. `order` is "pre" or "post"."""
        return self._traverse(self._roots, order)

    def __deepcopy__(self, memo: dict[int, Any]) -> Graph:
        """It never changes, and a copied DataFrame keeps the same nodes."""
        return self

    def __len__(self) -> int:
        return len(self._depth)

    def __repr__(self) -> str:
        return (
            f"<Graph of {len(self)} nodes, {len(self._edges.head)} edges, {len(self._roots)} roots>"
        )


def _postorder(depth: Array) -> Array:
    """From the depths of a forest's nodes in preorder."""
    steps = np.arange(len(depth))
    # A node's parent is the last one before it that is one level up.
    keys = depth.astype(np.int64) * len(depth) + steps
    ranked = np.sort(keys)
    parent = ranked[np.searchsorted(ranked, keys - len(depth)) - 1] % max(len(depth), 1)
    sizes = _core.subtree_sums(np.where(depth > 0, parent, -1), np.ones(len(depth), np.int64))
    return np.argsort(steps + sizes - depth)


def tree_depths(parent: Array) -> tuple[Array, Array]:
    """The depth and the root of each node of a forest, by pointer doubling."""
    top = np.where(parent < 0, np.arange(len(parent)), parent)
    depth = (parent >= 0).astype(np.int64)
    while (top[top] != top).any():
        depth, top = depth + depth[top], top[top]
    return depth, top
