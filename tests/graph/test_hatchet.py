"""The hand-over to hatchet, and the drop-in for its reader. CI runs these with both hatchets."""

import inspect
import operator
import re

import numpy as np
import pandas as pd
import pytest

import hatchio
from hatchio.compat import hatchet as drop_in

from ..programs import profiled
from ..support import DATA, example, profile_of, python, quietly, rows, shared, trace_of

hatchet = pytest.importorskip("hatchet")
FOLDER = DATA / "pstats"


def one_run():
    regions = hatchio.RegionTrace.from_pandas(pd.read_csv(example("regions.csv")))
    memory = hatchio.read(example("mprofile.dat"))
    return regions.to_graphframe(
        io=hatchio.read_dxt(example("sim.darshan")), memory=memory, pids=hatchio.examples.PIDS
    )


FRAMES = {
    "cycle": lambda: hatchio.read(FOLDER / "mutual-falseroot-py311.pstats").to_graphframe(),
    "threads": lambda: quietly(hatchio.read, FOLDER / "threads-py313.pstats").to_graphframe(),
    "missing caller": lambda: hatchio.read(FOLDER / "missing-caller-py311.pstats").to_graphframe(),
    "ranks": lambda: hatchio.read(FOLDER / "rank*").to_graphframe(),
    "io": lambda: hatchio.read(example("mixed.txt")).to_graphframe(),
    "logs": lambda: hatchio.read(DATA / "per-process").to_graphframe(),
    "memory": lambda: hatchio.read(example("nested.dat")).to_graphframe(),
    "regions": one_run,
}


@pytest.mark.parametrize("acyclic", [False, True])
@pytest.mark.parametrize("name", FRAMES)
def test_hatchet_works_on_it(name, acyclic):
    ours = FRAMES[name]()
    theirs = ours.to_hatchet(acyclic=acyclic)
    assert type(theirs) is hatchet.GraphFrame and len(theirs.graph) == len(ours.graph)
    assert [node._hatchet_nid for node in theirs.graph.traverse()] == list(range(len(ours.graph)))
    assert theirs.dataframe["time"].sum() == pytest.approx(ours.dataframe["time"].sum())
    heaviest = ours.dataframe["name"].iloc[np.nanargmax(ours.dataframe["time"])]
    assert heaviest in theirs.tree(expand_name=True) and heaviest in str(theirs.to_literal())
    assert "digraph" in theirs.to_dot()
    kept = theirs.filter(lambda row: row["name"] == heaviest, num_procs=1)
    assert set(kept.dataframe["name"]) == {heaviest}
    assert len(theirs.squash().graph) == len(ours.graph)
    assert (theirs - ours.to_hatchet(acyclic=acyclic)).dataframe["time"].abs().sum() == 0


def test_a_query():
    theirs = hatchio.read(FOLDER / "rank0-py311.pstats").to_graphframe().to_hatchet()
    found = theirs.filter([{"name": "main"}, {"name": "compute"}])
    assert sorted(found.dataframe["name"]) == ["compute", "main"]


def test_the_acyclic_form_survives_depth_and_cycles():
    chain = (
        hatchio.read(shared("data/recorded/pstats/chain3000-py311.pstats"))
        .to_graphframe()
        .to_hatchet(acyclic=True)
    )
    assert len(list(chain.graph.traverse())) == 3000 and len(chain.graph.roots) == 15
    cyclic = hatchio.read(example("work.pstats")).to_graphframe().to_hatchet(acyclic=True)
    assert len(cyclic.to_flamegraph().splitlines()) == 229


def test_too_many_pairs_point_to_the_sum():
    frame = trace_of(
        *((rank, "write", 8, 0.0, 1.0, f"/{rank}") for rank in range(1500)),
        columns="rank op length start end file",
    ).to_graphframe()
    with pytest.raises(ValueError, match="by_rank=False"):
        frame.to_hatchet()
    assert frame.to_hatchet(by_rank=False).dataframe["bytes"].sum() == 8 * 1500


@pytest.mark.parametrize(
    "name",
    [
        "rank0-py311",
        "self-recursion-py311",
        "yappi-py311",
        "profile-module-py311",
        "pyinstrument-py311",
    ],
)
def test_the_drop_in_has_hatchets_values(name):
    path = str(FOLDER / f"{name}.pstats")
    theirs, ours = hatchet.GraphFrame.from_cprofile(path), drop_in.CProfileReader(path).read()
    assert ours.dataframe.dtypes.to_dict() == theirs.dataframe.dtypes.to_dict()
    assert list(ours.dataframe.columns) == list(theirs.dataframe.columns)
    assert sorted(rows(ours.dataframe)) == sorted(rows(theirs.dataframe))
    assert (ours.exc_metrics, ours.inc_metrics) == (theirs.exc_metrics, theirs.inc_metrics)
    if name == "rank0-py311":
        assert ours.tree() == theirs.tree() and ours.graph == theirs.graph


@pytest.mark.parametrize(
    ("name", "functions"),
    [
        ("same-basename-py311", 3),
        ("mutual-noroot-py311", 2),
        ("work-py27", 117),
        ("empty-py311", 0),
        ("sampled-py315", 9),
        ("missing-caller-py311", 2),
        ("nonascii-py311", 8),
    ],
)
def test_the_drop_in_loses_nothing(name, functions):
    frame = drop_in.from_cprofile(FOLDER / f"{name}.pstats")
    assert len(frame.dataframe) == len(list(frame.graph.traverse())) == functions


def test_install(monkeypatch):
    from hatchet.readers import cprofile_reader

    monkeypatch.setattr(
        hatchet.GraphFrame, "from_cprofile", vars(hatchet.GraphFrame)["from_cprofile"]
    )
    monkeypatch.setattr(cprofile_reader, "CProfileReader", cprofile_reader.CProfileReader)
    path = str(FOLDER / "same-basename-py311.pstats")
    assert len(hatchet.GraphFrame.from_cprofile(path).dataframe) == 2
    drop_in.install()
    assert len(hatchet.GraphFrame.from_cprofile(path).dataframe) == 3


JOB = """
    def solve():
        NOW[0] += spend({})

    def write():
        NOW[0] += spend(100)

    def main():
        NOW[0] += spend(10)
        solve()
        write()
"""


def job(milliseconds, lines_above=0, file="/app/job.py"):
    return profiled("\n" * lines_above + JOB.format(milliseconds), file)[0].to_graphframe()


def by_name(frame, column="time"):
    return dict(rows(frame.dataframe, ["name", column]))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
def test_arithmetic_means_what_hatchets_does(name):
    left, right = job(400), job(200)
    sign = getattr(operator, "truediv" if name == "div" else name)
    theirs = getattr(left.to_hatchet(), name)(right.to_hatchet())
    for ours in (getattr(left, name)(right), sign(left, right)):
        for column in ("time", "time (inc)"):
            assert by_name(ours, column) == pytest.approx(by_name(theirs, column))


@pytest.mark.parametrize("function", [np.mean, np.max, np.sum])
def test_dropping_the_ranks_as_hatchet_does(function):
    ours = FRAMES["ranks"]()
    theirs = ours.to_hatchet()
    assert ours.drop_index_levels(function) is theirs.drop_index_levels(function) is None
    assert ours.dataframe.index.names == theirs.dataframe.index.names
    assert by_name(ours) == pytest.approx(by_name(theirs))


def test_copies_and_columns_as_hatchet_has_them():
    for frame in (job(200), job(200).to_hatchet()):
        frame.dataframe["mine"] = 1.0
        shallow, deep = frame.copy(), frame.deepcopy()
        assert shallow.graph is frame.graph and deep.graph is not frame.graph
        assert deep.graph.roots[0] is not frame.graph.roots[0]
        assert deep.dataframe.loc[deep.graph.roots[0], "mine"] == 1
        deep.dataframe["time"] = shallow.dataframe["other"] = 0.0
        assert by_name(frame)["solve"] == pytest.approx(0.2) and "other" not in frame.dataframe
        assert frame.show_metric_columns() == ["time", "time (inc)"]
        text = re.sub(r"\x1b\[[\d;]*m", "", frame.tree(metric_column="time (inc)", precision=2))
        assert re.search(r"0\.31 +main", text)


def test_hatchets_other_names_point_to_it():
    ours = job(200)
    theirs = ours.to_hatchet()
    nodes = ours.graph.roots[0], theirs.graph.roots[0]
    for mine, other in ((ours, theirs), (ours.graph, theirs.graph), nodes):
        for name in dir(other):
            if not name.startswith("_") and not hasattr(mine, name):
                with pytest.raises(AttributeError, match="to_hatchet"):
                    getattr(mine, name)
    with pytest.raises(AttributeError, match=r"no attribute 'nonsense'"):
        ours.nonsense  # noqa: B018


def test_unify_lets_hatchet_compare_runs_whose_lines_and_folders_moved():
    runs = hatchio.unify({"before": job(200), "after": job(400, 1, "/new/job.py")})
    ratio = runs["after"].to_hatchet() / runs["before"].to_hatchet()
    assert by_name(ratio) == pytest.approx({"main": 1, "solve": 2, "write": 1})


def test_hatchets_filter_returns_with_its_default_arguments(tmp_path):
    """In a process of its own, which is ended if it hangs."""
    code = """
        import hatchet, hatchio
        from hatchio.compat.hatchet import install

        if __name__ == "__main__":
            path = hatchio.examples.path("work.pstats")
            install()
            ours = hatchio.read(path).to_graphframe().to_hatchet()
            for frame in (ours, hatchet.GraphFrame.from_cprofile(str(path))):
                print(*frame.filter(lambda row: row["name"] == "main").dataframe["name"])
    """
    assert python(tmp_path, code).stdout.split() == ["main", "main"]


def query_object():
    kind = getattr(hatchet.query, "Query", None) or hatchet.QueryMatcher
    return kind().match(".", lambda row: row["name"] == "main").rel(".", lambda row: row.time > 0.2)


@pytest.mark.parametrize(
    "query",
    [
        [{"name": "main"}, {"name": "so.*"}],
        'MATCH (".", p)->(".", q) WHERE p."name" = "main" AND q."time" > 0.2',
        query_object(),
    ],
)
def test_our_filter_takes_hatchets_queries(query):
    found = job(300).filter(query)
    assert type(found) is hatchio.GraphFrame
    assert by_name(found, "time (inc)") == pytest.approx({"main": 0.41, "solve": 0.3})


def test_a_query_keeps_the_rows_of_every_rank():
    frame = FRAMES["ranks"]()
    found = frame.filter([{"name": "main"}, {"name": "compute"}])
    assert sorted(found.dataframe["name"]) == ["compute"] * 4 + ["main"] * 4


def test_a_query_through_a_cycle_says_what_hatchet_saw():
    frame = profile_of({("main", "a"): 1, ("a", "b"): 1, ("b", "a"): 1, ("main", "c"): 1})
    with pytest.warns(UserWarning, match="acyclic.*are missing. focus"):
        found = frame.to_graphframe().filter([{"name": "a"}, "*"], multi_index_mode="all")
    assert sorted(found.dataframe["name"]) == ["a", "b"]


def test_hatchets_writers_work_on_our_frame():
    frame = job(3000)
    [root] = frame.to_literal()
    assert {each["frame"]["name"] for each in root["children"]} == {"solve", "write"}
    assert "main; solve 3" in frame.to_flamegraph(metric="time")
    if hasattr(hatchet.GraphFrame, "to_json"):
        again = hatchet.GraphFrame.from_json(frame.to_json())
        assert by_name(again) == pytest.approx({"main": 0.01, "solve": 3, "write": 0.1})
        assert len(frame.to_dict()["dataframe"]) == 3
    with pytest.warns(UserWarning, match="acyclic"):
        assert "main" in hatchio.read(example("work.pstats")).to_graphframe().to_flamegraph()


def test_tree_and_filter_take_every_argument_of_hatchets():
    frame = job(200)
    for name, given in (("tree", {}), ("filter", {"filter_obj": lambda row: True})):
        taken = inspect.signature(getattr(hatchet.GraphFrame, name)).parameters.values()
        defaults = {each.name: each.default for each in taken if each.default is not each.empty}
        assert "solve" in str(getattr(frame, name)(**defaults, **given))
