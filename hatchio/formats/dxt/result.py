"""The result of read_dxt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...base.arrays import Array, add_up, corners, run_starts, unsort
from ...base.output import Path
from ...base.text import moment, plural, seconds, size
from ...table import frames
from ...table.labels import Labels
from ...table.result import Selectable, Table
from ...table.summary import Summary
from ..darshan.job import Job
from .filters import MODULES, OPS, Files, Filter, Names, Ranks, Span, code_of
from .model import Requests
from .questions import Questions
from .storage import Storage

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame

_JOB_COLUMNS = ("id", "command", "ranks", "start", "end", "run_time", "uid", "version", "partial")


class IOTrace(Questions, Selectable):
    """I/O requests, one to a row.

    The columns are ``module``, ``op``, ``rank``, ``file``, ``host``, ``segment``, ``offset`` (-1
    where unknown), ``length``, ``start`` and ``end`` (seconds since ``origin``); ``thread`` where
    the log has it, and ``source`` for many logs.
    """

    __module__ = "hatchio"

    def __init__(
        self,
        table: Table,
        origin: float,
        warnings: list[str],
        jobs: list[Job],
        sources: list[str],
        storage: Storage,
    ) -> None:
        super().__init__(table, origin, warnings)
        self._jobs, self._sources, self._storage = jobs, sources, storage
        self._is_selection = False
        self._is_partial = any(set(job.partial) - {"LUSTRE"} for job in jobs)

    @classmethod
    def from_pandas(cls, frame: pd.DataFrame, *, origin: float | None = None) -> IOTrace:
        """A trace from a table such as :meth:`to_pandas` gives.

        It needs ``rank``, ``op``, ``length``, ``start`` and ``end``. A table holds neither the
        job nor the striping, so to keep those, index the trace with a mask instead. `origin` is by
        default the one that :meth:`to_parquet` stored, or 0.
        """
        frames.need(frame, ("rank", "op", "length", "start", "end"))
        columns, labels = {}, {"module": Labels.fixed(MODULES), "op": Labels.fixed(OPS)}
        for name, choices in (("module", MODULES), ("op", OPS)):
            codes, given = Labels.of_column(frame, name, choices[0])
            columns[name] = np.array(
                [code_of(name, each, choices) for each in given.names], np.int8
            )[codes]
        columns["rank"] = frames.integers(frame, "rank", np.int32, least=-1)
        for name in ("file", "host"):
            columns[name], labels[name] = Labels.of_column(frame, name, "(unknown)")
        columns["segment"] = frames.integers(frame, "segment", np.int32)
        columns["offset"] = frames.integers(frame, "offset", np.int64, default=-1)
        columns["length"] = frames.integers(frame, "length", np.int64)
        columns["start"], columns["end"] = frames.times(frame, "start"), frames.times(frame, "end")
        if "thread" in frame.columns:
            columns["thread"] = frames.integers(frame, "thread", np.uint64)
        sources = ["<DataFrame>"]
        if "source" in frame.columns:
            columns["source"], given = Labels.of_column(frame, "source", "")
            sources, labels["source"] = given.names, Labels.fixed(given.names)
        origin = frame.attrs.get("origin", 0.0) if origin is None else origin
        return cls(
            Table(columns, labels), origin, [], [Job()] * max(len(sources), 1), sources, Storage()
        )

    @property
    def job(self) -> Job:
        """What the log says about its job; among many logs, the one that started first."""
        return min(self._jobs, key=lambda job: np.inf if job.start is None else job.start)

    @property
    def jobs(self) -> pd.DataFrame:
        """A row for each log: ``source``, the main fields of its job, and its ``requests`` here."""
        import pandas as pd

        jobs = self._jobs[: len(self._sources)]
        source = self.columns.get("source")
        columns: dict[str, Any] = {"source": self._sources}
        columns |= {name: [getattr(job, name) for job in jobs] for name in _JOB_COLUMNS}
        columns["requests"] = [len(self)] if source is None else add_up(source, None, len(jobs))
        return pd.DataFrame(columns)

    def _used(self, name: str) -> Array:
        column = self.columns[name]
        return np.unique(column[run_starts(column)])

    @property
    def files(self) -> pd.DataFrame:
        """A row for each file that has requests here.

        The columns are ``path``, ``id``, ``mount``, ``file_system``, ``stripe_size`` and
        ``stripe_count`` (of the last component), ``osts``, and ``layout``: for each component,
        ``(start, end or None, stripe size, OSTs)``.
        """
        return self._storage.file_table(
            self._table.labels["file"], self._used("file").tolist(), self._jobs
        )

    @property
    def osts(self) -> pd.DataFrame:
        """The ``bytes`` that each POSIX ``request`` (a row number) moved on each Lustre ``ost``."""
        if "osts" not in self._cache:
            parts = self._storage.split_by_ost(self.columns)
            self._cache["osts"] = Table(dict(zip(("request", "ost", "bytes"), parts)), {})
        return self._cache["osts"].to_pandas()

    @property
    def duration(self) -> float:
        """Seconds from the start of the first request to the end of the last."""
        first, last = self._requests().span()
        return last - first

    def _job_span(self) -> tuple[float, float]:
        """From the job's start to its end, and further if requests lie outside that."""
        first, last = self._requests().span()
        ends = [job.end - self.origin for job in self._jobs if job.end is not None]
        if self._is_selection or not ends:
            return first, last
        return min(first, 0.0), max(last, *ends)

    def _cohorts(self) -> Array:
        """For each log, a number that it shares with those whose jobs overlap it in time."""
        times = [(job.start, job.end) for job in self._jobs]
        if any(None in each for each in times):
            return np.zeros(len(times), np.int32)
        start, end = np.array(times).T
        order = np.argsort(start)
        apart = start[order][1:] > np.maximum.accumulate(end[order])[:-1] + 1
        return unsort(order, np.cumsum(np.append(False, apart), dtype=np.int32))

    def _requests(self) -> Requests:
        columns, storage = self.columns, self._storage
        return Requests(
            columns,
            self.categories,
            lambda: storage.stripes(columns),
            lambda: storage.parts_in_batches(columns),
        )

    def _take(self, rows: Array) -> Self:
        taken = super()._take(rows)
        taken._storage = self._storage.take(rows)
        taken._is_selection |= len(taken) != len(self)
        return taken

    def _mask(self, wanted: Filter) -> Array | None:
        return wanted.mask(self.columns, lambda: self._table.labels["file"].names)

    def _filtered(self, wanted: Filter) -> Self:
        """This very trace if the filter drops nothing. One module of a job is still the job."""
        mask = self._mask(wanted)
        if mask is None or mask.all():
            return self
        taken = self._take(mask)
        taken._is_selection = self._is_selection or wanted.picks
        return taken

    def select(
        self,
        *,
        module: Names = None,
        op: Names = None,
        ranks: Ranks = None,
        files: Files = None,
        time: Span = None,
    ) -> Self:
        """The requests that pass every given filter.

        Parameters
        ----------
        module : "POSIX" or "MPIIO"
        op : "read" or "write"
        ranks : int, or any collection of them
        files : str, or a list of them
            Each is tried as it stands, and as a glob if no file has that name.
        time : (from, to)
            Keeps, unclipped, what overlaps this span. None leaves an end open.
        """
        return self._filtered(Filter(module, op, ranks, files, time))._twin()

    def vertices(self, *, rows: str = "rank", **filters: Any) -> Array:
        """An ``(n, 4, 2)`` array for a ``PolyCollection``: time across, and each row one high."""
        from .plots import lanes_of

        trace = self._filtered(Filter.of(filters))
        lane = lanes_of(trace, rows).lane
        return corners(trace.columns["start"], trace.columns["end"], lane - 0.5, lane + 0.5)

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
        """
        from .plots import plot

        return plot(self, ax, kind, rows, color, bins, filters)

    def to_graphframe(self) -> GraphFrame:
        """Module, directory, file and op as a hierarchy, by rank, with time, bytes and requests."""
        from .hierarchy import graphframe

        return graphframe(self._requests(), {"origin": self.origin, "job": self.job.id})

    def to_chrome_trace(self, path: Path) -> None:
        """Write JSON for Perfetto and chrome://tracing."""
        from ...export import events

        events.write_chrome(events.of_requests(self._requests()), path)

    def to_pipit(self, path: Path) -> None:
        """Write CSV for Pipit's ``Trace.from_csv``."""
        from ...export import events

        events.write_pipit(events.of_requests(self._requests()), path)

    def _summary(self) -> Summary:
        requests, job = self._requests(), self.job
        counts = [
            (len(self), "request"),
            (requests.process_count, "process" if "source" in self.columns else "rank"),
            (len(self._used("file")), "file"),
        ]
        summary = Summary(
            "IOTrace: " + ", ".join(plural(*each) for each in counts), warnings=self.warnings
        )
        if len(self._jobs) > 1:
            summary.facts["logs"] = f"{len(self._jobs):,}"
        elif job.id is not None:
            summary.facts["job"] = (
                f"{job.id}, {plural(job.ranks or 0, 'rank')}, {seconds(job.run_time or np.nan)}"
            )
        if job.command:
            summary.facts["command"] = job.command
        if job.start is not None:
            summary.facts["started"] = moment(job.start)
        if len(self):
            summary.facts["I/O"] = "from {:.4f} s to {:.4f} s".format(*requests.span())
        kind = requests["module"] * np.int8(2) + requests["op"]
        totals: Sequence[Array] = [
            add_up(kind, each, 4) for each in (None, requests["length"], requests.seconds)
        ]
        summary.table = [["", "requests", "bytes", "time"]] + [
            [f"{MODULES[i // 2]} {OPS[i % 2]}", f"{count:,}", size(moved), seconds(time)]
            for i, (count, moved, time) in enumerate(zip(*totals))
            if count
        ]
        return summary
