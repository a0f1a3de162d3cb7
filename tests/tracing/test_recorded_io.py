"""What a real Darshan recorded of a program that can mislead it."""

import pytest

import hatchio

from ..support import ROOT, quietly

OF_EACH_RANK = {"held-20", "memory-1100", "temporary-1200", "array-8128", "output-0"}


@pytest.mark.parametrize(
    ("folder", "ranks", "of_children"),
    [("serial", 1, {"child-7000", "worker-4000"}), ("mpi", 2, set())],
)
def test_each_file_has_its_own_bytes_and_no_others(folder, ranks, of_children):
    run = quietly(hatchio.read_run, f"{ROOT}/tests/data/run-descriptors/{folder}")
    records = run.io.to_pandas()
    records = records[~records["file"].str.contains("joblib_memmapping")]
    names = records["file"].str.rpartition("/")[2]
    expected = {name: ranks * int(name.split("-")[1]) for name in OF_EACH_RANK | of_children}
    assert records["bytes_written"].groupby(names).sum().to_dict() == expected
    assert records["bytes_read"].sum() == 0
    assert "commands  peak" not in repr(run)
