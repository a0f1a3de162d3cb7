"""Stacks as the events that other viewers take."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array, order_within, run_starts, tree_depths
from ...export.events import Counter, Events
from . import usage
from .hierarchy import CallTree
from .model import Stacks

_GAP = 1e-7  # seconds between two samples that are more than rounding


def _calls(stacks: Stacks, tree: CallTree, depth: Array) -> list[Array]:
    """The node, one sample, the start and the end of each call, from the innermost outwards.

    Neighbouring samples of a thread that pass through one node are one call of it.
    """
    sample = order_within(stacks.lanes[0], stacks["start"])
    lane, start, end = stacks.lanes[0][sample], stacks["start"][sample], stacks.end[sample]
    follows = (lane[1:] == lane[:-1]) & (start[1:] - end[:-1] <= _GAP)
    end[:-1][follows] = start[1:][follows]
    stretch = np.cumsum(np.append(True, ~follows))
    node, calls = tree.of_site[stacks.site[sample]], []
    for level in range(depth[node].max(), -1, -1):
        firsts = run_starts(stretch, node)
        end = end[np.append(firsts[1:], len(node)) - 1]
        node, sample, start, stretch = (each[firsts] for each in (node, sample, start, stretch))
        is_here = depth[node] == level
        calls.append([each[is_here] for each in (node, sample, start, end)])
        node = np.where(is_here, tree.parent[node], node)
    return [np.concatenate(column) for column in zip(*calls)]


def parts_of(stacks: Stacks, process: Array, titles: dict[int, str]) -> Iterator[Events | Counter]:
    """Nested calls, and what compiled programs used, given the process of each of some samples."""
    tree = CallTree.of(stacks, across_runs=True)
    depth = tree_depths(tree.parent)[0]
    node, sample, start, end = _calls(stacks, tree, depth)
    function = tree.function[node]
    yield Events(
        process=process[sample],
        titles=titles,
        thread=stacks["thread"][sample],
        thread_titles=[f"stacks of {name}" for name in stacks.categories["thread"]],
        name=function,
        names=tree.attrs["name"],
        start=start,
        end=end,
        details={"file": (function, tree.attrs["file"])},
        outermost=depth[node],
    )
    for each in np.unique(process) if usage.is_compiled(stacks) else []:
        edges, cores = usage.cores_in_use(own := stacks.take(process == each))
        whose = np.full(len(edges), each)
        yield Counter("CPU", "cores", whose, edges, np.append(cores, [0]).round(3))
        for name in ("read", "written"):
            moved = usage.so_far(own, f"bytes_{name}", edges).round()
            yield Counter(name, "bytes", whose, edges, moved)
