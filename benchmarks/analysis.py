"""Findings, the report, and many logs through Dask."""

from __future__ import annotations

import re
import warnings

import hatchio
from hatchio.base.text import size

from . import inputs
from .harness import agree, command, faster, in_fresh_process, timed, within
from .regions import argsort_time


def findings() -> None:
    peer = argsort_time()
    for order, shuffled in (("in Darshan's order", False), ("shuffled", True)):
        trace = inputs.made_trace(10_000_000, shuffled=shuffled)
        found = str(trace.findings())
        agree("random access" in found and "small requests" in found, "the faults built in")
        within(f"findings on 10 million requests, {order}: argsort", timed(trace.findings), peer, 4)
    within(
        "  the same with stripes: argsort", timed(lambda: trace.findings(stripe_size=1 << 20)), peer
    )
    setup = "from benchmarks.inputs import made_trace; trace = made_trace(10_000_000)"
    peak = in_fresh_process("trace.findings()", setup)[1]
    within(
        "  its peak memory: the trace's",
        peak,
        sum(column.nbytes for column in trace.columns.values()),
        3,
        size,
    )


def counted_findings() -> None:
    from darshan import DarshanReport

    for name in ("imbalanced-io", "e3sm_io_heatmap_only"):
        log = inputs.openpmd_log().with_name(f"{name}.darshan")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            agree(hatchio.read_darshan(log).findings(), f"the faults of {name}")
            ours = timed(lambda log=log: hatchio.read_darshan(log).findings())
            peer = timed(lambda log=log: DarshanReport(str(log)))
        faster(f"reading {name} and its findings: PyDarshan reading", ours, peer)


def report() -> None:
    """Each side is a whole command, and its time the least of two runs."""
    page, summary = inputs.CACHE / "report.html", inputs.CACHE / "summary.html"
    inputs.CACHE.mkdir(exist_ok=True)
    public = inputs.openpmd_log().parent
    for name in ("openpmd", "e3sm_io_heatmap_only", "imbalanced-io", "mpi-io-test-x86_64-3.5.0"):
        log = public / f"{name}.darshan"
        ours = timed(command("-m", "hatchio", "report", log, "-o", page), least=2)
        peer = timed(command("-m", "darshan", "summary", log, "--output", summary), least=2)
        for path in (page, summary):
            job = re.search(
                r"(?:<dt>job</dt><dd>|Job ID</th>\s*<td>)(\d+)", path.read_text("utf-8")
            )
            agree(job and int(job[1]) == hatchio.read_darshan(log, modules=[]).job.id, "the job")
        faster(f"the report of {name}: darshan summary", ours, peer, 3)


def _peak_memory() -> int:
    import resource

    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def cluster() -> None:
    from distributed import Client, LocalCluster

    log, peaks = hatchio.examples.path("sim.darshan"), []
    requests = len(hatchio.read_dxt(log))
    for count in (500, 2000):
        folder = inputs.copies(log, count)
        with (
            LocalCluster(
                n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            ) as workers,
            Client(workers) as client,
        ):
            agree(len(hatchio.dask.read_dxt(folder)) == count * requests, "the rows")
            agree(len(hatchio.dask.summarize(folder).compute()) == count, "the jobs")
            peaks.append(max(client.run(_peak_memory).values()))
    within("a Dask worker's peak memory, 2,000 logs: 500 logs", peaks[1], peaks[0], 1.1, size)
