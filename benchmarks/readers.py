"""The DXT readers, against the programs that they replace and against their floors.

A "first read" is the median of several new processes, for hatchio and its peer alike. "A script's"
also counts hatchio's imports, and not the peer's. All other figures are the best of repeated reads.
"""

from __future__ import annotations

import gzip
import os
import zlib
from typing import Any

import numpy as np
import pandas as pd

import hatchio
from hatchio.base.arrays import cpus
from hatchio.base.text import size

from . import inputs
from .darshan_peers import only_inflate, original_loop, pydarshan_frames
from .harness import (
    Read,
    against_numpy,
    agree,
    command,
    faster,
    figure,
    first_reads,
    in_fresh_process,
    script_gains,
    timed,
    within,
)

MIB = 1 << 20
PEERS = "from benchmarks.darshan_peers import *"
VALUES = ["offset", "length", "start", "end"]


def _to_frame(path: object, options: str = "") -> Read:
    return Read(f"read_dxt({str(path)!r}{options}).to_pandas()")


def _requests_of(records: list[Any]) -> pd.DataFrame:
    parts = [each[f"{op}_segments"] for each in records for op in ("write", "read")]
    return pd.concat([part for part in parts if len(part)])


def first_text() -> None:
    path = inputs.openpmd_text()
    frame = hatchio.read_dxt(path).to_pandas()
    if functions := inputs.original_dxt_analyzer():
        rows = original_loop(functions, str(path))
        posix = [row[:4] for _, (kind, row) in rows if "POSIX" in kind]  # it misreads the rest
        mine = frame.loc[frame["module"] == "POSIX", ["rank", "length", "start", "end"]]
        agree(len(rows) == len(frame) and np.array_equal(posix, mine), "the rows")
        setup = f"{PEERS}; from benchmarks import inputs; theirs = inputs.original_dxt_analyzer()"
        peer = Read(f"original_loop(theirs, {str(path)!r})", setup, processes=7)
        script_gains("a script's DXT text: dxt_analyzer.py's loop", "read_dxt", path, peer, 70)


def first_gzipped_text() -> None:
    plain = inputs.openpmd_text()
    path = inputs.made(
        f"{plain.name}.gz", lambda to: to.write_bytes(gzip.compress(plain.read_bytes()))
    )
    frame = hatchio.read_dxt(path).to_pandas()
    agree(frame.equals(hatchio.read_dxt(plain).to_pandas()), "the rows")
    agree(only_inflate(str(path)) == plain.stat().st_size, "the size")
    floor = Read(f"only_inflate({str(path)!r})", f"{PEERS}; import isal.igzip")
    ours = _to_frame(path)._replace(setup="from hatchio import *; import xopen")
    within("first read of a gzipped text: ISA-L only inflating it", *first_reads(ours, floor), 3.3)


def first_long_text() -> None:
    path = inputs.long_text(6_000_000)
    trace = hatchio.read_dxt(path)
    agree(len(trace) == 6_000_000 and trace.columns["rank"][-1] == 599, "what was written")
    output = sum(column.nbytes for column in trace.columns.values())
    del trace
    ours, framed, floor = first_reads(
        Read(f"read_dxt({str(path)!r}).columns", processes=11),
        _to_frame(path)._replace(processes=11),
        Read(f"only_touch({str(path)!r}, {output}, {cpus()})", PEERS, processes=11),
    )
    within("first read of 535 MB: reading them, and touching the pages", ours, floor, 2)
    within("  on to a DataFrame", framed, floor)


def first_log() -> None:
    path = inputs.openpmd_log()
    frame = hatchio.read_dxt(path).to_pandas()
    agree(np.array_equal(_requests_of(pydarshan_frames(path)), frame[VALUES]), "the requests")
    peer = Read(f"pydarshan_frames({str(path)!r})", f"{PEERS}; import darshan", processes=5)
    script_gains("a script's Darshan log: PyDarshan and to_df()", "read_dxt", path, peer, 60)


def findings_command() -> None:
    path = inputs.SHARED / "data/public/darshan/imbalanced-io.darshan"
    path = path if path.exists() else hatchio.examples.path("sim.darshan")
    words = ["-m", "hatchio", "info", "--findings", path]
    against_numpy(f"info --findings {path.name}: import numpy", words, 1.5)


def first_folder() -> None:
    count, log = 2000, hatchio.examples.path("sim.darshan")
    folder = inputs.copies(log, count)
    theirs = np.tile(_requests_of(pydarshan_frames(log)), (count, 1))
    agree(np.array_equal(theirs, hatchio.read_dxt(folder).to_pandas()[VALUES]), "the requests")
    work = f"[pydarshan_frames(path) for path in Path({str(folder)!r}).iterdir()]"
    ours, two, one, peer = first_reads(
        _to_frame(folder)._replace(processes=7),
        _to_frame(folder, ", threads=2"),
        _to_frame(folder, ", threads=1"),
        Read(work, f"{PEERS}; import darshan", processes=1),  # it takes many seconds
    )
    faster("first read of 2,000 small logs: PyDarshan and to_df()", ours, peer, 25)
    faster("  on two threads: on one", two, one, 1.05)


def text() -> None:
    import polars
    import pyarrow.csv

    path = inputs.openpmd_text()
    frame, ours = hatchio.read_dxt(path).to_pandas(), timed(lambda: hatchio.read_dxt(path).columns)
    if functions := inputs.original_dxt_analyzer():
        peer = timed(lambda: original_loop(functions, str(path)))
        faster("DXT text to columns: dxt_analyzer.py's loop", ours, peer, 200)

    names = ["module", "rank", "op", "segment", "offset", "length", "start", "end"]
    csv = inputs.made(f"{path.stem}.csv", lambda to: frame[names].to_csv(to, index=False))
    for name, read, target in (
        ("pyarrow", pyarrow.csv.read_csv, 2),
        ("polars", polars.read_csv, 1),
    ):
        agree(np.array_equal(read(csv)["offset"].to_numpy(), frame["offset"]), "the offsets")
        faster(
            f"  {name} on the same rows as clean CSV",
            ours,
            timed(lambda read=read: read(csv)),
            target,
        )

    def with_pandas() -> pd.DataFrame:
        return pd.read_csv(
            path, sep=r"\s+", comment="#", header=None, usecols=range(8), names=names
        )

    agree(
        all(np.allclose(with_pandas()[name], frame[name], rtol=1e-15) for name in names[3:]),
        "the table",
    )
    faster(
        "  on to to_pandas(): pandas.read_csv",
        timed(lambda: hatchio.read_dxt(path).to_pandas()),
        timed(with_pandas),
        15,
    )
    wide = inputs.text_with_threads()
    within(
        "  with OSTs and a thread id on each row: without",
        timed(lambda: hatchio.read_dxt(wide).columns),
        ours,
    )
    within(
        "    the same, for each byte",
        timed(lambda: hatchio.read_dxt(wide).columns) / wide.stat().st_size * 1e6,
        ours / path.stat().st_size * 1e6,
        1.35,
    )
    os.environ["HATCHIO_SIMD"] = "off"
    agree(hatchio.read_dxt(path).to_pandas().equals(frame), "the portable path")
    faster(
        "  the vector path: the portable one", ours, timed(lambda: hatchio.read_dxt(path).columns)
    )
    del os.environ["HATCHIO_SIMD"]


def _inflate_all(data: bytes) -> None:
    """Every zlib stream after the header, one after another."""
    view, at = memoryview(data), 1328 if data.startswith(b"3.41") else 360
    while at < len(data):
        stream = zlib.decompressobj()
        while not stream.eof:
            stream.decompress(piece := view[at : at + 8192])
            at += len(piece) - len(stream.unused_data)


def log() -> None:
    import darshan

    from hatchio.compat.pydarshan import create_dxttimeline

    path = inputs.openpmd_log()
    frame = hatchio.read_dxt(path).to_pandas()
    agree(np.array_equal(_requests_of(pydarshan_frames(path)), frame[VALUES]), "the requests")
    peer = timed(lambda: pydarshan_frames(path))
    ours = timed(lambda: hatchio.read_dxt(path).to_pandas())
    faster("Darshan log to a DataFrame: PyDarshan and to_df()", ours, peer, 100)
    os.environ["HATCHIO_INFLATER"] = "python"
    by_python = timed(lambda: hatchio.read_dxt(path).to_pandas())
    faster("  on Python's zlib module", by_python, peer, 22)
    del os.environ["HATCHIO_INFLATER"]
    data = path.read_bytes()
    within("  inflating alone, on one thread with zlib", ours, timed(lambda: _inflate_all(data)))

    darshan.enable_experimental()

    def original() -> Any:
        return darshan.DarshanReport(str(path), read_all=False).create_dxttimeline()

    agree(
        [i["data"] for i in original()["items"]]
        == [i["data"] for i in create_dxttimeline(path)["items"]],
        "the timeline",
    )
    faster(
        "create_dxttimeline: PyDarshan's",
        timed(lambda: create_dxttimeline(path)),
        timed(original),
        5,
    )

    big = inputs.big_log()
    each = timed(lambda: hatchio.read_dxt(big).to_pandas()) / big.stat().st_size * 1e6
    within("the big log, for each compressed MB: the one above", each, ours / len(data) * 1e6, 2)
    for name, filters in (("its peak memory", ""), ("that of one rank", ", ranks=[1]")):
        _, peak, rows = in_fresh_process(f"hatchio.read_dxt({str(big)!r}{filters})")
        within(f"  {name}: 64 B a request + 64 MiB", peak, 64 * rows + 64 * MIB, 1, size)


def footprint() -> None:
    _, peak, rows = in_fresh_process(f"hatchio.read_dxt({str(inputs.long_text(10_000_000))!r})")
    within(
        "memory for 10 million requests: 64 B each + 64 MiB", peak, 64 * rows + 64 * MIB, 1, size
    )
    numpy = timed(command("-c", "import numpy"))
    for module in ("hatchio", "hatchio.tracing"):
        within(
            f"import {module}: import numpy + 20 ms",
            timed(command("-c", f"import {module}")),
            numpy + 0.02,
            1,
        )


def huge() -> None:
    """Writes 5 GB under build/bench, and removes it."""
    costs = []
    for requests in (3_000_000, 30_000_000):
        path = inputs.long_text(requests, widen=56)
        runs = [in_fresh_process(f"hatchio.read_dxt({str(path)!r})") for _ in range(3)]
        trace = hatchio.read_dxt(path)
        last = {name: trace.columns[name][-1] for name in ("rank", "offset")}
        agree(
            len(trace) == requests
            and last == {"rank": requests // 10_000 - 1, "offset": 2**33 + 4096 * 9999},
            "what was written",
        )
        figure(f"{requests:,} requests", f"{size(path.stat().st_size)} of text")
        costs.append([min(run[i] for run in runs) / requests for i in (0, 1)])
        del trace
        path.unlink()
    within("  time for each request: a tenth the size", costs[1][0], costs[0][0], 1.1)
    within("  memory for each request: a tenth the size", costs[1][1], costs[0][1], 1.1, size)
