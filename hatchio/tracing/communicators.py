"""mpi4py communicators whose calls are regions.

Methods cannot be patched on mpi4py's types, but a subclass built from an object shares its handle.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from .. import _recorder
from .decorating import name_wrapper

# Calls that can wait for another rank, in both spellings. Queries such as Get_rank cannot.
_WAITING = re.compile(
    r"i?(?:[bsr]?send|m?recv|sendrecv|m?probe|barrier|bcast|(?:neighbor_)?all(?:gather|toall)[vw]?"
    r"|gatherv?|scatterv?|(?:all)?reduce|(?:ex)?scan|dup|clone|split|create|merge|sub|wait"
    r"|spawn|accept|connect|disconnect|psend|precv)"
    r"(?:_(?!keyval|errhandler)\w+)?",
    re.IGNORECASE,
)


def _traced(mpi: Any, method: Callable[..., Any], name: str) -> Callable[..., Any]:
    timed = _recorder.Traced(method, name)
    returns_pair = name.startswith("MPI_Idup")

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = timed(*args, **kwargs)
        if returns_pair:  # the new communicator is not valid yet
            return result[0], wrap(mpi, result[1])
        return wrap(mpi, result) if isinstance(result, mpi.Comm | mpi.Request) else result

    name_wrapper(call, name)
    return call


def _reduce(self: object) -> Any:
    """Pickle as the plain object does: by name, for a predefined one."""
    return type(self).__base__, (vars(self)["_original"],)


@functools.cache
def _subclass(mpi: Any, base: type) -> type:
    members: dict[str, Any] = {"_is_traced": True, "__module__": "hatchio.tracing"}
    if issubclass(base, mpi.Comm):
        members["__reduce__"] = _reduce
    for name in dir(base):
        method = getattr(base, name)
        is_bound = getattr(method, "__self__", None) is not None  # a class method
        if _WAITING.fullmatch(name) and callable(method) and not is_bound:
            members[name] = _traced(mpi, method, f"MPI_{name}")
    return type(base.__name__, (base,), members)


def wrap(mpi: Any, handle: Any) -> Any:
    if getattr(handle, "_is_traced", False) or not handle:
        return handle
    base: Any = type(handle)
    wrapped = _subclass(mpi, base)(handle)
    vars(wrapped).update(getattr(handle, "__dict__", {}))
    # A communicator may own the handle. A request has passed on its buffers, and would keep them.
    if isinstance(handle, mpi.Comm):
        vars(wrapped)["_original"] = handle
    return wrapped
