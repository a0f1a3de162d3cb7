"""The samples of stacks, and the tree of calling contexts that they point into."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ... import _core
from ...base.arrays import Array, add_up, group, largest, run_lengths, run_starts
from ...base.objects import cached
from ...table.model import Model
from ...table.selection import Selection, all_of
from ...table.table import Table

RUNNING, WAITING, AWAITING_GIL, READING, WRITING = range(5)  # the states of a thread
FIGURES = ("time", "cpu", "bytes_read", "bytes_written", "growth", "count")
UNREADABLE = "(unreadable)"  # the one frame of a stack that changed while it was copied
UNSAMPLED = "(unsampled)"  # the thread, and its one frame, for all that had no stack to sample
IMPORTER = "<frozen importlib"  # how the files of the import machinery begin
LIBRARY_FILE = re.compile(
    r"[/\\](site|dist)-packages[/\\]|/lib(64)?/python3\.\d+t?/|^$"
    r"|^<(?!stdin>|dynamic-code>|ipython)"  # cloudpickle gives the second name to joblib's tasks
)
COORDINATION = (  # the files in which a thread waits for another, or for a child
    r"/python3[^/]*/((threading|queue)\.py|multiprocessing/|concurrent/)"
    r"|/(joblib/(parallel\.py|_parallel)|loky/|torch/utils/data/dataloader\.py)"
)
SELECTORS = r"/python3[^/]*/selectors\.py"  # where it waits for a pipe, a socket or an event loop
_IDLE_SHARE = 0.05
NO_UNIT = "folded stacks do not say what they count: period= or --period gives the seconds of one"
_NO_AXIS = "folded stacks have no time axis: they hold only the sum of each stack"


@dataclass(eq=False, kw_only=True)
class Stacks(Model):
    """The columns of a StackProfile, and the tables behind them.

    Attributes
    ----------
    details : Table
        For each sample: its ``site``, and the calls that it counts as ``reads`` and ``writes``.
    sites : Table
        A ``context``; the ``call`` to C that it is in and the ``path`` that it is blocked on, as
        labels that may be empty; and the thread's ``state``.
    contexts : Table
        A ``frame`` and the ``parent`` context that called it, or -1. Parents come first, and no
        two rows are equal.
    frames : Table
        One line of one function: its ``function`` and ``file``, with the same labels as in the
        samples; the function's ``first_line``; the ``line``; and that line's ``text``, a label.
    recordings : Table
        For each file: ``rank``, ``pid``, ``parent``, its ``start`` and the ``resident`` MiB
        then, the seconds that its ticks stand for as ``time``, and how many of those they came
        ``late``. Labelled runs add ``source``.
    sharing : Table
        The ``private`` and ``shared`` MiB at a ``time``, of the file in the row ``recording`` of
        `recordings`.
    """

    details: Table
    sites: Table
    contexts: Table
    frames: Table
    recordings: Table = field(default_factory=lambda: Table({}, {}))
    sharing: Table = field(default_factory=lambda: Table({}, {}))

    def __getitem__(self, name: str) -> Array:
        """A view that needs what folded stacks lack is refused here, with the reason."""
        if name not in self.columns and name in ("start", "time", "cpu"):
            raise ValueError(NO_UNIT if name == "time" else _NO_AXIS)
        return self.columns[name]

    @property
    def is_folded(self) -> bool:
        """Whether the rows are sums, with a ``count`` and perhaps a ``time`` as their figures."""
        return "count" in self.columns

    @property
    def figures(self) -> list[str]:
        """The columns that add up. The first says how heavy a row is."""
        return [name for name in FIGURES if name in self.columns]

    @property
    def process_keys(self) -> list[str]:
        """A child goes with its rank."""
        return ["source", "rank"] if self.is_labelled else ["rank"]

    @property
    def site(self) -> Array:
        return self.details.columns["site"]

    @property
    def end(self) -> Array:
        return self["start"] + self["time"]

    def take(self, rows: Array) -> Self:
        return replace(self, table=self.table.take(rows), details=self.details.take(rows))

    def mask(self, selection: Selection) -> Array | None:
        of_threads = in_time = None
        if selection.threads is not None:
            of_threads = selection.wanted_threads(self.table.labels["thread"].names)[self["thread"]]
        if selection.time is not None:
            in_time = selection.overlaps(self["start"], self.end)
        return all_of(super().mask(replace(selection, time=None)), of_threads, in_time)

    def counted_from(self, origin: float) -> Self:
        """The same moments, on a clock that reads zero at another Unix time."""

        def moved(table: Table, name: str) -> Table:
            times = table.columns[name] + (self.origin - origin)
            return Table(table.columns | {name: times}, table.labels)

        return replace(
            self,
            origin=origin,
            table=moved(self.table, "start"),
            recordings=moved(self.recordings, "start"),
            sharing=moved(self.sharing, "time"),
        )

    def by_site(self, values: Array | None) -> Array:
        """The sum of a value of each sample at each site, or the number of its samples."""
        return add_up(self.site, values, len(self.sites))

    @cached
    def lanes(self) -> tuple[Array, Array]:
        """Each sample's lane, which is one thread of one process, and one sample of each lane."""
        return group(*(self[key] for key in (*self.process_keys, "pid", "thread")))

    @cached
    def is_thread(self) -> Array:
        """For each lane, whether it counts as a thread. `UNSAMPLED` does only if it is alone."""
        is_sampled = self.table.values(["thread"], self.lanes[1])["thread"] != UNSAMPLED
        return is_sampled | ~is_sampled.any()

    @cached
    def is_idle(self) -> Array:
        """For each lane, whether it only waits while another of its rank works, like a poller."""
        lane, count = self.lanes[0], len(self.lanes[1])
        if self.is_folded:
            return np.zeros(count, bool)
        is_waiting = (self.sites.columns["state"] == WAITING)[self.site]
        # A poller that wakes must queue for the GIL too, so it is the CPU time that tells work.
        on_files = (self.sites.columns["state"] >= READING)[self.site]
        work = add_up(lane, np.where(on_files, self["time"], self["cpu"]), count)
        waits = add_up(lane, np.where(is_waiting, self["time"], 0.0), count)
        process = self.processes.of_row[self.lanes[1]]
        most = largest(process, work * self.is_thread, len(self.processes))[process]
        return (work < _IDLE_SHARE * waits) & (work < _IDLE_SHARE * most)

    def innermost(self, of_frame: Array) -> Array:
        """For each site, the value of its innermost frame."""
        return of_frame[self.contexts.columns["frame"]][self.sites.columns["context"]]

    @cached
    def _waits(self) -> Array:
        return np.isin(self.sites.columns["state"], (WAITING, AWAITING_GIL))

    @cached
    def awaits_others(self) -> Array:
        """For each site, whether it waits for another thread or for a child."""
        parent, frame = self.contexts.columns["parent"], self.contexts.columns["frame"]
        is_inside = self.frames.matches("file", COORDINATION)[frame]
        # A pipe is waited on in `selectors`, one call further in.
        is_inside |= (parent >= 0) & is_inside[parent] & ~self.is_own[frame]
        return is_inside[self.sites.columns["context"]] & self._waits

    @cached
    def idle_waits(self) -> Array:
        """For each sample, whether it is of an idle thread whose waiting holds up nothing.

        That of a task does, such as a download, while all other threads of its rank wait for it.
        """
        if not self.is_idle.any():
            return np.zeros(len(self), bool)
        in_loop = self.innermost(self.frames.matches("file", SELECTORS)) & self._waits
        is_occupied = ~(self.awaits_others | in_loop)[self.site]
        waits = self.is_idle[self.lanes[0]] & self._waits[self.site]
        is_busy = (~self.is_idle & self.is_thread)[self.lanes[0]] & is_occupied
        ticks = run_starts(self["start"], self["pid"])
        is_beside = np.repeat(np.logical_or.reduceat(is_busy, ticks), run_lengths(ticks, len(self)))
        tasks = np.flatnonzero(waits & is_occupied & ~is_beside)
        has_children = self.recordings.columns["parent"].any()  # which have ticks of their own
        waits[tasks] = has_children and self._meet(tasks, np.flatnonzero(is_busy))
        return waits

    def _meet(self, rows: Array, others: Array) -> Array:
        """For each of some samples, whether one of `others` of its rank spans its middle."""
        start, time = self["start"], self["time"]
        span = float(np.ptp(start) + time.max())
        begin, middle = (
            start[each] + self.processes.of_row[each] * span for each in (others, rows)
        )
        order = np.argsort(begin)
        reach = np.maximum.accumulate(np.append([-np.inf], (begin + time[others])[order]))
        middle += time[rows] / 2
        return reach[np.searchsorted(begin[order], middle)] >= middle

    @cached
    def is_own(self) -> Array:
        """For each frame, whether it is the user's code, and not Python's or a library's."""
        is_library = [bool(LIBRARY_FILE.search(name)) for name in self.frames.labels["file"].names]
        return ~np.array(is_library, bool)[self.frames.columns["file"]]

    @cached
    def answerable(self) -> Array:
        """For each site, the frame that its time is put down to: the innermost of the user's own.

        In a stack without any, that is the innermost frame.
        """
        parent, frame = self.contexts.columns["parent"], self.contexts.columns["frame"]
        nearest = _core.nearest_marked(parent, self.is_own[frame] | (parent < 0))
        return np.where(self.is_own[frame[nearest]], frame[nearest], frame)[
            self.sites.columns["context"]
        ]
