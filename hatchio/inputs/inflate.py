"""The content of a compressed file: xopen's file object, with a limit on how far it inflates."""

from __future__ import annotations

import io
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..base.errors import FormatError
from ..base.notes import Note
from .streams import Joined, Stream

ALLOWANCE = 64 << 20
RATIO = 200


class Method(NamedTuple):
    name: str
    suffix: str
    magic: bytes


METHODS = (
    Method("gzip", "gz", b"\x1f\x8b\x08"),
    Method("bzip2", "bz2", b"BZh"),
    Method("xz", "xz", b"\xfd7zXZ\x00"),
    Method("zstd", "zst", b"\x28\xb5\x2f\xfd"),
)
_BLOCK = 1 << 13  # no more than the libraries ask for, so each takes a block whole
_HELD_PIECE = 1 << 18
_XZ_END = b"YZ"


def compression_of(head: bytes) -> Method | None:
    return next((method for method in METHODS if head.startswith(method.magic)), None)


def _blocks(packed: Stream, method: Method) -> Iterator[bytes]:
    """The compressed data, with any zeros that may pad a stream as a block of their own.

    Python's xz and bzip2 readers stop silently at such padding, and would lose later streams.
    """
    if method.name not in ("xz", "bzip2"):
        yield from packed.pieces()
        return
    padding = re.compile(rb"(?<!\0)(\0++)(?=" + re.escape(method.magic) + rb"|\Z)")
    file, before = io.BufferedReader(packed), b""
    while piece := file.read(_BLOCK):
        for block in filter(None, padding.split(piece)):
            is_xz_padding = before.endswith(_XZ_END) and len(block) % 4 == 0 and not any(block)
            if not is_xz_padding:
                before = block
                yield block


class _Packed(Stream):
    """Blocks as a file, which knows how far it has been read."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")
        self.block = b""
        self.used = 0
        self.ended = False
        self.failure: Exception | None = None  # of the file beneath, and no fault of the data

    def _refill(self) -> None:
        if not self._rest:
            try:
                self.block = next(self._blocks, b"")
            except Exception as error:
                self.failure = error
                raise
            self._rest, self.ended = memoryview(self.block), not self.block

    def readinto(self, into: Any) -> int:
        self._refill()
        size = min(len(into), len(self._rest))
        into[:size], self._rest = self._rest[:size], self._rest[size:]
        self.used += size
        return size

    def skip_padding(self) -> bool:
        """False if the library stopped at something else."""
        if any(self.block):
            return False
        self._rest = memoryview(b"")
        while not self._rest and not self.ended:
            self._refill()
            self._rest = memoryview(self.block.lstrip(b"\0"))
        return True


class _Content(Stream):
    """All that one of xopen's files gives, also in the read that meets its cut.

    ISA-L's reader raises in that read, and only beneath its buffer can the caller keep the output.
    """

    def __init__(self, packed: _Packed, method: Method) -> None:
        from xopen import xopen

        source: Any = packed
        self._file = xopen(source, "rb", threads=0, format=method.suffix)
        buffered: Any = getattr(self._file, "_buffer", self._file)
        self._raw = buffered.raw
        self._done = 0
        self.is_cut = False

    def readinto(self, into: Any) -> int:
        try:
            size = 0 if self.is_cut else self._raw.readinto(into)
        except EOFError:
            size, self.is_cut = self._raw.tell() - self._done, True
        self._done += size
        return size


class Inflated(Stream):
    """The content of a compressed file, which may be several streams joined."""

    def __init__(self, packed: Stream, method: Method, name: str, notes: list[Note]) -> None:
        self._packed = _Packed(_blocks(packed, method))
        self._method, self._name, self._notes = method, name, notes
        self._content: _Content | None = _Content(self._packed, method)
        self._made = 0
        self._held = Joined(iter([]))

    def _fault(self, cause: str) -> FormatError:
        return FormatError(
            f"the {self._method.name} data {cause}", self._name, offset=self._packed.used
        )

    def _next_content(self, is_cut: bool) -> _Content | None:
        if is_cut:
            cut = f"the {self._method.name} data is cut off at byte {self._packed.used}"
            self._notes.append(Note(f"{cut}: what follows is missing", lost=True))
            return None
        if not self._packed.ended and not self._packed.skip_padding():
            raise self._fault("is corrupt")
        return None if self._packed.ended else _Content(self._packed, self._method)

    def _inflate(self, into: Any) -> int:
        while self._content is not None:
            try:
                size = self._content.readinto(into)
            except Exception as error:  # each library has its own
                if error is self._packed.failure or isinstance(error, MemoryError):
                    raise
                raise self._fault("is corrupt") from error
            self._made += size
            if self._made > ALLOWANCE + RATIO * self._packed.used:
                raise self._fault(
                    f"inflates past the limit of {ALLOWANCE >> 20} MiB plus {RATIO} times its "
                    "size. If it is sound, unpack it first"
                )
            if size:
                return size
            self._content = self._next_content(self._content.is_cut)
        return 0

    def _is_suspect(self) -> bool:
        return self._made > RATIO * self._packed.used

    def readinto(self, into: Any) -> int:
        if size := self._held.readinto(into):
            return size
        size = self._inflate(into)
        if not self._is_suspect():
            return size
        # What may turn out to be past the limit is held back, as parsing it would take longer.
        held, room = deque([bytes(into[:size])]), memoryview(bytearray(_HELD_PIECE))
        most = self._made + 2 * ALLOWANCE
        while self._is_suspect() and self._made < most and (size := self._inflate(room)):
            held.append(bytes(room[:size]))
        self._held = Joined(held.popleft() for _ in range(len(held)))
        return self._held.readinto(into)
