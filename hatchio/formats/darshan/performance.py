"""How long I/O took, how fast it was, and what share of the run that is."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, add_up, group, ratio
from .counters import COUNTERS, FIGURES, TIMES, Counters, is_possible, measured
from .model import Log
from .totals import Columns, Groups, count_files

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
    """Each row's time, or its slowest rank's. As in darshan-parser, a negative one counts.

    That rank's time is not kept by op, so a choice of ops gets its share of the record's time.
    """
    seconds = np.zeros(len(counters))
    for module, rows in counters.places.items():
        records = counters.records[module]
        slowest = f"{module}_F_SLOWEST_RANK_TIME"
        if slowest in records:
            own = sum(_known(records[each]) for name in TIMES for each in COUNTERS[module][name])
            seconds[rows] = np.where(records.rank < 0, _known(records[slowest]), own)
            if counters.ops is not None:
                seconds[rows] *= np.nan_to_num(ratio(counters.seconds[rows], np.asarray(own)))
        else:
            ranks = np.where(records.rank < 0, counters.jobs.ranks[records.log].clip(1), 1)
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
    jobs = counters.jobs
    return ratio(seconds, np.nan_to_num(jobs.run_time[log]) * jobs.ranks[log])


def performance(counters: Counters) -> Columns:
    """A row for each log and module."""
    keys = [*counters.process_keys[:-1], "module"]
    member, count, columns = Groups.of(counters, keys)
    log = np.zeros(count, np.intp)
    log[member] = counters.log
    moved, took = add_up(member, counters.moved, count), elapsed(counters, member, count)
    partial = np.zeros(count, bool)
    for module in counters.places:
        partial |= (columns["module"] == module) & counters.jobs.is_partial(module)[log]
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


def _time_in_layers(log: Log, counters: Counters) -> Array:
    """All processes' seconds: a row for each layer, and a column for each log."""
    seconds = log.by_layer(counters.seconds)
    for module, names in _TIMES_OF_FILES.items():
        if (records := counters.records.get(module)) is not None and counters.ops is None:
            for name in names:
                seconds[-1] += add_up(records.log, measured(records[name]), len(log.jobs))
    return seconds


def job_figures(log: Log) -> Columns:
    """A row for each log of a `Log` that has counters.

    Time and rate are as the program saw them: in STDIO, and in the layer where it spent most. A
    rank that waits in a collective call spends time in MPI-IO, and none in POSIX.
    """
    counters, count = log.counters, len(log.jobs)
    assert counters is not None
    member = np.where(log.counted, counters.log, -1)
    columns = {"files": count_files(member, counters["file"], count)}
    columns |= {name: add_up(member, counters[name], count) for name in FIGURES}
    streams = counters.place_of("STDIO")
    in_layers = _time_in_layers(log, counters)
    seconds = in_layers.max(axis=0) + add_up(
        counters.log[streams], counters.seconds[streams], count
    )
    waited = np.where(log.waited, counters.log, -1)
    took = elapsed(counters, waited, count).total
    return columns | {
        "io_time": seconds,
        "io_share": _share(counters, seconds, np.arange(count)),
        "time_by_slowest": took,
        "bandwidth": ratio(add_up(waited, counters.moved, count), took),
    }
