"""Write a page on a job's I/O, a run or an archive of logs, or on what changed between two."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import hatchio

from ..base.output import replacing
from . import diff, options


def add_arguments(command: ArgumentParser) -> None:
    diff.add_sides(
        command,
        "a Darshan log, a DXT text or the folder of a run. Two are compared; three logs, a folder "
        "or a glob are an archive",
    )
    options.add_skip_errors(command)
    options.add_output(command, "an .html file")


def _check(inputs: list[tuple[str, Any]]) -> None:
    for path, result in inputs:
        if not isinstance(result, hatchio.DarshanLog | hatchio.IOTrace | hatchio.Run):
            raise ValueError(
                f"{path}: a report is on a Darshan log, a DXT text or a run, and this is read as "
                f"{type(result).__name__}"
            )
    if len({isinstance(result, hatchio.Run) for _, result in inputs}) > 1:
        raise ValueError("a run is compared with another run, and a log with another log")


def run(arguments: Namespace) -> None:
    from ..report.archive import archive_page, is_archive
    from ..report.page import render

    options.keep_inputs(arguments.inputs + (arguments.to or []), arguments.output)
    if not arguments.to and is_archive(arguments.inputs):
        page = archive_page(arguments.inputs)
    else:
        before, after = diff.read_sides(arguments)
        _check(before + after)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the page's text has the names in full
            page = render(before, after)
    with replacing(arguments.output) as file:
        file.write(page.encode())
