"""Reading the folder of ``hatchio run``."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ...base.errors import FormatError, warn
from ...base.notes import Note
from ...base.output import Path
from ...base.text import escape_surrogates
from ...inputs.listing import Listing
from ...inputs.many import skipped
from ...inputs.opening import Options
from ...inputs.runs import RunFolder
from ...table.labels import Labels
from ...table.result import Result, model_of
from ...table.selection import TimeFilters, takes
from ...table.table import Table
from ...tracing.layout import Process, Recording
from ..darshan.reader import read_darshan
from ..mprofile.reader import read_mprofile
from ..mprofile.result import MemoryProfile
from ..pstats.reader import read_pstats
from ..regions.reader import read_regions
from ..stacks.model import Stacks
from ..stacks.reader import read_stacks
from .losses import notes_on
from .model import SHARING, Recorded, peaks_of
from .result import Run

R = TypeVar("R")


@takes(TimeFilters)
def read_run(
    directory: Path,
    *,
    run: int | None = None,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
    **filters: Any,
) -> Run:
    """Read what ``hatchio run`` or ``%%hatchio`` recorded.

    A run that was killed, or is still going, gives what it has, with a warning.

    Parameters
    ----------
    directory : path
        The folder that ``-o`` named, or one run in it, by its folder or its ``hatchio-run.json``.
    run : int
        Which run to read if the folder was used again: 0 is the first, and -1 the latest. By
        default the latest, with a warning.
    errors, threads, progress
        As for :func:`read_dxt`.
    **filters
        ``ranks``, ``rank`` and ``time``, as for :meth:`Run.select`.

    Examples
    --------
    >>> run = hatchio.read_run(hatchio.examples.path("run"))
    >>> run.command, run.to_pandas()["rank"].tolist()
    (['heat.py', 'mpi'], [0, 1, 2, 3])
    """
    options = Options(errors, threads)
    folder = RunFolder.at(directory, run, errors)
    manifest, processes = folder.manifest, folder.processes
    notes = folder.notes + notes_on(manifest, processes, folder.missing)
    warn(notes)
    files = _Files(folder, options, progress)
    stacks = files.read("stacks", read_stacks)
    profile = files.read("profile", read_pstats)
    memory = files.read("memory", read_mprofile)
    regions = files.read("regions", read_regions)
    io = files.read("io", read_darshan)
    warn(files.notes)
    notes += files.notes
    parts: list[Result[Any] | None] = [stacks, profile, memory, regions, io]
    for part in parts:
        notes += [] if part is None else model_of(part).notes
    sampled = files.sampled(memory)
    recorded = Recorded(
        table=_table(processes, folder.origin, memory, sampled),
        origin=folder.origin,
        notes=notes,
        folder=os.path.abspath(folder.path),
        command=[escape_surrogates(word) for word in manifest["command"]],
        ranks=manifest["ranks"],
        job=escape_surrogates(manifest["job"]),
        recordings=list(manifest["recordings"]),
        stacks=stacks if "stacks" in manifest["recordings"] else None,
        profile=profile,
        memory=memory,
        regions=regions,
        io=io,
        sharing=None if stacks is None else _sharing(model_of(stacks)),
        sampled=sampled,
        logged={entry.name: entry.rank or 0 for entry in folder.entries("io")},
        sources=files.sources(),
        commands=folder.commands(),
        cpu=[
            usage["cpu"] + usage["children_cpu"]
            for each in processes
            if not each["parent"] and (usage := each.get("usage"))
        ],
    )
    return Run(recorded).select(**filters)


class _Files:
    """Reads the files that the processes' records name."""

    def __init__(self, folder: RunFolder, options: Options, progress: bool) -> None:
        self.folder, self.options, self.progress = folder, options, progress
        self.notes: list[Note] = []

    def read(self, recording: Recording, reader: Callable[..., R]) -> R | None:
        listing = Listing.of_run(self.folder, recording)
        if not listing.entries:
            return None
        errors, threads = self.options.errors, self.options.threads
        try:
            return reader(listing, errors=errors, threads=threads, progress=self.progress)
        except (FormatError, OSError) as failure:
            if errors == "raise":
                raise
            self.notes.append(skipped(failure))
            return None

    def sources(self) -> list[list[str]]:
        """The files of each process."""
        path, there = (
            self.folder.path,
            {name for each in self.folder.rows.values() for name in each},
        )
        return [
            [
                escape_surrogates(file)
                for name in process["files"].values()
                if (file := os.path.join(path, name)) in there
            ]
            for process in self.folder.processes
        ]

    def sampled(self, memory: MemoryProfile | None) -> list[int]:
        """The process of each run of the memory profile, or -1 for one without samples."""
        if memory is None:
            return []
        samples = model_of(memory)
        processes = samples.processes
        of_name = {escape_surrogates(path): row for path, row in self.folder.rows["memory"].items()}
        rows = [
            of_name[processes.sources[code]] if processes.keys else 0 for code in processes.source
        ]
        return [rows[process] if process >= 0 else -1 for process in samples.process_of_run]


def _sharing(stacks: Stacks) -> Table:
    columns = stacks.sharing.columns
    columns = columns | stacks.recordings.values(["rank", "pid"], columns["recording"])
    return Table({name: columns[name] for name in SHARING}, {})


def _table(
    processes: list[Process], origin: float, memory: MemoryProfile | None, sampled: list[int]
) -> Table:
    def column(key: str, dtype: type) -> Any:
        values = [process[key] for process in processes]  # type: ignore[literal-required]
        return np.array([np.nan if value is None else value for value in values], dtype)

    hosts = [Labels.fixed([escape_surrogates(process["host"])]) for process in processes]
    labels, codes = Labels.join([Labels.fixed([]), *hosts])
    columns = {
        "rank": column("rank", np.int32),
        "host": np.concatenate(codes),
        "pid": column("pid", np.int32),
        "parent": column("parent", np.int32),
        "start": column("began", float) - origin,
        "end": column("ended", float) - origin,
        "status": column("status", float),
        "peak": peaks_of(memory, sampled, len(processes)),
    }
    return Table(columns, {"host": labels})
