"""Print a summary."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import hatchio

from ..base.text import printable
from . import options


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    add = command.add_argument
    add("--findings", action="store_true", help="add what costs the job time")
    add("--func", metavar="NAME", help="for mprof: the peak within one function")


def _print_peak(memory: hatchio.MemoryProfile, function: str) -> None:
    from ..table.result import model_of

    peak, sampled = model_of(memory).function_peak(function)
    remark = "" if sampled else " (at entry or exit: no sample fell in its calls)"
    print(f"{printable(function)}\t{peak:.3f} MiB{remark}")


def _print_trace(trace: hatchio.IOTrace) -> None:
    """Print the trace's summary, without the job that its log's summary has named."""
    from ..formats.darshan.summary import summarize
    from ..table.result import model_of

    print(f"\n{summarize(model_of(trace), with_jobs=False).text()}")


def run(arguments: Namespace) -> None:
    result = options.select(options.read_inputs(arguments, arguments.inputs), arguments)
    if not hasattr(result, "findings"):
        options.refuse(result, options.given(arguments, ["findings"]))
    if arguments.func is not None:
        if not isinstance(result, hatchio.MemoryProfile):
            options.refuse(result, ["func"])
        _print_peak(result, arguments.func)
        return
    result.warnings = []  # they are on stderr already
    print(result)
    # A span of time is summed up from the trace already.
    if arguments.time is None and (trace := options.trace_of(result, arguments)) is not None:
        _print_trace(trace)
    if arguments.findings:
        print(f"\n{result.findings()!r}")
