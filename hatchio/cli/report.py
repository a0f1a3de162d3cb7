"""Write a page on a job's I/O or on a run, or on what changed between two."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import hatchio

from ..base.errors import warn
from ..base.output import replacing
from . import options


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("log", help="a Darshan log, a DXT text, or the folder of a run")
    command.add_argument("later", nargs="?", help="a second one, to compare with the first")
    options.add_skip_errors(command)
    options.add_output(command, "an .html file")


def _page(paths: list[str], results: list[Any]) -> str:
    from ..formats.counters.analysis.traced import notes_of_trace
    from ..report.page import render
    from ..report.run import render_run
    from ..table.result import model_of

    if any(are_runs := [isinstance(result, hatchio.Run) for result in results]):
        if not all(are_runs):
            raise ValueError("a run is compared with another run, and a log with another log")
        return render_run(paths, results)
    for path, result in zip(paths, results):
        if isinstance(result, hatchio.DarshanLog):
            warn(notes_of_trace(model_of(result)))
        elif not isinstance(result, hatchio.IOTrace):
            raise ValueError(
                f"{path}: a report is on a Darshan log, a DXT text or a run, and this is read as "
                f"{type(result).__name__}"
            )
    return render(paths, results)


def run(arguments: Namespace) -> None:
    paths = list(options.given(arguments, ("log", "later")).values())
    options.keep_inputs(paths, arguments.output)
    results = [options.read_whole(arguments, [path]) for path in paths]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the page's text has the names in full
        page = _page(paths, results)
    with replacing(arguments.output) as file:
        file.write(page.encode())
