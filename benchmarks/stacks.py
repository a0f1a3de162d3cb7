"""Ten million samples of stacks, to columns and to a GraphFrame."""

from __future__ import annotations

import random
import shutil
from functools import partial
from pathlib import Path

import numpy as np

import hatchio
from tests.sample_files import WAITING, Frame, Sample, SampleFile

from . import inputs
from .harness import agree, faster, timed

_SAMPLES = 10**7
_BLOCK = 1000
_VARIANTS = 20  # ranks whose samples differ


def _write(ranks: int, folder: Path) -> None:
    """Each rank has two threads, and visits 500 of the program's 2,000 stacks."""
    rng, stacks = random.Random(1), [(Frame("main"),)]
    while len(stacks) < 2000:
        name = rng.randrange(300)
        frame = Frame(f"f{name}", f"/app/m{name % 30}.py", rng.randrange(500), text="x = f(y)")
        stacks.append((*rng.choice(stacks), frame))
    folder.mkdir(exist_ok=True)
    poll = Sample("run;poll", "poller", state=WAITING, call="time.sleep")
    for first in range(min(ranks, _VARIANTS)):
        file = SampleFile()
        for stack in rng.sample(stacks, _BLOCK // 2):
            moved = rng.randrange(1 << 20) * (rng.random() < 0.1)
            sample = Sample(stack, cpu=rng.randrange(1000), bytes_read=moved, growth=moved >> 10)
            file.tick(sample, poll, time=rng.randrange(900, 1100))
        blocks = bytes(file.repeat(_SAMPLES // ranks // _BLOCK))[len(bytes(SampleFile())) :]
        for rank in range(first, ranks, _VARIANTS):
            (folder / f"rank{rank}.samples").write_bytes(bytes(SampleFile(rank=rank)) + blocks)


def _compare(ranks: int) -> None:
    import pyarrow.parquet

    folder = inputs.made(f"stacks-{ranks}", partial(_write, ranks))
    read = partial(hatchio.read_stacks, folder / "*.samples", progress=False)
    stacks = read()
    parquet = inputs.made("stacks.parquet", stacks.to_pandas().to_parquet)
    starts = pyarrow.parquet.read_table(parquet, columns=["start"])["start"]
    agree(
        len(stacks) == _SAMPLES and np.array_equal(starts, stacks.columns["start"]), "the samples"
    )
    del stacks, starts
    theirs = timed(lambda: pyarrow.parquet.read_table(parquet))
    work = f"10 million samples of {ranks:,} ranks"
    faster(f"{work}, to columns: pyarrow on Parquet", timed(read), theirs, 1)
    ours = timed(lambda: read().to_graphframe())
    faster(f"{work}, to a GraphFrame: the same", ours, theirs, 1 / 5)
    shutil.rmtree(folder)
    parquet.unlink()


def few_ranks() -> None:
    _compare(4)


def many_ranks() -> None:
    _compare(1000)
