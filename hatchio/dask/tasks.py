"""Sharing files out among workers, and gathering what they give."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..base.errors import DataWarning, require, warn
from ..base.notes import Note
from ..inputs.listing import Entry, Listing, Source, list_inputs
from ..inputs.opening import is_path

if TYPE_CHECKING:
    import pandas as pd

_MOST_FILES = 200  # in a partition
_PACKING = 8  # a log, or a compressed text, holds about so many times the rows of a plain text


def listed(paths: Source, kinds: tuple[str, ...]) -> Listing:
    """With absolute paths for the workers, and each input's name as the user gave it."""
    listing = list_inputs(paths, kinds)
    if not all(is_path(entry.file) for entry in listing.entries):
        raise TypeError("workers need paths, not open files")
    entries = [
        replace(entry, file=os.path.abspath(os.fsdecode(entry.file)), label=entry.source)
        for entry in listing.entries
    ]
    return replace(listing, entries=entries)


def size_of(entry: Entry) -> int:
    """0 for a file that is missing, which its worker will report."""
    return os.path.getsize(entry.file) if os.path.isfile(entry.file) else 0


def batches(entries: Sequence[Entry], partition_size: int) -> list[list[Entry]]:
    """Neighbouring files that together hold about as much as a plain text of that size."""
    made: list[list[Entry]] = []
    load = 0
    for entry in entries:
        cost = _PACKING * size_of(entry)
        if not made or load + cost > partition_size or len(made[-1]) == _MOST_FILES:
            made.append([])
            load = 0
        made[-1].append(entry)
        load += cost
    return made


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


def frame_of(
    function: Callable[..., pd.DataFrame], shares: Sequence[Any], meta: pd.DataFrame
) -> Any:
    """A Dask DataFrame whose partitions are ``function(share)``, with the columns of `meta`."""
    frames, dask = require("dask.dataframe", "dask"), require("dask", "dask")
    require("distributed", "dask")

    def task(share: Any) -> Any:
        name = f"hatchio-{os.urandom(8).hex()}"  # each call is new work, as files may have changed
        return dask.delayed(functools.partial(function, share), pure=False, name=name)()

    with dask.config.set({"dataframe.convert-string": False}):  # columns keep their types
        return frames.from_delayed(list(map(task, shares)), meta=meta, verify_meta=False)
