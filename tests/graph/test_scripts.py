"""What scripts that were written for hatchet ask of a GraphFrame, without hatchet."""

import io
import os
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import hatchio

from ..programs import profiled
from ..support import example, rows

HOOKS = """
    def main(): call(test)
    def call(function): hook(function)
    def hook(function): function()
    def test():
        NOW[0] += spend(1)
        call(body)
    def body(): sleep()
    def sleep(): NOW[0] += spend(100)
"""
POOL = """
import multiprocessing
pool = multiprocessing.get_context("fork").Pool(2)
pool.map(abs, range(4))
pool.close()
pool.join()
"""


def steps():
    """On each of three ranks `step` calls `solve`, which takes ten times as long on rank 2."""
    calls = [(rank, name, 0.0, 10.0 if rank == 2 else 1.0) for rank in range(3) for name in "ab"]
    table = pd.DataFrame(calls, columns=["rank", "name", "start", "end"])
    table["name"] = table["name"].map({"a": "step", "b": "solve"})
    table["end"] += (table["name"] == "step") * 0.5
    return hatchio.RegionTrace.from_pandas(table).to_graphframe()


@pytest.mark.parametrize("threshold", [0, 0.5])
def test_the_hot_path_goes_through_a_chain_that_is_entered_twice(threshold):
    path = profiled(HOOKS)[0].to_graphframe().hot_path(threshold=threshold)
    names = " ".join(node.frame["name"] for node in path)
    assert names == "main call hook test call hook body sleep"


def test_the_columns_of_a_deep_copy_align_with_the_originals():
    mean = steps()
    most = mean.deepcopy()
    mean.drop_index_levels("mean")
    most.drop_index_levels("max")
    mean.dataframe["ratio"] = most.dataframe["time"] / mean.dataframe["time"]
    assert dict(rows(mean.dataframe, ["name", "ratio"])) == {"step": 1, "solve": 2.5}
    assert "2.5" in mean.tree("ratio")
    assert mean.graph.roots[0] != profiled(HOOKS)[0].to_graphframe().graph.roots[0]


def test_imbalance_counts_the_callees():
    uneven = steps().load_imbalance()
    step = uneven.dataframe.set_index("name").loc["step"]
    assert step["time (inc).slowest"] == step["time.slowest"] == 2
    assert step[uneven.default_metric] == pytest.approx(10.5 / 4.5)
    assert step["time.imbalance"] == 1


def test_hatchets_arguments_label_the_tree():
    frame = steps().merge()
    frame.dataframe["loud"] = frame.dataframe["name"].str.upper() + "\x1b"
    columns = {"name_column": "loud", "annotation_column": "calls", "context_column": "type"}
    first, _ = frame.tree("time", render_header=False, expand_name=True, **columns).splitlines()
    assert "STEP" in first and first.endswith("[3]  region") and "\x1b" not in first
    dot = frame.to_dot("time", name="loud", rank=0, thread=0)
    assert r'"SOLVE\\x1b\ntime (inc): 12 s' in dot and not os.path.exists("time")


def test_rank_0_is_all_of_runs_without_ranks():
    runs = hatchio.read(dict.fromkeys("ab", example("nested.dat"))).to_graphframe()
    assert runs.tree(rank=0) == runs.tree()


def test_a_filter_may_keep_the_inclusive_metrics():
    for update, seconds in ((True, 1.5), (False, 13.5)):
        kept = steps().filter(lambda row: row["name"] == "step", True, update)
        assert kept.dataframe["time (inc)"].sum() == seconds


def test_queries_and_writers_say_how_to_install_hatchet(monkeypatch):
    for name in ("hatchet", "hatchet.node", "hatchet.graphframe"):
        monkeypatch.setitem(sys.modules, name, None)
    for ask in (steps().to_literal, lambda: steps().filter([{"name": "step"}, "*"])):
        with pytest.raises(ModuleNotFoundError, match="pip install llnl-hatchet"):
            ask()


def test_tight_bounds_hold_a_flame_graphs_caption():
    ax = hatchio.read(example("work.pstats")).to_graphframe().plot()
    ax.figure.savefig(io.BytesIO(), bbox_inches="tight")
    [caption] = [text for text in ax.texts if text.get_text().startswith("own time")]
    assert caption.get_window_extent().y1 <= ax.figure.get_tightbbox().y1 * ax.figure.dpi + 0.01


def test_the_processes_of_a_pool_are_not_called_ranks(tmp_path):
    (tmp_path / "app.py").write_text(POOL)
    command = [sys.executable, "-m", "hatchio", "run", "--cprofile", "-o", "out", "app.py"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)
    # From Python 3.12 on, cProfile mixes the pool's threads, which is warned of.
    with warnings.catch_warnings(action="ignore", category=hatchio.DataWarning):
        label = hatchio.read_run(tmp_path / "out").to_graphframe(of="profile").plot().get_xlabel()
    assert "summed over 3 processes" in label
