"""Calling the engine for the DXT requests of logs and texts, and putting them on one clock."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from ... import _core
from ...base.errors import FormatError
from ...base.notes import Note
from ...base.objects import light_dataclass
from ...base.text import escape_bytes
from ...inputs.listing import Listing
from ...inputs.many import Parts, read_parts
from ...inputs.opening import Entry, Input, Options, is_reusable
from ...table.labels import Labels, file_label, unpack
from ...table.model import Model
from ...table.selection import EVERYTHING, Selection, is_glob
from ...table.table import Table, stack, with_sources
from .inflaters import fastest_inflater, log_stepper
from .job import Heading, Job, Jobs, headings_of, is_traced, job_of_log, job_of_text
from .modules import OPS, TRACED, TRACERS
from .notes import about_clocks, about_partial, about_unknown_osts, about_untraced
from .requests import Requests, bits_of
from .storage import Storage

KINDS = ("log", "text")
_MODULE_LABELS, _OP_LABELS = Labels.fixed(TRACED), Labels.fixed(OPS)
_SLACK = 1e-5  # above the rounding of a Unix time in a float
_STEP = 1 << 16  # rows whose clock is moved at a time


def _may_want(files: tuple[str, ...]) -> Callable[[bytes, int], bool]:
    """Whether a name is a glob shows only once all names are known, so this keeps both."""
    names = {*files, *(name.rpartition(" (id ")[0] for name in files)}
    globs = list(filter(is_glob, files))

    def wants(raw: bytes, file_id: int) -> bool:
        label = file_label(raw, file_id)
        forms = (label, f"{label} (id {file_id})")
        return label in names or any(fnmatchcase(form, g) for g in globs for form in forms)

    return wants


def engine_filter(
    selection: Selection = EVERYTHING, origin: float | None = None
) -> _core.DxtFilter:
    """What makes the engine keep a superset of the selection.

    `origin` is the Unix time that its time counts from: NaN for the first job's start, or None to
    filter by all but time.
    """
    window = None
    if selection.time is not None and origin is not None:
        window = selection.time[0] - _SLACK, selection.time[1] + _SLACK
    return {
        "modules": bits_of(selection.modules, TRACED),
        "ops": bits_of(selection.ops, OPS),
        "ranks": None if selection.ranks is None else np.array(selection.ranks, np.int64),
        "time": window,
        "origin": math.nan if origin is None else origin,
        "wants_file": None if selection.files is None else _may_want(selection.files),
        "header_only": False,
        "bytes": None,
    }


@light_dataclass(kw_only=True)
class _RawRequests(Model):
    """What one call of the engine read. Each row is still on the clock of its own job."""

    headings: list[Heading]
    sizes: list[int]  # the rows of each job
    storage: Storage


def _table_of(raw: _core.DxtTable) -> Table:
    columns = raw["columns"]
    if raw["thread"] is not None:
        columns["thread"] = raw["thread"]
    labels = {
        "module": _MODULE_LABELS,
        "op": _OP_LABELS,
        "file": Labels(raw["files"], has_ids=True),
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


def _notes_on(jobs: list[Job], name: str, *, is_empty: bool) -> list[Note]:
    """What the headers of one input say is missing from its requests."""
    notes = []
    for job in jobs:
        bearing = [*TRACERS, "LUSTRE", *(TRACED if is_traced(job) else ())]
        notes += about_partial(Jobs.of([job], [name]), [name], bearing) if job.partial else []
        if is_empty and not is_traced(job):
            notes.append(about_untraced(job).about(name))
    return notes


def _read_one(source: Input, options: Options, wanted: _core.DxtFilter) -> _RawRequests:
    source.expect(*KINDS)
    if not source.head:
        raise source.refusal("the file is empty")
    arguments = options.for_engine(), wanted
    if source.kind == "log":
        inflating = fastest_inflater(), log_stepper()
        log = source.run(_core.read_dxt_log, source.for_seeking(), *arguments, *inflating)
        raw, jobs, mounts = log["table"], [job_of_log(log["header"])], {}
        first_rows = [0]
    else:
        text = source.run(_core.read_dxt_text, source.stream(), *arguments)
        raw, jobs, mounts = text["table"], _jobs_of(text), _stated_mounts(text)
        first_rows = text["jobs"]["first_row"].tolist()

    table, notes = _table_of(raw), source.all_notes(raw["notes"])
    is_empty = not (len(table.labels["file"]) or notes or wanted["bytes"])
    return _RawRequests(
        table=table,
        notes=notes + _notes_on(jobs, source.name, is_empty=is_empty),
        headings=list(map(Heading.of, jobs)),
        sizes=[end - first for first, end in zip(first_rows, [*first_rows[1:], len(table)])],
        storage=Storage.of_engine(raw, mounts),
    )


def _read_batch(
    paths: list[bytes], entries: list[Entry], options: Options, wanted: _core.DxtFilter
) -> tuple[int, _RawRequests | None]:
    batch = _core.read_dxt_logs(
        paths, options.for_engine(), wanted, fastest_inflater(), log_stepper()
    )
    logs, raw = batch["logs"], batch["table"]
    if len(logs) == 0:
        return 0, None
    headings, notes = headings_of(logs, batch["texts"]), []
    for i in np.flatnonzero((logs["partial"] != 0) | (logs["files"] == 0)).tolist():
        notes += _notes_on([headings[i].make()], entries[i].name, is_empty=logs["files"][i] == 0)
    return len(logs), _RawRequests(
        table=_table_of(raw),
        notes=notes,
        headings=headings,
        sizes=logs["rows"].tolist(),
        storage=Storage.of_engine(raw, {}),
    )


def source_of(entry: Entry) -> str:
    """What tables call a log. In a labelled run of several logs, each has its name too."""
    is_one_of_run = entry.label is not None and entry.rank is not None
    return f"{entry.source}: {entry.name}" if is_one_of_run else entry.source


def _jobs_in(parts: Parts[_RawRequests]) -> Jobs:
    headings, sources = [], []
    for part, entries in parts.with_entries():
        names = list(map(source_of, entries))
        if len(part.headings) > len(names):  # texts joined with cat
            names = [f"{names[0]} (job {i + 1})" for i in range(len(part.headings))]
        headings += part.headings
        sources += names
    return Jobs(headings, sources)


def _move_to(origin_ns: int, table: Table, jobs: list[Heading], sizes: list[int]) -> None:
    shifts = [0.0 if job.start_ns is None else (job.start_ns - origin_ns) / 1e9 for job in jobs]
    if not any(shifts):
        return
    by_job, edges = np.array(shifts), np.cumsum([0, *sizes])
    for first in range(0, len(table), _STEP):
        low, high = np.searchsorted(edges, [first, first + _STEP], side="right")
        counts = np.diff(edges[low - 1 : high + 1].clip(first, first + _STEP))
        shift = np.repeat(by_job[low - 1 : high], counts)
        table.columns["start"][first : first + _STEP] += shift
        table.columns["end"][first : first + _STEP] += shift


def _stacked(parts: list[_RawRequests]) -> tuple[Table, Storage]:
    if len(parts) == 1:
        return parts[0].table, parts[0].storage
    sizes = [len(part) for part in parts]
    table, maps = stack([part.table for part in parts])
    first_jobs = np.cumsum([0, *(len(part.headings) for part in parts)])
    return table, Storage.join([part.storage for part in parts], maps["file"], first_jobs, sizes)


def _read_all(
    listing: Listing,
    wanted: _core.DxtFilter,
    options: Options,
    show: bool = False,
    *,
    origin_ns: int | None = None,
) -> Requests:
    """`origin_ns` is the Unix time that the clock counts from, if not the earliest job's start."""
    reader = functools.partial(_read_one, wanted=wanted)
    batch = functools.partial(_read_batch, wanted=wanted)
    parts = read_parts(listing, reader, options, show, batch=batch)
    jobs, notes = _jobs_in(parts), parts.notes
    sizes = [size for part in parts.results for size in part.sizes]
    origin_ns = jobs.origin_ns if origin_ns is None else origin_ns
    table, storage = _stacked(parts.results)
    _move_to(origin_ns, table, jobs.headings, sizes)
    return Requests(
        table=with_sources(table, sizes, jobs.sources) if listing.many or len(jobs) > 1 else table,
        origin=origin_ns // 10**9 + origin_ns % 10**9 / 1e9,
        notes=[*notes, *about_clocks(jobs)],
        is_labelled=parts.is_labelled,
        jobs=jobs,
        storage=storage,
        is_partial=any(note.lost for note in notes),
    )


def _exactly(requests: Requests, selection: Selection) -> Requests:
    """The engine keeps a little more than is wanted by time and by file, and knows no runs."""
    rest = Selection(run=selection.run, time=selection.time, files=selection.files)
    if selection == EVERYTHING:
        return requests
    return replace(requests.select(rest).marked_by(selection), unfiltered=None)


def read_headers(listing: Listing, options: Options) -> Requests:
    """The jobs, the clock and the columns of the inputs, with no rows."""
    wanted = engine_filter()
    wanted["header_only"] = True
    return _read_all(listing, wanted, options)


def read_requests(listing: Listing, selection: Selection, options: Options, show: bool) -> Requests:
    # Time counts from the earliest job's start, which the engine must know beforehand.
    origin: float | None = None
    if selection.time is not None and all(is_reusable(entry.file) for entry in listing.entries):
        origin = read_headers(listing, options).origin if len(listing.entries) > 1 else math.nan
    requests = _read_all(listing, engine_filter(selection, origin), options, show)
    if origin is not None and len(requests.jobs) > 1 and requests.origin != origin:
        # A text joined with cat held an earlier job than its first.
        requests = _read_all(listing, engine_filter(selection, requests.origin), options, show)
    requests = _exactly(requests, selection)
    requests.notes += about_unknown_osts(requests.storage.bytes_on_unknown_osts(requests.columns))
    return requests


def read_share(
    entries: list[Entry],
    selection: Selection,
    options: Options,
    *,
    origin_ns: int,
    byte_range: tuple[int, int] | None = None,
) -> Requests:
    """One worker's share of a larger read, on the clock of the whole.

    Of a plain text, `byte_range` keeps the lines that start within it.
    """
    wanted = engine_filter(selection, origin_ns / 1e9)
    wanted["bytes"] = byte_range
    requests = _read_all(Listing(entries, many=True), wanted, options, origin_ns=origin_ns)
    if len(requests.jobs) > len(entries):  # its later jobs would change the clock and the columns
        cause = "a text of several jobs cannot be shared among workers: give each a file"
        raise FormatError(cause, entries[0].name)
    return _exactly(requests, selection)
