"""The hand-over to hatchet, and the drop-in for its reader. CI runs these with both hatchets."""

import numpy as np
import pandas as pd
import pytest

import hatchio
from hatchio.compat import hatchet as drop_in

from .support import DATA, example, quietly, rows, shared, trace_of

hatchet = pytest.importorskip("hatchet")
FOLDER = DATA / "pstats"


def one_run():
    regions = hatchio.RegionTrace.from_pandas(pd.read_csv(example("regions.csv")))
    memory = hatchio.read(example("mprofile.dat"))
    return regions.to_graphframe(
        io=hatchio.read(example("sim.darshan")), memory=memory, pids=hatchio.examples.PIDS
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
