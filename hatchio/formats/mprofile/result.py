"""The result of read_mprofile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...table.choices import Span
from ...table.result import Result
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
    """

    _model_type = Samples

    @property
    def commands(self) -> list[str]:
        """The command line of each run; empty for a run without one."""
        return self._model.commands

    @property
    def calls(self) -> pd.DataFrame:
        """The FUNC lines: ``run``, ``name``, ``start``, ``end``, ``mem_start`` and ``mem_end``.

        ``level`` is as stored (-1 if not), and ``depth`` follows from the times. ``peak`` is the
        largest of the ``samples`` within the call, or without any, the larger of its two readings.
        """
        return self._model.nested.table.to_pandas()

    def peak(self, *, function: str | None = None) -> float:
        """The largest sample of the main process in MiB, as ``mprof peak`` gives; NaN if none.

        With `function`, only within its calls. If those hold no sample, their readings at entry
        and exit stand in.
        """
        if function is None:
            return self._model.peak()
        return self._model.function_peak(function)[0]

    def to_graphframe(self) -> GraphFrame:
        """The calls, nested by their times, with time, growth (MiB), peak (MiB) and calls."""
        from .hierarchy import graphframe

        return graphframe(self._model)

    def plot(
        self,
        *,
        ax: Axes | None = None,
        run: int | None = None,
        children: bool = True,
        calls: bool = True,
        flame: bool = False,
        slope: bool = False,
        time: Span = None,
    ) -> Axes:
        """Memory against seconds since the start, with dashed lines at the peak.

        Runs each start at zero, but files of ranks, or that overlap in time, share one clock.

        Parameters
        ----------
        run : int
            Draw this run alone.
        children, calls : bool
            Whether to draw a curve for each child, and brackets around each call.
        flame : bool
            Draw the calls as stacked boxes behind the curve.
        slope : bool
            Add each curve's least-squares line, and its MiB/s.
        time : (from, to)
            The window to show, in the seconds of the axis or in Unix seconds.
        """
        from .plots import plot

        return plot(
            self._model,
            ax=ax,
            run=run,
            children=children,
            calls=calls,
            flame=flame,
            slope=slope,
            time=time,
        )

    def _summary(self) -> Summary:
        return summarize(self._model)
