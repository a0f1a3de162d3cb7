"""Laying out stacks as the boxes of a flame graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from ..base.arrays import Array, add_up, group, unsort
from ..base.text import shorten
from . import labels
from .model import TIME, GraphModel
from .stacks import StackTree, additive_metric, doubt, gains_and_losses, stacks_of
from .table import INCLUSIVE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FINEST = 1e-4  # of the whole width
_MOST_ESTIMATED = 2000  # boxes that are drawn with all their callers
_THIN = 0.015  # of the whole width: such a box has no room for a caption
_THIN_LEVELS = 4  # that are drawn below the last wider box
_FEWEST_LEVELS = 24
_MOST_NAMED, _NOTABLE = 3, 0.1  # functions above the picture, and their least share of the total
_GAP = "calls that are too thin or deep to draw"
_ESTIMATED, _NARROWED = "estimated for each call path", "with children narrowed to fit"
ELIDED, RUN = -1, -2  # in place of a node


class FlameBoxes(NamedTuple):
    """The boxes of a flame graph. A loss has a negative `value`; `is_cut` marks hidden children."""

    node: Array
    depth: Array
    left: Array
    value: Array
    is_cut: Array


class _LazyTexts(Sequence[str]):
    """A text for each of some nodes, and then others. Few are ever shown, so each is made late."""

    def __init__(self, make: Callable[[Array], list[str]], nodes: Array, others: list[str]) -> None:
        self._make, self._nodes, self._others = make, nodes, others

    def __len__(self) -> int:
        return len(self._nodes) + len(self._others)

    def __getitem__(self, place: Any) -> Any:
        if place < len(self._nodes):
            return self._make(self._nodes[[place]])[0]
        return self._others[place - len(self._nodes)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._make(self._nodes) + self._others)


def _with_gaps(stacks: StackTree, whole: float, depth: int) -> StackTree:
    """Put one box in place of the callers that are too thin or too deep to draw.

    The functions at which such stacks end stand under that box, so none loses its own time.
    """
    width = stacks.inclusive()
    least = whole * _FINEST
    if len(width) > _MOST_ESTIMATED:
        least = max(least, np.partition(width, -_MOST_ESTIMATED)[-_MOST_ESTIMATED])
    is_wide = (width >= least) | (stacks.parent < 0)
    level = stacks.depths()
    deepest = max(level[width > whole * _THIN].max(initial=0) + _THIN_LEVELS, _FEWEST_LEVELS)
    # The last two levels are for the gaps and what stands under them.
    kept = is_wide & (level < min(deepest, max(depth, _FEWEST_LEVELS) - 2))
    lost = np.flatnonzero(~kept & (stacks.own > 0))
    anchor = _core.nearest_marked(stacks.parent, kept)[lost]
    is_direct = anchor == stacks.parent[lost]
    anchor = (np.cumsum(kept) - 1)[anchor]
    drawn = stacks.take(kept)
    gap, gaps = group(anchor)
    under = np.where(is_direct, anchor, len(drawn.node) + gap)
    return StackTree(
        np.concatenate([drawn.parent, anchor[gaps], under]),
        np.concatenate([drawn.node, np.full(len(gaps), ELIDED), stacks.node[lost]]) - ELIDED,
        np.concatenate([drawn.own, np.zeros(len(gaps)), stacks.own[lost]]),
    ).merged()[0]


def _place(stacks: StackTree, whole: float, depth: int, estimated: bool) -> FlameBoxes:
    """Lay out stacks from zero to the right, with the widest first among siblings."""
    if estimated:
        stacks = _with_gaps(stacks, whole, depth)
        stacks = stacks._replace(node=stacks.node + ELIDED)
    width, level = stacks.inclusive(), stacks.depths()
    is_visible = width > whole * _FINEST
    kept = is_visible & (level < depth)
    is_cut = add_up(stacks.parent, is_visible & ~kept, len(kept))[kept] > 0
    stacks, width, level = stacks.take(kept), width[kept], level[kept]
    order = np.lexsort((-width, stacks.node == ELIDED, stacks.parent))
    before = np.cumsum(width[order]) - width[order]
    before -= before[np.searchsorted(stacks.parent[order], stacks.parent[order])]
    left = _core.path_sums(stacks.parent, unsort(order, before))
    return FlameBoxes(stacks.node, level, left, width, is_cut)


def lay_out(stacks: StackTree, depth: int, estimated: bool) -> FlameBoxes:
    whole = float(np.abs(stacks.own).sum())
    if not (stacks.own < 0).any():
        return _place(stacks, whole, depth, estimated)
    gains, losses = (_place(side, whole, depth, estimated) for side in gains_and_losses(stacks))
    losses = losses._replace(left=-losses.left - losses.value, value=-losses.value)
    return FlameBoxes(*map(np.concatenate, zip(gains, losses)))


def _side_by_side(model: GraphModel, metric: str, depth: int) -> tuple[FlameBoxes, list[str]]:
    """Lay out each run under a box of its own. Also returns the runs' labels."""
    parts, runs, left = [], model.runs(), 0.0
    for label in runs:
        stacks = stacks_of(model.of_run(label), metric)
        part = lay_out(stacks, depth, not model.topology.nested)
        first, total = part.left.min(initial=0), np.abs(stacks.own).sum()
        parts.append(FlameBoxes(*map(np.array, ([RUN], [0], [left], [total], [False]))))
        parts.append(part._replace(depth=part.depth + 1, left=part.left - first + left))
        left += total
    return FlameBoxes(*map(np.concatenate, zip(*parts))), list(map(str, runs))


def _summed_caption(model: GraphModel, metric: str) -> str:
    """A caption such as "summed over 4 ranks", if the widths add up several processes."""
    levels = model.rows.present_levels()
    if not levels or model.rows.metric(metric).combine != "sum":
        return ""
    if "rank" in levels and (levels["rank"] < 0).any():  # a record that all of them share
        return "summed over the ranks"
    count = len(next(iter(levels.values())))
    if model.compares_runs:
        return "summed over each run's ranks" if count > len(model.runs()) else ""
    if "rank" not in levels:
        return f"summed over {count:,} files" if count > 1 else ""
    word = "ranks" if len(np.unique(levels["rank"])) == count else "processes"
    return f"summed over {count:,} {word}" if count > 1 else ""


def _own_time_caption(model: GraphModel, metric: str) -> str:
    """A caption that names the functions with most own time, whose boxes may be scattered."""
    if metric != TIME + INCLUSIVE or additive_metric(model, metric) != TIME:
        return ""
    own = np.nan_to_num(model.by_node(TIME))
    nodes = np.flatnonzero(np.abs(own) > _NOTABLE * np.abs(own).sum())
    nodes = nodes[np.argsort(-np.abs(own[nodes]), kind="stable")[:_MOST_NAMED]]
    show = partial(model.rows.metric(TIME).format, signed=model.is_difference)
    names = labels.captions(model.topology.attrs, nodes)
    parts = [f"{shorten(name, 24)} {show(value)}" for name, value in zip(names, own[nodes])]
    return "own time: " + ", ".join(parts) if parts else ""


def draw(
    model: GraphModel,
    ax: Axes | None,
    *,
    metric: str,
    depth: int,
    search: str | None,
) -> Axes:
    """Draw a flame graph."""
    from ..plot.flame import Flame, draw_flame

    attrs, estimated = model.topology.attrs, not model.topology.nested
    has_runs = model.compares_runs
    if has_runs:
        boxes, runs = _side_by_side(model, metric, depth)
    else:
        boxes, runs = lay_out(stacks_of(model, metric), depth, estimated), []
    # Each node is described once. The gaps and each run follow the nodes in the lists.
    code, firsts = group(boxes.node)
    nodes = boxes.node[firsts]
    code, nodes = code - (nodes < 0).sum(), nodes[nodes >= 0]
    code[boxes.node == ELIDED] = len(nodes)
    code[boxes.node == RUN] = len(nodes) + 1 + np.arange(len(runs))
    kind, stated = model.rows.metric(metric), boxes.value
    is_narrowed = additive_metric(model, metric) is None
    if is_narrowed and not has_runs:
        stated = np.where(boxes.node < 0, stated, model.by_node(metric)[boxes.node.clip(0)])
    flame = Flame(
        depth=boxes.depth,
        left=boxes.left,
        value=boxes.value,
        stated=stated,
        code=code,
        captions=_LazyTexts(partial(labels.captions, attrs), nodes, ["…", *runs]),
        labels=_LazyTexts(partial(labels.labels, attrs), nodes, [_GAP, *runs]),
        families=attrs["file" if "file" in attrs else "name"][nodes].tolist(),
        metric=metric.removesuffix(INCLUSIVE),
        unit=kind.unit,
        show=kind.format,
        signed=not has_runs and (model.is_difference or bool((boxes.value < 0).any())),
        basis=_NARROWED if is_narrowed else _ESTIMATED if estimated or model.is_estimated else "",
        summed=_summed_caption(model, metric),
        is_cut=bool(boxes.is_cut.any()),
        remark=_own_time_caption(model, metric) if estimated and not has_runs else "",
        caution="the profile's edges are unreliable" if doubt(model) else None,
    )
    return draw_flame(ax, flame, search)
