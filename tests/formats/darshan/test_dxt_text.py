"""The text reader, on texts whose content is known from how they were written."""

import random
import re

import pytest

import hatchio

from ... import writers
from ...support import REQUEST, quietly, rows
from ...writers import Record, dxt_text, random_records, rows_of

RECORDS = random_records(random.Random(1), records=4, most=8)
TEXT = dxt_text(RECORDS, stripes=(1 << 20, [3, 14]))


def read(text, **options):
    return quietly(hatchio.read_dxt, text, **options)


@pytest.mark.parametrize("seed", range(20))
def test_round_trip(seed, either_path, tmp_path, monkeypatch):
    rng = random.Random(seed)
    records = random_records(rng, threads=seed % 2)
    (path := tmp_path / "t").write_bytes(
        dxt_text(records, stripes=(4096, range(seed)) if seed % 3 else None)
    )
    monkeypatch.setenv("HATCHIO_TASK_BYTES", rng.choice(["0", "50", "97", "1000"]))
    trace = hatchio.read_dxt(path, threads=1 + seed % 4)
    assert rows(trace, REQUEST) == rows_of(records) and trace.warnings == []
    if seed % 2:
        assert trace.columns["thread"].tolist() == [
            each[4] for r in records for each in r.writes + r.reads
        ]


def test_both_paths_judge_every_damaged_byte_alike(monkeypatch):
    requests = [(4096 * i, 4096, 1.5 + i, 2.25 + i, 140000000000000 + i) for i in range(4)]
    text = dxt_text([Record("POSIX", 1, b"/f", 3, b"h", requests, [])], stripes=(1024, [7, 12]))
    row = list(re.finditer(rb"(?m)^ X_.*", text))[2]
    refused = 0
    for at in range(row.start(), row.end()):
        for byte in b"x7 -.[":
            outcomes = []
            for switch in ("on", "off"):
                monkeypatch.setenv("HATCHIO_SIMD", switch)
                try:
                    trace = read(text[:at] + bytes([byte]) + text[at + 1 :])
                    outcomes.append([column.tolist() for column in trace.columns.values()])
                except hatchio.FormatError as error:
                    outcomes.append(str(error))
            assert outcomes[0] == outcomes[1]
            assert byte != ord("x") or isinstance(outcomes[0], str)
            refused += isinstance(outcomes[0], str)
    assert refused > 300


def test_fields_that_overflow_their_columns(either_path):
    requests = [
        (10**15, 5, 1.0, 2.0, None),
        (2**62, 7, 1234567.5, 1234568.25, None),
        (10**15, 10**15, 3.0, 4.0, None),
    ]
    records = [Record("POSIX", 1, b"/f", 12345678, b"h", requests, requests)]
    assert rows(read(dxt_text(records)), REQUEST) == rows_of(records)


def on_rows(pattern, replacement):
    return re.sub(rb"(?m)^ X_.*", lambda row: re.sub(pattern, replacement, row[0]), TEXT)


SAME = {
    "crlf": TEXT.replace(b"\n", b"\r\n"),
    "bom": b"\xef\xbb\xbf" + TEXT,
    "utf-16": TEXT.decode().replace("\n", "\r\n").encode("utf-16"),
    "no final newline": TEXT.rstrip(),
    "blank lines": TEXT.replace(b"\n", b"\n\n"),
    "banner": b"Welcome to the cluster\n=====\nsrun: job 4 queued\n" + TEXT,
    "tabs": on_rows(rb" +", b"\t"),
    "single spaces": on_rows(rb" +", b" "),
    "no leading blank": on_rows(rb"^ ", b""),
    "trailing spaces": TEXT.replace(b"\n", b"  \n"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_text_as_people_have_it(name, either_path):
    trace = quietly(hatchio.read_dxt, SAME[name])
    assert rows(trace, REQUEST) == rows_of(RECORDS) and trace.warnings == []
    assert (trace.job.id, trace.job.command) == (42, "./app")
    assert rows(trace.osts) == rows(read(TEXT).osts)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (on_rows(rb"\.", b","), "decimal point"),
        (TEXT.replace(b"\n", b"\r"), "bare CR"),
        (TEXT[:-200] + b"\0" * 50 + TEXT[-150:], "NUL"),
        (re.sub(rb"(?m)^ X_", b"0:  X_", TEXT), "expected a row"),
    ],
)
def test_other_damage_names_its_cause(text, cause):
    with pytest.raises(hatchio.FormatError, match=cause):
        read(text)


def test_other_output_among_the_rows():
    lines = TEXT.split(b"\n")
    at = next(i for i, line in enumerate(lines) if line.startswith(b" X_")) + 1
    text = b"\n".join([*lines[:at], b"srun: error: \x1b[31mnode down", *lines[at:]])
    with pytest.raises(hatchio.FormatError, match=r"srun: error: \\x1b.*skip") as caught:
        read(text)
    assert (caught.value.line, caught.value.offset) == (at + 1, None)
    trace = read(text, errors="skip")
    assert (
        rows(trace, REQUEST) == rows_of(RECORDS)
        and f"line {at + 1} was skipped" in trace.warnings[0]
    )


@pytest.mark.parametrize("threads", [False, True])
def test_a_cut_at_any_byte_gives_a_prefix(threads):
    records = random_records(random.Random(2), threads=threads, records=3, most=3)
    text, whole = dxt_text(records), read(dxt_text(records))
    block_ends = {found.end() for found in re.finditer(rb"\n(?=\n|$)", text)}
    for cut in range(len(text)):
        try:
            trace = read(text[:cut])
        except hatchio.FormatError:
            assert cut < 30
            continue
        for name, column in trace.columns.items():
            assert column.tolist() == whole.columns[name][: len(trace)].tolist()
        assert len(trace) >= len(re.findall(rb"(?m)^ X_.*\n", text[:cut]))
        assert trace.warnings or block_ends & {cut - 1, cut, cut + 1}, cut


def test_rows_picked_with_grep():
    trace = read(b"".join(line for line in TEXT.splitlines(True) if b" X_POSIX" in line))
    names = ["op", "rank", "offset", "length", "start"]
    whole = read(TEXT, module="POSIX")
    assert rows(trace, names) == rows(whole, names)
    assert set(trace.to_pandas().file) == {"(unknown)"}
    assert rows(trace.osts, ["request", "ost"]) == rows(whole.osts, ["request", "ost"])
    assert trace.osts.bytes.sum() == whole.columns["length"].sum()


def test_texts_joined_with_cat_share_one_clock(tmp_path):
    (path := tmp_path / "both.txt").write_bytes(TEXT + dxt_text(RECORDS, start=writers.START - 100))
    trace, starts = read(path), [row[8] for row in rows_of(RECORDS)]
    assert trace.origin == writers.START - 100 and len(trace.jobs) == 2
    assert trace.columns["start"].tolist() == [each + 100 for each in starts] + starts
    assert rows(read(path, time=(100, 101))) == rows(trace.select(time=(100, 101))) != []


def test_different_names_stay_different():
    names = [b"/a\xff", b"/a\\xff", b"/same", b"/same", b""]
    records = [
        Record("POSIX", i + 1, name, 0, b"h", [(0, 1, 0.0, 1.0, None)], [])
        for i, name in enumerate(names)
    ]
    for content in (dxt_text(records), writers.darshan_log(records)):
        labels = read(content).to_pandas().file.tolist()
        assert labels == ["/a\\xff (id 1)", "/a\\xff", "/same", "/same (id 4)", "(file 5)"]
        for label in labels:
            assert read(content, files=label).to_pandas().file.tolist() == [label]
