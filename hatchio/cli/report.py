"""Write a page on a result or an archive of logs, or on what changed between two results."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import hatchio

from ..base.output import replacing
from . import diff, options


def add_arguments(command: ArgumentParser) -> None:
    diff.add_sides(
        command,
        "a run, a log, a profile or any other input. Two are compared; three logs, or a folder or "
        "glob of logs, are an archive; three other files are ranks",
    )
    options.add_skip_errors(command)
    options.add_ranks_and_time(command.add_argument)
    options.add_output(command, "an .html file")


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
        if len(paths := arguments.inputs) > 2 and not arguments.to:
            before, after = [(f"{paths[0]} and others", options.read_inputs(arguments, paths))], []
        else:
            before, after = diff.read_sides(arguments)
        kinds = {type(result) for _, result in before + after}
        if len(kinds) > 1 and kinds != {hatchio.DarshanLog, hatchio.IOTrace}:
            raise ValueError("a run is compared with another run, a log with a log, and so on")
        page = render(before, after, Selection.of(filters), lambda r: options.select(r, arguments))
    with replacing(arguments.output) as file:
        file.write(page.encode())
