"""Reading the files of cProfile and its peers."""

from __future__ import annotations

import io
import marshal
from typing import Any

import numpy as np

from ... import _core
from ...base.errors import warn
from ...inputs.listing import Listing, Source, list_inputs
from ...inputs.many import Parts, join_columns, origin_columns, read_parts
from ...inputs.opening import Input, Options, is_path
from ...table.labels import Labels
from ...table.result import Table
from .result import CallProfile

KINDS = ("pstats",)
_MAX_SIZE = 256 << 20


def read_pstats(
    source: Source | Any,
    *,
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
    errors, threads, progress
        As for :func:`read_dxt`.
    """
    listing = list_inputs(source, KINDS)
    listing = Listing(
        [_as_file(file) for file in listing.files], listing.many, listing.given_ranks, listing.notes
    )
    parts = read_parts(listing, read_one, Options(errors, threads), progress)
    profile = _join(parts) if listing.many else parts.results[0]
    profile.warnings = parts.warnings
    warn(profile.warnings)
    return profile


def _as_file(source: Any) -> Any:
    """A live profile as the bytes that dump_stats would write."""
    if is_path(source) or not (hasattr(source, "create_stats") or hasattr(source, "stats")):
        return source
    if hasattr(source, "create_stats"):
        source.create_stats()
    file = io.BytesIO(marshal.dumps(dict(source.stats)))
    file.name = f"<{type(source).__name__}>"
    return file


def _settle_dialect(metrics: dict[str, Any], edge_metrics: dict[str, Any], sampled: bool) -> str:
    """Name the writer as far as the file shows it, and put yappi's counts in the usual order."""
    calls, primitive = metrics["calls"], metrics["primitive_calls"]
    if sampled:
        return "sampler"
    if len(calls) and calls.max() <= 0 and calls.min() == -1:
        return "pyinstrument"
    if (primitive > calls).any() and (primitive >= calls).all():
        metrics["calls"], metrics["primitive_calls"] = primitive, calls
        return "yappi"
    bare_edges = edge_metrics["primitive_calls"]
    return "profile" if len(bare_edges) and bare_edges.max() < 0 else "cProfile"


def read_one(source: Input, options: Options) -> CallProfile:
    source.expect(*KINDS)
    raw = source.run(_core.read_pstats, source.whole(_MAX_SIZE), options.for_engine())
    writer = _settle_dialect(raw["metrics"], raw["edge_metrics"], raw["sampled"])
    columns = {"file": raw["file"], "line": raw["line"], "name": raw["name"], **raw["metrics"]}
    if raw["entries"] < len(raw["line"]):
        columns["added"] = np.arange(len(raw["line"])) >= raw["entries"]
    table = Table(columns, {"file": Labels(raw["files"]), "name": Labels(raw["names"])})
    edges = Table({"caller": raw["caller"], "callee": raw["callee"], **raw["edge_metrics"]}, {})
    return CallProfile(table, source.all_notes(raw["notes"]), edges, [writer])


def _join(parts: Parts[CallProfile]) -> CallProfile:
    profiles = parts.results
    sizes = [len(profile) for profile in profiles]
    for profile, before in zip(profiles, np.cumsum([0, *sizes]).tolist()):
        profile._edges.columns["caller"] += before
        profile._edges.columns["callee"] += before
    columns, labels, _ = join_columns(
        [p._table.columns for p in profiles], [p._table.labels for p in profiles]
    )
    edges, _, _ = join_columns([profile._edges.columns for profile in profiles], [{}])
    more_columns, more_labels = origin_columns(parts.names, parts.ranks, sizes)
    table = Table(columns | more_columns, labels | more_labels)
    return CallProfile(table, [], Table(edges, {}), [profile._writers[0] for profile in profiles])
