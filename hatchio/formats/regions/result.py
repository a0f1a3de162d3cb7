"""The result of read_regions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from ...base.arrays import Array
from ...base.output import Path
from ...table.result import Result, model_of
from ...table.selection import Selection, TimeFilters, takes
from ...table.summary import Summary
from .clock import Clock, Offset, clock_of, requests_of
from .memory import matched_peaks
from .model import Regions
from .summary import summarize

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from ..darshan.result import IOTrace
    from ..mprofile.result import MemoryProfile


class RegionTrace(Result[Regions]):
    """Calls of regions, one to a row.

    The columns are ``rank``, ``thread``, ``name``, ``depth``, ``start`` and ``end`` (seconds since
    ``origin``); ``open`` for a call that never ended, and ``source`` for many files or
    labelled runs. Threads, concurrent asyncio tasks and forked children of a rank each have a
    ``thread`` number.
    """

    _model_type = Regions

    @classmethod
    def from_pandas(cls, frame: pd.DataFrame, *, origin: float | None = None) -> RegionTrace:
        """Regions recorded by other means.

        It needs ``rank``, ``name``, and ``start`` and ``end`` in Unix seconds, or in seconds since
        `origin`. Without ``depth``, regions nest by their times within each ``thread``.

        Examples
        --------
        >>> import pandas
        >>> table = pandas.read_csv(hatchio.examples.path("regions.csv"))
        >>> len(hatchio.RegionTrace.from_pandas(table))
        44
        """
        from .conversion import from_pandas

        return cls(from_pandas(frame, origin))

    @takes(TimeFilters)
    def select(self, **filters: Unpack[TimeFilters]) -> Self:
        """The calls that pass. The reader and every view take the same filters.

        Parameters
        ----------
        run : str
            The label of a run.
        ranks, rank : int or list of int
            Ranks that have calls.
        time : (from, to)
            Seconds since ``origin``, or in labelled runs since each one's first call. A call that
            touches this time passes uncut. A request passes if its midpoint lies in it.

        Examples
        --------
        >>> len(hatchio.read_regions(hatchio.examples.path("run")).select(rank=2))
        16
        """
        return self._with_model(self._model.select(Selection.of(filters)))

    def _clock(self, trace: IOTrace, offset: Offset, selection: Selection) -> Clock:
        """That of all rows. The selection is only checked."""
        self._model.processes.chosen(selection)
        return clock_of(self._model, requests_of(trace), offset)

    @takes(TimeFilters)
    def align(
        self, trace: IOTrace, *, offset: Offset = None, **filters: Unpack[TimeFilters]
    ) -> pd.DataFrame:
        """The seconds that are added to each rank's Darshan times, and how sure they are.

        It is indexed by rank. ``offset`` is what is used, and the truth lies from ``low`` to
        ``high`` in 99 cases of 100. ``method`` is "given", "recorder's writes" or a "best fit",
        which puts about the share ``inside`` of the requests wholly inside a region. ``at_risk``
        is the share of the requests that are expected to land in a wrong region. ``doubt`` is
        empty unless no shift is clearly best, which also gives a warning.

        A selection, of the requests or of the regions, has the offsets of the unfiltered.

        Examples
        --------
        >>> run = hatchio.read_run(hatchio.examples.path("run"))
        >>> run.regions.align(run.io.trace)["method"].unique().tolist()
        ["recorder's writes"]
        """
        selection = Selection.of(filters)
        return self._clock(trace, offset, selection).table(selection)

    @takes(TimeFilters)
    def locate(
        self, trace: IOTrace, *, offset: Offset = None, **filters: Unpack[TimeFilters]
    ) -> Array:
        """The row of the innermost region at each request's midpoint.

        It is -1 outside all regions, for the recorder's own writes, and where a filter leaves the
        request out. `offset` is the seconds to add to Darshan's times: one number, or one for each
        rank in a mapping or a list. Without it, :meth:`align` estimates them.

        Examples
        --------
        >>> run = hatchio.read_run(hatchio.examples.path("run"))
        >>> rows = run.regions.locate(run.io.trace.select(files="*/state.*"))
        >>> set(run.regions.to_pandas()["name"].iloc[rows])
        {'checkpoint'}
        """
        selection = Selection.of(filters)
        clock = self._clock(trace, offset, selection)
        return np.where(clock.mask(selection), clock.found, -1) if filters else clock.found

    @takes(TimeFilters)
    def to_graphframe(
        self,
        *,
        io: IOTrace | None = None,
        memory: MemoryProfile | None = None,
        offset: Offset = None,
        pids: Mapping[int, int] | None = None,
        **filters: Unpack[TimeFilters],
    ) -> GraphFrame:
        """The regions, nested, by rank, with time and calls.

        Parameters
        ----------
        io : IOTrace
            Adds ``POSIX requests``, ``POSIX bytes``, ``POSIX bytes read``, ``POSIX bytes written``
            and ``POSIX time``, and the same for ``MPIIO``. The root "(outside regions)" has the
            requests that lie in none. ``metadata["alignment"]`` says how the clocks were joined.
        memory : MemoryProfile
            Adds ``peak`` in MiB, which is NaN where no sample fell.
        offset
            As for :meth:`locate`.
        pids : mapping
            ``{rank: pid}``, if the regions do not hold the ids that mprof knows its children by.

        Examples
        --------
        >>> run = hatchio.read_run(hatchio.examples.path("run"))
        >>> table = run.regions.to_graphframe(io=run.io.trace).dataframe
        >>> int(table[table["name"] == "load"]["POSIX bytes read"].sum()) >> 20
        16
        """
        from .hierarchy import graphframe

        selection = Selection.of(filters)
        regions = self._model.select(selection)
        clock = None if io is None else clock_of(self._model, requests_of(io), offset, selection)
        peaks = None if memory is None else matched_peaks(regions, model_of(memory), pids)
        return graphframe(regions, clock, peaks)

    @takes(TimeFilters)
    def plot(self, *, ax: Axes | None = None, **filters: Unpack[TimeFilters]) -> Axes:
        """A timeline with a lane for each rank or thread, and inner regions above outer ones.

        Where the lanes are too many for that, each shows its innermost region. ``time=`` sets the
        window.
        """
        from .plots import plot

        return plot(self._model, Selection.of(filters), ax)

    @takes(TimeFilters)
    def to_chrome_trace(self, path: Path, **filters: Unpack[TimeFilters]) -> None:
        """Write JSON for Perfetto and chrome://tracing."""
        from ...export.chrome import write_chrome
        from .conversion import events_of

        write_chrome(events_of(self._model.select(Selection.of(filters))), path)

    @takes(TimeFilters)
    def to_pipit(self, path: Path, **filters: Unpack[TimeFilters]) -> None:
        """Write CSV for Pipit's ``Trace.from_csv``."""
        from ...export.pipit import write_pipit
        from .conversion import events_of

        write_pipit(events_of(self._model.select(Selection.of(filters))), path)

    def _summary(self) -> Summary:
        return summarize(self._model)
