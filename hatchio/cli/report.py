"""Write a page on a job's I/O, or on what changed between two."""

from __future__ import annotations

import sys
import warnings
from argparse import ArgumentParser, Namespace

import hatchio

from ..base.output import replacing
from . import options


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("log")
    command.add_argument("later", nargs="?", help="a second log, to compare with the first")
    options.add_skip_errors(command)
    options.add_output(command, "an .html file")


def run(arguments: Namespace) -> None:
    from ..report.page import render

    paths = list(options.given(arguments, ("log", "later")).values())
    options.keep_inputs(paths, arguments.output)
    errors = "skip" if arguments.skip_errors else "raise"
    traces = [
        hatchio.read_dxt(sys.stdin.buffer if path == "-" else path, errors=errors) for path in paths
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the page's text has the names in full
        page = render(paths, traces)
    with replacing(arguments.output) as file:
        file.write(page.encode())
