"""The result of read_darshan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from ...base.errors import warn
from ...table.frames import frame
from ...table.result import Result
from ...table.selection import Span, listed
from ...table.summary import Summary
from ..darshan.job import Job
from ..darshan.schema import TRACED
from ..dxt.analysis.verdicts import Thresholds
from ..dxt.filters import Filter, Names
from ..dxt.result import IOTrace
from . import tables
from .doubts import news_of_trace, notes_on_shared
from .frames import CounterFrames, common_frame
from .model import Counters
from .performance import performance
from .selection import Selection
from .summary import summary_of
from .tables import Patterns
from .totals import SIZE_NAMES, By, sizes, totals

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from ..dxt.findings import Findings


class DarshanLog(Result[Counters]):
    """The counters of one Darshan log or many, and the way to their trace.

    A row is one record of a module that moves bytes: one file as one rank saw it, or as all did
    (rank -1). The columns are ``module``, ``rank``, ``file``, ``opens``, ``reads``, ``writes``,
    ``bytes_read``, ``bytes_written``, ``read_time``, ``write_time`` and ``meta_time``, and
    ``source`` for many logs. What was not measured is 0 here, and -1 in :attr:`counters`.

    HDF5, MPI-IO and POSIX see the same bytes, so no answer adds them. The methods take the filters
    of :meth:`select`. They leave out the files of :mod:`hatchio.tracing` unless ``files`` is given,
    apart from those that give the figures of Darshan's tools: :meth:`performance`,
    :meth:`job_stats` and :meth:`file_stats`.
    """

    _model_type = Counters

    @property
    def counters(self) -> Mapping[str, pd.DataFrame]:
        """A DataFrame for each module, with a row for each record, in the log's order.

        The columns are ``rank``, ``id``, ``file`` and every counter under Darshan's name. "LUSTRE"
        has a row for each component of a layout. The numbers are not copied where pandas has
        copy-on-write. Elsewhere they are, up to 32 MiB, and beyond that they are read-only.

        >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
        >>> list(log.counters["MPI-IO"].columns[:4])
        ['rank', 'id', 'file', 'MPIIO_INDEP_OPENS']
        """
        return CounterFrames(self._model)

    @property
    def job(self) -> Job:
        """What the log says about its job; among many logs, the one that started first."""
        return self._model.job

    @property
    def jobs(self) -> pd.DataFrame:
        """A row for each log: ``source``, the main fields of its job, and its I/O.

        ``files`` and the common columns count each byte once: they are those of STDIO and POSIX
        (with DFS or DAOS), or of the next layer up if POSIX saw under 1% of its bytes.
        ``time_by_slowest`` and ``bandwidth`` are as in :meth:`performance`, for those modules
        together. ``io_time`` adds up all processes' time in STDIO and in the layer where they
        spent most, and ``io_share`` is that as a share of ranks times run time.
        """
        return tables.jobs(self._model.of_program())

    @property
    def trace(self) -> IOTrace:
        """The DXT requests, which are read when first asked for.

        Raises
        ------
        OSError, FormatError
            If a log has gone or changed since its counters were read.
        """
        kept = self._model.kept
        if "trace" not in kept:
            kept["trace"] = IOTrace(self._model.trace)
            warn(news_of_trace(self._model.logs, self._model.trace.notes))
        return kept["trace"]

    def to_pandas(self) -> pd.DataFrame:
        """The common columns as a DataFrame, which is yours to edit."""
        return common_frame(self._model)

    def _selected(self, filters: Mapping[str, Any]) -> Counters:
        selection = Selection.of(filters)
        warn(notes_on_shared(selection, self._model.records, self._model.files))
        return self._model.select(selection)

    def _asked(self, filters: Mapping[str, Any]) -> Counters:
        return self._selected(filters).of_program()

    def select(self, **filters: Any) -> Self:
        """The records that pass every filter: ``modules``, ``files`` and ``ranks``.

        They mean what they do in :func:`read_darshan`, and hold for the trace too.
        """
        return self._with_model(self._selected(filters))

    def totals(self, *, by: By = "module", op: Names = None, **filters: Any) -> pd.DataFrame:
        """Totals by any of "module", "file", "mount", "file_system", "rank", "op" and "source".

        The columns are ``files``, the common ones, and their sums ``requests``, ``bytes`` and
        ``time``. Times are those of all ranks added up. By "op" there are only these three, in
        rows for "read", "write" and "metadata", whose requests are the opens. `op` keeps some of
        those rows. The counters know neither "host" nor "ost", so totals by those are the trace's.

        >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
        >>> log.totals(by="op", modules="POSIX").op.tolist()
        ['read', 'write', 'metadata']
        """
        if {"host", "ost", "thread"} & set(listed(by)):
            chosen = self._with_model(self._model.select(Selection.of(filters)))
            return chosen.trace.totals(by=by, op=op)
        return frame(totals(self._asked(filters), by, op))

    def sizes(self, *, by: By = "op", op: Names = None, **filters: Any) -> pd.DataFrame:
        """The ``requests`` in each of Darshan's classes of ``size`` that occurs.

        A class includes its upper edge. STDIO has no classes.
        """
        import pandas as pd

        table = frame(sizes(self._asked(filters), by, op))
        table["size"] = pd.Categorical.from_codes(table["size"], SIZE_NAMES, ordered=True)
        return table

    def performance(self, **filters: Any) -> pd.DataFrame:
        """A row for each log and module, with the estimate of ``darshan-parser --perf``.

        ``time_by_slowest`` is ``unique_time``, which the ``slowest_rank`` spent on records of its
        own, plus ``shared_time``, the slowest rank's in each shared record. ``bandwidth`` is the
        bytes for each of those seconds. ``io_share`` is the module's share of ranks times run
        time. Where it is ``partial``, bytes and times are lower bounds.
        """
        return frame(performance(self._selected(filters)))

    def job_stats(
        self,
        *,
        module: str = "POSIX",
        order_by: str = "total_bytes",
        limit: int | None = None,
        include_names: Patterns = None,
        exclude_names: Patterns = None,
    ) -> pd.DataFrame:
        """The table of PyDarshan's ``job_stats``: a row for each log that has the module.

        The largest by `order_by` come first. The names are regular expressions, which are
        searched for in each file's name. ``perf_by_slowest`` is in bytes a second.
        """
        return tables.job_stats(
            self._model,
            module=module,
            order_by=order_by,
            limit=limit,
            include=include_names,
            exclude=exclude_names,
        )

    def file_stats(
        self,
        *,
        module: str = "POSIX",
        order_by: str = "total_bytes",
        limit: int | None = None,
        include_names: Patterns = None,
        exclude_names: Patterns = None,
    ) -> pd.DataFrame:
        """The table of PyDarshan's ``file_stats``: a row for each file, over all jobs.

        The options are those of :meth:`job_stats`. ``perf_by_slowest`` is the file's bytes over its
        time, where PyDarshan adds up the jobs' rates.
        """
        return tables.file_stats(
            self._model,
            module=module,
            order_by=order_by,
            limit=limit,
            include=include_names,
            exclude=exclude_names,
        )

    def _for_one_module(self, filters: Mapping[str, Any]) -> tuple[Counters, str | None]:
        """The heat maps are a module of their own, which a choice of modules must not drop."""
        selection = Selection.of(filters)
        if selection.modules is not None and len(selection.modules) != 1:
            raise ValueError("choose one module: the layers repeat each other's bytes")
        module = selection.modules[0] if selection.modules else ""
        counters = self._model.select(replace(selection, modules=None)).of_program()
        return counters, TRACED.get(module, module) or None

    def heatmap(
        self,
        *,
        by: By = "rank",
        bins: int | None = None,
        op: Names = None,
        time: Span = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """Bytes moved: a column for each bin of time, and a row for each rank, or each "host".

        The bins are those of Darshan's HEATMAP module. With `bins` or `time`, or without that
        module, they come from the trace if it is whole, and else Darshan's bins are spread anew.
        ``attrs`` has ``"from"`` ("HEATMAP" or "DXT"), ``"module"`` and ``"bin_seconds"``. The
        module is POSIX, unless ``module=`` names another or POSIX moved under 1% of the bytes.

        >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
        >>> log.heatmap(module="MPI-IO", op="write").index.tolist()
        [0, 1, 2, 3]
        """
        from .heatmap import heatmap

        return heatmap(*self._for_one_module(filters), by, bins, Filter(op=op, time=time))

    def findings(
        self,
        *,
        small: int = 64 << 10,
        min_requests: int = 100,
        min_share: float = 0.1,
        min_seconds: float = 0.02,
        imbalance: float = 2.0,
        stripe_size: int | None = None,
        **filters: Any,
    ) -> Findings:
        """The faults that cost this job time, from its counters and its trace, the costliest first.

        The thresholds are those of :meth:`IOTrace.findings`.

        >>> found = hatchio.read_darshan(hatchio.examples.path("sim.darshan")).findings()
        >>> len(found), round(found.coverage, 2)
        (0, 0.99)
        """
        from .findings import findings

        limits = Thresholds(
            small=small,
            min_requests=min_requests,
            min_share=min_share,
            min_seconds=min_seconds,
            imbalance=imbalance,
            stripe_size=stripe_size,
        )
        return findings(self._asked(filters), limits, self._with_model)

    def plot(
        self,
        *,
        ax: Axes | None = None,
        kind: str | None = None,
        rows: str = "rank",
        color: str = "op",
        bins: int | None = None,
        op: Names = None,
        time: Span = None,
        **filters: Any,
    ) -> Axes:
        """Draw the timeline of the trace; without one the heat map; and without that the files.

        Parameters
        ----------
        kind : str
            "files" (when each was open, read and written), "cost" (seconds in each module),
            "operations" (calls of each kind), or any of :meth:`IOTrace.plot`. Of those, "heatmap",
            "bandwidth" and "sizes" need no trace, and "timeline" without one is "files".
        rows, color, bins, op, time
            As in :meth:`IOTrace.plot`.

        Examples
        --------
        >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
        >>> log.plot(kind="cost").get_ylabel()
        'module'
        """
        from .plots import Options, plot

        counters, module = self._for_one_module(filters)
        wanted = Filter(op=op, time=time)
        options = Options(
            kind=kind, module=module, rows=rows, color=color, bins=bins, wanted=wanted
        )
        return plot(counters, ax, options)

    def to_graphframe(self) -> GraphFrame:
        """Module, directory, file and op as a hierarchy, by rank, with time, bytes and requests."""
        from .hierarchy import graphframe

        return graphframe(self._model.of_program())

    def _summary(self) -> Summary:
        return summary_of(self._model)
