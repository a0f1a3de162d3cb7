"""Print the call graph or hierarchy."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from . import options


def add_part_options(command: ArgumentParser) -> None:
    """The options that pick a part of a GraphFrame."""
    add = command.add_argument
    add("--focus", metavar="FUNCTION", help="only the time under it, as NAME or FILE:NAME")
    add("--callers", action="store_true", help="with --focus: the ways into it, inverted")
    add("--no-imports", action="store_true", help="leave out the time of importing modules")


def part_of(frame: Any, arguments: Namespace) -> Any:
    """The part of a GraphFrame that those options pick."""
    if arguments.callers and arguments.focus is None:
        raise ValueError("--callers needs --focus FUNCTION")
    if arguments.no_imports:
        frame = frame.without_imports()
    if arguments.focus is not None:
        frame = frame.focus(arguments.focus, callers=arguments.callers)
    return frame


def add_tree_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--metric", action="append", help="a column to show; may be repeated")
    add("--depth", type=int, help="levels to show")
    add(
        "--threshold",
        type=float,
        default=0.01,
        help="hide what is below this share of the largest (default: %(default)s)",
    )
    add("--rank", type=int, help="show one rank, and not the sum")
    add_part_options(command)


def tree_of(frame: Any, arguments: Namespace) -> str:
    return frame.tree(**options.given(arguments, ("metric", "depth", "threshold", "rank")))


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    add_tree_options(command)


def run(arguments: Namespace) -> None:
    frame = options.read_selected(arguments).to_graphframe()
    print(tree_of(part_of(frame, arguments), arguments))
