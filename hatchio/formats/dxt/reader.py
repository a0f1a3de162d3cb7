"""Reading Darshan DXT traces, as binary logs or as the text of darshan-dxt-parser."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import code_type, spans
from ...base.errors import warn
from ...base.text import escape_bytes, printable
from ...inputs import inflate
from ...inputs.listing import Listing, Source, is_reusable, list_inputs
from ...inputs.many import Parts, join_columns, origin_columns, read_parts
from ...inputs.opening import Input, Options
from ...table.labels import Labels, unpack
from ...table.result import Table
from ..darshan.job import Job, job_of_log, job_of_text, notes_about
from .filters import MODULES, OPS, Files, Filter, Names, Ranks, Span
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
) -> IOTrace:
    """Read the DXT requests of Darshan logs, or of the text that darshan-dxt-parser prints.

    Parameters
    ----------
    source : path, binary file, list, glob or directory
        Plain, gzip, bzip2 or xz. Many logs give one trace on one clock, with a ``source`` column.
    module, op, ranks, files, time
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
    """
    wanted = Filter(module, op, ranks, files, time)
    trace = read_listing(list_inputs(source, KINDS), wanted, Options(errors, threads), progress)
    warn(trace.warnings)
    return trace


def _read_all(
    listing: Listing, engine_filter: tuple[Any, ...], options: Options, show: bool
) -> IOTrace:
    reader = functools.partial(read_one, engine_filter=engine_filter)
    parts = read_parts(listing, reader, options, show)
    trace = _join(parts, listing.many)
    trace._is_partial = len(parts.results) < len(listing.files) or any(
        each._is_partial for each in parts.results
    )
    return trace


def read_headers(listing: Listing, options: Options) -> IOTrace:
    """A trace with the jobs, the clock and the columns of the inputs, and no rows."""
    return _read_all(listing, Filter().for_engine(None, header_only=True), options, False)


def read_listing(listing: Listing, wanted: Filter, options: Options, show: bool) -> IOTrace:
    # `time` counts from the earliest job's start, which the engine must know beforehand.
    origin: float | None = None
    if wanted.time is not None and all(map(is_reusable, listing.files)):
        origin = math.nan
        if len(listing.files) > 1:
            origin = read_headers(listing, options).origin
    trace = _read_all(listing, wanted.for_engine(origin), options, show)
    if origin is not None and len(trace._jobs) > 1 and trace.origin != origin:
        # A text joined with cat held an earlier job than its first.
        trace = _read_all(listing, wanted.for_engine(trace.origin), options, show)
    trace._is_selection = wanted.picks
    if wanted.time is None and wanted.files is None:
        return trace
    return trace._filtered(wanted)


def read_one(source: Input, options: Options, engine_filter: tuple[Any, ...]) -> IOTrace:
    """One input, with each row still on the clock of its own job."""
    source.expect(*KINDS)
    if not source.head:
        raise source.refusal("the file is empty")
    arguments = options.for_engine(), engine_filter
    mounts = {}
    if source.kind == "log":
        inflaters = inflate.fastest_inflater(), inflate.log_stepper()
        raw, fields = source.run(_core.read_dxt_log, source.whole(), *arguments, *inflaters)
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
    about = [
        note for job in jobs for note in notes_about(job, len(labels["file"]) > 0, bool(notes))
    ]
    trace = IOTrace(Table(columns, labels), 0.0, [*notes, *dict.fromkeys(about)], jobs, [], storage)
    trace._is_partial |= bool(source.notes) or any(note["lost"] for note in raw["notes"])
    return trace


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


def _clock_notes(jobs: list[Job], names: list[str]) -> list[str]:
    notes = []
    seen: dict[tuple[Any, ...], str] = {}
    for job, name in zip(jobs, names):
        if job.start is None:
            notes.append(f"{name}: there is no start time, so it is placed at the earliest job's")
        elif job.ranks != 1:  # the processes of one script can share id, second and command
            first = seen.setdefault((job.id, int(job.start), job.command), name)
            if first != name:
                notes.append(f"{name}: this seems to be the same job as {first}, and counts twice")
    return list(map(printable, notes))


def _join(parts: Parts[IOTrace], many: bool) -> IOTrace:
    traces = parts.results
    jobs = [job for trace in traces for job in trace._jobs]
    names = [
        name if len(trace._jobs) == 1 else f"{name} (job {i + 1})"
        for name, trace in zip(parts.names, traces)
        for i in range(len(trace._jobs))
    ]
    origin = min((job._start_ns for job in jobs if job._start_ns is not None), default=0)
    seconds = origin // 10**9 + origin % 10**9 / 1e9
    if not many and len(jobs) == 1:
        return IOTrace(traces[0]._table, seconds, parts.warnings, jobs, names, traces[0]._storage)

    sizes = [len(trace) for trace in traces]
    job_sizes: list[int] = []
    for trace in traces:
        source = trace._table.columns.pop("source", None)
        job_sizes += (
            [len(trace)]
            if source is None
            else np.bincount(source, minlength=len(trace._jobs)).tolist()
        )
    columns, labels, maps = join_columns(
        [t._table.columns for t in traces], [t._table.labels for t in traces]
    )
    edges = np.cumsum([0, *job_sizes])
    for job, first, last in zip(jobs, edges, edges[1:]):
        if job._start_ns is not None:
            for name in ("start", "end"):
                columns[name][first:last] += (job._start_ns - origin) / 1e9
    source_column, source_labels = origin_columns(names, None, job_sizes)
    first_jobs = np.cumsum([0, *(len(trace._jobs) for trace in traces)])
    storage = Storage.join([trace._storage for trace in traces], maps["file"], first_jobs, sizes)
    table = Table(columns | source_column, labels | source_labels)
    notes = _clock_notes(jobs, names) if len(jobs) > 1 else []
    return IOTrace(table, seconds, parts.warnings + notes, jobs, names, storage)
