"""The recorder inside programs and launchers that make its work hard."""

import asyncio
import os
import pickle
import pickletools
import random
import shutil
import sys
from contextlib import ExitStack

import pytest

import hatchio
from hatchio import tracing
from hatchio.tracing import launchers

from ..support import python, quietly, rows


def test_importing_loads_nothing_heavy(tmp_path):
    code = """
        import sys
        before = set(sys.modules)
        import hatchio.tracing
        print(*set(sys.modules) - before)
    """
    loaded = set(python(tmp_path, code).stdout.split())
    assert "hatchio._recorder" in loaded
    assert not loaded & {"numpy", "hatchio._core", "typing", "re", "inspect", "multiprocessing"}


def test_threads_share_regions_and_the_gil_stays_as_it_was(tmp_path):
    """Run it on a free-threaded Python too."""
    code = """
        import sys, threading
        has_gil = getattr(sys, "_is_gil_enabled", lambda: True)
        before = has_gil()
        from hatchio import tracing
        shared, inner = tracing.region("shared"), tracing.region("inner")(len)
        def work():
            for _ in range(20_000):
                with shared:
                    inner("")
        tracing.start("trace")
        threads = [threading.Thread(target=work) for _ in range(4)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        assert has_gil() == before
    """
    python(tmp_path, code)
    frame = hatchio.read(tmp_path / "trace").to_pandas()
    counts = frame.groupby(["thread", "name", "depth"], observed=True).size()
    kinds = [("shared", 0), ("inner", 1)]
    assert counts.to_dict() == {(thread, *kind): 20_000 for thread in range(4) for kind in kinds}


@pytest.mark.parametrize("function", [len, random.Random.random, os.path.basename])
def test_a_pickle_names_only_what_is_public(function):
    stored = pickle.dumps(tracing.region("chosen")(function))
    words = {text for _, text, _ in pickletools.genops(stored) if isinstance(text, str)}
    assert {each for each in words if "hatchio" in each} == {"hatchio.tracing"}
    assert {"region", "chosen"} <= words and pickle.loads(stored).__wrapped__ is function


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ("SLURM_PROCID=0 SLURM_NTASKS=64", (0, 0)),
        ("SLURM_PROCID=0 SLURM_NTASKS=64 SLURM_STEP_ID=0", (0, 64)),
        ("SLURM_PROCID=3 SLURM_NTASKS=64 SLURM_STEP_NUM_TASKS=4", (3, 4)),
        ("PMIX_RANK=2 SLURM_PROCID=2 SLURM_NTASKS=4", (2, 4)),
        ("PMI_RANK=1 PMI_SIZE=2 SLURM_PROCID=0 SLURM_NTASKS=64", (1, 2)),
        ("PMI_RANK=-1 PMI_SIZE=²", (0, 0)),
    ],
)
def test_the_place_that_a_launcher_gives(monkeypatch, variables, place):
    monkeypatch.setattr(os, "environ", dict(each.split("=") for each in variables.split()))
    assert launchers.place_from_launcher() == place


@pytest.mark.parametrize(
    ("variables", "ranks", "label"),
    [
        ("SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_ID=3", 2, "7/3"),
        ("SLURM_JOB_ID=7 PMIX_RANK=0 PMIX_NAMESPACE=p@1", 8, "7/p@1"),
        ("SLURM_JOB_ID=7 PMIX_RANK=5 PMIX_NAMESPACE=p@1 SLURM_STEP_ID=0", 8, "7/p@1"),
        ("SLURM_JOB_ID=7 MV2_COMM_WORLD_RANK=5 SLURM_PROCID=1 SLURM_STEP_ID=0", 8, "7"),
        ("SLURM_JOB_ID=7 PMIX_RANK=0 PMIX_NAMESPACE=p@1", 1, "7"),
    ],
)
def test_the_ranks_of_one_launch_share_a_label(monkeypatch, variables, ranks, label):
    monkeypatch.setattr(os, "environ", dict(each.split("=") for each in variables.split()))
    assert launchers.job_and_launch(ranks) == label


def launch(folder, variables, setup=""):
    """One process, whose only region is named for its job."""
    code = f"""
        import os, sys
        {setup}
        from hatchio import tracing
        tracing.start("trace")
        tracing.region(os.environ.get("SLURM_JOB_ID", "work"))(len)("")
    """
    python(folder, code, env=os.environ | dict(each.split("=") for each in variables.split()))


def test_jobs_and_steps_that_start_in_turn_stay_apart(tmp_path):
    launches = [("7", 0), ("8", 0), ("8", 1)]
    for rank in range(4):
        for job, step in launches:
            place = f"SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS=4"
            launch(tmp_path, f"SLURM_JOB_ID={job} SLURM_STEP_ID={step} {place}")
    for run, (job, _) in enumerate(launches):
        regions = hatchio.read_regions(tmp_path / "trace", run=run)
        assert rows(regions, ["rank", "name"]) == [(rank, job) for rank in range(4)]


def test_an_mpi_pool_is_one_run(tmp_path):
    launch(tmp_path, "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PMIX_NAMESPACE=p@1")
    for rank in range(2):
        variables = f"OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=p@2"
        launch(tmp_path, variables, "sys.orig_argv = ['python', '-m', 'mpi4py.futures.server']")
    regions = hatchio.read_regions(tmp_path / "trace")
    assert regions.columns["rank"].tolist() == [0, 1, 2] and not regions.warnings


def test_a_batch_script_lacks_no_rank(tmp_path):
    launch(tmp_path, "SLURM_PROCID=0 SLURM_NTASKS=64", "os.fork() and os.wait()")
    assert not [each for each in quietly(hatchio.read, tmp_path / "trace").warnings if "64" in each]


def test_a_rank_that_is_missing_under_pmix_is_noticed(tmp_path):
    for rank in (0, 1, 3):
        launch(tmp_path, f"PMIX_RANK={rank} SLURM_PROCID={rank} SLURM_NTASKS=4")
    with pytest.warns(hatchio.DataWarning, match="only 3 of the run's 4 ranks"):
        hatchio.read_regions(tmp_path / "trace")


def test_pools_lose_no_call(tmp_path):
    code = """
        import multiprocessing
        from hatchio import tracing

        @tracing.region
        def job(i):
            return i

        if __name__ == "__main__":
            for method in ("fork", "spawn", "forkserver", "forkserver"):
                tracing.start(method)
                with multiprocessing.get_context(method).Pool(2) as pool:
                    pool.map(job, range(100_000))
                tracing.stop()
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                pool.map(job, range(5))
    """
    python(tmp_path, code)
    for method, runs in (("fork", 1), ("spawn", 1), ("forkserver", 2)):
        assert len(hatchio.read_regions(tmp_path / method, run="all")) == runs * 100_000


def test_an_exec_loses_nothing(tmp_path):
    code = """
        import contextlib, os
        from hatchio import tracing
        tracing.start("trace")
        with contextlib.suppress(FileNotFoundError):
            os.execlp("no such command", "x")
        tracing.region("last")(len)("")
        os.execlp("true", "true")
    """
    python(tmp_path, code)
    assert rows(hatchio.read(tmp_path / "trace"), ["name"]) == [("last",)]


def test_an_open_region_is_written_again_and_again(tmp_path):
    code = """
        import glob, os, time
        from hatchio import tracing
        tracing.start("trace")
        with tracing.region("stuck"):
            time.sleep(2.2)
            print(time.time(), flush=True)
            os.kill(os.getpid(), 9)
    """
    killed = float(python(tmp_path, code, check=False).stdout)
    regions = quietly(hatchio.read, tmp_path / "trace")
    assert killed - (regions.origin + regions.columns["end"][0]) < 1.4  # slack for a busy machine


def test_closed_streams_stay_closed(tmp_path):
    code = """
        import contextlib, os
        from hatchio import tracing
        os.closerange(0, 3)
        tracing.start("trace")
        for stream in range(3):
            with tracing.region("noise"), contextlib.suppress(OSError):
                os.write(stream, b"noise")
        assert os.open(os.devnull, os.O_RDONLY) == 0
    """
    python(tmp_path, code)
    assert len(hatchio.read(tmp_path / "trace")) == 3


def test_tasks_leave_one_region_in_any_order(tmp_path):
    shared = tracing.region("shared")
    order = random.Random(1).sample(range(300), 300)

    async def task(event):
        with shared, ExitStack() as stack:
            stack.enter_context(shared)
            await event.wait()

    async def main():
        events = [asyncio.Event() for _ in order]
        tasks = [asyncio.create_task(task(event)) for event in events]
        await asyncio.sleep(0)
        for each in order:
            events[each].set()
            await tasks[each]

    tracing.start(tmp_path)
    asyncio.run(main())
    tracing.stop()
    frame = hatchio.read(tmp_path).to_pandas().sort_values("end", kind="stable")
    assert frame.thread.tolist()[::2] == order == frame.thread.tolist()[1::2]
    assert (frame[frame.depth == 0].end.to_numpy() >= frame[frame.depth == 1].end.to_numpy()).all()


def test_a_finished_request_lets_go_of_its_buffer(tmp_path):
    pytest.importorskip("mpi4py")
    code = """
        import gc, weakref, numpy
        from mpi4py import MPI
        from hatchio import tracing
        comm = tracing.wrap(MPI.COMM_SELF)
        buffer, other = bytearray(2), numpy.zeros(2)
        receiving, pending = comm.Irecv(buffer, 0, 1), comm.Irecv(other, 0, 2)
        other = weakref.ref(other)
        gc.collect()
        assert other() is not None
        comm.Send(b"ab", 0, 1)
        comm.Send(numpy.ones(2), 0, 2)
        receiving.Wait()
        MPI.Request.Waitall([pending])
        buffer.extend(b"c")
        assert buffer == b"abc" and other() is None
    """
    python(tmp_path, code)


def test_a_darshan_that_starts_late_is_shown_some_writes(tmp_path):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("this needs Linux and a C compiler")
    code = """
        import ctypes, glob, os, subprocess
        from hatchio import tracing
        subprocess.run("cc -shared -fPIC -xc - -o mock.so".split(), input=b"void *__darshan_core;")
        state = ctypes.c_void_p.in_dll(ctypes.CDLL("./mock.so", os.RTLD_GLOBAL), "__darshan_core")
        def descriptor():
            links = glob.glob("/proc/self/fd/*")
            return [each for each in links if os.path.realpath(each).endswith(".regions")]
        tracing.start("trace")
        before = descriptor()
        state.value = 1
        with tracing.region("short"):
            assert len(before) == len(descriptor()) == 1 and before != descriptor()
        state.value = 0
        print(os.path.getsize(glob.glob("trace/*")[0]))
    """
    assert int(python(tmp_path, code).stdout) >= 160 + 5 * 64
    assert rows(hatchio.read(tmp_path / "trace"), ["name", "open"]) == [("short", False)]
