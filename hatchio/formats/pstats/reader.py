"""Reading the files of cProfile and its peers."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from ... import _core
from ...base.errors import warn
from ...base.notes import Note
from ...inputs.listing import Source
from ...inputs.many import Parts, list_inputs, read_parts
from ...inputs.opening import Entry, Input, Options
from ...table.labels import Labels
from ...table.result import model_of
from ...table.selection import RankFilters, Selection, takes
from ...table.table import Table, stack, with_sources
from .model import UNRELIABLE, Functions, writer_of_all
from .result import CallProfile

KINDS = ("pstats",)


@takes(RankFilters)
def read_pstats(
    source: Source | Any,
    *,
    runs: bool = False,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
    **filters: Unpack[RankFilters],
) -> CallProfile:
    """Read profiles of cProfile, profile, yappi, pyinstrument or Python's sampler.

    Files of every Python version are read alike, and no code in them is run.

    Parameters
    ----------
    source : path, binary file, cProfile.Profile, pstats.Stats, list, glob, directory or mapping
        Many files give a ``source`` column, and a ``rank`` column if `source` is a mapping
        ``{rank: path}`` or the names differ in one small number.
        ``{"before": a, "after": b}`` gives labelled runs, with their labels in ``source``.
        The folder of ``hatchio run`` gives its :attr:`Run.profile`.
    runs : bool
        Take each file for a run, labelled by its name, and not for a rank.
    errors, threads, progress
        As for :func:`read_dxt`.
    **filters
        As for :meth:`CallProfile.select`.

    Examples
    --------
    >>> profile = hatchio.read_pstats(hatchio.examples.path("work.pstats"))
    >>> len(profile), len(profile.edges)
    (229, 379)
    """
    selection = Selection.of(filters)
    listing: Any = list_inputs(source, KINDS)
    if all(entry.kind == "samples" for entry in listing.entries):
        from ..stacks.reader import read_stacks
        from .sampled import call_profile

        options: Any = {"errors": errors, "threads": threads, "progress": progress}
        return call_profile(model_of(read_stacks(listing, **options, **filters)))
    if runs:
        listing = listing.as_runs()
    parts = read_parts(listing, _read_one, Options(errors, threads), progress, batch=_read_files)
    functions = _join(parts)
    functions.notes += _doubts(functions, parts.entries)
    functions.slowdown = 0.0 if listing.run is None else listing.run.slowdown
    warn(functions.notes)
    return CallProfile(functions.select(selection))


class _Profiles:
    """The rows of one file or of several, with a size and a writer for each."""

    def __init__(self, raw: _core.Pstats, notes: list[Note]) -> None:
        columns, inputs = raw["functions"], raw["inputs"]
        if (added := columns.pop("added")).any():
            columns["added"] = added
        self.table = Table(columns, {"file": Labels(raw["files"]), "name": Labels(raw["names"])})
        self.edges = Table(raw["edges"], {})
        self.sizes: list[int] = inputs["rows"].tolist()
        self.writers = [_core.PSTATS_WRITERS[code] for code in inputs["writer"].tolist()]
        self.notes = notes


def _read_one(source: Input, options: Options) -> _Profiles:
    source.expect(*KINDS)
    raw = source.run(
        _core.read_pstats, source.for_seeking(_core.PSTATS_MAX_SIZE), options.for_engine()
    )
    return _Profiles(raw, source.all_notes(raw["notes"]))


def _read_files(
    paths: list[bytes], entries: list[Entry], options: Options
) -> tuple[int, _Profiles | None]:
    raw = _core.read_pstats_files(paths, options.for_engine())
    taken = len(raw["inputs"])
    return taken, _Profiles(raw, []) if taken else None


def _join(parts: Parts[_Profiles]) -> Functions:
    results, sources = parts.results, parts.sources
    table, edges = results[0].table, results[0].edges
    if len(results) > 1:
        before = 0
        for part in results:
            part.edges.columns["caller"] += before
            part.edges.columns["callee"] += before
            before += len(part.table)
        table, _ = stack([part.table for part in results])
        edges, _ = stack([part.edges for part in results])
    if parts.listing.many:
        sizes = [size for part in results for size in part.sizes]
        table = with_sources(table, sizes, sources, parts.ranks)
    writers = [writer for part in results for writer in part.writers]
    if parts.ranks is not None and len(set(sources)) < len(sources):  # they then share a code
        by_source: dict[str, list[str]] = {}
        for source, writer in zip(sources, writers):
            by_source.setdefault(source, []).append(writer)
        writers = list(map(writer_of_all, by_source.values()))
    return Functions(
        table=table, notes=parts.notes, is_labelled=parts.is_labelled, edges=edges, writers=writers
    )


def _doubts(functions: Functions, entries: list[Entry]) -> list[Note]:
    """A note for the files whose edges have no figures, if that matters."""
    blank = functions.edges.columns["callee"][functions.blank_edges()]
    if len(blank) == 0:
        return []
    from .hierarchy import doubt

    paths, processes = [entries[0].name], functions.processes
    if processes.keys:
        source = processes.source[processes.of_row]
        paths = [processes.sources[code] for code in np.unique(source[blank])]
        functions = functions.take(np.isin(source, source[blank])).merged()
    text = doubt(functions)
    return [Note(text, kind=UNRELIABLE, paths=tuple(paths))] if text else []
