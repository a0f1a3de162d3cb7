"""Small tables about one module, for the plots and the report."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....base.arrays import Array, add_up, group, largest
from ...darshan.records import Records
from ..common import column, prefix_of
from ..model import Counters

# The ends of the counters that count calls, in the order in which they are shown.
_CALLS = {
    "POSIX": "READS WRITES OPENS STATS SEEKS MMAPS FSYNCS FDSYNCS RENAME_SOURCES",
    "MPI-IO": "INDEP_READS INDEP_WRITES COLL_READS COLL_WRITES SPLIT_READS SPLIT_WRITES NB_READS "
    "NB_WRITES INDEP_OPENS COLL_OPENS SYNCS VIEWS",
    "STDIO": "READS WRITES OPENS SEEKS FLUSHES",
    "H5F": "OPENS FLUSHES",
    "H5D": "READS WRITES OPENS FLUSHES",
    "PNETCDF_FILE": "CREATES OPENS REDEFS INDEP_WAITS COLL_WAITS SYNCS",
    "PNETCDF_VAR": "INDEP_READS INDEP_WRITES COLL_READS COLL_WRITES NB_READS NB_WRITES OPENS",
    "DFS": "READS READXS WRITES WRITEXS OPENS GLOBAL_OPENS LOOKUPS GET_SIZES PUNCHES REMOVES STATS",
    "DAOS": "OBJ_FETCHES OBJ_UPDATES OBJ_OPENS OBJ_PUNCHES OBJ_DKEY_PUNCHES OBJ_AKEY_PUNCHES "
    "OBJ_DKEY_LISTS OBJ_AKEY_LISTS OBJ_RECX_LISTS ARRAY_READS ARRAY_WRITES ARRAY_OPENS "
    "ARRAY_GET_SIZES ARRAY_SET_SIZES ARRAY_STATS ARRAY_PUNCHES ARRAY_DESTROYS KV_GETS KV_PUTS "
    "KV_OPENS KV_REMOVES KV_LISTS KV_DESTROYS",
}
_WORDS = {"indep": "independent", "coll": "collective", "nb": "non-blocking", "obj": "object"}
_OPS = dict.fromkeys(("reads", "readxs", "fetches", "gets"), "read")
_OPS |= dict.fromkeys(("writes", "writexs", "updates", "puts"), "write")
_TIMES = {"read": "READ", "write": "WRITE", "metadata": "META", "wait": "WAIT"}
IO_MODULES = tuple(_CALLS)


def total(records: Records, suffix: str) -> float:
    return float(column(records, suffix).sum(dtype=float))


class Calls(NamedTuple):
    """`op` is "read", "write" or "other"."""

    name: str
    op: str
    made: float


def operations(records: Records) -> list[Calls]:
    """The kinds of call that were made."""
    calls = []
    for suffix in _CALLS[records.module].split():
        words = suffix.lower().split("_")
        name = " ".join(_WORDS.get(word, word) for word in words)
        calls.append(Calls(name, _OPS.get(words[-1], "other"), total(records, suffix)))
    return [each for each in calls if each.made]


def costs(counters: Counters) -> dict[str, dict[str, float]]:
    """For each module, the mean seconds that a process spent in each kind of call."""
    processes = max(counters.logs.ranks.sum(dtype=float), 1)
    for selection in counters.selections:
        if selection.ranks is not None and -1 not in selection.ranks:
            processes = min(processes, max(len(selection.ranks), 1) * len(counters.logs))
    return {
        module: {
            name: total(records, f"F_{stem}_TIME") / processes for name, stem in _TIMES.items()
        }
        for module in IO_MODULES
        if (records := counters.records.get(module)) is not None
    }


def common_sizes(records: Records) -> list[tuple[int, int]]:
    """The four commonest sizes, with counts that are lower bounds: a record keeps only four."""
    sizes, counts = (
        np.concatenate([column(records, f"ACCESS{i}_{each}") for i in "1234"])
        for each in ("ACCESS", "COUNT")
    )
    member, firsts = group(sizes)
    counts = add_up(member, counts.astype(float), len(firsts))
    commonest = np.argsort(-counts, kind="stable")[:4]
    return [(int(sizes[firsts[i]]), int(counts[i])) for i in commonest if counts[i] > 0]


class FileClass(NamedTuple):
    """The sizes are NaN where the module records no offsets."""

    files: int
    mean_size: float
    largest_size: float


def file_classes(counters: Counters, module: str) -> dict[str, FileClass]:
    """Files by what was done to them. A file's size is as far as any byte of it was moved."""
    records, rows = counters.records[module], counters.places[module]
    file, firsts = group(records.log, records.file)
    read, written = (
        add_up(file, counters[name][rows] > 0, len(firsts)) > 0
        for name in ("bytes_read", "bytes_written")
    )
    last = np.maximum(column(records, "MAX_BYTE_READ"), column(records, "MAX_BYTE_WRITTEN"))
    size = largest(file, last, len(firsts)) + (read | written)
    if f"{prefix_of(module)}_MAX_BYTE_READ" not in records:
        size[:] = np.nan
    classes = {
        "all": np.ones(len(firsts), bool),
        "only read": read & ~written,
        "only written": written & ~read,
        "read and written": read & written,
        "only opened": ~read & ~written,
    }
    return {
        name: FileClass(int(mask.sum()), float(size[mask].mean()), float(size[mask].max()))
        for name, mask in classes.items()
        if mask.any()
    }


class Lives(NamedTuple):
    """For each file, the `start` and `end` of being open, of reading and of writing; or NaN."""

    row: Array  # one of the file's rows in the table
    seconds: Array
    start: Array
    end: Array


def lives(counters: Counters, rows: Array) -> Lives:
    """Of the files of some rows of the table, on the clock of the first job."""
    start, end = np.full((2, 3, len(counters)), np.nan)
    shift = counters.logs.start - counters.logs.start.min()
    for module, place in counters.places.items():
        records = counters.records[module]
        for i, (begins, ends) in enumerate(
            [("OPEN", "CLOSE"), ("READ", "READ"), ("WRITE", "WRITE")]
        ):
            first = column(records, f"F_{begins}_START_TIMESTAMP")
            last = column(records, f"F_{ends}_END_TIMESTAMP")
            start[i, place] = np.where(first > 0, first + shift[records.log], np.nan)
            end[i, place] = np.where(last > 0, last + shift[records.log], np.nan)
    # A file that was never closed was open at least until it was last used.
    end[0] = np.fmax.reduce([*end, start[0]])
    start = np.fmin(start, end)
    chosen = np.flatnonzero(rows)
    file, firsts = group(counters["file"][chosen])
    count = len(firsts)
    return Lives(
        row=chosen[firsts],
        seconds=add_up(file, counters.seconds[chosen], count),
        start=np.array([-largest(file, -each[chosen], count) for each in start]),
        end=np.array([largest(file, each[chosen], count) for each in end]),
    )
