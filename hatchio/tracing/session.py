"""The one recording of regions that a process can have, and how its children carry it on."""

from __future__ import annotations

import os
import sys
import warnings

from .. import _recorder
from . import endings, launchers, workers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Starter = Literal["program", "environment", "run"]


class Session:
    """Where the regions go, and whose they are."""

    def __init__(self, directory: str, *, starter: Starter, rank: int, ranks: int) -> None:
        self.directory = directory
        self.starter = starter
        self.rank = rank
        self.ranks = ranks
        self.job = launchers.job_and_launch(ranks)
        self.pid = os.getpid()
        self.rank_is_fixed = False
        self.is_inherited = False


current: Session | None = None


def _complain(directory: str, error: OSError) -> None:
    """Not even a filter that turns warnings into errors may end the user's program."""
    message = (
        f"hatchio.tracing could not write to {directory}, so regions are lost: {error.strerror}"
    )
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    except Exception:
        endings.say(message)


def begin(session: Session, *, parent: int) -> None:
    """Record for `session`. `parent` is the pid of the traced process that started this, or 0."""
    global current
    try:
        os.makedirs(session.directory, exist_ok=True)
        _recorder.start_recording(
            directory=os.fsencode(session.directory),
            rank=session.rank,
            ranks=session.ranks,
            parent=parent,
            host=launchers.host().encode(),
            job=os.fsencode(session.job),
        )
    except OSError as error:
        _complain(session.directory, error)
        return
    session.pid = os.getpid()
    current = session
    endings.watch(_on_end)
    workers.hand_down("regions", _for_worker)
    if parent:
        endings.guard_worker()


def start(directory: str | os.PathLike[str], *, starter: Starter, rank: int | None = None) -> None:
    """End any recording, and begin one with the rank that MPI or the launcher gives."""
    stop()
    found, ranks = launchers.place_from_mpi() or launchers.place_from_launcher()
    path = os.path.abspath(os.path.expanduser(directory))
    session = Session(path, starter=starter, rank=found if rank is None else rank, ranks=ranks)
    session.rank_is_fixed = rank is not None
    is_worker = rank is None and launchers.starts_worker(sys.orig_argv)
    begin(session, parent=os.getppid() if is_worker else 0)


def decline(directory: str | os.PathLike[str]) -> None:
    """Say, once for all ranks, that a run has taken the place of the program's own tracing."""
    if current is not None and current.rank == 0 and not current.is_inherited:
        endings.say(
            f"hatchio: the regions go into the run, and not to {os.fspath(directory)}; "
            "--no-regions leaves them there"
        )


def learn_rank() -> None:
    """Take the rank from MPI, which may have started after the recording did."""
    if current is None or current.rank_is_fixed:
        return
    if place := launchers.place_from_mpi():
        current.rank, current.rank_is_fixed = place[0], True
        _recorder.set_recorded_rank(current.rank)


def stop() -> None:
    global current
    with endings.lock():
        learn_rank()
        session, current = current, None
        if session is None:
            return
        try:
            _recorder.stop_recording()
        except OSError as error:
            _complain(session.directory, error)


def _on_end(ending: endings.Ending) -> None:
    if ending.may_fail:
        learn_rank()
        _recorder.save_recording()
    else:
        stop()


def _go_on_from(parents: Session) -> None:
    parents.rank_is_fixed = True  # a child must not call MPI
    parents.is_inherited = True
    begin(parents, parent=parents.pid)


def _for_worker() -> workers.Call:
    return _go_on_in_worker, (current,)


def _go_on_in_worker(parents: Session | None) -> None:
    """The worker may record already, by HATCHIO_TRACE or through its main module."""
    if parents is not None and current is None:
        _go_on_from(parents)


def _go_on_after_fork() -> None:
    global current
    parents, current = current, None
    if parents is not None:
        _go_on_from(parents)


os.register_at_fork(after_in_child=_go_on_after_fork)
