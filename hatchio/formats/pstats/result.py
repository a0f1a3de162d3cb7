"""The result of read_pstats."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...table.result import Result
from ...table.summary import Summary
from .model import Functions
from .summary import summarize

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame


class CallProfile(Result[Functions]):
    """A profile, with a row for each function.

    The columns are ``file``, ``line``, ``name``, ``calls``, ``primitive_calls``, ``time`` (its
    own) and ``time (inc)``; ``source`` and ``rank`` for many files. Unknown counts are -1, and
    unknown times NaN. If a caller has no entry of its own, it gets a row that ``added`` marks.
    """

    _model_type = Functions

    @property
    def edges(self) -> pd.DataFrame:
        """The calls: ``caller`` and ``callee`` as row numbers, and the four metrics of each."""
        return self._model.edges.to_pandas()

    def merge(self) -> CallProfile:
        """One row for each function, summed over the files as ``pstats.Stats.add`` sums them."""
        return self._with_model(self._model.merged())

    def to_graphframe(self) -> GraphFrame:
        """The call graph, cycles included. Many files give a row for each function and rank."""
        from .hierarchy import graphframe

        return graphframe(self._model)

    def plot(self, *, ax: Axes | None = None, rank: int | None = None, depth: int = 100) -> Axes:
        """A flame graph; see :meth:`GraphFrame.plot`."""
        return self.to_graphframe().plot(ax=ax, rank=rank, depth=depth)

    def _summary(self) -> Summary:
        return summarize(self._model)
