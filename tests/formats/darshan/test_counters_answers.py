"""Totals, sizes, estimates and tables of jobs, on logs whose answers are known."""

import argparse
import importlib
import io

import numpy as np
import pandas as pd
import pytest

import hatchio
from hatchio.cli import main

from ...counter_logs import counter_log
from ...support import example, quietly, rows, shared

MIB = 1 << 20
MOUNTS = (("/", "ext4"), ("/scratch", "lustre"))
JOB = {
    "POSIX": [
        {"file": "/scratch/out", "rank": -1, "OPENS": 4, "WRITES": 8, "BYTES_WRITTEN": 8 * MIB}
        | {"F_WRITE_TIME": 6.0, "F_META_TIME": 1.0, "F_SLOWEST_RANK_TIME": 2.5}
        | {"SIZE_WRITE_100K_1M": 8},
        {"file": "/in", "rank": 1, "OPENS": 1, "READS": 30, "BYTES_READ": MIB, "F_READ_TIME": 0.5}
        | {"SIZE_READ_0_100": 29, "SIZE_READ_1G_PLUS": 1},
        {"file": "/in", "rank": 2, "OPENS": -1, "READS": 1, "BYTES_READ": MIB, "F_READ_TIME": 1.5}
        | {"SIZE_READ_0_100": 1, "SIZE_WRITE_0_100": -1},
    ],
    "MPI-IO": [
        {"file": "/scratch/out", "rank": -1, "COLL_OPENS": 4, "COLL_WRITES": 3, "NB_WRITES": 1}
        | {"BYTES_WRITTEN": 8 * MIB, "F_WRITE_TIME": 18.0, "F_SLOWEST_RANK_TIME": 5.0}
    ],
    "STDIO": [
        {"file": "<STDOUT>", "rank": 1, "WRITES": 5, "BYTES_WRITTEN": MIB, "F_WRITE_TIME": 2.0}
    ],
}


def read(modules=JOB, **options):
    return quietly(hatchio.read_darshan, counter_log(modules, mounts=MOUNTS, **options))


def test_the_common_columns():
    frame = read().to_pandas()
    assert list(frame) == [
        *("module", "rank", "file", "opens", "reads", "writes", "bytes_read", "bytes_written"),
        *("read_time", "write_time", "meta_time"),
    ]
    assert rows(frame)[2:4] == [
        ("POSIX", 2, "/in", 0, 1, 0, MIB, 0, 1.5, 0, 0),
        ("MPIIO", -1, "/scratch/out", 4, 0, 4, 0, 8 * MIB, 0, 18, 0),
    ]


def test_totals_keep_the_modules_apart():
    log = read()
    assert rows(log.totals(), ["module", "files", "opens", "bytes", "meta_time", "time"]) == [
        ("POSIX", 2, 5, 10 * MIB, 1, 9),
        ("MPIIO", 1, 4, 8 * MIB, 0, 18),
        ("STDIO", 1, 0, MIB, 0, 2),
    ]
    assert rows(log.totals(by=["mount", "file_system"]), ["mount", "file_system", "requests"]) == [
        ("/", "ext4", 31),
        ("/scratch", "lustre", 8),
        ("/scratch", "lustre", 4),
        ("(unknown)", "(unknown)", 5),
    ]
    by_rank = log.totals(by="rank", modules="POSIX")
    assert rows(by_rank, ["rank", "time"]) == [(-1, 7), (1, 0.5), (2, 1.5)]
    assert rows(log.totals(by=["file", "op"], module="POSIX", files="/scratch/*")) == [
        ("POSIX", "/scratch/out", "write", 8, 8 * MIB, 6),
        ("POSIX", "/scratch/out", "metadata", 4, 0, 1),
    ]
    assert rows(log.totals(by="file", op="read")) == [("POSIX", "/in", "read", 31, 2 * MIB, 2)]
    with pytest.raises(ValueError, match="op must be"):
        log.totals(op="seek")
    with pytest.raises(ValueError, match="by must be"):
        log.totals(by="colour")


def test_totals_by_host_are_the_traces():
    log = hatchio.read_darshan(example("sim.darshan"))
    assert log.totals(by="host").equals(hatchio.read_dxt(example("sim.darshan")).totals(by="host"))


def test_sizes():
    assert rows(read().sizes()) == [
        ("POSIX", "read", "≤ 100 B", 30),
        ("POSIX", "read", "> 1 GiB", 1),
        ("POSIX", "write", "100 KiB to 1 MiB", 8),
    ]
    assert read().sizes(by="rank").requests.tolist() == [8, 29, 1, 1]
    assert read().sizes(by="rank", op="read").requests.tolist() == [29, 1, 1]


def test_the_estimate_and_the_share_of_the_run():
    log = read()
    names = ["unique_time", "shared_time", "slowest_rank", "bandwidth", "io_share"]
    assert rows(log.performance(), names) == [
        (1.5, 2.5, 2, 10 * MIB / 4, 9 / 40),
        (0, 5, -1, 8 * MIB / 5, 18 / 40),
        (2, 0, 1, MIB / 2, 2 / 40),
    ]
    # The ranks waited in MPI-IO longer than POSIX took, so its time counts, with that of STDIO.
    names = ["files", "bytes_read", "bytes_written", "time_by_slowest", "io_time", "io_share"]
    assert rows(log.jobs, names) == [(3, 2 * MIB, 9 * MIB, 5 + 2, 20, 0.5)]
    assert log.jobs.bandwidth[0] == (8 + 1) * MIB / 7 and "1.29 MiB/s" in repr(log)
    assert "2 MiB read, 9 MiB written" in repr(log) and "50.0%" in repr(log)


@pytest.mark.parametrize(
    ("moved", "counted"),
    [
        ({"POSIX": 100, "MPI-IO": 90, "H5D": 80}, 100),
        ({"POSIX": 1, "MPI-IO": 900, "H5D": 800}, 900),
        ({"POSIX": 7, "DFS": 100, "DAOS": 110}, 107),
        ({"POSIX": 7, "DAOS": 110}, 117),
        ({"PNETCDF_FILE": 60, "PNETCDF_VAR": 50, "STDIO": 1}, 51),
    ],
)
def test_a_job_counts_each_byte_once(moved, counted):
    log = read({name: [{"file": "/a", "BYTES_READ": count}] for name, count in moved.items()})
    assert log.jobs.bytes_read.tolist() == [counted]


@pytest.mark.parametrize(
    "library",
    [
        {"H5F": {"F_META_TIME": 5.0}, "H5D": {"F_WRITE_TIME": 3.0}},
        {
            "PNETCDF_FILE": {"F_META_TIME": 1.0, "F_WAIT_TIME": 6.0},
            "PNETCDF_VAR": {"F_META_TIME": 1.0},
        },
    ],
)
def test_the_share_has_what_a_library_spends_on_whole_files(library):
    times = library | {"POSIX": {"F_WRITE_TIME": 4.0}}
    log = read({name: [{"file": "/a", **each}] for name, each in times.items()})
    assert rows(log.jobs, ["io_time", "io_share"]) == [(8, 0.2)]


def test_a_time_that_was_not_measured_is_not_in_the_estimate():
    log = read({"POSIX": [{"file": "/a", "F_META_TIME": -1.0, "F_READ_TIME": 3.0}]})
    assert log.performance().time_by_slowest.tolist() == [3] and log.warnings == []


def test_each_log_has_its_own_mounts():
    names = ["/a", "/scratch", "/scratch/x", "/scratch/fast/y", "/scratch/z", "/z", "relative"]
    files = {"POSIX": [{"file": name} for name in names]}
    tables = [[("/scratch/fast", "xfs"), *MOUNTS, ("/scratch", "nfs")], [("/z", "nfs")], []]
    log = quietly(hatchio.read_darshan, [io.BytesIO(counter_log(files, mounts=t)) for t in tables])
    totals = log.totals(by=["mount", "file_system"])
    assert rows(totals, ["mount", "file_system", "files"]) == [
        ("(unknown)", "(unknown)", 7),
        ("/", "ext4", 2),
        ("/scratch", "lustre", 3),
        ("/scratch/fast", "xfs", 1),
        ("/z", "nfs", 1),
    ]


def test_the_recorders_files_are_not_the_programs():
    own = {"file": "/run/rank0-node-17-1.regions", "BYTES_WRITTEN": 100, "F_WRITE_TIME": 8.0}
    log = read({"POSIX": [own, {"file": "/a", "BYTES_WRITTEN": 5, "F_WRITE_TIME": 1.0}]})
    assert len(log) == len(log.select(modules="POSIX")) == len(log.counters["POSIX"]) == 2
    assert log.totals().bytes.tolist() == log.jobs.bytes_written.tolist() == [5]
    assert log.to_graphframe().dataframe.time.sum() == 1
    assert "5 B written" in repr(log) and "1 file of hatchio's recorder" in repr(log)
    assert log.totals(files="/run/*").bytes.tolist() == [100]
    assert log.performance().bytes.tolist() == log.job_stats().total_bytes.tolist() == [105]


def test_impossible_values_are_left_out_and_named():
    wrong = {"file": "/a", "BYTES_READ": -5, "F_READ_TIME": -2662.0, "F_WRITE_TIME": float("nan")}
    garbage = {"file": "/c", "BYTES_READ": 2**63 - 1, "F_READ_TIME": 1e308}
    log = read({"POSIX": [wrong, garbage, {"file": "/b", "BYTES_READ": 9, "F_READ_TIME": 1.0}]})
    assert rows(log.totals(), ["bytes", "time"]) == [(9, 1)]
    assert log.counters["POSIX"].POSIX_BYTES_READ.tolist() == [-5, 2**63 - 1, 9]
    assert "POSIX_BYTES_READ and POSIX_F_READ_TIME and POSIX_F_WRITE_TIME" in log.warnings[0]


def test_the_graphframe_has_every_second():
    frame = read().to_graphframe().dataframe
    modules = frame[frame.type == "module"].groupby("name")["time (inc)"].sum()
    assert modules.to_dict() == {"MPIIO": 18, "POSIX": 9, "STDIO": 2}
    assert frame[frame.name == "metadata"].time.sum() == 1


def test_every_answer_of_a_log_without_records():
    log = read({})
    tables = [log.totals(by=by) for by in ("mount", "op", "rank")]
    tables += [log.to_pandas(), log.sizes(), log.performance(), log.job_stats(), log.file_stats()]
    assert [len(table) for table in tables] == [0] * 8 and log.jobs.bytes_read.tolist() == [0]
    assert "0 records" in repr(log) and len(log.to_graphframe().dataframe) == 0


def test_exports(tmp_path):
    log = read()
    log.to_csv(tmp_path / "log.csv")
    assert rows(pd.read_csv(tmp_path / "log.csv")) == rows(log)
    log.to_parquet(tmp_path / "log.parquet")
    assert rows(pd.read_parquet(tmp_path / "log.parquet")) == rows(log)


def test_file_stats_over_jobs(tmp_path):
    for job in (1, 2):
        (tmp_path / f"{job}.darshan").write_bytes(counter_log(JOB, job_id=job))
    log = hatchio.read_darshan(tmp_path)
    assert rows(log.file_stats()) == [
        ("/scratch/out", 16 * MIB / 5, 5, 16 * MIB, 0, 16 * MIB, 0, 16, 2),
        ("/in", 4 * MIB / 3, 3, 4 * MIB, 4 * MIB, 0, 62, 0, 2),
    ]
    assert log.file_stats(order_by="reads", limit=1).file.tolist() == ["/in"]
    assert log.job_stats(exclude_names="^/scr").total_bytes.tolist() == [2 * MIB] * 2
    assert log.job_stats(module="MPIIO", include_names=["in$"]).empty


@pytest.mark.parametrize(("table", "module"), [("job", "POSIX"), ("file", "MPI-IO")])
def test_the_command_prints_what_pydarshans_does(table, module, capfd):
    pytest.importorskip("darshan")
    names = ("ior_hdf5_example", "mpi-io-test-x86_64-3.4.7", "empty_log", "sample-dxt-simple")
    words = [str(shared(f"data/public/darshan/{name}.darshan")) for name in names]
    words += ["--csv", "--module", module]
    theirs_command = importlib.import_module(f"darshan.cli.{table}_stats")
    theirs_command.setup_parser(parser := argparse.ArgumentParser())
    theirs_command.main(parser.parse_args(words))
    theirs = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert main(["stats", "--by", table, *words]) == 0
    ours = pd.read_csv(io.StringIO(capfd.readouterr().out))
    if table == "file":  # PyDarshan adds up the jobs' rates
        theirs["perf_by_slowest"] = np.nan_to_num(theirs.total_bytes / theirs.time_by_slowest)
    ours, theirs = (each.sort_values(each.columns[0], ignore_index=True) for each in (ours, theirs))
    assert theirs.total_bytes.sum() > 0
    pd.testing.assert_frame_equal(ours, theirs)


def test_the_command_for_people(tmp_path, capfd):
    hostile = {"POSIX": [{"file": "=cmd\x1b[2J", "BYTES_READ": 3 * MIB, "F_READ_TIME": 2.0}]}
    (path := tmp_path / "a.darshan").write_bytes(counter_log(hostile))
    (manifest := tmp_path / "list").write_text(f"{path}\n\n")
    assert main(["stats", "--by", "file", "--log_paths_file", str(manifest)]) == 0
    printed = capfd.readouterr().out
    assert "1.5 MiB/s" in printed and "\x1b" not in printed
    assert main(["stats", "--by", "file", str(path), "--csv"]) == 0
    assert "\n\"'=cmd" in capfd.readouterr().out
    assert main(["stats", str(path), "-m", "STDIO"]) == 0
    assert "no log has records of STDIO" in capfd.readouterr().err
