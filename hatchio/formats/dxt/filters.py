"""The filters of an IOTrace, as the engine applies them and as a mask."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from ... import _core
from ...base.arrays import Array
from ...base.text import escape_surrogates
from ...table.labels import file_label
from ...table.selection import Ranks, Span, either, listed, rank_array, time_span

POSIX, MPIIO = _core.POSIX, _core.MPIIO
READ, WRITE = _core.READ, _core.WRITE
MODULES = ("POSIX", "MPIIO")  # by code
OPS = ("read", "write")
BOTH = 0b11

Names = str | Iterable[str] | None
Files = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None

_SLACK = 1e-5  # above the rounding of a Unix time in a float


def code_of(option: str, value: object, choices: tuple[str, ...]) -> int:
    spelled = str(value).upper().replace("-", "").removeprefix("DXT_").removeprefix("X_")
    for code, choice in enumerate(choices):
        if spelled == choice.upper():
            return code
    raise ValueError(f"{option} must be {choices[0]!r} or {choices[1]!r}, not {value!r}")


def _bits(option: str, values: Names, choices: tuple[str, ...]) -> int:
    if values is None:
        return BOTH
    return sum({1 << code_of(option, value, choices) for value in listed(values)})


def file_names(files: Files) -> tuple[str, ...] | None:
    if files is None:
        return None
    given = [files] if isinstance(files, str | bytes | os.PathLike) else files
    return tuple(escape_surrogates(os.fsdecode(name)) for name in given)


def _is_glob(name: str) -> bool:
    return any(mark in name for mark in "*?[")


class Filter:
    """What a user asked for. `modules` and `ops` have a bit for each code."""

    def __init__(
        self,
        module: Names = None,
        op: Names = None,
        ranks: Ranks = None,
        files: Files = None,
        time: Span = None,
    ) -> None:
        self.names_modules = module is not None
        self.modules = _bits("module", module, MODULES)
        self.ops = _bits("op", op, OPS)
        self.ranks = rank_array(ranks)
        self.time = time_span(time)
        self.files = file_names(files)

    @classmethod
    def of(cls, filters: dict[str, Any]) -> Filter:
        """From a user's keyword arguments."""
        for name in filters:
            if name not in ("module", "op", "rank", "ranks", "files", "time"):
                raise TypeError(
                    f"unknown option {name!r}; the filters are module, op, ranks, files and time"
                )
        others = {name: value for name, value in filters.items() if name not in ("rank", "ranks")}
        return cls(ranks=either(filters.get("rank"), filters.get("ranks")), **others)

    def of_module(self, module: int) -> Filter:
        """The same, for this module alone."""
        narrowed = copy.copy(self)
        narrowed.modules = 1 << module
        return narrowed

    @property
    def picks(self) -> bool:
        """Whether it filters by more than the module."""
        return self.ops != BOTH or any(
            each is not None for each in (self.ranks, self.files, self.time)
        )

    def _may_want(self) -> Callable[[bytes, int], bool] | None:
        """Whether a name is a glob shows only once all names are known, so this keeps both."""
        if self.files is None:
            return None
        names = {*self.files, *(name.rpartition(" (id ")[0] for name in self.files)}
        globs = [name for name in self.files if _is_glob(name)]

        def wants(raw: bytes, file_id: int) -> bool:
            label = file_label(raw, file_id)
            forms = (label, f"{label} (id {file_id})")
            return label in names or any(fnmatchcase(form, g) for g in globs for form in forms)

        return wants

    def for_engine(self, origin: float | None = None) -> _core.DxtFilter:
        """The engine keeps a superset of `mask`.

        `origin` is the Unix time that `time` counts from: NaN for the first job's start, or None
        to filter by all but time.
        """
        window = None
        if self.time is not None and origin is not None:
            window = self.time[0] - _SLACK, self.time[1] + _SLACK
        return {
            "modules": self.modules,
            "ops": self.ops,
            "ranks": self.ranks,
            "time": window,
            "origin": math.nan if origin is None else origin,
            "wants_file": self._may_want(),
            "header_only": False,
            "bytes": None,
        }

    def wanted_files(self, labels: list[str]) -> Array:
        codes = {label: code for code, label in enumerate(labels)}
        wanted = np.zeros(len(labels), bool)
        for name in self.files or []:
            if name in codes:
                wanted[codes[name]] = True
            elif _is_glob(name):
                wanted |= np.array([fnmatchcase(label, name) for label in labels], bool)
        return wanted

    def mask(
        self, columns: Mapping[str, Array], file_labels: Callable[[], list[str]]
    ) -> Array | None:
        """None if there is nothing to filter by."""
        tests = []
        for name, bits in (("module", self.modules), ("op", self.ops)):
            if bits != BOTH:
                tests.append(columns[name] == bits - 1)
        if self.ranks is not None:
            tests.append(np.isin(columns["rank"], self.ranks))
        if self.files is not None:
            tests.append(self.wanted_files(file_labels())[columns["file"]])
        if self.time is not None:
            tests.append((columns["end"] >= self.time[0]) & (columns["start"] <= self.time[1]))
        for test in tests[1:]:
            tests[0] &= test
        return tests[0] if tests else None
