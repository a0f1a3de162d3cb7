"""What the tests of counters share: columns over all records, files, and weighing a fault."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....base.arrays import Array, add_up, group, largest, ratio
from ....base.caching import cached
from ....base.text import shorten
from ..counters import Counters, column
from ..model import Log
from ..modules import POSIX, READ, WRITE
from ..requests import Requests
from .traced import looks_like_hdf5
from .verdicts import Fault, Place, Thresholds, Way, where


@dataclass(frozen=True)
class Op:
    """The names that reading and writing have in the table, and in Darshan's counters."""

    code: int
    name: str
    requests: str
    moved: str
    time: str

    @property
    def plural(self) -> str:
        return self.requests.upper()


READING = Op(READ, "read", "reads", "bytes_read", "read_time")
WRITING = Op(WRITE, "write", "writes", "bytes_written", "write_time")
OPS = (READING, WRITING)


def share_of(part: Array, whole: Array) -> Array:
    """From 0 to 1, and 0 where there is no whole."""
    return np.nan_to_num(ratio(part, whole)).clip(0, 1)


def _wholly_traced(counters: Counters, requests: Requests | None) -> Array:
    """For each log, whether its trace has about all the requests that were counted."""
    count = len(counters.jobs)
    if requests is None or len(requests) == 0 or len(requests.jobs) != count:
        return np.zeros(count, bool)
    rows = counters.place_of(requests.layer)
    counted = add_up(counters.log[rows], (counters["reads"] + counters["writes"])[rows], count)
    traced = add_up(requests.log, None, count)
    return (traced > 0) & (traced >= 0.95 * counted)


class Inspection:
    """Every array here has a value for each row of the counters' table, unless it says otherwise.

    `counted` are the rows in which each byte appears once, and `untraced` those of
    them that no whole trace has judged already. `requests` are the trace's, of one module.
    """

    def __init__(
        self, job: Log, counters: Counters, limits: Thresholds, requests: Requests | None
    ) -> None:
        self.counters, self.limits, self.requests = counters, limits, requests
        self.job = job
        self.log, self.time, self.rows_of = counters.log, counters.seconds, counters.rows_of
        self.is_shared = counters["rank"] < 0
        self.ranks = np.where(self.is_shared, counters.jobs.ranks[self.log].clip(1), 1)
        self.counted = job.counted
        self.untraced = self.counted & ~self.rows_of("STDIO")
        self.is_traced = _wholly_traced(counters, requests)[self.log]
        self.untraced &= ~(self.is_traced & self.rows_of("POSIX", "MPIIO"))
        # A file is one of a log, since a path may hold something else in another job.
        self.file, self.file_firsts = group(self.log, counters["file"])

        # A shared record names only its slowest rank, so that is the process of its row.
        slowest = self.counter("F_SLOWEST_RANK_TIME").clip(self.time / self.ranks, self.time)
        self.slowest_time = np.where(self.is_shared, slowest, self.time)
        self.rank = np.where(self.is_shared, self.counter("SLOWEST_RANK"), counters["rank"])
        self.process, firsts = group(self.log, self.rank.astype(np.int64))
        self.process_log = self.log[firsts]

        # The threads of one process share its time, which cannot exceed the job's.
        run_time = counters.jobs.run_time
        self.run_time = np.where(run_time > 0, run_time, np.inf)[self.process_log]
        summed = self.by_process(self.time * self.counted)
        self.concurrency = np.maximum(summed / self.run_time, 1.0)
        is_whole_job = len(counters.jobs) == 1 and not counters.is_selection
        self.floor = limits.floor(
            float((summed / self.concurrency).max()),
            float(np.nan_to_num(run_time[0])) if is_whole_job else 0.0,
        )

    def counter(self, suffix: str) -> Array:
        """The counter of each row's module that ends so, as floats; 0 where there is none."""
        values = np.zeros(len(self.counters))
        for module, rows in self.counters.places.items():
            values[rows] = column(self.counters.records[module], suffix)
        return values

    def of_file(self, values: Array, rows: Array) -> Array:
        """At each row, the sum of the values over some `rows` of its file."""
        return add_up(self.file, np.where(rows, values, 0.0), len(self.file_firsts))[self.file]

    def file_peak(self, values: Array) -> Array:
        """At each row, the largest of the values in its file."""
        return largest(self.file, values, len(self.file_firsts))[self.file]

    @cached
    def sharers(self) -> Array:
        """How many ranks opened each row's file."""
        layers = (self.rows_of(module) for module in ("POSIX", "MPIIO", "STDIO", "DFS"))
        return np.max([self.of_file(self.ranks, rows) for rows in layers], axis=0)

    @cached
    def extent(self) -> Array:
        """How far into each row's file any byte was moved."""
        last = np.maximum(self.counter("MAX_BYTE_READ"), self.counter("MAX_BYTE_WRITTEN"))
        return self.file_peak(last) + 1

    def files_at(self, log: Array, code: Array) -> Array:
        """The number of the file that has each log and code of a name, or -1."""
        firsts = self.file_firsts
        known = self.log[firsts].astype(np.int64) << 32 | self.counters["file"][firsts]
        wanted = log.astype(np.int64) << 32 | code
        file = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        return np.where(known[file] == wanted, file, -1)

    @cached
    def syncs(self) -> Array:
        return (self.counter("FSYNCS") + self.counter("FDSYNCS")) * self.counted

    @cached
    def sync_time(self) -> Array:
        """Darshan counts it as writing, so it is what a whole trace lacks of that time."""
        counters, requests = self.counters, self.requests
        rows = self.is_traced & (self.syncs > 0)
        if requests is None or not rows.any() or requests["module"][0] != POSIX:
            return np.zeros(len(counters))
        codes = dict(zip(counters.files.ids.tolist(), range(len(counters.files))))
        code = np.array(
            [codes.get(each, -1) for each in requests.table.labels["file"].ids.tolist()]
        )
        writes = requests["op"] == WRITE
        file = self.files_at(requests.log[writes], code[requests["file"][writes]])
        durations = (requests["end"] - requests["start"])[writes].clip(0)
        traced = add_up(file, durations, len(self.file_firsts))[self.file]
        writing = counters["write_time"]
        lacking = self.of_file(writing, self.rows_of("POSIX")) - traced
        return writing * rows * share_of(lacking, self.of_file(writing, rows))

    def by_process(self, cost: Array) -> Array:
        """For each process, the least that it can have had of the rows' costs.

        The slowest rank of a shared record has its even share, or what is left of its time when
        all the record's other time is put down to it.
        """
        worst = np.maximum(cost / self.ranks, self.slowest_time - (self.time - cost))
        worst = np.minimum(worst, cost)
        others = (cost - worst) / np.maximum(self.ranks - 1, 1)
        of_log = add_up(self.log, others, len(self.counters.jobs))
        own = add_up(self.process, worst - others, len(self.process_log))
        return own + of_log[self.process_log]

    @cached
    def _calls(self) -> list[tuple[Array, Array]]:
        """For each op, the independent and the collective MPI-IO calls on each row's file."""
        rows = self.rows_of("MPIIO")
        return [
            (
                self.of_file(self.counter(f"INDEP_{op.plural}"), rows),
                self.of_file(self._collective_calls(op), rows),
            )
            for op in OPS
        ]

    @property
    def is_collective(self) -> Array:
        """Whether each row's file has any collective calls."""
        return (self._calls[READ][1] + self._calls[WRITE][1]) > 0

    def _collective_calls(self, op: Op) -> Array:
        return self.counter(f"COLL_{op.plural}") + self.counter(f"SPLIT_{op.plural}")

    def place_at(self, row: int, op: int) -> Place:
        counters, log = self.counters, int(self.log[row])
        independent, collective = (calls[row] for calls in self._calls[op])
        if self.sharers[row] < 2:
            way = Way.ALONE
        elif independent or collective:
            way = Way.INDEPENDENT if independent > collective else Way.COLLECTIVE
        else:
            uses_mpiio = self.rows_of("MPIIO")[self.file == self.file[row]].any()
            way = Way.MPIIO if uses_mpiio else Way.POSIX
        code = counters["file"][row]
        name = counters.files.names[code]
        in_h5f = "H5F" in counters.records and code in counters.records["H5F"].file
        return Place(log, name, op, way, in_h5f or looks_like_hdf5(name))

    def stake(self, by_process: Array) -> float | None:
        """The seconds of the process that has most, or None if they are too few to name."""
        seconds = float(np.minimum(by_process / self.concurrency, self.run_time).max())
        return seconds if seconds >= self.floor and seconds > 0 else None

    def costliest(self, cost: Array) -> int:
        """A row of the file that has the most of the cost."""
        return int((self.of_file(cost, cost > 0) * (cost > 0)).argmax())

    def in_log(self, row: int) -> str:
        """A sentence that names a row's log, if there are many."""
        logs = self.counters.jobs
        return f" That is in {shorten(logs.sources[self.log[row]], 60)}." if len(logs) > 1 else ""

    def fault(
        self,
        kind: str,
        costs: tuple[Array, Array],
        counts: Array,
        what: str,
        *,
        least: float,
        cause: str = "",
        figures: dict[str, float] | None = None,
    ) -> Fault | None:
        """The fault that `counts` calls of each row show, if they are enough and cost enough.

        `costs` are the seconds of reading and of writing that it is blamed for.
        """
        cost = costs[READ] + costs[WRITE]
        if counts.sum() < least or (seconds := self.stake(self.by_process(cost))) is None:
            return None
        mask, row = cost > 0, self.costliest(cost)
        on_top = self.file == self.file[row]
        op = READ if costs[READ][on_top].sum() > costs[WRITE][on_top].sum() else WRITE
        place, files = self.place_at(row, op), len(np.unique(self.counters["file"][mask]))
        count, share = round(counts[on_top].sum()), cost[on_top].sum() / cost.sum()
        return Fault(
            kind=kind,
            seconds=seconds,
            summary=f"{what}, {where(place.file, files, count, share)}.{self.in_log(row)}",
            figures={"requests": round(counts.sum()), "files": files} | (figures or {}),
            mask=mask,
            place=place,
            cause=cause,
        )
