"""What the tests of a trace share: its processes' time, its stripes, and weighing a fault."""

from __future__ import annotations

import numpy as np

from .... import _core
from ....base.arrays import Array, add_up, cpus, group, order_within, ratio
from ....base.caching import cached
from ....base.text import plural
from ..modules import MPIIO, READ, WRITE
from ..requests import Requests
from ..totals import busy_time
from .verdicts import Fault, Place, Thresholds, Way, where

_LOCK_MEMORY = 1.0  # seconds apart at which two writes still fight over a stripe's lock


def looks_like_hdf5(name: str) -> bool:
    return name.endswith((".h5", ".hdf5", ".h5part"))


class Inspection:
    """The `requests` of one module, out of a `whole` trace.

    `sieving` is what `collective.sieving_costs` gives for these requests.
    """

    def __init__(
        self, requests: Requests, whole: Requests, sieving: Array | None, limits: Thresholds
    ) -> None:
        self.requests, self.whole, self.sieving, self.limits = requests, whole, sieving, limits
        ranks, run_time = 0, 0.0
        # The job's size and length say nothing about a part that the user has picked.
        if not requests.is_selection and len(requests.jobs) == 1:
            ranks, run_time = requests.jobs.first.ranks or 0, requests.jobs.first.run_time or 0.0
        self.ranks = max(ranks, len(requests.processes))
        self.length, self.file = requests.moved, requests["file"].astype(np.int32)
        self.files = len(requests.table.labels["file"])
        # Only the logs of one cohort ran together, so only their ranks are compared.
        cohorts = requests.cohorts()
        self.cohort = cohorts[requests["source"]] if cohorts.any() else None
        self.time_of = busy_time(requests, requests.process, len(requests.processes))
        # Concurrent requests of one process share its time.
        summed = add_up(requests.process, requests.seconds, len(requests.processes))
        self.concurrency = np.nan_to_num(ratio(summed, self.time_of), nan=1.0)
        self.floor = limits.floor(float(self.time_of.max()), run_time)
        # Through a file view, the bytes of an MPI-IO call need not follow its offset.
        self.has_extents = bool(requests["module"][0] != MPIIO)

    @cached
    def _file_and_op(self) -> Array:
        return self.file * np.int32(2) + self.requests["op"]

    def _by_file_and_op(self, rows: Array | slice, cost: Array) -> Array:
        return add_up(self._file_and_op[rows], cost, 2 * self.files).reshape(-1, 2)

    def place_of(self, mask: Array) -> Place:
        """The file and op that the most of some requests' time lies in."""
        return self._place(mask, self._by_file_and_op(mask, self.requests.seconds[mask]))

    def _place(self, mask: Array, costs: Array) -> Place:
        requests, whole, costliest = self.requests, self.whole, int(costs.argmax())
        file, op = divmod(costliest, 2)
        on_file, log = whole["file"] == file, 0
        if "source" in whole.columns:
            log = int(requests["source"][(mask & (self._file_and_op == costliest)).argmax()])
            on_file &= whole["source"] == log
        job, ranks = whole.jobs[log], whole["rank"][on_file]
        # The trace may lack the calls of MPI-IO that the log has counted.
        has_hidden_calls = "MPIIO" in job.modules and not whole["module"].any()
        if job.ranks == 1:
            way = Way.ALONE
        elif whole["module"][on_file].any() or has_hidden_calls:
            way = Way.MPIIO
        else:
            way = Way.POSIX if ranks.min() < ranks.max() else Way.ALONE
        name = requests.table.labels["file"].names[file]
        return Place(log, name, op, way, looks_like_hdf5(name))

    def fault(
        self,
        kind: str,
        mask: Array,
        what: str,
        *,
        least: int,
        share: Array | None = None,
        cost: Array | None = None,
        cause: str = "",
        figures: dict[str, float] | None = None,
    ) -> Fault | None:
        """The fault that some requests show, if they are at `least` so many and cost enough.

        `share` is the part of each masked request's time that the fault is blamed for, if not
        all of it. Or `cost` gives the seconds themselves.
        """
        requests, count = self.requests, int(np.count_nonzero(mask))
        if count < max(least, 1):
            return None
        rows = slice(None) if count == len(mask) else np.flatnonzero(mask)
        if cost is None:
            cost = requests.seconds[rows] if share is None else requests.seconds[rows] * share
        costs = add_up(requests.process[rows], cost, len(requests.processes)) / self.concurrency
        if not costs.max() >= self.floor or costs.max() == 0:
            return None
        by_file_and_op = self._by_file_and_op(rows, cost)
        by_file, counts = by_file_and_op.sum(axis=1), add_up(self.file[rows], None, self.files)
        top, files = int(by_file.argmax()), int(np.count_nonzero(counts))
        name = requests.table.labels["file"].names[top]
        location = where(name, files, int(counts[top]), by_file[top] / by_file.sum())
        common: dict[str, float] = {
            "requests": count,
            "bytes": int(self.length[rows].sum()),
            "files": files,
            "ranks": int(np.count_nonzero(costs)),
        }
        return Fault(
            kind=kind,
            seconds=float(costs.max()),
            summary=f"{count:,} of {plural(len(mask), 'request')} {what}, {location}.",
            figures=common | (figures or {}),
            mask=mask,
            place=self._place(mask, by_file_and_op),
            cause=cause,
        )

    @cached
    def stripes(self) -> tuple[Array, Array] | None:
        """The stripe size and count at each request, or 0; None if no request has any."""
        if not self.has_extents:
            return None
        known, assumed = self.requests.stripes(), self.limits.stripe_size
        if not assumed:
            return known
        rows = len(self.length)
        stripe, count = known or (np.zeros(rows, np.int64), np.zeros(rows, np.int32))
        return np.where(stripe > 0, stripe, assumed), np.where(stripe > 0, count, 2)

    @cached
    def overlaps(self) -> tuple[Array, Array]:
        """Each request's bytes that another of its op covers too, and what it shares."""
        requests = self.requests
        member = (
            self._file_and_op if self.cohort is None else group(self.cohort, self._file_and_op)[0]
        )
        member = np.where((requests["offset"] < 0) | (self.length <= 0), np.int32(-1), member)
        if not self.has_extents:
            member[:] = -1
        if self.sieving is not None:
            member[~np.isnan(self.sieving)] = -1  # those are a fault of their own
        order = order_within(member, requests["offset"])
        extents = requests["offset"], self.length, requests.process
        times = requests["start"], requests["end"]
        stripe = None if self.stripes is None else self.stripes[0]
        return _core.sweep_offsets(member, order, *extents, *times, stripe, _LOCK_MEMORY, cpus())

    @cached
    def rereads(self) -> Array:
        """A mask of the reads of bytes that were read before."""
        op = self.requests["op"]
        mask = (self.overlaps[0] > 0) & (op == READ)
        if not mask.any():
            return mask
        # What is written about as much as it is read holds new bytes each time. A file's small
        # requests are judged apart, since they are often its metadata.
        part = self.file * np.int32(2) + (self.length < self.limits.small)
        moved = add_up(part * np.int32(2) + op, self.length, 4 * self.files).reshape(-1, 2)
        return mask & (4 * moved[:, WRITE] < 3 * moved[:, READ])[part]
