"""Reading regions, and placing requests in them."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import hatchio
from hatchio import tracing

from . import inputs
from .harness import agree, faster, timed, within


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
            1,
        )
