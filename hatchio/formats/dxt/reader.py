"""Reading Darshan DXT traces, as binary logs or as the text of darshan-dxt-parser."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import code_type, spans
from ...base.errors import warn
from ...base.text import escape_bytes
from ...inputs.listing import Listing, Source, list_inputs
from ...inputs.many import read_parts
from ...inputs.opening import Input, Options, is_reusable
from ...table.choices import Ranks, Span, either
from ...table.labels import Labels, unpack
from ...table.table import Table
from ..darshan import inflaters
from ..darshan.job import job_of_log, job_of_text
from .filters import MODULES, OPS, Files, Filter, Names
from .gaps import notes_about
from .joining import join
from .model import Requests
from .result import IOTrace
from .storage import KEY, Storage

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
    listing: Listing, engine_filter: tuple[Any, ...], options: Options, show: bool
) -> Requests:
    reader = functools.partial(read_one, engine_filter=engine_filter)
    return join(read_parts(listing, reader, options, show), many=listing.many)


def read_headers(listing: Listing, options: Options) -> Requests:
    """The jobs, the clock and the columns of the inputs, with no rows."""
    return _read_all(listing, Filter().for_engine(None, header_only=True), options, False)


def read_listing(listing: Listing, wanted: Filter, options: Options, show: bool) -> Requests:
    # `time` counts from the earliest job's start, which the engine must know beforehand.
    origin: float | None = None
    if wanted.time is not None and all(is_reusable(entry.file) for entry in listing.entries):
        origin = math.nan
        if len(listing.entries) > 1:
            origin = read_headers(listing, options).origin
    requests = _read_all(listing, wanted.for_engine(origin), options, show)
    if origin is not None and len(requests.jobs) > 1 and requests.origin != origin:
        # A text joined with cat held an earlier job than its first.
        requests = _read_all(listing, wanted.for_engine(requests.origin), options, show)
    requests = replace(requests, is_selection=wanted.picks)
    if wanted.time is None and wanted.files is None:
        return requests
    return requests.filtered(wanted)


def read_one(source: Input, options: Options, engine_filter: tuple[Any, ...]) -> Requests:
    """One input, with each row still on the clock of its own job."""
    source.expect(*KINDS)
    if not source.head:
        raise source.refusal("the file is empty")
    arguments = options.for_engine(), engine_filter
    mounts = {}
    if source.kind == "log":
        inflating = inflaters.fastest_inflater(), inflaters.log_stepper()
        raw, fields = source.run(_core.read_dxt_log, source.whole(), *arguments, *inflating)
        jobs, first_rows = [job_of_log(fields)], [0]
    else:
        raw, fields = source.run(_core.read_dxt_text, source.stream(), *arguments)
        first_rows, ends, partial = fields["jobs"].reshape(-1, 3).T
        jobs = list(map(job_of_text, unpack((fields["headers"], ends)), partial.tolist()))
        mounts = _stated_mounts(fields)

    columns = raw["columns"]
    labels = {
        "module": Labels.fixed(MODULES),
        "op": Labels.fixed(OPS),
        "file": Labels(raw["files"], ids=True),
        "host": Labels(raw["hosts"]),
    }
    if raw["thread"] is not None:
        columns["thread"] = raw["thread"]
    components = raw["components"].reshape(-1, 6)
    if len(jobs) > 1:
        sizes = np.diff(first_rows, append=len(columns["rank"]))
        columns["source"] = np.repeat(np.arange(len(jobs), dtype=code_type(len(jobs))), sizes)
        components = _for_each_job(components, columns, len(labels["file"]))
    storage = Storage(components, raw["ost_ids"], raw["listed"], Labels(raw["ost_lists"]), mounts)
    notes = source.all_notes(raw["notes"])
    explained, has_files = bool(notes), len(labels["file"]) > 0
    for job in jobs:
        notes += notes_about(job, has_files=has_files, explained=explained)
    return Requests(table=Table(columns, labels), notes=notes, jobs=jobs, storage=storage)


def _stated_mounts(fields: dict[str, Any]) -> dict[int, tuple[str, str]]:
    stated = [
        escape_bytes(line).rpartition(", fs_type: ")[::2] for line in unpack(fields["mounts"])
    ]
    return {
        file: stated[mount]
        for file, mount in enumerate(fields["file_mounts"].tolist())
        if mount >= 0 and stated[mount][0] not in ("", "UNKNOWN")
    }


def _for_each_job(components: Any, columns: dict[str, Any], files: int) -> Any:
    """The jobs of one text share a file's layout."""
    pairs = np.unique(columns["source"].astype(np.int64) << 32 | columns["file"])
    components = components[np.argsort(components[:, KEY], kind="stable")]
    bounds = np.searchsorted(components[:, KEY], np.arange(files + 1))
    file = pairs & 0xFFFFFFFF
    counts = bounds[file + 1] - bounds[file]
    copies = components[spans(bounds[file], counts)]
    copies[:, KEY] = np.repeat(pairs, counts)
    return copies
