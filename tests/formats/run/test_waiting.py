"""Who waits for whom, in runs whose samples are planted. A tick is a millisecond."""

import json

import pytest

import hatchio
from hatchio.cli import main

from ...sample_files import AWAITING_GIL, BEGAN, WAITING, Frame, Sample, SampleFile
from .test_run import page, words_of

LIB = "/usr/lib/python3.11"
RELAX = Sample((Frame("main"), Frame("relax", "/app/solver.py", 31)))
ALLREDUCE = Sample("main", call="comm.allreduce")
LOOP = Frame("worker", f"{LIB}/multiprocessing/pool.py")
GET = Frame("get", f"{LIB}/multiprocessing/queues.py")
TASK, IDLE = Sample((LOOP, Frame("task"))), Sample((LOOP, GET), state=WAITING)
PREPARE, COLLECT = Sample("main;prepare"), Sample((Frame("main"), GET), state=WAITING)


def record(folder, ranks, children=()):
    """Each process is a list of a sample, or those of its threads, and a number of ticks."""
    start = BEGAN / 10**9
    manifest = {"version": 2, "command": ["app.py"], "began": start, "ranks": len(ranks)}
    manifest |= {"job": "", "recordings": ["stacks"]}
    (folder / "children").mkdir()
    (folder / "hatchio-run.json").write_text(json.dumps(manifest))
    for number, phases in enumerate([*ranks, *children]):
        rank, parent, pid = (number, 0, 100 + number) if number < len(ranks) else (0, 100, number)
        stem = f"children/rank0-n-{pid}" if parent else f"rank{rank}"
        file = SampleFile(rank=rank, pid=pid, parent=parent)
        for *samples, count in phases:
            file.tick(*samples, count=count)
        file.write(folder / f"{stem}.samples")
        process = {"rank": rank, "host": "n", "pid": pid, "parent": parent, "began": start}
        process |= {"ended": start + 2, "status": 0, "files": {"stacks": f"{stem}.samples"}}
        (folder / f"{stem}.json").write_text(json.dumps(process))
    return hatchio.read_run(folder)


def solver(slow, wait=ALLREDUCE, extra=RELAX):
    """Four ranks and 20 steps of 60 ms, in which the slow ones work 40 ms longer."""

    def step(rank, number):
        return [(RELAX, 15), (extra if rank in slow(number) else wait, 40), (wait, 5)]

    return [[each for number in range(20) for each in step(rank, number)] for rank in range(4)]


def only(run, seconds, function):
    [found] = run.findings()
    assert found.kind == "waiting" and found.seconds == pytest.approx(seconds, rel=0.01)
    assert found.code[0].function == function and found.code[0].share == pytest.approx(1)
    return found


@pytest.mark.parametrize(
    "call", ["comm.allreduce", "w.Fence", "r.wait", "MPI.Request.Waitall", "c.reduce", "x.recv"]
)
def test_a_slow_rank_is_named_with_its_line(tmp_path, call):
    run = record(tmp_path, solver(lambda _: [2], Sample("main", call=call)))
    found = only(run, 0.8, "relax")
    assert found.summary.startswith(
        f"rank 2 is slowest in `relax` (solver.py:31); the others wait 800 ms for it in `{call}`"
    )
    assert found.figures["rank"] == 2 and len(found.rows) == 4 * 800
    assert run.findings(min_seconds=1) == run.findings(time=(5, 6)) == []


@pytest.mark.parametrize(
    "wait",
    [
        Sample("main", call="e.wait", state=WAITING),
        Sample("main", call="s.recv", state=WAITING),
        Sample("main", call="np.add.reduce"),
        Sample("main", call="fh.Write_at_all"),
        Sample("main", call="MPI.Init"),
    ],
)
def test_other_calls_are_no_waiting_in_mpi(tmp_path, wait):
    assert record(tmp_path, solver(lambda _: [2], wait)).findings() == []


def test_the_python_of_mpi4py_is_mpi(tmp_path):
    wait = Sample((Frame("main"), Frame("_bcast", "/v/site-packages/mpi4py/util/pkl5.py")))
    only(record(tmp_path, solver(lambda _: [2], wait)), 0.8, "relax")


def test_a_slow_rank_that_changes(tmp_path):
    found = only(record(tmp_path, solver(lambda step: [step % 4])), 0.6, "relax")
    assert "changes from step to step" in found.summary


def test_two_slow_ranks(tmp_path):
    found = only(record(tmp_path, solver(lambda _: [1, 3])), 0.8, "relax")
    assert "(with 1 other rank) is slowest" in found.summary


def test_communication_of_all_alike_is_only_stated(tmp_path):
    found = record(tmp_path, solver(lambda _: [])).findings()
    assert found == [] and "75% in communication in which all take part alike" in found.examined


def test_a_rank_without_a_cpu_is_only_stated(tmp_path):
    found = record(tmp_path, solver(lambda _: [2], extra=RELAX._replace(cpu=0))).findings()
    assert found == [] and "lacked a CPU for 800 ms" in found.examined


def test_a_rank_that_hands_out_work_is_healthy(tmp_path):
    ranks = [[(Sample("main", call="comm.recv"), 900)], *[[(RELAX, 900)]] * 3]
    assert record(tmp_path, ranks).findings() == []


def test_a_late_start_is_no_waiting(tmp_path):
    start = Sample((Frame("<module>", text="from mpi4py import MPI"),))
    ranks = [[(start, 900), (RELAX, 100)], [(start, 100), (ALLREDUCE, 800), (RELAX, 100)]]
    assert record(tmp_path, ranks).findings() == []


def test_workers_idle_behind_a_task(tmp_path):
    workers = [[(TASK, 1000)], *[[(TASK, 200), (IDLE, 800)]] * 2]
    assert (
        "a long task" in only(record(tmp_path, [[(COLLECT, 1000)]], workers), 0.8, "task").summary
    )


def test_workers_idle_behind_their_parent(tmp_path):
    parent, worker = [(PREPARE, 70), (COLLECT, 30)] * 10, [(IDLE, 70), (TASK, 30)] * 10
    assert "parent" in only(record(tmp_path, [parent], [worker] * 3), 0.7, "prepare").summary


def test_a_consumer_starves(tmp_path):
    run = record(tmp_path, [[(COLLECT, 80), (PREPARE, 20)] * 10], [[(TASK, 1000)]] * 2)
    assert "starves" in only(run, 0.8, "task").summary


@pytest.mark.parametrize(
    ("parent", "worker"),
    [
        ([(COLLECT, 1000)], [(TASK, 950), (IDLE, 50)]),
        ([(PREPARE, 1000)], [(TASK, 20), (IDLE, 80)] * 10),
    ],
    ids=["a busy pool", "a loader that is ahead"],
)
def test_healthy_workers(tmp_path, parent, worker):
    assert record(tmp_path, [parent], [worker] * 3).findings() == []


def pool_that_pickles(folder, milliseconds):
    """In each of ten rounds of 100 ms the parent pickles so long, and then its worker does."""
    feeder = Frame("_handle_tasks", f"{LIB}/multiprocessing/pool.py")
    dumps = Sample((feeder, Frame("dumps", f"{LIB}/multiprocessing/reduction.py")), "feeder")
    rests = Sample((feeder, GET), "feeder", state=WAITING)
    loads = Sample((LOOP, GET), call="_ForkingPickler.loads")
    parent = [(COLLECT, dumps, milliseconds), (COLLECT, rests, 100 - milliseconds)]
    worker = [(IDLE, milliseconds), (loads, milliseconds), (TASK, 100 - 2 * milliseconds)]
    return record(folder, [parent * 10], [worker * 10])


def test_a_pool_pickles_more_than_it_works(tmp_path):
    found = only(pool_that_pickles(tmp_path, 45), 0.9, "main")
    assert "unpickles for 900 ms, and its tasks take 100 ms" in found.summary


def test_a_pool_that_pickles_less_than_it_works_is_healthy(tmp_path):
    assert pool_that_pickles(tmp_path, 20).findings() == []


def test_threads_queue_for_the_gil(tmp_path):
    def turn(runs, waits):
        return Sample("spin", runs), Sample("spin", waits, state=AWAITING_GIL), 5

    found = only(record(tmp_path, [[turn("a", "b"), turn("b", "a")] * 100]), 0.5, "spin")
    assert "2 threads queue for the GIL" in found.summary


def test_the_threads_that_serve_a_pool_are_not_told_to_use_processes(tmp_path):
    feed = (Frame("Queue._feed", f"{LIB}/multiprocessing/queues.py"),)
    feeds = Sample(feed, "feeder"), Sample("main", state=AWAITING_GIL), 5
    submits = Sample(feed, "feeder", state=AWAITING_GIL), Sample("main"), 5
    assert record(tmp_path, [[feeds, submits] * 100]).findings() == []


def test_a_poller_that_wakes_is_healthy(tmp_path):
    wakes = Sample("poll", "poller", state=AWAITING_GIL, cpu=20)
    sleeps = wakes._replace(state=WAITING)
    assert record(tmp_path, [[(RELAX, wakes, 5), (RELAX, sleeps, 1)] * 200]).findings() == []


def test_the_tree_and_the_page_show_the_spread(tmp_path, capsys):
    record(tmp_path, solver(lambda _: [2]))
    main(["tree", str(tmp_path)])
    [line] = [each for each in capsys.readouterr().out.splitlines() if "relax" in each]
    assert line.split()[4:9] == ["300", "ms", "1.1", "s", "2"]
    main(["tree", str(tmp_path), "--rank", "1"])
    assert "least" not in capsys.readouterr().out
    assert "300 ms 1.1 s 2" in words_of(page(tmp_path, tmp_path))
