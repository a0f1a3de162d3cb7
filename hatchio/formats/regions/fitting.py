"""The offset of each process of a whole trace. The search itself is the engine's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, cpus, largest
from ..darshan.job import Job, has_rounded_times, has_whole_seconds
from ..dxt.model import Requests
from .bounds import Bounds
from .owners import Owners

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


def jobs_of(requests: Requests) -> Array:
    """For each process, the number of its job."""
    if "source" not in requests.levels:
        return np.full(requests.process_count, requests.jobs.index(requests.job))
    number = {name: i for i, name in enumerate(requests.sources)}
    return np.array([number[name] for name in requests.levels["source"]], np.intp)


def rounding_of(jobs: Sequence[Job]) -> Array:
    """How far each time of a job may be from the truth."""
    return np.where(list(map(has_rounded_times, jobs)), _ROUNDING_OF_TEXT, _ROUNDING_OF_LOG)


def owners_of(requests: Requests, owners: Owners, bounds: Bounds) -> Array:
    """For each process, whose regions it goes with, or -1."""
    found = []
    each = zip(jobs_of(requests).tolist(), requests.levels["rank"].tolist(), bounds.recording)
    for number, rank, recording in each:
        job = requests.jobs[number]
        if recording >= 0:
            found.append(owners.of_recording[recording])
        elif job.ranks == 1 and job.id in owners.of_pid:  # the id of a job without MPI
            found.append(owners.of_pid[job.id])
        else:
            found.append(owners.of_rank.get(rank, -1))
    return np.array(found, np.int32)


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
    rows, job = requests.landmarks(), jobs_of(requests)
    start, end = requests["start"][rows] + base, requests["end"][rows] + base
    is_bounded = ~np.isnan(bounds.low)
    latest = np.where(
        list(map(has_whole_seconds, requests.jobs)), _LATEST_OF_WHOLE_SECONDS, _LATEST
    )
    searches = np.zeros(requests.process_count, _core.SEARCH)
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
