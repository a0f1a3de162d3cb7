"""A GraphFrame as an indented tree."""

from __future__ import annotations

import html
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, unsort
from ..base.text import NO_MATH, plural, printable, short_names
from . import labels
from .edges import edge_times, true_roots
from .metrics import INCLUSIVE, SECONDS
from .model import TIME, Model
from .stacks import doubt
from .topology import Topology, follow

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


@dataclass
class _Lines:
    """The first is the heading. A line's weight is at most 1, and never above its parent's."""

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

    _lines: _Lines | None = None

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def _known_lines(self) -> _Lines:
        if self._lines is not None:
            return self._lines
        texts = self.splitlines()  # it came out of an old pickle
        return _Lines(texts, [0] * len(texts), [0.0] * len(texts))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        lines, texts = self._known_lines(), self.split("\n")
        printer.text("\n".join([*(texts[i] for i in lines.heaviest()), lines.footer()]).rstrip())

    def _repr_html_(self) -> str:
        lines = self._known_lines()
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


def _labels(topology: Topology, nodes: Array) -> dict[int, str]:
    attrs = topology.attrs
    names = list(map(printable, labels.names(attrs, nodes)))
    if labels.has_places(attrs):
        files = attrs["file"][nodes].tolist()
        short = {file: printable(labels.short_path(file, 2)) for file in set(files)}
        names = [
            f"{name}  \x1b[2m{short[file]}:{line}\x1b[0m" if line else name
            for name, file, line in zip(names, files, attrs["line"][nodes].tolist())
        ]
    return dict(zip(nodes.tolist(), names))


@dataclass
class _Column:
    title: str
    values: Array
    show: Callable[[float], str]


def _columns(model: Model, metrics: list[str], precision: int | None) -> list[_Column]:
    """One for each metric, or with labelled runs for each metric and run."""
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
            columns.append(_Column(printable(title), values, show))
    return columns


@dataclass
class _Shape:
    """The lines below each node: for its edges from ``starts[node]``, the callee and a mark.

    A callee's subtree is printed where it is `at_home`.
    """

    roots: list[int]
    starts: list[int]
    callees: list[int]
    at_home: list[bool]
    seconds: list[float]
    bridged: list[bool]
    show: Callable[[float], str] | None  # for the seconds, if they are times
    estimated: bool
    nodes: Array


def _shape(model: Model, metric: str, lead: Array, least: float) -> _Shape:
    topology, edges = model.topology, model.topology.edges
    times, roots = edge_times(model), true_roots(model, lead)
    order, parent = _core.span(topology.starts, edges.head, roots, times.seconds)
    large = model.rows.has_node(len(topology)) & (lead >= least)
    # The large nodes are shown, and all on the way to them.
    place = unsort(order, np.arange(len(order), dtype=np.int32))
    counts = _core.subtree_sums(follow(place, parent[order]), large[order].astype(np.int64))
    shown = counts[place] > 0

    timed = times.timed and metric == TIME + INCLUSIVE and len(model.runs()) <= 1
    net = times.net if timed else lead[edges.head]
    weight = np.abs(net)
    at_home = parent[edges.head] == edges.tail
    is_real = ~times.bridged | (times.seconds > 1e-9 * times.seconds.max(initial=0))
    listed = np.where(at_home, shown[edges.head], large[edges.head] & (weight >= least) & is_real)
    chosen = np.flatnonzero(listed)[np.lexsort((-weight[listed], edges.tail[listed]))]
    roots = roots[shown[roots]]
    return _Shape(
        roots=roots[np.argsort(-lead[roots], kind="stable")].tolist(),
        starts=np.searchsorted(edges.tail[chosen], np.arange(len(topology) + 1)).tolist(),
        callees=edges.head[chosen].tolist(),
        at_home=at_home[chosen].tolist(),
        seconds=net[chosen].tolist(),
        bridged=times.bridged[chosen].tolist(),
        show=SECONDS.formatter(net, signed=model.is_difference) if timed else None,
        estimated=model.is_estimated,
        nodes=np.flatnonzero(shown),
    )


def _mark(shape: _Shape, edge: int, is_recursive: bool) -> str:
    way = " (indirect)" if shape.bridged[edge] else ""
    if shape.at_home[edge]:
        return way and " " + way
    if is_recursive:
        return f"  ↻ recursive{way}"
    if shape.show is None:
        return f"  ⇢ shared{way}"
    about = "about " if shape.bridged[edge] or shape.estimated else ""
    return f"  ⇢ shared{way}, {about}{shape.show(shape.seconds[edge])} from here"


def _heading(model: Model, columns: list[_Column], widths: list[int], metric: str) -> str:
    heading = " ".join(column.title.rjust(width) for column, width in zip(columns, widths))
    if len(model.runs()) > 1 and len(columns) == len(model.runs()):
        heading += f"  {printable(metric)} of each run"
    if model.is_estimated:
        heading += "  estimated"
    if doubt(model):
        heading += "  (the profile's edges are unreliable)"
    return heading


def render(
    model: Model,
    metrics: list[str],
    *,
    depth: int | None = None,
    threshold: float = 0.0,
    color: bool | None = None,
    precision: int | None = None,
) -> Tree:
    """The first metric orders the siblings, and `threshold` is a share of its largest value."""
    columns = _columns(model, metrics, precision)
    leading = [column.values for column in columns[: len(columns) // len(metrics)]]
    lead = np.abs(np.nan_to_num(leading, posinf=0, neginf=0)).max(axis=0)
    scale = lead.max(initial=0.0)
    shape = _shape(model, metrics[0], lead, threshold * scale)
    names, heat = _labels(model.topology, shape.nodes), (lead / (scale or 1)).tolist()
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

    lines = _Lines([_heading(model, columns, widths, metrics[0])])
    # Each entry has a node, the edge to it, its level, its parent's weight and two indents.
    stack = [(root, -1, 0, 1.0, "", "") for root in reversed(shape.roots)]
    path: dict[int, None] = {}
    while stack:
        node, edge, level, weight, branch, indent = stack.pop()
        while len(path) > level:
            path.popitem()
        is_home = edge < 0 or shape.at_home[edge]
        mark = "" if edge < 0 else _mark(shape, edge, node in path)
        onward = range(shape.starts[node], shape.starts[node + 1]) if is_home else None
        if onward and depth is not None and level + 1 >= depth:
            mark, onward = mark + "  …", None
        share = heat[node] if is_home else abs(shape.seconds[edge]) / (scale or 1)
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
                (shape.callees[edge], edge, level + 1, weight, indent + fork, indent + rail)
            )

    text = "\n".join(lines.colored)
    tree = Tree(text if (_wants_color() if color is None else color) else _uncolored(text))
    if color is False:
        lines.colored = tree.split("\n")
    tree._lines = lines
    return tree
