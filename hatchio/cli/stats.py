"""List the jobs, files, users or applications of many Darshan logs by their I/O."""

from __future__ import annotations

import posixpath
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import hatchio

from ..base.output import STDOUT
from ..base.text import moment, plural, seconds, size
from . import options

if TYPE_CHECKING:
    import pandas as pd


def _rate(value: float) -> str:
    return f"{size(value)}/s"


def _program(command: str) -> str:
    """A command line in brief, without its folders."""
    brief = " ".join(map(posixpath.basename, command.split()))
    return brief if len(brief) <= 40 else f"{brief[:39]}…"


_FORMS: dict[str, Callable[[Any], str]] = {
    "exe": _program,
    "start_time": moment,
    "run_time": seconds,
    "perf_by_slowest": _rate,
    "time_by_slowest": seconds,
    "total_bytes": size,
    "bytes_read": size,
    "bytes_written": size,
}


def add_logs(command: ArgumentParser) -> None:
    """The arguments of every command that lists an archive."""
    add = command.add_argument
    add("inputs", nargs="*", metavar="LOG", help="a log, directory or glob; - for stdin")
    add("--log-paths-file", "--log_paths_file", metavar="FILE", help="has a log on each line")
    add("-l", "--limit", "--top", type=int, metavar="N", help="only the first N rows")
    add("-c", "--csv", action="store_true", help="print CSV, with exact numbers")


def add_arguments(command: ArgumentParser) -> None:
    """The options that PyDarshan's job_stats and file_stats have are spelt as there, too."""
    add_logs(command)
    add = command.add_argument
    kinds = ("job", "file", "user", "application")
    add("--by", choices=kinds, default="job", help="what a row is (default: job)")
    add("-m", "--module", default="POSIX", help="such as MPI-IO or STDIO (default: POSIX)")
    column: dict[str, Any] = {"default": "total_bytes", "metavar": "COLUMN"}
    add("-o", "--order-by", "--order_by", help="largest first (default: total_bytes)", **column)
    names: dict[str, Any] = {"action": "append", "metavar": "REGEX"}
    add("-i", "--include-names", "--include_names", help="count only files so named", **names)
    add("-e", "--exclude-names", "--exclude_names", help="leave out files so named", **names)
    options.add_skip_errors(command)


def sources_of(arguments: Namespace) -> list[Any]:
    sources = [sys.stdin.buffer if path == "-" else path for path in arguments.inputs]
    if arguments.log_paths_file:
        with open(arguments.log_paths_file, encoding="utf-8-sig", errors="surrogateescape") as file:
            sources += filter(None, map(str.strip, file))
    return sources


def first_rows(table: pd.DataFrame, arguments: Namespace) -> pd.DataFrame:
    return table if arguments.limit is None or arguments.limit < 0 else table[: arguments.limit]


def _added_up(jobs: pd.DataFrame, by: str, order_by: str) -> pd.DataFrame:
    """The stats of the jobs of each user or application. A file counts once in each job."""
    from ..formats.darshan.totals import application_of

    groups = jobs.groupby(jobs["uid"] if by == "user" else jobs["exe"].map(application_of))
    sums = groups[["time_by_slowest", "total_bytes", "total_files"]].sum()
    took = sums["time_by_slowest"]
    sums.insert(0, "perf_by_slowest", (sums["total_bytes"] / took).where(took > 0, 0.0))
    sums["total_jobs"] = groups["job_id"].nunique()
    return sums.sort_values(order_by, ascending=False, kind="stable").reset_index(names=by)


def _for_people(table: pd.DataFrame, title: str) -> str:
    from ..table.summary import Summary

    names = [name for name in table.columns if name not in ("uid", "end_time")]
    columns = [[name, *map(_FORMS.get(name, str), table[name].tolist())] for name in names]
    return Summary(title, table=[list(row) for row in zip(*columns)]).text()


def run(arguments: Namespace) -> None:
    from ..export.spreadsheet import write_csv

    errors = "skip" if arguments.skip_errors else "raise"
    log = hatchio.read_darshan(sources_of(arguments), modules=arguments.module, errors=errors)
    make = log.file_stats if arguments.by == "file" else log.job_stats
    chosen = options.given(arguments, ("module", "order_by", "include_names", "exclude_names"))
    table = make(**chosen)
    if arguments.by in ("user", "application"):
        table = _added_up(table, arguments.by, arguments.order_by)
    if len(log) == 0:
        warnings.warn(f"no log has records of {arguments.module}", stacklevel=1)
    shown = first_rows(table, arguments)
    if arguments.csv:
        names = [name for name in shown.columns if name != "exe"]  # as in PyDarshan's CSV
        write_csv({name: shown[name].to_numpy() for name in names}, STDOUT)
        return
    moved = size(table["total_bytes"].to_numpy(float).sum())
    title = f"{arguments.module}: {plural(len(table), arguments.by)}, {moved}"
    if len(shown) < len(table):
        title += f"; the first {len(shown):,} by {arguments.order_by}"
    print(_for_people(shown, title))
