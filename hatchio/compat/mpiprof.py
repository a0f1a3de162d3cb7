"""A drop-in for mpiprof, which recorded regions through MPE.

Set ``mode = "tracing"`` and call `init`. ``hatchio.read_regions(logfile)`` reads the result.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from threading import get_ident
from types import TracebackType
from typing import Any, Self

from .. import tracing
from ..tracing import decorating, session

__all__ = ["finalize", "init", "mode", "traced_region", "traceit"]

#: "disabled" or "tracing". It is read at each use.
mode = "disabled"

_plain_world: list[Any] = []
_has_started = False


def _is_tracing() -> bool:
    if mode not in ("disabled", "tracing"):
        raise RuntimeError(f"mpiprof: mode must be 'disabled' or 'tracing', not {mode!r}")
    return mode == "tracing"


def init(logfile: str = "mpelog") -> None:
    """Start recording into the directory `logfile`, if the mode is "tracing".

    Until `finalize`, ``MPI.COMM_WORLD`` is a communicator that records its calls, if mpi4py.MPI
    has been imported.
    """
    global _has_started
    if mode != "tracing":
        return
    if session.current is None or session.current.starter == "run":
        tracing.start(logfile)
        _has_started = True
    mpi: Any = sys.modules.get("mpi4py.MPI")
    if mpi is not None and not _plain_world:
        _plain_world.append(mpi.COMM_WORLD)
        mpi.COMM_WORLD = tracing.wrap(mpi.COMM_WORLD)


def finalize() -> None:
    """Write what is left. It is not collective, may be repeated, and runs at exit anyway."""
    global _has_started
    if _plain_world and (mpi := sys.modules.get("mpi4py.MPI")):
        vars(mpi)["COMM_WORLD"] = _plain_world.pop()
    if _has_started:
        _has_started = False
        tracing.stop()


def traceit(key: str = "") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that records each call under `key`, or under the function's name."""

    def decorator(function: Callable[..., Any]) -> Callable[..., Any]:
        target = functools.partial(function) if isinstance(function, type) else function
        traced = decorating.decorate(target, str(key) or getattr(function, "__qualname__", None))

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if mode == "disabled" or not _is_tracing():
                return function(*args, **kwargs)
            return traced(*args, **kwargs)

        return call

    return decorator


class traced_region:
    """A context manager that records its block under `region_name`, or as ``file:line``."""

    def __init__(self, region_name: str = "") -> None:
        _is_tracing()
        self.key = str(region_name) or decorating.place_of(sys._getframe(1))
        self._entries: dict[int, list[tracing.region | None]] = {}  # for each thread

    def __enter__(self) -> Self:
        entry = tracing.region(self.key).__enter__() if _is_tracing() else None
        self._entries.setdefault(get_ident(), []).append(entry)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        entries = self._entries.get(get_ident()) or next(filter(None, self._entries.values()))
        if entry := entries.pop():
            entry.__exit__(kind, error, traceback)
