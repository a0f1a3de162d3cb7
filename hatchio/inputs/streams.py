"""The content of an input that cannot be read in place: a pipe, UTF-16, or compressed data.

That is inflated by xopen, with a limit on its size and a note on a cut.
"""

from __future__ import annotations

import codecs
import contextlib
import functools
import io
import itertools
from collections.abc import Iterator
from typing import Any

from ..base.errors import FormatError
from ..base.notes import Note
from .kinds import HEAD, Compression, compression_of, wide_encoding

PIECE = 1 << 17
_ALLOWANCE = 64 << 20
_RATIO = 200


class PieceReader(io.RawIOBase):
    """A file over pieces of bytes, of which none is empty. It knows how far it has been read."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self.pieces, self._rest = pieces, memoryview(b"")
        self.used = 0
        self.ended = False
        self.failure: Exception | None = None  # raised by `pieces`, so no fault of the data

    def readinto(self, into: Any) -> int:
        try:
            rest = self._rest or memoryview(next(self.pieces, b""))
        except Exception as error:
            self.failure = error
            raise
        size = min(len(into), len(rest))
        into[:size], self._rest = rest[:size], rest[size:]
        self.used += size
        self.ended = not rest
        return size


def _decompressed(packed: Any, suffix: Any, again: Iterator[bytes] | None) -> Iterator[bytes]:
    """Yield all that the data holds, and then raise EOFError if it is cut off.

    xopen's fast gzip reader drops the piece in which it meets a cut. Python's own does not, so it
    fetches that piece from `again`, and reads all of a file that cannot be read twice.
    """
    import gzip

    from xopen import xopen

    is_gzip, made = suffix == "gz", 0
    fast_open = functools.partial(xopen, threads=0, format=suffix)
    file: Any = (gzip.open if is_gzip and again is None else fast_open)(packed, "rb")
    unbuffered = file.raw if isinstance(file, io.BufferedReader) else file  # a buffer drops it too
    try:
        while piece := unbuffered.read1(PIECE):
            made += len(piece)
            yield piece
    except EOFError:
        if is_gzip and again is not None:
            packed = PieceReader(again)
            with contextlib.suppress(EOFError, gzip.BadGzipFile), gzip.open(packed) as file:
                file.seek(made)
                yield from iter(lambda: file.read1(PIECE), b"")
        raise
    except gzip.BadGzipFile as error:
        if packed.ended:  # within the first bytes of a further stream, as the fast reader sees it
            raise EOFError from error
        raise


def _without_last_zeros(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """xz allows zeros after its last stream, which Python's reader takes for a cut one."""
    zeros = 0
    for piece in pieces:
        if kept := piece.rstrip(b"\0"):
            yield from (bytes(min(left, PIECE)) for left in range(zeros, 0, -PIECE))
            yield kept
            zeros = 0
        zeros += len(piece) - len(kept)


def _inflated(
    pieces: Iterator[bytes],
    again: Iterator[bytes] | None,
    method: Compression,
    name: str,
    notes: list[Note],
) -> Iterator[bytes]:
    """Yield the content of compressed pieces. `again` gives those a second time, if it can."""
    packed, made = PieceReader(_without_last_zeros(pieces) if method.name == "xz" else pieces), 0

    def fault(cause: str) -> FormatError:
        return FormatError(f"the {method.name} data {cause}", name, offset=packed.used)

    try:
        for piece in _decompressed(packed, method.suffix, again):
            made += len(piece)
            if made > _ALLOWANCE + _RATIO * packed.used:
                raise fault(
                    f"inflates past the limit of {_ALLOWANCE >> 20} MiB plus {_RATIO} times its "
                    "size. If it is sound, unpack it first"
                )
            yield piece
    except EOFError:
        cut = f"the {method.name} data is cut off at byte {packed.used}: what follows is missing"
        notes.append(Note(cut, lost=True))
    except Exception as error:  # each library has its own
        if error is packed.failure or isinstance(error, FormatError | MemoryError | ImportError):
            raise
        raise fault("is corrupt") from error
    else:
        if not packed.ended:  # the readers of xz and bzip2 stop silently at what is no stream
            raise fault("is corrupt or padded after a stream. If it is sound, unpack it first")


def _pieces_of(file: Any, notes: list[Note]) -> Iterator[bytes]:
    # read1 hands over what a cut gzip.open() has before it raises.
    has_read1 = getattr(type(file), "read1", None) not in (None, io.BufferedIOBase.read1)
    read = file.read1 if has_read1 else file.read
    try:
        while piece := read(PIECE):
            if isinstance(piece, str):
                raise TypeError("the file is open in text mode: open it with 'rb'")
            yield bytes(piece)
    except EOFError:
        notes.append(Note("the compressed data is cut off: what follows is missing", lost=True))


def _to_utf8(
    pieces: Iterator[bytes], encoding: str, name: str, notes: list[Note]
) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
    offset = 0
    for piece in pieces:
        try:
            text = decoder.decode(piece)
        except UnicodeError as error:
            raise FormatError(f"the {encoding} text is corrupt", name, offset=offset) from error
        offset += len(piece)
        if text:
            yield text.encode("utf-8", "surrogatepass")
    if decoder.getstate()[0]:
        cut = f"the {encoding} text is cut off within a character, at byte {offset}"
        notes.append(Note(cut, lost=True))


def _from_start(file: Any, notes: list[Note]) -> Iterator[bytes]:
    file.seek(0)
    yield from _pieces_of(file, notes)


def _peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first HEAD bytes, and the pieces as they were."""
    start = bytearray()
    while len(start) < HEAD and (piece := next(pieces, b"")):
        start += piece
    return bytes(start[:HEAD]), itertools.chain([bytes(start)] if start else [], pieces)


def unwrapped(
    file: Any, name: str, notes: list[Note], *, can_seek: bool
) -> tuple[bytes, PieceReader]:
    """The head of a file's content, and all of it, inflated and in UTF-8."""
    head, pieces = _peek(_pieces_of(file, notes))
    if method := compression_of(head):
        again = _from_start(file, notes) if can_seek else None
        head, pieces = _peek(_inflated(pieces, again, method, name, notes))
        if inner := compression_of(head):
            cause = f"the {method.name} data holds {inner.name} data: unpack it once"
            raise FormatError(cause, name, offset=0)
    if encoding := wide_encoding(head):
        head, pieces = _peek(_to_utf8(pieces, encoding, name, notes))
    return head, PieceReader(pieces)
