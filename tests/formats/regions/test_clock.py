"""The fit of Darshan's clock: right, or a warning, and never neither."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

import hatchio

from ... import clock_runs as runs
from ...support import DATA, quietly, rows, shared, trace_of
from ...writers import Record, darshan_log, dxt_text

# The region in which the programs of faults/runs use each file.
REGION_OF = {"diag": "put_value", "index": "put_index", "ckpt": "checkpoint", "out": "collective"}
REGION_OF |= {"f0": "write", "f1": "write"}


def recorded(name):
    folder = DATA / name if (DATA / name).exists() else shared(f"faults/runs/{name}")
    return hatchio.read(folder / "trace"), hatchio.read_dxt(folder / "run.darshan")


def placed_rightly(regions, trace):
    """How many requests of the program's own files lie in their regions, and of how many."""
    frame, found = trace.to_pandas(), regions.locate(trace)
    stem = frame.file.astype(str).str.extract(r"([^/.]*)[^/]*$")[0]
    table = np.where(frame.op == "read", "read_table", "setup")
    wanted = stem.map(REGION_OF).where(stem != "table", table)
    names = np.append(regions.to_pandas().name.astype(str), "outside")
    return (names[found] == wanted).sum(), wanted.notna().sum()


@pytest.mark.parametrize(
    ("name", "count"),
    [("traced-before-mpi", 8489), ("traced-after-mpi", 8489), ("one-stray-request", 1000)],
)
def test_every_request_of_a_recorded_run_is_placed(name, count):
    assert placed_rightly(*recorded(name)) == (count, count)


def test_the_offsets_of_a_recorder_that_darshan_did_not_see():
    table = hatchio.RegionTrace.align(*recorded("traced-before-mpi"))
    assert table.offset.tolist() == pytest.approx(
        [-23.291e-3, -23.205e-3, -23.104e-3, -23.605e-3], abs=1e-6
    )
    assert set(table.method) == {"best fit"} and (table.at_risk < 1e-3).all()


@pytest.mark.parametrize("name", ["traced-before-mpi", "traced-after-mpi"])
def test_a_selection_keeps_the_clock_of_its_unfiltered_trace(name):
    regions, trace = recorded(name)
    offsets, some = regions.align(trace).offset, trace.select(files="*/ckpt*")
    assert placed_rightly(regions, some) == (320, 320)
    for part in (some, pickle.loads(pickle.dumps(some)), some[::7].select(ranks=[1, 3])):
        assert regions.align(part).offset.equals(offsets[np.unique(part.columns["rank"])])
    long = regions[regions.to_pandas().name == "compute"]
    assert long.align(trace).offset.equals(offsets) and (long.locate(some) == -1).all()


def test_the_recorders_own_writes_are_set_apart():
    regions, trace = recorded("traced-after-mpi")
    frame = trace.to_pandas()
    own = frame.file.str.endswith(".regions").to_numpy()
    assert own.sum() == 20 and (regions.locate(trace)[own] == -1).all()
    assert trace.totals().requests.sum() == len(frame) - 20
    assert trace.totals(files="*.regions").bytes.sum() == frame.length[own].sum()
    assert trace.heatmap().to_numpy().sum() == pytest.approx(
        frame.length[~own & (frame.module == "POSIX")].sum()
    )
    table = regions.to_graphframe(io=trace).dataframe
    assert table["POSIX requests"].sum() + table["MPIIO requests"].sum() == len(frame) - 20
    legend = hatchio.timeline(regions, trace)[1].get_legend()
    assert "recorder's own" in [text.get_text() for text in legend.get_texts()]


@pytest.mark.parametrize("kind", [runs.phases, runs.tiny_regions, runs.mixed])
@pytest.mark.parametrize("offsets", [(-0.09, 0.09), (-0.9, -0.15)], ids=["usual", "far"])
def test_a_clear_run_is_right_without_a_warning(kind, offsets):
    shares, warned = zip(*(runs.outcome(kind, seed, offsets) for seed in range(8)))
    assert min(shares) > 0.99 and not any(warned)


@pytest.mark.parametrize(
    "kind", [runs.one_burst, runs.periodic, runs.unmarked, runs.outside, runs.background]
)
def test_an_ambiguous_run_is_right_or_warns(kind):
    outcomes = [runs.outcome(kind, seed) for seed in range(8 if kind is runs.background else 24)]
    assert all(share >= 0.99 or warned for share, warned in outcomes)
    assert any(warned for _, warned in outcomes)


def test_the_warning_has_the_share_of_requests_in_doubt():
    regions, trace, truth = runs.made([runs.phases, runs.periodic], 3, [0.01, -0.04])
    ranks = trace.columns["rank"]
    with pytest.warns(hatchio.DataWarning, match="for rank 1\\.") as caught:
        table = regions.align(trace)
    said = float(re.search(r"([0-9.]+)% of the requests", str(caught[0].message))[1])
    assert 0.5 * (ranks == 1).mean() < said / 100 <= (ranks == 1).mean() + 0.005
    assert table.doubt[0] == "" and table.low[1] <= -0.04 <= table.high[1]
    sure = trace.select(ranks=0)
    assert np.array_equal(regions.locate(sure), truth[ranks == 0])


def test_sure_ranks_guide_one_whose_steps_are_all_alike():
    def alike(program):
        for step in range(40):
            program.region("compute", 0.06)
            program.region("write", (3, 1e-4, 0) if 10 < step < 30 else 3.6e-4)

    kinds, offsets = [runs.phases] * 3 + [alike], [-0.071, -0.07, -0.072, -0.073]
    regions, trace, truth = runs.made(kinds, 0, offsets)
    assert np.array_equal(regions.locate(trace), truth)
    assert regions.align(trace).method[3] == "best fit, near the other ranks'"
    with pytest.warns(hatchio.DataWarning, match="several shifts"):
        hatchio.RegionTrace.align(*runs.made([alike], 0, [-0.073])[:2])


def test_a_text_cannot_tell_regions_shorter_than_its_last_digit():
    regions, trace, _ = runs.made([runs.tiny_regions], 0, [0.3])
    writes = [(0, 1, *times, None) for times in rows(trace, ["start", "end"])]
    text = quietly(hatchio.read, dxt_text([Record("POSIX", 1, b"/f", 0, b"h", writes, [])]))
    text.origin = trace.origin
    with pytest.warns(hatchio.DataWarning, match="in doubt"):
        table = regions.align(text)
    assert table.at_risk[0] > 0.5 and table.offset[0] == pytest.approx(0.3, abs=2e-4)


def test_each_of_many_logs_gets_its_own_offset(tmp_path):
    rng = np.random.default_rng(1)
    offsets = rng.uniform(-0.05, 0, 12)
    regions, trace, truth = runs.made([runs.phases] * 12, 1, offsets)
    for rank, part in trace.to_pandas().groupby("rank"):
        writes = [(0, 1, *times, None) for times in rows(part, ["start", "end"])]
        log = darshan_log([Record("POSIX", 1, b"/f", rank, b"h", writes, [])], start=(1000, 0))
        (tmp_path / f"{rank}.darshan").write_bytes(log)
    logs = quietly(hatchio.read_dxt, tmp_path)
    logs.origin = trace.origin
    assert regions.align(logs).offset.tolist() == pytest.approx(offsets, abs=3e-5)
    assert np.array_equal(regions.locate(logs), truth)


def test_odd_traces_are_aligned_or_refused():
    regions, trace, _ = runs.made([runs.phases], 0, [0.01])
    assert len(regions.align(trace[[]])) == 0 and len(regions.locate(trace[[]])) == 0
    nothing = hatchio.RegionTrace.from_pandas(regions.to_pandas()[:0])
    assert (nothing.locate(trace) == -1).all()
    wild = trace_of((0, "read", 0, 1, -1e300, 1e300), (0, "read", 0, 1, 1e18, 1e18))
    with pytest.warns(hatchio.DataWarning, match="no shift puts"):
        regions.locate(wild)
    with pytest.raises(TypeError, match="IOTrace or a DarshanLog"):
        regions.align(pd.DataFrame())
