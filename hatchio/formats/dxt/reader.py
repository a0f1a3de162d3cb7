"""Reading Darshan DXT traces, as binary logs or as the text of darshan-dxt-parser."""

from __future__ import annotations

import functools
import math
from dataclasses import replace

import numpy as np

from ... import _core
from ...base.arrays import code_type
from ...base.errors import FormatError, warn
from ...base.text import escape_bytes
from ...inputs.listing import Listing, Source, list_inputs
from ...inputs.many import read_parts
from ...inputs.opening import Input, Options, is_reusable
from ...table.choices import Ranks, Span, either
from ...table.labels import Labels, unpack
from ...table.table import Table
from ..darshan import inflaters
from ..darshan.job import Job, job_of_log, job_of_text
from .filters import MODULES, OPS, Files, Filter, Names
from .gaps import notes_about
from .joining import join
from .model import Requests
from .result import IOTrace
from .storage import Storage

KINDS = ("log", "text")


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
    reader = functools.partial(read_one, engine_filter=engine_filter)
    return join(read_parts(listing, reader, options, show), many=listing.many)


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

    def read(source: Input, options: Options) -> Requests:
        requests = read_one(source, options, engine_filter)
        if len(requests.jobs) > 1:  # its later jobs would change the clock and the columns
            cause = "a text of several jobs cannot be shared among workers: give each a file"
            raise FormatError(cause, source.name)
        return requests

    parts = read_parts(listing, read, options, False)
    return _exactly(join(parts, many=True, origin_ns=origin_ns), wanted)


def read_one(source: Input, options: Options, engine_filter: _core.DxtFilter) -> Requests:
    """One input, with each row still on the clock of its own job."""
    source.expect(*KINDS)
    if not source.head:
        raise source.refusal("the file is empty")
    arguments = options.for_engine(), engine_filter
    if source.kind == "log":
        inflating = inflaters.fastest_inflater(), inflaters.log_stepper()
        log = source.run(_core.read_dxt_log, source.whole(), *arguments, *inflating)
        raw, jobs, mounts = log["table"], [job_of_log(log["header"])], {}
        table = _table_of(raw)
    else:
        text = source.run(_core.read_dxt_text, source.stream(), *arguments)
        raw, jobs, mounts = text["table"], _jobs_of(text), _stated_mounts(text)
        table = _table_of(raw)
        if len(jobs) > 1:
            sizes = np.diff(text["jobs"]["first_row"], append=len(table))
            codes = np.arange(len(jobs), dtype=code_type(len(jobs)))
            table.columns["source"] = np.repeat(codes, sizes)

    notes = source.all_notes(raw["notes"])
    explained = bool(notes) or engine_filter["bytes"] is not None
    for job in jobs:
        notes += notes_about(job, has_files=len(table.labels["file"]) > 0, explained=explained)
    return Requests(table=table, notes=notes, jobs=jobs, storage=Storage.of_engine(raw, mounts))


def _table_of(raw: _core.DxtTable) -> Table:
    columns = raw["columns"]
    if raw["thread"] is not None:
        columns["thread"] = raw["thread"]
    labels = {
        "module": Labels.fixed(MODULES),
        "op": Labels.fixed(OPS),
        "file": Labels(raw["files"], ids=True),
        "host": Labels(raw["hosts"]),
    }
    return Table(columns, labels)


def _jobs_of(text: _core.DxtText) -> list[Job]:
    headers = unpack((text["headers"], text["jobs"]["header_end"]))
    return list(map(job_of_text, headers, text["jobs"]["partial"].tolist()))


def _stated_mounts(text: _core.DxtText) -> dict[int, tuple[str, str]]:
    stated = [escape_bytes(line).rpartition(", fs_type: ")[::2] for line in unpack(text["mounts"])]
    return {
        file: stated[mount]
        for file, mount in enumerate(text["file_mounts"].tolist())
        if mount >= 0 and stated[mount][0] not in ("", "UNKNOWN")
    }
