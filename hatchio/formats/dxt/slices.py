"""Cutting a DXT text into slices that each read as a text of their own."""

from __future__ import annotations

import io
import re
from typing import BinaryIO

_STEP = 1 << 20
_ROW = re.compile(rb"\n[ \t]*X_(?:POSIX|MPIIO)")
_BLOCK = b"\n# DXT, file_id:"


def _next_row(file: BinaryIO, offset: int, size: int) -> int:
    """Where the first row at or after an offset starts."""
    for at in range(max(offset - 1, 0), size, _STEP):
        file.seek(at)
        if found := _ROW.search(file.read(_STEP + 256)):
            return at + found.start() + 1
    return size


def has_rows(path: str, size: int) -> bool:
    with open(path, "rb") as file:
        return _next_row(file, 0, size) < size


def _block_before(file: BinaryIO, offset: int) -> int | None:
    for end in range(offset, 0, -_STEP):
        start = max(end - _STEP, 0)
        file.seek(start)
        at = (b"\n" * (start == 0) + file.read(min(end + len(_BLOCK), offset) - start)).rfind(
            _BLOCK
        )
        if at >= 0:
            return start + at + (start > 0)
    return None


def _between(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _without_last_count(text: bytes) -> bytes:
    """A block that goes on in another slice cannot be checked against the rows it announces."""
    at = text.rfind(b"\n# DXT, write_count:")
    return text if at < 0 else b"".join([text[: at + 1], b"# (cut)", text[at + 8 :]])


class Slice(io.BytesIO):
    """The rows that start within a range of bytes, after the headers of their job and block."""

    def __init__(self, path: str, name: str, start: int, end: int, size: int) -> None:
        self.name, self._path = name, path
        with open(path, "rb") as file:
            self._start = _next_row(file, start, size) if start else 0
            stop = _next_row(file, end, size) if end < size else size
            head = b""
            if start:
                first_row = _next_row(file, 0, size)
                head = _between(file, 0, _block_before(file, first_row) or 0)
                if (block := _block_before(file, self._start)) is not None:
                    head += _without_last_count(_between(file, block, _next_row(file, block, size)))
            text = _between(file, self._start, stop)
        self._added_lines = head.count(b"\n")
        if stop < size or not text:  # it ends on purpose, and must not look cut off
            text = _without_last_count(text) + b"# DXT, write_count: 0, read_count: 0\n"
        super().__init__(head + text)

    def line_in_file(self, line: int) -> int:
        with open(self._path, "rb") as file:
            steps = range(0, self._start, _STEP)
            before = sum(file.read(min(_STEP, self._start - at)).count(b"\n") for at in steps)
        return line - self._added_lines + before
