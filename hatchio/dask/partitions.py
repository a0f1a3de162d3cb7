"""Sharing files out among workers, and gathering what they give."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ..base.errors import DataWarning, FormatError, check_choice, require, warn
from ..base.notes import Note
from ..formats.darshan.request_reader import read_headers, source_of
from ..formats.darshan.triage import in_batches, size_of
from ..inputs.listing import Listing, Source
from ..inputs.many import list_inputs, skipped
from ..inputs.opening import Entry, Options, is_path, opened

if TYPE_CHECKING:
    import pandas as pd


class Share(NamedTuple):
    """What one partition reads: whole files, or a range of one plain text."""

    entries: list[Entry]
    byte_range: tuple[int, int] | None = None


def listed(paths: Source, kinds: tuple[str, ...]) -> Listing:
    """The inputs, with absolute paths for the workers, and named as the user gave them."""
    listing = list_inputs(paths, kinds)
    if not all(is_path(entry.file) for entry in listing.entries):
        raise TypeError("workers need paths, not open files")
    warn(listing.notes)
    entries = [
        Entry(os.path.abspath(os.fsdecode(e.file)), e.kind, label=source_of(e), run=e.run)
        for e in listing.entries
    ]
    return replace(listing, entries=entries)


def of_run(listing: Listing, run: int | str | None) -> list[Entry]:
    """The inputs of the run with this label, or for None all."""
    if run is not None:
        check_choice("run", run, list(dict.fromkeys(e.run or e.source for e in listing.entries)))
    return [entry for entry in listing.entries if run in (None, entry.run or entry.source)]


def batches(entries: Iterable[Entry], size: int) -> list[Share]:
    return list(map(Share, in_batches(entries, size)))


def _is_divisible(entry: Entry, size: int) -> bool:
    """Whether it is a plain text with rows, and too long for one partition."""
    if size_of(entry) <= size:
        return False
    try:
        with opened(entry.file, entry.kind) as source:
            if source.kind != "text" or source.size is None:
                return False
        headers = read_headers(Listing([entry], many=False), Options("skip"))
    except (FormatError, OSError):
        return False  # its worker reports it
    return len(headers.table.labels["file"]) > 0


def pieces(entries: list[Entry], size: int) -> list[Share]:
    """As `batches`, but each long plain text is cut into ranges of `size` bytes."""
    if size < 1:
        raise ValueError(f"partition_size must be at least 1, not {size}")
    shares: list[Share] = []
    for is_divisible, alike in itertools.groupby(entries, lambda each: _is_divisible(each, size)):
        if not is_divisible:
            shares += batches(alike, size)
            continue
        for entry in alike:
            shares += [Share([entry], (at, at + size)) for at in range(0, size_of(entry), size)]
    return shares


def tell_client(notes: Sequence[Note]) -> None:
    """Warn where the user will see it, from a worker too."""
    import dask.distributed

    try:
        dask.distributed.get_worker()
    except ValueError:
        warn(notes)
    else:
        for note in notes:
            dask.distributed.warn(str(note), DataWarning)


def lazy_frame(
    read: Callable[[Share], pd.DataFrame], shares: list[Share], template: pd.DataFrame, errors: str
) -> Any:
    """A Dask DataFrame whose partitions are ``read(share)``, in the columns of `template`."""
    frames, dask = require("dask.dataframe", "dask"), require("dask", "dask")
    require("distributed", "dask")

    def partition(share: Share) -> pd.DataFrame:
        try:
            return read(share)[list(template.columns)]
        except (FormatError, OSError) as failure:
            # A part of a text cannot be skipped, as other workers give the rest of it.
            if errors == "raise" or share.byte_range is not None:
                raise
            tell_client([skipped(failure)])
            for entry in share.entries[1:]:  # none could be read, and each is to be named
                partition(Share([entry]))
            return template

    def task(share: Share) -> Any:
        name = f"hatchio-{os.urandom(8).hex()}"  # each call is new work, as files may have changed
        return dask.delayed(functools.partial(partition, share), pure=False, name=name)()

    with dask.config.set({"dataframe.convert-string": False}):  # columns keep their types
        return frames.from_delayed(list(map(task, shares)), meta=template, verify_meta=False)
