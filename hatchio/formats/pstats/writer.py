"""A profile as pstats holds it, and as it stores it."""

from __future__ import annotations

import marshal
from typing import Any

import numpy as np

from ...base.errors import warn
from ...base.objects import many_objects
from ...base.output import Path, replacing
from .model import COUNTS, TIMES, Functions

Stats = dict[tuple[str, int, str], tuple[int, int, float, float, dict[Any, Any]]]


def _text(raw: bytes) -> str:
    """As its writer had it: Python 3 stores surrogates, and Python 2 any bytes."""
    try:
        return raw.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return raw.decode("utf-8", "surrogateescape")


def _texts(functions: Functions, name: str) -> list[str]:
    texts = list(map(_text, functions.table.labels[name].raw()))
    return [texts[code] for code in functions[name].tolist()]


def stats_of(functions: Functions) -> Stats:
    """The sum over all ranks. A caller that had no entry gets none."""
    if len(np.unique(functions.processes.run)) > 1:
        raise ValueError(
            "pstats holds one run, and this profile has several: choose the rows of one, as "
            "to_pstats(path, run=LABEL) does, or add them up with merge()"
        )
    merged = functions.merged()
    with many_objects():
        keys = list(zip(_texts(merged, "file"), merged["line"].tolist(), _texts(merged, "name")))
        callers: list[dict[Any, Any]] = [{} for _ in keys]
        edges = merged.edges.columns
        figures = zip(*(edges[name].tolist() for name in (*COUNTS, *TIMES)))
        is_bare = np.isnan(edges["time (inc)"]) & (edges["primitive_calls"] < 0)
        for caller, callee, four, bare in zip(
            edges["caller"].tolist(), edges["callee"].tolist(), figures, is_bare.tolist()
        ):
            callers[callee][keys[caller]] = four[0] if bare else four
        # An entry has its two counts the other way round.
        entries = zip(*(merged[name].tolist() for name in (*COUNTS[::-1], *TIMES)), callers)
        stats = dict(zip(keys, entries))
    for row in np.flatnonzero(merged.columns.get("added", ())):
        del stats[keys[row]]
    return stats


def write_pstats(functions: Functions, path: Path) -> None:
    stats = stats_of(functions)
    if "sampler" in functions.writers:
        warn(["the calls of this profile are counts of samples, which a pstats file cannot say"])
    with replacing(path) as file:
        marshal.dump(stats, file)
