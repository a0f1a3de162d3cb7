"""Record the regions of a program, one file for each process.

This layer is all of hatchio that runs inside the user's program. Every rank imports it, so it loads
no NumPy, and no failure to record may end the program. It only writes files: the layers above read
them. ``session`` and its helpers record regions, and ``process`` adds the samples and
the rest of ``hatchio run``.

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

import os
import sys

from .._recorder import region
from . import session

TYPE_CHECKING = False  # importing typing would take longer than all the rest
if TYPE_CHECKING:
    from typing import TypeVar

    _Comm = TypeVar("_Comm")

__all__ = ["region", "start", "stop", "wrap"]


def start(directory: str | os.PathLike[str], *, rank: int | None = None) -> None:
    """Begin recording, to a new file in `directory`.

    The rank comes from mpi4py if MPI is running, else from the launcher's environment, else it
    is 0. If the file cannot be written, this warns and the program goes on untraced. If
    HATCHIO_TRACE or ``hatchio run`` has started tracing, it stands and this does nothing.

    Raises
    ------
    RuntimeError
        If an earlier call has started tracing, and `stop` has not ended it.

    Examples
    --------
    >>> hatchio.tracing.start("trace")
    >>> with hatchio.tracing.region("step"):
    ...     pass
    >>> hatchio.tracing.stop()
    >>> hatchio.read_regions("trace").to_pandas()["name"].tolist()
    ['step']
    """
    if rank is not None and not 0 <= rank < 2**31:
        raise ValueError(f"rank must lie between 0 and 2**31 - 1, not {rank}")
    running = session.current
    if running is not None and running.starter == "run":
        session.decline(directory)
    if running is not None and running.starter != "program":
        return
    if running is not None and not running.is_inherited:
        raise RuntimeError(f"tracing to {running.directory} has started already: stop() it first")
    session.start(directory, starter="program", rank=rank)


def stop() -> None:
    """Write what is left and close the file.

    It runs at exit, and does nothing a second time. It also does nothing under ``hatchio run``,
    which records to the program's end.
    """
    if session.current is not None and session.current.starter != "run":
        session.stop()


def wrap(comm: _Comm) -> _Comm:
    """An mpi4py communicator that records its calls as regions, named as in "MPI_Allreduce".

    It shares the handle of `comm`. Communicators and requests that it returns are wrapped too.
    """
    from . import communicators

    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"wrap takes a communicator of mpi4py, not {type(comm).__name__}")
    session.learn_rank()
    return communicators.wrap(mpi, comm)


if os.environ.get("HATCHIO_TRACE"):
    session.start(os.environ["HATCHIO_TRACE"], starter="environment")
