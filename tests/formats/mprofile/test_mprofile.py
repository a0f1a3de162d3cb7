import math
import random
import re
import shutil

import pytest

import hatchio

from ...support import DATA, example, expected, quietly, rows, shared_files

FOLDER = DATA / "mprofile"
NESTED = example("nested.dat").read_bytes()
CALL = ["name", "mem_start", "start", "mem_end", "end", "level"]


def read(source, **options):
    return quietly(hatchio.read_mprofile, source, **options)


@pytest.mark.parametrize("path", shared_files("*/mprofile/*"))
def test_totals(path, either_path):
    [totals] = [row for row in expected("mprofile") if row["name"].endswith(f"/{path.name}")]
    profile = read(path)
    main = int((profile.to_pandas().process == "main").sum())
    found = [len(profile.commands), main, len(profile) - main, len(profile.calls)]
    assert found == [int(totals[name]) for name in ("cmdline", "mem", "chld", "func")]
    assert f"{profile.peak():.6f}" == totals["peak_mem"]
    assert any("torn" in text for text in profile.warnings) == (totals["damaged"] != "0")


@pytest.mark.parametrize(("seed", "count"), [*((seed, 600) for seed in range(6)), (7, 100_000)])
def test_round_trip(seed, count, either_path, tmp_path):
    rng = random.Random(seed)
    lines, samples, run, time = ["CMDLINE first"], [], 0, 1798174765.0
    for _ in range(count):
        time += rng.random()
        mem = rng.choice(["{:.6f}"] * 8 + ["{!r}", "{:e}"]).format(
            rng.random() * 10 ** rng.randrange(12)
        )
        child = rng.choice([None, 25464, 7]) if seed % 2 and len(lines) > 200 else None
        lines.append(f"MEM {mem} {time:.4f}" if child is None else f"CHLD {child} {mem} {time:.4f}")
        samples.append((run, str(child or "main"), float(f"{time:.4f}"), float(mem)))
        if rng.random() < 0.01:
            lines.append("CMDLINE again")
            run += 1
    (path := tmp_path / "m").write_text(
        "\n".join([*lines, ""]), newline="\r\n" if seed % 3 else "\n"
    )
    profile = hatchio.read_mprofile(path, threads=3)
    assert rows(profile) == samples and profile.warnings == [] and len(profile.commands) == run + 1


@pytest.mark.parametrize(
    "content",
    [
        NESTED.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + NESTED,
        NESTED.decode().encode("utf-16"),
        NESTED.rstrip(),
        NESTED.replace(b"\n", b"\n\n"),
        NESTED.replace(b"\n", b" \n"),
        b"Job 17 starts on node3\n" + NESTED,
        re.sub(rb"(?m)^(MEM|FUNC).*", lambda line: line[0].replace(b" ", b"\t"), NESTED),
    ],
    ids=range(8),
)
def test_a_file_as_people_have_it(content, either_path):
    profile, clean = quietly(hatchio.read, content), read(NESTED)
    assert (rows(profile), rows(profile.calls), profile.commands) == (
        rows(clean),
        rows(clean.calls),
        clean.commands,
    )
    assert profile.warnings == []


def test_a_cut_at_any_byte_gives_a_prefix():
    samples, calls = rows(read(NESTED)), rows(read(NESTED).calls, CALL)
    for cut in range(5, len(NESTED)):
        profile = read(NESTED[:cut])
        its_calls = rows(profile.calls, CALL)
        assert rows(profile) == samples[: len(profile)] and its_calls == calls[: len(its_calls)]
        assert profile.warnings or b"\n" in NESTED[cut - 1 : cut + 1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"MEM 1,5 1798174765,5", "decimal point"),
        (b"MEM 1.5", "a time"),
        (b"srun: error", "skip"),
        (b"FUNC f 1.0 2.0", "exit"),
    ],
)
def test_a_bad_line(line, cause):
    content = b"CMDLINE x\nMEM 1.0 2.0\n" + line + b"\nMEM 3.0 4.0\n"
    with pytest.raises(hatchio.FormatError, match=f"line 3.*{cause}"):
        read(content)
    profile = read(content, errors="skip")
    assert profile.columns["mem"].tolist() == [1, 3] and "line 3 was skipped" in profile.warnings[0]


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("killed_early", "empty.*killed"),
        ("v043_py27_torn", "line 397 is torn.*1 more"),
        ("two_ranks_one_file", "several processes"),
        ("v055_child_index", "not one process"),
    ],
)
def test_damage_by_mprof_gives_one_warning(name, says):
    with pytest.warns(hatchio.DataWarning, match=says) as caught:
        hatchio.read_mprofile(FOLDER / f"{name}.dat")
    assert len(caught) == 1


def test_names_and_commands():
    assert set(read(FOLDER / "names_with_spaces.dat").calls.name) == {
        ".load data",
        ".step 2",
        ".<block>",
    }
    assert read(FOLDER / "multiline_cmdline.dat").commands == [
        "python3 -c 'import time\n\ntime.sleep(.3)\npass'"
    ]
    profile = read(b"FUNC m.allocMEM 1.0 2.0 3.0 4.0 0\nFUNC m.\xffFUNC 1.0 2.0 3.0 4.0\n")
    assert (
        rows(profile.calls, ["name", "level"]) == [("m.allocMEM", 0), ("m.\\xffFUNC", -1)]
        and not profile.warnings
    )


def test_calls_belong_to_runs_by_their_time():
    profile = read(
        b"FUNC m.b 1.0 101.0 1.0 102.0 0\nCMDLINE a\nMEM 1.0 10.0\nMEM 1.0 12.0\n"
        b"CMDLINE b\nMEM 1.0 100.0\nFUNC m.a 1.0 12.5 1.0 13.0 0\n"
    )
    assert rows(profile.calls, ["name", "run"]) == [("m.b", 1), ("m.a", 0)]


def test_depth_comes_from_the_times():
    nested = read(NESTED).calls
    assert nested.depth.tolist() == nested.level.tolist()
    assert sorted(read(FOLDER / "v055_no_level.dat").calls.depth) == sorted(nested.level)
    assert read(FOLDER / "exception_levels.dat").calls.depth.tolist() == [0, 0, 0, 0]


def test_peaks():
    profile = read(NESTED)
    assert profile.peak(function="__main__.leaf") == profile.peak(function="leaf") == 72.5
    assert profile.peak(function="__main__.quick") == 32.4961  # it holds no sample
    assert read(FOLDER / "multiprocess.dat").peak() == 11.9375  # children are never added
    assert math.isnan(read(FOLDER / "killed_early.dat").peak())
    with pytest.raises(ValueError, match="__main__.leaf"):
        profile.peak(function="absent")
    with pytest.raises(ValueError, match="imports `profile` itself"):
        read(FOLDER / "plain.dat").peak(function="f")


def test_a_file_for_each_rank(tmp_path):
    for name, rank in (("plain", 10), ("python_nested", 2)):
        shutil.copy(FOLDER / f"{name}.dat", tmp_path / f"mem.{rank}.dat")
    profile = hatchio.read(tmp_path)
    assert rows(profile, ["run", "rank"]) == [(0, 2)] * 17 + [(1, 10)] * 21
    assert set(profile.calls["rank"]) == {2} and len(profile.commands) == 2
    assert set(hatchio.read_mprofile({5: FOLDER / "plain.dat"}).columns["rank"]) == {5}
