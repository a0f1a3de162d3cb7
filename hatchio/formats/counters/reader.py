"""Reading the counter modules of Darshan logs."""

from __future__ import annotations

import dataclasses
import os
from typing import NamedTuple

import numpy as np

from ... import _core
from ...base.errors import FormatError, warn
from ...base.notes import Note, merge
from ...inputs.kinds import KINDS
from ...inputs.listing import Entry, Listing, Source, list_inputs
from ...inputs.many import Failure, skipped
from ...inputs.opening import Options, opened
from ...inputs.progress import Progress
from ...table.choices import Ranks, either
from ...table.labels import Labels
from ..darshan.inflaters import fastest_inflater, log_stepper
from ..darshan.job import slot_name
from ..dxt.filters import Files, Names
from .doubts import notes_on, notes_on_shared
from .logs import Logs
from .model import Counters
from .records import Records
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


class _Loader:
    """Gives the engine the bytes of the inputs that are not plain logs on disk."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.contents: dict[int, bytes] = {}
        self.failures: dict[int, Failure] = {}
        self.notes: dict[int, list[Note]] = {}

    def __call__(self, number: int) -> bytes | None:
        try:
            self.contents[number] = self._load(number)
        except (FormatError, OSError) as failure:
            self.failures[number] = failure
        return self.contents.get(number)

    def _load(self, number: int) -> bytes:
        entry = self.entries[number]
        with opened(entry.file, entry.kind) as source:
            if not source.head:
                raise source.refusal("the file is empty")
            if source.kind is None:
                raise source.refusal("this is not a Darshan log: its magic number is missing")
            if source.kind != "log":
                raise source.refusal(f"this looks like {KINDS[source.kind].description}")
            content = source.whole()
            self.notes[number] = source.notes
            if not isinstance(content, int):
                return bytes(content)
            with open(content, "rb", closefd=False) as file:
                whole = file.read()
                file.seek(0)
            return whole

    def failure(self, fault: _core.LogFault) -> Failure:
        number = fault["input"]
        name = self.entries[number].name
        if number in self.failures:
            return self.failures[number]
        if fault["errno"]:
            return OSError(fault["errno"], os.strerror(fault["errno"]), name)
        causes = [fault["cause"], *(note.text for note in self.notes.get(number, []))]
        return FormatError("; ".join(causes), name, offset=fault["offset"])


def _run(loader: _Loader, slots: int, options: Options, show: bool) -> _core.CounterTables:
    paths = tuple(entry.engine_path or None for entry in loader.entries)
    bar = Progress(None, "B", show) if len(paths) == 1 else Progress(len(paths), "file", show)
    engine_options = dataclasses.replace(options, progress=bar.reach).for_engine()
    try:
        return _core.read_counters(
            paths, loader, slots, engine_options, fastest_inflater(), log_stepper()
        )
    finally:
        bar.close()


def _notes_on_faults(raw: _core.CounterTables, loader: _Loader, options: Options) -> list[Note]:
    """Raise the first fault, unless faults are to be skipped and something could be read."""
    notes = []
    for fault in raw["faults"]:
        failure = loader.failure(fault)
        if options.errors == "raise" or len(raw["logs"]) == 0:
            raise failure
        if fault["slot"] is None:
            notes.append(skipped(failure))
        else:
            text = f"{failure} (the {slot_name(fault['slot'])} module was skipped)"
            notes.append(Note(text, lost=True))
    return notes


def _logs(
    raw: _core.CounterTables, loader: _Loader, many: bool, selection: Selection, options: Options
) -> Logs:
    inputs = raw["logs"]["input"].tolist()
    entries = [loader.entries[number] for number in inputs]
    contents = {log: loader.contents[n] for log, n in enumerate(inputs) if n in loader.contents}
    paths = [None if log in contents else os.fsdecode(e.file) for log, e in enumerate(entries)]
    return Logs(
        facts=raw["logs"],
        sections=raw["sections"],
        texts=raw["texts"],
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
    loader = _Loader(listing.entries)
    raw = _run(loader, selection.slots, options, show)
    notes = [*merge(listing.notes), *_notes_on_faults(raw, loader, options)]
    logs = _logs(raw, loader, listing.many, selection, options)
    for log, number in enumerate(raw["logs"]["input"].tolist()):
        notes += [note.about(logs.names[log]) for note in loader.notes.get(number, [])]

    sections = raw["sections"]
    slots = np.where(sections["state"] == _core.SECTION_READ, sections["slot"], -1)
    modules = {}
    for each in raw["modules"]:
        name = slot_name(each["slot"])
        modules[name] = Records.of_engine(name, each, sections.compress(slots == each["slot"]))
    return Contents(logs, modules, Labels(raw["files"], ids=True), notes)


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
