"""read_darshan: every field of every version, real logs, damage, many logs, and the trace."""

import copy
import dataclasses
import gzip
import io
import os
import pickle
import random
import shutil
import struct
import uuid
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import hatchio

from ... import counter_logs as made
from ...counter_logs import SLOTS, container, counter_log, packed, record_id
from ...support import DATA, REQUEST, SHARED, example, expected, quietly, rows, shared

SIM = example("sim.darshan")
TWO = {
    "POSIX": [{"file": "/a", "rank": 0, "READS": 3}, {"file": "/b", "rank": -1, "WRITES": 5}],
    "STDIO": [{"file": "/c", "rank": 1, "OPENS": 2}],
}


def read(source, **options):
    return quietly(hatchio.read_darshan, source, **options)


def shown(field, value):
    if field.type == "char":
        return value.decode()
    return str(uuid.UUID(bytes=value)) if field.type == "u8" else value


def test_a_job_is_a_value():
    job = read(SIM).job
    assert job == read(SIM).job != dataclasses.replace(job, uid=7)
    assert repr(job).startswith("Job(id=25464, command='./python sim.py', ranks=4, start=")
    with pytest.raises(dataclasses.FrozenInstanceError):
        job.uid = 7
    with pytest.raises(dataclasses.FrozenInstanceError):
        del job.uid


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("module", "version"), made.versions())
def test_every_field_of_every_version(module, version, order, monkeypatch):
    rng = random.Random(version)
    records = [made.random_record(rng, module, version) for _ in range(3)]
    content = counter_log({module: records}, versions={module: version}, order=order)
    # Small tasks make the records straddle them.
    monkeypatch.setenv("HATCHIO_TASK_BYTES", "99")
    frame = read(content, threads=2).counters[module]
    fields = made.table()[module, version, "record"]
    if (module, version) == ("LUSTRE", 2):
        fields = [*fields[:2], *made.table()[module, version, "component"], fields[-1]]
        records = [
            record | component | {"ost_ids": osts}
            for record in records
            for component, osts in zip(record["components"], np.split(record["ost_ids"], [1]))
        ]
    assert frame.file.tolist() == [record["file"] for record in records]
    assert frame.id.dtype == np.uint64
    for field in fields:
        if field.type != "pad":
            wanted = [shown(field, record[field.name]) for record in records]
            assert np.all([np.array_equal(*pair) for pair in zip(frame[field.name], wanted)]), field
    stored = {field.name for field in fields}
    for field in made.table()[module, made.newest(module), "record"]:
        if field.name not in stored and module != "LUSTRE":
            absent = 0 if field.name in ("POSIX_RENAMED_FROM", "file_rec_id") else -1
            if field.name == "PNETCDF_FILE_OPENS":
                absent = frame.PNETCDF_INDEP_OPENS + frame.PNETCDF_COLL_OPENS
            assert (frame[field.name] == absent).all(), field


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("module", made.MAGIC)
def test_a_module_header_is_repeated_on_its_records(module, order):
    header = made.random_record(random.Random(1), module, 1, "header")
    header |= {"magic": made.MAGIC[module], "sync_flag": 1}
    streams = [packed(module, 1, header, order, "header"), packed(module, 1, {}, order)]
    log = read(container({SLOTS.index(module): (1, streams)}, {}, order=order))
    for field in made.table()[module, 1, "header"][2:]:
        if field.type != "pad":
            assert log.counters[module][field.name].tolist() == [header[field.name]]
    with pytest.raises(hatchio.FormatError, match="magic"):
        read(container({SLOTS.index(module): (1, streams[1:])}, {}, order=order))


def sums_of(module, frame):
    """The integers and the floats of each record, as data/expected-counters.tsv lists them."""
    if module == "HEATMAP":
        integers = [np.concatenate(pair) for pair in zip(frame.write_bins, frame.read_bins)]
        return integers, list(frame[["bin_width_seconds"]].to_numpy())
    if module == "LUSTRE":
        first = (frame.id != frame.id.shift()) | (frame["rank"] != frame["rank"].shift())
        values = frame.filter(like="LUSTRE_COMP").to_numpy()
        parts = [np.concatenate(pair) for pair in zip(values, frame.ost_ids)]
        bounds = [*np.flatnonzero(first | (frame.LUSTRE_COMP_EXT_START == 0)), len(frame)]
        return [np.concatenate(parts[a:b]) for a, b in zip(bounds, bounds[1:])], []  # noqa: RUF007
    fields = [f for f in made.table()[module, made.newest(module), "record"] if f.name.isupper()]
    integers = frame[[f.name for f in fields if f.type != "f64"]].to_numpy().astype(np.int64)
    return [integers], [frame[[f.name for f in fields if f.type == "f64"]].to_numpy(float)]


def wrapped(lists, weighted):
    total = 0
    for values in lists:
        bits = np.ascontiguousarray(values).view(np.uint64)
        weights = np.arange(1, bits.shape[-1] + 1, dtype=np.uint64) if weighted else np.uint64(1)
        total += int((bits * weights).sum(dtype=np.uint64))
    return total % 2**64


def test_the_sums_of_every_real_log():
    paths = {path.name: path for path in shared("data").rglob("*.darshan")}
    logs = {name: read(path) for name, path in paths.items()}
    wanted = expected("counters")
    assert {(name, module) for name, log in logs.items() for module in log.counters} == {
        (os.path.basename(row["log"]), row["module"].replace("-", ""))
        for row in wanted
        if row["records"] != "0"
    }
    estimates = {name: log.performance().set_index("module") for name, log in logs.items()}
    for row in wanted:
        name, module = os.path.basename(row["log"]), row["module"]
        frame, spelled = logs[name].counters[module].copy(), module.replace("-", "")
        if module == "POSIX" and int(row["version"]) < 4:
            frame[frame.filter(regex="VARIANCE|F_META_TIME|F_MAX_").columns] = 0.0
        integers, floats = sums_of(module, frame)
        found = {
            "partial": int(spelled in logs[name].job.partial),
            "int_sum": wrapped(integers, weighted=False),
            "int_weighted": wrapped(integers, weighted=True),
            "float_weighted": wrapped(floats, weighted=True),
            "records": len(integers),
        }
        if module != "LUSTRE":
            found |= {"records": len(frame), "shared": (frame["rank"] < 0).sum()}
            found["id_sum"] = wrapped([frame.id.to_numpy()], weighted=False)
        assert found == {key: int(row[key]) for key in found}, (name, module)
        if row["time_by_slowest"] != "-":
            took = estimates[name].time_by_slowest[spelled]
            assert took == pytest.approx(float(row["time_by_slowest"]), abs=1e-6), (name, module)
            if int(row["bytes_read"]) >= 0:
                moved = int(row["bytes_read"]) + int(row["bytes_written"])
                assert estimates[name].bytes[spelled] == moved


def test_what_the_library_misreads():
    """The values are those that darshan-parser 3.1.6 prints."""
    posix = read(shared("data/public/darshan-counters/posix3-lustre1.darshan")).counters["POSIX"]
    assert posix.POSIX_F_VARIANCE_RANK_TIME.max() == pytest.approx(95.434243)
    big_endian = read(SHARED / "data/public/darshan/mpi-io-test-ppc64-3.1.6.darshan")
    assert big_endian.counters["POSIX"].POSIX_F_META_TIME.sum() == pytest.approx(0.146657, abs=1e-6)


def test_the_frames_are_the_users_to_edit():
    log = read(counter_log(TWO))
    for frame, name in ((log.counters["POSIX"], "POSIX_READS"), (log.to_pandas(), "reads")):
        frame.loc[0, name] = 99
        frame.loc[0, "rank"] = 99
        frame.columns.name = "counter"
    assert log.counters["POSIX"].columns.name is None
    assert rows(log.counters["posix"], ["rank", "POSIX_READS"]) == [(0, 3), (-1, 0)]
    assert log.to_pandas().reads.tolist() == [3, 0, 0]
    assert list(log.counters["STDIO"].file.cat.categories) == ["/c"]
    assert "MPIIO" in read(SIM).counters and "MPIIO" not in log.counters
    with pytest.raises(KeyError, match="POSIX, STDIO"):
        log.counters["MPI-IO"]


def test_the_counters_are_views_of_one_buffer():
    is_optional = pd.__version__.startswith("2.")
    with pd.option_context("mode.copy_on_write", True) if is_optional else nullcontext():
        log = read(counter_log(TWO))
        first, second = log.counters["POSIX"], log.counters["POSIX"]
        for name in ("POSIX_OPENS", "POSIX_F_META_TIME"):
            assert np.shares_memory(first[name].to_numpy(), second[name].to_numpy())
        first.loc[0, "POSIX_READS"] = 99
        assert log.counters["POSIX"].POSIX_READS[0] == 3


def test_filters():
    datasets = [{"file": "/a:/group/x", "rank": 0}, {"file": "/b:/y", "rank": 0}]
    content = counter_log(TWO | {"H5D": datasets, "HEATMAP": [{"file": "heatmap:POSIX"}]})
    assert list(read(content, modules=["stdio", "MPIIO"]).counters) == ["STDIO"]
    by_file = read(content, files=["/a", "*c"])
    assert by_file.to_pandas().file.tolist() == ["/a", "/c", "/a:/group/x"]
    assert "HEATMAP" not in by_file.counters
    by_rank = read(content, ranks=1)
    assert by_rank.to_pandas().file.tolist() == ["/c"]
    assert "leaves out 1 shared record" in by_rank.warnings[0]
    assert read(content, ranks=[-1, 1]).warnings == []
    with pytest.warns(hatchio.DataWarning, match="shared record"):
        assert read(content).totals(rank=0, module="POSIX").reads.tolist() == [3]
    with pytest.raises(ValueError, match="no module 'POSIXX'"):
        read(content, modules="POSIXX")


def test_an_unknown_module_or_version_is_named_and_the_rest_loads():
    posix = (4, [packed("POSIX", 4, {"id": 1, "POSIX_READS": 3})])
    log = read(container({1: posix, 9: (7, [b"new"]), 40: (2, [b"newer"])}, {1: b"/a"}))
    assert list(log.counters) == ["POSIX"] and log.to_pandas().reads.tolist() == [3]
    assert "STDIO module was left out: it has version 7" in log.warnings[0]
    assert "module 40 (version 2)" in log.warnings[1]


def test_a_partial_or_unfinished_log_says_so():
    [warning] = read(counter_log(TWO, partial=["STDIO"])).warnings
    assert "STDIO module is partial" in warning and "MAX_RECORDS 100000 STDIO" in warning
    assert read(counter_log(TWO, partial=["STDIO"]), modules="POSIX").warnings == []
    killed = read(counter_log(TWO, run_time=None))
    assert "never finished" in killed.warnings[0] and killed.jobs.io_share.isna().all()


def test_a_partial_trace_is_named_once_with_room_for_both_modules():
    path = DATA / "darshan/partial-3.5.0.darshan"
    with pytest.warns(hatchio.DataWarning, match="MAX_RECORDS 100000 POSIX,DXT_POSIX") as caught:
        trace = hatchio.read_darshan(path).trace
    assert len(caught) == 1 and "partial" in trace.warnings[0]
    with pytest.warns(hatchio.DataWarning, match="DXT_POSIX module is partial"):
        _ = read(path, modules="POSIX").trace


@pytest.mark.parametrize(
    ("module", "stream", "cause"),
    [
        ("POSIX", bytes(704 + 8), "ends 8 bytes into a record"),
        ("POSIX", packed("POSIX", 4, {"rank": -2}), "rank -2"),
        ("HEATMAP", packed("HEATMAP", 1, {"nbins": 2**60}), "impossible count"),
        ("HEATMAP", packed("HEATMAP", 1, {"nbins": -1}), "impossible count"),
        ("LUSTRE", packed("LUSTRE", 2, {"num_comps": 1000}), "into a record"),
    ],
    ids=range(5),
)
def test_a_damaged_section(module, stream, cause):
    slot = SLOTS.index(module)
    stdio = (2, [packed("STDIO", 2, {"id": 1})])
    content = container({slot: (made.newest(module), [stream]), 9: stdio}, {1: b"/a"})
    with pytest.raises(hatchio.FormatError, match=f"{module} module.*{cause}") as caught:
        read(content)
    assert caught.value.offset == struct.unpack_from("<Q", content, 48 + 16 * slot)[0]
    rest = read(content, errors="skip")
    assert list(rest.counters) == ["STDIO"] and f"{module} module was skipped" in rest.warnings[0]
    assert read(content, modules="STDIO").warnings == []  # the other is not even inflated


def test_a_cut_or_a_flipped_bit_never_passes():
    content = counter_log(TWO)
    for at in [*range(0, 1328, 101), *range(1328, len(content))]:
        with pytest.raises(hatchio.FormatError):
            read(content[:at])
    for at in range(1330, len(content), 3):
        try:
            log = read(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        except hatchio.FormatError as error:
            assert 1328 <= error.offset <= at
        else:  # a bit that the format does not use
            assert log.to_pandas().equals(read(content).to_pandas())
    assert "cut off in its section for STDIO" in read(content[:-1], modules="POSIX").warnings[0]


def test_a_section_may_not_inflate_without_bound():
    bomb = container({1: (4, [bytes(704 * 150_000)])}, {})
    with pytest.raises(hatchio.FormatError, match="inflates past the limit"):
        read(bomb)


def test_what_is_no_log(tmp_path):
    with pytest.raises(hatchio.FormatError, match="darshan-dxt-parser, which read_dxt takes"):
        read(example("mixed.txt"))
    with pytest.raises(hatchio.FormatError, match="empty"):
        read(b"")
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent")


@pytest.mark.parametrize("threads", [1, 3])
def test_many_logs_in_every_form(tmp_path, threads):
    for i in range(12):
        record = {"file": f"/f{i % 5}", "rank": 0, "READS": i}
        content = counter_log(
            {"POSIX": [record] * (1 + i % 2)},
            versions={"POSIX": 1 + i % 4},
            order="<>"[i % 2],
            codec=i % 3,
            job_id=i,
        )
        (tmp_path / f"{i}.darshan").write_bytes(gzip.compress(content) if i == 7 else content)
    log = read(tmp_path, threads=threads)
    assert log.warnings == [] and log.jobs.id.tolist() == list(range(12))
    assert rows(log.counters["POSIX"], ["source", "file", "POSIX_READS", "id"]) == [
        (str(tmp_path / f"{i}.darshan"), f"/f{i % 5}", i, record_id(f"/f{i % 5}"))
        for i in range(12)
        for _ in range(1 + i % 2)
    ]
    (tmp_path / "3.darshan").write_bytes(counter_log(TWO)[:1400])
    (tmp_path / "5.darshan").write_bytes(b"nonsense")
    with pytest.raises(hatchio.FormatError, match=r"3\.darshan, byte"):
        read(tmp_path, threads=threads)
    rest = read(tmp_path, errors="skip", threads=threads)
    assert rest.jobs.id.tolist() == [0, 1, 2, 4, 6, 7, 8, 9, 10, 11] and len(rest.warnings) == 2
    runs = read({"before": tmp_path / "0.darshan", "after": tmp_path / "2.darshan"})
    assert rows(runs.totals(by="source"), ["source", "reads"]) == [("before", 0), ("after", 2)]


def test_the_trace_is_read_dxts(tmp_path):
    whole = rows(hatchio.read_dxt(SIM), REQUEST)
    (packed_log := tmp_path / "log.gz").write_bytes(gzip.compress(SIM.read_bytes()))
    with open(SIM, "rb") as file:
        logs = [read(source) for source in (SIM, SIM.read_bytes(), packed_log, file)]
    packed_log.unlink()
    assert all(rows(log.trace, REQUEST) == whole for log in logs)
    assert logs[0].trace is logs[0].trace
    part = read(SIM, modules="MPI-IO", ranks=[-1, 1, 2]).select(ranks=[-1, 2]).trace
    assert rows(part, REQUEST) == [each for each in whole if each[0] == "MPIIO" and each[2] == 2]


def test_the_trace_of_a_log_that_moved_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SIM, "log")
    logs = [read("log") for _ in range(4)]
    stored = pickle.dumps(logs[3])
    monkeypatch.chdir("/")
    assert len(logs[0].trace) == len(hatchio.read_dxt(SIM))
    (tmp_path / "log").write_bytes(counter_log(TWO))
    with pytest.raises(hatchio.FormatError, match="has changed"):
        _ = logs[1].trace
    (tmp_path / "log").unlink()
    with pytest.raises(FileNotFoundError, match="needs the log"):
        _ = logs[2].trace
    assert rows(pickle.loads(stored).trace) == rows(logs[0].trace)


def test_a_pickle_is_whole_and_names_no_private_class():
    modules = {
        name: [made.random_record(random.Random(0), name, made.newest(name))]
        for name, _ in made.versions()
    }
    log = read([io.BytesIO(counter_log(modules, partial=["DFS"])), SIM]).select(ranks=range(-1, 4))
    stored = pickle.dumps(log)
    assert b"hatchio.formats" not in stored and b"hatchio.table" not in stored
    with pytest.raises(pickle.UnpicklingError, match="other counters of POSIX"):
        pickle.loads(stored.replace(b"POSIX_SEEKS", b"POSIX_NEWER"))
    for twin in (pickle.loads(stored), copy.deepcopy(log)):
        assert repr(twin) == repr(log) and twin.jobs.equals(log.jobs) and twin.job == log.job
        for name, frame in log.counters.items():
            pd.testing.assert_frame_equal(twin.counters[name], frame)
