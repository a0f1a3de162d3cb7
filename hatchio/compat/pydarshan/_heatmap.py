"""A drop-in for the heat maps of PyDarshan's report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, spans
from ...formats.darshan.records import Records

if TYPE_CHECKING:
    import pandas as pd


class Heatmap:
    """The bytes that each rank moved through one layer, in each bin of time."""

    def __init__(self, mod: str | int, records: Records) -> None:
        self._mod, self._records = mod, records
        self._bin_width_seconds = float(records["bin_width_seconds"][0])
        # Some releases of Darshan give a rank one bin more or less. The first rank's count holds.
        bins = records["nbins"]
        self._nbins = int(bins[0] if (abs(bins - bins[0]) <= 1).all() else bins.max())

    def __repr__(self) -> str:
        return (
            f"<Heatmap (mod={self._mod}, nbins={self._nbins}, "
            f"bin_width={self._bin_width_seconds}s)>"
        )

    def info(self) -> None:
        print(f"{self!r}, of {len(self._records):,} ranks")

    def _bytes(self, op: str) -> Array:
        if op not in ("read", "write"):
            raise ValueError(f"{op} not in heatmap.")
        lists = self._records.lists[f"{op}_bins"]
        kept = np.minimum(lists.lengths, self._nbins)
        moved = np.zeros((len(kept), self._nbins), np.int64)
        moved[np.arange(self._nbins) < kept[:, None]] = lists.values[spans(lists.starts, kept)]
        return moved

    def to_df(self, ops: Sequence[str], interval_index: bool = True) -> pd.DataFrame:
        """The bytes of `ops`, any of "read" and "write", added up: a row for each rank."""
        import pandas as pd

        if (self._records["bin_width_seconds"] != self._bin_width_seconds).any():
            raise ValueError("the ranks' bins differ in width: use DarshanLog.heatmap()")
        columns: Any = np.arange(self._nbins)
        if interval_index:
            edges = np.linspace(0, self._nbins * self._bin_width_seconds, self._nbins + 1)
            columns = pd.IntervalIndex.from_breaks(edges)
        ranks = pd.Index(self._records["rank"].copy(), name="rank")
        return pd.DataFrame(sum(map(self._bytes, ops)), index=ranks, columns=columns)
