import cProfile
import gzip
import marshal
import pickle
import pstats
import random
import shutil
import struct

import numpy as np
import pytest

import hatchio

from ...support import DATA, example, expected, quietly, rows, shared_files

FOLDER = DATA / "pstats"
METRICS = ["calls", "primitive_calls", "time", "time (inc)"]


def read(source, **options):
    return quietly(hatchio.read_pstats, source, **options)


def as_stats(profile):
    """The dict that pstats holds."""
    table = rows(profile, ["file", "line", "name", *METRICS])
    stats = {row[:3]: (row[4], row[3], *row[5:], {}) for row in table}
    for caller, callee, *figures in rows(profile.edges):
        stats[table[callee][:3]][4][table[caller][:3]] = (
            tuple(figures) if figures[1] >= 0 else figures[0]
        )
    return stats


def random_stats(rng, count=12):
    keys = [
        (rng.choice(["~", "/é/a.py", "/b" * 200]), rng.randrange(500), f"f{i}")
        for i in range(count)
    ]

    def figures():
        calls = rng.randrange(10 ** rng.randrange(1, 18))
        return calls, rng.randrange(calls + 1), rng.random(), rng.random()

    stats = {}
    for key in keys:
        calls, primitive, *times = figures()
        stats[key] = (
            primitive,
            calls,
            *times,
            {each: figures() for each in rng.sample(keys, rng.randrange(4))},
        )
    return stats


@pytest.mark.parametrize("path", shared_files("*/pstats/*"))
def test_totals(path):
    [totals] = [row for row in expected("pstats") if row["file"].endswith(f"/{path.name}")]
    profile = quietly(hatchio.read, path)
    assert len(profile.warnings) == ("threads" in path.name)
    frame = profile.to_pandas()
    frame = frame[~frame["added"]] if "added" in frame else frame
    counts = [frame.calls.sum(), frame.primitive_calls.sum()][:: -1 if "yappi" in path.name else 1]
    names = ("functions", "edges", "total_calls", "primitive_calls")
    assert [len(frame), len(profile.edges), *counts] == [int(totals[name]) for name in names]
    assert frame.time.sum() == pytest.approx(float(totals["own_time"]), rel=1e-8)


@pytest.mark.parametrize("version", range(5))
@pytest.mark.parametrize("seed", range(5))
def test_round_trip(seed, version):
    stats = random_stats(random.Random(seed))
    found = as_stats(read(marshal.dumps(stats, version)))
    assert found == stats and list(found) == list(stats)


def test_equal_to_the_standard_reader():
    assert (
        as_stats(hatchio.read(example("work.pstats")))
        == pstats.Stats(str(example("work.pstats"))).stats
    )


def test_a_live_profile():
    live = cProfile.Profile()
    live.runcall(sorted, [3, 1, 2], key=lambda value: -value)
    for source in (live, pstats.Stats(live), [live, live]):
        frame = hatchio.read(source).to_pandas()
        assert set(frame[frame.name == "<lambda>"].calls) == {3}


def test_a_cut_at_any_byte_gives_a_prefix():
    stats = random_stats(random.Random(7), 6)
    data, seen = marshal.dumps(stats), set()
    for cut in range(len(data)):
        try:
            profile = read(data[:cut])
        except hatchio.FormatError:
            continue
        whole = len(profile) - sum(profile.columns.get("added", []))
        assert list(as_stats(profile).items())[:whole] == list(stats.items())[:whole]
        assert f"cut off at byte {cut}" in profile.warnings[0]
        seen.add(whole)
    assert seen == {1, 2, 3, 4, 5, 6}


@pytest.mark.parametrize("version", ["27", "36", "311", "314"])
def test_a_code_object_in_a_key(version):
    assert ("profile", 0, "<module>") in as_stats(
        hatchio.read(FOLDER / f"profile-cli-py{version}.pstats")
    )


def test_the_two_count_orders():
    stats = as_stats(hatchio.read(FOLDER / "self-recursion-py311.pstats"))
    [(key, entry)] = [item for item in stats.items() if item[0][2] == "down"]
    assert entry[:2] == (1, 5) and entry[4][key][:2] == (4, 1)


def test_dialects():
    yappi = hatchio.read(FOLDER / "yappi-py311.pstats").to_pandas()
    assert (yappi.calls.sum(), yappi.primitive_calls.sum()) == (8, 4)
    mixed = hatchio.read(FOLDER / "merged-mixed-py311.pstats").edges
    assert mixed.time.isna().sum() == 143 == (mixed.primitive_calls == -1).sum()
    unknown = read(
        {0: FOLDER / "pyinstrument-py311.pstats", 1: FOLDER / "pyinstrument-py311.pstats"}
    )
    assert set(unknown.merge().columns["calls"]) == {-1}
    assert unknown.to_graphframe().merge().dataframe.calls.isna().all()
    assert "samples" in repr(hatchio.read(FOLDER / "sampled-py315.pstats"))


def test_a_caller_without_an_entry_gets_a_row():
    profile = hatchio.read(FOLDER / "missing-caller-py311.pstats")
    frame = profile.to_pandas()
    assert (
        frame[frame.added].name.tolist() == ["main"]
        and np.isnan(frame.time[1])
        and 1 in profile.edges.caller.values
    )


@pytest.mark.parametrize("name", ["nonascii-py27", "nonascii-py311"])
def test_names_are_valid_unicode(name, tmp_path):
    profile = hatchio.read(FOLDER / f"{name}.pstats")
    assert any("\\xe9" in file for file in profile.categories["file"])
    profile.to_parquet(tmp_path / "table.parquet")


def test_ranks_merge_as_pstats_adds():
    paths = [FOLDER / f"rank{rank}-py311.pstats" for rank in range(4)]
    profile = hatchio.read_pstats(paths[::-1])
    frame, edges = profile.to_pandas(), profile.edges
    assert frame["rank"].tolist() == [0] * 12 + [1] * 6 + [2] * 6 + [3] * 7
    assert frame["rank"][edges.caller].tolist() == frame["rank"][edges.callee].tolist()
    added = pstats.Stats(str(paths[0]))
    for path in paths[1:]:
        added.add(str(path))
    assert as_stats(profile.merge()) == added.stats
    with_empty = hatchio.read_pstats([FOLDER / "empty-py311.pstats", paths[0]])
    assert as_stats(with_empty.merge()) == pstats.Stats(str(paths[0])).stats


@pytest.mark.parametrize(
    ("names", "ranks"),
    [
        (["r10.prof", "r2.prof"], [2, 10]),
        (["job7/out.003", "job7/out.001"], [1, 3]),
        (["r0/p0", "r1/p1"], [0, 1]),
        (["p_20260101_120000_r4", "p_20260101_120001_r5"], [4, 5]),
        (["p-2026-01-01", "p-2026-01-02"], None),
        (["p_20260101120000", "p_20260101120001"], None),
        (["p2025", "p2026"], None),
        (["p_24-12-2026", "p_25-12-2026"], None),
        (["p_2026-12-24_0000", "p_2026-12-24_0001"], [0, 1]),
        (["py311", "py313"], None),
        (["rank2025", "rank4711"], [2025, 4711]),
        (["pid25464", "pid25465"], None),
        (["a1b1", "a2b3"], None),
        (["before", "after"], None),
    ],
)
def test_ranks_come_from_names_and_never_from_order(names, ranks, tmp_path):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(FOLDER / "stripped-py311.pstats", tmp_path / name)
    profile = hatchio.read_pstats([tmp_path / name for name in names])
    assert (
        np.unique(profile.columns["rank"]).tolist() if "rank" in profile.columns else None
    ) == ranks
    assert len(profile.categories["source"]) == 2


KEY = b")\x03z\x01fi\x01\0\0\0"
WORK = example("work.pstats").read_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b".rest", "dump_stats"),
        (marshal.dumps([1]), "dump_stats"),
        (marshal.dumps({"a": 1}), "expected a .file, line, name. key"),
        (marshal.dumps({("f", 1, "g"): (1, 2)}), "tuple of 2"),
        (marshal.dumps({("f", 1, "g"): (2**70, 1, 0, 0, {})}), "64 bits"),
        (b"{r\x09\0\0\0", "no earlier object"),
        (b"\xfb" + KEY + b"z\x01g)\x05" + b"i\x01\0\0\0" * 4 + b"r\0\0\0\0" + b"0", "tuple of 5"),
        (b"{)\x03u" + struct.pack("<I", 2**31) + b"x", "length of 2147483648"),
        (b"{" + KEY + b"c" + b"\0" * 20 + b")\x01" * 100_000, "limit of 2000"),
        (WORK + WORK, "cat"),
        (WORK.replace(b"\n", b"\r\n"), "text mode"),
        (WORK.decode("utf-8", "replace").encode(), "text mode"),
        (WORK.decode("latin-1").encode(), "text mode"),
        (
            b"   7880 function calls in 0.010 seconds\n\n   ncalls  tottime  percall",
            "printed report",
        ),
        (pickle.dumps({"timings": 1}), "line_profiler"),
    ],
    ids=range(16),
)
def test_refusals(content, cause):
    with pytest.raises(hatchio.FormatError, match=cause) as caught:
        read(content)
    assert caught.value.offset is not None or caught.value.line


def test_references_cannot_multiply_a_small_file():
    callers = {("f", i, "g"): 1 for i in range(3000)}
    with pytest.raises(hatchio.FormatError, match="references repeat"):
        read(marshal.dumps(dict.fromkeys(callers, (1, 1, 0.0, 0.0, callers))))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_folder_gives_the_rows_of_its_files(threads, tmp_path):
    """Plain files go through the engine's batch, and the others between them one by one."""
    rng = random.Random(threads)
    made = [random_stats(rng, rng.choice([4, 12, 300])) for _ in range(60)]
    made[0], made[31] = {}, {("late.py", 1, "f"): (1, 1, 0.5, 0.5, {("gone.py", 1, "g"): 1})}
    for rank, stats in enumerate(made):
        data = marshal.dumps(stats, rng.randrange(5))
        if rank in (7, 8, 40):
            data = gzip.compress(data)
        (tmp_path / f"rank{rank}.pstats").write_bytes(b"{damaged" if rank == 20 else data)
    with pytest.raises(hatchio.FormatError, match="rank20"):
        read(tmp_path, threads=threads)
    profile = read(tmp_path, threads=threads, errors="skip")
    assert len(profile.warnings) == 1 and profile.columns["added"].sum() == 1
    for rank, stats in enumerate(made):
        found = profile[profile.columns["rank"] == rank].stats
        assert found == ({} if rank == 20 else stats)


def test_a_folder_of_dialects_names_each_writer():
    names = ["yappi-py311", "profile-cli-py27", "profile-module-py311", "sampled-py315"]
    profile = read({name: FOLDER / f"{name}.pstats" for name in names})
    assert "yappi, profile, sampler" in repr(profile)
    assert profile.to_pandas().query("source == 'yappi-py311'").calls.sum() == 8
