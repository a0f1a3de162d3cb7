"""A graph held as arrays of node numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, group, sort_order, unsort
from ..base.objects import cached
from ..base.storing import Storable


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


@dataclass
class Edges(Storable):
    """Each edge leads from the node `tail` to the node `head`."""

    tail: Array
    head: Array


def starts_of(tails: Array, count: int) -> Array:
    """Where each of `count` nodes' edges begin, in edges sorted by tail; and then their number."""
    return np.concatenate([[0], np.cumsum(np.bincount(tails, minlength=count))])


def find_roots(starts: Array, heads: Array, roots: Array, merit: Array) -> Array:
    """The given roots, and the node of most `merit` in each cycle that they do not reach.

    Walks that begin at the best unreached nodes end with one in such a cycle. Taken in reverse,
    a beginning that is still unreached is in another.
    """
    reached = _core.walk(starts, heads, roots)[1] >= 0
    if reached.all():
        return roots
    rest = np.flatnonzero(~reached)
    rest = rest[np.argsort(-merit[rest], kind="stable")]
    beginnings = rest[_core.walk(starts, heads, np.append(roots, rest))[1][rest] == 0][::-1]
    needed = _core.walk(starts, heads, np.append(roots, beginnings))[1][beginnings] == 0
    return np.sort(np.append(roots, beginnings[needed]))


@dataclass(eq=False)
class Topology(Storable):
    """Nodes that are all reachable from the roots, numbered in the order of a depth-first walk.

    `attrs` holds what identifies each node. A `nested` topology is a forest in which inclusive
    values are sums over subtrees. `shared_parent` is the one spanning tree of all the frames that
    ``unify`` put on this graph.
    """

    attrs: dict[str, Array]
    edges: Edges
    roots: Array
    depth: Array
    nested: bool
    shared_parent: Array | None = None

    def __len__(self) -> int:
        return len(self.depth)

    @cached
    def starts(self) -> Array:
        """Where each node's edges begin, and then their number."""
        return starts_of(self.edges.tail, len(self))

    @cached
    def parent(self) -> Array:
        """Each node's parent in a forest, or -1."""
        parent = np.full(len(self), -1, np.int32)
        parent[self.edges.head] = self.edges.tail
        return parent

    @cached
    def _reversed(self) -> tuple[Array, Array]:
        return starts_of(self.edges.head, len(self)), self.edges.tail[sort_order(self.edges.head)]

    def children_of(self, node: int) -> Array:
        return self.edges.head[self.starts[node] : self.starts[node + 1]]

    def parents_of(self, node: int) -> Array:
        starts, parents = self._reversed
        return parents[starts[node] : starts[node + 1]]

    def spanning(self, weight: Array) -> tuple[Array, Array]:
        """A tree of the heaviest edges: its nodes with parents first, and each node's parent."""
        return _core.span(self.starts, self.edges.head, self.roots, weight)

    def walk(self, roots: Array, *, postorder: bool) -> Array:
        """All the nodes that the roots reach, depth first and each once."""
        nodes, depth = _core.walk(self.starts, self.edges.head, roots)
        return nodes[_postorder(depth[nodes])] if postorder else nodes

    def find_edges(self, tail: Array, head: Array) -> Array:
        """The number of the edge between each pair of nodes, or -1."""
        if len(self.edges.head) == 0:
            return np.full(len(tail), -1)
        keys = self.edges.tail.astype(np.int64) * len(self) + self.edges.head
        order = sort_order(keys)
        wanted = tail.astype(np.int64) * len(self) + head
        nearest = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
        return np.where((keys[nearest] == wanted) & (tail >= 0) & (head >= 0), nearest, -1)


def _frame_order(attrs: dict[str, Array]) -> Array:
    """The order of nodes by their attributes. Text is compared only where it breaks a tie."""
    rank = np.zeros(len(attrs["name"]), np.int32)
    for key in sorted(attrs):
        tied = np.flatnonzero(np.bincount(rank)[rank] > 1)
        if len(tied) == 0:
            break
        codes = np.zeros(len(rank), np.int64)
        codes[tied] = sorted_codes(attrs[key][tied])
        rank = group(rank, codes)[0]
    return sort_order(rank)


def connect(
    attrs: dict[str, Array],
    edges: Edges,
    roots: Array | None = None,
    *,
    merit: Array | None = None,
    in_frame_order: bool = False,
    nested: bool = False,
) -> tuple[Topology, Array]:
    """Build a topology. Returns it, and the number that each given node has in it.

    Nodes are numbered as hatchet numbers them: depth first, siblings sorted by frame. A node
    that no other calls is a root, as are the `roots` and, by `merit`, one node in each cycle
    that is otherwise out of reach. Parallel edges become one.
    """
    count = len(attrs["name"])
    by_frame = np.arange(count) if in_frame_order else _frame_order(attrs)
    place = np.empty(count, np.int32)
    place[by_frame] = np.arange(count)
    tail, head = place[edges.tail], place[edges.head]
    firsts = group(tail, head)[1]
    tail, head = tail[firsts], head[firsts]

    is_root = np.ones(count, bool)
    is_root[head[tail != head]] = False
    if roots is not None:
        is_root[place[roots]] = True
    starts = starts_of(tail, count)
    merit = np.zeros(count) if merit is None else np.nan_to_num(merit[by_frame])
    roots = find_roots(starts, head, np.flatnonzero(is_root), merit)

    order, depth = _core.walk(starts, head, roots)
    depth[roots] = 0
    number = np.empty(count, np.int32)
    number[order] = np.arange(count)
    moved = sort_order(number[tail])
    edges = Edges(number[tail[moved]], number[head[moved]])
    given = by_frame[order]
    attrs = {key: values[given] for key, values in attrs.items()}
    return Topology(attrs, edges, number[roots], depth[order], nested), number[place]


def forest(
    attrs: dict[str, Array], parent: Array, *, nested: bool = True
) -> tuple[Topology, Array]:
    """Build a topology as `connect` does, from each node's parent or -1."""
    children = np.flatnonzero(parent >= 0)
    return connect(attrs, Edges(parent[children], children), nested=nested)


def merge_paths(parent: Array, label: Array) -> tuple[Array, Array, Array]:
    """Merge the nodes of a forest that have the same labels on their way from a root.

    Parents come before their children. Returns the path of each node, and for each path its first
    node and its parent path.
    """
    firsts, path = _core.paths(parent, label)
    return path, firsts, follow(path, parent[firsts])


def follow(table: Array, numbers: Array) -> Array:
    """``table[numbers]``, where -1 stays -1."""
    return np.append(table, np.array(-1, table.dtype))[numbers]


def renumbered(links: Array, order: Array) -> Array:
    """Links between items, such as each one's parent or -1, after the items are put in `order`."""
    return follow(unsort(order, np.arange(len(order), dtype=np.int32)), links[order])


def _postorder(depth: Array) -> Array:
    """The postorder of a forest, from the depths of its nodes in preorder."""
    steps = np.arange(len(depth))
    # A node's parent is the last one before it that is one level up.
    keys = depth.astype(np.int64) * len(depth) + steps
    ranked = np.sort(keys)
    parent = ranked[np.searchsorted(ranked, keys - len(depth)) - 1] % max(len(depth), 1)
    sizes = _core.subtree_sums(np.where(depth > 0, parent, -1), np.ones(len(depth), np.int64))
    return np.argsort(steps + sizes - depth)
