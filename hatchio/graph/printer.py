"""A GraphFrame as an indented tree."""

from __future__ import annotations

import html
import os
import re
import sys

import numpy as np

from .. import _core
from ..base.arrays import Array
from ..base.text import NO_MATH, format_figure, printable, seconds
from .structure import Graph

_DEEPEST_INDENT = 40  # past this a line states its depth, or the text would grow quadratically
_HEAT = ((0.5, "1;31"), (0.1, "33"), (0.01, "36"))
_CSS = {
    "1;31": "color:#d55e00;font-weight:bold",
    "33": "color:#b07800",
    "36": "color:#0072b2",
    "2": "opacity:.65",
}


class Tree(str):
    """The text of a tree, which a prompt or a notebook shows as it would be printed."""

    _colored = ""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        text = html.escape(self._colored)
        text = re.sub(
            r"\x1b\[([0-9;]+)m(.*?)\x1b\[0m",
            lambda m: f'<span style="{_CSS[m[1]]}">{m[2]}</span>',
            text,
        )
        style = "line-height:1.25;white-space:pre;overflow-x:auto"
        return f'<pre class="{NO_MATH}" style="{style}">{text}</pre>'


def _wants_color() -> bool:
    shown = sys.stdout is not None and sys.stdout.isatty()
    return shown and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _labels(graph: Graph) -> list[str]:
    names = [printable(name) for name in graph._attrs["name"].tolist()]
    if "line" not in graph._attrs:
        return names
    files = graph._attrs["file"].tolist()
    short = {file: printable("/".join(re.split(r"[/\\]", file)[-2:])) for file in set(files)}
    return [
        f"{name}  \x1b[2m{short[file]}:{line}\x1b[0m" if line else name
        for name, file, line in zip(names, files, graph._attrs["line"].tolist())
    ]


def _worth_showing(graph: Graph, large: Array) -> Array:
    """The large nodes, and all on the way to them."""
    order, parent = graph._spanning
    place = np.argsort(order)
    above = np.where(parent[order] < 0, -1, place[parent[order]])
    return _core.subtree_sums(above, large[order].astype(np.int64))[place] > 0


def render(
    graph: Graph,
    metrics: dict[str, Array],
    present: Array,
    depth: int | None,
    threshold: float,
    color: bool | None,
    signed: bool,
    timed: bool,
) -> Tree:
    """The first metric orders the siblings, and `threshold` is a share of its largest value."""
    lead = np.abs(np.nan_to_num(next(iter(metrics.values()))))
    scale = lead.max(initial=0.0)
    large = present & (lead >= threshold * scale)
    shown = _worth_showing(graph, large)
    edges, parent = graph._edges, graph._spanning[1]
    weight = edges.weight if timed and edges.weight is not None else lead[edges.head]
    at_home = parent[edges.head] == edges.tail
    listed = np.where(at_home, shown[edges.head], large[edges.head] & (weight >= threshold * scale))
    order = np.flatnonzero(listed)[np.lexsort((-weight[listed], edges.tail[listed]))]
    starts = np.searchsorted(edges.tail[order], np.arange(len(graph) + 1)).tolist()
    calls = list(zip(edges.head[order].tolist(), at_home[order].tolist(), weight[order].tolist()))

    labels, values = _labels(graph), [(name, column.tolist()) for name, column in metrics.items()]
    widths = [max(len(name), 10) for name in metrics]
    heat = (lead / (scale or 1)).tolist()

    def figures(node: int) -> str:
        text = " ".join(
            format_figure(name, column[node], signed).rjust(w)
            for (name, column), w in zip(values, widths)
        )
        code = next((code for share, code in _HEAT if heat[node] >= share), None)
        return f"\x1b[{code}m{text}\x1b[0m" if code else text

    lines = [" ".join(map(str.rjust, map(printable, metrics), widths))]
    roots = graph._roots[shown[graph._roots]]
    stack = [
        (root, True, 0.0, 0, "", "")
        for root in roots[np.argsort(-lead[roots], kind="stable")][::-1].tolist()
    ]
    path: list[int] = []
    on_path: set[int] = set()
    texts: dict[int, str] = {}
    while stack:
        node, home, share, level, branch, indent = stack.pop()
        while len(path) > level:
            on_path.remove(path.pop())
        children = calls[starts[node] : starts[node + 1]] if home else []
        cut = depth is not None and level + 1 >= depth
        if home:
            mark = "  …" if children and cut else ""
        elif node in on_path:
            mark = "  ↻ recursive"
        else:
            mark = f"  ⇢ shared, {seconds(share)} from here" if timed else "  ⇢ shared"
        text = texts.get(node) or texts.setdefault(node, figures(node))
        lines.append(f"{text}  {branch}{labels[node]}{mark}")
        if cut or not children:
            continue
        path.append(node)
        on_path.add(node)
        for i, (child, home, share) in enumerate(reversed(children)):
            fork, rail = ("├─ ", "│  ") if i else ("└─ ", "   ")
            if level >= _DEEPEST_INDENT:
                fork, rail = f"[{level + 1}] ", ""
            stack.append((child, home, share, level + 1, indent + fork, indent + rail))

    colored = "\n".join(lines)
    tree = Tree(
        colored
        if (_wants_color() if color is None else color)
        else re.sub(r"\x1b\[[0-9;]+m", "", colored)
    )
    tree._colored = colored if color is not False else str(tree)
    return tree
