"""Reading the files that hatchio.tracing records.

All files are scanned first, so that the engine can then fill one set of columns in place.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import Array, code_type
from ...base.errors import FormatError, warn
from ...base.notes import Note, merge
from ...base.text import plural
from ...inputs.listing import Listing, Source
from ...inputs.many import list_inputs, read_parts, skipped
from ...inputs.opening import Entry, Options
from ...inputs.progress import Progress
from ...inputs.runs import RunFolder, runs_at
from ...inputs.scanned import is_stub
from ...table.labels import Labels, pack
from ...table.selection import Selection, TimeFilters, takes
from ...table.table import Table, with_sources
from ...tracing.layout import MANIFEST
from .model import RegionFile, Regions
from .result import RegionTrace
from .scanning import KINDS, NANOSECONDS, Scanned, files_of_run, scan, scan_files

_MOST_LANES = 1 << 30

Entries = Mapping[Scanned, Entry]


@takes(TimeFilters)
def read_regions(
    source: Source,
    *,
    run: int | str | None = None,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
    **filters: Any,
) -> RegionTrace:
    """Read the regions that :mod:`hatchio.tracing` recorded.

    Parameters
    ----------
    source : directory, path, binary file, list, glob or mapping
        ``{"before": a, "after": b}`` gives labelled runs, with their labels in ``source``.
    run : int or "all"
        Which run to read if the files hold several: 0 is the first, and -1 the latest. By
        default the latest, with a warning.
    errors, threads, progress
        As for :func:`read_dxt`.
    **filters
        ``ranks``, ``rank`` and ``time``, as for :meth:`RegionTrace.select`.

    Examples
    --------
    >>> regions = hatchio.read_regions(hatchio.examples.path("run"))
    >>> len(regions), regions.to_pandas()["name"].iloc[0]
    (64, 'load')
    """
    selection = Selection.of(filters)
    listing, options = _listing(source, run), Options(errors, threads)
    excuse = functools.partial(is_stub, header_size=_core.REGIONS_HEADER_SIZE)
    parts = read_parts(listing, scan, options, progress, batch=scan_files, excuse=excuse)
    entries = dict(zip((file for part in parts.results for file in part), parts.entries))
    files, about_runs = _choose(entries, run if listing.run is None else "all")
    regions, failures = _fill_what_is_sound(files, entries, options, progress)
    files = [file for file in files if file not in failures]
    if listing.run is not None:
        regions = regions.counted_from(listing.run.origin)
    if listing.many:
        regions = replace(regions, table=_with_sources(regions.table, files, entries))
    notes = [*merge(parts.about_listing), *about_runs, *map(skipped, failures.values())]
    notes += merge(note.about(entries[file].name) for file in files for note in file.notes)
    if still_open := int(np.count_nonzero(regions["open"])):
        text = (
            f"{plural(still_open, 'region')} never ended. The column `open` marks them, and they "
            "end when their process last wrote"
        )
        notes.append(Note(text))
    warn(notes)
    return RegionTrace(
        replace(regions, notes=notes, is_labelled=parts.is_labelled).select(selection)
    )


def _listing(source: Source, run: int | str | None) -> Listing:
    """In the folder of ``hatchio run``, `run` chooses among the runs as it does for read_run."""
    if run is None or not (folders := runs_at(source)):
        return list_inputs(source, KINDS)
    if isinstance(run, int):
        return list_inputs(os.path.join(RunFolder.at(source, run, "skip").path, MANIFEST), KINDS)
    return list_inputs([os.path.join(folder, MANIFEST) for folder in folders], KINDS)


def _choose(entries: Entries, run: int | str | None) -> tuple[list[Scanned], list[Note]]:
    """The files of the wanted run, for each label in turn."""
    of_label: dict[str | None, list[Scanned]] = {}
    for file, entry in entries.items():
        of_label.setdefault(entry.run, []).append(file)
    files, notes = [], []
    for label, candidates in of_label.items():
        chosen, about = files_of_run(candidates, run)
        files += chosen
        notes += about if label is None else [note.about(label) for note in about]
    return files, notes


def _with_sources(table: Table, files: list[Scanned], entries: Entries) -> Table:
    """The source is a file, or the label of a run."""
    sizes = [file.index["rows"] for file in files]
    sources = [entries[file].run or entries[file].name for file in files]
    is_labelled = entries[files[0]].run is not None
    return with_sources(
        table, sizes, sources, [file.rank for file in files] if is_labelled else None
    )


def _fill_what_is_sound(
    files: list[Scanned], entries: Entries, options: Options, show: bool
) -> tuple[Regions, dict[Scanned, FormatError]]:
    """Files that turn out to be corrupt and are skipped cost one more pass over the others."""
    failures: dict[Scanned, FormatError] = {}
    while sound := [file for file in files if file not in failures]:
        regions, failed = _fill(sound, entries, options, show)
        if not failed:
            return regions, failures
        failures |= failed
    raise next(iter(failures.values()))


def _empty_columns(rows: int, names: int) -> dict[str, Array]:
    types: dict[str, type] = {
        "rank": np.int32,
        "thread": np.int32,
        "name": code_type(names),
        "depth": np.int32,
        "start": np.float64,
        "end": np.float64,
        "open": np.bool_,
    }
    return {name: np.zeros(rows, dtype) for name, dtype in types.items()}


def _recordings(files: list[Scanned], entries: Entries, origin: int) -> list[RegionFile]:
    """The header is the first write, and each block tells when the write before it ended."""
    parts = [file.index["blocks"] for file in files]
    blocks = np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
    counts = np.array(list(map(len, parts)))
    lasts = np.cumsum(counts)
    firsts, zeros = lasts - counts, np.array([_zero(file, origin) for file in files])
    started, zero = np.array([file.index["now"] for file in files]), np.repeat(zeros, counts)
    offset = np.insert(blocks["offset"], firsts, 0)
    began = np.insert(blocks["now"] - zero, firsts, started - zeros) / NANOSECONDS
    ended = np.insert((blocks["last_written"] - zero) / NANOSECONDS, lasts, np.inf)
    edges = np.cumsum([0, *(counts + 1)]).tolist()
    return [
        RegionFile(
            name=entries[file].name,
            rank=file.rank,
            pid=file.index["pid"],
            is_child=file.is_child,
            write_offset=offset[first:end],
            write_began=began[first:end],
            write_ended=ended[first:end],
        )
        for file, first, end in zip(files, edges, edges[1:])
    ]


def _zero(file: Scanned, origin: int) -> int:
    """The file's clock at the Unix second `origin`."""
    return file.index["now"] - (file.began - origin * NANOSECONDS)


def _fill(
    files: list[Scanned], entries: Entries, options: Options, show: bool
) -> tuple[Regions, dict[Scanned, FormatError]]:
    lists = list({file.index["names"]: None for file in files})  # most ranks have the same
    names, codes = Labels.join([Labels(pack(each.split(b"\0")[:-1])) for each in lists])
    codes_of, engine = dict(zip(lists, codes)), options.for_engine()
    total = sum(file.index["rows"] for file in files)
    columns = _empty_columns(total, len(names))
    origin = min(file.began for file in files) // NANOSECONDS  # which a float holds exactly
    lanes: dict[tuple[str | None, int], int] = {}  # that each rank of each label has used
    failures, done = {}, 0
    with contextlib.closing(Progress(total, "region", show)) as bar:
        for file in files:
            index, entry = file.index, entries[file]
            place: _core.RegionPlace = {
                "blocks": index["blocks"],
                "name_codes": codes_of[index["names"]],
                "rank": file.rank,
                "first_lane": lanes.get((entry.run, file.rank), 0),
                "lanes": index["lanes"],
                "zero": _zero(file, origin),
                "rows": index["rows"],
            }
            lanes[entry.run, file.rank] = min(place["first_lane"] + index["lanes"], _MOST_LANES)
            part = {name: column[done : done + index["rows"]] for name, column in columns.items()}
            try:
                file.fill(entry, engine, place, part)
            except FormatError as error:
                if options.errors == "raise":
                    raise
                failures[file] = error
            done += index["rows"]
            bar.reach(done)
    table, recordings = Table(columns, {"name": names}), _recordings(files, entries, origin)
    return Regions(table=table, origin=float(origin), recordings=recordings), failures
