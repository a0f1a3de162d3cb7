"""The tests of counters for requests that are in vain, or that are spread over gaps."""

from __future__ import annotations

import numpy as np

from ....base.arrays import Array
from ....base.text import plural, size
from .counter_inspection import OPS, READING, CounterInspection, share_of
from .estimates import Portion, time_of, under
from .weighing import IOFault


def repeated_writes(inspection: CounterInspection, rows: Array) -> IOFault | None:
    counters, of_file = inspection.counters, inspection.of_file
    written = of_file(counters["bytes_written"], rows)
    extent = inspection.file_peak(inspection.counter("MAX_BYTE_WRITTEN") * rows) + 1
    rows = rows & (extent > 1) & (written >= 1.5 * extent)
    if not rows.any():
        return None
    # What MPI-IO adds to the bytes that it is given is read-modify-write.
    asked = of_file(counters["bytes_written"], inspection.rows_of("MPIIO"))
    repeated = np.where(asked > 0, np.minimum(asked, written), written) - extent
    # Under O_APPEND, Darshan makes up offsets that start over at each open, but only then.
    rewinds = of_file(counters["writes"] - inspection.counter("SEQ_WRITES"), rows)
    rows &= (asked > 0) | (rewinds > of_file(inspection.of_all_ops["opens"], rows))
    # What is read about as much as it is written was needed each time.
    read = of_file(inspection.of_all_ops["bytes_read"], rows)
    share = share_of(repeated, written) * (
        rows & (2 * repeated >= extent) & (4 * read < 3 * written)
    )
    count, total = counters["writes"] * share, round((counters["bytes_written"] * share).sum())
    return inspection.fault(
        "repeated writes",
        inspection.blame(count, np.zeros(len(share)), counters["write_time"] * share),
        f"About {plural(round(count.sum()), 'request')} write {size(total)} more than their files "
        "hold",
        least=1,
        figures={"repeated_bytes": total},
    )


def strided(inspection: CounterInspection, rows: Array) -> IOFault | None:
    requests = inspection.of_all_ops["reads"] + inspection.of_all_ops["writes"]
    rows = rows & (3 * inspection.counter("STRIDE1_COUNT") > requests)
    if not rows.any():
        return None
    gaps, counts = (
        np.array([inspection.counter(f"STRIDE{i}_{each}") for i in "1234"])
        for each in ("STRIDE", "COUNT")
    )
    counts *= gaps > 0
    piece, share = inspection.counter("ACCESS1_ACCESS"), share_of(counts.sum(axis=0), requests)
    share *= rows & (3 * share > 2) & (piece < inspection.limits.small)
    parts = [under(inspection, op, inspection.limits.small) for op in OPS]
    reading, writing = (time_of(inspection, op, part) * share for op, part in zip(OPS, parts))
    count, row = (parts[0].requests + parts[1].requests) * share, (reading + writing).argmax()
    return inspection.fault(
        "strided access",
        inspection.blame(count, reading, writing),
        f"About {plural(round(count.sum()), 'request')} move pieces of {size(piece[row])} with "
        f"gaps of {size(gaps[0, row])}",
        least=inspection.limits.min_requests,
        figures={"piece": int(piece[row]), "gap": int(gaps[0, row])},
    )


def empty_reads(inspection: CounterInspection, rows: Array) -> IOFault | None:
    reads, both = inspection.counters["reads"], inspection.of_all_ops
    tiny = inspection.counter("SIZE_READ_0_100")
    rows = rows & (tiny >= inspection.limits.min_requests) & (3 * tiny > 2 * reads)
    if not rows.any():
        return None
    empty = np.minimum(tiny - under(inspection, READING, 101).requests, reads)
    # Those that MPI-IO makes before it writes are read-modify-write.
    rows &= inspection.of_file(both["writes"], inspection.rows_of("MPIIO")) == 0
    empty *= rows & (3 * empty > 2 * reads) & (empty >= inspection.limits.min_requests)
    nothing = np.zeros(len(reads))
    return inspection.fault(
        "empty reads",
        inspection.blame(empty, time_of(inspection, READING, Portion(empty, nothing)), nothing),
        f"About {plural(round(empty.sum()), 'read')} return nothing, as at the end of a file",
        least=inspection.limits.min_requests,
    )


def wasteful_faults(inspection: CounterInspection) -> list[IOFault | None]:
    """Run these tests on the POSIX records that no trace judges."""
    rows = inspection.untraced & inspection.rows_of("POSIX")
    tests = (repeated_writes, strided, empty_reads) if rows.any() else ()
    return [test(inspection, rows) for test in tests]
