"""The stacks of a profile, estimated from the calls between pairs of functions.

``csrc/graph/stacks.h`` has the method. This module settles what the profile leaves open or
contradicts: the time that came from outside it, and that of arcs without figures.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, largest, order_within, sort_order
from ..base.text import plural, seconds
from .model import CallData
from .topology import find_roots, follow, renumbered, starts_of

STEPS = 40_000  # of the walks in a profile of any size, and one more for each arc
HUGE = 1e100
_LEAST_OWN = 1e-15  # the share of the total that gives a function without time a stack
_OFTEN = 1000  # more times than an arc is on any estimated stack
_LEAST_PASSED = 1e-4  # of the total: shorter arcs are not paired
_PASSED_ON = 0.98  # of a wrapper's time in other functions, at least
_TOLERANCE = 0.02  # a smaller share of the total is no contradiction worth a word


class Estimate(NamedTuple):
    """A forest of stacks, parents first. Each has a `share` of its function's own time.

    `tangled` marks the functions that call themselves through others. StackTree that pass them are
    the least sure.
    """

    parent: Array
    function: Array
    share: Array
    tangled: Array


def _known(values: Array) -> Array:
    """The times, with 0 in place of those that no clock could give."""
    return np.where((values > 1 / HUGE) & (values < HUGE), values, 0.0)


def _share_out(amounts: Array, member: Array, *weights: Array) -> Array:
    """Share each group's amount among its members, by the first weights that are not all 0."""
    shares = np.zeros(len(member))
    for weight in weights:
        sums = add_up(member, weight, len(amounts))
        shares += weight / np.where(sums > 0, sums, 1)[member] * amounts[member]
        amounts = np.where(sums > 0, 0.0, amounts)
        if not amounts.any():
            break
    return shares


def own_times(calls: CallData) -> Array:
    """Each function's own time. If none was measured, it is what the inclusive times leave."""
    own = _known(calls.functions.own)
    if own.any():
        return own
    below = add_up(calls.arcs.caller, _known(calls.arcs.inclusive), len(own))
    return np.maximum(_known(calls.functions.inclusive) - below, 0)


def blank_arcs(calls: CallData) -> Array:
    """A mask of the arcs of zeros that cProfile writes for threads, from Python 3.12 on."""
    arcs = calls.arcs
    return (arcs.calls == 0) & (arcs.inclusive == 0) & (arcs.caller != arcs.callee)


def _unaccounted(calls: CallData) -> Array:
    """The part of each function's inclusive time that no arc into it has."""
    arcs, inclusive = calls.arcs, _known(calls.functions.inclusive)
    callee = np.where(arcs.caller == arcs.callee, -1, arcs.callee)
    return np.maximum(inclusive - add_up(callee, _known(arcs.inclusive), len(inclusive)), 0)


def arc_times(calls: CallData) -> Array:
    """Each arc's inclusive time. Blank ones share what no other accounts for."""
    times, blank = _known(calls.arcs.inclusive), np.flatnonzero(blank_arcs(calls))
    if len(blank):
        of_caller = _known(calls.functions.inclusive)[calls.arcs.caller[blank]]
        callee = calls.arcs.callee[blank]
        times[blank] = _share_out(_unaccounted(calls), callee, of_caller, np.ones(len(blank)))
    return times


def contradiction(calls: CallData) -> str | None:
    """A sentence on how the arcs contradict the functions' totals, if they do."""
    total = _known(calls.functions.own).sum()
    if total == 0:
        return None
    blank = blank_arcs(calls)
    longest = _known(calls.functions.inclusive).max()
    if _unaccounted(calls)[calls.arcs.callee[blank]].sum() > _TOLERANCE * total:
        cause = (
            f"there are no figures on {plural(int(blank.sum()), 'edge')}. Threads do that to "
            "cProfile from Python 3.12 on"
        )
    elif not calls.partial and longest > (1 + _TOLERANCE) * total:
        cause = (
            f"one function has {seconds(longest)} inclusive, of {seconds(total)} in all. Threads, "
            "recursion that is counted twice or a lost entry can do that"
        )
    else:
        return None
    return (
        f"the profile's edges are unreliable: {cause}. Own times are kept as written, but "
        "inclusive times and stacks are in doubt"
    )


def _from_outside(calls: CallData, roots: Array, inclusive: Array, total: float) -> Array:
    """The time for which each root ran without a caller."""
    is_guessed = np.zeros(len(inclusive), bool)
    is_guessed[calls.arcs.callee[blank_arcs(calls)]] = True
    is_called = np.zeros(len(inclusive), bool)
    is_called[calls.arcs.callee] = True
    certain = np.where(is_called, _unaccounted(calls), inclusive)
    certain = np.where(is_guessed, 0, certain)[roots]
    # The arcs into a recursive root overlap its outer calls, which are what the total lacks.
    room = np.where(calls.functions.recursive[roots], inclusive[roots] - certain, 0).clip(0)
    lacking = max(total - certain.sum(), 0)
    times = certain + room * min(lacking / (room.sum() or 1), 1)
    return np.maximum(times, inclusive[roots] * 1e-9)  # every walk needs a way out


def _own_time_by_arc(
    own: Array, callee: Array, stated: Array, total: Array, is_open: Array
) -> Array:
    """Each arc's part of its callee's own time.

    Time that no arc states goes to the arcs whose own time is unknown (`is_open`) if they have
    room for it, and else to all.
    """
    sums = add_up(callee, stated, len(own))
    stated = stated * np.minimum(own / np.where(sums > 0, sums, 1), 1)[callee]
    rest = np.maximum(own - sums, 0)
    room = np.maximum(total - stated, 0)
    fits = add_up(callee, room * is_open, len(own)) >= rest * 0.999
    fallbacks = room * (is_open & fits[callee]), room, total, np.ones(len(callee))
    return stated + _share_out(rest, callee, *fallbacks)


def _wrapped_arcs(calls: CallData, least: float) -> Array:
    """For each arc out of a function, the one arc into it whose calls it continues, or -1.

    A wrapper passes each call on. That shows as an arc in and an arc out with the same count and,
    but for the wrapper's own, the same time. Arcs shorter than `least` are not looked at.
    """
    arcs = calls.arcs
    onward = np.full(len(arcs.caller), -1)
    is_plain = (arcs.calls > 0) & (arcs.calls == arcs.primitive_calls) & (arcs.own >= 0)
    plain = np.flatnonzero(is_plain & (arcs.inclusive > least) & (arcs.caller != arcs.callee))
    arc, is_in = np.tile(plain, 2), np.arange(2 * len(plain)) >= len(plain)
    function = np.where(is_in, arcs.callee[arc], arcs.caller[arc])
    time = _known(arcs.inclusive[arc])
    time = np.where(
        is_in, time - _known(arcs.own[arc]), time * (1 - 1e-9)
    )  # rounding must not swap two
    order = np.lexsort((time, arcs.calls[arc], function))
    out, into = order[:-1], order[1:]
    fits = ~is_in[out] & is_in[into] & (time[out] >= _PASSED_ON * time[into])
    fits &= (function[out] == function[into]) & (arcs.calls[arc[out]] == arcs.calls[arc[into]])
    has_choice = np.bincount(arcs.callee, minlength=len(calls.functions.own)) > 1
    fits &= has_choice[function[out]]
    onward[arc[out[fits]]] = arc[into[fits]]
    return onward


def _functions(calls: CallData, inclusive: Array, times: Array) -> tuple[Array, Array]:
    """The engine's record of each function, and the roots."""
    order = sort_order(calls.arcs.caller)
    caller, callee = calls.arcs.caller[order], calls.arcs.callee[order]
    starts = starts_of(caller, len(inclusive))
    is_root = np.ones(len(inclusive), bool)
    is_root[callee[caller != callee]] = False
    roots = find_roots(starts, callee, np.flatnonzero(is_root | calls.functions.entered), inclusive)
    functions = np.zeros(len(inclusive), _core.PROFILE_FUNCTION)
    functions["inclusive"] = inclusive
    functions["home"] = _core.span(starts, callee, roots, times[order])[1]
    functions["recursive"] = calls.functions.recursive
    functions["cyclic"] = _core.on_cycles(starts, callee)
    return functions, roots


def estimate(calls: CallData, steps: float = STEPS) -> Estimate:
    """Estimate the stacks. Every function gets one, and direct recursion is not unrolled."""
    own, times, arcs = own_times(calls), arc_times(calls), calls.arcs
    count = len(own)
    own = np.maximum(own, (own.sum() or 1) * _LEAST_OWN)
    inclusive = calls.functions.inclusive
    inclusive = np.where(np.isnan(inclusive), add_up(arcs.caller, times, count), inclusive)
    inclusive = np.maximum(_known(inclusive), own)
    functions, roots = _functions(calls, inclusive, times)

    between = arcs.caller != arcs.callee

    def with_outside(values: Array, of_roots: Array | float) -> Array:
        return np.append(values[between], np.broadcast_to(of_roots, len(roots)))

    calls_itself = np.zeros(count, bool)
    calls_itself[arcs.callee[~between]] = True
    is_open = with_outside(blank_arcs(calls) | np.isnan(arcs.own) | calls_itself[arcs.callee], True)
    callee = with_outside(arcs.callee, roots)
    total = with_outside(times, _from_outside(calls, roots, inclusive, own.sum()))
    first = _own_time_by_arc(own, callee, with_outside(_known(arcs.own), 0.0), total, is_open)
    counted, nested = arcs.primitive_calls > 0, arcs.calls - arcs.primitive_calls
    call = np.where(counted, times / np.maximum(arcs.calls, 1), 0)
    # A call that is longer than every arc into its caller can only leave the profile there, as a
    # script does at `exec`. That much of the way out is not open to the other walks.
    longest = largest(arcs.callee[between], times[between], count)
    is_bound = between & functions["cyclic"][arcs.caller] & (call > longest[arcs.caller])
    way = np.cumsum(between) - 1
    onward = follow(way, _wrapped_arcs(calls, own.sum() * _LEAST_PASSED))
    way_out = np.full(count, -1)
    way_out[roots] = between.sum() + np.arange(len(roots))
    onward = with_outside(np.where(is_bound, way_out[arcs.caller], onward), -1)
    through = np.maximum(total - first - add_up(onward, total, len(total)), total * 1e-9)
    ways = {
        "own": first,
        "through": through,
        "total": total,
        "call": with_outside(call, 0.0),
        "caller": with_outside(arcs.caller, _core.OUTSIDE),
        "most": with_outside(np.where(counted, nested.clip(0, _OFTEN) + 1, _OFTEN), 1),
    }
    order = order_within(callee, -through)
    records = np.zeros(len(order), _core.PROFILE_ARC)
    for name, values in ways.items():
        records[name] = values[order]
    records["onward"] = renumbered(onward, order)

    steps += len(records)
    stacks = _core.estimate_stacks(functions, starts_of(callee, count), records, steps)
    parent, function = stacks["parent"].copy(), stacks["function"].copy()
    tangled = functions["cyclic"] & functions["recursive"]
    return Estimate(parent, function, stacks["own"] / own.take(function), tangled)
