"""The findings of a whole log, on jobs whose faults are planted."""

import io
import pickle
import random

import pytest

import hatchio

from ...counted_jobs import (
    KIB,
    MIB,
    in_a_row,
    log_bytes,
    log_of,
    lustre,
    merged,
    mpiio,
    posix,
    requests,
)
from ...support import DATA, quietly, shared, shared_files, trace_of

RANKS = range(8)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def a_file_each(made, **more):
    return {"POSIX": [posix(f"/f{rank}", rank, made(rank), **more) for rank in RANKS]}


def one_file(made, way=None, calls=None):
    modules = {"POSIX": [posix("/shared", rank, made(rank)) for rank in RANKS]}
    if way:
        modules["MPIIO"] = [mpiio("/shared", rank, (calls or made)(rank), way) for rank in RANKS]
    return modules


def reduced(modules):
    return {name: [merged(records)] for name, records in modules.items()}


def segments(size=MIB, count=200, op="write", each=lambda rank: 0.01):
    return lambda rank: in_a_row(op, size, count, at=rank << 28, each=each(rank))


def shuffled(rank):
    return requests("write", random.Random(rank).sample(range(0, 10**6 * MIB, MIB), 200), MIB)


def sieved(rank):
    """Each call's block of 4 MiB is read in 10 ms, and written back in 10 ms."""
    return [
        (op, (rank * 50 + i) * 4 * MIB, 4 * MIB, i / 50 + delay, i / 50 + delay + 0.01)
        for i in range(50)
        for op, delay in (("READ", 0.0), ("WRITE", 0.01))
    ]


def sieving_calls(rank):
    return in_a_row("write", 2 * MIB, 50, at=rank * 200 * MIB, each=0.02)


def aggregated(rank):
    return segments(4 * MIB, 50)(rank) if rank % 4 == 0 else []


def stdio(calls, moved, time, **more):
    counters = {"WRITES": calls, "BYTES_WRITTEN": moved, "F_WRITE_TIME": time, "OPENS": 1}
    return {"STDIO": [{"file": f"/log{rank}", "rank": rank} | counters | more for rank in RANKS]}


def kinds(found):
    return {each.kind: round(each.seconds, 2) for each in found}


SOUND = a_file_each(segments())
SIEVING = one_file(sieved, "COLL", sieving_calls)
HEALTHY = {
    "a file each": SOUND,
    "segments": one_file(segments()),
    "large independent calls": one_file(segments(), "INDEP"),
    "two aggregators": one_file(aggregated, "COLL", segments(MIB, 50)),
    "small calls that are collective": one_file(aggregated, "COLL", segments(32 * KIB, 1600)),
    "requests of just 64 KiB": a_file_each(segments(64 * KIB)),
    "a few headers among large requests": a_file_each(
        lambda rank: in_a_row("write", 100, 20, each=1e-4) + in_a_row("write", MIB, at=MIB, first=1)
    ),
    "large and unaligned": a_file_each(lambda rank: in_a_row("write", 64 * MIB, at=100)),
    "strided": a_file_each(lambda rank: requests("read", range(0, 1600 * MIB, 8 * MIB), MIB)),
    "two arrays in turn": a_file_each(
        lambda rank: requests("read", [(i % 2 * 5000 + i // 2) * MIB for i in range(200)], MIB)
    ),
    "backward": a_file_each(lambda rank: requests("read", range(200 * MIB, 0, -MIB), MIB)),
    "written and read back": one_file(
        lambda rank: segments()(rank) + in_a_row("read", MIB, at=rank << 28, first=2), "COLL"
    ),
    "a little uneven": one_file(segments(each=lambda rank: 0.01 + rank / 2000)),
    "many quick opens": a_file_each(segments(), OPENS=1000, F_META_TIME=0.01),
    "a log through STDIO": SOUND | stdio(5000, MIB, 0.01),
    "a stripe for each rank's file": SOUND | {"LUSTRE": [lustre(f"/f{r}", 1) for r in RANKS]},
    "wide stripes": one_file(segments()) | {"LUSTRE": [lustre("/shared", 8)]},
    "a layout that grows": one_file(segments())
    | {"LUSTRE": [lustre("/shared", 1, 8, grows_at=64 * MIB)]},
}
# The modules, and the seconds that the fault costs one process.
OF_REQUESTS = {
    "small requests": (a_file_each(segments(4 * KIB)), 2),
    "misaligned": (
        a_file_each(lambda rank: in_a_row("write", MIB, at=4096))
        | {"LUSTRE": [lustre(f"/f{rank}", 8) for rank in RANKS]},
        1,
    ),
    "random access": (a_file_each(shuffled), 2),
    "repeated reads": (
        a_file_each(lambda rank: requests("read", [*range(0, 50 * MIB, MIB)] * 4, MIB)),
        1.5,
    ),
    "read-modify-write": (SIEVING, 1),
    "straggler": (a_file_each(segments(each=lambda rank: 0.04 if rank == 5 else 0.01)), 6),
    "single rank": (a_file_each(lambda rank: segments()(0) if rank == 7 else []), 1.75),
}
OF_COUNTERS = {
    "metadata": (a_file_each(segments(), OPENS=5000, F_META_TIME=3.0), 3),
    "STDIO": (SOUND | stdio(10**6, 80 * MIB, 4.0), 4),
    "independent MPI-IO": (one_file(segments(128 * KIB), "INDEP"), 2),
    "imbalanced file": (one_file(segments(each=lambda rank: 0.04 if rank == 5 else 0.01)), 6),
    "one stripe": (one_file(segments()) | {"LUSTRE": [lustre("/shared", 1)]}, 1.75),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_job_has_no_findings(name):
    modules = HEALTHY[name]
    assert log_of(modules).findings() == []
    if modules["POSIX"][0]["file"] == "/shared":
        assert log_of(modules | reduced({"POSIX": modules["POSIX"]})).findings() == []


@pytest.mark.parametrize("traced", [False, True], ids=["counted", "traced"])
@pytest.mark.parametrize("kind", OF_REQUESTS)
def test_counters_and_trace_find_the_same_fault_once(kind, traced):
    modules, seconds = OF_REQUESTS[kind]
    [finding] = log_of(modules, traced=traced).findings()
    assert (finding.kind, finding.partial) == (kind, False)
    assert finding.seconds == pytest.approx(seconds, rel=0.05)
    assert type(finding.rows) is (hatchio.IOTrace if traced else hatchio.DarshanLog)
    assert len(finding.rows) and finding.advice and finding.figures


@pytest.mark.parametrize("kind", OF_COUNTERS)
def test_a_fault_that_only_the_counters_show(kind):
    modules, seconds = OF_COUNTERS[kind]
    variants = [modules]
    if modules["POSIX"][0]["file"] == "/shared":
        variants.append(modules | reduced({k: v for k, v in modules.items() if k != "LUSTRE"}))
    for variant in variants:
        log = log_of(variant)
        [finding] = log.findings()
        assert (finding.kind, finding.seconds) == (kind, pytest.approx(seconds, rel=0.01))
        assert log.findings(min_seconds=9) == []


def test_the_evidence_is_the_guilty_files():
    modules = {"POSIX": [*SOUND["POSIX"], posix("/conf", 3, [], OPENS=9000, F_META_TIME=2.5)]}
    [finding] = log_of(modules).findings()
    assert finding.rows.to_pandas()["file"].tolist() == ["/conf"] and "/conf" in finding.summary
    assert finding.figures["opens"] == 9000 and "once" in finding.advice


def test_one_cause_is_named_once():
    uneven, striped = OF_COUNTERS["imbalanced file"][0], OF_COUNTERS["one stripe"][0]
    assert kinds(log_of(uneven, traced=True).findings()) == {"straggler": 6}
    log = log_of(striped, traced=True)
    assert [each.kind for each in log.trace.findings()] == ["overloaded OST"]
    assert [each.kind for each in log.findings()] == ["one stripe"]


def test_findings_of_both_sources_are_ranked_together():
    modules = a_file_each(segments(4 * KIB), OPENS=5000, F_META_TIME=3.0) | stdio(10**6, MIB, 1.0)
    found = log_of(modules, traced=True).findings()
    assert list(kinds(found).items()) == [("metadata", 3), ("small requests", 2), ("STDIO", 1)]
    assert found.coverage == pytest.approx(2 / 6) and "covers 33% of the I/O time" in repr(found)
    loaded = pickle.loads(pickle.dumps(found))
    assert repr(loaded) == repr(found) and loaded.coverage == found.coverage
    assert [len(each.rows) for each in loaded] == [8, 1600, 8]


def test_the_counters_judge_what_a_partial_trace_lost():
    modules = OF_REQUESTS["small requests"][0]
    log = log_of(modules, traced=True, most=20, partial=["DXT_POSIX"])
    found = log.findings()
    assert kinds(found) == {"small requests": 2} and found[0].figures["requests"] == 1600
    assert found.partial and not found[0].partial and found.coverage == pytest.approx(0.1)
    assert log_of(modules, partial=["POSIX"]).findings()[0].partial


def test_nothing_found_says_what_was_examined():
    counted, traced = (repr(log_of(SOUND, traced=each).findings()) for each in (False, True))
    for text in (counted, traced):
        assert text.startswith("No findings.") and "8 files (POSIX), with 16 s of I/O" in text
    assert "No trace" in counted and "1,600 POSIX requests" in traced and "covers 100%" in traced
    alone = log_of(SOUND, traced=True).trace.findings()
    assert "cannot see metadata" in alone.examined and "STDIO" in alone._repr_html_()
    assert alone.coverage is None and "no records" in repr(log_of({}).findings())


def test_the_slowest_rank_of_a_shared_record_is_not_blamed_for_the_others():
    records = [posix("/s", rank, segments()(rank), OPENS=500, F_META_TIME=1.0) for rank in RANKS]
    assert kinds(log_of({"POSIX": [merged(records)]}).findings()) == {"metadata": 1}


def test_threads_cannot_cost_more_than_the_run():
    log = log_of({"POSIX": [posix("/pipe", 0, [], OPENS=16, F_META_TIME=150.0)]}, ranks=1)
    [finding] = log.findings()
    assert finding.seconds == 10 and "wait" in finding.advice


def test_a_call_that_falls_apart_is_worth_making_collective():
    calls = segments(4 * MIB, 25, each=lambda rank: 0.32)
    modules = one_file(segments(128 * KIB, 800), "INDEP", calls)
    assert kinds(log_of(modules).findings()) == {"independent MPI-IO": 8}
    alone = {"POSIX": modules["POSIX"][:1], "MPIIO": [mpiio("/shared", 0, calls(0) * 8, "INDEP")]}
    assert log_of(alone, ranks=1).findings() == []


def test_blocks_that_are_written_back_are_no_overlap():
    modules = one_file(lambda rank: sieved(0), "INDEP", sieving_calls)
    assert kinds(log_of(modules, traced=True).findings()) == {"read-modify-write": 1}


def test_read_modify_write_from_a_trace_alone():
    trace = log_of(SIEVING, traced=True).trace
    [finding] = trace.findings()
    assert (finding.kind, finding.figures["bytes"]) == ("read-modify-write", 1600 * MIB)
    assert finding.rows.to_pandas().op.unique().tolist() == ["read"]
    assert len(trace.findings(ranks=[2], op="read", module="POSIX")[0].rows) == 50
    assert log_of(HEALTHY["written and read back"], traced=True).trace.findings() == []


@pytest.mark.parametrize("traced", [False, True], ids=["counted", "traced"])
def test_advice_fits_the_job(traced):
    def advice(modules, **options):
        found = log_of(modules, traced=traced, **options).findings()
        return next(each.advice for each in found if each.kind == "small requests")

    small = segments(4 * KIB)
    assert "collective MPI-IO" in advice(one_file(small))
    assert "MPI" not in advice({"POSIX": [posix("/f", 0, small(0))]}, ranks=1)
    assert "MPI" not in advice(a_file_each(small))
    already = advice(one_file(small, "COLL"))
    assert "collective" not in already and "romio_cb_write" in already


def test_a_trace_alone_does_not_ask_for_what_may_be_collective_already():
    found = log_of(one_file(segments(4 * KIB), "COLL"), traced=True).trace.findings()
    assert found and not any("collective" in each.advice for each in found)


def test_many_logs_are_judged_each_by_what_it_has(tmp_path):
    (tmp_path / "a.darshan").write_bytes(log_bytes(SOUND, traced=True))
    small = log_bytes(OF_REQUESTS["small requests"][0], start=1_800_000_000, job_id=43)
    (tmp_path / "b.darshan").write_bytes(small)
    found = hatchio.read_darshan(tmp_path).findings()
    assert kinds(found) == {"small requests": 2} and found.coverage == pytest.approx(0.5)
    assert found[0].summary.endswith("b.darshan.")


def test_filters():
    log = log_of(OF_REQUESTS["straggler"][0] | stdio(10**6, MIB, 4.0), run_time=20)
    assert kinds(log.findings()) == {"straggler": 6, "STDIO": 4}
    assert kinds(log.findings(module="POSIX")) == {"straggler": 6}
    assert kinds(log.findings(files="/log*")) == {"STDIO": 4}
    assert log.findings(ranks=[5], module="POSIX") == log.findings(files="/absent") == []


@pytest.mark.parametrize("traced", [False, True], ids=["counted", "traced"])
def test_a_choice_of_op_keeps_the_faults_of_that_op(traced):
    def made(rank):
        return in_a_row("write", 4 * KIB) + in_a_row("read", MIB, 400, at=MIB, first=2)

    log = log_of(a_file_each(made, OPENS=5000, F_META_TIME=3.0), traced=traced)
    assert kinds(log.findings()) == {"metadata": 3, "small requests": 2}
    assert kinds(log.findings(op="write")) == {"small requests": 2}
    assert kinds(log.findings(op="metadata")) == {"metadata": 3}
    assert kinds(log.select(op="metadata").findings()) == {"metadata": 3}
    found = log.findings(op="read")
    assert found == [] and "choice of op" in found.examined
    assert "choice of op" not in log.findings().examined


def test_a_shared_record_does_not_blame_one_op_for_the_other():
    def made(rank):
        writes = segments(each=lambda rank: 0.03 if rank == 5 else 0.01)(rank)
        return writes + in_a_row("read", MIB, at=rank << 28, first=6)

    log = log_of(reduced(one_file(made)))
    assert kinds(log.findings()) == {"imbalanced file": 4} and log.findings(op="read") == []


def test_independent_writes_are_not_counted_among_reads():
    def made(rank):
        return segments(128 * KIB)(rank) + segments(128 * KIB, 150, op="read")(rank)

    [finding] = log_of(one_file(made, "INDEP")).findings(op="read")
    assert (finding.kind, finding.seconds) == ("independent MPI-IO", pytest.approx(1.5))
    assert (finding.figures["reads"], finding.figures["writes"]) == (1200, 0)


@pytest.mark.parametrize("traced", [False, True], ids=["counted", "traced"])
def test_reading_new_bytes_is_no_repeat_when_the_writes_are_filtered_out(traced):
    def made(rank):
        return [
            request
            for turn in range(4)
            for op, first in (("write", turn), ("read", turn + 0.5))
            for request in in_a_row(op, MIB, 50, first=first)
        ]

    log = log_of(a_file_each(made), traced=traced)
    assert log.findings() == log.findings(op="read") == []


def test_a_span_of_time_is_judged_by_the_trace_or_said_to_be_uncut():
    times = {"F_OPEN_START_TIMESTAMP": 0.001, "F_CLOSE_END_TIMESTAMP": 2.0}
    modules = a_file_each(segments(4 * KIB), **times)
    found = log_of(modules, traced=True).findings(time=(0, 0.995))
    assert kinds(found) == {"small requests": 1} and "cannot be cut by time" in found.examined
    with pytest.warns(hatchio.DataWarning, match="cut by time"):
        found = log_of(modules).findings(time=(0, 0.995))
    assert kinds(found) == {"small requests": 2} and "files in use then" in found.examined


@pytest.mark.parametrize("filters", [{"ranks": [-1, 2]}, {"op": ["read", "metadata"]}])
def test_filters_that_only_a_log_takes_hold_for_its_trace(filters):
    assert kinds(log_of(SIEVING, traced=True).findings(**filters)) == {"read-modify-write": 1}


def test_a_choice_of_ranks_says_what_it_leaves_out():
    log = log_of(OF_COUNTERS["imbalanced file"][0])
    assert "imbalanced files were not judged" in log.findings(ranks=[4, 5]).examined
    assert "not judged" not in log.findings().examined


def test_the_evidence_has_the_layouts_of_its_files():
    modules = {
        "POSIX": one_file(segments())["POSIX"] + SOUND["POSIX"],
        "LUSTRE": [lustre("/shared", 1), lustre("/f0", 4)],
    }
    log = log_of(modules)
    for [finding] in (log.findings(module="POSIX"), pickle.loads(pickle.dumps(log.findings()))):
        layouts = finding.rows.counters["LUSTRE"]
        assert (finding.kind, layouts["file"].tolist()) == ("one stripe", ["/shared"])


def test_a_file_gets_its_true_share():
    writes = [(0, "write", i * i, 1, i, i + 1.0, f"/f{min(i % 10, 6)}") for i in range(1000)]
    [finding] = trace_of(*writes, columns="rank op offset length start end file").findings()
    assert "in 7 files; /f6 has 400 of them and 40% of their cost" in finding.summary


def test_an_mpiio_offset_proves_no_extent():
    found = hatchio.read(shared("faults/darshan/file-views.txt")).findings(stripe_size=MIB)
    assert found == [] and "no extent" in found.examined


def test_an_unknown_ost_is_no_server():
    assert quietly(hatchio.read, shared("faults/darshan/unknown-ost.txt")).findings() == []


def test_opens_and_stdio():
    path = shared("faults/darshan/opens-and-stdio.darshan")
    found = hatchio.read_darshan(path).findings()
    metadata, streams = found
    assert (metadata.kind, metadata.figures["opens"]) == ("metadata", 240_040)
    assert (streams.kind, streams.figures["requests"]) == ("STDIO", 400_000)
    assert [each.figures["time"] for each in found] == pytest.approx([1.64, 1.32], abs=0.01)
    assert found.coverage < 0.01 and hatchio.read_dxt(path).findings() == []


def test_a_full_posix_module_makes_the_findings_partial():
    path = shared("faults/darshan/posix-full.darshan")
    assert quietly(hatchio.read_darshan, path).findings().partial
    assert quietly(hatchio.read_dxt, path).findings().partial


def public(name):
    found = quietly(hatchio.read_darshan, shared(f"data/public/darshan/{name}.darshan")).findings()
    return {each.kind: each for each in found}


def test_public_logs():
    assert public("partial_data_dxt")["small requests"].figures["requests"] == 10**6
    assert list(public("imbalanced-io")) == ["one stripe", "imbalanced file", "STDIO"]
    assert list(public("e3sm_io_heatmap_only")) == ["read-modify-write"]
    assert "2,549 of them" in public("nonmpi_dxt_anonymized")["small requests"].summary
    assert not any("MPI" in each.advice for each in public("nonmpi_dxt_anonymized").values())
    openpmd = public("openpmd")
    figures = openpmd["read-modify-write"].figures
    assert (figures["requests"], round(figures["bytes"] / 2**30, 1)) == (40, 1.2)
    assert "collective" not in openpmd["shared stripes"].advice


@pytest.mark.parametrize("path", shared_files("public/darshan/mpi-io-test*"))
def test_a_sound_benchmark_has_no_findings(path):
    assert quietly(hatchio.read_darshan, path).findings() == []


def test_odd_counters_give_an_answer():
    rng = random.Random(1)
    odd = [-1, 0, 1, 2**62, -(2**62)]
    for _ in range(40):
        modules = reduced(SIEVING) | stdio(1000, MIB, 1.0) | {"LUSTRE": [lustre("/shared", 1)]}
        for record in (modules["POSIX"][0], modules["MPIIO"][0], modules["STDIO"][0]):
            for name in rng.sample([name for name in record if name.isupper()], 3):
                floats = [float("nan"), float("inf"), 1e300] if name.startswith("F_") else []
                record[name] = rng.choice(odd + floats)
        found = log_of(modules, ranks=rng.choice([0, 8, 2**40])).findings()
        assert repr(found) and all(0 < each.seconds <= 10 for each in found)
    assert repr(quietly(hatchio.read_darshan, DATA / "darshan/edge-dev.darshan").findings())


def test_syncs_cost_what_the_trace_lacks_of_the_writing():
    modules = a_file_each(segments(), FSYNCS=20, F_WRITE_TIME=5.0)
    found = log_of(modules, traced=True).findings()
    assert kinds(found) == {"fsync": 3} and "60% is fsync" in found.examined
    assert kinds(log_of(a_file_each(segments(), FSYNCS=200)).findings()) == {"fsync": 2}
    once = a_file_each(segments(), FSYNCS=1, F_WRITE_TIME=2.5)
    assert log_of(once).findings() == log_of(once, traced=True).findings() == []


def test_waiting_inside_mpiio_is_told():
    found = log_of(one_file(segments(), "COLL", segments(each=lambda rank: 0.04))).findings()
    assert found == [] and "48 s more inside MPI-IO, waiting" in found.examined
    assert "waiting" not in log_of(one_file(segments(), "COLL")).findings().examined


def test_one_stripe_shows_in_mpiio_where_posix_lost_the_file():
    modules = one_file(lambda rank: [], "COLL", segments()) | {"LUSTRE": [lustre("/shared", 1)]}
    modules["POSIX"] += SOUND["POSIX"]
    assert kinds(log_of(modules, partial=["POSIX"]).findings()) == {"one stripe": 1.75}


@pytest.mark.parametrize(
    ("counters", "words"),
    [({}, "setvbuf"), ({"FLUSHES": 10**6}, "Flush less")],
)
def test_advice_on_stdio_follows_its_counters(counters, words):
    [finding] = log_of(stdio(10**6, 80 * MIB, 4.0, **counters)).findings()
    assert words in finding.advice


def test_a_straggler_of_one_job_does_not_hide_the_file_of_another():
    logs = [
        io.BytesIO(log_bytes(OF_COUNTERS["imbalanced file"][0])),
        io.BytesIO(
            log_bytes(
                a_file_each(segments(each=lambda r: 0.03 if r == 5 else 0.01)),
                traced=True,
                job_id=2,
            )
        ),
    ]
    assert kinds(quietly(hatchio.read_darshan, logs).findings())["imbalanced file"] == 6
