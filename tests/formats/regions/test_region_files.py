"""Reading region files: which of them make a run, and labelled runs."""

import json

import numpy as np
import pandas as pd
import pytest

import hatchio

from ...support import example, quietly, rows
from ...writers import region_file


def write(folder, rank, began, ended, **options):
    pid = len(list(folder.glob("*"))) + 1
    folder.mkdir(exist_ok=True)
    content = region_file(rank, pid, began, ended, **options)
    (folder / f"rank{rank}-h-{pid}-0.regions").write_bytes(content)


def test_two_jobs_whose_ranks_start_in_turn_are_two_runs(tmp_path):
    for rank in range(4):
        write(tmp_path, rank, 1 + rank / 10, 5, job="7", name="first")
        write(tmp_path, rank, 1.05 + rank / 10, 5, job="8", name="second")
    with pytest.warns(hatchio.DataWarning, match="hold 2 runs"):
        latest = hatchio.read_regions(tmp_path)
    assert rows(latest, ["rank", "name"]) == [(rank, "second") for rank in range(4)]
    first = hatchio.read_regions(tmp_path, run=0)
    assert rows(first, ["rank", "name"]) == [(rank, "first") for rank in range(4)]


def test_workers_that_do_not_know_the_size_join_their_master(tmp_path):
    write(tmp_path, 0, 1, 5, ranks=1)
    for rank in (1, 2):
        write(tmp_path, rank, 2, 4, ranks=0)
    assert hatchio.read_regions(tmp_path).columns["rank"].tolist() == [0, 1, 2]


def test_a_missing_rank_is_noticed_if_any_file_knows_the_size(tmp_path):
    write(tmp_path, 0, 1, 5, ranks=0)
    write(tmp_path, 2, 1.1, 5, ranks=3)
    with pytest.warns(hatchio.DataWarning, match="only 2 of the run's 3 ranks"):
        hatchio.read_regions(tmp_path)


def test_a_run_begins_with_another_size_or_a_rank_that_starts_again(tmp_path):
    for began, ranks in ((1, 2), (3, 2), (4.5, 3)):
        for rank in range(ranks):
            write(tmp_path, rank, began + rank / 100, began + 1, ranks=ranks)
    assert [len(hatchio.read_regions(tmp_path, run=run)) for run in range(3)] == [2, 2, 3]


def test_corrupt_files_are_skipped_together(tmp_path):
    for rank in range(4):
        write(tmp_path, rank, 1, 2)
    for path in sorted(tmp_path.iterdir())[1:3]:
        path.write_bytes(path.read_bytes()[:-1] + b"!")
    regions = quietly(hatchio.read_regions, tmp_path, errors="skip")
    assert regions.columns["rank"].tolist() == [0, 3] and len(regions.warnings) == 2
    assert [name[-19:] for name in regions.categories["source"]] == [
        "rank0-h-1-0.regions",
        "rank3-h-4-0.regions",
    ]


@pytest.fixture
def labelled(tmp_path):
    for rank in range(2):
        write(tmp_path / "a", rank, 10, 13, ranks=2)
        write(tmp_path / "b", rank, 10.5, 11.5, ranks=2)
    return hatchio.read({"before": tmp_path / "a", "after": tmp_path / "b"})


def test_labelled_runs_are_kept_apart(labelled, tmp_path):
    assert rows(labelled, ["source", "rank", "thread"]) == [
        (label, rank, 0) for label in ("before", "after") for rank in range(2)
    ]
    table = labelled.to_graphframe().dataframe.reset_index()
    assert sorted(rows(table, ["source", "rank", "time"])) == [
        (label, rank, time) for label, time in (("after", 1), ("before", 3)) for rank in range(2)
    ]
    assert repr(labelled).splitlines()[-1].split() == ["work", "2", "6", "s", "2", "2", "s"]
    labelled.to_chrome_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len({event["pid"] for event in events if event["ph"] == "X"}) == 4
    with pytest.raises(ValueError, match="one run"):
        labelled.to_graphframe(io=hatchio.read_dxt(example("sim.darshan")))


def test_labelled_runs_each_start_at_zero_in_the_plot(labelled):
    ax = labelled.plot(rank=1)
    assert ax.get_ylabel() == "run, rank" and ax.dataLim.intervalx.tolist() == [0, 3]


def test_from_pandas_reads_what_a_csv_leaves():
    frame = pd.DataFrame({"rank": 0, "name": "a", "start": [0.0, 1, 2], "end": [1.0, 2, 3]})
    regions = hatchio.RegionTrace.from_pandas(
        frame.assign(open=["False", "True", None], thread=[5, None, 5])
    )
    assert regions.columns["open"].tolist() == [False, True, False]
    first, second, third = regions.columns["thread"]
    assert first == third != second
    with pytest.raises(ValueError, match="open must hold True or False, not 'maybe'"):
        hatchio.RegionTrace.from_pandas(frame.assign(open="maybe"))
    with pytest.raises(ValueError, match="start"):
        hatchio.RegionTrace.from_pandas(pd.concat([frame, frame.start], axis=1))


def test_many_ranks_show_their_innermost_regions():
    calls = [("step", 0.0, 10.0), ("solve", 1.0, 6.0), ("inner", 2.0, 3.0), ("save", 7.0, 9.0)]
    frame = pd.DataFrame(
        [(rank, *call) for rank in range(1000) for call in calls],
        columns=["rank", "name", "start", "end"],
    )
    ax = hatchio.RegionTrace.from_pandas(frame).plot()
    ax.figure.canvas.draw()
    pixels, legend = np.asarray(ax.figure.canvas.buffer_rgba())[::-1], ax.get_legend()
    colors = {
        text.get_text(): 255 * np.array(patch.get_facecolor())
        for text, patch in zip(legend.get_texts(), legend.get_patches())
    }
    seen = {
        0.5: "step",
        1.5: "solve",
        2.5: "inner",
        5: "solve",
        6.5: "step",
        8: "save",
        9.5: "step",
    }
    for time, name in seen.items():
        x, y = ax.transData.transform((time, 500)).astype(int)
        assert pixels[y, x] == pytest.approx(colors[name], abs=3) and name in ax.format_coord(
            time, 500
        )


def test_time_counts_from_the_first_call_of_each_labelled_run(tmp_path):
    for label, began in (("old", 0), ("new", 500)):
        (tmp_path / label).mkdir()
        for rank in range(2):
            content = region_file(rank, 10 + rank, began + 2 * rank, began + 2 * rank + 1, ranks=2)
            (tmp_path / label / f"{rank}.regions").write_bytes(content)
    runs = {label: tmp_path / label for label in ("old", "new")}
    late = hatchio.read_regions(runs, time=(1.5, None))
    assert rows(late, ["source", "rank"]) == [("old", 1), ("new", 1)]
    assert rows(late.select(run="new", time=(2, 3)), ["source", "rank"]) == [("new", 1)]
    assert "1 call, 1 region, 1 rank, 1 run" in repr(late.select(run="new"))
    late.to_chrome_trace(tmp_path / "new.json", run="new")
    assert "new, rank 1" in (text := (tmp_path / "new.json").read_text()) and "old" not in text
