"""DXT requests as a Dask DataFrame."""

from __future__ import annotations

import functools
import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..base.errors import FormatError, require, warn
from ..formats.darshan.job import start_ns
from ..formats.darshan import reader as dxt
from ..formats.darshan.modules import Files, Filter
from ..table.selection import Names
from ..inputs.listing import Entry, Listing, Source
from ..inputs.many import skipped
from ..inputs.opening import Options, opened
from ..table.selection import Ranks, Span, either
from . import tasks

if TYPE_CHECKING:
    import pandas as pd


class _Share(NamedTuple):
    """What one partition reads: whole files, or a range of one plain text."""

    entries: list[Entry]
    byte_range: tuple[int, int] | None = None


class _Plan(NamedTuple):
    wanted: Filter
    errors: str
    origin_ns: int
    template: pd.DataFrame


def _is_divisible(entry: Entry, partition_size: int) -> bool:
    """Whether it is a plain text with rows, and too long for one partition."""
    if tasks.size_of(entry) <= partition_size:
        return False
    try:
        with opened(entry.file, entry.kind) as source:
            if source.kind != "text" or source.size is None:
                return False
        heads = dxt.read_headers(Listing([entry], many=False), Options("skip"))
    except (FormatError, OSError):
        return False  # its worker reports it
    return len(heads.table.labels["file"]) > 0


def _shares(entries: list[Entry], size: int) -> list[_Share]:
    shares: list[_Share] = []
    for is_divisible, alike in itertools.groupby(entries, lambda each: _is_divisible(each, size)):
        if not is_divisible:
            shares += map(_Share, tasks.batches(list(alike), size))
            continue
        for entry in alike:
            starts = range(0, tasks.size_of(entry), size)
            shares += [_Share([entry], (start, start + size)) for start in starts]
    return shares


def _partition(share: _Share, *, plan: _Plan) -> pd.DataFrame:
    try:
        requests = dxt.read_share(
            Listing(share.entries, many=True),
            plan.wanted,
            Options(plan.errors, threads=1),
            origin_ns=plan.origin_ns,
            byte_range=share.byte_range,
        )
    except (FormatError, OSError) as failure:
        # A part of a text cannot be skipped, as other workers give the rest of it.
        if plan.errors == "raise" or share.byte_range is not None:
            raise
        tasks.tell_client([skipped(failure)])
        for entry in share.entries[1:]:  # none could be read, and each is to be named
            _partition(_Share([entry]), plan=plan)
        return plan.template
    tasks.tell_client(requests.notes)
    frame = requests.table.to_pandas()
    if "thread" not in frame:
        frame["thread"] = np.uint64(0)
    return frame[list(plan.template.columns)]


def read_dxt(
    paths: Source,
    *,
    module: Names = None,
    op: Names = None,
    ranks: Ranks = None,
    files: Files = None,
    time: Span = None,
    errors: str = "raise",
    partition_size: int = 128 << 20,
    rank: Ranks = None,
) -> Any:
    """A Dask DataFrame with the rows of ``hatchio.read_dxt(paths, ...).to_pandas()``.

    Only each file's header is read now. A partition is a batch of logs, or `partition_size` bytes
    of a plain text.
    """
    clear_known = require("dask.dataframe.utils", "dask").clear_known_categories
    if partition_size < 1:
        raise ValueError(f"partition_size must be at least 1, not {partition_size}")
    wanted = Filter(module, op, either(rank, ranks), files, time)
    listing = tasks.listed(paths, dxt.KINDS)
    warn(listing.notes)
    heads = dxt.read_headers(listing, Options(errors))
    template = heads.table.to_pandas()
    plan = _Plan(wanted, errors, start_ns(heads.job) or 0, template)
    unknown = [name for name in ("file", "host", "source") if name in template]
    return tasks.frame_of(
        functools.partial(_partition, plan=plan),
        _shares(listing.entries, partition_size),
        clear_known(template, cols=unknown),
    )
