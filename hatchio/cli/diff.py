"""Say whether a change made a job, a run or a profile faster, and what changed."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import hatchio

from ..base.text import printable
from . import options, tree

if TYPE_CHECKING:
    from ..comparison.judging import Comparison, Inputs

_REGRESSION = 3  # the exit status
_USAGE = "to compare, give BEFORE AFTER, or BEFORE... --to AFTER..."
_TOP, _THRESHOLD = 10, 0.01
_CLEAR_SHARE = 0.1  # of the largest change, for a tree that nobody asked for
_OF_TREE = ("tree", "top", "metric", "depth", "rank", *tree.PART_OPTIONS)


def _percent(text: str) -> float:
    if not text.removesuffix("%").replace(".", "", 1).isdecimal():
        raise ArgumentTypeError(f"expected a percentage such as 15, not {text!r}")
    return float(text.removesuffix("%"))


def add_sides(command: ArgumentParser, what: str) -> None:
    """The inputs before a change and after it, which `read_sides` tells apart."""
    command.add_argument("inputs", nargs="+", metavar="FILE", help=what)
    command.add_argument(
        "--to", nargs="+", metavar="AFTER", help="the runs after a change; each FILE is one before"
    )
    options.add_period(command)


def read_sides(arguments: Namespace) -> list[list[tuple[str, Any]]]:
    """The names and results before a change, and those after it. One input alone has no after."""
    paths = arguments.inputs
    if len(paths) > 2 and not arguments.to:
        raise ValueError(_USAGE)
    sides = (paths, arguments.to) if arguments.to else (paths[:1], paths[1:])
    return [[(path, options.read_inputs(arguments, [path])) for path in side] for side in sides]


def add_arguments(command: ArgumentParser) -> None:
    add = command.add_argument
    add_sides(command, "BEFORE and AFTER: logs, runs or profiles")
    add("--json", action="store_true", help="print the comparison as JSON")
    add(
        "--fail-above",
        type=_percent,
        metavar="PERCENT",
        help=f"exit with {_REGRESSION} if the verdict's time or the peak memory grew by more and "
        "that is not noise, or if a run failed",
    )
    add("--top", type=int, help=f"changes in each list (default: {_TOP})")
    add(
        "--tree",
        action="store_true",
        help="add the tree of the difference, as the options below do",
    )
    options.add_skip_errors(command)
    tree.add_tree_options(command)
    command.set_defaults(threshold=_THRESHOLD)


def _tree(before: Inputs, after: Inputs, arguments: Namespace, top: int) -> str:
    """The largest changes and the tree, between the first inputs of the two sides."""
    from ..graph.display import largest_changes
    from ..graph.frame import model_of

    names, results = zip(before[0], after[0])
    traces = [options.trace_of(result, arguments) for result in results]
    chosen = [result if trace is None else trace for result, trace in zip(results, traces)]
    old, new = tree.frames_of(chosen, arguments)
    change = tree.part_of(new - old, arguments)
    parts = [printable(f"{names[1]} minus {names[0]}")]
    if top > 0:
        metric = arguments.metric[0] if arguments.metric else None
        parts += [largest_changes(model_of(change, rank=arguments.rank), metric, top), ""]
    return "\n".join([*parts, tree.tree_of(change, arguments)])


def _text(comparison: Comparison, before: Inputs, after: Inputs, arguments: Namespace) -> str:
    from ..comparison import wording
    from ..comparison.measures import FUNCTIONS
    from ..table.summary import Summary

    top = _TOP if arguments.top is None else arguments.top
    rows: list[list[str]] = []
    for table in wording.tables_of(comparison, top):
        rows += [[""] * 4, *table]
    summary = Summary("", wording.facts_of(comparison), rows[1:])
    lines = [printable(wording.verdict_line(comparison)), *summary.text().splitlines()[1:]]
    parts = ["\n".join(map(str.rstrip, lines)), "\n".join(map(printable, comparison.notes))]
    is_asked = options.given(arguments, _OF_TREE) or arguments.threshold is not _THRESHOLD
    kinds = {type(result) for _, result in [*before, *after]}
    is_profile = kinds in ({hatchio.CallProfile}, {hatchio.StackProfile})
    if is_asked or (len(kinds) > 1 and not comparison.watched):
        parts.append(_tree(before, after, arguments, top))
    elif is_profile and not all(each.is_noise for each in comparison.tables.get(FUNCTIONS, [])):
        arguments.threshold = _CLEAR_SHARE
        parts.append(_tree(before, after, arguments, top=0))
    return "\n\n".join(filter(None, parts))


def _json(comparison: Comparison, passed: bool | None) -> str:
    fields: dict[str, Any] = {"verdict": comparison.verdict, "passed": passed, **asdict(comparison)}
    fields["watched"] = [each.name for each in comparison.watched]
    fields["tables"] = {
        title: [asdict(row) | {"percent": row.percent, "is_noise": row.is_noise} for row in rows]
        for title, rows in comparison.tables.items()
    }
    return json.dumps(fields, indent=1)


def run(arguments: Namespace) -> None:
    from ..comparison.judging import comparison_of

    before, after = read_sides(arguments)
    if not after:
        raise ValueError(_USAGE)
    comparison, limit = comparison_of(before, after), arguments.fail_above
    passed = None if limit is None else comparison.passes(limit)
    print(
        _json(comparison, passed) if arguments.json else _text(comparison, before, after, arguments)
    )
    if limit is not None and not arguments.json:
        watched = " and ".join(each.name for each in comparison.watched) or "nothing"
        print(f"\nThe gate of {limit:g}% on {watched} {'passes' if passed else 'fails'}.")
    if passed is False:
        sys.exit(_REGRESSION)
