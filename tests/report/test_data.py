"""The explorer's data, on inputs whose sums are known."""

import io
import pstats
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import hatchio
from hatchio.cli import main

from ..counted_jobs import KIB, in_a_row, log_bytes, posix
from ..sample_files import WAITING, Frame, Sample, SampleFile
from ..support import example
from .pages import Page

POLL = Sample("run;poll", "poller", state=WAITING, call="time.sleep")
NAME = "</script><!--<script>\"'\u2028{{7*7}}"


def explored(result, **filters):
    return Page(result.explore(**filters).page)


def read(*files):
    return hatchio.read_stacks([io.BytesIO(bytes(file)) for file in files])


def solver(rank=0, folder="/app", solving=200, script="main.py"):
    """100 ms in a read, and then some in `solve`, beside a thread that only waits."""
    top = Frame("main", f"{folder}/{script}")
    load = (top, Frame("load", f"{folder}/io.py", 9, 8, "data = f.read()"))
    file = SampleFile(rank=rank)
    file.tick(Sample(load, call="f.read", cpu=0, bytes_read=10, growth=1024), POLL, count=100)
    return file.tick(Sample((top, Frame("solve", top.file, 9, 7))), POLL, count=solving)


def own(code, column="seconds", rows=slice(None)):
    """The sum of a column for each innermost function that has any."""
    samples, sums = code["samples"], Counter()
    function = code["frames"]["function"][code["contexts"]["frame"][samples["context"]]]
    for each, value in enumerate(np.bincount(function[rows], samples[column][rows])):
        sums[code["functions"]["name"][each]] += value
    return dict(+sums)


def test_samples_keep_their_figures_and_lines():
    page = explored(read(solver(0), solver(1, solving=400)))
    code = page.data["code"]
    assert own(code) == approx({"f.read": 0.2, "solve": 0.6})  # without the idle thread
    assert own(code, "waited") == approx({"time.sleep": 0.8})
    assert own(code, "read") == {"f.read": 2000} and own(code, "growth") == {"f.read": 200 << 20}
    assert "data = f.read()" in code["frames"]["text"] and page.data["notes"] == []
    assert "The heaviest function is solve (main.py:7), with 600 ms of its own, or 75%" in page.text
    cut = explored(read(solver(0), solver(1)), rank=1, time=(0.1505, 0.1995)).data
    assert own(cut["code"]) == approx({"solve": 0.05}) and cut["ranks"] == [1]


def test_threads_that_work_in_turn_fill_the_lane_that_they_share():
    join = Sample((Frame("main"), Frame("join", "/usr/lib/python3.12/threading.py")), state=WAITING)
    file = SampleFile()
    for turn in range(14):
        file.tick(join, *(Sample(f"task{turn}", f"t{turn}{twin}") for twin in "ab"), count=10)
    stacks = read(file)
    code = explored(stacks).data["code"]
    tasks = [f"task{turn}" for turn in range(14)]
    assert own(code, rows=code["samples"]["lane"] == 0) == approx(dict.fromkeys(tasks, 0.01))
    assert code["chart"]["isShared"] and code["chart"]["lanes"]["label"] == ["28 threads"]
    ax = stacks.plot()
    assert all(f"{task} " in ax.format_coord(0.005 + n / 100, 0) for n, task in enumerate(tasks))


def test_a_wait_for_a_child_is_kept_apart():
    wait = Sample((Frame("get", "/usr/lib/python3.12/multiprocessing/pool.py"),), state=WAITING)
    parent = SampleFile().tick(Sample("main"), count=50).tick(wait, count=100)
    child = SampleFile(pid=7, parent=100).tick(Sample("task"), count=150)
    code = explored(read(parent, child)).data["code"]
    assert own(code) == approx({"main": 0.05, "task": 0.15}) and not code["chart"]["isShared"]
    assert own(code, "waited") == approx({"get": 0.1})


def test_folded_counts_keep_every_digit():
    assert own(explored(read(b"main;f 123456789\n")).data["code"]) == {"f": 123456789}


def test_a_profile_and_its_frame_have_the_times_of_pstats():
    path = example("work.pstats")
    stats, profile = pstats.Stats(str(path)), hatchio.read(path)
    [fib] = [each[2] for (_, _, name), each in stats.stats.items() if name == "fib"]
    for result in (profile, profile.to_graphframe()):
        code = explored(result).data["code"]
        assert code["isEstimate"] and own(code)["fib"] == approx(fib, rel=1e-5)
        assert sum(own(code).values()) == approx(stats.total_tt, rel=1e-5)


@pytest.mark.parametrize("script", ["main.py", "renamed.py"])
def test_a_comparison_matches_files_that_moved(tmp_path, script):
    paths = [str(tmp_path / name) for name in ("old.samples", "new.samples", "page.html")]
    solver(folder="/old").write(tmp_path / "old.samples")
    solver(folder="/new", solving=50, script=script).write(tmp_path / "new.samples")
    assert main(["report", *paths[:2], "-o", paths[2]]) == 0
    data = Page((tmp_path / "page.html").read_text("utf-8")).data
    change = read(solver(solving=50)).to_graphframe() - read(solver()).to_graphframe()
    for code, sides in ((data["code"], (0.2, 0.05)), (explored(change).data["code"], (0.15, 0))):
        assert code["functions"]["name"].count("solve") == 1
        of_sides = [own(code, rows=code["samples"]["side"] == side) for side in (0, 1)]
        assert [each.get("solve", 0) for each in of_sides] == approx(sides)
    assert data["span"] is None


def test_labelled_runs_are_not_added_up():
    runs = hatchio.read_stacks({name: io.BytesIO(bytes(solver())) for name in "ab"})
    with pytest.raises(ValueError, match="run="):
        runs.explore()
    assert own(explored(runs, run="b").data["code"])["solve"] == approx(0.2)


def test_many_requests_are_binned_and_keep_their_sums():
    rng, count = np.random.default_rng(1), 400_000
    start, length = rng.uniform(0, 100, count), rng.integers(1, 1 << 30, count)
    columns = {
        "rank": np.arange(count) % 1000,
        "op": "write",
        "file": "/f",
        "offset": np.arange(count) << 30,
    }
    columns |= {"length": length, "start": start, "end": start + 0.001}
    trace = hatchio.IOTrace.from_pandas(pd.DataFrame(columns))
    page = explored(trace)
    requests = page.data["requests"]
    assert page.size < 10e6 and requests["count"].max() > 1
    assert requests["count"].sum() == count and requests["bytes"].sum() == length.sum()
    assert requests["bytes"][requests["end"] <= 50].sum() == approx(length[start < 50].sum(), 0.02)
    [note] = page.data["notes"]
    assert "400,000 requests" in note and "--time and --ranks" in note
    detail = explored(trace, ranks=[7]).data
    assert sorted(detail["requests"]["bytes"]) == sorted(length[7::1000]) and not detail["notes"]


def test_many_samples_are_binned_and_keep_their_sums():
    data = explored(read(solver(solving=100_000))).data
    assert own(data["code"]) == approx({"f.read": 0.1, "solve": 100})
    assert own(data["code"], "read") == {"f.read": 1000} and "200,200 samples" in data["notes"][0]


def test_a_huge_tree_is_pruned_and_each_function_keeps_its_time():
    file = SampleFile().tick(Sample("main;heavy"), count=50)
    for number in range(31_000):
        file.tick(Sample(f"main;via{number % 250};f{number // 250}"))
    data = explored(read(file)).data
    assert own(data["code"]) == approx({"heavy": 0.05} | {f"f{n}": 0.25 for n in range(124)})
    assert len(data["code"]["contexts"]["parent"]) < 1000 and "call paths" in data["notes"][0]


def test_a_thinned_curve_keeps_its_peak_and_its_calls():
    lines = (f"MEM {999 if i == 54_321 else 10 + i % 7} {1e9 + i}\n" for i in range(100_000))
    text = "".join(lines) + f"FUNC grow 10 {1e9 + 5} 12 {1e9 + 8} 0\n"
    data = explored(hatchio.read_mprofile(io.BytesIO(text.encode()))).data
    calls = data["regions"]
    assert (*calls["names"], *calls["start"], *calls["end"]) == ("grow", 5, 8)
    [curve] = data["memory"]
    assert len(curve["time"]) < 50_000 and "thinned" in data["notes"][0]
    assert curve["time"][curve["bytes"] == 999 << 20].tolist() == [54_321]


def test_names_stay_text_in_the_page_and_in_a_notebook():
    stacks = read(SampleFile().tick(Sample((Frame(NAME, f"/{NAME}", text=NAME),), call=NAME)))
    records = {"POSIX": [posix(f"/{NAME}", 0, in_a_row("write", KIB))]}
    log = hatchio.read(io.BytesIO(log_bytes(records, traced=True)))
    shown = NAME.replace("\u2028", "\\u2028")
    for result in (stacks, log):
        notebook = Page(result.explore()._repr_html_())
        assert notebook.tags == ["iframe"] and notebook.attributes["sandbox"] == "allow-scripts"
        source = notebook.attributes["srcdoc"]
        page = Page(source)
        assert page.tags.count("script") == 4 and shown in page.text
        assert "<!--" not in source and "\u2028" not in source
    assert page.data["requests"]["files"] == [f"/{shown}"]
    assert shown in explored(stacks).data["code"]["frames"]["text"]


def test_a_page_loads_no_heavy_library():
    program = (
        "import sys, hatchio\n"
        "for path in sys.argv[1:]: hatchio.read(path).explore()\n"
        "print(*sys.modules)"
    )
    paths = [example(name) for name in ("solver", "run", "sim.darshan", "mprofile.dat")]
    loaded = subprocess.check_output([sys.executable, "-c", program, *paths], text=True).split()
    assert "jinja2" in loaded and not {"matplotlib", "pandas", "bokeh"} & set(loaded)
