"""The result of read_mprofile."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, group, largest, nest, order_within, rows_of_each, unsort
from ...base.errors import warn
from ...base.text import escape_bytes, moment, plural, seconds
from ...table.result import Result, Table
from ...table.summary import Summary
from ..dxt.filters import Span, time_span
from .peaks import peaks_within

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame

_NO_CALLS = (
    "the profile has no FUNC lines. mprof writes them for functions under @profile, but not if "
    "the script imports `profile` itself, runs without `mprof run --python`, or is killed"
)
_LISTED = 8


class MemoryProfile(Result):
    """Memory samples, one to a row.

    The columns are ``run``, ``process`` ("main", or a child's number), ``timestamp`` (Unix
    seconds) and ``mem`` (MiB); ``source`` and ``rank`` for many files. Whether "main" includes
    the children is not recorded, so nothing here adds them.
    """

    __module__ = "hatchio"

    def __init__(
        self, table: Table, warnings: list[str], calls: Table, commands: list[bytes | None]
    ) -> None:
        super().__init__(table, 0.0, warnings)
        self._calls, self._commands = calls, commands

    @property
    def commands(self) -> list[str]:
        """The command line of each run; empty for a run without one."""
        return [escape_bytes(command or b"").rstrip() for command in self._commands]

    def _curves(self) -> Iterator[tuple[int, int, Array]]:
        """The run, process code and rows of each curve."""
        curve, firsts = group(self.columns["run"], self.columns["process"])
        order = order_within(curve, np.zeros(len(curve), np.int64))
        for first, rows in zip(firsts.tolist(), rows_of_each(curve, order, len(firsts))):
            yield int(self.columns["run"][first]), int(self.columns["process"][first]), rows

    def _nested_calls(self) -> tuple[Table, Array, Array]:
        """The calls with their depths and peaks, their nesting order, and their parents in it."""
        if "calls" not in self._cache:
            calls = self._calls.columns
            order, parent, depth = nest(calls["run"], calls["start"], calls["end"], calls["level"])
            peak, samples = np.full(len(order), np.nan), np.zeros(len(order), np.int64)
            for run, process, rows in self._curves() if len(order) else []:
                if process == 0:
                    mine = calls["run"] == run
                    curve = self.columns["timestamp"][rows], self.columns["mem"][rows]
                    peak[mine], samples[mine] = peaks_within(
                        *curve, calls["start"][mine], calls["end"][mine]
                    )
            peak = np.where(samples > 0, peak, np.fmax(calls["mem_start"], calls["mem_end"]))
            more = {"depth": unsort(order, depth), "peak": peak, "samples": samples}
            self._cache["calls"] = Table(calls | more, self._calls.labels), order, parent
        return self._cache["calls"]

    @property
    def calls(self) -> pd.DataFrame:
        """The FUNC lines: ``run``, ``name``, ``start``, ``end``, ``mem_start`` and ``mem_end``.

        ``level`` is as stored (-1 if not), and ``depth`` follows from the times. ``peak`` is the
        largest of the ``samples`` within the call, or without any, the larger of its two readings.
        """
        return self._nested_calls()[0].to_pandas()

    def _function_peak(self, function: str) -> tuple[float, bool]:
        """And whether it is a sample."""
        calls, names = self._nested_calls()[0].columns, self._calls.labels["name"].names
        matches = [code for code, name in enumerate(names) if name == function]
        matches = matches or [
            code for code, name in enumerate(names) if name.endswith(f".{function}")
        ]
        if not matches:
            known = (
                f"no function is called {function!r}; there are {', '.join(map(repr, names[:20]))}"
            )
            raise ValueError(known if names else _NO_CALLS)
        mine = np.isin(calls["name"], matches)
        sampled = mine & (calls["samples"] > 0)
        return float(np.fmax.reduce(calls["peak"][sampled if sampled.any() else mine])), bool(
            sampled.any()
        )

    def peak(self, *, function: str | None = None) -> float:
        """The largest sample of the main process in MiB, as ``mprof peak`` gives; NaN if none.

        With `function`, only within its calls. If those hold no sample, their readings at entry
        and exit stand in.
        """
        if function is not None:
            return self._function_peak(function)[0]
        return float(
            np.fmax.reduce(self.columns["mem"], where=self.columns["process"] == 0, initial=np.nan)
        )

    def to_graphframe(self) -> GraphFrame:
        """The calls, nested by their times, with time, growth (MiB), peak (MiB) and calls."""
        from ...graph.build import of_calls

        warn([] if len(self._calls) else [_NO_CALLS])
        table, order, parent = self._nested_calls()
        calls = {name: column[order] for name, column in table.columns.items()}
        process, levels = table.processes()
        inclusive = {
            "time": calls["end"] - calls["start"],
            "growth": calls["mem_end"] - calls["mem_start"],
        }
        names = table.labels["name"].array
        return of_calls(
            parent,
            calls["name"],
            names,
            "function",
            process[order],
            levels,
            inclusive,
            {},
            {"peak": calls["peak"]},
            {},
        )

    def plot(
        self,
        *,
        ax: Axes | None = None,
        run: int | None = None,
        children: bool = True,
        calls: bool = True,
        flame: bool = False,
        slope: bool = False,
        time: Span = None,
    ) -> Axes:
        """Memory against seconds since the start, with dashed lines at the peak.

        Runs each start at zero, but files of ranks, or that overlap in time, share one clock.

        Parameters
        ----------
        run : int
            Draw this run alone.
        children, calls : bool
            Whether to draw a curve for each child, and brackets around each call.
        flame : bool
            Draw the calls as stacked boxes behind the curve.
        slope : bool
            Add each curve's least-squares line, and its MiB/s.
        time : (from, to)
            The window to show, in the seconds of the axis or in Unix seconds.
        """
        from ...plot import style, timeline
        from .plots import draw, zeros_of

        if run is not None and not 0 <= run < len(self._commands):
            raise ValueError(
                f"there is no run {run}: the profile has {plural(len(self._commands), 'run')}"
            )
        span, zeros = time_span(time), zeros_of(self)
        ax = style.axes_or_new(ax)
        timeline.time_axis(ax)
        draw(ax, self, zeros, run, children, calls or flame, flame, slope)
        if flame and len(self._calls) == 0:
            ax.set_xlabel("time (s); the file has no FUNC lines, so there are no calls to draw")
        commands = set(self.commands if run is None else [self.commands[run]])
        if len(commands) == 1 and not ax.get_title():
            ax.set_title(style.plain(commands.pop()[:80]), loc="left", fontsize="medium", pad=18)
        if span is not None:
            first, last = (edge - zeros[run or 0] if edge > 1e9 else edge for edge in span)
            timeline.show_span(ax, (first, last))
        return ax

    def _summary(self) -> Summary:
        columns, labels = self.columns, self.categories["process"]
        counts = [(len(self), "sample"), (len(self._commands), "run"), (len(self._calls), "call")]
        summary = Summary(
            "MemoryProfile: " + ", ".join(plural(*each) for each in counts), warnings=self.warnings
        )
        commands = [command for command in dict.fromkeys(self.commands) if command]
        if commands:
            summary.facts["command"] = commands[0] + f" (and {len(commands) - 1} more)" * (
                len(commands) > 1
            )
        if len(self):
            first, last = np.fmin.reduce(columns["timestamp"]), np.fmax.reduce(columns["timestamp"])
            summary.facts["started"] = f"{moment(first)}, for {seconds(last - first)}"
            summary.facts["peak"] = f"{self.peak():.3f} MiB"
        peaks = largest(columns["process"], columns["mem"], len(labels))
        calls = self._nested_calls()[0].columns
        names = self._calls.labels["name"].names
        by_function = largest(calls["name"], calls["peak"], len(names))
        summary.table = [["", "peak (MiB)"]]
        for code in sorted(1 + np.argsort(-peaks[1:], kind="stable")[: 4 * _LISTED]):
            summary.table.append([f"child {labels[code]}", f"{peaks[code]:.3f}"])
        for code in np.argsort(-by_function, kind="stable")[:_LISTED]:
            peak, sampled = self._function_peak(names[code])
            summary.table.append(
                [names[code] + " (at entry or exit)" * (not sampled), f"{peak:.3f}"]
            )
        return summary
