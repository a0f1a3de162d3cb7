"""The private extension of the recorder. Its sources are in csrc/python/recorder."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeVar

_F = TypeVar("_F")

def start_recording(
    *, directory: bytes, rank: int, ranks: int, parent: int, host: bytes, job: bytes
) -> None:
    """Raises OSError if the file cannot be made."""

def stop_recording() -> None:
    """Raises OSError for the first write that failed, once all is closed."""

def abandon_recording() -> None:
    """Drop what a forked child has inherited, and write nothing."""

def save_recording() -> None:
    """Write the rest as if the process ended here, and go on recording."""

def pause_recording() -> None: ...
def resume_recording() -> None: ...
def set_recorded_rank(rank: int, /) -> None: ...
def check_stacks() -> None:
    """Raises NotImplementedError, with the reason, if stacks cannot be sampled here."""

def start_sampling(
    *,
    samples: bytes,
    memory: bytes,
    stacks: bool,
    interval: float,
    rank: int,
    parent: int,
    roots: bytes,
    hidden: bytes,
    cells: bytes,
    pid: int,
    name: bytes,
) -> None:
    """Append to files that exist. csrc/recorder/catalog.h describes `roots` to `cells`."""

def name_thread(tid: int, name: bytes, is_new: bool, /) -> None: ...
def leave_thread() -> None:
    """Report the calling thread's last CPU time and bytes, as it is about to end."""

def stop_sampling() -> None:
    """Raises OSError for the first sample or write that failed, once all is closed."""

def abandon_sampling() -> None: ...
def pause_sampling() -> None:
    """End the sampler's thread, and write what it has gathered."""

def resume_sampling() -> None: ...
def arm_guard(last_work: Callable[[], bool | None], /) -> None:
    """On SIGTERM, call this and die: after three seconds, if it returns True.

    The main thread and the guard's own both call it. None lets the main thread go on.
    """

def flush_on_sigterm() -> None:
    """On SIGTERM, write the last samples and regions, and die. This needs no GIL."""

def delay_sigterm() -> None:
    """On SIGTERM, wait three seconds and die. This needs no interpreter."""

def disarm_guard() -> None: ...
def pause_guard() -> None: ...
def resume_guard() -> None: ...
def wrap_fork(before: Callable[[], None], fork: _F, after: Callable[[], None], /) -> _F:
    """A call of all three that adds no frame, so that fork's warnings name the program's line."""

def darshan_is_loaded() -> bool: ...
def darshan_is_tracing() -> bool: ...
def mend_darshan() -> None: ...
def start_darshan() -> None: ...
def write_darshan_log() -> None: ...

class region:
    def __init__(self, name: str | Callable[..., Any] | None = None) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> None: ...
    def __call__(self, function: _F, /) -> _F: ...

class Traced:
    def __init__(self, function: Callable[..., Any], name: str, /) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
