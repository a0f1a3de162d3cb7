"""Calling the engine for the counter modules of any number of logs."""

from __future__ import annotations

import functools
import os
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ...base.arrays import Array
from ...base.errors import FormatError
from ...base.notes import Note
from ...base.objects import light_dataclass
from ...inputs.listing import Listing
from ...inputs.many import read_parts
from ...inputs.opening import Entry, Input, Options
from ...table.labels import Labels, Packed
from .inflaters import fastest_inflater, log_stepper
from .modules import slot_name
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


@light_dataclass()
class _CounterPart:
    """The tables of one log, or of a batch. `content` is that of a log which cannot be reopened."""

    tables: _core.CounterTables
    content: bytes | None = None
    notes: list[Note] = field(default_factory=list)


def _call_engine(source: Any, options: Options, slots: int) -> _core.CounterTables:
    inflating = fastest_inflater(), log_stepper()
    return _core.read_counters(source, options.for_engine(), slots, *inflating)


def _read_batch(
    paths: list[bytes], entries: list[Entry], options: Options, slots: int
) -> tuple[int, _CounterPart | None]:
    tables = _call_engine(paths, options, slots)
    taken = len(tables["logs"])
    return taken, _CounterPart(tables) if taken else None


def _read_log(source: Input, options: Options, slots: int, kinds: tuple[str, ...]) -> _CounterPart:
    source.expect(*kinds)
    if not source.head:
        raise source.refusal("the file is empty")
    if source.kind is None:
        raise source.refusal("this is not a Darshan log: its magic number is missing")
    if source.kind == "counters":
        return _read_text(source, options, slots)
    log = source.for_seeking()
    if source.modified is None:
        log = _content_of(log) if isinstance(log, int) else bytes(log)
    tables = source.run(_call_engine, log, options, slots)
    tables["logs"]["modified"] = source.modified or 0
    return _CounterPart(tables, log if isinstance(log, bytes) else None, source.notes)


def _read_text(source: Input, options: Options, slots: int) -> _CounterPart:
    from .text_reader import read_text

    content = None
    if not os.path.isfile(source.name):  # triage reads each job again
        text = source.for_seeking()
        content = _content_of(text) if isinstance(text, int) else bytes(text)
    tables, notes = read_text(source, content or source.stream(), options, slots)
    return _CounterPart(tables, content, notes)


def _content_of(descriptor: int) -> bytes:
    with open(descriptor, "rb", closefd=False) as file:
        content = file.read()
        file.seek(0)
    return content


def _join_records(parts: list[_core.ModuleRecords]) -> _core.ModuleRecords:
    items = [np.concatenate(each) for each in zip(*(part["items"] for part in parts))]
    lengths = [np.concatenate(each) for each in zip(*(part["lengths"] for part in parts))]
    return {
        "slot": parts[0]["slot"],
        "words": np.concatenate([part["words"] for part in parts]),
        "files": np.concatenate([part["files"] for part in parts]),
        "headers": np.concatenate([part["headers"] for part in parts]),
        "items": (items[0], items[1]),
        "lengths": (lengths[0], lengths[1]),
    }


def _join(parts: list[_core.CounterTables]) -> _core.CounterTables:
    """Join tables as if one call had read them all. The parts' codes are changed in place."""
    if len(parts) == 1:
        return parts[0]
    texts, text_maps = Labels.join([Labels(part["texts"]) for part in parts])
    files, file_maps = Labels.join([Labels(part["files"]) for part in parts])
    by_slot: dict[int, list[_core.ModuleRecords]] = {}
    logs_before = 0
    for part, text_map, file_map in zip(parts, text_maps, file_maps):
        for key in ("text", "metadata"):
            part["logs"][key] = text_map[part["logs"][key]]
        part["sections"]["log"] += logs_before
        logs_before += len(part["logs"])
        for records in part["modules"]:
            records["files"][:] = file_map[records["files"]]
            by_slot.setdefault(records["slot"], []).append(records)
    return {
        "logs": np.concatenate([part["logs"] for part in parts]),
        "sections": np.concatenate([part["sections"] for part in parts]),
        "modules": [_join_records(by_slot[slot]) for slot in sorted(by_slot)],
        "faults": [],
        "texts": texts.packed,
        "files": files.packed,
    }


def read_counters(
    listing: Listing, slots: int, options: Options, show: bool, kinds: tuple[str, ...] = ("log",)
) -> RawCounters:
    """Read every record of the modules whose `slots` have a bit."""
    reader = functools.partial(_read_log, slots=slots, kinds=kinds)
    batch = functools.partial(_read_batch, slots=slots)
    parts = read_parts(listing, reader, options, show, batch=batch)
    notes, entries, contents = parts.notes, list[Entry](), {}
    for part, its_entries in parts.with_entries():
        if part.content is not None:
            contents[len(entries)] = part.content
        entries += its_entries
        for fault in part.tables["faults"]:
            failure = FormatError(fault["cause"], entries[-1].name, offset=fault["offset"])
            text = f"{failure} (the {slot_name(fault['slot'])} module was skipped)"
            notes.append(Note(text, lost=True))

    raw = _join([part.tables for part in parts.results])
    sections = raw["sections"]
    is_read = (sections["state"] == _core.SECTION_READ) | (sections["state"] == _core.SECTION_STALE)
    read = np.where(is_read, sections["slot"], -1)
    modules = {}
    for each in raw["modules"]:
        name = slot_name(each["slot"])
        modules[name] = Records.of_engine(name, each, sections.compress(read == each["slot"]))
    files = Labels(raw["files"], has_ids=True)
    return RawCounters(
        raw["logs"], sections, raw["texts"], entries, contents, modules, files, notes
    )
