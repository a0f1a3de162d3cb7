"""The filters and masks of a log, and how they carry over to its trace."""

import inspect
import pickle

import numpy as np
import pytest

import hatchio

from ...counter_logs import counter_log
from ...support import example, quietly, rows, shared

MIB = 1 << 20
SIM = example("sim.darshan")
WORDS = {"run", "ranks", "rank", "time", "module", "modules", "op", "files"}
TWO_FILES = {
    "POSIX": [
        {"file": "/early", "rank": 0, "OPENS": 1, "READS": 3, "BYTES_READ": 300, "WRITES": 1}
        | {"BYTES_WRITTEN": 7, "F_OPEN_START_TIMESTAMP": 1.0, "F_CLOSE_END_TIMESTAMP": 2.0},
        {"file": "/late", "rank": 1, "OPENS": 1, "WRITES": 5, "BYTES_WRITTEN": 500}
        | {"F_OPEN_START_TIMESTAMP": 5.0, "F_CLOSE_END_TIMESTAMP": 6.0},
    ]
}


@pytest.mark.parametrize("kind", [hatchio.DarshanLog, hatchio.IOTrace])
def test_the_signatures_show_the_filters(kind):
    views = ("select", "totals", "sizes", "heatmap", "bandwidth", "findings", "plot")
    for function in (hatchio.read_darshan, hatchio.read_dxt, *(getattr(kind, v) for v in views)):
        assert inspect.signature(function).parameters.keys() >= WORDS


@pytest.mark.parametrize("reader", [hatchio.read_darshan, hatchio.read_dxt])
def test_one_error_for_an_absent_rank_and_for_an_unknown_word(reader):
    result = reader(SIM)
    for ask in (lambda **filters: reader(SIM, **filters), result.select, result.totals):
        with pytest.raises(ValueError, match=r"^there is no rank 4$"):
            ask(ranks=[3, 4])
        with pytest.raises(TypeError, match="unknown option 'file'"):
            ask(file="x")


@pytest.mark.parametrize("spelling", ["MPIIO", "MPI-IO", "mpiio"])
def test_tables_spell_one_way_and_arguments_any(spelling):
    log = hatchio.read(SIM)
    assert len(log.counters[spelling]) == 1 and "MPIIO" in list(log.counters)
    for result in (log, log.trace):
        assert set(result.totals(module=spelling).module) == {"MPIIO"}


def test_by_op_a_log_keeps_the_figures_of_that_op_alone():
    log = quietly(hatchio.read, counter_log(TWO_FILES))
    names = ["file", "reads", "writes", "bytes_read", "bytes_written"]
    assert rows(log.select(op="read"), names) == [("/early", 3, 0, 300, 0)]
    assert rows(log.select(op="write").totals(), ["op", "bytes"]) == [("write", 507)]
    assert rows(pickle.loads(pickle.dumps(log.select(op="read"))), names) == [
        ("/early", 3, 0, 300, 0)
    ]


def test_by_time_a_log_without_a_trace_says_that_it_cuts_nothing():
    log = quietly(hatchio.read, counter_log(TWO_FILES))
    with pytest.warns(hatchio.DataWarning, match="cannot be cut by time"):
        assert rows(log.totals(by="file", time=(5.5, 9)), ["file", "bytes"]) == [("/late", 500)]


def test_by_time_a_log_answers_from_its_trace():
    log, frame = hatchio.read(SIM), hatchio.read_dxt(SIM).to_pandas()
    middle = frame.start.median()
    wanted = frame[frame.end >= middle].groupby("module", observed=True).length.sum().to_dict()
    for totals in (log.totals(time=(middle, None)), log.select(time=(middle, None)).totals()):
        assert dict(zip(totals.module, totals.bytes)) == wanted
    assert 0 < wanted["POSIX"] < frame.length[frame.module == "POSIX"].sum()


def test_a_mask_of_a_log_takes_the_requests_of_its_records_along():
    log = hatchio.read(SIM)
    frame, requests = log.to_pandas(), log.trace.to_pandas()
    mask = (frame.module == "POSIX") & frame.file.str.endswith("sim.log")
    wanted = requests[(requests.module == "POSIX") & requests.file.str.endswith("sim.log")]
    for picked in (log[mask], pickle.loads(pickle.dumps(log[mask]))):
        assert rows(picked) == rows(frame[mask]) and list(picked.counters) == ["POSIX"]
        assert rows(picked.trace) == rows(wanted) and len(wanted) == 300
    assert len(log[np.zeros(len(log), bool)].trace) == 0


def test_a_labelled_run_is_chosen_by_its_label():
    runs = {"sim": SIM, "heat": example("run") / "job.darshan"}
    for reader in (hatchio.read_darshan, hatchio.read_dxt):
        alone = reader(runs["heat"]).totals().bytes.tolist()
        assert reader(runs).totals(run="heat").bytes.tolist() == alone
        assert reader(runs, run="heat").totals().bytes.tolist() == alone
    assert set(hatchio.read(runs, run="heat").trace.to_pandas().source) == {"heat"}


def test_a_class_of_size_includes_its_upper_edge():
    log = hatchio.read(SIM)  # twelve MPI-IO writes of 4 MiB
    for result in (log, log.trace):
        assert rows(result.sizes(module="MPIIO"), ["size", "requests"]) == [("1 MiB to 4 MiB", 12)]


def test_the_headline_has_the_rate_of_the_layer_in_which_the_ranks_waited():
    record = {"file": "/out", "rank": -1, "BYTES_WRITTEN": 100 * MIB}
    posix = record | {"WRITES": 4, "F_WRITE_TIME": 1.0, "F_SLOWEST_RANK_TIME": 1.0}
    mpiio = record | {"COLL_WRITES": 4, "F_WRITE_TIME": 20.0, "F_SLOWEST_RANK_TIME": 5.0}
    waiting = quietly(hatchio.read, counter_log({"POSIX": [posix], "MPI-IO": [mpiio]}))
    assert "at about 20 MiB/s in MPI-IO; 50.0% of" in repr(waiting)
    assert "at about 100 MiB/s; 2.5% of" in repr(
        quietly(hatchio.read, counter_log({"POSIX": [posix]}))
    )


def test_partial_names_the_modules_that_ran_out_of_memory():
    log = quietly(hatchio.read, shared("data/public/darshan/partial_data_dxt.darshan"))
    assert log.jobs.partial[0] == log.trace.jobs.partial[0] == ("DXT_POSIX", "DXT_MPIIO")
