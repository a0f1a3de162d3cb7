"""The memory of a whole job, in which pages that processes share count once."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array, group, order_within, rows_of_each
from .model import SHARING, Recorded

_MOMENTS = 2000  # at which the total is taken, besides each process's own peak


def _shared_of_processes(recorded: Recorded) -> dict[tuple[int, int], tuple[Array, Array]]:
    """By rank and pid, when the shared memory was read, and its MiB."""
    if recorded.sharing is None or len(recorded.sharing) == 0:
        return {}
    rank, pid, time, shared = map(recorded.sharing.columns.__getitem__, SHARING)
    process, firsts = group(rank, pid)
    each = rows_of_each(process, order_within(process, time), len(firsts))
    return {(rank[rows[0]], pid[rows[0]]): (time[rows], shared[rows]) for rows in each}


def total_peak(recorded: Recorded) -> float:
    """The most MiB at one moment: all private memory, and the largest shared part of each host.

    Sharing is read less often than resident memory, so the private part is their difference.
    """
    samples, sharing = recorded.samples, _shared_of_processes(recorded)
    assert samples is not None
    time, mem = samples["timestamp"] - recorded.origin, samples["mem"]
    curves = [(recorded.sampled[run], rows) for run, _, rows in samples.curves()]
    peaks = [time[rows[mem[rows].argmax()]] for _, rows in curves]
    moments = np.append(np.linspace(time.min(), time.max(), _MOMENTS), peaks[:_MOMENTS])
    private, on_host = np.zeros(len(moments)), dict[int, Array]()
    for row, rows in curves:
        resident = np.interp(moments, time[rows], mem[rows], left=0, right=0)
        private += resident
        if found := sharing.get((recorded["rank"][row], recorded["pid"][row])):
            read_at, values = found
            after = np.searchsorted(read_at, moments)
            # A fork between two readings shares at once what only the later one shows.
            around = np.maximum(
                values.take(after - 1, mode="clip"), values.take(after, mode="clip")
            )
            shared, host = np.minimum(around, resident), recorded["host"][row]
            private -= shared
            on_host[host] = np.maximum(on_host.get(host, 0), shared)
    return float((private + sum(on_host.values())).max())
