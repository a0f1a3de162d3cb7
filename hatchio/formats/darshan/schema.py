"""The names of the modules, and where each field lies in the rows that the engine makes."""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass

from ... import _core

TRACED = {"DXT_POSIX": "POSIX", "DXT_MPIIO": "MPI-IO"}


def _plain(name: object) -> str:
    return str(name).upper().replace("-", "").replace("/", "")


_SPELLINGS = {_plain(name): name for name in (*_core.COUNTER_SLOTS, *TRACED)}


def spelled(module: object) -> str | None:
    """Darshan's spelling of a module: "mpiio" is "MPI-IO". None if there is no such module."""
    return _SPELLINGS.get(_plain(module))


def module_name(module: object) -> str:
    """Darshan's spelling of a module that a user asks for."""
    name = spelled(module)
    if name is None:
        raise ValueError(f"there is no module {module!r}: give {', '.join(_SPELLINGS.values())}")
    return name


@dataclass(frozen=True)
class Run:
    """Consecutive fields of one type, each of so many 8-byte words, from word `start` on.

    `until` is the last version of the module that has them, or 0 if the newest does.
    """

    type: str
    names: tuple[str, ...]
    start: int
    words: int
    until: int

    @property
    def stop(self) -> int:
        return self.start + self.words * len(self.names)


@dataclass(frozen=True)
class Shape:
    """The fields of a row. `places` has the run of each and its first word."""

    runs: tuple[Run, ...]
    places: dict[str, tuple[Run, int]]
    words: int


@dataclass(frozen=True)
class Schema:
    """One module: its records, its header, and the items of the lists that follow a record."""

    record: Shape
    header: Shape
    lists: dict[str, Shape]


def _expand(patterns: str) -> list[str]:
    names: list[str] = []
    for pattern in patterns.split():
        choices = [part.split(",") for part in pattern.replace("}", "{").split("{")]
        names += map("".join, itertools.product(*choices))
    return names


def _shape(fields: list[_core.Fields]) -> Shape:
    """A row has the newest version's fields first, and then those that only older ones have."""
    ordered = sorted(fields, key=lambda each: each["until"] != 0)
    runs: list[Run] = []
    start = 0
    alike = itertools.groupby(ordered, lambda each: (each["type"], each["words"], each["until"]))
    for (kind, words, until), group in alike:
        names = _expand(" ".join(each["names"] for each in group))
        runs.append(Run(kind, tuple(names), start, words, until))
        start = runs[-1].stop
    places = {
        name: (run, run.start + i * run.words) for run in runs for i, name in enumerate(run.names)
    }
    return Shape(tuple(runs), places, start)


@functools.cache
def schema_of(module: str) -> Schema:
    described = _core.counter_fields(_core.COUNTER_SLOTS[module])
    return Schema(
        record=_shape(described["record"]),
        header=_shape(described["header"]),
        lists={each["name"]: _shape(each["item"]) for each in described["lists"]},
    )
