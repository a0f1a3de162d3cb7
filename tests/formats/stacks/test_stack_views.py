"""The picture and the summary of samples, against files in which the answer is planted."""

import io
import pickle
import re

import numpy as np
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb

import hatchio

from ...plot.looking import extent, lanes, legend
from ...sample_files import WAITING, Frame, Sample, SampleFile

NUMPY, LIB = "/env/site-packages/numpy/sorting.py", "/usr/lib/python3.11/"
MAIN = Frame("main")
JOIN = Sample((MAIN, Frame("join", LIB + "threading.py")), state=WAITING, call="lock.acquire")


def read(*files):
    return hatchio.read_stacks([io.BytesIO(bytes(file)) for file in files])


def column(ax, time, lane=0):
    """What the mouse finds in a lane at one time, from the bottom up."""
    ax.figure.canvas.draw()
    texts = [ax.format_coord(time, lane + y) for y in np.linspace(-0.45, 0.45, 60)]
    found = [re.split(r" \(|: ", text)[0] for text in texts if ": " in text]
    return list(dict.fromkeys(found))


def line_of(text, start):
    [line] = [line for line in text.splitlines() if line.strip().startswith(start)]
    return " ".join(line.split())


@pytest.fixture
def program():
    """0.1 s in load, 0.6 s in solve, mostly sorting, and 0.3 s in save."""
    sort = MAIN, Frame("solve", line=40, text="b = np.sort(a)"), Frame("sort", NUMPY)
    file = SampleFile().tick(Sample("main;load", bytes_read=2**20, growth=1024), count=100)
    file.tick(Sample((MAIN, Frame("solve", line=39)), growth=-512), count=100)
    file.tick(Sample(sort, call="a.sort", growth=256), count=500)
    file.tick(Sample("main;save", bytes_written=2**19), count=299)
    return read(file.tick(Sample("main;save", growth=4)))


def test_neighbouring_samples_of_a_function_are_one_bar(program):
    ax = program.plot(title="heat")
    assert isinstance(ax.collections[0], PolyCollection) and ax.get_title() == "heat"
    assert len(ax.collections[0].get_paths()) == 6
    assert column(ax, 0.5) == ["main", "solve", "sort", "a.sort"]
    assert extent(ax, "solve")[:2] == pytest.approx((0.1, 0.7), abs=0.005)
    hues = dict(zip(legend(ax), ax.get_legend().legend_handles))
    vivid = {name for name, key in hues.items() if np.ptp(to_rgb(key.get_facecolor())) > 0.1}
    assert {"load", "solve", "save"} <= vivid and "libraries" in hues.keys() - vivid
    assert column(pickle.loads(pickle.dumps(ax)), 0.05) == ["main", "load"]


def test_a_zoom_shows_one_sample_among_many():
    file = SampleFile()
    for _ in range(15_000):
        file.tick(Sample("main;even")).tick(Sample("main;odd"))
    ax = read(file.tick(Sample("main;rare")).tick(Sample("main;odd"))).plot(time=(29.998, 30.002))
    assert extent(ax, "rare")[:2] == pytest.approx((30.0, 30.001), abs=2e-5)


def test_a_time_without_samples_stays_empty():
    file = SampleFile().tick(Sample("main"), count=9).tick(count=9).tick(Sample("main"), count=9)
    assert column(read(file).plot(), 0.013) == []


def test_imports_and_deep_stacks_keep_a_lane_readable():
    importing = (Frame("_load", "<frozen importlib._bootstrap>"), Frame("<module>", NUMPY)) * 20
    file = SampleFile().tick(Sample((MAIN, *importing), call="exec"), count=50)
    ax = read(file.tick(Sample(";".join(f"f{i}" for i in range(90))), count=50)).plot()
    assert column(ax, 0.025) == ["main", "import"]
    deep = column(ax, 0.075)
    assert (deep[0], deep[-1]) == ("f0", "f89") and len(deep) <= 16


def test_few_threads_and_children_get_a_lane_each():
    helper = Sample((Frame("run", LIB + "threading.py"),), "helper", state=WAITING)
    parent = SampleFile().tick(JOIN, Sample("work", "worker"), helper, count=50)
    stacks = read(parent, SampleFile(pid=7, parent=100).tick(Sample("task"), count=20))
    ax = stacks.plot()
    tops = {name: column(ax, 0.01, lane)[-1] for lane, name in enumerate(lanes(ax))}
    assert tops == {"MainThread": "lock.acquire", "worker": "work", "child 7": "task"}
    assert "helper" in lanes(stacks.plot(by="thread"))
    ax = stacks.plot(by="rank")
    assert column(ax, 0.01) == ["work"] and "busiest thread" in ax.get_ylabel()
    with pytest.raises(ValueError, match="by"):
        stacks.plot(by="host")


def test_many_ranks_show_their_innermost_function():
    stacks = ["main;late" if rank == 33 else "main;solve" for rank in range(60)]
    files = [SampleFile(rank=i).tick(Sample(each), count=9) for i, each in enumerate(stacks)]
    assert extent(read(*files).plot(), "late")[2:] == pytest.approx((32.5, 33.5), abs=0.4)


def test_no_samples_give_empty_views(program):
    assert "no samples" in repr(program[[]]) and program[[]].plot().texts


def test_the_summary_says_where_time_memory_and_io_went(program):
    text = repr(program)
    assert line_of(text, "solve") == "solve (main.py:40, np.sort) 600 ms 60% 600 ms"
    assert line_of(text, "sort") == "sort (sorting.py) 500 ms 50% 500 ms"
    starts = [text.index(f"  {name} (") for name in ("solve", "save", "load", "sort")]
    assert starts == sorted(starts)
    assert "main > solve (main.py:40, np.sort)" in line_of(text, "peak in")
    assert "175 MiB" in line_of(text, "peak in")
    assert line_of(text, "read by") == "read by load 100 MiB"
    assert line_of(text, "written by") == "written by save 150 MiB"
    assert "caution" not in text and "left out" not in text


def test_threads_that_wait_do_not_lead():
    poll = Sample("poll", "poller", state=WAITING, call="time.sleep")
    file = SampleFile().tick(Sample("main;prepare"), poll, count=100)
    text = repr(read(file.tick(JOIN, poll, Sample("work", "worker"), count=300)))
    assert "300 ms 75%" in line_of(text, "work") and "100 ms 25%" in line_of(text, "prepare")
    assert "700 ms" in line_of(text, "left out")


def test_the_waiting_of_a_lone_thread_counts():
    file = SampleFile().tick(Sample("main;nap", state=WAITING, call="time.sleep"), count=300)
    assert line_of(repr(read(file)), "nap") == "nap (main.py:2, time.sleep) 300 ms 100% 0 s"


@pytest.mark.parametrize(
    ("sound", "unreadable", "late", "says"),
    [
        (12, 0, 0, "only 12 samples"),
        (1000, 0, 400_000, "late for 40%"),
        (900, 100, 0, "10% of the stacks were unreadable"),
    ],
)
def test_a_doubtful_share_says_so(sound, unreadable, late, says):
    file = SampleFile().tick(Sample("main"), count=sound).tick(Sample(""), count=unreadable)
    assert says in line_of(repr(read(file.flush(late=late))), "caution")


def test_labelled_runs_are_not_added_up():
    files = {
        label: io.BytesIO(bytes(SampleFile().tick(Sample(f"main;{name}"), count=count)))
        for label, name, count in (("before", "slow", 900), ("after", "quick", 300))
    }
    stacks = hatchio.read_stacks(files)
    assert "300 ms in quick" in line_of(repr(stacks), "after")
    assert lanes(stacks.plot()) == ["before, rank 0", "after, rank 0"]
