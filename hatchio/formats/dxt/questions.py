"""The questions that an IOTrace answers. hatchio.analysis does the work."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...base.arrays import Array, add_up
from .analysis import binning, collective, questions
from .filters import Filter
from .model import Requests

if TYPE_CHECKING:
    import pandas as pd

    from .analysis.findings import Finding
    from .result import IOTrace


class Questions:
    """Each method takes the filters of :meth:`IOTrace.select`.

    POSIX and MPI-IO see the same bytes, so nothing adds them. A table of totals has a ``module``
    column. The other answers are about POSIX, unless ``module="MPIIO"`` or POSIX moved under 1% of
    the bytes that MPI-IO did.
    """

    def _asked(self: Any, filters: dict[str, Any]) -> Requests:
        return self._filtered(Filter.of(filters))._requests()

    def _of_one_module(self: Any, filters: dict[str, Any]) -> IOTrace:
        wanted = Filter.of(filters)
        if wanted.modules == 3:
            if filters.get("module") is not None:
                raise ValueError("choose one module: POSIX and MPI-IO see the same bytes")
            module = self.columns["module"]
            posix, mpiio = add_up(module, self.columns["length"], 2) if module.any() else (1, 0)
            wanted.modules = 2 if module.all() or 100 * posix < mpiio else 1
        return self._filtered(wanted)

    def _binned(self: Any, bins: int, filters: dict[str, Any]) -> tuple[Requests, Array]:
        """The axis is the whole job's, whichever module or rank is asked about."""
        edges = binning.edges_for(self._job_span(), Filter.of(filters).time, bins)
        return self._of_one_module(filters)._requests(), edges

    def totals(self, *, by: str | Sequence[str] = "op", **filters: Any) -> pd.DataFrame:
        """Totals by any of "file", "rank", "host", "module" and "op".

        The columns are ``requests``, ``bytes``, ``time`` (all durations added), ``busy`` (overlaps
        counted once) and ``bandwidth`` (bytes for each busy second).
        """
        return questions.frame(questions.totals(self._asked(filters), by))

    def sizes(self, *, by: str | Sequence[str] = "op", **filters: Any) -> pd.DataFrame:
        """``requests``, ``bytes`` and ``time`` for each class of request size that occurs."""
        return questions.sizes(self._asked(filters), by)

    def access(self, *, by: str | Sequence[str] = ("file", "op"), **filters: Any) -> pd.DataFrame:
        """How many requests are ``consecutive``, ``strided`` and ``random``.

        Each is judged against the one before it of the same process, file and op. The first, and
        those without an offset or without bytes, are ``unknown``.
        """
        return questions.access(self._asked(filters), by)

    def bandwidth(self, *, by: str = "op", bins: int = 200, **filters: Any) -> pd.DataFrame:
        """Bytes a second: a row for each bin of time, and a column for each value of `by`.

        ``attrs["bin_seconds"]`` is a bin's width.
        """
        requests, edges = self._binned(bins, filters)
        if by == "module":
            requests = self._asked(filters)
        return binning.bandwidth(requests, by, edges)

    def heatmap(self, *, bins: int = 200, **filters: Any) -> pd.DataFrame:
        """Bytes moved: a row for each rank, and a column for each bin of time."""
        return binning.heatmap(*self._binned(bins, filters))

    def ost_load(self, *, bins: int = 200, **filters: Any) -> pd.DataFrame:
        """Bytes moved: a row for each Lustre OST, and a column for each bin of time."""
        return binning.ost_load(*self._binned(bins, filters))

    def phases(self, *, gap: float | None = None, **filters: Any) -> pd.DataFrame:
        """The bursts of I/O, each with the rank that was busy longest in it.

        A phase ends when no rank does I/O for more than `gap` seconds. By default that is 1% of
        the trace but at most 1 s, and at least the median request's duration.
        """
        return questions.phases(self._of_one_module(filters)._requests(), gap)

    def mpiio(self: Any, *, by: str = "file", **filters: Any) -> pd.DataFrame:
        """What MPI-IO calls did in POSIX. The filters choose the calls.

        `by` is "file" (with its ``aggregators``), "rank" or "call", each with ``amplification``,
        the bytes moved for each byte asked; or "request", for the ``call`` of each POSIX
        ``request`` as row numbers.
        """
        return collective.mpiio(self._requests(), self._mask(Filter.of(filters)), by)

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
    ) -> list[Finding]:
        """The faults that cost this job time, the costliest first.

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
        """
        from .analysis import faults, findings

        trace = self._of_one_module(filters)
        limits = faults.Thresholds(
            small, min_requests, min_share, min_seconds, imbalance, stripe_size
        )
        # The job's size and length say nothing about a part that the user has picked.
        job = None if trace._is_selection or len(trace._jobs) > 1 else trace.job
        ranks, run_time = (job.ranks or 0, job.run_time or 0.0) if job else (0, 0.0)
        return findings.find(trace, trace._requests(), limits, ranks, run_time)
