"""What the names of files tell: their order, and their ranks."""

from __future__ import annotations

import itertools
import re

_NUMBER = r"([0-9]+)"
_RANK = r"(?i)rank[-_.=]?([0-9]+)"
_STAMP = (
    r"(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d"
    r"(?:[-_T ]?[0-2]\d(?:\d{4}|(?:[-_:.]\d\d){2}|[-:]\d\d)(?!\d))?"
    r"|(?<!\d)[0-3]\d(?:[-_.][0-3]\d[-_.](?:19|20)\d\d|-[0-3]\d)(?!\d)"
)


def natural_order(names: list[str]) -> list[int]:
    """The indices that put ``rank2`` before ``rank10``. All names go through the pattern as one."""
    parts = re.split(_NUMBER, "\0".join(name.replace("\0", "") for name in names))
    width = max(map(len, parts[1::2]), default=0)
    parts[1::2] = map(str.zfill, parts[1::2], itertools.repeat(width))
    keys = "\1".join(parts).split("\0")  # a number comes before any other character
    return sorted(sorted(range(len(names)), key=names.__getitem__), key=keys.__getitem__)


def ranks_in_names(names: list[str]) -> list[int] | None:
    """The one small number in which the names differ, if there is one."""
    number, stamp = re.compile(_NUMBER), re.compile(_STAMP)
    split = [number.split(stamp.sub("@", name)) for name in names]
    if len({tuple(parts[::2]) for parts in split}) > 1:
        return None
    numbers = {tuple(map(int, column)) for column in zip(*(parts[1::2] for parts in split))}
    differing = [column for column in numbers if len(set(column)) > 1]
    if len(differing) != 1 or len(set(differing[0])) < len(names):
        return None
    # Process ids, years and versions count from far up, unless the name says that it is a rank.
    is_small = min(differing[0]) < max(len(names), 100) or all(
        rank in map(int, re.findall(_RANK, name)) for rank, name in zip(differing[0], names)
    )
    return list(differing[0]) if is_small and max(differing[0]) < 10**7 else None
