"""The readers, against the programs that they replace and against their floors."""

from __future__ import annotations

import os
import pstats
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hatchio
from hatchio.base.text import size

from . import inputs
from .harness import agree, command, faster, figure, in_fresh_process, timed, within

MIB = 1 << 20


def _read_bytes(path: Path) -> None:
    room = bytearray(256 << 10)
    with path.open("rb", buffering=0) as file:
        while file.readinto(room):
            pass


def _floor(name: str, ours: float, path: Path, result: Any) -> None:
    """One thread that only reads the bytes, and touches as many pages as the columns take."""
    output = sum(column.nbytes for column in result.columns.values() if column.any())
    within(
        f"  {name}: its floor", ours, timed(lambda: (_read_bytes(path), np.ones(output, np.uint8)))
    )


def _original_loop(functions: dict[str, Any], path: Path) -> list[Any]:
    parse, rows, name, files = functions["parse_dxt_log_line"], [], "", {}
    with path.open() as file:
        for line in file:
            name, data, flag = parse(line, name, files)
            if flag == 1:
                rows.append((name, data))
    return rows


def text() -> None:
    import polars
    import pyarrow.csv

    path = inputs.openpmd_text()
    trace, ours = hatchio.read_dxt(path), timed(lambda: hatchio.read_dxt(path).columns)
    frame = trace.to_pandas()
    if functions := inputs.original_dxt_analyzer():
        rows = _original_loop(functions, path)
        posix = [
            row[:4] for _, (kind, row) in rows if kind.startswith("POSIX")
        ]  # it misreads the rest
        mine = frame.loc[frame["module"] == "POSIX", ["rank", "length", "start", "end"]]
        agree(len(rows) == len(trace) and np.array_equal(posix, mine), "the rows")
        faster(
            "DXT text to columns: dxt_analyzer.py's loop",
            ours,
            timed(lambda: _original_loop(functions, path)),
            200,
        )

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
    _floor("DXT text", ours, path, trace)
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
        1,
    )
    os.environ["HATCHIO_SIMD"] = "off"
    agree(hatchio.read_dxt(path).to_pandas().equals(frame), "the portable path")
    faster(
        "  the vector path: the portable one", ours, timed(lambda: hatchio.read_dxt(path).columns)
    )
    del os.environ["HATCHIO_SIMD"]


def _pydarshan(path: Path) -> Any:
    import darshan

    report = darshan.DarshanReport(str(path), read_all=False)
    for module in ("DXT_POSIX", "DXT_MPIIO"):
        report.mod_read_all_dxt_records(module)
    return report


def pydarshan_frames(path: Path) -> list[Any]:
    records = _pydarshan(path).records
    return records["DXT_POSIX"].to_df() + records["DXT_MPIIO"].to_df()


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
    parts = [each[f"{op}_segments"] for each in pydarshan_frames(path) for op in ("write", "read")]
    theirs = pd.concat([part for part in parts if len(part)])
    agree(np.array_equal(theirs, frame[["offset", "length", "start", "end"]]), "the requests")
    peer = timed(lambda: pydarshan_frames(path))
    ours = timed(lambda: hatchio.read_dxt(path).to_pandas())
    faster("Darshan log to a DataFrame: PyDarshan and to_df()", ours, peer, 100)
    for inflater, name in (("zlib", "on the system's zlib"), ("python", "on Python's zlib module")):
        os.environ["HATCHIO_INFLATER"] = inflater
        faster(f"  {name}", timed(lambda: hatchio.read_dxt(path).to_pandas()), peer, 30)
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
    within("the big log, for each compressed MB: the one above", each, ours / len(data) * 1e6, 1.5)
    for name, filters in (("its peak memory", ""), ("that of one rank", ", ranks=[1]")):
        _, peak, rows = in_fresh_process(f"hatchio.read_dxt({str(big)!r}{filters})")
        within(f"  {name}: 64 B a request + 64 MiB", peak, 64 * rows + 64 * MIB, 1, size)


def profiles() -> None:
    import mprof

    from hatchio.compat.mprof import read_mprofile_file

    path = inputs.large_pstats()
    profile, stats = hatchio.read_pstats(path), pstats.Stats(str(path)).stats
    agree(profile.columns["time"].tolist() == [entry[2] for entry in stats.values()], "the times")
    agree(len(profile.edges) == sum(len(entry[4]) for entry in stats.values()), "the edges")
    del stats

    def columns_and_edges() -> Any:
        profile = hatchio.read_pstats(path)
        return profile.columns, profile.edges

    ours = timed(columns_and_edges)
    faster(
        "pstats to columns and edges: pstats.Stats",
        ours,
        timed(lambda: pstats.Stats(str(path))),
        40,
    )
    _floor("pstats", ours, path, profile)

    path = inputs.long_mprofile()
    memory, theirs = hatchio.read_mprofile(path), mprof.read_mprofile_file(path)
    agree(memory.columns["mem"].tolist() == theirs["mem_usage"], "the samples")
    agree(read_mprofile_file(path) == theirs, "the dict")
    del theirs
    ours, peer = (
        timed(lambda: hatchio.read_mprofile(path).columns),
        timed(lambda: mprof.read_mprofile_file(path)),
    )
    faster("a million mprof lines to columns: read_mprofile_file", ours, peer, 50)
    faster("  the drop-in", timed(lambda: read_mprofile_file(path)), peer, 5)
    _floor("mprof", ours, path, memory)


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
