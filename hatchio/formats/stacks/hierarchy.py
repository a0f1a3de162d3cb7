"""The tree of calling contexts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, distinct, group
from ...graph.build import BYTES, COUNT, MIB, SECONDS, Figures, of_hierarchy, sorted_codes, texts
from ...graph.labels import in_any_cell
from ...graph.topology import follow, merge_paths
from .model import IMPORTER, Stacks

if TYPE_CHECKING:
    from ...graph.frame import GraphFrame

IMPORT = "(import)"
_C_FILE = "~"  # as pstats calls the file of a function that is written in C
_METRICS = {
    "time": SECONDS,
    "cpu": SECONDS,
    "growth": MIB,
    "bytes_read": BYTES,
    "bytes_written": BYTES,
    "count": COUNT,
}


def _one_step_for_an_import(
    parent: Array, label: Array, end: Array, is_machinery: Array
) -> tuple[Array, Array, Array]:
    """Let each chain of importlib's frames be its first, and give those all one label.

    Returns the new parents and labels, and where the nodes `end` went.
    """
    is_inside = is_machinery[label]
    first = _core.nearest_marked(parent, ~(is_inside & (parent >= 0) & is_inside[parent]))
    label = np.where(is_inside, label[is_inside][:1].sum(), label).astype(np.int32)
    return follow(first, parent), label, first[end]


@dataclass
class CallTree:
    """Calling contexts of whole functions, with calls to C as leaves. Parents come first.

    `attrs` describes the functions, `function` and `parent` the nodes, and `of_site` gives each
    site's node.
    """

    attrs: dict[str, Array]
    function: Array
    parent: Array
    of_site: Array

    @classmethod
    def of(cls, stacks: Stacks, *, across_runs: bool) -> CallTree:
        """With `across_runs`, functions lose their lines and cells, and an import is one step."""
        frames, contexts, sites = stacks.frames, stacks.contexts.columns, stacks.sites.columns
        calls = stacks.sites.labels["call"].array
        attrs, keys = {}, []
        for key, column, of_calls in (
            ("name", "function", calls),
            ("file", "file", texts(_C_FILE, len(calls))),
        ):
            names = frames.labels[column].names
            if across_runs:
                names = list(map(in_any_cell, names))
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
        parent = np.append(contexts["parent"], sites["context"][in_c])
        end = sites["context"].copy()
        end[in_c] = len(stacks.contexts) + np.arange(len(in_c))
        if across_runs:
            is_machinery = np.array(
                [file.startswith(IMPORTER) for file in attrs["file"][firsts]], bool
            )
            parent, label, end = _one_step_for_an_import(parent, label, end, is_machinery)
            attrs["name"][firsts[is_machinery]] = IMPORT
            attrs["file"][firsts[is_machinery]] = f"{IMPORTER}>"
        node, heads, parent = merge_paths(parent, label)
        of_site = node[end]
        attrs = {key: values[firsts] for key, values in attrs.items()}
        return cls(attrs, label[heads], parent, of_site)

    def reached(self, nodes: Array) -> Array:
        """A mask of these nodes and all their callers."""
        hits = add_up(nodes, None, len(self.parent))
        return _core.subtree_sums(self.parent, hits) > 0


def graphframe(stacks: Stacks, *, with_idle: bool = False) -> GraphFrame:
    """The tree by rank. Unless `with_idle`, the waiting of idle threads is left out of its time."""
    tree, processes = CallTree.of(stacks, across_runs=True), stacks.processes
    node = tree.of_site[stacks.site]
    pair, firsts = group(processes.of_row, node)
    sums = {
        name: add_up(pair, stacks[name], len(firsts)) for name in _METRICS if name in stacks.figures
    }
    idle = []
    if not with_idle and stacks.is_idle.any():
        sums["time"] = add_up(np.where(stacks.idle_waits, -1, pair), stacks["time"], len(firsts))
        lanes = stacks.lanes[1][distinct(stacks.lanes[0][stacks.idle_waits])]
        idle = sorted(set(stacks.table.values(["thread"], lanes)["thread"]))
    has_figures = np.any([values != 0 for values in sums.values()], axis=0)
    firsts = firsts[has_figures]
    kept = tree.reached(node[firsts])
    place = np.cumsum(kept, dtype=np.int32) - 1
    attrs = {key: values[tree.function[kept]] for key, values in tree.attrs.items()}
    figures: Figures = {
        name.replace("_", " "): (values[has_figures], _METRICS[name])
        for name, values in sums.items()
    }
    frame = of_hierarchy(
        attrs | {"type": texts("function", len(attrs["name"]))},
        follow(place, tree.parent[kept]),
        node=place[node[firsts]],
        process=processes.of_row[firsts],
        processes=processes,
        exclusive=figures,
        metadata={"origin": stacks.origin, "idle threads": idle},
    )
    frame.default_metric = stacks.figures[0]
    return frame
