"""Reading the files of cProfile and its peers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ... import _core
from ...base.errors import warn
from ...base.notes import Note
from ...inputs.listing import Source, list_inputs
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
    parts = read_parts(listing, read_one, Options(errors, threads), progress)
    functions = _join(parts) if listing.many else replace(parts.results[0], notes=parts.notes)
    functions.notes += _doubts(functions, parts)
    warn(functions.notes)
    return CallProfile(functions)


def _doubts(functions: Functions, parts: Parts[Functions]) -> list[Note]:
    """A note for the files whose edges have no figures, if that matters."""
    blank = functions.edges.columns["callee"][blank_edges(functions)]
    if len(blank) == 0:
        return []
    paths = [entry.name for entry in parts.entries]
    if "source" in functions.columns:
        sources = np.unique(functions["source"][blank])
        paths = functions.categories["source"][sources].tolist()
        functions = functions.take(np.isin(functions["source"], sources)).merged()
    text = doubt(functions)
    return [Note(text, kind=UNRELIABLE, paths=tuple(paths))] if text else []


def _functions(raw: _core.Pstats, notes: list[Note]) -> Functions:
    columns = raw["functions"]
    if (added := columns.pop("added")).any():
        columns["added"] = added
    return Functions(
        table=Table(columns, {"file": Labels(raw["files"]), "name": Labels(raw["names"])}),
        notes=notes,
        edges=Table(raw["edges"], {}),
        writers=[_core.PSTATS_WRITERS[code] for code in raw["inputs"]["writer"].tolist()],
    )


def read_one(source: Input, options: Options) -> Functions:
    source.expect(*KINDS)
    raw = source.run(_core.read_pstats, source.whole(_core.PSTATS_MAX_SIZE), options.for_engine())
    return _functions(raw, source.all_notes(raw["notes"]))


def _join(parts: Parts[Functions]) -> Functions:
    profiles = parts.results
    sizes = [len(profile) for profile in profiles]
    for profile, before in zip(profiles, np.cumsum([0, *sizes]).tolist()):
        profile.edges.columns["caller"] += before
        profile.edges.columns["callee"] += before
    table, _ = stack([profile.table for profile in profiles])
    edges, _ = stack([profile.edges for profile in profiles])
    by_source: dict[str | int, list[str]] = {}
    for number, (source, profile) in enumerate(zip(parts.sources, profiles)):
        by_source.setdefault(number if parts.ranks is None else source, []).extend(profile.writers)
    return Functions(
        table=with_sources(table, sizes, parts.sources, parts.ranks),
        notes=parts.notes,
        is_labelled=parts.is_labelled,
        edges=edges,
        writers=list(map(writer_of_all, by_source.values())),
    )
