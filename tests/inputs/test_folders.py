"""Folders, globs and mappings: what is read, under which name, and what is said of the rest."""

import gzip
import os
import random
import re
import shutil

import pytest

import hatchio

from ..support import DATA, as_nobody, example, python, quietly

LOG = example("sim.darshan")
RANKS = sorted((DATA / "pstats").glob("rank?-py311.pstats"))


@pytest.fixture
def folder(tmp_path):
    shutil.copy(LOG, tmp_path / "good.darshan")
    return tmp_path


def test_an_empty_text_is_named(folder):
    (folder / "lost.txt").touch()
    (folder / "job.err").touch()
    trace = quietly(hatchio.read_dxt, folder)
    assert len(trace) == 368
    assert trace.warnings == [f"{folder}/lost.txt: left out: the file is empty"]


@pytest.mark.parametrize("kept", [12, 300])
def test_a_cut_compressed_log_is_named(folder, kept):
    (folder / "cut.darshan.gz").write_bytes(gzip.compress(LOG.read_bytes())[:kept])
    with pytest.raises(hatchio.FormatError, match=r"cut\.darshan\.gz.*gzip data is cut off"):
        hatchio.read(folder)
    trace = quietly(hatchio.read_dxt, folder, errors="skip")
    assert len(trace) == 368 and "cut.darshan.gz" in trace.warnings[0]


def test_a_file_that_is_not_what_its_name_says_is_named(folder):
    (folder / "big.darshan").write_text("version https://git-lfs.github.com/spec/v1\n")
    trace = quietly(hatchio.read_dxt, folder)
    assert len(trace) == 368
    [warning] = trace.warnings
    assert "big.darshan: left out: it looks like a Git LFS pointer" in warning


def test_a_file_is_read_once_under_all_its_names(folder):
    (folder / "link.darshan").symlink_to("good.darshan")
    (folder / "here").symlink_to(".")
    trace = quietly(hatchio.read_dxt, [folder, folder / "here" / "good.darshan"])
    assert len(trace) == 368
    assert "given twice" in " ".join(trace.warnings)


def test_a_log_counts_twice_under_one_name():
    with pytest.warns(hatchio.DataWarning, match="counts twice"):
        hatchio.read_darshan({0: LOG, 2: LOG})


def test_a_run_whose_files_were_packed_or_whose_records_are_gone(tmp_path):
    run = shutil.copytree(example("run"), tmp_path / "run")
    samples = len(hatchio.read_mprofile(run))
    for path in list(run.rglob("*.dat")):
        path.with_suffix(".dat.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert len(hatchio.read_mprofile(run)) == samples
    first, *others = run.rglob("rank*.json")
    first.unlink()
    with pytest.warns(hatchio.DataWarning, match="A glob reads"):
        hatchio.read_mprofile(run)
    for path in others:
        path.unlink()
    with pytest.warns(hatchio.DataWarning, match="read as any other"):
        assert len(hatchio.read_mprofile(run)) == samples


def test_a_looping_link_is_skipped(folder):
    (folder / "loop.darshan").symlink_to("loop.darshan")
    trace = quietly(hatchio.read_dxt, folder, errors="skip")
    assert len(trace) == 368 and "loop.darshan" in trace.warnings[0]


def test_what_cannot_be_opened_is_named(folder):
    shutil.copy(example("mixed.txt"), folder / "secret.txt")
    (folder / "closed").mkdir()
    shutil.copy(LOG, folder / "closed")
    for name in ("secret.txt", "closed"):
        (folder / name).chmod(0)
    code = """
        for source in (".", "**/*.darshan", "*/*.darshan"):
            try:
                print(hatchio.read_dxt(source).warnings)
            except FileNotFoundError as error:
                print(error)
    """
    in_folder, in_glob, no_match = as_nobody(folder, "hatchio.read_dxt(['*.darshan', '.'])", code)
    (folder / "closed").chmod(0o700)
    assert "secret.txt: left out: Permission denied" in in_folder
    assert "closed/: left out: Permission denied" in in_glob
    assert "closed/: left out: Permission denied" in no_match


@pytest.mark.capped
def test_content_in_the_place_of_a_path(tmp_path):
    code = f"""
        import os, resource
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        import hatchio
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        hatchio.read(open({str(example("mixed.txt"))!r}, encoding="utf-8").read() * 1200)
    """
    last_line = python(tmp_path, code, check=False).stderr.splitlines()[-1]
    assert "io.BytesIO" in last_line and len(last_line) < 200


def test_counters_are_the_same_among_compressed_and_damaged_logs(tmp_path):
    logs = [LOG, *sorted((DATA / "darshan").glob("mixed*.darshan"))] * 3
    for name in ("plain", "odd"):
        (tmp_path / name).mkdir()
    for i, log in enumerate(logs):
        shutil.copy(log, tmp_path / "plain" / f"{i}.darshan")
        pack = gzip.compress if i % 3 == 1 else bytes
        (tmp_path / "odd" / f"{i}.darshan").write_bytes(pack(log.read_bytes()))
    (tmp_path / "odd" / "2-cut.darshan").write_bytes(LOG.read_bytes()[:400])
    plain, odd = (quietly(hatchio.read, tmp_path / n, errors="skip") for n in ("plain", "odd"))
    assert "2-cut.darshan" in odd.warnings[0]
    assert odd.jobs.drop(columns="source").equals(plain.jobs.drop(columns="source"))
    assert list(odd.counters) == list(plain.counters)
    for module, frame in plain.counters.items():
        assert odd.counters[module].drop(columns="source").equals(frame.drop(columns="source"))
    trace = quietly(lambda log: log.trace, odd)
    assert len(trace) == sum(len(quietly(hatchio.read_dxt, log)) for log in logs)


@pytest.mark.parametrize("name", ["sim.darshan", "mixed.txt", "work.pstats", "nested.dat"])
def test_labelled_runs(name):
    alone = len(hatchio.read(example(name)))
    runs = quietly(hatchio.read, {"before": example(name), "after": example(name)}).to_pandas()
    assert sorted(runs["source"], reverse=True) == ["before"] * alone + ["after"] * alone


def test_files_that_look_like_ranks_can_be_called_runs():
    assert "rank" in hatchio.read(RANKS).columns
    assert "rank" not in hatchio.read({os.path.basename(path): path for path in RANKS}).columns


def test_labelled_runs_of_several_ranks():
    table = hatchio.read({"four": RANKS, "two": {7: RANKS[1], 9: RANKS[2]}}).to_pandas()
    pairs = table[["source", "rank"]].drop_duplicates().to_numpy().tolist()
    assert pairs == [*(["four", rank] for rank in range(4)), ["two", 7], ["two", 9]]
    with pytest.raises(TypeError, match="all be ranks"):
        hatchio.read({0: RANKS[0], "one": RANKS[1]})


def test_names_go_by_their_text_and_the_values_of_their_numbers(tmp_path):
    rng = random.Random(1)
    names = {"a" + "".join(rng.choices("ab.- é0019", k=rng.randrange(9))) for _ in range(300)}
    for name in names:
        (tmp_path / name).write_text("MEM 1.0 2.0\n")

    def key(name):
        parts = re.split("([0-9]+)", name)
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], name

    sources = hatchio.read(tmp_path).to_pandas()["source"]
    assert list(map(os.path.basename, sources)) == sorted(names, key=key)
