"""The profile of functions and calls that samples of stacks sum to."""

from __future__ import annotations

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, code_type, group
from ...graph.build import sorted_codes, texts
from ...graph.topology import follow
from ...table.labels import Labels, pack
from ...table.table import Table
from ..stacks.hierarchy import CallTree
from ..stacks.model import Stacks
from .model import Functions
from .result import CallProfile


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
    tree, processes = CallTree.of(stacks, across_runs=False), stacks.processes
    rows = np.flatnonzero(~stacks.idle_waits) if stacks.is_idle.any() else slice(None)
    of_row, node_of_row = processes.of_row[rows], tree.of_site[stacks.site[rows]]
    pair, firsts = group(of_row, node_of_row)
    size = len(tree.parent)
    keys, process, node = _with_callers(tree.parent, of_row[firsts], node_of_row[firsts])
    sampled = np.searchsorted(keys, of_row[firsts].astype(np.int64) * size + node_of_row[firsts])
    above = tree.parent[node]
    parent = np.where(above < 0, -1, np.searchsorted(keys, process * size + above))
    counts = stacks["count"].astype(np.int64) if stacks.is_folded else None
    own = [
        add_up(sampled, add_up(pair, values, len(firsts)), len(keys))
        for values in (counts, stacks["time"][rows])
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
    is_method = (tree.attrs["line"] > 0) & (not stacks.is_folded)
    bare = texts([name.rpartition(".")[2] for name in tree.attrs["name"]])  # as cProfile has them
    name, names = _labelled(np.where(is_method, bare, tree.attrs["name"]))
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
            notes=stacks.notes,
            is_labelled=stacks.is_labelled,
            edges=Table(edges | metrics(edge, len(ends), kind_of_edge), {}),
            writers=["sampler"] * max(len(processes.runs), 1),
        )
    )
