"""The binary reader, filters and many logs, on logs whose content is known."""

import gzip
import random
import shutil
import struct
import zlib

import numpy as np
import pytest

import hatchio

from ...support import DATA, REQUEST, quietly, rows
from ...writers import START, Record, darshan_log, dxt_text, random_records, rows_of

RECORDS = random_records(random.Random(3))
LOG = darshan_log(RECORDS)


def read(content, **options):
    return quietly(hatchio.read_dxt, content, **options)


@pytest.mark.parametrize("inflater", ["libdeflate", "python"])
@pytest.mark.parametrize("codec", [0, 1, 2])
@pytest.mark.parametrize("order", "<>")
def test_round_trip(order, codec, inflater, tmp_path, monkeypatch):
    monkeypatch.setenv("HATCHIO_INFLATER", inflater)
    for seed in range(4):
        records = random_records(random.Random(seed), threads=seed % 2, records=12, most=300)
        (path := tmp_path / "log").write_bytes(
            darshan_log(records, order=order, codec=codec, stripes=(64, [4, 9]))
        )
        monkeypatch.setenv("HATCHIO_TASK_BYTES", str(seed * 777))
        trace = hatchio.read_dxt(path, threads=3)
        assert rows(trace, REQUEST) == rows_of(records) and trace.warnings == []
        assert set(trace.files.osts) <= {(4, 9), ()} and set(trace.osts.ost) == {4, 9}
        if seed % 2:
            assert trace.columns["thread"].tolist() == [
                each[4] for r in records for each in r.writes + r.reads
            ]


def test_a_stream_hidden_in_the_data_is_not_taken_for_one(tmp_path, monkeypatch):
    """A stored block holds its bytes as they are, so a guessed start passes its own checksum."""
    decoy = zlib.compress(b"decoy" * 3).ljust(64, b"x")
    head = struct.pack("<Qqq64sqq", 1, 0, 0, decoy, 1, 0)
    region = zlib.compress((head + struct.pack("<qqdd", 5, 6, 1.0, 2.0)) * 200, 0)
    (path := tmp_path / "log").write_bytes(darshan_log([], regions={10: region}))
    monkeypatch.setenv("HATCHIO_TASK_BYTES", "300")
    trace = hatchio.read_dxt(path, threads=2)
    assert rows(trace, ["offset", "length"]) == [(5, 6)] * 200


def test_a_cut_at_any_byte_is_an_error():
    for cut in range(16, len(LOG), 7):
        with pytest.raises(hatchio.FormatError) as caught:
            read(LOG[:cut])
        assert caught.value.offset is not None and caught.value.line is None


def test_a_flipped_byte_in_any_stream_is_an_error_with_its_region():
    named = set()
    for at in range(1328, len(LOG), 11):
        try:
            trace = read(LOG[:at] + bytes([LOG[at] ^ 0x10]) + LOG[at + 1 :])
        except hatchio.FormatError as error:
            assert 1328 <= error.offset <= at
            named |= {
                name
                for name in ("job record", "names", "DXT_POSIX", "DXT_MPIIO")
                if name in str(error)
            }
        else:  # deflate leaves a few bits unused
            assert rows(trace, REQUEST) == rows_of(RECORDS)
    assert len(named) == 4


def record(writes, rank=0):
    return zlib.compress(struct.pack("<Qqq64sqq", 1, rank, 0, b"h", writes, 0))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"3.99" + LOG[4:], "version '3.99'"),
        (b"2.06" + LOG[4:], "Darshan 2"),
        (LOG[:16] + b"\x07" + LOG[17:], "compression method 7"),
        (LOG[:1112] + b"\x09" + LOG[1113:], "DXT_POSIX module has version 9"),
        (darshan_log([], regions={10: record(2**60)}), "impossible"),
        (darshan_log([], regions={10: record(-1)}), "impossible"),
        (darshan_log([], regions={10: record(1, rank=-5)}), "impossible"),
        (darshan_log([], regions={10: record(10**9)}), "1000000000 requests short"),
        (
            darshan_log(
                [Record("POSIX", 1, b"/f", 0, b"h", [(0, 1, float("nan"), 1.0, None)], [])]
            ),
            "not numbers",
        ),
        (
            darshan_log(
                RECORDS, regions={8: zlib.compress(struct.pack("<7q", 1, 0, 0, 0, 0, 64, 2**50))}
            ),
            "impossible count",
        ),
    ],
    ids=range(10),
)
def test_refusals(content, cause):
    with pytest.raises(hatchio.FormatError, match=cause) as caught:
        read(content)
    assert caught.value.offset is not None


def test_an_odd_mount_table_does_not_cost_the_trace():
    plain = darshan_log(RECORDS, codec=2)
    assert rows(read(plain.replace(b"ext4\t/", b"\xff\n\n\t\t\n")), REQUEST) == rows_of(RECORDS)


FILTERS = [
    {"module": "MPIIO"},
    {"op": "read"},
    {"ranks": [0, 14]},
    {"ranks": range(10, 30)},
    {"ranks": np.array([7])},
    {"ranks": []},
    {"files": "/b/*"},
    {"files": ["/a/plain", "/none"]},
    {"time": (0.5, 100)},
    {"time": (None, 0.01)},
    {"module": "POSIX", "op": "write", "ranks": {0, 7}, "time": (0.001, None)},
]


@pytest.mark.parametrize("filters", FILTERS, ids=str)
@pytest.mark.parametrize("write", [darshan_log, dxt_text])
def test_filters(write, filters, tmp_path):
    def passes(module, op, rank, file, host, segment, offset, length, start, end):
        first, last = filters.get("time", (None, None))
        files = filters.get("files", [file])
        return (
            module == filters.get("module", module)
            and op == filters.get("op", op)
            and rank in filters.get("ranks", [rank])
            and (file.startswith("/b/") if files == "/b/*" else file in files)
            and (first is None or end >= first)
            and (last is None or start <= last)
        )

    (path := tmp_path / "input").write_bytes(write(RECORDS))
    wanted = [row for row in rows_of(RECORDS) if passes(*row)]
    assert len(wanted) < len(rows_of(RECORDS))
    for source in (path, gzip.compress(path.read_bytes())):
        trace = read(source, **filters)
        assert rows(trace, REQUEST) == wanted and trace.warnings == []
    assert read(path).select(**filters).to_pandas().equals(trace.to_pandas())


def test_a_name_is_tried_before_it_is_a_glob():
    records = [
        Record("POSIX", i, name, 0, b"h", [(0, 1, 0.0, 1.0, None)], [])
        for i, name in enumerate([b"/a1", b"/a[1]"])
    ]
    assert rows(read(darshan_log(records), files="/a[1]"), ["file"]) == [("/a[1]",)]
    assert rows(read(darshan_log(records), files="/a[12]"), ["file"]) == [("/a1",)]


@pytest.mark.parametrize(
    "filters",
    [
        {"module": "STDIO"},
        {"op": "open"},
        {"time": (2, 1)},
        {"time": 3},
        {"ranks": [0.5]},
        {"errors": "no"},
    ],
)
def test_bad_options_are_refused(filters):
    with pytest.raises((ValueError, TypeError), match=next(iter(filters))):
        read(LOG, **filters)


def test_a_log_for_each_process():
    folder = DATA / "per-process"
    trace = hatchio.read_dxt(folder)
    frame = trace.to_pandas().sort_values("start")
    shards = [name for i in range(3) for name in ["index.bin"] + [f"shard{i}.bin"] * 20]
    assert [path.rpartition("/")[2] for path in frame.file] == shards + ["model.bin"] * 4
    assert (
        trace.jobs.requests.tolist() == [4, 21, 21, 21] and trace.origin == trace.jobs.start.min()
    )
    assert (
        len(trace.totals(by="rank"))
        == len(trace.heatmap())
        == len(np.unique(trace.vertices()[:, 0, 1]))
        == 4
    )
    assert trace.to_graphframe().dataframe.index.names == ["node", "source", "rank"]
    for source in (sorted(folder.iterdir(), reverse=True), folder.glob("*"), f"{folder}/*.darshan"):
        assert hatchio.read_dxt(source).to_pandas().equals(trace.to_pandas())
    assert rows(hatchio.read_dxt(folder, time=(1, 2))) == rows(trace.select(time=(1, 2))) != []


def test_many_logs_keep_their_own_layouts_and_columns(tmp_path):
    for i in (10, 2):
        records = [
            Record("POSIX", 1, b"/f", 0, b"h", [(0, 8, 1.0, 2.0, 5 if i == 2 else None)], [])
        ]
        (tmp_path / f"job{i}.darshan").write_bytes(
            darshan_log(records, start=(START + i, 500), stripes=(64, [i]))
        )
    (tmp_path / "README").write_text("not a log")
    trace = hatchio.read_dxt(tmp_path)
    assert rows(trace, ["start", "thread", "source"]) == [
        (1.0, 5, f"{tmp_path}/job2.darshan"),
        (9.0, 0, f"{tmp_path}/job10.darshan"),
    ]
    assert rows(trace.osts) == [(0, 2, 8), (1, 10, 8)] and rows(trace[[1]].osts) == [(0, 10, 8)]


@pytest.mark.parametrize("damage", [LOG[:2000], b"garbage", b""])
def test_one_bad_log_among_many(damage, tmp_path):
    folder = shutil.copytree(DATA / "per-process", tmp_path / "logs")
    (folder / "bad.darshan").write_bytes(damage)
    with pytest.raises(hatchio.FormatError) as caught:
        hatchio.read_dxt(folder)
    assert caught.value.path == str(folder / "bad.darshan")
    with pytest.warns(hatchio.DataWarning, match="bad.darshan.*skipped"):
        assert len(hatchio.read_dxt(folder, errors="skip")) == 67


def test_a_job_given_as_log_and_as_text_is_pointed_out():
    with pytest.warns(hatchio.DataWarning, match="same job"):
        hatchio.read_dxt(
            [DATA / "darshan/mixed-dev.darshan", DATA / "dxt-text/mixed-dev.by-dev.txt"]
        )
