"""DataFrames from the engine's buffers, by the ways in that pandas offers to libraries.

Its constructors would cost more than reading a file of ordinary size.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base.arrays import Array
from .packed import Packed, pack

if TYPE_CHECKING:
    import pandas as pd


def text_index(utf8: Packed) -> pd.Index:
    """Of the type that ``dtype=str`` gives. Since pandas 3 that needs no Python strings."""
    import pandas as pd

    data, ends = utf8
    dtype = pd.api.types.pandas_dtype(str)
    if not isinstance(dtype, pd.StringDtype):
        return pd.Index(np.fromiter(_core.decode(data, ends, 0), object, len(ends)), dtype=object)
    import pyarrow as pa

    offsets = np.concatenate([[0], ends])
    strings = pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))
    return pd.Index(dtype.__from_arrow__(strings), copy=False)


def categories_of(distinct: Packed) -> pd.CategoricalDtype:
    """Made as from a pickle, since the constructor would hash each label to seek repeats."""
    import pandas as pd

    dtype = pd.CategoricalDtype()
    dtype.__setstate__({"categories": text_index(distinct), "ordered": False})
    return dtype


def categorical(places: Array, categories: pd.CategoricalDtype) -> pd.Categorical:
    import pandas as pd

    return pd.Categorical.from_codes(places, dtype=categories, validate=False)


def frame_of_blocks(names: Sequence[str], parts: Sequence[Any]) -> pd.DataFrame:
    """Each part is a column, or a matrix of several with a row for each record. None is copied."""
    import pandas as pd

    blocks = []
    start = 0
    for part in parts:
        values = np.atleast_2d(part.T) if isinstance(part, np.ndarray) else part
        width = part.shape[1] if part.ndim == 2 else 1
        blocks.append((values, np.arange(start, start + width)))
        start += width
    index, columns = pd.RangeIndex(len(parts[0])), text_index(pack(map(str.encode, names)))
    if not pd.__version__.startswith("2."):
        from pandas.api.internals import create_dataframe_from_blocks

        return create_dataframe_from_blocks(blocks, index, columns)
    from pandas.core.internals import BlockManager, make_block

    made = [make_block(values, places, ndim=2) for values, places in blocks]
    manager = BlockManager(made, [columns, index], verify_integrity=False)
    return pd.DataFrame._from_mgr(manager, manager.axes)
