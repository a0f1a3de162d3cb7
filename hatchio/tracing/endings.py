"""The ways in which a process ends, and the work that must come first.

Only a normal exit runs ``atexit``. The others that can be seen are ``os._exit``, by which forked
children end, ``os.exec*``, and the end of the thread that forked a child. A signal ends the process
at once, unless `guard` is called: samples and regions are written as they come.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import atexit
import os
import sys

from .. import _recorder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import RLock
    from typing import Any, NoReturn

    Undo = Callable[[], None] | None

SIGINT, SIGTERM = 2, 15  # the module signal takes long to import


class Ending:
    """How the process ends.

    `status` is its exit status, minus the number of a signal, or None if it is not known. In an
    abrupt end, C libraries get no chance to finish. If the end `may_fail`, as an exec can, a
    watcher saves what it has and goes on recording. It may return what to call after the failure.
    """

    def __init__(self, status: int | None, *, is_abrupt: bool, may_fail: bool = False) -> None:
        self.status = status
        self.is_abrupt = is_abrupt
        self.may_fail = may_fail


class _Forker:
    """Ends the recordings with the thread that forked this process, which holds it in a local.

    Unless that was the main thread, nothing runs at exit, and our threads would live for ever.
    """

    is_finalizing = staticmethod(sys.is_finalizing)  # by then, this module's names may be gone

    def __init__(self) -> None:
        self.pid = os.getpid()

    def __del__(self) -> None:
        if not self.is_finalizing() and self.pid == os.getpid():
            _on_exit()


_watchers: list[Callable[[Ending], Undo]] = []
_lock = _thread.RLock()
_fork_lock = _thread.RLock()
_fork_depth = 0  # calls of _before_fork that await their _after_fork_in_parent
_is_guarded = False
_lingers = False
_exit_now = os._exit
_of_thread = _thread._local()


def lock() -> RLock:
    """Held while a recording begins or ends, since SIGTERM's work runs on another thread."""
    return _lock


def say(message: str) -> None:
    """Tell the user, if there is still a stream to do it on."""
    try:  # noqa: SIM105 (contextlib takes long to import)
        sys.stderr.write(f"{message}\n")
    except Exception:
        pass


def replace_in_os(name: str, function: Callable[..., object]) -> None:
    """Put a function into ``os``, under the name by which pickle then finds it."""
    function.__module__, function.__name__, function.__qualname__ = "os", name, name
    setattr(os, name, function)


def watch(on_end: Callable[[Ending], Undo]) -> None:
    """Call `on_end` before the process ends."""
    if not _watchers:
        replace_in_os("_exit", _end_and_exit)
        replace_in_os("execv", _ending_first(os.execv))  # the other exec functions call these two
        replace_in_os("execve", _ending_first(os.execve))
        if sys.version_info >= (3, 13):  # which may count the threads after the hooks of a fork
            os.fork = _recorder.wrap_fork(_before_fork, os.fork, _after_fork_in_parent)
            os.forkpty = _recorder.wrap_fork(_before_fork, os.forkpty, _after_fork_in_parent)
    if on_end not in _watchers:
        _watchers.append(on_end)


def guard(*, lingers: bool = False) -> None:
    """Let the watchers see SIGTERM too, for recordings that are only written at the end.

    Launchers kill all ranks once one has died, so a rank `lingers` while the others write.
    """
    global _is_guarded, _lingers
    _is_guarded, _lingers = True, lingers
    with _lock:
        _recorder.arm_guard(_on_sigterm)


def guard_worker() -> None:
    """Keep the last samples and regions of a child: pools end their idle workers by SIGTERM."""
    with _lock:
        if not _is_guarded:
            _recorder.flush_on_sigterm()


def unguard() -> None:
    """Leave SIGTERM alone again. If one has come meanwhile, this does not return."""
    global _is_guarded
    _is_guarded = False
    _recorder.disarm_guard()


def _end(ending: Ending) -> list[Undo]:
    """SIGTERM waits meanwhile, since a pool sends it to workers that are on their way out."""
    blocked = _signal.pthread_sigmask(_signal.SIG_BLOCK, [SIGTERM])
    try:
        with _lock:
            return [on_end(ending) for on_end in _watchers]
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, blocked)


def _on_sigterm() -> bool | None:
    if _lock._is_owned():  # type: ignore[attr-defined]
        return None  # this thread is amid that work, for which the guard's own thread waits
    _end(Ending(-SIGTERM, is_abrupt=True))
    return _lingers


def _on_exit() -> None:
    _end(Ending(None, is_abrupt=False))
    unguard()
    if _lingers:  # a rank may yet wait in MPI_Finalize, while the others have work to save
        _recorder.delay_sigterm()


def _end_and_exit(status: int) -> NoReturn:
    try:
        _end(Ending(status, is_abrupt=True))
        unguard()
    finally:
        _exit_now(status)


def _ending_first(execute: Callable[..., NoReturn]) -> Callable[..., NoReturn]:
    def end_and_execute(path: Any, *arguments: Any, **options: Any) -> NoReturn:
        undoings = []
        # execvp tries each folder of PATH.
        if isinstance(path, int) or os.access(path, os.X_OK):
            undoings = _end(Ending(None, is_abrupt=True, may_fail=True))
        try:
            execute(path, *arguments, **options)
        finally:
            for undo in filter(None, undoings):
                undo()

    return end_and_execute


def _before_fork() -> None:
    """Python warns of a fork while other threads run, so ours rest meanwhile."""
    global _fork_depth
    _fork_lock.acquire()
    _fork_depth += 1
    _recorder.pause_guard()
    _recorder.pause_sampling()
    _recorder.pause_recording()


def _after_fork_in_parent() -> None:
    global _fork_depth
    if _fork_depth == 0:  # this is the child
        return
    _fork_depth -= 1
    if _fork_depth == 0:
        _recorder.resume_recording()
        _recorder.resume_sampling()
        _recorder.resume_guard()
    _fork_lock.release()


def _after_fork_in_child() -> None:
    """The parent writes what the child inherited."""
    global _lock, _fork_lock, _fork_depth, _lingers
    _lock, _fork_lock = _thread.RLock(), _thread.RLock()
    _fork_depth, _lingers = 0, False
    _recorder.abandon_recording()
    _recorder.abandon_sampling()
    unguard()
    _of_thread.forker = _Forker()


atexit.register(_on_exit)
os.register_at_fork(
    before=_before_fork,
    after_in_parent=_after_fork_in_parent,
    after_in_child=_after_fork_in_child,
)
