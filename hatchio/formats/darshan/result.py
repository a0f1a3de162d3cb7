"""The results of read_darshan and read_dxt, which offer one `Log` with different rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

from ...base.arrays import Array, corners
from ...base.errors import check_choice, warn
from ...table.frames import frame as to_frame
from ...table.result import Result
from ...table.selection import IOFilters, Names, Selection, listed, takes
from .model import Log

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...base.output import Path
    from ...graph.frame import GraphFrame
    from ...table.summary import Summary
    from .counters import Counters
    from .findings import Findings
    from .job import Job
    from .requests import Requests
    from .totals import By


class IOResult(Result[Log]):
    """The questions that both a log and a trace answer."""

    _model_type = Log

    def _asked(self, filters: Mapping[str, Any], *, over_time: bool = False) -> Log:
        """An answer `over_time` shows any span of time that is asked for, trace or no trace."""
        log = self._model.asked(Selection.of(filters))
        warn(self._model.notes_on(replace(log.question, time=None) if over_time else log.question))
        return log

    def _grouping(self, by: By, filters: Mapping[str, Any]) -> tuple[Counters | Requests, By]:
        """The rows that can be grouped so, and the keys. Labelled runs are never added up."""
        from .totals import evidence_for

        log = self._asked(filters)
        rows = evidence_for(log, by)
        warn([] if rows is log.evidence() else log.notes_on_untraced())
        return rows, ["source", *listed(by)] if log.has_several_runs else by

    def _totals(self, by: By, filters: Mapping[str, Any]) -> pd.DataFrame:
        from .totals import totals_of

        return to_frame(totals_of(*self._grouping(by, filters)))

    @property
    def job(self) -> Job:
        """What the log says about its job; among many logs, the one that started first."""
        return self._model.jobs.first

    @property
    def jobs(self) -> pd.DataFrame:
        """A row for each log: ``source``, the main fields of its :class:`Job`, and its I/O.

        A trace has its ``requests``. A log has ``files`` and the common columns, which count each
        byte once: they are those of STDIO and POSIX (with DFS or DAOS), or of the next layer up if
        POSIX saw under 1% of its bytes. Its times are those of STDIO and of the layer where the
        processes spent most: ``io_time`` adds them all up, ``io_share`` is that as a share of ranks
        times run time, and ``time_by_slowest`` and ``bandwidth`` are as in ``performance()``.
        """
        from .tables import jobs

        warn(self._model.notes_on_counters())
        return to_frame(jobs(self._model))

    @takes(IOFilters)
    def select(self, **filters: Unpack[IOFilters]) -> Self:
        """The rows that pass every given filter. For a log they hold for its trace too.

        Parameters
        ----------
        run : str
            The label of one of several runs.
        ranks, rank : int, or any collection of them
            A record that all ranks share has rank -1.
        time : (from, to)
            Keeps, unclipped, what overlaps this span. None leaves an end open. Counters cannot be
            cut, so a log then answers from its trace, or warns that it has none.
        module, modules : str, or a list of them
            Such as "POSIX", or "MPIIO", which may be spelled "MPI-IO".
        op : "read" or "write", and for a log "metadata"
        files : str, or a list of them
            Each is tried as it stands, and as a glob if no file has that name. A log's heat maps
            are not kept by file, so this leaves them out.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> len(trace.select(op="write", files="*/sim.log"))
        300
        """
        log = self._model.select(Selection.of(filters))
        warn([] if log is self._model else self._model.notes_on(log.selections[-1]))
        return self._with_model(log)

    @takes(IOFilters)
    def sizes(self, *, by: By = "op", **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """The ``requests`` in each of Darshan's classes of ``size`` that occurs.

        A class includes its upper edge. A trace also has the smallest size of each as ``at_least``,
        and the requests' ``bytes`` and ``time``. STDIO has no classes.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> trace.sizes(module="POSIX", op="write")[["size", "requests"]]
                     size  requests
        0         ≤ 100 B       300
        1  1 MiB to 4 MiB        24
        """
        import pandas as pd

        from .totals import SIZE_NAMES, sizes_of

        table = to_frame(sizes_of(*self._grouping(by, filters)))
        table["size"] = pd.Categorical.from_codes(table["size"], SIZE_NAMES, ordered=True)
        return table

    @takes(IOFilters)
    def heatmap(
        self, *, by: By = "rank", bins: int | None = None, **filters: Unpack[IOFilters]
    ) -> pd.DataFrame:
        """Bytes moved: a column for each bin of time, and a row for each rank, or each "host".

        A trace has 200 bins by default. A log has those of its HEATMAP module; with `bins` or
        `time`, or without that module, they come from the trace if it is whole, and else Darshan's
        bins are spread anew. Idle ranks have rows too, except in a selection of a trace. ``attrs``
        has ``"from"`` ("HEATMAP" or "DXT"), ``"module"`` and ``"bin_seconds"``.

        Examples
        --------
        >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
        >>> log.heatmap(module="MPIIO", op="write", bins=10).shape
        (4, 10)
        """
        from .flow import heatmap

        return heatmap(self._asked(filters, over_time=True), by, bins)

    @takes(IOFilters)
    def bandwidth(
        self, *, by: By = "op", bins: int = 200, **filters: Unpack[IOFilters]
    ) -> pd.DataFrame:
        """Bytes a second: a row for each bin of time, and a column for each value of `by`.

        It has the sources and the ``attrs`` of :meth:`heatmap`.
        """
        from .flow import bandwidth

        return bandwidth(self._asked(filters, over_time=True), by, bins)

    @takes(IOFilters)
    def findings(
        self,
        *,
        small: int = 64 << 10,
        min_requests: int = 100,
        min_share: float = 0.1,
        min_seconds: float = 0.02,
        imbalance: float = 2.0,
        stripe_size: int | None = None,
        **filters: Unpack[IOFilters],
    ) -> Findings:
        """The faults that cost this job time, the costliest first.

        A log has those of its counters and of its trace. A trace sees only reads and writes.

        Parameters
        ----------
        small : int
            Requests under so many bytes are small.
        min_requests : int
            How many small or random requests make a finding. A tenth of it applies to misaligned
            requests and shared stripes.
        min_share, min_seconds : float
            A finding must put at stake this share of the slowest process's I/O time, a tenth of
            that share of the job's run time, and this many seconds.
        imbalance : float
            How many times the median a rank's or an OST's time must be.
        stripe_size : int, optional
            For files whose Lustre layout the trace lacks.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> print(trace.findings())
        No findings.
        Examined 356 POSIX requests, ...
        """
        from .findings import Thresholds, findings

        limits = Thresholds(
            small=small,
            min_requests=min_requests,
            min_share=min_share,
            min_seconds=min_seconds,
            imbalance=imbalance,
            stripe_size=stripe_size,
        )
        return findings(self._asked(filters), limits, result_of)

    @takes(IOFilters)
    def plot(
        self,
        *,
        ax: Axes | None = None,
        kind: str | None = None,
        rows: str = "rank",
        color: str = "op",
        bins: int | None = None,
        **filters: Unpack[IOFilters],
    ) -> Axes:
        """Draw the timeline of the requests; without a trace the heat map, or else the files.

        Parameters
        ----------
        kind : str
            Of requests: "timeline"; "phases" (a timeline with the bursts marked); "offsets"
            (against time) or "spatial" (offsets against rank), best for one file; "osts". Of
            either: "bandwidth", "heatmap", "sizes". Of counters: "files" (when each was open, read
            and written), "cost" (seconds in each module), "operations" (calls of each kind).
        rows : "rank", "file" or "host"
        color : "op", "module", "file", "rank" or "size"
        bins : int
            Of time, for "bandwidth", "heatmap" and "osts".

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> ax = trace.plot(rows="file", color="size")
        >>> ax.get_ylabel()
        'file'
        """
        from .plots import plot

        log = self._asked(filters, over_time=kind != "sizes")
        return plot(log, ax=ax, kind=kind, rows=rows, color=color, bins=bins)

    @takes(IOFilters)
    def to_graphframe(self, **filters: Unpack[IOFilters]) -> GraphFrame:
        """Module, directory, file and op as a hierarchy, by rank, with time, bytes and requests.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> int(trace.to_graphframe().dataframe["requests"].sum())
        368
        """
        from .hierarchy import graphframe

        return graphframe(self._asked(filters))

    def _summary(self) -> Summary:
        from .summary import summarize

        return summarize(self._model)


class DarshanLog(IOResult):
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

    @property
    def _counters(self) -> Counters:
        assert self._model.counters is not None
        warn(self._model.notes_on_counters())
        return self._model.counters

    @property
    def counters(self) -> Mapping[str, pd.DataFrame]:
        """A DataFrame for each module, with a row for each record, in the log's order.

        The columns are ``rank``, ``id``, ``file`` and every counter under Darshan's name. "LUSTRE"
        has a row for each component of a layout. The numbers are not copied where pandas has
        copy-on-write.

        >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
        >>> list(log.counters["MPIIO"].columns[:4])
        ['rank', 'id', 'file', 'MPIIO_INDEP_OPENS']
        """
        from .frames import CounterFrames

        return CounterFrames(self._counters)

    @property
    def trace(self) -> IOTrace:
        """The DXT requests, which are read when first asked for.

        Raises
        ------
        OSError, FormatError
            If a log has gone or changed since its counters were read.
        """
        kept = vars(self._model)  # and not this object's attributes, which a pickle would hold
        if "trace" not in kept:
            kept["trace"] = IOTrace(Log.of(self._model.requests))
            warn(self._model.notes_of_trace())
        return kept["trace"]

    def to_pandas(self) -> pd.DataFrame:
        """The common columns as a DataFrame, which is yours to edit."""
        from .frames import common_frame

        return common_frame(self._counters)

    @takes(IOFilters)
    def totals(self, *, by: By = "module", **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """Totals by any of "module", "file", "mount", "file_system", "rank", "op" and "source".

        Among many jobs there are also "user", the uid, and "application": the base name of the
        program, or of an interpreter's script or module.

        The columns are ``files``, the common ones, and their sums ``requests``, ``bytes`` and
        ``time``. Times are those of all ranks added up. By "op" there are only these three, in
        rows for "read", "write" and "metadata", whose requests are the opens. The counters know
        no "host", "ost" or `time`, so totals by those are the trace's.

        >>> log = hatchio.read_darshan(hatchio.examples.path("sim.darshan"))
        >>> log.totals(by="op", modules="POSIX").op.tolist()
        ['read', 'write', 'metadata']
        """
        return self._totals(by, filters)

    @takes(IOFilters)
    def performance(self, **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """A row for each log and module, with the estimate of ``darshan-parser --perf``.

        ``time_by_slowest`` is ``unique_time``, which the ``slowest_rank`` spent on records of its
        own, plus ``shared_time``, the slowest rank's in each shared record. ``bandwidth`` is the
        bytes for each of those seconds. ``io_share`` is the module's share of ranks times run
        time. Where it is ``partial``, bytes and times are lower bounds.
        """
        from .performance import performance

        return to_frame(performance(self.select(**filters)._counters))

    def triage(self, *, processes: int | None = None, progress: bool = True) -> pd.DataFrame:
        """Which jobs need help: a row for each, with its top finding, and the worst first.

        The columns are the job's ``id``, ``user``, ``application`` and ``ranks``; the
        ``core_hours`` at stake, which are the finding's seconds times the ranks, and at most the
        job's own; the finding's ``kind`` and ``summary``; ``partial``, if the log lacks some of the
        I/O; ``source``; and ``error``, for a log that could not be read. Those come last.

        Each log is read again and judged whole and alone, as by ``read_darshan(path).findings()``.
        Many are shared among forked `processes`, by default one for each CPU.

        >>> hatchio.read_darshan(hatchio.examples.path("sim.darshan")).triage().ranks.tolist()
        [4]
        """
        from .triage import triage_of

        return triage_of(self._model, processes, progress)

    def job_stats(
        self,
        *,
        module: str = "POSIX",
        order_by: str = "total_bytes",
        limit: int | None = None,
        include_names: Names = None,
        exclude_names: Names = None,
    ) -> pd.DataFrame:
        """The table of PyDarshan's ``job_stats``: a row for each log that has the module.

        The largest by `order_by` come first. The names are regular expressions, which are
        searched for in each file's name. ``perf_by_slowest`` is in bytes a second.
        """
        from . import tables

        check_choice("order_by", order_by, tables.JOB_ORDERS)
        counters = self._counters
        chosen = tables.chosen_rows(counters, module, include_names, exclude_names)
        columns = tables.job_stats(self._model, counters, chosen, module)
        return to_frame(tables.ordered(columns, order_by, limit))

    def file_stats(
        self,
        *,
        module: str = "POSIX",
        order_by: str = "total_bytes",
        limit: int | None = None,
        include_names: Names = None,
        exclude_names: Names = None,
    ) -> pd.DataFrame:
        """The table of PyDarshan's ``file_stats``: a row for each file, over all jobs.

        The options are those of :meth:`job_stats`. ``perf_by_slowest`` is the file's bytes over its
        time, where PyDarshan adds up the jobs' rates.
        """
        from . import tables

        check_choice("order_by", order_by, tables.FILE_ORDERS)
        counters = self._counters
        chosen = tables.chosen_rows(counters, module, include_names, exclude_names)
        return to_frame(tables.ordered(tables.file_stats(counters, chosen), order_by, limit))


class IOTrace(IOResult):
    """I/O requests, one to a row.

    The columns are ``module``, ``op``, ``rank``, ``file``, ``host``, ``segment``, ``offset`` (-1
    where unknown), ``length``, ``start`` and ``end`` (seconds since ``origin``); ``thread`` where
    the log has it, and ``source`` for many logs.

    Each question takes the filters of :meth:`select`. POSIX and MPI-IO see the same bytes, so
    nothing adds them: a table of totals has a ``module`` column, and the other answers are about
    POSIX, unless ``module="MPIIO"`` or POSIX moved under 1% of the bytes that MPI-IO did. The
    writes of ``hatchio.tracing`` to its own files are rows, but no answer counts them unless
    ``files="*.regions"`` asks for them.
    """

    @classmethod
    def from_pandas(cls, frame: pd.DataFrame, *, origin: float | None = None) -> IOTrace:
        """A trace from a table such as :meth:`to_pandas` gives.

        It needs ``rank``, ``op``, ``length``, ``start`` and ``end``. A table holds neither the
        job nor the striping, so to keep those, index the trace with a mask instead. `origin` is by
        default the one that :meth:`to_parquet` stored, or 0.

        Examples
        --------
        >>> import pandas as pd
        >>> row = {"rank": 0, "op": "read", "length": 4096, "start": 0.5, "end": 2.0}
        >>> hatchio.IOTrace.from_pandas(pd.DataFrame([row])).duration
        1.5
        """
        from .tables import from_pandas

        return cls(Log.of(from_pandas(frame, origin)))

    @property
    def files(self) -> pd.DataFrame:
        """A row for each file that has requests here.

        The columns are ``path``, ``id``, ``mount``, ``file_system``, ``stripe_size`` and
        ``stripe_count`` (of the last component), ``osts``, and ``layout``: for each component,
        ``(start, end or None, stripe size, OSTs)``. There an OST that is not known is -1.
        """
        from .tables import files

        return to_frame(files(self._model.requests))

    @property
    def osts(self) -> pd.DataFrame:
        """The ``bytes`` that each POSIX ``request`` (a row number) moved on each Lustre ``ost``.

        Bytes whose OST the input does not name have no row.
        """
        requests = self._model.requests
        return to_frame(requests.storage.split_by_ost(requests.columns)._asdict())

    @property
    def duration(self) -> float:
        """Seconds from the start of the first request to the end of the last."""
        first, last = self._model.requests.span()
        return last - first

    @takes(IOFilters)
    def totals(self, *, by: By = "op", **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """Totals by "file", "mount", "file_system", "rank", "host", "module", "op" and "ost".

        The columns are ``requests``, ``bytes``, ``time`` (all durations added), ``busy`` (overlaps
        counted once) and ``bandwidth`` (bytes for each busy second). By "ost", a request's bytes
        and time are shared out over its OSTs, and one without a Lustre layout is left out.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> trace.totals(by="op")[["module", "op", "requests", "bytes"]]
          module     op  requests     bytes
        0  POSIX   read        32  16777216
        1  POSIX  write       324  50341248
        2  MPIIO  write        12  50331648
        """
        return self._totals(by, filters)

    @takes(IOFilters)
    def access(self, *, by: By = ("file", "op"), **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """How many requests are ``consecutive``, ``strided`` and ``random``.

        Each is judged against the one before it of the same process, file and op. The first, and
        those without an offset or without bytes, are ``unknown``.
        """
        from .patterns import access

        return to_frame(access(*self._grouping(by, filters)))  # type: ignore[arg-type]

    @takes(IOFilters)
    def ost_load(self, *, bins: int = 200, **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """Bytes moved: a row for each Lustre OST, and a column for each bin of time."""
        from .flow import ost_load

        return ost_load(self._asked(filters), bins).to_pandas()

    @takes(IOFilters)
    def phases(self, *, gap: float | None = None, **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """The bursts of I/O, each with the rank that was busy longest in it.

        A phase ends when no rank does I/O for more than `gap` seconds. By default that is 1% of
        the trace but at most 1 s, and at least the median request's duration.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> trace.phases()["requests"].tolist()
        [32, 8, 8, 8, 300]
        """
        from .patterns import phases

        return to_frame(phases(self._asked(filters).counted_requests, gap))

    @takes(IOFilters)
    def mpiio(self, *, by: By = "file", **filters: Unpack[IOFilters]) -> pd.DataFrame:
        """What MPI-IO calls did in POSIX. The filters choose the calls.

        `by` is "file" (with its ``aggregators``), "rank" or "call", each with ``amplification``,
        the bytes moved for each byte asked; or "request", for the ``call`` of each POSIX
        ``request`` as row numbers.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> trace.mpiio()["aggregators"].tolist()
        [(0, 1)]
        """
        from .patterns import mpiio

        requests = self._model.requests.uncached()
        return to_frame(mpiio(requests, requests.mask(self._asked(filters).question), by))

    @takes(IOFilters)
    def vertices(self, *, rows: str = "rank", **filters: Unpack[IOFilters]) -> Array:
        """An ``(n, 4, 2)`` array for a ``PolyCollection``: time across, and each row one high."""
        from .request_plots import lanes_of

        requests = self._asked(filters).requests
        lane = lanes_of(requests, rows).lane
        return corners(requests["start"], requests["end"], lane - 0.5, lane + 0.5)

    def to_chrome_trace(self, path: Path) -> None:
        """Write JSON for Perfetto and chrome://tracing."""
        from ...export.chrome import write_chrome
        from .events import events_of

        write_chrome(events_of(self._model.requests.uncached()), path)

    def to_pipit(self, path: Path) -> None:
        """Write CSV for Pipit's ``Trace.from_csv``."""
        from ...export.pipit import write_pipit
        from .events import events_of

        write_pipit(events_of(self._model.requests.uncached()), path)


def result_of(log: Log) -> DarshanLog | IOTrace:
    return IOTrace(log) if log.counters is None else DarshanLog(log)
