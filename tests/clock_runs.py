"""Seeded runs whose offset, and the region of each request, are known."""

import warnings

import numpy as np
import pandas as pd

import hatchio


class Program:
    """One rank's regions and requests, written down as time passes."""

    def __init__(self, rng):
        self.rng, self.now, self.calls, self.requests = rng, 1.0, [], []

    def about(self, seconds, jitter=0.3):
        return seconds * (1 + jitter * self.rng.uniform(-1, 1))

    def scale(self, least, most):
        return float(np.exp(self.rng.uniform(np.log(least), np.log(most))))

    def wait(self, seconds):
        self.now += seconds

    def write(self, count, each, jitter=0.3):
        for _ in range(count):
            start = self.now + self.about(each / 10, jitter)
            self.now = start + self.about(each, jitter)
            self.requests.append((start, self.now))
            self.wait(self.about(each / 10, jitter))

    def region(self, name, *parts):
        """Each part is seconds to wait, or the arguments of `write`."""
        start = self.now
        for part in parts:
            self.write(*part) if isinstance(part, tuple) else self.wait(part)
        self.calls.append((name, start, self.now))
        self.wait(1e-6)


def phases(p):
    """Each step computes and then writes, in a region of its own."""
    compute, each, count = p.scale(0.02, 0.5), p.scale(5e-6, 2e-4), int(p.scale(1, 60))
    for _ in range(p.rng.integers(6, 20)):
        p.region("compute", p.about(compute))
        p.region("barrier", p.scale(2e-5, 0.02))
        p.region("write", p.about(2e-5), (count, each), p.about(2e-5))


def tiny_regions(p):
    """Bursts of regions of 2 µs, each around one write."""
    for _ in range(p.rng.integers(3, 8)):
        p.region("compute", p.about(0.25, 0.05))
        for i in range(100):
            p.region("ab"[i % 2], p.about(3e-7), (1, 1.2e-6), p.about(3e-7))


def one_burst(p):
    """A single burst fills its region, and others nearby could hold it."""
    for i in range(8):
        p.region("compute", p.scale(0.005, 0.05))
        p.region("write", 1e-5, (30, 2e-5), 1e-5) if i == 4 else p.region(
            "wait", p.scale(2e-4, 5e-3)
        )


def periodic(p):
    """All steps are alike, and only those in the middle write."""
    period, jitter = p.scale(0.002, 0.05), p.rng.choice([0, 1e-4, 1e-3])
    for i in range(int(0.6 / period)):
        p.region("compute", p.about(period, jitter))
        busy = 0.2 < i * period < 0.4
        p.region("write", (3, period / 36, jitter) if busy else period / 10)


def unmarked(p):
    """The bursts lie somewhere in long regions, and short ones without I/O are all around."""
    for _ in range(p.rng.integers(1, 8)):
        p.region("compute", p.scale(0.005, 0.3), (20, 2e-5), p.scale(0.005, 0.3))
        for _ in range(p.rng.integers(1, 30)):
            p.region("send", p.scale(2e-6, 3e-3))


def outside(p):
    """A burst of imports precedes the regions of a long run."""
    p.write(40, 1e-5)
    p.wait(p.scale(0.002, 0.05))
    p.region("setup", p.scale(1e-3, 0.02))
    p.region("compute", p.scale(1, 1000))


def background(p):
    """A thread writes at random, whatever the region."""
    scale = p.scale(0.001, 0.1)
    for _ in range(200):
        p.region("abc"[p.rng.integers(3)], p.scale(scale / 30, scale))
    starts = np.sort(p.rng.uniform(1, p.now, int(p.scale(10, 2000))))
    p.requests = [(start, start + 1e-5) for start in starts]


def mixed(p):
    """Most requests have a region of their own, and some are strays."""
    p.write(5, 1e-5)
    for _ in range(p.rng.integers(8, 20)):
        p.region("compute", p.scale(0.01, 0.2), (p.rng.integers(2), 1e-5), p.scale(0.01, 0.2))
        p.region("write", p.about(2e-5), (40, 2e-5), p.about(2e-5))


def innermost(calls, times):
    """The row of the call at each time, where no calls overlap."""
    start, end = (np.array([call[i] for call in calls]) for i in (1, 2))
    row = np.searchsorted(start, times, side="right") - 1
    return np.where((row >= 0) & (times <= end[row]), row, -1)


def made(kinds, seed, offsets):
    """The regions, the trace and each request's true row, of a rank for each kind and offset."""
    rng = np.random.default_rng(seed)
    calls, requests, truth = [], [], []
    for rank, (kind, offset) in enumerate(zip(kinds, offsets)):
        kind(program := Program(rng))
        rows = innermost(program.calls, np.mean(program.requests, axis=1))
        truth.append(np.where(rows < 0, -1, rows + len(calls)))
        calls += [(rank, *call) for call in program.calls]
        requests += [(rank, start - offset, end - offset) for start, end in program.requests]
    regions = pd.DataFrame(calls, columns=["rank", "name", "start", "end"])
    trace = pd.DataFrame(requests, columns=["rank", "start", "end"]).assign(op="write", length=1)
    return (
        hatchio.RegionTrace.from_pandas(regions),
        hatchio.IOTrace.from_pandas(trace),
        np.concatenate(truth),
    )


def outcome(kind, seed, offsets=(-0.09, 0.09)):
    """The share of one rank's requests that are placed rightly, and whether there was a warning."""
    offset = np.random.default_rng(seed).uniform(*offsets)
    regions, trace, truth = made([kind], seed, [offset])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", hatchio.DataWarning)
        found = regions.locate(trace)
    return np.mean(found == truth), bool(caught)
