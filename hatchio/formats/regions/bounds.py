"""What the recorder's own writes tell of Darshan's clock.

Darshan times each of them from inside the recorder's own two readings, which bounds the offset on
both sides. The name of the file also tells whose regions a process of the trace goes with.
"""

from __future__ import annotations

import os
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, largest
from ..dxt.model import Requests
from .model import Recording

_OFFSET_BITS = 40
_CONTRADICTION = 1e-4  # bounds that cross by more are of a clock that was set during the run
_LONGEST_WAIT = 0.1  # between the recorder's reading and Darshan's, where no later reading exists


class Bounds(NamedTuple):
    """For each process of a trace: its offset's range or NaN, and its recording or -1."""

    low: Array
    high: Array
    recording: Array


def _recording_of_files(requests: Requests, recordings: list[Recording]) -> Array:
    of_name = {os.path.basename(each.name): i for i, each in enumerate(recordings)}
    # A file that was compressed since is still the same.
    of_name |= {name.partition(".regions.")[0] + ".regions": i for name, i in of_name.items()}
    names = requests.table.labels["file"].names
    return np.array([of_name.get(name.rpartition("/")[2], -1) for name in names], np.int64)


def bounds_of(
    requests: Requests, recordings: list[Recording], base: float, rounding: Array
) -> Bounds:
    """`base` is added to the times of the requests, and `rounding` is that of each process's."""
    count = requests.process_count
    bounds = Bounds(np.full(count, np.nan), np.full(count, np.nan), np.full(count, -1))
    own = requests.own_writes() if recordings else None
    if own is None:
        return bounds
    rows = np.flatnonzero(own)
    recording = _recording_of_files(requests, recordings)[requests["file"][rows]]
    rows, recording = rows[recording >= 0], recording[recording >= 0]
    bounds.recording[requests.process[rows]] = recording

    known = np.concatenate(
        [(i << _OFFSET_BITS) + each.write_offset for i, each in enumerate(recordings)]
    )
    seen = (recording << _OFFSET_BITS) + requests["offset"][rows]
    write = np.minimum(np.searchsorted(known, seen), len(known) - 1)
    rows, write = rows[known[write] == seen], write[known[write] == seen]
    began = np.concatenate([each.write_began for each in recordings])[write]
    ended = np.concatenate([each.write_ended for each in recordings])[write]
    process = requests.process[rows]
    low = largest(process, began - base - requests["start"][rows], count) - rounding
    high = rounding - largest(process, requests["end"][rows] + base - ended, count)
    high = np.minimum(high, low + _LONGEST_WAIT)
    agree = np.isfinite(low) & (low <= high + _CONTRADICTION)
    bounds.low[agree] = np.minimum(low, high)[agree]
    bounds.high[agree] = np.maximum(low, high)[agree]
    return bounds
