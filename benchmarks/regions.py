"""Reading regions, fitting a clock to them, and placing requests in them."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import hatchio
from hatchio import tracing

from . import inputs
from .harness import agree, faster, once, timed, within


def _nothing() -> None:
    pass


def _record(folder: Path) -> None:
    inner = tracing.region("inner")(_nothing)
    for rank in range(4):
        tracing.start(folder, rank=rank)
        for _ in range(250_000):
            with tracing.region("step"):
                for _ in range(9):
                    inner()
        tracing.stop()


def reading() -> None:
    import pyarrow.parquet

    folder = inputs.made("regions", _record)
    regions = hatchio.read_regions(folder)
    frame = regions.to_pandas()[["rank", "thread", "name", "depth", "start", "end"]]
    parquet = inputs.made("regions.parquet", frame.to_parquet)
    agree(
        len(regions) == 10**7
        and np.array_equal(pyarrow.parquet.read_table(parquet)["end"], frame["end"]),
        "the regions",
    )
    del regions, frame
    faster(
        "read_regions, 10 million: pyarrow on Parquet",
        timed(lambda: hatchio.read_regions(folder)),
        timed(lambda: pyarrow.parquet.read_table(parquet)),
        1,
    )
    shutil.rmtree(folder)
    parquet.unlink()


def argsort_time() -> float:
    values = np.random.default_rng(6).random(10_000_000)
    return timed(lambda: np.argsort(values))


def locating() -> None:
    ranks, steps = 1000, 1000
    start = np.tile(np.arange(steps) / 10, ranks)
    frame = pd.DataFrame(
        {
            "rank": np.repeat(np.arange(ranks), steps),
            "name": "step",
            "start": start,
            "end": start + 0.07,
        }
    )
    regions, peer = hatchio.RegionTrace.from_pandas(frame), argsort_time()
    for order, shuffled in (("in Darshan's order", False), ("shuffled", True)):
        trace = inputs.made_trace(10_000_000, shuffled=shuffled)
        columns = {name: trace.columns[name][:100_000] for name in ("rank", "start", "end")}
        step, rest = np.divmod((columns["start"] + columns["end"]) / 2, 0.1)
        expected = np.where((rest <= 0.07) & (step < steps), columns["rank"] * steps + step, -1)
        agree(np.array_equal(regions.locate(trace, offset=0)[:100_000], expected), "the regions")
        within(
            f"locate 10 million requests, {order}: argsort",
            timed(lambda trace=trace: regions.locate(trace, offset=0)),
            peer,
            1.5,
        )


def _bursts(ranks: int) -> tuple[hatchio.RegionTrace, hatchio.IOTrace, np.ndarray]:
    """Five steps of computing and then 400 writes, each in a region of 2 µs; and the offsets."""
    rng, shape = np.random.default_rng(7), (ranks, 5, 401)
    length = rng.uniform(1.8e-6, 2.4e-6, shape)
    length[:, :, 0] = rng.uniform(0.25, 0.3, shape[:2])
    end = np.cumsum((length + 4e-7).reshape(ranks, -1), axis=1)
    rank = np.repeat(np.arange(ranks), end.shape[1])
    name = np.where(length > 0.1, "compute", "put").ravel()
    stays = pd.DataFrame(
        {"rank": rank, "name": name, "start": end.ravel() - length.ravel(), "end": end.ravel()}
    )
    offsets = rng.uniform(-0.09, 0.09, ranks)
    puts = stays[name == "put"]
    shift = offsets[puts["rank"]]
    writes = puts.assign(
        start=puts["start"] + 3e-7 - shift, end=puts["end"] - 3e-7 - shift, op="write", length=8
    )
    return hatchio.RegionTrace.from_pandas(stays), hatchio.IOTrace.from_pandas(writes), offsets


def _scanned_offset(stays: pd.DataFrame, requests: pd.DataFrame) -> float:
    """The same likelihood in NumPy: steps of 20 µs, and then of 50 ns around the best."""
    start, end = stays["start"].to_numpy(), stays["end"].to_numpy()
    sample = requests.iloc[np.linspace(0, len(requests) - 1, 600).astype(int)]

    def best(shifts: np.ndarray) -> float:
        first, last = (sample[key].to_numpy() + shifts[:, None] for key in ("start", "end"))
        row = np.searchsorted(start, first) - 1
        held = (row >= 0) & (last <= end[row])
        scores = -np.where(held, np.log(end - start)[row], np.log(end[-1])).sum(axis=1)
        return float(shifts[scores.argmax()])

    return best(best(np.arange(-0.1, 0.1, 2e-5)) + np.arange(-2e-4, 2e-4, 5e-8))


def aligning() -> None:
    """With no writes of the recorder to narrow the search. The peer is timed on one rank."""
    ranks = 1000
    regions, trace, offsets = _bursts(ranks)
    ours, table = once(lambda: regions.align(trace))
    first = [each.to_pandas().query("rank == 0") for each in (regions, trace)]
    theirs, scanned = once(lambda: _scanned_offset(*first))
    found = np.append(table["offset"], scanned)
    agree(np.abs(found - np.append(offsets, offsets[0])).max() < 5e-7, "the offsets")
    faster("align 1,000 ranks with regions of 2 µs: a scan in NumPy", ours, ranks * theirs)
