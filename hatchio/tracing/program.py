"""Running a script, a module or given code in this interpreter, as ``python`` itself would."""

from __future__ import annotations

import builtins
import functools
import os
import pkgutil
import runpy
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, FrozenImporter, PathFinder, SourceFileLoader
from types import CodeType, FunctionType, ModuleType, TracebackType

from . import endings, process

_KEPT = ("hatchio", "__main__", "__mp_main__", "encodings", "sitecustomize", "usercustomize")
_run_module = vars(runpy)["_run_module_as_main"]  # what `python -m` calls


class Program:
    """Making one gives the program its ``__main__`` and ``argv``. `run` then runs it.

    `option` is python's own "-m" or "-c", or the empty string for a script.
    """

    def __init__(self, target: str, arguments: list[str], *, option: str) -> None:
        self.target = target
        self.option = option
        self.main = sys.modules["__main__"] = ModuleType("__main__")
        vars(self.main).update(__builtins__=builtins, __loader__=BuiltinImporter)
        if sys.version_info < (3, 14):
            self.main.__annotations__ = {}
        sys.argv[:] = [option or target, *arguments]

    def _prepare(self) -> Callable[[], object]:
        """A call that adds no frame of its own, so that the profile's root is the program's."""
        if self.option == "-m":
            _put_first(os.getcwd())
            return functools.partial(_run_module, self.target)
        if self.option == "-c":
            _put_first("")
            given = compile(self.target, "<string>", "exec", dont_inherit=True)
            return FunctionType(given, vars(self.main))
        path = os.path.join(os.getcwd(), self.target)
        if pkgutil.get_importer(path) is not None:  # a folder or a zip file
            _put_first(path, even_if_safe=True)
            return functools.partial(_run_module, "__main__", alter_argv=False)
        _put_first(os.path.dirname(os.path.realpath(path)))
        loader = SourceFileLoader("__main__", path)
        vars(self.main).update(__file__=path, __cached__=None, __loader__=loader)
        with open(path, "rb") as file:
            code = pkgutil.read_code(file) if path.endswith(".pyc") else None
            code = code or compile(file.read(), path, "exec", dont_inherit=True)
        return FunctionType(code, vars(self.main))

    def run(self) -> None:
        """What the program raises goes on up, and the interpreter prints it and exits."""
        status = 0
        try:
            try:
                start = self._prepare()
            finally:
                if process.current is not None:
                    process.current.start_sampling()
            if process.current is None:
                start()
            else:
                process.current.call(start)
        except BaseException as error:
            status = _exit_status(error)
            _hide_own_frames()
            raise
        finally:
            # Written now, since an MPI program that failed may hang in its exit.
            if process.current is not None:
                process.current.record["status"] = status
                process.current.end_profile()


def callers() -> list[CodeType]:
    """The code that has led to this call, but for runpy's, which the program may use too."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return [frame.f_code for frame in frames if frame.f_globals is not vars(runpy)]


def _put_first(folder: str, *, even_if_safe: bool = False) -> None:
    """In the place of the folder that the interpreter added for hatchio's own command."""
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif even_if_safe:
        sys.path.insert(0, folder)
    else:
        return
    # The program may have a profile.py or a select.py, where hatchio has imported Python's.
    for name in list(sys.modules):
        if _is_shadowed(name.partition(".")[0], folder):
            del sys.modules[name]


@functools.cache
def _is_shadowed(name: str, folder: str) -> bool:
    if name in _KEPT or name in sys.builtin_module_names or FrozenImporter.find_spec(name):
        return False
    spec = PathFinder.find_spec(name, [folder])
    return spec is not None and spec.loader is not None


def _exit_status(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return -endings.SIGINT
    if not isinstance(error, SystemExit):
        return 1
    if isinstance(error.code, int):
        return error.code & 0xFF
    return 0 if error.code is None else 1


def _hide_own_frames() -> None:
    """Have the traceback that the interpreter is about to print begin in the program."""
    programs_hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        sys.excepthook = programs_hook
        while frames is not None and frames.tb_frame.f_globals is not globals():
            frames = frames.tb_next
        while frames is not None and frames.tb_frame.f_globals.get("__package__") == __package__:
            frames = frames.tb_next
        programs_hook(kind, error.with_traceback(frames), frames)

    sys.excepthook = show
