"""Faults of requests, as far as the counters show them: a trace judges these more exactly."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....base.arrays import Array, ratio
from ....base.text import plural, size
from .counted import OPS, READING, WRITING, Inspection, Op, share_of
from .counted_sizes import Part, time_of, under
from .counted_striping import stripes_of
from .traced_shapes import SEEK_MATTERS
from .verdicts import Fault

_LEAST_BLOCK = 256 << 10  # a smaller alignment is that of a page, and no stripe


def _sieved(inspection: Inspection) -> Part:
    """The POSIX reads that take turns with writes, and that no read of MPI-IO explains."""
    counters = inspection.counters
    posix, mpiio = inspection.rows_of("POSIX"), inspection.rows_of("MPIIO")
    read, written = counters["bytes_read"], counters["bytes_written"]
    file_written, asked = inspection.of_file(written, posix), inspection.of_file(written, mpiio)
    unexplained = inspection.of_file(read, posix) - inspection.of_file(read, mpiio)
    never_reads = inspection.of_file(counters["reads"], mpiio) == 0
    reads_more = (unexplained > 0.1 * file_written) & (file_written > 1.05 * asked)

    turns = np.minimum(inspection.counter("RW_SWITCHES") // 2, counters["reads"])
    turns = np.minimum(turns, counters["writes"])
    turns *= posix & inspection.untraced & (asked > 0) & (never_reads | reads_more)
    # Each turn reads at most the block that it writes.
    moved = np.minimum(read, turns * np.nan_to_num(ratio(written, counters["writes"])))
    moved *= np.where(never_reads, 1, share_of(unexplained, inspection.of_file(moved, posix)))
    return Part(turns, moved)


def _read_modify_write(inspection: Inspection, sieved: Part) -> Fault | None:
    counters = inspection.counters
    rewriting = counters["write_time"] * share_of(sieved.requests, counters["writes"])
    on_files = inspection.file_peak(sieved.requests) > 0
    written, asked = (
        counters["bytes_written"][on_files & inspection.rows_of(module)].sum(dtype=float)
        for module in ("POSIX", "MPIIO")
    )
    return inspection.fault(
        "read-modify-write",
        (time_of(inspection, READING, sieved), rewriting),
        sieved.requests,
        f"About {plural(round(sieved.requests.sum()), 'POSIX read')} that no rank asked for take "
        f"turns with MPI-IO's writes ({size(written)} written for {size(asked)} asked)",
        least=inspection.limits.few_requests,
        figures={
            "bytes": round(sieved.moved.sum()),
            "bytes_written": written,
            "bytes_asked": asked,
        },
    )


def _out_of(inspection: Inspection, count: Array) -> str:
    counters = inspection.counters
    total = (counters["reads"] + counters["writes"])[inspection.untraced].sum(dtype=float)
    return f"{round(count.sum()):,} of {plural(round(total), 'request')}"


def _small(inspection: Inspection, parts: list[Part], repeated: Array) -> Fault | None:
    reads, writes = parts
    count, moved = reads.requests + writes.requests, (reads.moved + writes.moved).sum()
    mean = float(moved / max(count.sum(), 1))
    rereads = reads.requests * share_of(repeated, inspection.counters["bytes_read"])
    return inspection.fault(
        "small requests",
        (time_of(inspection, READING, reads), time_of(inspection, WRITING, writes)),
        count,
        f"{_out_of(inspection, count)} are under {size(inspection.limits.small)} "
        f"(about {size(mean)} on average)",
        least=inspection.limits.min_requests,
        cause="repeated" if 2 * rereads.sum() > count.sum() else "",
        figures={"bytes": round(moved), "mean_size": mean},
    )


def _misaligned(inspection: Inspection, small: list[Part], judged: list[Array]) -> Fault | None:
    counters, alignment = inspection.counters, inspection.counter("FILE_ALIGNMENT")
    stripe, width = stripes_of(inspection)
    assumed = inspection.limits.stripe_size or alignment * (alignment >= _LEAST_BLOCK)
    stripe = np.where(stripe > 0, stripe, assumed)
    large = [
        Part(
            (counters[op.requests] - part.requests) * rows, (counters[op.moved] - part.moved) * rows
        )
        for op, part, rows in zip(OPS, small, judged)
    ]
    count, moved = large[0].requests + large[1].requests, large[0].moved + large[1].moved
    # Darshan does not say which requests were off, so all the others are taken to be.
    others = counters["reads"] + counters["writes"] - count
    off = (inspection.counter("FILE_NOT_ALIGNED") - others).clip(0, count.clip(0))
    off *= (stripe > 0) & (width != 1)
    whole, rest = np.divmod(np.nan_to_num(ratio(moved, count), nan=1) - 1, np.maximum(stripe, 1))
    # An aggregator's request that could lie within one stripe is meant to.
    off *= (whole > 0) | (rest + 1 >= stripe) | ~inspection.is_collective
    spilling = np.round(off * share_of(rest + 1, stripe))
    share = share_of(spilling, count) / np.maximum(whole + 2, 2)
    reading, writing = (time_of(inspection, op, part) * share for op, part in zip(OPS, large))
    return inspection.fault(
        "misaligned",
        (reading, writing),
        spilling,
        f"About {_out_of(inspection, spilling)} touch one more stripe than their size needs",
        least=inspection.limits.few_requests,
    )


def _repeated_bytes(inspection: Inspection, judged: Array) -> Array:
    """Each row's share of what was read of its file beyond the file's own size."""
    counters = inspection.counters
    rows = judged & inspection.rows_of("POSIX")
    read = inspection.of_file(counters["bytes_read"], rows)
    written = inspection.of_file(counters["bytes_written"], inspection.rows_of("POSIX"))
    extent = inspection.file_peak(inspection.counter("MAX_BYTE_READ")) + 1
    # What is written about as much as it is read holds new bytes each time.
    repeats = rows & (extent > 1) & (read >= 1.5 * extent) & (4 * written < 3 * read)
    return counters["bytes_read"] * share_of(read - extent, read) * repeats


def _repeated(inspection: Inspection, repeated: Array) -> Fault | None:
    counters = inspection.counters
    share, total = share_of(repeated, counters["bytes_read"]), round(repeated.sum())
    count = np.round(counters["reads"] * share)
    return inspection.fault(
        "repeated reads",
        (counters["read_time"] * share, np.zeros(len(share))),
        count,
        f"About {_out_of(inspection, count)} read {size(total)} more than their files hold",
        least=1,
        figures={"repeated_bytes": total},
    )


def _jumps(inspection: Inspection, op: Op, judged: Array) -> Array:
    """The requests that jump, in the rows where they do so without a pattern."""
    counters = inspection.counters
    requests = counters[op.requests]
    onward = inspection.counter(f"SEQ_{op.plural}")
    consecutive = inspection.counter(f"CONSEC_{op.plural}")
    strided = sum(inspection.counter(f"STRIDE{i}_COUNT") for i in "1234")
    # Each time that a file is opened, its first request may start over.
    back = requests - onward - counters["opens"]
    irregular = onward - consecutive - strided
    is_random = judged & inspection.rows_of("POSIX") & (back >= 8 * inspection.ranks)
    is_random &= (4 * back >= requests) & (8 * irregular >= requests)
    is_random &= counters[op.moved] < requests * float(SEEK_MATTERS)
    return np.where(is_random, back + onward - consecutive, 0)


def _random(inspection: Inspection, judged: list[Array]) -> Fault | None:
    counters = inspection.counters
    jumps = [_jumps(inspection, op, rows) for op, rows in zip(OPS, judged)]
    reading, writing = (
        counters[op.time] * share_of(count, counters[op.requests]) for op, count in zip(OPS, jumps)
    )
    count = jumps[0] + jumps[1]
    return inspection.fault(
        "random access",
        (reading, writing),
        count,
        f"About {_out_of(inspection, count)} jump back and forth without a pattern",
        least=inspection.limits.min_requests,
    )


def faults_of_requests(inspection: Inspection) -> Iterator[Fault | None]:
    if not inspection.untraced.any():
        return
    counters, sieved = inspection.counters, _sieved(inspection)
    yield _read_modify_write(inspection, sieved)
    # Reads that are mostly MPI-IO's own are that fault, and no other.
    judged = [inspection.untraced & (2 * sieved.requests <= counters["reads"]), inspection.untraced]
    small = [
        Part(*(values * rows for values in under(inspection, op, inspection.limits.small)))
        for op, rows in zip(OPS, judged)
    ]
    repeated = _repeated_bytes(inspection, judged[0] & (sieved.requests == 0))
    yield _small(inspection, small, repeated)
    yield _misaligned(inspection, small, judged)
    yield _repeated(inspection, repeated)
    # The cure for reads that nearly all repeat is not to make them, in whatever order.
    is_fresh = repeated <= 0.99 * counters["bytes_read"]
    yield _random(inspection, [judged[0] & is_fresh, judged[1]])
