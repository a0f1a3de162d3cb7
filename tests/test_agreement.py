"""Each question about a Darshan job has one answer, whichever way it is asked.

The ways are the log, its trace, a run that holds it, the command, the page and Dask. The totals
that they must agree on come from darshan-parser and darshan-dxt-parser.
"""

import csv
import html
import io
import json
import re

import numpy as np
import pytest

import hatchio
from hatchio.cli import main

from .support import expected, shared_files

pytestmark = pytest.mark.filterwarnings("ignore::hatchio.DataWarning")
LOGS = shared_files("**/*.darshan")
FIGURES = ["reads", "writes", "bytes_read", "bytes_written"]


def command(capfd, *words):
    assert main([str(word) for word in words]) == 0
    return capfd.readouterr().out


def run_of(log, folder):
    """A run of one process whose only recording is this log."""
    (folder / "job.darshan").symlink_to(log)
    manifest = {"version": 1, "command": ["app"], "began": 0, "ranks": 1, "job": ""}
    process = {"rank": 0, "host": "", "pid": 1, "parent": 0, "began": 0, "ended": 1, "status": 0}
    (folder / "hatchio-run.json").write_text(json.dumps(manifest | {"recordings": ["io"]}))
    (folder / "rank0.json").write_text(json.dumps(process | {"files": {"io": "job.darshan"}}))
    return hatchio.read(folder)


def by_module(frame, names):
    sums = frame.groupby(frame.module.astype(str))[names].sum()
    return {module: tuple(row) for module, row in zip(sums.index, sums.to_numpy().tolist())}


def whole_modules(log):
    """Those whose trace has every request that the counters count."""
    counted = by_module(log.totals(), ["requests", "bytes"])
    traced = by_module(log.trace.totals(), ["requests", "bytes"])
    return [module for module in traced if traced[module] == counted.get(module)]


@pytest.mark.parametrize("path", LOGS)
def test_how_much_the_counters_count(path, capfd):
    log = hatchio.read(path)
    answer = by_module(log.totals(files="*"), FIGURES)
    for row in expected("counters"):
        is_estimated = row["time_by_slowest"] != "-" and row["bytes_read"].isdigit()
        if row["log"].rpartition("/")[2] == path.name and is_estimated:
            moved = answer.get(row["module"].replace("-", ""), (0, 0, 0, 0))[2:]
            assert moved == (int(row["bytes_read"]), int(row["bytes_written"]))

    assert by_module(hatchio.read_darshan(path).to_pandas(), FIGURES) == answer
    for by in ("file", "rank", "mount"):
        assert by_module(log.totals(by=by, files="*"), FIGURES) == answer
    moved = {module: figures[2] + figures[3] for module, figures in answer.items()}
    assert dict(zip(log.performance().module, log.performance().bytes)) == moved
    nodes = log.to_graphframe(files="*").dataframe
    for module, total in nodes[nodes["type"] == "module"].groupby("name")["bytes (inc)"]:
        assert total.sum() == moved[module]

    exported = dict.fromkeys(moved, 0)
    for row in csv.DictReader(io.StringIO(command(capfd, "export", path, "--counters", "-o", "-"))):
        exported[row["module"]] += int(row["bytes_read"]) + int(row["bytes_written"])
    assert exported == moved
    if "POSIX" in moved:
        [row] = csv.DictReader(io.StringIO(command(capfd, "stats", path, "--csv")))
        assert int(row["total_bytes"]) == moved["POSIX"]


@pytest.mark.parametrize("path", LOGS)
def test_the_trace_and_the_counters(path):
    log, trace = hatchio.read(path), hatchio.read_dxt(path)
    assert log.trace.totals().equals(trace.totals()) and log.job == trace.job
    shared = [name for name in trace.jobs if name in log.jobs]
    assert log.jobs[shared].equals(trace.jobs[shared]) and "partial" in shared
    traced = by_module(trace.totals(files="*"), ["requests", "bytes"])
    for row in expected("darshan"):
        if row["log"] == path.name and (trace.columns["length"] >= 0).all():
            requests = int(row["reads"]) + int(row["writes"])
            moved = int(row["bytes_read"]) + int(row["bytes_written"])
            assert traced.get(row["module"], (0, 0)) == (requests, moved)
    assert set(traced) <= set(log.totals(files="*").module)  # so they can be merged on it

    for module in whole_modules(log):
        for question, names in (("totals", ["op", "bytes"]), ("sizes", ["op", "size", "requests"])):
            counted, traced = (
                getattr(each, question)(by="op", module=module) for each in (log, trace)
            )
            counted = counted[counted.op != "metadata"]
            assert counted[names].to_numpy().tolist() == traced[names].to_numpy().tolist()
        total = trace.totals(module=module).bytes.sum()
        for result in (log, trace):
            assert result.heatmap(module=module, bins=7).to_numpy().sum() == pytest.approx(total)
        assert np.array_equal(*(each.heatmap(module=module, bins=7).index for each in (log, trace)))


@pytest.mark.parametrize("path", LOGS)
def test_the_headline_and_the_findings(path, tmp_path, capfd):
    log = hatchio.read(path)
    findings = log.findings()
    printed = command(capfd, "info", path, "--findings")
    run = run_of(path, tmp_path)
    command(capfd, "report", path, "-o", tmp_path / "page.html")
    page = html.unescape(re.sub("<[^>]*>", " ", (tmp_path / "page.html").read_text()))

    assert repr(findings) == repr(hatchio.read_darshan(path).findings()) == repr(run.io.findings())
    assert repr(findings) in printed
    for finding in findings:
        assert finding.summary in page
    if len(log):
        [headline] = re.findall(r"^  I/O +(.*)", repr(log), re.MULTILINE)
        assert headline in printed and headline in repr(run) and headline in page


def test_dask_agrees_on_every_log():
    pytest.importorskip("dask.dataframe")
    paths = [each.values[0] for each in LOGS]
    if paths == [None]:
        pytest.skip("the folder ../shared is absent")
    jobs = hatchio.dask.summarize(paths).compute(scheduler="sync").set_index("source")
    records = hatchio.dask.read_darshan(paths).compute(scheduler="sync")
    for path in paths:
        log, row = hatchio.read(path), jobs.loc[str(path)]
        own = records[records.source == str(path)]
        assert by_module(own, FIGURES) == by_module(log.to_pandas(), FIGURES)
        totals = by_module(log.totals(), FIGURES)
        for module in ("POSIX", "MPIIO", "STDIO"):
            figures = tuple(row[f"{module.lower()}_{name}"] for name in FIGURES)
            assert figures == totals.get(module, (0, 0, 0, 0)), path
        assert row.partial == bool(log.job.partial)
        for name in ("files", "io_time", "io_share", "bandwidth"):
            assert row[name] == pytest.approx(log.jobs[name][0], nan_ok=True)
