"""The findings on a run's I/O: Darshan's with their code, and those that the samples add."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ....base.arrays import Array, add_up, group
from ....base.text import plural, seconds, shorten, size
from ...darshan.findings.advice import advice_for
from ...darshan.findings.result import Finding, Findings, ranked
from ...darshan.findings.weighing import IOFault, Place, Thresholds, Way
from ...darshan.modules import OPS, READ, WRITE
from ...regions.fitting import OWN_WRITES
from ...stacks.model import Stacks
from ...stacks.usage import is_compiled
from ..model import Recorded
from .blame import Witnesses, regions_of_samples, with_origins
from .code import lines_of
from .missed import missed
from .traffic import BYTES, CALLS, Traffic

_SLOW_RATE = 30 << 20  # bytes a second: a fraction of what one disk gives
_UNBUFFERED = 2 << 10  # bytes: Python's buffers pass on more at a time
_LEAST_CALL = 2e-7  # seconds: no call that reads or writes is quicker
_EXPLAINS = 0.05  # a line with this share of a finding of Darshan's is named there
_SLOW = ("slow reading", "slow writing")
_ON_SLOW = "Look for a busy or distant file system, and keep the file on storage local to the node."
_JUDGED = "Samples judge only blocked threads, and Python's calls such as read and write."
_NO_CLOCK = (
    "Without a file of regions, a process's samples and requests may be milliseconds apart, so "
    "short requests may have the wrong code."
)


def _advice(kind: str) -> str:
    place = Place(0, "", WRITE, Way.ALONE)
    return advice_for(
        IOFault(kind=kind, seconds=0, summary="", figures={}, mask=np.zeros(0), place=place)
    )


class _Lines:
    """Judges each line of code by the bytes, calls and seconds of its samples."""

    def __init__(
        self, recorded: Recorded, traffic: Traffic, limits: Thresholds, known: list[Finding]
    ) -> None:
        self.recorded, self.traffic, self.limits = recorded, traffic, limits
        stacks = self.stacks = traffic.stacks
        places = stacks.frames.values(["function", "file", "line"], stacks.answerable)
        named = {(c.file, c.line) for each in known for c in each.code if c.share >= _EXPLAINS}
        self.is_new = np.array([each not in named for each in zip(places["file"], places["line"])])
        columns = [stacks.frames.columns[name][stacks.answerable] for name in places]
        self.function, self.line = group(*columns[:2])[0], group(*columns)[0]
        self.calls = [stacks.by_site(stacks.details.columns[name]) for name in CALLS]
        self.is_sync = stacks.sites.matches("call", "(?i)sync$") & (traffic.op == WRITE)
        span = float(np.ptp(stacks["start"]))
        busy = self._longest(traffic.op >= 0)
        self.floor = max(limits.min_seconds, limits.min_share * busy, limits.min_share / 10 * span)

    def _longest(self, sites: Array) -> float:
        """The seconds of the thread that spent most at some sites."""
        stacks = self.stacks
        rows = np.flatnonzero(sites[stacks.site])
        lane, firsts = group(*(stacks[key][rows] for key in ("rank", "pid", "thread")))
        return float(add_up(lane, stacks["time"][rows], len(firsts)).max(initial=0))

    def _finding(
        self, kind: str, sites: Array, what: str, advice: str, figures: dict[str, float]
    ) -> Iterator[Finding]:
        """A finding, if the sites cost enough. `what` begins its summary."""
        stacks, time = self.stacks, self.traffic.time * sites
        if not time.any() or (stake := self._longest(sites)) < self.floor:
            return
        files = Counter[str]()
        for path, spent in zip(
            stacks.sites.values(["path"], np.flatnonzero(time))["path"], time[time > 0]
        ):
            files[path] += spent
        del files[""]
        where = f", in {shorten(files.most_common(1)[0][0], 60)}" if files else ""
        if len(files) > 1:
            where += f" and {plural(len(files) - 1, 'other file')}"
        mask = sites[stacks.site]
        yield Finding(
            kind=kind,
            seconds=stake,
            summary=f"{what} {seconds(time.sum())} in all{where}.",
            advice=advice,
            figures=figures | {"time": float(time.sum())},
            partial=False,
            code=lines_of(stacks, time),
            regions=regions_of_samples(self.recorded, stacks, np.flatnonzero(mask)),
            _trace=self.recorded.stacks,
            _mask=mask,
        )

    def _small(self, op: int) -> Array:
        """The sites of small requests. A running thread may only be filling a buffer."""
        traffic = self.traffic
        sites = (traffic.op == op) & ~self.is_sync
        calls, moved = (
            _sums(self.line, each * sites) for each in (self.calls[op], traffic.moved[op])
        )
        is_direct = traffic.is_blocked | self.stacks.sites.matches("call", r"^os\.")
        limit = np.where(is_direct, self.limits.small, min(self.limits.small, _UNBUFFERED))
        return sites & self.is_new & (moved < limit * calls)

    def _slow(self, op: int, sites: Array) -> Iterator[Finding]:
        """Blocked threads of functions with a low rate. A sync is for all that was written."""
        traffic = self.traffic
        time, moved = traffic.time * (traffic.op == op), traffic.moved[op]
        is_slow = _sums(self.function, moved) < _SLOW_RATE * _sums(self.function, time)
        is_slow[self.is_sync] &= moved.sum() < _SLOW_RATE * time.sum()
        sites = sites & is_slow & traffic.is_blocked & (traffic.op == op)
        amount = int(moved[np.isin(self.function, self.function[sites])].sum())
        syncs = 2 * time[sites & self.is_sync].sum() > time[sites].sum()
        what = f"Code that {OPS[op]}s {size(amount)} waits for {'syncs' if syncs else 'storage'}"
        advice = _advice("fsync") if syncs else _ON_SLOW
        return self._finding(_SLOW[op], sites, what, advice, {"bytes": amount})

    def findings(self) -> list[Finding]:
        small = [self._small(op) for op in (READ, WRITE)]
        calls = int(sum(each[sites].sum() for each, sites in zip(self.calls, small)))
        moved = int(sum(each[sites].sum() for each, sites in zip(self.traffic.moved, small)))
        found, rest = list[Finding](), self.is_new
        if calls >= max(self.limits.min_requests, 1):
            kind, sites = "small requests", small[READ] | small[WRITE]
            what = f"At least {plural(calls, 'request')} of about {size(moved / calls)} take"
            figures: dict[str, float] = {"requests": calls, "bytes": moved}
            found += self._finding(kind, sites, what, _advice(kind), figures)
            rest = rest & ~sites
        return [*found, *self._slow(READ, rest), *self._slow(WRITE, rest)]


def _small_in_program(recorded: Recorded, stacks: Stacks, limits: Thresholds) -> list[Finding]:
    """The samples of a program that is not Python count its calls, but do not time them."""
    calls, moved = np.zeros((2, len(stacks)), np.int64)
    for of_calls, of_bytes in zip(CALLS, BYTES):
        made, its_bytes = stacks.details.columns[of_calls].astype(np.int64), stacks[of_bytes]
        is_small = its_bytes < min(limits.small, _UNBUFFERED) * made
        calls += made * is_small
        moved += its_bytes * is_small
    lane, firsts = stacks.lanes
    cost = np.minimum(calls * _LEAST_CALL, stacks["time"])
    stake, count = float(add_up(lane, cost, len(firsts)).max()), int(calls.sum())
    floor = max(limits.min_seconds, limits.min_share / 10 * float(np.ptp(stacks["start"])))
    if count < max(limits.min_requests, 1) or stake < floor:
        return []
    kind, mean = "small requests", size(moved.sum() / count)
    found = Finding(
        kind=kind,
        seconds=stake,
        summary=f"{plural(count, 'request')} of about {mean} take at least {seconds(cost.sum())}, "
        "on files or pipes. --darshan names the files and measures the time.",
        advice=_advice(kind),
        figures={"requests": count, "bytes": int(moved.sum())},
        partial=False,
        _trace=recorded.stacks,
        _mask=calls > 0,
    )
    return [found]


def _sums(member: Array, values: Array) -> Array:
    """At each site, the sum of the values in its group."""
    return add_up(member, values, len(member))[member]


def _about_samples(recorded: Recorded, traffic: Traffic) -> list[str]:
    lacking, line, sentences = missed(recorded, traffic), traffic.mapped(), []
    if recorded.io is None or lacking:
        sentences.append(f"The kernel counts {traffic.totals()}{traffic.apart()}.")
        sentences.append(_JUDGED)
    if lacking:
        sentences.append(f"Darshan missed {lacking}.")
    return [*sentences, f"Mapped files are unseen{f', as in {line}' if line else ''}."]


def io_findings(recorded: Recorded, limits: Thresholds) -> Findings:
    of_log = Findings() if recorded.io is None else recorded.io.findings(**vars(limits))
    examined = [of_log.examined or f"Darshan's view of the I/O was {recorded.why_absent('io')}."]
    traffic = Traffic(stacks) if (stacks := recorded.stack_samples) else None
    witnesses = Witnesses(recorded, traffic) if traffic and of_log else None
    # The log of a child is no rank's, and a parent or another command need not do as much.
    unlike = ("straggler", "single rank") if len(recorded.logged) > len(recorded.processes) else ()
    found = [with_origins(each, recorded, witnesses) for each in of_log if each.kind not in unlike]
    if traffic is not None:
        without_code = {each.kind for each in found if not each.code}
        added = _Lines(recorded, traffic, limits, found).findings()
        is_unjudged = recorded.io is None and all(each.kind != "small requests" for each in added)
        if is_unjudged and is_compiled(traffic.stacks):
            added += _small_in_program(recorded, traffic.stacks, limits)
        found += [each for each in added if each.kind not in without_code]
        examined += _about_samples(recorded, traffic)
        clock = recorded.clock if of_log else None
        if of_log and (clock is None or (clock.fitted.method != OWN_WRITES).any()):
            examined.append(_NO_CLOCK)
    return ranked(found, examined, partial=of_log.partial, coverage=of_log.coverage)
