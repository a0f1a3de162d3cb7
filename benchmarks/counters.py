"""Darshan's counters, against PyDarshan and against inflating alone."""

from __future__ import annotations

import functools
import gzip
import io
import itertools
import shutil
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hatchio
from hatchio.base.text import size
from hatchio.compat.pydarshan import DarshanReport
from tests import counter_logs, parser_texts

from . import inputs
from .harness import (
    Read,
    agree,
    command,
    faster,
    first_reads,
    in_fresh_process,
    once,
    timed,
    within,
)

MODULES = ("POSIX", "MPI-IO", "STDIO")
FLOORS = {"imbalanced-io": 6.4, "openpmd": 6.4, "e3sm_io_heatmap_only": 1.4}
LOGS = tuple(FLOORS)
MIB = 1 << 20


def our_frames(path: Path) -> dict[str, pd.DataFrame]:
    frames = hatchio.read_darshan(path, modules=MODULES).counters
    return {module: frames[module] for module in MODULES if module in frames}


def report_frames(
    report_type: Any, path: Path, read_all: bool = False
) -> dict[str, dict[str, pd.DataFrame]]:
    with report_type(str(path), read_all=read_all) as report:
        present = [module for module in MODULES if module in report.modules]
        for module in () if read_all else present:
            report.mod_read_all_records(module)
        return {module: report.records[module].to_df() for module in present}


def _sections(path: Path) -> list[list[bytes]]:
    """The zlib streams of the names and of the three modules, in a little-endian log."""
    data = path.read_bytes()
    first, stdio = (32, 9) if data.startswith(b"3.41") else (24, 8)
    sections = []
    for entry in (0, 2, 3, 1 + stdio):  # the names come before slot 0
        offset, length = struct.unpack_from("<QQ", data, first + 16 * entry)
        rest, streams = data[offset : offset + length], []
        while rest:
            (decoder := zlib.decompressobj()).decompress(rest)
            streams.append(rest[: len(rest) - len(decoder.unused_data)])
            rest = decoder.unused_data
        sections.append(streams)
    return sections


def _frames_of(name: str) -> None:
    import darshan

    path = inputs.SHARED / f"data/public/darshan/{name}.darshan"
    mine, dropped_in = our_frames(path), report_frames(DarshanReport, path)
    for module, frames in report_frames(darshan.DarshanReport, path).items():
        for key, frame in frames.items():
            agree(frame.equals(dropped_in[module][key]), f"the drop-in's {module}")
            counters = frame.columns[2:]
            agree(frame[counters].equals(mine[module][counters]), f"the counters of {module}")
    theirs = timed(lambda: report_frames(darshan.DarshanReport, path))
    ours = timed(lambda: our_frames(path), 0.5)
    streams = [stream for section in _sections(path) for stream in section]
    inflating = timed(lambda: [zlib.decompress(stream) for stream in streams], 0.3)
    floor = FLOORS[name]
    faster(f"{name} to frames: PyDarshan", ours, theirs, floor)
    within("  zlib only inflating it", ours, inflating)
    drop_in = timed(lambda: report_frames(DarshanReport, path), 0.5)
    faster("  the drop-in", drop_in, theirs, floor)
    ours, theirs = (
        timed(functools.partial(report_frames, each, path, read_all=True), 0.5)
        for each in (DarshanReport, darshan.DarshanReport)
    )
    faster("  the drop-in, both reading all, as by default", ours, theirs, 8)


def frames() -> None:
    for name in LOGS if inputs.SHARED.exists() else ():
        _frames_of(name)


def first_frames() -> None:
    """The first read in a new process."""
    setup = "import darshan; from hatchio import *; from benchmarks.counters import *"
    for name in LOGS if inputs.SHARED.exists() else ():
        path = repr(str(inputs.SHARED / f"data/public/darshan/{name}.darshan"))
        works = f"our_frames({path})", f"report_frames(darshan.DarshanReport, {path})"
        ours, theirs = first_reads(*(Read(work, setup, 3) for work in works))
        faster(f"{name}, first read: PyDarshan", ours, theirs)


def _copies(folder: Path) -> None:
    folder.mkdir()
    for i in range(2000):
        shutil.copy(hatchio.examples.path("sim.darshan"), folder / f"{i}.darshan")


def archive() -> None:
    folder = inputs.made("2000-logs", _copies)
    paths = sorted(folder.iterdir())
    theirs, done = once(command("-m", "darshan", "job_stats", "--csv", *paths))
    table = pd.read_csv(io.BytesIO(done.stdout))
    jobs = hatchio.read_darshan(folder, module="POSIX", files="*").jobs  # what the peer counts
    agree(np.array_equal(table.total_bytes, jobs.bytes_read + jobs.bytes_written), "the bytes")
    agree(np.allclose(table.time_by_slowest, jobs.time_by_slowest), "the times")
    ours = timed(lambda: hatchio.read_darshan(folder).jobs)
    faster(".jobs of 2,000 small logs: darshan job_stats", ours, theirs, 10)
    script = f"import hatchio; hatchio.read_darshan({str(folder)!r}).jobs"
    faster("  as a whole program", timed(command("-c", script)), theirs)
    faster("  hatchio stats", timed(command("-m", "hatchio", "stats", "--csv", folder)), theirs)
    alone = timed(lambda: hatchio.read_darshan(folder, threads=1).jobs)
    faster("  two threads: one", timed(lambda: hatchio.read_darshan(folder, threads=2).jobs), alone)


def _top_kind(path: Path) -> str:
    found = hatchio.read_darshan(path).findings()
    return found[0].kind if found else ""


def _triage_of(name: str, logs: list[Path], target: float | None) -> None:
    def fill(folder: Path) -> None:
        folder.mkdir()
        for i in range(4000):
            shutil.copy(logs[i % len(logs)], folder / f"{i:04}.darshan")

    folder = inputs.made(f"4000-{name}-logs", fill)
    theirs, kinds = once(lambda: list(map(_top_kind, sorted(folder.iterdir()))))
    ours, table = once(lambda: hatchio.read_darshan(folder).triage())
    agree(table.sort_values("source").kind.fillna("").tolist() == kinds, "the top findings")
    faster(
        f"triage of 4,000 {name} logs, {table.kind.count():,} faulty: a loop", ours, theirs, target
    )


def triage() -> None:
    """Copies of the shared logs under 20 kB: all of them, the healthy ones and the faulty ones."""
    warnings.simplefilter("ignore", hatchio.DataWarning)
    logs = sorted(p for p in inputs.SHARED.glob("**/*.darshan") if p.stat().st_size < 20_000)
    if faulty := list(filter(_top_kind, logs)):
        _triage_of("mixed", logs, 3.3)
        _triage_of("healthy", [each for each in logs if each not in faulty], None)
        _triage_of("faulty", faulty, None)


def _long_text(path: Path) -> None:
    """100 MB: one recorded POSIX record, for many ranks and files."""
    stored = Path(counter_logs.__file__).parent / "data/parser-text"
    text = gzip.decompress((stored / "mixed-3.5.0-pfl.by-3.5.0.txt.gz").read_bytes()).decode()
    rows = [line.split("\t") for line in text.splitlines() if line.startswith("POSIX\t")]
    counters = {row[3]: row[4] for row in rows if row[1:3] == rows[0][1:3]}
    with path.open("w") as file:
        file.write(parser_texts.text({"POSIX": ""}).decode().replace("nprocs: 2", "nprocs: 64"))
        for i in itertools.takewhile(lambda _: file.tell() < 10**8, itertools.count()):
            tail = f"/scratch/project/run/part-{i:07}.dat\t/scratch\tlustre"
            file.write(parser_texts.record("POSIX", counters, rank=i % 64, id=2**63 + i, tail=tail))


def _split_lines(path: Path) -> dict[tuple[str, str, str], dict[str, float]]:
    """The loop that people write."""
    records: dict[tuple[str, str, str], dict[str, float]] = {}
    with path.open() as file:
        for line in file:
            if not line.startswith("#") and line.strip():
                module, rank, _, counter, value, name, _, _ = line.split("\t")
                records.setdefault((module, rank, name), {})[counter] = float(value)
    return records


def parser_text() -> None:
    path = inputs.made("parser-text.txt", _long_text)
    written = [each["POSIX_BYTES_WRITTEN"] for each in _split_lines(path).values()]
    agree(hatchio.read_darshan(path).to_pandas().bytes_written.tolist() == written, "the bytes")
    ours, theirs = timed(lambda: hatchio.read_darshan(path)), timed(lambda: _split_lines(path))
    faster("100 MB of darshan-parser's text: a loop that splits lines", ours, theirs, 30)


RECORDS, WORDS = 1_000_000, 88


def _million(path: Path) -> None:
    """A thousand ranks with a thousand files each."""
    rng = np.random.default_rng(1)
    ids = rng.integers(1, 2**63, RECORDS)

    def streams() -> Any:
        for rank, own in enumerate(np.split(ids, 1000)):
            words = np.zeros((len(own), WORDS), np.int64)
            words[:, 0], words[:, 1] = own, rank
            words[:, 2:8] = rng.integers(0, 1000, (len(own), 6))
            yield words.tobytes()

    names = {key: b"/scratch/run/part-%07d.dat" % i for i, key in enumerate(ids.tolist())}
    path.write_bytes(
        counter_logs.container(
            {1: (4, streams())}, names, ranks=1000, compress=lambda data: zlib.compress(data, 1)
        )
    )


def footprint() -> None:
    path = str(inputs.made("million-records.darshan", _million))
    records = RECORDS * WORDS * 8
    copied = int(pd.__version__.startswith("2."))  # which has no copy-on-write
    for name, view, copies in (("read", "", 0), ("as a frame", ".counters['POSIX']", copied)):
        work = f"hatchio.read_darshan({path!r}){view}"
        _, peak, count = in_fresh_process(work, "hatchio.read_darshan")
        agree(count == RECORDS, "the number of records")
        limit = 2 + copies + 64 * MIB / records
        within(f"a million records, {name}: their own size", peak, records, round(limit, 2), size)
