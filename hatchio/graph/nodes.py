"""The objects that stand for a topology and its numbers, in hatchet's shape."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..base.arrays import Array
from ..base.errors import check_choice
from ..base.objects import cached, many_objects
from ..base.released import respell_mpiio
from ..base.storing import State, Stored
from .topology import Topology, forest, texts


class Frame(dict[str, Any]):
    """What identifies a node: ``name`` and ``type``, and ``file`` and ``line`` for a function."""

    @property
    def attrs(self) -> dict[str, Any]:
        return self

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(sorted(self.items())))

    def __reduce__(self) -> tuple[Any, ...]:
        """It is stored as the frame of a lone node, since this class has no public name."""
        lone = forest({key: texts([value]) for key, value in self.items()}, np.array([-1]))[0]
        return getattr, (Graph(lone).roots[0], "frame")


class HatchetShaped(Stored):
    """The base of GraphFrame, Graph and Node, which points to hatchet for the names they lack."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            message += ". If hatchet has it, to_hatchet() gives a frame of hatchet's"
            raise AttributeError(message, name=name, obj=self)


class Node(HatchetShaped):
    """A node of a graph, with hatchet's ``frame``, ``parents`` and ``children``."""

    __slots__ = ("_graph", "_hatchet_nid")

    def __init__(self, graph: Graph, number: int) -> None:
        self._graph = graph
        self._hatchet_nid = number

    @property
    def frame(self) -> Frame:
        attrs = self._graph._topology.attrs
        return Frame({key: values.item(self._hatchet_nid) for key, values in attrs.items()})

    @property
    def children(self) -> list[Node]:
        return self._graph._nodes[self._graph._topology.children_of(self._hatchet_nid)].tolist()

    @property
    def parents(self) -> list[Node]:
        return self._graph._nodes[self._graph._topology.parents_of(self._hatchet_nid)].tolist()

    def traverse(self, *, order: str = "pre") -> Iterator[Node]:
        """This node and all that it reaches, depth first and each once."""
        return self._graph._traverse(np.array([self._hatchet_nid]), order)

    def __eq__(self, other: object) -> bool:
        """A node equals its twin in a deep copy, so that their tables align."""
        if not isinstance(other, Node) or self._hatchet_nid != other._hatchet_nid:
            return False
        return self._graph._topology is other._graph._topology

    def __hash__(self) -> int:
        return self._hatchet_nid

    def __lt__(self, other: Node) -> bool:
        return self._hatchet_nid < other._hatchet_nid

    def __repr__(self) -> str:
        return f"Node({dict(self.frame)!r})"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _state(self) -> State:
        return {"graph": self._graph, "number": self._hatchet_nid}

    def _restore(self, state: State) -> None:
        self._graph, self._hatchet_nid = state["graph"], state["number"]


class Graph(HatchetShaped):
    """Nodes that are all reachable from ``roots``, numbered in the order of ``traverse()``."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology

    @cached
    def _nodes(self) -> Array:
        with many_objects():
            made = map(Node, itertools.repeat(self), range(len(self)))
            return np.fromiter(made, object, len(self))

    def _traverse(self, roots: Array, order: str) -> Iterator[Node]:
        check_choice("order", order, ("pre", "post"))
        return iter(self._nodes[self._topology.walk(roots, postorder=order == "post")].tolist())

    @property
    def roots(self) -> list[Node]:
        return self._nodes[self._topology.roots].tolist()

    def traverse(self, *, order: str = "pre") -> Iterator[Node]:
        """Every node once, depth first. `order` is "pre" or "post"."""
        return self._traverse(self._topology.roots, order)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """It never changes, and a copied DataFrame keeps the same nodes."""
        return self

    def __len__(self) -> int:
        return len(self._topology)

    def __repr__(self) -> str:
        edges, roots = len(self._topology.edges.head), len(self._topology.roots)
        return f"<Graph of {len(self)} nodes, {edges} edges, {roots} roots>"

    def _state(self) -> State:
        return self._topology.state()

    def _restore(self, state: State) -> None:
        self._topology = Topology.from_state(state)
        self._is_respelled = respell_mpiio(self._topology.attrs)
        # Earlier releases stored times on the edges, which a frame converts when it is loaded.
        self._stored_edges = edges = state["edges"]
        if edges.get("weight") is not None:
            self._topology.shared_parent = self._topology.spanning(edges["weight"])[1]


def topology_of(graph: Graph) -> Topology:
    return graph._topology


def nodes_of(graph: Graph) -> Array:
    """The graph's nodes by number, as an array of objects."""
    return graph._nodes


def numbers_of(nodes: Sequence[Any], graph: Graph) -> Array:
    graphs = {getattr(node, "_graph", None) for node in nodes}
    if any(getattr(each, "_topology", None) is not graph._topology for each in graphs):
        raise ValueError("the dataframe's index holds nodes of another graph")
    return np.array([node._hatchet_nid for node in nodes], np.int32)


def find_node(node: Node, graph: Graph) -> Array:
    """The number of a node; for one of another graph, the numbers of those with its frame."""
    if node._graph._topology is graph._topology:
        return np.array([node._hatchet_nid])
    attrs, is_same = graph._topology.attrs, np.ones(len(graph), bool)
    for key, value in node.frame.items():
        is_same &= key in attrs and attrs[key] == value
    if not is_same.any():
        raise KeyError(f"this frame has no {node!r}")
    return np.flatnonzero(is_same)
