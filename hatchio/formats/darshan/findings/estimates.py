"""The tests of requests that no trace holds, by estimates from their counters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....base.arrays import Array, ratio
from ....base.text import plural, size
from ..totals import SIZE_EDGES, size_counters
from .counter_inspection import OPS, READING, WRITING, CounterInspection, OpNames, share_of
from .weighing import SEEK_MATTERS, IOFault, out_of

_LOWS = (0, *(edge + 1 for edge in SIZE_EDGES))
_HIGHS = (*SIZE_EDGES, np.inf)
_OVERHEAD = 64 << 10  # a request costs as much as moving so many bytes more
_LEAST_BLOCK = 256 << 10  # a smaller alignment is that of a page, and no stripe


class Portion(NamedTuple):
    """Some of each row's requests: how many, and their bytes."""

    requests: Array
    moved: Array


def _classes(inspection: CounterInspection, op: OpNames) -> Array:
    counters = inspection.counters
    classes = np.zeros((len(_LOWS), len(counters)))
    for module, rows in counters.places.items():
        for k, column in enumerate(size_counters(counters.records[module], op.name)):
            classes[k, rows] = column
    return classes


def _commonest(inspection: CounterInspection) -> tuple[Array, Array]:
    """Each row's four commonest sizes and their counts, of both ops. Darshan leaves out size 0."""
    sizes, counts = (
        np.array([inspection.counter(f"ACCESS{i}_{each}") for i in "1234"])
        for each in ("ACCESS", "COUNT")
    )
    return sizes, counts * (sizes > 0)


def _reads_of_nothing(inspection: CounterInspection) -> Array:
    """The POSIX reads that returned nothing: the tiniest, where no common size explains them.

    A record with more sizes than it can list is given at most one for each open.
    """
    sizes, counts = _commonest(inspection)
    tiny = inspection.counter("SIZE_READ_0_100") * inspection.rows_of("POSIX")
    unexplained = (tiny - (counts * (sizes <= _HIGHS[0])).sum(axis=0)).clip(0)
    lists_all = (counts[0] > 0) & (counts[-1] == 0) | (inspection.counters["bytes_read"] == 0)
    return np.where(lists_all, unexplained, np.minimum(unexplained, inspection.counters["opens"]))


def under(inspection: CounterInspection, op: OpNames, limit: int) -> Portion:
    """The requests of fewer than `limit` bytes. Those that moved none do not count.

    A record's commonest sizes stand for their size class. The rest get the middle of it.
    """
    classes, moved = _classes(inspection, op), inspection.counters[op.moved].astype(float)
    if not classes.any():
        return Portion(np.zeros(len(moved)), np.zeros(len(moved)))
    if op is READING:
        classes[0] -= _reads_of_nothing(inspection)
    sizes, counts = _commonest(inspection)
    requests, guessed = np.zeros((2, len(moved)))
    for count, low, high in zip(classes, _LOWS, _HIGHS):
        if low >= limit:
            break
        in_class = counts * ((sizes >= low) & (sizes <= high))
        known = in_class * (sizes < limit)
        listed, listed_under = in_class.sum(axis=0), known.sum(axis=0)
        if high >= limit:
            in_others = np.array(_LOWS, float) @ classes - low * count
            mean_is_under = ratio(moved - in_others, count) < limit
            share = np.where(listed > 0, share_of(listed_under, listed), mean_is_under)
            count = np.round(count * share)
        sized = np.minimum(count, listed_under)
        requests += count
        guessed += (known * sizes).sum(axis=0) * share_of(sized, listed_under)
        guessed += (count - sized) * np.sqrt(max(low, 1) * min(high, limit))
    small_bytes = np.where(requests >= classes.sum(axis=0), moved, np.minimum(guessed, moved))
    requests = np.minimum(requests, moved)
    return Portion(requests, small_bytes * (requests > 0))


def time_of(inspection: CounterInspection, op: OpNames, part: Portion) -> Array:
    """The seconds of some requests: their share of the record's time, by count and by bytes."""
    counters = inspection.counters
    total = counters[op.requests] * float(_OVERHEAD) + counters[op.moved]
    return counters[op.time] * share_of(part.requests * _OVERHEAD + part.moved, total)


def _sieved(inspection: CounterInspection) -> Portion:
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
    return Portion(turns, moved)


def _read_modify_write(inspection: CounterInspection, sieved: Portion) -> IOFault | None:
    counters = inspection.counters
    rewriting = counters["write_time"] * share_of(sieved.requests, counters["writes"])
    on_files = inspection.file_peak(sieved.requests) > 0
    written, asked = (
        counters["bytes_written"][on_files & inspection.rows_of(module)].sum(dtype=float)
        for module in ("POSIX", "MPIIO")
    )
    return inspection.fault(
        "read-modify-write",
        inspection.blame(sieved.requests, time_of(inspection, READING, sieved), rewriting),
        f"About {plural(round(sieved.requests.sum()), 'POSIX read')} that no rank asked for take "
        f"turns with MPI-IO's writes ({size(written)} written for {size(asked)} asked)",
        least=inspection.limits.few_requests,
        figures={
            "bytes": round(sieved.moved.sum()),
            "bytes_written": written,
            "bytes_asked": asked,
        },
    )


def _out_of(inspection: CounterInspection, count: Array) -> str:
    counters = inspection.counters
    rows = inspection.untraced | (count > 0)
    total = (counters["reads"] + counters["writes"])[rows].sum(dtype=float)
    return out_of(count.sum(), total)


def _small(inspection: CounterInspection, parts: list[Portion], repeated: Array) -> IOFault | None:
    reads, writes = parts
    count, moved = reads.requests + writes.requests, (reads.moved + writes.moved).sum()
    mean = float(moved / max(count.sum(), 1))
    rereads = reads.requests * share_of(repeated, inspection.counters["bytes_read"])
    return inspection.fault(
        "small requests",
        inspection.blame(
            count, time_of(inspection, READING, reads), time_of(inspection, WRITING, writes)
        ),
        f"{_out_of(inspection, count)} are under {size(inspection.limits.small)} "
        f"(about {size(mean)} on average)",
        least=inspection.limits.min_requests,
        cause="repeated" if 2 * rereads.sum() > count.sum() else "",
        figures={"bytes": round(moved), "mean_size": mean},
    )


def _misaligned(
    inspection: CounterInspection, small: list[Portion], judged: list[Array]
) -> IOFault | None:
    counters, alignment = inspection.counters, inspection.counter("FILE_ALIGNMENT")
    stripe, width = inspection.stripes
    assumed = inspection.limits.stripe_size or alignment * (alignment >= _LEAST_BLOCK)
    stripe = np.where(stripe > 0, stripe, assumed)
    large = [
        Portion(
            (counters[op.requests] - part.requests) * rows, (counters[op.moved] - part.moved) * rows
        )
        for op, part, rows in zip(OPS, small, judged)
    ]
    count, moved = large[0].requests + large[1].requests, large[0].moved + large[1].moved
    # Darshan does not say which requests were off, so all the others are taken to be.
    others = inspection.of_all_ops["reads"] + inspection.of_all_ops["writes"] - count
    off = (inspection.counter("FILE_NOT_ALIGNED") - others).clip(0, count.clip(0))
    off *= (stripe > 0) & (width != 1)
    full_stripes, rest = np.divmod(
        np.nan_to_num(ratio(moved, count), nan=1) - 1, np.maximum(stripe, 1)
    )
    # An aggregator's request that could lie within one stripe is meant to.
    off *= (full_stripes > 0) | (rest + 1 >= stripe) | ~inspection.is_collective
    spilling = np.round(off * share_of(rest + 1, stripe))
    share = share_of(spilling, count) / np.maximum(full_stripes + 2, 2)
    reading, writing = (time_of(inspection, op, part) * share for op, part in zip(OPS, large))
    return inspection.fault(
        "misaligned",
        inspection.blame(spilling, reading, writing),
        f"About {_out_of(inspection, spilling)} touch one more stripe than their size needs",
        least=inspection.limits.few_requests,
    )


def _repeated_bytes(inspection: CounterInspection, judged: Array) -> Array:
    """Each row's share of what was read of its file beyond the file's own size."""
    counters = inspection.counters
    rows = judged & inspection.rows_of("POSIX") | inspection.counted & inspection.rows_of("STDIO")
    read = inspection.of_file(counters["bytes_read"], rows)
    written = inspection.of_file(
        inspection.of_all_ops["bytes_written"], inspection.rows_of("POSIX", "STDIO")
    )
    extent = inspection.file_peak(inspection.counter("MAX_BYTE_READ")) + 1
    # What is written about as much as it is read holds new bytes each time.
    repeats = rows & (extent > 1) & (read >= 1.5 * extent) & (4 * written < 3 * read)
    return counters["bytes_read"] * share_of(read - extent, read) * repeats


def _repeated(inspection: CounterInspection, repeated: Array) -> IOFault | None:
    counters = inspection.counters
    share, total = share_of(repeated, counters["bytes_read"]), round(repeated.sum())
    count = np.round(counters["reads"] * share)
    return inspection.fault(
        "repeated reads",
        inspection.blame(count, counters["read_time"] * share, np.zeros(len(share))),
        f"About {_out_of(inspection, count)} read {size(total)} more than their files hold",
        least=1,
        figures={"repeated_bytes": total},
    )


def _jumps(inspection: CounterInspection, op: OpNames, judged: Array) -> Array:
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


def _random(inspection: CounterInspection, judged: list[Array]) -> IOFault | None:
    counters = inspection.counters
    jumps = [_jumps(inspection, op, rows) for op, rows in zip(OPS, judged)]
    reading, writing = (
        counters[op.time] * share_of(count, counters[op.requests]) for op, count in zip(OPS, jumps)
    )
    count = jumps[0] + jumps[1]
    return inspection.fault(
        "random access",
        inspection.blame(count, reading, writing),
        f"About {_out_of(inspection, count)} jump back and forth without a pattern",
        least=inspection.limits.min_requests,
    )


def estimated_faults(inspection: CounterInspection) -> Iterator[IOFault | None]:
    """Run these tests, in an order that lets one keep its requests from the next."""
    if not inspection.untraced.any():  # no trace holds STDIO
        yield _repeated(inspection, _repeated_bytes(inspection, inspection.untraced))
        return
    counters, sieved = inspection.counters, _sieved(inspection)
    yield _read_modify_write(inspection, sieved)
    # Reads that are mostly MPI-IO's own are that fault, and no other.
    judged = [inspection.untraced & (2 * sieved.requests <= counters["reads"]), inspection.untraced]
    small = [
        Portion(*(values * rows for values in under(inspection, op, inspection.limits.small)))
        for op, rows in zip(OPS, judged)
    ]
    repeated = _repeated_bytes(inspection, judged[0] & (sieved.requests == 0))
    yield _small(inspection, small, repeated)
    yield _misaligned(inspection, small, judged)
    yield _repeated(inspection, repeated)
    # The cure for reads that nearly all repeat is not to make them, in whatever order.
    is_fresh = repeated <= 0.99 * counters["bytes_read"]
    yield _random(inspection, [judged[0] & is_fresh, judged[1]])
