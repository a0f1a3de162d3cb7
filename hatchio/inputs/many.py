"""The one driver for many files: it opens each input of a listing and reads them in parallel."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from .. import _core
from ..base.arrays import cpus
from ..base.errors import FormatError
from ..base.notes import Note, merge
from ..table.model import Model
from .listing import Entry, Listing
from .opening import Input, Options, opened
from .progress import Progress

_MOST_WORKERS = 16


class Part(Protocol):
    """What a reader makes of one input: usually its model."""

    notes: list[Note]


P = TypeVar("P", bound=Part)
Reader = Callable[[Input, Options], P]
Failure = FormatError | OSError
Excuse = Callable[[Entry, Failure], bool]


@dataclasses.dataclass
class Parts(Generic[P]):
    """The inputs that could be read, with a result and perhaps a rank for each.

    `about_listing` are the notes on the files that were left out or given twice.
    """

    results: list[P]
    entries: list[Entry]
    ranks: list[int] | None
    about_listing: list[Note]

    @property
    def is_labelled(self) -> bool:
        return self.entries[0].label is not None

    @property
    def sources(self) -> list[str]:
        return [entry.source for entry in self.entries]

    @property
    def notes(self) -> list[Note]:
        """All of them, each with its paths."""
        own = zip(self.entries, self.results)
        named = [note.about(entry.name) for entry, result in own for note in result.notes]
        return [*merge(self.about_listing), *merge(named)]


class _Cancelled(Exception):
    pass


def skipped(failure: Failure) -> Note:
    return Note(f"{failure} (the file was skipped)", lost=True)


def _read_one(entry: Entry, reader: Reader[P], options: Options, show: bool) -> P:
    with opened(entry.file, entry.kind) as source:
        bar = Progress(source.size, "B", show)
        try:
            return reader(source, dataclasses.replace(options, progress=bar.reach))
        finally:
            bar.close()


def read_several(
    entries: list[Entry], reader: Reader[P], options: Options, show: bool, excuse: Excuse | None
) -> list[P | Failure]:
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

    bar = Progress(len(entries), "file", show)
    pool = ThreadPoolExecutor(workers)
    outcomes: list[P | Failure] = []
    try:
        for outcome in pool.map(read, entries):
            outcomes.append(outcome)
            bar.reach(len(outcomes))
        return outcomes
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
        bar.close()


def read_parts(
    listing: Listing,
    reader: Reader[P],
    options: Options,
    show: bool,
    *,
    excuse: Excuse | None = None,
) -> Parts[P]:
    """Read every input. With ``errors="skip"``, or an `excuse`, one that fails becomes a note.

    If none can be read, the first one's error is raised.
    """
    entries, ranks = listing.entries, listing.ranks()
    if len(entries) == 1:
        outcomes: list[P | Failure] = [_read_one(entries[0], reader, options, show)]
    else:
        outcomes = read_several(entries, reader, options, show, excuse)
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    if len(failures) == len(outcomes):
        raise failures[0]
    kept = [i for i, outcome in enumerate(outcomes) if not isinstance(outcome, Failure)]
    return Parts(
        results=[outcome for outcome in outcomes if not isinstance(outcome, Failure)],
        entries=[entries[i] for i in kept],
        ranks=None if ranks is None else [ranks[i] for i in kept],
        about_listing=[*listing.notes, *map(skipped, failures)],
    )
