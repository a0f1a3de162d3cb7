"""The tests of a trace: of its requests' size and order, of what ranks share, and of load."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .... import _core
from ....base.arrays import Array, add_up, cpus, group, largest, median, order_within, ratio
from ....base.objects import cached
from ....base.text import seconds, shorten, size
from ....table.table import Table
from ..model import Log
from ..modules import READ, TRACED, WRITE
from ..patterns import patterns, sieving_costs
from ..requests import Requests
from ..totals import busy_time
from .appending import may_be_appended
from .weighing import (
    SEEK_MATTERS,
    Blame,
    Inspection,
    IOFault,
    Loads,
    Thresholds,
    Way,
    imbalance,
    out_of,
)

_LOCK_MEMORY = 1.0  # seconds apart at which two writes still fight over a stripe's lock
_LEAST_OST_BYTES = 16 << 20


class RequestInspection(Inspection):
    """The `requests` of the layer that counts, of which there must be some.

    `unfiltered` has those of both layers, before the question's filters.
    """

    def __init__(self, asked: Log, limits: Thresholds) -> None:
        self.asked, self.unfiltered = asked, (asked.asked_of or asked).requests.uncached()
        self.requests = requests = asked.counted_requests
        self.length, self.file = requests.moved, requests["file"].astype(np.int32)
        self.files = len(requests.table.labels["file"])
        # Only the logs of one cohort ran together, so only their ranks are compared.
        cohorts = requests.cohorts()
        self.cohort = cohorts[requests["source"]] if cohorts.any() else None
        # Through a file view, the bytes of an MPI-IO call need not follow its offset.
        self.has_extents = requests.layer != "MPIIO"
        process, count = requests.process, len(requests.processes)
        summed, busy = add_up(process, requests.seconds, count), busy_time(requests, process, count)
        super().__init__(requests, limits, summed, busy, longest=np.inf)

    @cached
    def _file_and_op(self) -> Array:
        return self.file * np.int32(2) + self.requests["op"]

    def way_at(self, row: int, op: int) -> Way:
        unfiltered, log = self.unfiltered, int(self.requests.log[row])
        on_file = (unfiltered["file"] == self.file[row]) & (unfiltered.log == log)
        job, ranks = unfiltered.jobs[log], unfiltered["rank"][on_file]
        # The trace may lack the calls of MPI-IO that the log has counted.
        has_hidden_calls = "MPIIO" in job.modules and not unfiltered["module"].any()
        if job.ranks == 1:
            return Way.ALONE
        if unfiltered["module"][on_file].any() or has_hidden_calls:
            return Way.MPIIO
        return Way.POSIX if ranks.min() < ranks.max() else Way.ALONE

    def count(self, mask: Array) -> str:
        return out_of(int(np.count_nonzero(mask)), len(mask))

    def blame(self, mask: Array, *, share: Array | None = None, cost: Array | None = None) -> Blame:
        """Blame some requests for their time, for a `share` of it, or for `cost` seconds each."""
        requests, rows = self.requests, slice(None) if mask.all() else np.flatnonzero(mask)
        if cost is None:
            cost = requests.seconds[rows] if share is None else requests.seconds[rows] * share
        by_process = add_up(requests.process[rows], cost, len(requests.processes))
        moved, ranks = int(self.length[rows].sum()), int(np.count_nonzero(by_process))
        return Blame(
            mask=mask,
            by_process=by_process,
            by_file_and_op=add_up(self._file_and_op[rows], cost, 2 * self.files).reshape(-1, 2),
            calls_by_file=add_up(self.file[rows], None, self.files),
            figures={"bytes": moved, "ranks": ranks},
        )

    @cached
    def sieving(self) -> Array | None:
        """The `sieving_costs` of the requests. Finding them takes the calls that a filter drops."""
        asked, table = self.asked, self.unfiltered.table
        if (costs := sieving_costs(self.unfiltered)) is None:
            return None
        costly = replace(
            self.unfiltered, table=Table(table.columns | {"cost": costs}, table.labels)
        )
        if asked.counters is None:
            twin = Log.of(costly).asked(asked.question)
        else:  # a log takes filters that a trace refuses, such as rank -1
            twin = replace(asked, asked_of=Log.of(costly))
        return twin.requests_of(asked.traced_module)["cost"]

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
    def _seeming_overlaps(self) -> tuple[Array, Array]:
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

    @property
    def whole(self) -> Requests:
        """The requests of both layers before any choice, even that of an earlier `select`."""
        return (self.unfiltered.unfiltered or self.unfiltered).uncached()

    @cached
    def is_made_up(self) -> Array:
        """A mask of the writes whose offsets overlap, but may be Darshan's own."""
        is_write = self.requests["op"] == WRITE
        overlap = is_write & (self._seeming_overlaps[0] > 0)
        if not overlap.any():
            return overlap
        suspects = add_up(self.file, overlap, self.files) > 0
        counters = (self.asked.asked_of or self.asked).counters
        return is_write & may_be_appended(self.whole, suspects, counters)[self.file]

    @cached
    def overlaps(self) -> tuple[Array, Array]:
        """Each request's bytes that another of its op covers too, and what it shares."""
        repeated, sharing = self._seeming_overlaps
        made_up = self.is_made_up
        repeated[made_up] = sharing[made_up] = 0
        return repeated, sharing

    @cached
    def patterns(self) -> tuple[Array, Array]:
        """Each request's stream, and how it follows the one before it there."""
        stream, pattern = patterns(self.requests)
        pattern[self.is_made_up] = _core.ACCESS_FIRST
        return stream, pattern

    def repeats(self, op: int) -> Array:
        """A mask of the requests of an op whose bytes another one moves too, and in vain."""
        mask = (self.overlaps[0] > 0) & (self.requests["op"] == op)
        if not mask.any():
            return mask
        # A file that is written about as much as it is read holds new bytes each time. Its small
        # requests are judged apart, since they are often its metadata.
        whole = self.whole
        part = self._file_and_size(whole) * np.int32(2) + whole["op"]
        part[whole["module"] != TRACED.index(self.requests.layer)] = -1
        moved = add_up(part, whole.moved, 4 * self.files).reshape(-1, 2)
        is_in_vain = 4 * moved[:, 1 - op] < 3 * moved[:, op]
        return mask & is_in_vain[self._file_and_size(self.requests)]

    @cached
    def rereads(self) -> Array:
        return self.repeats(READ)

    def _file_and_size(self, requests: Requests) -> Array:
        return requests["file"].astype(np.int32) * 2 + (requests.moved < self.limits.small)


def small(inspection: RequestInspection) -> IOFault | None:
    length, limits = inspection.length, inspection.limits
    mask = (length < limits.small) & (length > 0)
    mean = float(add_up(mask.view(np.int8), length, 2)[1] / max(np.count_nonzero(mask), 1))
    fault = inspection.fault(
        "small requests",
        inspection.blame(mask),
        f"{inspection.count(mask)} are under {size(limits.small)} ({size(mean)} on average)",
        least=limits.min_requests,
        figures={"mean_size": mean},
    )
    if fault and 2 * np.count_nonzero(mask & inspection.rereads) > np.count_nonzero(mask):
        fault.cause = "repeated"
    return fault


def misaligned(inspection: RequestInspection) -> IOFault | None:
    if inspection.stripes is None:
        return None
    stripe, count = inspection.stripes
    offset = inspection.requests["offset"]
    mask = (count > 1) & (inspection.length >= inspection.limits.small) & (offset >= 0)
    mask &= ~inspection.is_made_up
    stripe, length = stripe[mask], inspection.length[mask]
    full_stripes, rest = np.divmod(length - 1, stripe)
    spills = offset[mask] % stripe + rest >= stripe
    mask[mask] = spills
    return inspection.fault(
        "misaligned",
        inspection.blame(mask, share=1 / (full_stripes[spills] + 2)),
        f"{inspection.count(mask)} touch one more stripe than their size needs",
        least=inspection.limits.few_requests,
    )


def random(inspection: RequestInspection) -> IOFault | None:
    stream, pattern = inspection.patterns
    is_backward = pattern == _core.ACCESS_BACKWARD
    mask = is_backward | (pattern == _core.ACCESS_FORWARD)
    if np.count_nonzero(mask) < inspection.limits.min_requests:
        return None
    streams = int(stream.max()) + 1
    if streams == 0:
        return None
    requests = add_up(stream, None, streams)
    jumps, back = add_up(stream, mask, streams), add_up(stream, is_backward, streams)
    # Skipping forward is no random access, and neither are a few jumps between long runs.
    is_random = (jumps >= 8) & (2 * jumps >= requests) & (4 * back >= jumps)
    mask &= is_random[stream] & (inspection.length < SEEK_MATTERS)
    if 100 * np.count_nonzero(mask & inspection.rereads) > 99 * np.count_nonzero(mask):
        return None  # the cure is not to read them again, in whatever order
    return inspection.fault(
        "random access",
        inspection.blame(mask),
        f"{inspection.count(mask)} jump back and forth without a pattern",
        least=inspection.limits.min_requests,
    )


def _repeated(inspection: RequestInspection, mask: Array, op: str) -> IOFault | None:
    repeated = inspection.overlaps[0][mask]
    total = int(repeated.sum())
    return inspection.fault(
        f"repeated {op}s",
        inspection.blame(mask, share=repeated / inspection.length[mask]),
        f"{inspection.count(mask)} {op} {size(total)} that other requests {op} too",
        least=1,
        figures={"repeated_bytes": total},
    )


def repeated_reads(inspection: RequestInspection) -> IOFault | None:
    return _repeated(inspection, inspection.rereads, "read")


def repeated_writes(inspection: RequestInspection) -> IOFault | None:
    mask, file = inspection.repeats(WRITE), inspection.file
    if not mask.any():
        return None
    written = add_up(
        file, inspection.length * (inspection.requests["op"] == WRITE), inspection.files
    )
    again = add_up(file[mask], inspection.overlaps[0][mask], inspection.files)
    mask &= (3 * again >= written)[file]  # less is a header that is kept up to date
    return _repeated(inspection, mask, "write")


def strided(inspection: RequestInspection) -> IOFault | None:
    (stream, pattern), length = inspection.patterns, inspection.length
    mask = (pattern == _core.ACCESS_STRIDED) & (length < inspection.limits.small)
    if not inspection.has_extents or np.count_nonzero(mask) < inspection.limits.min_requests:
        return None
    order, offset = (
        order_within(stream, inspection.requests["start"]),
        inspection.requests["offset"],
    )
    gap = np.zeros(len(mask), np.int64)
    gap[order[1:]] = np.diff(offset[order]) - length[order[:-1]]
    mask &= gap > 0
    streams = max(int(stream.max()) + 1, 1)
    mask &= (3 * add_up(stream, mask, streams) > 2 * add_up(stream, None, streams))[stream]
    if not mask.any():
        return None
    blame = inspection.blame(mask)
    rows = np.flatnonzero(mask & (inspection.file == blame.costliest_file))
    row = rows[np.argpartition(gap[rows], len(rows) // 2)[len(rows) // 2]]
    return inspection.fault(
        "strided access",
        blame,
        f"{inspection.count(mask)} move pieces of {size(length[row])} with gaps of "
        f"{size(gap[row])}",
        least=inspection.limits.min_requests,
        figures={"piece": int(length[row]), "gap": int(gap[row])},
    )


def empty_reads(inspection: RequestInspection) -> IOFault | None:
    is_read, least = inspection.requests["op"] == READ, inspection.limits.min_requests
    mask = is_read & (inspection.requests["length"] == 0)
    if np.count_nonzero(mask) < least or not inspection.has_extents:
        return None
    if inspection.sieving is not None:
        mask &= np.isnan(inspection.sieving)
    # One empty read is how a program finds the end of a file.
    empty, reads = (add_up(inspection.file, each, inspection.files) for each in (mask, is_read))
    mask &= ((empty >= least) & (3 * empty > 2 * reads))[inspection.file]
    what = f"{inspection.count(mask)} are reads that return nothing, as at the end of a file"
    return inspection.fault("empty reads", inspection.blame(mask), what, least=least)


def read_modify_write(inspection: RequestInspection) -> IOFault | None:
    if inspection.sieving is None:
        return None
    mask = ~np.isnan(inspection.sieving) & (inspection.requests["op"] == READ)
    moved = inspection.length[mask].sum()
    return inspection.fault(
        "read-modify-write",
        inspection.blame(mask, cost=inspection.sieving[mask]),
        f"{inspection.count(mask)} read {size(moved)} inside MPI-IO calls that write",
        least=1,
    )


def shared_stripes(inspection: RequestInspection) -> IOFault | None:
    if inspection.stripes is None:
        return None
    mask = (inspection.overlaps[1] == _core.SHARES_STRIPE) & (inspection.requests["op"] == WRITE)
    # A long write holds the contested lock for its first or last stripe alone.
    share = np.minimum(inspection.stripes[0][mask] / inspection.length[mask], 1.0)
    return inspection.fault(
        "shared stripes",
        inspection.blame(mask, share=share),
        f"{inspection.count(mask)} write a stripe that another rank writes at about the same time",
        least=inspection.limits.few_requests,
    )


def overlapping_writes(inspection: RequestInspection) -> IOFault | None:
    mask = (inspection.overlaps[1] >= _core.SHARES_BYTES) & (inspection.requests["op"] == WRITE)
    what = f"{inspection.count(mask)} write bytes that another rank writes too"
    return inspection.fault("overlapping writes", inspection.blame(mask), what, least=2)


def uneven_ranks(inspection: RequestInspection) -> IOFault | None:
    requests = inspection.requests
    process, count, levels = requests.process, len(requests.processes), requests.processes.levels
    ranks = (requests.jobs.first.ranks or 0) if inspection.is_one_job else 0

    def name(of: int) -> str:
        source = f" of {shorten(levels['source'][of], 50)}" if "source" in levels else ""
        return f"Rank {levels['rank'][of]}{source}"

    def company(of: int) -> tuple[Array, int]:
        if inspection.cohort is None:
            return np.ones(count, bool), max(ranks, count)
        cohorts = largest(process, inspection.cohort, count)
        together = cohorts == cohorts[of]
        return together, int(np.count_nonzero(together))

    loads = Loads(
        time=inspection.busy,
        moved=add_up(process, inspection.length, count),
        requests=add_up(process, None, count),
        rank=levels["rank"],
        name=name,
        company=company,
        blame=lambda some: inspection.blame(np.isin(process, some)),
    )
    return imbalance(inspection, loads)


def _ost_parts(inspection: RequestInspection) -> Iterator[tuple[Array, Array, Array]]:
    """The parts of large requests on each OST. The time of small ones is no fault of an OST."""
    for request, ost, moved in inspection.requests.ost_parts():
        large = inspection.length[request] >= max(inspection.limits.small, 1)
        if large.all():
            yield request, ost, moved
        else:
            yield request[large], ost[large], moved[large]


def _ost_totals(inspection: RequestInspection) -> tuple[Array, Array, Array]:
    """The OSTs, their bytes, and their shares of the requests' time."""
    parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for request, ost, moved in _ost_parts(inspection):
        member, firsts = group(ost)
        time = inspection.requests.seconds[request] * ratio(moved, inspection.length[request])
        count = len(firsts)
        parts.append((ost[firsts], add_up(member, moved, count), add_up(member, time, count)))
    ost, moved, time = map(np.concatenate, zip(*parts))
    member, firsts = group(ost)
    return ost[firsts], add_up(member, moved, len(firsts)), add_up(member, time, len(firsts))


def _shares_on(inspection: RequestInspection, wanted: int) -> Array:
    """The share of each request's bytes that lies on one OST."""
    share = np.zeros(len(inspection.length))
    for request, ost, moved in _ost_parts(inspection):
        request, moved = request[ost == wanted], moved[ost == wanted]
        np.add.at(share, request, ratio(moved, inspection.length[request]))
    return share


def overloaded_ost(inspection: RequestInspection) -> IOFault | None:
    requests, limits = inspection.requests, inspection.limits
    osts, moved, time = _ost_totals(inspection)
    if len(osts) == 0:
        return None
    hot = int(time.argmax())
    usual_bytes, usual, against = 0.0, 0.0, ", the only one used"
    if len(osts) > 1:
        usual_bytes = median(np.delete(moved, hot))
        usual = median(np.delete(time, hot))
        against = f"; the median OST has {size(usual_bytes)} in {seconds(usual)}"
    if time[hot] <= limits.imbalance * usual:
        return None
    if moved[hot] < max(usual_bytes / 2, _LEAST_OST_BYTES):
        return None
    share = _shares_on(inspection, osts[hot])
    mask, is_slow = share > 0, moved[hot] < limits.imbalance * usual_bytes
    users = requests.process[mask]
    if not is_slow and users.min() == users.max():
        return None  # one process cannot overload an OST
    return inspection.fault(
        "overloaded OST",
        inspection.blame(mask, share=share[mask] * (1 - usual / time[hot])),
        f"{inspection.count(mask)} go to OST {osts[hot]} "
        f"({size(moved[hot])} in {seconds(time[hot])}{against})",
        least=limits.few_requests,
        cause="slower" if is_slow else "more data",
        figures={
            "ost": int(osts[hot]),
            "ost_bytes": int(moved[hot]),
            "median_ost_bytes": usual_bytes,
        },
    )


TESTS = (
    small,
    misaligned,
    random,
    strided,
    repeated_reads,
    repeated_writes,
    empty_reads,
    read_modify_write,
    uneven_ranks,
    overloaded_ost,
    shared_stripes,
    overlapping_writes,
)
