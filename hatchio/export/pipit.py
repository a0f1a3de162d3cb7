"""The CSV that Pipit's ``Trace.from_csv`` reads: a row as each interval begins and as it ends."""

from __future__ import annotations

import re

import numpy as np

from .. import _core
from ..base.arrays import Array, order_within, tree_depths
from ..base.output import Path
from .arrow import Column, TextColumn
from .events import Events, Tracks, on_tracks
from .spreadsheet import as_text, write_csv

# What pandas, and so Pipit, reads as a number, a truth value or a missing value.
_NOT_TEXT = re.compile(
    r"[\d.]+(e[-+]?\d+)?|inf(inity)?|true|false"
    r"|na|nan|null|none|<na>|#?n/a|#na|#n/a n/a|1\.#(ind|qnan)|",
    re.IGNORECASE,
)


def _as_name(name: str) -> str:
    """The name, with an apostrophe in front if Pipit would not read it as that text."""
    bare = name.lstrip("'")
    if bare.startswith(" ") or _NOT_TEXT.fullmatch(bare.strip()):
        return f"'{name}"
    return as_text(name)


def _moments(tracks: Tracks) -> Array:
    """Track by track in order of time: each interval's number, plus their count if it ends."""
    count = len(tracks.rows)
    enter = 2 * np.arange(count) - tree_depths(tracks.parent)[0]
    leave = enter + 2 * _core.subtree_sums(tracks.parent, np.ones(count, np.int64)) - 1
    moments = np.empty(2 * count, np.int64)
    moments[enter], moments[leave] = np.arange(count), np.arange(count, 2 * count)
    return moments


def _strictly_rising(time: Array, track: Array) -> Array:
    """Each time, or one nanosecond after the one before it in its track."""
    steps = np.arange(len(time))
    slack = time - steps
    # Ranks in the order of track and slack rise from track to track, so one maximum serves all.
    order = order_within(track, slack)
    rank = np.empty(len(time), np.int64)
    rank[order] = steps
    return slack[order[np.maximum.accumulate(rank)]] + steps


def write_pipit(events: Events, path: Path) -> None:
    """Write the events. Times are nudged to rise strictly, since Pipit sorts them unstably."""
    tracks = on_tracks(events)
    moments, count = _moments(tracks), len(tracks.rows)
    leaves = moments >= count
    interval = moments - count * leaves
    time = _strictly_rising(np.append(tracks.start, tracks.end)[moments], tracks.track[interval])
    order = np.argsort(time, kind="stable")
    interval = interval[order]
    rows = tracks.rows[interval]
    columns: dict[str, Column] = {
        "Timestamp (ns)": time[order],
        "Event Type": TextColumn(leaves[order].view(np.int8), ["Enter", "Leave"]),
        "Name": TextColumn(events.name[rows], events.names.tolist()),
        "Process": events.process[rows],
        "Thread": tracks.thread[interval],
    }
    for name, (values, labels) in events.details.items():
        columns[name] = (
            values[rows] if labels is None else TextColumn(values[rows], labels.tolist())
        )
    write_csv(columns, path, protect=_as_name)
