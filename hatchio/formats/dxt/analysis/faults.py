"""The tests behind the findings. docs/analysis.md gives the reason for each threshold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .... import _core
from ....base.arrays import Array, add_up, cpus, group, largest, order_within, ratio
from ....base.caching import cached
from ....base.text import plural, seconds, shorten, size
from ..filters import READ, WRITE
from ..model import Requests
from .questions import BACKWARD, FORWARD, busy_time, patterns

_SHARES_STRIPE, _SHARES_BYTES = 1, 2
_SEEK_MATTERS = 4 << 20  # a larger request takes longer than the seek before it
_LOCK_MEMORY = 1.0  # seconds apart at which two writes still fight over a stripe's lock


@dataclass(frozen=True)
class Thresholds:
    small: int
    min_requests: int
    min_share: float
    min_seconds: float
    imbalance: float
    stripe_size: int | None


@dataclass
class Fault:
    kind: str
    seconds: float
    summary: str
    advice: str
    figures: dict[str, float]
    mask: Array


class Inspection:
    def __init__(
        self, requests: Requests, limits: Thresholds, ranks: int, run_time: float, cohorts: Array
    ) -> None:
        """Only logs of one of the `cohorts` ran together, so only their ranks are compared."""
        self.requests, self.limits, self.ranks = (
            requests,
            limits,
            max(ranks, requests.process_count),
        )
        self.length, self.file = requests["length"], requests["file"].astype(np.int32)
        self.files = len(requests.categories["file"])
        self.cohort = cohorts[requests["source"]] if cohorts.any() else None
        self.time_of = busy_time(requests, requests.process, requests.process_count)
        # Concurrent requests of one process share its time.
        summed = add_up(requests.process, requests.seconds, requests.process_count)
        self.concurrency = np.nan_to_num(ratio(summed, self.time_of), nan=1.0)
        # The least that is worth a reader's attention.
        self.floor = max(
            limits.min_seconds,
            limits.min_share * self.time_of.max(),
            limits.min_share / 10 * run_time,
        )

    def faults(self) -> Iterator[Fault]:
        tests = (
            self.small,
            self.misaligned,
            self.random,
            self.repeated,
            self.uneven,
            self.overloaded,
            self.shared_stripes,
            self.overlapping,
        )
        return filter(None, (test() for test in tests))

    def _weigh(
        self, rows: Array, share: Array | float = 1.0
    ) -> tuple[float, dict[str, float], str] | None:
        """The seconds at stake in some rows, their figures, and where they are; None if too few."""
        requests = self.requests
        cost = requests.seconds[rows] * share
        costs = add_up(requests.process[rows], cost, requests.process_count) / self.concurrency
        if not costs.max() >= self.floor or costs.max() == 0:
            return None
        by_file = add_up(self.file[rows], cost, self.files)
        files = np.count_nonzero(by_file)
        name = shorten(requests.categories["file"][by_file.argmax()], 60)
        where = f"in {name}" if files == 1 else f"in {files:,} files, most in {name}"
        figures: dict[str, float] = {
            "requests": len(cost),
            "bytes": int(self.length[rows].sum()),
            "files": int(files),
            "ranks": int(np.count_nonzero(costs)),
        }
        return float(costs.max()), figures, where

    def _fault(
        self,
        kind: str,
        mask: Array,
        share: Array | float,
        least: int,
        what: str,
        advice: str,
        **more: float,
    ) -> Fault | None:
        """`share` is the part of each masked request's time that the fault is blamed for."""
        count = np.count_nonzero(mask)
        weighed = self._weigh(np.flatnonzero(mask), share) if count >= max(least, 1) else None
        if weighed is None:
            return None
        stake, figures, where = weighed
        summary = f"{count:,} of {plural(len(mask), 'request')} {what}, {where}."
        return Fault(kind, stake, summary, advice, figures | more, mask)

    def small(self) -> Fault | None:
        mask = (self.length < self.limits.small) & (self.length > 0)
        mean = (self.length * mask).sum() / max(np.count_nonzero(mask), 1)
        return self._fault(
            "small requests",
            mask,
            1.0,
            self.limits.min_requests,
            f"are under {size(self.limits.small)} ({size(mean)} on average)",
            "Buffer or batch them into requests of 1 MiB or more, or let collective MPI-IO do so.",
            mean_size=float(mean),
        )

    @cached
    def stripes(self) -> tuple[Array, Array] | None:
        known, assumed = self.requests.stripes(), self.limits.stripe_size
        if not assumed:
            return known
        stripe, count = known or (
            np.zeros(len(self.length), np.int64),
            np.zeros(len(self.length), np.int32),
        )
        return np.where(stripe > 0, stripe, assumed), np.where(stripe > 0, count, 2)

    def misaligned(self) -> Fault | None:
        if self.stripes is None:
            return None
        stripe, count = self.stripes
        offset = self.requests["offset"]
        mask = (count > 1) & (self.length >= self.limits.small) & (offset >= 0)
        stripe, length = stripe[mask], self.length[mask]
        whole, rest = np.divmod(length - 1, stripe)
        spills = offset[mask] % stripe + rest >= stripe
        mask[mask] = spills
        return self._fault(
            "misaligned",
            mask,
            1 / (whole[spills] + 2),
            self.limits.min_requests // 10,
            "touch one more stripe than their size needs",
            "Start requests at multiples of the stripe size: pad the header, or set HDF5's "
            "alignment or MPI-IO's striping_unit to it.",
        )

    def random(self) -> Fault | None:
        stream, pattern = patterns(self.requests)
        mask = pattern >= FORWARD
        if np.count_nonzero(mask) < self.limits.min_requests:
            return None
        streams = int(stream.max()) + 1
        jumps, back = (add_up(stream, each, streams) for each in (mask, pattern == BACKWARD))
        # Skipping forward is no random access, and neither are a few jumps between long runs.
        is_random = (
            (jumps >= 8) & (2 * jumps >= add_up(stream, None, streams)) & (4 * back >= jumps)
        )
        mask &= is_random[stream] & (self.length < _SEEK_MATTERS)
        if 100 * np.count_nonzero(mask & self.rereads) > 99 * np.count_nonzero(mask):
            return None  # the cure is not to read them again, in whatever order
        return self._fault(
            "random access",
            mask,
            1.0,
            self.limits.min_requests,
            "jump back and forth without a pattern",
            "Sort the requests by offset, or move larger blocks and pick from them in memory.",
        )

    @cached
    def overlaps(self) -> tuple[Array, Array]:
        """Each request's bytes that another of its op covers too, and what it shares."""
        requests = self.requests
        file = self.file if self.cohort is None else group(self.cohort, self.file)[0]
        member = file * np.int32(2) + requests["op"]
        member[(requests["offset"] < 0) | (self.length <= 0)] = -1
        stripe = None if self.stripes is None else self.stripes[0]
        extents = (
            requests["offset"],
            self.length,
            requests.process,
            requests["start"],
            requests["end"],
        )
        return _core.sweep_offsets(
            member, order_within(member, requests["offset"]), *extents, stripe, _LOCK_MEMORY, cpus()
        )

    @cached
    def rereads(self) -> Array:
        op = self.requests["op"]
        mask = (self.overlaps[0] > 0) & (op == READ)
        if not mask.any():
            return mask
        # What is written about as much as it is read holds new bytes each time. A file's small
        # requests are judged apart, since they are often its metadata.
        part = self.file * np.int32(2) + (self.length < self.limits.small)
        moved = add_up(part * np.int32(2) + op, self.length, 4 * self.files).reshape(-1, 2)
        return mask & (4 * moved[:, WRITE] < 3 * moved[:, READ])[part]

    def repeated(self) -> Fault | None:
        mask, repeated = self.rereads, self.overlaps[0]
        total = int(repeated[mask].sum())
        return self._fault(
            "repeated reads",
            mask,
            repeated[mask] / self.length[mask],
            1,
            f"read {size(total)} that other requests read too",
            "Read the data once: keep it in memory, or let one rank read and broadcast it.",
            repeated_bytes=total,
        )

    def shared_stripes(self) -> Fault | None:
        if self.stripes is None:
            return None
        mask = (self.overlaps[1] == _SHARES_STRIPE) & (self.requests["op"] == WRITE)
        # A long write holds the contested lock for its first or last stripe alone.
        share = np.minimum(self.stripes[0][mask] / self.length[mask], 1.0)
        return self._fault(
            "shared stripes",
            mask,
            share,
            self.limits.min_requests // 10,
            "write a stripe that another rank writes at about the same time",
            "Give each rank whole stripes, or write collectively, so that ranks stop passing "
            "Lustre's locks back and forth.",
        )

    def overlapping(self) -> Fault | None:
        return self._fault(
            "overlapping writes",
            (self.overlaps[1] >= _SHARES_BYTES) & (self.requests["op"] == WRITE),
            1.0,
            2,
            "write bytes that another rank writes too",
            "Let one rank write them. Unless the ranks take turns, the content depends on "
            "which comes last.",
        )

    def _name(self, process: int) -> str:
        levels = self.requests.levels
        source = f" of {shorten(levels['source'][process], 50)}" if "source" in levels else ""
        return f"Rank {levels['rank'][process]}{source}"

    def _company(self, process: int) -> tuple[Array, int]:
        """The processes that ran at the same time as one, and their number with the idle ones."""
        count = self.requests.process_count
        if self.cohort is None:
            return np.ones(count, bool), self.ranks
        cohorts = largest(self.requests.process, self.cohort, count)
        return cohorts == cohorts[process], int(np.count_nonzero(cohorts == cohorts[process]))

    def _of_processes(
        self, kind: str, who: Array, stake: float, summary: str, advice: str, **figures: float
    ) -> Fault | None:
        if stake < self.floor or stake <= 0:
            return None
        figures = {
            "rank": int(self.requests.levels["rank"][who[0]]),
            "time": float(self.time_of[who[0]]),
            **figures,
        }
        return Fault(kind, stake, summary, advice, figures, np.isin(self.requests.process, who))

    def _single_rank(self, moved: Array) -> Fault | None:
        company, ranks = self._company(int(moved.argmax()))
        order = np.argsort(-moved * company, kind="stable")
        total = int(moved[company].sum())
        doers = order[: np.searchsorted(np.cumsum(moved[order]), 0.9 * total) + 1]
        # An aggregator for each node is normal, and few nodes hold more than 256 ranks.
        if ranks < 2 or total <= 0 or (len(doers) > 1 and 256 * len(doers) > ranks):
            return None
        time, part = float(self.time_of[doers].max()), int(moved[doers].sum())
        who = self._name(doers[0]) + (f" and {len(doers) - 1} more" if len(doers) > 1 else "")
        return self._of_processes(
            "single rank",
            doers,
            time * (1 - len(doers) / ranks),
            f"{who} of {ranks:,} moved {part / total:.0%} of the bytes: "
            f"{size(part)} in {seconds(time)}.",
            "Let each rank move its own part; with collective MPI-IO, raise cb_nodes.",
            bytes=part,
        )

    def uneven(self) -> Fault | None:
        requests, slowest = self.requests, int(self.time_of.argmax())
        moved = add_up(requests.process, self.length, requests.process_count)
        others = self._company(slowest)[0] & (np.arange(len(moved)) != slowest)
        if (single := self._single_rank(moved)) or not others.any():
            return single
        # Ranks that hardly take part, such as those that do not aggregate, are no measure.
        peers = others & (100 * moved >= moved[slowest])
        peers = peers if peers.any() else others
        time, usual = float(self.time_of[slowest]), float(np.median(self.time_of[peers]))
        usual_bytes, count = (
            float(np.median(moved[peers])),
            np.count_nonzero(requests.process == slowest),
        )
        # A few slow requests happen by chance, unless they are very slow.
        is_chance = time - usual < 1 and count < self.limits.min_requests // 10
        if time < self.limits.imbalance * usual or is_chance:
            return None
        return self._of_processes(
            "straggler",
            np.array([slowest]),
            time - usual,
            f"{self._name(slowest)} spends {seconds(time)} on {size(moved[slowest])}; "
            f"the median rank spends {seconds(usual)} on {size(usual_bytes)}.",
            "Share the data out evenly, since the other ranks wait for this one."
            if moved[slowest] >= 1.5 * usual_bytes
            else "It has no more data than the others, so look at its host, its OSTs and the "
            "locks it waits for.",
            bytes=int(moved[slowest]),
            median_time=usual,
            median_bytes=usual_bytes,
        )

    def _ost_parts(self) -> Iterator[tuple[Array, Array, Array]]:
        """Time spent on small requests is their own fault, and not that of the OST."""
        for request, ost, moved in self.requests.ost_parts():
            large = self.length[request] >= self.limits.small
            yield (
                (request, ost, moved) if large.all() else (request[large], ost[large], moved[large])
            )

    def _ost_totals(self) -> tuple[Array, Array, Array]:
        """The OSTs, their bytes, and their shares of the requests' time."""
        parts = []
        for request, ost, moved in self._ost_parts():
            member, firsts = group(ost)
            time = self.requests.seconds[request] * ratio(moved, self.length[request])
            parts.append(
                (ost[firsts], add_up(member, moved, len(firsts)), add_up(member, time, len(firsts)))
            )
        if not parts:
            return np.empty(0, int), np.empty(0, int), np.empty(0)
        ost, moved, time = map(np.concatenate, zip(*parts))
        member, firsts = group(ost)
        return ost[firsts], add_up(member, moved, len(firsts)), add_up(member, time, len(firsts))

    def overloaded(self) -> Fault | None:
        osts, moved, time = self._ost_totals()
        if len(osts) == 0:
            return None
        hot = int(time.argmax())
        others = np.arange(len(osts)) != hot
        usual_bytes, usual = (
            float(np.median(each[others])) if others.any() else 0.0 for each in (moved, time)
        )
        if time[hot] <= self.limits.imbalance * usual or moved[hot] < max(
            usual_bytes / 2, 16 << 20
        ):
            return None
        mask, share = np.zeros(len(self.length), bool), np.zeros(len(self.length))
        for request, ost, part in self._ost_parts():
            request, part = request[ost == osts[hot]], part[ost == osts[hot]]
            mask[request] = True
            np.add.at(share, request, ratio(part, self.length[request]))
        is_slow = moved[hot] < self.limits.imbalance * usual_bytes
        # One process cannot overload an OST.
        if (
            not is_slow
            and np.count_nonzero(
                add_up(self.requests.process[mask], None, self.requests.process_count)
            )
            < 2
        ):
            return None
        against = (
            f"; the median OST has {size(usual_bytes)} in {seconds(usual)}"
            if others.any()
            else ", the only one used"
        )
        return self._fault(
            "overloaded OST",
            mask,
            share[mask] * (1 - usual / time[hot]),
            self.limits.min_requests // 10,
            f"go to OST {osts[hot]} ({size(moved[hot])} in {seconds(time[hot])}{against})",
            "It is slow for its load: tell the file system's administrators, or stripe around it."
            if is_slow
            else "Spread the load: stripe the files over more OSTs, with lfs setstripe -c.",
            ost=int(osts[hot]),
            ost_bytes=int(moved[hot]),
            median_ost_bytes=usual_bytes,
        )


def find(requests: Requests, limits: Thresholds) -> list[Fault]:
    """The faults in the requests of one module, the costliest first."""
    if len(requests) == 0:
        return []
    ranks, run_time = 0, 0.0
    # The job's size and length say nothing about a part that the user has picked.
    if not requests.is_selection and len(requests.jobs) == 1:
        ranks, run_time = requests.job.ranks or 0, requests.job.run_time or 0.0
    inspection = Inspection(requests, limits, ranks, run_time, requests.cohorts())
    return sorted(inspection.faults(), key=lambda fault: -fault.seconds)
