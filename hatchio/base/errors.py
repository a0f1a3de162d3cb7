"""The exception and the warning that users see, and checks of their arguments."""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Collection, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

from .text import printable

if TYPE_CHECKING:
    from .. import _core
    from .notes import Note

_SHOWN = 12


class FormatError(ValueError):
    """An input is not what its reader takes.

    ``path`` names it. ``line`` (from 1) or ``offset`` (in bytes) is the place, and the other is
    None.
    """

    __module__ = "hatchio"
    _skippable = False

    def __init__(
        self, cause: str, path: str = "", line: int | None = None, offset: int | None = None
    ) -> None:
        super().__init__(cause, path, line, offset)
        self.path, self.line, self.offset = path, line, offset

    def __str__(self) -> str:
        return explain(self, skip_option='errors="skip"')


def format_error(fault: _core.Fault, path: str) -> FormatError:
    """What the engine found wrong with a file."""
    line = fault["line"] or None
    error = FormatError(fault["cause"], path, line, None if line else fault["offset"])
    error._skippable = fault["skippable"]
    return error


def explain(error: FormatError, *, skip_option: str) -> str:
    """The message, which names the way to read on as its reader would spell it."""
    text = str(error.args[0])
    if error._skippable:
        text += f" To leave out such lines and read the rest, give {skip_option}"
    if not error.path:
        return printable(text)
    place = error.path
    if error.line is not None:
        place += f", line {error.line}"
    elif error.offset is not None:
        place += f", byte {error.offset}"
    return printable(f"{place}: {text}")


class DataWarning(UserWarning):
    """Something is missing from an input, or doubtful in it. The rest was read."""

    __module__ = "hatchio"


def warn(messages: Sequence[Note | str]) -> None:
    """Issue one DataWarning for all the messages, at the line of the user's call."""
    if not messages:
        return
    text = "\n".join(map(str, messages[:_SHOWN]))
    if len(messages) > _SHOWN:
        text += f"\n... and {len(messages) - _SHOWN} more: see .warnings"
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, DataWarning, stacklevel=level)


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {error.name or module}: run pip install ".[{extra}]" in a checkout of '
            f"hatchio, or pip install {_PACKAGES[extra]}",
            name=error.name,
        ) from error


_PACKAGES = {
    "hatchet": "llnl-hatchet",
    "mpi": "mpi4py",
    "dask": '"dask[dataframe,distributed]"',
    "report": "jinja2 bokeh",
}


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    if not any(value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{option} must be one of {listed}, not {value!r}")
