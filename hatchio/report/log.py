"""The sections on a Darshan log or a trace. Each `log` here has been `asked`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..base.errors import warn
from ..base.text import moment, seconds
from ..formats.darshan.findings.result import Finding, evidence_of
from ..formats.darshan.flow import flow_of
from ..formats.darshan.model import Log
from ..formats.darshan.modules import WITH_HEATMAP, in_prose
from ..formats.darshan.overview import IO_MODULES
from ..formats.darshan.result import IOResult
from ..formats.darshan.summary import headline
from ..table.result import model_of
from . import log_tables as tables
from .changes import COUNTERS, TRACE
from .pictures import Canvas, has_requests
from .sections import Quantity, Section

_SOURCES = {"DXT": "the trace", "HEATMAP": "Darshan's HEATMAP module"}
_AT_STAKE = (
    "At stake is what a finding cost the process that it cost most. Findings can share requests, "
    "so do not add them."
)


def _job_facts(log: Log) -> dict[str, str]:
    job, logs = log.jobs.first, len(log.jobs)
    facts = {
        "logs": f"{logs:,}; the first is described here" if logs > 1 else None,
        "job": job.id,
        "user": job.uid,
        "command": job.command,
        "ranks": None if job.ranks is None else f"{job.ranks:,}",
        "started": None if job.start is None else moment(job.start),
        "ended": None if job.end is None else moment(job.end),
        "run time": None if job.run_time is None else seconds(job.run_time),
        "I/O": headline(log) if len(log) else None,
    }
    return {name: str(value) for name, value in facts.items() if value is not None}


def totals(title: str, log: Log) -> Section:
    """The totals of each module, from the counters and from the trace."""
    found = {}
    if log.counters is not None and len(log.counters):
        found[COUNTERS] = tables.module_totals(COUNTERS, log.counters)
    if has_requests(log):
        found[TRACE] = tables.module_totals(TRACE, log.requests)
    compared = {source: quantities for source, (_, quantities) in found.items()}
    return Section(title, tables=[table for table, _ in found.values()], compared=compared)


def findings(
    result: IOResult, canvas: Canvas, causes: Callable[[Finding], list[str]] = lambda _: []
) -> list[Section]:
    """The findings, each with its evidence. `causes` gives further sentences on one."""
    found = result.findings()
    stakes = {f"at stake: {each.kind}": Quantity(each.seconds, seconds) for each in found}
    head = Section(
        "Findings",
        warnings=["The input is partial, so the findings are too."] if found.partial else [],
        paragraphs=[] if found else ["No fault was found that costs this job enough time to name."],
        note=f"{_AT_STAKE} {found.examined}" if found else found.examined,
        compared={"findings": stakes},
    )
    sections = [head]
    for number, each in enumerate(found, 1):
        title = f"{number}. {each.kind}, {seconds(each.seconds)} at stake"
        section = Section(title, 3, paragraphs=[each.summary, *causes(each)], advice=each.advice)
        examined, mask = evidence_of(each)
        if (counters := model_of(examined).counters) is None:
            section.picture = canvas.proof(model_of(examined).requests, mask)
            section.alt = "The requests of this finding among all others, by time and rank"
        else:
            cost = "meta_time" if each.kind == "metadata" else "time"
            section.tables = [tables.files(counters.take(mask), cost, most=3)]
        sections.append(section)
    return sections


def _timeline(log: Log, canvas: Canvas) -> Section:
    if has_requests(log):
        return Section("Timeline", picture=canvas.timeline(log.requests))
    if log.counters is None or len(log.counters) == 0:
        return Section("Timeline")
    note = "The log has no trace, so it tells only when each file was first and last used."
    return Section("Timeline of the files", picture=canvas.files(log, log.counters), note=note)


def details(log: Log, canvas: Canvas) -> list[Section]:
    """The heat maps, the files, each module's counters, and what the log itself holds."""
    sections, counters, job = [], log.counters, log.jobs.first
    for module in WITH_HEATMAP:
        flow = flow_of(log, module, prefers_trace=True)
        if flow is not None and flow.rows.moved.any():
            title = f"Heat map of {in_prose(module)}"
            note = f"From {_SOURCES[flow.source]}{', which is partial' if flow.is_partial else ''}."
            note += " Above is the bandwidth of all ranks, and beside it what each rank moved."
            sections.append(Section(title, picture=canvas.heat(flow), note=note))
    if has_requests(log):
        title = "Top files" if counters is None else "Top files in the trace"
        sections.append(Section(title, tables=[tables.files(log.counted_requests, "busy")]))
    if counters is not None:
        sections.append(Section("Time in each module", tables=[tables.costs(log, counters)]))
        if len(counted := counters.take(log.counted)):
            sections.append(Section("Top files", tables=[tables.files(counted, "time")]))
            sections.append(Section("File systems", tables=[tables.mounts(counted)]))
        modules = [module for module in IO_MODULES if module in counters.records]
        sections += tables.module_sections(counters, modules)
    versions = {"Darshan": job.metadata.get("lib_ver"), "log format": job.version}
    facts = {name: value for name, value in versions.items() if value}
    return [*sections, Section("The log", facts=facts, tables=tables.stored_modules(log))]


def warnings_of(result: IOResult) -> list[str]:
    """Those of the read, and those that reading the trace adds."""
    log = model_of(result)
    return [*result.warnings, *map(str, log.notes_of_trace() if log.has_trace else [])]


def log_sections(name: str, result: IOResult) -> list[Section]:
    """All sections on a log or a trace, on the clock of its first job."""
    log, warnings = model_of(result).asked(), warnings_of(result)
    warn(warnings[len(result.warnings) :])
    canvas, run_time = Canvas.of(log), result.job.run_time
    whole = {"run time": Quantity(np.nan if run_time is None else run_time, seconds)}
    return [
        Section(name, 1, warnings=warnings, compared={"the job": whole}),
        replace(totals("Job", log), facts=_job_facts(log)),
        *findings(result, canvas),
        _timeline(log, canvas),
        *details(log, canvas),
    ]
