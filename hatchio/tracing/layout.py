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
from typing import Literal, NotRequired, TypedDict

VERSION = 2
MANIFEST = "hatchio-run.json"
CHILDREN = "children"

Recording = Literal["stacks", "profile", "memory", "regions", "io"]

_RUN = re.compile(r"hatchio-run-([1-9][0-9]*)")
_RUN_OF_VERSION_1 = re.compile(r"run-([1-9][0-9]*)")
_RECORD = re.compile(r"rank([0-9]+)(-.+)?\.json")
_LATEST_START = 600  # seconds after the first rank, where the launcher gives its launch no id
_MANIFEST_WAIT = 10  # seconds for the rank that made a folder to write it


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


class Usage(TypedDict):
    """The kernel's account of a process, and of the children that it has waited for."""

    cpu: float  # seconds
    peak: float  # MiB
    children_cpu: float
    children_peak: float  # of the largest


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
    profiling: NotRequired[float]  # the seconds that cProfile added, as an estimate
    usage: NotRequired[Usage]  # once it has ended


def _numbered(folder: str, pattern: re.Pattern[str]) -> list[str]:
    """The paths in `folder` whose names match, in the order of their numbers."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = sorted((int(match[1]), name) for name in names if (match := pattern.fullmatch(name)))
    return [os.path.join(folder, name) for _, name in found]


def runs(directory: str) -> list[str]:
    """The folders of the runs that were recorded to `directory`, oldest first.

    A run's own folder gives that run.
    """
    folders = [directory, *_numbered(directory, _RUN_OF_VERSION_1), *_numbered(directory, _RUN)]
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


def _await_manifest(folder: str) -> Manifest:
    """The rank that made the folder may still be writing it."""
    while True:
        try:
            with open(os.path.join(folder, MANIFEST), "rb") as file:
                manifest: Manifest = json.load(file)
            return manifest
        except (FileNotFoundError, ValueError):
            if abs(time.time() - os.path.getmtime(folder)) > _MANIFEST_WAIT:
                raise
            time.sleep(0.01)


def _is_of_launch(folder: str, ours: Manifest) -> bool:
    """The ranks of one launch may have different commands, but only an id can tell so."""
    try:
        theirs = _await_manifest(folder)
        if any(theirs[key] != ours[key] for key in ("version", "ranks", "job", "launch")):
            return False
        is_recent = abs(ours["began"] - theirs["began"]) < _LATEST_START
        return bool(ours["launch"]) or (is_recent and theirs["command"] == ours["command"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _make_private(folder: str) -> bool:
    """False if it exists. Only the owner may enter, as a command line can hold a password."""
    try:
        os.mkdir(folder, 0o700)
    except FileExistsError:
        return False
    if os.stat(folder).st_mode & 0o700 != 0o700:  # the umask took some
        os.chmod(folder, 0o700)
    return True


def claim(directory: str, manifest: Manifest, record: Process, *, is_alone: bool = False) -> str:
    """Find this launch's folder in `directory`, put a rank's record there, and return it."""
    os.makedirs(directory, exist_ok=True)
    name = f"rank{record['rank']}.json"

    def joins(folder: str) -> bool:
        if is_alone or not _is_of_launch(folder, manifest):
            return False
        return _create(os.path.join(folder, name), encode(record))

    earlier = _numbered(directory, _RUN)
    for folder in earlier:
        if joins(folder):
            return folder
    # A gap that a deleted run left is not filled, as the numbers give the order.
    number = int(earlier[-1].rpartition("-")[2]) if earlier else 0
    while True:
        number += 1
        folder = os.path.join(directory, f"hatchio-run-{number}")
        if _make_private(folder):
            _create(os.path.join(folder, name), encode(record))
            _create(os.path.join(folder, MANIFEST), encode(manifest))
            return folder
        if joins(folder):
            return folder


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
