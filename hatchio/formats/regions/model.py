"""The calls of regions, and the files that recorded them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, group, largest, nest, nesting_order, run_starts
from ...base.objects import cached
from ...base.storing import NOT_STORED, Storable
from ...table.model import Model
from ...table.selection import Selection, all_of
from ...table.table import Table

_MOST_NAMED = 6


@dataclass
class RegionFile(Storable):
    """One process's file, and when each write to it began and ended."""

    name: str
    rank: int
    pid: int
    is_child: bool
    write_offset: Array
    write_began: Array
    write_ended: Array


@dataclass(eq=False, kw_only=True)
class Regions(Model):
    """The columns of a RegionTrace. Those that come from a DataFrame have no `recordings`."""

    recordings: list[RegionFile] = field(default_factory=list)
    # What the rows were taken from, which a clock is fitted to.
    unfiltered: Regions | None = field(default=None, metadata=NOT_STORED)

    def take(self, rows: Array) -> Self:
        return replace(self, table=self.table.take(rows), unfiltered=self.unfiltered_or_self())

    def unfiltered_or_self(self) -> Regions:
        return replace(self) if self.unfiltered is None else self.unfiltered  # without its cache

    def shift(self) -> Array | float:
        """What ``time=`` and the plot add to each row's times: labelled runs each start at zero."""
        if not (runs := self.processes.runs):
            return 0.0
        every = self.unfiltered_or_self()
        return largest(every["source"], -every["start"], len(runs))[self["source"]]

    def mask(self, selection: Selection) -> Array | None:
        of_processes = super().mask(replace(selection, time=None))
        if selection.time is None:
            return of_processes
        shift = self.shift()
        return all_of(of_processes, selection.overlaps(self["start"] + shift, self["end"] + shift))

    def counted_from(self, origin: float) -> Self:
        """The same moments, on a clock that reads zero at another Unix time."""
        later = self.origin - origin
        times = {name: self[name] + later for name in ("start", "end")}
        recordings = [
            replace(
                each, write_began=each.write_began + later, write_ended=each.write_ended + later
            )
            for each in self.recordings
        ]
        table = Table(self.table.columns | times, self.table.labels)
        return replace(self, table=table, origin=origin, recordings=recordings, unfiltered=None)

    @property
    def process_keys(self) -> list[str]:
        """The columns that tell one rank from all others."""
        return ["source", "rank"] if self.is_labelled else ["rank"]

    @cached
    def owners(self) -> Owners:
        return Owners(self.unfiltered_or_self())

    @cached
    def nested(self) -> tuple[Array, Array]:
        """An order with each call before those inside it, and each one's parent in that order."""
        lane, _ = group(self.processes.of_row, self["thread"])
        # Times taken by other means may be too coarse to tell a parent from its child.
        level = None if self.recordings else self["depth"]
        order, parent, _ = nest(lane, self["start"], self["end"], level)
        return order, parent

    def names_at(self, rows: Array) -> Array:
        """The code of each row's name. Row -1 is the outside, whose code follows all others."""
        outside = np.int32(len(self.table.labels["name"]))
        return np.append(self["name"].astype(np.int32), outside)[rows]

    def own_time_of_names(self) -> Array:
        """For each name, the seconds of its calls that no call inside them took."""
        order, parent = self.nested
        time = (self["end"] - self["start"])[order]
        own = np.maximum(time - add_up(parent, time, len(time)), 0)
        return add_up(self["name"][order], own, len(self.table.labels["name"]))


class Owners:
    """Numbers for the system's processes, which I/O and memory are measured in.

    The ranks come first. Their children follow, which the table shows as threads of their ranks.
    """

    def __init__(self, regions: Regions) -> None:
        if regions.processes.runs:
            raise ValueError(
                "I/O and memory join the regions of one run. Read each labelled run by itself, "
                "and subtract their GraphFrames"
            )
        rank, recorded = regions["rank"], [each.rank for each in regions.recordings]
        self.ranks: list[int] = sorted({*rank[run_starts(rank)].tolist(), *recorded})
        self.of_rank = {each: owner for owner, each in enumerate(self.ranks)}
        self.rank_of = list(self.ranks)
        self.of_recording = []
        for each in regions.recordings:
            if each.is_child and len(recorded) > 1:
                self.of_recording.append(len(self.rank_of))
                self.rank_of.append(each.rank)
            else:
                self.of_recording.append(self.of_rank[each.rank])
        pids = [each.pid for each in regions.recordings]
        are_distinct = len(set(pids)) == len(pids)  # those of several hosts may repeat
        self.of_pid = dict(zip(pids, self.of_recording)) if are_distinct else {}

    def __len__(self) -> int:
        return len(self.rank_of)

    def of_rows(self, regions: Regions) -> Array:
        """The owner of each call, in the trace or in a selection of it."""
        if len(self.of_recording) > 1:
            return np.array(self.of_recording, np.int32)[regions["source"]]
        return np.searchsorted(self.ranks, regions["rank"]).astype(np.int32)

    def lines(self, regions: Regions) -> _core.Lines:
        """Which of these calls each owner was in at each moment."""
        spans = self.of_rows(regions), regions["start"], regions["end"]
        order = nesting_order(*spans)
        if not regions.recordings:  # equal times are common then, and the deeper must win
            order = _deeper_last(order, *spans, regions["depth"])
        return _core.flatten_stays(*spans, order)


def _deeper_last(order: Array, owner: Array, start: Array, end: Array, depth: Array) -> Array:
    starts = start[order]
    tied = np.flatnonzero(starts[1:] == starts[:-1])
    first, second = order[tied], order[tied + 1]
    if ((end[first] == end[second]) & (depth[first] > depth[second])).any():
        return np.lexsort((depth, -end, start, owner))
    return order


def name_ranks(ranks: Iterable[int]) -> str:
    """As in "rank 3" or "ranks 0-2, 7". A long list is cut short."""
    distinct = sorted(set(ranks))
    spans: list[list[int]] = []
    for rank in distinct:
        if spans and spans[-1][1] == rank - 1:
            spans[-1][1] = rank
        else:
            spans.append([rank, rank])
    names = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    if len(names) > _MOST_NAMED:
        return f"{len(distinct):,} ranks ({', '.join(names[:_MOST_NAMED])}, ...)"
    return f"{'rank' if len(distinct) == 1 else 'ranks'} {', '.join(names)}"
