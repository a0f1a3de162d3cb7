"""The findings on a run's waiting: who waits for whom, and what that one does meanwhile."""

from __future__ import annotations

from ....base.text import plural
from ....table.result import model_of
from ...darshan.findings.result import Findings, ranked
from ...darshan.findings.weighing import Thresholds
from ...stacks.summary import extent
from ...stacks.usage import is_compiled
from ..model import Recorded
from .waiting_ranks import mpi_sites, slow_ranks
from .waiting_samples import Scene
from .waiting_workers import gil_queues, idle_workers, pickling, roles


def waiting_findings(recorded: Recorded, limits: Thresholds) -> Findings:
    if not recorded.stacks or is_compiled(model_of(recorded.stacks)):
        why = "the program is not Python" if recorded.stacks else "the run has no stacks"
        return ranked([], [f"Waiting was not examined: {why}."], partial=False)
    scene = Scene(recorded.stacks, limits)
    in_mpi = mpi_sites(scene) & (max(recorded.ranks, len(scene.stacks.processes)) > 1)
    of_ranks, on_ranks = slow_ranks(scene, in_mpi)
    is_parent, is_worker = roles(scene)
    of_workers = idle_workers(scene, is_parent, is_worker, in_mpi)
    of_workers += pickling(scene, is_parent, is_worker)
    workers = int(is_worker.sum())
    among = f", with {plural(workers, 'worker')}" if workers else ""
    examined = (
        f"Waiting was examined in {extent(scene.stacks)}{among}; threads that compiled code "
        f"starts cannot be seen. {on_ranks}"
    )
    found = [*of_ranks, *of_workers, *gil_queues(scene)]
    return ranked(found, [examined.strip()], partial=False)
