"""The explorer's stacks: those of samples, those estimated for a profile, or two of either."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, group
from ...base.text import percent, seconds
from ...comparison.judging import with_earlier_names
from ...formats.stacks import plots
from ...formats.stacks.hierarchy import IMPORT
from ...formats.stacks.model import IMPORTER, LIBRARY_FILE, Stacks
from ...formats.stacks.outline import Outline, is_passive
from ...graph import labels
from ...graph.matching import rename_files
from ...graph.model import TIME, GraphModel
from ...graph.stacks import stacks_of
from ...graph.topology import follow, merge_paths
from ...table.selection import Selection
from .packing import DETAIL, Part, Rows, fitted, merged, packed

_OWN, _LIBRARY, _IMPORT, _CALL = range(4)  # the kinds of function
_C_FILE = "~"
_MOST_CONTEXTS, _MOST_SAMPLES, _ROOM = 30_000, 150_000, 2_000_000
_MOST_ESTIMATES = 8  # each is of some neighbouring ranks
_LONGEST_TEXT = 160
_FIGURES = ("seconds", "waited", "cpu", "growth", "read", "written")
_AN_IMPORT = (IMPORT, f"{IMPORTER}>", 0, 0, "")
Frame = tuple[str, str, int, int, str]  # a function's name, file and first line; a line, its text


def _kind(file: str) -> int:
    if file == _C_FILE:
        return _CALL
    if file.startswith(IMPORTER):
        return _IMPORT
    return _LIBRARY if file and LIBRARY_FILE.search(file) else _OWN


def _numbered(items: list[Any]) -> tuple[list[Any], Array]:
    """The distinct items, and the place of each item among them."""
    places: dict[Any, int] = {}
    numbers = [places.setdefault(each, len(places)) for each in items]
    return list(places), np.array(numbers, np.int32)


@dataclass
class Code:
    """A tree of contexts, each with its `parent` and `frame`, and `samples` that point into it."""

    frames: list[Frame]
    parent: Array
    frame: Array
    samples: Rows
    chart: Part | None = None
    rank_step: int = 1
    is_estimate: bool = False
    is_count: bool = False  # "seconds" holds the counts of folded stacks, whose unit is unknown

    def verdict(self) -> str:
        """A sentence on the function with most time of its own, or with the largest change."""
        functions, function = _numbered([each[:3] for each in self.frames])
        time = self.samples["seconds"] * (2 * self.samples.get("side", 1) - 1)
        own = add_up(function[self.frame[self.samples["context"]]], time, len(functions))
        top = int(np.abs(own).argmax())
        label = labels.function_label(*functions[top])
        amount = f"a count of {own[top]:,.0f}" if self.is_count else seconds(own[top])
        if "side" in self.samples:
            return f"The largest change is in {label}: {amount}."
        share = f", or {percent(own[top] / own.sum())} of all" if own.sum() > 0 else ""
        return f"The heaviest function is {label}, with {amount} of its own{share}."

    def _pruned(self, notes: list[str]) -> Code:
        """With the heaviest contexts by any figure. The others keep only their last frame."""
        context, weight = self.samples["context"], np.zeros(len(self.parent))
        for name in self.samples.keys() & _FIGURES:
            own = add_up(context, np.abs(self.samples[name], dtype=float), len(weight))
            weight += own / (own.sum() or 1)
        weight = _core.subtree_sums(
            self.parent, weight + 1e-12 * (add_up(context, None, len(weight)) > 0)
        )
        least = 0.0
        if (count := np.count_nonzero(weight)) > _MOST_CONTEXTS:
            least = np.partition(weight, -_MOST_CONTEXTS)[-_MOST_CONTEXTS]
            notes.append(f"The lightest of {count:,} call paths lack some of their callers.")
        kept = (weight > least) | ((self.parent < 0) & (weight > 0))
        place = np.cumsum(kept, dtype=np.int32) - 1
        light = np.flatnonzero(~kept & (add_up(context, None, len(kept)) > 0))
        for callers in (kept, kept & (self.parent < 0)):
            caller = place[_core.nearest_marked(self.parent, callers)[light]]
            leaf, firsts = group(caller, self.frame[light])
            if len(firsts) <= _MOST_CONTEXTS:
                break
        parent = np.append(follow(place, self.parent[kept]), caller[firsts])
        frames = np.append(self.frame[kept], self.frame[light[firsts]])
        place[light] = np.count_nonzero(kept) + leaf
        used, frame = np.unique(frames, return_inverse=True)
        context = place[context]
        return replace(
            self,
            frames=[self.frames[each] for each in used.tolist()],
            parent=parent,
            frame=frame,
            samples=self.samples | {"context": context},
        )

    def part(self, notes: list[str]) -> Part:
        code, chart = self._pruned(notes), self.chart
        samples, step = fitted(code.samples, "samples", _MOST_SAMPLES, _ROOM, notes)
        if chart is not None and step > 1:
            ranks = np.arange(code.samples["rank"].min(), code.samples["rank"].max() + 1, step)
            names = [f"ranks {rank}-{rank + step - 1}" for rank in ranks]
            chart = chart | {"lanes": {"label": names, "rank": packed(ranks)}}
        functions, function = _numbered([each[:3] for each in code.frames])
        return {
            "functions": {
                "name": [name for name, _, _ in functions],
                "file": ["" if file == _C_FILE else file for _, file, _ in functions],
                "kind": packed([_kind(file) for _, file, _ in functions], "u1"),
            },
            "frames": {
                "function": packed(function),
                "line": packed([each[3] for each in code.frames]),
                "text": [each[4][:_LONGEST_TEXT] for each in code.frames],
            },
            "contexts": {"parent": packed(code.parent), "frame": packed(code.frame)},
            "samples": samples,
            "rankStep": max(step, self.rank_step),
            "isCount": self.is_count,
            "isEstimate": self.is_estimate,
            "chart": chart,
        }


def _chart(stacks: Stacks, hues: Mapping[str, str]) -> tuple[Part, Rows]:
    """The layout that ``plot()`` draws, and each sample's lane and step in it."""
    outline, (lanes, shown) = Outline.of(stacks), plots.lanes_of(stacks, None)
    lane, step, ranks = lanes.lane, outline.of_site[stacks.site], stacks["rank"][shown]
    if lanes.names is None:
        lane = np.where(lane < 0, -1, np.searchsorted(ranks, lane)).astype(np.int32)
    time = add_up(np.where(lane < 0, -1, step), stacks["time"], len(outline.steps))
    coloring = plots.coloring_of(outline, time, hues)
    chart = {
        "isShared": lanes.label.endswith(plots.SHARED),
        "lanes": {
            "label": lanes.names or [f"rank {rank}" for rank in ranks],
            "rank": packed(ranks),
        },
        "steps": {
            "label": list(map(plots.step_label, outline.steps)),
            "file": [
                labels.short_path(each.file, 2) if each.file else "" for each in outline.steps
            ],
            "color": [coloring.colors[code] for code in coloring.code],
        },
        "levels": list(map(packed, plots.levels_of(outline, time, len(shown)))),
    }
    return chart, {"lane": lane, "step": step}


def of_stacks(stacks: Stacks, evidence: Array, hues: Mapping[str, str]) -> Code:
    """`hues` has the colours of the regions that are drawn beside the stacks."""
    names = ["function", "file", "first_line", "line", "text"]
    values = stacks.frames.values(names, np.arange(len(stacks.frames)))
    frames = list(zip(*(values[name].tolist() for name in names)))
    frames = [_AN_IMPORT if each[1].startswith(IMPORTER) else each for each in frames]
    contexts, sites = stacks.contexts.columns, stacks.sites.columns
    calls = stacks.sites.labels["call"].array
    in_c = np.flatnonzero(calls.astype(bool)[sites["call"]])
    leaf, firsts = group(sites["context"][in_c], sites["call"][in_c])
    of_site, leaves = sites["context"].copy(), in_c[firsts]
    of_site[in_c] = len(stacks.contexts) + leaf
    chart, places = _chart(stacks, hues)
    waited = np.where(is_passive(stacks), stacks["time"], 0.0)
    samples = {
        "context": of_site[stacks.site],
        "rank": stacks["rank"],
        "seconds": stacks["time"] - waited,
        "waited": waited,
        "cpu": stacks["cpu"],
        "growth": np.rint(stacks["growth"].clip(0).astype(float) * 2**20),
        "read": stacks["bytes_read"],
        "written": stacks["bytes_written"],
        "start": stacks["start"],
        "end": stacks.end,
        "evidence": evidence,
    }
    return Code(
        frames + [(call, _C_FILE, 0, 0, "") for call in calls],
        np.append(contexts["parent"], sites["context"][leaves]),
        np.append(contexts["frame"], len(frames) + sites["call"][leaves].astype(np.int32)),
        samples | places,
        chart,
    )


def _joined(frames: list[Frame], pieces: list[Code]) -> Code:
    """One tree for pieces whose `frame` numbers these frames, with samples that have no times."""
    frames, number = _numbered(frames)
    offsets = np.cumsum([0, *(len(each.parent) for each in pieces)])
    parents = [np.where(each.parent < 0, -1, each.parent + at) for each, at in zip(pieces, offsets)]
    frame = number[np.concatenate([each.frame for each in pieces])]
    path, firsts, parent = merge_paths(np.concatenate(parents).astype(np.int32), frame)
    context = np.concatenate([each.samples["context"] + at for each, at in zip(pieces, offsets)])
    samples = {"context": path[context]} | {
        name: np.concatenate([each.samples[name] for each in pieces])
        for name in ("rank", "side", *_FIGURES)
        if all(name in each.samples for each in pieces)
    }
    return Code(
        frames,
        parent,
        frame[firsts],
        merged(samples),
        rank_step=max(each.rank_step for each in pieces),
        is_estimate=any(each.is_estimate for each in pieces),
        is_count=pieces[0].is_count,
    )


def of_graph(model: GraphModel, notes: list[str]) -> Code | None:
    """The stacks of a graph's time. In a difference, losses are the side before."""
    model.check_one_run("the explorer")
    attrs, count = model.topology.attrs, len(model.topology)
    files, lines = attrs.get("file", [""] * count), attrs.get("line", [0] * count)
    names = labels.names(attrs, np.arange(count))
    frames = [(name, file, int(line), 0, "") for name, file, line in zip(names, files, lines)]
    ranks = np.unique(model.rows.present_levels().get("rank", [0]))
    if len(model.rows.node) == 0:
        return None
    step = 1 if len(ranks) <= _MOST_ESTIMATES else int(np.ptp(ranks)) // _MOST_ESTIMATES + 1
    if step > 1:
        notes.append(f"The stacks are those of {step:,} ranks at a time. {DETAIL}")
    is_count = model.exclusive == ["count"]
    pieces, firsts = [], ranks - (ranks - ranks[0]) % step
    for first in np.unique(firsts):
        chosen = Selection(ranks=tuple(ranks[firsts == first]) if len(ranks) > 1 else None)
        stacks = stacks_of(model.selected(chosen), "count" if is_count else TIME)
        used = np.flatnonzero(stacks.own)
        samples = {"context": used, "rank": np.full(len(used), first)}
        samples["seconds"] = np.abs(stacks.own[used])
        if model.is_difference:
            samples["side"] = (stacks.own[used] > 0).astype(np.int8)
        is_estimate = model.is_estimated or not model.topology.nested
        pieces.append(Code(frames, stacks.parent, stacks.node, samples, None, step, is_estimate))
    code = replace(_joined(frames, pieces), is_count=is_count)
    return code if len(code.samples["rank"]) else None


def of_both(before: Code, after: Code) -> Code:
    """Both sides in one tree. Functions match as in "What changed", wherever their files are."""
    moved = rename_files(*({each[1] for each in side.frames} for side in (before, after)))
    frames = [
        (name, moved.get(file, file), 0, line, text)
        for name, file, _, line, text in before.frames + after.frames
    ]
    own: list[dict[str, Any]] = [
        {f"{name} ({file})": (name, file) for name, file, *_ in side if _kind(file) == _OWN}
        for side in (frames[: len(before.frames)], frames[len(before.frames) :])
    ]
    paired: dict[str, Any] = with_earlier_names(own[:1], own[1:])[0]
    earlier = {function: own[0].get(label, function) for label, function in paired.items()}
    frames = [earlier.get(each[:2], each[:2]) + each[2:] for each in frames]
    sides = [before, replace(after, frame=after.frame + len(before.frames))]
    for number, each in enumerate(sides):
        side = np.full(len(each.samples["rank"]), number, np.int8)
        sides[number] = replace(each, samples=each.samples | {"side": side})
    return _joined(frames, sides)
