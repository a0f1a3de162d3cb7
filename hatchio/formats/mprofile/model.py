"""The samples of an mprof file, its curves, and the calls that it marks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...base.arrays import Array, group, nest, order_within, rows_of_each, unsort
from ...base.caching import cached
from ...base.storing import State
from ...base.text import escape_bytes
from ...table.model import Model
from ...table.table import Table
from .peaks import peaks_within

NO_CALLS = (
    "the profile has no FUNC lines. mprof writes them for functions under @profile, but not if "
    "the script imports `profile` itself, runs without `mprof run --python`, or is killed"
)


class NestedCalls(NamedTuple):
    table: Table  # the calls, with their depths and peaks
    order: Array  # each call before those inside it
    parent: Array  # in that order


@dataclass(eq=False, kw_only=True)
class Samples(Model):
    """The columns of a MemoryProfile. `raw_commands` has one for each run, or None."""

    calls: Table
    raw_commands: list[bytes | None]

    def state(self) -> State:
        return super().state() | {"calls": self.calls.state(), "commands": self.raw_commands}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            **cls.common_fields(state),
            calls=Table.from_state(state["calls"]),
            raw_commands=state["commands"],
        )

    @property
    def commands(self) -> list[str]:
        """The command line of each run; empty for a run without one."""
        return [escape_bytes(command or b"").rstrip() for command in self.raw_commands]

    def curves(self) -> Iterator[tuple[int, int, Array]]:
        """The run, process code and rows of each curve."""
        curve, firsts = group(self.columns["run"], self.columns["process"])
        order = order_within(curve, np.zeros(len(curve), np.int64))
        for first, rows in zip(firsts.tolist(), rows_of_each(curve, order, len(firsts))):
            yield int(self.columns["run"][first]), int(self.columns["process"][first]), rows

    @cached
    def nested(self) -> NestedCalls:
        calls = self.calls.columns
        order, parent, depth = nest(calls["run"], calls["start"], calls["end"], calls["level"])
        peak, samples = np.full(len(order), np.nan), np.zeros(len(order), np.int64)
        for run, process, rows in self.curves() if len(order) else []:
            if process == 0:
                mine = calls["run"] == run
                curve = self.columns["timestamp"][rows], self.columns["mem"][rows]
                peak[mine], samples[mine] = peaks_within(
                    *curve, calls["start"][mine], calls["end"][mine]
                )
        peak = np.where(samples > 0, peak, np.fmax(calls["mem_start"], calls["mem_end"]))
        more = {"depth": unsort(order, depth), "peak": peak, "samples": samples}
        return NestedCalls(Table(calls | more, self.calls.labels), order, parent)

    def function_peak(self, function: str) -> tuple[float, bool]:
        """The peak within a function's calls, and whether it is a sample."""
        calls, names = self.nested.table.columns, self.calls.labels["name"].names
        matches = [code for code, name in enumerate(names) if name == function]
        matches = matches or [
            code for code, name in enumerate(names) if name.endswith(f".{function}")
        ]
        if not matches:
            known = (
                f"no function is called {function!r}; there are {', '.join(map(repr, names[:20]))}"
            )
            raise ValueError(known if names else NO_CALLS)
        mine = np.isin(calls["name"], matches)
        sampled = mine & (calls["samples"] > 0)
        return float(np.fmax.reduce(calls["peak"][sampled if sampled.any() else mine])), bool(
            sampled.any()
        )

    def peak(self) -> float:
        """The largest sample of the main process, or NaN."""
        return float(np.fmax.reduce(self["mem"], where=self["process"] == 0, initial=np.nan))
