"""The cost of each of many small files of memory or of regions."""

from __future__ import annotations

from pathlib import Path

import hatchio
from hatchio.base.text import seconds
from tests.writers import region_file

from . import inputs
from .harness import agree, faster, figure, timed

_FILES = 2000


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
        ours = timed(lambda kind=kind: hatchio.read(folder / kind, progress=False))
        paths = sorted((folder / kind).iterdir())
        each = timed(lambda paths=paths: [hatchio.read(path) for path in paths])
        faster(f"{_FILES:,} files of {kind}: reading each by itself", ours, each, 5)
        figure("  for each file", seconds(ours / _FILES))
