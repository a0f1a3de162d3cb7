"""Intervals as a format describes them for the Chrome and Pipit writers.

Both need the intervals of a thread to nest, so those that overlap move to further threads.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _core
from ..base.arrays import (
    Array,
    group,
    nesting_order,
    order_within,
    run_lengths,
    run_starts,
    unsort,
)


@dataclass
class Events:
    """Named intervals of time, each in a thread of a process. Times are seconds."""

    process: Array  # the rank, or with many logs the process's number
    titles: dict[int, str]
    thread: Array
    name: Array
    names: Array
    start: Array
    end: Array
    details: dict[str, tuple[Array, Array | None]]  # a column, and its labels if it holds codes
    outermost: Array  # among equal intervals, lower values hold higher ones
    thread_titles: list[str] | None = None  # by the code in `thread`; else tracks are numbered
    track_title: str = "thread"  # what stands before such a number


@dataclass
class Counter:
    """A quantity that each process reads over time, which a viewer draws as a curve."""

    name: str
    unit: str
    process: Array
    time: Array
    value: Array


@dataclass
class Tracks:
    """The intervals track by track, each before those that it holds. Times are nanoseconds."""

    rows: Array
    track: Array  # numbered through all processes
    thread: Array  # numbered within each
    parent: Array
    start: Array
    end: Array


def on_tracks(events: Events) -> Tracks:
    """Put each interval on the first track of its thread on which it nests with the others."""
    start = np.round(events.start * 1e9)
    end = np.maximum(np.round(events.end * 1e9), start)
    lane = group(events.process, events.thread)[0]
    first = np.argsort(events.outermost, kind="stable")
    order = first[nesting_order(lane[first], start[first], end[first])]
    spill, parent = _core.assign_tracks(lane, order, start, end)
    track, heads = group(events.process, spill, lane)
    rows = order[order_within(track[order], np.zeros(len(order), np.int64))]
    place = unsort(rows, np.arange(len(rows)))
    firsts = run_starts(events.process[heads])
    thread = np.arange(len(heads)) - np.repeat(firsts, run_lengths(firsts, len(heads)))
    parents = np.where(parent[rows] < 0, -1, place[parent[rows]])
    return Tracks(
        rows=rows,
        track=track[rows],
        thread=thread[track[rows]],
        parent=parents,
        start=start[rows].astype(np.int64),
        end=end[rows].astype(np.int64),
    )
