"""The text of darshan-parser gives what its log gives, and says what it lacks."""

import gzip
import io
import pickle
import re

import numpy as np
import pytest

import hatchio
from tests import parser_texts
from tests.support import DATA, quietly

LOG = DATA / "darshan/mixed-3.5.0-pfl.darshan"
STORED = DATA / "parser-text/mixed-3.5.0-pfl.by-3.5.0.txt.gz"
TEXT = gzip.decompress(STORED.read_bytes())
# The parser loses these when it converts a POSIX record of version 3 or below.
GARBLED = re.compile("POSIX_F_(VARIANCE|META_TIME|MAX_)")


def read(text, **options):
    return hatchio.read_darshan(io.BytesIO(text), **options)


def printed(log, option=""):
    """What darshan-parser 3.5.0 printed for a log."""
    return gzip.decompress((DATA / f"parser-options/{log.stem}{option}.txt.gz").read_bytes())


def assert_same_counters(text, log):
    assert set(text.counters) == set(log.counters) - {"APMPI", "APXC"}
    for module, ours in text.counters.items():
        theirs = log.counters[module]
        is_old = module == "POSIX" and (theirs.POSIX_DUPS == -1).all()
        for name in ours:
            if (is_old and GARBLED.match(name)) or (module, name) == ("DAOS", "file"):
                continue
            values = theirs[name].tolist()
            if theirs[name].dtype.kind == "f":
                values = [float(f"{value:f}") for value in values]
            np.testing.assert_equal(ours[name].tolist(), values, f"{module} {name}")


@pytest.mark.parametrize("path", sorted(DATA.glob("parser-text/*")), ids=lambda path: path.name)
@pytest.mark.parametrize("task", ["0", "300"])
def test_a_stored_text_equals_its_log(path, task, monkeypatch):
    log = quietly(hatchio.read, DATA / f"darshan/{path.name.split('.by-')[0]}.darshan")
    monkeypatch.setenv("HATCHIO_TASK_BYTES", task)
    text = quietly(hatchio.read, path)
    assert_same_counters(text, log)
    for field in ("id", "uid", "ranks", "metadata", "version", "mounts"):
        assert getattr(text.job, field) == getattr(log.job, field)
    assert text.job.run_time == pytest.approx(log.job.run_time, abs=1e-4)


def test_the_names_of_old_parsers():
    counters = read(parser_texts.of_rare_modules()).counters
    [hdf5] = counters["H5F"].itertuples()
    assert (hdf5.H5F_OPENS, hdf5.H5F_FLUSHES) == (3, -1)
    assert (hdf5.H5F_F_OPEN_START_TIMESTAMP, hdf5.H5F_F_CLOSE_END_TIMESTAMP) == (1.5, 2.25)
    assert counters["PNETCDF_FILE"].PNETCDF_FILE_OPENS.tolist() == [5]
    assert list(counters["LUSTRE"].ost_ids[0]) == [7, 3]
    assert list(counters["MDHIM"].server_histogram[0]) == [11, 12]


def test_a_name_keeps_its_blanks():
    text = parser_texts.of_rare_modules().replace(b"/a\t", b"/a b\tc \t")
    assert read(text).to_pandas().file.tolist() == ["/a b\tc "]


@pytest.mark.parametrize("text", [TEXT.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + TEXT.rstrip()])
def test_a_text_that_an_editor_saved(text):
    assert_same_counters(read(text), hatchio.read(LOG))


def test_views_of_texts_among_logs():
    other = hatchio.examples.path("sim.darshan")
    both = pickle.loads(pickle.dumps(hatchio.read([io.BytesIO(TEXT), other])))
    logs = hatchio.read([LOG, other])
    assert sorted(both.jobs.bytes_written) == sorted(logs.jobs.bytes_written)
    assert both.triage(processes=1).error.isna().all()
    with pytest.warns(hatchio.DataWarning, match="text of darshan-parser has no requests"):
        assert set(both.trace.to_pandas().source) == {str(other)}


@pytest.mark.parametrize("ranks", [4, 1])
def test_a_text_beside_its_log_is_noticed(ranks):
    log = LOG if ranks > 1 else min(DATA.glob("per-process/*.darshan"))
    job = quietly(hatchio.read, log).job
    text = re.sub(
        rb"(?s)# exe.*# end_time: \d+",
        f"# exe: {job.command}\n# uid: 0\n# jobid: {job.id}\n# start_time: {int(job.start)}\n"
        f"# end_time: {int(job.end)}".encode(),
        TEXT.replace(b"nprocs: 4", b"nprocs: %d" % ranks),
    )
    with pytest.warns(hatchio.DataWarning, match="counts twice"):
        hatchio.read([log, io.BytesIO(text)])


def test_triage_names_a_damaged_text(tmp_path):
    healthy = parser_texts.of_rare_modules()
    (tmp_path / "a.txt").write_bytes(healthy)
    (tmp_path / "b.txt").write_bytes(healthy.replace(b"# MDHIM", b"srun: error\n# MDHIM"))
    table = quietly(hatchio.read_darshan, tmp_path, errors="skip").triage(processes=1)
    assert table.sort_values("source").error.notna().tolist() == [False, True]


def test_only_the_modules_asked_for():
    assert list(read(TEXT, modules="STDIO").counters) == ["STDIO"]


def test_a_cut_text_keeps_its_whole_records():
    second = [found.start() for found in re.finditer(b"POSIX_READS\t", TEXT)][1]
    with pytest.warns(hatchio.DataWarning) as caught:
        log = read(TEXT[:second])
    assert len(log) == 1
    said = " ".join(str(each.message) for each in caught)
    assert "is cut off: the records from line" in said
    assert "lacks the records of MPI-IO, LUSTRE, STDIO, HEATMAP" in said


@pytest.mark.parametrize(
    ("row", "damage"),
    [
        (rb"(?m)^POSIX\t.*\tPOSIX_OPENS\t.*\n", b""),
        (rb"(?m)^POSIX\t.*\tPOSIX_OPENS\t.*\n", rb"\g<0>\g<0>"),
        (rb"POSIX_OPENS\t\d+", rb"\g<0>x"),
        (rb"POSIX_OPENS\t\d+", rb"\g<0>99999999999999999999"),
        (rb"POSIX_OPENS\t", b"POSIX_OPEN\t"),
    ],
)
def test_damage_names_its_line_and_can_be_skipped(row, damage):
    line = TEXT[: re.search(row, TEXT).start()].count(b"\n") + 1
    text = re.sub(row, damage, TEXT, count=1)
    with pytest.raises(hatchio.FormatError) as caught:
        read(text)
    assert caught.value.line == line
    with pytest.warns(hatchio.DataWarning, match="skipped"):
        kept = len(read(text, errors="skip"))
    assert kept == len(hatchio.read(LOG)) - (damage.count(b"g<0>") != 2)


@pytest.mark.parametrize("counter", [b"COMP2_OST_ID_1", b"COMP2_FLAGS", b"READ_BIN_1"])
def test_a_list_that_lost_an_item_is_refused(counter):
    with pytest.raises(hatchio.FormatError, match="lacks some of its counters"):
        read(re.sub(rb"(?m)^\w+\t.*_" + counter + rb"\t.*\n", b"", TEXT, count=1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT + TEXT, "a second job"),
        (re.sub(rb"(?m)^#.*\n", b"", TEXT), "lack the comments above them"),
        (TEXT.replace(b"# nprocs", b"# procs"), "nprocs"),
    ],
    ids=["two jobs", "no comments", "no ranks"],
)
def test_a_text_without_one_job_is_refused(text, cause):
    with pytest.raises(hatchio.FormatError, match=cause):
        hatchio.read(io.BytesIO(text))


@pytest.mark.parametrize("option", ["--total", "--perf", "--file"])
def test_totals_alone_say_what_they_lack(option):
    with pytest.raises(hatchio.FormatError, match=r"lacks the records of POSIX.*--base"):
        hatchio.read(io.BytesIO(printed(LOG, option)))


def test_a_partial_module():
    log = DATA / "darshan/posix-full.darshan"
    with pytest.raises(hatchio.FormatError, match="--show-incomplete"):
        read(printed(log))
    with pytest.warns(hatchio.DataWarning, match="the POSIX module is partial"):
        assert "POSIX" in read(printed(log, "--show-incomplete")).job.partial


def test_a_folder_gives_a_job_once_though_it_has_its_text_too(tmp_path):
    (tmp_path / "job.darshan").write_bytes(LOG.read_bytes())
    (tmp_path / "job.txt").write_bytes(TEXT)
    with pytest.warns(hatchio.DataWarning, match="job.txt: left out"):
        assert len(hatchio.read(tmp_path).jobs) == 1


def test_a_banner_above_the_text():
    banner = b"Welcome to the cluster\n\tJob:\t4711\n"
    assert_same_counters(hatchio.read(io.BytesIO(banner + TEXT)), hatchio.read(LOG))
