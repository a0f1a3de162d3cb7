"""Frames of some of the stacks: under a function, into it, or outside imports."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group
from .estimate import STEPS, contradiction, own_times
from .model import TIME, Arcs, CallData, GraphModel, Measured
from .reshape import merge_equal_paths, squash, without_empty_nodes
from .stacks import StackTree, function_stacks, is_import, join, measured_calls, without_hidden
from .table import INCLUSIVE, SECONDS, NodeRows, find_processes
from .topology import follow, texts

_NEGLIGIBLE = 1e-12  # of the total
_FEWEST_STEPS = 4000  # for each of many processes
_REFITS = 4
_FINEST_WAY = 1e-3  # of the time of a function whose estimated callers are listed
# Picks some of a profile's stacks, whose nodes are the rows of its functions.
StackFilter = Callable[[CallData, StackTree], StackTree]


def _outermost_of(stacks: StackTree, wanted: Array) -> Array:
    is_wanted = wanted[stacks.node]
    return is_wanted & _core.outermost(stacks.parent, is_wanted.astype(np.int32))


def _refit(calls: CallData, stacks: StackTree, row: int) -> StackTree:
    """Scale the stacks under one function, so that they add up to what was measured for it.

    Without recursion that is known for each of its callees too. No function should get more than
    its own time, so the excess goes to the others.
    """
    own, arcs = own_times(calls), calls.arcs
    is_own = stacks.node == row
    if calls.functions.recursive[row]:
        branch = np.where(is_own, -1, 0)
        wanted = np.array([calls.functions.inclusive[row] - own[row]])
    else:
        is_callee = (stacks.parent >= 0) & (stacks.parent[stacks.parent] < 0)
        branch = (
            _core.path_sums(stacks.parent, is_callee * (stacks.node + 1.0)).astype(np.int32) - 1
        )
        branch[is_own] = -1
        wanted = add_up(np.where(arcs.caller == row, arcs.callee, -1), arcs.inclusive, len(own))
    values = stacks.own
    for _ in range(_REFITS):
        sums = add_up(stacks.node, values, len(own))
        values = values * np.divide(own, sums, out=np.ones(len(own)), where=sums > own)[stacks.node]
        sums = add_up(branch, values, len(wanted))
        scale = np.divide(wanted.clip(0), sums, out=np.zeros(len(sums)), where=sums > 0)
        values = values * np.append(scale, 1.0)[branch]
    return stacks._replace(own=values)


def _is_refittable(calls: CallData, rows: Array) -> bool:
    return len(rows) == 1 and calls.timed and not calls.derived and contradiction(calls) is None


def _stacks_under(nodes: Array, calls: CallData, stacks: StackTree) -> StackTree:
    """The stacks that pass through the nodes, from their outermost calls on."""
    wanted = np.isin(calls.row_nodes, nodes)
    stacks = stacks.take(stacks.below(_outermost_of(stacks, wanted))).merged()[0]
    rows = np.flatnonzero(wanted)
    return _refit(calls, stacks, int(rows[0])) if _is_refittable(calls, rows) else stacks


def _stacks_into(nodes: Array, calls: CallData, stacks: StackTree) -> StackTree:
    """The stacks that end in the nodes' outermost calls, which have their inclusive time."""
    wanted = np.isin(calls.row_nodes, nodes)
    own = stacks.inclusive() * _outermost_of(stacks, wanted)
    rows, arcs = np.flatnonzero(wanted), calls.arcs
    if _is_refittable(calls, rows):
        caller = follow(stacks.node, stacks.parent)
        if not calls.functions.recursive[rows[0]]:
            by_caller = np.where(arcs.callee == rows[0], arcs.caller, -1)
            measured = add_up(by_caller, arcs.inclusive, len(wanted))
            sums = add_up(caller, own, len(wanted))
            own *= np.append(measured / np.where(sums > 0, sums, 1), 1.0)[caller]
        own *= calls.functions.inclusive[rows[0]] / (own.sum() or 1)
    return stacks._replace(own=own)


def _outside_imports(calls: CallData, stacks: StackTree) -> StackTree:
    return stacks.take(~stacks.below(calls.functions.imports[stacks.node]))


def _as_calls(
    calls: CallData, pieces: list[tuple[int, CallData, StackTree]], model: GraphModel
) -> CallData:
    """Turn stacks into a profile of their own, in which each function has one caller."""
    stacks = join([each for _, _, each in pieces])
    count, inclusive = len(stacks.node), stacks.inclusive()

    def column(values: Callable[[int, CallData, StackTree], Array], kind: type) -> Array:
        return np.concatenate([np.empty(0, kind), *(values(*piece) for piece in pieces)])

    functions = Measured(
        function=np.arange(count),
        process=column(lambda process, _, each: np.full(len(each.node), process), int),
        own=stacks.own,
        inclusive=inclusive,
        entered=stacks.parent < 0,
        recursive=np.zeros(count, bool),
        imports=column(lambda _, one, each: one.functions.imports[each.node], bool),
    )
    callee = np.flatnonzero(stacks.parent >= 0)
    unknown = np.full(len(callee), -1, np.int32)
    arcs = Arcs(
        caller=stacks.parent[callee],
        callee=callee,
        own=stacks.own[callee],
        inclusive=inclusive[callee],
        calls=unknown,
        primitive_calls=unknown,
    )
    node = column(lambda _, one, each: one.row_nodes[each.node], int)
    return CallData(functions, arcs, node, model.rows.levels, calls.timed, calls.sign, derived=True)


def _select(model: GraphModel, select: StackFilter) -> list[CallData]:
    """The chosen stacks of each profile, with their processes numbered as in the model's rows."""
    chosen, levels = [], model.rows.levels
    for calls in measured_calls(model):
        if levels and levels.keys() <= calls.levels.keys():
            place = find_processes(calls.levels, levels)
            each = [(int(place[number]), one) for number, one in calls.each_process()]
        else:
            each = [(0, calls.summed())]
        pieces = []
        for process, one in each:
            whole = function_stacks(one, max(STEPS / len(each), _FEWEST_STEPS))
            stacks = select(one, whole)
            stacks = stacks.take(stacks.inclusive() > _NEGLIGIBLE * whole.own.sum())
            pieces.append((process, one, stacks))
        chosen.append(_as_calls(calls, pieces, model))
    return chosen


def _by_process(model: GraphModel) -> GraphModel:
    """Mark a model as estimated, and merge it unless the calls of each process are known."""
    model = replace(model, metadata=model.metadata | {"estimated": True})
    levels = model.rows.levels.keys()
    if model.calls and all(levels <= calls.levels.keys() for calls in model.calls):
        return model
    model.check_one_run("this")
    return model.merged()


def _forest_of(profiles: list[CallData]) -> tuple[StackTree, Array]:
    """Turn the results of `_as_calls` back into signed stacks, and give the process of each."""
    pieces = []
    for calls in profiles:
        parent = np.full(len(calls.node), -1, np.int32)
        parent[calls.arcs.callee] = calls.arcs.caller
        pieces.append(StackTree(parent, calls.node, calls.sign * calls.functions.own))
    return join(pieces), np.concatenate([calls.functions.process for calls in profiles])


def _with_times(model: GraphModel, rows: NodeRows) -> GraphModel:
    """The model with these rows of times, and the columns that describe their nodes."""
    rows = replace(rows, metrics=dict.fromkeys(rows.columns, SECONDS))
    rows = rows.described(model.topology, model.rows.columns)
    if model.is_difference:
        found = np.full(len(model.topology), "both", object)
        found[model.rows.node] = model.rows.columns["found in"]
        rows.columns["found in"] = found[rows.node]
    return replace(
        model, rows=rows, exclusive=[TIME], inclusive=[TIME + INCLUSIVE], default_metric=TIME
    )


def _call_graph(model: GraphModel, select: StackFilter) -> GraphModel:
    """The call graph of the chosen stacks, with a node for each function in them."""
    model = _by_process(model)
    profiles = _select(model, select)
    stacks, process = _forest_of(profiles)
    shown = stacks.node >= 0
    inclusive = stacks.inclusive() * _core.outermost(stacks.parent, stacks.node + 1)
    times = {TIME: stacks.own[shown], TIME + INCLUSIVE: inclusive[shown]}
    rows = NodeRows(stacks.node[shown], process[shown], times, model.rows.levels).combined()
    model = _with_times(replace(model, calls=tuple(profiles)), rows)

    stacks = without_hidden(stacks)[0]
    node, inner = stacks.node, stacks.parent >= 0
    return without_empty_nodes(model, node[stacks.parent[inner]], node[inner], node[~inner])


def _inverted(
    model: GraphModel,
    stacks: StackTree,
    process: Array,
    values: dict[str, Array],
    finest: float = 0.0,
) -> GraphModel:
    """A hierarchy of the stacks that have values, each read from its end to its root.

    A way that has less than the share `finest` of the stacks' own values is followed no further.
    """
    weight = np.abs(stacks.own)
    least = finest * weight.sum()
    ends = np.flatnonzero(np.any([column != 0 for column in values.values()], axis=0))
    parents, nodes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    last, count = np.full(len(ends), -1), 0
    walking, at = np.arange(len(ends)), ends
    while len(walking):
        member, firsts = group(last[walking], stacks.node[at])
        parents.append(last[walking[firsts]])
        nodes.append(stacks.node[at[firsts]])
        last[walking], count = member + count, count + len(firsts)
        at = stacks.parent[at]
        goes_on = (at >= 0) & (add_up(member, weight[ends[walking]], len(firsts)) >= least)[member]
        walking, at = walking[goes_on], at[goes_on]
    node = np.concatenate(nodes)
    attrs = {key: column[node] for key, column in model.topology.attrs.items()}
    topology, number = merge_equal_paths(attrs, np.concatenate(parents))
    columns = {name: column[ends] for name, column in values.items()}
    rows = NodeRows(number[last], process[ends], columns, model.rows.levels, model.rows.metrics)
    rows = rows.combined().rolled_up(topology, list(values))
    if model.is_difference:
        rows.columns["found in"] = texts("both", len(rows.node))
    return replace(
        model,
        topology=topology,
        rows=rows.described(topology, model.rows.columns),
        exclusive=list(values),
        inclusive=[name + INCLUSIVE for name in values],
        default_metric=model.default_metric if model.default_metric in values else TIME,
        calls=(),
    )


def _outermost_nodes(model: GraphModel, nodes: Array) -> tuple[StackTree, Array]:
    count = len(model.topology)
    tree = StackTree(model.topology.parent, np.arange(count), np.zeros(count))
    return tree, _outermost_of(tree, np.isin(tree.node, nodes))


def _check_summable(model: GraphModel) -> None:
    if any(model.rows.metric(name).unit == "ratio" for name in model.exclusive):
        raise ValueError(
            "ratios do not add up along stacks: take the part of each frame, then divide"
        )


def under(model: GraphModel, nodes: Array) -> GraphModel:
    """The part of a model that runs under the nodes."""
    if not model.topology.nested:
        _check_summable(model)
        return _call_graph(model, partial(_stacks_under, nodes))
    tree, marked = _outermost_nodes(model, nodes)
    kept = tree.below(marked)
    return squash(replace(model, rows=model.rows.take(kept[model.rows.node])))


def into(model: GraphModel, nodes: Array) -> GraphModel:
    """The inverted hierarchy of the ways into the nodes."""
    _check_summable(model)
    if model.topology.nested:
        tree, marked = _outermost_nodes(model, nodes)
        rows = model.rows.take(marked[model.rows.node])
        # Each row is a stack of its own, which continues the tree.
        leaves = StackTree(tree.parent[rows.node], rows.node, np.zeros(len(rows.node)))
        stacks = StackTree(*map(np.concatenate, zip(tree, leaves)))
        above = np.zeros(len(tree.node), np.int32)
        summed = model.summable()
        values = {name: np.append(above, rows.columns[name + INCLUSIVE]) for name in summed}
        return _inverted(model, stacks, np.append(above, rows.process), values)
    model = _by_process(model)
    whole, process = _forest_of(_select(model, partial(_stacks_into, nodes)))
    stacks, went = without_hidden(whole)
    of_stack = np.zeros(len(stacks.node), np.int32)
    of_stack[went[went >= 0]] = process[went >= 0]
    return _inverted(model, stacks, of_stack, {TIME: stacks.own}, _FINEST_WAY)


def without_imports(model: GraphModel) -> GraphModel:
    if model.topology.nested:
        imports = np.flatnonzero(is_import(model.topology.attrs))
        if len(imports) == 0:
            return model
        tree, marked = _outermost_nodes(model, imports)
        return squash(replace(model, rows=model.rows.take(~tree.below(marked)[model.rows.node])))
    profiles = measured_calls(model)
    if not any(calls.functions.imports.any() for calls in profiles):
        return model
    _check_summable(model)
    return _call_graph(model, _outside_imports)
