"""The ``hatchio`` command.

Each module of `_COMMANDS` is one command. Its docstring is the help, ``add_arguments`` declares its
arguments, and ``run`` does the work. What several of them share is in ``options``.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import hatchio

from ..base import commands
from ..base.text import printable

__all__ = ["main"]

_COMMANDS = ("run", "info", "plot", "export", "tree", "diff", "report", "stats", "triage")


class _CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = _CommandParser(
        "hatchio",
        description="Record a program's code, memory and I/O, and read such runs, Darshan's logs "
        "and texts, pstats files, mprof files and folded stacks.",
    )
    parser.add_argument("--version", action="version", version=f"hatchio {hatchio.__version__}")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = import_module(f".{name}", __name__)
        command = choices.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    choices.add_parser("dxt-analyzer", help="As Darshan's dxt_analyzer.py, with the same flags.")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["dxt-analyzer"]:
        from ..compat import dxt_analyzer

        return dxt_analyzer.main(words[1:], prog="hatchio dxt-analyzer")
    named = [name for name in words[:1] if name in _COMMANDS]
    arguments = _parser(named or _COMMANDS).parse_args(words)
    if named == ["run"]:  # the program's errors, warnings and exit status are its own
        arguments.run(arguments)
        return 0
    return commands.run("hatchio", lambda: arguments.run(arguments))
