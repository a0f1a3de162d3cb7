"""What the sampler records of real programs, held against what they know of themselves."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import hatchio

TESTS = Path(__file__).parents[1]
MIB = 1 << 20
SPIN = """
import os, sys, threading, time

def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stacks are sampled on Linux")


def run(folder, *words):
    """The samples of a program's first process, and what it printed."""
    line = [sys.executable, "-m", "hatchio", "run", "-o", "out", *map(str, words)]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return hatchio.read_stacks(folder / "out/hatchio-run-1/rank0.samples"), done.stdout


def record(folder, code):
    (folder / "app.py").write_text(SPIN + textwrap.dedent(code), "utf-8")
    return run(folder, "--interval", "0.002", "app.py")


def inclusive(stacks, column="time"):
    frame = stacks.to_graphframe(threads="*").dataframe
    return frame.groupby("name")[f"{column} (inc)"].sum()


def paths(stacks):
    def names(node):
        return (*(names(node.parents[0]) if node.parents else ()), node.frame["name"])

    return {names(node) for node in stacks.to_graphframe(threads="*").graph.traverse()}


@pytest.mark.parametrize("where", [(), (0, "on-thread")], ids=["main thread", "worker"])
def test_time_goes_to_the_function_that_took_it(tmp_path, where):
    stacks, out = run(tmp_path, "--interval", "0.001", TESTS / "self_timed.py", 500, *where)
    true = json.loads(out)
    found = inclusive(stacks)[list(true)]
    shares = [true[name] / sum(true.values()) - found[name] / found.sum() for name in true]
    assert sum(map(abs, shares)) / 2 < 0.12  # a test's machine is busy; the benchmark is strict
    assert found.sum() == pytest.approx(sum(true.values()), rel=0.1)


def test_bytes_and_memory_go_to_the_function_that_moved_them(tmp_path):
    stacks, _ = record(
        tmp_path,
        """
        kept = []
        def take():
            for _ in range(64):
                kept.append(b"x" * (1 << 20))
                spin(0.001)
        def store(file):
            for block in kept:
                file.write(block)
                spin(0.001)
        def load():
            with open("data", "rb", buffering=0) as file:
                while file.readinto(room):
                    spin(0.001)
        room = bytearray(1 << 20)
        spin(0.05), take(), spin(0.05)
        with open("data", "wb", buffering=0) as file:
            store(file)
        reader = threading.Thread(target=load)
        reader.start(), reader.join(), spin(0.05)
        """,
    )
    assert inclusive(stacks, "growth")["take"] == pytest.approx(64, rel=0.2)
    assert inclusive(stacks, "bytes written")["store"] == pytest.approx(64 * MIB, rel=0.2)
    assert inclusive(stacks, "bytes read")["load"] == pytest.approx(64 * MIB, rel=0.2)
    # The sampler's own files are not the program's.
    assert stacks.to_pandas()["bytes_written"].sum() == pytest.approx(64 * MIB, abs=2000)


def test_a_call_to_c_is_named_as_the_source_spells_it(tmp_path):
    record(
        tmp_path,
        """
        import time as clöck
        def plain():
            clöck.sleep(0.05)
        def chained():
            __import__("ti" + ")me"[1:]).sleep(  # a comment (
                0.05
            )
        def 睡():
            waits = {"a": time.sleep}; waits["a"](0.05)
        plain(), chained(), 睡()
        """,
    )
    (tmp_path / "app.py").unlink()
    stacks = hatchio.read_stacks(tmp_path / "out")
    assert paths(stacks) >= {
        ("<module>", "plain", "clöck.sleep"),
        ("<module>", "chained", "__import__(...).sleep"),
        ("<module>", "睡", "waits[...]"),
    }
    lines = stacks.totals("line").reset_index().set_index("text")["line"]
    assert lines["clöck.sleep(0.05)"] == SPIN.count("\n") + 4


def test_generators_and_coroutines_stand_under_what_resumes_them(tmp_path):
    stacks, _ = record(
        tmp_path,
        """
        def items():
            yield spin(0.05)
            yield spin(0.05)
        async def inner():
            spin(0.05)
        async def outer():
            await inner()
        def first(each):
            next(each)
        def second(each):
            next(each)
            next(outer().__await__(), None)
        each = items()
        first(each), second(each)
        """,
    )
    assert paths(stacks) >= {
        ("<module>", "first", "items", "spin"),
        ("<module>", "second", "items", "spin"),
        ("<module>", "second", "outer", "inner", "spin"),
    }


def test_a_deep_stack_keeps_both_of_its_ends(tmp_path):
    code = """
        def down(depth):
            return down(depth - 1) if depth else spin(0.1)
        sys.setrecursionlimit(9000)
        down(5000)
    """
    deepest = max(paths(record(tmp_path, code)[0]), key=len)
    assert deepest[:2] == ("<module>", "down") and "spin" in deepest[-2:]
    assert "(deeper calls)" in deepest and len(deepest) < 300


def test_short_lived_functions_stay_apart(tmp_path):
    code = """
        for number in range(20):
            names = {"spin": spin}
            exec(f"def f{number}(): spin(0.02)", names)
            names.pop(f"f{number}")()
    """
    times = inclusive(record(tmp_path, code)[0]).filter(regex=r"^f\d+$")
    assert len(times) >= 18 and times.max() < times.sum() / 4


def test_cpu_time_tells_work_from_waiting(tmp_path):
    stacks, out = record(
        tmp_path,
        """
        def work():
            began = time.thread_time()
            spin(0.2)
            print(time.thread_time() - began)
        def rest():
            time.sleep(0.2)
        threading.Thread(target=rest, name="resting").start()
        work()
        """,
    )
    assert inclusive(stacks, "cpu")["work"] == pytest.approx(float(out), abs=0.03)
    resting = stacks.totals("thread").loc["resting"]
    assert resting["time"] > 0.15 and resting["cpu"] < 0.02


def test_a_restless_program_survives_with_true_stacks(tmp_path):
    stacks, out = run(tmp_path, "--interval", "0.001", TESTS / "restless.py", 2)
    assert out == "survived\n"
    table = stacks.to_pandas()
    assert (table["function"] == "(unreadable)").mean() < 0.05
    made = table[table["function"].astype(str).str.startswith("made")]
    assert len(made) > 0
    for function, file, line in zip(made["function"], made["file"], made["line"]):
        number = int(function.removeprefix("made"))
        assert os.path.basename(file) == f"<made {number}>" and line in (1, number % 50 + 2)


def test_the_end_of_a_with_block_is_not_named_by_its_body(tmp_path):
    code = """
        def store():
            for _ in range(20):
                with open("data", "wb", buffering=8 << 20) as file:
                    file.write(block)
        block = bytes(4 << 20)
        store()
    """
    calls = {path[-1] for path in paths(record(tmp_path, code)[0]) if path[-2:-1] == ("store",)}
    assert calls and calls <= {"open", "file.write", "__exit__", "range"}


def test_sampling_goes_on_while_the_disk_stalls(tmp_path):
    """The file of memory becomes a full pipe. A fork has the sampler open its files anew."""
    code = """
        def during():
            time.sleep(0.3)
        path = "out/hatchio-run-1/rank0.dat"
        os.remove(path), os.mkfifo(path)
        pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        full = os.write(pipe, bytes(1 << 20))
        child = os.fork() or os.execv("/bin/true", ["true"])
        time.sleep(0.3)
        during()
        os.read(pipe, full), os.waitpid(child, 0)
    """
    assert inclusive(record(tmp_path, code)[0])["during"] > 0.15


def test_methods_of_one_name_stay_apart(tmp_path):
    code = """
        def main():
            class Slow:
                def run(self): spin(0.2)
            class Quick:
                def run(self): spin(0.05)
            Slow().run(), Quick().run()
        main()
    """
    assert paths(record(tmp_path, code)[0]) >= {
        ("<module>", "main", "Slow.run", "spin"),
        ("<module>", "main", "Quick.run", "spin"),
    }
    profile = hatchio.read_run(tmp_path / "out").profile.to_pandas()
    assert (profile["name"] == "run").sum() == 2  # as cProfile names them


def test_the_bytes_of_threads_that_live_between_two_ticks_are_kept(tmp_path):
    code = """
        def store():
            os.write(file, block)
        file, block = os.open("/dev/null", os.O_WRONLY), bytes(1 << 20)
        spin(0.1)
        for _ in range(300):
            thread = threading.Thread(target=store)
            thread.start(), thread.join()
        spin(0.1)
    """
    written = inclusive(record(tmp_path, code)[0], "bytes written")
    assert written["<module>"] < 2000
    assert written.filter(["Thread.run", "(unsampled)"]).sum() == pytest.approx(300 * MIB, rel=0.05)


def test_what_the_first_line_and_a_thread_of_c_write_is_kept(tmp_path):
    code = """
        file = os.open("/dev/null", os.O_WRONLY)
        os.write(file, bytes(1 << 20))
        import pyarrow.dataset
        table = pyarrow.table({"x": pyarrow.repeat(7, 4 << 20)})
        pyarrow.dataset.write_dataset(table, "data", format="arrow")
    """
    stacks = record(tmp_path, code)[0]
    stored = sum(each.stat().st_size for each in (tmp_path / "data").iterdir())
    assert stored > 32 * MIB and "of 1 thread" in repr(stacks)
    assert stacks.columns["bytes_written"].sum() == pytest.approx(stored + MIB, abs=200_000)


def test_a_task_that_all_wait_for_is_not_idle_and_a_poller_is(tmp_path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def download(_):
            time.sleep(0.3)
        def poll():
            while polling:
                time.sleep(0.02)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(download, range(2)))
        polling = True
        threading.Thread(target=poll).start()
        while time.thread_time() < 0.6:
            pass
        polling = False
    """
    frame = record(tmp_path, code)[0].to_graphframe().dataframe
    times = frame.groupby("name")["time (inc)"].sum()
    assert times["download"] > 0.4 and times.get("poll", 0) < 0.2
