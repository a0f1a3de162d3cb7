"""Answers about several logs, or about a part of one: what they keep apart, and leave out."""

import io

import pytest

import hatchio

from ...counted_jobs import MIB, in_a_row, log_bytes, log_of, posix


def job(blocks, **options):
    records = [posix("/f", 0, in_a_row("write", MIB, blocks))]
    return io.BytesIO(log_bytes({"POSIX": records}, **options))


@pytest.mark.parametrize("reader", [hatchio.read_darshan, hatchio.read_dxt])
def test_labelled_runs_are_not_added_up(reader):
    runs = reader({"old": job(30, traced=True), "new": job(20, traced=True, job_id=2)})
    totals = runs.totals(by="module")
    assert dict(zip(totals["source"], totals["bytes"])) == {"old": 30 * MIB, "new": 20 * MIB}
    assert runs.sizes()["requests"].tolist() == [30, 20]
    assert "30 MiB" in repr(runs) and "50 MiB" not in repr(runs)
    assert runs.plot(kind="sizes").get_xlabel().endswith("all runs together")


@pytest.mark.parametrize("question", [{"by": "host"}, {"time": (0, 99)}], ids=str)
def test_an_answer_from_the_trace_names_the_logs_that_have_none(question):
    logs = hatchio.read_darshan({"traced": job(30, traced=True), "plain": job(20, job_id=2)})
    with pytest.warns(hatchio.DataWarning, match="plain: left out"):
        assert logs.totals(**question)["bytes"].sum() == 30 * MIB


@pytest.mark.parametrize("view", ["to_pandas", "performance", "job_stats", "file_stats"])
def test_counters_say_that_they_are_not_cut_as_the_trace_is(view):
    part = hatchio.read_darshan(job(30, traced=True)).select(time=(0, 99))
    with pytest.warns(hatchio.DataWarning, match="cannot be cut by time"):
        getattr(part, view)()


def test_the_rate_of_one_op_on_a_file_that_one_rank_writes():
    written = {"WRITES": 9, "BYTES_WRITTEN": 900 * MIB, "F_WRITE_TIME": 9.0, "F_META_TIME": 1.0}
    log = log_of({"POSIX": [{"file": "/f", "rank": -1, "F_SLOWEST_RANK_TIME": 10.0} | written]})
    assert log.performance(op="write")["bandwidth"].tolist() == [pytest.approx(100 * MIB)]
