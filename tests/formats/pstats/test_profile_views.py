"""The everyday questions to a CallProfile, and its ways out."""

import cProfile
import io
import marshal
import pickle
import pstats
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest

import hatchio

from ...support import DATA, example, quietly, rows, shared, shared_files
from .test_pstats import random_stats

FOLDER = DATA / "pstats"
WORK = example("work.pstats")
RANKS = [FOLDER / f"rank{rank}-py311.pstats" for rank in range(4)]
FIGURES = ["calls", "primitive_calls", "time", "time (inc)"]
KEY = ["file", "line", "name"]


def standard(*paths):
    return pstats.Stats(*map(str, paths)).stats


def as_dict(table):
    return dict(zip(rows(table, KEY), rows(table, FIGURES)))


def made(stats):
    return io.BytesIO(marshal.dumps(stats))


def solver(seconds, line=10):
    """main calls solve, which takes so many seconds."""
    main, solve = ("/app/job.py", 1, "main"), ("/app/job.py", line, "solve")
    return {
        main: (1, 1, 1.0, 1.0 + seconds, {}),
        solve: (2, 2, seconds, seconds, {main: (2, 2, seconds, seconds)}),
    }


@pytest.mark.parametrize("paths", [[WORK], RANKS], ids=["one", "ranks"])
def test_callers_and_callees_are_those_of_pstats(paths):
    profile, stats = hatchio.read_pstats(paths), pstats.Stats(*map(str, paths))
    stats.calc_callees()
    for node in list(profile.to_graphframe().graph.traverse())[::3]:
        key = tuple(node.frame[name] for name in KEY)
        for table, expected in (
            (profile.callers(node), stats.stats[key][4]),
            (profile.callees(node), stats.all_callees[key]),
        ):
            found = as_dict(table)
            assert found.keys() == expected.keys()
            assert all(found[each] == pytest.approx(expected[each]) for each in found)
            assert table["time (inc)"].is_monotonic_decreasing


def test_a_function_is_given_by_its_name_and_its_file_where_needed():
    profile = hatchio.read(FOLDER / "same-basename-py311.pstats")
    stats = standard(FOLDER / "same-basename-py311.pstats")
    with pytest.raises(ValueError, match="names 2 functions"):
        profile.callers("run")
    for (file, _, name), entry in stats.items():
        assert as_dict(profile.callers(f"{file}:{name}")) == entry[4]
    with pytest.raises(KeyError, match="nearest are 'main'"):
        profile.callees("mian")
    with pytest.raises(TypeError, match="name or as a node"):
        profile.callees(3)
    assert len(hatchio.read(WORK).callers("isinstance")) > 1


def test_callers_of_some_ranks():
    profile = hatchio.read_pstats(RANKS)
    key = max(standard(RANKS[1]).items(), key=lambda item: len(item[1][4]))[0]
    assert as_dict(profile.callers(key[2], rank=1)) == standard(RANKS[1])[key][4]
    assert as_dict(profile.callers(key[2], ranks=[1, 2])) == standard(*RANKS[1:3])[key][4]
    with pytest.raises(ValueError, match="no rank 7"):
        profile.callers(key[2], rank=7)


def test_edges_without_times_go_by_their_calls():
    profile = hatchio.read(FOLDER / "profile-module-py311.pstats")
    table = profile.callers("fib")
    assert rows(table, ["name", "calls"]) == [("fib", 176), ("main", 1)]
    assert table["time (inc)"].isna().all()


def test_a_selection_keeps_the_edges_among_its_rows():
    profile, stats = hatchio.read(WORK), standard(WORK)
    part = profile[profile.to_pandas()["file"].str.endswith("work.py")]
    expected = {
        key: (*entry[:4], {k: v for k, v in entry[4].items() if k[0].endswith("work.py")})
        for key, entry in stats.items()
        if key[0].endswith("work.py")
    }
    assert part.stats == expected == part[::-1].stats == pickle.loads(pickle.dumps(part)).stats
    assert "caution" not in repr(part)
    assert "unreliable" not in part.to_graphframe().tree()
    nothing = profile[np.zeros(len(profile), bool)]
    assert "0 functions" in repr(nothing) and nothing.stats == {}
    nothing.plot()


@pytest.mark.parametrize("path", shared_files("*/pstats/*"))
def test_a_written_file_equals_the_one_read(path, tmp_path):
    profile = quietly(hatchio.read_pstats, path)
    quietly(profile.to_pstats, tmp_path / "out")
    written = marshal.loads((tmp_path / "out").read_bytes())
    assert written == profile.stats
    is_foreign = ("py2", "prof2", "gprof2dot", "cli", "yappi", "sampled")
    if any(part in path.name for part in is_foreign):  # Python's marshal cannot judge these
        again = quietly(hatchio.read_pstats, tmp_path / "out")
        assert sorted(rows(again, KEY + FIGURES[:2])) == sorted(rows(profile, KEY + FIGURES[:2]))
    else:
        assert written == marshal.loads(path.read_bytes())


@pytest.mark.parametrize("seed", range(5))
def test_random_profiles_come_back_from_pstats(seed):
    stats = random_stats(random.Random(seed))
    assert pstats.Stats(hatchio.read_pstats(made(stats))).stats == stats


def test_pstats_takes_a_profile_again_and_again():
    profile, report = hatchio.read(WORK), io.StringIO()
    stats = pstats.Stats(profile, stream=report).add(profile)
    assert stats.stats == standard(WORK, WORK)
    stats.sort_stats("cumulative").print_callers("fib")
    assert "work.py:12(main)" in report.getvalue()
    assert "stats" not in vars(profile)
    assert hatchio.read_pstats(profile).stats == standard(WORK)


def test_merged_ranks_open_in_snakeviz_and_gprof2dot(tmp_path):
    snakeviz, _ = map(pytest.importorskip, ("snakeviz.stats", "gprof2dot"))
    path = tmp_path / "all.pstats"
    hatchio.read_pstats(example("run")).to_pstats(path)
    expected = standard(*sorted(example("run").glob("*.pstats")))
    [(file, line, name)] = [key for key in expected if key[2] == "relax"]
    shown = snakeviz.json_stats(pstats.Stats(str(path)))[f"{file}:{line}({name})"]
    assert shown["stats"] == pytest.approx(expected[file, line, name][:4])
    command = [sys.executable, "-m", "gprof2dot", "-f", "pstats", path]
    assert f"heat:{line}:relax" in subprocess.check_output(command, text=True)


def test_labelled_runs_stay_apart(tmp_path):
    runs = hatchio.read_pstats({"before": made(solver(4.0)), "after": made(solver(2.0, line=12))})
    assert rows(runs.callers("solve"), ["source", "name", "time"]) == [
        ("before", "main", 4),
        ("after", "main", 2),
    ]
    assert rows(runs.callees("main", run="after"), ["line", "time"]) == [(12, 2)]
    lines = [line.split() for line in repr(runs).splitlines()]
    assert ["solve", "(job.py)", "4", "s", "2", "s"] in lines
    assert ["all", "functions", "5", "s", "3", "s"] in lines
    assert runs.plot(run="after").get_xlim()[1] == pytest.approx(3, rel=0.02)
    with pytest.raises(ValueError, match="holds one run"):
        runs.to_pstats(tmp_path / "out")
    with pytest.raises(ValueError, match="there are 'before', 'after'"):
        runs.to_pstats(tmp_path / "out", run="later")
    runs.to_pstats(tmp_path / "out", run="before")
    assert standard(tmp_path / "out") == solver(4.0)
    assert runs.merge().stats["/app/job.py", 1, "main"][:4] == (2, 2, 2, 8)


def test_labelled_runs_of_ranks():
    sampled = FOLDER / "sampled-py315.pstats"
    runs = hatchio.read_pstats({"traced": RANKS, "sampled": {0: sampled, 1: sampled}})
    assert runs[runs.to_pandas()["source"] == "traced"].stats.keys() == standard(*RANKS).keys()
    alone = hatchio.read(sampled).to_graphframe().graph.roots
    within = runs[runs.to_pandas()["source"] == "sampled"].to_graphframe().graph.roots
    assert [node.frame for node in within] == [node.frame for node in alone]


def test_numbered_files_can_be_runs(tmp_path):
    for threads in (1, 2, 10):
        (tmp_path / f"threads{threads}.prof").write_bytes(marshal.dumps(solver(10 / threads)))
    runs = hatchio.read_pstats(tmp_path, runs=True)
    assert "rank" not in runs.columns
    assert rows(runs.callers("solve"), ["source", "time"]) == [
        ("threads1.prof", 10),
        ("threads2.prof", 5),
        ("threads10.prof", 1),
    ]


def test_the_summary_of_ranks_names_the_slowest():
    text = repr(hatchio.read_pstats({0: made(solver(1.0)), 5: made(solver(6.0))}))
    assert "9 s: from 2 s each to 7 s in rank 5" in text


def test_the_summary_keeps_names_and_tells_files_apart():
    assert "draw_path (render.py:93)" in repr(
        hatchio.read(shared("faults/profiles/windows.pstats"))
    )
    twins = {(f"/{folder}/util.py", 1, "run"): (1, 1, 1.0, 1.0, {}) for folder in "ab"}
    assert "run (b/util.py:1)" in repr(hatchio.read_pstats(made(twins)))


def test_edges_of_zeros_give_a_warning_that_names_their_file(tmp_path):
    shutil.copy(WORK, tmp_path / "good.pstats")
    zeroed = solver(4.0)
    zeroed["/app/job.py", 10, "solve"][4]["/app/job.py", 1, "main"] = (0, 0, 0.0, 0.0)
    (tmp_path / "threaded.pstats").write_bytes(marshal.dumps(zeroed))
    for source in (tmp_path, tmp_path / "threaded.pstats"):
        with pytest.warns(hatchio.DataWarning, match="threaded.pstats: .*edges are unreliable"):
            [warning] = hatchio.read_pstats(source).warnings
        assert "good" not in warning


def test_inclusive_time_above_the_total_shows_in_the_summary():
    assert "contradict" in repr(hatchio.read(FOLDER / "pyinstrument-py311.pstats"))
    live = cProfile.Profile()
    live.runcall(sorted, range(1000), key=lambda value: -value)
    assert "contradict" not in repr(hatchio.read(live)) + repr(hatchio.read(WORK))


def test_plot_passes_its_options_on():
    profile = hatchio.read_pstats(
        {0: made(solver(1.0)), 1: made(solver(6.0)), 2: made(solver(2.0))}
    )
    widths = [
        profile.plot(**options).get_xlim()[1]
        for options in ({}, {"rank": 1}, {"ranks": [0, 2]}, {"focus": "solve"})
    ]
    assert widths == pytest.approx([12, 7, 5, 9], rel=0.02)
    work = hatchio.read(WORK)
    assert work.plot(imports=False).get_xlim()[1] < 0.8 * work.plot().get_xlim()[1]


def test_a_sampled_function_is_all_its_lines():
    stats = marshal.loads((FOLDER / "sampled-py315.pstats").read_bytes())
    samples = {key[1]: sum(entry[4].values()) for key, entry in stats.items() if "leaf" in key}
    profile = hatchio.read(FOLDER / "sampled-py315.pstats")
    assert len(samples) == 2 and profile.callers("leaf")["calls"].sum() == sum(samples.values())
    assert profile.callers("leaf (spin.py:3)")["calls"].sum() == samples[3]


def test_the_reader_select_and_views_take_the_same_filters():
    def read(**filters):
        runs = {"old": [1.0, 2.0], "new": [4.0, 8.0]}
        files = {run: dict(enumerate(made(solver(t)) for t in runs[run])) for run in runs}
        return hatchio.read_pstats(files, **filters)

    profile, wanted = read(), {"run": "new", "rank": 1}
    for table in (
        read(**wanted).to_pandas(),
        profile.select(**wanted).to_pandas(),
        profile.merge(**wanted).to_pandas(),
        profile.to_graphframe(**wanted).dataframe,
    ):
        assert table[table["name"] == "solve"]["time"].tolist() == [8.0]
    with pytest.raises(TypeError, match="the filters are run, ranks, rank"):
        profile.select(time=(0, 1))
