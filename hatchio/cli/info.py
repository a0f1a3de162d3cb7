"""Print a summary."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import hatchio

from ..base.text import printable
from . import options


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    command.add_argument("--func", metavar="NAME", help="for mprof: the peak within one function")


def run(arguments: Namespace) -> None:
    result = options.read_selected(arguments)
    result.warnings = []  # they are on stderr already
    if arguments.func is None:
        print(result)
        return
    if not isinstance(result, hatchio.MemoryProfile):
        options.refuse_others(result, {"func": arguments.func}, ())
    from ..table.result import model_of

    peak, sampled = model_of(result).function_peak(arguments.func)
    remark = "" if sampled else " (at entry or exit: no sample fell in its calls)"
    print(f"{printable(arguments.func)}\t{peak:.3f} MiB{remark}")
