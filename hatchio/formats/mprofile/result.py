"""The result of read_mprofile."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, Unpack

from ...table.result import Result
from ...table.selection import Selection, TimeFilters, takes
from .model import Samples

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from ...table.summary import Summary


class MemoryProfile(Result[Samples]):
    """Memory samples, one to a row.

    The columns are ``run``, ``process`` ("main", or a child's number), ``timestamp`` (Unix
    seconds) and ``mem`` (MiB); ``source`` and ``rank`` for many files. Whether "main" includes
    the children is not recorded, so nothing here adds them.

    ``memory[mask]`` keeps some samples, and the calls between the first and the last of them.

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

    @takes(TimeFilters)
    def select(self, **filters: Unpack[TimeFilters]) -> Self:
        """The samples and calls that pass. The reader and every view take the same filters.

        Parameters
        ----------
        run : int or str
            A number in the column ``run``, or the label of a run.
        ranks, rank : int or list of int
            Ranks that have a file.
        time : (from, to)
            Unix seconds, or seconds since each run began, as on the axis of :meth:`plot`. Files of
            ranks, and unlabelled files that overlap in time, count from the first of them. A call
            passes if it touches that time, and its peak is that of the samples that pass.

        Examples
        --------
        >>> hatchio.read_mprofile(hatchio.examples.path("run")).select(rank=2).peak() > 48
        True
        """
        return self._with_model(self._model.select(Selection.of(filters)))

    @takes(TimeFilters)
    def peak(self, *, function: str | None = None, **filters: Unpack[TimeFilters]) -> float:
        """The largest sample of the main process in MiB, as ``mprof peak`` gives; NaN if none.

        Under a launcher such as mpiexec the ranks are children, and the summary has their peaks.
        With `function` it looks only within that one's calls. If those hold no sample, their
        readings at entry and exit stand in.

        Examples
        --------
        >>> memory = hatchio.read_mprofile(hatchio.examples.path("nested.dat"))
        >>> memory.peak(), memory.peak(function="quick")
        (72.5, 32.4961)
        """
        samples = self._model.select(Selection.of(filters))
        return samples.peak() if function is None else samples.function_peak(function)[0]

    @takes(TimeFilters)
    def to_graphframe(self, **filters: Unpack[TimeFilters]) -> GraphFrame:
        """The calls, nested by their times, with time, growth (MiB), peak (MiB) and calls."""
        from .hierarchy import graphframe

        return graphframe(self._model.select(Selection.of(filters)))

    @takes(TimeFilters)
    def plot(
        self,
        *,
        ax: Axes | None = None,
        children: bool = True,
        calls: bool = True,
        flame: bool = False,
        slope: bool = False,
        **filters: Unpack[TimeFilters],
    ) -> Axes:
        """Memory against time, with dashed lines at the peak. ``time=`` sets the window.

        Parameters
        ----------
        children, calls : bool
            Whether to draw a curve for each child, and brackets around each call.
        flame : bool
            Draw the calls as stacked boxes behind the curve.
        slope : bool
            Add each curve's least-squares line, and its MiB/s.

        Examples
        --------
        >>> memory = hatchio.read_mprofile(hatchio.examples.path("nested.dat"))
        >>> memory.plot(flame=True).figure.savefig("memory.png")
        """
        from .plots import plot

        looks = {"children": children, "with_calls": calls, "flame": flame, "slope": slope}
        return plot(self._model, Selection.of(filters), ax, **looks)

    def _summary(self) -> Summary:
        from .summary import summarize

        return summarize(self._model)
