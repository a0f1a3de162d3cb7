"""Choosing a reader by content."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

from ..base.errors import FormatError
from ..inputs import kinds as detect
from ..inputs.listing import Source, is_reusable, list_inputs
from ..inputs.opening import is_path, opened

_READERS = {
    "log": "dxt",
    "text": "dxt",
    "pstats": "pstats",
    "mprofile": "mprofile",
    "regions": "regions",
}


def _reader(name: str) -> Any:
    return getattr(importlib.import_module(f".{name}.reader", __package__), f"read_{name}")


def read(source: Source | Any, **options: Any) -> Any:
    """Read whatever `source` holds, with the reader that its content calls for.

    Returns an :class:`IOTrace`, :class:`CallProfile`, :class:`MemoryProfile` or
    :class:`RegionTrace`. The options go to that reader.
    """
    listing = list_inputs(source, None)
    found: dict[str, str] = {}
    refusals: list[Exception] = []
    with contextlib.ExitStack() as stack:
        for i, file in enumerate(listing.files):
            if not is_path(file) and (hasattr(file, "stats") or hasattr(file, "create_stats")):
                found.setdefault("pstats", "a live profile")
                continue
            try:
                if not is_reusable(file):  # what was peeked at must reach the reader
                    file = listing.files[i] = stack.enter_context(opened(file))
                with opened(file) as peeked:
                    peeked.expect(*_READERS)
                    if peeked.kind is None:
                        raise peeked.refusal(_why_unknown(peeked.head))
                    found.setdefault(_READERS[peeked.kind], peeked.name)
            except (FormatError, OSError) as error:
                refusals.append(error)
        if not found:
            raise refusals[0]
        if len(found) > 1:
            kinds = ", ".join(f"{path} is for read_{name}" for name, path in found.items())
            raise FormatError(f"the files are of several kinds, so choose a reader: {kinds}")
        return _reader(next(iter(found)))(listing, **options)


def _why_unknown(head: bytes) -> str:
    if not head:
        return "the file is empty, as it is when its writer is killed before it flushes"
    return (
        "this is no Darshan log, darshan-dxt-parser text, pstats file, mprof file or region "
        f"trace, judging by its first {detect.HEAD >> 10} KiB. It starts with {head[:40]!r}"
    )
