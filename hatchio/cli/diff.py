"""Print what changed from one profile or trace to another."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..base.text import printable
from . import options, tree


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("before")
    command.add_argument("after")
    command.add_argument(
        "--top", type=int, default=10, help="changes in the flat list (default: %(default)s)"
    )
    options.add_skip_errors(command)
    tree.add_tree_options(command)


def run(arguments: Namespace) -> None:
    from ..graph.display import largest_changes
    from ..graph.frame import model_of

    paths = arguments.before, arguments.after
    results = [options.read_selected(arguments, [path]) for path in paths]
    before, after = tree.frames_of(results, arguments)
    change = tree.part_of(after - before, arguments)
    parts = [printable(f"{arguments.after} minus {arguments.before}")]
    if arguments.top > 0:
        metric = arguments.metric[0] if arguments.metric else None
        model = model_of(change, rank=arguments.rank)
        parts += [largest_changes(model, metric, arguments.top), ""]
    print(*parts, tree.tree_of(change, arguments), sep="\n")
