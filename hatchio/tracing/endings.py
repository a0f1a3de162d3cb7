"""The ways in which a process ends, and the work that must come first."""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

_watchers: list[Callable[[int | None], None]] = []
_exit_now = os._exit


def say(message: str) -> None:
    """Tell the user, if there is still a stream to do it on."""
    try:  # noqa: SIM105 (contextlib takes long to import)
        sys.stderr.write(f"{message}\n")
    except Exception:
        pass


def watch(on_end: Callable[[int | None], None]) -> None:
    """Call `on_end` before the process ends, with the exit status if that is known."""
    if not _watchers:
        os._exit = _end_and_exit
    if on_end not in _watchers:
        _watchers.append(on_end)


def _end(status: int | None = None) -> None:
    for on_end in _watchers:
        on_end(status)


def _end_and_exit(status: int) -> NoReturn:
    try:
        _end(status)
    finally:
        _exit_now(status)


atexit.register(_end)
