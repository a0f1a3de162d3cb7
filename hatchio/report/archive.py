"""The page on an archive of Darshan logs, which are read a batch at a time."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING

from ..base.errors import warn
from ..base.text import escape_surrogates, seconds, size
from ..formats.darshan import triage
from ..formats.darshan.reader import COUNTED, read_log
from ..formats.darshan.totals import UNKNOWN, totals_of
from ..inputs.listing import Listing
from ..inputs.many import list_inputs
from ..inputs.opening import Entry, Options
from ..inputs.runs import runs_at
from ..inputs.sniffing import sniff
from ..table.frames import frame
from ..table.selection import EVERYTHING
from .page import page_of
from .sections import Cells, PageTable, Section, bars, count, top_rows

if TYPE_CHECKING:
    import pandas as pd

_KEYS = ["user", "application", "mount", "file_system"]
_FIGURES = ["bytes_read", "bytes_written", "time"]
_AT_STAKE = "At stake is what a job's top finding cost one process, times the job's processes."
_TIMES = f"Each byte counts once. Times are those of all ranks. {UNKNOWN} has the standard streams."


def is_archive(paths: list[str]) -> bool:
    """Whether they are three or more logs, or one folder or glob of logs that is no run."""
    if len(paths) > 2 and all(map(os.path.isfile, paths)):
        with contextlib.ExitStack() as kept_open:
            list(sniff(entries := list_inputs(paths).entries, kept_open))
        return any(e.kind in COUNTED for e in entries) or not any(e.kind for e in entries)
    if len(paths) != 1:
        return len(paths) > 2
    if paths[0] == "-" or os.path.isfile(paths[0]) or runs_at(paths[0]):
        return False
    listing = list_inputs(paths[0])
    kinds = {entry.kind for entry in listing.entries}
    return listing.many and ("log" in kinds or "counters" in kinds or kinds == {None})


def _totals(entries: list[Entry]) -> pd.DataFrame:
    """The I/O of each user and application on each mount."""
    import pandas as pd

    parts = []
    for batch in triage.in_batches(entries):
        log = read_log(Listing(batch, many=True), EVERYTHING, Options("skip"), False).asked()
        assert log.counters is not None
        parts.append(frame(totals_of(log.counters.take(log.counted), _KEYS))[_KEYS + _FIGURES])
    return pd.concat(parts).astype(dict.fromkeys(_FIGURES, float))


def _top(noun: str, sums: pd.DataFrame, note: str = "") -> list[PageTable]:
    """The rows with the most I/O time."""
    title, rows = top_rows(noun, sums["time"].to_numpy(), "I/O time")
    top = sums.iloc[rows]
    columns: Cells = {title: list(map(str, top.index))}
    if "size" in top:
        columns["jobs"] = list(map(count, top["size"]))
        columns["core-hours at stake"] = bars(top["sum"], triage.hours, top["sum"].max())
    most = top[_FIGURES[:2]].max(axis=None)
    columns["read"] = bars(top["bytes_read"], size, most, "read")
    columns["written"] = bars(top["bytes_written"], size, most, "write")
    columns["I/O time"] = bars(top["time"], seconds, top["time"].max())
    return [PageTable(columns, note)]


def _jobs(faulty: pd.DataFrame) -> list[Section]:
    """A table of the worst jobs, and the top finding of each."""
    title, rows = top_rows("job", faulty["core_hours"].to_numpy(), "core-hours")
    top = faulty.iloc[rows]
    names = [f"{number}. job {job}" for number, job in enumerate(top["id"], 1)]
    columns: Cells = {
        title: names,
        **{name: list(map(str, top[name])) for name in ("user", "ranks", "application", "kind")},
        "core-hours at stake": bars(top["core_hours"], triage.hours, top["core_hours"].max()),
    }
    return [Section("Jobs to look at", tables=[PageTable(columns, _AT_STAKE)])] + [
        Section(f"{name}: {job.kind}", 3, paragraphs=[job.summary], note=job.source)
        for name, job in zip(names, top.itertuples())
    ]


def archive_page(paths: list[str]) -> str:
    """The jobs to look at, the top users, applications and file systems, and the bad logs."""
    listing = list_inputs(paths, COUNTED)
    warn(listing.notes)
    rows = triage.verdicts(listing.entries, None, True)
    if not (sound := [entry for entry, row in zip(listing.entries, rows) if row.error is None]):
        raise ValueError(f"no log could be read. {rows[0].error}")
    jobs, totals = triage.worst_first(triage.as_table(rows)), _totals(sound)
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    title = f"Archive: {escape_surrogates(paths[0])}{more}"
    sections = [
        Section(title, 1, list(map(str, listing.notes)), paragraphs=[triage.headline(jobs)]),
        *_jobs(jobs[jobs["kind"].notna()]),
    ]
    for key in ("user", "application"):
        sums = jobs.groupby(key)["core_hours"].agg(["size", "sum"])
        sums = sums.join(totals.groupby(key)[_FIGURES].sum()).fillna(0)
        sections.append(Section(f"Top {key}s", tables=_top(key, sums)))
    mounts = totals.groupby(["mount", "file_system"])[_FIGURES].sum()
    mounts.index = [path if kind == UNKNOWN else f"{path} ({kind})" for path, kind in mounts.index]
    sections.append(Section("Top file systems", tables=_top("mount", mounts, _TIMES)))
    sections.append(Section("Bad logs", tables=[PageTable({"reason": [*jobs["error"].dropna()]})]))
    return page_of(title, sections)
