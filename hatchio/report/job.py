"""The content of a job's page, from its counters, its trace, or both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..base.text import escape_surrogates, moment, seconds
from ..formats.darshan import flow as heatmap
from ..formats.darshan.overview import IO_MODULES
from ..formats.counters.analysis.traced import notes_of_trace
from ..formats.darshan.counters import Counters
from ..formats.darshan.performance import counted_once
from ..formats.darshan.result import DarshanLog
from ..formats.darshan.summary import summary_of
from ..formats.darshan.job import Job
from ..formats.darshan.flow import edges_over
from ..formats.darshan.modules import Filter
from ..formats.darshan.findings.result import Finding, Findings, evidence_of
from ..formats.darshan.requests import Requests
from ..formats.darshan.result import IOTrace
from ..table.result import model_of
from . import counted, tables
from .pictures import Canvas
from .tables import Figure, Table

_BINS = 200
_SOURCES = {"DXT": "the trace", "HEATMAP": "Darshan's HEATMAP module"}


@dataclass
class Section:
    title: str
    tables: list[Table] = field(default_factory=list)
    picture: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    note: str = ""


@dataclass(kw_only=True)
class Content:
    """`proofs` has a picture or a table for each finding. `figures` go by where they come from."""

    name: str
    warnings: list[str]
    facts: dict[str, str]
    totals: list[Table]
    figures: dict[str, dict[str, Figure]]
    findings: Findings
    proofs: list[str | Table]
    sections: list[Section]


def _facts(job: Job, logs: int) -> dict[str, str]:
    facts = {"logs": f"{logs:,}; the first is described here"} if logs > 1 else {}
    known = {
        "job": job.id,
        "user": job.uid,
        "command": job.command,
        "ranks": None if job.ranks is None else f"{job.ranks:,}",
        "started": None if job.start is None else moment(job.start),
        "ended": None if job.end is None else moment(job.end),
        "run time": None if job.run_time is None else seconds(job.run_time),
    }
    return facts | {name: str(value) for name, value in known.items() if value is not None}


def _canvas(counters: Counters | None, requests: Requests | None, jobs: Sequence[Job]) -> Canvas:
    edges = [] if requests is None else list(requests.job_span())
    if counters is not None:
        edges += heatmap.job_span(counters)
    first, last = min(edges, default=0.0), max(edges, default=0.0)
    return Canvas(
        span=(first, last if last > first else first + 1.0),
        ranks=min(max(jobs[0].ranks or 0, 0), 2**31 - 1) if len(jobs) == 1 else None,
        has_names=requests is None or len(jobs) > 1,
    )


def _proof(finding: Finding, canvas: Canvas) -> str | Table:
    examined, mask = evidence_of(finding)
    if isinstance(examined, IOTrace):
        return canvas.proof(model_of(examined), mask)
    return counted.proof(model_of(examined), mask, finding.kind)


def _heat_maps(
    counters: Counters | None, requests: Requests | None, canvas: Canvas
) -> list[Section]:
    sections = []
    for module in heatmap.LAYERS:
        flow = None
        if counters is not None:
            flow = heatmap.flow_of(counters, module, prefers_trace=True)
        elif requests is not None:
            flow = heatmap.flow_of_requests(requests, module)
        if flow is None or not flow.moved.any():
            continue
        edges = edges_over(canvas.span, None, _BINS) if flow.grid is None else flow.grid
        note = f"From {_SOURCES[flow.source]}{', which is partial' if flow.is_partial else ''}."
        note += " Above is the bandwidth of all ranks, and beside it what each rank moved."
        sections.append(
            Section(f"Heat map of {module}", picture=canvas.heat(flow, edges), note=note)
        )
    return sections


def _over_time(
    counters: Counters | None, requests: Requests | None, canvas: Canvas
) -> list[Section]:
    sections = []
    if requests is not None:
        sections.append(Section("Timeline", picture=canvas.timeline(requests)))
    elif counters is not None and len(counters):
        note = "The log has no trace, so it tells only when each file was first and last used."
        sections.append(Section("Timeline of the files", picture=canvas.files(counters), note=note))
    return sections + _heat_maps(counters, requests, canvas)


def _of_counters(counters: Counters) -> list[Section]:
    sections = []
    modules = [module for module in IO_MODULES if module in counters.records]
    if modules:
        sections.append(Section("Time in each module", [counted.costs(counters)]))
    if (once := counted_once(counters)).any():
        sections.append(Section("Top files", [counted.files(counters, once, counters.seconds)]))
        sections.append(Section("File systems", [counted.mounts(counters)]))
    estimates = counted.estimates(counters)
    for module in modules:
        facts = estimates.get(module, {})
        sections.append(Section(module, counted.of_module(counters, module), facts=facts))
    return sections


def _about_log(job: Job, counters: Counters | None) -> list[Section]:
    known = {"Darshan": job.metadata.get("lib_ver"), "log format": job.version}
    facts = {name: value for name, value in known.items() if value}
    listed = [] if counters is None else [counted.sections(counters)]
    listed = [table for table in listed if table.rows]
    return [Section("The log", listed, facts=facts)] if facts or listed else []


def _models(result: DarshanLog | IOTrace) -> tuple[Counters | None, Requests | None]:
    """The program's counters and requests, where there are any."""
    if isinstance(result, IOTrace):
        counters, trace = None, model_of(result)
    else:
        counters = model_of(result).of_program()
        if not counters.has_trace:
            return counters, None
        trace = counters.trace
    requests = trace.filtered(Filter())
    return counters, requests if len(requests) else None


def describe(name: str, result: DarshanLog | IOTrace) -> Content:
    counters, requests = _models(result)
    jobs = model_of(result).jobs if isinstance(result, IOTrace) else model_of(result).logs.jobs
    job = result.job
    canvas, findings = _canvas(counters, requests, jobs), result.findings()
    run_time = np.nan if job.run_time is None else job.run_time
    content = Content(
        name=escape_surrogates(name),
        warnings=list(result.warnings),
        facts=_facts(job, len(jobs)),
        totals=[],
        figures={"job": {"run time": Figure(run_time, seconds)}},
        findings=findings,
        proofs=[_proof(finding, canvas) for finding in findings],
        sections=_over_time(counters, requests, canvas),
    )
    if counters is not None and len(counters):
        content.facts["I/O"] = summary_of(counters).facts["I/O"]
        table, content.figures["counters"] = counted.module_totals(counters)
        content.totals.append(table)
    if requests is not None:
        table, content.figures["trace"] = tables.trace_totals(requests)
        content.totals.append(table)
        title = "Top files in the trace" if "counters" in content.figures else "Top files"
        files = tables.traced_files(requests.of_one_module(Filter()))
        content.sections.append(Section(title, [files]))
    if counters is not None:
        content.warnings += map(str, notes_of_trace(counters))
        content.sections += _of_counters(counters)
    content.sections += _about_log(job, counters)
    return content
