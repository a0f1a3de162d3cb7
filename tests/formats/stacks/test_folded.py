"""Folded stacks as an input, and the way there and back."""

import gzip
import io
import marshal
import pickle
from pathlib import Path

import pytest
from pytest import approx

import hatchio
from hatchio.cli import main

DATA = Path(__file__).parents[2] / "data" / "folded"
TEXT = b"main (a.py:1);solve (a.py:5) 300\nmain (a.py:2) 100\nmain (a.py:3);save (b.py:9) 600\n"
COUNTS = {"solve": 300, "main": 100, "save": 600}
COMMAND = b'process 7:"python -c \nx = "a";y = 2\n\n# z\nf()";'


def read(text, **options):
    return hatchio.read(io.BytesIO(text), **options)


def counts(stacks):
    return stacks.totals()["count"].to_dict()


def paths(frame, metric):
    """The metric by the names and files on the way from a root, summed over the ranks."""
    sums, table = {}, frame.dataframe
    for node, value in zip(table.index.get_level_values("node"), table[metric]):
        path = []
        while node:
            path.append((node.frame["name"], node.frame["file"]))
            node = node.parents[0] if node.parents else None
        sums[tuple(path)] = sums.get(tuple(path), 0) + value
    return {path: value for path, value in sums.items() if value}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "py-spy.txt",
            [
                (15, "w 1", 5, "spin", "p.py", 4),
                (15, "MainThread", 6, "spin", "p.py", 4),
                (16, "MainThread", 7, "spin", "p.py", 0),
                (15, "thread 0x7F1", 1, "(no frame)", "", 0),
                (0, "(any thread)", 24, "<module>", r"C:\Program Files (x86)\p.py", 6),
                (0, "(any thread)", 13, "(no frame)", "", 0),
            ],
        ),
        (
            "python.txt",
            [(0, "thread 41", 30, "Grid.solve", "p.py", 4), (0, "thread 42", 2, "<GC>", "", 0)],
        ),
        (
            "perf.txt",
            [
                (0, "(any thread)", 1001001, "page_fault_[k]", "", 0),
                (7, "thread 8", 2002002, "solve", "/src/p.py", 0),
                (0, "(any thread)", 3, "[unknown]", "", 0),
            ],
        ),
    ],
)
def test_each_writers_form(name, expected):
    table = hatchio.read(DATA / name).to_pandas()
    assert list(table) == ["rank", "pid", "thread", "count", "function", "file", "line"]
    assert list(table.drop(columns="rank").itertuples(index=False, name=None)) == expected


def test_counts_are_seconds_only_with_a_period():
    plain, timed = read(TEXT), read(TEXT, period=0.01)
    assert list(plain.totals()) == plain.to_graphframe().exc_metrics == ["count"]
    assert "period=" in repr(plain) and "period=" not in repr(timed)
    assert timed.totals()["time"].to_dict() == approx({"solve": 3, "main": 1, "save": 6})
    assert counts(pickle.loads(pickle.dumps(plain))) == COUNTS
    with pytest.raises(ValueError, match="positive"):
        read(TEXT, period=0)
    with pytest.raises(ValueError, match="their own times"):
        hatchio.read_stacks(hatchio.examples.path("solver"), period=1)


def test_there_is_no_time_axis():
    stacks = read(TEXT, period=1)
    assert stacks.plot().collections
    for view in (stacks.select, stacks.plot, stacks.totals):
        with pytest.raises(ValueError, match="no time axis"):
            view(time=(0, 1))
    with pytest.raises(ValueError, match="no time axis"):
        hatchio.timeline(stacks)


def test_there_and_back(tmp_path):
    frame = hatchio.read_stacks(hatchio.examples.path("solver")).to_graphframe()
    frame.to_folded(tmp_path / "f")
    back = hatchio.read(tmp_path / "f", period=1e-9).to_graphframe()
    assert paths(back, "time") == approx(paths(frame, "time"), abs=1e-8)


@pytest.mark.parametrize(
    "text",
    [
        gzip.compress(TEXT),
        b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
        b"# by hand\n\n" + TEXT,
        TEXT.replace(b"\n", b"\n\n"),
        b"main 100\nmain; solve 300\nmain; save 600\n",
        b"".join(COMMAND + line for line in TEXT.splitlines(keepends=True)),
    ],
    ids=["gzip", "windows", "comment", "blank lines", "hatchet", "command"],
)
def test_other_spellings(text):
    assert counts(read(text)) == COUNTS


@pytest.mark.parametrize("banner", [b"Loading modules\n", b"Started on Dec 31 2026\n"])
def test_a_banner_is_passed_over(banner):
    with pytest.warns(hatchio.DataWarning, match="passed over"):
        assert counts(read(banner + TEXT)) == COUNTS


def test_what_may_be_a_footer_is_named_and_a_frame_with_spaces_is_not():
    with pytest.warns(hatchio.DataWarning, match="line 2 counts as a stack, but may be other"):
        assert len(read(b"main;a 5\nJob exit code 137\nmain;b 7\n")) == 3
    with pytest.warns(hatchio.DataWarning, match="may be other output"):
        assert counts(read(b"main;read it 5\nsave it all 7\n")) == {"read it": 5, "save it all": 7}
    assert len(read(b"main;a 5\nsave it all 7\nsave it all;b 1\n1: load;c 2\n")) == 4
    assert len(read(b"save it all 7\nsave it all;b 1\n")) == 2


@pytest.mark.parametrize("prefix", [b"0: ", b"[0] "])
def test_a_launchers_prefix_is_refused(prefix):
    with pytest.raises(hatchio.FormatError, match=r"line 1.*launcher's prefix"):
        read(b"".join(prefix + line for line in TEXT.splitlines(keepends=True)))


def test_a_command_of_several_lines():
    assert read(COMMAND * 2 + b"f (a.py:1) 3\n").to_pandas()["pid"].tolist() == [7]
    with pytest.raises(hatchio.FormatError, match="line 4"):
        read(TEXT + COMMAND[:15] + b"\n" + COMMAND + TEXT)
    with pytest.warns(hatchio.DataWarning, match="cut off in line 4"):
        assert counts(read(TEXT + COMMAND[:30])) == COUNTS


@pytest.mark.parametrize("line", [b"main;solve", b"main;solve nan", b"srun: error on node 7"])
def test_a_bad_line(line):
    text = TEXT + line + b"\n" + TEXT
    with pytest.raises(hatchio.FormatError) as caught:
        read(text)
    assert caught.value.line == 4
    with pytest.warns(hatchio.DataWarning, match="line 4 was skipped"):
        assert sum(counts(read(text, errors="skip")).values()) == 2000


@pytest.mark.parametrize(("cut", "total"), [(2, 460), (9, 400)])
def test_a_cut_is_told(cut, total):
    with pytest.warns(hatchio.DataWarning, match="cut off"):
        assert sum(counts(read(TEXT[:-cut])).values()) == total


@pytest.mark.parametrize(
    "line",
    [b"step 1", b"done; next is 2", b"2026-01-01 12:00;INFO;step 3", b"a;b;4", b"x=1;y=2; z 5;"],
)
def test_other_text_is_not_taken(line):
    with pytest.raises(hatchio.FormatError, match="this is no"):
        read((line + b"\n") * 5)


def test_ranks_and_runs(tmp_path):
    (tmp_path / "rank3.txt").write_bytes(TEXT)
    (tmp_path / "rank5.txt").write_bytes(b"other;save (b.py:9) 7\n")
    (tmp_path / "notes.txt").write_bytes(b"Two ranks.\n")
    assert hatchio.read(tmp_path).totals("rank")["count"].to_dict() == {3: 1000, 5: 7}
    runs = hatchio.read({"a": tmp_path, "b": tmp_path / "rank5.txt"})
    assert counts(runs)["a", "save"] == 607 and counts(runs)["b", "save"] == 7
    assert counts(hatchio.read(tmp_path, runs=True))["rank5.txt", "save"] == 7
    (tmp_path / "rank5.txt").rename(tmp_path / "second.txt")
    (tmp_path / "flat.txt").write_bytes(b"main 5\n")
    with pytest.warns(hatchio.DataWarning, match=r"flat\.txt: left out"):
        by_file = hatchio.read_stacks(tmp_path).totals("source")["count"].to_dict()
    assert by_file == {f"{tmp_path}/rank3.txt": 1000, f"{tmp_path}/second.txt": 7}


@pytest.mark.parametrize(
    ("options", "says"), [([], "total count 1,000 to 500"), (["--period", "0.01"], "total time 10")]
)
def test_diff(options, says, tmp_path, capsys):
    (tmp_path / "a").write_bytes(TEXT)
    (tmp_path / "b").write_bytes(TEXT.replace(b"600", b"100"))
    main(["diff", str(tmp_path / "a"), str(tmp_path / "b"), *options])
    assert capsys.readouterr().out.startswith(f"Faster: {says}")


def test_the_page_shows_counts_as_counts(tmp_path):
    (tmp_path / "a").write_bytes(TEXT)
    main(["report", str(tmp_path / "a"), "-o", str(tmp_path / "a.html")])
    assert "a count of 600 of its own" in (tmp_path / "a.html").read_text()


def test_a_long_chain_is_shortened(tmp_path):
    calls, stats = 10_000, {}
    for i in range(calls):
        figures = (1, 1, 1.0, float(calls - i))
        stats["a.py", i, "f"] = (*figures, {("a.py", i - 1, "f"): figures} if i else {})
    data = marshal.dumps(stats)
    with pytest.warns(hatchio.DataWarning, match="for their middle"):
        read(data).to_graphframe().to_folded(tmp_path / "f")
    lines = (tmp_path / "f").read_bytes().splitlines()
    assert sum(map(len, lines)) < 64 * len(data)
    assert lines[-1].startswith(b"f (a.py:0);") and lines[-1].endswith(b":9999) 1000000000")
    assert sum(int(line.rpartition(b" ")[2]) for line in lines) == calls * 10**9
