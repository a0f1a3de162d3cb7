"""The ways in which a process ends, and the work that must come first.

Only a normal exit runs ``atexit``. The others that can be seen are ``os._exit``, by which forked
children end, ``os.exec*`` and SIGTERM.
"""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time

from .. import _recorder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import RLock
    from typing import Any, NoReturn

SIGINT, SIGTERM = 2, 15  # the module signal takes long to import


class Ending:
    """How the process ends.

    `status` is its exit status, minus the number of a signal, or None if it is not known. In an
    abrupt end, C libraries get no chance to finish.
    """

    def __init__(self, status: int | None, *, is_abrupt: bool) -> None:
        self.status = status
        self.is_abrupt = is_abrupt


_watchers: list[Callable[[Ending], None]] = []
_lock = _thread.RLock()
_fork_lock = _thread.RLock()
_lingers = False
_exit_now = os._exit


def lock() -> RLock:
    """Held while a recording begins or ends, since SIGTERM's work runs on another thread."""
    return _lock


def say(message: str) -> None:
    """Tell the user, if there is still a stream to do it on."""
    try:  # noqa: SIM105 (contextlib takes long to import)
        sys.stderr.write(f"{message}\n")
    except Exception:
        pass


def watch(on_end: Callable[[Ending], None]) -> None:
    """Call `on_end` before the process ends."""
    if not _watchers:
        os._exit = _end_and_exit
        os.execv = _ending_first(os.execv)  # the other exec functions call these two
        os.execve = _ending_first(os.execve)
    if on_end not in _watchers:
        _watchers.append(on_end)


def guard(*, lingers: bool = False) -> None:
    """Let the watchers see SIGTERM too.

    Launchers kill all ranks once one has died, so a rank `lingers` while the others write.
    """
    global _lingers
    _lingers = lingers
    with _lock:
        _recorder.arm_guard(_on_sigterm)


def watch_unanswered_interrupts(on_stuck: Callable[[], None]) -> None:
    """Call `on_stuck` if this thread stays in one call after Ctrl-C.

    That befalls a rank which waits for an interrupted one, until a second Ctrl-C kills it.
    """
    thread = _thread.get_ident()

    def place() -> object:
        frame = sys._current_frames().get(thread)
        return frame and (id(frame), frame.f_lasti)

    def look() -> None:
        before = place()
        time.sleep(0.3)
        if place() == before:
            on_stuck()

    _recorder.hear_interrupts(look)


def _end(ending: Ending) -> None:
    with _lock:
        for on_end in _watchers:
            on_end(ending)


def _on_sigterm() -> bool:
    _end(Ending(-SIGTERM, is_abrupt=True))
    return _lingers


def _on_exit() -> None:
    _end(Ending(None, is_abrupt=False))
    _recorder.disarm_guard()
    if _lingers:  # a rank may yet wait in MPI_Finalize, while the others have work to save
        _recorder.delay_sigterm()


def _end_and_exit(status: int) -> NoReturn:
    try:
        _end(Ending(status, is_abrupt=True))
    finally:
        _exit_now(status)


def _ending_first(execute: Callable[..., NoReturn]) -> Callable[..., NoReturn]:
    def end_and_execute(path: Any, *arguments: Any, **options: Any) -> NoReturn:
        # execvp tries each folder of PATH, and the program goes on if all of them fail.
        if isinstance(path, int) or (os.path.isfile(path) and os.access(path, os.X_OK)):
            _end(Ending(None, is_abrupt=True))
        execute(path, *arguments, **options)

    return end_and_execute


def _before_fork() -> None:
    """Python warns of a fork while other threads run, so ours rest meanwhile."""
    _fork_lock.acquire()
    _recorder.pause_process_threads()
    _recorder.pause_recording()


def _after_fork_in_parent() -> None:
    _recorder.resume_recording()
    _recorder.resume_process_threads()
    _fork_lock.release()


def _after_fork_in_child() -> None:
    """The parent writes what the child inherited."""
    global _lock, _fork_lock, _lingers
    _lock, _fork_lock, _lingers = _thread.RLock(), _thread.RLock(), False
    _recorder.abandon_recording()
    _recorder.abandon_sampling()
    _recorder.disarm_guard()


atexit.register(_on_exit)
os.register_at_fork(
    before=_before_fork,
    after_in_parent=_after_fork_in_parent,
    after_in_child=_after_fork_in_child,
)
