"""The tables of a run's page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..base.arrays import Array, add_up, largest
from ..base.text import seconds, size
from ..formats.darshan.modules import POSIX, READ, WRITE
from ..formats.regions.clock import Clock
from ..formats.regions.hierarchy import OUTSIDE
from ..formats.regions.model import Regions
from ..formats.run.hierarchy import peaks
from ..formats.run.losses import ending
from ..formats.run.model import Recorded
from ..graph.labels import function_label, short_name, short_path
from ..table.result import model_of
from .changes import compared
from .tables import TOP_ROWS, Bar, Figure, Table, bars, count, of_columns

_TOP_REGIONS = 24
_ADDED_UP = "Times are those of all processes, added up."

Columns = dict[str, Sequence[str | Bar]]


def _mebibytes(value: float) -> str:
    return "" if math.isnan(value) else size(value * 2**20)


def _title(noun: str, shown: int, total: int, order: str) -> str:
    return noun if shown == total else f"{noun}, {shown} of {total:,} by {order}"


def _io_of_regions(clock: Clock) -> dict[str, Array]:
    """POSIX's figures for each name, and last for the outside."""
    requests, names = clock.requests, len(clock.regions.categories["name"])
    name = clock.regions.names_at(clock.found)
    name[requests["module"] != POSIX] = -1
    if clock.own is not None:
        name[clock.own] = -1
    return {
        "requests": add_up(name, None, names + 1),
        "read": add_up(name, requests.moved * (requests["op"] == READ), names + 1),
        "written": add_up(name, requests.moved * (requests["op"] == WRITE), names + 1),
        "time": add_up(name, requests.seconds, names + 1),
    }


def regions(recorded: Recorded, clock: Clock | None) -> Table | None:
    regions = recorded.region_calls
    if regions is None or len(regions) == 0:
        return None
    names = np.append(regions.categories["name"], OUTSIDE)
    own = np.append(regions.own_time_of_names(), 0.0)
    io = None if clock is None else _io_of_regions(clock)
    rows = np.argsort(-own[:-1], kind="stable")[:_TOP_REGIONS]
    title = _title("region", len(rows), len(names) - 1, "own time")
    if io is not None and io["requests"][-1]:
        rows = np.append(rows, len(names) - 1)
    visits = add_up(regions["name"], None, len(names))
    columns: Columns = {
        title: names[rows].tolist(),
        "stays": [count(each) if each else "" for each in visits[rows]],
        "own time": bars(own[rows], seconds, "other", own.max()),
    }
    note = f"{_ADDED_UP} What an inner region did is not counted for the outer one."
    if io is not None:
        most = max(io["read"].max(), io["written"].max())
        columns["requests"] = list(map(count, io["requests"][rows]))
        columns["read"] = bars(io["read"][rows], size, "read", most)
        columns["written"] = bars(io["written"][rows], size, "write", most)
        columns["in requests"] = list(map(seconds, io["time"][rows]))
        note += " Requests are POSIX's reads and writes, without opens and syncs."
    if (within := peaks(recorded, regions)) is not None:
        columns["peak"] = list(map(_mebibytes, largest(regions["name"], within, len(names))[rows]))
        note += " The peak does include inner regions, and is empty where no sample fell."
    return of_columns(columns, note)


def _labelled_functions(recorded: Recorded, rows: int | None) -> tuple[list[str], dict[str, Array]]:
    """The labels and columns of the functions with most own time, summed over the processes."""
    assert recorded.profile is not None
    merged = model_of(recorded.profile.merge()).table
    top = np.argsort(-np.nan_to_num(merged.columns["time"]), kind="stable")[:rows]
    values = merged.values(list(merged.columns), top)
    return list(map(function_label, values["name"], values["file"], values["line"])), values


def functions(recorded: Recorded) -> Table | None:
    if recorded.profile is None or len(recorded.profile) == 0:
        return None
    labels, values = _labelled_functions(recorded, TOP_ROWS)
    columns: Columns = {
        "most own time": labels,
        "calls": list(map(count, values["calls"])),
        "own time": bars(values["time"], seconds, "other", values["time"][0]),
        "with callees": list(map(seconds, values["time (inc)"])),
    }
    return of_columns(columns, _ADDED_UP if len(recorded) > 1 else "")


def processes(recorded: Recorded) -> Table:
    rows = np.sort(np.argsort(-np.nan_to_num(recorded["peak"]), kind="stable")[:TOP_ROWS])
    values = recorded.table.values(list(recorded.columns), rows)
    names = [
        f"child of rank {rank}" if parent else f"rank {rank}"
        for rank, parent in zip(values["rank"], values["parent"])
    ]
    columns: Columns = {
        _title("process", len(rows), len(recorded), "peak"): names,
        "host": values["host"].tolist(),
        "pid": list(map(str, values["pid"])),
        "ran for": list(map(seconds, values["end"] - values["start"])),
        "ended with": ["unknown" if np.isnan(s) else ending(int(s)) for s in values["status"]],
    }
    if recorded.memory is not None:
        most = np.nanmax(values["peak"], initial=0.0)
        columns["peak memory"] = bars(np.nan_to_num(values["peak"]), _mebibytes, "other", most)
    return of_columns(columns)


def _largest_changes(title: str, before: Mapping[str, float], after: Mapping[str, float]) -> Table:
    names = sorted(
        {**before, **after}, key=lambda key: -abs(after.get(key, 0) - before.get(key, 0))
    )
    old, new = (
        {name: Figure(each.get(name, 0.0), seconds) for name in names[:TOP_ROWS]}
        for each in (before, after)
    )
    return compared(title, old, new)


def _region_times(regions: Regions) -> dict[str, float]:
    return dict(zip(regions.categories["name"], regions.own_time_of_names().tolist()))


def _function_times(recorded: Recorded) -> dict[str, float]:
    """Without their lines, which an edit between the runs may have moved."""
    _, values = _labelled_functions(recorded, None)
    times: dict[str, float] = {}
    places = zip(values["name"], values["file"], values["line"])
    for (name, file, line), time in zip(places, np.nan_to_num(values["time"])):
        label = (
            f"{short_name(name)} ({short_path(file)})" if line else function_label(name, file, 0)
        )
        times[label] = times.get(label, 0.0) + time
    return times


def changes(
    before: Recorded, after: Recorded, old: Mapping[str, Figure], new: Mapping[str, Figure]
) -> list[Table]:
    """Of what both runs recorded. `old` and `new` are their figures as a whole."""
    shared = [name for name in old if name in new]
    tables = [compared("the run", *({name: each[name] for name in shared} for each in (old, new)))]
    if (
        before.region_calls is not None
        and after.region_calls is not None
        and (before.region_calls or after.region_calls)
    ):
        times = _region_times(before.region_calls), _region_times(after.region_calls)
        tables.append(_largest_changes("own time of regions", *times))
    if before.profile is not None and after.profile is not None:
        times = _function_times(before), _function_times(after)
        tables.append(_largest_changes("own time of functions", *times))
    return tables
