"""The writers of CSV, Chrome JSON and Pipit's CSV."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.csv

import hatchio

from . import inputs
from .harness import agree, timed, within


def _per_request(time: float) -> str:
    return f"{time * 1e6:.2f} µs"


def saving() -> None:
    trace = hatchio.read_dxt(inputs.openpmd_log())
    table = pyarrow.table(trace)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        times = (
            timed(lambda: trace.to_csv(ours)),
            timed(lambda: pyarrow.csv.write_csv(table, theirs)),
        )
        agree(pd.read_csv(ours).equals(pd.read_csv(theirs)), "the CSV")
        within("to_csv, against pyarrow's writer", *times, 2)

        time = timed(lambda: trace.to_chrome_trace(ours))
        events = [each for each in json.loads(ours.read_text())["traceEvents"] if each["ph"] == "X"]
        agree(
            sum(each["args"]["length"] for each in events) == trace.columns["length"].sum(), "bytes"
        )
        within("Chrome JSON, a request", time / len(trace), 1.5e-6, 1, _per_request)

        time = timed(lambda: trace.to_pipit(ours))
        agree(len(pd.read_csv(ours)) == 2 * len(trace), "Pipit's rows")
        within("Pipit CSV, a request", time / len(trace), 5.5e-6 / 3, 1, _per_request)
