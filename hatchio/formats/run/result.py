"""The result of read_run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, Unpack

from ...base.errors import warn
from ...table.result import Result
from ...table.selection import Selection, TimeFilters, takes
from ...table.summary import Summary
from .model import Recorded
from .summary import summarize

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from ..darshan.findings.result import Findings
    from ..darshan.result import DarshanLog
    from ..mprofile.result import MemoryProfile
    from ..pstats.result import CallProfile
    from ..regions.result import RegionTrace
    from ..stacks.result import StackProfile


class Run(Result[Recorded]):
    """All that ``hatchio run`` recorded of one program.

    Its parts are :attr:`stacks`, :attr:`profile`, :attr:`memory`, :attr:`regions` and :attr:`io`.
    Each is None if it was turned off or is lost.

    A row is one process. The columns are ``rank``, ``host``, ``pid``, ``parent`` (the pid that
    started a child, or 0 for a rank), ``start`` and ``end`` (seconds since ``origin``), ``status``
    (negative for a signal) and ``peak`` (MiB). What was not recorded is NaN.
    ``run[mask]`` keeps some processes, with what they recorded.
    """

    _model_type = Recorded

    @property
    def folder(self) -> str:
        """Where the run's files were when it was read."""
        return self._model.folder

    @property
    def command(self) -> list[str]:
        """The program and its arguments."""
        return list(self._model.command)

    @property
    def stacks(self) -> StackProfile | None:
        """The stacks of every thread over time. A folder of version 1 has none."""
        return self._model.stacks

    @property
    def profile(self) -> CallProfile | None:
        """The functions of every process: cProfile's if that was on, or else from the samples."""
        return self._model.call_profile

    @property
    def memory(self) -> MemoryProfile | None:
        """The resident memory of every process."""
        return self._model.memory

    @property
    def regions(self) -> RegionTrace | None:
        """The calls of what the program marked with :func:`hatchio.tracing.region`."""
        return self._model.regions

    @property
    def io(self) -> DarshanLog | None:
        """Darshan's counters, with the requests in ``.trace``. It takes ``--darshan``."""
        return self._model.io

    def _with_model(self, model: Recorded) -> Self:
        """Warns of what the selection cannot tell."""
        twin = super()._with_model(model)
        notes = [note for note in model.notes if str(note) not in self.warnings]
        warn(notes)
        twin.warnings += map(str, notes)
        return twin

    @takes(TimeFilters)
    def select(self, **filters: Unpack[TimeFilters]) -> Self:
        """Some processes, with what they recorded. The reader and every view take these filters.

        Parameters
        ----------
        ranks, rank : int or list of int
            These ranks, and their children.
        time : (from, to)
            Seconds since ``origin``, which is when the first process began. It cuts the stacks,
            regions, memory and I/O, but not cProfile's profile. The I/O of all ranks is cut at one
            offset, the median of :meth:`RegionTrace.align`.

        Examples
        --------
        >>> run = hatchio.read_run(hatchio.examples.path("run")).select(rank=2)
        >>> len(run), len(run.regions)
        (1, 16)
        """
        return self._with_model(self._model.select(Selection.of(filters)))

    @takes(TimeFilters)
    def to_graphframe(self, *, of: str | None = None, **filters: Unpack[TimeFilters]) -> GraphFrame:
        """The regions with their I/O and memory; without any regions, the tree of the stacks.

        `of` is "regions", "stacks" or "profile", to choose. The last is the default of a run that
        has neither of the others. The metrics of regions are those of
        :meth:`RegionTrace.to_graphframe`.

        Examples
        --------
        >>> run = hatchio.read_run(hatchio.examples.path("run"))
        >>> table = run.to_graphframe().dataframe
        >>> int(table[table["name"] == "log"]["POSIX requests"].sum())
        1200
        """
        from .hierarchy import graphframe

        return graphframe(self._model, of, Selection.of(filters))

    @takes(TimeFilters)
    def findings(
        self,
        *,
        small: int = 64 << 10,
        min_requests: int = 100,
        min_share: float = 0.1,
        min_seconds: float = 0.02,
        imbalance: float = 2.0,
        stripe_size: int | None = None,
        **filters: Unpack[TimeFilters],
    ) -> Findings:
        """What costs this run time, in its code and its I/O, the costliest first.

        Each finding's ``code`` names the lines that caused it. The options are those of
        :meth:`DarshanLog.findings`.
        """
        from ..darshan.findings.weighing import Thresholds
        from .findings.runner import findings

        limits = Thresholds(
            small=small,
            min_requests=min_requests,
            min_share=min_share,
            min_seconds=min_seconds,
            imbalance=imbalance,
            stripe_size=stripe_size,
        )
        return findings(self._model.select(Selection.of(filters)), limits)

    @takes(TimeFilters)
    def plot(self, *, by: str | None = None, **filters: Unpack[TimeFilters]) -> list[Axes]:
        """Draw the stacks, regions, I/O and memory on one time axis, as far as there are any.

        Returns an Axes for each. ``run.profile.plot()`` draws the flame graph, as this does for a
        run that has only a profile. `by` is as for :meth:`StackProfile.plot`.

        Examples
        --------
        >>> len(hatchio.read_run(hatchio.examples.path("run")).plot(ranks=[0, 3]))
        3
        """
        from .plots import plot

        return plot(self._model, Selection.of(filters), by)

    def _summary(self) -> Summary:
        return summarize(self._model)
