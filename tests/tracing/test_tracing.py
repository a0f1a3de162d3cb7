import asyncio
import inspect
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter

import numpy as np
import pytest

import hatchio
from hatchio import tracing
from hatchio.compat import mpiprof

from ..support import DATA, python, quietly, rows

SAMPLE = DATA / "regions-v1/sample.regions"


@pytest.fixture
def recorded(tmp_path):
    """Tracing is on. Call this to stop it and read the result."""

    def read():
        tracing.stop()
        return hatchio.read_regions(tmp_path / "trace").to_pandas()

    tracing.start(tmp_path / "trace")
    yield read
    tracing.stop()


@tracing.region
def documented(a: int, *, b=2) -> int:
    """Text."""
    return a + b


def test_format_version_1_still_opens():
    regions = hatchio.read(SAMPLE)
    stays = [(0, "outer", 0), *[(0, "étape", 1)] * 3, (1, "in a thread", 0), (0, "last", 0)]
    assert rows(regions, ["thread", "name", "depth"]) == stays and set(regions.columns["rank"]) == {
        3
    }
    lasted = regions.columns["end"] - regions.columns["start"]
    assert lasted == pytest.approx(
        [0.74, 0.01, 0.01, 0.01, 0.01, 0], abs=0.004
    )  # as the program slept
    assert time.gmtime(regions.origin)[:3] == (2026, 12, 25)


def test_blocks_and_names(recorded):
    before = time.time()
    with tracing.region("outer"), tracing.region():
        line = inspect.currentframe().f_lineno - 1
        assert documented(1) == 3 and tracing.region(name="named")(len)("ab") == 2
        time.sleep(0.01)
    after = time.time()
    frame = recorded()
    assert rows(frame, ["name", "depth"]) == [
        ("outer", 0),
        (f"test_tracing.py:{line}", 1),
        ("documented", 2),
        ("named", 2),
    ]
    regions = hatchio.read(frame.source[0])
    assert (
        before - 1e-3
        < regions.origin + frame.start[0]
        < regions.origin + frame.end[0] - 0.01
        < after
    )


def test_a_decorated_function_is_still_itself():
    assert (
        str(inspect.signature(documented)) == "(a: int, *, b=2) -> int"
        and documented.__doc__ == "Text."
    )
    assert pickle.loads(pickle.dumps(documented)) is documented
    assert pickle.loads(pickle.dumps(tracing.region("other")(len)))("abc") == 3
    with pytest.raises(TypeError):
        tracing.region(5)


def test_exceptions_methods_and_recursion(recorded):
    shared = tracing.region("shared")

    class Thing:
        @tracing.region("method")
        def down(self, levels):
            with shared:
                return self.down(levels - 1) if levels else 1 / 0

        @tracing.region("class")
        @classmethod
        def make(cls):
            return cls()

    with pytest.raises(ZeroDivisionError):
        Thing.make().down(2)
    frame = recorded()
    assert rows(frame, ["name", "depth"]) == [
        ("class", 0),
        *zip(["method", "shared"] * 3, range(6)),
    ]
    assert frame.end[1:].is_monotonic_decreasing and not frame.open.any()


def test_threads_and_more_than_one_buffer(recorded):
    shared = tracing.region("outer")

    def work():
        with shared:
            for _ in range(20_000):
                documented(1)

    threads = [threading.Thread(target=work) for _ in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    frame = recorded()
    assert Counter(rows(frame, ["thread", "depth"])) == {
        (t, d): 20_000**d for t in range(4) for d in (0, 1)
    }
    for _, own in frame.groupby("thread"):
        assert own.end.iloc[0] == own.end.max() and own.start.is_monotonic_increasing


def test_a_generator_records_each_resumption(recorded):
    @tracing.region("generator")
    def echo():
        try:
            yield (yield 1)
        except KeyError:
            yield "caught"
        return "done"

    generator = echo()
    assert inspect.isgeneratorfunction(echo) and next(generator) == 1
    with tracing.region("consumer"):
        assert generator.send(2) == 2
    assert generator.throw(KeyError()) == "caught"
    with pytest.raises(StopIteration, match="done"):
        next(generator)
    assert rows(recorded(), ["name", "depth"]) == [
        ("generator", 0),
        ("consumer", 0),
        ("generator", 1),
        ("generator", 0),
        ("generator", 0),
    ]


def test_coroutines_overlap_in_lanes_of_their_own(recorded):
    shared = tracing.region("inner")

    @tracing.region("task")
    async def task(wait, then):
        with shared:
            await wait.wait()
        then.set()

    @tracing.region("stream")
    async def stream():
        yield 1

    async def main():
        events = [asyncio.Event() for _ in range(4)]
        asyncio.get_running_loop().call_later(0.01, events[0].set)
        await asyncio.gather(*map(task, events, events[1:]))
        assert [item async for item in stream()] == [1]

    assert inspect.iscoroutinefunction(task) and inspect.isasyncgenfunction(stream)
    asyncio.run(main())
    frame = recorded()
    tasks = [
        (name, lane, depth) for lane in range(3) for depth, name in enumerate(["task", "inner"])
    ]
    assert rows(frame, ["name", "thread", "depth"]) == tasks + [("stream", 0, 0)] * 2
    assert frame.end[[1, 0, 3, 2, 5, 4]].is_monotonic_increasing


def test_starting_and_stopping_inside_regions(tmp_path):
    with tracing.region("before"):
        tracing.start(tmp_path)
        with pytest.raises(RuntimeError, match="already"):
            tracing.start(tmp_path)
    with tracing.region("unfinished"):
        tracing.stop()
    tracing.stop()
    with pytest.warns(hatchio.DataWarning, match="1 region never ended"):
        assert rows(hatchio.read(tmp_path), ["name", "open"]) == [("unfinished", True)]


def test_runs_are_neither_overwritten_nor_mixed(tmp_path):
    for run in ("first", "second"):
        for rank in (1, 0):
            tracing.start(tmp_path, rank=rank)
            tracing.region(run)(len)("")
            tracing.stop()
    with pytest.warns(hatchio.DataWarning, match="2 runs"):
        assert rows(hatchio.read(tmp_path), ["rank", "name"]) == [(0, "second"), (1, "second")]
    assert set(hatchio.read_regions(tmp_path, run=0).to_pandas().name) == {"first"}
    assert len(hatchio.read_regions(tmp_path, run="all")) == 4


def test_the_environment_starts_it_and_names_the_rank(tmp_path):
    code = """
        import sys
        from hatchio.tracing import region
        with region("main"):
            assert "mpi4py" not in sys.modules
            sys.exit(0)
    """
    python(
        tmp_path,
        code,
        env=os.environ | {"HATCHIO_TRACE": "out/deep", "PMI_RANK": "5", "SLURM_PROCID": "0"},
    )
    assert rows(hatchio.read(tmp_path / "out/deep"), ["rank", "name", "open"]) == [
        (5, "main", False)
    ]


def test_children_write_files_of_their_own(tmp_path):
    code = """
        import multiprocessing, os, warnings
        from hatchio import tracing

        @tracing.region
        def job(i):
            return i

        if __name__ == "__main__":
            with tracing.region("parent"):
                job(0)
                if os.fork() == 0:
                    for i in range(5000):
                        job(i)
                    os._exit(0)
                os.wait()
                for method in ("fork", "spawn", "forkserver"):
                    # The end of the block kills the workers.
                    with multiprocessing.get_context(method).Pool(2) as pool:
                        pool.map(job, range(10))
    """
    python(tmp_path, code, env=os.environ | {"HATCHIO_TRACE": "trace"})
    assert Counter(rows(hatchio.read(tmp_path / "trace"), ["name", "depth"])) == {
        ("parent", 0): 1,
        ("job", 1): 1,
        ("job", 0): 5030,
    }


def test_kill_9_keeps_what_was_flushed(tmp_path):
    code = """
        import glob, os, time
        from hatchio import tracing
        tracing.start("trace")
        with tracing.region("stuck"):
            with tracing.region("done"):
                pass
            while os.path.getsize(glob.glob("trace/*")[0]) < 200:
                time.sleep(0.05)
            os.kill(os.getpid(), 9)
    """
    assert python(tmp_path, code, check=False).returncode == -9
    with pytest.warns(hatchio.DataWarning, match="killed"):
        frame = hatchio.read(tmp_path / "trace").to_pandas()
    assert (
        rows(frame, ["name", "open"]) == [("stuck", True), ("done", False)]
        and frame.end[0] > frame.end[1]
    )


def test_a_failure_to_write_never_ends_the_program(tmp_path):
    code = """
        import resource, warnings
        from hatchio import tracing
        warnings.simplefilter("error")
        tracing.start("/dev/null/trace")
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
        tracing.start("trace")
        print(sum(map(tracing.region("call")(abs), range(100_000))))
    """
    done = python(tmp_path, code)
    assert done.stdout == f"{sum(range(100_000))}\n" and done.stderr.count("could not write") == 2
    with pytest.warns(hatchio.DataWarning, match="cut off"):
        assert 12_400 < len(hatchio.read(tmp_path / "trace")) < 12_500


@pytest.mark.capped
def test_memory_is_bounded(tmp_path):
    code = """
        from hatchio import tracing
        def pages(count):
            for i in range(count):
                with tracing.region(f"name {i}"):
                    pass
            return int(open("/proc/self/statm").read().split()[1])
        tracing.start("trace")
        print(-pages(150_000) + pages(1_000_000))
    """
    assert int(python(tmp_path, code).stdout) < 500
    with pytest.warns(hatchio.DataWarning, match="100,000 names"):
        assert len(hatchio.read(tmp_path / "trace")) == 1_150_000


def test_a_cut_at_any_byte_gives_a_prefix():
    data, whole = SAMPLE.read_bytes(), hatchio.read(SAMPLE).to_pandas()
    for cut in range(160, len(data)):
        regions = quietly(hatchio.read_regions, data[:cut])
        frame, known = regions.to_pandas(), ["rank", "thread", "name", "depth", "start"]
        assert regions.warnings and rows(frame, known) == rows(whole, known)[: len(frame)]
        assert rows(frame[~frame.open], ["end"]) == rows(whole[: len(frame)][~frame.open], ["end"])


def test_any_flipped_byte_is_noticed():
    data = SAMPLE.read_bytes()
    for at in range(len(data)):
        try:
            assert quietly(
                hatchio.read_regions, data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]
            ).warnings
        except hatchio.FormatError as error:
            assert error.offset <= at


def test_bad_files_among_good_ones(tmp_path):
    shutil.copy(SAMPLE, tmp_path)
    (tmp_path / "full disk.regions").write_bytes(b"")
    with pytest.warns(hatchio.DataWarning, match="full disk.*skipped"):
        assert len(hatchio.read(tmp_path)) == 6
    (tmp_path / "full disk.regions").write_bytes(SAMPLE.read_bytes()[:-9] + b"corrupted")
    with pytest.raises(hatchio.FormatError, match="full disk"):
        hatchio.read(tmp_path)
    assert len(quietly(hatchio.read, tmp_path, errors="skip")) == 6


def test_mpiprof(tmp_path, monkeypatch):
    @mpiprof.traceit()
    def unnamed():
        mpiprof.init(logfile=str(tmp_path))

    mpiprof.finalize()
    with pytest.raises(SystemExit), mpiprof.traced_region("off"):
        unnamed()
        sys.exit(0)
    with mpiprof.traced_region("entered while off") as entered:
        monkeypatch.setattr(mpiprof, "mode", "tracing")
        unnamed()
    with mpiprof.traced_region():
        line = inspect.currentframe().f_lineno - 1
        mpiprof.traceit(key="comm:gather")(unnamed)()
    mpiprof.finalize()
    mpiprof.finalize()
    names = [f"test_tracing.py:{line}", "comm:gather", "test_mpiprof.<locals>.unnamed"]
    assert hatchio.read(tmp_path).to_pandas().name.tolist() == names and isinstance(
        entered, mpiprof.traced_region
    )
    monkeypatch.setattr(mpiprof, "mode", "other")
    with pytest.raises(RuntimeError, match="other"):
        unnamed()


def test_four_ranks_under_mpiexec(tmp_path):
    pytest.importorskip("mpi4py")
    if not shutil.which("mpiexec"):
        pytest.skip("mpiexec is not installed")
    code = """
        import time, numpy
        from mpi4py import MPI
        from hatchio import tracing
        from hatchio.compat import mpiprof

        mpiprof.mode = "tracing"
        mpiprof.init(logfile="trace")
        comm = tracing.wrap(MPI.COMM_WORLD)
        assert comm == MPI.COMM_WORLD and isinstance(comm, MPI.Intracomm)
        MPI.COMM_WORLD.barrier()
        with tracing.region("step"):
            time.sleep(0.5 * (comm.rank == 2))
            comm.Barrier()
        half = comm.Split(comm.rank % 2)
        assert half.allreduce(comm.rank) == 2 + 2 * (comm.rank % 2)
        assert isinstance(comm.Create_cart([2, 2]), MPI.Cartcomm)
        other = 1 - half.rank
        receiving, sending = half.irecv(source=other), half.isend({"from": half.rank}, other)
        assert receiving.wait() == {"from": other}
        got = numpy.zeros(2)
        both = half.Irecv(got, other, 5), half.Isend(numpy.ones(2), other, 5)
        MPI.Request.Waitall([sending, *both])
        assert got.sum() == 2 and not sending
        half.Free()
    """
    python(tmp_path, code, launcher=["mpiexec", "-n", "4"])
    frame = hatchio.read(tmp_path / "trace").to_pandas()
    calls = [
        "barrier",
        "Barrier",
        "Split",
        "allreduce",
        "Create_cart",
        "irecv",
        "isend",
        "wait",
        "Irecv",
        "Isend",
    ]
    for rank in range(4):
        assert [name for name in frame[frame["rank"] == rank].name if name != "step"] == [
            f"MPI_{name}" for name in calls
        ]
    barrier = frame[frame.name == "MPI_Barrier"]
    assert np.argmin(barrier.end - barrier.start) == 2 and barrier.end.min() >= barrier.start.max()


def test_a_descriptor_that_the_program_took_over_is_left_alone(tmp_path):
    code = """
        import os
        from hatchio import tracing
        tracing.start("trace")
        os.closerange(3, 100)
        with open("own.txt", "w") as file:
            tracing.region("call")(file.write)("own")
            tracing.stop()
    """
    assert not python(tmp_path, code).stderr and (tmp_path / "own.txt").read_bytes() == b"own"
    assert hatchio.read(tmp_path / "trace").to_pandas()["name"].tolist() == ["call"]


def test_a_new_rank_that_starts_the_next_run_belongs_to_it(tmp_path):
    def start(rank, name):
        code = f"from hatchio import tracing as t; t.start({str(tmp_path)!r}, rank={rank})"
        code += f"; t.region({name!r})(input)('go')"
        process = subprocess.Popen(
            [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert process.stdout.read(2) == b"go"
        return process

    for ranks, name in (((0,), "old"), ((1, 0), "new")):
        for process in [start(rank, name) for rank in ranks]:
            process.communicate(b"\n")
    assert rows(hatchio.read_regions(tmp_path, run=-1), ["rank", "name"]) == [
        (0, "new"),
        (1, "new"),
    ]


def test_decorating_changes_no_binding():
    class Base:
        number = tracing.region(len)

        @tracing.region
        def __init_subclass__(cls):
            cls.marked = True

    class Derived(Base):
        pass

    assert Derived.marked and Derived().number("ab") == 2
