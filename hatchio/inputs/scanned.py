"""For readers that scan all their files first, and then go through each again to fill columns."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ..base.errors import FormatError
from .opening import Entry, Failure, Input, is_reusable, opened

Content = int | bytes | bytearray


def is_stub(entry: Entry, failure: Failure, header_size: int) -> bool:
    """A full disk can leave a file without even its header."""
    if not isinstance(failure, FormatError) or not is_reusable(entry.file):
        return False
    return os.path.getsize(entry.file) < header_size


@contextlib.contextmanager
def reopened(entry: Entry, source: Input, content: Content) -> Iterator[tuple[Input, Content]]:
    """An input and its content as they were scanned. A descriptor has been closed since."""
    if not (is_reusable(entry.file) and isinstance(content, int)):
        yield source, content
        return
    with opened(entry.file, source.kind) as again:
        yield again, again.for_seeking()
