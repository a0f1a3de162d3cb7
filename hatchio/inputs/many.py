"""The one driver for many files: it lists the inputs of a source, and reads them in parallel.

Files that are plain, small and sound go to the engine in batches, so that none costs Python's time.
Each other one is opened here, where compression, errors and skipping are known.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from .. import _core
from ..base.arrays import cpus
from ..base.errors import FormatError
from ..base.notes import Note, merge
from ..base.objects import cached
from ..table.model import Model
from .kinds import READABLE
from .listing import Listing, is_ordinary_file
from .opening import Entry, Input, Options, opened
from .opening import Failure as Failure
from .opening import skipped as skipped
from .progress import Progress

_MOST_WORKERS = 16
_LARGEST_BATCH = 1 << 14
_SMALLEST_BATCH = 64


class HasNotes(Protocol):
    """What a reader makes of one input: usually its model."""

    notes: list[Note]


P = TypeVar("P", bound=HasNotes)
Reader = Callable[[Input, Options], P]
#: Given paths, their entries and options: how many of the paths it took, from the first, and one
#: result for all of those, or None for none. That result's notes must name their files.
BatchReader = Callable[[list[bytes], list[Entry], Options], tuple[int, P | None]]
Excuse = Callable[[Entry, Failure], bool]


class Parts(Generic[P]):
    """What could be read of a listing. Each result holds the entries in one of the `ranges`.

    `about_listing` are the notes on the files that were left out or given twice.
    """

    def __init__(
        self, listing: Listing, results: list[P], ranges: list[range], about_listing: list[Note]
    ) -> None:
        self.listing, self.about_listing = listing, about_listing
        self.results, self.ranges = results, ranges

    @cached
    def entries(self) -> list[Entry]:
        return [self.listing.entries[i] for each in self.ranges for i in each]

    @cached
    def ranks(self) -> list[int] | None:
        ranks = self.listing.ranks()
        return None if ranks is None else [ranks[i] for each in self.ranges for i in each]

    @property
    def is_labelled(self) -> bool:
        return self.listing.is_labelled

    @property
    def sources(self) -> list[str]:
        return [entry.source for entry in self.entries]

    def with_entries(self) -> Iterator[tuple[P, list[Entry]]]:
        for result, each in zip(self.results, self.ranges):
            yield result, self.listing.entries[each.start : each.stop]

    @property
    def notes(self) -> list[Note]:
        """The notes on the listing and on every result, each with its paths."""
        named = [
            note if note.paths else note.about(entries[0].name)
            for result, entries in self.with_entries()
            for note in result.notes
        ]
        return [*merge(self.about_listing), *merge(named)]


def list_inputs(source: Any, kinds: tuple[str, ...] = READABLE) -> Listing:
    """List the inputs of a source. `kinds` chooses among the files of a directory."""
    if isinstance(source, Listing):
        return source
    if is_ordinary_file(source):
        return Listing.of_one(source)
    from .searching import search

    return search(source, kinds)


class _Cancelled(Exception):
    pass


def _read_batches(
    entries: list[Entry], batch: BatchReader[P], options: Options, show: bool
) -> tuple[dict[range, P], list[int]]:
    """The result for each range of entries that the engine took, and the entries that it left."""
    paths = [entry.engine_path for entry in entries]
    results: dict[range, P] = {}
    left = []
    first, offered = 0, _LARGEST_BATCH
    with Progress(len(entries), "file", show) as bar:
        options = dataclasses.replace(options, progress=lambda done: bar.reach(first + done))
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
            # Each path that is offered has a cost, so among odd files the offers shrink.
            offered = min(_SMALLEST_BATCH + 8 * taken, _LARGEST_BATCH)
    return results, left


def _read_several(
    entries: list[Entry], reader: Reader[P], options: Options, show: bool, excuse: Excuse | None
) -> list[P | Failure]:
    import threading
    from concurrent.futures import ThreadPoolExecutor

    cancelled = threading.Event()

    def check(done: int) -> None:
        if cancelled.is_set():
            raise _Cancelled

    threads = options.threads or cpus()
    workers = min(threads, len(entries), _MOST_WORKERS)
    each = dataclasses.replace(options, threads=threads // workers, progress=check)

    def read(entry: Entry) -> P | Failure:
        try:
            with opened(entry.file, entry.kind) as source:
                result = reader(source, each)
        except (FormatError, OSError) as failure:
            if options.errors == "skip" or (excuse is not None and excuse(entry, failure)):
                return failure
            raise
        if isinstance(result, Model):
            for column in result.table.columns.values():
                _core.tighten(column)  # all parts are held at once
        return result

    pool = ThreadPoolExecutor(workers)
    outcomes: list[P | Failure] = []
    try:
        with Progress(len(entries), "file", show) as bar:
            for outcome in pool.map(read, entries):
                outcomes.append(outcome)
                bar.reach(len(outcomes))
        return outcomes
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def read_parts(
    listing: Listing,
    reader: Reader[P],
    options: Options,
    show: bool,
    *,
    batch: BatchReader[P] | None = None,
    excuse: Excuse | None = None,
) -> Parts[P]:
    """Read every input: with `batch` those that it takes, and the rest with `reader`.

    With ``errors="skip"``, or an `excuse`, one that fails becomes a note. If none can be read, the
    first one's error is raised.
    """
    entries = listing.entries
    if len(entries) == 1:
        entry = entries[0]
        with opened(entry.file, entry.kind) as source, Progress(source.size, "B", show) as bar:
            only = reader(source, dataclasses.replace(options, progress=bar.reach))
        return Parts(listing, [only], [range(1)], list(listing.notes))
    results, left = (
        _read_batches(entries, batch, options, show) if batch else ({}, range(len(entries)))
    )
    failures = []
    if left:
        outcomes = _read_several([entries[i] for i in left], reader, options, show, excuse)
        for i, outcome in zip(left, outcomes):
            if isinstance(outcome, Failure):
                failures.append(outcome)
            else:
                results[range(i, i + 1)] = outcome
    if not results:
        raise failures[0]
    ranges = sorted(results, key=lambda each: each.start)
    notes = [*listing.notes, *map(skipped, failures)]
    return Parts(listing, [results[each] for each in ranges], ranges, notes)
