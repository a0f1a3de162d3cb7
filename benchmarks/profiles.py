"""Reading pstats and mprof files, against pstats.Stats and mprof's own reader."""

from __future__ import annotations

import math
import pstats
import shutil
from pathlib import Path

import hatchio

from . import inputs
from .harness import Read, against_numpy, agree, faster, first_reads, script_gains, timed

_OURS = "from hatchio import read_pstats"
_COPIES = 1000


def call_profile() -> None:
    path = str(inputs.large_pstats())
    agree(hatchio.read_pstats(path).stats == pstats.Stats(path).stats, "the profile")
    peer = Read(f"pstats.Stats({path!r})", "import pstats", with_pandas=False)
    script_gains("a script's pstats file: pstats.Stats", "read_pstats", path, peer, 11)
    faster(
        "  repeated reads, on to a DataFrame",
        timed(lambda: hatchio.read_pstats(path).to_pandas()),
        timed(lambda: pstats.Stats(path)),
    )


def info_command() -> None:
    path = hatchio.examples.path("work.pstats")
    against_numpy("info on a small profile: import numpy", ["-m", "hatchio", "info", path], 1.3)


def _copies() -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        for rank in range(_COPIES):
            shutil.copy(hatchio.examples.path("work.pstats"), folder / f"rank{rank}.pstats")

    return inputs.made(f"{_COPIES}-profiles", write)


def many_profiles() -> None:
    folder = str(_copies())
    ours = hatchio.read_pstats(folder).merge().stats
    theirs = pstats.Stats(*map(str, Path(folder).iterdir())).stats
    agree(ours.keys() == theirs.keys(), "the functions")
    for key, (*figures, callers) in theirs.items():
        agree(all(map(math.isclose, ours[key][:4], figures)), f"the figures of {key}")
        agree(ours[key][4].keys() == callers.keys(), f"the callers of {key}")
    faster(
        f"{_COPIES:,} profiles merged, first read: pstats.Stats",
        *first_reads(
            Read(f"read_pstats({folder!r}).merge().to_pandas()", _OURS, 11),
            Read(f"pstats.Stats(*glob.glob({folder!r} + '/*'))", "import glob, pstats", 3),
        ),
        30,
    )


def memory_profile() -> None:
    import mprof

    from hatchio.compat.mprof import read_mprofile_file

    path = str(inputs.long_mprofile())
    theirs = mprof.read_mprofile_file(path)
    frame = hatchio.read_mprofile(path).to_pandas()
    agree(frame["mem"].tolist() == theirs["mem_usage"], "the samples")
    agree(frame["timestamp"].tolist() == theirs["timestamp"], "their times")
    agree(read_mprofile_file(path) == theirs, "the dict")
    del theirs, frame
    peer = Read(f"mprof.read_mprofile_file({path!r})", "import mprof", 7, with_pandas=False)
    script_gains("a script's million mprof lines: mprof", "read_mprofile", path, peer, 42)
    drop_in, original = first_reads(
        Read(
            f"read_mprofile_file({path!r})",
            "from hatchio.compat.mprof import read_mprofile_file",
            5,
        ),
        peer,
    )
    faster("  the drop-in", drop_in, original, 5)
    faster(
        "  repeated reads, on to a DataFrame",
        timed(lambda: hatchio.read_mprofile(path).to_pandas()),
        timed(lambda: mprof.read_mprofile_file(path)),
    )
