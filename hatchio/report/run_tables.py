"""The tables of a run's regions, functions and processes."""

from __future__ import annotations

import numpy as np

from ..base.text import seconds, size
from ..formats.darshan.modules import in_prose
from ..formats.pstats.result import CallProfile
from ..formats.regions.clock import Clock
from ..formats.regions.hierarchy import OUTSIDE, graphframe
from ..formats.run.hierarchy import peaks
from ..formats.run.losses import ending
from ..formats.run.model import Recorded
from ..graph.labels import function_label, short_name, short_path
from ..table.result import model_of
from .changes import FUNCTIONS, REGIONS
from .sections import Cells, PageTable, Quantity, Section, bars, count, top_rows

_TOP_REGIONS = 24
_ADDED_UP = "Times are those of all processes, added up."


def _mebibytes(value: float) -> str:
    return "" if np.isnan(value) else size(value * 2**20)


def regions(recorded: Recorded, clock: Clock | None, module: str) -> Section:
    """The regions' hierarchy, added up by name, with their requests of one module."""
    if (calls := recorded.region_calls) is None or len(calls) == 0:
        return Section("Regions", compared={} if calls is None else {REGIONS: {}})
    by_name = graphframe(calls, clock, peaks(recorded, calls)).dataframe.groupby("name")
    sums = by_name.sum(numeric_only=True)
    own = sums["time"].drop(OUTSIDE, errors="ignore")
    title, top = top_rows("region", own.to_numpy(), "own time", _TOP_REGIONS)
    names = [*own.index[top], *sums.index.difference(own.index)]
    shown = sums.loc[names]
    columns: Cells = {title: names, "calls": [count(n) if n else "" for n in shown["calls"]]}
    columns["own time"] = bars(shown["time"], seconds, own.max())
    note = f"{_ADDED_UP} What an inner region did is not counted for the outer one."
    if clock is not None:
        read, written = shown[f"{module} bytes read"], shown[f"{module} bytes written"]
        most = max(read.max(), written.max())
        columns["requests"] = list(map(count, shown[f"{module} requests"]))
        columns["read"] = bars(read, size, most, "read")
        columns["written"] = bars(written, size, most, "write")
        columns["in requests"] = list(map(seconds, shown[f"{module} time"]))
        note += f" Requests are {in_prose(module)}'s reads and writes, without opens and syncs."
    if "peak" in sums:
        columns["peak"] = list(map(_mebibytes, by_name["peak"].max()[names]))
        note += " The peak does include inner regions, and is empty where no sample fell."
    times = {str(name): Quantity(time, seconds) for name, time in own.items()}
    return Section("Regions", tables=[PageTable(columns, note)], compared={REGIONS: times})


def functions(profile: CallProfile, process_count: int) -> Section:
    """The functions with most own time. They are compared without lines, which an edit moves."""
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
    times: dict[str, Quantity] = {}
    for (name, file, line), time in zip(places, np.nan_to_num(values["time"])):
        key = f"{short_name(name)} ({short_path(file)})" if line else function_label(name, file, 0)
        times[key] = Quantity(time + (times[key].value if key in times else 0), seconds)
    table = PageTable(columns, _ADDED_UP if process_count > 1 else "")
    return Section("Functions", tables=[table], compared={FUNCTIONS: times})


def processes(recorded: Recorded) -> Section:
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
    compared = {"memory": {"peak memory": Quantity(recorded.memory.peak() * 2**20, size)}}
    return Section("Processes and their memory", tables=[PageTable(columns)], compared=compared)
