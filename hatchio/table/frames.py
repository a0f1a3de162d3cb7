"""DataFrames at the border: making one that is the user's to edit, and checking a user's."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base.arrays import Array, cpus

if TYPE_CHECKING:
    import pandas as pd


def frame(columns: dict[str, Any]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns)


class _Memory:
    """The base of a `shareable` array, which lives as long as the engine has any view of it.

    pandas copies before it writes to numbers that another of its objects has too. `guards` are
    those other objects. Frames hold `array` but not this object, so pandas writes in place only
    once nothing but frames can see the numbers.
    """

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_struct__ = array.__array_struct__  # type: ignore[attr-defined]
        self.guards: dict[object, Any] = {}

    def guard(self, view: Array) -> pd.Series | pd.DataFrame:
        """The object of pandas for a view of this memory, from which frames are to be made."""
        import pandas as pd

        interface = view.__array_interface__
        address = interface["data"][0]
        key = (address, view.shape, view.strides, view.dtype)
        if key not in self.guards:
            writable = interface | {"data": (address, False)}
            alias = SimpleNamespace(__array_interface__=writable, array=self.array)
            kind = pd.Series if view.ndim == 1 else pd.DataFrame
            self.guards.setdefault(key, kind(np.asarray(alias), copy=False))
        return self.guards[key]


def _memory_of(array: Any) -> _Memory | None:
    while isinstance(array, np.ndarray):
        array = array.base
    owner = array[0] if isinstance(array, tuple) else array  # NumPy pairs it with its struct
    return owner if isinstance(owner, _Memory) else None


def shareable(array: Array) -> Array:
    """The same numbers, as an array whose views `shared_frame` need not copy.

    Keep the returned array in place of the given one. It may then be made read-only.
    """
    if not array.flags.writeable or _memory_of(array):
        return array
    return np.asarray(_Memory(array))


def _copies_on_write() -> bool:
    import pandas as pd

    return not pd.__version__.startswith("2.") or pd.get_option("mode.copy_on_write") is True


def _for_pandas(part: Any, can_share: bool) -> Any:
    if not isinstance(part, np.ndarray):
        return part
    memory = _memory_of(part) if can_share else None
    if memory:
        return memory.guard(part)
    if part.ndim == 1 and part.flags.c_contiguous and part.dtype.kind in "iuf":
        return _core.copy_columns((part,), (None,), cpus())[0]  # on all cores, into used pages
    return part.copy()


def shared_frame(names: Sequence[str], parts: Sequence[Any]) -> pd.DataFrame:
    """A frame that the user may edit at any time, without changing anything else.

    Each part is a column, or a matrix of several with a row for each record, and `names` names
    all their columns. Call this for each frame that is handed out, and keep no frame.

    A NumPy array is never written to, so pass views as they are. A view of a `shareable` array
    is shared where pandas has copy-on-write, and any other is copied. A pandas array, such as a
    Categorical, becomes the frame's own, so make it anew for each call.
    """
    import pandas as pd

    can_share = _copies_on_write()
    parts = [_for_pandas(part, can_share) for part in parts]
    if any(part.ndim == 2 for part in parts):
        no_copy = {} if can_share else {"copy": False}
        frames = [pd.DataFrame(part, copy=False) for part in parts]
        whole = pd.concat(frames, axis=1, ignore_index=True, **no_copy)
    else:
        whole = pd.DataFrame(dict(enumerate(parts)), copy=False)
    whole.columns = pd.Index(names)
    return whole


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
