"""The result of read_regions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, add_up, group, nest, unsort
from ...base.output import Path
from ...base.text import moment, plural, printable, seconds, shorten
from ...table import frames
from ...table.labels import Labels
from ...table.result import Selectable, Table
from ...table.summary import Summary
from ..dxt.filters import Ranks, Span, rank_array, time_span

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...graph.frame import GraphFrame
    from ..dxt.result import IOTrace
    from ..mprofile.result import MemoryProfile

Offset = float | Mapping[Any, float] | Sequence[float] | None


@dataclass
class Recording:
    """One process's file, and when each write to it began and ended."""

    name: str
    rank: int
    pid: int
    is_child: bool
    write_offset: Array
    write_began: Array
    write_ended: Array


class RegionTrace(Selectable):
    """Stays in regions, one to a row.

    The columns are ``rank``, ``thread``, ``name``, ``depth``, ``start`` and ``end`` (seconds since
    ``origin``); ``open`` for a stay that never ended, and ``source`` for many files. Threads,
    concurrent asyncio tasks and forked children of a rank each have a ``thread`` number.
    """

    __module__ = "hatchio"

    def __init__(
        self, table: Table, origin: float, warnings: list[str], recordings: list[Recording]
    ) -> None:
        super().__init__(table, origin, warnings)
        self._recordings = recordings

    @classmethod
    def from_pandas(cls, frame: pd.DataFrame, *, origin: float | None = None) -> RegionTrace:
        """Regions recorded by other means.

        It needs ``rank``, ``name``, and ``start`` and ``end`` in Unix seconds, or in seconds since
        `origin`. Without ``depth``, regions nest by their times within each ``thread``.
        """
        frames.need(frame, ("rank", "name", "start", "end"))
        start, end = frames.times(frame, "start"), frames.times(frame, "end")
        if (end < start).any():
            raise ValueError(f"row {(end < start).argmax()} ends before it starts")
        origin = frame.attrs.get("origin", 0.0) if origin is None else origin
        zero = float(np.floor(start.min())) if len(start) and not origin else 0.0
        rank = frames.integers(frame, "rank", np.int32, least=0)
        try:
            thread = frames.integers(frame, "thread", np.int32, least=0)
        except ValueError:  # names of threads, or their idents
            thread = Labels.of_column(frame, "thread", "")[0].astype(np.int32)
        codes, names = Labels.of_column(frame, "name", "")
        if "depth" in frame.columns:
            depth = frames.integers(frame, "depth", np.int32, least=0)
        else:
            order, _, nested = nest(group(rank, thread)[0], start, end)
            depth = unsort(order, nested)
        still_open = (
            np.array(frame["open"], bool) if "open" in frame.columns else np.zeros(len(frame), bool)
        )
        columns = {
            "rank": rank,
            "thread": thread,
            "name": codes,
            "depth": depth,
            "start": start - zero,
            "end": end - zero,
            "open": still_open,
        }
        return cls(Table(columns, {"name": names}), origin + zero, [], [])

    def _nested(self) -> tuple[Array, Array]:
        """An order with each stay before those inside it, and each one's parent in that order."""
        if "nested" not in self._cache:
            columns = self.columns
            lane = group(columns["rank"], columns["thread"])[0]
            # Times taken by other means may be too coarse to tell a parent from its child.
            level = None if self._recordings else columns["depth"]
            self._cache["nested"] = nest(lane, columns["start"], columns["end"], level)[:2]
        return self._cache["nested"]

    def align(self, trace: IOTrace, *, offset: Offset = None) -> pd.DataFrame:
        """The seconds that are added to each rank's Darshan times, and how sure they are.

        It is indexed by rank. ``offset`` is what is used, and anything from ``low`` to ``high``
        does as well. ``method`` is "given", "recorder's writes" or a "best fit", which puts about
        the share ``inside`` of the requests wholly inside an innermost region. ``doubt`` is empty
        unless no shift is clearly best, which also gives a warning.
        """
        from .clock import Clock

        return Clock(self, trace, offset).table()

    def locate(self, trace: IOTrace, *, offset: Offset = None) -> Array:
        """The row of the innermost region at each request's midpoint, or -1.

        `offset` is the seconds to add to Darshan's times: one number, or one for each rank in a
        mapping or a list. Without it, :meth:`align` estimates them.
        """
        from .clock import Clock

        return Clock(self, trace, offset).locate()

    def to_graphframe(
        self,
        *,
        io: IOTrace | None = None,
        memory: MemoryProfile | None = None,
        offset: Offset = None,
        pids: Mapping[int, int] | None = None,
    ) -> GraphFrame:
        """The regions, nested, by rank, with time and calls.

        Parameters
        ----------
        io : IOTrace
            Adds ``POSIX requests``, ``POSIX bytes``, ``POSIX bytes read``, ``POSIX bytes written``
            and ``POSIX time``, and the same for ``MPIIO``. The root "(outside regions)" has the
            requests that lie in none. ``metadata["alignment"]`` says how the clocks were joined.
        memory : MemoryProfile
            Adds ``peak`` in MiB, which is NaN where no sample fell.
        offset
            As for :meth:`locate`.
        pids : mapping
            ``{rank: pid}``, if the regions do not hold the ids that mprof knows its children by.
        """
        from .hierarchy import graphframe

        return graphframe(self, io, memory, offset, pids)

    def _draw(self, ax: Axes, shift: float = 0.0) -> None:
        from ...plot import timeline

        columns = self.columns
        lane, firsts = group(columns["rank"], columns["thread"])
        ranks, threads = columns["rank"][firsts].tolist(), columns["thread"][firsts].tolist()
        lanes = timeline.Lanes("rank", columns["rank"])
        if len(set(ranks)) < len(ranks):
            lanes = timeline.Lanes(
                "rank, thread", lane, [f"{rank}, {thread}" for rank, thread in zip(ranks, threads)]
            )
        start, end = (
            columns[name] + shift if shift else columns[name] for name in ("start", "end")
        )
        timeline.draw_nested(
            ax,
            start,
            end,
            lanes,
            columns["depth"],
            self._table.labels["name"].names,
            columns["name"],
            self._describe,
        )

    def _describe(self, row: int) -> str:
        columns = self.columns
        name, time = (
            self.categories["name"][columns["name"][row]],
            columns["end"][row] - columns["start"][row],
        )
        return printable(
            f"{name}: {seconds(time)}, rank {columns['rank'][row]}"
        ) + ", never ended" * bool(columns["open"][row])

    def plot(self, *, ax: Axes | None = None, ranks: Ranks = None, time: Span = None) -> Axes:
        """A timeline with a lane for each rank or thread, and inner regions above outer ones."""
        from ...plot import style, timeline

        wanted, span = rank_array(ranks), time_span(time)
        ax = style.axes_or_new(ax)
        timeline.time_axis(ax)
        (self if wanted is None else self[np.isin(self.columns["rank"], wanted)])._draw(ax)
        timeline.show_span(ax, span)
        return ax

    def to_chrome_trace(self, path: Path) -> None:
        """Write JSON for Perfetto and chrome://tracing."""
        from ...export import events

        events.write_chrome(events.of_regions(self.columns, self.categories["name"]), path)

    def to_pipit(self, path: Path) -> None:
        """Write CSV for Pipit's ``Trace.from_csv``."""
        from ...export import events

        events.write_pipit(events.of_regions(self.columns, self.categories["name"]), path)

    def _summary(self) -> Summary:
        columns, names = self.columns, self.categories["name"]
        calls = add_up(columns["name"], None, len(names))
        time = add_up(columns["name"], columns["end"] - columns["start"], len(names))
        counts = [
            (len(self), "region"),
            (len(group(columns["rank"])[1]), "rank"),
            (int(np.count_nonzero(calls)), "name"),
        ]
        summary = Summary(
            "RegionTrace: " + ", ".join(plural(*each) for each in counts), warnings=self.warnings
        )
        if len(self):
            first, last = columns["start"].min(), columns["end"].max()
            summary.facts["started"] = f"{moment(self.origin + first)}, for {seconds(last - first)}"
        summary.table = [["most time, over all ranks", "stays", "their sum"]] + [
            [shorten(names[code], 56), f"{calls[code]:,}", seconds(time[code])]
            for code in np.argsort(-time, kind="stable")[:8].tolist()
            if calls[code]
        ]
        return summary
