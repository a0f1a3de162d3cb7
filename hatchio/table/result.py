"""What all results share: columns, the view as a table, pickling and summaries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..base.arrays import Array, group
from ..base.errors import require
from ..base.output import Path, replacing
from .labels import Labels
from .summary import Summary

if TYPE_CHECKING:
    import pandas as pd


def _copies_on_write() -> bool:
    import pandas as pd

    return int(pd.__version__.split(".")[0]) >= 3 or pd.get_option("mode.copy_on_write") is True


class Table:
    """Columns, with labels for those that hold codes."""

    def __init__(self, columns: dict[str, Array], labels: dict[str, Labels]) -> None:
        self.columns, self.labels = columns, labels
        self._frame: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.columns, self.labels)

    def _build(self, copy: bool) -> pd.DataFrame:
        import pandas as pd

        data: dict[str, Any] = {}
        for name, column in self.columns.items():
            column = column.copy() if copy or name in self.labels else column
            data[name] = self.labels[name].categorical(column) if name in self.labels else column
        return pd.DataFrame(data, copy=False)

    def to_pandas(self) -> pd.DataFrame:
        if not _copies_on_write():
            return self._build(copy=True)
        # While this frame lives, pandas copies before it writes to any shallow copy of it.
        if self._frame is None:
            self._frame = self._build(copy=False)
        return self._frame.copy(deep=False)

    def views(self) -> dict[str, Array]:
        return {name: np.asarray(_ReadOnly(column, self)) for name, column in self.columns.items()}

    def processes(self) -> tuple[Array, dict[str, Array]]:
        """Each row's process, and what tells them apart: their ranks, or else their sources."""
        key = next((key for key in ("rank", "source") if key in self.columns), None)
        if key is None:
            return np.zeros(len(self), np.int32), {}
        process, firsts = group(self.columns[key])
        values = self.columns[key][firsts]
        return process, {key: values if key == "rank" else self.labels[key].array[values]}

    def take(self, rows: Array) -> Table:
        return Table({name: column[rows] for name, column in self.columns.items()}, self.labels)


class _ReadOnly:
    """The base of a read-only view. It keeps the table alive, and with it the shared frame."""

    def __init__(self, column: Array, table: Table) -> None:
        self.base, self.table = column, table
        interface = column.__array_interface__
        self.__array_interface__ = {**interface, "data": (interface["data"][0], True)}


class _Categories(Mapping[str, Array]):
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


class Result:
    """The base of the four results.

    Attributes
    ----------
    origin : float
        The Unix time at which this result's clock reads zero.
    warnings : list of str
        What was wrong with the input.
    """

    def __init__(self, table: Table, origin: float, warnings: list[str]) -> None:
        self._table = table
        self._cache: dict[str, Any] = {}
        self.origin = origin
        self.warnings = warnings

    @property
    def columns(self) -> Mapping[str, Array]:
        """The engine's own buffers, as read-only arrays. Repeated text is integer codes."""
        if "columns" not in self._cache:
            self._cache["columns"] = MappingProxyType(self._table.views())
        return self._cache["columns"]

    @property
    def categories(self) -> Mapping[str, Array]:
        """The labels of each column of codes: ``categories[name][columns[name]]`` is its text."""
        return _Categories(self._table.labels)

    def to_pandas(self) -> pd.DataFrame:
        """The rows as a DataFrame, which is yours to edit.

        It shares the numeric buffers where pandas has copy-on-write, and copies them elsewhere.
        """
        return self._table.to_pandas()

    def to_csv(self, path: Path) -> None:
        """Write the table as UTF-8 CSV.

        A name that a spreadsheet would run as a formula gets a leading apostrophe.
        """
        from ..export.spreadsheet import write_csv

        write_csv(self.to_pandas(), path)

    def to_parquet(self, path: Path) -> None:
        """Write the table as Parquet, with ``origin`` in its ``attrs``. Needs pyarrow."""
        require("pyarrow", "parquet")
        frame = self.to_pandas()
        frame.attrs["origin"] = self.origin
        with replacing(path) as file:
            frame.to_parquet(file, index=False)

    def __len__(self) -> int:
        return len(self._table)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cache": {}}

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()


class Selectable(Result):
    """A result whose rows stand alone, so that any of them make a result again."""

    def _rows(self, key: Any) -> Array:
        if isinstance(key, slice):
            return np.arange(*key.indices(len(self)))
        if isinstance(key, str):
            raise TypeError(f"index with a mask or row numbers; for a column use .columns[{key!r}]")
        if hasattr(key, "iloc") and key.dtype.kind == "b":
            return self._rows_of_series(key)
        rows = np.atleast_1d(np.asarray(key))
        if rows.ndim == 1 and rows.dtype.kind == "b":
            if len(rows) != len(self):
                raise IndexError(f"the mask has {len(rows)} values for {len(self)} rows")
            return rows
        if rows.ndim != 1 or (rows.dtype.kind not in "iu" and len(rows)):
            raise TypeError("index with a boolean mask, row numbers or a slice")
        return rows.astype(np.intp, copy=False)

    def _rows_of_series(self, mask: pd.Series) -> Array:
        if mask.index.dtype.kind == "i" and not mask.index.is_monotonic_increasing:
            raise IndexError(
                "the mask comes from a reordered frame, so it could mean positions or labels. Give "
                "mask.to_numpy() if the rows here are in its order, or else mask.sort_index()"
            )
        return self._rows(mask.to_numpy(dtype=bool, na_value=False))

    def _twin(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__(), warnings=list(self.warnings))
        return twin

    def _take(self, rows: Array) -> Self:
        taken = self._twin()
        taken._table = self._table.take(rows)
        return taken

    def __getitem__(self, key: Any) -> Self:
        """The rows that a boolean mask, row numbers or a slice picks, as a new result."""
        return self._take(self._rows(key))
