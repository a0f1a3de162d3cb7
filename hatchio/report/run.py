"""The sections on a run: its code, its memory and its I/O."""

from __future__ import annotations

import numpy as np

from ..base.arrays import add_up, largest
from ..base.errors import warn
from ..base.text import percent, seconds, size
from ..formats.darshan.findings.result import Findings
from ..formats.darshan.modules import in_prose
from ..formats.pstats.result import CallProfile
from ..formats.regions.clock import Clock
from ..formats.regions.hierarchy import OUTSIDE
from ..formats.run import summary
from ..formats.run.hierarchy import of_regions
from ..formats.run.losses import ending
from ..formats.run.model import Recorded
from ..formats.run.result import Run
from ..formats.stacks.outline import is_passive
from ..formats.stacks.summary import Account, Row
from ..graph import frame
from ..graph.labels import function_label
from ..table.result import model_of
from . import log
from .sections import Cells, PageTable, Section, bars, count, top_rows

_TOP_REGIONS = 24
_ADDED_UP = "Times are those of all processes, added up."
_OWN_NOTE = (
    "Each with the libraries that it calls, and named by its busiest line and the call there."
)


def _mebibytes(value: float) -> str:
    return "" if np.isnan(value) else size(value * 2**20)


def _regions(recorded: Recorded, clock: Clock | None, module: str) -> Section:
    """The regions' hierarchy, added up by name, with their requests of one module."""
    if (calls := recorded.region_calls) is None or len(calls) == 0:
        return Section("Regions")
    graph = frame.model_of(of_regions(recorded, clock))
    names, of_node = np.unique(graph.topology.attrs["name"], return_inverse=True)
    name, figures = of_node[graph.rows.node], graph.rows.columns
    sums = {key: add_up(name, figures[key], len(names)) for key in graph.rows.figures()}
    inside = np.flatnonzero(names != OUTSIDE)
    own = sums["time"][inside]
    title, top = top_rows("region", own, "own time", _TOP_REGIONS)
    rows = np.append(inside[top], np.flatnonzero(names == OUTSIDE))
    shown = {key: values[rows] for key, values in sums.items()}
    columns: Cells = {
        title: [*names[rows]],
        "calls": [count(n) if n else "" for n in shown["calls"]],
    }
    columns["own time"] = bars(shown["time"], seconds, own.max(initial=0))
    note = f"{_ADDED_UP} What an inner region did is not counted for the outer one."
    if clock is not None:
        read, written = shown[f"{module} bytes read"], shown[f"{module} bytes written"]
        most = max(read.max(), written.max())
        columns["requests"] = list(map(count, shown[f"{module} requests"]))
        columns["read"] = bars(read, size, most, "read")
        columns["written"] = bars(written, size, most, "write")
        columns["in requests"] = list(map(seconds, shown[f"{module} time"]))
        note += f" Requests are {in_prose(module)}'s reads and writes, without opens and syncs."
    if "bytes read" in sums:
        columns["read in all"] = list(map(size, shown["bytes read"]))
        columns["written in all"] = list(map(size, shown["bytes written"]))
        note += " The bytes in all are the kernel's, and are placed by the samples."
    if "peak" in sums:
        columns["peak"] = list(map(_mebibytes, largest(name, figures["peak"], len(names))[rows]))
        note += " The peak does include inner regions, and is empty where no sample fell."
    return Section("Regions", tables=[PageTable(columns, note)])


def _spread(account: Account, rows: list[Row]) -> Cells:
    """Columns on the least and the most that a rank spent in some functions."""
    stacks = account.stacks
    if (ranks := len(stacks.processes)) < 2:
        return {}
    row = np.full(len(account.places), -1)
    for number, each in enumerate(rows):
        row[each.sites] = number
    cell = np.where(is_passive(stacks), -1, row[stacks.site] * ranks + stacks.processes.of_row)
    times = add_up(cell, stacks["time"], len(rows) * ranks).reshape(-1, ranks)
    return {
        "least of a rank": list(map(seconds, times.min(axis=1))),
        "most": list(map(seconds, times.max(axis=1))),
        "in rank": list(map(str, stacks.processes.rank[times.argmax(axis=1)])),
    }


def sampled_functions(account: Account) -> Section:
    """Where the samples fell. Threads that only wait are left out."""
    tables = []
    for noun, rows, note in (
        ("your function", account.own(), _OWN_NOTE),
        ("library function", account.libraries(), "Whoever called them."),
    ):
        if not rows:
            continue
        title, top = top_rows(noun, np.array([row.time for row in rows]), "time")
        columns: Cells = {
            title: [rows[i].label for i in top],
            "time": bars([rows[i].time for i in top], seconds, account.time.sum()),
            "share": [percent(rows[i].time / account.time.sum()) for i in top],
            "CPU": [seconds(rows[i].cpu) for i in top],
        }
        columns |= _spread(account, [rows[i] for i in top])
        tables.append(PageTable(columns, note))
    return Section("Where the time went", tables=tables)


def functions(profile: CallProfile | None) -> Section:
    """The functions with most own time."""
    if profile is None or len(profile) == 0:
        return Section("Functions")
    merged = model_of(profile.merge()).table
    values = merged.values(list(merged.columns), np.arange(len(merged)))
    places = list(zip(values["name"], values["file"], values["line"]))
    title, top = top_rows("function", values["time"], "own time")
    columns: Cells = {
        title: [function_label(*places[row]) for row in top],
        "calls": list(map(count, values["calls"][top])),
        "own time": bars(values["time"][top], seconds, values["time"][top[0]]),
        "with callees": list(map(seconds, values["time (inc)"][top])),
    }
    note = _ADDED_UP if len(model_of(profile).processes) > 1 else ""
    return Section("Functions", tables=[PageTable(columns, note)])


def _processes(recorded: Recorded) -> Section:
    """The processes with the highest peaks of memory, in their own order."""
    title, top = top_rows("process", recorded["peak"], "peak")
    values = recorded.table.values(list(recorded.columns), np.sort(top))
    whose = np.where(values["parent"], "child of rank", "rank")
    columns: Cells = {
        title: [f"{noun} {rank}" for noun, rank in zip(whose, values["rank"])],
        "host": values["host"].tolist(),
        "pid": list(map(str, values["pid"])),
        "ran for": list(map(seconds, values["end"] - values["start"])),
        "ended with": ["unknown" if np.isnan(s) else ending(int(s)) for s in values["status"]],
    }
    if recorded.memory is None:
        return Section("Processes", tables=[PageTable(columns)])
    columns["peak memory"] = bars(values["peak"], _mebibytes, np.nanmax(values["peak"], initial=0))
    return Section("Processes and their memory", tables=[PageTable(columns)])


def run_sections(run: Run, found: Findings) -> list[Section]:
    """All sections on a run, among them those of its log."""
    recorded = model_of(run)
    clock = recorded.clock
    doubts = [] if clock is None else clock.notes
    warn(doubts)
    warnings, of_io, module = [*run.warnings, *map(str, doubts)], [], ""
    if run.io is not None:
        asked = model_of(run.io).asked()
        of_io, module = [log.totals("I/O", asked, {}), *log.details(asked)], asked.traced_module
        warnings = list(dict.fromkeys([*warnings, *log.warnings_of(run.io)]))
    account = summary.account_of(recorded)
    return [
        Section(summary.title_of(recorded), 1, warnings, paragraphs=[log.verdict(found)]),
        *log.findings(found),
        Section("The run", facts=summary.facts_of(recorded, account)),
        *([] if account is None else [sampled_functions(account)]),
        _regions(recorded, clock, module),
        functions(recorded.profile),
        _processes(recorded),
        *of_io,
    ]
