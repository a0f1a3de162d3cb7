"""What the stored pickles hold. ``python -m tests.stored FOLDER`` pickles it all anew."""

import math
import os
import pickle
import sys
from pathlib import Path
from unittest import mock

import pandas as pd

import hatchio

from .support import ROOT, quietly, trace_of

EXAMPLES, DATA = "hatchio/examples", "tests/data"


def _edited(frame):
    frame.dataframe["mine"] = frame.dataframe["time"] * 2
    frame.metadata["note"] = "edited"
    return frame


def originals():
    """By name. The paths are relative to the checkout, which must be the working directory."""
    log = hatchio.read_dxt(f"{EXAMPLES}/sim.darshan")
    profile = hatchio.read(f"{DATA}/pstats/profile-cli-py311.pstats")
    ranks = hatchio.read(f"{DATA}/pstats/rank?-py311.pstats")
    memory = hatchio.read(f"{EXAMPLES}/nested.dat")
    regions = quietly(hatchio.read, f"{DATA}/regions-v1/sample.regions")
    table = hatchio.RegionTrace.from_pandas(pd.read_csv(f"{EXAMPLES}/regions.csv"))
    small_writes = trace_of(*[(0, "write", 8 * i, 8, i / 100, (i + 1) / 100) for i in range(200)])
    with mock.patch("os.getcwd", return_value=""):  # these two remember where their files were
        counters = hatchio.read_darshan(f"{EXAMPLES}/sim.darshan")
        run = hatchio.read_run(f"{EXAMPLES}/run")
    return {
        "log": log,
        "selection": log.select(op="write", ranks=[1, 2]),
        "text": hatchio.read(f"{DATA}/dxt-text/mixed-3.5.0-pfl.by-dev.txt"),
        "logs": hatchio.read_dxt(f"{DATA}/per-process"),
        "counters": counters,
        "run": run,
        "labelled": hatchio.read({"a": f"{EXAMPLES}/nested.dat", "b": f"{EXAMPLES}/mprofile.dat"}),
        "job": log.job,
        "findings": small_writes.findings(),
        "profile": profile,
        "profiles": ranks,
        "memory": memory,
        "memories": hatchio.read(
            {0: f"{DATA}/mprofile/multiprocess.dat", 1: f"{EXAMPLES}/nested.dat"}
        ),
        "regions": regions,
        "regions-from-table": table,
        "frame-of-calls": profile.to_graphframe(),
        "frame-of-ranks": ranks.to_graphframe(),
        "frame-of-io": log.to_graphframe(),
        "frame-of-memory": memory.to_graphframe(),
        "frame-of-regions": table.to_graphframe(io=log, offset=0.0),
        "frame-difference": ranks.to_graphframe().merge() - profile.to_graphframe(),
        "frame-grouped": ranks.to_graphframe().groupby("file"),
        "frame-imbalance": ranks.to_graphframe().load_imbalance(metric="time"),
        "frame-edited": _edited(ranks.to_graphframe()),
        "nodes": profile.to_graphframe().graph.roots,
        "tree": profile.to_graphframe().tree(),
        "function": hatchio.tracing.region(math.sqrt),
        "error": hatchio.FormatError("the cause", "a.txt", line=3),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir()
    os.chdir(ROOT)
    for name, value in originals().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, 4))
