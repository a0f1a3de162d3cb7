"""One input, whatever it came as, in the form that the engine reads."""

from __future__ import annotations

import codecs
import contextlib
import io
import itertools
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from .. import _core
from ..base.arrays import cpus
from ..base.errors import FormatError, check_choice, format_error
from . import inflate
from . import kinds as detect

File = str | os.PathLike[str] | IO[bytes]
_T = TypeVar("_T")


@dataclass
class Options:
    """How the engine runs one read."""

    errors: str = "raise"
    threads: int | None = None
    progress: Callable[[int], None] | None = None
    chunk: int = 0  # input bytes in a task; tests make it small

    def __post_init__(self) -> None:
        check_choice("errors", self.errors, ("raise", "skip"))
        if self.threads is not None and self.threads < 1:
            raise ValueError(f"threads must be at least 1, not {self.threads}")

    def for_engine(self) -> _core.ReadOptions:
        simd = os.environ.get("HATCHIO_SIMD", "").lower() not in ("off", "0")
        threads = min(self.threads or cpus(), 1024)
        return {
            "threads": threads,
            "simd": simd,
            "skip_errors": self.errors == "skip",
            "chunk": self.chunk,
            "progress": self.progress,
        }


def is_path(source: object) -> bool:
    return isinstance(source, str | bytes | os.PathLike)


def name_of(source: Any) -> str:
    name = source if is_path(source) else getattr(source, "name", None)
    return os.fsdecode(name) if name and is_path(name) else f"<{type(source).__name__}>"


def _pieces_of(file: Any, notes: list[str]) -> Iterator[bytes]:
    # read1 hands over what a cut gzip.open() has before it raises.
    read = file.read1 if getattr(type(file), "read1", None) not in _NO_READ1 else file.read
    try:
        while piece := read(inflate.PIECE):
            if isinstance(piece, str):
                raise TypeError("the file is open in text mode: open it with 'rb'")
            yield bytes(piece)
    except EOFError:
        notes.append("the compressed data is cut off: what follows is missing")


_NO_READ1 = (None, io.BufferedIOBase.read1)


def _to_utf8(
    pieces: Iterator[bytes], encoding: str, name: str, notes: list[str]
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
        notes.append(f"the {encoding} text is cut off within a character, at byte {offset}")


class Input:
    """An open input. A plain regular file is read in place; all else streams through Python."""

    def __init__(self, file: Any, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        self._direct: int | bytes | None = None
        self._pieces = _pieces_of(file, self.notes)
        self._pending = b""
        self.head = self._direct_head(file)
        if (
            self._direct is None
            or inflate.compression_of(self.head)
            or detect.wide_encoding(self.head)
        ):
            self._direct = None
            self._unwrap()
        self.kind = detect.kind_of(self.head)

    def _direct_head(self, file: Any) -> bytes:
        raw = file.raw if type(file) is io.BufferedReader else file
        if type(raw) is io.FileIO and raw.readable():
            status = os.fstat(raw.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size > 0 and file.tell() == 0:
                self._direct = raw.fileno()
                return os.pread(raw.fileno(), detect.HEAD, 0)
        elif (
            isinstance(file, io.BytesIO) and type(file).read is io.BytesIO.read and file.tell() == 0
        ):
            self._direct = file.getvalue()
            return self._direct[: detect.HEAD]
        return b""

    def _peek(self) -> None:
        head = bytearray()
        while len(head) < detect.HEAD and (piece := next(self._pieces, b"")):
            head += piece
        self.head = bytes(head[: detect.HEAD])
        self._pieces = itertools.chain([bytes(head)] if head else [], self._pieces)

    def _unwrap(self) -> None:
        self._peek()
        if method := inflate.compression_of(self.head):
            self._pieces = inflate.decompress(self._pieces, method, self.name, self.notes)
            self._peek()
        if again := inflate.compression_of(self.head):
            cause = f"the {method} data holds {again} data: unpack it once"
            raise FormatError(cause, self.name, offset=0)
        if encoding := detect.wide_encoding(self.head):
            self._pieces = _to_utf8(self._pieces, encoding, self.name, self.notes)
            self._peek()

    def _read(self, size: int) -> bytes:
        piece = self._pending or next(self._pieces, b"")
        self._pending = piece[size:]
        return piece[:size]

    def stream(self) -> int | bytes | Callable[[int], bytes]:
        """For a reader that goes through its input once."""
        return self._read if self._direct is None else self._direct

    def whole(self, limit: float = float("inf")) -> int | bytes | bytearray:
        """For a reader that seeks. A stream is read no further than just past the limit."""
        if self._direct is not None:
            return self._direct
        data = bytearray()
        while len(data) <= limit and (piece := next(self._pieces, b"")):
            data += piece
        return data

    def expect(self, *kinds: str) -> None:
        """Refuse an input that is clearly something else. The engine judges the unclear ones."""
        if self.kind is not None and self.kind not in kinds:
            raise self.refusal(f"this looks like {detect.KINDS[self.kind]}")

    def refusal(self, cause: str) -> FormatError:
        cause = "; ".join([cause, *self.notes])
        if b"\0" in self.head or not self.head:
            return FormatError(cause, self.name, offset=0)
        return FormatError(cause, self.name, line=1)

    def run(self, reader: Callable[..., _T], *arguments: Any) -> _T:
        """Call a reader of the engine, and give its errors this input's name."""
        try:
            return reader(*arguments)
        except _core.ParseError as error:
            [fault] = error.args
            fault["cause"] = "; ".join([fault["cause"], *self.notes])
            raise format_error(fault, self.name) from None
        except OSError as error:
            error.filename = error.filename or self.name
            raise

    def all_notes(self, from_engine: list[tuple[int, str, int]]) -> list[str]:
        counted = [
            note["text"]
            if note["count"] == 1
            else f"{note['text']} (and {note['count'] - 1:,} more like it)"
            for note in from_engine
        ]
        return [*self.notes, *counted]


@contextlib.contextmanager
def opened(source: Any) -> Iterator[Input]:
    """Open a path, and close it afterwards. A file object stays open."""
    if isinstance(source, Input):
        yield source
    elif is_path(source):
        with open(source, "rb", buffering=0) as file:
            yield Input(file, name_of(source))
    elif isinstance(source, io.TextIOBase):
        raise TypeError("the file is open in text mode: open it with 'rb', or pass its path")
    elif hasattr(source, "read"):
        yield Input(source, name_of(source))
    else:
        raise TypeError(f"expected a path or a binary file, not {type(source).__name__}")
