"""The commands info, plot and report on whole logs."""

import html.parser
import re

import pytest

from hatchio.cli import main
from hatchio.report import pictures

from ..counted_jobs import KIB, MIB, heat, in_a_row, log_bytes, mpiio, posix
from ..support import example

SIM = str(example("sim.darshan"))
MADE = in_a_row("write", 4 * KIB, 200, first=1.0)
JOB = {
    "POSIX": [posix("/lus/<b>f", r, MADE, STATS=70, OPENS=50, F_META_TIME=1.5) for r in (0, 3)],
    "MPIIO": [mpiio("/lus/<b>f", 0, in_a_row("write", MIB, 3), "COLL")],
    "STDIO": [{"file": "/home/log", "rank": 0, "READS": 9, "BYTES_READ": 3 * KIB, "FLUSHES": 17}],
    "HEATMAP": [heat("POSIX", 3, writes=[0, 5, 5, *[0] * 7]), heat("STDIO", 0, reads=[9] * 10)],
}
MOUNTS = (("/lus", "lustre"), ("/home", "nfs"))
pytestmark = pytest.mark.filterwarnings("always::hatchio.DataWarning")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "counted").write_bytes(log_bytes(JOB, mounts=MOUNTS))
    traced = {"POSIX": JOB["POSIX"], "HEATMAP": JOB["HEATMAP"]}
    (tmp_path / "traced").write_bytes(log_bytes(traced, traced=True))

    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capsys.readouterr()

    return run


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.words = set(), []
        self.feed(source)
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.words += data.split()


def test_the_report_of_a_log_without_a_trace(run, tmp_path):
    assert run("report", "counted", "-o", "out.html").err == ""
    page = Page((tmp_path / "out.html").read_text())
    assert "b" not in page.tags
    for words in (
        "job 42 user 7 command ./app ranks 8",
        "POSIX 1 100 0 400 0 B 1.56 MiB 0 s 4 s 3 s",  # the totals
        "1. small requests , 2 s at stake",
        "2. metadata , 1.5 s at stake",
        "Heat map of POSIX",
        "Heat map of STDIO",
        "POSIX 0 s 500 ms 375 ms 8.8%",  # the mean of eight processes, in ten seconds
        "/lus lustre 0 0 B 1 1.56 MiB",
        "/home nfs 1 3 KiB 0 0 B",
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
    ):
        assert words in page.text


@pytest.mark.parametrize("log", ["counted", "traced"])
def test_all_pictures_have_one_time_axis(log, run, monkeypatch):
    figures = []
    monkeypatch.setattr(pictures, "embedded", lambda figure: figures.append(figure) or "picture")
    run("report", log, "-o", "out.html")
    axes = [figure.axes[0] for figure in figures]
    assert len(axes) == {"counted": 3, "traced": 5}[log]
    assert all(ax.get_xlabel() == "time (s)" and ax.get_ylabel() for ax in axes)
    [(first, last, _, _)] = {(*ax.get_xlim(), *ax.bbox.intervalx.round()) for ax in axes}
    assert -0.1 < first <= 0 and 10 <= last < 10.1


def test_what_only_one_job_measured_is_not_gone(run, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "embedded", lambda figure: "picture")
    run("report", "traced", "counted", "-o", "out.html")
    change = Page((tmp_path / "out.html").read_text()).text.partition("Before:")[0]
    assert "POSIX: writes 400 400 same" in change and "STDIO: reads 0 9 new" in change
    assert "POSIX write: requests" not in change and "Only one job has a trace" in change


def test_a_log_without_records_and_a_file_of_another_kind(run, tmp_path):
    (tmp_path / "empty").write_bytes(log_bytes({}))
    run("report", "empty", "-o", "out.html")
    assert "no records of I/O" in (tmp_path / "out.html").read_text()
    assert "CallProfile" in run("report", example("work.pstats"), "-o", "out.html", status=1).err


def test_info(run):
    counted = run("info", "counted", "--findings")
    assert re.search(r"STDIO +1 +0 +9", counted.out) and "2. metadata" in counted.out
    assert counted.err == "" and "IOTrace" not in counted.out
    assert "POSIX  " not in run("info", "counted", "--module", "stdio").out
    both = run("info", "traced", "--ranks", "3").out
    assert "DarshanLog: 1 record" in both and "IOTrace: 200 requests" in both
    assert "--op does not apply" in run("info", "counted", "--op", "read", status=1).err


def test_a_partial_trace_is_warned_of_once(run, tmp_path):
    cut = log_bytes({"POSIX": JOB["POSIX"]}, traced=True, partial=["DXT_POSIX"])
    (tmp_path / "cut").write_bytes(cut)
    [line] = run("info", "cut").err.splitlines()
    assert "DXT_POSIX" in line


def test_plot_with_a_title_or_a_focus(run, tmp_path):
    def texts(*words):
        run("plot", *words, "-o", "out.svg")
        return (tmp_path / "out.svg").read_text()

    assert re.search(r"a \\?\$1 \\?\$2 job", texts("counted", "--title", "a $1 $2 job"))
    assert "mean seconds" in texts("traced", "--kind", "cost")
    whole = texts(example("work.pstats"))
    focused = texts(example("work.pstats"), "--focus", "main")
    assert "&lt;module" in whole and "main" in focused and len(focused) != len(whole)
    assert (
        "--kind"
        in run("plot", SIM, "--focus", "write", "--kind", "sizes", "-o", "x.png", status=1).err
    )
