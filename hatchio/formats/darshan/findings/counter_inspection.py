"""What the tests of counters look at: columns over all records, by file and by process."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array, add_up, group, largest, ratio
from ....base.objects import cached, light_dataclass
from ....base.text import shorten
from ..counters import TIMES, Counters, column, common_table
from ..model import Log
from ..modules import READ, WRITE
from .weighing import Blame, Inspection, Thresholds, Way


@light_dataclass()
class OpNames:
    """The names that reading and writing have in the table, and in Darshan's counters."""

    name: str
    requests: str
    moved: str
    time: str

    @property
    def plural(self) -> str:
        return self.requests.upper()


READING = OpNames("read", "reads", "bytes_read", "read_time")
WRITING = OpNames("write", "writes", "bytes_written", "write_time")
OPS = (READING, WRITING)


def share_of(part: Array, total: Array) -> Array:
    """The part's share of the total, from 0 to 1. It is 0 where the total is."""
    return np.minimum(np.fmax(ratio(part, total), 0), 1)


class CounterInspection(Inspection):
    """The counters of a log. Each array has a value for each of their rows, unless it says not.

    `counted` are the rows in which each byte appears once, and `untraced` those of them whose
    requests the trace does not judge. `requests` are the trace's, of the layer that counts.
    """

    def __init__(self, asked: Log, counters: Counters, limits: Thresholds) -> None:
        self.asked, self.counters, self.counted = asked, counters, asked.counted
        self._counters: dict[str, Array] = {}
        self.requests = asked.counted_requests if asked.has_trace else None
        self.log, self.time, self.rows_of = counters.log, counters.seconds, counters.rows_of
        self.is_shared = counters["rank"] < 0
        self.ranks = np.where(self.is_shared, counters.jobs.ranks[self.log].clip(1), 1)
        self.is_traced = asked.wholly_traced()[self.log]
        self.untraced = self.counted & ~self.rows_of("STDIO")
        self.untraced &= ~(self.is_traced & self.rows_of("POSIX", "MPIIO"))
        # A file is one of a log, since a path may hold something else in another job.
        self.file, self.file_firsts = group(self.log, counters["file"])

        # The common columns with the figures of the ops that a filter has set to 0.
        self.of_all_ops = counters.table.columns
        if counters.ops is not None:
            self.of_all_ops = common_table(counters.records, counters.files, None).columns

        # A shared record names only its slowest rank, so that is the process of its row.
        in_other_ops = sum(self.of_all_ops[name] - counters[name] for name in TIMES)
        slowest = self.counter("F_SLOWEST_RANK_TIME") - in_other_ops
        self.slowest_time = slowest.clip(self.time / self.ranks, self.time)
        self.rank = np.where(self.is_shared, self.counter("SLOWEST_RANK"), counters["rank"])
        self.process, firsts = group(self.log, self.rank.astype(np.int64))
        self.process_log = self.log[firsts]

        # The threads of one process share its time, which cannot exceed the job's.
        run_time = counters.jobs.run_time
        longest = np.where(run_time > 0, run_time, np.inf)[self.process_log]
        summed = self.by_process(self.time * self.counted)
        super().__init__(counters, limits, summed, np.minimum(summed, longest), longest)

    def counter(self, suffix: str) -> Array:
        """The counter of each row's module that ends so, as floats; 0 where there is none."""
        if suffix not in self._counters:
            values = self._counters[suffix] = np.zeros(len(self.counters))
            for module, rows in self.counters.places.items():
                if f"{module}_{suffix}" in (records := self.counters.records[module]):
                    values[rows] = column(records, suffix)
            values.flags.writeable = False
        return self._counters[suffix]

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
    def stripes(self) -> tuple[Array, Array]:
        """At each row, the largest stripe size and count within its file's extent, or 0."""
        counters, firsts = self.counters, self.file_firsts
        layouts = counters.layouts
        if layouts is None:
            return np.zeros(len(counters)), np.zeros(len(counters))
        file = self.files_at(layouts.log, layouts.file)
        size, count = layouts["LUSTRE_COMP_STRIPE_SIZE"], layouts["LUSTRE_COMP_STRIPE_COUNT"]
        used = (file >= 0) & (size > 0) & (count > 0)
        used &= layouts["LUSTRE_COMP_EXT_START"] < self.extent[firsts][file]
        size, count = (
            np.nan_to_num(largest(file[used], values[used], len(firsts)))[self.file]
            for values in (size, count)
        )
        return size, count

    @cached
    def syncs(self) -> Array:
        return (self.counter("FSYNCS") + self.counter("FDSYNCS")) * self.counted

    @cached
    def sync_time(self) -> Array:
        """The seconds in fsync: Darshan counts them as writing, and a trace leaves them out."""
        counters, requests = self.counters, self.requests
        rows = self.is_traced & (self.syncs > 0)
        if requests is None or not rows.any() or requests.layer != "POSIX":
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

    def of_slowest(self, cost: Array) -> Array:
        """A lower bound on the part of each row's `cost` that its slowest rank bears.

        A shared record stores only a total and that rank's time. The rank has at least an even
        share of the cost, and at least its own time less all of the record's time beside the cost.
        """
        worst = np.maximum(cost / self.ranks, self.slowest_time - (self.time - cost))
        return np.minimum(worst, cost)

    def by_process(self, cost: Array) -> Array:
        """A lower bound on each process's seconds, given the `cost` of each row."""
        worst = self.of_slowest(cost)
        others = (cost - worst) / np.maximum(self.ranks - 1, 1)
        of_log = add_up(self.log, others, len(self.counters.jobs))
        own = add_up(self.process, worst - others, len(self.process_log))
        return own + of_log[self.process_log]

    @cached
    def _calls(self) -> list[tuple[Array, Array]]:
        """For each op, the independent and the collective MPI-IO calls on each row's file."""

        def calls(way: str, op: OpNames) -> Array:
            return self.of_file(self.counter(f"{way}_{op.plural}"), self.rows_of("MPIIO"))

        return [(calls("INDEP", op), calls("COLL", op) + calls("SPLIT", op)) for op in OPS]

    @property
    def is_collective(self) -> Array:
        """Whether each row's file has any collective calls."""
        return (self._calls[READ][1] + self._calls[WRITE][1]) > 0

    def way_at(self, row: int, op: int) -> Way:
        independent, collective = (calls[row] for calls in self._calls[op])
        if self.sharers[row] < 2:
            return Way.ALONE
        if independent or collective:
            return Way.INDEPENDENT if independent > collective else Way.COLLECTIVE
        return Way.MPIIO if self.rows_of("MPIIO")[self.file == self.file[row]].any() else Way.POSIX

    def is_hdf5(self, row: int) -> bool:
        records, code = self.counters.records, self.counters["file"][row]
        return ("H5F" in records and code in records["H5F"].file) or super().is_hdf5(row)

    def in_log(self, log: int) -> str:
        logs = self.counters.jobs
        return f" That is in {shorten(logs.sources[log], 60)}." if len(logs) > 1 else ""

    def costliest(self, cost: Array) -> int:
        """A row of the file that has the most of the cost."""
        return int((self.of_file(cost, cost > 0) * (cost > 0)).argmax())

    def blame(self, calls: Array, reading: Array, writing: Array) -> Blame:
        """Blame so many `calls` of each row for some seconds of reading and of writing."""
        cost, files = reading + writing, len(self.file_firsts)
        by_op = [add_up(self.file, each, files) for each in (reading, writing)]
        return Blame(
            mask=cost > 0,
            by_process=self.by_process(cost),
            by_file_and_op=np.column_stack(by_op),
            calls_by_file=add_up(self.file, calls.astype(float), files),
        )
