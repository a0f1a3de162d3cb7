"""The arguments that several commands take, and reading what they name."""

from __future__ import annotations

import os
import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import hatchio

from ..base.errors import warn
from ..base.output import STDOUT

FILTERS = ("module", "op", "ranks", "files", "time")
_MOST_RANKS = 10**7


def _ranks(text: str) -> list[int]:
    ranks: list[int] = []
    try:
        for part in text.split(","):
            bounds = [int(each) for each in part.split("-", 1)]
            first, last = bounds[0], bounds[-1]
            if first > last:
                raise ValueError
            ranks += range(first, min(last, first + _MOST_RANKS) + 1)
    except ValueError:
        raise ArgumentTypeError(f"expected ranks such as 0,4-7, not {text!r}") from None
    return ranks


def _span(text: str) -> tuple[float | None, float | None]:
    try:
        first, last = (float(each) if each else None for each in text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"expected seconds such as 1.5,3, not {text!r}") from None
    return first, last


def _output(text: str) -> str:
    return STDOUT if text == "-" else text


def add_skip_errors(command: ArgumentParser) -> None:
    command.add_argument(
        "--skip-errors", action="store_true", help="leave out bad lines and files, with a warning"
    )


def add_output(command: ArgumentParser, what: str) -> None:
    command.add_argument(
        "-o", "--output", required=True, type=_output, help=f"{what}; - for stdout"
    )


def add_inputs(command: ArgumentParser) -> None:
    """The files to read, and the filters on them."""
    command.add_argument(
        "inputs", nargs="+", metavar="FILE", help="a file, directory or glob; - for stdin"
    )
    command.add_argument(
        "--runs", action="store_true", help="each FILE is a run of its own, and not a rank of one"
    )
    command.add_argument(
        "--counters",
        action="store_const",
        const=True,
        help="for a Darshan log: take its counters, though it has a trace",
    )
    add_skip_errors(command)
    add = command.add_argument_group("filters").add_argument
    add("--module", help="POSIX or MPIIO; for counters any module, such as STDIO")
    add("--op", help="read or write")
    add("--ranks", type=_ranks, help="such as 0,4-7")
    add("--files", action="append", metavar="NAME", help="a traced file or a glob; may be repeated")
    add("--time", type=_span, metavar="FROM,TO", help="in seconds; either may be left out")


def given(arguments: Namespace, names: Sequence[str]) -> dict[str, Any]:
    """Those of the options that the user gave."""
    values = {name: getattr(arguments, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def refuse_others(result: Any, options: dict[str, Any], allowed: Sequence[str]) -> None:
    if extra := [name for name in options if name not in allowed]:
        raise ValueError(
            f"--{extra[0]} does not apply to this input, which is read as {type(result).__name__}"
        )


def keep_inputs(paths: list[str], output: str) -> None:
    """Refuse an output that is one of the inputs."""
    if not os.path.isfile(output):
        return
    from ..inputs.listing import list_inputs

    for entry in list_inputs(paths).entries:
        if os.path.isfile(entry.file) and os.path.samefile(entry.file, output):
            raise ValueError(f"{output}: the output would replace an input")


def source_of(arguments: Namespace, paths: list[str]) -> Any:
    """What the paths are to a reader."""
    sources = [sys.stdin.buffer if path == "-" else path for path in paths]
    if getattr(arguments, "runs", False):
        return dict(zip(paths, sources))
    return sources if len(sources) > 1 else sources[0]


def read_whole(arguments: Namespace, paths: list[str]) -> Any:
    """Binary logs give a DarshanLog."""
    from ..formats.dispatch import read_whole

    errors = "skip" if arguments.skip_errors else "raise"
    return read_whole(source_of(arguments, paths), errors=errors)


def unwarned() -> AbstractContextManager[Any]:
    """For a read whose warnings are given another way."""
    return warnings.catch_warnings(action="ignore", category=hatchio.DataWarning)


def read(arguments: Namespace, paths: list[str]) -> Any:
    """Binary logs give their trace. Without one, or with --counters, they give their counters."""
    from ..table.result import model_of

    with unwarned():
        result = read_whole(arguments, paths)
        if not isinstance(result, hatchio.DarshanLog):
            refuse_others(result, given(arguments, ["counters"]), ())
        elif model_of(result).has_trace and not getattr(arguments, "counters", None):
            result = result.trace
    warn(result.warnings)
    return result


def select(result: Any, filters: dict[str, Any]) -> Any:
    if isinstance(result, hatchio.DarshanLog):
        refuse_others(result, filters, ("module", "ranks", "files"))
    else:
        refuse_others(result, filters, FILTERS if isinstance(result, hatchio.IOTrace) else ())
    if not filters:
        return result
    selected = result.select(**filters)
    if len(result) and not len(selected):
        row = "request" if isinstance(result, hatchio.IOTrace) else "record"
        warn([f"no {row} passes the filters; --files needs whole paths or globs"])
    return selected


def read_selected(arguments: Namespace) -> Any:
    """The inputs, after the filters."""
    return select(read(arguments, arguments.inputs), given(arguments, FILTERS))
