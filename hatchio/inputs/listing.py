"""Which files a path, list, glob, directory or mapping stands for, and their ranks."""

from __future__ import annotations

import contextlib
import errno
import glob
import operator
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..base.errors import FormatError
from ..base.text import escape_surrogates
from . import kinds as detect
from .opening import File, is_path, name_of, opened

Source = File | Iterable[File] | Mapping[int, File]

_SUFFIXES = {
    "log": {".darshan", ".darshan_partial"},
    "text": {".dxt"},
    "pstats": {".pstats", ".prof"},
    "mprofile": set(),
    "regions": {".regions"},
}
_STAMP = re.compile(
    r"(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d"
    r"(?:[-_T ]?[0-2]\d(?:\d{4}|(?:[-_:.]\d\d){2}|[-:]\d\d)(?!\d))?"
    r"|(?<!\d)[0-3]\d(?:[-_.][0-3]\d[-_.](?:19|20)\d\d|-[0-3]\d)(?!\d)"
)


@dataclass
class Listing:
    """The inputs of one read. `many` holds even for a list of one, so that columns are stable."""

    files: list[Any]
    many: bool
    given_ranks: list[int] | None = None
    notes: list[str] = field(default_factory=list)

    def names(self) -> list[str]:
        return [escape_surrogates(name_of(file)) for file in self.files]

    def ranks(self) -> list[int] | None:
        return self.given_ranks or ranks_in_names(self.names())


def natural_key(name: str) -> list[Any]:
    return [
        [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))],
        name,
    ]


def ranks_in_names(names: list[str]) -> list[int] | None:
    """The one small number in which the names differ, if there is one."""
    split = [re.split(r"([0-9]+)", _STAMP.sub("@", name)) for name in names]
    if len(names) < 2 or len({tuple(parts[::2]) for parts in split}) > 1:
        return None
    numbers = {tuple(map(int, column)) for column in zip(*(parts[1::2] for parts in split))}
    differing = [column for column in numbers if len(set(column)) > 1]
    if len(differing) != 1 or len(set(differing[0])) < len(names):
        return None
    # Process ids, years and versions count from far up, unless the name says that it is a rank.
    is_small = min(differing[0]) < max(len(names), 100) or all(
        re.search(rf"(?i)rank[-_.=]?0*{rank}(?!\d)", name)
        for rank, name in zip(differing[0], names)
    )
    return list(differing[0]) if is_small and max(differing[0]) < 10**7 else None


def _kind_at(path: str) -> str | None:
    try:
        with opened(path) as source:
            return source.kind
    except (OSError, FormatError):
        return None


def _in_directory(folder: str, kinds: tuple[str, ...] | None) -> list[str]:
    """The files of the wanted kinds, and those named as if they were, which are then damaged."""
    with os.scandir(folder) as entries:
        paths = [
            e.path for e in entries if (e.is_file() or not os.path.exists(e)) and e.name[0] != "."
        ]
    found = {path: _kind_at(path) for path in paths}
    kinds = kinds or tuple(_SUFFIXES)
    good = {path for path in paths if found[path] in kinds}
    suffixes = {os.path.splitext(path)[1] for path in good if found[path] != "text"} - {""}
    suffixes = suffixes.union(*(_SUFFIXES[kind] for kind in kinds))
    damaged = [p for p in paths if found[p] is None and os.path.splitext(p)[1] in suffixes]
    if not good and not damaged:
        others = [detect.KINDS[kind] for kind in found.values() if kind]
        hint = f"It holds {others[0]}" if others else "For subdirectories, use a glob with **"
        raise FormatError(f"the directory holds no file for this reader. {hint}", folder)
    return [*good, *damaged]


def _expand(source: Any, kinds: tuple[str, ...] | None) -> list[Any] | None:
    """The files behind a directory or a glob; None for anything else."""
    if not is_path(source):
        return None
    path = os.fsdecode(source)
    path = path if os.path.lexists(path) else os.path.expanduser(path)
    if os.path.isdir(path):
        return _in_directory(path, kinds)
    if os.path.lexists(path) or not re.search(r"[*?[]", path):
        return None
    matches = glob.glob(path, recursive=True)
    files = [match for match in matches if not os.path.isdir(match)]
    # With ** the files inside the directories are matches themselves.
    for folder in filter(os.path.isdir, [] if "**" in path and files else matches):
        with contextlib.suppress(FormatError):
            files += _in_directory(folder, kinds)
    if not files:
        raise FileNotFoundError(errno.ENOENT, "No such file, and no match as a glob", path)
    return files


def _at_home(source: Any) -> Any:
    if is_path(source) and not os.path.lexists(source):
        return os.path.expanduser(source)
    return source


def list_inputs(source: Any, kinds: tuple[str, ...] | None) -> Listing:
    """`kinds` chooses among the files of a directory; None takes all that some reader takes."""
    if isinstance(source, Listing):
        return source
    if isinstance(source, Mapping) and source:
        ranks = sorted(map(operator.index, source))
        if ranks[0] < 0 or ranks[-1] >= 2**31:
            raise ValueError("ranks must lie between 0 and 2**31 - 1")
        return Listing([_at_home(source[rank]) for rank in ranks], True, ranks)
    if is_path(source) or hasattr(source, "read") or not isinstance(source, Iterable):
        files = _expand(source, kinds)
        if files is None:
            return Listing([_at_home(source)], False)
    else:
        files = [file for item in source for file in _expand(item, kinds) or [_at_home(item)]]
    if not files:
        raise ValueError("no files were given")
    if not all(map(is_path, files)):
        return Listing(files, True)
    distinct: dict[str, str] = {}
    notes = []
    for path in sorted(map(os.fsdecode, files), key=natural_key):
        real = os.path.realpath(path)
        if real in distinct:
            notes.append(f"{path}: the file was given twice, and is read once")
        distinct.setdefault(real, path)
    return Listing(list(distinct.values()), True, notes=notes)


def is_reusable(file: Any) -> bool:
    """Whether it can be read a second time."""
    return is_path(file) and os.path.isfile(file)
