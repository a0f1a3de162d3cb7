"""DataFrames at the border: making one, and checking the columns of a user's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array

if TYPE_CHECKING:
    import pandas as pd


def frame(columns: dict[str, Any]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns)


def need(frame: pd.DataFrame, names: Sequence[str]) -> None:
    if missing := [name for name in names if name not in frame.columns]:
        raise ValueError(f"the frame lacks the column(s) {', '.join(missing)}")
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise ValueError(f"the frame has more than one column called {repeated[0]!r}")


def integers(
    frame: pd.DataFrame, name: str, dtype: Any, default: int = 0, least: int | None = None
) -> Array:
    """A copy of a column, which must fit the type exactly; `default` if there is no such column."""
    if name not in frame.columns:
        return np.full(len(frame), default, dtype)
    column, limits = frame[name], np.iinfo(dtype)
    least = limits.min if least is None else least
    values = column.to_numpy() if not column.isna().any() else np.array([np.nan])
    if values.dtype == object:
        values = np.array(values.tolist())
    whole = values.dtype.kind in "iu" or (
        values.dtype.kind == "f" and (np.isfinite(values) & (values == np.round(values))).all()
    )
    if len(values) and not (
        whole and least <= int(values.min()) and int(values.max()) <= limits.max
    ):
        raise ValueError(f"{name} must hold whole numbers from {least} to {limits.max}")
    return values.astype(dtype)


def times(frame: pd.DataFrame, name: str) -> Array:
    column = frame[name]
    if len(column) and column.dtype.kind not in "iuf":
        raise ValueError(f"{name} must hold seconds as numbers, not {column.dtype}")
    values = np.array(column.to_numpy(dtype=float, na_value=np.nan))
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, and is not in row {np.isfinite(values).argmin()}")
    return values
