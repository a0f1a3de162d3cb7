"""Reading the files of cProfile and its peers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import _core
from ...base.errors import warn
from ...base.notes import Note
from ...inputs.listing import Entry, Source, list_inputs
from ...inputs.many import Parts, read_parts
from ...inputs.opening import Input, Options
from ...table.labels import Labels
from ...table.table import Table, stack, with_sources
from .doubts import UNRELIABLE, blank_edges, doubt
from .model import Functions, writer_of_all
from .result import CallProfile

KINDS = ("pstats",)


def read_pstats(
    source: Source | Any,
    *,
    runs: bool = False,
    errors: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> CallProfile:
    """Read profiles of cProfile, profile, yappi, pyinstrument or Python's sampler.

    Files of every Python version are read alike, and no code in them is run.

    Parameters
    ----------
    source : path, binary file, cProfile.Profile, pstats.Stats, list, glob, directory or mapping
        Many files give a ``source`` column, and a ``rank`` column if `source` is a mapping
        ``{rank: path}`` or the names differ in one small number.
        ``{"before": a, "after": b}`` gives labelled runs, with their labels in ``source``.
    runs : bool
        Take each file for a run, labelled by its name, and not for a rank.
    errors, threads, progress
        As for :func:`read_dxt`.

    Examples
    --------
    >>> profile = hatchio.read_pstats(hatchio.examples.path("work.pstats"))
    >>> len(profile), len(profile.edges)
    (229, 379)
    """
    listing = list_inputs(source, KINDS)
    if runs:
        listing = listing.as_runs()
    parts = read_parts(listing, _read_one, Options(errors, threads), progress, batch=_read_files)
    functions = _join(parts) if listing.many else _of_one(parts)
    functions.notes += _doubts(functions, parts.entries)
    warn(functions.notes)
    return CallProfile(functions)


@dataclass
class _Part:
    """The rows of one file or of several, with a size and a writer for each."""

    table: Table
    edges: Table
    sizes: list[int]
    writers: list[str]
    notes: list[Note]

    @classmethod
    def of_engine(cls, raw: _core.Pstats, notes: list[Note]) -> _Part:
        columns, inputs = raw["functions"], raw["inputs"]
        if (added := columns.pop("added")).any():
            columns["added"] = added
        return cls(
            table=Table(columns, {"file": Labels(raw["files"]), "name": Labels(raw["names"])}),
            edges=Table(raw["edges"], {}),
            sizes=inputs["rows"].tolist(),
            writers=[_core.PSTATS_WRITERS[code] for code in inputs["writer"].tolist()],
            notes=notes,
        )


def _read_one(source: Input, options: Options) -> _Part:
    source.expect(*KINDS)
    raw = source.run(_core.read_pstats, source.whole(_core.PSTATS_MAX_SIZE), options.for_engine())
    return _Part.of_engine(raw, source.all_notes(raw["notes"]))


def _read_files(
    paths: list[bytes], entries: list[Entry], options: Options
) -> tuple[int, _Part | None]:
    raw = _core.read_pstats_files(paths, options.for_engine())
    taken = len(raw["inputs"])
    return taken, _Part.of_engine(raw, []) if taken else None


def _of_one(parts: Parts[_Part]) -> Functions:
    [part] = parts.results
    return Functions(table=part.table, notes=parts.notes, edges=part.edges, writers=part.writers)


def _stacked(results: list[_Part]) -> tuple[Table, Table]:
    """The functions and the edges of all."""
    if len(results) == 1:
        return results[0].table, results[0].edges
    before = 0
    for part in results:
        part.edges.columns["caller"] += before
        part.edges.columns["callee"] += before
        before += len(part.table)
    return stack([part.table for part in results])[0], stack([part.edges for part in results])[0]


def _join(parts: Parts[_Part]) -> Functions:
    table, edges = _stacked(parts.results)
    sources = parts.sources
    sizes = [size for part in parts.results for size in part.sizes]
    writers = [writer for part in parts.results for writer in part.writers]
    if parts.ranks is not None and len(set(sources)) < len(sources):  # they then share a code
        by_source: dict[str, list[str]] = {}
        for source, writer in zip(sources, writers):
            by_source.setdefault(source, []).append(writer)
        writers = list(map(writer_of_all, by_source.values()))
    return Functions(
        table=with_sources(table, sizes, sources, parts.ranks),
        notes=parts.notes,
        is_labelled=parts.is_labelled,
        edges=edges,
        writers=writers,
    )


def _doubts(functions: Functions, entries: list[Entry]) -> list[Note]:
    """A note for the files whose edges have no figures, if that matters."""
    blank = functions.edges.columns["callee"][blank_edges(functions)]
    if len(blank) == 0:
        return []
    paths = [entries[0].name]
    if "source" in functions.columns:
        sources = np.unique(functions["source"][blank])
        paths = functions.categories["source"][sources].tolist()
        functions = functions.take(np.isin(functions["source"], sources)).merged()
    text = doubt(functions)
    return [Note(text, kind=UNRELIABLE, paths=tuple(paths))] if text else []
