"""Print what changed from one profile or trace to another."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..base.text import printable
from . import options, tree


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("before")
    command.add_argument("after")
    options.add_skip_errors(command)
    tree.add_tree_options(command)


def run(arguments: Namespace) -> None:
    before = options.read(arguments, [arguments.before]).to_graphframe()
    after = options.read(arguments, [arguments.after]).to_graphframe()
    change = after - before
    print(printable(f"{arguments.after} minus {arguments.before}"))
    tree.print_tree(change, arguments)
