"""The I/O that a run's samples saw."""

from __future__ import annotations

import numpy as np

from ....base.text import seconds, size
from ...darshan.modules import READ, WRITE
from ...stacks.model import READING, WAITING, WRITING, Stacks
from ...stacks.outline import IMPORT, Outline
from ...stacks.usage import is_compiled
from .code import lines_of

BYTES, CALLS, DONE = ("bytes_read", "bytes_written"), ("reads", "writes"), ("read", "written")
_READS = r"(?i)(^|\.)(p?read(v|into|line|_at|_all|_at_all)?|fromfile)$"
_WRITES = r"(?i)(^|\.)(p?write(v|_at|_all|_at_all)?|flush|print|f(data)?sync|tofile|sendfile)$"
_OF_MPI = (
    r"(?i)\.i?(all)?(reduce|gather|scatter|toall|bcast|send|recv|barrier|wait|probe)(?!file)\w*$"
    r"|\bMPI\.(Init(_thread)?|Finalize)$"
)
_OF_PIPES = (
    r"/(multiprocessing|loky|asyncio)/|/(futures/process|subprocess|socket|ssl|selectors)\.py$"
)
_NOTABLE = 1 << 20  # bytes
_MAPS = r"(?i)\b(memmap|mmap|open_memmap)\(|\bmmap_mode\b"


class Traffic:
    """What each site of some samples has to do with files.

    Attributes
    ----------
    is_apart : array
        Whether its bytes are those of an import, a pipe, a socket or MPI's messages.
    op : array
        READ or WRITE if it is blocked on a file, or in a call that is named so. Otherwise -1.
    """

    def __init__(self, stacks: Stacks) -> None:
        self.stacks, sites, outline = stacks, stacks.sites, Outline.of(stacks)
        state = sites.columns["state"]
        self.is_blocked = state >= READING
        tests = [state == READING, state == WRITING]
        tests += [sites.matches("call", _READS), sites.matches("call", _WRITES)]
        op = np.select(tests, [READ, WRITE, READ, WRITE], -1)
        is_pipe = stacks.innermost(stacks.frames.matches("file", _OF_PIPES) & ~stacks.is_own)
        is_pipe |= sites.matches("call", _OF_MPI) | ((op >= 0) & (state == WAITING))
        is_import = outline.column("kind")[outline.of_site] == IMPORT
        self.is_apart = is_import | (is_pipe & ~self.is_blocked)
        self.op = np.where(self.is_apart, -1, op)
        self.time = stacks.by_site(stacks["time"])
        self.moved = [stacks.by_site(stacks[name]) * ~self.is_apart for name in BYTES]

    def totals(self) -> str:
        """Such as "0 B read, 64 MiB written, in about 80 ms"."""
        moved = ", ".join(f"{size(each.sum())} {done}" for each, done in zip(self.moved, DONE))
        time = self.time[self.op >= 0].sum()
        return f"{moved}, in about {seconds(time)}" if time else moved

    def apart(self) -> str:
        """The end of a sentence, on what the totals leave out."""
        if is_compiled(self.stacks):
            return ""
        moved = sum(self.stacks.by_site(self.stacks[name])[self.is_apart].sum() for name in BYTES)
        if moved < _NOTABLE:
            return ", without commands, imports and pipes"
        return f", without commands, and without {size(moved)} sampled in imports and pipes"

    def mapped(self) -> str:
        """The line that maps a file, if a sample saw one."""
        stacks = self.stacks
        maps = stacks.frames.matches("text", _MAPS)[stacks.answerable] & ~self.is_apart
        lines = lines_of(stacks, self.time * maps)
        return str(lines[0]) if lines else ""
