"""Columns with labels: their view as a DataFrame, and stacking those of many files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..base.arrays import Array, code_type
from ..base.objects import light_dataclass
from ..base.storing import Storable
from .frames import shareable, shared_frame
from .labels import Labels

if TYPE_CHECKING:
    import pandas as pd

    from ..export.arrow import Columns


@light_dataclass()
class Table(Storable):
    """Columns, with labels for those that hold codes."""

    columns: dict[str, Array]
    labels: dict[str, Labels]

    def __post_init__(self) -> None:
        self.columns.update({name: shareable(column) for name, column in self.columns.items()})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __reduce__(self) -> tuple[object, ...]:
        return Table.from_state, (self.state(),)

    def to_pandas(self) -> pd.DataFrame:
        parts = [
            self.labels[name].categorical(column) if name in self.labels else column
            for name, column in self.columns.items()
        ]
        return shared_frame(list(self.columns), parts)

    def views(self) -> dict[str, Array]:
        """The columns, read-only."""
        return {name: as_strided(column, writeable=False) for name, column in self.columns.items()}

    def for_export(self) -> Columns:
        """The columns for the writers, with their labels sorted as in `to_pandas`."""
        from ..export.arrow import TextColumn

        return self.views() | {
            name: TextColumn(
                labels.places_of(self.columns[name]), labels.array[labels.order].tolist()
            )
            for name, labels in self.labels.items()
        }

    def values(self, names: Sequence[str], rows: Array) -> dict[str, Array]:
        """Some rows of some columns, with text in the place of codes."""
        values = {name: self.columns[name][rows] for name in names}
        for name in values.keys() & self.labels.keys():
            values[name] = self.labels[name].array[values[name]]
        return values

    def matches(self, column: str, pattern: str) -> Array:
        """For each row, whether a regular expression is found in its label."""
        search = re.compile(pattern).search
        found = [bool(search(name)) for name in self.labels[column].names]
        return np.array(found, bool)[self.columns[column]]

    def take(self, rows: Array) -> Table:
        return Table({name: column[rows] for name, column in self.columns.items()}, self.labels)


def stack(tables: Sequence[Table]) -> tuple[Table, dict[str, list[Array]]]:
    """One table of all the rows. The tables are emptied on the way, so no row is held twice.

    Also returns, for each column of codes, each table's map from its old codes to the new. A
    column that a table lacks is zero there.
    """
    edges = np.cumsum([0, *map(len, tables)]).tolist()
    columns, labels, maps = {}, {}, {}
    dtypes = {name: column.dtype for table in tables for name, column in table.columns.items()}
    for name, dtype in dtypes.items():
        if name in tables[0].labels:
            labels[name], maps[name] = Labels.join([table.labels[name] for table in tables])
            dtype = np.dtype(code_type(len(labels[name])))
        column = columns[name] = np.zeros(edges[-1], dtype)
        for i, table in enumerate(tables):
            if (part := table.columns.pop(name, None)) is not None:
                column[edges[i] : edges[i + 1]] = maps[name][i][part] if name in maps else part
    return Table(columns, labels), maps


def with_sources(
    table: Table, sizes: Sequence[int], sources: list[str], ranks: list[int] | None = None
) -> Table:
    """Add ``source`` to stacked parts of these sizes, and ``rank`` if it is known.

    The ranks of one labelled run share their source.
    """
    names = sources
    codes = list(range(len(sources)))
    if ranks is not None:
        places: dict[str, int] = {}
        codes = [places.setdefault(source, len(places)) for source in sources]
        names = list(places)
    added = {"source": np.repeat(np.array(codes, code_type(len(names))), sizes)}
    if ranks is not None:
        added["rank"] = np.repeat(np.array(ranks, np.int32), sizes)
    return Table(table.columns | added, table.labels | {"source": Labels.fixed(names)})
