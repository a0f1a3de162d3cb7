"""The totals, the tree and the profile of planted samples."""

import io
import pickle
import pstats

import pandas as pd
import pytest
from pytest import approx

import hatchio
from hatchio.formats.pstats.sampled import call_profile
from hatchio.table.result import model_of
from tests.sample_files import BEGAN, WAITING, Frame, Sample, SampleFile

POLL = Sample("run;poll", "poller", state=WAITING, call="time.sleep")


def rank_file(rank, *, solving=None, moved=0, began=BEGAN):
    """100 ms of loading, and 200 ms of solving for each rank so far, beside a poller."""
    load = (Frame("main", line=3 + moved), Frame("load", "/app/io.py", 9, 8, "data = f.read()"))
    solve = [(Frame("main", line=4 + moved), Frame("solve", line=n, first_line=7)) for n in (9, 10)]
    file = SampleFile(rank=rank, began=began)
    file.tick(Sample(load, call="f.read", cpu=0, bytes_read=10, growth=1024), POLL, count=100)
    for stack in solve:
        file.tick(Sample(stack), POLL, count=solving or 100 * (rank + 1))
    return file


def read(*files):
    return hatchio.read_stacks([io.BytesIO(bytes(file)) for file in files])


def by_name(frame, metric="time"):
    return frame.merge().dataframe.groupby("name")[metric].sum().to_dict()


@pytest.fixture(scope="module")
def stacks():
    return read(rank_file(0), rank_file(1))


def test_totals(stacks):
    totals = stacks.totals()
    assert totals.index.tolist() == ["poll", "solve", "load"]
    assert totals.loc["load"].to_dict() == approx(
        {
            "samples": 200,
            "time": 0.2,
            "cpu": 0,
            "bytes_read": 2000,
            "bytes_written": 0,
            "growth": 200,
        }
    )
    assert stacks.totals(["rank", "thread"]).loc[(1, "MainThread"), "cpu"] == approx(0.4)
    assert stacks.totals("file", threads="Main*")["samples"].to_dict() == {
        "/app/main.py": 600,
        "/app/io.py": 200,
    }
    with pytest.raises(ValueError, match="function"):
        stacks.totals("color")


def test_lines_of_two_files_stay_apart(stacks):
    assert stacks.totals("line").loc[9, ["file", "samples", "text"]].to_numpy().tolist() == [
        ["/app/main.py", 300, ""],
        ["/app/io.py", 200, "data = f.read()"],
    ]


def test_select_and_masks(stacks):
    part = stacks.select(ranks=1, threads="MainThread", time=(0.1005, 0.1505))
    assert part.totals()["samples"].to_dict() == {"solve": 51}
    loading = stacks[stacks.columns["bytes_read"] > 0]
    assert by_name(loading.to_graphframe()) == approx({"main": 0, "load": 0, "f.read": 0.2})
    with pytest.raises(ValueError, match="no rank 5"):
        stacks.select(rank=5)


def test_pickles_and_exports(stacks, tmp_path):
    again = pickle.loads(pickle.dumps(stacks))
    pd.testing.assert_frame_equal(again.totals("line"), stacks.totals("line"))
    assert by_name(again.to_graphframe())["solve"] == approx(0.6)
    stacks.to_csv(tmp_path / "a.csv")
    stacks.to_parquet(tmp_path / "a.parquet")
    for table in pd.read_csv(tmp_path / "a.csv"), pd.read_parquet(tmp_path / "a.parquet"):
        assert table.loc[table["function"] == "solve", "time"].sum() == approx(0.6)


def test_the_tree_merges_lines_and_ends_in_calls_to_c(stacks):
    frame = stacks.to_graphframe()
    table = frame.dataframe.reset_index().set_index(["name", "rank"])
    assert table.loc["solve", "time"].tolist() == approx([0.2, 0.4])
    inclusive = [
        "time (inc)",
        "cpu (inc)",
        "growth (inc)",
        "bytes read (inc)",
        "bytes written (inc)",
    ]
    assert table.loc[("main", 1), inclusive].tolist() == approx([0.5, 0.4, 100, 1000, 0])
    leaf = table.loc[("f.read", 0), "node"]
    assert [node.frame["name"] for node in leaf.parents] == ["load"]


def test_idle_threads_count_only_when_asked_for(stacks):
    frame = stacks.to_graphframe()
    assert frame.metadata["idle threads"] == ["poller"]
    assert "poll" not in by_name(frame)
    assert by_name(stacks.to_graphframe(threads="*"))["time.sleep"] == approx(0.8)


def test_a_rank_that_waits_for_another_is_not_idle():
    waiting = SampleFile(rank=1).tick(Sample("main", state=WAITING, call="comm.recv"), count=300)
    assert by_name(read(rank_file(0), waiting).to_graphframe())["comm.recv"] == approx(0.3)


def test_a_child_goes_with_its_rank():
    child = SampleFile(pid=7, parent=100).tick(Sample("work"), count=50)
    table = read(rank_file(0), child).to_graphframe().dataframe.reset_index()
    assert table.loc[table["name"] == "work", ["rank", "time"]].to_numpy().tolist() == [
        [0, approx(0.05)]
    ]


def test_the_views_of_the_tree(stacks, tmp_path):
    frame = stacks.to_graphframe()
    assert "f.read" in frame.tree()
    assert [node.frame["name"] for node in frame.hot_path()] == ["main", "solve"]
    imbalance = frame.load_imbalance().dataframe.set_index("name")
    assert imbalance.loc["solve", "time.imbalance"] == approx(4 / 3)
    assert frame.plot().collections
    frame.to_folded(tmp_path / "folded")
    assert len((tmp_path / "folded").read_text().splitlines()) == 2


def test_hatchet_takes_the_tree(stacks):
    pytest.importorskip("hatchet")
    theirs = stacks.to_graphframe().to_hatchet()
    theirs.drop_index_levels(function="sum")
    assert theirs.dataframe.set_index("name").loc["main", "time (inc)"] == approx(0.8)
    assert "f.read" in theirs.tree()


def test_thicket_joins_the_trees_of_an_edited_program():
    thicket = pytest.importorskip("thicket").Thicket
    frames = [read(rank_file(0, moved=moved)).to_graphframe().to_hatchet() for moved in (0, 20)]
    parts = [thicket.thicketize_graphframe(frame, f"run{i}") for i, frame in enumerate(frames)]
    study = thicket.concat_thickets(parts, disable_tqdm=True)
    assert len(study.graph) == 4
    assert study.dataframe["time"].sum() == approx(0.6)


def test_runs_of_an_edited_program_subtract():
    before, after = read(rank_file(0)), read(rank_file(0, solving=150, moved=20))
    difference = (after.to_graphframe() - before.to_graphframe()).dataframe
    assert difference["name"].tolist() == ["main", "load", "f.read", "solve"]
    assert difference["time"].tolist() == approx([0, 0, 0, 0.1])


def test_two_cells_subtract():
    def cell(name, count):
        sample = Sample((Frame(name, name), Frame("f", name)))
        return read(SampleFile().tick(sample, count=count)).to_graphframe()

    assert (cell("In[5]", 30) - cell("In[3]", 10)).dataframe["time"].tolist() == approx([0, 0.02])


def test_labelled_runs_stay_apart_and_start_at_zero(tmp_path):
    before = rank_file(0).write(tmp_path / "a.samples")
    after = rank_file(0, solving=150, began=BEGAN + 10**12).write(tmp_path / "b.samples")
    stacks = hatchio.read_stacks({"before": before, "after": after})
    assert stacks.totals().loc[("after", "solve"), "samples"] == 300
    assert stacks.select(run="after").columns["start"].min() == 0
    assert by_name(stacks.to_graphframe().runs()["before"])["solve"] == approx(0.2)
    profile = call_profile(model_of(stacks)).select(run="after").to_pandas()
    assert profile["time"].sum() == approx(0.4)


def test_the_profile_counts_samples(stacks, tmp_path):
    profile = call_profile(model_of(stacks))
    table = profile.to_pandas().set_index(["name", "rank"])
    figures = ["line", "calls", "primitive_calls", "time", "time (inc)"]
    assert table.loc[("main", 1), figures].tolist() == approx([1, 500, 0, 0, 0.5])
    assert table.loc[("solve", 0), figures].tolist() == approx([7, 200, 200, 0.2, 0.2])
    assert "poll" not in table.index
    assert "samples" in repr(pickle.loads(pickle.dumps(profile)))
    assert by_name(profile.select(rank=1).to_graphframe(), "time (inc)")["main"] == approx(0.5)
    with pytest.warns(hatchio.DataWarning, match="counts of samples"):
        profile.to_pstats(tmp_path / "a.pstats")
    callers = pstats.Stats(str(tmp_path / "a.pstats")).stats["/app/main.py", 7, "solve"][4]
    assert callers == {("/app/main.py", 1, "main"): approx((600, 600, 0.6, 0.6))}


def test_recursion_counts_once_in_the_profile():
    file = SampleFile().tick(Sample("main;f;g;f;g;f"), count=10).tick(Sample("main;f"), count=5)
    table = call_profile(model_of(read(file))).to_pandas().set_index("name")
    assert table["calls"].to_dict() == {"main": 15, "f": 15, "g": 10}
    assert table["time (inc)"].to_dict() == approx({"main": 0.015, "f": 0.015, "g": 0.01})


def test_an_import_is_one_step_and_can_be_left_out():
    main, module = Frame("main"), Frame("<module>", "/app/big.py")
    find, load = (Frame(name, "<frozen importlib._bootstrap>") for name in ("_find", "_load"))
    file = SampleFile().tick(Sample((main, find, load, module)), count=30)
    file.tick(Sample((main, load, find)), count=20).tick(Sample((main,)), count=10)
    frame = read(file).to_graphframe()
    assert by_name(frame) == approx({"main": 0.01, "(import)": 0.02, "<module>": 0.03})
    assert by_name(frame.without_imports(), "time (inc)") == approx({"main": 0.01})


def test_copies_of_a_program_in_two_folders_subtract():
    def frame(folder, count):
        stack = (Frame("main", f"/{folder}/app/main.py"),)
        return read(SampleFile().tick(Sample(stack), count=count)).to_graphframe()

    assert (frame("new", 30) - frame("old", 10)).dataframe["time"].tolist() == approx([0.02])


def test_the_reader_takes_the_names_of_threads():
    solver = hatchio.examples.path("solver")
    assert len(hatchio.read_stacks(solver, threads="Main*")) > 0
    assert len(hatchio.read_stacks(solver, threads=["absent"])) == 0
