"""What every reader takes, and how it tells formats apart."""

import bz2
import gzip
import io
import itertools
import lzma
import os
import pickle
import shutil
import sys
import threading
import time

import pytest

import hatchio

from ..support import DATA, example, quietly, rows

READERS = {
    example("sim.darshan"): hatchio.read_darshan,
    example("mixed.txt"): hatchio.read_dxt,
    example("work.pstats"): hatchio.read_pstats,
    example("nested.dat"): hatchio.read_mprofile,
    DATA / "regions-v1/sample.regions": hatchio.read_regions,
}
each_kind = pytest.mark.parametrize("path", READERS, ids=lambda path: path.name)


class Trickle(io.RawIOBase):
    """Gives a few bytes at a time, and cannot seek."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def readinto(self, into):
        return self.data.readinto(memoryview(into)[:7])


@each_kind
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_every_way_in(path, pack, tmp_path):
    data, wanted = path.read_bytes(), rows(READERS[path](path))
    packed = pack(data[:500]) + pack(data[500:])
    (copy := tmp_path / "odd [name] *é.csv").write_bytes(packed)
    os.mkfifo(pipe := tmp_path / "pipe")
    for reader in (hatchio.read, READERS[path]):
        threading.Thread(target=pipe.write_bytes, args=[packed], daemon=True).start()
        moved = io.BytesIO(b"skip" + packed)
        moved.seek(4)
        with copy.open("rb") as file:
            for source in (pipe, copy, str(copy), file, io.BytesIO(packed), moved, Trickle(packed)):
                assert rows(reader(source)) == wanted
            assert not file.closed


@each_kind
def test_the_wrong_reader_names_the_right_one(path):
    right = {READERS[path], hatchio.read_dxt} if path.suffix == ".darshan" else {READERS[path]}
    for reader in set(READERS.values()) - right:
        with pytest.raises(hatchio.FormatError, match=READERS[path].__name__):
            reader(path)


@pytest.mark.parametrize("reader", [hatchio.read, *dict.fromkeys(READERS.values())])
def test_what_no_reader_takes(reader, tmp_path):
    for missing in ("absent", "*.absent"):
        with pytest.raises(FileNotFoundError):
            reader(tmp_path / missing)
    with pytest.raises(hatchio.FormatError, match="no file"):
        reader(tmp_path)
    with example("mixed.txt").open() as text, pytest.raises(TypeError, match="text mode"):
        reader(text)
    counters = b"# darshan log version: 3.41\n# POSIX module data\n#<module>\t<rank>\nPOSIX\t0\n"
    with pytest.raises(hatchio.FormatError, match="darshan-parser"):
        reader(io.BytesIO(counters))
    for junk in (b"hello\nworld\n", bytes(range(256)) * 9, b'{"json": 1}'):
        with pytest.raises(hatchio.FormatError):
            reader(io.BytesIO(junk))


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
def test_a_cut_compressed_text_gives_its_whole_rows(pack):
    packed, whole = (
        pack(example("mixed.txt").read_bytes()),
        rows(hatchio.read(example("mixed.txt"))),
    )
    cut = packed[: len(packed) * 3 // 4]
    opener = gzip.open if pack is gzip.compress else lzma.open
    for source in (cut, opener(io.BytesIO(cut))):
        trace = quietly(hatchio.read, source)
        assert 0 < len(trace) < len(whole) and rows(trace) == whole[: len(trace)]
        assert "cut off" in trace.warnings[0]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_corrupt_compressed_data(pack):
    packed = bytearray(pack(example("mixed.txt").read_bytes()))
    packed[len(packed) // 2] ^= 0xFF
    with pytest.raises(hatchio.FormatError, match="corrupt"):
        hatchio.read(io.BytesIO(packed))


def test_an_error_of_the_file_object_passes_through():
    class Failing(Trickle):
        def readinto(self, into):
            if self.data.tell() > 100_000:
                raise KeyboardInterrupt
            return self.data.readinto(into)

    with pytest.raises(KeyboardInterrupt):
        hatchio.read(Failing(example("mixed.txt").read_bytes() * 50))


def test_format_errors_pickle():
    error = pickle.loads(pickle.dumps(hatchio.FormatError("cause", "a\x1bfile", line=3)))
    assert (str(error), error.line, error.offset) == ("a\\x1bfile, line 3: cause", 3, None)
    assert isinstance(error, ValueError)


def test_files_of_several_kinds():
    with pytest.raises(hatchio.FormatError, match="several kinds"):
        hatchio.read(example("sim.darshan").parent)
    assert len(hatchio.read_pstats(example("sim.darshan").parent)) == 229


@pytest.mark.parametrize(
    ("terminal", "wanted", "shown"),
    [(True, True, True), (False, True, False), (True, False, False)],
)
def test_the_bar_shows_only_in_a_terminal(terminal, wanted, shown, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    hatchio.read(example("nested.dat"), progress=wanted)
    assert screen.getvalue() == ""  # the read is too short
    seconds = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(seconds))
    hatchio.read(DATA / "per-process", progress=wanted)
    assert ("reading" in screen.getvalue()) == shown


def test_a_glob_takes_the_directories_that_it_matches(tmp_path):
    shutil.copytree(DATA / "per-process", tmp_path / "folder")
    shutil.copy(example("sim.darshan"), tmp_path)
    assert (
        len(hatchio.read_dxt(tmp_path / "*")) == len(hatchio.read_dxt(tmp_path / "**")) == 67 + 368
    )
    (tmp_path / "gone.darshan").symlink_to("absent")
    with pytest.raises(FileNotFoundError):
        hatchio.read(tmp_path)
