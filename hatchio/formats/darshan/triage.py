"""Which jobs of an archive need help.

The logs are read in batches. `screen` clears the jobs that can have no finding, and each of the
others gets the findings of its own log.
"""

from __future__ import annotations

import contextlib
import io
import multiprocessing
import os
import signal
import warnings
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.arrays import cpus
from ...base.errors import DataWarning
from ...base.text import plural
from ...inputs.listing import Listing
from ...inputs.opening import Entry, Options, is_path
from ...inputs.progress import Progress
from ...table.selection import EVERYTHING
from .job import Job
from .model import Log
from .reader import read_log
from .request_reader import source_of
from .result import DarshanLog
from .screen import FAILURES, cleared
from .totals import application_of

if TYPE_CHECKING:
    import pandas as pd

SIZE = 128 << 20  # of a batch by default, in bytes of plain text
_MOST_FILES = 200  # in a batch
_PACKING = 8  # a log, or a compressed text, holds about so many times the rows of a plain text


class Verdict(NamedTuple):
    """A row of the triage."""

    id: int | None = None
    user: int | None = None
    application: str | None = None
    ranks: int | None = None
    core_hours: float = np.nan
    kind: str | None = None
    summary: str | None = None
    partial: bool | None = None
    source: str | None = None
    error: str | None = None

    @classmethod
    def of(cls, job: Job, source: str) -> Verdict:
        """That of a job without findings."""
        about = job.id, job.uid, application_of(job.command), job.ranks
        return cls(*about, core_hours=0.0, partial=bool(job.partial), source=source)


def size_of(entry: Entry) -> int:
    """0 for an open file, and for one that is missing, which its reader will report."""
    return os.path.getsize(entry.file) if is_path(entry.file) and os.path.isfile(entry.file) else 0


def in_batches(entries: Iterable[Entry], size: int = SIZE) -> list[list[Entry]]:
    """Neighbouring files that together hold about as much as a plain text of `size`."""
    batches: list[list[Entry]] = []
    load = 0
    for entry in entries:
        cost = _PACKING * size_of(entry)
        if not batches or load + cost > size or len(batches[-1]) == _MOST_FILES:
            batches.append([])
            load = 0
        batches[-1].append(entry)
        load += cost
    return batches


def _examined(entry: Entry) -> Verdict:
    try:
        log = read_log(Listing([entry], many=False), EVERYTHING, Options(threads=1), False)
        found = DarshanLog(log).findings()
    except FAILURES as error:
        return Verdict(source=source_of(entry), error=str(error) or "out of memory")
    job = log.jobs.first
    verdict = Verdict.of(job, source_of(entry))
    if not found:
        return verdict
    top = found[0]
    stake = min(top.seconds, job.run_time or np.inf) * max(job.ranks or 1, 1) / 3600
    return verdict._replace(core_hours=stake, kind=top.kind, summary=top.summary)


def judged(entries: list[Entry]) -> list[Verdict]:
    """A row for each log of a batch."""
    clear = {}
    paths = [each for each in entries if size_of(each)]  # a stream can be read only once
    with contextlib.suppress(*FAILURES):  # each log then tells its own reason
        clear = cleared(paths) if len(paths) > 1 else {}
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return [
            Verdict.of(clear[source], source) if source in clear else _examined(entry)
            for entry, source in zip(entries, map(source_of, entries))
        ]


def verdicts(entries: list[Entry], processes: int | None, show: bool) -> list[Verdict]:
    """A row for each log. The workers are forked, so a script needs no guard on its main code."""
    batches, rows = in_batches(entries), []
    workers = min(cpus() if processes is None else processes, len(batches))
    may_fork = not multiprocessing.current_process().daemon and all(
        is_path(e.file) for e in entries
    )
    with contextlib.ExitStack() as stack:
        each: Any = map
        if workers > 1 and may_fork:
            fork, at_ctrl_c = multiprocessing.get_context("fork"), (signal.SIGINT, signal.SIG_DFL)
            pool = ProcessPoolExecutor(workers, fork, signal.signal, at_ctrl_c)
            stack.callback(pool.shutdown, cancel_futures=True)
            each = pool.map
        bar = stack.enter_context(Progress(len(entries), "log", show))
        for batch in each(judged, batches):
            rows += batch
            bar.reach(len(rows))
    return rows


def as_table(rows: list[Verdict]) -> pd.DataFrame:
    import pandas as pd

    types = dict.fromkeys(Verdict._fields, "string") | {"core_hours": "float", "partial": "boolean"}
    types |= dict.fromkeys(("id", "user", "ranks"), "Int64")
    return pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)


def worst_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("core_hours", ascending=False, kind="stable", ignore_index=True)


def hours(value: float) -> str:
    return (
        f"{value:,.0f}" if value >= 100 else np.format_float_positional(value, 3, False, False, "-")
    )


def headline(table: pd.DataFrame) -> str:
    """How many jobs need help, and what could not be seen."""
    ids, stake = table["id"][table["core_hours"].notna()], hours(table["core_hours"].sum())
    jobs = plural(len(ids), "job")
    if ids.duplicated().any():  # without MPI, each process writes a log
        jobs = f"{plural(len(ids), 'log')} of {plural(ids.nunique(), 'job')}"
    parts = [f"Findings in {table['kind'].count():,} of {jobs}, with {stake} core-hours at stake"]
    for count, what in ((table["partial"].sum(), "partial"), (table["error"].count(), "bad")):
        parts += [plural(int(count), f"{what} log")] if count else []
    return "; ".join(parts) + "."


def triage_of(log: Log, processes: int | None, show: bool) -> pd.DataFrame:
    """The triage of the logs of a read, with those that it skipped."""
    if log.is_masked or any(each != EVERYTHING for each in log.all_selections):
        raise ValueError("triage judges whole jobs: read the logs without filters, and pick rows")
    files = log.files
    assert files is not None
    entries = [
        Entry(os.path.join(files.folder, path or ""), label=source)
        for path, source in zip(files.paths, files.sources)
    ]
    for i, content in files.contents.items():
        entries[i].file = io.BytesIO(content)
    rows = verdicts(entries, processes, show)
    refused = [note.refused for note in log.notes if note.refused]
    rows += [Verdict(source=path, error=reason) for path, reason in refused]
    return worst_first(as_table(rows))
