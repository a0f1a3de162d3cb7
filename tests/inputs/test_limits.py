"""Hostile and unlucky conditions. These run where the memory can be capped and measured."""

import bz2
import gzip
import io
import itertools
import os
import random
import signal
import sys
import threading
import time
import types
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import hatchio

from ..support import DATA, example, python, quietly, rows
from ..writers import darshan_log

PATHS = [
    *map(example, ("sim.darshan", "mixed.txt", "work.pstats", "nested.dat")),
    DATA / "regions-v1",
]
MIB = 1 << 20
CAP = """
import os, resource
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import hatchio
hatchio.read_dxt
"""


def endless(compress, byte, head=b""):
    """4 GiB, as many streams."""
    return compress(head) + compress(byte * 16 * MIB) * 256


BOMBS = {
    "log": lambda: darshan_log([], regions={10: endless(zlib.compress, b"\0")}),
    "bzip2 log": lambda: darshan_log([], codec=1, regions={10: endless(bz2.compress, b"\0")}),
    "blank lines": lambda: endless(gzip.compress, b"\n", b"# darshan log version: 3.41\n"),
    "one line": lambda: endless(gzip.compress, b"x", b"CMDLINE "),
    "pstats": lambda: endless(gzip.compress, b"\0", b"{)"),
    "plain line": lambda: b"# darshan log version: 3.41\n" + b"x" * 17 * MIB,
}


@pytest.mark.capped
@pytest.mark.parametrize("name", BOMBS)
def test_input_past_a_limit_is_refused_within_a_gibibyte(name, tmp_path):
    (tmp_path / "input").write_bytes(BOMBS[name]())
    read = "read_dxt" if name.endswith("log") else "read"
    code = CAP + f"resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\nhatchio.{read}('input')"
    last_line = python(tmp_path, code, check=False).stderr.splitlines()[-1]
    assert "FormatError" in last_line and "limit of" in last_line


@pytest.mark.capped
def test_memory_running_out_is_a_memory_error(tmp_path):
    row = b"X_POSIX 0 read 0 0 0 0.0 0.0\n"
    (tmp_path / "input").write_bytes(row * 2_000_000)
    code = """
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 40 * 2**20, -1))
try:
    hatchio.read_dxt("input")
except MemoryError:
    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    print(len(hatchio.read_dxt("input")))
"""
    assert python(tmp_path, CAP + code).stdout == "2000000\n"


@pytest.mark.capped
def test_five_thousand_reads_leak_nothing(tmp_path):
    code = f"""
        import contextlib, gc, gzip, os, sys, warnings, hatchio
        warnings.simplefilter("ignore")
        paths = {list(map(str, PATHS[:4]))} + [{str(DATA / "regions-v1/sample.regions")!r}]
        for i, path in enumerate(list(paths)):
            data = open(path, "rb").read()
            middle = len(data) // 2
            damaged = data[:middle] + b"?" * 9 + data[middle:]
            for j, variant in enumerate([damaged, gzip.compress(data), data[:99]]):
                with open(f"{{i}}-{{j}}", "wb") as file:
                    file.write(variant)
                paths.append(file.name)

        def use(rounds):
            for path in paths * rounds:
                with contextlib.suppress(hatchio.FormatError):
                    hatchio.read(path).columns
            gc.collect()
            pages = int(open("/proc/self/statm").read().split()[1])
            return len(os.listdir("/proc/self/fd")), sys.getallocatedblocks(), pages

        before = use(20)
        print(*(after - each for each, after in zip(before, use(250))))
    """
    descriptors, objects, pages = map(int, python(tmp_path, code).stdout.split())
    assert descriptors == 0 and objects < 1000 and pages < 200


def test_many_threads_read_at_once():
    wanted = [rows(hatchio.read(path)) for path in PATHS]
    with ThreadPoolExecutor(8) as pool:
        assert [rows(result) for result in pool.map(hatchio.read, PATHS * 12)] == wanted * 12


@pytest.mark.parametrize("shrinks", [False, True])
def test_a_file_that_changes_during_the_read(shrinks, tmp_path, monkeypatch):
    """In mid-read, once enough time has passed, the progress bar asks for a terminal."""
    (path := tmp_path / "text").write_bytes(text := b"MEM 1.0 2.0\n" * 1_000_000)

    def change():
        os.truncate(path, len(text) // 2) if shrinks else path.write_bytes(text + text)

    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    monkeypatch.setattr(sys, "stderr", types.SimpleNamespace(isatty=change))
    if shrinks:
        with pytest.raises(hatchio.FormatError, match="shrank"):
            hatchio.read_mprofile(path, threads=1)
    else:
        assert len(hatchio.read_mprofile(path, threads=1)) == 1_000_000
        assert path.stat().st_size == 2 * len(text)


def test_ctrl_c_ends_a_long_read(tmp_path):
    """The file is sparse: 8 GiB of lines that are each skipped."""
    with (path := tmp_path / "long").open("wb") as file:
        file.write(b"CMDLINE x\nMEM 1.0 2.0\n")
        for at in range(8 * MIB, 8 << 30, 8 * MIB):
            file.seek(at)
            file.write(b"\n")
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt) as caught:
        timer.start()
        quietly(hatchio.read_mprofile, path, errors="skip")
    timer.join()
    assert caught.traceback[-1].name in ("run", "reach")  # from within the engine


@pytest.mark.parametrize(
    "path",
    [
        *PATHS[:4],
        DATA / "regions-v1/sample.regions",
        DATA / "darshan/mixed-3.5.0-uncompressed.darshan",
    ],
    ids=lambda path: path.name,
)
def test_damaged_files_give_working_results_or_format_errors(path):
    warnings.simplefilter("ignore", hatchio.DataWarning)
    rng, data, refused = random.Random(5), path.read_bytes(), 0
    for _ in range(150):
        damaged = bytearray(data)
        for _ in range(rng.choice([1, 1, 4])):
            damaged[rng.randrange(len(data))] = rng.choice([0, 255, 127, 57, rng.randrange(256)])
        try:
            results = [quietly(hatchio.read, io.BytesIO(damaged))]
            if path.suffix == ".darshan":
                results.append(quietly(hatchio.read_dxt, io.BytesIO(damaged)))
        except hatchio.FormatError:
            refused += 1
            continue
        for result in results:
            assert len(result.to_pandas()) == len(result)
            assert repr(result) and repr(result.to_graphframe())
        if isinstance(result, hatchio.IOTrace):
            assert len(result.files) and repr(result.findings()) and "ost" in result.osts
    assert refused > 5
