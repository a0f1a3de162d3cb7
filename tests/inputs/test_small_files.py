"""Many small files go to the engine at once, and give what they give one by one."""

import gzip

import pandas as pd
import pytest

import hatchio

from ..support import DATA, quietly
from ..writers import region_file


def read_both(reader, contents, suffix, folder):
    """A compressed file is never part of a batch."""
    results = []
    for name, pack in (("plain", bytes), ("packed", gzip.compress)):
        (folder / name).mkdir()
        paths = {rank: folder / name / f"{rank}{suffix}" for rank in range(len(contents))}
        for path, content in zip(paths.values(), contents):
            path.write_bytes(pack(content))
        results.append(quietly(reader, paths, errors="skip"))
    return results


def assert_same(one, other):
    one, other = (each.drop(columns="source").astype(str) for each in (one, other))
    assert len(one) > 0
    pd.testing.assert_frame_equal(one, other)


def test_files_of_memory(tmp_path):
    contents = [path.read_bytes() for path in sorted((DATA / "mprofile").glob("*.dat"))]
    plain, packed = read_both(hatchio.read_mprofile, contents * 2, ".dat", tmp_path)
    assert_same(plain.to_pandas(), packed.to_pandas())
    assert_same(plain.calls, packed.calls)
    assert plain.commands == packed.commands and len(plain.warnings) == len(packed.warnings)


def test_files_of_regions(tmp_path):
    contents = [region_file(n, 9 + n, n, 20, ranks=9, name=f"r{n % 3}") for n in range(9)]
    plain, packed = read_both(hatchio.read_regions, contents, ".regions", tmp_path)
    assert_same(plain.to_pandas(), packed.to_pandas())
    assert plain.to_pandas()["name"].tolist() == ["r0", "r1", "r2"] * 3


def test_a_damaged_file_of_a_batch_is_named(tmp_path):
    for rank in range(3):
        content = bytearray(region_file(rank, 9 + rank, 0, 1, ranks=3))
        content[-30] ^= rank == 1
        (tmp_path / f"{rank}.regions").write_bytes(content)
    with pytest.raises(hatchio.FormatError, match=r"1\.regions"):
        hatchio.read_regions(tmp_path)
