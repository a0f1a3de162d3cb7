"""The processes that regions belong to, and the memory curves that are theirs."""

from __future__ import annotations

from collections.abc import Iterable

_MOST_NAMED = 6


def name_ranks(ranks: Iterable[int]) -> str:
    """As in "rank 3" or "ranks 0-2, 7". A long list is cut short."""
    distinct = sorted(set(ranks))
    spans: list[list[int]] = []
    for rank in distinct:
        if spans and spans[-1][1] == rank - 1:
            spans[-1][1] = rank
        else:
            spans.append([rank, rank])
    names = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    if len(names) > _MOST_NAMED:
        return f"{len(distinct):,} ranks ({', '.join(names[:_MOST_NAMED])}, ...)"
    return f"{'rank' if len(distinct) == 1 else 'ranks'} {', '.join(names)}"
