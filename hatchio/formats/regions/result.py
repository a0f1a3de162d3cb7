"""The result of read_regions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...base.arrays import Array
from ...base.errors import warn
from ...base.output import Path
from ...table.result import Result, model_of
from ...table.selection import Ranks, Span, either
from ...table.summary import Summary
from . import tables
from .clock import Clock, Offset, requests_of
from .memory import matched_peaks
from .model import Regions
from .summary import summarize

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from ..dxt.result import IOTrace
    from ..mprofile.result import MemoryProfile


class RegionTrace(Result[Regions]):
    """Stays in regions, one to a row.

    The columns are ``rank``, ``thread``, ``name``, ``depth``, ``start`` and ``end`` (seconds since
    ``origin``); ``open`` for a stay that never ended, and ``source`` for many files or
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
        return cls(tables.from_pandas(frame, origin))

    def _clock(self, trace: IOTrace, offset: Offset) -> Clock:
        clock = Clock(self._model, requests_of(trace), offset)
        warn(clock.notes)
        return clock

    def align(self, trace: IOTrace, *, offset: Offset = None) -> pd.DataFrame:
        """The seconds that are added to each rank's Darshan times, and how sure they are.

        It is indexed by rank. ``offset`` is what is used, and the truth lies from ``low`` to
        ``high`` in 99 cases of 100. ``method`` is "given", "recorder's writes" or a "best fit",
        which puts about the share ``inside`` of the requests wholly inside a region. ``at_risk``
        is the share of the requests that are expected to land in a wrong region. ``doubt`` is
        empty unless no shift is clearly best, which also gives a warning.

        A selection, of the requests or of the regions, has the offsets of the whole.

        Examples
        --------
        >>> run = hatchio.read_run(hatchio.examples.path("run"))
        >>> run.regions.align(run.io.trace)["method"].unique().tolist()
        ["recorder's writes"]
        """
        return self._clock(trace, offset).table()

    def locate(self, trace: IOTrace, *, offset: Offset = None) -> Array:
        """The row of the innermost region at each request's midpoint.

        It is -1 outside all regions, and for the recorder's own writes. `offset` is the seconds to
        add to Darshan's times: one number, or one for each rank in a mapping or a list. Without
        it, :meth:`align` estimates them.

        Examples
        --------
        >>> run = hatchio.read_run(hatchio.examples.path("run"))
        >>> rows = run.regions.locate(run.io.trace.select(files="*/state.*"))
        >>> set(run.regions.to_pandas()["name"].iloc[rows])
        {'checkpoint'}
        """
        return self._clock(trace, offset).found

    def to_graphframe(
        self,
        *,
        io: IOTrace | None = None,
        memory: MemoryProfile | None = None,
        offset: Offset = None,
        pids: Mapping[int, int] | None = None,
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

        clock = None if io is None else self._clock(io, offset)
        peaks = None if memory is None else matched_peaks(self._model, model_of(memory), pids)
        return graphframe(self._model, clock, peaks)

    def plot(
        self, *, ax: Axes | None = None, ranks: Ranks = None, time: Span = None, rank: Ranks = None
    ) -> Axes:
        """A timeline with a lane for each rank or thread, and inner regions above outer ones.

        Where the lanes are too many for that, each shows its innermost region. Labelled runs each
        start at zero.
        """
        from .plots import plot

        return plot(self._model, ax=ax, ranks=either(rank, ranks), time=time)

    def to_chrome_trace(self, path: Path) -> None:
        """Write JSON for Perfetto and chrome://tracing."""
        from ...export.chrome import write_chrome
        from .events import events_of

        write_chrome(events_of(self._model), path)

    def to_pipit(self, path: Path) -> None:
        """Write CSV for Pipit's ``Trace.from_csv``."""
        from ...export.pipit import write_pipit
        from .events import events_of

        write_pipit(events_of(self._model), path)

    def _summary(self) -> Summary:
        return summarize(self._model)
