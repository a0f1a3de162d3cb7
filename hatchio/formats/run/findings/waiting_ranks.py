"""Ranks that wait in MPI for slower ones."""

from __future__ import annotations

import re

import numpy as np

from ....base.arrays import Array, add_up, largest, run_starts
from ....base.text import percent, plural, seconds, shorten
from ...darshan.findings.result import Finding
from ...stacks.model import RUNNING
from .waiting_samples import Grid, Scene

_ONLY_MPI = re.compile(
    r"(Neighbor_|neighbor_)?([Aa]ll(reduce|gather|toall)|[Bb]cast|[Ss]endrecv|Gather|Scatter)"
    r"(v|w|_replace)?|[Bb]arrier|Reduce(_scatter(_block)?)?|Scan|[Ee]xscan|[BRS]send|ssend|Send"
    r"|Recv|I?[Mm]probe|Probe|[Ii]probe|Wait|Test|([Ww]ait|[Tt]est)(all|any|some)"
    r"|Fence|Flush(_local)?(_all)?|(Unl|L)ock_all|Unlock|Complete|Split(_type)?|Dup"
    r"|Create_(cart|graph|dist_graph\w*)"
)
_ALSO_OTHERS = re.compile(r"wait|test|recv|send|probe|reduce|gather|scatter|scan|Lock|Start")
_LIKE_MPI = re.compile(r"(?i)(^|[._])(mpi|(sub|inter|intra)?comm(unicator)?|req|world|win)(\b|_)")
_UNLIKE_MPI = re.compile(
    r"(?i)^(np|numpy|cp|cupy|torch|functools|asyncio|threading|os)\b|sock|conn|event|pipe|ufunc"
    r"|(^|\.)(add|multiply|maximum|minimum|logical_\w+|bitwise_\w+)$"
)
_STEADY = 0.7  # of the waiting, during which a rank works if it is always slow
_ADVICE = {
    "steady": "Give {who} less of this work, or share out what only it does. If its part is no "
    "larger than the others', look at its node and its binding to cores.",
    "changing": "A fixed split cannot cure this. Synchronize less often, overlap the wait with "
    "work through nonblocking calls (Iallreduce, Irecv), or hand out work in small pieces on "
    "demand.",
}


def mpi_sites(scene: Scene) -> Array:
    """For each site, whether it is in a call of mpi4py that can wait for other ranks.

    A sample has only the call's spelling. Where other objects have a method of that name too, the
    receiver decides, or else that the call spins, as MPI does and a socket or an event does not.
    """
    stacks, sites = scene.stacks, scene.stacks.sites
    calls = [name.rpartition(".")[::2] for name in sites.labels["call"].names]
    call, time = sites.columns["call"], stacks.by_site(stacks["time"])
    running = np.where(sites.columns["state"] == RUNNING, time, -time)
    spins = add_up(call, running, len(calls)) > 0
    sure = np.array([bool(_ONLY_MPI.fullmatch(method)) for _, method in calls], bool)
    known = {owner for (owner, _), is_sure in zip(calls, sure) if is_sure and owner}
    likely = np.zeros(len(calls), bool)
    for number, (owner, method) in enumerate(calls):
        if _ALSO_OTHERS.fullmatch(method):
            sure[number] = owner in known or bool(_LIKE_MPI.search(owner))
            is_bare = not owner and method not in ("wait", "recv")
            likely[number] = spins[number] and not is_bare and not _UNLIKE_MPI.search(owner)
    inside = stacks.innermost(stacks.frames.matches("file", r"/mpi4py/(util|futures)/"))
    return (sure[call] | likely[call] & stacks.innermost(stacks.is_own) | inside) & ~_starts(scene)


def _starts(scene: Scene) -> Array:
    """For each site, whether it imports mpi4py or initializes MPI."""
    frames = scene.stacks.frames
    loads = frames.matches("text", r"^\s*(from|import)\s.*\bmpi4py\b")
    return scene.under(loads) | scene.stacks.sites.matches("call", r"(^|\.)Init(_thread)?$")


def _rows(scene: Scene, in_mpi: Array) -> Array:
    """The samples after start-up of each rank's thread that calls MPI most, or its main one."""
    stacks, rank = scene.stacks, scene.rank_of_lane
    order = np.lexsort((~scene.is_main, -scene.by_lane(in_mpi), scene.in_child, rank))
    is_chosen = np.zeros(len(rank), bool)
    is_chosen[order[run_starts(rank[order])]] = True
    rows = np.flatnonzero(is_chosen[stacks.lanes[0]])
    early, of_row = rows[_starts(scene)[stacks.site[rows]]], stacks.processes.of_row
    began = largest(of_row[early], stacks["start"][early], len(stacks.processes))
    return rows[~(stacks["start"][rows] <= began[of_row[rows]])]


def _call(scene: Scene, rows: Array, waits: Array) -> str:
    """The MPI call with most of the waiting, and the line that makes it."""
    sites = scene.stacks.sites
    names, of_site = sites.labels["call"].names, scene.by_site(rows, waits)
    top = add_up(sites.columns["call"], of_site, len(names)).argmax()
    place = scene.place(rows, waits * (sites.columns["call"] == top)[scene.stacks.site[rows]])
    return f"`{shorten(names[top], 40) or 'mpi4py'}`, called by {place}"


def slow_ranks(scene: Scene, in_mpi: Array) -> tuple[list[Finding], str]:
    """The finding, if there is one, and what was examined."""
    stacks, count = scene.stacks, len(scene.stacks.processes)
    if count < 2:
        return [], ""
    rows = _rows(scene, in_mpi)
    inside, rank = in_mpi[stacks.site[rows]], stacks.processes.of_row[rows]
    if not inside.any():
        return [], (
            "No sample is in a call that is spelled as one of mpi4py. Calls under another name, "
            "and MPI calls from compiled code, cannot be seen."
        )
    grid, time = Grid(stacks, rows), stacks["time"][rows]
    waiting, working = grid.count(inside), grid.count(~inside)
    # A few ranks that wait while most work, such as one that hands out tasks, hold nothing up.
    stalled = (working > 0) & (waiting >= working)
    waits = grid.seconds(inside, stalled)
    lost, whole = float(add_up(rank, waits, count).max()), add_up(rank, time, count).max()
    alike = grid.seconds(inside, working == 0).sum() / time.sum()
    examined = (
        f"The {count:,} ranks spend {percent(time[inside].sum() / time.sum())} of their time in "
        f"mpi4py, and {percent(alike)} in communication in which all take part alike. MPI calls "
        "from compiled code, and waiting at the program's end, cannot be seen."
    )
    if not scene.matters(lost, whole):
        return [], examined

    blame = grid.seconds(~inside, stalled / np.maximum(working, 1))
    held = add_up(rank, grid.seconds(~inside, stalled), count) / (stalled.sum() * grid.step)
    denied = add_up(rank[~inside], scene.without_cpu(rows[~inside]), count).clip(0)
    work = add_up(rank[~inside], time[~inside], count) - denied
    top = int(add_up(rank, blame, count).argmax())
    is_slow = (held >= _STEADY) & (work >= (1 + scene.limits.min_share) * work.min())
    number = int(stacks.processes.rank[top])
    wait = f"the others wait {seconds(lost)}"
    if is_slow[top] and scene.matters(work[top] - np.median(work[~is_slow]), work[top]):
        cause, more = "steady", int(is_slow.sum()) - 1
        blame *= is_slow[rank]
        who = f"rank {number}" + (f" (with {plural(more, 'other rank')})" if more else "")
        summary = f"{who} is slowest in {scene.place(rows, blame)}; {wait} for it"
    elif scene.matters(lost - denied.max(), whole, may_be_chance=True):
        cause, who = "changing", ""
        summary = (
            f"the slowest rank changes from step to step, in {scene.place(rows, blame)}, and is "
            f"rank {number} for {percent(held[top])} of the waiting; {wait} for it"
        )
    else:
        if denied.max() > scene.limits.min_share * whole:
            examined += f" A rank lacked a CPU for {seconds(denied.max())}, so others waited."
        return [], examined
    found = scene.finding(
        f"{summary} in {_call(scene, rows, waits)}.",
        _ADVICE[cause].format(who=who),
        {"rank": number, "share": float(held[top]), "slow_ranks": int(is_slow.sum())},
        lost=lost,
        rows=rows,
        blame=blame,
        waits=waits,
    )
    return [found], examined
