"""Many small files in one call of the engine, so that none of them costs Python's time.

The engine takes files that are plain, small and sound, and stops before any other. That one is left
to the driver in ``many``, which knows compression, errors and skipping.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from .listing import Entry
from .opening import Options
from .progress import Progress

P = TypeVar("P")

#: Given paths, their entries and options: how many of the paths it took, from the first, and one
#: result for all of those, or None for none. That result's notes must name their files.
BatchReader = Callable[[list[bytes], list[Entry], Options], tuple[int, P | None]]

_MOST_FILES = 1 << 14  # in one call
_FEWEST_FILES = 64


def in_batches(
    entries: list[Entry], batch: BatchReader[P], options: Options, show: bool
) -> tuple[dict[range, P], list[int]]:
    """The result for each range of entries that the engine took, and the entries that it left."""
    paths = [entry.engine_path for entry in entries]
    results: dict[range, P] = {}
    left = []
    first, offered = 0, _MOST_FILES
    bar = Progress(len(entries), "file", show)
    options = dataclasses.replace(options, progress=lambda done: bar.reach(first + done))
    try:
        while first < len(entries):
            end = min(first + offered, len(entries))
            taken, result = batch(paths[first:end], entries[first:end], options)
            if result is not None:
                results[range(first, first + taken)] = result
            first += taken
            if first < end:
                left.append(first)
                first += 1
            bar.reach(first)
            offered = min(_FEWEST_FILES + 8 * taken, _MOST_FILES)  # an offer has a cost too
    finally:
        bar.close()
    return results, left
