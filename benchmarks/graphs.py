"""GraphFrames, against hatchet."""

from __future__ import annotations

import io
import marshal
import sys
from pathlib import Path
from typing import Any

import numpy as np

import hatchio
from hatchio.base.text import seconds, size
from hatchio.compat.hatchet import from_cprofile

from . import inputs
from .harness import agree, faster, figure, in_fresh_process, once, timed, within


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
    within("  ten times the functions: time", costs[1][0], costs[0][0], 20)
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

    # hatchet is faster on one process here, since it pickles the graph for each worker.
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


def _edited(path: Path, *, moved: bool) -> hatchio.GraphFrame:
    """A later run, which lacks one in twenty of the functions that call no other.

    If it is `moved`, all its files are in another folder and have three more lines on top.
    """
    stats = marshal.loads(path.read_bytes())
    callers = {caller for entry in stats.values() for caller in entry[4]}
    gone = set([key for key in stats if key not in callers][::20])

    def place(key: tuple[str, int, str]) -> tuple[str, int, str]:
        file, line, name = key
        return (f"/new{file}", line + 3, name) if moved and file.startswith("/") else key

    edited = {
        place(key): (*entry[:4], {place(caller): edge for caller, edge in entry[4].items()})
        for key, entry in stats.items()
        if key not in gone
    }
    return hatchio.read_pstats(io.BytesIO(marshal.dumps(edited))).to_graphframe()


def differences() -> None:
    """The general path, on which the functions must be matched and the graphs joined."""
    sys.setrecursionlimit(20_000)
    path = inputs.large_pstats()
    before = hatchio.read_pstats(path).to_graphframe()
    after, moved = _edited(path, moved=False), _edited(path, moved=True)
    left, right = before.to_hatchet(), after.to_hatchet()
    peer, theirs = once(lambda: left - right)
    lost = before.dataframe["time"].sum() - after.dataframe["time"].sum()
    for change in (theirs, before - after, before - moved):
        agree(np.isclose(change.dataframe["time"].abs().sum(), lost), "the difference")
    ours = timed(lambda: (before - after).dataframe)
    faster("difference of unequal graphs: hatchet's", ours, peer, 15)
    faster("  with all lines and folders moved", timed(lambda: (before - moved).dataframe), peer)

    times = []
    for functions in (12_000, 120_000):
        made = inputs.made_pstats(functions)
        one, other = hatchio.read_pstats(made).to_graphframe(), _edited(made, moved=True)
        times.append(timed(lambda one=one, other=other: (one - other).dataframe))
    within("  ten times the functions", times[1], times[0], 20)


def flames() -> None:
    """No peer estimates stacks, so the base is matplotlib's least."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    profile = hatchio.read_pstats(inputs.large_pstats())
    ax = profile.plot()
    agree(np.isclose(ax.get_xlim()[1], profile.columns["time"].sum(), 1e-3), "the total")

    def drawn(figure: Any) -> None:
        figure.canvas.draw()
        plt.close(figure)

    empty = timed(lambda: drawn(plt.subplots(figsize=ax.figure.get_size_inches())[0]))
    within("flame graph, drawn: empty Axes", timed(lambda: drawn(profile.plot().figure)), empty)
    figure("hot_path", seconds(timed(profile.to_graphframe().hot_path)))
