"""Small tables about one module's counters, for the plots and the page."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.arrays import add_up, group, largest
from .counters import Counters, column, true_opens
from .model import Log
from .records import Records

# The ends of the counters that count calls, in the order in which they are shown.
_CALLS = {
    "POSIX": "READS WRITES OPENS STATS SEEKS MMAPS FSYNCS FDSYNCS RENAME_SOURCES",
    "MPIIO": "INDEP_READS INDEP_WRITES COLL_READS COLL_WRITES SPLIT_READS SPLIT_WRITES NB_READS "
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


class Operation(NamedTuple):
    """One kind of call, and how many were `made`. `op` is "read", "write" or "other"."""

    name: str
    op: str
    made: float


def operations(records: Records) -> list[Operation]:
    """The kinds of call that were made."""
    calls = []
    for suffix in _CALLS[records.module].split():
        words = suffix.lower().split("_")
        name = " ".join(_WORDS.get(word, word) for word in words)
        made = column(records, suffix)
        if suffix == "OPENS":
            made = true_opens(records, made)
        calls.append(Operation(name, _OPS.get(words[-1], "other"), float(made.sum(dtype=float))))
    return [each for each in calls if each.made]


def costs(log: Log, counters: Counters) -> dict[str, dict[str, float]]:
    """For each module, the mean seconds that a process spent in each kind of call."""
    processes, ranks = max(log.jobs.ranks.sum(dtype=float), 1), log.chosen_ranks
    if ranks is not None and -1 not in ranks:
        processes = min(processes, max(len(ranks), 1) * len(log.jobs))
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
    if f"{module}_MAX_BYTE_READ" not in records:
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
