"""The I/O findings of runs: of samples that are built here, and of runs under Darshan."""

import json
import pickle

import pytest

import hatchio
from hatchio.cli import main

from ...sample_files import BEGAN, READING, WAITING, WRITING, Frame, Sample, SampleFile
from .test_run import MIB, RUNS

RECORDED = RUNS.parent / "run-io"
LIBRARY = "/usr/lib/python3.11"
LOG = (Frame("main"), Frame("log", line=7))
TINY = {"writes": 50, "bytes_written": 500}


def run_of(folder, sample):
    """Half a second of computing, and a fifth of a second of one sample."""
    start = BEGAN / 10**9
    manifest = {"version": 2, "command": ["app.py"], "began": start, "ranks": 1, "job": ""}
    (folder / "hatchio-run.json").write_text(json.dumps(manifest | {"recordings": ["stacks"]}))
    file = SampleFile().tick(Sample("main;solve"), count=500).tick(sample, count=200)
    file.write(folder / "rank0.samples")
    process = {"rank": 0, "host": "n", "pid": 100, "parent": 0, "began": start, "status": 0}
    process |= {"ended": start + 1, "files": {"stacks": "rank0.samples"}}
    (folder / "rank0.json").write_text(json.dumps(process))
    return hatchio.read_run(folder)


def blocked(state, **more):
    return Sample(LOG, state=state, path="/data/x", **more)


@pytest.mark.parametrize(
    ("sample", "kind", "words"),
    [
        (Sample(LOG, call="file.flush", **TINY), "small requests", "10,000 requests of about 10 B"),
        (blocked(WRITING, **TINY), "small requests", "in /data/x"),
        (blocked(READING), "slow reading", "in /data/x"),
        (blocked(WRITING, call="os.fsync", **TINY), "slow writing", "Sync only where"),
    ],
)
def test_samples_alone_find_a_fault_and_its_line(tmp_path, sample, kind, words):
    [found] = run_of(tmp_path, sample).findings()
    assert (found.kind, found.seconds) == (kind, pytest.approx(0.2)) and words in repr(found)
    assert [(each.function, each.line, each.share) for each in found.code] == [("log", 7, 1)]
    assert len(found.rows) == 200


@pytest.mark.parametrize(
    "sample",
    [
        blocked(WRITING, writes=1, bytes_written=MIB // 8),
        Sample(LOG, call="file.write", writes=10, bytes_written=81920),
        Sample(LOG, call="os.write", state=WAITING, **TINY),
        Sample(LOG, call="comm.Allreduce", **TINY),
        Sample(
            (*LOG, Frame("_send", f"{LIBRARY}/multiprocessing/connection.py")), call="write", **TINY
        ),
        Sample((*LOG, Frame("get_data", "<frozen importlib._bootstrap_external>")), state=READING),
    ],
    ids=["a disk", "a buffer", "a pipe", "MPI", "a pool", "an import"],
)
def test_healthy_io_is_no_finding(tmp_path, sample):
    assert run_of(tmp_path, sample).findings() == []


def test_without_darshan_the_totals_are_the_kernels(tmp_path):
    run = run_of(tmp_path, blocked(WRITING, writes=1, bytes_written=MIB))
    totals = "0 B read, 200 MiB written, in about 200 ms"
    assert totals in repr(run) and totals in run.findings().examined


@pytest.mark.parametrize("name", ["synced", "no-regions"])
def test_a_fault_that_both_see_is_one_finding_with_its_line(name):
    run = pickle.loads(pickle.dumps(hatchio.read_run(RECORDED / name)))
    [found] = findings = run.findings()
    assert found.figures["requests"] == 600 and found.regions == {}
    assert str(found.code[0]) == "log (synced.py:4)" and found.code[0].share > 0.9
    assert "missed" not in findings.examined + repr(run)
    assert ("may have the wrong code" in findings.examined) == (name == "no-regions")


def test_what_darshan_missed_is_named_with_its_code():
    run = hatchio.read_run(RECORDED / "unseen")
    for text in (repr(run), run.findings().examined):
        assert (
            "64 MiB read and 128 MiB written, by copy (unseen.py:7) and save (unseen.py:5)" in text
        )
        assert "as in mapped (unseen.py:9)" in text
    written = run.to_graphframe().dataframe.groupby("name")["bytes written"].sum() / MIB
    assert written.round().to_dict() == {"(outside regions)": 0, "save": 64, "note": 0, "copy": 64}


def test_the_writing_thread_has_the_bytes_and_not_the_sleeping_one():
    run = hatchio.read_run(RECORDED / "threads")
    assert run.findings()[0].regions == {"writer": 1}
    sums = run.to_graphframe().dataframe.groupby("name").sum(numeric_only=True)
    for metric in ("POSIX bytes written", "bytes written"):
        assert sums[metric]["writer"] == pytest.approx(300 * 1024, rel=0.02)


def test_a_request_that_holds_no_sample_stays_with_its_thread():
    sums = hatchio.read_run(RECORDED / "two").to_graphframe().dataframe.groupby("name")
    assert sums["POSIX bytes written"].sum().to_dict() == {"writer": 20 * MIB, "sleeper": 0}


def test_the_command_and_the_page_name_the_line(tmp_path, capsys):
    main(["info", str(RECORDED / "synced"), "--findings"])
    main(["report", str(RECORDED / "synced"), "-o", str(tmp_path / "page.html")])
    for text in (capsys.readouterr().out, (tmp_path / "page.html").read_text()):
        assert "Code: log (synced.py:4)" in text
