"""The benchmarks' inputs: real files where ../shared has them, and else made ones of their size."""

from __future__ import annotations

import ast
import gzip
import marshal
import random
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hatchio
from tests import writers

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
CACHE = ROOT / "build" / "bench"


def made(name: str, write: Callable[[Path], Any]) -> Path:
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        write(CACHE / "draft")
        (CACHE / "draft").rename(path)
    return path


def _real(name: str) -> Path | None:
    path = SHARED / "data" / name
    if not path.exists():
        print(f"({path.name} is absent, so a made file of its size stands in)")
    return path if path.exists() else None


def _records(ranks: int, each: int, **options: Any) -> list[writers.Record]:
    rng = random.Random(1)
    records = []
    for module in ("POSIX", "MPIIO"):
        for rank in range(ranks):
            starts = sorted(rng.uniform(0, 5) for _ in range(each))
            thread = 140_000_000_000_000 + rank if options.get("threads") else None
            reads = [
                (rng.randrange(1 << 30), 512, at, at + rng.uniform(0, 1e-3), thread)
                for at in starts
            ]
            records.append(writers.Record(module, 7, b"/scratch/data.h5", rank, b"nid", [], reads))
    return records


def openpmd_text() -> Path:
    packed = _real("public/dxt-text/openpmd.by-3.5.0.txt.gz")
    if packed is None:
        return made(
            "made.txt", lambda path: path.write_bytes(writers.dxt_text(_records(1024, 135)))
        )
    return made("openpmd.txt", lambda path: path.write_bytes(gzip.decompress(packed.read_bytes())))


def text_with_threads() -> Path:
    """As many rows, each with an OST list and a thread id, as the newest parser prints them."""
    records = _records(1024, 135, threads=True)
    return made(
        "threads.txt",
        lambda path: path.write_bytes(writers.dxt_text(records, stripes=(1 << 20, range(80)))),
    )


def openpmd_log() -> Path:
    return _real("public/darshan/openpmd.darshan") or made(
        "made.darshan", lambda path: path.write_bytes(writers.darshan_log(_records(1024, 135)))
    )


def big_log() -> Path:
    return _real("recorded/darshan/big-dev.darshan") or made(
        "big.darshan", lambda path: path.write_bytes(writers.darshan_log(_records(4, 170_000)))
    )


def long_text(requests: int, widen: int = 0) -> Path:
    """One block of 10,000 rows for each rank, with offsets past 2**32."""

    def write(path: Path) -> None:
        reads = [
            ((1 << 33) + 4096 * i, 4096, i * 1e-3, i * 1e-3 + 5e-4, None) for i in range(10_000)
        ]
        text = writers.dxt_text([writers.Record("POSIX", 7, b"/data", 7777777, b"nid", [], reads)])
        head, mark, block = text.partition(b"\n# DXT, file_id")
        block = (mark + block).replace(b"\n X_", b" " * widen + b"\n X_")
        with path.open("wb") as file:
            file.write(head)
            for rank in range(requests // 10_000):
                file.write(block.replace(b" 7777777", b"%8d" % rank))

    return made(f"long-{requests}-{widen}.txt", write)


def made_pstats(functions: int) -> Path:
    def write(path: Path) -> None:
        rng = random.Random(2)
        keys = [
            (f"/lib/module{i // 12}.py", i % 12 * 10 + 1, f"function{i}") for i in range(functions)
        ]
        stats = {}
        for i, key in enumerate(keys):
            callers = {
                keys[rng.randrange(i)]: (1, 1, rng.random(), rng.random())
                for _ in range(3 if i else 0)
            }
            calls = max(len(callers), 1)
            stats[key] = (calls, calls, rng.random(), 1 + rng.random(), callers)
        path.write_bytes(marshal.dumps(stats))

    return made(f"made-{functions}.pstats", write)


def large_pstats() -> Path:
    return _real("recorded/pstats/large-py311.pstats") or made_pstats(12_000)


def long_mprofile() -> Path:
    def write(path: Path) -> None:
        mem = 100 + np.cumsum(np.random.default_rng(3).normal(0, 0.2, 1_000_000))
        lines = (f"MEM {abs(m):.6f} {1798174765 + i * 0.1003:.4f}\n" for i, m in enumerate(mem))
        path.write_text("CMDLINE python long.py\n" + "".join(lines))

    return made("long.dat", write)


def made_trace(requests: int, ranks: int = 1000, shuffled: bool = False) -> hatchio.IOTrace:
    """Ranks that read and write ten shared files at random for 100 s.

    Rows are in Darshan's order, by rank and time, unless `shuffled`.
    """
    rng = np.random.default_rng(4)
    each = requests // ranks
    start = np.sort(rng.uniform(0, 100, (ranks, each))).ravel()
    place = np.tile(np.arange(each), ranks)
    frame = pd.DataFrame(
        {
            "rank": np.repeat(np.arange(ranks), each),
            "op": pd.Categorical.from_codes(place * 20 // each % 2, ["write", "read"]),
            "file": pd.Categorical.from_codes(
                place * 10 // each, [f"/data/{i}" for i in range(10)]
            ),
            "offset": rng.integers(0, 1 << 28, len(start)) << 12,
            "length": 1 << rng.integers(10, 22, len(start)),
            "start": start,
            "end": start + rng.exponential(1e-3, len(start)),
        }
    )
    trace = hatchio.IOTrace.from_pandas(frame)
    return trace[rng.permutation(len(trace))] if shuffled else trace


def original_dxt_analyzer() -> dict[str, Any] | None:
    """The functions of dxt_analyzer.py, without its script."""
    path = SHARED / "reference" / "dxt_analyzer.py"
    if not path.exists():
        print("(dxt_analyzer.py is absent, so it is not compared)")
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(path.read_text())
    last = max(i for i, node in enumerate(tree.body) if isinstance(node, ast.FunctionDef))
    names: dict[str, Any] = {}
    exec(compile(ast.Module(tree.body[: last + 1], []), str(path), "exec"), names)
    return names


def copies(source: Path, count: int) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        for i in range(count):
            shutil.copy(source, folder / f"job{i}.darshan")

    return made(f"logs-{count}", write)
