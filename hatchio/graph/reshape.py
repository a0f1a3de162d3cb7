"""New graphs from a GraphFrame: squashed, grouped, of one run, or made acyclic."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group, largest, tree_depths
from .calls import Calls
from .edges import edge_times, time_stacks, weighed
from .estimate import contradiction
from .model import Model
from .stacks import measured_calls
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

HATCHET_DEPTH = 200  # hatchet recurses, with several Python frames for each level
_BYPASS_STEPS = 10_000_000  # and a hundred for each edge


def merge_equal_paths(attrs: dict[str, Array], parent: Array) -> tuple[Topology, Array]:
    """A forest in which no siblings have equal frames, and each given node's number in it."""
    frame = group(*map(sorted_codes, attrs.values()))[0]
    path, firsts, parents = merge_paths(parent, frame)
    topology, number = forest({key: values[firsts] for key, values in attrs.items()}, parents)
    return topology, number[path]


def kept_nodes(model: Model) -> tuple[Array, Array, dict[str, Array]]:
    """The nodes that have rows: a mask, their places among themselves or -1, and their attrs."""
    kept = model.rows.has_node(len(model.topology))
    attrs = {key: values[kept] for key, values in model.topology.attrs.items()}
    return kept, np.where(kept, np.cumsum(kept) - 1, -1), attrs


def _squash_hierarchy(model: Model) -> Model:
    kept, place, attrs = kept_nodes(model)
    parent = model.topology.parent
    above = follow(_core.nearest_marked(parent, kept), parent[kept])
    topology, number = merge_equal_paths(attrs, follow(place, above))
    model = model.moved(topology, follow(number, place))
    rows = model.rows
    whole = rows.rolled_up(topology, model.summable())
    return replace(model, rows=whole.take(np.searchsorted(whole.keys(), rows.keys())))


def _is_ruled_out(calls: Calls, tail: Array, head: Array, count: int) -> Array:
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


def _bridges(model: Model, kept: Array) -> tuple[Array, Array]:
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


def squash(model: Model) -> Model:
    """Drop the nodes without rows, and join those around them."""
    topology, edges = model.topology, model.topology.edges
    if topology.nested:
        return _squash_hierarchy(model)
    kept, place, attrs = kept_nodes(model)
    if kept.all():
        return model
    tail, head = _bridges(model, kept)
    # The kept nodes that a root reaches through dropped ones alone take its place.
    through = ~kept[edges.tail]
    starts = starts_of(edges.tail[through], len(topology))
    reached = _core.walk(starts, edges.head[through], topology.roots)[0]
    model = replace(model, calls=model.calls or tuple(measured_calls(model)))
    topology, number = connect(
        attrs, Edges(place[tail], place[head]), place[reached[kept[reached]]]
    )
    return model.moved(topology, follow(number, place))


def one_run(model: Model, label: object) -> Model:
    """A run on a graph of its own functions and calls."""
    model = model.of_run(label)
    topology = model.topology
    if topology.nested:
        return _squash_hierarchy(model)
    kept, place, attrs = kept_nodes(model)
    times = edge_times(model)
    tail, head = place[topology.edges.tail], place[topology.edges.head]
    ours = times.seconds > 0
    is_root = np.zeros(len(topology), bool)
    for calls in model.calls:
        node = calls.row_nodes
        edge = topology.find_edges(node[calls.arcs.caller], node[calls.arcs.callee])
        ours[edge[edge >= 0]] = True
        is_root[node[calls.functions.entered & (node >= 0)]] = True
    ours = (ours | (not model.calls)) & (tail >= 0) & (head >= 0)
    edges = Edges(tail[ours], head[ours], times.seconds[ours])
    topology, number = connect(attrs, edges, place[is_root & kept])
    return model.moved(topology, follow(number, place))


def grouped(model: Model, by: list[str]) -> Model:
    import pandas as pd

    topology, rows = weighed(model), model.rows
    available = rows.columns | {name: values[rows.process] for name, values in rows.levels.items()}
    if missing := [name for name in by if name not in available]:
        raise KeyError(f"there is no column {missing[0]!r}; there are {list(available)}")
    if "module" in topology.attrs and "module" not in by:  # modules see the same bytes
        by = ["module", *by]
    keys = {name: available[name] for name in by}
    member, firsts = group(*(pd.factorize(values)[0] for values in keys.values()))
    values_of_groups = zip(*(values[firsts].tolist() for values in keys.values()))
    names = texts([", ".join(map(str, values)) for values in values_of_groups])

    of_node = np.full(len(topology), -1)
    of_node[rows.node] = member
    # Edges and stacks mean something only if each node lies in one group.
    has_edges = np.array_equal(of_node[rows.node], member)
    tail, head = of_node[topology.edges.tail], of_node[topology.edges.head]
    between = (tail != head) & (tail >= 0) & (head >= 0) & has_edges
    weight = None if topology.edges.weight is None else topology.edges.weight[between]
    roots = of_node[topology.roots]
    attrs = {"name": names, "type": texts(", ".join(by), len(names))}
    groups, number = connect(attrs, Edges(tail[between], head[between], weight), roots[roots >= 0])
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


def acyclic(model: Model) -> Model:
    """Each node under its heaviest caller alone, and a new root wherever that grows too deep."""
    parent = weighed(model).parent
    is_cut = tree_depths(parent)[0] % HATCHET_DEPTH == 0
    return model.moved(*forest(model.topology.attrs, np.where(is_cut, -1, parent), nested=False))
