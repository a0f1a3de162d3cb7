"""The commands info and plot on whole logs."""

import re

import pytest

from hatchio.cli import main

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


def test_info(run):
    counted = run("info", "counted", "--findings")
    assert re.search(r"STDIO +1 +0 +9", counted.out) and "2. metadata" in counted.out
    assert counted.err == "" and "IOTrace" not in counted.out
    assert "POSIX  " not in run("info", "counted", "--module", "stdio").out
    both = run("info", "traced", "--ranks", "3").out
    assert "DarshanLog: 1 record" in both and "IOTrace: 200 requests" in both
    assert "3 KiB read, 0 B written" in run("info", "counted", "--op", "read").out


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


def test_a_tree_gives_no_spread_where_darshan_has_added_up_the_ranks(run, tmp_path):
    own = [posix(f"/own/{rank}", rank, in_a_row("write", MIB, 1 + rank)) for rank in range(2)]
    shared = posix("/shared/all", -1, in_a_row("write", MIB, 50))
    (tmp_path / "log").write_bytes(log_bytes({"POSIX": [*own, shared]}))
    lines = run("tree", tmp_path / "log", "--metric", "bytes (inc)").out.splitlines()
    figures = {line.split()[-1]: re.findall(r"(\d+) MiB", line) for line in lines}
    assert (figures["POSIX"], figures["/own"]) == (["53"], ["3", "1", "2"])


def test_a_trace_says_when_it_lacks_most_of_the_time(run, tmp_path):
    stream = {"file": "/out", "rank": 0, "WRITES": 1, "BYTES_WRITTEN": 5, "F_WRITE_TIME": 90.0}
    modules = {"POSIX": [posix("/a", 0, in_a_row("write", MIB, 5))], "STDIO": [stream]}
    (tmp_path / "log").write_bytes(log_bytes(modules, traced=True))
    assert "--counters" in run("tree", tmp_path / "log").err
    assert "90 s" in run("tree", tmp_path / "log", "--module", "STDIO").out
    assert run("tree", example("sim.darshan")).err == ""


def test_the_shared_records_can_be_asked_for(run):
    assert "add -1" in run("info", example("sim.darshan"), "--ranks", "1").err
    assert "add -1" not in run("info", example("sim.darshan"), "--ranks", "1,-1").err
