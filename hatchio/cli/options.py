"""The arguments that several commands take, and reading what they name."""

from __future__ import annotations

import inspect
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any

import hatchio

from ..base.errors import warn
from ..base.output import STDOUT
from ..base.text import percent

FILTERS = ("module", "op", "ranks", "files", "time")
_MOST_RANKS = 10**7


def _ranks(text: str) -> list[int]:
    ranks: list[int] = []
    try:
        for part in text.split(","):
            bounds = [int(each) for each in ([part] if part == "-1" else part.split("-", 1))]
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


def add_period(command: ArgumentParser) -> None:
    command.add_argument(
        "--period", type=float, metavar="SECONDS", help="for folded stacks: what a count of 1 is"
    )


def add_output(command: ArgumentParser, what: str) -> None:
    command.add_argument(
        "-o", "--output", required=True, type=_output, help=f"{what}; - for stdout"
    )


def add_ranks_and_time(add: Callable[..., object]) -> None:
    add("--ranks", type=_ranks, help="such as 0,4-7; -1 is for Darshan's shared records")
    add("--time", type=_span, metavar="FROM,TO", help="in seconds; either may be left out")


def add_inputs(command: ArgumentParser) -> None:
    """The files to read, and the filters on them."""
    add = command.add_argument
    add("inputs", nargs="+", metavar="FILE", help="a file, directory or glob; - for stdin")
    add("--runs", action="store_true", help="each FILE is a run of its own, and not a rank of one")
    add("--counters", action="store_true", help="for a Darshan log: its counters, not its trace")
    add_skip_errors(command)
    add_period(command)
    add = command.add_argument_group("filters").add_argument
    add("--module", help="POSIX or MPIIO; for counters any module, such as STDIO")
    add("--op", help="read or write")
    add("--files", action="append", metavar="NAME", help="a traced file or a glob; may be repeated")
    add_ranks_and_time(add)


def given(arguments: Namespace, names: Sequence[str]) -> dict[str, Any]:
    """Those of the options that the user gave."""
    values = {name: getattr(arguments, name, None) for name in names}
    return {name: each for name, each in values.items() if each is not None and each is not False}


def refuse(result: Any, names: Iterable[str]) -> None:
    """Raise an error if there are any of these options, which do not apply to the result."""
    for name in names:
        kind = type(result).__name__
        raise ValueError(f"--{name} does not apply to this input, which is read as {kind}")


def call(result: Any, method: str, options: dict[str, Any]) -> Any:
    """Call a result's method with the options. Its signature says which of them apply."""
    known = inspect.signature(getattr(result, method)).parameters
    refuse(result, [name for name in options if name not in known])
    return getattr(result, method)(**options)


def keep_inputs(paths: list[str], output: str) -> None:
    """Refuse an output that is one of the inputs."""
    if not os.path.isfile(output):
        return
    from ..inputs.many import list_inputs

    for entry in list_inputs(paths).entries:
        if os.path.isfile(entry.file) and os.path.samefile(entry.file, output):
            raise ValueError(f"{output}: the output would replace an input")


def _is_log(result: Any) -> bool:
    """Whether it is a DarshanLog. Naming that class would load Darshan's code for any input."""
    return hasattr(type(result), "counters")


def read_inputs(arguments: Namespace, paths: list[str]) -> Any:
    """What ``hatchio.read`` gives for the paths."""
    sources = [sys.stdin.buffer if path == "-" else path for path in paths]
    source: Any = sources if len(sources) > 1 else sources[0]
    if getattr(arguments, "runs", False):
        source = dict(zip(paths, sources))
    errors = "skip" if arguments.skip_errors else "raise"
    read = hatchio.read_stacks if given(arguments, ["period"]) else hatchio.read
    result = read(source, errors=errors, **given(arguments, ["period"]))
    if not _is_log(result):
        refuse(result, given(arguments, ["counters"]))
    return result


def trace_of(result: Any, arguments: Namespace) -> hatchio.IOTrace | None:
    """A Darshan log's trace, unless it has none or the options ask for what only counters have."""
    if not _is_log(result) or getattr(arguments, "counters", False):
        return None
    from ..formats.darshan.modules import TRACED, TRACERS, spelled
    from ..table.result import model_of

    module = spelled(getattr(arguments, "module", None) or TRACED[0])
    is_traced = model_of(result).has_trace and module in (*TRACED, *TRACERS, None)
    return result.trace if is_traced else None


def select(result: Any, arguments: Namespace) -> Any:
    """The part of a result that the filters keep."""
    if not (filters := given(arguments, FILTERS)):
        return result
    selected = call(result, "select", filters)
    if isinstance(result, Sized) and len(result) and not len(selected):
        hint = "; --files needs whole paths or globs" if "files" in filters else ""
        warn([f"nothing passes the filters{hint}"])
    return selected


def read_selected(arguments: Namespace, paths: list[str]) -> Any:
    """What the paths hold, after the filters. A Darshan log stands for its `trace_of`."""
    result = read_inputs(arguments, paths)
    if (trace := trace_of(result, arguments)) is None:
        return select(result, arguments)
    from ..table.result import model_of

    if (share := model_of(result).asked().traced_share()) is not None and share < 0.5:
        warn([f"the trace has {percent(share)} of the I/O time, and --counters gives all of it"])
    return select(trace, arguments)
