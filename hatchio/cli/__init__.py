"""The ``hatchio`` command."""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import hatchio

from ..base.commands import run, save_figure
from ..base.output import replacing
from ..base.text import printable

__all__ = ["main"]

_FILTERS = ("module", "op", "ranks", "files", "time")
_EXPORTS = {
    "csv": "to_csv",
    "parquet": "to_parquet",
    "chrome": "to_chrome_trace",
    "pipit": "to_pipit",
}
_SUFFIXES = {".csv": "csv", ".parquet": "parquet", ".json": "chrome"}
_PLOT_OPTIONS = {
    "IOTrace": ("kind", "rows", "color", *_FILTERS),
    "CallProfile": (),
    "MemoryProfile": ("flame", "slope", "time"),
    "RegionTrace": ("ranks", "time"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def _ranks(text: str) -> list[int]:
    try:
        bounds = [[int(each) for each in part.split("-", 1)] for part in text.split(",")]
        if any(bound[0] > bound[-1] for bound in bounds):
            raise ValueError
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected ranks such as 0,4-7, not {text!r}") from None
    return [
        rank for bound in bounds for rank in range(bound[0], min(bound[-1], bound[0] + 10**7) + 1)
    ]


def _span(text: str) -> tuple[float | None, float | None]:
    try:
        first, last = (float(each) if each else None for each in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected seconds such as 1.5,3, not {text!r}") from None
    return first, last


def _given(arguments: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(arguments, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _read(arguments: argparse.Namespace, paths: list[str]) -> Any:
    sources = [sys.stdin.buffer if path == "-" else path for path in paths]
    errors = "skip" if arguments.skip_errors else "raise"
    return hatchio.read(sources if len(sources) > 1 else sources[0], errors=errors)


def _refuse_others(result: Any, given: dict[str, Any], allowed: Sequence[str]) -> None:
    if extra := [name for name in given if name not in allowed]:
        raise ValueError(
            f"--{extra[0]} does not apply to this input, which is read as {type(result).__name__}"
        )


def _selected(arguments: argparse.Namespace) -> Any:
    result, filters = _read(arguments, arguments.inputs), _given(arguments, _FILTERS)
    _refuse_others(result, filters, _FILTERS if isinstance(result, hatchio.IOTrace) else ())
    selected = result.select(**filters) if filters else result
    if len(result) and not len(selected):
        warnings.warn(
            "no request passes the filters; --files needs whole paths or globs", stacklevel=1
        )
    return selected


def _info(arguments: argparse.Namespace) -> None:
    result = _selected(arguments)
    result.warnings = []  # they are on stderr already
    if arguments.func is None:
        print(result)
        return
    _refuse_others(
        result, {"func": True}, ("func",) if isinstance(result, hatchio.MemoryProfile) else ()
    )
    peak, sampled = result._function_peak(arguments.func)
    print(
        f"{printable(arguments.func)}\t{peak:.3f} MiB"
        + " (at entry or exit: no sample fell in its calls)" * (not sampled)
    )


def _plot(arguments: argparse.Namespace) -> None:
    result = _read(arguments, arguments.inputs)
    options = _given(arguments, ("kind", "rows", "color", "flame", "slope", *_FILTERS))
    _refuse_others(result, options, _PLOT_OPTIONS[type(result).__name__])
    import matplotlib

    matplotlib.use("agg")
    save_figure(result.plot(**options).figure, arguments.output, dpi=arguments.dpi)


def _export(arguments: argparse.Namespace) -> None:
    kind = arguments.format or _SUFFIXES.get(os.path.splitext(arguments.output)[1].lower())
    if kind is None:
        raise ValueError(f"{arguments.output}: name it .csv, .parquet or .json, or give --format")
    result = _selected(arguments)
    if not hasattr(result, _EXPORTS[kind]):
        raise ValueError(f"only I/O and region traces export to {kind}")
    getattr(result, _EXPORTS[kind])(arguments.output)


def _print_tree(frame: Any, arguments: argparse.Namespace) -> None:
    print(frame.tree(**_given(arguments, ("metric", "depth", "threshold", "rank"))))


def _tree(arguments: argparse.Namespace) -> None:
    _print_tree(_selected(arguments).to_graphframe(), arguments)


def _diff(arguments: argparse.Namespace) -> None:
    before, after = (
        _read(arguments, [path]).to_graphframe() for path in (arguments.before, arguments.after)
    )
    change = after - before
    print(printable(f"{arguments.after} minus {arguments.before}"))
    _print_tree(change, arguments)


def _report(arguments: argparse.Namespace) -> None:
    from ..report.page import render

    paths = [arguments.log, *([arguments.later] if arguments.later else [])]
    errors = "skip" if arguments.skip_errors else "raise"
    traces = [
        hatchio.read_dxt(sys.stdin.buffer if path == "-" else path, errors=errors) for path in paths
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the page's text has the names in full
        page = render(paths, traces)
    with replacing(arguments.output) as file:
        file.write(page.encode())


def _add_filters(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "inputs", nargs="+", metavar="FILE", help="a file, directory or glob; - for stdin"
    )
    add = command.add_argument_group("filters").add_argument
    add("--module", help="POSIX or MPIIO")
    add("--op", help="read or write")
    add("--ranks", type=_ranks, help="such as 0,4-7")
    add("--files", action="append", metavar="NAME", help="a traced file or a glob; may be repeated")
    add("--time", type=_span, metavar="FROM,TO", help="in seconds; either may be left out")


def _add_tree_options(command: argparse.ArgumentParser) -> None:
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


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "hatchio",
        description="Read Darshan DXT traces, pstats files, mprof files and region traces.",
    )
    parser.add_argument("--version", action="version", version=f"hatchio {hatchio.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(action: Any, summary: str, output: str | None = None) -> argparse.ArgumentParser:
        added = commands.add_parser(action.__name__.lstrip("_"), help=summary, description=summary)
        added.set_defaults(action=action)
        added.add_argument(
            "--skip-errors",
            action="store_true",
            help="leave out bad lines and files, with a warning",
        )
        if output:
            added.add_argument("-o", "--output", required=True, help=output)
        return added

    info = command(_info, "print a summary")
    info.add_argument("--func", metavar="NAME", help="for mprof: the peak within one function")
    plot = command(_plot, "draw a timeline, flame graph or memory plot", "a .png, .svg or .pdf")
    plot.add_argument(
        "--kind",
        help="for I/O: timeline, phases, offsets, spatial, bandwidth, heatmap, osts or sizes",
    )
    plot.add_argument("--rows", help="for I/O: rank, file or host")
    plot.add_argument("--color", help="for I/O: op, module, file, rank or size")
    plot.add_argument(
        "--flame", action="store_const", const=True, help="for mprof: draw calls as boxes"
    )
    plot.add_argument(
        "--slope", action="store_const", const=True, help="for mprof: add trend lines"
    )
    plot.add_argument("--dpi", type=float, default=150)
    export = command(
        _export, "write the table, or events for other viewers", "a .csv, .parquet or .json"
    )
    export.add_argument("--format", choices=list(_EXPORTS), help="by default, what the suffix says")
    tree = command(_tree, "print the call graph or hierarchy")
    _add_tree_options(tree)
    for each in (info, plot, export, tree):
        _add_filters(each)
    diff = command(_diff, "print what changed from one profile or trace to another")
    diff.add_argument("before")
    diff.add_argument("after")
    _add_tree_options(diff)
    report = command(
        _report, "write a page on a job's I/O, or on what changed between two", "an .html file"
    )
    report.add_argument("log")
    report.add_argument("later", nargs="?", help="a second log, to compare with the first")
    commands.add_parser("dxt-analyzer", help="as Darshan's dxt_analyzer.py, with the same flags")
    return parser


def _keep_inputs(arguments: argparse.Namespace) -> None:
    output = getattr(arguments, "output", "")
    if not os.path.isfile(output):
        return
    from ..inputs.listing import list_inputs

    paths = getattr(arguments, "inputs", None) or _given(arguments, ("log", "later")).values()
    for path in list_inputs(list(paths), None).files:
        if os.path.isfile(path) and os.path.samefile(path, output):
            raise ValueError(f"{output}: the output would replace an input")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["dxt-analyzer"]:
        from ..compat import _dxt_command

        return _dxt_command.main(words[1:], "hatchio dxt-analyzer")
    arguments = _parser().parse_args(words)

    def act() -> None:
        _keep_inputs(arguments)
        arguments.action(arguments)

    return run("hatchio", act)
