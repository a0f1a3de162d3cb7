"""Files that are read once, into the reader's own buffer, and layered on each other."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

from .kinds import HEAD

PIECE = 1 << 16


class Stream(io.RawIOBase):
    """A read may give less than was asked for, and gives nothing only at the end."""

    def readable(self) -> bool:
        return True

    def readinto(self, into: Any) -> int:
        raise NotImplementedError

    def pieces(self) -> Iterator[bytes]:
        return iter(lambda: self.read(PIECE), b"")


class Joined(Stream):
    """Pieces of bytes, of which none is empty. No read goes beyond the end of one."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readinto(self, into: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(into), len(rest))
        into[:size], self._rest = rest[:size], rest[size:]
        return size


class Peeked(Stream):
    """A stream whose first HEAD bytes are known beforehand."""

    def __init__(self, stream: Stream) -> None:
        room, size = memoryview(bytearray(HEAD)), 0
        while size < HEAD and (more := stream.readinto(room[size:])):
            size += more
        self.head = bytes(room[:size])
        self._first, self._rest = Joined(iter([self.head])), stream

    def readinto(self, into: Any) -> int:
        return self._first.readinto(into) or self._rest.readinto(into)
