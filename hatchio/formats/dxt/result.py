"""The result of read_dxt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from ...base.arrays import Array, corners
from ...base.output import Path
from ...table.frames import frame as to_frame
from ...table.result import Result
from ...table.selection import Ranks, Span, either
from ...table.summary import Summary
from ..darshan.job import Job
from . import tables
from .analysis import binning, collective, questions
from .analysis.verdicts import Thresholds
from .filters import Files, Filter, Names
from .model import Requests
from .summary import summarize

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from .findings import Findings


class IOTrace(Result[Requests]):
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

    _model_type = Requests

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
        return cls(tables.from_pandas(frame, origin))

    @property
    def job(self) -> Job:
        """What the log says about its job; among many logs, the one that started first."""
        return self._model.job

    @property
    def jobs(self) -> pd.DataFrame:
        """A row for each log: ``source``, the main fields of its job, and its ``requests`` here."""
        return tables.jobs(self._model)

    @property
    def files(self) -> pd.DataFrame:
        """A row for each file that has requests here.

        The columns are ``path``, ``id``, ``mount``, ``file_system``, ``stripe_size`` and
        ``stripe_count`` (of the last component), ``osts``, and ``layout``: for each component,
        ``(start, end or None, stripe size, OSTs)``. There an OST that is not known is -1.
        """
        return tables.files(self._model)

    @property
    def osts(self) -> pd.DataFrame:
        """The ``bytes`` that each POSIX ``request`` (a row number) moved on each Lustre ``ost``.

        Bytes whose OST the input does not name have no row.
        """
        return tables.osts(self._model)

    @property
    def duration(self) -> float:
        """Seconds from the start of the first request to the end of the last."""
        first, last = self._model.span()
        return last - first

    def _asked(self, filters: dict[str, Any]) -> Requests:
        return self._model.filtered(Filter.of(filters))

    def select(
        self,
        *,
        module: Names = None,
        op: Names = None,
        ranks: Ranks = None,
        files: Files = None,
        time: Span = None,
        rank: Ranks = None,
    ) -> Self:
        """The requests that pass every given filter.

        Parameters
        ----------
        module : "POSIX" or "MPIIO"
        op : "read" or "write"
        ranks, rank : int, or any collection of them
        files : str, or a list of them
            Each is tried as it stands, and as a glob if no file has that name.
        time : (from, to)
            Keeps, unclipped, what overlaps this span. None leaves an end open.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> len(trace.select(op="write", files="*/sim.log"))
        300
        """
        wanted = Filter(module, op, either(rank, ranks), files, time)
        return self._with_model(self._model.selected(wanted))

    def totals(self, *, by: str | Sequence[str] = "op", **filters: Any) -> pd.DataFrame:
        """Totals by any of "file", "rank", "host", "module", "op" and "ost".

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
        return to_frame(questions.totals(self._asked(filters), by))

    def sizes(self, *, by: str | Sequence[str] = "op", **filters: Any) -> pd.DataFrame:
        """``requests``, ``bytes`` and ``time`` for each class of request size that occurs.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> trace.sizes(module="POSIX", op="write")[["size", "requests"]]
                     size  requests
        0         < 256 B       300
        1  1 MiB to 4 MiB        24
        """
        return questions.sizes(self._asked(filters), by)

    def access(self, *, by: str | Sequence[str] = ("file", "op"), **filters: Any) -> pd.DataFrame:
        """How many requests are ``consecutive``, ``strided`` and ``random``.

        Each is judged against the one before it of the same process, file and op. The first, and
        those without an offset or without bytes, are ``unknown``.
        """
        return questions.access(self._asked(filters), by)

    def bandwidth(
        self, *, by: str | Sequence[str] = "op", bins: int = 200, **filters: Any
    ) -> pd.DataFrame:
        """Bytes a second: a row for each bin of time, and a column for each value of `by`.

        ``attrs["bin_seconds"]`` is a bin's width.
        """
        wanted = Filter.of(filters)
        edges = binning.edges_for(self._model, wanted, bins)
        return binning.bandwidth(self._model, wanted, by, edges)

    def heatmap(
        self, *, by: str | Sequence[str] = "rank", bins: int = 200, **filters: Any
    ) -> pd.DataFrame:
        """Bytes moved: a column for each bin of time, and a row for each rank, or each "host".

        The job's idle ranks have rows too, unless this trace is a selection.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> trace.heatmap(bins=10).shape
        (4, 10)
        """
        wanted = Filter.of(filters)
        edges = binning.edges_for(self._model, wanted, bins)
        return binning.heat_by(self._model, wanted, by, edges)

    def ost_load(self, *, bins: int = 200, **filters: Any) -> pd.DataFrame:
        """Bytes moved: a row for each Lustre OST, and a column for each bin of time."""
        wanted = Filter.of(filters)
        edges = binning.edges_for(self._model, wanted, bins)
        return binning.ost_load(self._model.of_one_module(wanted), edges)

    def phases(self, *, gap: float | None = None, **filters: Any) -> pd.DataFrame:
        """The bursts of I/O, each with the rank that was busy longest in it.

        A phase ends when no rank does I/O for more than `gap` seconds. By default that is 1% of
        the trace but at most 1 s, and at least the median request's duration.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> trace.phases()["requests"].tolist()
        [32, 8, 8, 8, 300]
        """
        return questions.phases(self._model.of_one_module(Filter.of(filters)), gap)

    def mpiio(self, *, by: str | Sequence[str] = "file", **filters: Any) -> pd.DataFrame:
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
        requests = self._model.filtered()
        return collective.mpiio(requests, requests.mask(Filter.of(filters)), by)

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
        """The faults that cost this job time, the costliest first.

        A trace has only reads and writes. :meth:`DarshanLog.findings` sees opens and STDIO too.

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
        from .findings import trace_findings

        limits = Thresholds(
            small=small,
            min_requests=min_requests,
            min_share=min_share,
            min_seconds=min_seconds,
            imbalance=imbalance,
            stripe_size=stripe_size,
        )
        return trace_findings(self._model, Filter.of(filters), limits, self._with_model)

    def vertices(self, *, rows: str = "rank", **filters: Any) -> Array:
        """An ``(n, 4, 2)`` array for a ``PolyCollection``: time across, and each row one high."""
        from .plots import lanes_of

        requests = self._asked(filters)
        lane = lanes_of(requests, rows).lane
        return corners(requests["start"], requests["end"], lane - 0.5, lane + 0.5)

    def plot(
        self,
        *,
        ax: Axes | None = None,
        kind: str = "timeline",
        rows: str = "rank",
        color: str = "op",
        bins: int = 200,
        **filters: Any,
    ) -> Axes:
        """Draw the requests that pass the filters of :meth:`select`.

        Parameters
        ----------
        kind : str
            "timeline"; "phases" (a timeline with :meth:`phases` marked); "offsets" (against
            time) or "spatial" (offsets against rank), best for one file; "bandwidth"; "heatmap";
            "osts"; "sizes".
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

        wanted = Filter.of(filters)
        return plot(self._model, ax=ax, kind=kind, rows=rows, color=color, bins=bins, wanted=wanted)

    def to_graphframe(self) -> GraphFrame:
        """Module, directory, file and op as a hierarchy, by rank, with time, bytes and requests.

        Examples
        --------
        >>> trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
        >>> int(trace.to_graphframe().dataframe["requests"].sum())
        368
        """
        from .hierarchy import graphframe

        return graphframe(self._asked({}))

    def to_chrome_trace(self, path: Path) -> None:
        """Write JSON for Perfetto and chrome://tracing."""
        from ...export.chrome import write_chrome
        from .events import events_of

        write_chrome(events_of(self._model.filtered()), path)

    def to_pipit(self, path: Path) -> None:
        """Write CSV for Pipit's ``Trace.from_csv``."""
        from ...export.pipit import write_pipit
        from .events import events_of

        write_pipit(events_of(self._model.filtered()), path)

    def _summary(self) -> Summary:
        return summarize(self._model.filtered())
