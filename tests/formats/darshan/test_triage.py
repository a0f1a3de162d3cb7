"""Which jobs need help, and the totals of an archive by user and application."""

import io
import struct
import zlib

import pandas as pd
import pytest

import hatchio
from hatchio.cli import main

from ...counted_jobs import in_a_row, log_bytes, posix
from ...support import DATA, quietly, rows, shared
from .test_findings import HEALTHY, OF_COUNTERS, OF_REQUESTS

SMALL_WRITES = {"POSIX": [posix("/scratch/out", 0, in_a_row("write", 100))]}  # 2 s
IDLE = {"POSIX": [posix("/in", 0, in_a_row("read", 1000, count=2, each=0.001))]}


def log_by(user, command, modules, **options):
    """The bytes of a log, with another user and a command in place of "./app"."""

    def pack(data):
        if b"lib_ver" in data:
            data = struct.pack("<q", user) + data[8:].replace(b"./app", command.encode())
        return zlib.compress(data)

    mounts = (("/scratch", "lustre"), ("/", "ext4"))
    return log_bytes(modules, compress=pack, mounts=mounts, **options)


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for name, content in {
        "a": log_by(7, "/bin/cat x", IDLE, ranks=1, job_id=1),
        "b": log_by(7, "python3 /x/<b>.py -n 3", SMALL_WRITES, ranks=1, job_id=2),
        "c": log_by(8, "/bin/cat y", SMALL_WRITES, ranks=1800, job_id=3),
        "d": b"not a log",
    }.items():
        (folder / f"{name}.darshan").write_bytes(content)
    return folder


def test_the_worst_job_is_first_and_a_bad_log_last(archive):
    table = quietly(hatchio.read_darshan, archive, errors="skip").triage()
    assert rows(table[:3], ["id", "user", "application"]) == [
        (3, 8, "cat"),
        (2, 7, "<b>.py"),
        (1, 7, "cat"),
    ]
    assert table.core_hours[:3].tolist() == pytest.approx([1, 2 / 3600, 0], rel=0.01)
    assert table.kind.fillna("").tolist() == ["small requests"] * 2 + [""] * 2
    assert table.source[3] == str(archive / "d.darshan")
    assert "magic number" in table.error[3]
    assert table.error[:3].isna().all()


def assert_as_findings(pattern):
    """Each job has the top finding of its own log."""
    table = quietly(hatchio.read_darshan, pattern, errors="skip").triage()
    assert 0 < table.kind.count() < len(table)
    for job in table.fillna({"kind": "", "summary": ""}).itertuples():
        found = quietly(hatchio.read_darshan, job.source).findings()
        top = (found[0].kind, found[0].summary) if found else ("", "")
        assert (job.kind, job.summary) == top, job.source


@pytest.mark.parametrize("folder", [lambda: DATA, lambda: shared("")], ids=["own", "shared"])
def test_real_logs_have_their_own_findings(folder):
    assert_as_findings(f"{folder()}/**/*.darshan")


@pytest.mark.parametrize("traced", [False, True])
def test_no_planted_fault_is_lost_among_other_jobs(tmp_path, traced):
    planted = {kind: modules for kind, (modules, _) in (OF_REQUESTS | OF_COUNTERS).items()}
    heavy = {"POSIX": [posix("/f", 0, in_a_row("write", 1 << 20, each=5), F_META_TIME=9e3)]}
    for name, modules in (HEALTHY | planted).items():
        (tmp_path / f"{name}.darshan").write_bytes(log_bytes(modules, traced=traced))
    (tmp_path / "heavy.darshan").write_bytes(log_bytes(heavy, ranks=1, run_time=10**4))
    assert_as_findings(tmp_path)


@pytest.mark.parametrize("traced", [False, True])
def test_damage_in_the_log_of_an_idle_job_is_named(tmp_path, capfd, traced):
    content = log_bytes(IDLE, traced=traced)
    (tmp_path / "a.darshan").write_bytes(content)
    (tmp_path / "b.darshan").write_bytes(content[:-20] + bytes(20))
    (tmp_path / "c.darshan").write_bytes(content[:-20])
    assert main(["triage", str(tmp_path), "--csv"]) == 0
    table = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert table.error.notna().tolist() == [False, True, True]


def test_processes_give_the_rows_that_one_gives(tmp_path):
    for i in range(410):
        modules = IDLE if i % 100 else SMALL_WRITES
        (tmp_path / f"{i}.darshan").write_bytes(log_bytes(modules, job_id=i, ranks=1 + i))
    log = quietly(hatchio.read_darshan, tmp_path)
    table = log.triage(processes=2)
    assert table.id[table.kind.notna()].tolist() == [400, 300, 200, 100, 0]
    pd.testing.assert_frame_equal(table, log.triage(processes=1))


def test_a_stream_is_judged_and_a_part_of_a_job_is_not():
    log = quietly(hatchio.read_darshan, log_bytes(SMALL_WRITES, ranks=1))
    assert log.triage().kind.tolist() == ["small requests"]
    with pytest.raises(ValueError, match="whole jobs"):
        log.select(op="write").triage()


def test_the_command(archive, capsys):
    assert main(["triage", str(archive), "absent.darshan", "--top", "1"]) == 0
    text = capsys.readouterr().out
    assert "Findings in 2 of 3 jobs" in text
    assert "small requests in job 3, user 8, cat" in text
    assert "job 2" not in text
    assert "d.darshan" in text
    assert "absent.darshan" in text


def test_the_command_prints_csv(archive, capfd):
    assert main(["triage", str(archive), "--csv"]) == 0
    table = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert table.id[:3].tolist() == [3, 2, 1]
    assert table.error.notna().tolist() == [False, False, False, True]


def test_dask_gives_the_same_rows(archive):
    pytest.importorskip("distributed")
    local = quietly(hatchio.read_darshan, archive, errors="skip").triage()
    found = hatchio.dask.triage(archive, partition_size=1).compute()
    pd.testing.assert_frame_equal(found.drop(columns="error"), local.drop(columns="error"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/opt/bin/ior -o file", "ior"),
        ("/usr/bin/python3.12 -u -W ignore /x/train.py data", "train.py"),
        ("python -m pkg.fit x", "pkg.fit"),
        ("python -c import os", "python"),
        ("python -m hatchio run -o out --darshan /l/d.so --cprofile sim.py -o x", "sim.py"),
        ("/v/bin/python /v/bin/hatchio run --interval 0.1 -m fit", "fit"),
        ("python -m hatchio stats logs", "hatchio"),
    ],
)
def test_the_name_of_an_application(command, name):
    log = quietly(hatchio.read_darshan, log_by(7, command, IDLE))
    assert log.totals(by="application").application.tolist() == [name]


def test_totals_and_stats_by_user_and_application(archive, capfd):
    log = quietly(hatchio.read_darshan, archive, errors="skip")
    assert rows(log.totals(by="user"), ["user", "bytes"]) == [(7, 22_000), (8, 20_000)]
    expected = [("<b>.py", 20_000), ("cat", 22_000)]
    assert rows(log.totals(by="application"), ["application", "bytes"]) == expected
    (archive / "d.darshan").unlink()
    for by, first in (("user", 7), ("application", "cat")):
        assert main(["stats", str(archive), "--by", by, "--csv", "--top", "1"]) == 0
        table = pd.read_csv(io.StringIO(capfd.readouterr().out))
        assert rows(table, [by, "total_bytes", "total_jobs"]) == [(first, 22_000, 2)]


def test_the_page_on_an_archive(archive, tmp_path):
    assert main(["report", str(archive), "-o", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    for text in ("Findings in 2 of 3", "small requests", "&lt;b&gt;.py", "/scratch (lustre)"):
        assert text in page
    assert "d.darshan" in page.partition("Bad logs")[2]
    assert "<b>" not in page
    assert "<img" not in page
