"""The base of the public results: a model, its warnings, and the views that all of them have."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from ..base.arrays import Array
from ..base.storing import State, Stored
from .model import Model

if TYPE_CHECKING:
    import pandas as pd

    from ..base.output import Path
    from ..report.notebook import Explorer
    from .summary import Summary

M = TypeVar("M", bound=Model)


class Result(Stored, Generic[M]):
    """The base of what the readers return.

    Attributes
    ----------
    warnings : list of str
        What was wrong with the input.
    """

    _model_type: ClassVar[type[Model]]

    def __init__(self, model: M) -> None:
        self._model = model
        self.warnings = [str(note) for note in model.notes]

    @property
    def origin(self) -> float:
        """The Unix time at which this result's clock reads zero."""
        return self._model.origin

    @origin.setter
    def origin(self, origin: float) -> None:
        self._model = replace(self._model, origin=origin)

    @property
    def columns(self) -> Mapping[str, Array]:
        """The engine's own buffers, as read-only arrays. Repeated text is integer codes."""
        return self._model.columns

    @property
    def categories(self) -> Mapping[str, Array]:
        """The labels of each column of codes: ``categories[name][columns[name]]`` is its text."""
        return self._model.categories

    def to_pandas(self) -> pd.DataFrame:
        """The rows as a DataFrame, which is yours to edit.

        It shares the numeric buffers where pandas has copy-on-write, and copies them elsewhere.
        """
        return self._model.table.to_pandas()

    def to_csv(self, path: Path) -> None:
        """Write the table as UTF-8 CSV.

        A name that a spreadsheet would run as a formula gets a leading apostrophe.
        """
        from ..export.spreadsheet import write_csv

        write_csv(self._model.table.for_export(), path)

    def to_parquet(self, path: Path) -> None:
        """Write the table as Parquet, with ``origin`` in its ``attrs``."""
        from ..export.parquet import write_parquet

        write_parquet(self._model.table.for_export(), path, {"origin": self.origin})

    def explore(self, **filters: Any) -> Explorer:
        """The page of ``hatchio report`` for a notebook, where it needs no extension and no kernel.

        It takes the filters of ``select``, and needs the extra ``report``.
        """
        from ..report.notebook import explore

        return explore(self, filters)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The table for Polars, pyarrow, DuckDB and their kind, which share its numeric buffers.

        Examples
        --------
        >>> import pyarrow
        >>> pyarrow.table(hatchio.read_dxt(hatchio.examples.path("sim.darshan"))).num_rows
        368
        """
        from ..export import arrow

        table = arrow.table(self._model.table.for_export(), {"origin": repr(self.origin)})
        return table.__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._model.table)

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

    def __getitem__(self, key: Any) -> Self:
        """The rows that a boolean mask, row numbers or a slice picks, as a new result."""
        return self._with_model(self._model.take(self._rows(key)))

    def _state(self) -> State:
        attributes = {name: value for name, value in vars(self).items() if name != "_model"}
        return attributes | self._model.state()

    def _restore(self, state: State) -> None:
        """What is not the model's is an attribute: the warnings, and any that a user has added."""
        model = self._model_type.from_state(state)
        taken = model.state().keys()
        vars(self).update({key: state[key] for key in state if key not in taken}, _model=model)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), warnings=list(self.warnings))
        return twin

    def _with_model(self, model: M) -> Self:
        twin = copy.copy(self)
        twin._model = model
        return twin

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return replace(self._summary(), warnings=self.warnings).text()

    def _repr_html_(self) -> str:
        return replace(self._summary(), warnings=self.warnings).html()


def model_of(result: Result[M]) -> M:
    """The way from a result that a user hands in to the model that views take."""
    return result._model
