"""Many byte strings as the engine holds them: back to back, with an array of where each ends."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import numpy as np

from ..base.arrays import Array

Packed = tuple[bytes, Array]


def pack(strings: Iterable[bytes]) -> Packed:
    strings = list(strings)
    ends = itertools.accumulate(map(len, strings))
    return b"".join(strings), np.fromiter(ends, np.int64, len(strings))


def unpack(packed: Packed) -> list[bytes]:
    data, ends = packed
    stops = ends.tolist()
    return [data[start:stop] for start, stop in zip([0, *stops], stops)]
