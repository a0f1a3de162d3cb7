"""GraphFrames, against hatchet."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

import hatchio
from hatchio.base.text import size
from hatchio.compat.hatchet import from_cprofile

from . import inputs
from .harness import agree, faster, in_fresh_process, once, timed, within


def building() -> None:
    import hatchet

    path = str(inputs.large_pstats())
    theirs, ours = hatchet.GraphFrame.from_cprofile(path).dataframe, from_cprofile(path).dataframe
    keys = ["file", "line", "name", "numcalls", "time"]
    agree(
        set(theirs[keys].itertuples(index=False)) <= set(ours[keys].itertuples(index=False)),
        "the rows that hatchet keeps",
    )
    del theirs, ours
    peer = timed(lambda: hatchet.GraphFrame.from_cprofile(path))
    faster(
        "pstats to a GraphFrame's dataframe: from_cprofile",
        timed(lambda: hatchio.read_pstats(path).to_graphframe().dataframe),
        peer,
        15,
    )
    faster(
        "  to to_hatchet()",
        timed(lambda: hatchio.read_pstats(path).to_graphframe().to_hatchet()),
        peer,
        5,
    )
    faster("  the drop-in", timed(lambda: from_cprofile(path)), peer, 5)

    costs = []
    warm_up = f"hatchio.read_pstats({str(inputs.made_pstats(100))!r}).to_graphframe().dataframe"
    for functions in (12_000, 120_000):
        made = str(inputs.made_pstats(functions))
        time = timed(lambda made=made: hatchio.read_pstats(made).to_graphframe().dataframe)
        costs.append(
            (
                time,
                in_fresh_process(
                    f"hatchio.read_pstats({made!r}).to_graphframe().dataframe", warm_up
                )[1],
            )
        )
    within("  ten times the functions: time", costs[1][0], costs[0][0], 12)
    within("  ten times the functions: memory", costs[1][1], costs[0][1], 12, size)


def operations() -> None:
    """hatchet takes many minutes here."""
    sys.setrecursionlimit(20_000)
    ours = hatchio.read_pstats(inputs.large_pstats()).to_graphframe()

    peer, text = once(ours.to_hatchet().tree)
    agree(
        all(name in text and name in ours.tree() for name in ours.dataframe["name"][:3]), "the tree"
    )
    faster("tree(): hatchet's", timed(ours.tree), peer, 20)

    theirs = ours.to_hatchet()
    peer, grouped = once(lambda: theirs.groupby_aggregate(["file"], {"time": "sum"}))
    mine = ours.groupby("file").dataframe["time"]
    agree(np.allclose(sorted(grouped.dataframe["time"]), sorted(mine)), "the groups")
    faster("groupby: hatchet's", timed(lambda: ours.groupby("file").dataframe), peer, 20)


def reshaping() -> None:
    sys.setrecursionlimit(20_000)
    ours, again = (hatchio.read_pstats(inputs.large_pstats()).to_graphframe() for _ in range(2))
    left, right = ours.to_hatchet(), ours.to_hatchet()
    peer, change = once(lambda: left - right)
    agree(
        not change.dataframe["time"].any() and not (ours - again).dataframe["time"].any(),
        "the difference",
    )
    faster(
        "difference of equal graphs: hatchet's", timed(lambda: (ours - again).dataframe), peer, 20
    )

    limit = float(np.quantile(ours.dataframe["time"], 0.99))

    def keep(row: Any) -> bool:
        return row["time"] > limit

    # On several processes, hatchet's filter hangs on this graph.
    theirs = ours.to_hatchet()
    peer, kept = once(lambda: theirs.filter(keep, squash=False, num_procs=1))
    agree(
        sorted(kept.dataframe["time"]) == sorted(ours.filter(keep).dataframe["time"]),
        "the rows kept",
    )
    faster(
        "filter without squash: hatchet's",
        timed(lambda: ours.filter(keep, squash=False).dataframe),
        peer,
    )
    peer, _ = once(lambda: theirs.filter(keep, num_procs=1))
    faster(
        "filter with squash: hatchet's",
        timed(lambda: ours.filter(keep).dataframe),
        peer,
        20,
    )
