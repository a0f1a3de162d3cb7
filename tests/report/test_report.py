"""The page of hatchio report: its text, on jobs whose I/O is known."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from hatchio.cli import main

from ..counted_jobs import KIB, MIB, heat, in_a_row, log_bytes, merged, mpiio, posix
from ..support import example
from .pages import Page

DATA = Path(__file__).parents[1] / "data"
FAULTS = DATA / "run-faults/run"  # opens in the region "scan", and then 400 writes in "dump"
MADE = in_a_row("write", 4 * KIB, 200, first=1.0)  # from 1 s to 3 s, in a job of 10 s
JOB = {
    "POSIX": [posix("/lus/<b>f", r, MADE, STATS=70, OPENS=50, F_META_TIME=1.5) for r in (0, 3)],
    "MPIIO": [mpiio("/lus/<b>f", 0, in_a_row("write", MIB, 3), "COLL")],
    "STDIO": [{"file": "/home/log", "rank": 0, "READS": 9, "BYTES_READ": 3 * KIB, "FLUSHES": 17}],
    "HEATMAP": [heat("POSIX", 3, writes=[0, 5, 5, *[0] * 7]), heat("STDIO", 0, reads=[9] * 10)],
}
COUNTED = log_bytes(JOB, mounts=(("/lus", "lustre"), ("/home", "nfs")))
TRACED = log_bytes({"POSIX": JOB["POSIX"]}, traced=True)
pytestmark = pytest.mark.filterwarnings("always::hatchio.DataWarning")


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Gives the page on some paths, or on the bytes of logs."""
    monkeypatch.chdir(tmp_path)

    def report(*inputs, status=0):
        paths = [f"<i>{i}" if isinstance(x, bytes) else str(x) for i, x in enumerate(inputs)]
        for path, each in zip(paths, inputs):
            if isinstance(each, bytes):
                Path(path).write_bytes(each)
        assert main(["report", *paths, "-o", "out.html"]) == status
        return None if status else Page(Path("out.html").read_text("utf-8"))

    return report


def test_a_log_without_a_trace(report, capsys):
    page = report(COUNTED)
    assert capsys.readouterr().err == "" and not {"b", "i"} & set(page.tags)
    assert not page.lacks(
        "I/O report: <i>0 The top finding of",
        ": small requests, 2 s at stake. ",
        "job 42 user 7 command ./app ranks 8",
        "3 KiB read, 1.56 MiB written",  # without MPI-IO's
        "POSIX 1 100 0 400 0 B 1.56 MiB 0 s 4 s 3 s MPIIO 1 1 0 3 0 B 3 MiB",
        "1. small requests, 2 s at stake",
        "2. metadata, 1.5 s at stake",
        "/lus/<b>f POSIX 100 0 400",
        "POSIX 0 s 500 ms 375 ms 8.8%",  # the mean of eight processes, in ten seconds
        "/lus lustre POSIX 0 0 B 1 1.56 MiB",
        "/home nfs STDIO 1 3 KiB 0 0 B",
        "performance estimate 457 KiB/s",  # 1600 KiB in 3.5 s
        "writes 400 opens 100 stats 140",
        "collective writes 3",
        "flushes 17",
        "1 KiB to 10 KiB 0 400",
        "4,096 B 400",
        "all 0 400 sequential 0 398 consecutive 0 398",
        "only written 1 800 KiB 800 KiB",
        "Darshan 3.5.0 log format 3.41",
        "HEATMAP 1",
    )
    heat = {each["title"]: each for each in page.data["heat"]}
    assert list(heat) == ["POSIX writes", "STDIO reads"] and page.data["requests"] is None
    writes = heat["POSIX writes"]
    assert np.argwhere(writes["bytes"].reshape(8, 10) == 5).tolist() == [[3, 1], [3, 2]]
    assert writes["edges"].tolist() == list(range(11)) and writes["bytes"].sum() == 10
    files = page.data["files"]
    columns = [files[key] for key in ("name", "layer", "rank", "written")]
    assert sorted(zip(*columns, files["evidence"] & 0b11)) == [
        ("/home/log", "STDIO", 0, 0, 0),
        ("/lus/<b>f", "MPI-IO", 0, 3 * MIB, 0),
        ("/lus/<b>f", "POSIX", 0, 800 * KIB, 0b11),
        ("/lus/<b>f", "POSIX", 3, 800 * KIB, 0b11),
    ]
    assert page.findings[:2] == ["0", "1"] and 800 * KIB in page.values


def test_a_trace(report):
    page = report(TRACED)
    assert not page.lacks("POSIX write 400 1.56 MiB 2 s 800 KiB/s", "/lus/<b>f POSIX 400 1.56 MiB")
    requests = page.data["requests"]
    assert page.data["span"] == [0, 10] and page.data["ranks"] == list(range(8))
    assert [requests["start"].min(), requests["end"].max()] == pytest.approx([1, 3])
    assert sorted(requests["offset"]) == sorted(2 * list(range(0, 800 * KIB, 4 * KIB)))
    assert (
        (requests["evidence"] & 1).all()
        and page.data["heat"] is None
        and "only a part" not in page.text
    )


def test_the_filters_cut_the_explorer_and_the_text(report):
    page = report(TRACED, "--ranks", "3", "--time", "1.005,1.495")
    assert page.data["requests"]["rank"].tolist() == [3] * 50 and page.data["ranks"] == [3]
    assert page.data["span"] == [1.005, 1.495] and "POSIX write 50 200 KiB" in page.text
    assert (
        "<i>0 This page has only a part of its input: ranks 3; time 1.005 s to 1.495 s."
        in page.text
    )
    shared = log_bytes({"POSIX": [merged(JOB["POSIX"])]})
    page = report(shared, "--ranks", "2-4")
    assert not page.lacks("ranks 2 to 4.", "leaves out 1 shared record", "Nothing passes")
    paused = posix("/f", 3, MADE + in_a_row("write", KIB, first=7.0))
    log = log_bytes({"POSIX": [paused], "HEATMAP": JOB["HEATMAP"]}, traced=True)
    data = report(log, "--time", "4,5").data
    assert len(data["requests"]["op"]) == 0 and data["heat"] is None


def test_a_healthy_job_and_one_without_records(report):
    healthy = {"POSIX": [posix(f"/f{r}", r, in_a_row("write", 4 * MIB, 20)) for r in range(8)]}
    assert not report(log_bytes(healthy)).lacks("No fault was found", "640 MiB written")
    empty = report(log_bytes({}))
    assert "no records of I/O" in empty.text and "Top" not in empty.text


def test_a_text_has_the_sections_of_a_trace(report):
    path = DATA / "dxt-text/threads-dev.by-dev.txt"
    writes = len(re.findall(r"X_POSIX +\d+ +write", path.read_text()))
    page = report(path)
    assert f"POSIX write {writes} " in page.text and "in the counters" not in page.text
    assert (page.data["requests"]["op"] == 1).sum() == writes


def test_a_partial_trace_is_warned_of(report, capsys):
    page = report(log_bytes({"POSIX": JOB["POSIX"]}, traced=True, partial=["DXT_POSIX"]))
    [line] = capsys.readouterr().err.splitlines()
    assert "DXT_POSIX" in line and line[-40:] in page.text
    assert not page.lacks("The input is partial", "Findings")
    assert "The trace is partial" in page.data["notes"][0] and page.data["files"]


def test_two_logs(report):
    fixed = log_bytes({"POSIX": [posix("/f", r, in_a_row("write", MIB, 2)) for r in range(8)]})
    page = report(TRACED, fixed)
    assert not page.lacks(
        "No clear change: run time 10 s to 10 s (same); I/O time",
        "before <i>0 after <i>1",
        "run time 10 s 10 s same",
        "POSIX writes 400 16 -96%",
        "bytes written 1.56 MiB 16 MiB +924%",
        "small requests 2 s 0 s gone",
        "Only some inputs have a trace",
        "After: <i>1",
    )
    assert page.data["requests"] is None and page.data["files"]["name"] == ["/f"] * 8
    assert page.text.index("No clear change") < page.text.index("Before:") and not page.findings
    several = report(TRACED, TRACED, "--to", fixed)
    assert not several.lacks("the median of 2: <i>0, <i>1 after <i>3", "that went small requests")
    assert "spread is unknown" in page.text and "spread is unknown" not in several.text
    assert "only the first run of each side: <i>0 and <i>3" in several.data["notes"][0]


def test_a_run_has_the_sections_of_its_log_on_its_own_clock(report, tmp_path):
    folder = shutil.copytree(FAULTS, tmp_path / "run")
    manifest = folder / "hatchio-run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"command": ["<script>"]}))
    page = report(folder)
    assert page.tags.count("script") == 4 and "Run: '<script>'" in page.text
    assert re.search(r"small requests, .*? Regions: dump 100%", page.text)
    assert re.search(r"metadata, .*? Regions: scan (over 99|9\d|100)%", page.text)
    assert not page.lacks("POSIX write 400 3.12 KiB", "turned off by --no-profile")
    regions, requests = page.data["regions"], page.data["requests"]
    [dump] = np.flatnonzero(regions["name"] == regions["names"].index("dump"))
    writes = requests["op"] == 1
    assert writes.sum() == 400 and requests["evidence"][writes].all()
    assert regions["start"][dump] <= requests["start"][writes].min()
    assert requests["end"][writes].max() <= regions["end"][dump]


def test_two_runs(report):
    page = report(DATA / "run-v1/serial", DATA / "run-v1/mpi")
    assert "bytes written 28 MiB 112 MiB +300%" in page.text and "Only some" not in page.text
    assert re.search(r"MPI_Barrier 0 s \S+ s new", page.text)
    assert re.search(r"checkpoint 12 \S+ ms 96 0 B 96 MiB", page.text)
    assert re.search(r"time in your functions .* relax \(heat.py\) .* Before:", page.text)
    assert "rank 3 node1 28826" in page.text and set(page.data["code"]["samples"]["side"]) == {0, 1}


@pytest.mark.parametrize(
    ("name", "part", "verdict"),
    [
        ("work.pstats", "code", "The heaviest function is"),
        ("solver/rank0.samples", "code", "The heaviest function is"),
        ("mprofile.dat", "memory", "The highest peak is"),
        ("run/rank0-node1-28823-0.regions", "regions", "The heaviest region is"),
    ],
)
def test_each_kind_of_result_has_the_parts_that_it_can(report, name, part, verdict):
    page = report(Path(example("run")).parent / name)
    assert [each for each in ("code", "memory", "regions", "requests") if page.data[each]] == [part]
    assert verdict in page.text and "table" in page.tags


def test_three_profiles_are_ranks(report):
    paths = [shutil.copy(example("work.pstats"), f"rank{rank}.pstats") for rank in range(3)]
    assert report(*paths).data["ranks"] == [0, 1, 2]
    assert "Archive:" in report(COUNTED, TRACED, COUNTED).text


def test_what_is_refused(report, capsys, monkeypatch):
    report(example("work.pstats"), "--time", "0,1", status=1)
    assert "--time does not apply" in capsys.readouterr().err
    report(FAULTS, COUNTED, status=1)
    assert "a run is compared with another run" in capsys.readouterr().err
    for module in ("jinja2", "bokeh"):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, module, None)
            report(COUNTED, status=1)
        assert (
            'pip install ".[report]"' in capsys.readouterr().err and not Path("out.html").exists()
        )
