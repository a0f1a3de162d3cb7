"""Which inputs a path, list, glob, directory or mapping stands for, and their ranks and labels."""

from __future__ import annotations

import io
import marshal
import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..base.notes import Note
from ..base.text import escape_surrogates, printable, short_names
from . import finding
from .kinds import READABLE
from .naming import natural_order, ranks_in_names
from .opening import File, is_path, name_of

Files = File | Iterable[File]
Source = Files | Mapping[int, File] | Mapping[str, Files | Mapping[int, File]]

_LONGEST_PATH = 4096


@dataclass(slots=True)
class Entry:
    """One input. `kind` is set once it has been sniffed."""

    file: Any
    kind: str | None = None
    rank: int | None = None
    label: str | None = None
    run: str | None = None  # the label as it was given, which `label` may add the file's name to

    @property
    def name(self) -> str:
        """What messages call it."""
        if isinstance(self.file, str) and self.file.isascii() and self.file:
            return self.file
        return escape_surrogates(name_of(self.file))

    @property
    def source(self) -> str:
        """What the ``source`` column calls it."""
        return self.name if self.label is None else self.label

    @property
    def engine_path(self) -> bytes:
        """Empty, which the engine cannot open, for what is no path. A NUL would cut one short."""
        try:
            path = os.fsencode(self.file)
        except TypeError:
            return b""
        return b"" if b"\0" in path else path


@dataclass
class Listing:
    """The inputs of one read. `many` holds even for a list of one, so that columns are stable."""

    entries: list[Entry]
    many: bool
    notes: list[Note] = field(default_factory=list)
    may_repeat: bool = True  # two paths may lead to one file

    @classmethod
    def of_one(cls, file: Any) -> Listing:
        return cls([Entry(file)], many=False)

    @property
    def is_labelled(self) -> bool:
        return self.entries[0].label is not None

    def as_runs(self) -> Listing:
        """Each file is a run, labelled by its name, unless the runs have labels already."""
        if self.is_labelled:
            return self
        labels = short_names([entry.name for entry in self.entries])
        entries = [
            Entry(entry.file, entry.kind, label=label) for entry, label in zip(self.entries, labels)
        ]
        return Listing(entries, many=True, notes=self.notes)

    def ranks(self) -> list[int] | None:
        """Those that were given, or else those in the names."""
        given = [entry.rank for entry in self.entries if entry.rank is not None]
        if len(given) == len(self.entries):
            return given
        if self.is_labelled:
            return None
        return ranks_in_names([entry.name for entry in self.entries])


def _is_live_profile(source: Any) -> bool:
    return not is_path(source) and (hasattr(source, "create_stats") or hasattr(source, "stats"))


def _dumped(profile: Any) -> io.BytesIO:
    """A live profile as the bytes that dump_stats would write."""
    if hasattr(profile, "create_stats"):
        profile.create_stats()
    file = io.BytesIO(marshal.dumps(dict(profile.stats)))
    file.name = f"<{type(profile).__name__}>"
    return file


def _one(source: Any) -> Entry:
    if _is_live_profile(source):
        return Entry(_dumped(source), "pstats")
    if not is_path(source):
        return Entry(source)
    if len(path := os.fspath(source)) > _LONGEST_PATH:
        raise ValueError(
            f"expected a path, not {len(path):,} characters that start with "
            f"{printable(repr(path[:40]))}. To read content, give io.BytesIO(bytes)"
        )
    return Entry(source if os.path.lexists(source) else os.path.expanduser(source))


def _expand(source: Any, kinds: tuple[str, ...]) -> Listing:
    """A directory, a glob or one input."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        return Listing.of_one(source)
    entry = _one(source)
    path = os.fsdecode(entry.file) if is_path(entry.file) else ""
    if os.path.isdir(path):
        found = finding.in_directory(path, kinds)
    elif finding.is_glob(path):
        found = finding.by_glob(path, kinds)
    else:
        return Listing([entry], many=False)
    entries = [Entry(*each) for each in found.kinds.items()]
    return Listing(entries, many=True, notes=found.notes, may_repeat=found.may_repeat)


def _by_name(entries: list[Entry]) -> list[Entry]:
    return [entries[i] for i in natural_order([entry.file for entry in entries])]


def _in_order(listings: list[Listing]) -> Listing:
    """All as one. Paths are sorted by name, and each is read once."""
    entries = [entry for listing in listings for entry in listing.entries]
    notes = [note for listing in listings for note in listing.notes]
    if not entries:
        raise ValueError("no files were given")
    if len(listings) == 1 and not listings[0].may_repeat:  # the plain files of one folder
        return Listing(_by_name(entries), many=True, notes=notes)
    if not all(is_path(entry.file) for entry in entries):
        return Listing(entries, many=True, notes=notes)
    for entry in entries:
        entry.file = os.fsdecode(entry.file)
    entries = _by_name(entries)
    distinct: dict[str, Entry] = {}
    for entry, real in zip(entries, finding.real_paths([entry.file for entry in entries])):
        if distinct.setdefault(real, entry) is not entry:
            notes.append(Note("the file was given twice, and is read once").about(entry.name))
    return Listing(list(distinct.values()), many=True, notes=notes)


def _by_rank(files: Mapping[Any, Any]) -> Listing:
    ranks = sorted(map(operator.index, files))
    if ranks[0] < 0 or ranks[-1] >= 2**31:
        raise ValueError("ranks must lie between 0 and 2**31 - 1")
    entries = [_one(files[rank]) for rank in ranks]
    for entry, rank in zip(entries, ranks):
        entry.rank = rank
    return Listing(entries, many=True)


def _by_label(runs: Mapping[str, Any], kinds: tuple[str, ...]) -> Listing:
    """A run of several files has ranks if all runs' do; if not, each file is a source."""
    listings = {escape_surrogates(label): list_inputs(run, kinds) for label, run in runs.items()}
    ranks = {label: run.ranks() for label, run in listings.items() if len(run.entries) > 1}
    have_ranks = bool(ranks) and all(ranks.values())
    for label, run in listings.items():
        for i, entry in enumerate(run.entries):
            entry.label = entry.run = label
            if have_ranks:
                entry.rank = (ranks.get(label) or [entry.rank or 0])[i]
            elif label in ranks:
                entry.label, entry.rank = f"{label}: {os.path.basename(entry.name)}", None
    entries = [entry for run in listings.values() for entry in run.entries]
    return Listing(entries, many=True, notes=[n for run in listings.values() for n in run.notes])


def list_inputs(source: Any, kinds: tuple[str, ...] = READABLE) -> Listing:
    """`kinds` chooses among the files of a directory."""
    if isinstance(source, Listing):
        return source
    is_one = is_path(source) or hasattr(source, "read") or _is_live_profile(source)
    if is_one or not isinstance(source, Iterable):
        listing = _expand(source, kinds)
        return _in_order([listing]) if listing.many else listing
    if isinstance(source, Mapping) and source:
        labels = [isinstance(key, str) for key in source]
        if any(labels) and not all(labels):
            raise TypeError("the keys must all be ranks, or all be labels of runs")
        return _by_label(source, kinds) if all(labels) else _by_rank(source)
    return _in_order([_expand(item, kinds) for item in source])
