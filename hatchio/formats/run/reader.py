"""Reading the folder of ``hatchio run``."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ...base.arrays import largest
from ...base.errors import FormatError, warn
from ...base.notes import Note
from ...base.output import Path
from ...base.text import escape_surrogates, moment, plural
from ...inputs.listing import Listing
from ...inputs.many import skipped
from ...inputs.opening import Entry, Options
from ...table.labels import Labels
from ...table.result import Result, model_of
from ...table.selection import TimeFilters, takes
from ...table.table import Table
from ...tracing import layout
from ...tracing.layout import Process, Recording
from ..darshan.reader import read_darshan
from ..mprofile.reader import read_mprofile
from ..mprofile.result import MemoryProfile
from ..pstats.reader import read_pstats
from ..regions.reader import read_regions
from ..regions.result import RegionTrace
from . import folder as records
from .losses import notes_on
from .model import Recorded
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
        The folder that ``-o`` named, or the ``hatchio-run.json`` of one run in it.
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
    options, notes = Options(errors, threads), list[Note]()
    folder = _choose(directory, run, notes)
    manifest = records.read_manifest(folder)
    processes = _processes(folder, options, notes)
    files = _Files(folder, processes, options, progress)
    notes += notes_on(manifest, processes, files.missing)
    warn(notes)
    profile = files.read("profile", read_pstats)
    memory = files.read("memory", read_mprofile)
    regions = files.read("regions", read_regions, run="all")
    io = files.read("io", read_darshan)
    warn(files.notes)
    notes += files.notes
    parts: list[Result[Any] | None] = [profile, memory, regions, io]
    for part in parts:
        notes += [] if part is None else model_of(part).notes
    origin = min((process["began"] for process in processes), default=manifest["began"])
    if regions is not None:
        regions = RegionTrace(model_of(regions).counted_from(origin))
    if memory is not None:
        zeros = np.full(len(memory.commands), float(origin))
        memory = MemoryProfile(replace(model_of(memory), fixed_zeros=zeros))
    sampled = files.sampled(memory)
    recorded = Recorded(
        table=_table(processes, origin, memory, sampled),
        origin=origin,
        notes=notes,
        folder=os.path.abspath(folder),
        command=[escape_surrogates(word) for word in manifest["command"]],
        ranks=manifest["ranks"],
        job=escape_surrogates(manifest["job"]),
        recordings=list(manifest["recordings"]),
        profile=profile,
        memory=memory,
        regions=regions,
        io=io,
        sampled=sampled,
        logged={entry.name: entry.rank or 0 for entry in files.entries("io")},
        sources=files.sources,
    )
    return Run(recorded).select(**filters)


def _choose(directory: Path, run: int | None, notes: list[Note]) -> str:
    folders = records.runs_at(directory)
    if not folders:
        raise records.refusal(directory)
    if run is not None:
        if not -len(folders) <= operator.index(run) < len(folders):
            count = plural(len(folders), "run")
            raise ValueError(f"run must be the number of one of the {count}, not {run!r}")
        return folders[run]
    if len(folders) > 1:
        began = moment(records.read_manifest(folders[-1])["began"])
        first = os.path.join(folders[0], layout.MANIFEST)
        text = (
            f"the folder holds {len(folders)} runs, and only the latest was read: {folders[-1]}, "
            f"of {began}. Choose with run=0, or name a run by its manifest, as in {first}"
        )
        notes.append(Note(escape_surrogates(text)))
    return folders[-1]


def _processes(folder: str, options: Options, notes: list[Note]) -> list[Process]:
    processes = []
    for path in layout.processes(folder):
        try:
            processes.append(records.read_process(path))
        except (FormatError, OSError) as failure:
            if options.errors == "raise" and os.path.getsize(path):
                raise
            notes.append(skipped(failure))
    return processes


class _Files:
    """The files that the processes' records name, by what they hold."""

    def __init__(
        self, folder: str, processes: list[Process], options: Options, progress: bool
    ) -> None:
        self.processes, self.options, self.progress = processes, options, progress
        self.rows: dict[str, dict[str, int]] = {}  # the process that each path is of
        self.missing: dict[str, list[Process]] = {}
        self.notes: list[Note] = []
        self.sources: list[list[str]] = [[] for _ in processes]
        for row, process in enumerate(processes):
            for recording, name in process["files"].items():
                path = os.path.join(folder, name)
                if os.path.isfile(path) and os.path.getsize(path):
                    self.rows.setdefault(recording, {}).setdefault(path, row)
                    self.sources[row].append(escape_surrogates(path))
                # A child's file of regions comes with its first region.
                elif recording != "regions" or not process["parent"]:
                    self.missing.setdefault(recording, []).append(process)

    def entries(self, recording: Recording) -> list[Entry]:
        rows = self.rows.get(recording, {})
        return [Entry(path, rank=self.processes[row]["rank"]) for path, row in rows.items()]

    def read(self, recording: Recording, reader: Callable[..., R], **more: Any) -> R | None:
        entries = self.entries(recording)
        if not entries:
            return None
        many = len(entries) > 1 if recording == "io" else len(self.processes) > 1
        errors, threads = self.options.errors, self.options.threads
        try:
            listing = Listing(entries, many=many)
            return reader(listing, errors=errors, threads=threads, progress=self.progress, **more)
        except (FormatError, OSError) as failure:
            if errors == "raise":
                raise
            self.notes.append(skipped(failure))
            return None

    def sampled(self, memory: MemoryProfile | None) -> list[int]:
        """The process of each run of the memory profile, or -1 for one without samples."""
        if memory is None:
            return []
        samples = model_of(memory)
        processes = samples.processes
        of_name = {escape_surrogates(path): row for path, row in self.rows["memory"].items()}
        rows = [
            of_name[processes.sources[code]] if processes.keys else 0 for code in processes.source
        ]
        return [rows[process] if process >= 0 else -1 for process in samples.process_of_run]


def _table(
    processes: list[Process], origin: float, memory: MemoryProfile | None, sampled: list[int]
) -> Table:
    def column(key: str, dtype: type) -> Any:
        values = [process[key] for process in processes]  # type: ignore[literal-required]
        return np.array([np.nan if value is None else value for value in values], dtype)

    hosts = [Labels.fixed([escape_surrogates(process["host"])]) for process in processes]
    labels, codes = Labels.join([Labels.fixed([]), *hosts])
    peak = np.full(len(processes), np.nan)
    if memory is not None:
        row = np.array(sampled, np.intp)[memory.columns["run"]]
        peak = largest(row, memory.columns["mem"], len(processes))
    columns = {
        "rank": column("rank", np.int32),
        "host": np.concatenate(codes),
        "pid": column("pid", np.int32),
        "parent": column("parent", np.int32),
        "start": column("began", float) - origin,
        "end": column("ended", float) - origin,
        "status": column("status", float),
        "peak": peak,
    }
    return Table(columns, {"host": labels})
