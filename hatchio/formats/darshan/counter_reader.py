"""Calling the engine for the counter modules of any number of logs."""

from __future__ import annotations

import dataclasses
import os
from typing import NamedTuple

import numpy as np

from ... import _core
from ...base.arrays import Array
from ...base.errors import FormatError
from ...base.notes import Note, merge
from ...inputs.kinds import KINDS
from ...inputs.listing import Entry, Listing
from ...inputs.many import Failure, skipped
from ...inputs.opening import Options, opened
from ...inputs.progress import Progress
from ...table.labels import Labels
from ...table.packed import Packed
from .inflaters import fastest_inflater, log_stepper
from .job import slot_name
from .records import Records


class RawCounters(NamedTuple):
    """What the engine read. `facts` and `entries` have a row for each log that could be read.

    `_core.pyi` lists the fields of `facts` and `sections`. `contents` has the bytes of each log
    that cannot be opened again by its name. Every code of a file in `modules` is one into `files`.
    """

    facts: Array
    sections: Array
    texts: Packed
    entries: list[Entry]
    contents: dict[int, bytes]
    modules: dict[str, Records]
    files: Labels
    notes: list[Note]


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


def read_counters(listing: Listing, slots: int, options: Options, show: bool) -> RawCounters:
    """Every record of the modules whose `slots` have a bit."""
    loader = _Loader(listing.entries)
    raw = _run(loader, slots, options, show)
    notes = [*merge(listing.notes), *_notes_on_faults(raw, loader, options)]
    inputs = raw["logs"]["input"].tolist()
    entries = [loader.entries[number] for number in inputs]
    contents = {log: loader.contents[n] for log, n in enumerate(inputs) if n in loader.contents}
    for entry, number in zip(entries, inputs):
        notes += [note.about(entry.name) for note in loader.notes.get(number, [])]

    sections = raw["sections"]
    read = np.where(sections["state"] == _core.SECTION_READ, sections["slot"], -1)
    modules = {}
    for each in raw["modules"]:
        name = slot_name(each["slot"])
        modules[name] = Records.of_engine(name, each, sections.compress(read == each["slot"]))
    files = Labels(raw["files"], has_ids=True)
    return RawCounters(
        raw["logs"], sections, raw["texts"], entries, contents, modules, files, notes
    )
