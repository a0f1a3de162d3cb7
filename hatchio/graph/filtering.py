"""The rows that a user's function, query or mask keeps."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array
from .rows import Rows

if TYPE_CHECKING:
    import pandas as pd


class _Row(dict[str, Any]):
    """A row for a filter: as with a Series, by key or by attribute, at a fraction of the cost."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def refuse_hatchets_query(keep: Any) -> None:
    if isinstance(keep, str):
        is_query = re.match(r"\s*MATCH\s*\(", keep) is not None
    elif isinstance(keep, list):
        is_query = any(isinstance(step, dict | tuple | str) for step in keep[:1])
    else:
        is_query = type(keep).__module__.startswith(("hatchet.", "thicket."))
    if is_query:
        raise TypeError("this is a query of hatchet's: give it to to_hatchet().filter()")


def by_function(rows: Rows, nodes: Array, keep: Callable[[Any], Any]) -> Rows:
    levels = {name: values[rows.process] for name, values in rows.levels.items()}
    columns = {"node": nodes[rows.node], **levels, **rows.columns}
    cells = zip(*(column.tolist() for column in columns.values()))
    return rows.take(np.array([bool(keep(_Row(zip(columns, row)))) for row in cells], bool))


def by_mask(frame: pd.DataFrame, given: Any) -> pd.DataFrame:
    if hasattr(given, "reindex") and given.index.names == frame.index.names:
        given = given.reindex(frame.index)
    mask = np.asarray(given)
    if mask.dtype != bool or mask.shape != (len(frame),):
        raise TypeError("filter takes a function of a row, a pandas query or a boolean mask")
    return frame[mask]
