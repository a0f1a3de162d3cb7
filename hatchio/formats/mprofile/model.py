"""The samples of an mprof file, its curves, and the calls that it marks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ...base.arrays import (
    Array,
    group,
    largest,
    nest,
    order_within,
    rows_of_each,
    run_starts,
    unsort,
)
from ...base.caching import cached
from ...base.text import escape_bytes, plural, short_names
from ...table.model import Model
from ...table.selection import code_of_run, of_ranks
from ...table.table import Table
from .peaks import peaks_within

NO_CALLS = (
    "the profile has no FUNC lines. mprof writes them for functions under @profile, but not if "
    "the script imports `profile` itself, runs without `mprof run --python`, or is killed"
)
_MOST_NAMED = 20


class Curves(NamedTuple):
    of_sample: Array
    run: Array
    process: Array
    peak: Array
    is_mark: Array  # child 0 at 0 MiB is mprof's mark for a child that it could not read


class NestedCalls(NamedTuple):
    table: Table  # the calls, with their depths and peaks
    order: Array  # each call before those inside it
    parent: Array  # in that order


@dataclass(eq=False, kw_only=True)
class Samples(Model):
    """The columns of a MemoryProfile. `raw_commands` has one for each run, or None."""

    calls: Table
    raw_commands: list[bytes | None] = field(metadata={"key": "commands"})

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
    def run_keys(self) -> dict[str, Array]:
        """The ``source`` code and ``rank`` of each run, as far as known; -1 for an empty run."""
        keys = {}
        for key in ("source", "rank"):
            if key in self.columns:
                keys[key] = np.full(len(self.raw_commands), -1)
                for columns in (self.columns, self.calls.columns):
                    firsts = run_starts(columns["run"])
                    keys[key][columns["run"][firsts]] = columns[key][firsts]
        return keys

    @cached
    def run_names(self) -> list[str]:
        """What tells each run from the others, such as "before, rank 2"; empty for a lone one."""
        keys, count = self.run_keys, len(self.raw_commands)
        parts = []
        sources = list(self.categories.get("source", []))
        if self.is_labelled or (len(sources) > 1 and "rank" not in keys):
            sources = sources if self.is_labelled else short_names(sources)
            parts.append([sources[code] for code in keys["source"].tolist()])
        if "rank" in keys:
            parts.append([f"rank {rank}" for rank in keys["rank"].tolist()])
        if count > max(len(set(zip(*parts))), 1):
            parts.append([f"run {run}" for run in range(count)])
        return [", ".join(part[run] for part in parts) for run in range(count)]

    def curve_name(self, curve: int, ranks: Mapping[str, int]) -> str:
        """Empty for the main process of a lone run. `ranks` names the children that are ranks."""
        parts = [self.run_names[self.by_curve.run[curve]]]
        if process := self.by_curve.process[curve]:
            child = self.categories["process"][process]
            parts.append(f"rank {ranks[child]}" if child in ranks else f"child {child}")
        return ", ".join(filter(None, parts))

    def choose_runs(self, run: int | str | None, ranks: Array | None) -> Array:
        """A mask over the runs, for a run's number or label and some ranks."""
        count = len(self.raw_commands)
        chosen = np.ones(count, bool)
        if isinstance(run, str):
            code = code_of_run(self, run)
            chosen = self.run_keys["source"] == code
        elif run is not None:
            if not 0 <= run < count:
                raise ValueError(f"there is no run {run}: the profile has {plural(count, 'run')}")
            chosen = np.arange(count) == run
        if ranks is not None:
            chosen &= of_ranks(self.run_keys.get("rank"), ranks, among=chosen)
        return chosen

    def of_runs(self, chosen: Array) -> Self:
        """The samples and calls of the runs in a mask. The runs keep their numbers."""
        if chosen.all():
            return self
        calls = self.calls.take(chosen[self.calls.columns["run"]])
        return replace(self, table=self.table.take(chosen[self["run"]]), calls=calls)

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

    def function_peak(self, function: str) -> tuple[float, bool]:
        """The peak within a function's calls, and whether it is a sample."""
        calls = self.nested.table.columns
        mine = np.isin(calls["name"], self._codes_of(function))
        sampled = mine & (calls["samples"] > 0)
        is_sample = bool(sampled.any())
        peak = np.fmax.reduce(calls["peak"][sampled if is_sample else mine], initial=np.nan)
        return float(peak), is_sample

    def peak(self) -> float:
        """The largest sample of the main process, or NaN."""
        return float(np.fmax.reduce(self["mem"], where=self["process"] == 0, initial=np.nan))


def _moments(run: Array, time: Array) -> Array:
    """Pairs that sort by run and then by time, as NumPy's complex numbers do."""
    pairs = run.astype(complex)
    pairs.imag = np.where(np.isnan(time), np.inf, time)
    return pairs
