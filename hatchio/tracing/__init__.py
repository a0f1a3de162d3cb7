"""Record the regions of a program, one file for each process.

::

    from hatchio import tracing

    tracing.start("trace")  # or set HATCHIO_TRACE=trace

    @tracing.region
    def step():
        with tracing.region("checkpoint"):
            ...

``hatchio.read_regions("trace")`` reads the result.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import sys
import warnings
from typing import Any, NoReturn, TypeVar

from .. import _core
from .._core import region

__all__ = ["region", "start", "stop", "wrap"]

_Comm = TypeVar("_Comm")

# Slurm is last, since ranks under mpirun can inherit its values from the batch script.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", ""),
    ("PALS_RANKID", ""),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
)
_JOB_IDS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID")


class _Session:
    directory: str | None = None
    rank = 0
    ranks = 0
    rank_is_fixed = False
    from_environment = False
    inherited = False  # across a fork
    pid = 0


def _number(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None


def _place_from_mpi() -> tuple[int, int] | None:
    """Importing mpi4py.MPI would start MPI, so it is asked only if it runs already."""
    mpi = sys.modules.get("mpi4py.MPI")
    with contextlib.suppress(AttributeError):  # it may be only half imported
        if mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized():
            return mpi.COMM_WORLD.Get_rank(), mpi.COMM_WORLD.Get_size()
    return None


def _place_from_launcher() -> tuple[int, int]:
    for rank_variable, size_variable in _LAUNCHERS:
        if (rank := _number(rank_variable)) is not None:
            return rank, _number(size_variable) or 0
    return 0, 0


def _complain(directory: str, error: int) -> None:
    """Not even a filter that turns warnings into errors may end the user's program."""
    message = (
        f"hatchio.tracing could not write to {directory}, so regions are lost: {os.strerror(error)}"
    )
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    except Exception:
        with contextlib.suppress(Exception):
            print(message, file=sys.stderr)


def _begin(directory: str, parent: int) -> None:
    host = re.sub(r"[^A-Za-z0-9_.-]", "_", os.uname().nodename)
    job = next((os.environ[name] for name in _JOB_IDS if name in os.environ), "")
    try:
        os.makedirs(directory, exist_ok=True)
        identity = _Session.rank, _Session.ranks, parent, host.encode(), os.fsencode(job)
        error = _core.start_recording(os.fsencode(directory), *identity)
    except OSError as failure:
        error = failure.errno or 0
    _Session.directory, _Session.pid = None if error else directory, os.getpid()
    if error:
        _complain(directory, error)


def start(directory: str | os.PathLike[str], *, rank: int | None = None) -> None:
    """Begin recording, to a new file in `directory`.

    The rank comes from mpi4py if MPI is running, else from the launcher's environment, else it
    is 0. If the file cannot be written, this warns and the program goes on untraced. If
    HATCHIO_TRACE has started tracing, it stands and this does nothing.

    Raises
    ------
    RuntimeError
        If an earlier call has started tracing, and `stop` has not ended it.
    """
    if rank is not None and not 0 <= rank < 2**31:
        raise ValueError(f"rank must lie between 0 and 2**31 - 1, not {rank}")
    if _Session.directory is not None and _Session.from_environment:
        return
    if _Session.directory is not None and not _Session.inherited:
        raise RuntimeError(f"tracing to {_Session.directory} has started already: stop() it first")
    stop()
    found, _Session.ranks = _place_from_mpi() or _place_from_launcher()
    _Session.rank, _Session.rank_is_fixed = found if rank is None else rank, rank is not None
    _Session.from_environment = _Session.inherited = False
    # The workers of multiprocessing's spawn and forkserver are started with -c.
    is_worker = rank is None and any(
        re.search(r"from multiprocessing\.(spawn|forkserver) import", word)
        for word in sys.orig_argv
    )
    if is_worker:
        os._exit = _stop_and_exit
    _begin(os.path.abspath(os.path.expanduser(directory)), os.getppid() if is_worker else 0)


def _learn_rank() -> None:
    if not _Session.rank_is_fixed and (place := _place_from_mpi()):
        _Session.rank, _Session.rank_is_fixed = place[0], True
        _core.set_recorded_rank(place[0])


def stop() -> None:
    """Write what is left and close the file. It runs at exit, and does nothing a second time."""
    directory, _Session.directory = _Session.directory, None
    if directory is not None:
        _learn_rank()
        if error := _core.stop_recording(True):
            _complain(directory, error)


def wrap(comm: _Comm) -> _Comm:
    """An mpi4py communicator that records its calls as regions, named as in "MPI_Allreduce".

    It shares the handle of `comm`. Communicators and requests that it returns are wrapped too.
    """
    from . import communicators as _communicators

    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"wrap takes a communicator of mpi4py, not {type(comm).__name__}")
    _learn_rank()
    return _communicators.wrap(mpi, comm)


def _stop_and_exit(status: int, exit_now: Any = os._exit) -> NoReturn:
    try:
        stop()
    finally:
        exit_now(status)
    raise AssertionError("os._exit returned")


def _go_on_in_child() -> None:
    """The parent writes what the child inherited. Forked children end by os._exit, not atexit."""
    if _Session.directory is not None:
        _core.stop_recording(False)
        _Session.rank_is_fixed = _Session.inherited = True  # a child must not call MPI
        _begin(_Session.directory, _Session.pid)
        os._exit = _stop_and_exit


atexit.register(stop)
# Python warns of a fork while other threads run, so the writing thread rests meanwhile.
os.register_at_fork(
    before=lambda: _core.pause_recording(True),
    after_in_parent=lambda: _core.pause_recording(False),
    after_in_child=_go_on_in_child,
)
if os.environ.get("HATCHIO_TRACE"):
    start(os.environ["HATCHIO_TRACE"])
    _Session.from_environment = True
