"""hatchio diff, on recorded runs and on built logs and profiles whose changes are known."""

import cProfile
import itertools
import json
import marshal
import re
import shutil

import pytest

import hatchio
from hatchio.cli import main

from ..counted_jobs import KIB, MIB, in_a_row, log_bytes, lustre, mpiio, posix
from ..support import DATA, example, python
from ..writers import Record, dxt_text

SAME, SLOW, FAILED = (sorted(DATA.glob(f"run-reruns/{n}/*")) for n in ("same", "slow", "failed"))
pytestmark = pytest.mark.filterwarnings("always::hatchio.DataWarning")


@pytest.fixture
def diff(capsys, tmp_path):
    """Gives the lines that the command prints. Bytes stand for a file that holds them."""

    def diff(*words, status=0):
        words = list(words)
        for i, word in enumerate(words):
            if isinstance(word, bytes):
                words[i] = tmp_path / str(i)
                words[i].write_bytes(word)
        try:
            ended = main(["diff", *map(str, words)])
        except SystemExit as stop:
            ended = stop.code
        assert ended == status
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return diff


def job(run_time=10, folder="/out"):
    records = [posix(f"{folder}/f{r}", r, in_a_row("write", 4 * MIB, 20)) for r in range(8)]
    return log_bytes({"POSIX": records}, run_time=run_time)


def test_a_slowdown_of_30_percent_fails_a_gate_of_15(diff):
    lines = diff(*SAME, "--to", *SLOW, "--fail-above", 15, status=3)
    assert lines[0] == "Slower: wall time 1 s to 1.3 s (+30%)"
    assert lines[-1] == "The gate of 15% on wall time and peak memory fails."
    diff(SAME[0], SLOW[0], "--fail-above", 15, status=3)
    diff(*SAME, "--to", *SLOW, "--fail-above", 40)
    assert diff(*SLOW, "--to", *SAME, "--fail-above", 15)[0].startswith("Faster")


def test_reruns_pass_the_gate(diff):
    for pair in itertools.permutations(SAME, 2):
        lines = diff(*pair, "--fail-above", 15)
        assert lines[0].startswith("No clear change") and "spread is unknown" in lines[-3]
    assert "unknown" not in " ".join(diff(*SAME[:2], "--to", *SAME[2:], "--fail-above", 15))


def test_a_librarys_time_goes_to_its_caller_in_a_moved_copy(diff):
    found = json.loads(" ".join(diff(*SAME, "--to", *SLOW, "--json", "--fail-above", 15, status=3)))
    assert (found["verdict"], found["passed"]) == ("slower", False)
    solve, load = found["tables"]["time in your functions"]
    assert (solve["name"], solve["is_noise"]) == ("solve (app.py)", False)
    assert solve["percent"] == pytest.approx(50, abs=3)
    assert (load["name"], load["is_noise"]) == ("load (app.py)", True)


def edited(tmp_path, name, change):
    path = shutil.copytree(SAME[0], tmp_path / "edited") / name
    path.write_text(change(path.read_text()))
    return path.parent


def test_a_run_that_failed_or_was_killed_is_not_faster(diff, tmp_path):
    unended = {"ended": None, "status": None}
    killed = edited(tmp_path, "rank0.json", lambda text: json.dumps(json.loads(text) | unended))
    for run, why in ((FAILED[0], "ended with exit status 1"), (killed, "was killed")):
        verdict = diff(*SAME, "--to", SAME[0], run, "--fail-above", 15, status=3)[0]
        assert verdict.startswith("Not comparable") and why in verdict


def test_the_gate_watches_memory(diff, tmp_path):
    grown = edited(tmp_path, "rank0.dat", lambda text: text.replace("MEM ", "MEM 1"))
    assert "; peak memory" in diff(SAME[0], grown, "--fail-above", 15, status=3)[0]


def test_a_change_within_the_spread_or_the_clock_is_noise(diff):
    spread = diff(job(10), job(20), "--to", job(18), job(20), "--fail-above", 15)
    assert spread[0] == "No clear change: run time 15 s to 19 s (+27%, noise)"
    diff(job(15), job(15), "--to", job(18), job(20), "--fail-above", 15, status=3)
    head, _, rest = example("mixed.txt").read_bytes().partition(b"# run time: ")
    texts = [b"%s# run time: %d\n%s" % (head, n, rest.partition(b"\n")[2]) for n in (2, 3, 5)]
    assert diff(*texts[:2])[0].endswith("2 s to 3 s (+50%, noise)")
    assert diff(*texts[::2])[0].startswith("Slower")


def test_a_renamed_folder_changes_nothing(diff):
    assert diff(job(), job(folder="/elsewhere")) == diff(job(), job())


def test_the_measures_and_findings_of_logs(diff):
    def log(size, count, way, stripes, **more):
        made = in_a_row("write", size, count)  # of 10 ms each
        modules = {"POSIX": [posix("/f", 0, made, **more)], "MPIIO": [mpiio("/f", 0, made, way)]}
        return log_bytes(modules | {"LUSTRE": [lustre("/f", stripes)]})

    lines = diff(log(4 * KIB, 512, "INDEP", 1, SEEKS=512, OPENS=4), log(MIB, 2, "COLL", 4))
    assert {
        "I/O time 5.12 s 20 ms -99.6%",
        "bandwidth 400 KiB/s 100 MiB/s +25,500%",
        "bytes written 2 MiB 2 MiB same",
        "stripes of a file 1 4 +300%",
        "POSIX writes 512 2 -99.6%",
        "POSIX mean write 4 KiB 1 MiB +25,500%",
        "POSIX seeks 512 0 gone",
        "POSIX opens 4 1 -75%",
        "MPI-IO collective share 0% 100% new",
    } <= set(lines)
    assert any(line.startswith("findings that went") for line in lines)
    assert not any(line.startswith("findings that came") for line in lines)


def profile(file, sorting):
    """``main`` takes 1 s itself, and calls a library that calls a built-in."""
    own, library = (file, 1, "main"), ("/x/site-packages/lib.py", 1, "order")
    inner = (1, 1, sorting, sorting)
    return marshal.dumps(
        {
            own: (1, 1, 1.0, 1.0 + sorting, {}),
            library: (1, 1, 0.0, sorting, {own: (1, 1, 0.0, sorting)}),
            ("~", 0, "<built-in method builtins.sorted>"): (*inner, {library: inner}),
        }
    )


def test_profiles_of_a_renamed_program(diff):
    lines = diff(profile("/a/old.py", 1.0), profile("/b/new.py", 2.0))
    assert lines[0] == "Slower: total time 2 s to 3 s (+50%)"
    assert "main (old.py) 2 s 3 s +50%" in lines
    same = profile("/a/old.py", 1.0)
    assert not any("minus" in line for line in diff(same, same))
    assert any("minus" in line for line in diff(same, same, "--threshold", 0.01))


def test_an_empty_profile_is_not_faster(diff):
    empty = DATA / "pstats/empty-py311.pstats"
    verdict = diff(profile("a.py", 1.0), empty, "--fail-above", 15, status=3)[0]
    assert verdict.startswith("Not comparable")


def test_a_profile_is_compared_with_samples(diff):
    lines = diff(profile("a.py", 1.0), SAME[0] / "rank0.samples")
    assert lines[0].startswith("Faster: total time 2 s to") and lines[0].endswith("(-50%)")


def test_two_cells_match(diff, tmp_path):
    paths = [tmp_path / "2.pstats", tmp_path / "3.pstats"]
    for number, path in enumerate(paths, 2):
        code = compile("def f(): pass\nf()", f"/tmp/ipykernel/{number}.py", "exec")
        with cProfile.Profile() as profiler:
            exec(code.replace(co_name=f"In[{number}]"), {})
        profiler.dump_stats(path)
    before, after = (hatchio.read_pstats(path).to_graphframe() for path in paths)
    assert set((after - before).dataframe["found in"]) == {"both"}


@pytest.mark.parametrize("inputs", [SAME[:1], SAME[:3]])
def test_the_sides_must_be_clear(diff, inputs):
    assert diff(*inputs, status=1) == []


def test_neither_matplotlib_nor_jinja_is_loaded(tmp_path):
    words = ["diff", str(example("run")), str(example("solver"))]
    code = f"import sys, hatchio.cli; assert hatchio.cli.main({words}) == 0\n"
    python(tmp_path, code + "assert not {'matplotlib', 'jinja2'} & set(sys.modules)")


def folded(*counts):
    return [b"main;a.py:f %d\nmain;a.py:g 1\nmain;a.py:h 1\n" % (1000 * n) for n in counts]


def test_one_erratic_run_does_not_hide_that_all_are_slower(diff):
    before = folded(100, 101, 102)
    assert diff(*before, "--to", *folded(140, 200, 260), "--fail-above", 15, status=3)
    assert diff(*before, "--to", *folded(101, 140, 260))[0].startswith("No clear change")


def test_io_time_decides_where_whole_seconds_cannot(diff):
    quick, slow = (
        dxt_text([Record("POSIX", 1, b"/f", 0, b"host", [(0, MIB, 0.0, took, None)], [])])
        for took in (0.03, 0.9)
    )
    short = [re.sub(rb"(# run time:) .*", rb"\1 1.0000", text) for text in (quick, slow)]
    assert diff(*short, "--fail-above", 15, status=3)[0].startswith("Slower: I/O time")
    long = [re.sub(rb"(# run time:) .*", rb"\1 900.0000", text) for text in (quick, slow)]
    assert diff(*long, "--fail-above", 15)[0].startswith("No clear change: run time")


def test_counters_are_not_compared_with_a_trace(diff):
    counted = DATA / "parser-text/mixed-3.5.0-pfl.by-3.5.0.txt.gz"
    assert diff(counted, example("mixed.txt"))[0].startswith("Not comparable: counters and a trace")


def test_the_memory_and_the_cpu_time_of_commands_count(diff, tmp_path):
    usage = {"cpu": 1.0, "peak": 16, "children_cpu": 8.0, "children_peak": 400}
    grown = edited(
        tmp_path, "rank0.json", lambda text: json.dumps(json.loads(text) | {"usage": usage})
    )
    lines = diff(SAME[0], grown, "--fail-above", 15, status=3)
    assert "to 400 MiB" in lines[0]
    assert any(line.startswith("CPU time") and " 9 s " in line for line in lines)


def test_the_io_time_of_a_trace_is_that_of_the_layer_that_was_waited_in(diff):
    def text(in_mpiio):
        layers = {"POSIX": 0.1, "MPIIO": in_mpiio}.items()
        return dxt_text(
            [Record(m, 1, b"/f", 0, b"h", [(0, MIB, 0.0, t, None)], []) for m, t in layers]
        )

    assert "I/O time 2 s to 500 ms" in diff(text(2.0), text(0.5))[0]
