"""A drop-in for Darshan's dxt_analyzer.py: the command, and its functions."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core
from ..base.arrays import Array, corners
from ..base.objects import many_objects
from ..formats.darshan.reader import read_dxt
from ..formats.darshan.request_reader import engine_filter
from ..inputs.opening import Options
from ..table.result import model_of

__all__ = ["get_verts_all", "get_verts_file", "main", "parse_dxt_log_line", "read_logdata"]

# (file, ("POSIX_WRITE", (rank, length, start, end, OST)))
LogRow = tuple[str, tuple[str, tuple[Any, ...]]]

_ROW, _HEADER, _OTHER = 1, -11, -1
_KEYWORDS = ("POSIX_READ", "POSIX_WRITE", "MPIIO_READ", "MPIIO_WRITE")
_SPACED_ROW = re.compile(
    r"\s*X_(POSIX|MPIIO)\s+(-?\d+)\s+(read|write)\s+\d{1,9}\s+(-?\d{1,15}\s+)?(-?\d{1,15})\s+"
    r"(-?\d+\.\d+)\s+(-?\d+\.\d+)(?:\s|$)"
)


def _parse_row(line: str) -> tuple[str, tuple[Any, ...]] | None:
    found = _SPACED_ROW.match(line)
    values: tuple[Any, ...]
    # Where a wide value touches its neighbour, only the engine can tell the fields apart.
    if found and (found[4] or found[1] == "MPIIO"):
        keyword = f"{found[1]}_{found[3].upper()}"
        values = int(found[2]), int(found[5]), float(found[6]), float(found[7])
    else:
        try:
            text = line.rstrip("\r\n").encode("utf-8", "replace") + b"\n"
            read = _core.read_dxt_text(text, Options().for_engine(), engine_filter())
            row = read["table"]["columns"]
        except _core.ParseError:
            return None
        keyword = _KEYWORDS[2 * row["module"].item(0) + row["op"].item(0)]
        values = tuple(row[name].item(0) for name in ("rank", "length", "start", "end"))
    if keyword.startswith("POSIX"):
        ost = re.search(r"\[\s*(-?\d+)\]", line)
        values += (int(ost[1]) if ost else -1,)
    return keyword, values


def _note_storage(line: str, info: dict[str, Any]) -> None:
    if mount := re.match(r"# DXT, mnt_pt: (.*), fs_type: (\S*)", line):
        info["mount"], info["fs"] = mount.groups()
    if stripes := re.search(r"stripe_size: (-?\d+), (?:Lustre )?stripe_count: (-?\d+)", line):
        info.update(stripe_size=int(stripes[1]), stripe_width=int(stripes[2]), OST_list=[])
    if osts := re.search(r"(?:Lustre OST obdidx|Lustre OSTs|\d, OSTs):([-\d\s]*)$", line):
        info["OST_list"] = info["OST_list"] + [int(ost) for ost in osts[1].split()]


def parse_dxt_log_line(
    line: str, curr_fname: str, finfo_dict: dict[str, Any]
) -> tuple[str, tuple[Any, ...], int]:
    """The current file's name, what the line holds, and a flag.

    The flag is 1 for a row, -11 for a ``(key, number)`` of the header, and -1 for all else. Mounts
    and striping go into `finfo_dict`. For a whole file, :func:`read_logdata` is far faster.
    """
    if line.lstrip().startswith(("X_POSIX", "X_MPIIO")):
        row = _parse_row(line)
        return (curr_fname, row, _ROW) if row else (curr_fname, (), _OTHER)
    if named := re.match(r"# DXT, file_id: \d+, file_name: ?([^\r\n]*)", line):
        blank = {"mount": "", "fs": "", "stripe_size": -1, "stripe_width": -1, "OST_list": []}
        finfo_dict.setdefault(named[1], blank)
        return named[1], (), _OTHER
    if re.match(r"#\s+(?:DXT,|\[Component)", line):
        if curr_fname in finfo_dict:
            _note_storage(line, finfo_dict[curr_fname])
    elif pair := re.match(r"# \s*(\S+):\s+(\d+)", line):
        return curr_fname, (pair[1], int(pair[2])), _HEADER
    return curr_fname, (), _OTHER


def read_logdata(source: Any) -> list[LogRow]:
    """The ``logdata`` list of a whole text or binary log, as the original's loop builds it."""
    trace = read_dxt(source)
    columns = trace.columns
    first_byte = {**columns, "length": np.minimum(columns["length"], 1)}
    request, ost, _ = model_of(trace).requests.storage.split_by_ost(first_byte)
    first_ost = np.full(len(trace), -1)
    first_ost[request[::-1]] = ost[::-1]
    files = trace.categories["file"][columns["file"]].tolist()
    kinds = (2 * columns["module"] + columns["op"]).tolist()
    with many_objects():
        rows = zip(
            *(columns[name].tolist() for name in ("rank", "length", "start", "end")),
            first_ost.tolist(),
        )
        return [
            (file, (_KEYWORDS[kind], row if kind < 2 else row[:4]))
            for file, kind, row in zip(files, kinds, rows)
        ]


def get_verts_all(data: Iterable[LogRow], module: str, action: str) -> Array:
    """The rectangles of one module ("POSIX", "MPIIO") and action ("READ", "WRITE")."""
    keyword = f"{module}_{action}"
    rows = np.array([row[:4] for _, (kind, row) in data if kind == keyword], float).reshape(-1, 4)
    return corners(rows[:, 2], rows[:, 3], rows[:, 0] - 0.5, rows[:, 0] + 0.5)


def get_verts_file(data: Iterable[LogRow], module: str, fname: str, action: str) -> Array:
    """As :func:`get_verts_all`, for one file."""
    return get_verts_all((entry for entry in data if entry[0] == fname), module, action)


def main(argv: Sequence[str] | None = None, *, prog: str = "dxt_analyzer") -> int:
    """Run the command, with the original's flags. `prog` is its name in messages."""
    from ._dxt_command import main

    return main(argv, prog)


if __name__ == "__main__":
    sys.exit(main())
