"""Finding out the kind of each of many inputs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .. import _core
from ..base.errors import FormatError
from .kinds import MAGIC_HEAD, READABLE, by_magic
from .opening import Entry, Failure, Input, Options, is_reusable, opened

_HEADS_AT_ONCE = 512


def sniff(
    entries: list[Entry], kept_open: contextlib.ExitStack
) -> Iterator[tuple[Entry, Input | Failure]]:
    """Set each entry's kind, and yield those that no reader takes, with their input or its failure.

    The engine fetches the first bytes of many files at once, which settle most binary ones. An
    input that cannot be read twice stays open in `kept_open`, and becomes its entry's file.
    """
    options = Options().for_engine()
    for first in range(0, len(entries), _HEADS_AT_ONCE):
        some = entries[first : first + _HEADS_AT_ONCE]
        heads = _core.read_heads([entry.engine_path for entry in some], MAGIC_HEAD, options)
        for entry, head in zip(some, heads):
            entry.kind = by_magic(head)
            if entry.kind in READABLE:
                continue
            try:
                if not is_reusable(entry.file):
                    entry.file = kept_open.enter_context(opened(entry.file))
                with opened(entry.file) as source:
                    entry.kind = source.kind
            except (FormatError, OSError) as failure:
                yield entry, failure
            else:
                if entry.kind not in READABLE:
                    yield entry, source
