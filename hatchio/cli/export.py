"""Write the table, or events for other viewers."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from ..base.output import STDOUT
from . import options

_METHODS = {
    "csv": "to_csv",
    "parquet": "to_parquet",
    "chrome": "to_chrome_trace",
    "pipit": "to_pipit",
}
_SUFFIXES = {".csv": "csv", ".parquet": "parquet", ".json": "chrome"}


def add_arguments(command: ArgumentParser) -> None:
    options.add_inputs(command)
    options.add_output(command, "a .csv, .parquet or .json")
    command.add_argument(
        "--format", choices=list(_METHODS), help="by default, what the suffix says"
    )


def run(arguments: Namespace) -> None:
    options.keep_inputs(arguments.inputs, arguments.output)
    kind = arguments.format or _SUFFIXES.get(os.path.splitext(arguments.output)[1].lower())
    if kind is None and arguments.output == STDOUT:
        kind = "csv"
    if kind is None:
        raise ValueError(f"{arguments.output}: name it .csv, .parquet or .json, or give --format")
    result = options.read_selected(arguments)
    if not hasattr(result, _METHODS[kind]):
        raise ValueError(f"only I/O and region traces export to {kind}")
    getattr(result, _METHODS[kind])(arguments.output)
