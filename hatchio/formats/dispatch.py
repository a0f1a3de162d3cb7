"""Choosing a reader by content."""

from __future__ import annotations

import contextlib
import pkgutil
from typing import Any

from ..base.errors import FormatError
from ..inputs.finding import binary_kinds
from ..inputs.kinds import HEAD, KINDS, READABLE
from ..inputs.listing import Entry, Source, list_inputs
from ..inputs.opening import is_reusable, opened
from .run.folder import runs_at


def read(source: Source | Any, **options: Any) -> Any:
    """Read whatever `source` holds, with the reader that its content calls for.

    The options go to that reader: :func:`read_darshan` for binary logs, :func:`read_dxt` if there
    is a DXT text, :func:`read_pstats`, :func:`read_mprofile`, :func:`read_regions`, or for the
    folder of ``hatchio run``, :func:`read_run`.

    Examples
    --------
    >>> log = hatchio.read(hatchio.examples.path("sim.darshan"))
    >>> type(log).__name__, len(log.trace)
    ('DarshanLog', 368)
    """
    if runs_at(source):
        return pkgutil.resolve_name("hatchio:read_run")(source, **options)
    listing = list_inputs(source)
    unknown = [entry for entry in listing.entries if entry.kind is None]
    for entry, kind in zip(unknown, binary_kinds([entry.engine_path for entry in unknown])):
        entry.kind = kind if kind in READABLE else None
    readers: dict[str, str] = {}
    refusals: list[Exception] = []
    with contextlib.ExitStack() as open_files:
        for entry in listing.entries:
            try:
                entry.kind = entry.kind or _sniff(entry, open_files)
                readers.setdefault(str(KINDS[entry.kind].reader), entry.name)
            except (FormatError, OSError) as error:
                refusals.append(error)
        if not readers:
            raise refusals[0]
        if len(readers) > 1:
            kinds = ", ".join(f"{path} is for {reader}" for reader, path in readers.items())
            raise FormatError(f"the files are of several kinds, so choose a reader: {kinds}")
        [reader] = readers
        if {entry.kind for entry in listing.entries} <= {"log", None}:
            reader = "read_darshan"
        return pkgutil.resolve_name(f"hatchio:{reader}")(listing, **options)


read_whole = read


def _sniff(entry: Entry, open_files: contextlib.ExitStack) -> str:
    if not is_reusable(entry.file):  # what is peeked at must still reach the reader
        entry.file = open_files.enter_context(opened(entry.file))
    with opened(entry.file) as source:
        source.expect(*READABLE)
        if source.kind is not None:
            return source.kind
        if not source.head:
            raise source.refusal(
                "the file is empty, as it is when its writer is killed before it flushes"
            )
        raise source.refusal(
            "this is no Darshan log, darshan-dxt-parser text, pstats file, mprof file or region "
            f"trace, judging by its first {HEAD >> 10} KiB. It starts with {source.head[:40]!r}"
        )
