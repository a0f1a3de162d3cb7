"""The files behind a directory or a glob. None that may be wanted is left out without a word."""

from __future__ import annotations

import contextlib
import errno
import functools
import glob
import os
import re
from dataclasses import dataclass, field

from .. import _core
from ..base.errors import FormatError
from ..base.notes import Note
from .inflate import METHODS
from .kinds import KINDS, MAGIC_HEAD, by_magic
from .opening import Options, opened

_HEADS_AT_ONCE = 512
_WILD = re.compile(r"[*?[]")
_PACKED_SUFFIXES = {f".{method.suffix}" for method in METHODS}
_TEXT_SUFFIXES = (".txt", ".dat")  # other programs use them too


@dataclass
class Found:
    """The kind of each path, or None where it is not known; and notes on those left out."""

    kinds: dict[str, str | None] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    may_repeat: bool = True  # two paths may lead to one file


def _suffix(path: str) -> str:
    """That of the content: ".darshan" for ``job.darshan.gz``."""
    stem, suffix = os.path.splitext(path)
    return os.path.splitext(stem)[1] if suffix in _PACKED_SUFFIXES else suffix


def _sniff(path: str) -> tuple[str | None, str | None]:
    """The kind, or else the trouble that hides it, if there is any."""
    try:
        with opened(path) as source:
            if source.kind is None and source.notes:
                return None, source.notes[0].text
            if not source.head and _suffix(path) in _TEXT_SUFFIXES:
                return None, "the file is empty"
            return source.kind, None
    except OSError as error:
        return None, error.strerror
    except FormatError as error:
        return None, error.args[0]


def binary_kinds(paths: list[bytes]) -> list[str | None]:
    """The kinds that regular files show in their first bytes, which the engine fetches."""
    options = Options().for_engine()
    kinds: list[str | None] = []
    for first in range(0, len(paths), _HEADS_AT_ONCE):
        heads = _core.read_heads(paths[first : first + _HEADS_AT_ONCE], MAGIC_HEAD, options)
        kinds += map(by_magic, heads)
    return kinds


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


def in_directory(folder: str, kinds: tuple[str, ...]) -> Found:
    """The files of the wanted kinds, and those named as if they were, which are then damaged."""
    paths, has_links = _files_in(folder)
    binary = zip(paths, binary_kinds(list(map(os.fsencode, paths))))
    sniffed = {path: (kind, None) if kind else _sniff(path) for path, kind in binary}
    found = Found({path: kind for path, (kind, _) in sniffed.items() if kind in kinds})
    found.may_repeat = has_links
    others = {path: each for path, each in sniffed.items() if path not in found.kinds}
    declared = {suffix for kind in kinds for suffix in KINDS[kind].suffixes}
    in_use = {_suffix(path) for path, kind in found.kinds.items() if others and kind != "text"}
    suffixes = (declared | in_use) - {""}
    for path, (kind, trouble) in others.items():
        if kind is None and _suffix(path) in suffixes:
            found.kinds[path] = None
        elif kind is not None and _suffix(path) in declared:
            found.notes.append(_left_out(path, f"it looks like {KINDS[kind].description}"))
        elif trouble:
            found.notes.append(_left_out(path, trouble))
    if not found.kinds:
        held = [f"It holds {KINDS[kind].description}" for kind, _ in others.values() if kind]
        hints = [*map(str, found.notes), *held, "For subdirectories, use a glob with **"]
        raise FormatError(f"the directory holds no file for this reader. {hints[0]}", folder)
    return found


def _closed_folders(pattern: str) -> list[Note]:
    """The folders that glob would have searched, and passes over silently."""
    parts = pattern.split(os.sep)
    searched: dict[str, None] = {}
    for i, part in enumerate(parts):
        if i and (_WILD.search(part) or _WILD.search(parts[i - 1])):
            above = parts[: i + 1] if part == "**" else parts[:i]
            searched.update(dict.fromkeys(glob.glob(os.sep.join([*above, ""]), recursive=True)))
    return [
        _left_out(folder, os.strerror(errno.EACCES))
        for folder in searched
        if not os.access(folder, os.R_OK | os.X_OK, effective_ids=True)
    ]


def is_glob(path: str) -> bool:
    return not os.path.lexists(path) and bool(_WILD.search(path))


def by_glob(pattern: str, kinds: tuple[str, ...]) -> Found:
    matches = glob.glob(pattern, recursive=True)
    found = Found(notes=_closed_folders(os.path.join(os.curdir, pattern)))
    found.kinds = dict.fromkeys(match for match in matches if not os.path.isdir(match))
    # With ** the files inside the directories are matches themselves.
    folders = [] if "**" in pattern and found.kinds else filter(os.path.isdir, matches)
    for folder in folders:
        with contextlib.suppress(FormatError):
            try:
                inside = in_directory(folder, kinds)
            except OSError as error:
                inside = Found(notes=[_left_out(folder, error.strerror)])
            found.kinds |= inside.kinds
            found.notes += inside.notes
    if not found.kinds:
        cause = "; ".join(["No such file, and no match as a glob", *map(str, found.notes[:1])])
        raise FileNotFoundError(errno.ENOENT, cause, pattern)
    return found


def real_paths(paths: list[str]) -> list[str]:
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
