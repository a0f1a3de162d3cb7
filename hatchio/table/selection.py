"""The one filter: the words that every reader, ``select`` and view takes, and what they pick."""

from __future__ import annotations

import functools
import inspect
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from numbers import Number
from typing import Any, TypedDict, TypeVar, cast

import numpy as np

from ..base.arrays import Array, distinct
from ..base.objects import light_dataclass
from ..base.storing import Storable
from ..base.text import escape_surrogates

Names = str | Iterable[str] | None
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
Ranks = int | Iterable[int] | None
Span = tuple[float | None, float | None] | None
F = TypeVar("F", bound=Callable[..., Any])


class RankFilters(TypedDict, total=False):
    """The filters of every result."""

    run: int | str | None
    ranks: Ranks
    rank: Ranks


class TimeFilters(RankFilters, total=False):
    """The filters of a result that has a time axis."""

    time: Span


class ThreadFilters(TimeFilters, total=False):
    """The filters of sampled stacks."""

    threads: Names


class IOFilters(TimeFilters, total=False):
    """The filters of Darshan's results."""

    module: Names
    modules: Names
    op: Names
    files: Paths


def takes(filters: type) -> Callable[[F], F]:
    """Show these filters in the signature in place of ``**filters``, and refuse other words."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        names = [each.name for each in own]
        words = [word for word in filters.__annotations__ if word not in names]
        known = {*names, *words}

        @functools.wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            for name in options.keys() - known:
                raise TypeError(f"unknown option {name!r}; the filters are {', '.join(words)}")
            return function(*arguments, **options)

        shown = [inspect.Parameter(word, rest.KEYWORD_ONLY, default=None) for word in words]
        vars(checked)["__signature__"] = signature.replace(parameters=[*own, *shown])
        return cast(F, checked)

    return decorate


def listed(names: str | Iterable[str]) -> list[str]:
    """One name, or several. What is neither is left for the check of the names to refuse."""
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def is_glob(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def _either(filters: Mapping[str, Any], one: str, many: str) -> Any:
    if filters.get(one) is not None and filters.get(many) is not None:
        raise TypeError(f"give {one} or {many}, not both")
    return filters.get(many) if filters.get(one) is None else filters[one]


def _names(names: Names) -> tuple[str, ...] | None:
    return None if names is None else tuple(map(str, listed(names)))


def _paths(files: Paths) -> tuple[str, ...] | None:
    if files is None:
        return None
    given = [files] if isinstance(files, str | bytes | os.PathLike) else files
    return tuple(escape_surrogates(os.fsdecode(name)) for name in given)


def _ranks(ranks: Ranks) -> tuple[int, ...] | None:
    if ranks is None:
        return None
    given: Any = [ranks] if isinstance(ranks, Number) else ranks
    array = np.asarray(given if hasattr(given, "__array__") else list(given)).ravel()
    if len(array) and (array.dtype.kind not in "iuf" or (array != np.round(array)).any()):
        raise TypeError(f"ranks must be whole numbers, not {ranks!r}")
    return tuple(distinct(array.astype(np.int64)).tolist())


def _span(time: Span) -> tuple[float, float] | None:
    if time is None:
        return None
    try:
        first, last = time
        span = (
            -math.inf if first is None else float(first),
            math.inf if last is None else float(last),
        )
    except (TypeError, ValueError):
        raise TypeError(f"time must be a pair (from, to) in seconds, not {time!r}") from None
    if not span[0] <= span[1]:
        raise ValueError(f"time must run from earlier to later, not {time!r}")
    return span


def _matching(names: Sequence[str], filters: tuple[str, ...] | None) -> Array:
    """A mask over names. Each filter is tried as it stands, and then as a glob."""
    codes = {name: code for code, name in enumerate(names)}
    wanted = np.full(len(names), filters is None)
    for given in filters or []:
        if given in codes:
            wanted[codes[given]] = True
        elif is_glob(given):
            wanted |= np.array([fnmatchcase(name, given) for name in names], bool)
    return wanted


@light_dataclass(kw_only=True)
class Selection(Storable):
    """What a user asked for. None stands for all, and `ranks` are sorted and distinct."""

    run: int | str | None = None
    ranks: tuple[int, ...] | None = None
    time: tuple[float, float] | None = None
    modules: tuple[str, ...] | None = None
    ops: tuple[str, ...] | None = None
    files: tuple[str, ...] | None = None
    threads: tuple[str, ...] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Selection) and vars(self) == vars(other)

    @classmethod
    def of(cls, filters: Mapping[str, Any]) -> Selection:
        """Make one from a user's keywords, in which ``rank=`` and ``ranks=`` are the same."""
        return cls(
            run=filters.get("run"),
            ranks=_ranks(_either(filters, "rank", "ranks")),
            time=_span(filters.get("time")),
            modules=_names(_either(filters, "module", "modules")),
            ops=_names(filters.get("op")),
            files=_paths(filters.get("files")),
            threads=_names(filters.get("threads")),
        )

    def check_ranks(self, present: Array, *, up_to: int = 0) -> None:
        """Refuse a rank that is neither among those `present` nor from 0 to below `up_to`."""
        wanted = np.array(self.ranks or (), np.int64)
        absent = wanted[~np.isin(wanted, present) & ((wanted < 0) | (wanted >= up_to))]
        if len(absent):
            raise ValueError(f"there is no rank {absent[0]}")

    def overlaps(self, start: Array, end: Array) -> Array | None:
        """A mask of the intervals that touch the wanted time; None if all time is wanted."""
        return None if self.time is None else (end >= self.time[0]) & (start <= self.time[1])

    def wanted_files(self, names: Sequence[str]) -> Array:
        """A mask over the names of files."""
        return _matching(names, self.files)

    def wanted_threads(self, names: Sequence[str]) -> Array:
        """A mask over the names of threads."""
        return _matching(names, self.threads)


EVERYTHING = Selection()


def all_of(*masks: Array | None) -> Array | None:
    """The rows that every mask keeps. None keeps all, both as a mask and as the answer."""
    given = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_and, given) if given else None
