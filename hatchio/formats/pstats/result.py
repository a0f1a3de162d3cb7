"""The result of read_pstats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, Unpack

from ...table.result import Result
from ...table.selection import RankFilters, Selection, takes
from .model import Functions

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...base.output import Path
    from ...graph.frame import GraphFrame
    from ...graph.nodes import Node
    from ...table.summary import Summary
    from .writer import Stats


class CallProfile(Result[Functions]):
    """A profile, with a row for each function.

    The columns are ``file``, ``line``, ``name``, ``calls``, ``primitive_calls``, ``time`` (its
    own) and ``time (inc)``; ``source`` and ``rank`` for many files. Unknown counts are -1, and
    unknown times NaN. If a caller has no entry of its own, it gets a row that ``added`` marks.

    ``profile[mask]`` keeps some rows and the edges among them, and ``pstats.Stats(profile)``
    hands the profile to scripts that were written for that class.

    Examples
    --------
    >>> profile = hatchio.read_pstats(hatchio.examples.path("work.pstats"))
    >>> table = profile.to_pandas()
    >>> len(profile), len(profile[table["calls"] > 100])
    (229, 10)
    """

    _model_type = Functions

    @takes(RankFilters)
    def select(self, **filters: Unpack[RankFilters]) -> Self:
        """The functions of some processes. The reader and every view take the same filters.

        Parameters
        ----------
        run : str
            The label of a run.
        ranks, rank : int or list of int
            Ranks that the profile has.

        Examples
        --------
        >>> ranks = hatchio.read_pstats(hatchio.examples.path("run"))
        >>> set(ranks.select(rank=2).to_pandas()["rank"])
        {2}
        """
        return self._with_model(self._model.select(Selection.of(filters)))

    @property
    def edges(self) -> pd.DataFrame:
        """The calls: ``caller`` and ``callee`` as row numbers, and the four metrics of each."""
        return self._model.edges.to_pandas()

    @takes(RankFilters)
    def callers(self, function: str | Node, **filters: Unpack[RankFilters]) -> pd.DataFrame:
        """Who called a function, heaviest first.

        A row has a caller's ``name``, ``file`` and ``line``, and the ``calls``,
        ``primitive_calls``, ``time`` and ``time (inc)`` of the function when called from there.
        Ranks are summed. Labelled runs stay apart, in a ``source`` column.

        Parameters
        ----------
        function : str or Node
            A name such as ``"solve"`` or ``"sleep"``. Where several functions have it, add the
            file: ``"grid.py:solve"`` or ``"solve (grid.py:12)"``.

        Examples
        --------
        >>> profile = hatchio.read_pstats(hatchio.examples.path("work.pstats"))
        >>> profile.callers("fib")[["name", "calls"]].values.tolist()
        [['main', 1], ['fib', 176]]
        """
        from .neighbours import neighbours

        return neighbours(self._model.select(Selection.of(filters)), function, "caller")

    @takes(RankFilters)
    def callees(self, function: str | Node, **filters: Unpack[RankFilters]) -> pd.DataFrame:
        """What a function called, heaviest first, with each callee's figures for those calls.

        The arguments and columns are those of :meth:`callers`.

        Examples
        --------
        >>> profile = hatchio.read_pstats(hatchio.examples.path("work.pstats"))
        >>> "fib" in profile.callees("main")["name"].values
        True
        """
        from .neighbours import neighbours

        return neighbours(self._model.select(Selection.of(filters)), function, "callee")

    @takes(RankFilters)
    def merge(self, **filters: Unpack[RankFilters]) -> CallProfile:
        """One row for each function, summed over the files as ``pstats.Stats.add`` sums them.

        Examples
        --------
        >>> ranks = hatchio.read_pstats(hatchio.examples.path("run"))
        >>> len(ranks.merge()) < len(ranks)
        True
        """
        return self._with_model(self._model.select(Selection.of(filters)).merged())

    @takes(RankFilters)
    def to_pstats(self, path: Path, **filters: Unpack[RankFilters]) -> None:
        """Write a file for pstats, snakeviz or gprof2dot, summed over the ranks.

        Of several labelled runs, choose one with `run`.

        Examples
        --------
        >>> hatchio.read_pstats(hatchio.examples.path("run")).to_pstats("all-ranks.pstats")
        """
        from .writer import write_pstats

        write_pstats(self._model.select(Selection.of(filters)), path)

    def create_stats(self) -> None:
        """``pstats.Stats(profile)`` calls this before it takes `stats`. There is nothing to do."""

    @property
    def stats(self) -> Stats:
        """A new dict in the form of ``pstats.Stats.stats``, summed over the ranks."""
        from .writer import stats_of

        return stats_of(self._model)

    @stats.setter
    def stats(self, value: Stats) -> None:
        if value:  # pstats.Stats empties what it has loaded
            raise AttributeError("the stats of a CallProfile cannot be set")

    @takes(RankFilters)
    def to_graphframe(self, **filters: Unpack[RankFilters]) -> GraphFrame:
        """The call graph, cycles included. Many files give a row for each function and rank.

        Examples
        --------
        >>> frame = hatchio.read_pstats(hatchio.examples.path("work.pstats")).to_graphframe()
        >>> len(frame.graph)
        229
        """
        from .hierarchy import graphframe

        return graphframe(self._model.select(Selection.of(filters)))

    @takes(RankFilters)
    def plot(
        self,
        *,
        ax: Axes | None = None,
        focus: str | Node | None = None,
        imports: bool = True,
        metric: str | None = None,
        depth: int = 100,
        search: str | None = None,
        **filters: Unpack[RankFilters],
    ) -> Axes:
        """A flame graph.

        Parameters
        ----------
        focus : str or Node
            Draw only the time under this function.
        imports : bool
            Whether to draw the time that importing modules took.
        ax, metric, depth, search
            As for :meth:`GraphFrame.plot`.

        Examples
        --------
        >>> profile = hatchio.read_pstats(hatchio.examples.path("work.pstats"))
        >>> profile.plot(focus="main", search="fib").figure.savefig("flame.png")
        """
        from .hierarchy import graphframe

        selection = Selection.of(filters)
        frame = graphframe(self._model.select(selection))
        ranks = selection.ranks or ()
        one = ranks[0] if len(ranks) == 1 else None  # the plot names that rank
        if not imports:
            frame = frame.without_imports()
        if focus is not None:
            frame = frame.focus(focus)
        return frame.plot(ax=ax, metric=metric, rank=one, depth=depth, search=search)

    def _summary(self) -> Summary:
        from .summary import summarize

        return summarize(self._model)
