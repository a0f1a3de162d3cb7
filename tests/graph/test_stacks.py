"""The estimate of a profile's stacks, against what was measured and against true stacks."""

import itertools
import marshal
import random
import tracemalloc
import warnings
from collections import Counter
from functools import partial

import numpy as np
import pytest

import hatchio

from ..programs import by_names, folded, own_and_inclusive, profiled, random_program
from ..support import DATA, quietly, rows, shared, shared_files

PROFILES = shared_files("*/pstats/*", "../faults/profiles/*", "../faults/runs/*/*.pstats")
DECORATED = """
    def logged(function):
        def wrapper(*arguments):
            NOW[0] += spend(1)
            return function(*arguments)
        return wrapper

    @logged
    def query():
        NOW[0] += spend(300)

    @logged
    def render():
        NOW[0] += spend(40)

    def is_even(n):
        NOW[0] += spend(10)
        n and is_odd(n - 1)

    def is_odd(n):
        NOW[0] += spend(10)
        n and is_even(n - 1)

    def load():
        for _ in range(3):
            query()

    def show():
        for _ in range(5):
            render()

    def main():
        load()
        show()
        is_even(5)
"""


def fault(name):
    return quietly(hatchio.read, shared(f"faults/profiles/{name}.pstats")).to_graphframe()


def names(nodes):
    return [node.frame["name"] for node in nodes]


def error_of(true, estimated, total):
    """Over the functions that have 2% of the total or more."""
    large = [function for function, time in true.items() if time >= 0.02 * total]
    differences = sum(abs(estimated[function] - true[function]) for function in large)
    return differences / sum(true[function] for function in large)


def measured(frame, metric):
    """A column by each function's label in folded stacks."""
    table, values = frame.dataframe, Counter()
    for name, file, line, value in zip(
        table["name"], table["file"], table["line"], table[metric].fillna(0)
    ):
        values[f"{name} ({file}:{line})".replace(";", ",")] += value
    return values


def own_times(stacks):
    own = Counter()
    for stack, seconds in stacks.items():
        own[stack[-1]] += seconds
    return own


@pytest.mark.parametrize("path", PROFILES)
def test_every_function_keeps_its_own_time(path, tmp_path):
    profile = quietly(hatchio.read, path)
    frame = profile.to_graphframe()
    stacks = quietly(partial(folded, frame), tmp_path)
    own, expected = own_times(stacks), measured(frame, "time")
    plain = [label for label in expected if label.isprintable()]
    assert [own[key] for key in plain] == pytest.approx([expected[key] for key in plain], abs=2e-9)
    assert stacks.total() == pytest.approx(np.nansum(profile.columns["time"]), abs=1e-6)
    assert all(seconds > 0 for seconds in stacks.values())


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("data/recorded/pstats/large-py311", 0.14),
        ("faults/profiles/sympy-before", 0.08),
        ("data/recorded/pstats/work-py311", 0.08),
        ("faults/profiles/shared-decorator", 0.001),
        ("data/public/pstats/gprof2dot-memtrail", 0.001),
    ],
)
def test_the_error_in_inclusive_time(name, most, tmp_path):
    frame = hatchio.read(shared(f"{name}.pstats")).to_graphframe()
    estimated = own_and_inclusive(folded(frame, tmp_path))[1]
    total = frame.dataframe["time"].sum()
    assert error_of(measured(frame, "time (inc)"), estimated, total) <= most


@pytest.mark.parametrize("cycles", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_random_programs(seed, cycles, tmp_path):
    profile, truth = profiled(random_program(seed, cycles=cycles))
    stacks = by_names(folded(profile.to_graphframe(), tmp_path))
    own, inclusive = own_and_inclusive(stacks)
    true_own, true_inclusive = own_and_inclusive({key: ms / 1e3 for key, ms in truth.items()})
    assert own == pytest.approx(true_own)
    assert error_of(true_inclusive, inclusive, own.total()) < (0.2 if cycles else 1e-3)
    calls = {pair for stack in truth for pair in itertools.pairwise(stack)}
    assert {pair for stack in stacks for pair in itertools.pairwise(stack)} <= calls
    assert {stack[0] for stack in stacks} == {"main"}


@pytest.mark.parametrize("seed", range(15))
def test_random_graphs_whose_figures_do_not_agree(seed, tmp_path):
    rng = random.Random(seed)
    keys = [("a.py", line, f"f{line}") for line in range(rng.randint(1, 30))]

    def figures():
        counts = sorted(rng.choice([0, 1, 2, 1000]) for _ in range(2))
        return (*counts, *(rng.choice([0.0, rng.random(), rng.random() ** 20]) for _ in range(2)))

    def callers():
        some = rng.sample(keys, rng.randint(0, min(4, len(keys))))
        return {key: (nc, cc, *times) for key in some for cc, nc, *times in [figures()]}

    stats = {key: (*figures(), callers()) for key in keys}
    stats[keys[0]] = (1, 1, 1.0, 1.0, callers())
    frame = quietly(hatchio.read, marshal.dumps(stats)).to_graphframe()
    stacks = quietly(partial(folded, frame), tmp_path)
    own = own_times(by_names(stacks))
    assert [own[key[2]] for key in keys] == pytest.approx([stats[key][2] for key in keys], abs=1e-9)
    assert quietly(partial(folded, frame), tmp_path) == stacks
    for name in ("f0", keys[-1][2]):
        assert frame.focus(name).tree() and frame.focus(name, callers=True).tree(depth=3)
        assert names(frame.hot_path(start=name))[0] == name


@pytest.mark.parametrize("time", [float("nan"), float("inf"), 1e300, 1e-320])
def test_a_time_that_no_clock_gives_counts_as_none(time, tmp_path):
    top, odd = ("a.py", 1, "main"), ("a.py", 2, "odd")
    stats = {top: (1, 1, 1.0, 1.0, {}), odd: (1, 1, time, time, {top: (1, 1, time, time)})}
    frame = quietly(hatchio.read, marshal.dumps(stats)).to_graphframe()
    assert quietly(partial(folded, frame), tmp_path).total() == pytest.approx(1)


def test_the_true_stacks_of_decorators_and_recursion(tmp_path):
    profile, truth = profiled(DECORATED)
    stacks = by_names(folded(profile.to_graphframe(), tmp_path))
    for stack, milliseconds in truth.items():
        if "is_even" not in stack:
            assert stacks[stack] == pytest.approx(milliseconds / 1e3, rel=1e-3)
    assert {stack for stack, time in stacks.items() if time > 1e-6} == set(truth)
    misplaced = sum(abs(stacks[stack] - truth[stack] / 1e3) for stack in truth) / 2
    assert misplaced < 0.02 * stacks.total()
    assert names(profile.to_graphframe().hot_path()) == ["main", "load", "wrapper", "query"]


def widths(ax):
    """The seconds that the boxes of each label have beyond those under them."""
    boxes = ax.collections[0]
    rows_shown = boxes.on_display()[0]
    corners = np.array([path.vertices[:4] for path in boxes.get_paths()])
    left, right = corners[:, :, 0].min(axis=1), corners[:, :, 0].max(axis=1)
    depth, middle, own = corners[:, :, 1].mean(axis=1).round(), (left + right) / 2, Counter()
    for i, row in enumerate(rows_shown):
        under = (depth == depth[i] + 1) & (middle > left[i]) & (middle < right[i])
        label = boxes.describe(row).rpartition(": ")[0]
        own[label] += right[i] - left[i] - (right - left)[under].sum()
    return own


def test_a_shared_decorator():
    frame = fault("shared-decorator")
    assert widths(frame.plot())["time.sleep"] == pytest.approx(0.300, abs=1e-3)
    path = ["main", "wrapper", "handle", "wrapper", "view", "wrapper", "query"]
    assert names(frame.hot_path(start="main")) == [*path, "<built-in method time.sleep>"]


def test_a_function_that_is_scattered_over_imports():
    frame = fault("sympy-before")
    assert widths(frame.plot())["compile"] == pytest.approx(6.89, rel=0.01)
    ways = frame.focus("builtins.compile", callers=True)
    assert names(ways.hot_path())[1:4] == [
        "_call_with_frames_removed",
        "source_to_code",
        "get_code",
    ]


@pytest.mark.parametrize(
    "name",
    [
        "faults/profiles/thread-pool-py312",
        "faults/profiles/zeroed-edges",
        "data/recorded/pstats/threads-py313",
    ],
)
def test_threads_are_as_wide_as_the_total_and_say_so(name, tmp_path):
    profile = quietly(hatchio.read, shared(f"{name}.pstats"))
    frame = profile.to_graphframe()
    ax = frame.plot()
    assert ax.get_xlim() == pytest.approx((0, profile.columns["time"].sum()), rel=1e-3)
    for text in (ax.get_xlabel(), frame.tree(), repr(frame.hot_path()), frame.to_dot()):
        assert "edges are unreliable" in text
    with pytest.warns(hatchio.DataWarning, match="edges are unreliable"):
        frame.to_folded(tmp_path / "stacks")


def test_edges_of_zeros_still_make_a_path():
    assert names(fault("zeroed-edges").hot_path()) == ["main", "step", "frame", "draw", "paint"]


def test_only_blank_edges_are_blamed_on_threads_alone():
    sound, counted_twice = (
        quietly(hatchio.read, DATA / f"pstats/{name}-py311.pstats").to_graphframe()
        for name in ("rank0", "pyinstrument")
    )
    assert "unreliable" not in repr(sound.hot_path())
    assert "recursion that is counted twice" in repr(counted_twice.hot_path())


WRAPPED = """
    def leaf(milliseconds):
        NOW[0] += spend(milliseconds)

    def wrapper():
        leaf(500)

    def heavy():
        wrapper()

    def light():
        leaf(20)

    def main():
        heavy()
        light()
"""


def test_a_filter_bridges_with_the_time_that_passed(tmp_path):
    kept = profiled(WRAPPED)[0].to_graphframe().filter("name != 'wrapper'")
    assert by_names(folded(kept, tmp_path)) == pytest.approx(
        {("main", "heavy", "leaf"): 0.5, ("main", "light", "leaf"): 0.02}
    )
    assert [line[23:] for line in kept.tree().splitlines()[2:]] == [
        "├─ heavy  app/job.py:8",
        "│  └─ leaf  app/job.py:2  (indirect)",
        "└─ light  app/job.py:11",
        "   └─ leaf  app/job.py:2  ⇢ shared, 20 ms from here",
    ]
    [leaf] = [node for node in kept.hot_path() if node.frame["name"] == "leaf"]
    assert sorted(names(leaf.parents)) == ["heavy", "light"]


def test_a_filter_keeps_the_width_and_invents_no_call():
    frame = fault("sympy-before")
    in_job = frame.dataframe["file"].str.endswith("job.py")
    with_pandas = frame.filter(in_job | frame.dataframe["file"].str.contains("pandas"))
    assert with_pandas.plot().get_xlim() == pytest.approx((0, 18.5), abs=0.01)
    [script] = frame.filter(in_job).graph.roots
    assert (script.frame["name"], script.parents) == ("<module>", [])


@pytest.mark.capped
def test_thousands_of_callers_and_callees_of_one_function(tmp_path):
    hub, top = ("a.py", 1, "hub"), ("a.py", 2, "main")
    above, below = ([("a.py", 3, f"{side}{i}") for i in range(4900)] for side in "ab")
    stats = {top: (1, 1, 0.0, 4900.0, {})}
    stats |= {key: (1, 1, 0.0, 1.0, {top: (1, 1, 0.0, 1.0)}) for key in above}
    stats[hub] = (4900, 4900, 0.0, 4900.0, dict.fromkeys(above, (1, 1, 0.0, 1.0)))
    stats |= {key: (2, 2, 1.0, 1.0, {hub: (2, 2, 1.0, 1.0)}) for key in below}
    frame = quietly(hatchio.read, marshal.dumps(stats)).to_graphframe()
    assert len(folded(frame, tmp_path)) < 200_000
    tracemalloc.start()
    ax, without_hub = frame.plot(), frame.filter("name != 'hub'")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 << 20 and ax.get_xlim() == pytest.approx((0, 4900))
    assert names(without_hub.graph.roots) == ["main"]


def test_folded_names_and_units(tmp_path):
    stats = {("/a;b/x.py", 3, "f;\n"): (1, 1, 0.25, 0.25, {})}
    quietly(hatchio.read, marshal.dumps(stats)).to_graphframe().to_folded(tmp_path / "f")
    assert (tmp_path / "f").read_text() == "f,\\n (/a,b/x.py:3) 250000000\n"
    trace = hatchio.read_dxt(hatchio.examples.path("sim.darshan"))
    expected = Counter()
    for module, rank, length in rows(trace, ["module", "rank", "length"]):
        expected[module] += length * (rank == 1)
    found = Counter()
    with warnings.catch_warnings(action="error"):
        stacks = folded(trace.to_graphframe(), tmp_path, metric="bytes", rank=1)
    for stack, value in stacks.items():
        found[stack[0]] += round(value * 1e9)
    assert found == expected
