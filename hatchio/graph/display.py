"""A GraphFrame as text: the indented tree, the overview, and a difference's largest changes."""

from __future__ import annotations

import html
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group, largest, unsort
from ..base.text import NO_MATH, plural, printable, seconds, short_names
from . import focus, labels
from .estimate import blank_arcs
from .model import TIME, GraphModel
from .stacks import doubt, edge_times
from .table import INCLUSIVE, SECONDS
from .topology import find_roots, renumbered

_DEEPEST_INDENT = 40  # past this a line states its depth, or the text would grow quadratically
_MOST_DISPLAYED = 250  # lines in a notebook
_OPEN = 0.05  # a notebook folds the lines below this share of the largest value
_HEAT = ((0.5, "1;31"), (0.1, "33"), (0.01, "36"))
_CSS = {
    "1;31": "color:#d55e00;font-weight:bold",
    "33": "color:#b07800",
    "36": "color:#0072b2",
    "2": "opacity:.65",
}
_COLORED = re.compile(r"\x1b\[([0-9;]+)m(.*?)\x1b\[0m")
_NOTABLE = 0.05  # of the total
_LEVELS = 6


@dataclass
class _TreeLines:
    """A tree's lines, heading first. A weight is at most 1, and never above the parent's."""

    colored: list[str]
    levels: list[int] = field(default_factory=lambda: [0])
    weights: list[float] = field(default_factory=lambda: [2.0])

    def heaviest(self) -> list[int]:
        order = np.lexsort((np.array(self.levels), np.negative(self.weights)))
        return np.sort(order[:_MOST_DISPLAYED]).tolist()

    def footer(self) -> str:
        hidden = len(self.colored) - _MOST_DISPLAYED
        return f"… and {plural(hidden, 'lighter line')}: print() shows all" if hidden > 0 else ""


class Tree(str):
    """The text of a tree. A notebook shows its heaviest lines, which fold."""

    _lines: _TreeLines

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def __setstate__(self, state: object) -> None:
        """Only the first release pickled a Tree. Its lines get no levels, and so do not fold."""
        texts = self.splitlines()
        self._lines = _TreeLines(texts, [0] * len(texts), [0.0] * len(texts))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        lines, texts = self._lines, self.split("\n")
        printer.text("\n".join([*(texts[i] for i in lines.heaviest()), lines.footer()]).rstrip())

    def _repr_html_(self) -> str:
        lines = self._lines
        shown, parts = lines.heaviest(), []
        next_levels = [*(lines.levels[i] for i in shown[1:]), 0]
        for i, next_level in zip(shown, next_levels):
            text = _COLORED.sub(_span, html.escape(lines.colored[i]))
            if next_level > lines.levels[i]:
                state = ' open=""' if lines.weights[i] >= _OPEN else ""
                parts.append(f'<details{state}><summary style="{_SUMMARY}">{text}</summary>')
            else:
                parts.append(f"<div>{text}</div>" + "</details>" * (lines.levels[i] - next_level))
        return f'<div class="{NO_MATH}" style="{_BLOCK}">{"".join(parts)}{lines.footer()}</div>'


_SUMMARY = "display:list-item;list-style-position:outside;cursor:pointer"
_BLOCK = "font-family:monospace;line-height:1.25;white-space:pre;overflow-x:auto;padding-left:1.5em"


def _span(found: re.Match[str]) -> str:
    return f'<span style="{_CSS[found[1]]}">{found[2]}</span>'


def _uncolored(text: str) -> str:
    for code in ("0", *_CSS):
        text = text.replace(f"\x1b[{code}m", "")
    return text


def _wants_color() -> bool:
    shown = sys.stdout is not None and sys.stdout.isatty()
    return shown and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _labels(model: GraphModel, nodes: Array, texts: tuple[str, str | None, str]) -> dict[int, str]:
    attrs, (name, annotation, context) = model.topology.attrs, texts

    def cells(column: str) -> list[str]:
        of_node = dict(zip(model.rows.node.tolist(), model.rows.columns[column].tolist()))
        return [printable(str(of_node.get(node, ""))) for node in nodes.tolist()]

    names: Iterable[str] = map(printable, labels.names(attrs, nodes))
    if name != "name":
        names = cells(name)
    if annotation:
        names = map("{} [{}]".format, names, cells(annotation))
    if context != "file" and context in model.rows.columns:
        names = map("{}  \x1b[2m{}\x1b[0m".format, names, cells(context))
    elif context == "file" and labels.has_file_and_line(attrs):
        files = attrs["file"][nodes].tolist()
        short = {file: printable(labels.short_path(file, 2)) for file in set(files)}
        names = [
            f"{name}  \x1b[2m{short[file]}:{line}\x1b[0m" if line else name
            for name, file, line in zip(names, files, attrs["line"][nodes].tolist())
        ]
    elif context == "file" and "file" in attrs:  # only its file tells one module from another
        modules = (printable(labels.short_path(file, 2)) for file in attrs["file"][nodes].tolist())
        names = [
            f"{name}  \x1b[2m{module}\x1b[0m" if name == "<module>" else name
            for name, module in zip(names, modules)
        ]
    return dict(zip(nodes.tolist(), names))


@dataclass
class _TreeColumn:
    title: str
    values: Array
    show: Callable[[float], str]


def _columns(model: GraphModel, metrics: list[str], precision: int | None) -> list[_TreeColumn]:
    """The columns of figures: one for each metric, and for each labelled run."""
    runs = model.runs()
    sources = [("", model)]
    if len(runs) > 1:
        sources = list(zip(short_names(list(map(str, runs))), map(model.of_run, runs)))
    columns = []
    for name in metrics:
        for run, source in sources:
            title = run if run and len(metrics) == 1 else f"{name} {run}".rstrip()
            values = source.by_node(name)
            show = model.rows.metric(name).formatter(values, signed=model.is_difference)
            if precision is not None:
                show = f"{{:.{precision}f}}".format
            columns.append(_TreeColumn(printable(title), values, show))
    return columns


def _spread(model: GraphModel, metric: str, show: Callable[[float], str]) -> list[_TreeColumn]:
    """The least and the most that a rank has of a metric, and the rank that has most."""
    ranks = np.unique(model.rows.present_levels().get("rank", []))
    ranks = ranks[ranks >= 0]
    if len(ranks) < 2 or model.compares_runs or model.rows.metric(metric).combine != "sum":
        return []
    rows, nodes = model.rows, len(model.topology)
    rank = rows.levels["rank"][rows.process]
    pair, firsts = group(rows.node, rank)
    values, is_own = add_up(pair, rows.columns[metric], len(firsts)), rank[firsts] >= 0
    shared = rows.node[firsts[~is_own & (values != 0)]]  # Darshan has added up their ranks
    values, firsts = values[is_own], firsts[is_own]
    node, rank = rows.node[firsts], rank[firsts]
    most = largest(node, values, nodes)
    is_everywhere = add_up(node, None, nodes) == len(ranks)
    least = np.where(is_everywhere, -largest(node, -values, nodes), 0)
    is_most = (values == most[node]) & (values > least[node])
    whose = -largest(node[is_most], -rank[is_most], nodes)
    least[shared] = most[shared] = whose[shared] = np.nan

    def if_known(value: float) -> str:
        return "" if np.isnan(value) else show(value)

    return [
        _TreeColumn("least", least, if_known),
        _TreeColumn("most", most, if_known),
        _TreeColumn("in rank", whose, lambda rank: "" if np.isnan(rank) else str(int(rank))),
    ]


@dataclass
class _Outline:
    """Which lines a tree has. A node's are the entries from ``starts[node]`` to the next node's.

    Each entry is a call. It `expands` if the callee's subtree is printed there.
    """

    roots: list[int]
    starts: list[int]
    callees: list[int]
    expands: list[bool]
    seconds: list[float]
    bridged: list[bool]
    show: Callable[[float], str] | None  # for the seconds, if they are times
    estimated: bool
    nodes: Array


def _outline(model: GraphModel, metric: str, lead: Array, least: float) -> _Outline:
    topology, edges = model.topology, model.topology.edges
    times, roots = edge_times(model), _true_roots(model, lead)
    order, parent = _core.span(topology.starts, edges.head, roots, times.seconds)
    large = model.rows.has_node(len(topology)) & (lead >= least)
    # The large nodes are shown, and all on the way to them.
    counts = _core.subtree_sums(renumbered(parent, order), large[order].astype(np.int64))
    shown = unsort(order, counts) > 0

    timed = times.timed and metric == TIME + INCLUSIVE and not model.compares_runs
    net = times.net if timed else lead[edges.head]
    weight = np.abs(net)
    expands = parent[edges.head] == edges.tail
    is_real = ~times.bridged | (times.seconds > 1e-9 * times.seconds.max(initial=0))
    listed = np.where(expands, shown[edges.head], large[edges.head] & (weight >= least) & is_real)
    chosen = np.flatnonzero(listed)[np.lexsort((-weight[listed], edges.tail[listed]))]
    roots = roots[shown[roots]]
    return _Outline(
        roots=roots[np.argsort(-lead[roots], kind="stable")].tolist(),
        starts=np.searchsorted(edges.tail[chosen], np.arange(len(topology) + 1)).tolist(),
        callees=edges.head[chosen].tolist(),
        expands=expands[chosen].tolist(),
        seconds=net[chosen].tolist(),
        bridged=times.bridged[chosen].tolist(),
        show=SECONDS.formatter(net, signed=model.is_difference) if timed else None,
        estimated=model.is_estimated,
        nodes=np.flatnonzero(shown),
    )


def _mark(outline: _Outline, edge: int, is_recursive: bool) -> str:
    way = " (indirect)" if outline.bridged[edge] else ""
    if outline.expands[edge]:
        return way and " " + way
    if is_recursive:
        return f"  ↻ recursive{way}"
    if outline.show is None:
        return f"  ⇢ shared{way}"
    about = "about " if outline.bridged[edge] or outline.estimated else ""
    return f"  ⇢ shared{way}, {about}{outline.show(outline.seconds[edge])} from here"


def _heading(model: GraphModel, columns: list[_TreeColumn], widths: list[int], metric: str) -> str:
    heading = " ".join(column.title.rjust(width) for column, width in zip(columns, widths))
    if model.compares_runs and len(columns) == len(model.runs()):
        heading += f"  {printable(metric)} of each run"
    if model.is_estimated:
        heading += "  estimated"
    if doubt(model):
        heading += "  (the profile's edges are unreliable)"
    return heading


def render_tree(
    model: GraphModel,
    metrics: list[str],
    *,
    depth: int | None = None,
    threshold: float = 0.0,
    color: bool | None = None,
    precision: int | None = None,
    spread: bool = False,
    texts: tuple[str, str | None, str] = ("name", None, "file"),
    header: bool = True,
) -> Tree:
    """The tree. The first metric orders siblings; `threshold` is a share of its largest value.

    With `spread`, several ranks get columns on how that metric differs among them. `texts` are
    the columns that give a node's name, annotation and context.
    """
    columns = _columns(model, metrics, precision)
    leading = [column.values for column in columns[: len(columns) // len(metrics)]]
    lead = np.abs(np.nan_to_num(leading, posinf=0, neginf=0)).max(axis=0)
    scale = lead.max(initial=0.0)
    if spread:
        columns += _spread(model, metrics[0], columns[0].show)
    outline = _outline(model, metrics[0], lead, threshold * scale)
    names, heat = _labels(model, outline.nodes, texts), (lead / (scale or 1)).tolist()
    widths = [max(len(column.title), 10) for column in columns]
    cells = [(each.show, each.values.tolist(), width) for each, width in zip(columns, widths)]
    figures: dict[int, str] = {}

    def figures_of(node: int) -> str:
        text = " ".join([show(values[node]).rjust(width) for show, values, width in cells])
        if heat[node] >= _HEAT[-1][0]:
            code = next(code for share, code in _HEAT if heat[node] >= share)
            text = f"\x1b[{code}m{text}\x1b[0m"
        figures[node] = text
        return text

    lines = _TreeLines([_heading(model, columns, widths, metrics[0])])
    # Each entry has a node, the edge to it, its level, its parent's weight and two indents.
    stack = [(root, -1, 0, 1.0, "", "") for root in reversed(outline.roots)]
    path: dict[int, None] = {}
    while stack:
        node, edge, level, weight, branch, indent = stack.pop()
        while len(path) > level:
            path.popitem()
        is_expanded = edge < 0 or outline.expands[edge]
        mark = "" if edge < 0 else _mark(outline, edge, node in path)
        onward = range(outline.starts[node], outline.starts[node + 1]) if is_expanded else None
        if onward and depth is not None and level + 1 >= depth:
            mark, onward = mark + "  …", None
        share = heat[node] if is_expanded else abs(outline.seconds[edge]) / (scale or 1)
        weight = share if share < weight else weight
        lines.colored.append(
            f"{figures.get(node) or figures_of(node)}  {branch}{names[node]}{mark}"
        )
        lines.levels.append(level)
        lines.weights.append(weight)
        if not onward:
            continue
        path[node] = None
        for edge in reversed(onward):
            fork, rail = ("└─ ", "   ") if edge == onward[-1] else ("├─ ", "│  ")
            if level >= _DEEPEST_INDENT:
                fork, rail = f"[{level + 1}] ", ""
            stack.append(
                (outline.callees[edge], edge, level + 1, weight, indent + fork, indent + rail)
            )

    if not header:
        del lines.colored[0], lines.levels[0], lines.weights[0]
    text = "\n".join(lines.colored)
    tree = Tree(text if (_wants_color() if color is None else color) else _uncolored(text))
    if color is False:
        lines.colored = tree.split("\n")
    tree._lines = lines
    return tree


def _true_roots(model: GraphModel, merit: Array) -> Array:
    """The roots, without those that only seem to have no caller because its arc is blank."""
    topology = model.topology
    blank = [calls.row_nodes[calls.arcs.callee[blank_arcs(calls)]] for calls in model.calls]
    if not any(map(len, blank)):
        return topology.roots
    roots = np.setdiff1d(topology.roots, np.concatenate(blank))
    return find_roots(topology.starts, topology.edges.head, roots, merit)


def default_metrics(model: GraphModel) -> list[str]:
    """The inclusive and the own form of the default metric; only the first for labelled runs."""
    metrics = list(dict.fromkeys([model.inclusive_twin(None), model.default_metric]))
    return metrics[:1] if model.compares_runs else metrics


def _import_time(model: GraphModel) -> float:
    """The seconds in imports, if they are a notable part of a plain profile."""
    if len(model.calls) != 1 or model.inclusive_twin(None) != TIME + INCLUSIVE:
        return 0.0
    if model.is_difference or model.rows.metric(TIME).unit != "s":
        return 0.0
    [calls] = model.present_calls()
    functions = calls.functions
    time = np.nansum(functions.inclusive[functions.imports & (calls.row_nodes >= 0)])
    return time if time > _NOTABLE * np.nansum(functions.own) else 0.0


def overview(model: GraphModel) -> tuple[str, Tree]:
    """A title, and the top of the tree."""
    title = f"GraphFrame: {plural(len(model.topology), 'node')}"
    title += f", {plural(len(model.rows.node), 'row')}"
    if model.compares_runs:
        title += f", {len(model.runs())} runs"
    else:
        model = model.merged()
    if time := _import_time(model):
        title += f". Imports take {seconds(time)}, and are left out below"
        model = focus.without_imports(model)
    top = render_tree(model, default_metrics(model), depth=_LEVELS, threshold=_NOTABLE, color=False)
    return title, top


def largest_changes(model: GraphModel, metric: str | None, count: int) -> str:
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


def _path_to(model: GraphModel, node: int) -> str:
    """The last few names on the way to a node of a hierarchy."""
    path = [node]
    while len(path) < 4 and model.topology.parent[path[0]] >= 0:
        path.insert(0, model.topology.parent[path[0]])
    return " > ".join(labels.names(model.topology.attrs, np.array(path)))
