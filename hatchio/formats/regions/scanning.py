"""The first look at one region file: its header, its names, and where its blocks lie."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

from ... import _core
from ...base.errors import FormatError
from ...base.notes import Note
from ...base.text import seconds
from ...inputs.listing import Entry
from ...inputs.many import Failure
from ...inputs.opening import Input, Options, is_reusable, opened

KINDS = ("regions",)
NANOSECONDS = 10**9
_NOTABLE_JUMP = 10_000_000  # nanoseconds

Content = int | bytes | bytearray


@dataclass(eq=False)
class Scanned:
    """One process's file. `content` may be a descriptor that has been closed since."""

    input: Input
    content: Content
    index: _core.RegionIndex
    notes: list[Note]

    @property
    def began(self) -> int:
        """In Unix nanoseconds, as is `last_heard`."""
        return self.index["wall"]

    @property
    def last_heard(self) -> int:
        blocks = self.index["blocks"]
        return self.began + (int(blocks["now"][-1]) - self.index["now"] if len(blocks) else 0)

    @property
    def rank(self) -> int:
        return self.index["rank"]

    @property
    def is_child(self) -> bool:
        return bool(self.index["parent"])

    @contextlib.contextmanager
    def reopened(self, entry: Entry) -> Iterator[tuple[Input, Content]]:
        if is_reusable(entry.file) and isinstance(self.content, int):
            with opened(entry.file, "regions") as source:
                yield source, source.whole()
        else:
            yield self.input, self.content


def is_stub(entry: Entry, failure: Failure) -> bool:
    """A full disk can leave a file without even its header."""
    if not isinstance(failure, FormatError) or not is_reusable(entry.file):
        return False
    return os.path.getsize(entry.file) < _core.REGIONS_HEADER_SIZE


def scan(source: Input, options: Options) -> Scanned:
    source.expect(*KINDS)
    content = source.whole()
    index = source.run(_core.scan_regions, content, options.for_engine())
    notes = source.all_notes(index["notes"])
    if abs(index["wall_jump"]) > _NOTABLE_JUMP:
        text = (
            f"the host's clock was set by {seconds(index['wall_jump'] / NANOSECONDS)} during the "
            "run. Times follow the clock as it was at the start"
        )
        notes.append(Note(text, kind="clock set"))
    if b"(too many names)\0" in index["names"]:
        text = "the process used more than 100,000 names. The later ones are all '(too many names)'"
        notes.append(Note(text))
    return Scanned(source, content, index, notes)
