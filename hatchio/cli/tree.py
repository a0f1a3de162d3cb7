"""Print the call graph or hierarchy."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from . import options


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


def print_tree(frame: Any, arguments: Namespace) -> None:
    print(frame.tree(**options.given(arguments, ("metric", "depth", "threshold", "rank"))))


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    add_tree_options(command)


def run(arguments: Namespace) -> None:
    print_tree(options.read_selected(arguments).to_graphframe(), arguments)
