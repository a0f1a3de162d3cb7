"""New graphs from a GraphFrame: filtered, squashed, grouped, of one run, or made acyclic."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group, largest, tree_depths
from .estimate import contradiction
from .model import CallData, GraphModel
from .stacks import edge_times, heaviest_callers, measured_calls, time_stacks
from .table import NodeRows
from .topology import (
    Edges,
    Topology,
    connect,
    follow,
    forest,
    merge_paths,
    sorted_codes,
    starts_of,
    texts,
)

if TYPE_CHECKING:
    import pandas as pd


HATCHET_DEPTH = 200  # hatchet recurses, with several Python frames for each level
_BYPASS_STEPS = 10_000_000  # and a hundred for each edge


class _FilterRow(dict[str, Any]):
    """A row for a filter: as with a Series, by key or by attribute, at a fraction of the cost."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def rows_by_function(rows: NodeRows, nodes: Array, keep: Callable[[Any], Any]) -> NodeRows:
    columns = {"node": nodes[rows.node], **rows.level_columns(), **rows.columns}
    cells = zip(*(column.tolist() for column in columns.values()))
    return rows.take(np.array([bool(keep(_FilterRow(zip(columns, row)))) for row in cells], bool))


def rows_by_mask(frame: pd.DataFrame, given: Any) -> pd.DataFrame:
    if hasattr(given, "reindex") and given.index.names == frame.index.names:
        given = given.reindex(frame.index)
    mask = np.asarray(given)
    if mask.dtype != bool or mask.shape != (len(frame),):
        raise TypeError("filter takes a function of a row, a pandas query or a boolean mask")
    return frame[mask]


def merge_equal_paths(attrs: dict[str, Array], parent: Array) -> tuple[Topology, Array]:
    """A forest in which no siblings have equal frames, and each given node's number in it."""
    frame = group(*map(sorted_codes, attrs.values()))[0]
    path, firsts, parents = merge_paths(parent, frame)
    topology, number = forest({key: values[firsts] for key, values in attrs.items()}, parents)
    return topology, number[path]


def without_empty_nodes(model: GraphModel, tail: Array, head: Array, roots: Array) -> GraphModel:
    """The model on a new graph of the nodes that have rows, with these edges and roots."""
    kept, place, attrs = _kept_nodes(model)
    joined = kept[tail] & kept[head]
    edges = Edges(place[tail[joined]], place[head[joined]])
    topology, number = connect(attrs, edges, place[roots[kept[roots]]])
    return model.moved(topology, follow(number, place))


def _kept_nodes(model: GraphModel) -> tuple[Array, Array, dict[str, Array]]:
    """The nodes that have rows: a mask, their places among themselves or -1, and their attrs."""
    kept = model.rows.has_node(len(model.topology))
    attrs = {key: values[kept] for key, values in model.topology.attrs.items()}
    return kept, np.where(kept, np.cumsum(kept) - 1, -1), attrs


def _squash_hierarchy(model: GraphModel, sums_anew: bool = True) -> GraphModel:
    kept, place, attrs = _kept_nodes(model)
    parent = model.topology.parent
    above = follow(_core.nearest_marked(parent, kept), parent[kept])
    topology, number = merge_equal_paths(attrs, follow(place, above))
    model = model.moved(topology, follow(number, place))
    rows = model.rows
    whole = rows.rolled_up(topology, model.summable() if sums_anew else [])
    return replace(model, rows=whole.take(np.searchsorted(whole.keys(), rows.keys())))


def _is_ruled_out(calls: CallData, tail: Array, head: Array, count: int) -> Array:
    """The ways from one node to another that the profile's counts and times exclude.

    A function that never recurses is not under itself, and a single call is not under a function
    that took less time in all.
    """
    functions, node = calls.functions, calls.row_nodes
    if not calls.timed or calls.derived or not functions.own.any() or contradiction(calls):
        return np.zeros(len(tail), bool)
    made = add_up(calls.arcs.callee, calls.arcs.calls, len(node))
    is_single = (made == 1) & ~functions.entered
    shown = node >= 0
    if (np.bincount(calls.node[calls.node >= 0], minlength=1) > 1).any():  # nodes are groups
        return np.zeros(len(tail), bool)
    longest = largest(node[shown], functions.inclusive[shown], count)
    shortest = -largest(node[shown], -(functions.inclusive * is_single)[shown], count)
    recurses = add_up(node, functions.recursive, count) > 0
    return (shortest[head] > longest[tail] * (1 + 1e-9)) | ((tail == head) & ~recurses[head])


def _bridges(model: GraphModel, kept: Array) -> tuple[Array, Array]:
    """The pairs of kept nodes that have an edge, or a way through dropped nodes alone.

    Dropping a function with thousands of callers and callees would join each to each. Then only
    the pairs in the estimated stacks are taken.
    """
    topology, edges = model.topology, model.topology.edges
    most = _BYPASS_STEPS + 100 * len(edges.head)
    pairs = _core.bypass(topology.starts, edges.head, kept, most)
    is_direct = kept[edges.tail] & kept[edges.head]
    tails, heads = [edges.tail[is_direct]], [edges.head[is_direct]]
    if pairs is None:
        for calls in measured_calls(model):
            stacks = time_stacks(calls.moved(np.where(kept, np.arange(len(kept)), -1)))
            inner = stacks.parent >= 0
            tails.append(stacks.node[stacks.parent[inner]])
            heads.append(stacks.node[inner])
    else:
        tail, head = pairs["tail"], pairs["head"]
        possible = np.full(len(tail), not model.calls)
        for calls in model.calls:
            possible |= ~_is_ruled_out(calls, tail, head, len(topology))
        tails.append(tail[possible])
        heads.append(head[possible])
    return np.concatenate(tails), np.concatenate(heads)


def squash(model: GraphModel, sums_anew: bool = True) -> GraphModel:
    """Drop the nodes without rows, and join those around them."""
    topology, edges = model.topology, model.topology.edges
    if topology.nested:
        return _squash_hierarchy(model, sums_anew)
    kept = model.rows.has_node(len(topology))
    if kept.all():
        return model
    tail, head = _bridges(model, kept)
    # The kept nodes that a root reaches through dropped ones alone take its place.
    through = ~kept[edges.tail]
    starts = starts_of(edges.tail[through], len(topology))
    reached = _core.walk(starts, edges.head[through], topology.roots)[0]
    model = replace(model, calls=model.calls or tuple(measured_calls(model)))
    return without_empty_nodes(model, tail, head, reached)


def one_run(model: GraphModel, label: object) -> GraphModel:
    """A run on a graph of its own functions and calls."""
    model = model.of_run(label)
    topology = model.topology
    if topology.nested:
        return _squash_hierarchy(model)
    ours = (edge_times(model).seconds > 0) | (not model.calls)
    roots = np.empty(0, np.intp)
    for calls in model.calls:
        edge, entered = calls.edges_in(topology), calls.row_nodes[calls.functions.entered]
        ours[edge[edge >= 0]] = True
        roots = np.append(roots, entered[entered >= 0])
    return without_empty_nodes(model, topology.edges.tail[ours], topology.edges.head[ours], roots)


def grouped(model: GraphModel, by: list[str]) -> GraphModel:
    import pandas as pd

    topology, rows = model.topology, model.rows
    available = rows.columns | rows.level_columns()
    if missing := [name for name in by if name not in available]:
        raise KeyError(f"there is no column {missing[0]!r}; there are {list(available)}")
    if "module" in topology.attrs and "module" not in by:  # modules see the same bytes
        by = ["module", *by]
    keys = {name: available[name] for name in by}
    member, firsts = group(*(pd.factorize(values)[0] for values in keys.values()))
    values_of_groups = zip(*(values[firsts].tolist() for values in keys.values()))
    names = texts([", ".join(filter(None, map(str, values))) for values in values_of_groups])

    of_node = np.full(len(topology), -1)
    of_node[rows.node] = member
    # Edges and stacks mean something only if each node lies in one group.
    has_edges = np.array_equal(of_node[rows.node], member)
    tail, head = of_node[topology.edges.tail], of_node[topology.edges.head]
    between = (tail != head) & (tail >= 0) & (head >= 0) & has_edges
    roots = of_node[topology.roots]
    attrs = {"name": names, "type": texts(", ".join(by), len(names))}
    groups, number = connect(attrs, Edges(tail[between], head[between]), roots[roots >= 0])
    calls = tuple(each.moved(follow(number, of_node)) for each in model.calls if has_edges)

    summed = [name for name in rows.figures() if name not in (*model.inclusive, *by)]
    figures = {name: rows.columns[name] for name in summed}
    rows = replace(rows, node=number[member], columns=figures).combined()
    given = np.argsort(number)[rows.node]
    labels = {
        name: values[firsts][given] for name, values in keys.items() if name not in rows.levels
    }
    rows = replace(rows, columns=labels | {"name": names[given]} | rows.columns)
    return replace(model, topology=groups, calls=calls).with_rows(rows)


def acyclic(model: GraphModel) -> GraphModel:
    """Each node under its heaviest caller alone, and a new root wherever that grows too deep."""
    parent = heaviest_callers(model)
    is_cut = tree_depths(parent)[0] % HATCHET_DEPTH == 0
    return model.moved(*forest(model.topology.attrs, np.where(is_cut, -1, parent), nested=False))
