"""The requests of a trace, with their jobs and the storage that they went to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ...base.arrays import Array, add_up, group, run_starts, unsort
from ...base.caching import cached
from ...base.storing import State, fields_in
from ...table.model import Model
from ..darshan.job import Job
from ..darshan.own import recorder_files
from .filters import BOTH, MPIIO, POSIX, WRITE, Filter
from .landmarks import landmarks
from .storage import OstParts, Storage


@dataclass(eq=False, kw_only=True)
class Requests(Model):
    """The columns of an IOTrace.

    What is cached here is as long as the columns, so a question works on the object that
    `filtered` returns, and the cache goes with it.
    """

    jobs: Sequence[Job]
    sources: list[str] = field(default_factory=list)  # the name of each job's input
    storage: Storage = field(default_factory=Storage)
    is_selection: bool = False  # the user has left out some of the job's requests
    is_partial: bool = False  # the input has
    whole: Requests | None = None  # what rows were taken from, which has the clock's evidence

    def state(self) -> State:
        return {
            "table": self.table.state(),
            "origin": self.origin,
            "is_labelled": self.is_labelled,
            "jobs": list(self.jobs),
            "sources": self.sources,
            "storage": self.storage.state(),
            "is_selection": self.is_selection,
            "is_partial": self.is_partial,
            "whole": None if self.whole is None else self.whole.for_clock().state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            **fields_in(state, Model),
            jobs=state["jobs"],
            sources=state["sources"],
            storage=Storage.from_state(state["storage"]),
            is_selection=state["is_selection"],
            is_partial=state["is_partial"],
            whole=cls.from_state(state["whole"]) if state.get("whole") else None,
        )

    @property
    def job(self) -> Job:
        """The one that started first."""
        return min(self.jobs, key=lambda job: np.inf if job.start is None else job.start)

    @cached
    def seconds(self) -> Array:
        seconds = self["end"] - self["start"]
        return np.maximum(seconds, 0, out=seconds)

    @cached
    def moved(self) -> Array:
        """The lengths to add up: 0 for one that wrapped around, whose true size is not known."""
        length = self["length"]
        return np.maximum(length, 0) if length.min(initial=0) < 0 else length

    @property
    def log(self) -> Array:
        """The number of each request's log."""
        return self["source"] if "source" in self.columns else np.zeros(len(self), np.int8)

    @property
    def layer(self) -> str:
        """For requests of one module: its name, as the counters have it."""
        return "MPI-IO" if self["module"][:1].any() else "POSIX"

    @property
    def process_keys(self) -> list[str]:
        """Each log of a program without MPI calls itself rank 0, so a process has a log too."""
        return ["source", "rank"] if "source" in self.columns else ["rank"]

    @cached
    def _processes(self) -> tuple[Array, Array]:
        return group(*(self[key] for key in self.process_keys))

    @property
    def process(self) -> Array:
        """Each request's process, numbered from 0."""
        return self._processes[0]

    @property
    def process_count(self) -> int:
        return len(self._processes[1])

    @cached
    def levels(self) -> dict[str, Array]:
        """The source and rank of each process."""
        return self.values(self.process_keys, self._processes[1])

    def values(self, keys: list[str], rows: Array) -> dict[str, Array]:
        return self.table.values(keys, rows)

    def used(self, name: str) -> Array:
        """The values that occur in a column, sorted."""
        column = self[name]
        return np.unique(column[run_starts(column)])

    def stripes(self) -> tuple[Array, Array] | None:
        """The stripe size and count at each request, or 0; None if no file has a layout."""
        return self.storage.stripes(self.columns)

    def ost_parts(self) -> Iterator[OstParts]:
        """The request, OST and bytes of each part of each request, in batches."""
        return self.storage.parts_in_batches(self.columns)

    def span(self) -> tuple[float, float]:
        if len(self) == 0:
            return 0.0, 0.0
        return float(self["start"].min()), float(max(self["end"].max(), self["start"].max()))

    def job_span(self) -> tuple[float, float]:
        """From the job's start to its end, and further if requests lie outside that."""
        first, last = self.span()
        ends = [job.end - self.origin for job in self.jobs if job.end is not None]
        if self.is_selection or not ends:
            return first, last
        return min(first, 0.0), max(last, *ends)

    def cohorts(self) -> Array:
        """For each log, a number that it shares with those whose jobs overlap it in time."""
        times = [(job.start, job.end) for job in self.jobs]
        if any(None in each for each in times):
            return np.zeros(len(times), np.int32)
        start, end = np.array(times).T
        order = np.argsort(start)
        apart = start[order][1:] > np.maximum.accumulate(end[order])[:-1] + 1
        return unsort(order, np.cumsum(np.append(False, apart), dtype=np.int32))

    def take(self, rows: Array) -> Self:
        table = self.table.take(rows)
        is_selection = self.is_selection or len(table) != len(self)
        whole = self.whole
        if whole is None and not self.is_selection:
            whole = replace(self)  # without its cache
        storage = self.storage.take(rows)
        return replace(self, table=table, storage=storage, is_selection=is_selection, whole=whole)

    def own_writes(self) -> Array | None:
        """A mask of the writes that hatchio.tracing made to its own files, if it has such files."""
        is_own = recorder_files(self.table.labels["file"].names)
        return is_own[self["file"]] & (self["op"] == WRITE) if is_own.any() else None

    def landmarks(self) -> Array:
        """The rows of the program's requests that its clock is fitted to, by process and start."""
        own = self.own_writes()
        process = self.process if own is None else np.where(own, np.int32(-1), self.process)
        return landmarks(process, self["start"], self["end"], self.process_count)

    def for_clock(self) -> Self:
        """So few of the rows as give the same clock."""
        own = self.own_writes()
        kept = np.zeros(len(self), bool) if own is None else own
        kept[replace(self).landmarks()] = True
        return replace(self, table=self.table.take(kept), storage=Storage())

    def mask(self, wanted: Filter) -> Array | None:
        return wanted.mask(self.columns, lambda: self.table.labels["file"].names)

    def selected(self, wanted: Filter) -> Self:
        """All rows that pass, for a result that a user gets."""
        return self._masked(self.mask(wanted), wanted)

    def filtered(self, wanted: Filter | None = None) -> Self:
        """The rows that a question is about: not the recorder's own writes, unless it names files.

        Without a filter it is all rows.
        """
        if wanted is None:
            return replace(self)
        mask = self.mask(wanted)
        if wanted.files is None and (own := self.own_writes()) is not None:
            mask = ~own if mask is None else mask & ~own
        return self._masked(mask, wanted)

    def _masked(self, mask: Array | None, wanted: Filter) -> Self:
        """Always a new object. One module of a job is still the job, and no selection."""
        if mask is None or mask.all():
            return replace(self)
        return replace(self.take(mask), is_selection=self.is_selection or wanted.picks)

    def of_one_module(self, wanted: Filter) -> Self:
        """Of the module asked for. Else of POSIX, unless it moved under 1% of MPI-IO's bytes."""
        if wanted.modules != BOTH:
            return self.filtered(wanted)
        if wanted.names_modules:
            raise ValueError("choose one module: POSIX and MPI-IO see the same bytes")
        module = POSIX
        if self["module"].any():
            posix, mpiio = add_up(self["module"], self.moved, 2)
            if self["module"].all() or 100 * posix < mpiio:
                module = MPIIO
        return self.filtered(wanted.of_module(module))
