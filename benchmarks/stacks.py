"""Ten million samples of stacks, to columns and to a GraphFrame."""

from __future__ import annotations

import json
import random
import shutil
from functools import partial
from pathlib import Path

import numpy as np

import hatchio
from tests.sample_files import BEGAN, WAITING, Frame, Sample, SampleFile

from . import inputs
from .harness import agree, faster, once, timed, within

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


def _compare(ranks: int, of_columns: float, of_frame: float) -> None:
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
    faster(f"{work}, to columns: pyarrow on Parquet", timed(read), theirs, of_columns)
    ours = timed(lambda: read().to_graphframe())
    faster(f"{work}, to a GraphFrame: the same", ours, theirs, of_frame)
    shutil.rmtree(folder)
    parquet.unlink()


def few_ranks() -> None:
    _compare(4, 1, 0.16)


def many_ranks() -> None:
    _compare(1000, 0.16, 0.055)


def _write_run(folder: Path) -> None:
    """Of 1,000 ranks with a worker thread each, rank 2 is slow."""
    folder.mkdir(exist_ok=True)
    manifest = {"version": 2, "command": ["app.py"], "began": BEGAN / 1e9, "ranks": 1000}
    manifest |= {"job": "", "recordings": ["stacks"]}
    (folder / "hatchio-run.json").write_text(json.dumps(manifest))
    task, wait = Sample("run;task", "worker"), Sample("main", call="comm.allreduce")
    for rank in range(1000):
        file, work = SampleFile(rank=rank), 90 if rank == 2 else 50
        file.tick(Sample("main;relax"), task, count=work).tick(wait, task, count=100 - work)
        file.repeat(_SAMPLES // 1000 // 200).write(folder / f"rank{rank}.samples")
        process = {"rank": rank, "host": "n", "pid": 100 + rank, "parent": 0, "status": 0}
        process |= {"began": BEGAN / 1e9, "ended": BEGAN / 1e9 + 5}
        process["files"] = {"stacks": f"rank{rank}.samples"}
        (folder / f"rank{rank}.json").write_text(json.dumps(process))


def findings() -> None:
    folder = inputs.made("stacks-run", _write_run)
    run = hatchio.read_run(folder)
    took, found = once(run.findings)
    agree(len(run.stacks) == _SAMPLES and found[0].figures["rank"] == 2, "the slow rank")
    within("10 million samples of 1,000 ranks, to findings: 10 s", took, 10, 1)
    shutil.rmtree(folder)
