"""Run the benchmarks: ``python -m benchmarks [NAME ...]``, each in a process of its own."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import warnings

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
    *("analysis.findings", "analysis.report", "analysis.cluster"),
]
SLOW = ["readers.huge", "graphs.operations", "plots.dxt_analyzer"]


def main(names: list[str]) -> int:
    names = SLOW if names == ["slow"] else names or USUAL
    if unknown := set(names) - {*USUAL, *SLOW}:
        sys.exit(
            f"no benchmark is called {unknown.pop()}; there are: slow {' '.join(USUAL + SLOW)}"
        )
    if len(names) > 1:
        runs = [subprocess.run([sys.executable, "-m", "benchmarks", name]) for name in names]
        return max(abs(run.returncode) for run in runs)
    os.environ["MPLBACKEND"] = "agg"
    warnings.simplefilter("ignore")
    module, function = names[0].split(".")
    getattr(importlib.import_module(f".{module}", __package__), function)()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
