"""Figures computed from those of GraphFrames: between two frames, and across ranks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..base.arrays import Array, add_up, group, largest, ratio
from .matching import union
from .model import GraphModel
from .stacks import calls_of_graph, edge_times
from .table import RATIO, Metric, NodeRows, find_processes
from .topology import texts

Operator = Literal["+", "-", "*", "/"]
_FUNCTIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.true_divide}


def _common_levels(left: GraphModel, right: GraphModel) -> dict[str, Array]:
    """The processes of both, if they can be paired: by rank, or by the label of their run."""
    ours, theirs = left.rows.levels, right.rows.levels
    if list(ours) == list(theirs) == ["rank"]:
        return {"rank": np.union1d(ours["rank"], theirs["rank"])}
    if left.runs() and right.runs() and list(ours) == list(theirs):
        extra = find_processes(theirs, ours) < 0
        return {key: np.append(values, theirs[key][extra]) for key, values in ours.items()}
    left.check_one_run("this")
    right.check_one_run("this")
    return {}


def _aligned(
    model: GraphModel, number: Array, figures: list[str], levels: dict[str, Array]
) -> NodeRows:
    rows = replace(model.rows, columns={name: model.rows.columns[name] for name in figures})
    if levels:
        rows = replace(
            rows, process=find_processes(rows.levels, levels)[rows.process], levels=levels
        )
    else:
        rows = rows.merged()
    return replace(rows, node=number[rows.node]).combined()


def combine(left: GraphModel, operator: Operator, right: GraphModel) -> GraphModel:
    """Apply an operator to each metric, over the union of the graphs.

    What one side lacks is 0 in a sum or a difference, and gives NaN in a product or a ratio.
    """
    topology, numbers = union([left.topology, right.topology])
    levels = _common_levels(left, right)
    figures = [name for name in left.rows.figures() if name in right.rows.figures()]
    sides = [
        _aligned(side, number, figures, levels) for side, number in zip((left, right), numbers)
    ]
    keys = np.concatenate([side.keys() for side in sides])
    keys = keys[group(keys)[1]]
    ours, theirs = (side.with_pairs(topology, keys) for side in sides)
    in_left, in_right = (np.isin(keys, side.keys()) for side in sides)

    with np.errstate(all="ignore"):
        function = _FUNCTIONS[operator]
        columns = {name: function(ours.columns[name], theirs.columns[name]) for name in figures}
    metrics, calls = ours.metrics, []
    if left.calls and right.calls:
        sign = -1 if operator == "-" else 1
        calls = [each.moved(numbers[0]) for each in left.present_calls()]
        calls += [
            replace(each.moved(numbers[1]), sign=sign * each.sign) for each in right.present_calls()
        ]
    if operator == "-":
        columns["found in"] = texts(["left", "right", "both"])[in_left + 2 * in_right - 1]
    elif operator in "*/":
        columns = {name: np.where(in_left & in_right, columns[name], np.nan) for name in figures}
        metrics = dict.fromkeys(figures, RATIO if operator == "/" else Metric())
    described = [key for key in topology.attrs if key in left.rows.columns]
    rows = replace(ours, columns=columns, metrics=metrics).described(topology, described)
    model = replace(left, topology=topology, calls=tuple(calls)).with_rows(rows)
    if calls and operator in "*/":  # the rows are no times, so the profiles only rank the edges
        return replace(model, calls=(calls_of_graph(model, edge_times(model).seconds),))
    return model


def load_imbalance(model: GraphModel, metrics: list[str]) -> GraphModel:
    """The merged rows, with how the ranks share each metric. The last one leads the views."""
    model.check_one_run("load_imbalance")
    rows, count = model.rows, len(model.topology)
    if not rows.levels:
        raise ValueError("load imbalance needs a frame with ranks: read one file for each rank")
    levels = [each.tolist() for each in rows.levels.values()]
    names = np.fromiter(levels[0] if len(levels) == 1 else zip(*levels), object)
    model = model.merged()
    columns, kinds = dict(model.rows.columns), dict(rows.metrics)
    for metric in metrics:
        rows.check_metric(metric)
        values = np.nan_to_num(rows.columns[metric].astype(float))
        mean = add_up(rows.node, values, count) / rows.processes
        most = largest(rows.node, values, count)
        at_most = np.flatnonzero(values == most[rows.node])[::-1]
        # Of ranks with equal figures, the slowest is the one with most in its callees.
        at_most = at_most[np.argsort(rows.columns[metrics[-1]][at_most], kind="stable")]
        slowest = np.full(count, names[:1])
        slowest[rows.node[at_most]] = names[rows.process[at_most]]
        added = {"mean": mean, "max": most, "imbalance": ratio(most, mean), "slowest": slowest}
        columns |= {f"{metric}.{name}": each[model.rows.node] for name, each in added.items()}
        kind = Metric(rows.metric(metric).unit)
        kinds |= {f"{metric}.mean": kind, f"{metric}.max": kind, f"{metric}.imbalance": RATIO}
    rows = replace(model.rows, columns=columns, metrics=kinds)
    return replace(model, rows=rows, default_metric=f"{metrics[-1]}.imbalance")


def across_processes(model: GraphModel, function: Any) -> GraphModel:
    """One row for each node. The metrics are aggregated, and other columns take the first row's."""
    import pandas as pd

    if not model.rows.levels:
        return model
    rows = model.rows.with_every_process(
        model.topology, np.unique(model.rows.node), instead="merge()"
    )
    firsts = rows.take(group(rows.node)[1])
    for name in (*model.exclusive, *model.inclusive):
        by_node = pd.Series(rows.columns[name]).groupby(rows.node)
        firsts.columns[name] = by_node.agg(_PANDAS_NAMES.get(function, function)).to_numpy()
    calls = tuple(replace(each, timed=False) for each in model.present_calls())
    rows = replace(firsts, process=np.zeros(len(firsts.node), np.int32), levels={})
    return replace(model, rows=rows, calls=calls)


# pandas has its own, faster forms of these, and warns unless it is given their names.
_PANDAS_NAMES: dict[Any, str] = {
    **{np.mean: "mean", np.median: "median", np.sum: "sum", np.min: "min", np.max: "max"},
    **{sum: "sum", min: "min", max: "max"},
}
