"""The mount and the kind of file system that each record's file lies on."""

from __future__ import annotations

import re

import numpy as np

from ...base.arrays import Array, group
from ...table.labels import Labels, pack
from ..darshan.job import mounts_in
from .model import Counters

UNKNOWN = "(unknown)"


def _labels(codes: dict[str, int]) -> Labels:
    return Labels(pack(name.encode() for name in codes))


def mounts_of(counters: Counters) -> dict[str, tuple[Array, Labels]]:
    """Codes for each row, and their labels, under "mount" and "file_system".

    As in Darshan's own tools, a file's mount is the longest that its name starts with.
    """
    logs = counters.logs
    text = logs.facts["text"][counters.log]
    member, firsts = group(text, counters["file"])
    names = counters.files.array[counters["file"][firsts]].tolist()
    mounts: dict[str, int] = {}
    kinds: dict[str, int] = {}
    codes = np.zeros((2, len(firsts)), np.int32)
    current = None
    for i, (code, name) in enumerate(zip(text[firsts].tolist(), names)):
        if code != current:
            current, table = code, dict(reversed(mounts_in(logs.raw_texts[code])))
            longest_first = sorted(filter(None, table), key=len, reverse=True)
            finder = re.compile("|".join(map(re.escape, longest_first)))
        found = finder.match(name)
        mount = found[0] if found and found[0] else UNKNOWN
        codes[0, i] = mounts.setdefault(mount, len(mounts))
        codes[1, i] = kinds.setdefault(table.get(mount, UNKNOWN), len(kinds))
    return {
        "mount": (codes[0][member], _labels(mounts)),
        "file_system": (codes[1][member], _labels(kinds)),
    }
