"""The tests that compare a layer with the one beneath it, to name that which adds bytes or time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....base.arrays import Array, add_up
from ....base.text import seconds, size
from ..counters import FIGURES_OF_OP, column, holder_of
from .counter_inspection import OPS, CounterInspection, share_of
from .weighing import IOFault

# Each library's module of files, and that of the data in them.
_LIBRARIES = {"HDF5": ("H5F", "H5D"), "PnetCDF": ("PNETCDF_FILE", "PNETCDF_VAR")}
_LEAST_EXTRA = 1 << 20  # bytes of a file: less is its headers


def _of_library(inspection: CounterInspection, module: str, suffix: str) -> Array:
    """At each row, the sum of a library's counter over the row's file, or the datasets in it."""
    counters = inspection.counters
    if (records := counters.records.get(module)) is None:
        return np.zeros(len(counters))
    return add_up(
        inspection.files_at(records.log, _holders(inspection, module)),
        column(records, suffix).astype(float),
        len(inspection.file_firsts),
    )[inspection.file]


def _holders(inspection: CounterInspection, module: str) -> Array:
    """The code of the file of each of a module's records, or -1."""
    names, file = inspection.counters.files.names, inspection.counters.records[module].file
    if module in ("H5F", "PNETCDF_FILE"):
        return file
    codes = {name: code for code, name in enumerate(names)}
    return np.array([codes.get(holder_of(name), -1) for name in names])[file]


def _extra_bytes(
    inspection: CounterInspection, layer: str, rows: Array, asked: list[Array]
) -> IOFault | None:
    """The fault of a layer that moves far more through `rows` than it is `asked` to, by op."""
    counters, shares, totals = inspection.counters, [], np.zeros(2)
    for op, wanted in zip(OPS, asked):
        moved = inspection.of_file(counters[op.moved], rows)
        is_more = rows & (wanted > 0) & (moved >= 1.5 * wanted + _LEAST_EXTRA)
        shares.append(share_of(moved - wanted, moved) * is_more)
        totals += [(counters[op.moved] * each).sum() for each in (is_more, shares[-1])]
    total, extra = totals.tolist()
    if not extra:
        return None
    reading, writing = (counters[op.time] * share for op, share in zip(OPS, shares))
    calls = counters["reads"] * shares[0] + counters["writes"] * shares[1]
    return inspection.fault(
        "extra bytes",
        inspection.blame(calls, reading, writing),
        f"{layer} moves {size(total)} for the {size(total - extra)} that it is asked to",
        least=0,
        cause=layer,
        figures={"bytes": round(total), "bytes_asked": round(total - extra)},
    )


def _library_time(inspection: CounterInspection, library: str, rows: Array) -> IOFault | None:
    """The fault of a library whose calls take far longer than those that it makes, in `rows`."""
    counters, ranks = inspection.counters, inspection.ranks
    part = share_of(ranks * rows, inspection.of_file(ranks, rows))
    own, inside, beneath = {}, np.zeros(len(part)), np.zeros(len(part))
    for op, (_, _, time) in FIGURES_OF_OP.items():
        upper = sum(_of_library(inspection, m, f"F_{time.upper()}") for m in _LIBRARIES[library])
        lower = inspection.of_file(inspection.of_all_ops[time], rows)
        is_judged = (upper >= 2 * lower) & (counters.ops is None or op in counters.ops)
        own[op] = (upper - lower) * is_judged
        inside, beneath = inside + upper, beneath + lower
    # Closing a file also writes, so only what the library adds over all ops is its own.
    scale = part * share_of(inside - beneath, own["read"] + own["write"] + own["metadata"])
    own = {op: time * scale for op, time in own.items()}
    blame = inspection.blame(part, own["read"], own["write"] + own["metadata"])
    # The slowest rank of the layer beneath says nothing of this time, so ranks get even shares.
    each = (own["read"] + own["write"] + own["metadata"]) / ranks
    shared = add_up(inspection.log, each * inspection.is_shared, len(counters.jobs))
    alone = add_up(inspection.process, each * ~inspection.is_shared, len(inspection.process_log))
    total, metadata = float((each * ranks).sum()), float(own["metadata"].sum())
    return inspection.fault(
        "library time",
        replace(blame, by_process=alone + shared[inspection.process_log]),
        f"{library} takes {seconds(total)} more in all than the layer beneath it, "
        f"{seconds(metadata)} of that to create, open, flush and close",
        least=0,
        cause="metadata" if 2 * metadata > total else "data",
        figures={"time": total, "meta_time": metadata},
    )


def layer_faults(inspection: CounterInspection) -> Iterator[IOFault | None]:
    """Run these tests, where both layers have all ranks' records."""
    counters, of_file = inspection.counters, inspection.of_file
    if inspection.asked.chosen_ranks is not None:
        return

    def is_whole(module: str) -> Array:
        return ~counters.jobs.is_partial(module)[inspection.log]

    posix, mpiio = inspection.rows_of("POSIX"), inspection.rows_of("MPIIO")
    if mpiio.any():
        # Reads that go with writes are read-modify-write.
        is_only_read = of_file(inspection.of_all_ops["bytes_written"], posix) == 0
        asked = of_file(counters["bytes_read"], mpiio) * is_only_read * is_whole("MPIIO")
        yield _extra_bytes(inspection, "MPI-IO", posix, [asked, np.zeros(len(asked))])
    for library, (files, data) in _LIBRARIES.items():
        if files in counters.records or data in counters.records:
            rows = np.where(of_file(mpiio, mpiio) > 0, mpiio, posix & is_whole("POSIX"))
            rows &= is_whole("MPIIO")
            given = [_of_library(inspection, data, op.moved.upper()) for op in OPS]
            yield _extra_bytes(inspection, library, rows & is_whole(data), given)
            yield _library_time(inspection, library, rows)
