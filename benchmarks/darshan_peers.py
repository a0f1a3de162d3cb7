"""What the Darshan readers are measured against. Importing it loads none of them."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

PIECE = 256 << 10


def original_loop(functions: dict[str, Any], path: str) -> list[Any]:
    """The loop of dxt_analyzer.py's script, over its own functions."""
    parse, rows, name, files = functions["parse_dxt_log_line"], [], "", {}
    with open(path) as file:
        for line in file:
            name, data, flag = parse(line, name, files)
            if flag == 1:
                rows.append((name, data))
    return rows


def pydarshan_frames(path: str | Path) -> list[Any]:
    import darshan

    with darshan.DarshanReport(str(path), read_all=False) as report:
        for module in ("DXT_POSIX", "DXT_MPIIO"):
            report.mod_read_all_dxt_records(module)
        return report.records["DXT_POSIX"].to_df() + report.records["DXT_MPIIO"].to_df()


def only_inflate(path: str) -> int:
    """With ISA-L, into one small buffer."""
    from isal import igzip

    room, total = bytearray(PIECE), 0
    with igzip.open(path) as file:
        while size := file.readinto(room):
            total += size
    return total


def only_touch(path: str, output: int, threads: int) -> np.ndarray:
    """Read a file's bytes, and write to each page of `output` fresh bytes."""
    pages, size = np.empty(output, np.uint8), os.path.getsize(path)

    def share(number: int) -> None:
        room = np.empty(PIECE + 4096, np.uint8)
        room = room[-room.ctypes.data % 4096 :][:PIECE]  # where the kernel copies fastest
        with open(path, "rb", buffering=0) as file:
            for offset in range(number * PIECE, size, threads * PIECE):
                os.preadv(file.fileno(), [room], offset)
        pages[number * output // threads : (number + 1) * output // threads : 4096] = 1

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(share, range(threads)))
    return pages
