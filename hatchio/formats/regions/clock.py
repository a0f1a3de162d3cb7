"""Putting requests and memory samples on the clock of the regions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _core
from ...base.arrays import Array, cpus, nesting_order, order_within, rows_of_each, run_starts
from ...base.caching import cached
from ...base.errors import warn
from ...base.text import seconds
from ...table.frames import frame
from ..darshan.job import has_rounded_times, has_whole_seconds
from ..dxt.model import Requests
from ..mprofile.model import Samples
from . import alignment
from .alignment import Estimate
from .model import Recording, Stays

if TYPE_CHECKING:
    import pandas as pd


Offset = float | Mapping[Any, float] | Sequence[float] | None

# Each rank counts from its own start, which the log does not store. Older logs and all texts
# also drop the fraction of the job's start.
_WINDOW = (-0.1, 0.1)
_WINDOW_OF_WHOLE_SECONDS = (-0.1, 1.1)


class Owners:
    """The processes that regions belong to: the ranks, and after them their forked children."""

    def __init__(self, regions: Stays) -> None:
        rank = regions.columns["rank"]
        self.ranks = np.unique(rank[run_starts(rank)]).tolist()
        self.of_rank = {each: i for i, each in enumerate(self.ranks)}
        of_file = [
            len(self.ranks) + i
            if each.is_child and "source" in regions.columns
            else self.of_rank.get(each.rank, -1)
            for i, each in enumerate(regions.recordings)
        ]
        self.recordings = list(zip(of_file, regions.recordings))
        self.rank_of = dict(enumerate(self.ranks)) | {
            owner: each.rank for owner, each in self.recordings if owner >= 0
        }
        if "source" in regions.columns:
            self.of_row = np.array(of_file, np.int32)[regions.columns["source"]]
        else:
            self.of_row = np.searchsorted(self.ranks, rank).astype(np.int32)
        pids = [each.pid for each in regions.recordings]
        unique = len(set(pids)) == len(pids)  # those of several hosts may repeat
        self.of_pid = dict(zip(pids, of_file)) if unique else {}


def given_offsets(offset: Offset, levels: dict[str, Array]) -> list[float]:
    """One for each process."""
    ranks = levels["rank"].tolist()
    if isinstance(offset, Real):
        offsets = [float(offset)] * len(ranks)
    else:
        table: Any = getattr(offset, "offset", offset)  # the table of `align` will do too
        known = dict(table.items() if hasattr(table, "items") else enumerate(table))
        pairs = zip(levels.get("source", ranks), ranks)
        offsets = [known.get(pair, known.get(pair[1], np.nan)) for pair in pairs]
    if bad := [rank for rank, each in zip(ranks, offsets) if not np.isfinite(each)]:
        raise ValueError(f"offset has no number for rank {bad[0]}")
    return offsets


class Clock:
    """The offset of each process of a trace, against some regions."""

    def __init__(self, regions: Stays, trace: Requests, offset: Offset) -> None:
        self.regions, self.requests = regions, trace.filtered()
        self.owners, self.base = Owners(regions), trace.origin - regions.origin
        levels = self.requests.levels
        job_of = dict(zip(trace.sources, trace.jobs))
        self.jobs = (
            [job_of[name] for name in levels["source"]]
            if "source" in levels
            else [trace.job] * len(levels["rank"])
        )
        # The log of a program without MPI has its process id as its job id.
        self.owner = [
            self.owners.of_pid.get(
                job.id if job.ranks == 1 and job.id else -1, self.owners.of_rank.get(rank, -1)
            )
            for job, rank in zip(self.jobs, levels["rank"].tolist())
        ]
        if offset is None:
            self.estimates = self._estimate()
        else:
            self.estimates = [
                Estimate(each, each, each, "given") for each in given_offsets(offset, levels)
            ]
        self.shift = self.base + np.array([each.offset for each in self.estimates])

    def _own_writes(self, rows: Array, recording: Recording, rounding: float) -> Estimate | None:
        requests, name = self.requests, os.path.basename(recording.name)
        code = self._recorder_files.get(name, -1)
        rows = (
            rows[(requests["file"][rows] == code) & (requests["op"][rows] == 1)]
            if code >= 0
            else rows[:0]
        )
        write = np.minimum(
            np.searchsorted(recording.write_offset, requests["offset"][rows]),
            len(recording.write_offset) - 1,
        )
        matches = recording.write_offset[write] == requests["offset"][rows]
        if not matches.any():
            return None
        rows, write = rows[matches], write[matches]
        times = requests["start"][rows] + self.base, requests["end"][rows] + self.base
        return alignment.from_writes(
            recording.write_began[write], recording.write_ended[write], *times, rounding
        )

    @cached
    def _recorder_files(self) -> dict[str, int]:
        names = self.requests.categories["file"].tolist()
        return {
            os.path.basename(name): code
            for code, name in enumerate(names)
            if name.endswith(".regions")
        }

    def _estimate(self) -> list[Estimate]:
        requests, regions = self.requests, self.regions.columns
        order, parent = self.regions.nested
        region, *stretches = alignment.innermost_stretches(
            regions["start"][order], regions["end"][order], parent
        )
        whose = self.owners.of_row[order][region]
        owners = max([*self.owner, int(whose.max(initial=-1))]) + 2  # the last is for -1
        leaves = rows_of_each(whose, order_within(whose, stretches[0]), owners)
        mine = rows_of_each(
            requests.process,
            order_within(requests.process, requests["start"]),
            requests.process_count,
        )
        recordings: dict[int, Recording] = dict(self.owners.recordings)
        estimates = []
        for rows, owner, job in zip(mine, self.owner, self.jobs):
            sample = rows[
                np.unique(np.linspace(0, len(rows) - 1, alignment.MOST_REQUESTS).astype(int))
            ]
            start, end = requests["start"][sample] + self.base, requests["end"][sample] + self.base
            rounding = 6e-5 if has_rounded_times(job) else 1e-6
            exact = (
                self._own_writes(rows, recordings[owner], rounding) if owner in recordings else None
            )
            window = _WINDOW_OF_WHOLE_SECONDS if has_whole_seconds(job) else _WINDOW
            own = [each[leaves[owner]] for each in stretches]
            estimates.append(exact or alignment.from_fit(start, end, own, window, rounding))
        for job in {id(job): job for job in self.jobs}.values():
            alignment.settle_by_majority(
                [each for each, its in zip(estimates, self.jobs) if its is job]
            )
        ranks = requests.levels["rank"].tolist()
        doubts: dict[str, list[str]] = {}
        for rank, estimate in zip(ranks, estimates):
            doubts.setdefault(estimate.doubt, []).append(
                f"rank {rank}: {estimate.offset * 1e3:+.3f} ms"
            )
        warn(
            [
                f"no shift of Darshan's clock is clearly best: {doubt}. "
                f"Used for {', '.join(used[:4])}"
                f"{', ...' * (len(used) > 4)}. See regions.align(trace), or give offset="
                for doubt, used in doubts.items()
                if doubt
            ]
        )
        return estimates

    def table(self) -> pd.DataFrame:
        fields = ("offset", "low", "high", "method", "inside", "doubt")
        return frame(
            self.requests.levels
            | {name: np.array([getattr(each, name) for each in self.estimates]) for name in fields}
        ).set_index(list(self.requests.levels))

    def describe(self) -> str:
        if not self.estimates:
            return "no requests"
        offsets = [each.offset * 1e3 for each in self.estimates]
        text = " to ".join(dict.fromkeys(f"{each:+.2f}" for each in (min(offsets), max(offsets))))
        methods = " and ".join(
            dict.fromkeys(each.method.partition(",")[0] for each in self.estimates)
        )
        error = max(max(each.high - each.offset, each.offset - each.low) for each in self.estimates)
        sureness = (
            ", in doubt"
            if any(each.doubt for each in self.estimates)
            else f", within {seconds(error)}" * (error > 0)
        )
        return f"I/O shifted by {text} ms ({methods}{sureness})"

    def locate(self) -> Array:
        columns, requests = self.regions.columns, self.requests
        spans = self.owners.of_row, columns["start"], columns["end"]
        points = requests.process, requests["start"], requests["end"]
        order = nesting_order(*spans)
        if not self.regions.recordings:  # equal times are common then, and the deeper must win
            order = _deeper_last(order, *spans, columns["depth"])
        return _core.locate(
            spans, order, points, np.array(self.owner, np.int32), self.shift, cpus()
        )


def _deeper_last(order: Array, owner: Array, start: Array, end: Array, depth: Array) -> Array:
    starts = start[order]
    tied = np.flatnonzero(starts[1:] == starts[:-1])
    if not (
        (end[order[tied]] == end[order[tied + 1]]) & (depth[order[tied]] > depth[order[tied + 1]])
    ).any():
        return order
    return np.lexsort((depth, -end, start, owner))


def child_owners(owners: Owners, memory: Samples, pids: Mapping[int, int] | None) -> dict[str, int]:
    """The owner of each of mprof's children that is known to be one."""
    children = set(memory.categories["process"][1:])
    if pids is None:
        return {str(pid): owner for pid, owner in owners.of_pid.items() if str(pid) in children}
    pairs = [(int(rank), int(pid)) for rank, pid in pids.items()]
    if not any(str(pid) in children for _, pid in pairs):  # then it may be {pid: rank}
        pairs = [(rank, pid) for pid, rank in pairs]
    if missing := [pid for _, pid in pairs if str(pid) not in children]:
        raise ValueError(
            f"pids must map ranks to children of the profile, which has {sorted(children)}, "
            f"not {missing[0]}"
        )
    return {str(pid): owners.of_rank.get(rank, -1) for rank, pid in pairs}


def curves_of(
    owners: Owners, memory: Samples, pids: Mapping[int, int] | None
) -> Iterator[tuple[int, Array]]:
    """Each curve of the profile that is an owner's: the owner, and the curve's rows."""
    of_child = child_owners(owners, memory, pids)
    columns = memory.columns
    # Among children of unknown ranks, the main process may be their launcher.
    is_serial = len(owners.ranks) == 1 and (
        owners.recordings or len(memory.categories["process"]) == 1
    )
    for _, process, rows in memory.curves():
        owner = of_child.get(memory.categories["process"][process], -1)
        if process == 0 and "rank" in columns:
            owner = owners.of_rank.get(int(columns["rank"][rows[0]]), -1)
        elif process == 0 and is_serial:
            owner = 0
        if owner >= 0 and (process > 0 or owner not in of_child.values()):
            yield owner, rows
