"""The page of hatchio report: its text and its pictures, on jobs whose I/O is known."""

import base64
import html.parser
import io
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from hatchio.cli import main

from ..counted_jobs import KIB, MIB, heat, in_a_row, log_bytes, mpiio, posix
from ..support import example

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
WRITE, READ, GUILTY, DUMP = (213, 94, 0), (0, 114, 178), (28, 28, 28), (0, 158, 115)
pytestmark = pytest.mark.filterwarnings("always::hatchio.DataWarning")


class Page(html.parser.HTMLParser):
    """A page's tags and words, and the pixels of the picture under each heading."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.words, self.pictures = [], [], {}
        self.feed(source)
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "img":
            png = base64.b64decode(dict(attributes)["src"].removeprefix("data:image/png;base64,"))
            self.pictures[self.heading] = imread(io.BytesIO(png))[..., :3] * 255

    def handle_data(self, data):
        self.words += data.split()
        if data.strip() and self.tags[-1] in ("h2", "h3"):
            self.heading = data.partition(",")[0]

    def lacks(self, *phrases):
        return [phrase for phrase in phrases if phrase not in self.text]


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


def frame_of(picture):
    """The left and right edge of the lowest axes, whose lower side is the longest black line."""
    black = picture.max(axis=2) < 60
    bottom = np.flatnonzero(black.mean(axis=1) > 0.5)[-1]
    lines = np.flatnonzero(np.diff(black[bottom], prepend=False, append=False)).reshape(-1, 2)
    first, last = lines[np.diff(lines).argmax()]
    sides = first + np.flatnonzero(black[bottom - 5 : bottom, first:last].all(axis=0))
    return sides[0], sides[-1]


def extent(picture, color):
    """Where the widest patch of a colour begins and ends, as shares of the time axis."""
    left, right = frame_of(picture)
    has_color = (abs(picture - color).max(axis=2) < 12)[:, left + 2 : right - 2]
    has_color = has_color[has_color.sum(axis=1).argmax()]
    return pytest.approx(tuple(np.flatnonzero(has_color)[[0, -1]] / (right - left)), abs=0.015)


def test_a_log_without_a_trace(report, capsys):
    page = report(COUNTED)
    assert capsys.readouterr().err == "" and not {"b", "i", "script"} & set(page.tags)
    assert not page.lacks(
        "I/O report: <i>0",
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
    assert list(page.pictures) == [
        "Timeline of the files",
        "Heat map of POSIX",
        "Heat map of STDIO",
    ]
    assert len(set(map(frame_of, page.pictures.values()))) == 1
    assert extent(page.pictures["Heat map of POSIX"], WRITE) == (0.1, 0.3)
    assert extent(page.pictures["Heat map of STDIO"], READ) == (0.0, 0.99)


def test_the_pictures_of_a_trace_have_one_time_axis(report):
    page = report(TRACED)
    assert not page.lacks("POSIX write 400 1.56 MiB 2 s 800 KiB/s", "/lus/<b>f POSIX 400 1.56 MiB")
    assert len(set(map(frame_of, page.pictures.values()))) == 1
    colors = {"1. small requests": GUILTY, "Timeline": WRITE, "Heat map of POSIX": WRITE}
    for title, color in colors.items():
        assert extent(page.pictures[title], color) == (0.1, 0.3)


def test_a_healthy_job_and_one_without_records(report):
    healthy = {"POSIX": [posix(f"/f{r}", r, in_a_row("write", 4 * MIB, 20)) for r in range(8)]}
    assert not report(log_bytes(healthy)).lacks("No fault was found", "640 MiB written")
    empty = report(log_bytes({}))
    assert "no records of I/O" in empty.text and not empty.pictures and "Top" not in empty.text


def test_a_text_has_the_sections_of_a_trace(report):
    path = DATA / "dxt-text/threads-dev.by-dev.txt"
    writes = len(re.findall(r"X_POSIX +\d+ +write", path.read_text()))
    page = report(path)
    assert f"POSIX write {writes} " in page.text and "in the counters" not in page.text
    assert list(page.pictures) == ["Timeline", "Heat map of POSIX"]


def test_a_partial_trace_is_warned_of(report, capsys):
    page = report(log_bytes({"POSIX": JOB["POSIX"]}, traced=True, partial=["DXT_POSIX"]))
    [line] = capsys.readouterr().err.splitlines()
    assert "DXT_POSIX" in line and line[-40:] in page.text
    assert not page.lacks("The input is partial", "From the trace, which is partial")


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
    several = report(TRACED, TRACED, "--to", fixed)
    assert not several.lacks("the median of 2: <i>0, <i>1 after <i>3", "that went small requests")
    assert "spread is unknown" in page.text and "spread is unknown" not in several.text


def test_a_run_has_the_sections_of_its_log_on_its_own_clock(report, tmp_path):
    folder = shutil.copytree(FAULTS, tmp_path / "run")
    manifest = folder / "hatchio-run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"command": ["<script>"]}))
    page = report(folder)
    assert "script" not in page.tags and "Run: '<script>'" in page.text
    assert re.search(r"small requests, .*? Regions: dump 100%", page.text)
    assert re.search(r"metadata, .*? Regions: scan (over 99|9\d|100)%", page.text)
    assert not page.lacks("POSIX write 400 3.12 KiB", "turned off by --no-profile")
    assert len(set(map(frame_of, page.pictures.values()))) == 1
    dump = extent(page.pictures["Timeline"], DUMP).expected
    assert extent(page.pictures["1. small requests"], GUILTY) == dump
    heat_map = page.pictures["Heat map of POSIX"]
    left, right = frame_of(heat_map)
    is_filled = np.ptp(heat_map[len(heat_map) * 2 // 3, left:right], axis=1) > 30
    assert is_filled.argmax() / (right - left) == pytest.approx(dump[0], abs=0.015)


def test_two_runs(report):
    page = report(DATA / "run-v1/serial", DATA / "run-v1/mpi")
    assert "bytes written 28 MiB 112 MiB +300%" in page.text and "Only some" not in page.text
    assert re.search(r"MPI_Barrier 0 s \S+ s new", page.text)
    assert re.search(r"checkpoint 12 \S+ ms 96 0 B 96 MiB", page.text)
    assert re.search(r"time in your functions .* relax \(heat.py\) .* Before:", page.text)
    assert "rank 3 node1 28826" in page.text and page.pictures["Functions"].std() > 10


def test_what_is_refused(report, capsys, monkeypatch):
    report(example("work.pstats"), status=1)
    assert "CallProfile" in capsys.readouterr().err
    report(FAULTS, COUNTED, status=1)
    assert "a run is compared with another run" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "jinja2", None)
    report(COUNTED, status=1)
    assert 'pip install ".[report]"' in capsys.readouterr().err and not Path("out.html").exists()
