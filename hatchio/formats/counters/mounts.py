"""The mount and the kind of file system that each record's file lies on."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from operator import itemgetter

import numpy as np

from ...base.arrays import Array, group, run_starts
from ...table.labels import Labels
from ...table.packed import pack
from ..darshan.job import mounts_in, split_off_mounts
from .logs import Logs
from .model import Counters

UNKNOWN = "(unknown)"


def _tables(logs: Logs) -> tuple[Array, list[bytes]]:
    """The number of each log's table of mounts, and their texts. One machine's jobs share one."""
    numbers: dict[bytes, int] = {}
    texts = (split_off_mounts(logs.raw_texts[code])[1] for code in logs.facts["text"].tolist())
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts]), list(numbers)


def _labels(codes: dict[str, int]) -> Labels:
    return Labels(pack(name.encode() for name in codes))


def mounts_of(counters: Counters) -> dict[str, tuple[Array, Labels]]:
    """Codes for each row, and their labels, under "mount" and "file_system".

    As in Darshan's own tools, a file's mount is the longest that its name starts with.
    """
    table_of_log, texts = _tables(counters.logs)
    table, file = table_of_log[counters.log], counters["file"]
    member, firsts = group(table, counters.files.places[file])
    # Within a table the names are sorted, so those under one mount stand together.
    names = counters.files.array[file[firsts]].tolist()
    starts = run_starts(table[firsts]).tolist()
    mounts, kinds = {UNKNOWN: 0}, {UNKNOWN: 0}
    mount_codes, kind_codes = np.zeros((2, len(firsts)), np.int32)
    for start, stop in zip(starts, [*starts[1:], len(firsts)]):
        entries = dict(reversed(mounts_in(texts[table[firsts[start]]])))
        for path in sorted(filter(None, entries), key=len):
            low = bisect_left(names, path, start, stop)
            high = bisect_right(names, path, low, stop, key=itemgetter(slice(len(path))))
            if high > low:
                mount_codes[low:high] = mounts.setdefault(path, len(mounts))
                kind_codes[low:high] = kinds.setdefault(entries[path], len(kinds))
    return {
        "mount": (mount_codes[member], _labels(mounts)),
        "file_system": (kind_codes[member], _labels(kinds)),
    }
