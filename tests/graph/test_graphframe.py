import copy
import io
import itertools
import marshal
import pickle
import random
import re

import numpy as np
import pandas as pd
import pytest

import hatchio

from ..support import DATA, example, profile_of, quietly, rows, shared, shared_files, trace_of

FOLDER = DATA / "pstats"
DIAMOND = {
    (None, "main"): 10.0,
    ("main", "a"): 6.0,
    ("main", "b"): 3.0,
    ("a", "leaf"): 1.0,
    ("b", "leaf"): 2.0,
}
OWN = {"main": 1.0, "a": 5.0, "b": 1.0, "leaf": 3.0}


def names(nodes):
    return [node.frame["name"] for node in nodes]


def edges_of(frame):
    return {
        (node.frame["name"], child.frame["name"])
        for node in frame.graph.traverse()
        for child in node.children
    }


def by_name(frame, column):
    return dict(rows(frame.dataframe, ["name", column]))


@pytest.mark.parametrize("path", shared_files("*/pstats/*"))
def test_every_function_is_reachable_once(path):
    profile = quietly(hatchio.read, path)
    frame = profile.to_graphframe()
    nodes = list(frame.graph.traverse())
    assert nodes == list(frame.dataframe.index) and len(nodes) == len(profile)
    identity = ["file", "line", "name"]
    assert [tuple(node.frame[key] for key in identity) for node in nodes] == rows(
        frame.dataframe, identity
    )
    assert sorted(rows(frame.dataframe, identity)) == sorted(rows(profile, identity))
    assert (
        sum(len(node.children) for node in nodes)
        == sum(len(node.parents) for node in nodes)
        == len(profile.edges)
    )
    assert frame.dataframe.time.sum() == pytest.approx(np.nansum(profile.columns["time"]))
    lines = frame.tree().splitlines()[1:]
    assert sum("⇢" not in line and "↻" not in line for line in lines) == len(nodes)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("recorded/pstats/threads-py313", 15),
        ("public/pstats/hatchet-cprofile-cycle", 3),
        ("recorded/pstats/work-py36", 2),
        ("recorded/pstats/large-py311", 2),
        ("recorded/pstats/mutual-noroot-py311", 1),
    ],
)
def test_roots_come_from_the_counts(name, count):
    profile = quietly(hatchio.read, shared(f"data/{name}.pstats"))
    assert len(profile.to_graphframe().graph.roots) == count


@pytest.mark.parametrize("seed", range(25))
def test_rootless_cycles_and_squash_against_brute_force(seed):
    rng = random.Random(seed)
    calls = {(f"f{rng.randrange(9)}", f"f{rng.randrange(9)}"): rng.random() for _ in range(11)}
    frame = profile_of(calls).to_graphframe()
    total = by_name(frame, "time (inc)")

    def reached(start, through):
        found, todo = set(), [start]
        while todo:
            caller = todo.pop()
            new = {b for a, b in calls if a == caller} - found
            found |= new
            todo += new & through
        return found

    reach = {name: reached(name, set(total)) | {name} for name in total}
    callers = {name: {other for other in total if name in reach[other]} for name in total}
    tops = {max(callers[name], key=total.get) for name in total if callers[name] <= reach[name]}
    assert set(names(frame.graph.roots)) == tops and edges_of(frame) == set(calls)
    kept = set(rng.sample(sorted(total), 4))
    squashed = frame.filter(lambda row: row["name"] in kept)
    assert edges_of(squashed) == {
        (a, b) for a in kept for b in reached(a, set(total) - kept) & kept
    }
    assert by_name(squashed, "time (inc)") == {name: total[name] for name in kept}


def test_a_chain_30000_deep():
    chain = [None, *(f"f{i}" for i in range(30_000))]
    frame = profile_of(dict.fromkeys(itertools.pairwise(chain), 1.0)).to_graphframe()
    assert names(frame.graph.traverse()) == names(frame.hot_path()) == chain[1:]
    assert names(frame.graph.traverse(order="post")) == chain[:0:-1]
    assert len(frame.tree()) < 30_000 * 250
    assert edges_of(frame.filter("name in ('f0', 'f29999')")) == {("f0", "f29999")}
    assert len(pickle.loads(pickle.dumps(frame)).dataframe) == 30_000


def test_the_tree_prints_shared_and_recursive_calls_once():
    frame = profile_of(DIAMOND | {("leaf", "main"): 0.0}, OWN).to_graphframe()
    assert [line[23:] for line in frame.tree().splitlines()[1:]] == [
        "main  src/main.py:1",
        "├─ a  src/a.py:1",
        "│  └─ leaf  src/leaf.py:1  ⇢ shared, 1 s from here",
        "└─ b  src/b.py:1",
        "   └─ leaf  src/leaf.py:1",
        "      └─ main  src/main.py:1  ↻ recursive",
    ]
    assert len(frame.tree(depth=2).splitlines()) == 4 and "b.py" not in frame.tree(threshold=0.5)
    assert "\x1b" not in frame.tree() and "\x1b[" in frame.tree(color=True)
    assert names(frame.graph.traverse(order="post")) == ["leaf", "a", "b", "main"]


def test_names_stay_text_in_a_tree():
    tree = profile_of({(None, "<b>\x1b[31m"): 1.0}).to_graphframe().tree()
    assert "\x1b" not in tree and "<b>" not in tree._repr_html_() and repr(tree) == str(tree)


def test_filter_forms_and_added_columns():
    frame = profile_of(DIAMOND, OWN).to_graphframe()
    frame.dataframe["share"] = frame.dataframe["time"] / 10
    limit = 0.2
    for keep in (lambda row: row.share > limit, "share > @limit", frame.dataframe.share > limit):
        assert by_name(frame.filter(keep), "time") == {"a": 5.0, "leaf": 3.0}
    loose = frame.filter("share > 0.2", squash=False)
    assert (len(loose.graph), len(loose.squash().graph)) == (4, 2)
    assert "0.5" in frame.tree(metric="share") and repr(frame.filter("time > 99"))


def test_groupby():
    frame = profile_of(DIAMOND, OWN).to_graphframe()
    frame.dataframe["layer"] = frame.dataframe.name.map(
        {"main": "top", "a": "mid", "b": "mid", "leaf": "low"}
    )
    layers = frame.groupby("layer")
    assert by_name(layers, "time") == {"top": 1, "mid": 6, "low": 3} and layers.inc_metrics == []
    assert edges_of(layers) == {("top", "mid"), ("mid", "low")}
    profile = hatchio.read(example("work.pstats"))
    expected = profile.to_pandas().groupby("file", observed=True).time.sum().to_dict()
    assert by_name(profile.to_graphframe().groupby("file"), "time") == pytest.approx(expected)


def test_hot_path():
    frame = profile_of(DIAMOND, OWN).to_graphframe()
    assert names(frame.hot_path()) == ["main", "a"]
    assert names(frame.hot_path(threshold=0.1)) == ["main", "a", "leaf"]


def test_difference_across_checkouts(tmp_path):
    before = profile_of(DIAMOND, OWN, "/old/app").to_graphframe()
    calls = {pair: time for pair, time in DIAMOND.items() if "b" not in pair} | {("main", "c"): 1.0}
    written = tmp_path / "later.pstats"
    profile_of(calls, OWN | {"a": 2.0, "c": 1.0}, "C:\\new").to_pstats(written)

    def moved(file, line, name):  # by an edit above every function
        return file, line + 3, name

    stats = {
        moved(*key): (*figures, {moved(*caller): arc for caller, arc in callers.items()})
        for key, (*figures, callers) in marshal.loads(written.read_bytes()).items()
    }
    later = quietly(hatchio.read_pstats, io.BytesIO(marshal.dumps(stats)))
    change = later.to_graphframe() - before
    assert by_name(change, "time") == {"main": 0, "a": -3, "b": -1, "c": 1, "leaf": 0}
    assert by_name(change, "found in") == {
        "main": "both",
        "a": "both",
        "b": "right",
        "c": "left",
        "leaf": "both",
    }
    assert re.search(r"\+1 s .* c ", change.tree())
    same = hatchio.read(FOLDER / "same-basename-py311.pstats").to_graphframe()
    assert len((same - same).dataframe) == 3 and not (same - same).dataframe.time.any()


def test_ranks():
    profile = hatchio.read_pstats(FOLDER / "rank*")
    frame, table = profile.to_graphframe(), profile.to_pandas()
    assert frame.dataframe.index.names == ["node", "rank"] and len(frame.dataframe) == len(profile)
    assert frame.dataframe.xs(2, level="rank").time.sum() == pytest.approx(
        table[table["rank"] == 2].time.sum()
    )
    merged = hatchio.read(FOLDER / "merged-ranks-py311.pstats").to_graphframe()
    pd.testing.assert_frame_equal(
        *(each.dataframe.reset_index(drop=True) for each in (frame.merge(), merged))
    )
    compute = table[table.name == "compute"].set_index("rank")["time (inc)"]
    uneven = frame.load_imbalance(metric="time (inc)")
    assert by_name(uneven, "time (inc).imbalance")["compute"] == pytest.approx(
        compute.max() / compute.mean()
    )
    assert by_name(uneven, "time (inc).slowest")["compute"] == compute.idxmax()
    assert len(frame.tree(rank=1).splitlines()) < len(frame.tree().splitlines())
    assert len(frame.groupby("rank").graph) == 4
    with pytest.raises(ValueError, match="ranks"):
        merged.load_imbalance()


@pytest.mark.parametrize(
    "path",
    [
        example("mixed.txt"),
        example("nested.dat"),
        DATA / "mprofile/threads.dat",
        DATA / "regions-v1",
        DATA / "per-process",
    ],
    ids=lambda path: path.name,
)
def test_exclusive_values_sum_to_the_inclusive_ones(path):
    whole = hatchio.read(path).to_graphframe()
    for frame in (
        whole.merge(),
        whole.filter(lambda row: row["node"]._hatchet_nid % 3 != 1).merge(),
    ):
        table = frame.dataframe
        assert (table.time >= 0).all()
        for node, metric in itertools.product(frame.graph.traverse(), frame.exc_metrics):
            below = table.loc[list(node.traverse()), metric].sum()
            assert table.loc[node, f"{metric} (inc)"] == pytest.approx(below)


def test_the_hierarchy_of_io():
    trace = hatchio.read(example("mixed.txt"))
    frame, table = trace.to_graphframe(), trace.to_pandas()
    assert names(frame.graph.roots) == ["MPIIO", "POSIX"]
    assert [node.frame["type"] for node in frame.hot_path(threshold=0)] == [
        "module",
        "directory",
        "file",
        "op",
    ]
    for root in frame.graph.roots:
        expected = table[table.module == root.frame["name"]].groupby("rank").length.sum()
        assert frame.dataframe.loc[root, "bytes (inc)"].to_dict() == expected.to_dict()
    change = frame - trace.select(op="read").to_graphframe()
    assert change.dataframe["bytes"].sum() == table[table.op == "write"].length.sum()


def test_a_file_for_each_of_10000_ranks_stays_sparse():
    trace = trace_of(
        *((rank, "write", 8, 0.0, 1.0, f"/out/{rank}") for rank in range(10_000)),
        columns="rank op length start end file",
    )
    assert len(trace.to_graphframe().dataframe) == 4 * 10_000


def test_the_hierarchy_of_memory():
    lines = b"MEM 5.0 1.5\nMEM 9.0 2.5\nMEM 7.0 3.5\nFUNC m.outer 1.0 1.0 4.0 6.0 0\n"
    lines += b"FUNC m.inner 2.0 2.0 3.0 3.0 1\nFUNC m.inner 3.0 3.0 4.5 4.0 1\n"
    table = quietly(hatchio.read, lines).to_graphframe().dataframe
    assert rows(
        table, ["name", "calls", "time", "time (inc)", "growth", "growth (inc)", "peak"]
    ) == [
        ("m.outer", 1, 3, 5, 0.5, 3, 9),
        ("m.inner", 2, 2, 2, 2.5, 2.5, 9),
    ]


def test_modules_are_never_added():
    frame = hatchio.read_dxt(example("sim.darshan")).to_graphframe()
    checkpoint = (
        frame.groupby("file").merge().dataframe.query("file.str.endswith('checkpoint.dat')")
    )
    assert checkpoint["bytes"].tolist() == [48 << 20] * 2
    assert len(frame.filter("name == 'write'").graph.roots) == 3


def test_using_the_dataframe_changes_no_answer():
    frame = hatchio.read_pstats(FOLDER / "rank*").to_graphframe()
    heaviest = frame.dataframe.time.max()
    by_function = frame.filter(lambda row: row["time"] == heaviest)
    by_mask = copy.deepcopy(frame).filter(frame.dataframe.time.sort_values() == heaviest)
    for each in (by_function, by_mask):
        assert rows(each.load_imbalance().dataframe, ["time", "time.imbalance"]) == [(heaviest, 4)]


def test_an_edit_that_moves_a_method_onto_the_line_of_another():
    def version(shift):
        lines = {(5, "run"): 1.0, (10, "run"): 9.0, (20, "main"): 0.0}
        stats = {
            ("a.py", line + shift, name): (1, 1, time, time, {})
            for (line, name), time in lines.items()
        }
        return quietly(hatchio.read, marshal.dumps(stats)).to_graphframe()

    assert (version(5) - version(0)).dataframe.time.tolist() == [0, 0, 0]


def test_a_group_is_named_by_the_keys_that_it_has():
    trace = trace_of((0, "read", 0, 10, 0.0, 1.0), file="/d/f")
    names = trace.to_graphframe().groupby("file").dataframe["name"]
    assert set(names) == {"POSIX", "POSIX, /d/f"}
