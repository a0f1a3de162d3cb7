"""The tree of calling contexts, and the profile of functions and calls that it sums to."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, code_type, group
from ...graph.build import BYTES, MIB, SECONDS, Figures, of_hierarchy, sorted_codes, texts
from ...graph.topology import follow, merge_paths
from ...table.labels import Labels
from ...table.packed import pack
from ...table.table import Table
from ..pstats.model import Functions
from ..pstats.result import CallProfile
from .model import Stacks

if TYPE_CHECKING:
    from ...graph.frame import GraphFrame

_C_FILE = "~"  # as pstats calls the file of a function that is written in C
_CELL = re.compile(r"In\[\d+\]|<ipython-input-\d+-\w+>|.*[/\\]ipykernel_\d+[/\\]\d+\.py")
_METRICS = {
    "time": SECONDS,
    "cpu": SECONDS,
    "growth": MIB,
    "bytes_read": BYTES,
    "bytes_written": BYTES,
}


@dataclass
class _Tree:
    """Calling contexts of whole functions, with calls to C as leaves. Parents come first.

    `attrs` describes the functions, `function` and `parent` the nodes, and `of_site` gives each
    site's node.
    """

    attrs: dict[str, Array]
    function: Array
    parent: Array
    of_site: Array

    @classmethod
    def of(cls, stacks: Stacks, *, across_runs: bool) -> _Tree:
        """With `across_runs`, a function is known without its line and its cell's number."""
        frames, contexts, sites = stacks.frames, stacks.contexts.columns, stacks.sites.columns
        calls = stacks.sites.labels["call"].array
        attrs, keys = {}, []
        for key, column, of_calls in (
            ("name", "function", calls),
            ("file", "file", texts(_C_FILE, len(calls))),
        ):
            names = frames.labels[column].names
            if across_runs:
                names = ["(cell)" if _CELL.fullmatch(name) else name for name in names]
            labels = np.append(texts(names), of_calls)
            codes = np.append(frames.columns[column], len(names) + np.arange(len(calls)))
            attrs[key] = labels[codes]
            keys.append(sorted_codes(labels)[codes])
        if not across_runs:
            attrs["line"] = np.append(frames.columns["first_line"], np.zeros(len(calls), np.int32))
            keys.append(attrs["line"])
        function, firsts = group(*keys)
        in_c = np.flatnonzero(calls.astype(bool)[sites["call"]])
        leaves = len(frames) + sites["call"][in_c].astype(np.int32)
        label = function[np.append(contexts["frame"], leaves)]
        node, heads, parent = merge_paths(
            np.append(contexts["parent"], sites["context"][in_c]), label
        )
        of_site = node[sites["context"]]
        of_site[in_c] = node[len(stacks.contexts) :]
        attrs = {key: values[firsts] for key, values in attrs.items()}
        return cls(attrs, label[heads], parent, of_site)

    def reached(self, nodes: Array) -> Array:
        """A mask of these nodes and all their callers."""
        hits = add_up(nodes, None, len(self.parent))
        return _core.subtree_sums(self.parent, hits) > 0


def graphframe(stacks: Stacks, *, with_idle: bool = False) -> GraphFrame:
    """The tree by rank. Unless `with_idle`, the waiting of idle threads is left out of its time."""
    tree, processes = _Tree.of(stacks, across_runs=True), stacks.processes
    node = tree.of_site[stacks.site]
    pair, firsts = group(processes.of_row, node)
    sums = {name: add_up(pair, stacks[name], len(firsts)) for name in _METRICS}
    idle = []
    if not with_idle and stacks.is_idle.any():
        sums["time"] = add_up(np.where(stacks.idle_waits, -1, pair), stacks["time"], len(firsts))
        lanes = stacks.lanes[1][stacks.is_idle]
        idle = sorted(set(stacks.table.values(["thread"], lanes)["thread"]))
    has_figures = np.any([values != 0 for values in sums.values()], axis=0)
    firsts = firsts[has_figures]
    kept = tree.reached(node[firsts])
    place = np.cumsum(kept, dtype=np.int32) - 1
    attrs = {key: values[tree.function[kept]] for key, values in tree.attrs.items()}
    figures: Figures = {
        name.replace("_", " "): (sums[name][has_figures], metric)
        for name, metric in _METRICS.items()
    }
    return of_hierarchy(
        attrs | {"type": texts("function", len(attrs["name"]))},
        follow(place, tree.parent[kept]),
        node=place[node[firsts]],
        process=processes.of_row[firsts],
        processes=processes,
        exclusive=figures,
        metadata={"origin": stacks.origin, "idle threads": idle},
    )


def _outermost(parent: Array, label: Array) -> Array:
    """A mask of the nodes that have no caller with their own label, however far up."""
    is_outermost = np.ones(len(parent), bool)
    nodes = np.flatnonzero(parent >= 0)
    above = parent[nodes]
    while len(nodes):
        is_repeat = label[above] == label[nodes]
        is_outermost[nodes[is_repeat]] = False
        goes_on = ~is_repeat & (parent[above] >= 0)
        nodes, above = nodes[goes_on], parent[above[goes_on]]
    return is_outermost


def _with_callers(parent: Array, process: Array, node: Array) -> tuple[Array, Array, Array]:
    """Each process's own tree: the nodes that it has samples in or below.

    Returns the sorted keys ``process * len(parent) + node``, and the process and node of each.
    """
    keys = new = np.unique(process.astype(np.int64) * len(parent) + node)
    while len(new):
        node = new % len(parent)
        above = np.unique((new - node + parent[node])[parent[node] >= 0])
        new = above[~np.isin(above, keys, assume_unique=True)]
        keys = np.append(keys, new)
    keys = np.sort(keys)
    return keys, *np.divmod(keys, max(len(parent), 1))


def _labelled(names: Array) -> tuple[Array, Labels]:
    distinct = sorted(set(names))
    codes = sorted_codes(names).astype(code_type(len(distinct)))
    return codes, Labels(pack(name.encode() for name in distinct))


def call_profile(stacks: Stacks) -> CallProfile:
    """The functions and their calls by rank, as Python's own sampler gives them.

    ``primitive_calls`` counts the samples in a function itself, and ``calls`` those in or below it.
    A recursive function counts once in a sample. The waiting of idle threads is left out.
    """
    tree, processes = _Tree.of(stacks, across_runs=False), stacks.processes
    rows = np.flatnonzero(~stacks.idle_waits) if stacks.is_idle.any() else slice(None)
    of_row, node_of_row = processes.of_row[rows], tree.of_site[stacks.site[rows]]
    pair, firsts = group(of_row, node_of_row)
    size = len(tree.parent)
    keys, process, node = _with_callers(tree.parent, of_row[firsts], node_of_row[firsts])
    sampled = np.searchsorted(keys, of_row[firsts].astype(np.int64) * size + node_of_row[firsts])
    above = tree.parent[node]
    parent = np.where(above < 0, -1, np.searchsorted(keys, process * size + above))
    own = [
        add_up(sampled, add_up(pair, values, len(firsts)), len(keys))
        for values in (None, stacks["time"][rows])
    ]
    below = [_core.subtree_sums(parent, values) for values in own]

    def metrics(member: Array, count: int, label: Array) -> dict[str, Array]:
        once = np.where(_outermost(tree.parent, label)[node], member, -1)
        return {
            "calls": add_up(once, below[0], count),
            "primitive_calls": add_up(member, own[0], count),
            "time": add_up(member, own[1], count),
            "time (inc)": add_up(once, below[1], count),
        }

    row, heads = group(process, tree.function[node])
    function = tree.function[node[heads]]
    file, files = _labelled(tree.attrs["file"])
    name, names = _labelled(tree.attrs["name"])
    columns = {
        "file": file[function],
        "line": tree.attrs["line"][function].astype(np.int64),
        "name": name[function],
        **metrics(row, len(heads), tree.function),
    }
    labels = {"file": files, "name": names}
    if processes.runs:
        columns["source"] = processes.source[process[heads]]
        labels["source"] = stacks.table.labels["source"]
    columns["rank"] = processes.rank[process[heads]]

    called = np.flatnonzero(parent >= 0)
    edge = np.full(len(keys), -1, np.int32)
    edge[called], ends = group(row[called], row[parent[called]])
    kind_of_edge = group(tree.function, follow(tree.function, tree.parent))[0]
    edges = {"caller": row[parent[called[ends]]], "callee": row[called[ends]]}
    return CallProfile(
        Functions(
            table=Table(columns, labels),
            origin=stacks.origin,
            is_labelled=stacks.is_labelled,
            edges=Table(edges | metrics(edge, len(ends), kind_of_edge), {}),
            writers=["sampler"] * max(len(processes.runs), 1),
        )
    )
