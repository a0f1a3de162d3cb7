"""The stacks of a GraphFrame, and the time on its edges.

StackTree are exact for a hierarchy, and estimated for a call graph. The flame graph, the hot path,
``focus``, folded stacks and the edges that a filter adds are all read from them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, sort_order
from .estimate import HUGE, STEPS, arc_times, blank_arcs, contradiction, estimate, own_times
from .model import TIME, Arcs, CallData, GraphModel, Measured
from .table import INCLUSIVE
from .topology import Topology, follow, merge_paths, renumbered, starts_of

_NOISE = 1e-3  # the share of the total by which two estimates of one stack may differ


class StackTree(NamedTuple):
    """A forest of stacks, parents first. Each ends in a `node`, and has its `own` value there."""

    parent: Array
    node: Array
    own: Array

    def inclusive(self) -> Array:
        return _core.subtree_sums(self.parent, self.own)

    def depths(self) -> Array:
        """How many callers each stack has above its end."""
        return _core.path_sums(self.parent, (self.parent >= 0).astype(float)).astype(np.int32)

    def below(self, marked: Array) -> Array:
        """A mask of the marked stacks, and of all that continue them."""
        return _core.path_sums(self.parent, marked.astype(float)) > 0

    def take(self, kept: Array) -> StackTree:
        """The stacks that a mask keeps. One whose parent goes becomes a root."""
        place = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
        return StackTree(follow(place, self.parent[kept]), self.node[kept], self.own[kept])

    def merged(self) -> tuple[StackTree, Array]:
        """Equal stacks added up into one, and the new number of each stack."""
        path, firsts, parents = merge_paths(self.parent, self.node)
        return StackTree(parents, self.node[firsts], add_up(path, self.own, len(firsts))), path


def join(pieces: list[StackTree]) -> StackTree:
    if len(pieces) == 1:
        return pieces[0]
    parents, before = [np.empty(0, np.int32)], 0
    for piece in pieces:
        parents.append(np.where(piece.parent < 0, -1, piece.parent + before))
        before += len(piece.parent)
    nodes = np.concatenate([np.empty(0, np.int32), *(piece.node for piece in pieces)])
    own = np.concatenate([np.empty(0), *(piece.own for piece in pieces)])
    return StackTree(np.concatenate(parents), nodes, own)


def preorder(stacks: StackTree) -> StackTree:
    """The stacks in the order of a depth-first walk."""
    children = sort_order(stacks.parent)
    starts = starts_of(stacks.parent + 1, len(children) + 1)
    roots, children = np.split(children, starts[1:2])
    order = _core.walk(starts[1:] - len(roots), children, roots)[0]
    return StackTree(renumbered(stacks.parent, order), stacks.node[order], stacks.own[order])


def _charge_upwards(stacks: StackTree, kept: Array) -> tuple[StackTree, Array]:
    """Leave out stacks, whose values go to their nearest kept ancestors; and where each went."""
    nearest = _core.nearest_marked(stacks.parent, kept)
    own = add_up(nearest, stacks.own, len(kept))
    place = np.cumsum(kept, dtype=np.int32) - 1
    charged = StackTree(follow(nearest, stacks.parent), stacks.node, own)
    return charged.take(kept), follow(place, nearest)


def without_hidden(stacks: StackTree) -> tuple[StackTree, Array]:
    """Drop the stacks that end in -1 or repeat their parent. Also says where each went, or -1."""
    went = np.arange(len(stacks.node))
    if (stacks.node < 0).any():
        stacks, went = _charge_upwards(stacks, stacks.node >= 0)
    if (repeats := stacks.node == follow(stacks.node, stacks.parent)).any():
        stacks, then = _charge_upwards(stacks, ~repeats)
        went = follow(then, went)
    return stacks, went


def calls_of_graph(
    model: GraphModel, seconds: Array | None = None, *, timed: bool = False
) -> CallData:
    """Calls that stand in for a profile, made from a graph's rows and its edges' `seconds`.

    Without `seconds`, as between the groups of a hierarchy, an edge weighs as much as its callee.
    """
    topology, count = model.topology, len(model.topology)
    own, inclusive = (
        np.abs(model.by_node(name)) if name in model.rows.figures() else np.full(count, np.nan)
        for name in (TIME, TIME + INCLUSIVE)
    )
    functions = Measured(
        function=np.arange(count),
        process=np.zeros(count, np.int32),
        own=own,
        inclusive=inclusive,
        entered=np.isin(np.arange(count), topology.roots),
        recursive=np.ones(count, bool),
        imports=is_import(topology.attrs),
    )
    edges, unknown = topology.edges, np.full(len(topology.edges.head), -1)
    arcs = Arcs(
        caller=edges.tail,
        callee=edges.head,
        own=np.full(len(unknown), np.nan),
        inclusive=np.nan_to_num(inclusive)[edges.head] if seconds is None else seconds,
        calls=unknown,
        primitive_calls=unknown,
    )
    return CallData(functions, arcs, np.arange(count), {}, timed, partial=True)


def is_import(attrs: dict[str, Array]) -> Array:
    """A mask of the function through which Python 3 loads each module, or its step in a tree."""
    found = np.zeros(len(attrs["name"]), bool)
    is_named = (attrs["name"] == "_find_and_load") | (attrs["name"] == "(import)")
    for node in np.flatnonzero(is_named) if "file" in attrs else ():
        found[node] = "importlib" in attrs["file"][node]
    return found


def measured_calls(model: GraphModel) -> list[CallData]:
    """The profiles behind a call graph, for the processes that have rows."""
    return list(model.present_calls()) or [calls_of_graph(model)]


def doubt(model: GraphModel) -> str | None:
    """A sentence on why the edges cannot be trusted, if a profile contradicts itself."""
    return next(filter(None, map(contradiction, model.present_calls())), None)


def _narrowed_to_fit(model: GraphModel, values: Array) -> StackTree:
    """Stacks for values that are inclusive already: each node once, under its heaviest caller.

    Children that would outgrow their parent are narrowed to fit.
    """
    order, parent = model.topology.spanning(edge_times(model).seconds)
    parent = renumbered(parent, order)
    sizes = np.abs(values[order])
    below = add_up(parent, sizes, len(sizes))
    fit = np.divide(sizes, below, out=np.ones(len(sizes)), where=(below > sizes) & (sizes > 0))
    scale = np.exp(_core.path_sums(parent, np.append(np.log(fit), 0.0)[parent]))
    return StackTree(parent, order, np.sign(values[order]) * np.maximum(sizes - below, 0) * scale)


def additive_metric(model: GraphModel, metric: str) -> str | None:
    """The column that adds up along the stacks to `metric`, if there is one."""
    own = metric.removesuffix(INCLUSIVE) if metric in model.inclusive else metric
    kind = model.rows.metric(own)
    if own not in model.rows.figures() or kind.combine != "sum" or kind.unit == "ratio":
        return None
    if own in model.exclusive or kind.unit == "count":
        return own
    # Of another column, only its values can tell: no inclusive one exceeds that of the roots.
    values = np.abs(np.nan_to_num(model.by_node(own)))
    return own if values.max(initial=0) > values[model.topology.roots].sum() else None


def _function_values(model: GraphModel, profiles: list[CallData], metric: str) -> list[Array]:
    """Each measured function's part of its node's value. One without a row keeps its time."""
    count, values = len(model.topology), model.by_node(metric)
    values = np.where(np.abs(values) < HUGE, values, 0.0)
    times = [own_times(calls) for calls in profiles]
    node, weight = np.concatenate([calls.row_nodes for calls in profiles]), np.concatenate(times)
    measured = np.zeros(len(node))
    if metric == TIME:
        measured = np.concatenate([calls.sign * own for calls, own in zip(profiles, times)])
    if metric != TIME or any(np.nan_to_num(calls.functions.own).any() for calls in profiles):
        rest = (values - add_up(node, measured, count)) * model.rows.has_node(count)
        weight = weight + (weight.sum() or 1) * 1e-15
        each = rest / np.maximum(add_up(node, weight, count), HUGE**-2)
        measured = measured + weight * np.append(each, 0.0)[node]
    return np.split(measured, np.cumsum([len(own) for own in times])[:-1])


def _cancel_noise(stacks: StackTree, unsure: Array) -> StackTree:
    """In a difference, let a node's unsure gains and losses offset each other.

    Two estimates place some time differently, although nothing changed. Each node keeps its sum.
    """
    node, count = np.where(unsure, stacks.node, -1), int(stacks.node.max(initial=-1)) + 1
    gains = add_up(node, np.maximum(stacks.own, 0), count)[stacks.node]
    losses = add_up(node, np.maximum(-stacks.own, 0), count)[stacks.node]
    side = np.where(stacks.own > 0, gains, losses)
    left = 1 - np.minimum(gains, losses) / np.where(side > 0, side, 1)
    return stacks._replace(own=np.where(unsure, stacks.own * left, stacks.own))


def _estimated(model: GraphModel, metric: str) -> StackTree:
    profiles = [calls.summed() for calls in measured_calls(model)]
    pieces, tangled = [], []
    for calls, values in zip(profiles, _function_values(model, profiles, metric)):
        found = estimate(calls)
        own = found.share * values[found.function]
        pieces.append(StackTree(found.parent, calls.row_nodes[found.function], own))
        tangled.append((found.tangled[found.function] & (found.parent >= 0)) | calls.derived)
    nodes = profiles[0].row_nodes
    if len(profiles) == 1 and (nodes >= 0).all() and np.bincount(nodes).max(initial=0) <= 1:
        return pieces[0]
    whole = join(pieces)
    stacks, went = without_hidden(whole)
    stacks, path = stacks.merged()
    if all(calls.sign > 0 for calls in profiles):
        return stacks
    is_tangled = whole.below(np.concatenate(tangled))
    unsure = add_up(follow(path, went), is_tangled, len(stacks.own)) > 0
    return _cancel_noise(stacks, unsure | (abs(stacks.own) < _NOISE * abs(whole.own).sum()))


def stacks_of(model: GraphModel, metric: str) -> StackTree:
    """The stacks of a metric, over all processes. Time in filtered functions is their callers'."""
    model.rows.check_metric(metric)
    own = additive_metric(model, metric)
    if own is None:
        return _narrowed_to_fit(model, np.nan_to_num(model.by_node(metric), posinf=0, neginf=0))
    if model.topology.nested:
        values = np.nan_to_num(model.by_node(own))
        return StackTree(model.topology.parent, np.arange(len(values)), values)
    return _estimated(model, own)


def gains_and_losses(stacks: StackTree) -> tuple[StackTree, StackTree]:
    """The gains, and the losses as positive values."""
    own = stacks.own
    return stacks._replace(own=np.maximum(own, 0)), stacks._replace(own=np.maximum(-own, 0))


class EdgeTimes(NamedTuple):
    """The time on each edge. In a difference `seconds` has both sides', and `net` the change.

    `bridged` marks the edges that pass through filtered functions, whose time is estimated.
    Unless `timed`, the figures only rank the edges, and must not be shown as times.
    """

    seconds: Array
    net: Array
    bridged: Array
    timed: bool


def function_stacks(calls: CallData, steps: float = STEPS) -> StackTree:
    """The estimated stacks of one profile's time. Their nodes are the rows of its functions."""
    found = estimate(calls, steps)
    return StackTree(found.parent, found.function, found.share * own_times(calls)[found.function])


def time_stacks(calls: CallData) -> StackTree:
    """The estimated stacks of one profile's time, on the nodes of the graph."""
    calls = calls.summed()
    stacks = function_stacks(calls)
    return without_hidden(stacks._replace(node=calls.row_nodes[stacks.node]))[0]


def _time_on_edges(topology: Topology, stacks: StackTree) -> Array:
    """The time of the stacks that hold each edge. One that holds it twice counts once."""
    edge = topology.find_edges(follow(stacks.node, stacks.parent), stacks.node)
    times = stacks.inclusive() * _core.outermost(stacks.parent, edge + 1)
    return add_up(edge, times, len(topology.edges.head))


def edge_times(model: GraphModel) -> EdgeTimes:
    """The time on each edge: measured, or estimated where a filter bridged it."""
    topology, count = model.topology, len(model.topology.edges.head)
    seconds, bridged = np.zeros(count), np.zeros(count, bool)
    net, measured, timed = np.zeros(count), np.zeros(count, bool), bool(model.calls)
    for calls in model.present_calls():
        timed = timed and calls.timed and not blank_arcs(calls).any()
        edge = calls.edges_in(topology)
        direct = add_up(edge, arc_times(calls), count)
        measured[edge[edge >= 0]] = True
        if calls.derived:
            direct = _time_on_edges(topology, time_stacks(calls))
        elif (calls.row_nodes < 0).any():
            estimated = _time_on_edges(topology, time_stacks(calls))
            longer = estimated > 1.25 * direct
            direct = np.where(longer, estimated, direct)
            bridged |= longer
        seconds += direct
        net += calls.sign * direct
    is_filtered = any((calls.node < 0).any() for calls in model.calls)
    return EdgeTimes(seconds, net, bridged | (~measured & is_filtered), timed)


def heaviest_callers(model: GraphModel) -> Array:
    """Each node's parent, or in a call graph its heaviest caller; -1 for a root."""
    topology = model.topology
    if topology.nested:
        return topology.parent
    if topology.shared_parent is not None:
        return topology.shared_parent
    return topology.spanning(edge_times(model).seconds)[1]
