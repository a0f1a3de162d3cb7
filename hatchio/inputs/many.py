"""Reading the inputs of a listing in parallel, and joining their columns."""

from __future__ import annotations

import dataclasses
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from .. import _core
from ..base.arrays import Array, code_type, cpus
from ..base.errors import FormatError
from ..base.text import printable
from ..table.labels import Labels
from ..table.result import Result
from .listing import Listing, is_reusable
from .opening import Input, Options, opened
from .progress import Progress

R = TypeVar("R", bound=Result)
Reader = Callable[[Input, Options], R]


@dataclasses.dataclass
class Parts(Generic[R]):
    """The result of each input that could be read."""

    results: list[R]
    names: list[str]
    ranks: list[int] | None
    warnings: list[str]


class _Cancelled(Exception):
    pass


def _read_one(file: Any, reader: Reader[R], options: Options, show: bool) -> R:
    with opened(file) as source:
        plain = is_reusable(file) and isinstance(source.stream(), int)
        bar = Progress(os.path.getsize(file) if plain else None, "B", show)
        try:
            return reader(source, dataclasses.replace(options, progress=bar.reach))
        finally:
            bar.close()


def _read_several(
    files: list[Any], reader: Reader[R], options: Options, show: bool
) -> list[R | Exception]:
    from concurrent.futures import ThreadPoolExecutor

    cancelled = threading.Event()

    def check(done: int) -> None:
        if cancelled.is_set():
            raise _Cancelled

    threads = options.threads or cpus()
    workers = min(threads, len(files), 16)
    each = dataclasses.replace(options, threads=threads // workers, progress=check)

    def read(file: Any) -> R | Exception:
        try:
            with opened(file) as source:
                result = reader(source, each)
            for column in result._table.columns.values():
                _core.tighten(column)  # all parts are held at once
            return result
        except (FormatError, OSError) as error:
            if options.errors == "raise":
                raise
            return error

    bar = Progress(len(files), "file", show)
    pool = ThreadPoolExecutor(workers)
    outcomes: list[R | Exception] = []
    try:
        for outcome in pool.map(read, files):
            outcomes.append(outcome)
            bar.reach(len(outcomes))
        return outcomes
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
        bar.close()


def merge_warnings(names: list[str], warnings: list[list[str]]) -> list[str]:
    """Say once what many files share. The first sentence of a warning tells its kind."""
    kinds: dict[str, tuple[str, list[str]]] = {}
    for name, texts in zip(names, warnings):
        for text in texts:
            kind = text if any(map(str.isdigit, text.split(". ")[0])) else text.split(". ")[0]
            kinds.setdefault(kind, (text, []))[1].append(name)
    merged = []
    for text, where in kinds.values():
        listed = (
            ", ".join(where) if len(where) <= 3 else f"{where[0]} and {len(where) - 1} other files"
        )
        merged.append(printable(f"{listed}: {text}"))
    return merged


def read_parts(listing: Listing, reader: Reader[R], options: Options, show: bool) -> Parts[R]:
    if len(listing.files) == 1:
        outcomes: list[R | Exception] = [_read_one(listing.files[0], reader, options, show)]
    else:
        outcomes = _read_several(listing.files, reader, options, show)
    failures = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    if len(failures) == len(outcomes):
        raise failures[0]
    kept = [i for i, outcome in enumerate(outcomes) if not isinstance(outcome, Exception)]
    results = [outcome for outcome in outcomes if not isinstance(outcome, Exception)]
    all_names, ranks = listing.names(), listing.ranks()
    names = [all_names[i] for i in kept]
    skipped = [f"{failure} (the file was skipped)" for failure in failures]
    warnings = [
        *map(printable, listing.notes + skipped),
        *merge_warnings(names, [result.warnings for result in results]),
    ]
    return Parts(results, names, ranks and [ranks[i] for i in kept], warnings)


def join_columns(
    tables: list[dict[str, Array]], labels: list[dict[str, Labels]]
) -> tuple[dict[str, Array], dict[str, Labels], dict[str, list[Array]]]:
    """Stack tables, and empty them on the way so that no row is held twice.

    Also returns the joined labels, and for each of their columns each table's map from its old
    codes to the new. A column that a table lacks is zero there.
    """
    sizes = [len(next(iter(table.values()))) for table in tables]
    edges = np.cumsum([0, *sizes])
    columns, joined, maps = {}, {}, {}
    for name in dict.fromkeys(name for table in tables for name in table):
        dtype = next(table[name].dtype for table in tables if name in table)
        if name in labels[0]:
            joined[name], maps[name] = Labels.join([each[name] for each in labels])
            dtype = np.dtype(code_type(len(joined[name])))
        column = columns[name] = np.zeros(edges[-1], dtype)
        for i, table in enumerate(tables):
            if (part := table.pop(name, None)) is not None:
                column[edges[i] : edges[i + 1]] = maps[name][i][part] if name in maps else part
    return columns, joined, maps


def origin_columns(
    names: list[str], ranks: list[int] | None, sizes: Sequence[int]
) -> tuple[dict[str, Array], dict[str, Labels]]:
    """The `source` column of joined tables, and their `rank` if it is known."""
    columns = {"source": np.repeat(np.arange(len(names), dtype=code_type(len(names))), sizes)}
    if ranks is not None:
        columns["rank"] = np.repeat(np.array(ranks, np.int32), sizes)
    return columns, {"source": Labels.fixed(names)}
