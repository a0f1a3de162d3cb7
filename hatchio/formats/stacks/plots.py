"""The stacks of a StackProfile over time: a flame chart in each lane."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, add_up, group, order_within, run_starts
from ...base.errors import check_choice
from ...base.text import printable, seconds
from ...graph.labels import short_path
from ...plot.layout import NAME_COLORS, Coloring, Lanes
from ...table.selection import Selection
from .model import AWAITING_GIL, WAITING, Stacks
from .outline import CALL, IMPORT, LIBRARY, OWN, READ, WAIT, WRITE, Outline, Step, is_passive
from .usage import UsageChart, is_compiled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LANES = 12  # that are threads or children, unless they are asked for
_MOST_ROWS, _MOST_LEVELS, _FEWEST_LEVELS = 48, 16, 4  # the fewest hold a function, a library and C
_RARE = 0.01  # of the time: stacks that are deeper than all the rest get no levels of their own
_ROW_INCHES = 0.17
SHARED = " (busiest thread)"  # ends the label of lanes that threads share
_MOST_NAMED = 8
_GAP = 1e-7  # seconds between two samples that are more than rounding
_HUES = (*NAME_COLORS, "#e7298a", "#66a61e", "#44aa99", "#aa4499", "#f0e442", "#b2182b")
_MUTED = {
    WAIT: ("waiting", "#ececec"),
    LIBRARY: ("libraries", "#c4c4c4"),
    CALL: ("calls to C", "#9a9a9a"),
    READ: ("blocked in a read", "#99c7e0"),
    WRITE: ("blocked in a write", "#eebf99"),
}


def _busiest(stacks: Stacks, lane: Array) -> Array:
    """Each sample's lane, or -1 if a busier thread is in that lane at the sample's middle.

    A thread that works beats one that waits, and among equals that with most CPU time in all wins.
    """
    thread, time = stacks.lanes[0], stacks["time"]
    place = np.argsort(np.argsort(add_up(thread, stacks["cpu"], len(stacks.lanes[1]))))
    works = ~np.isin(stacks.sites.columns["state"], (WAITING, AWAITING_GIL))[stacks.site]
    score = (2 * works + ~is_passive(stacks)) * len(place) + place[thread]
    start = stacks["start"] + lane * float(np.ptp(stacks["start"]) + 2 * time.max())
    middles, middle = np.unique(start + time / 2, return_inverse=True)
    at, last = np.searchsorted(middles, [start, start + time])
    best, rows = np.zeros(len(middles), score.dtype), np.flatnonzero(lane >= 0)
    while len(rows := rows[at[rows] < last[rows]]):
        np.maximum.at(best, at[rows], score[rows])
        at[rows] += 1
    return np.where(score >= best[middle], lane, np.int32(-1))


def lanes_of(stacks: Stacks, by: str | None) -> tuple[Lanes, Array]:
    """The lane of each sample, or -1, and a sample of each lane. Lanes of ranks have no names."""
    of_sample, firsts = stacks.lanes
    threads = np.flatnonzero(stacks.is_thread)
    keys = {"rank": stacks.process_keys}
    keys["process"] = [*keys["rank"], "pid"]
    keys["thread"] = [*keys["process"], "thread"]

    def grouped(by: str) -> tuple[Array, Array]:
        return group(*(stacks[key][firsts[threads]] for key in keys[by]))

    if by is None:
        is_own = stacks.is_own[stacks.answerable][stacks.site]
        is_busy = ~stacks.is_idle[threads]
        is_wanted = is_busy | (add_up(of_sample, is_own, len(firsts))[threads] > 0)
        threads = threads[is_wanted if is_wanted.sum() <= _MOST_LANES else is_busy]
        few = (by for by in ("thread", "process") if len(grouped(by)[1]) <= _MOST_LANES)
        by = next(few, "rank" if len(stacks.processes) > 1 else "thread")
    check_choice("by", by, tuple(keys))
    lane, heads = grouped(by)
    of_thread, heads = np.full(len(firsts), -1, np.int32), firsts[threads[heads]]
    of_thread[threads] = stacks["rank"][heads][lane] if keys[by] == ["rank"] else lane
    remark = SHARED if len(heads) < len(threads) else ""
    shown = _busiest(stacks, of_thread[of_sample]) if remark else of_thread[of_sample]
    if keys[by] == ["rank"]:
        return Lanes(f"rank{remark}", shown), heads
    names = _lane_names(stacks, heads, np.bincount(lane), with_threads=by == "thread")
    return Lanes(f"{by}{remark}" if remark else "stacks", shown, names), heads


def _lane_names(stacks: Stacks, rows: Array, sharing: Array, *, with_threads: bool) -> list[str]:
    """As much of run, rank, child and thread as tells apart lanes that so many are `sharing`."""
    processes, recordings = stacks.processes, stacks.recordings.columns
    is_child = recordings["parent"] > 0
    children = set(zip(recordings["rank"][is_child], recordings["pid"][is_child]))
    process, pid = processes.of_row[rows], stacks["pid"][rows]
    member = group(process, pid)[0]
    has_siblings = (np.bincount(member)[member] > 1) & with_threads
    names = []
    for i, thread in enumerate(stacks.categories["thread"][stacks["thread"][rows]]):
        parts = [processes.names[process[i]]] if len(processes) > 1 else []
        if (processes.rank[process[i]], pid[i]) in children:
            parts.append(f"child {pid[i]}")
        if has_siblings[i] or not parts:
            parts.append(thread if sharing[i] == 1 else f"{sharing[i]:,} threads")
        names.append(", ".join(parts))
    return names


def levels_of(outline: Outline, time: Array, lanes: int) -> Array:
    """For each level and each innermost step, the step that is drawn there, or -1.

    `time` is that of each innermost step. A stack that is too deep loses its middle. Among many
    lanes there is one level, which has the user's innermost function or what it waits in.
    """
    steps, depth = np.arange(len(time), dtype=np.int32), outline.column("depth")
    room = min(_MOST_ROWS // lanes, _MOST_LEVELS)
    own = outline.column("own")
    if room < _FEWEST_LEVELS:
        return np.where((own < 0) | (outline.column("kind") >= WAIT), steps, own)[None]
    of_own = np.where(own >= 0, time, 0)
    weight = of_own if of_own.sum() > time.sum() / 2 else time
    deeper = weight.sum() - np.cumsum(np.bincount(depth, weight))
    usual = int(np.argmax(deeper <= _RARE * weight.sum())) + 1
    count = min(max(usual, _FEWEST_LEVELS), int(depth[time > 0].max(initial=0)) + 1, room)
    outer = max(min(count // 2, count - _FEWEST_LEVELS), 0)
    excess = np.maximum(depth + 1 - count, 0)
    table = np.full((count, len(steps)), -1, np.int32)
    parent, at = outline.column("parent"), steps
    while len(steps):
        level = np.where(depth[at] < outer, depth[at], depth[at] - excess[steps])
        is_drawn = (depth[at] < outer) | (level >= outer)
        table[level[is_drawn], steps[is_drawn]] = at[is_drawn]
        steps, at = steps[parent[at] >= 0], parent[at][parent[at] >= 0]
    return table


def step_label(step: Step) -> str:
    is_module = step.name == "<module>"
    return short_path(step.file) if is_module else step.name


def coloring_of(outline: Outline, time: Array, regions: Mapping[str, str]) -> Coloring:
    """The code of each step. A function that is a region has its colour, and no other has."""
    totals: dict[tuple[str, str], float] = {}
    for step, spent in zip(outline.steps, time.tolist()):
        if step.own >= 0:
            own = outline.steps[step.own]
            totals[step_label(own), own.file] = totals.get((step_label(own), own.file), 0) + spent
    free = [hue for hue in _HUES if hue not in regions.values()]
    taken = {name.rpartition(".")[2]: hue for name, hue in regions.items()} | dict(regions)
    labels, colors = list[str](), list[str]()
    codes = {}
    for i, function in enumerate(sorted(totals, key=lambda each: -totals[each])):
        hue = taken.get(function[0], free[i % len(free)])
        if hue not in colors:
            colors.append(hue)
            labels.append(function[0] if i < _MOST_NAMED else "")
        codes[function] = colors.index(hue)
    muted = {kind: code for code, kind in enumerate(_MUTED, len(colors))}
    labels += [label for label, _ in _MUTED.values()]
    colors += [color for _, color in _MUTED.values()]
    muted[IMPORT] = muted[LIBRARY]
    code = [
        codes[step_label(step), step.file] if step.kind == OWN else muted[step.kind]
        for step in outline.steps
    ]
    return Coloring(np.array(code, np.uint8), labels, colors)


@dataclass
class Chart:
    """The boxes of some stacks, on the clock that reads zero at the Unix time `origin`."""

    origin: float
    outline: Outline
    time: Array  # of each step, as the innermost
    lanes: Lanes
    start: Array
    end: Array
    level: Array
    step: Array
    inches: float  # the height that it asks for

    @classmethod
    def of(cls, stacks: Stacks, by: str | None = None) -> Chart | UsageChart:
        """`stacks` must have samples. Neighbours that are in one step become one box."""
        if by is None and is_compiled(stacks):
            return UsageChart(stacks)
        start, outline, (lanes, shown) = stacks["start"], Outline.of(stacks), lanes_of(stacks, by)
        order = order_within(lanes.lane, start)
        lane, start, inner = lanes.lane[order], start[order], stacks.site[order]
        inner, lasted = outline.of_site[inner], stacks["time"][order]
        time, end = add_up(inner, lasted, len(outline.steps)), start + lasted
        stretch = np.cumsum(np.append(True, start[1:] - end[:-1] > _GAP), dtype=np.int32)
        table, boxes = levels_of(outline, time, len(shown)), []
        for level, drawn in enumerate(table):
            step = drawn[inner]
            firsts = run_starts(lane, stretch, step)
            lasts, is_box = np.append(firsts[1:], len(step)) - 1, step[firsts] >= 0
            firsts, lasts = firsts[is_box], lasts[is_box]
            levels = np.full(len(firsts), level, np.int8)
            boxes.append((lane[firsts], start[firsts], end[lasts], levels, step[firsts]))
        lane, start, end, levels, step = map(np.concatenate, zip(*boxes))
        inches = float(np.clip(_ROW_INCHES * len(shown) * (len(table) + 0.25), 2.3, 8.0))
        lanes = replace(lanes, lane=lane)
        return cls(stacks.origin, outline, time, lanes, start, end, levels, step, inches)

    def draw(self, ax: Axes, shift: float = 0.0, regions: Mapping[str, str] | None = None) -> None:
        """`regions` has the colours of the regions that are drawn beside it."""
        from ...plot import timeline

        coloring = coloring_of(self.outline, self.time, regions or {})
        ax.set_ymargin(0.01)
        timeline.draw_nested(
            ax,
            self.start + shift,
            self.end + shift,
            self.lanes,
            self.level,
            list(map(step_label, self.outline.steps)),
            self.step,
            functools.partial(_describe, self),
            coloring=replace(coloring, code=coloring.code[self.step]),
        )


def _describe(chart: Chart, box: int) -> str:
    step = chart.outline.steps[chart.step[box]]
    place = f" ({short_path(step.file, 2)})" if step.file else ""
    caller = f", in {step_label(chart.outline.steps[step.parent])}" if step.parent >= 0 else ""
    return printable(f"{step.name}{place}: {seconds(chart.end[box] - chart.start[box])}{caller}")


def plot(
    stacks: Stacks,
    selection: Selection,
    *,
    by: str | None = None,
    ax: Axes | None = None,
    title: str | None = None,
) -> Axes:
    """`by` is what a lane stands for: by default a thread or a process if there are few."""
    from ...plot import style, timeline

    shown = stacks.select(replace(selection, time=None))
    chart = Chart.of(shown, by) if len(shown) else None
    ax = style.axes_or_new(ax, 1.4 + (chart.inches if chart else 2.3))
    timeline.time_axis(ax)
    if chart is None:
        style.say_empty(ax, "no samples")
    else:
        chart.draw(ax)
    timeline.show_span(ax, selection.time)
    if title is not None:
        style.set_title(ax, title)
    return ax
