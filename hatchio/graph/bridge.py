"""Handing a graph and its rows to hatchet."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import check_choice, require, warn
from ..base.objects import cached, many_objects
from .model import GraphModel
from .reshape import acyclic
from .table import NodeRows
from .topology import Topology


def _by_rank(rows: NodeRows) -> NodeRows:
    """The rows with their processes numbered as ranks, since hatchet knows no `source` level."""
    if "source" not in rows.levels:
        return rows
    levels = rows.level_columns()
    origins = {"source rank" if name == "rank" else name: levels[name] for name in levels}
    return replace(rows, columns=rows.columns | origins, levels={"rank": np.arange(rows.processes)})


class _PickledCall:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class _FlatGraph:
    """Unpickles as a list of hatchet's own nodes, which are first made and then linked.

    hatchet's ``filter`` pickles nodes in worker processes. Following their links overflows the
    stack on all but small graphs, and the parent then waits for the dead workers forever.
    """

    def __init__(self, node_class: type) -> None:
        self.node_class = node_class
        self.nodes: list[Any] = []

    @cached
    def places(self) -> dict[int, int]:
        """By each node's id, since hatchet renumbers nodes in place."""
        return {id(node): place for place, node in enumerate(self.nodes)}

    def __reduce__(self) -> tuple[Any, ...]:
        bare = {id(node): _PickledCall(object.__new__, self.node_class) for node in self.nodes}
        links = []
        for node in self.nodes:
            state = dict(vars(node))
            for key in ("parents", "children"):
                state[key] = [bare.get(id(other), other) for other in state[key]]
            links.append(_PickledCall(dict.update, _PickledCall(vars, bare[id(node)]), state))
        return operator.getitem, ((list(bare.values()), links), 0)


def _nodes(topology: Topology) -> Array:
    frame = require("hatchet.frame", "hatchet").Frame
    flat = _FlatGraph(require("hatchet.node", "hatchet").Node)

    def reduce(node: Any) -> tuple[Any, ...]:
        return operator.getitem, (flat, flat.places[id(node)])

    node_class = type("Node", (flat.node_class,), {"__reduce__": reduce})
    keys, nodes = list(topology.attrs), flat.nodes
    frames = zip(*(values.tolist() for values in topology.attrs.values()))
    with many_objects():
        for number, (values, depth) in enumerate(zip(frames, topology.depth.tolist())):
            nodes.append(node_class(frame(dict(zip(keys, values))), None, number, depth))
        for tail, head in zip(topology.edges.tail.tolist(), topology.edges.head.tolist()):
            nodes[tail].children.append(nodes[head])
            nodes[head].parents.append(nodes[tail])
    return np.fromiter(nodes, object, len(nodes))


def to_hatchet(model: GraphModel) -> Any:
    graphframe = require("hatchet.graphframe", "hatchet")
    every_node, instead = np.arange(len(model.topology)), "to_hatchet(by_rank=False)"
    rows = _by_rank(model.rows.with_every_process(model.topology, every_node, instead=instead))
    nodes = _nodes(model.topology)
    frame = graphframe.GraphFrame(
        require("hatchet.graph", "hatchet").Graph(nodes[model.topology.roots].tolist()),
        rows.to_pandas(nodes),
        list(model.exclusive),
        list(model.inclusive),
        model.default_metric,
        dict(model.metadata),
    )
    # hatchet splits a table among its workers by a method that pandas 3 lacks, and then hangs.
    if not hasattr(frame.dataframe, "swapaxes"):
        frame.filter = partial(frame.filter, num_procs=1)
    return frame


def call(model: GraphModel, method: str, *arguments: Any, **options: Any) -> Any:
    """Call a method of hatchet's frame; of the acyclic one, if hatchet cannot walk the graph."""
    one_path = require("hatchet.node", "hatchet").MultiplePathError
    try:
        return getattr(to_hatchet(model), method)(*arguments, **options)
    except (RecursionError, one_path):
        text = f"hatchet's {method} cannot walk this graph, so it saw to_hatchet(acyclic=True)"
        loss = ", and matches through other callers are missing. focus() follows every call"
        warn([text + loss if method == "filter" else text])
    return getattr(to_hatchet(acyclic(model)), method)(*arguments, **options)


def is_query(keep: Any) -> bool:
    if isinstance(keep, str):
        return re.match(r"\s*(\{\s*)*MATCH\s*\(", keep) is not None
    if isinstance(keep, list):
        return any(isinstance(step, dict | tuple | str) for step in keep[:1])
    return any(each.__module__.startswith(("hatchet.", "thicket.")) for each in type(keep).__mro__)


def queried(model: GraphModel, query: Any, mode: str) -> GraphModel:
    """The rows of the nodes that a query of hatchet's matches."""
    check_choice("multi_index_mode", mode, ("off", "any", "all"))
    options = {"multi_index_mode": mode} if mode != "off" and model.rows.levels else {}
    if options and not hasattr(require("hatchet.query", "hatchet"), "ObjectQuery"):
        raise ValueError("multi_index_mode needs llnl-hatchet: this hatchet does not have it")
    asked = model.merged() if isinstance(query, list | str) and not options else model
    # hatchet may get other node numbers, and gets rows of zeros, so ours travel along, from 1.
    rows = replace(asked.rows, columns=asked.rows.columns | {"_number": asked.rows.node + 1})
    found = call(replace(asked, rows=rows), "filter", query, squash=False, **options).dataframe
    return model.with_rows(model.rows.take(np.isin(model.rows.node + 1, found["_number"])))
