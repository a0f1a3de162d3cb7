"""How long I/O took, how fast it was, and what share of the run that is."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, add_up, group, ratio
from .common import COUNTERS, FIGURES, TIMES, is_possible, measured, prefix_of
from .model import Counters
from .totals import Columns, count_files

# Each layer calls those before it, and so repeats their bytes. STDIO stands beside them all.
_LAYERS = (("POSIX", "DFS", "DAOS"), ("MPI-IO",), ("H5D", "PNETCDF_VAR"))
# What the top layer spends on whole files, and not on one dataset or variable.
_TIMES_OF_FILES = {
    "H5F": ("H5F_F_META_TIME",),
    "PNETCDF_FILE": ("PNETCDF_FILE_F_META_TIME", "PNETCDF_FILE_F_WAIT_TIME"),
}


class Elapsed(NamedTuple):
    """darshan-parser's estimate of the time that each group's I/O took, in its two parts."""

    unique: Array  # the slowest rank's time in records of its own
    shared: Array  # the slowest rank's time in each shared record, added up
    slowest_rank: Array  # of `unique`; -1 if that is 0

    @property
    def total(self) -> Array:
        return self.unique + self.shared


def _known(seconds: Array) -> Array:
    return np.where((seconds != -1) & is_possible(abs(seconds)), seconds, 0)


def _stored_times(counters: Counters) -> Array:
    """Each row's time, or its slowest rank's. As in darshan-parser, a negative one counts."""
    seconds = np.zeros(len(counters))
    for module, rows in counters.places.items():
        records = counters.records[module]
        slowest = f"{prefix_of(module)}_F_SLOWEST_RANK_TIME"
        if slowest in records:
            own = sum(_known(records[each]) for name in TIMES for each in COUNTERS[module][name])
            seconds[rows] = np.where(records.rank < 0, _known(records[slowest]), own)
        else:
            ranks = np.where(records.rank < 0, counters.logs.ranks[records.log].clip(1), 1)
            seconds[rows] = counters.seconds[rows] / ranks
    return seconds


def elapsed(counters: Counters, member: Array, count: int) -> Elapsed:
    """Each group must lie within one log. Rows of a negative group are left out."""
    seconds = _stored_times(counters)
    rank = counters["rank"]
    shared = add_up(np.where(rank < 0, member, -1), seconds, count)
    own = np.flatnonzero((rank >= 0) & (member >= 0))
    process, firsts = group(member[own], rank[own])
    of_process = add_up(process, seconds[own], len(firsts))
    groups, ranks = member[own][firsts], rank[own][firsts]
    unique = np.zeros(count)
    np.maximum.at(unique, groups, of_process)
    slowest_rank = np.full(count, -1, np.int32)
    slowest = np.flatnonzero((of_process == unique[groups]) & (of_process > 0))
    _, lowest = np.unique(groups[slowest], return_index=True)
    slowest_rank[groups[slowest[lowest]]] = ranks[slowest[lowest]]
    return Elapsed(unique, shared, slowest_rank)


def _share(counters: Counters, seconds: Array, log: Array) -> Array:
    """Of all the time that the job's processes had."""
    logs = counters.logs
    return ratio(seconds, np.nan_to_num(logs.run_time[log]) * logs.ranks[log])


def performance(counters: Counters) -> Columns:
    """A row for each log and module."""
    member, firsts = group(counters.log, counters["module"])
    count, log = len(firsts), counters.log[firsts]
    columns = counters.table.values(
        ["source", "module"] if counters.logs.many else ["module"], firsts
    )
    moved, took = add_up(member, counters.moved, count), elapsed(counters, member, count)
    partial = np.zeros(count, bool)
    for module in counters.places:
        partial |= (columns["module"] == module) & counters.logs.is_partial(module)[log]
    return columns | {
        "files": count_files(member, counters["file"], count),
        "bytes": moved,
        "time_by_slowest": took.total,
        "bandwidth": ratio(moved, took.total),
        "unique_time": took.unique,
        "shared_time": took.shared,
        "slowest_rank": took.slowest_rank,
        "io_share": _share(counters, add_up(member, counters.seconds, count), log),
        "partial": partial,
    }


def _without_objects_of_dfs(counters: Counters) -> Array:
    """Each row's log, or -1 for DAOS in a job that used DFS, which calls it."""
    log = counters.log.astype(np.int32)
    if "DAOS" in counters.places and "DFS" in counters.places:
        objects = log[counters.places["DAOS"]]
        objects[np.isin(objects, counters.records["DFS"].log)] = -1
    return log


def _by_log(counters: Counters, log: Array, values: Array, modules: tuple[str, ...]) -> Array:
    sums = np.zeros(len(counters.logs))
    for module in modules:
        if (rows := counters.places.get(module)) is not None:
            sums += add_up(log[rows], values[rows], len(sums))
    return sums


def counted_once(counters: Counters) -> Array:
    """A mask of the rows in which each byte of each job appears once.

    They are those of STDIO, and of the lowest layer that saw at least 1% of any layer's bytes.
    """
    log = _without_objects_of_dfs(counters)
    moved = np.array([_by_log(counters, log, counters.moved, layer) for layer in _LAYERS])
    lowest = (100 * moved >= moved.max(axis=0)).argmax(axis=0)
    counted = counters.rows_of("STDIO")
    for number, layer in enumerate(_LAYERS):
        for rows in map(counters.place_of, layer):
            counted[rows] = (log[rows] >= 0) & (lowest[log[rows]] == number)
    return counted


def io_time(counters: Counters) -> Array:
    """For each log, all processes' seconds in STDIO and in the layer where they spent most.

    A rank that waits in a collective call spends time in MPI-IO, and none in POSIX.
    """
    log = _without_objects_of_dfs(counters)
    layers = [_by_log(counters, log, counters.seconds, layer) for layer in _LAYERS]
    for module, names in _TIMES_OF_FILES.items():
        if (records := counters.records.get(module)) is not None:
            for name in names:
                layers[-1] += add_up(records.log, measured(records[name]), len(counters.logs))
    return _by_log(counters, log, counters.seconds, ("STDIO",)) + np.max(layers, axis=0)


def job_figures(counters: Counters) -> Columns:
    """A row for each log."""
    count = len(counters.logs)
    member = np.where(counted_once(counters), counters.log, -1)
    columns = {"files": count_files(member, counters["file"], count)}
    columns |= {name: add_up(member, counters[name], count) for name in FIGURES}
    seconds = io_time(counters)
    took = elapsed(counters, member, count).total
    return columns | {
        "io_time": seconds,
        "io_share": _share(counters, seconds, np.arange(count)),
        "time_by_slowest": took,
        "bandwidth": ratio(columns["bytes_read"] + columns["bytes_written"], took),
    }
