"""The folder of a run: a stored format, which docs/run.md describes.

Ranks do not talk to each other here. They meet in the first folder whose manifest is of their
launch and in which their rank is still free, and creating a file is what decides each race.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import time
from typing import Literal, TypedDict

VERSION = 1
MANIFEST = "hatchio-run.json"
CHILDREN = "children"

Recording = Literal["profile", "memory", "regions", "io"]

_LATER_RUN = re.compile(r"run-([1-9][0-9]*)")
_RECORD = re.compile(r"rank([0-9]+)(-.+)?\.json")
_RESULT_SUFFIXES = (".pstats", ".dat", ".regions", ".darshan")
_LATEST_START = 600  # seconds after the first rank, where the launcher gives its launch no id
_MANIFEST_WAIT = 10  # seconds for the rank that created it to fill it


class Manifest(TypedDict):
    """What the first rank to arrive says of the run."""

    version: int
    hatchio: str
    command: list[str]
    began: float
    ranks: int  # 0 if unknown
    job: str
    launch: str
    recordings: list[Recording]


class Process(TypedDict):
    """The record of one process."""

    rank: int
    host: str
    pid: int
    parent: int  # the pid of the process that started this child, or 0 for a rank
    began: float
    ended: float | None
    status: int | None
    files: dict[Recording, str]  # relative to the run's folder


def _numbered(folder: str, pattern: re.Pattern[str]) -> list[str]:
    """The paths in `folder` whose names match, in the order of their numbers."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = sorted((int(match[1]), name) for name in names if (match := pattern.fullmatch(name)))
    return [os.path.join(folder, name) for _, name in found]


def runs(directory: str) -> list[str]:
    """The folders of the runs that were recorded to `directory`, oldest first."""
    folders = [directory, *_numbered(directory, _LATER_RUN)]
    return [each for each in folders if os.path.isfile(os.path.join(each, MANIFEST))]


def processes(folder: str) -> list[str]:
    """The paths of a run's records: those of the ranks, and then those of their children."""
    return _numbered(folder, _RECORD) + _numbered(os.path.join(folder, CHILDREN), _RECORD)


def encode(content: Manifest | Process) -> bytes:
    return json.dumps(content, indent=1).encode() + b"\n"


def _create(path: str, content: bytes) -> bool:
    """False if the file exists."""
    try:
        with open(path, "xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def _is_same_launch(path: str, ours: Manifest) -> bool:
    try:
        while not (size := os.path.getsize(path)) and _is_young(path):
            time.sleep(0.01)
        with open(path, "rb") as file:
            theirs = json.loads(file.read(size))
        if any(theirs[key] != ours[key] for key in ("version", "ranks", "job", "launch")):
            return False
        return bool(ours["launch"]) or abs(ours["began"] - theirs["began"]) < _LATEST_START
    except (ValueError, KeyError, TypeError):
        return False


def _is_young(path: str) -> bool:
    return abs(time.time() - os.path.getmtime(path)) < _MANIFEST_WAIT


def _admits(folder: str, manifest: Manifest) -> bool:
    """Whether the folder is this launch's, which it becomes if it is nobody's."""
    path = os.path.join(folder, MANIFEST)
    if not os.path.exists(path):
        has_results = any(name.endswith(_RESULT_SUFFIXES) for name in os.listdir(folder))
        if not has_results and _create(path, encode(manifest)):
            return True
    return os.path.exists(path) and _is_same_launch(path, manifest)


def claim(directory: str, manifest: Manifest, record: Process) -> str:
    """Find this launch's folder in `directory`, put a rank's record there, and return it."""
    os.makedirs(directory, exist_ok=True)
    # A gap that a deleted run left is not filled, as the numbers give the order.
    later = _numbered(directory, _LATER_RUN)
    last = int(later[-1].rpartition("-")[2]) if later else 1
    fresh = (os.path.join(directory, f"run-{number}") for number in itertools.count(last + 1))
    for folder in itertools.chain(runs(directory) if later else [directory], later[-1:], fresh):
        try:
            os.makedirs(folder, exist_ok=True)
        except FileExistsError:  # a file of that name
            continue
        path = os.path.join(folder, f"rank{record['rank']}.json")
        if _admits(folder, manifest) and _create(path, encode(record)):
            return folder
    raise AssertionError("the numbers have no end")


def claim_for_child(folder: str, record: Process) -> str:
    """Put a child's record into a run's folder, and return the stem of its files' names."""
    os.makedirs(os.path.join(folder, CHILDREN), exist_ok=True)
    stem = first = f"{CHILDREN}/rank{record['rank']}-{record['host']}-{record['pid']}"
    numbers = itertools.count(1)  # a process id can come round again
    while not _create(os.path.join(folder, f"{stem}.json"), encode(record)):
        stem = f"{first}-{next(numbers)}"
    return stem


def next_region_file(folder: str, record: Process) -> str:
    """The name that the recorder of regions is about to choose."""
    stem = f"rank{record['rank']}-{record['host'][:63]}-{record['pid']}"
    names = (f"{stem}-{number}.regions" for number in itertools.count())
    return next(name for name in names if not os.path.exists(os.path.join(folder, name)))
