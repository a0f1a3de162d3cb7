"""Finding the offset of Darshan's clock for each process of an unfiltered trace.

Darshan times each of the recorder's own writes from inside the recorder's two readings, which
bounds the offset on both sides. Within or without such bounds, the engine searches for the best.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, cpus, largest
from ..darshan.job import Job, has_rounded_times, has_whole_seconds
from ..darshan.requests import Requests
from .model import Owners, RegionFile

GIVEN, OWN_WRITES, BEST_FIT, GUIDED, UNKNOWN = (
    "given",
    "recorder's writes",
    "best fit",
    "best fit, near the other ranks'",
    "none",
)

# Each rank counts from its own start, which the log does not store. Older logs and all texts
# also drop the fraction of the job's start.
_EARLIEST, _LATEST, _LATEST_OF_WHOLE_SECONDS = -0.1, 0.1, 1.1
_REACH = 1.0  # beyond that, as when MPI is slow to start or a host's clock is off
_ROUNDING_OF_TEXT = 6e-5
_ROUNDING_OF_LOG = 2.4e-7  # Darshan holds Unix times in doubles
_SKEW = 0.02  # how far apart the ranks of one job are taken to start
_LEAST_GUIDES = 3
_BATCH = 16  # processes for each thread between two chances to interrupt
_OFFSET_BITS = 40
_CONTRADICTION = 1e-4  # bounds that cross by more are of a clock that was set during the run
_LONGEST_WAIT = 0.1  # between the recorder's reading and Darshan's, where no later reading exists


@dataclass
class Fitted:
    """For each process: the engine's record of its offset, and how that was found."""

    fits: Array
    method: Array

    @classmethod
    def given(cls, offsets: Sequence[float]) -> Fitted:
        fits = np.zeros(len(offsets), _core.FIT)
        fits["offset"] = fits["low"] = fits["high"] = offsets
        fits["inside"], fits["outcome"] = np.nan, _core.FIT_FOUND
        return cls(fits, np.full(len(fits), GIVEN, object))

    @property
    def is_narrow(self) -> Array:
        return self.fits["high"] - self.fits["low"] < _SKEW


class Bounds(NamedTuple):
    """For each process of a trace: its offset's range or NaN, and its recording or -1."""

    low: Array
    high: Array
    recording: Array


def _recording_of_files(requests: Requests, recordings: list[RegionFile]) -> Array:
    of_name = {os.path.basename(each.name): i for i, each in enumerate(recordings)}
    # A file that was compressed since is still the same.
    of_name |= {name.partition(".regions.")[0] + ".regions": i for name, i in of_name.items()}
    names = requests.table.labels["file"].names
    return np.array([of_name.get(name.rpartition("/")[2], -1) for name in names], np.int64)


def bounds_of(
    requests: Requests, recordings: list[RegionFile], base: float, rounding: Array
) -> Bounds:
    """`base` is added to the times of the requests, and `rounding` is that of each process's."""
    count = len(requests.processes)
    bounds = Bounds(np.full(count, np.nan), np.full(count, np.nan), np.full(count, -1))
    own = requests.own_writes() if recordings else None
    if own is None:
        return bounds
    rows = np.flatnonzero(own)
    recording = _recording_of_files(requests, recordings)[requests["file"][rows]]
    rows, recording = rows[recording >= 0], recording[recording >= 0]
    bounds.recording[requests.process[rows]] = recording

    known = np.concatenate(
        [(i << _OFFSET_BITS) + each.write_offset for i, each in enumerate(recordings)]
    )
    seen = (recording << _OFFSET_BITS) + requests["offset"][rows]
    write = np.minimum(np.searchsorted(known, seen), len(known) - 1)
    rows, write = rows[known[write] == seen], write[known[write] == seen]
    began = np.concatenate([each.write_began for each in recordings])[write]
    ended = np.concatenate([each.write_ended for each in recordings])[write]
    process = requests.process[rows]
    low = largest(process, began - base - requests["start"][rows], count) - rounding
    high = rounding - largest(process, requests["end"][rows] + base - ended, count)
    high = np.minimum(high, low + _LONGEST_WAIT)
    agree = np.isfinite(low) & (low <= high + _CONTRADICTION)
    bounds.low[agree] = np.minimum(low, high)[agree]
    bounds.high[agree] = np.maximum(low, high)[agree]
    return bounds


def rounding_of(jobs: Sequence[Job]) -> Array:
    """How far each time of a job may be from the truth."""
    return np.where(list(map(has_rounded_times, jobs)), _ROUNDING_OF_TEXT, _ROUNDING_OF_LOG)


def owners_of(requests: Requests, owners: Owners, bounds: Bounds) -> Array:
    """For each process, whose regions it goes with, or -1."""
    processes = requests.processes
    is_alone = requests.jobs.ranks[processes.source] == 1  # the id of such a job is a pid
    ids = [requests.jobs.headings[number].id or 0 for number in processes.source]
    by_id = np.where(is_alone, [owners.of_pid.get(each, -1) for each in ids], -1)
    by_rank = np.array([owners.of_rank.get(rank, -1) for rank in processes.rank])
    found = np.array([*owners.of_recording, -1])[bounds.recording]
    for guess in (by_id, by_rank):
        # The log of a child without regions calls itself rank 0, and may have its parent's pid.
        is_taken = is_alone & np.isin(guess, found)
        found = np.where((found < 0) & ~is_taken, guess, found)
    return found.astype(np.int32)


def _search(lines: _core.Lines, start: Array, end: Array, searches: Array) -> Array:
    step = _BATCH * cpus()
    batches = [searches[first : first + step] for first in range(0, len(searches), step)]
    fits = [_core.fit_clocks(lines, start, end, batch, cpus()) for batch in batches]
    return np.concatenate(fits) if fits else np.zeros(0, _core.FIT)


def _near_the_sure(fitted: Fitted, job: Array, searches: Array) -> tuple[Array, Array]:
    """Ranks of one job start at nearly one time, so those that are sure guide the others.

    Returns the processes that have guides, and their narrower searches.
    """
    sure, jobs = fitted.is_narrow, int(job.max(initial=0)) + 1
    offsets = fitted.fits["offset"][sure]
    first, last = -largest(job[sure], -offsets, jobs), largest(job[sure], offsets, jobs)
    margin = np.maximum(last - first, _SKEW)
    has_guides = (add_up(job[sure], None, jobs) >= _LEAST_GUIDES) & (margin < _LATEST)
    guided = np.flatnonzero(~sure & has_guides[job] & (searches["reach"] > 0))
    narrower = searches[guided]
    narrower["low"], narrower["high"] = (first - margin)[job[guided]], (last + margin)[job[guided]]
    return guided, narrower


def fit(
    requests: Requests, lines: _core.Lines, owner: Array, bounds: Bounds, base: float
) -> Fitted:
    """`base` is added to the times of the requests."""
    rows, job = requests.landmarks(), requests.processes.source
    start, end = requests["start"][rows] + base, requests["end"][rows] + base
    is_bounded = ~np.isnan(bounds.low)
    latest = np.where(
        list(map(has_whole_seconds, requests.jobs)), _LATEST_OF_WHOLE_SECONDS, _LATEST
    )
    searches = np.zeros(len(requests.processes), _core.SEARCH)
    searches["count"] = add_up(requests.process[rows], None, len(searches))
    searches["first"] = np.cumsum(searches["count"]) - searches["count"]
    searches["owner"] = owner
    searches["low"] = np.where(is_bounded, bounds.low, _EARLIEST)
    searches["high"] = np.where(is_bounded, bounds.high, latest[job])
    searches["reach"] = np.where(is_bounded, 0, _REACH)
    searches["rounding"] = rounding_of(requests.jobs)[job]
    fitted = Fitted(_search(lines, start, end, searches), np.full(len(job), BEST_FIT, object))
    guided, narrower = _near_the_sure(fitted, job, searches)
    fitted.fits[guided] = _search(lines, start, end, narrower)
    fitted.method[fitted.fits["outcome"] == _core.FIT_NOWHERE] = UNKNOWN
    fitted.method[guided], fitted.method[is_bounded] = GUIDED, OWN_WRITES
    fitted.fits["outcome"][is_bounded] = _core.FIT_FOUND
    return fitted
