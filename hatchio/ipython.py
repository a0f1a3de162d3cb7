"""The ``%%hatchio`` magic, which ``%load_ext hatchio`` adds to IPython and Jupyter."""

from __future__ import annotations

import argparse
import ast
import atexit
import linecache
import shlex
import shutil
import tempfile
from types import FunctionType
from typing import Any, NoReturn

from IPython.core.error import UsageError

import hatchio

from .cli import run
from .tracing import endings, process, sampling


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"%%hatchio: {message}")


def _parse(line: str) -> argparse.Namespace:
    parser = _Parser("%%hatchio", add_help=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("-o", "--output")
    run.add_recordings(parser)
    arguments = parser.parse_args(shlex.split(line, comments=True))
    if arguments.name is not None and not arguments.name.isidentifier():
        parser.error(f"{arguments.name!r} cannot be the name of a variable")
    return arguments


def _temporary_folder() -> str:
    """It lasts as long as the kernel, so that the run's files can be copied."""
    folder = tempfile.mkdtemp(prefix="hatchio-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _compile(shell: Any, cell: str) -> FunctionType:
    """Its name is the cell's prompt, which a profile then shows in place of <module>."""
    number = shell.displayhook.prompt_count
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source, number, raw_code=cell)
    tree: ast.Module = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
    code = shell.compile(tree, name, "exec").replace(co_name=f"In[{number}]")
    return FunctionType(code, shell.user_global_ns)


def _cells(shell: Any) -> list[sampling.Cell]:
    """The cells that have run, whose text IPython keeps in linecache."""
    cells = []
    for file in list(linecache.cache):
        if label := shell.compile.format_code_name(file):
            number = label[1].partition("[")[2]
            cells.append(sampling.Cell(file, f"In[{number}", "".join(linecache.getlines(file))))
    return cells


def register(shell: Any) -> None:
    """Add the magic to an IPython shell."""

    def record_cell(line: str, cell: str) -> Any:
        """Record the profile, memory and regions of a cell, and return its Run.

        Usage::

            %%hatchio [NAME] [-o DIR] [--no-profile] [--cprofile] [--no-memory]
                      [--no-regions] [--interval SECONDS]

        The run is also assigned to the variable NAME, even if the cell fails or is interrupted.
        Without -o, its files are deleted when the kernel ends.
        """
        arguments = _parse(line)
        if process.current is not None:
            raise UsageError("%%hatchio: this process is being recorded already")
        start = _compile(shell, cell)
        plan = process.Plan(
            folder=arguments.output or _temporary_folder(),
            command=["%%hatchio", start.__name__],
            recordings=run.chosen_recordings(arguments),
            interval=arguments.interval,
            rank=0,
            ranks=1,
        )
        try:
            plan = process.claim_folder(process.feasible(plan))
        except OSError as error:
            raise UsageError(f"%%hatchio: cannot record to {plan.folder}: {error}") from None
        roots = [record_cell.__code__]
        recording = process.ProcessRecorder(plan, roots=roots, cells=_cells(shell))
        status = 1
        try:
            recording.begin()
            recording.start_sampling()
            recording.call(start)
            status = 0
        finally:
            recording.end(endings.Ending(status, is_abrupt=False))
            endings.unguard()
            result = hatchio.read_run(plan.folder)
            if arguments.name is not None:
                shell.user_ns[arguments.name] = result
        return result

    shell.register_magic_function(record_cell, "cell", "hatchio")
