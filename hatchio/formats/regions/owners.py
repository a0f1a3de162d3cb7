"""The processes that regions belong to."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ... import _core
from ...base.arrays import Array, nesting_order, run_starts
from .model import Regions

_MOST_NAMED = 6


class Owners:
    """A number for each process: first the ranks, and then their children.

    A selection numbers them as its whole trace does.
    """

    def __init__(self, regions: Regions) -> None:
        if regions.is_labelled:
            raise ValueError(
                "I/O and memory join the regions of one run. Read each labelled run by itself, "
                "and subtract their GraphFrames"
            )
        rank = (regions if regions.whole is None else regions.whole)["rank"]
        recorded = [each.rank for each in regions.recordings]
        self.ranks: list[int] = sorted({*rank[run_starts(rank)].tolist(), *recorded})
        self.of_rank = {each: owner for owner, each in enumerate(self.ranks)}
        self.rank_of = list(self.ranks)
        self.of_recording = []
        for each in regions.recordings:
            if each.is_child and "source" in regions.columns:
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
        """The owner of each stay, in the trace or in a selection of it."""
        if "source" in regions.columns:
            return np.array(self.of_recording, np.int32)[regions["source"]]
        return np.searchsorted(self.ranks, regions["rank"]).astype(np.int32)

    def lines(self, regions: Regions) -> _core.Lines:
        """Which of these stays each owner was in at each moment."""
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
