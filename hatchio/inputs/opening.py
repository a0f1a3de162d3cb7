"""One input, whatever it came as, in the form that the engine reads."""

from __future__ import annotations

import contextlib
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING, Any, TypeVar

from .. import _core
from ..base.arrays import cpus
from ..base.errors import FormatError, check_choice, format_error
from ..base.notes import Note
from ..base.objects import light_dataclass
from ..base.text import escape_surrogates
from .kinds import HEAD, KINDS, compression_of, kind_of, wide_encoding

if TYPE_CHECKING:
    from .streams import PieceReader

File = str | os.PathLike[str] | IO[bytes]
Failure = FormatError | OSError
_T = TypeVar("_T")
_MOST_THREADS = 1024
_NULS_BETWEEN_LETTERS = rb"\0?(?:[\t-~]\0){12}"


@light_dataclass()
class Options:
    """How the engine runs one read. `progress` is called with the bytes or files done."""

    errors: str = "raise"
    threads: int | None = None
    progress: Callable[[int], None] | None = None

    def __post_init__(self) -> None:
        check_choice("errors", self.errors, ("raise", "skip"))
        if self.threads is not None and self.threads < 1:
            raise ValueError(f"threads must be at least 1, not {self.threads}")

    def for_engine(self) -> _core.ReadOptions:
        return {
            "threads": min(self.threads or cpus(), _MOST_THREADS),
            "simd": os.environ.get("HATCHIO_SIMD", "").lower() not in ("off", "0"),
            "skip_errors": self.errors == "skip",
            "chunk": int(os.environ.get("HATCHIO_TASK_BYTES") or 0),
            "progress": self.progress,
        }


def skipped(failure: Failure) -> Note:
    path = failure.filename if isinstance(failure, OSError) else failure.path
    return Note(f"{failure} (the file was skipped)", lost=True, refused=(str(path), str(failure)))


def is_path(source: object) -> bool:
    return isinstance(source, str | bytes | os.PathLike)


def is_reusable(file: Any) -> bool:
    """Whether an input can be opened a second time."""
    return is_path(file) and os.path.isfile(file)


def name_of(source: Any) -> str:
    name = source if is_path(source) else getattr(source, "name", None)
    return os.fsdecode(name) if name and is_path(name) else f"<{type(source).__name__}>"


@light_dataclass()
class Entry:
    """One input. `kind` is set once it has been sniffed."""

    file: Any
    kind: str | None = None
    rank: int | None = None
    label: str | None = None
    run: str | None = None  # the label as it was given, which `label` may add the file's name to

    @property
    def name(self) -> str:
        """What messages call it."""
        if isinstance(self.file, str) and self.file.isascii() and self.file:
            return self.file
        return escape_surrogates(name_of(self.file))

    @property
    def source(self) -> str:
        """What the ``source`` column calls it."""
        return self.name if self.label is None else self.label

    @property
    def engine_path(self) -> bytes:
        """The path for the engine. It is empty for what is no path, or holds a NUL."""
        try:
            path = os.fsencode(self.file)
        except TypeError:
            return b""
        return b"" if b"\0" in path else path


def _in_place(file: Any) -> int | bytes | None:
    """The descriptor or the bytes of a file that the engine can read by itself."""
    raw = file.raw if type(file) is io.BufferedReader else file
    if type(raw) is io.FileIO and raw.readable():
        status = os.fstat(raw.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size > 0 and file.tell() == 0:
            return raw.fileno()
    elif isinstance(file, io.BytesIO) and type(file).read is io.BytesIO.read and file.tell() == 0:
        return file.getvalue()
    return None


class Input:
    """An open input. A plain regular file is read in place; all else streams through Python.

    `head` is the start of its content, and `kind` its key in ``KINDS``, or None. `modified` is
    the time of the last change, in Unix nanoseconds, of a plain file that was opened by its path.
    """

    def __init__(self, file: Any, name: str, kind: str | None = None) -> None:
        self.name = name
        self.notes: list[Note] = []
        self.modified: int | None = None
        self.head = b""
        direct = _in_place(file)
        if direct is not None:
            wanted = HEAD if kind is None else 32  # enough to see what wraps it
            self.head = os.pread(direct, wanted, 0) if isinstance(direct, int) else direct[:wanted]
        self._can_seek = direct is not None
        self._source: int | bytes | PieceReader
        if direct is None or compression_of(self.head) or wide_encoding(self.head):
            from .streams import unwrapped

            self.head, self._source = unwrapped(file, name, self.notes, can_seek=self._can_seek)
        else:
            self._source = direct
        self.kind = kind or kind_of(self.head)
        if self.head[:25].count(0) >= 12 and re.match(_NULS_BETWEEN_LETTERS, self.head):
            raise self.refusal(
                "every other byte is NUL, as in UTF-16 without a byte-order mark. "
                "Convert it to UTF-8"
            )

    @property
    def size(self) -> int | None:
        """The bytes of a plain file on disk; None for all else."""
        return os.fstat(self._source).st_size if isinstance(self._source, int) else None

    def stream(self) -> int | bytes | tuple[Callable[[memoryview], int], bool]:
        """The engine's source for a reader that goes through its input once.

        One of the engine's threads inflates while another parses. But a pipe stays on the caller's
        thread, as Ctrl-C must end its wait.
        """
        if isinstance(self._source, int | bytes):
            return self._source
        return self._source.readinto, self._can_seek

    def for_seeking(self, limit: float = float("inf")) -> int | bytes | bytearray:
        """A descriptor or the content, for a reader that seeks. A stream stops past the limit."""
        if isinstance(self._source, int | bytes):
            return self._source
        data = bytearray()
        while len(data) <= limit and (piece := next(self._source.pieces, b"")):
            data += piece
        return data

    def expect(self, *kinds: str) -> None:
        """Refuse an input that is clearly something else. The engine judges the unclear ones."""
        if self.kind is not None and self.kind not in kinds:
            raise self.refusal(f"this looks like {KINDS[self.kind].description}")

    def _with_notes(self, cause: str) -> str:
        return "; ".join([cause, *(note.text for note in self.notes)])

    def refusal(self, cause: str) -> FormatError:
        """An error about the start of this input."""
        if b"\0" in self.head or not self.head:
            return FormatError(self._with_notes(cause), self.name, offset=0)
        return FormatError(self._with_notes(cause), self.name, line=1)

    def run(self, reader: Callable[..., _T], *arguments: Any) -> _T:
        """Call a reader of the engine, and give its errors this input's name."""
        try:
            return reader(*arguments)
        except _core.ParseError as error:
            [fault] = error.args
            fault["cause"] = self._with_notes(fault["cause"])
            raise format_error(fault, self.name) from None
        except OSError as error:
            error.filename = error.filename or self.name
            raise

    def all_notes(self, from_engine: list[_core.EngineNote]) -> list[Note]:
        """The notes from opening it, and then the engine's."""
        return [*self.notes, *map(Note.of_engine, from_engine)]


@contextlib.contextmanager
def opened(source: Any, kind: str | None = None) -> Iterator[Input]:
    """Open a path, and close it afterwards. A file object stays open."""
    if isinstance(source, Input):
        yield source
    elif is_path(source):
        with open(source, "rb", buffering=0) as file:
            result = Input(file, name_of(source), kind)
            if result.size is not None:
                result.modified = os.fstat(file.fileno()).st_mtime_ns
            yield result
    elif isinstance(source, io.TextIOBase):
        raise TypeError("the file is open in text mode: open it with 'rb', or pass its path")
    elif hasattr(source, "read"):
        yield Input(source, name_of(source), kind)
    else:
        raise TypeError(f"expected a path or a binary file, not {type(source).__name__}")
