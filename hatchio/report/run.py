"""The sections on a run: its code, its memory and its I/O, on one clock."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from ..base.errors import warn
from ..base.text import percent, seconds
from ..formats.darshan.findings.result import Finding
from ..formats.darshan.requests import Requests
from ..formats.regions.clock import Clock
from ..formats.regions.plots import colors_of
from ..formats.run import causes, summary
from ..formats.run.model import Recorded
from ..formats.run.plots import panels_of
from ..formats.run.result import Run
from ..formats.timeline import Timeline, height_of
from ..graph import flames, frame
from ..plot import style
from ..table.result import model_of
from ..table.table import Table
from . import log, run_tables
from .pictures import LEFT, RIGHT, WIDTH, Canvas, embedded
from .sections import Quantity, Section

_FLAME_DEPTH = 30
_MOST_CAUSES = 4
_LEADS = {
    causes.REQUESTS: "Regions, by the time of these requests",
    causes.FILES: "Regions, by the time of all requests to these files",
    causes.OPENS: "Regions in which these files were first opened",
}


def _canvas(recorded: Recorded, clock: Clock | None) -> Canvas:
    """The axes of the run's own clock and ranks, to which Darshan's times are moved."""
    delay = 0.0 if recorded.io is None else recorded.io.origin - recorded.origin
    offsets = {}
    if clock is not None:
        fitted = clock.requests.processes
        offsets = dict(zip(zip(fitted.source, fitted.rank), clock.offsets))

    def on_axis(requests: Requests) -> Requests:
        requests = recorded.with_ranks(requests)
        own = requests.processes
        shift = delay + np.array([offsets.get(each, 0.0) for each in zip(own.source, own.rank)])
        times = {name: requests[name] + shift[own.of_row] for name in ("start", "end")}
        return replace(requests, table=Table(requests.table.columns | times, requests.table.labels))

    ends = [np.nanmax(recorded["end"], initial=0.0)]
    if recorded.region_calls is not None:
        ends.append(recorded.region_calls["end"].max(initial=0.0))
    if recorded.samples is not None:
        ends.append(np.nanmax(recorded.samples["timestamp"], initial=0.0) - recorded.origin)
    if recorded.requests is not None:
        ends.append(recorded.requests.span()[1] + delay)
    ranks = int(recorded["rank"].max(initial=0)) + 1
    return Canvas(span=(0.0, float(max(ends)) or 1.0), ranks=ranks, on_axis=on_axis)


def _timeline(recorded: Recorded, clock: Clock | None, canvas: Canvas) -> Section:
    if not (panels := panels_of(recorded)):
        return Section("Timeline")
    figure = Figure((WIDTH, height_of(panels)))
    axes = style.lay_out(figure, [1] * len(panels))
    Timeline(recorded.origin, recorded.region_calls, clock=clock).draw(panels, canvas.limits, axes)
    left, right = figure.subplotpars.left, figure.subplotpars.right
    figure.subplots_adjust(left=max(left, LEFT / WIDTH), right=min(right, RIGHT / WIDTH))
    alt = "The regions, I/O and memory of the run on one time axis"
    return Section("Timeline", picture=embedded(figure), alt=alt)


def _functions(recorded: Recorded) -> Section:
    """The flame graph, in which only regions have a colour, and the costliest functions."""
    if recorded.profile is None or len(recorded.profile) == 0:
        return Section("Functions")
    hues = {} if recorded.region_calls is None else colors_of(recorded.region_calls)
    hues |= {f"region {name}": color for name, color in hues.items()}  # the decorator's frame
    hues = {name.rpartition(".")[2]: color for name, color in hues.items()} | hues
    figure = Figure((WIDTH, 4))
    [ax] = style.lay_out(figure, [1])
    calls = frame.model_of(recorded.profile.to_graphframe())
    flames.draw(calls, ax, metric="time (inc)", depth=_FLAME_DEPTH, search=None, hues=hues)
    height = 0.8 + 0.2 * max(ax.get_ylim()[0], 4)
    figure.set_figheight(height)
    figure.subplots_adjust(left=0.05, right=0.99, bottom=0.55 / height, top=1 - 0.1 / height)
    section = run_tables.functions(recorded.profile, len(recorded))
    section.picture, section.alt = embedded(figure), "The flame graph of the run's profile"
    section.note = "A function that is a region has that region's colour." if hues else ""
    return section


def _causes(recorded: Recorded, clock: Clock | None, finding: Finding) -> list[str]:
    """A sentence on the regions in which a finding arose, if there are any."""
    if clock is None or not recorded.has_regions:
        return []
    basis, shares = causes.causes_of(recorded, clock, finding)
    named = [f"{name} ({percent(share)})" for name, share in shares[:_MOST_CAUSES]]
    if len(shares) > _MOST_CAUSES:
        named.append(f"and {len(shares) - _MOST_CAUSES:,} more")
    return [f"{_LEADS[basis]}: {', '.join(named)}."] if named else []


def run_sections(run: Run) -> list[Section]:
    """All sections on a run, among them those of its log."""
    recorded = model_of(run)
    regions, requests = recorded.region_calls, recorded.requests
    clock = None if regions is None or requests is None else Clock(regions, requests, None)
    doubts = [] if clock is None else clock.notes
    warn(doubts)
    canvas, warnings = _canvas(recorded, clock), [*run.warnings, *map(str, doubts)]
    if run.io is None:
        findings = [Section("Findings", paragraphs=[f"The I/O was {recorded.why_absent('io')}."])]
        of_io, module = [], ""
    else:
        asked = model_of(run.io).asked()
        findings = log.findings(run.io, canvas, partial(_causes, recorded, clock))
        of_io, module = [log.totals("I/O", asked), *log.details(asked, canvas)], asked.traced_module
        warnings = list(dict.fromkeys([*warnings, *log.warnings_of(run.io)]))
    head = Section(summary.title_of(recorded), 1, warnings, summary.facts_of(recorded))
    head.compared["the run"] = {"run time": Quantity(summary.duration(recorded), seconds)}
    return [
        head,
        _timeline(recorded, clock, canvas),
        run_tables.regions(recorded, clock, module),
        *findings,
        _functions(recorded),
        run_tables.processes(recorded),
        *of_io,
    ]
