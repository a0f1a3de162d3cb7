"""The base of each format's model: its columns under plain names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from types import MappingProxyType
from typing import Self

from ..base.arrays import Array
from ..base.caching import cached
from ..base.notes import Note
from ..base.storing import State
from .labels import Labels
from .table import Table


class _Categories(Mapping[str, Array]):
    """Makes the strings of a column only when that column is asked for."""

    def __init__(self, labels: dict[str, Labels]) -> None:
        self._labels = labels

    def __getitem__(self, name: str) -> Array:
        return self._labels[name].array

    def __iter__(self) -> Iterator[str]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(eq=False, kw_only=True)
class Model:
    """A table, the Unix time at which its clock reads zero, and what was wrong with its input.

    A model never changes once a result holds it: ``dataclasses.replace`` makes another.
    """

    table: Table
    origin: float = 0.0
    notes: list[Note] = field(default_factory=list)
    is_labelled: bool = False  # its sources are runs to compare, and not parts of one run

    @cached
    def columns(self) -> Mapping[str, Array]:
        return MappingProxyType(self.table.views())

    @property
    def categories(self) -> Mapping[str, Array]:
        return _Categories(self.table.labels)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __getstate__(self) -> State:
        """A pickled figure holds models, and needs none of what they have cached."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def take(self, rows: Array) -> Self:
        """The rows that a mask or row numbers pick."""
        return replace(self, table=self.table.take(rows))

    def state(self) -> State:
        """What a pickle holds. Its keys are a stored format: add to them, and change none."""
        return {"table": self.table.state(), "origin": self.origin, "is_labelled": self.is_labelled}

    @staticmethod
    def common_fields(state: State) -> State:
        """The fields of this base class, for the `from_state` of a subclass."""
        return {
            "table": Table.from_state(state["table"]),
            "origin": state["origin"],
            "is_labelled": state.get("is_labelled", False),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        raise NotImplementedError
