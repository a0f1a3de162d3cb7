"""Write the table, or events, stacks or a profile for other viewers."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any, NamedTuple

import hatchio

from ..base.output import STDOUT
from ..table.result import model_of
from . import options, tree


class _ExportFormat(NamedTuple):
    method: str
    suffixes: tuple[str, ...] = ()
    offered_by: str = "results with a table"
    is_of_frame: bool = False  # the method is a GraphFrame's


_FORMATS = {
    "csv": _ExportFormat("to_csv", (".csv",)),
    "parquet": _ExportFormat("to_parquet", (".parquet",)),
    "chrome": _ExportFormat(
        "to_chrome_trace", (".json",), "runs, stacks, I/O and region traces, and mprof files"
    ),
    "pipit": _ExportFormat("to_pipit", (), "I/O and region traces"),
    "pstats": _ExportFormat("to_pstats", (".pstats", ".prof"), "call profiles"),
    "folded": _ExportFormat("to_folded", (".folded",), is_of_frame=True),
    "dot": _ExportFormat("to_dot", (".dot", ".gv"), is_of_frame=True),
}
_BY_SUFFIX = {suffix: name for name, each in _FORMATS.items() for suffix in each.suffixes}
_SUFFIXES = ", ".join(each.suffixes[0] for each in _FORMATS.values() if each.suffixes)


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    options.add_output(command, f"a file named {_SUFFIXES}")
    add = command.add_argument
    add("--format", choices=list(_FORMATS), help="by default, what the suffix says")
    add("--metric", help="for folded and dot: the column to write")
    tree.add_part_options(command)


def _format_name(arguments: Namespace) -> str:
    suffix = os.path.splitext(arguments.output)[1].lower()
    if name := arguments.format or _BY_SUFFIX.get(suffix):
        return name
    if arguments.output == STDOUT:
        return "csv"
    raise ValueError(f"{arguments.output}: name it {_SUFFIXES}, or give --format")


def _parts(result: Any) -> Iterator[Any]:
    """The result, and then what it holds."""
    yield result
    if isinstance(result, hatchio.Run):
        yield result.profile
        yield result.regions
        yield from _parts(result.io)
    elif isinstance(result, hatchio.StackProfile):
        from ..formats.pstats.sampled import call_profile

        yield call_profile(model_of(result))
    elif isinstance(result, hatchio.DarshanLog):
        yield result.trace


def run(arguments: Namespace) -> None:
    options.keep_inputs(arguments.inputs, arguments.output)
    name = _format_name(arguments)
    wanted = _FORMATS[name]
    if not wanted.is_of_frame:
        for option in options.given(arguments, ["metric", *tree.PART_OPTIONS]):
            raise ValueError(f"--{option.replace('_', '-')} applies to folded and dot, not {name}")
    result = options.read_selected(arguments, arguments.inputs)
    is_sampled = isinstance(result, hatchio.Run | hatchio.StackProfile | hatchio.MemoryProfile)
    if name == "chrome" and is_sampled:
        from ..formats.run.events import write_trace

        write_trace(model_of(result), arguments.output)
        return
    if wanted.is_of_frame:
        result = tree.frame_of(result, arguments)
    for part in _parts(result):
        if write := getattr(part, wanted.method, None):
            write(arguments.output, **options.given(arguments, ["metric"]))
            return
    raise ValueError(f"only {wanted.offered_by} export to {name}")
