"""The content of a compressed file, through xopen, with a limit on its size and a note on a cut."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Iterator
from typing import Any

from ..base.errors import FormatError
from ..base.notes import Note

PIECE = 1 << 17
_ALLOWANCE = 64 << 20
_RATIO = 200


class Compression:
    def __init__(self, name: str, suffix: str, magic: bytes) -> None:
        self.name, self.suffix, self.magic = name, suffix, magic


COMPRESSIONS = (
    Compression("gzip", "gz", b"\x1f\x8b\x08"),
    Compression("bzip2", "bz2", b"BZh"),
    Compression("xz", "xz", b"\xfd7zXZ\x00"),
    Compression("zstd", "zst", b"\x28\xb5\x2f\xfd"),
)


def compression_of(head: bytes) -> Compression | None:
    return next((each for each in COMPRESSIONS if head.startswith(each.magic)), None)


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


def inflated(
    pieces: Iterator[bytes],
    again: Iterator[bytes] | None,
    method: Compression,
    name: str,
    notes: list[Note],
) -> Iterator[bytes]:
    """Yield the content of compressed pieces. `again` gives those a second time, if it can."""
    packed, made = PieceReader(pieces), 0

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
