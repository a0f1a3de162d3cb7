"""What a program that is not Python used: its samples have figures, and no stacks to show."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, add_up
from ...base.text import plural, seconds, shorten, size
from .model import READING, Stacks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PROGRAM = "(program)"  # the file of the one frame that such a sample has
_MOST_PROGRAMS, _MOST_SLICES = 6, 400
_SHORTEST_SLICE = 0.04  # seconds. The kernel counts another process's CPU time every few ms.


def is_compiled(stacks: Stacks) -> bool:
    """Whether all samples are of programs that were watched from outside."""
    files = stacks.frames.labels["file"].names
    return {files[code] for code in np.unique(stacks.frames.columns["file"])} == {_PROGRAM}


def facts(stacks: Stacks) -> dict[str, str]:
    cpu, lasted = stacks["cpu"].sum(), stacks.end.max() - stacks["start"].min()
    said = {"CPU": f"{seconds(cpu)}, or {cpu / max(lasted, 1e-6):.1f} cores on average"}
    for name, calls in (("read", "reads"), ("written", "writes")):
        count = int(stacks.details.columns[calls].sum())
        said[name] = f"{size(stacks[f'bytes_{name}'].sum())} in {plural(count, 'call')}"
    is_blocked = stacks.sites.columns["state"] >= READING
    blocked = np.where(is_blocked, stacks.by_site(stacks["time"]), 0)
    if blocked.sum() > 0.01 * lasted:
        paths = stacks.sites.labels["path"].names
        most = paths[add_up(stacks.sites.columns["path"], blocked, len(paths)).argmax()]
        said["blocked"] = f"{seconds(blocked.sum())} on files, most on {most}"
    return said


def table(stacks: Stacks) -> list[list[str]]:
    """A row for each program, if there are several."""
    names, program = stacks.categories["function"], stacks["function"]
    cpu, read, written = (
        add_up(program, stacks[column], len(names))
        for column in ("cpu", "bytes_read", "bytes_written")
    )
    seen = sorted(np.unique(program), key=lambda each: -cpu[each])[:_MOST_PROGRAMS]
    rows = [[shorten(names[i], 40), seconds(cpu[i]), size(read[i]), size(written[i])] for i in seen]
    return [["program", "CPU", "read", "written"], *rows] if len(rows) > 1 else []


def so_far(stacks: Stacks, column: str, edges: Array) -> Array:
    """The sum of a column up to each edge, with each sample spread evenly over its time."""
    start = stacks["start"] - edges[0]
    lasted = np.maximum(stacks["time"], 1e-6)
    rate, edges, total = stacks[column] / lasted, edges - edges[0], np.zeros(len(edges))
    for sign, moments in ((1, start), (-1, start + lasted)):
        after = np.searchsorted(edges, moments)
        slope, offset = (
            np.bincount(after, each, len(edges) + 1)[:-1].cumsum()
            for each in (rate, rate * moments)
        )
        total += sign * (slope * edges - offset)
    return total


def cores_in_use(stacks: Stacks) -> tuple[Array, Array]:
    """The edges of slices of time, and the mean number of busy cores in each."""
    first = stacks["start"].min()
    last = max(stacks.end.max(), first + 1e-6)
    count = int(np.clip((last - first) / _SHORTEST_SLICE, 1, _MOST_SLICES))
    edges = np.linspace(first, last, count + 1)
    return edges, np.diff(so_far(stacks, "cpu", edges)) / np.diff(edges)


@dataclass
class UsageChart:
    """The cores in use, and the bytes read and written so far, of all processes together."""

    stacks: Stacks
    inches: float = 2.3

    def draw(self, ax: Axes, shift: float = 0.0, regions: object = None) -> None:
        from ...plot import style

        stacks = self.stacks
        edges, cores = cores_in_use(stacks)
        ax.stairs(cores, edges + shift, fill=True, color="#c4c4c4")
        ax.set(ylabel="cores in use", ylim=(0, 1.05 * max(cores.max(), 1)))
        right, edges = ax.twinx(), np.linspace(edges[0], edges[-1], 4 * _MOST_SLICES)
        colors = {"read": style.OP_COLORS["read"], "written": style.OP_COLORS["write"]}
        for name, color in colors.items():
            right.plot(edges + shift, so_far(stacks, f"bytes_{name}", edges), color=color)
        right.set_xmargin(ax.margins()[0])  # type: ignore[index]
        right.set_ylim(0, max(right.get_ylim()[1], 1024))
        style.label_bytes(right.yaxis, "bytes so far")
        style.make_room(ax, "right", 8, "medium", 0.45)
        style.legend(ax, [("CPU", "#c4c4c4"), *colors.items()])
