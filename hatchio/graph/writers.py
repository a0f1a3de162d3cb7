"""A GraphFrame for other tools: folded stacks, Graphviz's language, and a flat table."""

from __future__ import annotations

import numpy as np

from .. import _core
from ..base.arrays import Array, largest, sort_order, unsort
from ..base.errors import warn
from ..base.output import Path, replacing
from ..base.text import printable
from . import labels
from .model import TIME, GraphModel
from .stacks import StackTree, doubt, edge_times, heaviest_callers, preorder, stacks_of
from .table import INCLUSIVE

_SPARE_FRAMES, _FRAMES_OF_A_LINE = 1_000_000, 64  # that a file of folded stacks may hold
_FILLS = ((0.5, "#f0a882"), (0.1, "#f7dba0"), (0.0, "#dcebf5"))


def _whole_numbers(stacks: StackTree, scale: float) -> Array:
    """The scaled values of stacks, rounded so that each node's stacks keep their sum."""
    order = sort_order(stacks.node)
    values, node = stacks.own[order] * scale, stacks.node[order]
    first = np.searchsorted(node, node)
    whole = np.floor(values)
    fractions = np.cumsum(values - whole)
    fractions = np.round(fractions - np.append(0.0, fractions)[first])
    carried = fractions - np.where(first == np.arange(len(node)), 0, np.roll(fractions, 1))
    return unsort(order, (whole + carried).astype(np.int64))


def _frame_labels(attrs: dict[str, Array]) -> list[bytes]:
    """``name (file:line)``, with as much of the place as a function has."""
    names = labels.full_labels(attrs, np.arange(len(attrs["name"])))
    if "file" in attrs and not labels.has_file_and_line(attrs):
        names = [
            f"{name} ({file})" if file and kind == "function" else name
            for name, file, kind in zip(names, attrs["file"], attrs["type"])
        ]
    return [printable(name).replace(";", ",").encode() for name in names]


def _most_frames(depths: Array) -> int:
    """The depth to which these stacks are cut, so that the file grows only as their number does."""
    most = int(depths.max(initial=0))
    while np.minimum(depths, most).sum() > _SPARE_FRAMES + _FRAMES_OF_A_LINE * len(depths):
        most //= 2
    if cut := np.count_nonzero(depths > most):
        warn([f"stacks of more than {most:,} frames have (...) for their middle: {cut:,} of them"])
    return most


def write_folded(model: GraphModel, path: Path, metric: str) -> None:
    model.check_one_run("to_folded")
    warn(list(filter(None, [doubt(model)])))
    stacks = preorder(stacks_of(model, metric))
    values = stacks.own
    if model.rows.metric(metric).unit == "s":
        values = _whole_numbers(stacks, 1e9)
    elif not np.any(np.nan_to_num(model.by_node(metric)) % 1):
        values = _whole_numbers(stacks, 1)
    needed = _core.subtree_sums(stacks.parent, (values != 0).astype(np.int64)) > 0
    stacks, values = stacks.take(needed), values[needed]
    depth = stacks.depths() + 1
    names, most = _frame_labels(model.topology.attrs), _most_frames(depth[values != 0])
    frames: list[bytes] = []
    with replacing(path) as file:
        for node, level, value in zip(stacks.node.tolist(), depth.tolist(), values.tolist()):
            frames[level - 1 :] = [names[node]]
            if value:
                number = (
                    value if isinstance(value, int) else np.format_float_positional(value, trim="-")
                )
                half = most // 2
                shown = frames if level <= most else [*frames[:half], b"(...)", *frames[-half:]]
                file.write(b";".join(shown) + f" {number}\n".encode())


def _quoted(*lines: str) -> str:
    """Lines as a label, with the backslashes and entities that Graphviz reads escaped."""
    escaped = [printable(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines]
    return '"' + "\\n".join(escaped).replace("&", "&amp;") + '"'


def dot_text(model: GraphModel, metric: str, threshold: float, name_column: str) -> str:
    model.check_one_run("to_dot")
    topology, edges = model.topology, model.topology.edges
    own = metric.removesuffix(INCLUSIVE) if metric in model.inclusive else metric
    columns = {
        name: model.by_node(name) for name in (metric, own) if name in (metric, *model.exclusive)
    }
    sizes = np.abs(np.nan_to_num(columns[metric]))
    scale = sizes.max(initial=0) or 1
    shown = model.rows.has_node(len(topology)) & (sizes >= threshold * scale)
    nodes, show = np.flatnonzero(shown), model.rows.metric(metric).format

    lines = ["digraph {", '  node [shape=box, style=filled, fontname="sans-serif"];']
    if caution := doubt(model):
        lines.append(f"  label={_quoted(caution)};")
    names = labels.labels(topology.attrs, nodes)
    if name_column != "name":
        of_node = dict(zip(model.rows.node.tolist(), model.rows.columns[name_column].tolist()))
        names = [str(of_node[node]) for node in nodes.tolist()]
    for node, label in zip(nodes.tolist(), names):
        figures = [
            f"{name}: {show(values[node], signed=model.is_difference)}"
            for name, values in columns.items()
        ]
        fill = next(color for share, color in _FILLS if sizes[node] >= share * scale)
        lines.append(f'  n{node} [label={_quoted(label, *figures)}, fillcolor="{fill}"];')

    times = edge_times(model)
    timed = times.timed and metric == TIME + INCLUSIVE
    listed = shown[edges.tail] & shown[edges.head] & (~times.bridged | (times.seconds > 0))
    if timed:  # light edges go, but not the heaviest into a node
        heaviest = largest(edges.head[listed], abs(times.net[listed]), len(topology))
        listed &= abs(times.net) >= np.fmin(threshold * scale, heaviest[edges.head])
    for edge in np.flatnonzero(listed).tolist():
        options = ["style=dashed"] if times.bridged[edge] else []
        if timed:
            about = "about " if times.bridged[edge] or model.is_estimated else ""
            label = _quoted(about + show(times.net[edge], signed=model.is_difference))
            width = 1 + 3 * min(abs(times.net[edge]) / scale, 1)
            options.append(f"label={label}, penwidth={width:.1f}")
        lines.append(f"  n{edges.tail[edge]} -> n{edges.head[edge]} [{', '.join(options)}];")
    return "\n".join([*lines, "}", ""])


def flat_table(model: GraphModel) -> dict[str, Array]:
    """The rows, led by the numbers of each one's node and parent, and by its process."""
    rows = model.rows
    places = {"node": rows.node.astype(np.int32), "parent": heaviest_callers(model)[rows.node]}
    columns = places | rows.level_columns() | rows.columns
    return {name: _typed(column) for name, column in columns.items()}


def _typed(column: Array) -> Array:
    """A column of objects as numbers, if it holds only numbers. Others are written as text."""
    if column.dtype.kind != "O" or len(column) == 0:
        return column
    kinds = set(map(type, column.tolist()))
    return np.array(column.tolist()) if kinds <= {int, float} else column
