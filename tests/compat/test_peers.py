"""The readers and drop-ins against the programs that they replace."""

import ast
import io
import json
import pickle
import subprocess
import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest

import hatchio
from hatchio.compat import dxt_analyzer, pydarshan
from hatchio.compat.mprof import read_mprofile_file

from ..support import DATA, example, expected, python, quietly, rows, shared, shared_files

# PyDarshan 3.5 does not know the newest modules, and its library can abort, so it runs apart.
_PYDARSHAN = """
import gc, pickle, sys, darshan
gc.disable()
for path in sys.argv[1:]:
    report = darshan.DarshanReport(path, read_all=False)
    rows = []
    for module in sorted({"DXT_POSIX", "DXT_MPIIO"} & set(report.modules), reverse=True):
        report.mod_read_all_dxt_records(module)
        for record in report.records[module]:
            for op in ("write", "read"):
                name = report.name_records[record["id"]]
                head = [module[4:], op, record["rank"], name, record["hostname"]]
                rows += [(*head, *segment.values()) for segment in record[op + "_segments"]]
    pickle.dump(rows, sys.stdout.buffer)
"""


def test_every_request_equals_pydarshans():
    pytest.importorskip("darshan")
    names = {
        row["log"]
        for row in expected("darshan")
        if "dev" not in row["log"] and "bzip2" not in row["log"]
    }
    paths = [path for path in sorted(shared("data").glob("*/darshan/*")) if path.name in names]
    output = subprocess.run(
        [sys.executable, "-c", _PYDARSHAN, *paths], check=True, stdout=subprocess.PIPE
    ).stdout
    stream = io.BytesIO(output)
    assert len(paths) > 20
    for path in paths:
        trace, theirs = quietly(hatchio.read_dxt, path), pickle.load(stream)
        if trace.job.version == "3.10":  # those logs never set the offset of an MPI-IO call
            theirs = [(*row[:5], -1, *row[6:]) if row[0] == "MPIIO" else row for row in theirs]
        names = ["module", "op", "rank", "file", "host", "offset", "length", "start", "end"]
        assert rows(trace, names) == theirs


@pytest.mark.parametrize(
    "path",
    [example("sim.darshan"), DATA / "darshan/mixed-3.5.0.darshan"],
    ids=lambda path: path.name,
)
def test_create_dxttimeline(path):
    darshan = pytest.importorskip("darshan")
    from darshan.experimental.aggregators.create_dxttimeline import create_dxttimeline

    report = darshan.DarshanReport(str(path), read_all=False)
    theirs = create_dxttimeline(report, mode="return")
    for item, group in zip(theirs["items"], theirs["groups"]):
        module, file_id, _ = item["id"].split(":")
        item["filename"] = report.name_records[int(file_id)]
        group["content"] = f"[{module}] {item['filename'][-84:]}"
    assert (
        repr(pydarshan.create_dxttimeline(report, mode="return")) == repr(theirs)
        and "timeline" not in report.summary
    )
    assert pydarshan.create_dxttimeline(report) is report.summary["timeline"]
    by_file = pydarshan.create_dxttimeline(path, "filename")
    assert len(by_file["groups"]) == len(
        {item["id"].rpartition(":")[0] for item in theirs["items"]}
    )
    assert {item["group"] for item in by_file["items"]} == {
        group["id"] for group in by_file["groups"]
    }


def test_install_into_pydarshan(tmp_path):
    pytest.importorskip("darshan")
    code = """
        import darshan, hatchio.compat.pydarshan
        hatchio.compat.pydarshan.install()
        darshan.enable_experimental()
        report = darshan.DarshanReport(str(hatchio.examples.path("sim.darshan")))
        print(report.create_dxttimeline()["items"][0]["filename"])
    """
    assert python(tmp_path, code).stdout.startswith("/scratch/")


@pytest.mark.parametrize("path", shared_files("*/mprofile/*", "*/one-run/*.dat"))
def test_read_mprofile_file(path):
    mprof = pytest.importorskip("mprof")
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", hatchio.DataWarning if "torn" in path.name else ResourceWarning
        )
        ours = read_mprofile_file(path)
        try:
            assert repr(ours) == repr(mprof.read_mprofile_file(path))
        except ValueError:
            [totals] = [row for row in expected("mprofile") if row["name"].endswith(path.name)]
            assert totals["read_mprofile_file"] != "ok" and len(ours["mem_usage"]) == int(
                totals["mem"]
            )
            assert sum(map(len, ours["func_timestamp"].values())) == int(totals["func"])


def test_the_real_mprof_plot_with_the_function_swapped(tmp_path):
    pytest.importorskip("mprof")
    code = f"""
        import sys, matplotlib.pyplot, mprof, hatchio.compat.mprof
        def plot(path, picture):
            sys.argv = ["mprof", "plot", path, "-o", picture, "--backend", "agg"]
            mprof.main()
            matplotlib.pyplot.close("all")
        plot({str(example("nested.dat"))!r}, "theirs.png")
        hatchio.compat.mprof.install()
        plot({str(example("nested.dat"))!r}, "ours.png")
        plot({str(DATA / "mprofile/names_with_spaces.dat")!r}, "unreadable before.png")
    """
    python(tmp_path, code)
    assert np.array_equal(plt.imread(tmp_path / "ours.png"), plt.imread(tmp_path / "theirs.png"))
    assert (tmp_path / "unreadable before.png").exists()


def test_thicket_takes_several():
    thicket = pytest.importorskip("thicket")
    paths = [str(DATA / f"pstats/rank{rank}-py311.pstats") for rank in range(3)]
    profiles = list(map(hatchio.read, paths))
    parts = [
        thicket.Thicket.thicketize_graphframe(each.to_graphframe().to_hatchet(), path)
        for each, path in zip(profiles, paths)
    ]
    together = thicket.Thicket.concat_thickets(parts, disable_tqdm=True)
    assert len(together.metadata) == 3 and len(together.graph) == 12
    assert together.dataframe["time"].sum() == pytest.approx(
        sum(each.columns["time"].sum() for each in profiles)
    )


def original_functions():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(shared("reference/dxt_analyzer.py").read_text())
    last = max(i for i, node in enumerate(tree.body) if isinstance(node, ast.FunctionDef))
    names = {}
    exec(compile(ast.Module(tree.body[: last + 1], []), "dxt_analyzer.py", "exec"), names)
    return names


def parsed(parse, path):
    name, files, results = "", {}, []
    with open(path, errors="backslashreplace") as file:
        for line in file:
            name, data, flag = parse(line, name, files)
            results.append((name, data, flag))
    return results, files


@pytest.mark.parametrize(
    "name",
    [
        "mpi-io-test-x86_64-3.1.3.by-3.1.8.txt",
        "ior_hdf5_example-relabelled.by-3.1.8.txt",
        "mpi-io-test-ppc64-3.1.6.by-3.1.8.txt",
    ],
)
def test_dxt_analyzers_functions_where_it_reads_rightly(name):
    original, path = original_functions(), shared(f"data/public/dxt-text/{name}")
    results, files = parsed(original["parse_dxt_log_line"], path)
    assert parsed(dxt_analyzer.parse_dxt_log_line, path) == (results, files)
    logdata = [(file, data) for file, data, flag in results if flag == 1]
    assert repr(dxt_analyzer.read_logdata(path)) == repr(logdata)
    for module in ("POSIX", "MPIIO"):
        for action in ("READ", "WRITE"):
            for function, arguments in (
                ("get_verts_all", (module, action)),
                ("get_verts_file", (module, logdata[0][0], action)),
            ):
                assert np.array_equal(
                    getattr(dxt_analyzer, function)(logdata, *arguments),
                    original[function](logdata, *arguments),
                )


@pytest.mark.parametrize("name", ["edge-dev", "mixed-dev"])
def test_the_line_parser_is_right_where_the_original_is_not(name):
    results, _ = parsed(dxt_analyzer.parse_dxt_log_line, DATA / f"dxt-text/{name}.by-dev.txt")
    logdata = quietly(dxt_analyzer.read_logdata, DATA / f"darshan/{name}.darshan")
    rounded = [
        (kind, (*row[:2], round(row[2], 4), round(row[3], 4), *row[4:]))
        for _, (kind, row) in logdata
    ]
    assert [data for _, data, flag in results if flag == 1] == rounded


@pytest.mark.parametrize("flags", [[], ["--read"]])
def test_dxt_analyzer_draws_the_same_picture(flags, tmp_path):
    """The original saves only PDF, so its window is saved in its place."""
    text = str(shared("data/public/dxt-text/ior_hdf5_example-relabelled.by-3.1.8.txt"))
    code = f"""
        import runpy, sys, matplotlib.pyplot as plt
        plt.show = lambda: plt.savefig("theirs.png")
        sys.argv = ["", "-i", {text!r}, "--show", *{flags}]
        runpy.run_path({str(shared("reference/dxt_analyzer.py"))!r})
    """
    python(tmp_path, code)
    assert dxt_analyzer.main(["-i", text, "-o", str(tmp_path / "ours.png"), *flags]) == 0
    assert np.array_equal(plt.imread(tmp_path / "ours.png"), plt.imread(tmp_path / "theirs.png"))


def test_viztracers_reader_nests_the_chrome_trace(tmp_path):
    functree = pytest.importorskip("viztracer.functree")
    hatchio.read(DATA / "regions-v1").to_chrome_trace(tmp_path / "trace.json")
    trees = {}
    for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]:
        if event["ph"] == "X":
            trees.setdefault(event["tid"], functree.FuncTree()).add_event(event)
    found = [
        [(node.fullname, len(node.children)) for node in tree.root.children]
        for tree in trees.values()
    ]
    assert found == [[("outer", 3), ("last", 0)], [("in a thread", 0)]]
