"""A run that has samples, in a folder that is built here."""

import json
import pickle
import shutil

import pytest

import hatchio
from hatchio.cli import main

from ...counted_jobs import in_a_row, log_bytes, posix
from ...sample_files import BEGAN, Frame, Sample, SampleFile
from ...support import quietly
from .test_run import MIB, RUNS, edit, page, words_of

START = BEGAN / 10**9


def record(parent, number=1, *, solve=400, recordings=("stacks", "memory")):
    """A rank of 330 MiB that loads and solves, and two workers that share 300 MiB with it.

    The samples begin a quarter of a second after the run. The workers' ends are not recorded.
    """
    folder = parent / f"hatchio-run-{number}"
    (folder / "children").mkdir(parents=True)
    manifest = {"version": 2, "command": ["app.py"], "began": START, "ranks": 1, "job": ""}
    (folder / "hatchio-run.json").write_text(json.dumps(manifest | {"recordings": recordings}))
    for stem, pid in (("rank0", 5), ("children/rank0-n-6", 6), ("children/rank0-n-7", 7)):
        above = 0 if pid == 5 else 5
        file = SampleFile(pid=pid, parent=above, began=BEGAN + 250_000_000)
        file.sharing(30 * MIB, 300 * MIB)
        if "stacks" in recordings and above:
            file.tick(Sample("task"), count=100)
        elif "stacks" in recordings:
            file.tick(Sample("main;load"), count=100).tick(Sample("main;solve"), count=solve)
        file.write(folder / f"{stem}.samples")
        (folder / f"{stem}.dat").write_text(f"MEM 330 {START}\nMEM 330 {START + 1}\n")
        process = {"rank": 0, "host": "n", "pid": pid, "parent": above, "began": START}
        process |= {"ended": None if above else START + 1, "status": None if above else 0}
        files = {"stacks": f"{stem}.samples", "memory": f"{stem}.dat"}
        (folder / f"{stem}.json").write_text(json.dumps(process | {"files": files}))
    return folder


def times(frame):
    return frame.dataframe.groupby("name")["time"].sum().round(3).to_dict()


def test_the_stacks_are_on_the_clock_of_the_run(tmp_path):
    run = pickle.loads(pickle.dumps(hatchio.read_run(record(tmp_path))))
    assert run.warnings == [] and run.stacks.columns["start"].min() == pytest.approx(0.25)
    stacks, memory = run.plot()
    assert "load" in stacks.format_coord(0.3, 0.25) and memory.get_ylabel() == "memory (MiB)"
    assert "busiest thread" in run.plot(by="rank")[0].get_ylabel()
    assert len(hatchio.timeline(run.stacks, run.memory)) == 2
    planted = {"main": 0, "load": 0.1, "solve": 0.4, "task": 0.2}
    assert times(run.to_graphframe()) == times(run.to_graphframe(of="profile")) == planted
    part = run.select(time=(0.4, 0.6))
    assert set(part.profile.to_pandas()["name"]) == {"main", "solve"} and part.warnings == []
    assert set(run[run.columns["pid"] == 7].stacks.columns["pid"]) == {7}


@pytest.mark.parametrize("recordings", [("stacks", "memory"), ("memory",)])
def test_shared_pages_count_once(tmp_path, recordings):
    folder = record(tmp_path, recordings=recordings)
    run = hatchio.read_run(folder)
    assert "390 MiB in all processes at once" in repr(run)
    assert (run.stacks is None) == (run.profile is None) == ("stacks" not in recordings)
    edit(folder / "children/rank0-n-7.json", host="other")
    assert "690 MiB in all" in repr(hatchio.read_run(folder))
    SampleFile(pid=6, parent=5).write(folder / "children/rank0-n-6.samples")
    assert "990 MiB in all" in repr(hatchio.read_run(folder))


def test_cprofile_says_how_much_it_slowed_the_program(tmp_path):
    folder = record(tmp_path, recordings=("stacks", "memory", "profile"))
    shutil.copy(RUNS / "serial/rank0.pstats", folder)
    files = json.loads((folder / "rank0.json").read_text())["files"] | {"profile": "rank0.pstats"}
    edit(folder / "rank0.json", files=files, profiling=0.6)
    run = hatchio.read_run(folder)
    assert "relax" in set(run.profile.to_pandas()["name"])
    for result in (run, run.profile, hatchio.read_pstats(folder)):
        assert "2.5 times as long" in repr(result)


@pytest.mark.parametrize(
    ("reader", "part"),
    [("pstats", "profile"), ("mprofile", "memory"), ("regions", "regions"), ("darshan", "io")],
)
def test_each_reader_gives_its_part_of_the_latest_run(tmp_path, reader, part):
    folder = shutil.copytree(RUNS / "serial", tmp_path / "run")
    shutil.copytree(RUNS / "mpi", folder / "run-2")
    for name in ("rank0.pstats", "rank0.dat", "rank0.darshan"):  # as if the program wrote them
        shutil.copy(folder / name, folder / "run-2" / f"mine-{name}")
    with pytest.warns(hatchio.DataWarning, match="holds 2 runs"):
        result = getattr(hatchio, f"read_{reader}")(folder)
    expected = getattr(quietly(hatchio.read_run, folder), part)
    assert result.to_pandas().equals(expected.to_pandas()) and result.origin == expected.origin
    assert set(result.columns["rank"]) >= {0, 1, 2, 3}
    if reader == "regions":
        assert set(hatchio.read_regions(folder, run=0).columns["rank"]) == {0}


def test_readers_take_the_children_and_say_what_a_run_lacks(tmp_path):
    record(tmp_path)
    latest = record(tmp_path, 2, solve=200)
    with pytest.warns(hatchio.DataWarning, match="holds 2 runs"):
        assert len(hatchio.read_stacks(tmp_path)) == 500
    assert hatchio.read_pstats(latest).to_pandas()["time"].sum() == pytest.approx(0.5)
    with pytest.raises(hatchio.FormatError, match="--darshan"):
        hatchio.read_dxt(latest)
    with pytest.raises(hatchio.FormatError, match="no stacks"):
        hatchio.read_stacks(RUNS / "mpi")
    with pytest.raises(hatchio.FormatError, match="choose a reader"):
        hatchio.read({"before": latest, "after": latest})
    (latest / "rank0.dat").unlink()
    with pytest.warns(hatchio.DataWarning, match="rank0.dat"):
        hatchio.read_mprofile(latest)


@pytest.mark.filterwarnings("ignore:the calls of this profile")
@pytest.mark.parametrize("name", ["", "rank0.samples"])
def test_the_commands_take_runs_and_files_of_samples(tmp_path, capsys, name):
    before, after = (str(record(tmp_path, n, solve=n * 400) / name) for n in (1, 2))
    for command in (["info", before], ["tree", before, "--no-imports"], ["diff", before, after]):
        assert main(command) == 0
        assert "solve" in capsys.readouterr().out
    for output in ("a.folded", "a.pstats"):
        assert main(["export", before, "-o", str(tmp_path / output)]) == 0
        assert b"solve" in (tmp_path / output).read_bytes()
    assert main(["plot", before, "-o", str(tmp_path / "a.svg")]) == 0
    assert "solve (app/main.py): 400 ms" in (tmp_path / "a.svg").read_text()


def test_the_page_compares_sampled_functions(tmp_path):
    words = words_of(page(tmp_path, record(tmp_path), record(tmp_path, 2, solve=800)))
    assert "solve (main.py) 400 ms 800 ms +100%" in words
    assert "solve (main.py:2) 400 ms 57%" in words


@pytest.mark.parametrize(
    "folder", [RUNS.parent / "run-v2", hatchio.examples.path("solver")], ids=["stored", "example"]
)
def test_a_run_of_version_2_tells_what_its_program_did(folder):
    """tests/data/solver.py is the program."""
    run = hatchio.read_run(folder)
    table = run.to_graphframe().dataframe.reset_index().groupby(["name", "rank"])
    sums = table[["time (inc)", "growth (inc)", "bytes written (inc)"]].sum()
    time = sums["time (inc)"]
    assert time["relax", 1] / time["relax", 0] == pytest.approx(1500 / 600, rel=0.35)
    assert time["comm.allreduce", 0] > 0.3 > 10 * time.get(("comm.allreduce", 1), 0)
    written = sums["bytes written (inc)"]["checkpoint"].sum()
    assert written == pytest.approx(2 * 3 * 600 * 2000 * 8, rel=0.15)
    assert "main > histogram (solver.py:25, np.sort)" in repr(run)
    source = (RUNS.parent / "solver.py").read_text().splitlines()
    lines = run.stacks.totals("line").reset_index()
    lines = lines[lines["file"].str.endswith("/solver.py")]
    assert len(lines) > 3 and list(lines["text"]) == [source[n - 1].strip() for n in lines["line"]]


def test_a_child_that_does_more_io_is_no_straggling_rank(tmp_path):
    record(tmp_path, recordings=("memory", "io"))
    folder = tmp_path / "hatchio-run-1"
    for stem, each in (("rank0", 1e-4), ("children/rank0-n-6", 1e-4), ("children/rank0-n-7", 0.05)):
        made = in_a_row("write", MIB, 200, each=each)
        log = log_bytes({"POSIX": [posix(f"/{stem}", 0, made)]}, traced=True, ranks=1)
        (folder / f"{stem}.darshan").write_bytes(log)
        process = json.loads((folder / f"{stem}.json").read_text())
        process["files"]["io"] = f"{stem}.darshan"
        (folder / f"{stem}.json").write_text(json.dumps(process))
    run = quietly(hatchio.read_run, tmp_path)
    assert "straggler" in [each.kind for each in run.io.findings()]
    assert "straggler" not in [each.kind for each in run.findings()]


def test_the_peak_of_a_span_of_time_is_its_own(tmp_path):
    folder = record(tmp_path)
    (folder / "rank0.dat").write_text(f"MEM 340 {START + 0.1}\nMEM 900 {START + 0.9}\n")
    early = quietly(hatchio.read_run, folder, time=(0, 0.5))
    assert early.to_pandas()["peak"].max() == 340 and "peak 340 MiB" in repr(early)


def test_a_run_that_ended_before_its_first_sample_has_its_bytes(tmp_path):
    folder = record(tmp_path, recordings=("stacks",))
    shutil.rmtree(folder / "children")
    only = Sample((Frame("(unsampled)", ""),), "(unsampled)", bytes_written=MIB)
    SampleFile(pid=5).tick(only, time=0).write(folder / "rank0.samples")
    assert "1 MiB written" in repr(quietly(hatchio.read_run, folder))
    for command, output in (("plot", "a.png"), ("report", "a.html")):
        assert main([command, str(folder), "-o", str(tmp_path / output)]) == 0
