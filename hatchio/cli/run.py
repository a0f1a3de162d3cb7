"""Run a program, and record its profile, memory, regions and I/O."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from ..tracing.layout import Recording
    from ..tracing.process import Plan


def _interval(text: str) -> float:
    try:
        if 0.001 <= float(text) <= 3600:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected seconds from 0.001 to 3600, not {text!r}")


def add_recordings(command: ArgumentParser) -> None:
    """The options that ``%%hatchio`` has too."""
    add = command.add_argument
    add("--no-profile", action="store_true", help="sample no stacks")
    add("--cprofile", action="store_true", help="count calls with cProfile, which slows short ones")
    add("--no-memory", action="store_true", help="take no memory samples")
    add("--no-regions", action="store_true", help="leave regions to the program's own tracing")
    add(
        "--interval",
        type=_interval,
        default=0.0,
        metavar="SECONDS",
        help="between samples (default: 0.001, growing in a long run)",
    )


def chosen_recordings(arguments: Namespace) -> list[Recording]:
    is_on: dict[Recording, bool] = {
        "stacks": not arguments.no_profile,
        "profile": arguments.cprofile,
        "memory": not arguments.no_memory,
        "regions": not arguments.no_regions,
    }
    return [name for name in is_on if is_on[name]]


def add_arguments(command: ArgumentParser) -> None:
    command.usage = (
        "%(prog)s [-o DIR] [options] (SCRIPT | PROGRAM | -m MODULE | -c CODE) [ARGUMENTS ...]"
    )
    command.allow_abbrev = False  # a program's own --n would be refused as ambiguous
    command.set_defaults(refuse=command.error)
    add = command.add_argument
    add(
        "-o",
        "--output",
        default="hatchio-run",
        metavar="DIR",
        help="each run gets a folder DIR/hatchio-run-N (default: %(default)s)",
    )
    add_recordings(command)
    add("--darshan", metavar="LIB", help="record I/O with this libdarshan.so")
    add("--no-mpi", action="store_true", help="for --darshan: the launched ranks never start MPI")
    add("-m", dest="option", action="store_const", const="-m", default="", help="run a module")
    add("-c", dest="option", action="store_const", const="-c", help="run a string of code")
    add("command", nargs=argparse.REMAINDER, help="the script, module or code, and its arguments")


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _checked(plan: Plan) -> Plan:
    """The plan with its I/O if its Darshan loads, and else without Darshan."""
    from ..tracing import darshan, process

    if plan.darshan:
        with process.never_failing("the I/O"):
            darshan.check(plan.darshan)
            return plan._replace(recordings=[*plan.recordings, "io"])
    return plan._replace(darshan="")


def _claim(plan: Plan) -> str:
    """The run's folder, or the empty string if there can be none."""
    from ..tracing import process

    with process.never_failing("the run"):
        return process.claim_folder(plan).folder
    return ""


def _settled(plan: Plan, *, may_use_mpi: bool) -> Plan:
    """The plan with its folder. With Darshan, the command first starts again."""
    from ..tracing import darshan, launchers, process

    if (folder := darshan.restarted_folder(plan.darshan)) is not None:
        recordings: list[Recording] = [*plan.recordings, "io"]
        shares = darshan.waits_for_mpi()
        return plan._replace(folder=folder, recordings=recordings, has_shared_log=shares)
    plan = _checked(plan)
    folder = _claim(plan)
    if plan.darshan:
        with process.never_failing("the I/O"):
            with_mpi = may_use_mpi and launchers.is_launched() and darshan.has_mpi(plan.darshan)
            if folder or with_mpi:  # the other ranks' Darshan would wait for this one's for ever
                darshan.restart(plan.darshan, folder, with_mpi=with_mpi)
    return plan._replace(folder=folder)


def _run_compiled(path: str, plan: Plan, *, may_use_mpi: bool) -> NoReturn:
    from ..tracing import command, darshan, launchers

    plan = _checked(plan._replace(recordings=[n for n in plan.recordings if n != "regions"]))
    shares = plan.darshan and may_use_mpi and launchers.is_launched()
    shares = shares and darshan.has_mpi(plan.darshan)
    command.run(path, plan._replace(folder=_claim(plan), has_shared_log=bool(shares)))


def _compiled(name: str, arguments: Namespace) -> str | None:
    """The path of the program, unless it is for Python to run."""
    if arguments.option or (name.endswith(".py") and os.path.exists(name)):
        return None
    from ..tracing import command

    if re.fullmatch(r"python[0-9.]*t?", os.path.basename(name)):
        arguments.refuse(f"{name}: Give the script itself, without python")
    path = command.find(name) if sys.platform == "linux" else None
    if path is None and not os.path.exists(name):
        found = shutil.which(name)
        arguments.refuse(f"{name}: no such file." + (f" Give its path, {found}" if found else ""))
    if path and arguments.cprofile:
        arguments.refuse(f"--cprofile counts Python's calls, and {name} is not a Python program")
    return path


def run(arguments: Namespace) -> None:
    """Call this outside any handler: the program's exceptions and exit are its own."""
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        arguments.refuse("name a script, or a module after -m")

    # The run takes the place of this variable, which importing the tracer would act on.
    traced_to = None if arguments.no_regions else os.environ.pop("HATCHIO_TRACE", None)
    from ..tracing import launchers, process, program, sampling, session

    compiled = _compiled(command[0], arguments)
    rank, ranks = launchers.place_from_launcher()
    plan = process.Plan(
        folder=arguments.output,
        command=[arguments.option, *command] if arguments.option else command,
        recordings=chosen_recordings(arguments),
        interval=arguments.interval,
        rank=rank,
        ranks=ranks,
        darshan="" if arguments.darshan is None else _absolute(arguments.darshan),
    )
    if compiled:
        if traced_to:
            os.environ["HATCHIO_TRACE"] = traced_to
        _run_compiled(compiled, plan, may_use_mpi=not arguments.no_mpi)
    main = program.Program(command[0], command[1:], option=arguments.option)
    plan = _settled(process.feasible(plan), may_use_mpi=not arguments.no_mpi)
    if plan.folder:
        # Generated code has the same file name, so that alone would make it a library's.
        cells = [sampling.Cell("<string>", "-c", "")] if arguments.option == "-c" else []
        with process.never_failing("the run"):
            process.ProcessRecorder(plan, roots=program.callers(), cells=cells).begin()
    if traced_to:
        session.decline(traced_to)
    main.run()
