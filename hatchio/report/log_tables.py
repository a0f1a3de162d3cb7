"""The tables on a log or a trace. They write out what its views give, and add nothing up."""

from __future__ import annotations

import numpy as np

from ..base.text import seconds, size
from ..formats.darshan import overview
from ..formats.darshan.counters import Counters
from ..formats.darshan.model import Log
from ..formats.darshan.modules import OPS, in_prose, slot_name
from ..formats.darshan.performance import performance
from ..formats.darshan.requests import Requests
from ..formats.darshan.summary import COLUMNS
from ..formats.darshan.totals import SIZE_NAMES, UNKNOWN, Columns, sizes_of, totals_of
from .sections import TOP_ROWS, Cells, Form, PageTable, Quantity, Section, bars, count, top_rows


def _rate(value: float) -> str:
    return f"{size(value)}/s" if np.isfinite(value) else "unknown"


_OF_TRACE = {"requests": count, "bytes": size, "busy": seconds, "bandwidth": _rate}
_HEADINGS: dict[type, dict[str, tuple[str, Form]]] = {
    Counters: COLUMNS,
    Requests: {key: (key, form) for key, form in _OF_TRACE.items()},
}
_NOTES = {
    Counters: "A layer calls those below it, so do not add them. Times are those of all ranks.",
    Requests: "MPI-IO's bytes pass through POSIX, which may move more or fewer, so do not add "
    "them. Busy time counts overlapping requests once.",
}


def _cells(rows: Counters | Requests, sums: Columns) -> Cells:
    headings = _HEADINGS[type(rows)].items()
    return {title: list(map(form, sums[key])) for key, (title, form) in headings if key in sums}


def module_totals(title: str, rows: Counters | Requests) -> tuple[PageTable, dict[str, Quantity]]:
    """A row for each module, and in a trace for each op; and the same numbers for a comparison."""
    by = ["module"] if isinstance(rows, Counters) else ["module", "op"]
    sums = totals_of(rows, by)
    names = list(map(" ".join, zip(*(sums[key] for key in by))))
    quantities = {
        f"{name}: {heading}": Quantity(sums[key][i], form)
        for i, name in enumerate(names)
        for key, (heading, form) in _HEADINGS[type(rows)].items()
        if sums[key][i]
    }
    return PageTable({title: names, **_cells(rows, sums)}, _NOTES[type(rows)]), quantities


def files(rows: Counters | Requests, cost: str, most: int = TOP_ROWS) -> PageTable:
    """The files that have most of one column of the totals."""
    sums = totals_of(rows, "file")
    title, top = top_rows("file", sums[cost], "busy time" if cost == "busy" else "time", most)
    sums = {key: values[top] for key, values in sums.items()}
    return PageTable({title: [*sums["file"]], "module": [*sums["module"]], **_cells(rows, sums)})


def costs(log: Log, counters: Counters) -> PageTable:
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


def mounts(counters: Counters) -> PageTable:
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


def _sizes(sizes: Columns, module: str) -> PageTable:
    rows = sizes["module"] == module
    counts = dict(zip(zip(sizes["op"][rows], sizes["size"][rows]), sizes["requests"][rows]))
    shown = range(sizes["size"][rows].min(initial=99), sizes["size"][rows].max(initial=0) + 1)
    whole = max(counts.values(), default=0)
    cells = {
        f"{op}s": bars([counts.get((op, i), 0) for i in shown], count, whole, op) for op in OPS
    }
    return PageTable({"request size": [SIZE_NAMES[i] for i in shown], **cells})


def _common_sizes(counters: Counters, module: str) -> PageTable:
    common = dict(overview.common_sizes(counters.records[module]))
    is_corrupt = counters.jobs.first.metadata.get("lib_ver") == "3.2.0"
    return PageTable(
        {"common size": [f"{n:,} B" for n in common], "at least": [*map(count, common.values())]},
        "Darshan 3.2.0 corrupts these." if is_corrupt else "",
    )


def _pattern(counters: Counters) -> PageTable:
    records, stems = counters.records["POSIX"], {"all": "", "sequential": "SEQ_"}
    stems["consecutive"] = "CONSEC_"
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


def module_sections(counters: Counters, modules: list[str]) -> list[Section]:
    """For each module its calls, sizes and files, and for one job darshan-parser's estimate."""
    view, sizes, sections = performance(counters), sizes_of(counters, "op"), []
    estimates = {
        module: {"performance estimate": f"{_rate(speed)}: {size(moved)} in {seconds(time)}"}
        for module, speed, moved, time in zip(
            view["module"], view["bandwidth"], view["bytes"], view["time_by_slowest"]
        )
        if speed > 0 and len(counters.jobs) == 1
    }
    for module in modules:
        tables = [_operations(counters, module)]
        if module in counters.places:
            tables += [_sizes(sizes, module), _common_sizes(counters, module)]
            tables += [_pattern(counters)] if module == "POSIX" else []
            tables.append(_file_classes(counters, module))
        sections.append(Section(in_prose(module), facts=estimates.get(module, {}), tables=tables))
    return sections


def stored_modules(log: Log) -> list[PageTable]:
    """The modules of the first binary log, as its header lists them."""
    if log.files is None:
        return []
    stored = log.files.sections[log.files.sections["log"] == log.jobs.delay.argmin()]
    names = list(map(slot_name, stored["slot"].tolist()))
    columns: Cells = {"module": names, "version": list(map(str, stored["version"]))}
    columns["stored"] = list(map(size, stored["length"]))
    columns[""] = ["partial" if name in log.jobs.first.partial else "" for name in names]
    return [PageTable(columns)]
