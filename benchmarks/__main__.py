"""Run the benchmarks: ``python -m benchmarks [NAME ...]``, each in a process of its own.

A name is a module here, one of its functions as ``module.function``, or "slow". The exit status is
not zero if a target is missed.
"""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import warnings

from . import harness

USUAL = [
    *("readers.text", "readers.log", "readers.profiles", "readers.footprint", "graphs.building"),
    *(
        "graphs.reshaping",
        "plots.saving",
        "plots.zooming",
        "recorder.overhead",
        "regions.reading",
        "regions.locating",
    ),
    "writers.saving",
    *("counters.frames", "counters.first_frames", "counters.archive", "counters.footprint"),
    *("analysis.findings", "analysis.report", "analysis.cluster"),
]
GROWTH = [f"growth.{each}" for each in ("traces", "counters", "profiles", "memories", "regions")]
SLOW = ["readers.huge", "graphs.operations", "plots.dxt_analyzer"]


def _expand(name: str) -> list[str]:
    if name == "slow":
        return SLOW
    if "." in name:
        return [name]
    found = [each for each in USUAL if each.startswith(f"{name}.")]
    return found or sys.exit(
        f"no benchmark is called {name}; there are: slow {' '.join(USUAL + SLOW)}"
    )


def main(names: list[str]) -> int:
    names = [each for name in names for each in _expand(name)] or USUAL
    if len(names) > 1:
        runs = [subprocess.run([sys.executable, "-m", "benchmarks", name]) for name in names]
        return max(abs(run.returncode) for run in runs)
    os.environ["MPLBACKEND"] = "agg"
    warnings.simplefilter("ignore")
    module, function = names[0].split(".")
    getattr(importlib.import_module(f".{module}", __package__), function)()
    return 1 if harness.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
