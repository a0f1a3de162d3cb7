"""The summary, the plot and the table of calls of a MemoryProfile."""

import io
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import hatchio

from ...support import DATA, example, quietly, rows, shared

FOLDER = DATA / "mprofile"
START = 1_798_000_000


def made(*mem, began=0, calls=()):
    """A sample each second. A call is its name, start, end, memory and level."""
    lines = ["CMDLINE job.py"]
    lines += [f"MEM {each:.6f} {START + began + i:.4f}" for i, each in enumerate(mem)]
    for name, start, end, reading, level in calls:
        lines.append(f"FUNC {name} {reading} {START + start} {reading} {START + end} {level}")
    return io.BytesIO("\n".join([*lines, ""]).encode())


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curves(ax):
    return {line.get_label(): line for line in ax.lines if not line.get_label().startswith("_")}


def brackets(ax):
    return [
        line for line in ax.lines if line.get_linestyle() == "None" and line.get_label()[0] == "_"
    ]


def lines_of(memory):
    return [" ".join(line.split()) for line in repr(memory).splitlines()]


def test_the_largest_rank_leads_the_summary_and_not_its_launcher():
    memory = hatchio.read(shared("faults/runs/traced-after-mpi/mprofile.dat"))
    [peak] = [line for line in lines_of(memory) if line.startswith("peak 1")]
    assert peak.startswith("peak 121.016 MiB in child 11960") and "3.484 MiB" in peak
    assert memory.peak() == pytest.approx(3.484, abs=1e-3)  # as mprof peak


def test_the_mark_of_a_vanished_child_is_no_child():
    content = b"CMDLINE x\nMEM 5.0 10.0\nCHLD 0 0.0 10.0\nCHLD 77 9.0 10.0\n"
    memory = quietly(hatchio.read_mprofile, content)
    assert "child 0" not in repr(memory) and set(curves(memory.plot())) == {"main", "child 77"}


def test_the_summary_says_when_the_samples_missed_the_peak():
    memory = hatchio.read_mprofile(made(10, 12, calls=[("m.spike", 0.2, 0.4, 90.0, 0)]))
    assert "12.000 MiB; between the samples, a call's entry or exit has 90.000" in repr(memory)
    assert "between" not in repr(hatchio.read(example("nested.dat")))


def test_processes_that_share_a_file_are_not_passed_off_as_runs():
    memory = quietly(hatchio.read, FOLDER / "two_ranks_one_file.dat")
    assert "run 0" not in repr(memory) and "several processes" in memory.plot().get_xlabel()


def test_the_ranks_of_a_recorded_run():
    paths = sorted(example("run").glob("*.dat"))
    peaks = [
        max(float(line.split()[1]) for line in path.read_text().splitlines()[1:]) for path in paths
    ]
    memory = hatchio.read_mprofile(example("run"))
    assert [memory.peak(rank=rank) for rank in range(4)] == peaks
    assert memory.peak(ranks=[1, 3]) == max(peaks[1], peaks[3])
    assert "4 ranks" in repr(memory) and f"rank 2 {peaks[2]:.3f}" in lines_of(memory)
    assert list(curves(memory.plot(ranks=[0, 2]))) == ["rank 0", "rank 2"]
    with pytest.raises(ValueError, match="no rank 4"):
        memory.plot(rank=4)
    with pytest.raises(ValueError, match="there is no rank 0"):
        hatchio.read(paths[0]).peak(rank=0)


def test_ranks_share_a_clock_and_labelled_runs_each_start_at_zero():
    def starts(source):
        drawn = curves(hatchio.read_mprofile(source).plot())
        return {label: line.get_xdata()[0] for label, line in drawn.items()}

    assert starts({0: made(1, 2, 3), 1: made(4, 5, began=1)}) == {"rank 0": 0, "rank 1": 1}
    assert starts({"old": made(1, 2, 3), "new": made(4, 5, began=1)}) == {"old": 0, "new": 0}
    of_ranks = {
        "old": {0: made(1), 1: made(1, began=2)},
        "new": {0: made(1, began=9), 1: made(1, began=10)},
    }
    assert list(starts(of_ranks).values()) == [0, 2, 0, 1]


def test_labelled_runs(tmp_path):
    for threads, peak in ((1, 30), (2, 70)):
        content = made(5, peak, 5, calls=[("m.solve", 0.5, 1.5, 5.0, 0)]).getvalue()
        (tmp_path / f"threads{threads}.dat").write_bytes(content)
    memory = hatchio.read_mprofile(tmp_path, runs=True)
    assert "rank" not in memory.columns
    assert memory.peak(run="threads1.dat") == memory.peak(function="solve", run=0) == 30
    assert "threads1.dat, m.solve 30.000" in lines_of(memory)
    assert list(curves(memory.plot(run="threads2.dat"))) == ["threads2.dat"]
    with pytest.raises(ValueError, match="there are 'threads1.dat'"):
        memory.peak(run="threads3.dat")


def test_calls_print_their_times_in_full_and_stay_floats():
    calls = hatchio.read(example("nested.dat")).calls
    for text in (repr(calls), calls._repr_html_(), repr(calls[["name", "start"]].head(1))):
        assert "1798174765.6748" in text and "e+09" not in text
    assert isinstance(calls, pd.DataFrame) and calls["start"].dtype == np.float64
    loaded = pickle.loads(pickle.dumps(calls))
    assert type(loaded) is pd.DataFrame and rows(loaded) == rows(calls)


def test_brackets_of_calls_that_begin_and_end_together_all_show():
    nested = [(f"m.f{level}", 1, 9, 50.0, level) for level in range(4)]
    ax = hatchio.read_mprofile(made(*[100] * 11, calls=nested)).plot()
    marks = brackets(ax)

    def ink(shown):
        for line in ax.lines:
            line.set_visible(line is shown)
        ax.figure.canvas.draw()
        return np.array(ax.figure.canvas.buffer_rgba())[..., :3].astype(int)

    ax.figure.canvas.draw()
    ax.figure.set_layout_engine("none")
    blank = ink(None)
    painted = [np.abs(ink(line) - blank).max(axis=2) > 100 for line in marks]
    assert len(painted) == 8 and all(each.sum() > 10 for each in painted)
    assert not any((a & b).any() for a, b in itertools.combinations(painted, 2))


def test_the_legend_counts_a_recursive_call_once():
    calls = [("m.down", 1, 5, 1.0, 0), ("m.down", 2, 4, 1.0, 1)]
    assert "m.down, 4 s" in legend(hatchio.read_mprofile(made(*[1] * 6, calls=calls)).plot())


def test_many_brackets_are_thinned_to_the_view_and_a_lone_one_stays():
    calls = [("m.f", i * 1e-4, (i + 0.5) * 1e-4, 10.0, 0) for i in range(5000)]
    memory = hatchio.read_mprofile(made(*[99] * 101, calls=[*calls, ("m.f", 70, 80, 40.0, 0)]))
    ax = memory.plot()
    starts = brackets(ax)[0]
    ax.figure.canvas.draw()
    assert len(starts.get_xdata()) < 20 and 70 in starts.get_xdata()
    ax.set_xlim(0.1, 0.11)
    ax.figure.canvas.draw()
    assert ((starts.get_xdata() >= 0.10005) & (starts.get_xdata() < 0.11005)).sum() == 100


def test_of_many_ranks_the_highest_are_named_and_the_rest_is_their_range():
    files = {rank: made(rank, 2 * rank, rank) for rank in range(1, 101)}
    ax = hatchio.read_mprofile(files).plot()
    named = len(curves(ax))
    assert list(curves(ax)) == [f"rank {rank}" for rank in range(101 - named, 101)]
    assert f"the range of {100 - named} more" in legend(ax)
    [band] = ax.collections[0].get_paths()
    assert band.vertices[:, 1].min() == 1 and band.vertices[:, 1].max() == 2 * (100 - named)


def test_boxes_of_threads_and_of_runs_do_not_hide_each_other():
    threads = [("m.work", 1, 4, 1.0, 0), ("m.work", 2, 5, 1.0, 1), ("m.inner", 4.2, 4.8, 1.0, 2)]
    nested = [("m.outer", 0, 6, 1.0, 0), ("m.inner", 1, 2, 1.0, 1)]
    runs = {"a": made(*[9] * 7, calls=threads), "b": made(*[9] * 7, calls=nested)}
    ax = hatchio.read_mprofile(runs).plot(flame=True)
    boxes = [path.get_extents() for path in ax.collections[0].get_paths()]
    assert len(boxes) == 5
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("flame", [False, True])
def test_figures_that_are_no_numbers_are_drawn_as_nothing(flame):
    content = b"MEM 3.0 1.0\nMEM inf 2.0\nCHLD 4 nan nan\nFUNC f nan nan nan nan 0\n"
    content += b"FUNC backwards 1.0 5.0 1.0 2.0 0\n"
    ax = quietly(hatchio.read_mprofile, content).plot(flame=flame, slope=True)
    ax.figure.canvas.draw()
    assert "peak 3.0 MiB" in legend(ax)


def two_ranks(**filters):
    """Rank 1 begins two seconds after rank 0."""
    early = [("m.load", 0, 1, 1.0, 0), ("m.solve", 2, 5, 1.0, 0)]
    files = {
        0: made(10, 20, 30, 40, 90, 60, calls=early),
        1: made(1, 2, 3, 4, began=2, calls=[("m.save", 4, 5, 1.0, 0)]),
    }
    return hatchio.read_mprofile(files, **filters)


@pytest.mark.parametrize(
    ("filters", "mem", "calls"),
    [
        ({"rank": 1}, [1, 2, 3, 4], [("m.save", 4)]),
        ({"run": 1}, [1, 2, 3, 4], [("m.save", 4)]),
        ({"time": (2, 3)}, [30, 40, 1, 2], [("m.solve", 40)]),
        ({"time": (START + 2, START + 3)}, [30, 40, 1, 2], [("m.solve", 40)]),
        ({"ranks": [0], "time": (None, 1)}, [10, 20], [("m.load", 20)]),
    ],
)
def test_the_reader_select_and_views_pick_the_same_samples_and_calls(filters, mem, calls):
    memory = two_ranks()
    for part in (memory.select(**filters), two_ranks(**filters)):
        assert part.columns["mem"].tolist() == mem and rows(part.calls, ["name", "peak"]) == calls
        assert f"{len(mem)} samples" in repr(part) and "1 call" in repr(part)
    assert memory.peak(**filters) == max(mem)
    assert rows(memory.to_graphframe(**filters).dataframe, ["name", "peak"]) == calls


def test_a_mask_keeps_the_calls_of_its_samples():
    memory = two_ranks()
    assert memory[memory.columns["rank"] == 1].calls["name"].tolist() == ["m.save"]
    assert memory[memory.columns["mem"] > 25].calls["name"].tolist() == ["m.solve"]
    assert len(memory[:].calls) == 3 and "0 samples, 0 ranks, 0 calls" in repr(memory[[]])
    assert not curves(memory[[]].plot(time=(0, 1)))


def test_selecting_moves_no_axis():
    late = pickle.loads(pickle.dumps(two_ranks(rank=1)))
    assert late.select(time=(3, 4)).select(time=(4, 9)).columns["mem"].tolist() == [3]
    ax = late.plot(time=(START + 3, START + 4))
    assert curves(ax)["rank 1"].get_xdata()[0] == 2 and ax.get_xlim() == (3, 4)
