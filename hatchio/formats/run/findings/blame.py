"""The code and the regions in which a run did the I/O of Darshan's findings."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....base.arrays import Array, add_up, run_lengths, run_starts
from ....table.result import model_of
from ...darshan.counters import Counters, column
from ...darshan.findings.counter_inspection import share_of
from ...darshan.findings.result import Finding, evidence_of
from ...darshan.model import Log
from ...darshan.modules import OPS
from ...darshan.requests import Requests
from ...regions.hierarchy import OUTSIDE
from ...stacks.model import Stacks
from ..model import Recorded
from ..threads import calls_of
from .code import lines_of
from .traffic import BYTES, Traffic

_UNTRACED = {"metadata": ("OPEN", "CLOSE"), "STDIO": ("READ", "WRITE"), "fsync": ("WRITE",)}
_OF_METADATA = r"(?i)open|close|stat$|seek|exists|getsize|\bFile(ID)?$|\.create$"
_SLACK = 1e-4  # seconds: a tick reads the stacks a little after its moment
_REACH = 10  # periods, within which a sample speaks for requests that hold none


class Spans(NamedTuple):
    """Stretches of the run's clock, each with its process's row and its seconds of I/O."""

    row: Array
    start: Array
    end: Array
    seconds: Array


def spans_of(recorded: Recorded, requests: Requests) -> Spans:
    row = recorded.rows_of(requests)
    shift = recorded.io_shifts[row]
    return Spans(row, requests["start"] + shift, requests["end"] + shift, requests.seconds)


def _of_counters(recorded: Recorded, counters: Counters, kinds: tuple[str, ...]) -> Spans:
    """From each record's first call of some kinds to its last. Shared ones have the row -1."""
    start, end = np.full(len(counters), np.inf), np.full(len(counters), -np.inf)
    for module, rows in counters.places.items():
        for kind in kinds:
            first = column(counters.records[module], f"F_{kind}_START_TIMESTAMP")
            last = column(counters.records[module], f"F_{kind}_END_TIMESTAMP")
            start[rows] = np.minimum(start[rows], np.where(last > 0, first, np.inf))
            end[rows] = np.maximum(end[rows], np.where(last > 0, last, -np.inf))
    row = recorded.rows_of(counters)
    shift = recorded.io_shifts[row] + counters.jobs.delay[counters.log]
    time = counters["meta_time"] if "OPEN" in kinds else counters.seconds - counters["meta_time"]
    return Spans(*(each[start <= end] for each in (row, start + shift, end + shift, time)))


class Witnesses:
    """Finds the samples that were taken in spans. Those of a process are together and in order."""

    def __init__(self, recorded: Recorded, traffic: Traffic) -> None:
        self.recorded, self.traffic, self.stacks = recorded, traffic, traffic.stacks
        stacks = self.stacks
        firsts = run_starts(stacks["rank"], stacks["pid"])
        # All processes are laid end to end on one axis, so that one search serves them all.
        self.length = float(stacks["start"].max()) + 2
        bases = np.arange(len(firsts)) * self.length
        self.moment = np.repeat(bases, run_lengths(firsts, len(stacks))) + stacks["start"]
        self.base = np.full(len(recorded) + 1, -2 * self.length)
        self.base[recorded.rows_at(stacks["rank"][firsts], stacks["pid"][firsts])] = bases
        self.base[-1] = -2 * self.length

    def _on_axis(self, row: Array, time: Array) -> Array:
        return self.base[row] + time.clip(-0.5, self.length - 1)

    def within(self, spans: Spans, slack: float = 0.0) -> Array:
        """For each sample, whether its moment is in a span of its process, or in a shared one."""
        first = np.searchsorted(self.moment, self._on_axis(spans.row, spans.start - slack))
        last = np.searchsorted(self.moment, self._on_axis(spans.row, spans.end + slack), "right")
        count = len(self.moment) + 1
        depth = np.bincount(first, minlength=count) - np.bincount(last, minlength=count)
        is_inside = np.cumsum(depth[:-1]) > 0
        if (is_shared := spans.row < 0).any():
            start = self.stacks["start"]
            since, until = spans.start[is_shared].min(), spans.end[is_shared].max()
            is_inside |= (start >= since - slack) & (start <= until + slack)
        return is_inside

    def of_requests(self, spans: Spans) -> Array:
        """For each request the nearest sample that lies in any of them, or -1.

        A short request proves only a sample that is in a call that reads or writes. Among the
        threads of one tick, one in such a call is preferred, and then one that moved bytes.
        """
        stacks, traffic = self.stacks, self.traffic
        does_io = (traffic.op >= 0)[stacks.site]
        is_long = spans.seconds > 2 * _SLACK
        is_witness = self.within(Spans(*(each[is_long] for each in spans)))
        is_witness |= does_io & self.within(Spans(*(each[~is_long] for each in spans)), _SLACK)
        rows = np.flatnonzero(is_witness)
        if len(rows) == 0:
            return np.full(len(spans.row), -1)
        has_moved = (stacks["bytes_read"][rows] > 0) | (stacks["bytes_written"][rows] > 0)
        merit = 4 * does_io[rows] + 2 * has_moved + (2 * stacks["cpu"][rows] > stacks["time"][rows])
        ticks = run_starts(self.moment[rows])
        rows = np.maximum.reduceat(merit * len(stacks) + rows, ticks) % len(stacks)
        moment, middle = self.moment[rows], self._on_axis(spans.row, (spans.start + spans.end) / 2)
        nearest = rows[np.searchsorted((moment[1:] + moment[:-1]) / 2, middle)]
        reach = spans.seconds / 2 + np.minimum(_REACH * stacks["time"][nearest], 0.5)
        is_seen = np.abs(self.moment[nearest] - middle) <= reach
        return np.where(is_seen, nearest, -1)

    def of_threads(self, spans: Spans, sample: Array) -> Array:
        """For requests without a `sample`, one whose thread moved bytes as they ended, or -1."""
        stacks, end = self.stacks, self._on_axis(spans.row, spans.end)
        rows = np.flatnonzero(np.logical_or(*(stacks[name] for name in BYTES)))
        last = np.append(0, rows)[np.searchsorted(self.moment[rows], end)]
        is_near = np.abs(end - self.moment[last]) <= 2 * stacks["time"][last]
        return np.where((sample < 0) & is_near, last, sample)

    def of_counters(self, spans: Spans, kind: str, files: Array) -> Array:
        """The samples that are in the calls of a kind of finding while its files are in use."""
        sites, traffic = self.stacks.sites, self.traffic
        if kind == "metadata":
            fits = sites.matches("call", _OF_METADATA) & ~traffic.is_apart
        else:
            fits = sites.matches("call", "sync$") if kind == "fsync" else traffic.op >= 0
        # Darshan keeps the name that was opened, and the kernel that behind any links.
        names = {name.rpartition("/")[2] for name in files} | {""}
        is_named = [path.rpartition("/")[2] in names for path in sites.labels["path"].names]
        fits &= np.array(is_named, bool)[sites.columns["path"]]
        return np.flatnonzero(fits[self.stacks.site] & self.within(spans, _SLACK))

    def uncounted_bytes(self, log: Log, op: int) -> Array:
        """The bytes of each site that were moved while Darshan saw no such call."""
        stacks, counters = self.stacks, log.counters
        assert counters is not None
        is_traced = log.wholly_traced()[counters.log] & ~counters.rows_of("STDIO")
        untraced = counters.take(log.counted & ~is_traced & (counters[BYTES[op]] > 1 << 20))
        is_seen = self.within(_of_counters(self.recorded, untraced, (OPS[op].upper(),)))
        moved = np.where(is_seen, 0.0, stacks[BYTES[op]])
        if log.has_trace:
            requests = log.counted_requests.take(log.counted_requests["op"] == op)
            spans = spans_of(self.recorded, requests)
            # A call's bytes go to a sample of the last tick before it returns.
            ticks = run_starts(self.moment)
            tick = np.searchsorted(self.moment[ticks], self._on_axis(spans.row, spans.end)) - 1
            share = share_of(
                add_up(tick, requests.moved, len(ticks)), np.add.reduceat(moved, ticks)
            )
            moved *= 1 - np.repeat(share, run_lengths(ticks, len(moved)))
        return stacks.by_site(moved) * ~self.traffic.is_apart


def region_shares(
    recorded: Recorded, row: Array, time: Array, weight: Array, sample: Array | None
) -> dict[str, float]:
    """The share of each region in the weights of some moments, largest first."""
    regions = recorded.region_calls
    if not regions:
        return {}
    names = [*regions.categories["name"], OUTSIDE]
    found = regions.names_at(calls_of(recorded, row, time, sample))
    totals = add_up(found, weight if weight.any() else None, len(names))
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    return {names[code]: float(totals[code] / totals.sum()) for code in order}


def regions_of_samples(recorded: Recorded, stacks: Stacks, rows: Array) -> dict[str, float]:
    """The share of each region in the time of some of the run's samples."""
    row = recorded.rows_at(stacks["rank"][rows], stacks["pid"][rows])
    return region_shares(recorded, row, stacks["start"][rows], stacks["time"][rows], rows)


def with_origins(finding: Finding, recorded: Recorded, witnesses: Witnesses | None) -> Finding:
    """A finding of Darshan's, with its code and its regions."""
    examined, mask = evidence_of(finding)
    log = model_of(examined).take(mask)
    counters, sample, regions = log.counters, None, {}
    if counters is None or (finding.kind not in _UNTRACED and log.has_trace and log.requests):
        spans = spans_of(recorded, log.counted_requests)
        time, weight = (spans.start + spans.end) / 2, spans.seconds
        of_thread = None
        if witnesses is not None:
            sample = witnesses.of_requests(spans)
            of_thread = witnesses.of_threads(spans, sample) if recorded.has_regions else None
        regions = region_shares(recorded, spans.row, time, weight, of_thread)
    else:
        spans = _of_counters(recorded, counters, _UNTRACED.get(finding.kind, ("READ", "WRITE")))
        if witnesses is not None:
            files = counters.categories["file"][counters["file"]]
            sample = witnesses.of_counters(spans, finding.kind, files)
            weight = witnesses.stacks["time"][sample]
            regions = regions_of_samples(recorded, witnesses.stacks, sample)
        # Without a sample, a record counts for the region of its first call.
        row = spans.row.clip(0)
        regions = regions or region_shares(recorded, row, spans.start, spans.seconds, None)
    if witnesses is None or sample is None:
        return replace(finding, regions=regions)
    stacks = witnesses.stacks
    of_site = add_up(stacks.site[sample], weight * (sample >= 0), len(stacks.sites))
    whole = finding.figures["time"] if finding.kind in _UNTRACED else spans.seconds.sum()
    return replace(finding, code=lines_of(stacks, of_site, float(whole)), regions=regions)
