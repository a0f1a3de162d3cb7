"""The samples of an mprof file, its curves, and the calls that it marks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...base.arrays import (
    Array,
    add_up,
    group,
    largest,
    nest,
    order_within,
    rows_of_each,
    run_starts,
    unsort,
)
from ...base.objects import cached, light_dataclass
from ...base.text import escape_bytes, plural
from ...table.model import Model
from ...table.selection import EVERYTHING, Selection
from ...table.table import Table

if TYPE_CHECKING:
    from ...table.processes import Processes

NO_CALLS = (
    "the profile has no FUNC lines. mprof writes them for functions under @profile, but not if "
    "the script imports `profile` itself, runs without `mprof run --python`, or is killed"
)
_MOST_NAMED = 20
_UNIX_TIMES_FROM = 1e9


class Curves(NamedTuple):
    """A row for each process of each run. `of_sample` is the curve of each sample."""

    of_sample: Array
    run: Array
    process: Array
    peak: Array
    is_mark: Array  # child 0 at 0 MiB is mprof's mark for a child that it could not read


class NestedCalls(NamedTuple):
    table: Table  # the calls, with their depths and peaks
    order: Array  # each call before those inside it
    parent: Array  # in that order


@light_dataclass(kw_only=True)
class Samples(Model):
    """The columns of a MemoryProfile.

    A run here is mprof's: the samples after one CMDLINE line. Each has an entry in `raw_commands`,
    and keeps its number in a selection. `fixed_zeros` take the place of the `zeros` that the rows
    would give, so that selecting moves no axis.
    """

    calls: Table
    raw_commands: list[bytes | None] = field(metadata={"key": "commands"})
    fixed_zeros: Array | None = None

    @property
    def commands(self) -> list[str]:
        """The command line of each run; empty for a run without one."""
        return [escape_bytes(command or b"").rstrip() for command in self.raw_commands]

    @cached
    def by_curve(self) -> Curves:
        """The samples of each process in each run."""
        curve, firsts = group(self["run"], self["process"])
        process, peak = self["process"][firsts], largest(curve, self["mem"], len(firsts))
        is_zero = self.categories["process"] == "0"
        return Curves(curve, self["run"][firsts], process, peak, is_zero[process] & (peak == 0))

    def curves(self) -> Iterator[tuple[int, int, Array]]:
        """The run, process code and rows of each curve."""
        found = self.by_curve
        order = order_within(found.of_sample, np.zeros(len(self), np.int64))
        rows = rows_of_each(found.of_sample, order, len(found.run))
        return zip(found.run.tolist(), found.process.tolist(), rows)

    @cached
    def is_mixed(self) -> bool:
        """Whether time steps back within a run, as when several processes write one file."""
        time, run = self["timestamp"], self["run"]
        back = np.flatnonzero(time[1:] < time[:-1])
        return bool((run[back] == run[back + 1]).any())

    @cached
    def _processes_of_runs(self) -> tuple[Processes, Array]:
        """The processes that have samples or calls, and that of each run; -1 for an empty run."""
        from ...table.processes import Processes

        heads = [table.take(run_starts(table.columns["run"])) for table in (self.table, self.calls)]
        shared = heads[0].columns.keys() & heads[1].columns.keys()
        columns = {key: np.concatenate([each.columns[key] for each in heads]) for key in shared}
        processes = Processes.of(Table(columns, self.table.labels), is_labelled=self.is_labelled)
        of_run = np.full(len(self.raw_commands), -1, np.int32)
        of_run[columns["run"]] = processes.of_row
        return processes, of_run

    @property
    def process_of_run(self) -> Array:
        return self._processes_of_runs[1]

    @cached
    def processes(self) -> Processes:
        return replace(self._processes_of_runs[0], of_row=self.process_of_run[self["run"]])

    @cached
    def runs(self) -> Array:
        """The numbers of the runs that have samples or calls."""
        return np.flatnonzero(self.process_of_run >= 0)

    @cached
    def run_names(self) -> list[str]:
        """What tells each run from the others, such as "before, rank 2"; empty for a lone one."""
        processes, names = self.processes, [*self.processes.names, ""]
        count = len(self.runs) if processes.keys else len(self.raw_commands)
        return [
            ", ".join(filter(None, [names[process], f"run {run}" * (count > len(processes))]))
            for run, process in enumerate(self.process_of_run.tolist())
        ]

    def _spans(self) -> tuple[Array, Array]:
        """The times of the first and the last sample of each run, or NaN."""
        run, time, count = self["run"], self["timestamp"], len(self.raw_commands)
        return -largest(run, -time, count), largest(run, time, count)

    @cached
    def zeros(self) -> Array:
        """For each run, the Unix time that ``time=`` and the plot count from."""
        if self.fixed_zeros is not None:
            return self.fixed_zeros
        calls, processes, (first, last) = self.calls.columns, self.processes, self._spans()
        begins = np.fmin(first, -largest(calls["run"], -calls["start"], len(first)))
        if "rank" in processes.keys:
            job = np.append(processes.run, [0])[self.process_of_run]
            return -largest(job, -begins, len(processes.runs) or 1)[job]
        earliest_end = np.fmin.reduce(last, initial=np.nan)
        if processes.keys and not processes.runs and not (begins > earliest_end).any():
            return np.full(len(begins), np.fmin.reduce(begins, initial=np.nan))
        return begins

    def window(self, time: tuple[float, float]) -> tuple[Array, Array]:
        """For each run, the Unix times of both edges of a ``time=``."""
        first, last = (edge + self.zeros * (edge < _UNIX_TIMES_FROM) for edge in time)
        return first, last

    def curve_name(self, curve: int, ranks: Mapping[str, int]) -> str:
        """Empty for the main process of a lone run. `ranks` names the children that are ranks."""
        parts = [self.run_names[self.by_curve.run[curve]]]
        if process := self.by_curve.process[curve]:
            child = self.categories["process"][process]
            parts.append(f"rank {ranks[child]}" if child in ranks else f"child {child}")
        return ", ".join(filter(None, parts))

    def _with_rows(self, samples: Array, calls: Array) -> Self:
        table, zeros = self.table.take(samples), self.zeros
        return replace(self, table=table, calls=self.calls.take(calls), fixed_zeros=zeros)

    def take(self, rows: Array) -> Self:
        """With all calls of a run that loses no sample, and else those during its other samples."""
        calls, count = self.calls.columns, len(self.raw_commands)
        taken = replace(self, table=self.table.take(rows))
        before, after = (add_up(each["run"], None, count) for each in (self, taken))
        first, last = (edge[calls["run"]] for edge in taken._spans())
        is_intact = (((after == before) & (after > 0)) | (len(taken) == len(self)))[calls["run"]]
        is_during = (calls["end"] >= first) & (calls["start"] <= last)
        return self._with_rows(rows, is_intact | is_during)

    def select(self, selection: Selection) -> Self:
        """The samples and the calls that pass. A `run` that is a number is one of mprof's."""
        if selection == EVERYTHING:
            return self
        chosen = np.ones(len(self.raw_commands), bool)
        if selection.run is not None and not isinstance(selection.run, str):
            chosen = np.arange(len(chosen)) == selection.run
            if not chosen.any():
                count = plural(len(chosen), "run")
                raise ValueError(f"there is no run {selection.run}: the profile has {count}")
            selection = replace(selection, run=None)
        chosen &= np.append(self.processes.chosen(selection), False)[self.process_of_run]

        def passing(table: Table, start: str, end: str) -> Array:
            columns, run = table.columns, table.columns["run"]
            if selection.time is None:
                return chosen[run]
            first, last = self.window(selection.time)
            return chosen[run] & (columns[end] >= first[run]) & (columns[start] <= last[run])

        samples = passing(self.table, "timestamp", "timestamp")
        return self._with_rows(samples, passing(self.calls, "start", "end"))

    def _peaks_of_calls(self) -> tuple[Array, Array]:
        """The largest sample of the main process within each call, and the number of samples."""
        calls = self.calls.columns
        if len(self.calls) == 0:
            return np.zeros(0), np.zeros(0, np.int64)
        main = (self["process"] == 0) & ~np.isnan(self["timestamp"])
        return peaks_within(
            _moments(self["run"][main], self["timestamp"][main]),
            self["mem"][main],
            _moments(calls["run"], calls["start"]),
            _moments(calls["run"], calls["end"]),
        )

    @cached
    def nested(self) -> NestedCalls:
        calls = self.calls.columns
        order, parent, depth = nest(calls["run"], calls["start"], calls["end"], calls["level"])
        peak, samples = self._peaks_of_calls()
        peak = np.where(samples > 0, peak, np.fmax(calls["mem_start"], calls["mem_end"]))
        more = {"depth": unsort(order, depth), "peak": peak, "samples": samples}
        return NestedCalls(Table(calls | more, self.calls.labels), order, parent)

    def _codes_of(self, function: str) -> list[int]:
        """The names that are the one given, or else end in it."""
        names = self.calls.labels["name"].names
        if not names:
            raise ValueError(NO_CALLS)
        if function in names:
            return [names.index(function)]
        codes = [code for code, name in enumerate(names) if name.endswith(f".{function}")]
        if not codes:
            known = ", ".join(map(repr, names[:_MOST_NAMED]))
            raise ValueError(f"no function is called {function!r}; there are {known}")
        return codes

    def peaks_of_groups(self, member: Array, count: int) -> tuple[Array, Array]:
        """The peak within each group of calls, and whether it is a sample and not a reading."""
        calls = self.nested.table.columns
        sampled = largest(member, np.where(calls["samples"] > 0, calls["peak"], np.nan), count)
        is_sample = ~np.isnan(sampled)
        return np.where(is_sample, sampled, largest(member, calls["peak"], count)), is_sample

    def function_peak(self, function: str) -> tuple[float, bool]:
        is_its = np.isin(self.calls.columns["name"], self._codes_of(function))
        peaks, is_sample = self.peaks_of_groups(is_its.astype(np.intp), 2)
        return float(peaks[1]), bool(is_sample[1])

    def peak(self) -> float:
        """The largest sample of the main process, or NaN."""
        return float(np.fmax.reduce(self["mem"], where=self["process"] == 0, initial=np.nan))


def _moments(run: Array, time: Array) -> Array:
    """Pairs that sort by run and then by time, as NumPy's complex numbers do."""
    pairs = run.astype(complex)
    pairs.imag = np.where(np.isnan(time), np.inf, time)
    return pairs


def peaks_within(time: Array, mem: Array, start: Array, end: Array) -> tuple[Array, Array]:
    """The largest sample from each start to its end, NaN if there is none; and their number."""
    if (time[1:] < time[:-1]).any():
        order = np.argsort(time, kind="stable")
        time, mem = time[order], mem[order]
    first, last = np.searchsorted(time, start), np.searchsorted(time, end, side="right")
    counts = np.maximum(last - first, 0)
    peaks = np.full(len(start), np.nan)
    # Level k holds the largest of each 2**k samples in a row, and two of those cover any range.
    level, width = mem, 1
    while width <= counts.max(initial=0):
        rows = np.flatnonzero((counts >= width) & (counts < 2 * width))
        peaks[rows] = np.fmax(level[first[rows]], level[last[rows] - width])
        level, width = np.fmax(level[:-width], level[width:]), 2 * width
    return peaks, counts
