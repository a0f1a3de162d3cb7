"""Findings that name a cause: wasted requests, the layer to blame, and symptoms that are joined."""

import pickle

import pandas as pd
import pytest

import hatchio

from ...counted_jobs import KIB, MIB, in_a_row, log_of, mpiio, posix, requests
from ...support import quietly
from ...writers import Record, dxt_text
from .test_findings import RANKS, a_file_each, kinds, one_file, public, reduced, segments

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_ways = pytest.mark.parametrize("traced", [False, True], ids=["counted", "traced"])


def twice(rank):
    return requests("write", [*range(rank * 100 * MIB, (rank + 1) * 100 * MIB, MIB)] * 2, MIB)


def once(rank):
    return in_a_row("write", MIB, at=rank * 200 * MIB)


def hdf5(written, write_time=2.0, meta_time=0.0):
    data = {"WRITES": 100, "BYTES_WRITTEN": written, "F_WRITE_TIME": write_time}
    return {
        "H5F": [
            {"file": "/shared", "rank": r, "OPENS": 1, "F_META_TIME": meta_time} for r in RANKS
        ],
        "H5D": [{"file": "/shared:/group/x", "rank": r} | data for r in RANKS],
    }


@both_ways
@pytest.mark.parametrize("way", [None, "COLL"])
def test_blocks_that_are_written_twice(way, traced):
    modules = one_file(twice, way)
    for variant in [modules] if traced else [modules, reduced(modules)]:
        [finding] = log_of(variant, traced=traced).findings()
        assert (finding.kind, finding.seconds) == ("repeated writes", pytest.approx(1))
        assert finding.figures["repeated_bytes"] == 800 * MIB
    assert log_of(one_file(once, way), traced=traced).findings() == []


@both_ways
def test_ranks_that_all_write_the_same_blocks_through_mpiio(traced):
    found = log_of(one_file(lambda rank: once(0), "INDEP"), traced=traced).findings()
    assert [each.kind for each in found] == ["repeated writes"]
    assert ("overlapping writes" in found[0].summary) == traced


SIZE = MIB + 100
APPENDS = {
    "opened once": (lambda rank: in_a_row("write", SIZE), 1),
    "after one seek to the end": (lambda rank: in_a_row("write", SIZE, at=12345), 1),
    "opened each time": (lambda rank: requests("write", [0] * 200, SIZE), 200),
    "a seek each time, by clocks that differ": (
        lambda rank: requests("write", range(0, 1600 * SIZE, 8 * SIZE), SIZE, first=rank / 100),
        200,
    ),
}


@both_ways
@pytest.mark.parametrize("name", APPENDS)
def test_no_finding_rests_on_the_offsets_of_appends(name, traced):
    made, opens = APPENDS[name]
    records = [posix("/log", rank, made(rank), OPENS=opens) for rank in RANKS]
    log = log_of({"POSIX": records}, traced=traced)
    assert log.findings() == [] and ("O_APPEND" in log.findings().examined) == traced
    if traced:
        assert log.trace.findings(stripe_size=MIB) == log.findings(time=(1, 2)) == []


@both_ways
def test_a_file_that_is_written_anew_without_an_open_is_not_appended_to(traced):
    log = log_of(a_file_each(lambda rank: twice(0)), traced=traced)
    assert kinds(log.findings()) == {"repeated writes": 1}


@both_ways
def test_strided_writes_of_an_aggregator(traced):
    def job(step):
        made = requests("write", range(0, 800 * step, step), 256)
        calls = [mpiio("/s", r, in_a_row("write", 25 * KIB, 1, each=8), "COLL") for r in RANKS]
        return log_of({"POSIX": [posix("/s", 0, made)], "MPIIO": calls}, traced=traced).findings()

    found = {each.kind: each for each in job(4096)}
    strided = found["strided access"]
    assert (strided.figures["piece"], strided.figures["gap"]) == (256, 3840)
    assert strided.seconds == pytest.approx(8) and "romio_cb_write" not in strided.advice
    assert "small requests" in strided.summary and "small requests" not in found
    assert "strided access" not in kinds(job(256)) and "small requests" in kinds(job(256))


@both_ways
def test_reads_past_the_end(traced):
    def job(empty):
        made = in_a_row("read", MIB, 8) + requests("read", [8 * MIB] * empty, 0, 1e-3, first=1)
        sizes = {"ACCESS1_ACCESS": MIB, "ACCESS1_COUNT": 8, "ACCESS2_COUNT": 0}  # 0 is not listed
        return log_of({"POSIX": [posix("/f", 0, made, **sizes)]}, traced=traced, ranks=1).findings()

    [finding] = job(2000)
    assert (finding.kind, finding.figures["requests"]) == ("empty reads", 2000)
    assert finding.seconds == pytest.approx(2, rel=0.05) and job(1) == []


def test_a_seek_before_each_read_is_named_if_it_costs():
    def job(time):
        return log_of(a_file_each(segments(op="read"), SEEKS=200, F_META_TIME=time)).findings()

    [finding] = job(1.0)
    assert finding.figures["seeks"] == 1600 and "pread" in finding.advice and job(0.001) == []


def test_only_the_block_that_is_read_first_is_written_back():
    made = requests("read", [0], MIB, each=0.04) + in_a_row(
        "write", MIB, 100, first=0.04, each=0.02
    )
    call = in_a_row("write", 100 * MIB, 1, each=2.04)
    modules = {"POSIX": [posix("/f", 0, made)], "MPIIO": [mpiio("/f", 0, call, "INDEP")]}
    log = log_of(modules, traced=True, ranks=1)
    assert kinds(log.findings(min_share=0.01)) == {"read-modify-write": 0.06}
    assert log.findings() == []


@both_ways
def test_hdf5_is_named_for_the_bytes_and_the_time_that_it_adds(traced):
    found = log_of(one_file(twice, "COLL") | hdf5(100 * MIB, meta_time=5), traced=traced).findings()
    assert kinds(found) == {"library time": 5, "repeated writes": 1}
    assert found[0].summary.startswith("HDF5") and found[0].figures["meta_time"] == 40
    assert "HDF5 moves 1.56 GiB for the 800 MiB" in found[1].summary
    assert (
        log_of(one_file(once, "COLL") | hdf5(200 * MIB, 2.1, 0.05), traced=traced).findings() == []
    )


def test_each_layer_answers_for_its_own_part():
    beneath = one_file(once, "COLL")
    assert kinds(log_of(beneath | hdf5(50 * MIB)).findings()) == {"extra bytes": 1.5}
    slow = log_of(beneath | hdf5(200 * MIB, write_time=6))
    assert kinds(slow.findings()) == {"library time": 4} and slow.findings(op="read") == []
    # Time that HDF5 spends in MPI-IO is not its own, whichever of its calls that is in.
    assert log_of(beneath | hdf5(200 * MIB, write_time=0.5, meta_time=1.5)).findings() == []
    variable = {"file": "/shared:t", "rank": -1, "COLL_WRITES": 8, "BYTES_WRITTEN": 800 * MIB}
    [finding] = log_of(beneath | {"PNETCDF_VAR": [variable]}).findings()
    assert finding.summary.startswith("PnetCDF moves 1.56 GiB for the 800 MiB")
    sieved = one_file(segments(4 * MIB, 50, "read"), "INDEP", segments(2 * MIB, 50, "read"))
    [finding] = log_of(sieved).findings()
    assert finding.summary.startswith("MPI-IO moves") and finding.seconds == pytest.approx(0.25)


@both_ways
def test_small_repeated_and_independent_reads_are_one_finding(traced):
    modules = one_file(lambda rank: in_a_row("read", 512), "INDEP")
    [finding] = log_of(modules, traced=traced).findings()
    assert (finding.kind, finding.seconds) == ("repeated reads", pytest.approx(2))
    assert "small requests" in finding.summary and "independent MPI-IO" in finding.summary


@both_ways
def test_faults_of_different_files_stay_apart(traced):
    again = posix("/a", 0, requests("read", [0] * 200, MIB))
    log = log_of(
        {"POSIX": [again, posix("/b", 0, in_a_row("read", 512, first=2))]}, traced=traced, ranks=1
    )
    assert set(kinds(log.findings())) == {"repeated reads", "small requests"}


def test_openpmd_leads_with_its_cause():
    found = public("openpmd")
    assert next(iter(found)) == "repeated reads"
    assert not {"small requests", "independent MPI-IO", "straggler"} & set(found)
    assert "H5Pset_all_coll_metadata_ops" in found["repeated reads"].advice


def test_a_selection_of_reads_remembers_the_writes_between_them():
    def made(rank):
        turns = [(op, turn + i / 2) for turn in range(4) for i, op in enumerate(["write", "read"])]
        return [each for op, first in turns for each in in_a_row(op, MIB, 50, first=first)]

    log = log_of(a_file_each(made), traced=True)
    reads = log.trace.select(op="read")
    assert reads.findings() == pickle.loads(pickle.dumps(reads)).findings() == []
    assert log.trace.select(op="write").findings() == log.select(op="read").findings() == []


@pytest.mark.parametrize(
    ("pieces", "expected"), [(2, {"metadata"}), (40, {"metadata", "small requests"})]
)
def test_small_files_explain_their_few_small_requests(pieces, expected):
    made = in_a_row("write", 512, pieces, each=0.02 / pieces)
    files = [posix(f"/f{n}", 0, made, OPENS=1, F_META_TIME=0.004) for n in range(300)]
    assert {each.kind for each in log_of({"POSIX": files}, ranks=1).findings()} == expected


def test_a_trace_that_was_made_from_a_table_has_findings():
    rows = [(rank, "write", "/f", i * MIB, MIB, i, i + 1) for i in range(20) for rank in (0, 1)]
    table = pd.DataFrame(rows, columns=["rank", "op", "file", "offset", "length", "start", "end"])
    assert "40 POSIX requests" in hatchio.IOTrace.from_pandas(table).findings().examined


def test_repeats_are_doubted_if_the_reader_dropped_what_came_between():
    writes, reads = (
        [(0, MIB, 2 * i + at, 2 * i + at + 0.5, None) for i in range(20)] for at in (0, 1)
    )
    text = dxt_text([Record("POSIX", 1, b"/f", 0, b"host", writes, reads)])
    assert not quietly(hatchio.read_dxt, text).select(op="read").findings()
    found = quietly(hatchio.read_dxt, text, op="read").findings()
    assert found[0].kind == "repeated reads" and "The reader's filters" in found.examined
