"""Print the call graph or hierarchy."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import hatchio

from . import options

PART_OPTIONS = ("focus", "callers", "no_imports", "of")


def add_part_options(command: ArgumentParser) -> None:
    """The options that pick a part of a GraphFrame."""
    add = command.add_argument
    add("--focus", metavar="FUNCTION", help="only the time under it, as NAME or FILE:NAME")
    add("--callers", action="store_true", help="with --focus: the ways into it, inverted")
    add("--no-imports", action="store_true", help="leave out the time of importing modules")
    add(
        "--of",
        choices=("regions", "stacks", "profile"),
        help="for a run's folder: which graph to take",
    )


def _graph_of_runs(runs: list[Any], arguments: Namespace) -> str:
    """The regions, unless a run has none or the options ask for what only the code has."""
    if arguments.of:
        return arguments.of
    has_stacks = all(run.stacks for run in runs)
    if not has_stacks and not all(run.profile for run in runs):
        return "regions"
    code = "stacks" if has_stacks else "profile"
    if arguments.no_imports or not all(run.regions for run in runs):
        return code
    names = {name for run in runs for name in run.regions.categories["name"]}
    return "regions" if arguments.focus in (None, *names) else code


def frames_of(results: list[Any], arguments: Namespace) -> list[Any]:
    """The GraphFrame of each result. Recorded runs all give the same one of theirs."""
    runs = [result for result in results if isinstance(result, hatchio.Run)]
    if not runs:
        options.refuse(results[0], options.given(arguments, ["of"]))
        return [result.to_graphframe() for result in results]
    of = _graph_of_runs(runs, arguments)
    if not arguments.of and any(isinstance(each, hatchio.CallProfile) for each in results):
        of = "profile"
    if not arguments.of and any(isinstance(each, hatchio.StackProfile) for each in results):
        of = "stacks"
    return [
        each.to_graphframe(of=of) if isinstance(each, hatchio.Run) else each.to_graphframe()
        for each in results
    ]


def part_of(frame: Any, arguments: Namespace) -> Any:
    """The part of a GraphFrame that those options pick."""
    if arguments.callers and arguments.focus is None:
        raise ValueError("--callers needs --focus FUNCTION")
    if arguments.no_imports:
        frame = frame.without_imports()
    if arguments.focus is not None:
        frame = frame.focus(arguments.focus, callers=arguments.callers)
    return frame


def frame_of(result: Any, arguments: Namespace) -> Any:
    """The part of a result's GraphFrame that the options pick."""
    return part_of(frames_of([result], arguments)[0], arguments)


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
    from ..graph import display
    from ..graph.frame import model_of

    frame = frame_of(options.read_selected(arguments, arguments.inputs), arguments)
    model = model_of(frame, **options.given(arguments, ["rank"]))
    metrics = arguments.metric or display.default_metrics(model)
    limits = options.given(arguments, ("depth", "threshold"))
    print(display.render_tree(model, metrics, spread=True, **limits))
