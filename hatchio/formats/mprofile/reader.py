"""Reading the files of memory_profiler's ``mprof run``."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

import numpy as np

from ... import _core
from ...base.arrays import Array, code_type
from ...base.errors import warn
from ...base.notes import Note
from ...inputs.listing import Source
from ...inputs.many import Parts, list_inputs, read_parts
from ...inputs.opening import Entry, Input, Options
from ...table.labels import Labels, unpack
from ...table.selection import Selection, TimeFilters, takes
from ...table.table import Table, stack, with_sources
from .model import Samples
from .result import MemoryProfile

KINDS = ("mprofile",)
_NUMBERED_BY_POSITION = Note(
    "children are numbered by position, as mprof did before 0.61: when one exits, "
    "the next takes its number, so a number is not one process"
)


@takes(TimeFilters)
def read_mprofile(
    source: Source,
    *,
    runs: bool = False,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
    **filters: Unpack[TimeFilters],
) -> MemoryProfile:
    """Read the memory samples and function calls that ``mprof run`` writes.

    Parameters
    ----------
    source : path, binary file, list, glob, directory or mapping
        Many files give ranks or labelled runs, as for :func:`read_pstats`. The column ``run``
        numbers the runs of all files through.
    runs, errors, threads, progress
        As for :func:`read_pstats`.
    **filters
        As for :meth:`MemoryProfile.select`.

    Examples
    --------
    >>> memory = hatchio.read_mprofile(hatchio.examples.path("nested.dat"))
    >>> list(memory.columns), len(memory)
    (['run', 'process', 'timestamp', 'mem'], 17)
    """
    selection, listing = Selection.of(filters), list_inputs(source, KINDS)
    if runs:
        listing = listing.as_runs()
    samples = _join(
        read_parts(listing, _read_part, Options(errors, threads), progress, batch=_read_files)
    )
    if listing.run is not None:
        samples = replace(samples, fixed_zeros=np.full(len(samples.commands), listing.run.origin))
    warn(samples.notes)
    return MemoryProfile(samples.select(selection))


def _runs_of_calls(starts: Array, first_rows: Array, times: Array) -> Array:
    """The run whose samples lie nearest to each call's start, wherever the file has it."""
    last_rows = np.append(first_rows[1:], len(times)) - 1
    runs = np.flatnonzero(last_rows >= first_rows)
    if len(runs) < 2 or len(starts) == 0:
        return np.full(len(starts), runs[0] if len(runs) else 0, np.int32)
    runs = runs[np.argsort(times[first_rows[runs]], kind="stable")]
    begins, ends = times[first_rows[runs]], times[last_rows[runs]]
    borders = np.minimum((ends[:-1] + begins[1:]) / 2, begins[1:])
    return runs[np.searchsorted(borders, starts, side="right")].astype(np.int32)


def _commands(raw: _core.Mprofile) -> list[bytes | None]:
    runs = raw["runs"]
    if len(runs) == 0:
        return [None] if len(raw["calls"]) else []  # calls alone still make a run
    texts = unpack((raw["commands"], runs["command_end"]))
    return [text if has else None for text, has in zip(texts, runs["has_command"].tolist())]


def _calls(raw: _core.Mprofile, run: Array) -> Table:
    records, names = raw["calls"], Labels(raw["names"])
    columns = {"run": run, "name": records["name"].astype(code_type(len(names)))}
    for field in ("start", "end", "mem_start", "mem_end", "level"):
        columns[field] = records[field].copy()
    return Table(columns, {"name": names})


def _samples(raw: _core.Mprofile, run_of_calls: Array, notes: list[Note]) -> Samples:
    names = Labels.fixed(["main", *map(str, raw["children"].tolist())])
    table, calls = Table(raw["columns"], {"process": names}), _calls(raw, run_of_calls)
    return Samples(table=table, notes=notes, calls=calls, raw_commands=_commands(raw))


def read_one(source: Input, options: Options) -> Samples:
    source.expect(*KINDS)
    raw = source.run(_core.read_mprofile, source.stream(), options.for_engine())
    children = raw["children"].tolist()
    notes = source.all_notes(raw["notes"])
    # mprof 0.61 writes pid 0 for a child that vanished, but no pid is 1 then.
    if 0 in children and 1 in children:
        notes.append(_NUMBERED_BY_POSITION)
    starts, times = raw["calls"]["start"], raw["columns"]["timestamp"]
    return _samples(raw, _runs_of_calls(starts, raw["runs"]["first_row"], times), notes)


class _MemoryFiles:
    """The samples of one file or of several, with the numbers of rows and of calls in each."""

    def __init__(self, samples: Samples, rows: list[int], calls: list[int]) -> None:
        self.samples, self.rows, self.calls, self.notes = samples, rows, calls, samples.notes


def _read_part(source: Input, options: Options) -> _MemoryFiles:
    samples = read_one(source, options)
    return _MemoryFiles(samples, [len(samples)], [len(samples.calls)])


def _read_files(
    paths: list[bytes], entries: list[Entry], options: Options
) -> tuple[int, _MemoryFiles | None]:
    raw, files = _core.read_mprofile_files(paths, options.for_engine())
    if len(files) == 0:
        return 0, None
    samples = _samples(raw, np.repeat(files["first_run"].astype(np.int32), files["calls"]), [])
    return len(files), _MemoryFiles(samples, files["rows"].tolist(), files["calls"].tolist())


def _join(parts: Parts[_MemoryFiles]) -> Samples:
    commands: list[bytes | None] = []
    results = [part.samples for part in parts.results]
    for part in results:
        for table in (part.table, part.calls) if commands else ():
            table.columns["run"] += len(commands)
        commands += part.raw_commands

    def joined(tables: list[Table], sizes: list[int]) -> Table:
        if not parts.listing.many:
            return tables[0]
        table = tables[0] if len(tables) == 1 else stack(tables)[0]
        return with_sources(table, sizes, parts.sources, parts.ranks)

    rows = [count for part in parts.results for count in part.rows]
    calls = [count for part in parts.results for count in part.calls]
    return Samples(
        table=joined([part.table for part in results], rows),
        notes=parts.notes,
        is_labelled=parts.is_labelled,
        calls=joined([part.calls for part in results], calls),
        raw_commands=commands,
    )
