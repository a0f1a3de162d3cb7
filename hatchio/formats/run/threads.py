"""The call of a region that a sample's own thread was in.

The regions and the samples number their threads apart. A thread is awake as it enters and leaves a
region, which mostly tells whose regions are whose.
"""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array, order_within, rows_of_each
from ..regions.clock import calls_at
from ..stacks.model import Stacks
from .model import Recorded

_MOST_LANES, _MOST_CALLS = 64, 100
_AWAKE = 0.9  # at so many of a lane's edges


def _is_awake(stacks: Stacks, rows: Array, edges: Array) -> Array:
    """Whether the thread with these samples used a CPU at each moment, or began or ended then."""
    start, time = stacks["start"][rows], stacks["time"][rows]
    is_busy = stacks["cpu"][rows] > 0
    is_busy[[0, -1]] = True
    at = (np.searchsorted(start, edges) - 1).clip(0)
    is_alive = (edges > start[0] - 3 * time[0]) & (edges < start[-1] + 3 * time[-1])
    return is_alive & (is_busy[at] | is_busy[(at - 1).clip(0)])


def _may_own(stacks: Stacks, rows: Array, edges: dict[int, Array]) -> Array:
    """For each lane and each name of a thread in one process, whether the lane may be its own."""
    may = np.zeros((_MOST_LANES, len(stacks.table.labels["thread"])), bool)
    for thread in np.unique(stacks["thread"][rows]):
        own = rows[stacks["thread"][rows] == thread]
        for lane, moments in edges.items():
            may[lane, thread] = _is_awake(stacks, own, moments).mean() >= _AWAKE
    is_sure = may.sum(axis=1) == 1
    may[np.ix_(~is_sure, may[is_sure].any(axis=0))] = False
    return may


def calls_of(recorded: Recorded, row: Array, time: Array, sample: Array | None) -> Array:
    """The innermost call of each row's process at a moment, or -1.

    A call of the thread of that moment's `sample`, if it has one, goes before one that began later.
    """
    regions, stacks = recorded.region_calls, recorded.stack_samples
    assert regions is not None
    owner = recorded.owners[row]
    found = calls_at(regions, owner, time)
    if sample is None or not stacks or not 0 < regions["thread"].max(initial=0) < _MOST_LANES:
        return found
    count, edges = len(regions.owners), np.column_stack([regions["start"], regions["end"]])
    of_samples = recorded.owners[recorded.rows_at(stacks["rank"], stacks["pid"])]
    members = regions.owners.of_rows(regions), of_samples, np.where(sample < 0, -1, owner)
    keys = regions["start"], stacks["start"], time
    parts = (rows_of_each(each, order_within(each, key), count) for each, key in zip(members, keys))
    may = np.zeros((len(time), regions["thread"].max() + 1), bool)
    for calls, rows, asked in zip(*parts):
        lane = regions["thread"][calls]
        if len(asked) and len(lanes := np.unique(lane)) > 1:
            of_lane = {each: edges[calls[lane == each][:_MOST_CALLS]].ravel() for each in lanes}
            thread = stacks["thread"][sample[asked]]
            may[asked] = _may_own(stacks, rows, of_lane).T[thread, : may.shape[1]]
    is_settled = may[np.arange(len(time)), regions["thread"][found]]
    for number in np.flatnonzero(may[~is_settled].any(axis=0)):
        calls = np.flatnonzero(regions["thread"] == number)
        asked = np.flatnonzero(may[:, number] & ~is_settled)
        own = calls_at(regions.take(calls), owner[asked], time[asked])
        found[asked[own >= 0]] = calls[own[own >= 0]]
    return found
