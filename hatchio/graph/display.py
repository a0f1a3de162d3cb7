"""What a prompt or a notebook shows of a GraphFrame, and the list of its largest changes."""

from __future__ import annotations

import numpy as np

from ..base.text import plural, printable, seconds
from . import focus, labels, tree
from .metrics import INCLUSIVE
from .model import TIME, Model

_NOTABLE = 0.05  # of the total
_LEVELS = 6


def default_metrics(model: Model) -> list[str]:
    """The inclusive and the own form of the default metric; only the first for labelled runs."""
    metrics = list(dict.fromkeys([model.inclusive_twin(None), model.default_metric]))
    return metrics[:1] if len(model.runs()) > 1 else metrics


def _import_time(model: Model) -> float:
    """The seconds in imports, if they are a notable part of a plain profile."""
    if len(model.calls) != 1 or model.inclusive_twin(None) != TIME + INCLUSIVE:
        return 0.0
    [calls] = model.present_calls()
    functions = calls.functions
    time = np.nansum(functions.inclusive[functions.imports & (calls.row_nodes >= 0)])
    return time if time > _NOTABLE * np.nansum(functions.own) else 0.0


def overview(model: Model) -> tuple[str, tree.Tree]:
    """A title, and the top of the tree."""
    title = f"GraphFrame: {plural(len(model.topology), 'node')}"
    title += f", {plural(len(model.rows.node), 'row')}"
    if len(model.runs()) > 1:
        title += f", {len(model.runs())} runs"
    else:
        model = model.merged()
    if time := _import_time(model):
        title += f". Imports take {seconds(time)}, and are left out below"
        model = focus.without_imports(model)
    top = tree.render(model, default_metrics(model), depth=_LEVELS, threshold=_NOTABLE, color=False)
    return title, top


def largest_changes(model: Model, metric: str | None, count: int) -> str:
    """A flat list of a difference, by the size of the change in a metric's own form."""
    metric = metric or model.default_metric
    values = np.nan_to_num(model.by_node(metric))
    nodes = np.argsort(-np.abs(values), kind="stable")[:count]
    nodes = nodes[np.abs(values[nodes]) > 1e-3 * np.abs(values).max(initial=0)]
    if len(nodes) == 0:
        return f"No change in {printable(metric)}."
    names = labels.labels(model.topology.attrs, nodes)
    if model.topology.nested:
        names = [_path_to(model, node) for node in nodes.tolist()]
    count, sides = len(model.topology), model.rows.columns["found in"]
    in_left = np.bincount(model.rows.node[sides != "right"], minlength=count) > 0
    in_right = np.bincount(model.rows.node[sides != "left"], minlength=count) > 0
    show = model.rows.metric(metric).format
    lines = [f"Largest changes in {printable(metric)}:"]
    for node, name in zip(nodes.tolist(), names):
        note = "" if in_left[node] and in_right[node] else "  new" if in_left[node] else "  gone"
        lines.append(f"{show(values[node], signed=True):>10}  {printable(name)}{note}")
    return "\n".join(lines)


def _path_to(model: Model, node: int) -> str:
    """The last few names on the way to a node of a hierarchy."""
    path = [node]
    while len(path) < 4 and model.topology.parent[path[0]] >= 0:
        path.insert(0, model.topology.parent[path[0]])
    return " > ".join(labels.names(model.topology.attrs, np.array(path)))
