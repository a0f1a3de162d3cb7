"""Inputs that are large in one awkward way. Each takes a count, and gives a function that reads."""

from __future__ import annotations

import functools
import io
import json
import marshal
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hatchio
from tests import writers
from tests.counter_logs import counter_log
from tests.sample_files import Sample, SampleFile

from .inputs import made, made_pstats

Read = Callable[[], Any]
Key = tuple[str, int, str]


def _file(name: str, content: Callable[[], bytes]) -> Path:
    return made(f"shape-{name}", lambda path: path.write_bytes(content()))


def _folder(name: str, count: int, file_name: str, content: Callable[[int], bytes]) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        for i in range(count):
            (folder / file_name.format(i)).write_bytes(content(i))

    return made(f"shape-{name}", write)


def _traced(rank: int, file: int, requests: int = 4, lasting: float = 1e-3) -> list[writers.Record]:
    writes = [(4096 * i, 4096, i * 0.01, i * 0.01 + lasting, None) for i in range(requests)]
    name, host = b"/data/%d/part%d" % (file // 10, file), b"nid%d" % (rank // 4)
    return [
        writers.Record(module, 1 + file, name, rank, host, writes, writes[:1])
        for module in ("POSIX", "MPIIO")
    ]


def _trace(name: str, places: list[tuple[int, int]], **options: Any) -> Read:
    def content() -> bytes:
        records = [each for place in places for each in _traced(*place, **options)]
        return writers.darshan_log(records, stripes=(1 << 16, range(4)))

    return functools.partial(hatchio.read_dxt, _file(f"{name}.darshan", content))


def trace_of_ranks(count: int) -> Read:
    return _trace(f"ranks{count}", [(rank, 0) for rank in range(count)])


def trace_of_files(count: int) -> Read:
    return _trace(f"files{count}", [(file % 4, file) for file in range(count)])


def trace_of_overlaps(count: int) -> Read:
    """Each request lasts until all others have begun, and none lies within another."""
    return _trace(f"overlaps{count}", [(0, 0)], requests=count, lasting=count * 0.01)


def trace_of_logs(count: int) -> Read:
    def content(i: int) -> bytes:
        return writers.darshan_log(_traced(0, i), start=(writers.START + i, 0), job_id=i)

    return functools.partial(
        hatchio.read_dxt, _folder(f"logs{count}", count, "job{}.darshan", content)
    )


def _counted(places: list[tuple[int, int]], **options: Any) -> bytes:
    counts = {"OPENS": 1, "WRITES": 500, "BYTES_WRITTEN": 5000, "F_WRITE_TIME": 0.5}
    records = [
        {"file": f"/data/{file // 10}/part{file}", "rank": rank, **counts} for rank, file in places
    ]
    ranks = 1 + max(rank for rank, _ in places)
    return counter_log({"POSIX": records, "STDIO": records}, ranks=ranks, **options)


def counters_of_ranks(count: int) -> Read:
    places = [(rank, 0) for rank in range(count)]
    path = _file(f"counted-ranks{count}.darshan", lambda: _counted(places))
    return functools.partial(hatchio.read_darshan, path)


def counters_of_files(count: int) -> Read:
    places = [(file % 4, file) for file in range(count)]
    path = _file(f"counted-files{count}.darshan", lambda: _counted(places))
    return functools.partial(hatchio.read_darshan, path)


def counters_of_logs(count: int) -> Read:
    def content(i: int) -> bytes:
        return _counted([(0, i), (1, i)], job_id=i, mounts=[(f"/data/{i // 10}", "lustre")])

    folder = _folder(f"counted-logs{count}", count, "job{}.darshan", content)
    return functools.partial(hatchio.read_darshan, folder)


def _key(i: int) -> Key:
    return f"/lib/module{i // 12}.py", i % 12 * 10 + 1, f"function{i}"


def _profile(callers: list[list[int]]) -> bytes:
    """Function i is called by each of ``callers[i]``, which all come before it."""
    inclusive = [1.0] * len(callers)
    for i in reversed(range(len(callers))):
        for caller in callers[i]:
            inclusive[caller] += inclusive[i] / len(callers[i])
    stats = {}
    for i, its in enumerate(callers):
        calls = max(len(its), 1)
        edges = {_key(caller): (1, 1, 1 / calls, inclusive[i] / calls) for caller in its}
        stats[_key(i)] = (calls, calls, 1.0, inclusive[i], edges)
    return marshal.dumps(stats)


def profile_of_functions(count: int) -> Read:
    return functools.partial(hatchio.read_pstats, made_pstats(count))


def profile_of_callers(count: int) -> Read:
    """One function has that many callers, and as many callees."""
    callers = [[], *[[0]] * count, list(range(1, count + 1)), *[[count + 1]] * count]
    path = _file(f"callers{count}.pstats", lambda: _profile(callers))
    return functools.partial(hatchio.read_pstats, path)


def profile_of_ranks(count: int) -> Read:
    rng = random.Random(5)
    content = _profile([[], *([rng.randrange(i)] for i in range(1, 30))])
    folder = _folder(f"profiles{count}", count, "rank{}.pstats", lambda _: content)
    return functools.partial(hatchio.read_pstats, folder)


def _sampled(run: int, calls: int = 5, children: int = 0) -> bytes:
    began = writers.START + 10 * run
    lines = [f"CMDLINE python step.py {run}"]
    for i in range(calls):
        at = began + i / calls
        lines.append(f"MEM {10 + i % 7}.0 {at:.6f}")
        lines.append(f"FUNC work.function{i} 10.0 {at:.6f} 11.0 {at + 0.5 / calls:.6f} 0")
    lines += [f"CHLD {i // 2} 5.0 {began + i % 2}.0" for i in range(2 * children)]
    return "\n".join([*lines, ""]).encode()


def _memory(name: str, content: Callable[[], bytes]) -> Read:
    return functools.partial(hatchio.read_mprofile, _file(f"{name}.dat", content))


def memory_of_runs(count: int) -> Read:
    return _memory(f"runs{count}", lambda: b"".join(map(_sampled, range(count))))


def memory_of_calls(count: int) -> Read:
    return _memory(f"calls{count}", lambda: _sampled(0, calls=count))


def memory_of_children(count: int) -> Read:
    return _memory(f"children{count}", lambda: _sampled(0, children=count))


def memory_of_ranks(count: int) -> Read:
    folder = _folder(f"memories{count}", count, "rank{}.dat", lambda _: _sampled(0))
    return functools.partial(hatchio.read_mprofile, folder)


def _regions(rank: Any, name: Any, start: Any, end: Any) -> Read:
    names = [f"function{i}" for i in name]
    frame = pd.DataFrame({"rank": rank, "name": names, "start": start, "end": end})
    return functools.partial(hatchio.RegionTrace.from_pandas, frame, origin=writers.START)


def regions_of_ranks(count: int) -> Read:
    step = np.tile(np.arange(4), count)
    return _regions(np.repeat(np.arange(count), 4), step, step * 0.01, step * 0.01 + 0.005)


def regions_of_names(count: int) -> Read:
    step = np.arange(count)
    return _regions(step % 4, step, step * 0.01, step * 0.01 + 0.005)


def _write_run(folder: Path, ranks: int) -> None:
    """As docs/run.md has it."""
    folder.mkdir()
    profile, began = _profile([[], *([i // 2] for i in range(30))]), writers.START
    manifest = {"version": 1, "command": ["step.py"], "began": began, "ranks": ranks, "job": ""}
    manifest["recordings"] = ["profile", "memory", "regions", "io"]
    (folder / "hatchio-run.json").write_text(json.dumps(manifest), "utf-8")
    records = [each for rank in range(ranks) for each in _traced(rank, 0)]
    (folder / "job.darshan").write_bytes(writers.darshan_log(records))
    for rank in range(ranks):
        pid = 1000 + rank
        parts = {
            "profile": (f"rank{rank}.pstats", profile),
            "memory": (f"rank{rank}.dat", _sampled(0)),
            "regions": (f"rank{rank}.regions", writers.region_file(rank, pid, 0, 1, ranks=ranks)),
        }
        for name, content in parts.values():
            (folder / name).write_bytes(content)
        record = {"rank": rank, "host": f"nid{rank // 4}", "pid": pid, "parent": 0, "status": 0}
        files = {part: name for part, (name, _) in parts.items()} | {"io": "job.darshan"}
        record |= {"began": began, "ended": began + 1, "files": files}
        (folder / f"rank{rank}.json").write_text(json.dumps(record), "utf-8")


def run_of_ranks(count: int) -> Read:
    folder = made(f"shape-run{count}", functools.partial(_write_run, ranks=count))
    return functools.partial(hatchio.read_run, folder)


def _stacks(files: dict[int, SampleFile]) -> Read:
    contents = {rank: bytes(file) for rank, file in files.items()}
    return lambda: hatchio.read_stacks({rank: io.BytesIO(each) for rank, each in contents.items()})


def stacks_of_functions(count: int) -> Read:
    file = SampleFile()
    for number in range(count):
        file.tick(Sample(f"main;f{number // 20};g{number}", growth=number % 7, bytes_read=number))
    return _stacks({0: file})


def stacks_of_threads(count: int) -> Read:
    samples = [Sample("run;work", f"worker {number}") for number in range(count)]
    return _stacks({0: SampleFile().tick(*samples, count=10)})


def stacks_of_ranks(count: int) -> Read:
    work = Sample("main;work")
    return _stacks({rank: SampleFile(rank=rank).tick(work, count=50) for rank in range(count)})


#: Each shape with its smaller count.
SHAPES: dict[Callable[[int], Read], int] = {
    trace_of_ranks: 2000,
    trace_of_files: 2000,
    trace_of_overlaps: 20_000,
    trace_of_logs: 500,
    counters_of_ranks: 2000,
    counters_of_files: 2000,
    counters_of_logs: 500,
    profile_of_functions: 5000,
    profile_of_callers: 2000,
    profile_of_ranks: 500,
    memory_of_runs: 1000,
    memory_of_calls: 2000,
    memory_of_children: 1000,
    memory_of_ranks: 300,
    regions_of_ranks: 2000,
    regions_of_names: 5000,
    stacks_of_functions: 2000,
    stacks_of_threads: 300,
    stacks_of_ranks: 200,
    run_of_ranks: 300,
}
