"""The tables that a log's counters fill."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array, add_up, group
from ..base.text import seconds, size
from ..formats.darshan import overview
from ..formats.darshan.counters import FIGURES
from ..formats.darshan.counters import Counters
from ..formats.darshan.totals import UNKNOWN, mounts_of
from ..formats.darshan.performance import counted_once, performance
from ..formats.darshan.totals import SIZE_NAMES, count_files, size_counters, totals
from ..formats.darshan.modules import slot_name
from .tables import TOP_ROWS, Bar, Figure, Form, Table, bars, count, of_columns, rate

_OPS = ("read", "write")
_COLUMNS: dict[str, tuple[str, Form]] = {
    "opens": ("opens", count),
    "reads": ("reads", count),
    "writes": ("writes", count),
    "bytes_read": ("read", size),
    "bytes_written": ("written", size),
    "read_time": ("read time", seconds),
    "write_time": ("write time", seconds),
    "meta_time": ("metadata time", seconds),
}
_PROOF_ROWS = 3


def _cells(sums: dict[str, Array]) -> dict[str, Sequence[str | Bar]]:
    return {title: list(map(form, sums[name])) for name, (title, form) in _COLUMNS.items()}


def module_totals(counters: Counters) -> tuple[Table, dict[str, Figure]]:
    sums = totals(counters, "module")
    columns = {"in the counters": sums["module"].tolist(), "files": list(map(count, sums["files"]))}
    note = (
        "A layer calls those below it, so do not add them. Times are those of all ranks together."
    )
    figures = {
        f"{module}: {title}": Figure(sums[name][i], form)
        for i, module in enumerate(sums["module"])
        for name, (title, form) in _COLUMNS.items()
        if sums[name][i]
    }
    return of_columns({**columns, **_cells(sums)}, note), figures


def files(counters: Counters, mask: Array, cost: Array, most: int = TOP_ROWS) -> Table:
    """The costliest files of some rows."""
    rows = np.flatnonzero(mask)
    member, firsts = group(counters["module"][rows], counters["file"][rows])
    time = add_up(member, cost[rows], len(firsts))
    top = np.argsort(-time, kind="stable")[:most]
    sums = {name: add_up(member, counters[name][rows], len(firsts))[top] for name in FIGURES}
    names = counters.table.values(["file", "module"], rows[firsts[top]])
    title = f"{len(top)} of {len(firsts):,} files" if len(firsts) > len(top) else "file"
    return of_columns(
        {title: names["file"].tolist(), "module": names["module"].tolist(), **_cells(sums)}
    )


def proof(counters: Counters, mask: Array, kind: str) -> Table:
    """The files of a finding of some kind."""
    cost = counters["meta_time"] if kind == "metadata" else counters.seconds
    return files(counters, mask, cost, _PROOF_ROWS)


def costs(counters: Counters) -> Table:
    spent = overview.costs(counters)
    run_time = float(counters.logs.run_time[0]) if len(counters.logs) == 1 else np.nan
    summed = [sum(each.values()) for each in spent.values()]
    whole = max(summed, default=0.0)
    columns: dict[str, Sequence[str | Bar]] = {"mean of a process": list(spent)}
    for name in ("read", "write", "metadata", "wait"):
        values = [each[name] for each in spent.values()]
        if name != "wait" or any(values):
            columns[name] = bars(values, seconds, name, whole)
    if run_time > 0:
        shares = [each / run_time for each in summed]
        columns["share of the run"] = bars(shares, "{:.1%}".format, "other", 1.0)
    note = "A layer includes those below it, and waiting for other ranks. Threads add up."
    return of_columns(columns, note)


def mounts(counters: Counters) -> Table:
    """Each byte counts once."""
    rows = np.flatnonzero(counted_once(counters))
    places = mounts_of(counters)
    (mount, mount_names), (kind, kind_names) = places["mount"], places["file_system"]
    member, firsts = group(mount[rows], kind[rows])
    moved = {op: counters[name][rows] for op, name in zip(_OPS, ("bytes_read", "bytes_written"))}
    sums = {op: add_up(member, each, len(firsts)) for op, each in moved.items()}
    top = np.argsort(-(sums["read"].astype(float) + sums["write"]), kind="stable")[:TOP_ROWS]
    whole = float(max(each.max() for each in sums.values()))
    title = "mount" if len(top) == len(firsts) else f"{len(top)} of {len(firsts):,} mounts"
    columns: dict[str, Sequence[str | Bar]] = {
        title: mount_names.array[mount[rows[firsts[top]]]].tolist(),
        "file system": kind_names.array[kind[rows[firsts[top]]]].tolist(),
    }
    for op, done in zip(_OPS, ("read", "written")):
        touched = np.where(moved[op] > 0, member, -1)
        used = count_files(touched, counters["file"][rows], len(firsts))
        columns[f"files {done}"] = list(map(count, used[top]))
        columns[f"bytes {done}"] = bars(sums[op][top], size, op, whole)
    time = add_up(member, counters.seconds[rows], len(firsts))
    columns["time"] = list(map(seconds, time[top]))
    has_unknown = UNKNOWN in columns[title]
    return of_columns(columns, f"{UNKNOWN} has the standard streams." if has_unknown else "")


def estimates(counters: Counters) -> dict[str, dict[str, str]]:
    """For each module of a single log, what darshan-parser estimates."""
    if len(counters.logs) > 1 or len(counters) == 0:
        return {}
    table = performance(counters)
    return {
        module: {"performance estimate": f"{rate(speed)}: {size(moved)} in {seconds(time)}"}
        for module, speed, moved, time in zip(
            table["module"], table["bandwidth"], table["bytes"], table["time_by_slowest"]
        )
        if speed > 0
    }


def _operations(counters: Counters, module: str) -> Table:
    calls = overview.operations(counters.records[module])
    most = max((each.made for each in calls), default=0)
    rows: list[list[str | Bar]] = [
        [each.name, *bars([each.made], count, each.op, most)] for each in calls
    ]
    return Table(["operation", "calls"], rows)


def _sizes(counters: Counters, module: str) -> Table:
    counts = np.array(
        [[each.sum(dtype=float) for each in size_counters(counters, module, op)] for op in _OPS]
    )
    used = np.flatnonzero(counts.any(axis=0))
    shown = slice(used.min(initial=len(SIZE_NAMES)), used.max(initial=0) + 1)
    columns: dict[str, Sequence[str | Bar]] = {"request size": SIZE_NAMES[shown]}
    for op, row in zip(_OPS, counts):
        columns[f"{op}s"] = bars(row[shown], count, op, counts.max(initial=0))
    return of_columns(columns)


def _common_sizes(counters: Counters, module: str) -> Table:
    common = overview.common_sizes(counters.records[module])
    table = Table(["common size", "at least"], [[f"{a:,} B", count(b)] for a, b in common])
    if counters.job.metadata.get("lib_ver") == "3.2.0":
        table.note = "Darshan 3.2.0 corrupts these."
    return table


def _pattern(counters: Counters) -> Table:
    records = counters.records["POSIX"]
    stems = {"all": "", "sequential": "SEQ_", "consecutive": "CONSEC_"}
    counts = {
        op: [overview.total(records, f"{stem}{op.upper()}S") for stem in stems.values()]
        for op in _OPS
    }
    whole = max(map(max, counts.values()))
    columns = {f"{op}s": bars(each, count, op, whole) for op, each in counts.items()}
    note = "Sequential requests start beyond the last one, and consecutive ones right after it."
    return of_columns({"access pattern": list(stems) if whole else [], **columns}, note)


def _file_classes(counters: Counters, module: str) -> Table:
    classes = overview.file_classes(counters, module)
    noun = {"H5D": "datasets", "PNETCDF_VAR": "variables", "DAOS": "objects"}.get(module, "files")
    columns = {noun: list(classes), "count": [count(each.files) for each in classes.values()]}
    if np.isnan(classes["all"].mean_size):
        return of_columns({**columns})
    columns["mean size"] = [size(each.mean_size) for each in classes.values()]
    columns["largest"] = [size(each.largest_size) for each in classes.values()]
    return of_columns({**columns}, "A size is as far as any byte was moved.")


def of_module(counters: Counters, module: str) -> list[Table]:
    """Those that have anything to show."""
    tables = [_operations(counters, module)]
    if module in counters.places:
        tables += [_sizes(counters, module), _common_sizes(counters, module)]
        if module == "POSIX":
            tables.append(_pattern(counters))
        tables.append(_file_classes(counters, module))
    return [table for table in tables if table.rows]


def sections(counters: Counters) -> Table:
    """The modules of the first log, as its header lists them."""
    logs = counters.logs
    first = int(logs.start.argmin())
    partial = logs.job(first).partial_modules
    table = Table(["module", "version", "stored", ""])
    for section in logs.sections[logs.sections["log"] == first]:
        name = slot_name(int(section["slot"]))
        remark = "partial" if name in partial else ""
        table.rows.append([name, str(section["version"]), size(section["length"]), remark])
    return table
