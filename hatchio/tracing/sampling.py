"""Starting the sampler, and telling it what it cannot learn without the GIL."""

from __future__ import annotations

import functools
import os
import struct
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Iterable
from multiprocessing.process import BaseProcess
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from .. import _recorder

PICKLED = "<dynamic-code>"  # the file that cloudpickle gives to all code, such as joblib's tasks
_HIDDEN = (os.path.join(os.path.dirname(__file__), ""), "<frozen runpy>")
_run_thread = vars(threading.Thread)["_bootstrap_inner"]
# A thread and a worker begin at their `run`. A forked worker would also have its parent's frames.
_ROOTS = (
    _run_thread.__code__,
    vars(threading.Thread)["_bootstrap"].__code__,
    vars(BaseProcess)["_bootstrap"].__code__,
)


class Cell(NamedTuple):
    """Source that is in no file: what its code calls its file, a name to show, and its text."""

    file: str
    shown: str
    text: str


def pickled_file(code: CodeType) -> str:
    """The name of the cell that gives pickled code its file back."""
    return f"{PICKLED}:{code.co_firstlineno}:{code.co_qualname}"


def origins() -> list[Cell]:
    """The files of the code that may be pickled for a worker: the callers' and ``__main__``'s."""
    in_main = list(vars(sys.modules["__main__"]).values())
    codes = [each.__code__ for each in in_main if type(each) is FunctionType]
    codes += [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())]
    files = defaultdict(set)
    for code in codes:
        if code.co_filename != PICKLED:
            files[pickled_file(code)].add(code.co_filename)
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return [Cell(name, found.pop(), "") for name, found in files.items() if len(found) == 1]


def why_no_stacks() -> str:
    """Why stacks cannot be sampled in this process, or the empty string if they can."""
    try:
        _recorder.check_stacks()
    except NotImplementedError as error:
        return str(error)
    return ""


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace").replace(b"\0", b" ")


@functools.wraps(_run_thread)
def _run_announced(thread: Any) -> None:
    """The kernel forgets a thread's bytes as it ends, so the thread reports them itself."""
    _recorder.name_thread(threading.get_native_id(), _encoded(thread.name), True)
    try:
        _run_thread(thread)
    finally:
        _recorder.leave_thread()


def start(
    *,
    samples: str,
    memory: str,
    stacks: bool,
    interval: float,
    rank: int,
    parent: int,
    roots: Iterable[CodeType] = (),
    cells: Iterable[Cell] = (),
    pid: int = 0,
    name: str = "",
) -> None:
    """Append to the empty file `samples`, and unless it is "", to the mprof file `memory`.

    Both paths are absolute. An `interval` of 0 seconds grows with the run. The frames of `roots`,
    with all their callers, are left out of the stacks, so that these begin in the program.
    With a `pid`, that process and its children are sampled in place of this one, as `name`.
    """
    addresses = [id(code) for code in (*_ROOTS, *roots)]
    current = threading.current_thread()  # whose id is still its parent's, just after a fork
    names = {each.native_id: each.name for each in threading.enumerate() if each is not current}
    names[threading.get_native_id()] = current.name
    _recorder.start_sampling(
        samples=os.fsencode(samples),
        memory=os.fsencode(memory),
        stacks=stacks,
        interval=interval,
        rank=rank,
        parent=parent,
        roots=struct.pack(f"{len(addresses)}P", *addresses),
        hidden=b"".join(os.fsencode(start) + b"\0" for start in _HIDDEN),
        cells=b"".join(_encoded(part) + b"\0" for cell in cells for part in cell),
        pid=pid,
        name=_encoded(name),
    )
    setattr(threading.Thread, "_bootstrap_inner", _run_announced)  # noqa: B010
    for tid, given in names.items():
        _recorder.name_thread(tid or 0, _encoded(given), tid == threading.get_native_id())
