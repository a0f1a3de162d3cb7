"""The sections on a Darshan log or a trace. They write out the views of an `asked` Log."""

from __future__ import annotations

import numpy as np

from ..base.errors import warn
from ..base.text import moment, seconds, size
from ..formats.darshan import overview
from ..formats.darshan.counters import Counters
from ..formats.darshan.findings.result import Finding, Findings, evidence_of, origins_of
from ..formats.darshan.model import Log
from ..formats.darshan.modules import OPS, in_prose, slot_name
from ..formats.darshan.performance import performance
from ..formats.darshan.requests import Requests
from ..formats.darshan.result import IOResult
from ..formats.darshan.summary import COLUMNS, headline
from ..formats.darshan.totals import SIZE_NAMES, UNKNOWN, Columns, sizes_of, totals_of
from ..table.result import model_of
from ..table.selection import Selection
from .sections import TOP_ROWS, Cells, PageTable, Section, bars, count, top_rows

_COUNTERS, _TRACE = "in the counters", "in the trace"
_AT_STAKE = (
    "At stake is what a finding cost the process that it cost most. Findings can share requests, "
    "so do not add them."
)


def _rate(value: float) -> str:
    return f"{size(value)}/s" if np.isfinite(value) else "unknown"


_OF_TRACE = {"requests": count, "bytes": size, "busy": seconds, "bandwidth": _rate}
_HEADINGS = {Counters: COLUMNS, Requests: {key: (key, form) for key, form in _OF_TRACE.items()}}
_NOTES = {
    _COUNTERS: "A layer calls those below it, so do not add them. Times are those of all ranks.",
    _TRACE: "MPI-IO's bytes pass through POSIX, which may move more or fewer, so do not add "
    "them. Busy time counts overlapping requests once.",
}


def _cells(rows: Counters | Requests, sums: Columns) -> Cells:
    headings = _HEADINGS[type(rows)].items()
    return {title: list(map(form, sums[key])) for key, (title, form) in headings if key in sums}


def _files(rows: Counters | Requests, cost: str, most: int = TOP_ROWS) -> PageTable:
    """The files that have most of one column of the totals."""
    sums = totals_of(rows, "file")
    title, top = top_rows("file", sums[cost], "busy time" if cost == "busy" else "time", most)
    sums = {key: values[top] for key, values in sums.items()}
    return PageTable({title: [*sums["file"]], "module": [*sums["module"]], **_cells(rows, sums)})


def _costs(log: Log, counters: Counters) -> PageTable:
    """The seconds that a process spent in each module, by kind of call."""
    spent = overview.costs(log, counters)
    whole = max((sum(each.values()) for each in spent.values()), default=0.0)
    columns: Cells = {"mean of a process": list(spent)}
    for name in ("read", "write", "metadata", "wait"):
        values = [each[name] for each in spent.values()]
        if name != "wait" or any(values):
            columns[name] = bars(values, seconds, whole, name)
    if len(log.jobs) == 1 and log.jobs.run_time[0] > 0:
        view = performance(counters)
        shares = dict(zip(view["module"], bars(view["io_share"], "{:.1%}".format, 1.0)))
        columns["share of the run"] = [shares.get(module, "") for module in spent]
    note = "A layer includes those below it, and waiting for other ranks. Threads add up."
    return PageTable(columns, note)


def _mounts(counters: Counters) -> PageTable:
    """What each module did on each mount."""
    keys = ["mount", "file_system", "module"]
    sums = totals_of(counters, keys)
    title, top = top_rows("mount", sums["bytes"], "bytes")
    places = list(zip(*(sums[key][top] for key in keys)))
    columns: Cells = dict(zip((title, "file system", "module"), zip(*places)))
    whole = max(sums["bytes_read"].max(), sums["bytes_written"].max())
    for op, done in zip(OPS, ("read", "written")):
        used = totals_of(counters.take(counters[f"bytes_{done}"] > 0), keys)
        files_at = dict(zip(zip(*(used[key] for key in keys)), used["files"]))
        columns[f"files {done}"] = [count(files_at.get(place, 0)) for place in places]
        columns[f"bytes {done}"] = bars(sums[f"bytes_{done}"][top], size, whole, op)
    columns["time"] = list(map(seconds, sums["time"][top]))
    note = f"{UNKNOWN} has the standard streams." if UNKNOWN in columns[title] else ""
    return PageTable(columns, note)


def _operations(counters: Counters, module: str) -> PageTable:
    calls = overview.operations(counters.records[module])
    most = max((each.made for each in calls), default=0)
    cells = [bars([each.made], count, most, each.op)[0] for each in calls]
    return PageTable({"operation": [each.name for each in calls], "calls": cells})


def _sizes(sizes: Columns) -> PageTable:
    counts = dict(zip(zip(sizes["op"], sizes["size"]), sizes["requests"]))
    shown = range(sizes["size"].min(initial=len(SIZE_NAMES)), sizes["size"].max(initial=0) + 1)
    whole = max(counts.values(), default=0)
    columns: Cells = {"request size": [SIZE_NAMES[i] for i in shown]}
    for op in OPS:
        columns[f"{op}s"] = bars([counts.get((op, i), 0) for i in shown], count, whole, op)
    return PageTable(columns)


def _common_sizes(counters: Counters, module: str) -> PageTable:
    common = dict(overview.common_sizes(counters.records[module]))
    is_corrupt = counters.jobs.first.metadata.get("lib_ver") == "3.2.0"
    return PageTable(
        {"common size": [f"{n:,} B" for n in common], "at least": [*map(count, common.values())]},
        "Darshan 3.2.0 corrupts these." if is_corrupt else "",
    )


def _pattern(counters: Counters) -> PageTable:
    records = counters.records["POSIX"]
    stems = {"all": "", "sequential": "SEQ_", "consecutive": "CONSEC_"}
    counts = {
        op: [overview.total(records, f"{stem}{op.upper()}S") for stem in stems.values()]
        for op in OPS
    }
    whole = max(map(max, counts.values()))
    columns = {f"{op}s": bars(each, count, whole, op) for op, each in counts.items()}
    note = "Sequential requests start beyond the last one, and consecutive ones right after it."
    return PageTable({"access pattern": list(stems) if whole else [], **columns}, note)


def _file_classes(counters: Counters, module: str) -> PageTable:
    classes = overview.file_classes(counters, module)
    noun = {"H5D": "datasets", "PNETCDF_VAR": "variables", "DAOS": "objects"}.get(module, "files")
    columns: Cells = {noun: list(classes), "count": [count(c.files) for c in classes.values()]}
    if not classes or np.isnan(classes["all"].mean_size):
        return PageTable(columns)
    columns["mean size"] = [size(each.mean_size) for each in classes.values()]
    columns["largest"] = [size(each.largest_size) for each in classes.values()]
    return PageTable(columns, "A size is as far as any byte was moved.")


def _module(counters: Counters, module: str) -> Section:
    """A module's calls, sizes and files, and for a single job darshan-parser's estimate."""
    tables, facts = [_operations(counters, module)], {}
    if module in counters.places:
        own = counters.select(Selection(modules=(module,)))
        tables += [_sizes(sizes_of(own, "op")), _common_sizes(own, module)]
        tables += [_pattern(own)] if module == "POSIX" else []
        tables.append(_file_classes(own, module))
        view = performance(own)
        if len(own.jobs) == 1 and (view["bandwidth"] > 0).any():
            took = f"{size(view['bytes'][0])} in {seconds(view['time_by_slowest'][0])}"
            facts["performance estimate"] = f"{_rate(view['bandwidth'][0])}: {took}"
    return Section(in_prose(module), facts=facts, tables=tables)


def _about_log(log: Log) -> Section:
    """The versions and the modules of the first log, as its header lists them."""
    job = log.jobs.first
    versions = {"Darshan": job.metadata.get("lib_ver"), "log format": job.version}
    section = Section("The log", facts={name: value for name, value in versions.items() if value})
    if log.files is not None:
        stored = log.files.sections[log.files.sections["log"] == log.jobs.delay.argmin()]
        names = list(map(slot_name, stored["slot"].tolist()))
        columns: Cells = {"module": names, "version": list(map(str, stored["version"]))}
        columns["stored"] = list(map(size, stored["length"]))
        columns[""] = ["partial" if name in job.partial else "" for name in names]
        section.tables = [PageTable(columns)]
    return section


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


def totals(title: str, log: Log, facts: dict[str, str]) -> Section:
    """The totals of each module in the counters, and of each module and op in the trace."""
    tables = []
    requests = log.requests if log.has_trace else None
    for source, rows, by in ((_COUNTERS, log.counters, []), (_TRACE, requests, ["op"])):
        if rows is None or len(rows) == 0:
            continue
        sums = totals_of(rows, ["module", *by])
        names = list(map(" ".join, zip(sums["module"], *(sums[key] for key in by))))
        tables.append(PageTable({source: names, **_cells(rows, sums)}, _NOTES[source]))
    return Section(title, facts=facts, tables=tables)


def _at_stake(finding: Finding) -> str:
    return f"{finding.kind}, {seconds(finding.seconds)} at stake"


def _summary(finding: Finding) -> str:
    """As a sentence. One on waiting marks names with backticks, which are for a terminal."""
    text = finding.summary[:1].upper() + finding.summary[1:]
    return text.replace("`", "") if finding.kind == "waiting" else text


def verdict(found: Findings) -> str:
    """The top finding, or that there is none."""
    if not found:
        return "No fault was found that costs this job enough time to name."
    top = f"The top finding of {len(found)}" if len(found) > 1 else "The one finding"
    return " ".join([f"{top}: {_at_stake(found[0])}.", _summary(found[0]), *origins_of(found[0])])


def findings(found: Findings) -> list[Section]:
    """The findings, each with its code, its regions and Darshan's evidence."""
    head = Section(
        "Findings",
        warnings=["The input is partial, so the findings are too."] if found.partial else [],
        note=f"{_AT_STAKE} {found.examined}" if found else found.examined,
    )
    sections = [head]
    for number, each in enumerate(found, 1):
        title = f"{number}. {_at_stake(each)}"
        paragraphs = [_summary(each), *origins_of(each)]
        section = Section(title, 3, paragraphs=paragraphs, advice=each.advice, finding=number - 1)
        sections.append(section)
        examined, mask = evidence_of(each)
        if isinstance(examined, IOResult) and (counters := model_of(examined).counters) is not None:
            cost = "meta_time" if each.kind == "metadata" else "time"
            section.tables = [_files(counters.take(mask), cost, most=3)]
    return sections


def details(log: Log) -> list[Section]:
    """The files, each module's counters, and what the log itself holds."""
    sections, counters = [], log.counters
    if log.has_trace and len(log.requests):
        title = "Top files" if counters is None else "Top files in the trace"
        sections.append(Section(title, tables=[_files(log.counted_requests, "busy")]))
    if counters is not None:
        sections.append(Section("Time in each module", tables=[_costs(log, counters)]))
        if len(counted := counters.take(log.counted)):
            note = " ".join(map(str, log.notes_on_counters())).capitalize()
            sections.append(Section("Top files", tables=[_files(counted, "time")], note=note))
            sections.append(Section("File systems", tables=[_mounts(counted)]))
        sections += [_module(counters, m) for m in overview.IO_MODULES if m in counters.records]
    return [*sections, _about_log(log)]


def warnings_of(result: IOResult) -> list[str]:
    """Those of the read, and those that reading the trace adds."""
    log = model_of(result)
    return [*result.warnings, *map(str, log.notes_of_trace() if log.has_trace else [])]


def log_sections(name: str, result: IOResult, found: Findings) -> list[Section]:
    """All sections on a log or a trace."""
    log, warnings = model_of(result).asked(), warnings_of(result)
    warn(warnings[len(result.warnings) :])
    head = Section(name, 1, warnings, paragraphs=[verdict(found)])
    return [head, *findings(found), totals("Job", log, _job_facts(log)), *details(log)]
