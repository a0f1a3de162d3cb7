"""Write a page on a job's I/O, a run or an archive of logs, or on what changed between two."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import hatchio

from ..base.output import replacing
from . import options


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("log", help="a Darshan log, a DXT text, or the folder of a run")
    command.add_argument("later", nargs="?", help="a second one, to compare with the first")
    command.add_argument("more", nargs="*", help="three logs, a folder or a glob are an archive")
    options.add_skip_errors(command)
    options.add_output(command, "an .html file")


def _check(paths: list[str], results: list[Any]) -> None:
    for path, result in zip(paths, results):
        if not isinstance(result, hatchio.DarshanLog | hatchio.IOTrace | hatchio.Run):
            raise ValueError(
                f"{path}: a report is on a Darshan log, a DXT text or a run, and this is read as "
                f"{type(result).__name__}"
            )
    if len({isinstance(result, hatchio.Run) for result in results}) > 1:
        raise ValueError("a run is compared with another run, and a log with another log")


def run(arguments: Namespace) -> None:
    from ..report.archive import archive_page, is_archive
    from ..report.page import render

    paths = list(options.given(arguments, ("log", "later")).values())
    paths += arguments.more
    options.keep_inputs(paths, arguments.output)
    if is_archive(paths):
        page = archive_page(paths)
    else:
        results = [options.read_inputs(arguments, [path]) for path in paths]
        _check(paths, results)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the page's text has the names in full
            page = render(paths, results)
    with replacing(arguments.output) as file:
        file.write(page.encode())
