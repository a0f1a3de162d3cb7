"""DataFrames from matrices, each of which pandas keeps whole.

Joining frames costs more than inflating a log of ordinary size, so this takes the way in that
pandas offers to libraries such as pyarrow.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@functools.lru_cache(maxsize=256)
def _columns(names: tuple[str, ...]) -> pd.Index:
    import pandas as pd

    return pd.Index(names)


def frame_of_blocks(names: Sequence[str], parts: Sequence[Any]) -> pd.DataFrame:
    """Each part is a column, or a matrix of several with a row for each record. None is copied."""
    import pandas as pd

    blocks = []
    start = 0
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        width = part.shape[1] if part.ndim == 2 else 1
        values = np.atleast_2d(part.T) if is_array else part
        blocks.append((values, np.arange(start, start + width)))
        start += width
    index = pd.RangeIndex(len(parts[0]))
    columns = _columns(tuple(names)).take(np.arange(start))  # a copy, which is the frame's
    if not pd.__version__.startswith("2."):
        from pandas.api.internals import create_dataframe_from_blocks

        return create_dataframe_from_blocks(blocks, index, columns)
    from pandas.core.internals import BlockManager, make_block

    made = [make_block(values, places, ndim=2) for values, places in blocks]
    manager = BlockManager(made, [columns, index], verify_integrity=False)
    return pd.DataFrame._from_mgr(manager, manager.axes)
