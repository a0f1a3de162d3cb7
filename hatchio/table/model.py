"""The base of each format's model: its columns under plain names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import field, fields, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

from ..base.arrays import Array
from ..base.notes import Note
from ..base.objects import cached, light_dataclass
from ..base.storing import NOT_STORED, State, Storable
from .labels import Labels
from .selection import Selection, all_of
from .table import Table

if TYPE_CHECKING:
    from .processes import Processes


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


@light_dataclass(kw_only=True)
class Model(Storable):
    """A table, the Unix time at which its clock reads zero, and what was wrong with its input.

    A model never changes once a result holds it: ``dataclasses.replace`` makes another.
    """

    table: Table
    origin: float = 0.0
    notes: list[Note] = field(default_factory=list, metadata=NOT_STORED)
    is_labelled: bool = False  # its sources are runs to compare. Views ask `processes.runs`.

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

    @property
    def process_keys(self) -> list[str] | None:
        """The columns that tell processes apart, if a format knows better than `Processes.of`."""
        return None

    @cached
    def processes(self) -> Processes:
        from .processes import Processes

        return Processes.of(self.table, is_labelled=self.is_labelled, keys=self.process_keys)

    def take(self, rows: Array) -> Self:
        """The rows that a mask or row numbers pick."""
        return replace(self, table=self.table.take(rows))

    def mask(self, selection: Selection) -> Array | None:
        """The rows that pass; None for all. A format extends this with the filters of its own."""
        of_processes = in_time = None
        if selection.run is not None or selection.ranks is not None:
            of_processes = self.processes.chosen(selection)[self.processes.of_row]
        if selection.time is not None:
            in_time = selection.overlaps(self["start"], self["end"])
        return all_of(of_processes, in_time)

    def select(self, selection: Selection) -> Self:
        """The rows that pass; this very model if all do."""
        mask = self.mask(selection)
        return self if mask is None or mask.all() else self.take(mask)
