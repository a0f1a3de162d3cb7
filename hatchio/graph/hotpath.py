"""The heaviest way down through the stacks."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, sort_order
from ..base.text import printable
from . import labels
from .model import GraphModel
from .nodes import Node
from .stacks import StackTree, additive_metric, doubt, gains_and_losses, preorder, stacks_of
from .topology import follow, starts_of

_MOST_PRINTED = 200
_EQUAL = 0.98
Steps = list[tuple[int, float]]  # a node, and its value on the path


class HotPath(list[Node]):
    """A list of nodes that prints with their values."""

    def __init__(self, nodes: list[Node], text: str) -> None:
        super().__init__(nodes)
        self._text, self._described = text, nodes

    def __repr__(self) -> str:
        return self._text if self == self._described and self else super().__repr__()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _Descent:
    """An index of stacks, to step from those that end in one node to its callees' stacks."""

    def __init__(self, stacks: StackTree) -> None:
        stacks = preorder(stacks)
        count, parent, self.node = len(stacks.node), stacks.parent, stacks.node
        self.value = stacks.inclusive()
        # The stacks that continue stack i are those from i + 1 up to ends[i].
        self.ends = np.arange(count) + _core.subtree_sums(parent, np.ones(count, np.int64))
        caller = follow(self.node, parent) + 1
        self._called = sort_order(caller)
        self._starts = starts_of(caller, int(self.node.max(initial=0)) + 2)
        self.is_outermost = _core.outermost(parent, self.node)
        self._depth = stacks.depths()
        self.roots = np.flatnonzero(parent < 0)

    def onward(self, members: list[int]) -> dict[int, list[int]]:
        """For each callee, the outermost stacks below the members in which their node calls it."""
        caller = self.node[members[0]] + 1
        called = self._called[self._starts[caller] : self._starts[caller + 1]]
        if len(members) > 1 or len(called) > 16:
            member = np.array(members)[np.maximum(np.searchsorted(members, called) - 1, 0)]
            below = called[(member < called) & (called < self.ends[member])].tolist()
        else:
            below = [each for each in called.tolist() if members[0] < each < self.ends[members[0]]]
        found: defaultdict[int, list[int]] = defaultdict(list)
        for stack in below:
            earlier = found[self.node.item(stack)]
            if not earlier or stack >= self.ends[earlier[-1]]:
                earlier.append(stack)
        return found

    def depth_of(self, members: list[int]) -> int:
        return self._depth.item(max(members, key=self.value.item))

    def total(self, members: list[int]) -> float:
        return sum(map(self.value.item, members))


def _follow(stacks: StackTree, start: Array | None, threshold: float) -> Steps:
    """The heaviest path in stacks. An edge repeats only on the way to a new one."""
    if len(stacks.node) == 0:
        return []
    descent = _Descent(stacks)
    if start is None:
        tops = descent.roots
    else:
        tops = np.flatnonzero(descent.is_outermost & np.isin(descent.node, start))
    if len(tops) == 0:
        return []
    node = int(np.bincount(descent.node[tops], descent.value[tops] + np.finfo(float).tiny).argmax())
    members = tops[descent.node[tops] == node].tolist()
    steps, taken = [(node, descent.total(members))], set()
    repeated: list[tuple[int, int]] = []  # since the last new edge
    while True:
        ways = descent.onward(members)
        values = {head: descent.total(ways[head]) for head in ways if (node, head) not in repeated}
        most, least = max(values.values(), default=0), threshold * steps[-1][1]
        if most <= 0 or most < least:
            return steps[: len(steps) - len(repeated)]
        # A new edge of like weight comes first, so that a recursion is not unrolled.
        new = {head: value for head, value in values.items() if (node, head) not in taken}
        if max(new.values(), default=0) >= max(least, most / 2):
            values, most = new, max(new.values())
        # Of callees that have the same time, one lies under the other: the outer comes first.
        level = [head for head in values if values[head] >= _EQUAL * most]
        best = min(level, key=lambda head: (descent.depth_of(ways[head]), -values[head]))
        repeated = [*repeated, (node, best)] if (node, best) in taken else []
        taken.add((node, best))
        node, members = best, ways[best]
        steps.append((node, values[best]))


def _follow_values(
    model: GraphModel, values: Array, start: Array | None, threshold: float
) -> Steps:
    """The heaviest path along edges, for a metric that has no stacks. No node repeats."""
    sizes, ways = np.abs(values), model.topology.roots if start is None else start
    steps: Steps = []
    while len(ways) and (best := sizes[ways].max()) > -1:
        if steps and (best == 0 or best < threshold * abs(steps[-1][1])):
            break
        node = int(ways[sizes[ways].argmax()])
        steps.append((node, values[node]))
        sizes[node], ways = -1, model.topology.children_of(node)
    return steps


def _describe(model: GraphModel, metric: str, steps: Steps, sign: int, signed: bool) -> list[str]:
    shown = steps[:_MOST_PRINTED]
    names = labels.labels(model.topology.attrs, np.array([node for node, _ in shown], np.intp))
    kind = model.rows.metric(metric)
    lines = [
        f"{kind.format(sign * value, signed=signed):>10}  {printable(name)}"
        for (_, value), name in zip(shown, names)
    ]
    if len(steps) > len(shown):
        lines.append(f"{'':10}  … and {len(steps) - len(shown):,} more")
    return lines


def hot_path(
    model: GraphModel, metric: str, start: Array | None, threshold: float
) -> tuple[list[int], str]:
    """The nodes of the hot path, and its text.

    Of a difference the nodes are those of the gains, unless these are below `threshold` of the
    losses. The text has both.
    """
    model.rows.check_metric(metric)
    if additive_metric(model, metric) is None:
        values = np.nan_to_num(model.by_node(metric), posinf=np.inf, neginf=-np.inf)
        steps = _follow_values(model, values, start, threshold)
        lines = [printable(metric), *_describe(model, metric, steps, 1, model.is_difference)]
        return [node for node, _ in steps], "\n".join(lines)
    gains, losses = gains_and_losses(stacks_of(model, metric))
    signed = bool(losses.own.any())
    paths = [(1, _follow(gains, start, threshold))]
    if signed:
        paths.append((-1, _follow(losses, start, threshold)))
        paths = [path for path in paths if path[1] and path[1][0][1] > 0] or paths[:1]
        if paths[0][1] and paths[0][1][0][1] < threshold * paths[-1][1][0][1]:
            paths.reverse()
    heading = metric if model.topology.nested else f"{metric}, estimated along the path"
    lines = [printable(heading)]
    for sign, steps in paths:
        if signed:
            lines.append("what grew:" if sign > 0 else "what shrank:")
        lines += _describe(model, metric, steps, sign, signed or model.is_difference)
    if caution := doubt(model):
        lines.append(f"Note: {caution}.")
    nodes = [node for node, _ in paths[0][1]]
    if not nodes and start is not None:
        nodes = start[:1].tolist()
    return nodes, "\n".join(lines)
