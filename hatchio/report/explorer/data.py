"""The parts that a result gives the explorer, all on one axis of time and one of ranks."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...formats.darshan.findings.result import Findings
from ...formats.darshan.model import Log
from ...formats.mprofile.model import Samples
from ...formats.pstats.result import CallProfile
from ...formats.regions.model import Regions
from ...formats.regions.plots import colors_of
from ...formats.run.model import Recorded
from ...formats.stacks import usage
from ...formats.stacks.model import Stacks
from ...graph import frame
from ...plot.layout import GREY, NAME_COLORS, thin
from ...table.result import model_of
from .code import Code, of_both, of_graph, of_stacks
from .io import PlacedLog, evidence_in
from .packing import DETAIL, Part, Rows, fitted, packed

Span = tuple[float, float]
_MOST_REGIONS, _ROOM = 60_000, 700_000
_MOST_CURVES, _MOST_POINTS = 64, 30_000
_MOST_RANKS = 1 << 20  # a header that claims more is not believed
_PARTS = ("rankLabels", "regions", "requests", "memory", "usage", "heat", "files")


@dataclass
class ExplorerData:
    """What the scripts draw. A part that the result lacks is None."""

    span: Span | None = None
    ranks: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    code: Code | None = None
    parts: Part = field(default_factory=lambda: dict.fromkeys(_PARTS))

    def _cover(self, rank: Any, *times: Any) -> None:
        """Widen the axes to hold these ranks and times."""
        self.ranks |= {each for each in np.unique(rank).tolist() if each >= 0}
        known = np.hstack([self.span or (), *times])
        if len(known := known[np.isfinite(known)]):
            self.span = float(known.min()), float(known.max())

    def add_stacks(self, stacks: Stacks, found: Findings, regions: Regions | None = None) -> None:
        self._cover(stacks.processes.rank, stacks["start"].min(), stacks.end.max())
        if not usage.is_compiled(stacks):
            hues = colors_of(regions) if regions else {}
            self.code = of_stacks(stacks, evidence_in(stacks, found), hues)
            return
        edges, cores = usage.cores_in_use(stacks)
        curves = {
            name: usage.so_far(stacks, f"bytes_{name}", edges) for name in ("read", "written")
        }
        curves |= {"time": edges, "cores": np.append(cores, cores[-1])}
        self.parts["usage"] = {name: packed(each, "f8") for name, each in curves.items()}

    def add_graph(self, graph: frame.GraphFrame) -> None:
        model = frame.model_of(graph)
        self.code = of_graph(model, self.notes)
        self._cover(model.rows.present_levels().get("rank", [0]))

    def _add_calls(self, title: str, rows: Rows, names: Any, colors: list[str]) -> None:
        self._cover(rows["rank"], rows["start"], rows["end"])
        part, step = fitted(rows, f"calls of {title}", _MOST_REGIONS, _ROOM, self.notes)
        self.parts["regions"] = dict(part, title=title, names=names, colors=colors, rankStep=step)

    def add_regions(self, regions: Regions) -> None:
        rows = {name: regions[name] for name in ("rank", "depth", "name")}
        rows |= {name: regions[name] + regions.shift() for name in ("start", "end")}
        names, hues = regions.table.labels["name"].names, colors_of(regions)
        self._cover(regions.processes.rank)
        self._add_calls("regions", rows, names, [hues.get(name, GREY) for name in names])

    def add_memory(self, samples: Samples, zeros: Array, ranks: Array, names: list[str]) -> None:
        """Each of mprof's runs has its zero and its rank, and each curve its name."""
        curves, time = samples.by_curve, samples["timestamp"] - zeros[samples["run"]]
        self._cover(ranks[curves.run], time)
        shown = np.flatnonzero(~curves.is_mark)
        shown = shown[np.argsort(ranks[curves.run[shown]], kind="stable")]
        if len(shown) > _MOST_CURVES:
            self.notes.append(
                f"Of the memory of {len(shown):,} processes, {_MOST_CURVES} curves are drawn: each "
                f"has the highest peak among its neighbours. {DETAIL}"
            )
            peak = np.nan_to_num(curves.peak)
            shown = np.array([c[peak[c].argmax()] for c in np.array_split(shown, _MOST_CURVES)])
        rows_of, self.parts["memory"] = [rows for _, _, rows in samples.curves()], []
        for curve in shown:
            rows = rows_of[curve][np.argsort(time[rows_of[curve]], kind="stable")]
            x, y = time[rows], samples["mem"][rows] * 2.0**20
            kept = thin(x, y, x[0], x[-1], _MOST_POINTS // (4 * len(shown)))
            if len(kept) < len(rows):
                self.notes.append(f"Curves of memory are thinned but keep their peaks. {DETAIL}")
            about = {"label": names[curve], "rank": int(ranks[curves.run[curve]])}
            points = {"time": packed(x[kept], "f8"), "bytes": packed(y[kept], "f8")}
            self.parts["memory"].append(about | points)
        if len(samples.calls) and self.parts["regions"] is None:
            calls, called = samples.nested.table.columns, samples.calls.labels["name"].names
            marks = {"rank": ranks[calls["run"]], "depth": calls["depth"], "name": calls["name"]}
            marks |= {name: calls[name] - zeros[calls["run"]] for name in ("start", "end")}
            self._add_calls("functions", marks, called, [*np.resize(NAME_COLORS, len(called))])
            if len(np.unique(ranks)) < len(ranks):
                self.notes.append("The functions of a rank's runs lie over each other in one lane.")

    def add_log(self, placed: PlacedLog) -> None:
        log, parts = placed.log, self.parts
        parts["rankLabels"] = labels = placed.rank_labels()
        if placed.recorded is None:
            size = len(labels) if labels else min(log.jobs.ranks[0], _MOST_RANKS)
            is_all = labels or log.chosen_ranks is None
            self._cover(np.arange(size) if is_all else log.chosen_ranks, log.span())
        whole = replace(log, selections=(), is_masked=False, asked_of=None)  # before any filter
        if log.has_trace and len(whole.requests):
            rank, shift = placed.place(requests := log.requests)
            self._cover(rank, requests["start"] + shift, requests["end"] + shift)
            parts["requests"] = placed.requests(self.notes)
            if requests.is_partial:
                self.notes.append("The trace is partial, so the timeline lacks requests.")
        if log.counters is not None:
            if not (is_traced := whole.traces_all_of(log.module)):
                parts["heat"] = placed.heat(self.notes) or None
            parts["files"] = placed.files(log.counters, self.notes, is_traced=is_traced)

    def add_run(self, recorded: Recorded, found: Findings) -> None:
        self._cover(recorded["rank"], 0.0, recorded["end"])
        if recorded.stack_samples:
            self.add_stacks(recorded.stack_samples, found, recorded.region_calls)
        elif recorded.profile:
            self.add_graph(recorded.profile.to_graphframe())
        if recorded.region_calls:
            self.add_regions(recorded.region_calls)
        if recorded.io is not None:
            self.add_log(PlacedLog(model_of(recorded.io).asked(), found, recorded))
        if samples := recorded.samples:
            rank, pid, parent = (
                recorded[key][recorded.sampled] for key in ("rank", "pid", "parent")
            )
            names = [
                f"rank {rank[run]}, child {pid[run]}" if parent[run] else f"rank {rank[run]}"
                for run in samples.by_curve.run
            ]
            self.add_memory(samples, np.full(len(rank), recorded.origin), rank, names)

    def compared_with(self, before: ExplorerData) -> ExplorerData:
        """The code of both sides if both have any, and else this side alone."""
        if self.code is None or before.code is None or self.code.is_count != before.code.is_count:
            self.notes.insert(0, "The explorer shows the side after the change.")
            return self
        return ExplorerData(ranks=self.ranks | before.ranks, code=of_both(before.code, self.code))

    def as_json(self, window: Span | None) -> Part:
        """With the axis cut to the `window` that was asked for."""
        notes, span = list(self.notes), self.span
        if span and window and max(span[0], window[0]) < min(span[1], window[1]):
            span = max(span[0], window[0]), min(span[1], window[1])
        if span and span[0] == span[1]:
            span = span[0], span[0] + 1.0
        code = None if self.code is None else self.code.part(notes)
        axes = {"span": span, "ranks": sorted(self.ranks)}
        return self.parts | axes | {"code": code, "notes": list(dict.fromkeys(notes))}


def data_of(result: Any, found: Findings) -> ExplorerData:
    """The parts of any result or GraphFrame, with the evidence of its findings."""
    data = ExplorerData()
    if isinstance(result, CallProfile | frame.GraphFrame):
        if len(result):
            data.add_graph(result.to_graphframe() if isinstance(result, CallProfile) else result)
        return data
    model = model_of(result)
    if model.is_labelled and len(np.unique(model.processes.run)) > 1:
        raise ValueError("the explorer would add up several runs. Take one with run=")
    if isinstance(model, Recorded):
        data.add_run(model, found)
    elif isinstance(model, Log):
        data.add_log(PlacedLog(model.asked(), found))
    elif isinstance(model, Stacks) and len(model) and model.is_folded:
        data.add_graph(result.to_graphframe())
    elif isinstance(model, Stacks) and len(model):
        data.add_stacks(model, found)
    elif isinstance(model, Regions) and len(model):
        data.add_regions(model)
    elif isinstance(model, Samples) and len(model):
        names = [model.curve_name(curve, {}) or "main" for curve in range(len(model.by_curve.run))]
        ranks = model.processes.rank.clip(0)[model.process_of_run]
        data.add_memory(model, model.zeros, ranks, names)
    return data
