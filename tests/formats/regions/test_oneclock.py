"""Regions, I/O and memory together, and the exports of intervals."""

import json
import os
import random
import re
import struct
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import hatchio
from hatchio import tracing
from hatchio.examples import PIDS

from ...support import DATA, example, quietly, rows, trace_of
from ...writers import Record, darshan_log, dxt_text, region_file

REGIONS = hatchio.RegionTrace.from_pandas(pd.read_csv(example("regions.csv")))
TRACE = hatchio.read_dxt(example("sim.darshan"))
EXPECTED = sorted(rows(pd.read_csv(DATA / "one-run/expected.tsv", sep="\t")))
LATE_BY = [3.599e-3, 3.582e-3, 3.455e-3, 3.450e-3]  # from clock readings around every I/O call


def regions_of(*calls, columns="rank name start end"):
    return hatchio.RegionTrace.from_pandas(pd.DataFrame(list(calls), columns=columns.split()))


def attributed(trace, **options):
    found = REGIONS.locate(trace, **options)
    frame = trace.to_pandas().assign(
        region=np.where(found < 0, "none", REGIONS.to_pandas().name[found.clip(0)])
    )
    totals = frame.groupby(["rank", "region", "module", "op"], observed=True).length.agg(
        ["size", "sum"]
    )
    return sorted(rows(totals.reset_index()))


def test_one_run_comes_out_exactly_with_no_offset_given():
    assert attributed(TRACE) == EXPECTED != attributed(TRACE, offset=0)
    table = REGIONS.align(TRACE)
    assert (-table.offset).tolist() == pytest.approx(LATE_BY, abs=4e-5) and not any(table.doubt)
    assert (table.low < -np.array(LATE_BY)).all() and (-np.array(LATE_BY) < table.high).all()
    for offset in (
        -3.2e-3,
        [-each for each in LATE_BY],
        dict(enumerate(table.offset)),
        table.offset,
    ):
        assert attributed(TRACE, offset=offset) == EXPECTED
    with pytest.raises(ValueError, match="rank 1"):
        REGIONS.locate(TRACE, offset={0: 0.0})


@pytest.mark.parametrize("fraction", [0.0057, 0.6])
def test_a_text_has_lost_the_fraction_of_its_start(fraction):
    frame = TRACE.to_pandas()
    frame[["start", "end"]] += TRACE.origin % 1 + 1 - fraction
    records = [
        Record(
            module,
            1,
            b"/f",
            rank,
            b"h",
            *(
                [
                    (*each, None)
                    for each in rows(part[part.op == op], ["offset", "length", "start", "end"])
                ]
                for op in ("write", "read")
            ),
        )
        for (module, rank), part in frame.groupby(["module", "rank"], observed=True)
    ]
    text = quietly(hatchio.read, dxt_text(records, start=int(TRACE.origin) - 1))
    assert attributed(text) == EXPECTED
    assert REGIONS.align(text).offset.tolist() == pytest.approx(
        fraction - np.array(LATE_BY), abs=2e-4
    )


@pytest.mark.parametrize(
    ("calls", "says"),
    [
        ([(0, "ab"[i % 2], 1 + i / 100, 1.004 + i / 100) for i in range(200)], "several shifts"),
        ([(0, "all", 0.0, 9.0)], "all shifts"),
        ([(0, "elsewhere", 50.0, 60.0)], "no shift puts"),
    ],
)
def test_no_clear_best_is_said(calls, says):
    trace = trace_of(*((0, "write", 0, 1, 1.505 + i / 100, 1.507 + i / 100) for i in range(50)))
    with pytest.warns(hatchio.DataWarning, match=f"clearly best: {says}"):
        assert says in regions_of(*calls).align(trace).doubt[0]


def test_the_graphframe_says_which_region_wrote_this():
    frame = REGIONS.to_graphframe(io=TRACE, memory=hatchio.read(example("mprofile.dat")), pids=PIDS)
    table = frame.dataframe.reset_index().set_index(["rank", "name"])
    for rank, region, module, op, requests, size in EXPECTED:
        row = table.loc[rank, region]
        assert (
            row[f"{module} requests"],
            row[f"{module} bytes {op.replace('write', 'written')}"],
        ) == (requests, size)
    assert table["POSIX requests"].sum() + table["MPIIO requests"].sum() == 368
    assert (
        table.loc[0, "step"]["POSIX bytes (inc)"] == 25165824
        and "best fit" in frame.metadata["alignment"]
    )
    growth = table.xs("compute", level="name").peak - table.xs("log", level="name").peak
    assert growth.between(105, 121).all()  # the largest array has 120 MiB
    with pytest.warns(hatchio.DataWarning, match="pids="):
        REGIONS.to_graphframe(memory=hatchio.read(example("mprofile.dat")))


def test_io_outside_every_region_is_shown():
    trace = trace_of(
        (0, "read", 0, 5, 1.0, 1.5), (0, "read", 0, 7, 3.0, 3.5), (8, "read", 0, 9, 1.0, 1.5)
    )
    table = regions_of((0, "a", 0.0, 2.0)).to_graphframe(io=trace, offset=0).dataframe.reset_index()
    assert rows(table, ["name", "rank", "POSIX bytes"]) == [
        ("(outside regions)", 0, 7),
        ("(outside regions)", 8, 9),
        ("a", 0, 5),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_locate_against_brute_force(seed):
    rng = random.Random(seed)
    starts = rng.sample(range(300), 80)
    calls = [
        (rng.randrange(3), "r", float(at), float(at + rng.choice([0, 1, 5, 40]))) for at in starts
    ]
    points = [(rng.randrange(4), "read", 0, 1, at / 2 - 1, at / 2 + 1) for at in range(-5, 700)]
    found = regions_of(*calls).locate(trace_of(*points), offset=2.0)
    for (rank, *_, start, end), row in zip(points, found):
        holding = [
            i
            for i, (its, _, a, b) in enumerate(calls)
            if its == rank and a <= (start + end) / 2 + 2 <= b
        ]
        assert row == max(holding, key=starts.__getitem__, default=-1)


def writes_to(path, origin):
    """The offset, start and end of each write but the last, as docs/region-format.md has them."""
    content, at = path.read_bytes(), 160
    now, wall = struct.unpack_from("<2q", content, 32)
    zero = now - (wall - int(origin) * 10**9)
    offsets, began, ended = [0], [now], []
    while at < len(content):
        names, spans, ends, _, before, _, after = struct.unpack_from("<4I3q", content, at + 24)
        offsets, began, ended = [*offsets, at], [*began, before], [*ended, after]
        at += 64 + names + 32 * spans + 16 * ends
    return [(at, (a - zero) / 1e9, (b - zero) / 1e9) for at, a, b in zip(offsets, began, ended)]


def test_the_recorders_own_writes_give_the_offset_and_its_pid_the_memory(tmp_path):
    tracing.start(tmp_path / "trace")
    with tracing.region("outer"):
        for _ in range(20_000):
            with tracing.region("busy"):
                pass
    tracing.stop()
    regions = hatchio.read(tmp_path / "trace")
    [file] = (tmp_path / "trace").iterdir()
    # A log whose clock is 0.25 s behind, and which saw each write a little within our own readings.
    writes = [
        (int(at), 1, a + 4.75 + 1e-6, b + 4.75 - 1e-6, None)
        for at, a, b in writes_to(file, regions.origin)
    ]
    log = darshan_log(
        [Record("POSIX", 1, file.name.encode(), 0, b"h", writes, [])],
        start=(int(regions.origin) - 5, 0),
    )
    [row] = regions.align(quietly(hatchio.read, log)).itertuples()
    assert row.method == "recorder's writes" and row.offset == pytest.approx(0.25, abs=3e-6)

    outer = regions[[0]]
    moment = regions.origin + (outer.columns["start"][0] + outer.columns["end"][0]) / 2
    lines = f"MEM 1.0 {moment}\nCHLD {os.getpid()} 77.0 {moment}\n"
    assert outer.to_graphframe(
        memory=quietly(hatchio.read, lines.encode())
    ).dataframe.peak.tolist() == [77]


def test_from_pandas_nests_by_time():
    table = pd.read_csv(example("regions.csv")).sample(frac=1, random_state=1)
    regions = hatchio.RegionTrace.from_pandas(table.drop(columns="depth"))
    assert regions.columns["depth"].tolist() == table.depth.tolist()
    assert (regions.columns["start"] + regions.origin).tolist() == table.start.tolist()
    with pytest.raises(ValueError, match="ends before"):
        regions_of((0, "a", 2.0, 1.0))


def test_the_timeline_stacks_and_zooms_together():
    axes = hatchio.timeline(REGIONS, TRACE, hatchio.read(example("mprofile.dat")), pids=PIDS)
    axes[0].set_xlim(1, 2)
    assert [ax.get_xlim() for ax in axes] == [(1, 2)] * 3 and "-3.59 to -3.45 ms" in axes[
        2
    ].get_xlabel()
    end = REGIONS.to_pandas().query("rank == 3 and name == 'checkpoint'").end.iloc[0]
    assert "MPIIO write" in axes[1].format_coord(end - 0.01, 3) and "checkpoint" in axes[
        0
    ].format_coord(end - 0.01, 3.2)
    assert [line.get_label() for line in axes[2].lines[:4]] == [f"rank {rank}" for rank in range(4)]
    assert len(hatchio.timeline(TRACE)) == 1 and REGIONS.plot(ranks=[1]).get_ylabel() == "rank"


OVERLAPPING = regions_of(
    (0, "a", 0.0, 2.0),
    (0, 'q"\n', 1.0, 3.0),
    (0, "NA", 1.5, 1.5),
    (0, "a", 2.0, 2.0),
    (5, "a", 0.0, 1.0),
)
EXPORTED = [
    REGIONS,
    TRACE,
    OVERLAPPING,
    hatchio.read_dxt(DATA / "darshan/threads-dev.darshan"),
    hatchio.read_dxt(DATA / "per-process"),
    TRACE[[]],
]


@pytest.mark.parametrize("result", EXPORTED, ids=range(6))
def test_chrome_trace(result, tmp_path):
    result.to_chrome_trace(tmp_path / "trace.json")
    events = [
        each
        for each in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        if each["ph"] == "X"
    ]
    assert sorted(each["ts"] for each in events) == pytest.approx(
        np.sort(result.columns["start"]) * 1e6, abs=1e-3
    )
    assert sum(each["dur"] for each in events) == pytest.approx(
        (result.columns["end"] - result.columns["start"]).sum() * 1e6, abs=1
    )
    assert len({each["tid"] for each in events}) == len(
        {(each["pid"], each["tid"]) for each in events}
    )
    stacks = {}
    for each in sorted(events, key=lambda each: (each["ts"], -each["dur"])):
        ends = stacks[each["tid"]] = [
            end for end in stacks.get(each["tid"], []) if end > each["ts"] + 1e-4
        ]
        assert all(each["ts"] + each["dur"] <= end + 1e-4 for end in ends)
        ends.append(each["ts"] + each["dur"])
    if "length" in result.columns:
        assert sum(each["args"]["length"] for each in events) == result.columns["length"].sum()


@pytest.mark.parametrize("result", EXPORTED, ids=range(6))
def test_pipit_csv(result, tmp_path):
    result.to_pipit(tmp_path / "trace.csv")
    table = pd.read_csv(tmp_path / "trace.csv", skipinitialspace=True)
    assert list(table.columns)[:5] == ["Timestamp (ns)", "Event Type", "Name", "Process", "Thread"]
    assert (
        Counter(table["Event Type"]) == Counter(["Enter", "Leave"] * len(result))
        and table.Name.notna().all()
    )
    lasted = []
    for _, events in table.groupby(["Process", "Thread"]):
        assert (events["Timestamp (ns)"].diff().dropna() > 0).all()
        stack = []
        for time, kind, name in rows(events, table.columns[:3].tolist()):
            if kind == "Enter":
                stack.append((name, time))
            else:
                assert stack[-1][0] == name
                lasted.append(time - stack.pop()[1])
    assert sorted(lasted) == pytest.approx(
        np.sort(result.columns["end"] - result.columns["start"]) * 1e9, abs=5
    )


def test_a_short_child_does_not_hide_the_region_that_does_the_io():
    table = pd.read_csv(example("regions.csv"))
    barriers = table[table.name == "checkpoint"].assign(name="MPI_Barrier", depth=2)
    regions = hatchio.RegionTrace.from_pandas(
        pd.concat([table, barriers.assign(end=barriers.start + 1e-6)])
    )
    assert (-regions.align(TRACE).offset).tolist() == pytest.approx(LATE_BY, abs=4e-5)
    one = TRACE.select(ranks=[2])
    assert np.array_equal(REGIONS.locate(one, offset=REGIONS.align(one)), REGIONS.locate(one))


def test_the_launchers_memory_is_not_a_ranks():
    with pytest.warns(hatchio.DataWarning, match="pids="):
        REGIONS[REGIONS.columns["rank"] == 2].to_graphframe(
            memory=hatchio.read(example("mprofile.dat"))
        )


def test_filters_hold_for_the_regions_and_their_requests():
    regions = regions_of(*((rank, *call) for rank in (0, 1) for call in [("a", 0, 2), ("b", 3, 5)]))
    spans = [(1.0, 1.1), (1.9, 2.0), (3.5, 3.6), (4.5, 4.6)]
    trace = trace_of(*((rank, "read", 0, 1, *span) for rank in (0, 1) for span in spans))
    trace.origin = regions.origin
    wanted = {"rank": 1, "time": (2.0, 4.0)}
    assert rows(regions.select(rank=1, time=(2.5, 4)), ["rank", "name"]) == [(1, "b")]
    assert regions.locate(trace, offset=0, **wanted).tolist() == [-1] * 6 + [3, -1]
    assert regions.align(trace, offset=0, **wanted).index.tolist() == [1]
    table = regions.to_graphframe(io=trace, offset=0, **wanted).dataframe.reset_index()
    assert rows(table, ["rank", "name", "POSIX requests"]) == [(1, "a", 0), (1, "b", 1)]
    for ask in (regions.select, regions.plot, lambda **given: regions.align(trace, **given)):
        with pytest.raises(ValueError, match="there is no rank 2"):
            ask(rank=2)


def test_the_timeline_draws_the_wanted_ranks():
    memory = hatchio.read(example("mprofile.dat"))
    regions, io, curves = hatchio.timeline(REGIONS, TRACE, memory, pids=PIDS, rank=2, time=(1, 2))
    end = REGIONS.to_pandas().query("rank == 3 and name == 'checkpoint'").end.iloc[0]
    assert io.get_xlim() == (1, 2) and "checkpoint" not in regions.format_coord(end - 0.01, 3.2)
    assert [line.get_label() for line in curves.lines if line.get_label()[0] == "r"] == ["rank 2"]
    with pytest.raises(ValueError, match="there is no rank 9"):
        hatchio.timeline(REGIONS, TRACE, rank=9)


def test_the_log_of_a_child_is_not_shifted_into_its_parents_region(tmp_path):
    (tmp_path / "rank0.regions").write_bytes(region_file(0, 100, 2.0, 2.01, ranks=1))
    for pid, start in ((100, 2.0), (101, 1.95)):
        text = dxt_text(
            [Record("POSIX", pid, b"/f", 0, b"h", [(0, pid, start, start + 0.01, None)], [])]
        )
        (tmp_path / f"{pid}.txt").write_bytes(re.sub(rb"jobid: \d+", b"jobid: %d" % pid, text))
    regions, trace = hatchio.read(tmp_path / "rank0.regions"), hatchio.read(tmp_path / "*.txt")
    assert (quietly(regions.locate, trace) >= 0).tolist() == [True, False]
