"""Write a page on a result or an archive of logs, or on what changed between two results."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import hatchio

from ..base.output import replacing
from . import diff, options


def add_arguments(command: ArgumentParser) -> None:
    diff.add_sides(
        command,
        "a run, a log, a profile or any other input. Two are compared; three logs, or a folder or "
        "glob of logs, are an archive",
    )
    options.add_skip_errors(command)
    options.add_ranks_and_time(command.add_argument)
    options.add_output(command, "an .html file")


def _check(inputs: list[tuple[str, Any]]) -> None:
    """Refuse to compare results of different kinds. A log and a DXT text are of one."""
    kinds = {hatchio.DarshanLog if isinstance(r, hatchio.IOTrace) else type(r) for _, r in inputs}
    if len(kinds) > 1:
        raise ValueError("a run is compared with another run, a log with another log, and so on")


def run(arguments: Namespace) -> None:
    from ..report.archive import archive_page, is_archive
    from ..report.page import render
    from ..table.selection import Selection

    options.keep_inputs(arguments.inputs + (arguments.to or []), arguments.output)
    filters = options.given(arguments, options.FILTERS)
    if not arguments.to and is_archive(arguments.inputs):
        if filters:
            raise ValueError("--time and --ranks do not apply to an archive")
        page = archive_page(arguments.inputs)
    else:
        before, after = (
            [(path, options.select(result, arguments)) for path, result in side]
            for side in diff.read_sides(arguments)
        )
        _check(before + after)
        page = render(before, after, Selection.of(filters).time)
    with replacing(arguments.output) as file:
        file.write(page.encode())
