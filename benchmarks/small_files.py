"""The cost of each of many small files of memory or of regions."""

from __future__ import annotations

from pathlib import Path

import hatchio
from tests.writers import region_file

from . import inputs
from .harness import agree, timed, within

_FILES = 2000
_LIMIT = 60e-6  # seconds for each file


def _write(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    lines = "".join(f"MEM {10 + i}.5 {1e9 + i:.4f}\n" for i in range(20))
    for kind in ("memory", "regions"):
        (folder / kind).mkdir()
    for rank in range(_FILES):
        (folder / f"memory/rank{rank}.dat").write_text(f"CMDLINE app.py\n{lines}")
        content = region_file(rank, 100 + rank, 0, 1, ranks=_FILES)
        (folder / f"regions/rank{rank}.regions").write_bytes(content)


def reading() -> None:
    folder = inputs.made("small-files", _write)
    for kind, rows in (("memory", 20), ("regions", 1)):
        agree(len(hatchio.read(folder / kind)) == rows * _FILES, f"the rows of {kind}")
        took = timed(lambda kind=kind: hatchio.read(folder / kind, progress=False))
        within(f"one of {_FILES:,} files of {kind}: 60 µs", took / _FILES, _LIMIT, 1)
