"""The manifest of a run and the records of its processes, checked."""

from __future__ import annotations

import errno
import json
import math
import os
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any, cast

from ...base.errors import FormatError
from ...inputs.opening import is_path
from ...tracing import layout
from ...tracing.layout import Manifest, Process

_MOST_BYTES = 16 << 20  # a manifest holds a command line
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
    _check(content, _PROCESS, path)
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


def refusal(source: object) -> Exception:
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
