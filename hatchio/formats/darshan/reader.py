"""Reading Darshan's binary logs, and the texts of darshan-parser and darshan-dxt-parser."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from ...base.errors import warn
from ...inputs.listing import Listing, Source
from ...inputs.many import list_inputs
from ...inputs.opening import Options, name_of
from ...table.selection import EVERYTHING, IOFilters, Selection, takes
from . import notes
from .model import Log, checked
from .modules import SLOTS, TRACERS
from .request_reader import KINDS, read_requests, source_of
from .result import DarshanLog, IOTrace

if TYPE_CHECKING:
    from .counter_reader import RawCounters
    from .reopening import LogFiles

COUNTED = ("log", "counters")  # the kinds of input that have counters


@takes(IOFilters)
def read_darshan(
    source: Source,
    *,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
    **filters: Unpack[IOFilters],
) -> DarshanLog:
    """Read Darshan logs: the counters of every module, and when it is first used, the trace.

    Parameters
    ----------
    source, threads, progress
        As for :func:`read_dxt`. The text that darshan-parser prints can stand for its log.
    errors : "raise" or "skip"
        With "skip", a damaged module, or a bad file among many, is left out with a warning.
    run, ranks, time, modules, op, files
        The filters of :meth:`DarshanLog.select`. Modules that are not wanted are not inflated.

    Raises
    ------
    FormatError
        If an input is neither a Darshan log nor the text of darshan-parser, or is damaged.

    Examples
    --------
    >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
    >>> log.job.ranks
    4
    >>> "POSIX_OPENS" in log.counters["POSIX"]
    True
    """
    selection = checked(Selection.of(filters), has_counters=True)
    log = read_log(list_inputs(source, COUNTED), selection, Options(errors, threads), progress)
    log.check_ranks(selection)
    warn(log.notes)
    return DarshanLog(log)


@takes(IOFilters)
def read_dxt(
    source: Source,
    *,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
    **filters: Unpack[IOFilters],
) -> IOTrace:
    """Read the DXT requests of Darshan logs, or of the text that darshan-dxt-parser prints.

    Parameters
    ----------
    source : path, binary file, list, glob, directory or mapping
        Plain, gzip, bzip2, xz or zstd. Many logs give one trace on one clock, with a ``source``
        column. That holds their paths, or the labels of a mapping such as ``{"before": path}``.
    run, ranks, time, module, op, files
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
    selection = checked(Selection.of(filters), has_counters=False)
    listing = list_inputs(source, KINDS)
    log = Log.of(read_requests(listing, selection, Options(errors, threads), progress))
    # A text without its header names its ranks only in rows, which other filters may have dropped.
    if log.jobs.ranks.all() or replace(selection, ranks=None) == EVERYTHING:
        log.check_ranks(selection)
    warn(log.notes)
    return IOTrace(log)


def files_of(raw: RawCounters, many: bool, selection: Selection, options: Options) -> LogFiles:
    from .reopening import LogFiles

    paths = [
        None if log in raw.contents else name_of(entry.file)
        for log, entry in enumerate(raw.entries)
    ]
    return LogFiles(
        facts=raw.facts,
        sections=raw.sections,
        texts=raw.texts,
        names=[entry.name for entry in raw.entries],
        sources=list(map(source_of, raw.entries)),
        paths=paths,
        folder="" if all(path is None or os.path.isabs(path) for path in paths) else os.getcwd(),
        contents=raw.contents,
        many=many,
        selection=replace(selection, run=None),
        errors=options.errors,
        threads=options.threads,
    )


def read_log(listing: Listing, selection: Selection, options: Options, show: bool) -> Log:
    """Read the counters of logs and their texts, for a `selection` that has been `checked`."""
    from .counter_reader import read_counters

    modules = SLOTS if selection.modules is None else selection.modules
    slots = sum(1 << SLOTS.index(each) for each in {*modules})
    raw = read_counters(listing, slots, options, show, COUNTED)
    files = files_of(raw, listing.many, selection, options)
    jobs, names = files.jobs, files.names
    lacking = [*raw.notes, *notes.about_sections(raw.sections, names)]
    lacking += notes.about_partial(jobs, names, {*modules} - TRACERS.keys())
    lacking += notes.about_unfinished(raw.facts, names)
    log = Log.of_records(
        raw.modules,
        raw.files,
        files,
        origin=jobs.origin_ns // 10**9 + jobs.origin_ns % 10**9 / 1e9,
        is_labelled=listing.is_labelled,
        is_partial=any(note.lost for note in lacking),
    )
    said = [*log.notes_on(selection), *lacking, *notes.about_clocks(jobs)]
    said += notes.about_partial(jobs, names, {*modules} & TRACERS.keys())
    if replace(selection, modules=None) != EVERYTHING:
        rows = log.rows.select(selection)
        runs = () if selection.run is None else (Selection(run=selection.run),)
        log = Log.of(rows, files=files, selections=runs)
    assert log.counters is not None
    log.notes += [*said, *notes.about_values(log.counters.records, names)]
    return log
