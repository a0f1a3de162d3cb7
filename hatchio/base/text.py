"""Names and quantities as text for people."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from itertools import pairwise

# These CSS classes keep MathJax from reading a name with two dollar signs as a formula.
NO_MATH = "tex2jax_ignore mathjax_ignore"


def escape_bytes(raw: bytes) -> str:
    """Valid Unicode for any bytes: those that are not UTF-8 get a backslash escape."""
    return raw.decode("utf-8", "backslashreplace")


def escape_surrogates(text: str) -> str:
    """Valid Unicode for a name as Python decodes it from the operating system."""
    try:
        return escape_bytes(text.encode("utf-8", "surrogateescape"))
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace").decode()


def printable(text: object) -> str:
    """The text with control and format characters escaped, so a terminal shows and obeys none."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str, width: int) -> str:
    """The printable text in at most `width` letters. It is cut in front, to keep a path's end."""
    text = printable(text)
    return text if len(text) <= width else "…" + text[1 - width :]


def short_names(paths: list[str]) -> list[str]:
    """The paths without the folders that all of them share."""
    shared = os.path.commonprefix(paths).rfind("/") + 1  # noqa: RUF071
    return [path[shared:] or path for path in paths]


def _digits(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def size(count: float) -> str:
    """Bytes in binary units."""
    for unit in ("B", "KiB", "MiB", "GiB", "TiB", "PiB"):
        if not abs(count) >= 1024:
            return f"{_digits(count + 0)} {unit}"  # adding 0 turns -0.0 into 0.0
        count /= 1024
    return f"{_digits(count)} EiB"


def size_classes(edges: Sequence[int]) -> list[str]:
    """Names for the classes of size around rising edges. Each class includes its upper edge."""
    names = [size(edge) for edge in edges]
    return [f"≤ {names[0]}", *(f"{a} to {b}" for a, b in pairwise(names)), f"> {names[-1]}"]


def seconds(value: float) -> str:
    if math.isnan(value):
        return "unknown"
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if abs(value) >= scale * 0.9995:
            return f"{_digits(value / scale)} {unit}"
    return "0 s"


def plural(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def moment(unix_seconds: float) -> str:
    from datetime import UTC, datetime

    try:
        return datetime.fromtimestamp(unix_seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    except (OverflowError, ValueError, OSError):
        return f"{unix_seconds} s"


def percent(share: float) -> str:
    """A share that is rounded neither to nothing nor to all."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 0.9999 else f"{share:.0%}"
