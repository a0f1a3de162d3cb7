import gzip
import json
import os
import pstats
import subprocess
import sys

import pandas as pd
import pytest

from hatchio.cli import main

from ..counter_logs import counter_log
from ..support import DATA, example

SIM, WORK, NESTED = (str(example(name)) for name in ("sim.darshan", "work.pstats", "nested.dat"))
REGIONS = str(DATA / "regions-v1")
pytestmark = pytest.mark.filterwarnings("always::hatchio.DataWarning")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        try:
            assert main(list(map(str, words))) == status
        except SystemExit as stop:
            assert stop.code == status
        return capsys.readouterr()

    return run


def test_info(run):
    assert (
        "368 requests" in run("info", SIM).out
        and "32 requests" in run("info", SIM, "--op", "read").out
    )
    assert "72.500 MiB" in run("info", NESTED).out
    assert run("info", NESTED, "--func", "__main__.leaf").out == "__main__.leaf\t72.500 MiB\n"
    assert "no sample" in run("info", NESTED, "--func", "quick").out
    assert run("info", DATA / "darshan/partial-3.5.0.darshan").err.startswith("hatchio: warning: ")


def test_a_log_stands_for_its_trace_unless_it_has_none_or_counters_are_asked_for(run, tmp_path):
    text = run("info", SIM).out
    assert text.startswith("DarshanLog") and "\nIOTrace" in text and text.count("25464") == 1
    assert "IOTrace" not in run("info", SIM, "--counters").out
    (tmp_path / "untraced").write_bytes(counter_log({"POSIX": [{"file": "/a", "OPENS": 3}]}))
    for words, column in (
        ([SIM], "offset"),
        ([SIM, "--counters"], "opens"),
        (["untraced"], "opens"),
    ):
        run("export", *words, "-o", "out.csv")
        assert column in pd.read_csv("out.csv")


def test_the_filters_reach_every_result(run):
    folder = example("run")
    run("export", folder, "-o", "one.pstats", "--ranks", "1")
    [own] = folder.glob("rank1*.pstats")
    assert pstats.Stats("one.pstats").total_calls == pstats.Stats(str(own)).total_calls
    assert "nothing passes" in run("info", SIM, "--files", "absent").err
    assert run("info", SIM, "--files", "*.log").err == ""


def test_python_m_with_a_pipe():
    packed = gzip.compress(example("mixed.txt").read_bytes())
    done = subprocess.run(
        [sys.executable, "-m", "hatchio", "info", "-"],
        input=packed,
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert done.returncode == 0 and b"143 requests" in done.stdout


@pytest.mark.parametrize("path", [SIM, WORK, NESTED, REGIONS])
def test_plot_export_and_tree(path, run, tmp_path):
    run("plot", path, "-o", "out.png")
    run("export", path, "-o", "out.csv")
    run("export", path, "-o", "out.parquet")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv("out.csv").shape == pd.read_parquet("out.parquet").shape
    assert "└─" in run("tree", path).out


def test_filters_and_event_formats(run, tmp_path):
    run("export", SIM, "-o", "out.json", "--module", "mpiio", "--ranks", "0,2-3", "--time", ",1.5")
    assert (
        sum(
            event["ph"] == "X"
            for event in json.loads((tmp_path / "out.json").read_text())["traceEvents"]
        )
        == 3
    )
    run("export", REGIONS, "-o", "out.csv", "--format", "pipit")
    assert len(pd.read_csv("out.csv")) == 12


def test_the_ways_out_of_a_profile(run, tmp_path):
    stats = pstats.Stats(WORK)
    for suffix in ("prof", "folded", "dot"):
        run("export", WORK, "-o", f"out.{suffix}")
    assert pstats.Stats("out.prof").stats == stats.stats
    folded = (tmp_path / "out.folded").read_text().splitlines()
    nanoseconds = sum(int(line.rpartition(" ")[2]) for line in folded)
    assert nanoseconds == pytest.approx(stats.total_tt * 1e9, rel=1e-4)
    assert (tmp_path / "out.dot").read_text().startswith("digraph")

    run("export", WORK, "-o", "part.folded", "--focus", "fib")
    stacks = (tmp_path / "part.folded").read_text().splitlines()
    assert stacks and all(line.startswith("fib (") for line in stacks)


def test_a_run_exports_the_part_that_the_format_holds(run, tmp_path):
    folder = example("run")
    run("export", folder, "-o", "all.pstats")
    ranks = pstats.Stats(*map(str, folder.glob("*.pstats")))
    assert pstats.Stats("all.pstats").total_calls == ranks.total_calls
    run("export", folder, "-o", "regions.json")
    assert '"name":"log"' in (tmp_path / "regions.json").read_text()


def test_diff(run):
    text = run("diff", DATA / "pstats/rank1-py311.pstats", DATA / "pstats/rank3-py311.pstats").out
    assert any("+" in line and "compute" in line for line in text.splitlines())


@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        (["info", "absent"], 1, "absent: No such file"),
        (["info", __file__], 1, "line 1"),
        (["plot", SIM, "-o", "out.doc"], 1, ".png"),
        (["plot", SIM, "-o", "absent/out.png"], 1, "absent/out.png: No such file"),
        (["plot", WORK, "-o", "out.png", "--op", "read"], 1, "--op does not apply"),
        (["tree", WORK, "--time", "0,1"], 1, "--time does not apply"),
        (["info", WORK, "--counters"], 1, "--counters does not apply"),
        (["export", WORK, "-o", "out.json"], 1, "only runs, stacks, I/O and region traces"),
        (["export", SIM, "-o", SIM, "--format", "csv"], 1, "replace an input"),
        (["export", SIM[:-3] + "*", "-o", SIM, "--format", "csv"], 1, "replace an input"),
        (["export", SIM, "-o", "out.pstats"], 1, "only call profiles"),
        (["export", WORK, "-o", "out.csv", "--focus", "fib"], 1, "applies to folded and dot"),
        (["tree", SIM, "--metric", "colour"], 1, "no metric"),
        (["diff", SIM, WORK], 1, "different kinds"),
        (["triage", WORK], 1, "no log could be read"),
        (["info", "--runs", example("run"), example("solver")], 1, "hatchio diff compares"),
        (["info", SIM, "--ranks", "x"], 2, "0,4-7"),
        (
            ["dxt-analyzer", "-i", SIM, "--filemode", "-f", "checkpoint.dta"],
            1,
            "nearest: '/scratch/hatchio/demo/sim/data/checkpoint.dat'",
        ),
    ],
    ids=range(18),
)
def test_an_error_is_one_line(words, status, says, run):
    [line] = run(*words, status=status).err.splitlines()
    assert says in line and os.listdir() == []


def test_dxt_analyzer(run, tmp_path):
    run("dxt-analyzer", "-i", SIM)
    assert (tmp_path / "dxt_plot.pdf").read_bytes().startswith(b"%PDF")
    name = "/scratch/hatchio/demo/io/mixed/sharedfile,step1.dat"  # as the original spells it
    run(
        "dxt-analyzer",
        "--input",
        example("mixed.txt"),
        "--read",
        "--filemode",
        "--fname",
        name,
        "--save",
        "one.svg",
    )
    assert "1002_sharedfile,step1.dat_READ_activity" in (tmp_path / "one.svg").read_text()
