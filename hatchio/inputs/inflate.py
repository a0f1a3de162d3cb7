"""The content of a compressed file: xopen's file object, with a limit on how far it inflates."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..base.errors import FormatError
from ..base.notes import Note

PIECE = 1 << 18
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
_XZ_END = b"YZ"


def compression_of(head: bytes) -> Method | None:
    return next((method for method in METHODS if head.startswith(method.magic)), None)


def _blocks(pieces: Iterator[bytes], method: Method) -> Iterator[bytes]:
    """The compressed data, with any zeros that may pad a stream as a block of their own.

    Python's xz and bzip2 readers stop silently at such padding, and would lose later streams.
    """
    if method.name not in ("xz", "bzip2"):
        yield from pieces
        return
    padding = re.compile(rb"(?<!\0)(\0++)(?=" + re.escape(method.magic) + rb"|\Z)")
    file, before = io.BufferedReader(_Packed(pieces)), b""
    while piece := file.read(_BLOCK):
        for block in filter(None, padding.split(piece)):
            is_xz_padding = before.endswith(_XZ_END) and len(block) % 4 == 0 and not any(block)
            if not is_xz_padding:
                before = block
                yield block


class _Packed(io.RawIOBase):
    """Blocks as a file, which knows how far it has been read."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")
        self.block = b""
        self.used = 0
        self.ended = False
        self.failure: Exception | None = None  # of the file beneath, and no fault of the data

    def readable(self) -> bool:
        return True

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
        size = min(len(into), len(self._rest), PIECE // 4)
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


def _content(file: Any) -> Iterator[bytes]:
    """All that the file gives, also in the read that meets its cut.

    ISA-L's reader raises in that read, and only its ``_buffer`` lets the caller keep the output.
    """
    reader, piece, done = getattr(file, "_buffer", file), memoryview(bytearray(PIECE)), 0
    try:
        while size := reader.readinto1(piece):
            done += size
            yield bytes(piece[:size])
    except EOFError:
        if size := reader.tell() - done:
            yield bytes(piece[:size])
        raise


def _inflated(packed: _Packed, method: Method, name: str, notes: list[Note]) -> Iterator[bytes]:
    from xopen import xopen

    file: Any = packed
    corrupt = f"the {method.name} data is corrupt"
    while not packed.ended:
        try:
            yield from _content(xopen(file, "rb", threads=0, format=method.suffix))
        except EOFError:
            cut = f"the {method.name} data is cut off at byte {packed.used}"
            notes.append(Note(f"{cut}: what follows is missing", lost=True))
            return
        except Exception as error:  # each library has its own
            if error is packed.failure or isinstance(error, MemoryError):
                raise
            raise FormatError(corrupt, name, offset=packed.used) from error
        if not packed.ended and not packed.skip_padding():
            raise FormatError(corrupt, name, offset=packed.used)


def decompress(
    pieces: Iterator[bytes], method: Method, name: str, notes: list[Note]
) -> Iterator[bytes]:
    """The content of a compressed file, which may be several streams joined."""
    packed = _Packed(_blocks(pieces, method))
    made = released = 0
    held: list[bytes] = []
    for piece in _inflated(packed, method, name, notes):
        made += len(piece)
        if made > ALLOWANCE + RATIO * packed.used:
            raise FormatError(
                f"the {method.name} data inflates past the limit of {ALLOWANCE >> 20} MiB plus "
                f"{RATIO} times its size. If it is sound, unpack it first",
                name,
                offset=packed.used,
            )
        held.append(piece)
        # What may turn out to be past the limit is held back, as parsing it would take longer.
        if made <= RATIO * packed.used or made - released > 2 * ALLOWANCE:
            yield from held
            held, released = [], made
    yield from held
