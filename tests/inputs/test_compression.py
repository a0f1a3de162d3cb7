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

from ..support import example, quietly, rows
from ..writers import dxt_text, random_records

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = example("mixed.txt").read_bytes()
ROWS = rows(hatchio.read(example("mixed.txt")))
PADDED = [gzip.compress, bz2.compress, lzma.compress]


def test_zstd_in_a_folder(tmp_path):
    log = example("sim.darshan").read_bytes()
    (tmp_path / "a.darshan.zst").write_bytes(zstd.compress(log[:900]) + zstd.compress(log[900:]))
    assert len(hatchio.read(tmp_path).trace) == 368


@pytest.mark.parametrize("zeros", [4, 512, 20_000])
@pytest.mark.parametrize("pack", PADDED)
def test_padding_never_hides_a_later_stream(pack, zeros):
    packed = io.BytesIO(pack(TEXT[:9000]) + bytes(zeros) + pack(TEXT[9000:]) + bytes(zeros))
    if pack is gzip.compress:
        assert rows(hatchio.read(packed)) == ROWS
    else:
        with pytest.raises(hatchio.FormatError, match="padded"):
            hatchio.read(packed)


def test_what_follows_the_last_stream():
    assert rows(hatchio.read(io.BytesIO(lzma.compress(TEXT) + bytes(200_000)))) == ROWS
    pipe = io.BufferedReader(io.BytesIO(gzip.compress(TEXT) + b"\n"))
    assert rows(quietly(hatchio.read, pipe)) == ROWS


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


@pytest.mark.parametrize("can_seek", [True, False])
@pytest.mark.parametrize(
    ("pack", "decoder"),
    [
        (gzip.compress, lambda: zlib.decompressobj(31)),
        (lzma.compress, lzma.LZMADecompressor),
        (zstd.compress, zstd.ZstdDecompressor),
    ],
)
def test_a_cut_file_gives_every_row_that_its_decoder_finds(pack, decoder, can_seek):
    packed = pack(dxt_text(random_records(random.Random(3), records=60, most=300)))
    for kept in (len(packed) // 3, len(packed) // 2, len(packed) - 20):
        left, cut = decoder().decompress(packed[:kept]), io.BytesIO(packed[:kept])
        trace = quietly(hatchio.read, cut if can_seek else io.BufferedReader(cut))
        assert rows(trace) == rows(quietly(hatchio.read, left)) != []


def test_a_short_cut_gzip_gives_its_rows():
    cut = gzip.compress(TEXT)[:1200]
    left = zlib.decompressobj(31).decompress(cut)
    assert rows(quietly(hatchio.read, cut)) == rows(quietly(hatchio.read, left)) != []


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_its_mark(encoding, tmp_path):
    assert rows(hatchio.read(io.BytesIO(f"\ufeff{TEXT.decode()}".encode(encoding)))) == ROWS
    (path := tmp_path / "wide.txt").write_text(TEXT.decode(), encoding)
    for source in (path, tmp_path):
        with pytest.raises(hatchio.FormatError, match="NUL"):
            hatchio.read_dxt(source, errors="skip")


def test_no_thread_outlives_a_failed_read(tmp_path):
    lines = b"MEM 1.0 1.0\n" * 10 + b"MEM 1,5 2,0\n" + b"MEM 1.0 1.0\n" * 300_000
    (tmp_path / "a.dat.gz").write_bytes(gzip.compress(lines, 0))
    before = threading.active_count()
    with pytest.raises(hatchio.FormatError, match="line 11"):
        hatchio.read_mprofile(tmp_path / "a.dat.gz", threads=2)
    assert threading.active_count() == before
