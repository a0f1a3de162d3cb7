"""`hatchio export` of runs and of samples, for Perfetto."""

import json
import random
from collections import Counter

import pytest

from hatchio.cli import main

from ..sample_files import BEGAN, Frame, Sample, SampleFile, decode, random_file
from ..support import example, trace_of


def exported(source, folder, *options):
    """The events, each with the titles of its `process` and its `track`, and with its `end`."""
    assert main(["export", str(source), "-o", str(folder / "out.json"), *options]) == 0
    events = json.loads((folder / "out.json").read_text())["traceEvents"]
    titles = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    events = [event for event in events if event["ph"] != "M"]
    for event in events:
        event["process"] = titles[event["pid"], 0]
        event["track"] = titles[event["pid"], event.get("tid", 0)]
        event["end"] = event["ts"] + event.get("dur", 0)
    return events


def test_neighbouring_samples_are_one_call(tmp_path):
    poll = Sample("poll", "poller")
    file = SampleFile().tick(Sample("main;load"), poll, count=3)
    file.tick(Sample("main;solve", call="np.dot"), count=2).tick(Sample("main;solve"), poll)
    file.tick(Sample("main;load"), poll)
    events = exported(file.write(tmp_path / "one.samples"), tmp_path)
    assert [(e["track"], e["name"], e["ts"], e["end"]) for e in events] == [
        ("stacks of MainThread", "main", 0, 7000),
        ("stacks of MainThread", "load", 0, 3000),
        ("stacks of MainThread", "solve", 3000, 6000),
        ("stacks of MainThread", "np.dot", 3000, 5000),
        ("stacks of MainThread", "load", 6000, 7000),
        ("stacks of poller", "poll", 0, 3000),
        ("stacks of poller", "poll", 5000, 7000),
    ]


def test_the_calls_around_each_sample_are_its_stack(tmp_path):
    file = random_file(random.Random(1))
    events = exported(file.write(tmp_path / "one.samples"), tmp_path)
    assert len({event["tid"] for event in events}) == 3
    for start, time, sample in decode(bytes(file)):
        own = [event for event in events if event["track"] == f"stacks of {sample.thread[2]}"]
        around = [event["name"] for event in own if event["ts"] < start + time / 2 < event["end"]]
        assert around == [frame.function for frame in sample.stack] + [sample.call] * bool(
            sample.call
        )


def write_run(folder):
    """Rank 1 begins 2 s after rank 0, and has 80 MiB half a second later."""
    manifest = {"version": 2, "command": ["app.py"], "began": BEGAN / 1e9, "ranks": 2, "job": ""}
    manifest["recordings"] = ["stacks", "memory"]
    (folder / "hatchio-run.json").write_text(json.dumps(manifest))
    for rank in range(2):
        began = BEGAN // 10**9 + 2 * rank
        file = SampleFile(rank=rank, began=began * 10**9).tick(Sample("main"), count=1000)
        file.write(folder / f"rank{rank}.samples")
        (folder / f"rank{rank}.dat").write_text(f"CMDLINE app.py\nMEM {70 + 10 * rank} {began}.5\n")
        process = {"rank": rank, "host": "n", "pid": 100 + rank, "parent": 0, "status": 0}
        process |= {"began": began, "ended": began + 1}
        process["files"] = {"stacks": f"rank{rank}.samples", "memory": f"rank{rank}.dat"}
        (folder / f"rank{rank}.json").write_text(json.dumps(process))
    return folder


def test_stacks_and_memory_are_on_the_runs_clock(tmp_path):
    events = exported(write_run(tmp_path), tmp_path)
    assert [(e["process"], e["name"], e["ts"], e["args"].get("MiB")) for e in events] == [
        ("rank 0 (pid 100)", "main", 0, None),
        ("rank 1 (pid 101)", "main", 2e6, None),
        ("rank 0 (pid 100)", "memory", 0.5e6, 70),
        ("rank 1 (pid 101)", "memory", 2.5e6, 80),
    ]
    assert {e["process"] for e in exported(tmp_path, tmp_path, "--ranks", "1")} == {
        "rank 1 (pid 101)"
    }


def test_a_compiled_program_and_an_mprof_file_have_counters(tmp_path):
    file = SampleFile().tick(Sample((Frame("app", "(program)"),), cpu=500, bytes_read=9), count=100)
    events = exported(file.write(tmp_path / "one.samples"), tmp_path)
    assert [e["args"]["cores"] for e in events if e["name"] == "CPU"] == [0.5, 0.5, 0]
    assert [e["args"]["bytes"] for e in events if e["name"] == "read"] == [0, 450, 900]
    (tmp_path / "m.dat").write_text("CMDLINE app\nMEM 70 1000.5\nCHLD 0 5 1001\nMEM 80 1002.5\n")
    events = exported(tmp_path / "m.dat", tmp_path)
    points = [(e["process"], e["ts"], e["args"]["MiB"]) for e in events]
    assert points == [("main", 0, 70), ("child 0", 0.5e6, 5), ("main", 2e6, 80)]


def test_requests_lie_in_the_regions_that_made_them(tmp_path):
    events = exported(example("run"), tmp_path)
    logs = [event for event in events if event["name"] == "log"]
    inside = Counter(
        log["process"]
        for event in events
        for log in logs
        if event["name"] == "POSIX write" and event["pid"] == log["pid"]
        if log["ts"] <= event["ts"] and event["end"] <= log["end"] and event["tid"] != log["tid"]
    )
    assert list(inside.values()) == [300] * 4


@pytest.mark.parametrize("name", ["run", "solver"])
def test_the_events_of_each_track_nest(name, tmp_path):
    open_ends = {}
    for event in exported(example(name), tmp_path):
        assert event["ts"] >= 0
        if event["ph"] == "X":
            start, end = round(1000 * event["ts"]), round(1000 * event["end"])
            ends = [each for each in open_ends.get(event["tid"], []) if each > start]
            assert all(end <= each for each in ends)
            open_ends[event["tid"]] = [*ends, end]


def test_no_time_is_negative(tmp_path):
    trace = trace_of((0, "write", 0, 1, -2.0, -1.0), (0, "write", 0, 1, 3.0, 4.0))
    trace.to_chrome_trace(tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    assert [event["ts"] for event in events if event["ph"] == "X"] == [0, 5e6]


@pytest.mark.filterwarnings("ignore:nothing passes")
def test_nothing_to_export_is_an_error(tmp_path, capsys):
    run = write_run(tmp_path)
    assert main(["export", str(run), "-o", str(tmp_path / "out.json"), "--time", "50,60"]) == 1
    assert "no samples" in capsys.readouterr().err and not (tmp_path / "out.json").exists()
