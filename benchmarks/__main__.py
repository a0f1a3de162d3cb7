"""Run the benchmarks: ``python -m benchmarks [NAME ...]``, each in a process of its own.

A benchmark is a public function of a module here. A name is "module", "module.function" or "slow".
The exit status is not zero if a target is missed.
"""

from __future__ import annotations

import importlib
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

from . import harness

HELPERS = ("__main__", "harness", "inputs", "shapes")
#: These run only when they are asked for.
SLOW = (
    "readers.huge",
    "graphs.operations",
    "plots.dxt_analyzer",
    "growth.",
    "sampler.",
    "explorer.",
    "counters.triage",
)


def _all() -> list[str]:
    paths = sorted(path for path in Path(__file__).parent.glob("*.py") if path.stem not in HELPERS)
    return [
        f"{path.stem}.{function}"
        for path in paths
        for function in re.findall(r"(?m)^def ([a-z]\w*)\(\) -> None", path.read_text("utf-8"))
    ]


def _expand(name: str) -> list[str]:
    if name == "slow":
        return [each for each in _all() if each.startswith(SLOW)]
    found = [each for each in _all() if each == name or each.startswith(f"{name}.")]
    return found or sys.exit(f"no benchmark is called {name}; there are: slow {' '.join(_all())}")


def main(names: list[str]) -> int:
    usual = [each for each in _all() if not each.startswith(SLOW)]
    names = [each for name in names for each in _expand(name)] or usual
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
