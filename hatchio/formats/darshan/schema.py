"""Where each field of a module lies in the rows that the engine makes."""

from __future__ import annotations

import functools
import itertools

from ... import _core
from ...base.objects import light_dataclass
from .modules import SLOTS


@light_dataclass()
class FieldRun:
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


@light_dataclass()
class RowShape:
    """The fields of a row. `places` has the run of each and its first word."""

    runs: tuple[FieldRun, ...]
    places: dict[str, tuple[FieldRun, int]]
    words: int


@light_dataclass()
class Schema:
    """One module: its records, its header, and the items of the lists that follow a record."""

    record: RowShape
    header: RowShape
    lists: dict[str, RowShape]
    newest: int  # of its versions


def _expand(patterns: str) -> list[str]:
    names: list[str] = []
    for pattern in patterns.split():
        choices = [part.split(",") for part in pattern.replace("}", "{").split("{")]
        names += map("".join, itertools.product(*choices))
    return names


def _shape(fields: list[_core.Fields]) -> RowShape:
    """A row has the newest version's fields first, and then those that only older ones have."""
    ordered = sorted(fields, key=lambda each: each["until"] != 0)
    runs: list[FieldRun] = []
    start = 0
    alike = itertools.groupby(ordered, lambda each: (each["type"], each["words"], each["until"]))
    for (kind, words, until), group in alike:
        names = _expand(" ".join(each["names"] for each in group))
        runs.append(FieldRun(kind, tuple(names), start, words, until))
        start = runs[-1].stop
    places = {
        name: (run, run.start + i * run.words) for run in runs for i, name in enumerate(run.names)
    }
    return RowShape(tuple(runs), places, start)


@functools.cache
def schema_of(module: str) -> Schema:
    described = _core.counter_fields(SLOTS.index(module))
    return Schema(
        record=_shape(described["record"]),
        header=_shape(described["header"]),
        lists={each["name"]: _shape(each["item"]) for each in described["lists"]},
        newest=described["newest"],
    )
