"""The everyday questions to a GraphFrame: focus, differences, labels, displays and the ways out."""

import io
import marshal
import pickle
import re
from xml.etree import ElementTree

import pandas as pd
import pyarrow
import pytest
from matplotlib.backend_bases import MouseEvent

import hatchio
from hatchio.cli import main

from ..programs import by_names, folded, profiled
from ..support import DATA, example, profile_of, quietly, rows, shared

JOB = """
    def leaf(milliseconds):
        NOW[0] += spend(milliseconds)

    def solve():
        NOW[0] += spend({solve})
        leaf(60)

    def write():
        NOW[0] += spend({write})
        leaf(20)
        leaf(20)

    def main():
        solve()
        write()
"""


def job(solve=500, write=100, lines_above=0):
    return profiled("\n" * lines_above + JOB.format(solve=solve, write=write))[0]


def frame_of(stats):
    return quietly(hatchio.read, marshal.dumps(stats)).to_graphframe()


def names(nodes):
    return [node.frame["name"] for node in nodes]


def by_name(frame, column="time (inc)"):
    return pytest.approx(dict(rows(frame.dataframe, ["name", column])))


def test_focus(tmp_path):
    frame = job().to_graphframe()
    assert by_name(frame.focus("write")) == {"write": 0.14, "leaf": 0.04}
    assert by_name(frame.focus(frame.hot_path()[1]), "time") == {"solve": 0.5, "leaf": 0.06}
    assert by_names(folded(frame.focus("leaf", callers=True), tmp_path)) == pytest.approx(
        {("leaf", "solve", "main"): 0.06, ("leaf", "write", "main"): 0.04}
    )
    assert by_name(frame.focus("main").focus("write")) == {"write": 0.14, "leaf": 0.04}


def test_focus_keeps_the_ranks():
    profile = hatchio.read_pstats(DATA / "pstats/rank*")
    expected = profile.to_pandas().query("name == 'compute'").set_index("rank")["time (inc)"]
    for callers in (False, True):
        part = profile.to_graphframe().focus("compute", callers=callers)
        found = part.dataframe.loc[part.graph.roots[0], "time (inc)"]
        assert found.to_dict() == pytest.approx(expected.to_dict())


def test_focus_in_a_hierarchy():
    trace = hatchio.read_dxt(example("sim.darshan"))
    table = trace.to_pandas()
    writes = table[table.op == "write"].groupby("module", observed=True).length.sum()
    ways = trace.to_graphframe().focus("write", callers=True).merge()
    found = ways.dataframe.loc[ways.graph.roots, "bytes (inc)"]
    modules = [root.frame["module"] for root in ways.graph.roots]
    assert found.groupby(modules).sum().to_dict() == writes.to_dict()
    posix = trace.to_graphframe().focus("POSIX").dataframe
    assert posix["requests"].sum() == (table.module == "POSIX").sum()


NAMESAKES = {
    ("/a/grid.py", 12, "compile"): (1, 1, 1.0, 1.0, {}),
    ("C:\\src\\mesh.py", 3, "compile"): (1, 1, 2.0, 2.0, {}),
    ("~", 0, "<built-in method builtins.compile>"): (1, 1, 3.0, 3.0, {}),
    ("~", 0, "<built-in method time.sleep>"): (1, 1, 4.0, 4.0, {}),
    ("~", 0, "<method 'append' of 'list' objects>"): (1, 1, 5.0, 5.0, {}),
    ("~", 0, "<range>"): (1, 1, 6.0, 6.0, {}),
    ("/a/job.py", 1, "<module>"): (1, 1, 7.0, 7.0, {}),
}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("grid.py:compile", 1),
        ("compile (a/grid.py:12)", 1),
        ("src/mesh.py:compile", 2),
        ("builtins.compile", 3),
        ("sleep", 4),
        ("list.append", 5),
        ("range", 6),
        ("job.py <module>", 7),
    ],
)
def test_a_function_by_its_name(text, seconds):
    assert frame_of(NAMESAKES).focus(text).dataframe["time"].sum() == pytest.approx(seconds)


def test_a_name_that_fits_several_or_none():
    with pytest.raises(ValueError, match="3 functions") as caught:
        frame_of(NAMESAKES).focus("compile")
    offered = re.findall(r"'(.*?)'", str(caught.value).partition("Give")[2])
    found = {frame_of(NAMESAKES).focus(each).dataframe["time"].sum().round() for each in offered}
    assert found == {1, 2, 3}
    with pytest.raises(KeyError, match="nearest are 'compile'"):
        frame_of(NAMESAKES).hot_path(start="compiel")


def svg_of(ax):
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    return ElementTree.fromstring(file.getvalue())


def test_labels_and_tooltips():
    frame = frame_of(NAMESAKES)
    picture = svg_of(frame.plot())
    captions = {each.text for each in picture.findall(".//{*}text")}
    assert {"job.py <module>", "time.sleep", "list.append", "range", "compile"} <= captions
    tips = {each.text for each in picture.findall(".//{*}rect/{*}title")}
    assert {"compile (mesh.py:3): 2 s", "compile: 3 s"} <= tips and len(tips) == len(NAMESAKES)
    by_file = frame.groupby("file")
    assert "~" not in by_file.tree() and "(built-ins)" in by_file.tree()


def test_a_click_zooms_and_a_search_marks():
    ax = job().plot()
    canvas = ax.figure.canvas
    canvas.draw()

    def click(x, depth):
        place = ax.transData.transform((x, depth))
        canvas.callbacks.process(
            "button_press_event", MouseEvent("button_press_event", canvas, *place, button=1)
        )
        return pytest.approx(ax.get_xlim())

    assert click(0.6, 1) == (0.56, 0.7) and click(0.69, 2) == (0, 0.7)
    marked = job().to_graphframe().plot(search="leaf")
    assert "leaf: 100 ms" in [each.get_text() for each in marked.texts]
    assert len(marked.collections[1].get_paths()) == 2


def test_the_axes_say_what_is_summed_and_cut():
    frame = hatchio.read_pstats(DATA / "pstats/rank*").to_graphframe()
    assert "summed over 4 ranks" in frame.plot().get_xlabel()
    one = frame.plot(rank=2, depth=2)
    assert "summed" not in one.get_xlabel() and "cut off" in one.get_ylabel()


def test_a_difference_shows_what_grew_and_what_shrank(tmp_path):
    change = job(100, 500, lines_above=3).to_graphframe() - job(500, 100).to_graphframe()
    assert by_names(folded(change, tmp_path)) == pytest.approx(
        {("main", "solve"): -0.4, ("main", "write"): 0.4}
    )
    ax = change.plot()
    assert ax.get_xlim() == pytest.approx((-0.4, 0.4))
    ax.figure.canvas.draw()
    assert re.fullmatch(r"solve .*: -400 ms", ax.format_coord(-0.2, 1))
    assert re.fullmatch(r"write .*: \+400 ms", ax.format_coord(0.2, 1))
    assert names(change.hot_path()) == ["main", "write"]
    assert re.search(r"(?s)grew.*\+400 ms +write.*shrank.*-400 ms +solve", repr(change.hot_path()))


def test_labelled_runs_are_not_added_up(tmp_path):
    for name, profile in {"before": job(500), "after": job(100)}.items():
        profile.to_pstats(tmp_path / name)
    runs = {name: tmp_path / name for name in ("before", "after")}
    frame = hatchio.read_pstats(runs).to_graphframe()
    assert re.search(r"560 ms +160 ms .*solve", frame.tree())
    assert by_name(frame.runs()["after"], "time") == {
        "main": 0,
        "solve": 0.1,
        "write": 0.1,
        "leaf": 0.1,
    }
    assert frame.plot().get_xlim() == pytest.approx((0, 1.0))
    with pytest.raises(ValueError, match="2 runs"):
        frame.hot_path()


def test_without_imports():
    load, use = ("<frozen importlib._bootstrap>", 9, "_find_and_load"), ("a.py", 2, "use")
    top = ("a.py", 1, "<module>")
    frame = frame_of(
        {
            top: (1, 1, 1.0, 10.0, {}),
            load: (1, 1, 2.0, 6.0, {top: (1, 1, 2.0, 6.0)}),
            use: (5, 5, 7.0, 7.0, {top: (2, 2, 3.0, 3.0), load: (3, 3, 4.0, 4.0)}),
        }
    )
    assert by_name(frame.without_imports()) == {"<module>": 4, "use": 3}
    for display in (repr(frame), frame._repr_html_()):
        assert "Imports take 6 s" in display and "_find_and_load" not in display
    plain = job().to_graphframe()
    assert plain.without_imports().tree() == plain.tree()


def test_a_large_tree_folds_and_is_bounded():
    frame = hatchio.read(shared("faults/profiles/sympy-before.pstats")).to_graphframe()
    html = frame.tree()._repr_html_()
    assert len(html) < 100_000 and "<script" not in html and "lighter lines" in html
    assert len(ElementTree.fromstring(html).findall(".//details/summary")) > 20
    assert "algebra" in repr(frame) and "importlib" not in repr(frame)


def test_a_users_column_has_no_unit():
    frame = profile_of({(None, "main"): 1.0}, {"main": 1.0}).to_graphframe()
    added = {"time %": 100.0, "time (ms)": 9.78, "runtime_ratio": 0.5, "bytes": 4096}
    frame.dataframe = frame.dataframe.assign(**added)
    for each in (frame, frame.merge(), pickle.loads(pickle.dumps(frame))):
        line = each.tree(metric=[*added, "time"]).splitlines()[1]
        assert line.split()[:6] == ["100", "9.78", "0.5", "4,096", "1", "s"]


def test_dot(tmp_path):
    text = job().to_graphframe().to_dot(tmp_path / "job.dot")
    assert (tmp_path / "job.dot").read_text("utf-8") == text
    name = dict(re.findall(r'(n\d+) \[label="(\w+) \(', text))
    edges = re.findall(r'(n\d+) -> (n\d+) \[label="(.*?)"', text)
    assert {(name[a], name[b]): time for a, b, time in edges} == {
        ("main", "solve"): "560 ms",
        ("main", "write"): "140 ms",
        ("solve", "leaf"): "60 ms",
        ("write", "leaf"): "40 ms",
    }
    odd = frame_of({("~", 0, 'a"\\N&lt;'): (1, 1, 1.0, 1.0, {})}).to_dot()
    assert r'"a\"\\N&amp;lt;\n' in odd


def test_the_table_is_saved_with_its_structure(tmp_path):
    frame = hatchio.read_pstats(DATA / "pstats/rank*").to_graphframe()
    frame.dataframe["note"] = "=mine"
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    nodes, table = list(frame.graph.traverse()), frame.dataframe.reset_index()
    saved = [pd.read_csv(tmp_path / "t.csv"), pd.read_parquet(tmp_path / "t.parquet")]
    for each in [*saved, pyarrow.table(frame).to_pandas()]:
        assert [nodes[number] for number in each["node"]] == table["node"].tolist()
        assert rows(each, ["rank", "name", "calls"]) == rows(table, ["rank", "name", "calls"])
        assert each["time"].tolist() == pytest.approx(table["time"].tolist())
        for node, parent in rows(each, ["node", "parent"]):
            assert nodes[node] in (frame.graph.roots if parent < 0 else nodes[parent].children)
    assert [each["note"][0] for each in saved] == ["'=mine", "=mine"]


def test_the_commands(tmp_path, capsys):
    before, after = str(tmp_path / "before.pstats"), str(tmp_path / "after.pstats")
    job(500, 100).to_pstats(before)
    job(200, 500, lines_above=2).to_pstats(after)

    def lines(*words):
        assert main(words) == 0
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    changes = lines("diff", before, after, "--tree")
    assert changes[changes.index("Largest changes in time:") + 1 :][:2] == [
        "+400 ms write (job.py:11)",
        "-300 ms solve (job.py:7)",
    ]
    assert lines("tree", before, "--focus", "write")[1:] == [
        "140 ms 100 ms write app/job.py:9",
        "40 ms 40 ms └─ leaf app/job.py:2",
    ]
    focused = lines("diff", before, after, "--focus", "solve", "--top", "0")
    assert focused[focused.index(f"{after} minus {before}") + 2].startswith("-300 ms")
    assert main(["tree", before, "--callers"]) and "--focus" in capsys.readouterr().err
    run = str(DATA / "run-v1/serial")
    assert lines("tree", run)[1].endswith(" step")
    assert "heat.py" in lines("tree", run, "--focus", "main")[1]
    assert "heat.py" in lines("tree", run, "--of", "profile")[1]


def test_namesakes_move_with_their_neighbours():
    """One lambda of three is gone, and the others have moved onto each other's lines."""

    def version(shift, times):
        places = {(1, "main"): 0.0, (30, "last"): 0.0} | {
            (line, "<lambda>"): time for line, time in times.items()
        }
        return frame_of(
            {("a.py", line + shift, name): (1, 1, t, t, {}) for (line, name), t in places.items()}
        )

    change = version(5, {10: 1.0, 15: 2.0}) - version(0, {10: 1.0, 15: 2.0, 20: 4.0})
    assert sorted(change.dataframe["time"]) == [-4, 0, 0, 0, 0]


def test_ratios_are_not_added_up():
    ranks = hatchio.read_pstats(DATA / "pstats/rank*").to_graphframe()
    requests = hatchio.read_dxt(example("sim.darshan")).to_graphframe()
    for frame in (ranks, requests):
        ratio = (frame + frame) / frame
        for each in (ratio.merge(), ratio.filter("name != 'compute' and name != 'write'").merge()):
            assert set(each.dataframe["time (inc)"].round(9)) == {2}
    ratio = job(1000).to_graphframe() / job(500).to_graphframe()
    assert re.findall(r"(\S+)  (\w+) ", repr(ratio.hot_path())) == [
        ("1.71", "main"),
        ("1.89", "solve"),
        ("1.00", "leaf"),
    ]
    ax = ratio.plot()
    ax.figure.canvas.draw()
    assert "narrowed" in ax.get_xlabel() and ax.format_coord(0.1, 1).endswith(": 1.89")
    with pytest.raises(ValueError, match="then divide"):
        ratio.focus("solve")


@pytest.fixture
def three_ranks(tmp_path):
    """Rank r spends 100 * (r + 1) ms in `solve` itself, and 200 ms elsewhere."""
    for rank in range(3):
        job(100 * (rank + 1)).to_pstats(tmp_path / str(rank))
    return hatchio.read_pstats({rank: tmp_path / str(rank) for rank in range(3)}).to_graphframe()


def test_views_of_some_ranks(three_ranks, tmp_path):
    assert re.search(r"400 ms .*solve", three_ranks.tree(metric="time", ranks=[0, 2]))
    assert re.search(r"200 ms .*solve", three_ranks.tree(metric="time", rank=1))
    assert three_ranks.plot(ranks=[0, 2]).get_xlim() == pytest.approx((0, 0.8))
    assert folded(three_ranks, tmp_path, ranks=range(2)).total() == pytest.approx(0.7)
    assert "time: 500 ms" in three_ranks.to_dot(ranks=[1, 2])


@pytest.mark.parametrize("view", ["tree", "plot", "to_dot"])
def test_a_rank_or_run_that_is_absent(view, three_ranks):
    for frame in (three_ranks, three_ranks.merge()):
        with pytest.raises(ValueError, match="there is no rank 7"):
            getattr(frame, view)(ranks=[7])
    with pytest.raises(ValueError, match="no labels"):
        getattr(three_ranks, view)(run="before")


def test_a_view_of_one_labelled_run(tmp_path):
    for name, profile in {"before": job(500), "after": job(100)}.items():
        profile.to_pstats(tmp_path / name)
    runs = hatchio.read_pstats({name: tmp_path / name for name in ("before", "after")})
    assert folded(runs.to_graphframe(), tmp_path, run="before").total() == pytest.approx(0.7)
    with pytest.raises(ValueError, match="no run is labelled 'later'"):
        runs.to_graphframe().tree(run="later")


def test_unified_frames_agree_on_the_heaviest_caller_and_keep_it_in_a_pickle():
    def frame(through_a, through_b):
        calls = {(None, "main"): 20.0, ("main", "a"): 9.0, ("main", "b"): 9.0}
        calls |= {("a", "leaf"): through_a, ("b", "leaf"): through_b}
        return profile_of(calls, {"leaf": through_a + through_b}).to_graphframe()

    def caller_of_leaf(frame):
        table = pyarrow.table(frame).to_pandas().set_index("node")
        return table["name"][table["parent"][table["name"] == "leaf"].item()]

    frames = [frame(2.0, 1.0), frame(1.0, 8.0)]
    assert list(map(caller_of_leaf, frames)) == ["a", "b"]
    unified = pickle.loads(pickle.dumps(hatchio.unify(frames)))
    assert list(map(caller_of_leaf, unified)) == ["b", "b"]
