"""Clearing many jobs at once, by conditions that any finding needs.

A job that is not cleared may still be healthy. One that is cleared must have no finding.
"""

from __future__ import annotations

import inspect
from dataclasses import fields
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, group, largest
from ...base.errors import FormatError
from ...inputs.listing import Listing
from ...inputs.opening import Entry, Options
from ...table.selection import EVERYTHING
from .counters import column
from .evidence import Evidence
from .findings.counter_inspection import CounterInspection
from .findings.runner import counted_faults
from .findings.weighing import Blame, Thresholds
from .job import Job, Jobs, texts_among
from .model import Log
from .reader import read_log
from .request_reader import read_requests, source_of
from .result import DarshanLog

FAILURES = (FormatError, OSError, MemoryError)
_OPTIONS = inspect.signature(DarshanLog.findings).parameters
_LIMITS = Thresholds(**{each.name: _OPTIONS[each.name].default for each in fields(Thresholds)})
_NEARLY = 1 - 1e-9  # a batch may round a sum otherwise than a single log does


def _floors(jobs: Jobs) -> Array:
    """For each job, the seconds under which nothing is a finding."""
    return _NEARLY * np.fmax(_LIMITS.min_seconds, _LIMITS.min_share / 10 * jobs.run_time)


def _busiest(rows: Evidence, seconds: Array) -> Array:
    """For each job, the seconds of the rank that has most, and those of the shared rows."""
    count, is_shared = len(rows.jobs), rows["rank"] < 0
    process, firsts = group(rows.log, rows["rank"])
    own = largest(rows.log[firsts], add_up(process, seconds * ~is_shared, len(firsts)), count)
    return np.nan_to_num(own) + add_up(rows.log, seconds * is_shared, count)


def _most_seconds(log: Log) -> Array:
    """For each job, an upper bound on a process's time in all layers together."""
    counters, jobs = log.counters, log.jobs
    assert counters is not None
    seconds = counters.seconds / np.where(counters["rank"] < 0, jobs.ranks[counters.log], 1).clip(1)
    for module, rows in counters.places.items():
        slowest = column(counters.records[module], "F_SLOWEST_RANK_TIME")
        seconds[rows] = np.maximum(seconds[rows], slowest)
    most = _busiest(counters, seconds)
    if (files := counters.records.get("H5F")) is not None:  # it has no rows in the table
        most += add_up(files.log, column(files, "F_META_TIME"), len(jobs))
    return most


class _BatchInspection(CounterInspection):
    """The tests of counters, on many jobs: it marks each that a test blames enough."""

    def suspects(self) -> Array:
        counters, count = self.counters, len(self.counters.jobs)
        busiest = np.nan_to_num(largest(self.process_log, self.busy, count))
        self.floors = np.maximum(_floors(counters.jobs), _NEARLY * _LIMITS.min_share * busiest)
        self.floor, self.marked = _LIMITS.min_seconds, np.zeros(count, bool)
        counted_faults(self)
        # Two tests take a batch for one job: that of metadata, and that of uneven ranks.
        metadata = self.by_process(counters["meta_time"] * self.counted)
        calls = (counters["opens"] + self.counter("STATS") + self.counter("SEEKS")) * self.counted
        has_many = add_up(self.log, calls, count) >= _LIMITS.min_requests
        is_very_slow = largest(self.process_log, metadata, count) >= _NEARLY  # a second
        self.marked |= self._is_costly(metadata) & (has_many | is_very_slow)
        time = (counters["read_time"] + counters["write_time"]) * self.untraced
        own, total = (add_up(self.log, each, count) for each in (time * ~self.is_shared, time))
        return self.marked | (counters.jobs.ranks > 1) & (2 * own > _NEARLY * total)

    def _is_costly(self, by_process: Array) -> Array:
        stakes = np.minimum(by_process / self.concurrency, self.longest)
        return largest(self.process_log, stakes, len(self.floors)) >= self.floors

    def stake(self, by_process: Array) -> None:
        self.marked |= self._is_costly(by_process)

    def fault(self, kind: str, blame: Blame, what: str, *, least: float, **_: Any) -> None:
        calls = add_up(self.log[self.file_firsts], blame.calls_by_file, len(self.floors))
        self.marked |= self._is_costly(blame.by_process) & (calls >= _NEARLY * least)


def _with_idle_traces(listing: Listing) -> list[str]:
    """A trace may hold time that the counters lack. If one is damaged, no log is cleared."""
    try:
        requests = read_requests(listing, EVERYTHING, Options(threads=1), False)
    except FAILURES:
        return []
    is_idle = _busiest(requests, requests.seconds) < _floors(requests.jobs)
    return [requests.jobs.sources[i] for i in np.flatnonzero(is_idle)]


def _blameless(listing: Listing) -> list[str]:
    """The logs, all without a trace, that no test of counters blames."""
    log = read_log(listing, EVERYTHING, Options(threads=1), False).asked()
    if not log.counters:
        return []
    suspects = _BatchInspection(log, log.counters, _LIMITS).suspects()
    return [log.jobs.sources[i] for i in np.flatnonzero(~suspects)]


def cleared(entries: list[Entry]) -> dict[str, Job]:
    """The jobs that can have no finding, by their sources. A damaged log is never among them."""
    log = read_log(Listing(entries, many=True), EVERYTHING, Options("skip", threads=1), False)
    assert log.files is not None
    jobs, sections = log.jobs, log.files.sections
    is_sound, is_idle = np.ones(len(jobs), bool), _most_seconds(log) < _floors(jobs)
    is_damaged = np.isin(sections["state"], (_core.SECTION_CUT, _core.SECTION_DAMAGED))
    is_sound[sections["log"][is_damaged]] = False
    is_sound[texts_among(log.files.facts)] = False  # their sections do not show a skipped line
    by_source = {source_of(entry): entry for entry in entries}
    sources = np.array(jobs.sources, object)
    clear = set(sources[is_sound & is_idle & ~jobs.is_traced])
    for mask, screen in (
        (is_idle & jobs.is_traced, _with_idle_traces),
        (~is_idle & ~jobs.is_traced, _blameless),
    ):
        if chosen := [by_source[source] for source in sources[is_sound & mask]]:
            clear.update(screen(Listing(chosen, many=True)))
    return {source: job for source, job in zip(jobs.sources, jobs) if source in clear}
