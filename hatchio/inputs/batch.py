"""Many small files in one call of the engine, so that none of them costs Python's time.

The engine takes files that are plain, small and sound, and stops before any other. That one goes to
the driver in ``many``, which knows compression, errors and skipping. The engine goes on after it.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..base.notes import Note, merge
from .listing import Entry, Listing
from .many import Failure, Part, Parts, Reader, read_parts, read_several, skipped
from .opening import Options
from .progress import Progress

P = TypeVar("P", bound=Part)

#: Given paths, their entries and options: how many of the paths it took, from the first, and one
#: result for all of those, or None for none. That result's notes must name their files.
BatchReader = Callable[[list[bytes], list[Entry], Options], tuple[int, P | None]]

_MOST_FILES = 1 << 14  # in one call
_FEWEST_FILES = 64


@dataclasses.dataclass
class Batches(Parts[P]):
    """Each result holds the next `counts` of the entries."""

    counts: list[int]

    def with_entries(self) -> Iterator[tuple[P, list[Entry]]]:
        first = 0
        for result, count in zip(self.results, self.counts):
            yield result, self.entries[first : first + count]
            first += count

    @property
    def notes(self) -> list[Note]:
        named = [
            note if note.paths else note.about(entries[0].name)
            for result, entries in self.with_entries()
            for note in result.notes
        ]
        return [*merge(self.about_listing), *merge(named)]


def _in_batches(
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


def read_batches(
    listing: Listing,
    batch: BatchReader[P],
    reader: Reader[P],
    options: Options,
    show: bool,
    *,
    with_ranks: bool = True,
) -> Batches[P]:
    """As ``read_parts``, with `batch` for the inputs that it takes and `reader` for the rest."""
    entries = listing.entries
    if len(entries) == 1:
        parts = read_parts(listing, reader, options, show)
        return Batches(**vars(parts), counts=[1])
    results, left = _in_batches(entries, batch, options, show)
    failures: list[Failure] = []
    outcomes = read_several([entries[i] for i in left], reader, options, show, None) if left else []
    for i, outcome in zip(left, outcomes):
        if isinstance(outcome, Failure):
            failures.append(outcome)
        else:
            results[range(i, i + 1)] = outcome
    if not results:
        raise failures[0]
    ranks = listing.ranks() if with_ranks else None
    ranges = sorted(results, key=lambda each: each.start)
    kept = [i for each in ranges for i in each]
    return Batches(
        results=[results[each] for each in ranges],
        entries=[entries[i] for i in kept],
        ranks=None if ranks is None else [ranks[i] for i in kept],
        about_listing=[*listing.notes, *map(skipped, failures)],
        counts=list(map(len, ranges)),
    )
