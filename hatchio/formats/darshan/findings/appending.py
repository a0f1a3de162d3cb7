"""The files whose offsets Darshan may have made up.

Darshan does not see O_APPEND. It counts a file's offset from 0 at each open, or from the last seek,
so appends of several processes, or after several opens, seem to write the same bytes.
"""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array, add_up, group, order_within, run_lengths, run_starts
from ..counters import Counters
from ..modules import MPIIO, WRITE
from ..requests import Requests

_CLOCK_ERROR = 0.1  # seconds by which the clocks of a job's ranks may differ


def _opens(requests: Requests, counters: Counters | None) -> Array:
    """How often each file of the trace was opened; infinite where that is not known."""
    labels = requests.table.labels["file"]
    if counters is None or counters.is_selection or counters.ops is not None:
        return np.full(len(labels), np.inf)
    ids, rows = labels.ids, counters.place_of("POSIX")
    member, firsts = group(np.append(ids, counters.files.ids[counters["file"][rows]]).view("i8"))
    opens = add_up(member[len(ids) :], counters["opens"][rows], len(firsts))[member[: len(ids)]]
    return np.where(opens > 0, opens, np.inf)


def may_be_appended(requests: Requests, suspects: Array, counters: Counters | None) -> Array:
    """A mask of the files among the `suspects` to which appending would give such offsets."""
    file, offset, length = requests["file"].astype(np.int32), requests["offset"], requests.moved
    files = len(suspects)
    suspects = suspects & (add_up(file, requests["module"] == MPIIO, files) == 0)
    is_write = suspects[file] & (requests["op"] == WRITE) & (length > 0)
    if not is_write.any():
        return suspects

    # An appender goes back only to 0, and only when it opens the file.
    stream = np.where(is_write, group(requests.process, file)[0], np.int32(-1))
    order = order_within(stream, requests["start"])
    before, after = order[:-1], order[1:]
    goes_back = (stream[before] == stream[after]) & (offset[after] > 0)
    goes_back &= offset[after] < offset[before] + length[before]
    suspects[file[after[goes_back]]] = False
    suspects &= add_up(file, is_write & (offset == 0), files) <= _opens(requests, counters)
    is_write &= suspects[file]
    if not is_write.any():
        return suspects

    # Nor does it get ahead of the file's end.
    order = order_within(np.where(is_write, file, np.int32(-1)), requests["start"])
    file, offset, start = file[order], offset[order], requests["start"][order]
    moment = start + file * (np.ptp(start) + 1)  # the files one after another
    written = np.append(0, np.cumsum(length[order]))
    firsts = run_starts(file)
    base = np.minimum.reduceat(offset, firsts) - written[firsts]
    end = written[np.searchsorted(moment, moment + _CLOCK_ERROR)]
    end += np.repeat(base, run_lengths(firsts, len(order)))
    return suspects & (10 * add_up(file, offset > end, files) <= add_up(file, None, files))
