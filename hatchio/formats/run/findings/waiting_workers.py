"""Workers that idle or mostly unpickle, a consumer that starves, and queues for the GIL."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array, add_up, group, largest
from ....base.text import plural, seconds
from ...darshan.findings.result import Finding
from ...stacks.model import AWAITING_GIL, COORDINATION, RUNNING, SELECTORS, WAITING
from .waiting_samples import Grid, Scene

_POOLS = r"/(multiprocessing/pool|futures/(process|thread)|process_executor|_utils/worker)\.py$"
_WORKER_LOOPS = r"^(worker|_worker|_process_worker|_worker_loop)$"
_COURIERS = (
    r"\.(_handle_tasks|_handle_results|_feed)$|^_ExecutorManagerThread\."  # a pool's threads
)
_PICKLERS = r"/(multiprocessing|loky/backend)/reduction\.py$"
_LEAST_BATCHES = 5  # a parent that waits less often collects results, and is no consumer
_ADVICE = {
    "task": "Split the long tasks, or start them first, and hand out tasks one at a time "
    "(chunksize=1, imap_unordered, or batch_size=1 in joblib).",
    "parent": "Move this work into the tasks, or submit the next tasks before doing it, so that "
    "it overlaps with theirs.",
    "consumer": "Add workers if there are free cores, or make this line cheaper: prepare the data "
    "once and keep it, or read it in larger pieces. A longer queue does not help.",
    "pickling": "Send less with each task and result: give the workers their data once, by an "
    "initializer or in shared memory, and send arrays in place of many small objects. Hand out "
    "tiny tasks in chunks.",
    "GIL": "Only one thread runs Python at a time. Use processes (ProcessPoolExecutor), or move "
    "this work into calls that release the GIL, as NumPy's do on large arrays.",
}


def _whose(scene: Scene, lane: int) -> tuple[int, str]:
    """A lane's rank, and words for it if there are several."""
    rank = int(scene.of_lanes("rank")[lane])
    return rank, f"in rank {rank}, " if len(scene.stacks.processes) > 1 else ""


def roles(scene: Scene) -> tuple[Array, Array]:
    """For each lane, whether it is a rank's main thread, and whether it works for that."""
    stacks = scene.stacks
    loops = stacks.frames.matches("file", _POOLS)
    loops &= stacks.frames.matches("function", _WORKER_LOOPS)
    is_parent = scene.is_main & ~scene.in_child
    runs_own = scene.by_lane(scene.under(stacks.is_own)) > 0
    is_worker = runs_own & np.where(scene.in_child, scene.is_main, ~stacks.is_idle)
    return is_parent, (is_worker | (scene.by_lane(scene.under(loops)) > 0)) & ~is_parent


def _coordinates(scene: Scene) -> Array:
    """For each site, whether it deals with another thread or process, or waits for one."""
    stacks = scene.stacks
    is_waiting = stacks.sites.columns["state"] == WAITING
    inside = stacks.innermost(stacks.frames.matches("file", f"{COORDINATION}|{SELECTORS}"))
    return inside | is_waiting & stacks.sites.matches("call", r"\.(get|acquire)$")


def idle_workers(scene: Scene, is_parent: Array, is_worker: Array, in_mpi: Array) -> list[Finding]:
    """The findings on each rank's workers, for the rank that loses most."""
    stacks, rank_of_lane = scene.stacks, scene.rank_of_lane
    if not is_worker.any():
        return []
    rows = np.flatnonzero((is_parent | is_worker)[stacks.lanes[0]])
    lane, site = stacks.lanes[0][rows], stacks.site[rows]
    grid, of_worker = Grid(stacks, rows, rank_of_lane[lane]), is_worker[lane]

    is_waiting = stacks.sites.columns["state"] == WAITING
    coordinates = _coordinates(scene)
    # One that cannot hand over its result is ahead, and does not lack work.
    hands_over = scene.under(stacks.frames.matches("function", r"(^|\.)(put|send)$"))
    blocked = (coordinates & is_waiting & ~hands_over & ~scene.imports)[site]
    works = (~coordinates & ~scene.imports & ~in_mpi)[site]
    masks = works & of_worker, blocked & of_worker, works & ~of_worker, blocked & ~of_worker
    at_task, unemployed, serial, expecting = masks
    busy, idle, parent_works, parent_waits = map(grid.count, masks)
    parent_works, parent_waits = parent_works > 0, parent_waits > 0

    whole, in_use = grid.total((busy > 0) | parent_works), grid.total(busy > 0)
    overlap, awaited = (grid.total((busy > 0) & each) for each in (parent_works, parent_waits))
    # A consumer works beside its workers, and comes back for more. A pool's parent waits for them.
    resumes = np.append(False, parent_works[1:] & ~parent_works[:-1]) & (busy + idle > 0)
    consumes = overlap >= scene.limits.min_share / 2 * in_use
    consumes &= grid.total(resumes) >= _LEAST_BATCHES * grid.step
    is_pool = (awaited > overlap) & (in_use >= scene.limits.min_share / 2 * whole)
    cases = {
        "task": (parent_waits & (busy > 0) & (idle >= busy), unemployed, at_task),
        "parent": (parent_works & (busy == 0) & (idle > 1) & is_pool, unemployed, serial),
        "consumer": (parent_waits & (busy > idle) & consumes, expecting, at_task),
    }
    found = []
    for cause, (moments, victims, culprits) in cases.items():
        waits = grid.seconds(victims, moments)
        of_lane = add_up(lane, waits, len(is_worker))
        loser, lost = int(of_lane.argmax()), float(of_lane.max())
        scale = whole[grid.first[(lane == loser).argmax()]]
        if not scene.matters(lost, scale, may_be_chance=True):
            continue
        is_near = rank_of_lane == rank_of_lane[loser]
        blame = grid.seconds(culprits & is_near[lane], moments / np.maximum(busy, 1))
        blamed = rows[blame > 0]
        denied = scene.without_cpu(blamed).sum() / stacks["time"][blamed].sum()
        if cause == "task" and not scene.matters(lost * (1 - denied), scale, may_be_chance=True):
            continue
        (rank, whose), workers = _whose(scene, loser), int((is_worker & is_near).sum())
        place, pool = scene.place(rows, blame), plural(workers, "worker")
        if cause == "consumer":
            summary = (
                f"the consumer starves: it waits {seconds(lost)} in "
                f"{scene.place(rows, waits * is_near[lane])} for {pool}, busy in {place}."
            )
        else:
            behind = "a long task" if cause == "task" else "their parent, which works alone"
            summary = (
                f"of {pool}, half or more idle for {seconds(lost)} behind {behind} in {place}."
            )
        figures: dict[str, float] = {"rank": rank, "workers": workers}
        shown = {"rows": rows, "blame": blame, "waits": waits * is_near[lane]}
        found.append(scene.finding(whose + summary, _ADVICE[cause], figures, lost=lost, **shown))
    return found


def pickling(scene: Scene, is_parent: Array, is_worker: Array) -> list[Finding]:
    """The finding on a parent that waits while its pool pickles more than it works."""
    stacks, sites = scene.stacks, scene.stacks.sites
    pickles = scene.under(stacks.frames.matches("file", _PICKLERS))
    pickles |= sites.matches("call", r"ForkingPickler\.loads$")
    pickles &= ~scene.imports & (sites.columns["state"] == RUNNING)
    if not pickles.any():
        return []
    rank = scene.rank_of_lane[scene.by_lane(pickles).argmax()]
    rows = np.flatnonzero((scene.rank_of_lane == rank)[stacks.lanes[0]])
    lane, site, time = stacks.lanes[0][rows], stacks.site[rows], stacks["time"][rows]
    coordinates = _coordinates(scene)
    packs = pickles[site]
    at_task = is_worker[lane] & (~coordinates & ~pickles & ~scene.imports)[site]
    packing, working = float(time[packs].sum()), float(time[at_task].sum())
    grid = Grid(stacks, rows)
    waits = grid.seconds(is_parent[lane] & coordinates[site], grid.count(packs) > 0)
    lost, whole = float(waits.sum()), time[is_parent[lane] & ~scene.imports[site]].sum()
    if packing <= working or not scene.matters(lost, whole, may_be_chance=True):
        return []
    number, whose = _whose(scene, lane[0])
    summary = (
        f"{whose}the pool pickles and unpickles for {seconds(packing)}, and its tasks take "
        f"{seconds(working)}; {scene.place(rows, waits)} waits {seconds(lost)} for that."
    )
    figures: dict[str, float] = {"rank": number, "pickling": packing, "tasks": working}
    shown = {"rows": rows, "blame": waits, "waits": time * packs}
    return [scene.finding(summary, _ADVICE["pickling"], figures, lost=lost, **shown)]


def gil_queues(scene: Scene) -> list[Finding]:
    """The finding on the process whose threads queue longest. One that hardly works is left out."""
    stacks, state = scene.stacks, scene.stacks.sites.columns["state"]
    lane, count = stacks.lanes[0], len(stacks.lanes[1])
    process, firsts = group(scene.rank_of_lane, scene.of_lanes("pid"))
    cpu = add_up(lane, stacks["cpu"], count) * stacks.is_thread
    works = ~stacks.is_idle & (cpu >= largest(process, cpu, len(firsts))[process] / 10)
    works &= scene.by_lane(scene.under(stacks.frames.matches("function", _COURIERS))) == 0
    queued = scene.by_lane(state == AWAITING_GIL) * works
    loser, lost = int(queued.argmax()), float(queued.max())
    rivals = works & (process == process[loser])
    whole = scene.by_lane(~scene.imports)[process == process[loser]].max()
    if rivals.sum() < 2 or not scene.matters(lost, whole):
        return []
    rows = np.flatnonzero(rivals[lane])
    grid, state = Grid(stacks, rows), state[stacks.site[rows]]
    waits = np.where(state == AWAITING_GIL, stacks["time"][rows], 0.0)
    blame = grid.seconds(state == RUNNING, grid.count(state == AWAITING_GIL) > 0)
    blame = blame if blame.any() else waits
    rank, whose = _whose(scene, loser)
    summary = (
        f"{whose}{rivals.sum():,} threads queue for the GIL, one of them for {seconds(lost)}, "
        f"while another runs {scene.place(rows, blame)}."
    )
    figures: dict[str, float] = {"rank": rank, "threads": int(rivals.sum())}
    shown = {"rows": rows, "blame": blame, "waits": waits}
    return [scene.finding(summary, _ADVICE["GIL"], figures, lost=lost, **shown)]
