"""The engine's ways to read more than one file at a time, and less than one."""

import gzip
import pickle
import random
import re

import pytest

import hatchio

from ...support import DATA, REQUEST, quietly, rows
from ...writers import START, Record, darshan_log, dxt_text, random_records, rows_of


def write_logs(folder, count):
    """Job i starts 2 * i seconds before job 0, and its files lie on OST i. Some have threads."""
    made = []
    for i in range(count):
        records = random_records(random.Random(i), threads=i % 4 == 2, most=9)
        log = darshan_log(records, start=(START - 2 * i, 0), job_id=i, stripes=(1 << 40, [i]))
        (folder / f"{i}.darshan").write_bytes(log)
        made.append(records)
    return made


def on_one_clock(made):
    shifts = [2.0 * (len(made) - 1 - i) for i in range(len(made))]
    return [
        (*row[:-2], row[-2] + shift, row[-1] + shift)
        for records, shift in zip(made, shifts)
        for row in rows_of(records)
    ]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_with_other_inputs_between(threads, tmp_path):
    made = write_logs(tmp_path, 40)
    (tmp_path / "0.darshan").write_bytes(gzip.compress((tmp_path / "0.darshan").read_bytes()))
    (tmp_path / "17.darshan").write_bytes(
        dxt_text(made[17], start=START - 34, stripes=(1 << 40, [17]))
    )
    trace = hatchio.read_dxt(tmp_path, threads=threads)
    assert rows(trace, REQUEST) == on_one_clock(made)
    assert trace.columns["thread"].tolist() == [
        each[4] or 0 for records in made for r in records for each in r.writes + r.reads
    ]
    assert trace.jobs.id.tolist() == [*range(17), 42, *range(18, 40)]
    assert trace.jobs.requests.tolist() == [len(rows_of(records)) for records in made]
    assert len(trace.osts) > 500
    assert trace.osts.ost.tolist() == trace.columns["source"][trace.osts.request].tolist()
    assert pickle.loads(pickle.dumps(trace)).jobs.equals(trace.jobs)


def test_a_batch_is_filtered(tmp_path):
    everything = on_one_clock(write_logs(tmp_path, 12))
    trace = hatchio.read_dxt(tmp_path, op="write", ranks=[0, 7, 28], files="/b/*", time=(5, 500))
    wanted = [
        row
        for row in everything
        if row[1] == "write" and row[2] in (0, 7, 28) and row[3].startswith("/b/")
        if row[-1] >= 5 and row[-2] <= 500
    ]
    assert rows(trace, REQUEST) == wanted and len(wanted) > 10


def test_more_labels_and_rows_than_fit_a_byte_or_a_step(tmp_path):
    requests = [(0, 1, 0.5, 0.75, None)] * 200
    made = [
        [Record("POSIX", n, b"/%d" % n, 0, b"h%d" % n, requests, []) for n in range(first, last)]
        for first, last in ((0, 3), (2, 200), (0, 0), (150, 300))
    ]
    for i, records in enumerate(made):
        (tmp_path / f"{i}.darshan").write_bytes(darshan_log(records, start=(START - 2 * i, 0)))
    assert rows(quietly(hatchio.read_dxt, tmp_path), REQUEST) == on_one_clock(made)


def test_what_is_wrong_with_a_log_of_a_batch_names_that_log(tmp_path):
    made = write_logs(tmp_path, 9)
    (tmp_path / "3.darshan").write_bytes(darshan_log(made[3], job_id=3, partial=1 << 10))
    (tmp_path / "4.darshan").write_bytes(darshan_log([]))
    (tmp_path / "6.darshan").write_bytes(darshan_log(made[6])[:-9])
    with pytest.raises(hatchio.FormatError, match=r"6\.darshan, byte"):
        hatchio.read_dxt(tmp_path)
    trace = quietly(hatchio.read_dxt, tmp_path, errors="skip")
    told = dict(re.match(r".*/(\d)\.darshan\W(.*)", each).groups() for each in trace.warnings)
    assert "partial" in told["3"] and "no DXT data" in told["4"] and "skipped" in told["6"]
    assert len(told) == 3 and len(trace.jobs) == 8


def in_ranges(path, size, errors="raise"):
    """The rows of a text that Dask's workers read, each a range of so many bytes."""
    pytest.importorskip("dask.dataframe")
    frame = hatchio.dask.read_dxt(path, partition_size=size, errors=errors)
    assert frame.npartitions >= path.stat().st_size // size
    return frame.compute(scheduler="sync")


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_range_may_start_at_any_byte(end, tmp_path):
    records = random_records(random.Random(3), threads=True, records=2, most=3)
    (path := tmp_path / "t").write_bytes(dxt_text(records).replace(b"\n", end))
    assert rows(in_ranges(path, 3 if end == b"\n" else 7), REQUEST) == rows_of(records)


def test_ranges_of_a_text_whose_names_hold_newlines():
    path = DATA / "dxt-text/edge-dev.by-dev.txt"
    found = rows(quietly(in_ranges, path, size=37), REQUEST[:-2])
    assert found == rows(quietly(hatchio.read_dxt, path), REQUEST[:-2])


def test_a_range_reports_damage_once_with_the_line_of_the_file(tmp_path):
    requests = [(i, 1, 1.0, 2.0, None) for i in range(60)]
    lines = dxt_text([Record("POSIX", 1, b"/f", 0, b"h", requests, [])]).split(b"\n")
    lines[49] = b"srun: error"
    (path := tmp_path / "t").write_bytes(b"\n".join(lines))
    with pytest.raises(hatchio.FormatError) as caught:
        quietly(in_ranges, path, size=700)
    assert caught.value.line == 50
    with pytest.warns(hatchio.DataWarning) as said:
        in_ranges(path, 700, "skip")
    text = "\n".join(str(each.message) for each in said)
    assert text.count("line 50 was skipped") == text.count("59 rows where it announces 60") == 1
