"""The result of read_mprofile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...table.result import Result
from ...table.selection import Ranks, Span, either, rank_array, time_span
from ...table.summary import Summary
from .model import Samples
from .summary import summarize

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame


class MemoryProfile(Result[Samples]):
    """Memory samples, one to a row.

    The columns are ``run``, ``process`` ("main", or a child's number), ``timestamp`` (Unix
    seconds) and ``mem`` (MiB); ``source`` and ``rank`` for many files. Whether "main" includes
    the children is not recorded, so nothing here adds them.

    Examples
    --------
    >>> memory = hatchio.read_mprofile(hatchio.examples.path("nested.dat"))
    >>> float(memory.to_pandas()["mem"].max())
    72.5
    """

    _model_type = Samples

    @property
    def commands(self) -> list[str]:
        """The command line of each run; empty for a run without one."""
        return self._model.commands

    @property
    def calls(self) -> pd.DataFrame:
        """The FUNC lines: ``run``, ``name``, ``start``, ``end``, ``mem_start`` and ``mem_end``.

        ``start`` and ``end`` are Unix seconds. ``level`` is as stored (-1 if not), and ``depth``
        follows from the times. ``peak`` is the largest of the ``samples`` within the call, or
        without any, the larger of its two readings.

        Examples
        --------
        >>> calls = hatchio.read_mprofile(hatchio.examples.path("nested.dat")).calls
        >>> len(calls), int(calls["depth"].max())
        (10, 3)
        """
        from .frames import CallsFrame

        return CallsFrame(self._model.nested.table.to_pandas())

    def peak(
        self,
        *,
        function: str | None = None,
        run: int | str | None = None,
        rank: Ranks = None,
        ranks: Ranks = None,
    ) -> float:
        """The largest sample of the main process in MiB, as ``mprof peak`` gives; NaN if none.

        Under a launcher such as mpiexec the ranks are children, and the summary has their peaks.

        Parameters
        ----------
        function : str
            Look only within its calls. If those hold no sample, their readings at entry and exit
            stand in.
        run, rank, ranks
            As for :meth:`plot`.

        Examples
        --------
        >>> memory = hatchio.read_mprofile(hatchio.examples.path("nested.dat"))
        >>> memory.peak(), memory.peak(function="quick")
        (72.5, 32.4961)
        """
        chosen = self._model.choose_runs(run, rank_array(either(rank, ranks)))
        samples = self._model.of_runs(chosen)
        if function is None:
            return samples.peak()
        return samples.function_peak(function)[0]

    def to_graphframe(self) -> GraphFrame:
        """The calls, nested by their times, with time, growth (MiB), peak (MiB) and calls."""
        from .hierarchy import graphframe

        return graphframe(self._model)

    def plot(
        self,
        *,
        ax: Axes | None = None,
        run: int | str | None = None,
        rank: Ranks = None,
        ranks: Ranks = None,
        children: bool = True,
        calls: bool = True,
        flame: bool = False,
        slope: bool = False,
        time: Span = None,
    ) -> Axes:
        """Memory against seconds since the start, with dashed lines at the peak.

        Runs each start at zero. Files of ranks, and unlabelled files that overlap in time, share
        one clock.

        Parameters
        ----------
        run : int or str
            Draw this run alone, by its number or its label.
        rank, ranks : int or list of int
            Draw only these, where each rank has a file.
        children, calls : bool
            Whether to draw a curve for each child, and brackets around each call.
        flame : bool
            Draw the calls as stacked boxes behind the curve.
        slope : bool
            Add each curve's least-squares line, and its MiB/s.
        time : (from, to)
            The window to show, in the seconds of the axis or in Unix seconds.

        Examples
        --------
        >>> memory = hatchio.read_mprofile(hatchio.examples.path("nested.dat"))
        >>> memory.plot(flame=True).figure.savefig("memory.png")
        """
        from .plots import plot

        return plot(
            self._model,
            ax=ax,
            chosen=self._model.choose_runs(run, rank_array(either(rank, ranks))),
            children=children,
            calls=calls,
            flame=flame,
            slope=slope,
            span=time_span(time),
        )

    def _summary(self) -> Summary:
        return summarize(self._model)
