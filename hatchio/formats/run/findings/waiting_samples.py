"""What each sample does as far as waiting goes, and a clock on which samples meet."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....base.arrays import Array, add_up
from ....base.objects import cached
from ....table.result import model_of
from ...darshan.findings.result import Finding
from ...darshan.findings.weighing import Thresholds
from ...stacks.model import IMPORTER, RUNNING, Stacks
from ...stacks.result import StackProfile
from .code import lines_of

_MOST_POINTS = 4_000_000
_POINTS_PER_TICK = 4


class Grid:
    """Evenly spaced moments, at which the `rows` of one group are held against each other.

    Each group has moments of its own. Masks and results are of `rows`, or of all the moments.
    """

    def __init__(self, stacks: Stacks, rows: Array, groups: Array | int = 0) -> None:
        start, time = stacks["start"][rows], stacks["time"][rows]
        start, self.groups = start - start.min(), int(np.max(groups)) + 1
        span = float((start + time).max())
        self.step = max(time.mean() / _POINTS_PER_TICK, span * self.groups / _MOST_POINTS, 1e-9)
        each = int(span / self.step) + 2
        self.size, before = each * self.groups, np.int32(each) * groups
        self.first = np.rint(start / self.step).astype(np.int32) + before
        self.last = np.rint((start + time) / self.step).astype(np.int32) + before

    def count(self, mask: Array) -> Array:
        """How many of these samples there are at each moment."""
        begun, ended = (add_up(edge[mask], None, self.size) for edge in (self.first, self.last))
        return np.cumsum(begun - ended)

    def seconds(self, mask: Array, weight: Array) -> Array:
        """The seconds of each of these samples, by a weight of each moment. The others get 0."""
        before = np.append([0.0], np.cumsum(weight * self.step))
        result = np.zeros(len(mask))
        result[mask] = before[self.last[mask]] - before[self.first[mask]]
        return result

    def total(self, moments: Array) -> Array:
        """For each moment, the seconds of these moments in its group."""
        sums = moments.reshape(self.groups, -1).sum(axis=1) * self.step
        return np.repeat(sums, self.size // self.groups)


@dataclass
class Scene:
    """The samples of a run, with what the tests for waiting share."""

    profile: StackProfile
    limits: Thresholds

    @cached
    def stacks(self) -> Stacks:
        return model_of(self.profile)

    def under(self, of_frame: Array) -> Array:
        """For each site, whether one of these frames is on its stack."""
        contexts = self.stacks.contexts.columns
        found, above = np.append(of_frame[contexts["frame"]], False), contexts["parent"]
        while (above >= 0).any():
            found[:-1] |= found[above]
            above = np.append(above, [-1])[above]
        return found[self.stacks.sites.columns["context"]]

    @cached
    def imports(self) -> Array:
        """For each site, whether it is part of an import."""
        return self.under(self.stacks.frames.matches("file", f"^{IMPORTER}"))

    def by_lane(self, of_site: Array) -> Array:
        """The seconds of each lane at these sites."""
        lane, firsts = self.stacks.lanes
        mask = of_site[self.stacks.site]
        return add_up(lane[mask], self.stacks["time"][mask], len(firsts))

    def of_lanes(self, column: str) -> Array:
        return self.stacks[column][self.stacks.lanes[1]]

    @cached
    def rank_of_lane(self) -> Array:
        """Each lane's rank, as a number from 0."""
        return self.stacks.processes.of_row[self.stacks.lanes[1]]

    @cached
    def in_child(self) -> Array:
        """For each lane, whether it is of a process that a rank started."""
        files = self.stacks.recordings.columns
        children = {(r, p) for r, p, up in zip(files["rank"], files["pid"], files["parent"]) if up}
        owners = zip(self.of_lanes("rank"), self.of_lanes("pid"))
        return np.array([each in children for each in owners], bool)

    @cached
    def is_main(self) -> Array:
        """For each lane, whether it is the main thread of its process."""
        return self.stacks.table.take(self.stacks.lanes[1]).matches("thread", "^MainThread")

    def without_cpu(self, rows: Array) -> Array:
        """The seconds for which each of these samples was ready to run, but had no CPU."""
        stacks = self.stacks
        is_ready = (stacks.sites.columns["state"] == RUNNING)[stacks.site[rows]]
        return np.where(is_ready, stacks["time"][rows] - stacks["cpu"][rows], 0.0)

    @cached
    def tick(self) -> float:
        return float(self.stacks["time"].mean())

    def matters(self, lost: float, whole: float, *, may_be_chance: bool = False) -> bool:
        """Whether a loss is large enough, less twice the error that its samples leave."""
        share = self.limits.min_share * (self.limits.imbalance if may_be_chance else 1)
        least = max(self.limits.min_seconds, share * whole)
        return lost > 0 and lost - 2 * (lost * self.tick) ** 0.5 >= least

    def by_site(self, rows: Array, weights: Array) -> Array:
        return add_up(self.stacks.site[rows], weights, len(self.stacks.sites))

    def place(self, rows: Array, weights: Array) -> str:
        """The heaviest line of these samples, such as ```relax` (solver.py:31)``."""
        [line, *_] = lines_of(self.stacks, self.by_site(rows, weights))
        return f"`{line.function}`{str(line).removeprefix(line.function)}"

    def finding(
        self,
        summary: str,
        advice: str,
        figures: dict[str, float],
        *,
        lost: float,
        rows: Array,
        blame: Array,
        waits: Array,
    ) -> Finding:
        """`blame` and `waits` are the seconds for which each of `rows` held up or was held up."""
        mask = np.zeros(len(self.stacks), bool)
        mask[rows] = (blame > 0) | (waits > 0)
        return Finding(
            "waiting",
            lost,
            summary,
            advice,
            figures,
            partial=False,
            code=lines_of(self.stacks, self.by_site(rows, blame)),
            _trace=self.profile,
            _mask=mask,
        )
