"""The requests of a DXT trace, with the storage that they went to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from typing import Self

import numpy as np

from ...base.arrays import Array, add_up, order_within, run_starts, spans, unsort
from ...base.objects import cached, light_dataclass
from ...base.storing import NOT_STORED, State
from ...table.selection import Selection, all_of
from .evidence import Evidence
from .job import Jobs
from .modules import OPS, TRACED, TRACERS, WRITE
from .storage import OstParts, Storage

MOST_LANDMARKS = 600  # of one process
_EVEN, _PAUSES, _LONGEST = 300, 125, 50


def bits_of(names: Iterable[str] | None, known: tuple[str, ...]) -> int:
    """A bit for the code of each wanted module or op. A tracer stands for its module."""
    wanted = known if names is None else {TRACERS.get(name, name) for name in names}
    return sum(1 << code for code, name in enumerate(known) if name in wanted)


def _telling(start: Array, end: Array) -> Array:
    """Among many requests in order of time: an even sample, the edges of bursts, the longest."""
    even = np.linspace(0, len(start) - 1, _EVEN).astype(np.intp)
    before_pause = np.argpartition(start[1:] - end[:-1], -_PAUSES)[-_PAUSES:]
    longest = np.argpartition(end - start, -_LONGEST)[-_LONGEST:]
    return np.unique(np.concatenate([even, before_pause, before_pause + 1, longest]))


@light_dataclass(kw_only=True)
class Requests(Evidence):
    """A row for each request.

    What is cached here is as long as the columns, so a question works on an `uncached` twin, and
    the cache goes with that.
    """

    storage: Storage = field(default_factory=Storage)
    # What the rows were taken from, to which a clock is fitted.
    unfiltered: Requests | None = field(default=None, metadata=NOT_STORED)

    def state(self) -> State:
        unfiltered = None if self.unfiltered is None else self.unfiltered.for_clock().state()
        more = {"jobs": list(self.jobs), "sources": self.jobs.sources, "whole": unfiltered}
        return super().state() | more

    @classmethod
    def from_state(cls, state: State) -> Self:
        requests = super().from_state(state | {"jobs": Jobs.of(state["jobs"], state["sources"])})
        requests.unfiltered = cls.from_state(state["whole"]) if state.get("whole") else None
        return requests

    def uncached(self) -> Self:
        return replace(self)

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
    def layer(self) -> str:
        """For requests of one module: its name."""
        return TRACED[self["module"][0] if len(self) else 0]

    @property
    def process(self) -> Array:
        """Each request's process, numbered from 0."""
        return self.processes.of_row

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
        is_all = self.unfiltered is None and not self.is_selection
        return replace(
            self,
            table=table,
            storage=self.storage.take(rows),
            is_selection=self.is_selection or len(table) != len(self),
            unfiltered=self.uncached() if is_all else self.unfiltered,
        )

    def own_writes(self) -> Array | None:
        """A mask of the writes that hatchio.tracing made to its own files, if it has such files."""
        is_own = self.recorder_files()
        return is_own[self["file"]] & (self["op"] == WRITE) if is_own.any() else None

    def landmarks(self) -> Array:
        """A sample of the program's requests that fixes its clock: rows by process and start.

        Sampling the sample gives the same rows, so a pickle that holds only those fits alike.
        """
        own, start, end = self.own_writes(), self["start"], self["end"]
        process = self.process if own is None else np.where(own, np.int32(-1), self.process)
        order = order_within(process, start)
        counts = add_up(process, None, len(self.processes))
        firsts = np.cumsum(counts) - counts
        is_large = counts > MOST_LANDMARKS
        places = [spans(firsts[~is_large], counts[~is_large])]
        for first, count in zip(firsts[is_large].tolist(), counts[is_large].tolist()):
            rows = order[first : first + count]
            places.append(first + _telling(start[rows], end[rows]))
        return order[np.sort(np.concatenate(places))]

    def for_clock(self) -> Self:
        """So few of the rows as give the same clock."""
        own = self.own_writes()
        kept = np.zeros(len(self), bool) if own is None else own
        kept[self.uncached().landmarks()] = True
        return replace(self, table=self.table.take(kept), storage=Storage())

    def mask(self, selection: Selection) -> Array | None:
        tests = [selection.overlaps(self["start"], self["end"])]
        for name, wanted, known in (
            ("module", selection.modules, TRACED),
            ("op", selection.ops, OPS),
        ):
            if (bits := bits_of(wanted, known)) != 0b11:
                tests.append(self[name] == bits - 1)
        if selection.run is not None:
            tests.append(self.log == self.processes.code_of_run(selection.run))
        if selection.ranks is not None:
            tests.append(np.isin(self["rank"], selection.ranks))
        if selection.files is not None:
            tests.append(selection.wanted_files(self.table.labels["file"].names)[self["file"]])
        return all_of(*tests)

    def select(self, selection: Selection, *, without: Array | None = None) -> Self:
        """The rows that pass and that the mask `without` leaves, always in a new object."""
        mask = all_of(self.mask(selection), None if without is None else ~without)
        if mask is None or mask.all():
            return self.uncached()
        return replace(self.take(mask), is_selection=self.is_selection).marked_by(selection)
