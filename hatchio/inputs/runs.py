"""Which files a run of ``hatchio run`` has, by its manifest and the records of its processes."""

from __future__ import annotations

import errno
import json
import math
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, cast

from ..base.errors import FormatError
from ..base.notes import Note
from ..base.text import escape_surrogates, moment, plural
from ..tracing import layout
from ..tracing.layout import Manifest, Process
from .kinds import COMPRESSIONS
from .opening import Entry, is_path, skipped

_MOST_BYTES = 16 << 20  # a manifest holds a command line
_MOST_SLOWDOWN = 100
_EXIT_SHARE = 1.1  # a process goes on a little after its record: by this factor, and these seconds
_EXIT_SECONDS = 0.2
Check = Callable[[Any], bool]


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31


def _is_time(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**53


def _is_status(value: Any) -> bool:
    return value is None or (type(value) is int and math.fabs(value) < 2**31)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_inside(name: Any) -> bool:
    if not _is_text(name) or "\0" in name:
        return False
    return not name.startswith("/") and ".." not in PurePosixPath(name).parts


def _is_usage(value: Any) -> bool:
    keys = layout.Usage.__annotations__
    return isinstance(value, dict) and all(_is_time(value.get(key)) for key in keys)


_MANIFEST: dict[str, Check] = {
    "command": _is_texts,
    "began": _is_time,
    "ranks": _is_count,
    "job": _is_text,
    "recordings": _is_texts,
}
_PROCESS: dict[str, Check] = {
    "rank": _is_count,
    "host": _is_text,
    "pid": _is_count,
    "parent": _is_count,
    "began": _is_time,
    "ended": lambda value: value is None or _is_time(value),
    "status": _is_status,
    "profiling": lambda value: value is None or _is_time(value),
    "usage": lambda value: value is None or _is_usage(value),
    "files": lambda value: isinstance(value, dict) and all(map(_is_inside, value.values())),
}


def _load(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        content = file.read(_MOST_BYTES)
    if not content:
        raise FormatError("the file is empty, as a full disk or a kill leaves it", path, offset=0)
    try:
        loaded = json.loads(content)
    except json.JSONDecodeError as error:
        raise FormatError(f"the JSON is damaged: {error.msg}", path, line=error.lineno) from None
    except (ValueError, RecursionError):
        raise FormatError("this is not the JSON that hatchio run writes", path, offset=0) from None
    if not isinstance(loaded, dict):
        raise FormatError("expected a JSON object", path, line=1)
    return loaded


def _check(content: dict[str, Any], checks: Mapping[str, Check], path: str) -> None:
    for key, is_sound in checks.items():
        if key not in content:
            raise FormatError(f'"{key}" is missing', path, line=1)
        if not is_sound(content[key]):
            raise FormatError(f'"{key}" cannot be {content[key]!r:.60}', path, line=1)


def read_manifest(folder: str) -> Manifest:
    path = os.path.join(folder, layout.MANIFEST)
    content = _load(path)
    _check(content, {"version": _is_count}, path)
    if content["version"] > layout.VERSION:
        cause = f"the run has version {content['version']}; this hatchio reads {layout.VERSION}"
        raise FormatError(cause, path, line=1)
    _check(content, _MANIFEST, path)
    return cast(Manifest, content)


def read_process(path: str) -> Process:
    content = _load(path)
    _check({"profiling": None, "usage": None} | content, _PROCESS, path)
    return cast(Process, content)


def runs_at(source: object) -> list[str]:
    """The folders of the runs that a source stands for, oldest first. A manifest is of one."""
    if not is_path(source):
        return []
    path = os.fsdecode(cast(str, source))
    path = path if os.path.lexists(path) else os.path.expanduser(path)
    if os.path.basename(path) == layout.MANIFEST and os.path.isfile(path):
        return [os.path.dirname(path) or os.curdir]
    return layout.runs(path) if os.path.isdir(path) else []


def _refusal(source: object) -> Exception:
    """Why a source has no runs."""
    if not is_path(source):
        return TypeError(f"expected the path of one run's folder, not {type(source).__name__}")
    path = os.fsdecode(cast(str, source))
    if not os.path.exists(os.path.expanduser(path)):
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return FormatError(
        f"this is no folder of hatchio run, as it holds no {layout.MANIFEST}. hatchio.read takes "
        "the files of any one kind",
        path,
    )


@dataclass
class RunFolder:
    """One run: its records, and the files that they name and that are there."""

    path: str
    manifest: Manifest
    processes: list[Process] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    rows: dict[str, dict[str, int]] = field(default_factory=dict)  # each recording's paths' process
    missing: dict[str, list[Process]] = field(default_factory=dict)

    @classmethod
    def at(cls, source: object, run: int | None = None, errors: str = "raise") -> RunFolder:
        """The run with this number in a folder; by default the latest, with a note."""
        folders = runs_at(source)
        if not folders:
            raise _refusal(source)
        if run is not None and not -len(folders) <= operator.index(run) < len(folders):
            count = plural(len(folders), "run")
            raise ValueError(f"run must be the number of one of the {count}, not {run!r}")
        path = folders[-1 if run is None else run]
        folder = cls(path, read_manifest(path))
        if run is None and len(folders) > 1:
            text = (
                f"the folder holds {len(folders)} runs, and only the latest was read: {path}, of "
                f"{moment(folder.manifest['began'])}. Choose with read_run's run=0, or name a run "
                f"by its manifest, as in {os.path.join(folders[0], layout.MANIFEST)}"
            )
            folder.notes.append(Note(escape_surrogates(text)))
        for record in layout.processes(path):
            try:
                folder._add(read_process(record))
            except (FormatError, OSError) as failure:
                if errors == "raise" and os.path.getsize(record):
                    raise
                folder.notes.append(skipped(failure))
        return folder

    def _add(self, process: Process) -> None:
        for recording, name in process["files"].items():
            named = os.path.join(self.path, name)
            packed = (f"{named}.{each.suffix}" for each in COMPRESSIONS)
            path = named if os.path.isfile(named) else next(filter(os.path.isfile, packed), named)
            if os.path.isfile(path) and os.path.getsize(path):
                self.rows.setdefault(recording, {}).setdefault(path, len(self.processes))
            # A child's file of regions comes with its first region.
            elif recording != "regions" or not process["parent"]:
                self.missing.setdefault(recording, []).append(process)
        self.processes.append(process)

    @property
    def origin(self) -> float:
        """The Unix time at which the run's clock reads zero."""
        return min((each["began"] for each in self.processes), default=self.manifest["began"])

    @property
    def slowdown(self) -> float:
        """How many times as long cProfile made the processes take, or 0 if that is unknown."""
        timed = [each for each in self.processes if each.get("profiling") and each["ended"]]
        added = sum(each["profiling"] or 0 for each in timed)
        lasted = sum((each["ended"] or 0) - each["began"] for each in timed)
        return lasted / max(lasted - added, lasted / _MOST_SLOWDOWN) if lasted > 0 else 0.0

    def commands(self) -> list[tuple[float, float]]:
        """The CPU seconds and the peak MiB of the commands that each process ran; 0 if unknown.

        The kernel adds up all children, the recorded ones too. It also gives a command its
        parent's memory until the exec, so only a peak above all those is surely a command's.
        """
        children: dict[tuple[str, int], list[layout.Usage | None]] = {}
        for each in self.processes:
            children.setdefault((each["host"], each["parent"]), []).append(each.get("usage"))
        found = []
        for process in self.processes:
            own, theirs = process.get("usage"), children.get((process["host"], process["pid"]), [])
            known = [each for each in theirs if each]
            if not own or len(known) < len(theirs):
                found.append((0.0, 0.0))
                continue
            spent = sum(each["cpu"] + each["children_cpu"] for each in known)
            cpu = own["children_cpu"] - spent
            floor = max([own["peak"], *(max(e["peak"], e["children_peak"]) for e in known)])
            is_spent = cpu > spent * (_EXIT_SHARE - 1) + _EXIT_SECONDS * len(known)
            is_higher = own["children_peak"] > floor * _EXIT_SHARE
            found.append((cpu if is_spent else 0.0, own["children_peak"] if is_higher else 0.0))
        return found

    def entries(self, recording: str) -> list[Entry]:
        rows = self.rows.get(recording, {})
        kind = "samples" if recording == "stacks" else None
        return [Entry(path, kind, rank=self.processes[row]["rank"]) for path, row in rows.items()]


def why_absent(recording: str, recordings: Sequence[str]) -> str:
    """Why a run lacks a part, given those that were asked for."""
    if recording in recordings or (recording == "profile" and "stacks" in recordings):
        return "lost: see the warnings"
    if recording == "stacks" and "profile" in recordings:
        return "not recorded by that version of hatchio"
    if recording == "io":
        return "not recorded. Give hatchio run --darshan with the path of libdarshan.so"
    return f"turned off by --no-{'profile' if recording == 'stacks' else recording}"
