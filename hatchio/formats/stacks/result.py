"""The result of read_stacks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self, Unpack

from ...table.result import Result
from ...table.selection import Selection, ThreadFilters, takes
from ...table.summary import Summary
from .model import Stacks

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame


class StackProfile(Result[Stacks]):
    """Samples of the stacks of a program's threads, one to a row.

    The columns are ``rank``, ``pid``, ``thread`` and ``start`` (seconds since ``origin``); the
    ``time`` and ``cpu`` seconds that the sample stands for; the innermost Python frame's
    ``function``, ``file`` and ``line``; ``bytes_read``, ``bytes_written``, and the ``growth`` of
    resident memory in MiB. Labelled runs add ``source``.

    Folded stacks have a row for each line, whose only figures are ``count`` and, given a period,
    ``time``. They have no ``start``.
    """

    _model_type = Stacks

    @takes(ThreadFilters)
    def select(self, **filters: Unpack[ThreadFilters]) -> Self:
        """The samples that pass. Every view takes the same filters.

        Parameters
        ----------
        run : str
            The label of a run.
        ranks, rank : int or list of int
            Ranks that have samples. A child process goes with its rank.
        threads : str or list of str
            Names of threads, or globs.
        time : (from, to)
            Seconds since ``origin``. A sample that touches this time passes uncut.
        """
        return self._with_model(self._model.select(Selection.of(filters)))

    @takes(ThreadFilters)
    def totals(
        self, by: str | Iterable[str] = "function", **filters: Unpack[ThreadFilters]
    ) -> pd.DataFrame:
        """The number of ``samples`` and the sums of their figures, the most time first.

        Parameters
        ----------
        by : "function", "line", "file", "thread", "rank", "source" or a list of them
            The index. A sample counts for its innermost Python frame. Lines come with their
            ``file`` and ``text``. Functions of one name add up unless "file" is given too.
        """
        from .totals import totals

        return totals(self._model.select(Selection.of(filters)), by)

    @takes(ThreadFilters)
    def to_graphframe(self, **filters: Unpack[ThreadFilters]) -> GraphFrame:
        """The tree of calling contexts, by rank.

        It has ``time``, ``cpu``, ``growth``, ``bytes read`` and ``bytes written``, each with its
        ``(inc)`` twin. A node is a function, or a call to C as the source spells it.

        The waiting of a thread that only waits while another of its rank works is not in ``time``,
        and ``metadata["idle threads"]`` names those. With ``threads=``, such as "*", it counts.
        """
        from .hierarchy import graphframe

        selection = Selection.of(filters)
        return graphframe(self._model.select(selection), with_idle=selection.threads is not None)

    @takes(ThreadFilters)
    def plot(
        self,
        *,
        by: str | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        **filters: Unpack[ThreadFilters],
    ) -> Axes:
        """The stacks over time, in a lane for each "rank" or "thread", as `by` says.

        ``time=`` sets the window. Folded stacks have no time axis, and give their flame graph.
        """
        if self._model.is_folded and by is None:
            from ...plot.style import set_title

            ax = self.to_graphframe(**filters).plot(ax=ax)
            if title is not None:
                set_title(ax, title)
            return ax
        from .plots import plot

        return plot(self._model, Selection.of(filters), by=by, ax=ax, title=title)

    def _summary(self) -> Summary:
        from .summary import summary

        return summary(self._model)
