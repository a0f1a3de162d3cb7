"""The inputs that a list, a glob, a directory or a mapping stands for.

No file that may be wanted is left out without a note.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import io
import marshal
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ..base.errors import FormatError
from ..base.notes import Note
from ..base.text import escape_surrogates, printable
from ..table.selection import is_glob
from .kinds import COMPRESSIONS, KINDS, READABLE
from .listing import Listing, is_run
from .naming import natural_order
from .opening import Entry, Failure, Input, is_path

_LONGEST_PATH = 4096
_PACKED_SUFFIXES = {f".{each.suffix}" for each in COMPRESSIONS}
_TEXT_SUFFIXES = (".txt", ".dat")  # other programs use them too
_MAYBE_FOLDED = "its lines end in numbers, as folded stacks do. To read it, name it"
_RECORDINGS = {  # the parts of a run that each kind of reader takes, the best first
    "pstats": ("profile", "stacks"),
    "samples": ("stacks",),
    "mprofile": ("memory",),
    "regions": ("regions",),
    "log": ("io",),
}


def _suffix(path: str) -> str:
    """The suffix of the content: ".darshan" for ``job.darshan.gz``."""
    stem, suffix = os.path.splitext(path)
    return os.path.splitext(stem)[1] if suffix in _PACKED_SUFFIXES else suffix


def _left_out(path: str, cause: str | None) -> Note:
    return Note(f"left out: {cause}", lost=True).about(path)


def _files_in(folder: str) -> tuple[list[str], bool]:
    """Its visible files, with broken links and without pipes; and whether it has any links."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    paths = sorted(
        entry.path
        for entry in visible
        if entry.is_file(follow_symlinks=False)
        or os.path.isfile(entry)
        or not os.path.exists(entry)
    )
    return paths, any(entry.is_symlink() for entry in visible)


def _trouble(path: str, seen: Input | Failure) -> str | None:
    """What hides the kind of a file, if anything does."""
    if not isinstance(seen, Input):
        return seen.strerror if isinstance(seen, OSError) else seen.args[0]
    if seen.kind is None and seen.notes:
        return seen.notes[0].text
    lines = [words for words in map(bytes.split, seen.head.splitlines()[:20]) if words]
    if seen.kind is None and lines and all(words[1:] and words[-1].isdigit() for words in lines):
        return _MAYBE_FOLDED
    return "the file is empty" if not seen.head and _suffix(path) in _TEXT_SUFFIXES else None


def _in_run(source: str, kinds: tuple[str, ...]) -> Listing:
    """The files that the latest run's records name, of the first of the kinds that it has."""
    from .runs import RunFolder, why_absent

    run = RunFolder.at(source, errors="skip")
    if not run.processes:
        found = _in_order([_by_content(run.path, kinds)])
        text = "the run has no rank*.json, so its folder was read as any other, without children"
        found.notes += [*run.notes, Note(text).about(run.path)]
        return found
    if kinds == READABLE:  # no reader has been chosen
        entries = [entry for recording in run.rows for entry in run.entries(recording)]
        return Listing(entries, many=True, notes=run.notes)
    wanted = [each for kind in kinds for each in _RECORDINGS.get(kind, ())]
    asked = run.manifest["recordings"]
    recording = next((each for each in wanted if each in asked), wanted[0])
    found = Listing.of_run(run, recording)
    if recording not in asked or not found.entries:
        why = "lost" if recording in asked else why_absent(recording, asked)
        raise FormatError(f"the run has no {recording} ({why})", run.path)
    lost = [each["files"][recording] for each in run.missing.get(recording, [])]  # type: ignore[index]
    found.notes += run.notes
    if len({each["rank"] for each in run.processes}) < run.manifest["ranks"]:
        text = "some ranks have no rank*.json, and were left out. A glob reads any files of theirs"
        found.notes.append(Note(text, lost=True).about(run.path))
    found.notes += [
        _left_out(os.path.join(run.path, name), "it is missing or empty") for name in lost
    ]
    return found


def _in_directory(folder: str, kinds: tuple[str, ...]) -> Listing:
    return _in_run(folder, kinds) if is_run(folder) else _by_content(folder, kinds)


def _by_content(folder: str, kinds: tuple[str, ...]) -> Listing:
    """The files of the wanted kinds, and those named as if they were, which are then damaged."""
    from .sniffing import sniff

    paths, has_links = _files_in(folder)
    entries = list(map(Entry, paths))
    with contextlib.ExitStack() as files:
        troubles = {entry.name: _trouble(entry.name, seen) for entry, seen in sniff(entries, files)}
    found = Listing([each for each in entries if each.kind in kinds], True, may_repeat=has_links)
    if any(entry.kind == "log" for entry in found.entries):
        cause = "the folder has binary logs, of which this may be the text. To read it, name it"
        found.notes += [_left_out(e.file, cause) for e in found.entries if e.kind == "counters"]
        found.entries = [entry for entry in found.entries if entry.kind != "counters"]
    others = [entry for entry in entries if entry.kind not in kinds]
    declared = {suffix for kind in kinds for suffix in KINDS[kind].suffixes}
    in_use = {
        _suffix(entry.file)
        for entry in found.entries
        if others and entry.kind not in ("text", "folded")
    }
    suffixes = (declared | in_use) - {""}
    is_folded = "folded" in kinds and all(entry.kind == "folded" for entry in found.entries)
    for entry in others:
        if entry.kind is None and _suffix(entry.file) in suffixes:
            found.entries.append(entry)
        elif entry.kind is not None and _suffix(entry.file) in declared:
            cause = f"it looks like {KINDS[entry.kind].description}"
            found.notes.append(_left_out(entry.file, cause))
        elif (trouble := troubles.get(entry.name)) and (is_folded or trouble != _MAYBE_FOLDED):
            found.notes.append(_left_out(entry.file, trouble))
    if not found.entries:
        held = [f"It holds {KINDS[entry.kind].description}" for entry in others if entry.kind]
        hints = [*map(str, found.notes), *held, "For subdirectories, use a glob with **"]
        raise FormatError(f"the directory holds no file for this reader. {hints[0]}", folder)
    return found


def _closed_folders(pattern: str) -> list[Note]:
    """The folders that glob would have searched, and passes over silently."""
    import glob

    parts = pattern.split(os.sep)
    searched: dict[str, None] = {}
    for i, part in enumerate(parts):
        if i and (is_glob(part) or is_glob(parts[i - 1])):
            above = parts[: i + 1] if part == "**" else parts[:i]
            searched.update(dict.fromkeys(glob.glob(os.sep.join([*above, ""]), recursive=True)))
    return [
        _left_out(folder, os.strerror(errno.EACCES))
        for folder in searched
        if not os.access(folder, os.R_OK | os.X_OK, effective_ids=True)
    ]


def _by_glob(pattern: str, kinds: tuple[str, ...]) -> Listing:
    import glob

    matches = dict.fromkeys(glob.glob(pattern, recursive=True))
    entries = [Entry(match) for match in matches if not os.path.isdir(match)]
    notes = _closed_folders(os.path.join(os.curdir, pattern))
    # With ** the files inside the directories are matches themselves.
    folders = [] if "**" in pattern and entries else filter(os.path.isdir, matches)
    for folder in folders:
        try:
            inside = _in_directory(folder, kinds)
        except FormatError:
            continue
        except OSError as error:
            notes.append(_left_out(folder, error.strerror))
        else:
            entries += inside.entries
            notes += inside.notes
    if not entries:
        cause = "; ".join(["No such file, and no match as a glob", *map(str, notes[:1])])
        raise FileNotFoundError(errno.ENOENT, cause, pattern)
    return Listing(entries, many=True, notes=notes)


def _real_paths(paths: list[str]) -> list[str]:
    """As ``os.path.realpath`` gives them, but each folder is resolved once."""
    real_folder = functools.cache(lambda folder: os.path.join(os.path.realpath(folder), ""))
    found = []
    for path in paths:
        name = path.rpartition(os.sep)[2]
        if os.path.islink(path):
            found.append(os.path.realpath(path))
        else:
            found.append(real_folder(path.removesuffix(name)) + name)
    return found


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
    """List a directory, a glob or one input."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        return _in_run(os.fsdecode(source), kinds) if is_run(source) else Listing.of_one(source)
    entry = _one(source)
    path = os.fsdecode(entry.file) if is_path(entry.file) else ""
    if os.path.isdir(path):
        return _in_directory(path, kinds)
    if is_glob(path) and not os.path.lexists(path):
        return _by_glob(path, kinds)
    return Listing([entry], many=False)


def _by_name(entries: list[Entry]) -> list[Entry]:
    return [entries[i] for i in natural_order([entry.file for entry in entries])]


def _in_order(listings: list[Listing]) -> Listing:
    """Join listings into one. Paths are sorted by name, and each is read once."""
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
    for entry, real in zip(entries, _real_paths([entry.file for entry in entries])):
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
    """List labelled runs. Their files are ranks if all runs have ranks, or else sources."""
    listings = {escape_surrogates(label): search(run, kinds) for label, run in runs.items()}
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


def search(source: Any, kinds: tuple[str, ...]) -> Listing:
    """List the inputs of any source. `kinds` chooses among the files of a directory."""
    is_one = is_path(source) or hasattr(source, "read") or _is_live_profile(source)
    if is_one or not isinstance(source, Iterable):
        listing = _expand(source, kinds)
        return _in_order([listing]) if listing.many and listing.run is None else listing
    if isinstance(source, Mapping) and source:
        labels = [isinstance(key, str) for key in source]
        if any(labels) and not all(labels):
            raise TypeError("the keys must all be ranks, or all be labels of runs")
        return _by_label(source, kinds) if all(labels) else _by_rank(source)
    return _in_order([_expand(item, kinds) for item in source])
