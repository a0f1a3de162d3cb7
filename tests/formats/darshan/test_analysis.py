"""The questions that a trace answers, and its findings, on requests that are planted."""

import random

import numpy as np
import pandas as pd
import pytest

import hatchio

from ...support import DATA, example, quietly, rows, shared, trace_of
from ...writers import Record, darshan_log

MIB = 1 << 20
MIXED = hatchio.read_dxt(example("mixed.txt"))
SIM = hatchio.read_dxt(example("sim.darshan"))


@pytest.mark.parametrize("count", [30, 5000, 300_000])
def test_requests_in_any_order_are_grouped_and_sorted(count):
    """Each rank's requests follow each other and overlap by half, but the rows are shuffled."""
    rng = np.random.default_rng(count)
    rank = rng.integers(0, 3, count)
    turn = pd.Series(rank).groupby(rank).cumcount().to_numpy()
    columns = {"rank": rank, "offset": turn * 8, "start": turn - 9.0, "end": turn - 7.0}
    frame = pd.DataFrame(columns).assign(op="read", length=8).iloc[rng.permutation(count)]
    trace, counts = hatchio.IOTrace.from_pandas(frame), np.bincount(rank)
    assert trace.totals(by="rank").busy.tolist() == (counts + 1).tolist()
    assert trace.access(by="rank").consecutive.tolist() == (counts - 1).tolist()


@pytest.mark.parametrize("by", ["file", "rank", "host", "module", ["op", "rank"]])
def test_totals_against_pandas(by):
    keys = list(dict.fromkeys(["module", *([by] if isinstance(by, str) else by)]))
    frame = MIXED.to_pandas()
    expected = frame.groupby(keys, observed=True).length.agg(["size", "sum"]).reset_index()
    assert rows(MIXED.totals(by=by), [*keys, "requests", "bytes"]) == rows(expected)


def test_busy_time_counts_overlaps_once():
    trace = trace_of(
        (0, "read", 0, 10, 5.0, 6.0),
        (0, "read", 0, 10, 0.0, 3.0),
        (1, "read", 0, 10, 1.0, 2.0),
        (1, "read", 0, 20, 2.0, 4.0),
    )
    assert rows(trace.totals(), ["time", "busy", "bandwidth"]) == [(7, 5, 10)]
    assert rows(trace.totals(by="rank", time=(0, 4)), ["rank", "busy"]) == [(0, 3), (1, 3)]


def test_a_class_of_size_includes_its_upper_edge():
    trace = trace_of(*((0, "read", 0, size, 0.0, 1.0) for size in (0, 100, 101, 1024, 2**31)))
    assert rows(trace.sizes(), ["size", "requests", "bytes"]) == [
        ("≤ 100 B", 2, 100),
        ("100 B to 1 KiB", 2, 1125),
        ("> 1 GiB", 1, 2**31),
    ]


def test_bytes_are_spread_over_their_duration():
    trace = trace_of(
        (0, "read", 0, 100, 0.0, 2.5), (7, "write", 0, 8, 4.0, 4.0), (7, "write", 0, 6, 1.0, 2.0)
    )
    heat = trace.heatmap(bins=4)
    assert (heat.index.tolist(), heat.columns.tolist()) == ([0, 7], [0, 1, 2, 3])
    assert heat.to_numpy().tolist() == [[40, 40, 20, 0], [0, 6, 0, 8]]
    assert trace.bandwidth(bins=2).to_dict("list") == {"read": [40, 10], "write": [3, 4]}
    assert trace.heatmap(bins=1, time=(1.5, 2.5)).to_numpy().tolist() == [[40], [3]]


def test_binned_bytes_sum_to_the_total_on_the_jobs_axis():
    for module in ("POSIX", "MPIIO"):
        heat, total = SIM.heatmap(module=module), SIM.select(module=module).columns["length"].sum()
        assert heat.to_numpy().sum() == pytest.approx(total, rel=1e-12) and heat.columns[0] == 0
        assert heat.attrs["bin_seconds"] * 200 == pytest.approx(SIM.job.run_time)
    assert SIM.heatmap().equals(SIM.heatmap(module="POSIX"))
    assert MIXED.ost_load().sum(axis=1).to_dict() == pytest.approx(
        MIXED.osts.groupby("ost").bytes.sum().to_dict()
    )


def test_access_patterns():
    offsets = {0: [0, 10, 20, 30], 1: [0, 50, 100, 150], 2: [70, 5, 400, 33], 3: [-1, -1]}
    requests = [
        (rank, "read", at, 10, float(i), i + 0.5)
        for rank, each in offsets.items()
        for i, at in enumerate(each)
    ]
    table = trace_of(*reversed(requests)).access(by="rank")
    assert rows(table, ["consecutive", "strided", "random", "unknown"]) == [
        (3, 0, 0, 1),
        (0, 3, 0, 1),
        (0, 0, 3, 1),
        (0, 0, 0, 2),
    ]


def test_phases():
    burst = [(0, "write", 0, 4, 0.0, 1.0), (1, "write", 0, 4, 0.25, 2.0)]
    assert rows(trace_of(*burst).phases(), ["start", "end", "slowest_rank"]) == [(0, 2, 1)]
    trace = trace_of(*burst, (0, "read", 0, 9, 50.0, 50.5))
    assert rows(trace.phases(), ["start", "bytes_read", "bytes_written", "slowest_rank"]) == [
        (0, 0, 8, 1),
        (50, 9, 0, 0),
    ]
    assert len(trace.phases(gap=60)) == 1
    assert SIM.phases().requests.tolist() == [32, 8, 8, 8, 300]  # load, three checkpoints, log


def test_what_mpiio_calls_did():
    assert rows(SIM.mpiio(), ["calls", "posix_requests", "amplification", "aggregators"]) == [
        (12, 24, 1.0, (0, 1))
    ]
    assert rows(SIM.mpiio(by="rank"), ["amplification", "aggregator"]) == [
        (2, True),
        (2, True),
        (0, False),
        (0, False),
    ]
    assert SIM.mpiio(by="call", ranks=1).posix_requests.tolist() == [4, 4, 4]
    made, frame = SIM.mpiio(by="request"), SIM.to_pandas()
    assert (
        len(made) == 24
        and (frame.start[made.call].to_numpy() <= frame.start[made.request].to_numpy()).all()
    )


def test_every_question_takes_an_empty_trace():
    for question in (
        "totals",
        "sizes",
        "access",
        "bandwidth",
        "heatmap",
        "ost_load",
        "phases",
        "mpiio",
    ):
        answer = getattr(MIXED, question)(ranks=[])
        assert isinstance(answer, pd.DataFrame) and answer.empty
    assert MIXED.findings(ranks=[]) == []


def job(
    offsets,
    size=MIB,
    op="write",
    slow=lambda rank: 1,
    shared_file=False,
    osts=range(8),
    ranks=8,
    **log,
):
    """Each rank makes a request at each of `offsets(rank)`, in 10 ms."""
    records = []
    for rank in range(ranks):
        step = 0.01 * slow(rank)
        requests = [
            (at, size, i * step, (i + 1) * step, None) for i, at in enumerate(offsets(rank))
        ]
        file = 0 if shared_file else rank
        records.append(
            Record(
                "POSIX",
                file,
                b"/f%d" % file,
                rank,
                b"h",
                *([requests, []] if op == "write" else [[], requests]),
            )
        )
    return quietly(hatchio.read_dxt, darshan_log(records, stripes=(MIB, list(osts)), **log))


def in_a_row(size=MIB, first=0):
    return lambda rank: range(first, first + 200 * size, size)


HEALTHY = {
    "a file each": job(in_a_row()),
    "reading": job(in_a_row(), op="read"),
    "segments": job(
        lambda rank: range(rank * 200 * MIB, (rank + 1) * 200 * MIB, MIB), shared_file=True
    ),
    "strided": job(lambda rank: range(rank * MIB, 1600 * MIB, 8 * MIB), shared_file=True),
    "a little uneven": job(in_a_row(), slow=lambda rank: 1 + rank / 20),
    "large and unaligned": job(in_a_row(64 * MIB, 100), size=64 * MIB),
    "serial": job(in_a_row(), ranks=1, osts=[3]),
    "small but harmless": job(in_a_row(100), size=100, slow=lambda rank: 1e-3),
}
PLANTED = {
    "small requests": (job(in_a_row(4096), size=4096), 1600),
    "misaligned": (job(in_a_row(first=4096)), 1600),
    "random access": (
        job(lambda rank: random.Random(rank).sample(range(0, 10**6 * MIB, MIB), 200)),
        8 * 199,
    ),
    "repeated reads": (job(in_a_row(), op="read", shared_file=True), 1400),
    "straggler": (job(in_a_row(), slow=lambda rank: 4 if rank == 5 else 1), 200),
    "single rank": (job(lambda rank: in_a_row()(0) if rank == 7 else []), 200),
    "overloaded OST": (
        job(lambda rank: range(0, 1600 * MIB, 8 * MIB) if rank else in_a_row()(0)),
        1425,
    ),
    "shared stripes": (
        job(lambda rank: range(rank * MIB // 8, 200 * MIB, MIB), size=MIB // 8, shared_file=True),
        1600,
    ),
    "overlapping writes": (
        job(lambda rank: range(rank * 150 * MIB, (rank * 150 + 200) * MIB, MIB), shared_file=True),
        2 * 7 * 50,
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_trace_has_no_findings(name):
    found = HEALTHY[name].findings()
    assert found == [] and repr(found).startswith("No findings.\nExamined ")


@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_fault_is_found_and_nothing_else(kind):
    trace, requests = PLANTED[kind]
    [finding] = trace.findings()
    assert (finding.kind, len(finding.rows), finding.partial) == (kind, requests, False)
    assert 0.5 < finding.seconds < 6.01 and finding.advice and finding.figures
    assert trace.findings(min_seconds=10) == [] and finding.rows.plot().collections


def test_findings_are_ranked_and_take_thresholds():
    trace = job(in_a_row(4096), size=4096, slow=lambda rank: 3 if rank == 5 else 1)
    found = trace.findings()
    assert [(each.kind, round(each.seconds, 6)) for each in found] == [
        ("small requests", 6),
        ("straggler", 4),
    ]
    assert found[1].figures["rank"] == 5 and trace.findings(small=4096, imbalance=3.5) == []
    bare = hatchio.IOTrace.from_pandas(PLANTED["misaligned"][0].to_pandas())
    assert bare.findings() == [] and bare.findings(stripe_size=MIB)[0].kind == "misaligned"
    assert HEALTHY["a file each"].findings(ranks=[3]) == []  # one rank of a selection is not alone


def test_a_partial_trace_says_so():
    found = job(in_a_row(4096), size=4096, partial=1 << 10).findings()
    assert found[0].partial and "partial" in found._repr_html_()
    assert "partial" in repr(
        quietly(hatchio.read_dxt, DATA / "darshan/partial-3.5.0.darshan").findings()
    )


def test_real_logs():
    """In openpmd every rank reads HDF5's metadata in small pieces. mpi-io-test is sound."""
    kinds = [
        each.kind
        for each in hatchio.read_dxt(shared("data/public/darshan/openpmd.darshan")).findings()
    ]
    assert (
        kinds[0] == "repeated reads"
        and "small requests" not in kinds
        and "overloaded OST" not in kinds
    )
    for path in shared("data/public/darshan").glob("mpi-io-test*"):
        assert quietly(hatchio.read_dxt, path).findings() == []


def kinds(*requests, **constants):
    return {each.kind: round(each.seconds) for each in trace_of(*requests, **constants).findings()}


def writing(rank, count, size, each, first=0.0):
    at = rank << 40
    return [
        (rank, "write", at + i * size, size, first + i * each, first + (i + 1) * each)
        for i in range(count)
    ]


def test_imbalance_however_lopsided():
    assert kinds(
        *writing(0, 1000, MIB, 0.1),
        *(r for rank in range(1, 100) for r in writing(rank, 5, MIB, 0.1)),
    ) == {"straggler": 100}
    assert kinds(*writing(0, 1000, MIB, 0.1), *writing(1, 1, MIB, 0.1)) == {"single rank": 50}
    idle = [r for rank in range(2, 1000) for r in writing(rank, 1, 0, 0.0)]
    assert kinds(*writing(0, 100, MIB, 1.0), *writing(1, 100, MIB, 1.0), *idle) == {
        "single rank": 100
    }


def test_concurrent_requests_share_their_seconds():
    streams = [(0, "read", -1, 100, i / 10, (i + 1) / 10) for i in range(100)] * 16
    assert kinds(*streams) == {"small requests": 10}


def test_jobs_of_different_days_are_not_compared(tmp_path):
    for day in range(3):
        writes = [(i * MIB, MIB, i / 100, (i + 1) / 100, None) for i in range(900 if day else 100)]
        log = darshan_log(
            [Record("POSIX", 1, b"/f", 0, b"h", writes, [])], start=(86400 * (day + 1), 0)
        )
        (tmp_path / f"{day}.darshan").write_bytes(log)
    assert hatchio.read_dxt(tmp_path).findings() == []


def test_two_arrays_in_turn_are_strided():
    trace = trace_of(
        *((0, "read", (i % 2 * 5000 + i // 2) * MIB, MIB, i, i + 1.0) for i in range(1000))
    )
    assert trace.access().strided[0] > 990 and trace.findings() == []


def test_filters_may_be_iterators_and_do_not_change_who_aggregates():
    assert SIM.heatmap(ranks=iter([0, 1])).equals(SIM.heatmap(ranks=[0, 1]))
    assert SIM.mpiio(by="rank", ranks=[0]).aggregator.tolist() == [True]
    table = hatchio.read_dxt(shared("data/public/darshan/openpmd.darshan")).mpiio()
    assert [len(each) for each in table.aggregators] == [40, 40]  # those that move over 1 MiB
