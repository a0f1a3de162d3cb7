"""Compressed files give all that they hold, or say where they stop."""

import bz2
import gzip
import io
import lzma
import random
import sys
import threading
import zlib

import pytest

import hatchio
from hatchio.inputs.opening import Input

from ..support import example, quietly, rows
from ..writers import dxt_text, random_records

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = example("mixed.txt").read_bytes()
WHOLE = rows(hatchio.read(example("mixed.txt")))
PADDED = [gzip.compress, bz2.compress, lzma.compress]


def test_zstd_in_a_folder(tmp_path):
    log = example("sim.darshan").read_bytes()
    (tmp_path / "a.darshan.zst").write_bytes(zstd.compress(log[:900]) + zstd.compress(log[900:]))
    assert len(hatchio.read(tmp_path)) == 368


@pytest.mark.parametrize("zeros", [4, 512, 20_000])
@pytest.mark.parametrize("pack", PADDED)
def test_padding_between_streams_and_after_them(pack, zeros):
    for split in range(9000, 9040):
        packed = pack(TEXT[:split]) + bytes(zeros) + pack(TEXT[split:]) + bytes(zeros)
        assert len(hatchio.read(io.BytesIO(packed))) == len(WHOLE)


@pytest.mark.parametrize("pack", [*PADDED, zstd.compress])
def test_a_damaged_later_stream_is_never_passed_over(pack):
    packed = pack(TEXT[:9000]) + b"?" + pack(TEXT[9000:])[1:]
    with pytest.raises(hatchio.FormatError, match="corrupt"):
        hatchio.read(io.BytesIO(packed))


@pytest.mark.parametrize("pack", [*PADDED, zstd.compress])
def test_a_cut_is_always_told(pack):
    first, second = pack(TEXT[:15000]), pack(TEXT[15000:])
    for kept in range(1, len(second), 37):
        trace = quietly(hatchio.read, first + second[:kept], errors="skip")
        assert "data is cut off" in trace.warnings[0]


def test_a_cut_gzip_gives_every_whole_row_that_zlib_finds():
    text = dxt_text(random_records(random.Random(3), records=60, most=300))
    packed = gzip.compress(text)
    assert len(text) > 600_000
    for kept in (900, len(packed) // 2, len(packed) - 20):
        left = zlib.decompressobj(31).decompress(packed[:kept])
        assert rows(quietly(hatchio.read, packed[:kept])) == rows(quietly(hatchio.read, left)) != []


@pytest.mark.parametrize("room", [1, 999, 1 << 18])
@pytest.mark.parametrize("pack", [*PADDED, zstd.compress])
def test_whatever_the_size_of_a_read_a_cut_file_gives_a_true_start(pack, room):
    first, second = (random.Random(seed).randbytes(45_000).hex().encode() for seed in (1, 2))
    packed = pack(first) + pack(second)
    source = Input(io.BytesIO(packed[: len(packed) * 3 // 4]), "cut")
    readinto, _ = source.stream()
    content, into = bytearray(), memoryview(bytearray(room))
    while size := readinto(into):
        content += into[:size]
    assert len(content) >= len(first) and (first + second).startswith(content)
    assert source.notes[0].lost


def test_no_thread_outlives_a_failed_read(tmp_path):
    lines = b"MEM 1.0 1.0\n" * 10 + b"MEM 1,5 2,0\n" + b"MEM 1.0 1.0\n" * 300_000
    (tmp_path / "a.dat.gz").write_bytes(gzip.compress(lines, 0))
    before = threading.active_count()
    with pytest.raises(hatchio.FormatError, match="line 11"):
        hatchio.read_mprofile(tmp_path / "a.dat.gz", threads=2)
    assert threading.active_count() == before
