"""The result of read_regions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...base.arrays import Array
from ...base.output import Path
from ...table.choices import Ranks, Span, either
from ...table.result import Selectable, model_of
from ...table.summary import Summary
from . import tables
from .model import Stays
from .summary import summarize

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from ..dxt.result import IOTrace
    from ..mprofile.result import MemoryProfile
    from .clock import Offset


class RegionTrace(Selectable[Stays]):
    """Stays in regions, one to a row.

    The columns are ``rank``, ``thread``, ``name``, ``depth``, ``start`` and ``end`` (seconds since
    ``origin``); ``open`` for a stay that never ended, and ``source`` for many files. Threads,
    concurrent asyncio tasks and forked children of a rank each have a ``thread`` number.
    """

    _model_type = Stays

    @classmethod
    def from_pandas(cls, frame: pd.DataFrame, *, origin: float | None = None) -> RegionTrace:
        """Regions recorded by other means.

        It needs ``rank``, ``name``, and ``start`` and ``end`` in Unix seconds, or in seconds since
        `origin`. Without ``depth``, regions nest by their times within each ``thread``.
        """
        return cls(tables.from_pandas(frame, origin))

    def align(self, trace: IOTrace, *, offset: Offset = None) -> pd.DataFrame:
        """The seconds that are added to each rank's Darshan times, and how sure they are.

        It is indexed by rank. ``offset`` is what is used, and anything from ``low`` to ``high``
        does as well. ``method`` is "given", "recorder's writes" or a "best fit", which puts about
        the share ``inside`` of the requests wholly inside an innermost region. ``doubt`` is empty
        unless no shift is clearly best, which also gives a warning.
        """
        from .clock import Clock

        return Clock(self._model, model_of(trace), offset).table()

    def locate(self, trace: IOTrace, *, offset: Offset = None) -> Array:
        """The row of the innermost region at each request's midpoint, or -1.

        `offset` is the seconds to add to Darshan's times: one number, or one for each rank in a
        mapping or a list. Without it, :meth:`align` estimates them.
        """
        from .clock import Clock

        return Clock(self._model, model_of(trace), offset).locate()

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
        """
        from .hierarchy import graphframe

        requests = None if io is None else model_of(io)
        samples = None if memory is None else model_of(memory)
        return graphframe(self._model, requests, samples, offset, pids)

    def plot(
        self, *, ax: Axes | None = None, ranks: Ranks = None, time: Span = None, rank: Ranks = None
    ) -> Axes:
        """A timeline with a lane for each rank or thread, and inner regions above outer ones."""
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
