"""Choosing a reader by content."""

from __future__ import annotations

import contextlib
import os
from typing import Any, cast

import hatchio

from ..base.errors import FormatError
from ..inputs.kinds import HEAD, KINDS, READABLE
from ..inputs.listing import Source, is_run
from ..inputs.many import list_inputs
from ..inputs.opening import Input
from ..inputs.sniffing import sniff


def read(source: Source | Any, **options: Any) -> Any:
    """Read whatever `source` holds, with the reader that its content calls for.

    The options go to that reader: :func:`read_darshan` for binary logs and their text,
    :func:`read_dxt` if there is a DXT text, :func:`read_pstats`, :func:`read_mprofile`,
    :func:`read_regions`, :func:`read_stacks`, or for the folder of ``hatchio run``,
    :func:`read_run`.

    Examples
    --------
    >>> log = hatchio.read(hatchio.examples.path("sim.darshan"))
    >>> type(log).__name__, len(log.trace)
    ('DarshanLog', 368)
    """
    if is_run(source):
        return hatchio.read_run(cast(str, source), **options)
    listing = list_inputs(source)
    unknown = [entry for entry in listing.entries if entry.kind is None]
    with contextlib.ExitStack() as kept_open:
        refusals = [
            _refusal(seen) if isinstance(seen, Input) else seen
            for _, seen in sniff(unknown, kept_open)
        ]
        kinds = {each.kind: each for each in reversed(listing.entries) if each.kind in READABLE}
        readers = {KINDS[str(kind)].reader: entry.name for kind, entry in kinds.items()}
        if "log" in kinds and "text" not in kinds:  # two readers take a log
            readers["read_darshan"] = readers.pop("read_dxt")
        if not readers:
            raise refusals[0]
        if len(readers) > 1 and is_run(os.path.dirname(listing.entries[0].name)):
            raise FormatError(
                "a run of hatchio run is read by itself. hatchio diff compares several, and a "
                "reader such as read_stacks takes one part of each"
            )
        if len(readers) > 1:
            uses = ", ".join(f"{path} is for {reader}" for reader, path in readers.items())
            raise FormatError(f"the files are of several kinds, so choose a reader: {uses}")
        [reader] = readers
        return getattr(hatchio, str(reader))(listing, **options)


def _refusal(source: Input) -> FormatError:
    """Say why no reader takes an input."""
    if source.kind is not None:
        return source.refusal(f"this looks like {KINDS[source.kind].description}")
    if not source.head:
        return source.refusal(
            "the file is empty, as it is when its writer is killed before it flushes"
        )
    return source.refusal(
        "this is no Darshan log, darshan-dxt-parser text, pstats file, mprof file, file of "
        f"samples, folded stacks or region trace, judging by its first {HEAD >> 10} KiB. It "
        f"starts with {source.head[:40]!r}"
    )
