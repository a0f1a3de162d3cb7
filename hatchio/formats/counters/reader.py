"""Reading the counter modules of Darshan logs."""

from __future__ import annotations

import os
from typing import NamedTuple

from ...base.errors import warn
from ...base.notes import Note
from ...inputs.listing import Listing, Source, list_inputs
from ...inputs.opening import Options
from ...table.labels import Labels
from ...table.selection import Ranks, either
from ..darshan.counter_reader import read_counters
from ..darshan.records import Records
from ..dxt.filters import Files, Names
from .doubts import notes_on, notes_on_shared
from .logs import Logs
from .model import Counters
from .result import DarshanLog
from .selection import Selection


def read_darshan(
    source: Source,
    *,
    modules: Names = None,
    files: Files = None,
    ranks: Ranks = None,
    rank: Ranks = None,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> DarshanLog:
    """Read the counters of Darshan logs: those of every module, with or without DXT.

    Parameters
    ----------
    source : path, binary file, list, glob, directory or dict of labelled runs
        Many logs give one result, with a ``source`` column.
    modules : str, or a list of them
        Such as "POSIX" or "MPI-IO". The others are not inflated.
    files : str, or a list of them
        Each is tried as it stands, and as a glob if no file has that name. The heat maps are not
        kept by file, so this leaves them out.
    ranks : int, or any collection of them
        A record that all ranks share has rank -1.
    errors : "raise" or "skip"
        With "skip", a damaged module, or a bad file among many, is left out with a warning.
    threads : int, optional
        By default, the CPUs that this process may use.
    progress : bool
        Whether a long read may show a bar in a terminal or notebook.

    Raises
    ------
    FormatError
        If an input is not a binary Darshan log, or is damaged.

    Examples
    --------
    >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
    >>> log.job.ranks
    4
    >>> "POSIX_OPENS" in log.counters["POSIX"]
    True
    """
    selection = Selection.of_options(modules, files, either(rank, ranks))
    options = Options(errors, threads)
    log = DarshanLog(read_listing(list_inputs(source, ("log",)), selection, options, progress))
    warn(log.warnings)
    return log


def _logs(raw, many, selection, options):
    entries, contents = raw.entries, raw.contents
    paths = [None if log in contents else os.fsdecode(e.file) for log, e in enumerate(entries)]
    return Logs(
        facts=raw.facts,
        sections=raw.sections,
        texts=raw.texts,
        names=[entry.name for entry in entries],
        sources=[entry.source for entry in entries],
        paths=paths,
        folder="" if all(path is None or os.path.isabs(path) for path in paths) else os.getcwd(),
        contents=contents,
        many=many,
        selection=selection,
        errors=options.errors,
        threads=options.threads,
    )


class Contents(NamedTuple):
    """All that was read. Every code of a file in `modules` is one into `files`."""

    logs: Logs
    modules: dict[str, Records]
    files: Labels
    notes: list[Note]


def read_modules(listing: Listing, selection: Selection, options: Options, show: bool) -> Contents:
    """Every record of the selected modules.

    All logs go to the engine in one call, so that none costs Python's time.
    """
    raw = read_counters(listing, selection.slots, options, show)
    return Contents(_logs(raw, listing.many, selection, options), raw.modules, raw.files, raw.notes)


def read_listing(listing: Listing, selection: Selection, options: Options, show: bool) -> Counters:
    logs, modules, files, notes = read_modules(listing, selection, options, show)
    notes += notes_on_shared(selection, modules, files)
    if selection.picks:
        modules = selection.apply(modules, files)
    notes += notes_on(logs, modules)
    return Counters.of(
        modules,
        files,
        logs,
        origin=float(logs.start.min()),
        notes=notes,
        is_labelled=listing.is_labelled,
    )
