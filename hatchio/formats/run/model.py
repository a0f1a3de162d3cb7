"""The processes of a run, and what they recorded."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from ...base.arrays import Array, group, largest
from ...base.errors import warn
from ...base.notes import Note
from ...base.objects import cached
from ...inputs.runs import why_absent
from ...table.model import Model
from ...table.result import Result, model_of
from ...table.selection import Selection
from ...table.table import Table
from ..darshan.evidence import Evidence
from ..darshan.notes import UNTRACED
from ..darshan.requests import Requests
from ..darshan.result import DarshanLog
from ..mprofile.model import Samples
from ..mprofile.result import MemoryProfile
from ..pstats.result import CallProfile
from ..regions.clock import Clock
from ..regions.model import Regions
from ..regions.result import RegionTrace
from ..stacks.model import Stacks
from ..stacks.result import StackProfile

SHARING = ("rank", "pid", "time", "shared")
_SHARED = Note(
    "the counters of a choice of ranks lack the files that all ranks share, since Darshan merges "
    "those. The trace has their requests",
    lost=True,
)
_UNCUT = Note("cProfile's profile has no time axis, and is of whole processes")
R = TypeVar("R", bound=Result[Any])


def _selected(part: R | None, selection: Selection) -> R | None:
    return None if part is None else type(part)(model_of(part).select(selection))


def peaks_of(memory: MemoryProfile | None, sampled: list[int], processes: int) -> Array:
    """The largest sample of each process, or NaN. `sampled` has the process of each run."""
    if memory is None:
        return np.full(processes, np.nan)
    row = np.array(sampled, np.intp)[memory.columns["run"]]
    return largest(row, memory.columns["mem"], processes)


@dataclass(eq=False, kw_only=True)
class Recorded(Model):
    """The table has a row for each process. A part is None if it was turned off, or is lost."""

    folder: str
    command: list[str]
    ranks: int  # 0 if the launcher did not say
    job: str
    recordings: list[str]  # those that were asked for
    stacks: StackProfile | None = None
    profile: CallProfile | None  # cProfile's
    memory: MemoryProfile | None
    regions: RegionTrace | None
    io: DarshanLog | None
    sharing: Table | None = None  # the columns `SHARING`: the MiB that a process shared at a time
    sampled: list[int] = field(default_factory=list)  # the row of each run of `memory`
    logged: dict[str, int] = field(default_factory=dict)  # the rank that named each log of `io`
    sources: list[list[str]] = field(default_factory=list)  # the files of each row
    commands: list[tuple[float, float]] = field(default_factory=list)  # each row's: CPU s, peak MiB
    cpu: list[float] = field(default_factory=list)  # the kernel's, of each rank with its children

    @property
    def process_keys(self) -> list[str]:
        """A child goes with its rank."""
        return ["rank"]

    def take(self, rows: Array) -> Self:
        """Some processes, with what they recorded."""
        rows = np.arange(len(self))[rows]
        place = np.full(len(self) + 1, -1)  # the last is for a run of `memory` without a row
        place[rows] = np.arange(len(rows))
        sources = self.sources or [[] for _ in range(len(self))]
        kept = {name for row in rows for name in sources[row]}
        dropped = {name for names in sources for name in names} - kept

        def of_rows(part: R | None, rank: Array | None = None) -> R | None:
            if part is None:
                return None
            processes = model_of(part).processes
            rank = processes.rank if rank is None else rank[processes.source]
            is_dropped = np.array([name in dropped for name in processes.sources], bool)
            chosen = np.isin(rank, self["rank"][rows]) & ~is_dropped[processes.source]
            return part[(chosen | (len(self) == len(rows) == 1))[processes.of_row]]

        stacks = self.stacks
        if stacks is not None:
            lane, firsts = model_of(stacks).lanes
            wanted = set(zip(self["rank"][rows], self["pid"][rows]))
            owners = zip(stacks.columns["rank"][firsts], stacks.columns["pid"][firsts])
            stacks = stacks[np.array([each in wanted for each in owners], bool)[lane]]
        io, notes = self.io, self.notes
        if io is not None and all(job.ranks == 1 for job in model_of(io).jobs):
            io = of_rows(io, np.array([self.logged[name] for name in model_of(io).jobs.sources]))
        elif io is not None:
            ranks = set(self["rank"][rows][self["parent"][rows] == 0].tolist())
            if ranks != set(self["rank"].tolist()):
                notes = [*notes, _SHARED] if (io.columns["rank"] < 0).any() else notes
                io = _selected(io, Selection.of({"ranks": ranks}))
        return replace(
            self,
            table=self.table.take(rows),
            notes=notes,
            stacks=stacks,
            profile=of_rows(self.profile),
            memory=of_rows(self.memory),
            regions=of_rows(self.regions),
            io=io,
            sampled=place[self.sampled].tolist(),
            sources=[sources[row] for row in rows],
            commands=[self.commands[row] for row in rows] if self.commands else [],
            cpu=self.cpu if len(rows) == len(self) else [],
        )

    def select(self, selection: Selection) -> Self:
        """A process without a recorded end counts as still running."""
        chosen = super().select(replace(selection, time=None))
        if selection.time is None:
            return chosen
        is_alive = selection.overlaps(chosen["start"], np.nan_to_num(chosen["end"], nan=np.inf))
        assert is_alive is not None
        chosen, (first, last) = chosen.take(is_alive), selection.time

        def since(origin: float) -> Selection:
            return Selection(time=(first + (self.origin - origin), last + (self.origin - origin)))

        io_origin = self.origin + chosen.io_shifts[-1]
        memory = _selected(chosen.memory, since(0.0))
        peak = peaks_of(memory, chosen.sampled, len(chosen))
        return replace(
            chosen,
            table=Table(chosen.table.columns | {"peak": peak}, chosen.table.labels),
            cpu=[],
            notes=chosen.notes if chosen.profile is None else [*chosen.notes, _UNCUT],
            stacks=_selected(chosen.stacks, since(self.origin)),
            memory=memory,
            regions=_selected(chosen.regions, since(self.origin)),
            io=None if chosen.io is None else _selected(chosen.io, since(io_origin)),
        )

    @cached
    def clock(self) -> Clock | None:
        """Darshan's clock against the run's. The recorder's writes tie them, also without marks."""
        regions, requests = self.region_calls, self.requests
        return None if regions is None or requests is None else Clock(regions, requests, None)

    @cached
    def io_shifts(self) -> Array:
        """For each row, the seconds that put Darshan's times on the run's clock.

        A process without requests has the median, and so has the row -1, which is for all ranks.
        """
        shifts = np.zeros(len(self) + 1)
        if (clock := self.clock) is not None and len(clock.requests):
            shifts[:] = median = np.median(clock.offsets)
            shifts[self._rows_of_processes(clock.requests)] = clock.offsets
            shifts[-1] = median
        return shifts if self.io is None else shifts + (self.io.origin - self.origin)

    def _rows_of_processes(self, evidence: Evidence) -> Array:
        of_rank = {self["rank"][row]: row for row in np.flatnonzero(self["parent"] == 0)}
        of_file = {name: row for row, names in enumerate(self.sources) for name in names}
        jobs, processes, rows = evidence.jobs, evidence.processes, []
        for log, rank in zip(processes.source, processes.rank):
            name = jobs.sources[log]
            if jobs.ranks[log] == 1:
                rows.append(of_file.get(name, of_rank.get(self.logged[name], -1)))
            else:
                rows.append(of_rank.get(rank, -1))
        return np.array(rows, np.int32)

    def rows_of(self, evidence: Evidence) -> Array:
        """The row of the process of each of Darshan's requests or records; -1 for a shared one."""
        return self._rows_of_processes(evidence)[evidence.processes.of_row]

    def rows_at(self, rank: Array, pid: Array) -> Array:
        """The row of each process that is given by its rank and pid, or -1."""
        known = {each: row for row, each in enumerate(zip(self["rank"], self["pid"]))}
        member, firsts = group(rank, pid)
        rows = [known.get(each, -1) for each in zip(rank[firsts], pid[firsts])]
        return np.array(rows, np.int32)[member]

    @cached
    def owners(self) -> Array:
        """For each row and for the row -1, whose regions it goes with, or -1."""
        regions = self.region_calls
        assert regions is not None
        owners = regions.owners.of_recording
        known = {(each.rank, each.pid): owner for each, owner in zip(regions.recordings, owners)}
        owner = [known.get(each, -1) for each in zip(self["rank"], self["pid"])]
        return np.array([*owner, -1], np.int32)

    @property
    def stack_samples(self) -> Stacks | None:
        return None if self.stacks is None else model_of(self.stacks)

    @cached
    def call_profile(self) -> CallProfile | None:
        """That of cProfile, or else one made from the samples."""
        if self.profile is not None or self.stacks is None:
            return self.profile
        from ..pstats.sampled import call_profile

        return call_profile(model_of(self.stacks))

    @property
    def region_calls(self) -> Regions | None:
        return None if self.regions is None else model_of(self.regions)

    @property
    def has_regions(self) -> bool:
        """Whether the program marked any."""
        return self.regions is not None and len(self.regions) > 0

    @property
    def samples(self) -> Samples | None:
        return None if self.memory is None else model_of(self.memory)

    @cached
    def requests(self) -> Requests | None:
        if self.io is None:
            return None
        log = model_of(self.io)
        requests = log.requests
        warn([note for note in log.notes_of_trace() if note.kind != UNTRACED])  # a process may idle
        return self.with_ranks(requests)

    def with_ranks(self, requests: Requests) -> Requests:
        """With the run's own ranks: without MPI, each log calls its process rank 0."""
        if any(job.ranks != 1 for job in requests.jobs):
            return requests
        ranks = np.array([self.logged[name] for name in requests.jobs.sources], np.int32)
        table = Table(requests.table.columns | {"rank": ranks[requests.log]}, requests.table.labels)
        every = None if requests.unfiltered is None else self.with_ranks(requests.unfiltered)
        return replace(requests, table=table, unfiltered=every)

    def why_absent(self, recording: str) -> str:
        return why_absent(recording, self.recordings)
