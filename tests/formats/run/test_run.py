"""Reading the folder of a run. tests/data/run-v1/heat.py states the truth of the recorded ones."""

import html
import json
import pickle
import pstats
import re
import shutil

import matplotlib.colors
import numpy as np
import pytest

import hatchio
from hatchio.cli import main

from ...support import DATA, example, quietly, rows, shared

RUNS = DATA / "run-v1"
MIB = 2**20
IO_OF_A_RANK = {"load": (5, 8 * MIB), "log": (300, 300 * 64), "checkpoint": (24, 24 * MIB)}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RUNS / "mpi", tmp_path / "run")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def without(folder, *recordings):
    """As if they had been turned off."""
    kept = [name for name in ("profile", "memory", "regions", "io") if name not in recordings]
    edit(folder / "hatchio-run.json", recordings=kept)
    for path in folder.glob("rank?.json"):
        files = json.loads(path.read_text())["files"]
        edit(path, files={name: files[name] for name in kept})
    return folder


def peak_in(path):
    return max(float(line.split()[1]) for line in path.read_text().splitlines()[1:])


def page(tmp_path, *folders):
    assert quietly(main, ["report", *map(str, folders), "-o", str(tmp_path / "page.html")]) == 0
    return (tmp_path / "page.html").read_text("utf-8")


def words_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.mark.parametrize(("name", "ranks"), [("mpi", 4), ("serial", 1)])
def test_each_region_has_its_io_and_memory(name, ranks):
    run = hatchio.read(RUNS / name)
    assert isinstance(run, hatchio.Run) and run.warnings == [] and len(run) == ranks
    table = run.to_graphframe().dataframe.reset_index()
    busy = table[table["POSIX requests"] > 0]
    assert sorted(rows(busy, ["rank", "name", "POSIX requests", "POSIX bytes"])) == sorted(
        (rank, region, *io) for rank in range(ranks) for region, io in IO_OF_A_RANK.items()
    )
    for rank, record in enumerate(sorted((RUNS / name).glob("rank?.json"))):
        peak = peak_in(record.with_suffix(".dat"))
        assert run.columns["peak"][rank] == peak
        assert run.columns["pid"][rank] == json.loads(record.read_text())["pid"]
        solve = table[(table["rank"] == rank) & (table.name == "solve")]
        assert 48 < solve.peak.item() <= peak


@pytest.mark.parametrize(
    "choose",
    [
        lambda: hatchio.read_run(RUNS / "mpi", rank=2),
        lambda: hatchio.read_run(RUNS / "mpi").select(ranks=[2]),
        lambda: hatchio.read_run(RUNS / "mpi")[np.arange(4) == 2],
    ],
    ids=["reader", "select", "mask"],
)
def test_a_process_comes_with_what_it_recorded(choose):
    run = pickle.loads(pickle.dumps(choose()))
    for part in (run, run.profile, run.memory, run.regions, run.io, run.io.trace):
        assert set(part.columns["rank"]) == {2}
    table = run.to_graphframe().dataframe
    assert sorted(rows(table[table["POSIX requests"] > 0], ["name", "POSIX requests"])) == sorted(
        (region, io[0]) for region, io in IO_OF_A_RANK.items()
    )
    assert table.peak.max() == run.memory.peak() == peak_in(RUNS / "mpi/rank2.dat")
    assert run.warnings == [] and len(run.plot()) == 3


def test_a_choice_of_ranks_says_that_it_lacks_shared_records(folder):
    shutil.copy(example("sim.darshan"), folder / "job.darshan")
    with pytest.warns(hatchio.DataWarning, match="files that all ranks share"):
        assert "all ranks share" in repr(hatchio.read_run(folder, rank=1))


def test_each_process_without_mpi_keeps_its_own_log(folder):
    logs = sorted((DATA / "per-process").iterdir())
    edit(folder / "hatchio-run.json", recordings=["io"])
    for rank, log in enumerate(logs):
        shutil.copy(log, folder / f"{rank}.darshan")
        edit(folder / f"rank{rank}.json", files={"io": f"{rank}.darshan"})
    run = hatchio.read_run(folder, rank=2)
    assert set(run.io.to_pandas()["source"]) == {str(folder / "2.darshan")}
    assert len(run.io.trace) == len(hatchio.read_dxt(logs[2])) and len(run.plot()) == 1


@pytest.mark.parametrize("name", ["mpi", "serial"])
def test_a_run_can_lose_all_its_processes_or_none(name):
    run = hatchio.read_run(RUNS / name)
    assert repr(run[:]) == repr(run)
    none = run[[]]
    assert [len(part) for part in (none.profile, none.memory, none.regions, none.io)] == [0] * 4
    assert "Run: " in repr(none)


def test_time_cuts_all_parts_on_the_clock_of_the_run():
    run = hatchio.read_run(RUNS / "serial")
    [load] = run.regions.to_pandas().query("name == 'load'").itertuples()
    window = load.start, load.end
    with pytest.warns(hatchio.DataWarning, match="profile has no time axis"):
        part = run.select(time=window)
    assert set(part.regions.to_pandas()["name"]) == {"load"}
    assert part.io.trace.totals()["bytes"].sum() == 8 * MIB
    times = run.memory.columns["timestamp"] - run.origin
    assert len(part.memory) == ((times >= load.start) & (times <= load.end)).sum() < len(times)
    assert len(run.memory.select(time=window)) == len(part.memory)
    table = run.to_graphframe(time=window).dataframe
    assert rows(table, ["name", "POSIX bytes"]) == [("load", 8 * MIB)]


def test_the_summary_counts_io_that_bypasses_posix(folder):
    shutil.copy(shared("data/public/darshan-counters/ior-dfs.darshan"), folder / "job.darshan")
    assert "16 MiB read, 16 MiB written" in repr(quietly(hatchio.read_run, folder))


def test_the_profile_is_that_of_all_ranks():
    run = hatchio.read_run(RUNS / "mpi")
    relax = run.profile.to_pandas().query("name == 'relax'")
    assert rows(relax, ["rank", "calls"]) == [(rank, 3 * (40 + 10 * rank)) for rank in range(4)]
    total = pstats.Stats(*map(str, (RUNS / "mpi").glob("*.pstats"))).total_tt
    assert run.to_graphframe(of="profile").dataframe.time.sum() == pytest.approx(total)


def test_a_colour_means_one_thing_and_the_panels_share_a_clock():
    run = hatchio.read_run(RUNS / "mpi")
    regions, io, memory = run.plot()
    of_regions, of_io = (
        {matplotlib.colors.to_hex(patch.get_facecolor()) for patch in ax.get_legend().get_patches()}
        for ax in (regions, io)
    )
    assert len(of_regions) >= len(IO_OF_A_RANK) and of_io and not of_regions & of_io
    assert all(len(set(matplotlib.colors.to_rgb(line.get_color()))) == 1 for line in memory.lines)
    load = run.regions.to_pandas().query("rank == 3 and name == 'load'").iloc[0]
    moment = (load.start + load.end) / 2
    regions.set_xlim(load.start, load.end)
    assert "load" in regions.format_coord(moment, 2.8) and "mesh.3" in io.format_coord(moment, 3)
    assert run.plot(rank=2)[2].lines[0].get_label() == "rank 2"
    with pytest.raises(ValueError, match="no rank 9"):
        run.plot(ranks=[0, 9])


def test_a_pickle_needs_none_of_the_files(folder):
    stored = pickle.dumps(hatchio.read_run(folder))
    shutil.rmtree(folder)
    run, original = pickle.loads(stored), hatchio.read_run(RUNS / "mpi")
    assert b"hatchio.formats" not in stored and run.to_pandas().equals(original.to_pandas())
    assert run.to_graphframe().tree() == original.to_graphframe().tree() and len(run.plot()) == 3


def test_a_run_without_darshan_says_how_to_get_io(folder, tmp_path):
    run = hatchio.read_run(without(folder, "io"))
    assert run.io is None and len(run.plot()) == 2
    assert all(
        "--darshan" in text for text in (repr(run), run._repr_html_(), page(tmp_path, folder))
    )


def test_a_profile_alone_gives_the_views(folder, tmp_path):
    run = hatchio.read_run(without(folder, "io", "memory", "regions"))
    assert "relax" in run.to_graphframe().tree() and run.plot()[0].get_ylabel() == "depth"
    assert "turned off by --no-memory" in page(tmp_path, folder)
    with pytest.raises(ValueError, match="--no-regions"):
        run.to_graphframe(of="regions")


def test_a_child_is_shown_with_its_rank(folder):
    without(folder, "io", "regions")
    edit(folder / "hatchio-run.json", ranks=3)
    edit(folder / "rank3.json", rank=1, parent=28824, pid=77, status=-15)
    (folder / "children").mkdir()
    (folder / "rank3.json").rename(folder / "children/rank1-node1-77.json")
    run = hatchio.read_run(folder)
    assert "3 ranks, 1 child process" in repr(run) and not np.isnan(run.columns["peak"]).any()
    labels = [line.get_label() for line in run.plot()[0].lines[:4]]
    assert labels == ["rank 0", "rank 1", "rank 1, child 77", "rank 2"]
    child = run[run.columns["parent"] > 0]
    relax = child.profile.to_pandas().query("name == 'relax'")
    assert rows(relax, ["rank", "calls"]) == [(1, 210)] and len(run.select(rank=1)) == 2
    assert child.memory.peak() == child.columns["peak"][0] == peak_in(folder / "rank3.dat")
    assert child.plot()[0].lines[0].get_label() == "rank 1, child 77"


def test_a_killed_run_gives_what_it_has(folder, tmp_path):
    edit(folder / "rank1.json", ended=None, status=None)
    edit(folder / "rank0.json", status=-15)
    (folder / "rank3.json").write_bytes(b"")
    for name in ("rank1.pstats", "job.darshan"):
        (folder / name).unlink()
    with pytest.warns(hatchio.DataWarning):
        run = hatchio.read_run(folder)
    said = "\n".join(run.warnings)
    for part in ("3 of the run's 4", "end was recorded for rank 1", "rank 0 ended with SIGTERM"):
        assert part in said
    assert "profile of rank 1 is missing" in said and "Darshan log of ranks 0-2" in said
    assert set(run.profile.columns["rank"]) == {0, 2} and run.io is None
    assert np.isnan(run.columns["end"]).tolist() == [False, True, False]
    assert "rank 0 ended with SIGTERM" in page(tmp_path, folder)


def test_a_run_that_has_only_begun(folder, tmp_path):
    for path in folder.glob("rank*"):
        path.unlink()
    run = quietly(hatchio.read_run, folder)
    assert len(run) == 0 and "only 0 of" in repr(run) and "only 0 of" in page(tmp_path, folder)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("hatchio-run.json", {"version": 99}, "version 99"),
        ("hatchio-run.json", {"command": 5}, '"command" cannot be 5'),
        ("rank1.json", {"files": {"profile": "../other.pstats"}}, '"files" cannot be'),
        ("rank1.json", {"began": float("nan")}, '"began" cannot be'),
        ("rank1.json", b'{"rank": 1,\n', "line 2: the JSON is damaged"),
        ("rank1.json", b"[" * 100_000, "not the JSON"),
        ("rank1.pstats", b"{(", "rank1.pstats"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_named(folder, name, content, says):
    path = folder / name
    path.write_bytes(content) if isinstance(content, bytes) else edit(path, **content)
    with pytest.raises(hatchio.FormatError, match=says):
        hatchio.read_run(folder)
    if name.startswith("rank"):
        run = quietly(hatchio.read_run, folder, errors="skip")
        assert set(run.profile.columns["rank"]) == {0, 2, 3} and name in "".join(run.warnings)


def test_a_folder_that_was_used_again(folder):
    shutil.copytree(RUNS / "serial", folder / "run-2")
    with pytest.warns(hatchio.DataWarning, match="holds 2 runs"):
        assert len(hatchio.read(folder)) == 1
    assert len(hatchio.read(folder, run=0)) == len(hatchio.read(folder / "hatchio-run.json")) == 4
    with pytest.raises(ValueError, match="2 runs"):
        hatchio.read_run(folder, run=2)
    with pytest.raises(hatchio.FormatError, match="no folder of hatchio run"):
        hatchio.read_run(DATA)
    with pytest.raises(FileNotFoundError):
        hatchio.read_run(folder / "absent")
