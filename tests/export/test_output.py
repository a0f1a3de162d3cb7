"""Where output goes, and that other tools take a result as it is."""

import csv
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hatchio
from hatchio.cli import main

from ..support import DATA, as_nobody, example, python, rows, trace_of

LOG = str(example("sim.darshan"))
COMMAND = [sys.executable, "-m", "hatchio"]
PATHS = [LOG, example("work.pstats"), example("nested.dat"), DATA / "regions-v1"]


def test_an_export_to_stdout_is_appended(tmp_path):
    (link := tmp_path / "link.csv").symlink_to("/dev/fd/1")
    (output := tmp_path / "job.out").write_text("earlier\n")
    for name in (link, "-"):
        with output.open("ab") as file:
            subprocess.run([*COMMAND, "export", LOG, "-o", name], stdout=file, cwd=tmp_path)
    lines = output.read_text().splitlines()
    assert lines[0] == "earlier" and len(lines) == 1 + 2 * (1 + 368)
    assert sorted(os.listdir(tmp_path)) == ["job.out", "link.csv"]


@pytest.mark.parametrize(
    ("words", "start"),
    [(["plot"], b"\x89PNG"), (["export", "--format", "parquet"], b"PAR1")],
)
def test_binary_output_through_a_pipe(words, start):
    assert subprocess.check_output([*COMMAND, *words, LOG, "-o", "-"]).startswith(start)


@pytest.mark.parametrize(
    "words", [["info"], ["export", "-o-"], ["export", "-o-", "--format=parquet"], ["plot", "-o-"]]
)
def test_a_closed_pipe_ends_the_command_quietly(words):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *words, LOG], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_name_of_a_folder_is_refused(tmp_path, capsys):
    assert main(["export", LOG, "--format", "csv", "-o", f"{tmp_path}/new/"]) == 1
    assert "Is a directory" in capsys.readouterr().err and os.listdir(tmp_path) == []


def test_a_write_protected_file_is_kept(tmp_path):
    (kept := tmp_path / "kept.csv").write_text("mine")
    kept.chmod(0o444)
    code = """
        try:
            trace.to_csv("kept.csv")
        except PermissionError as error:
            print(error.filename)
    """
    setup = f"trace = hatchio.read_dxt({LOG!r}); trace.to_csv('/dev/null')"
    assert as_nobody(tmp_path, setup, code) == ["kept.csv"] and kept.read_text() == "mine"


def test_csv_reads_back_exactly(tmp_path):
    rng, count = np.random.default_rng(1), 40_000  # several batches
    start = rng.random(count) * 10.0 ** rng.integers(-9, 12, count)
    names = rng.choice(['a,"b"', "line\r\nbreak", "é", "plain"], count)
    given = {"rank": 0, "op": "read", "length": np.arange(count), "start": start, "end": 3.0}
    trace = hatchio.IOTrace.from_pandas(pd.DataFrame(given | {"file": names}))
    trace.to_csv(tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv", converters={"start": float, "end": float})
    assert rows(table, ["length", "start", "file"]) == list(zip(range(count), start, names))
    assert table["end"].dtype == float


def test_csv_keeps_formulas_as_text_and_whole_floats_as_floats(tmp_path):
    trace_of((0, "read", 0, 1, 3.0, 2.0**60), file="=1+1").to_csv(tmp_path / "a.csv")
    [row] = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["file"], row["start"], float(row["end"])) == ("'=1+1", "3.0", 2**60)


def test_names_stay_distinct_text_for_pipit(tmp_path):
    for names in (
        ["1", "01", "'1", "1.0", "1e0"],
        ["1.#IND", "-nan", "#N/A N/A"],
        ["true", "TRUE"],
    ):
        stays = pd.DataFrame({"rank": 0, "name": names, "start": range(len(names))})
        regions = hatchio.RegionTrace.from_pandas(stays.assign(end=stays["start"] + 0.5))
        regions.to_pipit(tmp_path / "a.csv")
        read = pd.read_csv(tmp_path / "a.csv", skipinitialspace=True)["Name"]  # as Pipit reads
        assert read.tolist()[::2] == [f"'{name}" for name in names]


@pytest.mark.parametrize("path", PATHS, ids=os.path.basename)
def test_arrow_shares_the_buffers(path):
    result = hatchio.read(path)
    table = pa.table(result)
    table.validate(full=True)
    assert list(zip(*table.to_pydict().values())) == rows(result)
    for name, column in result.columns.items():
        if name not in result.categories and column.dtype != bool:
            assert table[name].chunk(0).buffers()[1].address == column.ctypes.data


def test_an_arrow_table_outlives_its_result_and_the_edits_of_a_frame():
    trace = trace_of((0, "read", 0, 7, 1.0, 2.0))
    frame, table = trace.to_pandas(), pa.table(trace)
    del trace
    frame.loc[0, "length"] = 9
    assert table["length"].to_pylist() == [7]


def test_polars_and_duckdb_take_a_trace_without_pandas(tmp_path):
    pytest.importorskip("polars"), pytest.importorskip("duckdb")
    code = f"""
        import sys, duckdb, hatchio, polars
        trace = hatchio.read_dxt({LOG!r})
        print(polars.DataFrame(trace)["length"].sum(), len(trace))
        print(*duckdb.sql("select sum(length), count(*) from trace").fetchall()[0])
        print("pandas" in sys.modules)
    """
    totals = f"{hatchio.read_dxt(LOG).columns['length'].sum()} 368"
    assert python(tmp_path, code).stdout.splitlines() == [totals, totals, "False"]
