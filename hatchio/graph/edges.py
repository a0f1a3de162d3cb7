"""The time on each edge of a call graph: measured, or estimated where a filter bridged it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up
from .calls import Calls
from .estimate import arc_times, estimate, is_blank, own_times
from .model import Model
from .stacks import Stacks, visible
from .topology import Topology, cover, follow


class EdgeTimes(NamedTuple):
    """`seconds` rank the edges. In a difference they are both sides', and `net` is the change.

    `timed` says that `net` can be shown as a time. It is then measured, except on the edges that
    are `bridged` and in a frame that is itself estimated.
    """

    seconds: Array
    net: Array
    bridged: Array
    timed: bool


def time_stacks(calls: Calls) -> Stacks:
    """The estimate of one profile, on the nodes that show it."""
    calls = calls.summed()
    found = estimate(calls)
    own = found.share * own_times(calls)[found.function]
    return visible(Stacks(found.parent, calls.row_nodes[found.function], own))[0]


def _from_stacks(topology: Topology, stacks: Stacks) -> Array:
    """A stack that holds an edge twice counts once."""
    edge = topology.find_edges(follow(stacks.node, stacks.parent), stacks.node)
    times = stacks.inclusive() * _core.outermost(stacks.parent, edge + 1)
    return add_up(edge, times, len(topology.edges.head))


def edge_times(model: Model) -> EdgeTimes:
    topology, count = model.topology, len(model.topology.edges.head)
    seconds, bridged = np.zeros(count), np.zeros(count, bool)
    if not model.calls:
        weight = seconds if topology.edges.weight is None else topology.edges.weight
        return EdgeTimes(weight, weight, bridged, topology.edges.timed)
    net, measured, timed = np.zeros(count), np.zeros(count, bool), True
    for calls in model.present_calls():
        timed = timed and calls.timed and not is_blank(calls).any()
        node = calls.row_nodes
        edge = topology.find_edges(node[calls.arcs.caller], node[calls.arcs.callee])
        direct = add_up(edge, arc_times(calls), count)
        measured[edge[edge >= 0]] = True
        if calls.derived:
            direct = _from_stacks(topology, time_stacks(calls))
        elif (node < 0).any():
            estimated = _from_stacks(topology, time_stacks(calls))
            longer = estimated > 1.25 * direct
            direct = np.where(longer, estimated, direct)
            bridged |= longer
        seconds += direct
        net += calls.sign * direct
    is_filtered = any((calls.node < 0).any() for calls in model.calls)
    return EdgeTimes(seconds, net, bridged | (~measured & is_filtered), timed)


def weighed(model: Model) -> Topology:
    """The topology, with a weight on every edge even if a filter made it."""
    topology = model.topology
    if topology.edges.weight is not None or not model.calls:
        return topology
    return replace(topology, edges=replace(topology.edges, weight=edge_times(model).seconds))


def true_roots(model: Model, merit: Array) -> Array:
    """Without those roots that only seem to have no caller, because its arc is blank."""
    topology = model.topology
    blank = [calls.row_nodes[calls.arcs.callee[is_blank(calls)]] for calls in model.calls]
    if not any(map(len, blank)):
        return topology.roots
    roots = np.setdiff1d(topology.roots, np.concatenate(blank))
    return cover(topology.starts, topology.edges.head, roots, merit)
