"""Reading Darshan DXT traces, as binary logs or as the text of darshan-dxt-parser."""

from __future__ import annotations

import functools
import math
from dataclasses import replace

from ... import _core
from ...base.errors import FormatError, warn
from ...inputs.listing import Listing, Source, list_inputs
from ...inputs.many import read_parts
from ...inputs.opening import Input, Options, is_reusable
from ...table.selection import Ranks, Span, either
from .filters import Files, Filter, Names
from .joining import Part, join
from .model import Requests
from .parts import KINDS, read_logs, read_one
from .result import IOTrace


def read_dxt(
    source: Source,
    *,
    module: Names = None,
    op: Names = None,
    ranks: Ranks = None,
    files: Files = None,
    time: Span = None,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
    rank: Ranks = None,
) -> IOTrace:
    """Read the DXT requests of Darshan logs, or of the text that darshan-dxt-parser prints.

    Parameters
    ----------
    source : path, binary file, list, glob, directory or mapping
        Plain, gzip, bzip2, xz or zstd. Many logs give one trace on one clock, with a ``source``
        column. That holds their paths, or the labels of a mapping such as ``{"before": path}``.
    module, op, ranks (or rank), files, time
        The filters of :meth:`IOTrace.select`. They apply while reading, so memory follows the
        rows kept.
    errors : "raise" or "skip"
        With "skip", a bad line, or a bad file among many, is left out with a warning.
    threads : int, optional
        By default, the CPUs that this process may use.
    progress : bool
        Whether a long read may show a bar in a terminal or notebook.

    Raises
    ------
    FormatError
        If an input is neither a log nor such a text, or is corrupt.

    Examples
    --------
    >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"), module="MPIIO", op="write")
    >>> trace.to_pandas()["rank"].unique().tolist()
    [0, 1, 2, 3]
    """
    wanted = Filter(module, op, either(rank, ranks), files, time)
    requests = read_listing(list_inputs(source, KINDS), wanted, Options(errors, threads), progress)
    warn(requests.notes)
    return IOTrace(requests)


def _read_all(
    listing: Listing,
    engine_filter: _core.DxtFilter,
    options: Options,
    show: bool = False,
) -> Requests:
    batch = functools.partial(read_logs, engine_filter=engine_filter)
    reader = functools.partial(read_one, engine_filter=engine_filter)
    parts = read_parts(listing, reader, options, show, batch=batch)
    return join(parts, many=listing.many)


def _exactly(requests: Requests, wanted: Filter) -> Requests:
    """The engine keeps a little more than is wanted by time and by file."""
    requests = replace(requests, is_selection=wanted.picks)
    if wanted.time is None and wanted.files is None:
        return requests
    return replace(requests.selected(wanted), whole=None)


def read_headers(listing: Listing, options: Options) -> Requests:
    """The jobs, the clock and the columns of the inputs, with no rows."""
    engine_filter = Filter().for_engine()
    engine_filter["header_only"] = True
    return _read_all(listing, engine_filter, options)


def read_listing(listing: Listing, wanted: Filter, options: Options, show: bool) -> Requests:
    # `time` counts from the earliest job's start, which the engine must know beforehand.
    origin: float | None = None
    if wanted.time is not None and all(is_reusable(entry.file) for entry in listing.entries):
        origin = math.nan
        if len(listing.entries) > 1:
            origin = read_headers(listing, options).origin
    engine_filter = wanted.for_engine(origin)
    requests = _read_all(listing, engine_filter, options, show)
    if origin is not None and len(requests.jobs) > 1 and requests.origin != origin:
        # A text joined with cat held an earlier job than its first.
        engine_filter["origin"] = requests.origin
        requests = _read_all(listing, engine_filter, options, show)
    return _exactly(requests, wanted)


def read_share(
    listing: Listing,
    wanted: Filter,
    options: Options,
    *,
    origin_ns: int,
    byte_range: tuple[int, int] | None = None,
) -> Requests:
    """One worker's share of a larger read, on the clock of the whole.

    Of a plain text, `byte_range` keeps the lines that start within it.
    """
    engine_filter = wanted.for_engine(origin_ns / 1e9)
    engine_filter["bytes"] = byte_range

    def read(source: Input, options: Options) -> Part:
        part = read_one(source, options, engine_filter)
        if len(part.jobs) > 1:  # its later jobs would change the clock and the columns
            cause = "a text of several jobs cannot be shared among workers: give each a file"
            raise FormatError(cause, source.name)
        return part

    batch = functools.partial(read_logs, engine_filter=engine_filter)
    parts = read_parts(listing, read, options, False, batch=batch)
    return _exactly(join(parts, many=True, origin_ns=origin_ns), wanted)
