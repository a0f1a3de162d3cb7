"""Reading files of samples, whole and damaged."""

import gzip
import io
import random
import struct

import numpy as np
import pytest

import hatchio
from tests.sample_files import BEGAN, Frame, Sample, SampleFile, block, decode, random_file


def read(content, **options):
    return hatchio.read_stacks(io.BytesIO(bytes(content)), **options)


def path_to(node):
    above = path_to(node.parents[0]) if node.parents else ()
    return (*above, (node.frame["name"], node.frame["file"]))


def two_blocks():
    """A file with 3 and then 4 samples, and where the second part starts."""
    file = SampleFile().tick(Sample("main;load"), count=3)
    middle = len(bytes(file))
    return bytes(file.tick(Sample("main;solve"), count=4)), middle


def test_a_sample_has_what_was_written():
    stack = (Frame("main"), Frame("load", "/app/io.py", line=7))
    sample = Sample(stack, cpu=250, bytes_read=2**40, bytes_written=5, growth=-1536, call="f.read")
    stacks = read(SampleFile(rank=3, pid=77).tick(time=500).tick(sample, time=2000))
    assert stacks.origin == BEGAN / 1e9
    assert stacks.to_pandas().to_dict("records") == [
        {
            "rank": 3,
            "pid": 77,
            "thread": "MainThread",
            "start": 0.0005,
            "time": pytest.approx(0.002),
            "cpu": pytest.approx(0.00025),
            "function": "load",
            "file": "/app/io.py",
            "line": 7,
            "bytes_read": 2**40,
            "bytes_written": 5,
            "growth": -1.5,
        }
    ]


@pytest.mark.parametrize("seed", range(12))
def test_random_files_agree_with_the_decoder(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("HATCHIO_TASK_BYTES", "200")
    rng, expected = random.Random(seed), []
    for rank in range(1 + seed % 4):
        content = bytes(
            random_file(rng, rank=rank, began=BEGAN + rank * 10**9, names=1 + 30 * seed)
        )
        packed = gzip.compress(content) if rank == 1 else content
        (tmp_path / f"rank{rank}.samples").write_bytes(packed)
        expected += [(rank, *row) for row in decode(content)]
    stacks = hatchio.read_stacks(tmp_path / "*.samples", threads=1 + seed % 3)
    table = stacks.to_pandas()
    exact = ["rank", "thread", "function", "file", "line", "bytes_read", "bytes_written"]
    assert table[exact].to_numpy().tolist() == [
        [rank, each.thread[2], *each.stack[-1][:3], each.bytes_read, each.bytes_written]
        for rank, _, _, each in expected
    ]
    np.testing.assert_allclose(
        table[["start", "time", "cpu", "growth"]],
        [
            [rank + start / 1e6, time / 1e6, each.cpu / 1e6, each.growth / 1024]
            for rank, start, time, each in expected
        ],
        rtol=1e-6,
    )
    paths = {}
    for _, _, time, each in expected:
        path = (*(frame[:2] for frame in each.stack), *([(each.call, "~")] if each.call else []))
        paths[path] = paths.get(path, 0) + time / 1e6
    found = {}
    for node, time in stacks.to_graphframe(threads="*").merge().dataframe["time"].items():
        if time:
            found[path_to(node)] = time
    assert found == pytest.approx(paths)


def test_threads_get_distinct_names():
    threads = [
        (1, 11, "w"),
        (2, 12, "w"),
        (3, 13, "w (2)"),
        (4, 14, ""),
        (5, 15, ""),
        (5, 15, "late"),
    ]
    file = SampleFile().tick(*(Sample("f", thread) for thread in threads))
    names = read(file.forget().tick(Sample("f", threads[0]))).to_pandas()["thread"]
    assert names.tolist() == ["w", "w (3)", "w (2)", "thread 14", "late", "late", "w"]


def test_a_stack_that_could_not_be_read_keeps_its_time():
    totals = read(SampleFile().tick(Sample(""), count=2)).totals()
    assert totals["time"].to_dict() == {"(unreadable)": pytest.approx(0.002)}


@pytest.mark.parametrize("file", [SampleFile(), SampleFile().sharing(1 << 20, 0)])
def test_a_file_without_ticks_is_empty(file):
    stacks = read(file)
    assert len(stacks.to_pandas()) == len(stacks.totals("line")) == 0
    assert len(stacks.to_graphframe().dataframe) == 0


def test_an_unknown_block_is_skipped():
    content, middle = two_blocks()
    assert len(read(content[:middle] + block(99, b"later") + content[middle:])) == 7


@pytest.mark.parametrize("zeros", [0, 5000])
def test_a_cut_file_gives_its_whole_ticks(zeros):
    content, _ = two_blocks()
    tick = 7  # two bytes each for the time and the CPU time, one for the count, thread and site
    for lost in range(1, 4):
        with pytest.warns(hatchio.DataWarning, match="cut off"):
            stacks = read(content[: -tick * lost + 3] + bytes(zeros))
        assert len(stacks) == 7 - lost


@pytest.mark.filterwarnings("ignore::hatchio.DataWarning")
@pytest.mark.parametrize("zeros", [0, 5000])
def test_no_cut_is_an_error(zeros):
    content, middle = two_blocks()
    counts = [len(read(content[:end] + bytes(zeros))) for end in range(40, len(content) + 1)]
    assert counts == sorted(counts)
    assert (counts[0], counts[middle - 40], counts[-1]) == (0, 3, 7)


def ticks(samples, *content):
    return block(2, struct.pack("<qII", 0, samples, 0) + bytes(content))


# In the first part of two_blocks, the thread is definition 2 and the site is 10.
DAMAGE = {
    "a kind of definition": block(1, b"\x09\x01"),
    "a text past its block": block(1, b"\x01\x7fab"),
    "a stack on a later one": block(1, b"\x03\x63\x05"),
    "a text as a frame": block(1, b"\x03\x00\x01"),
    "a state": block(1, b"\x04\x00\x00\x05\x00"),
    "zeros": bytes(8),
    "a short head": block(2, b"abc"),
    "more samples than bytes": ticks(10**9, 1, 1, 8, 10, 1),
    "too few samples": ticks(2, 1, 1, 8, 10, 1, 1, 0),
    "too many samples": ticks(1, 1, 2, 8, 10, 1, 8, 10, 1),
    "an unknown site": ticks(1, 1, 1, 8, 99, 1),
    "a thread as a site": ticks(1, 1, 1, 8, 2, 1),
    "a site as a thread": ticks(1, 1, 1, 40, 10, 1),
    "an endless number": ticks(1, *[255] * 12),
    "sharing": block(3, b"abc"),
}


def test_the_block_that_the_damaged_ones_vary_is_sound():
    content, middle = two_blocks()
    assert len(read(content[:middle] + ticks(1, 1, 1, 8, 10, 1) + content[middle:])) == 8


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_placed_or_skipped(damage):
    content, middle = two_blocks()
    damaged = content[:middle] + DAMAGE[damage] + content[middle:]
    with pytest.raises(hatchio.FormatError) as caught:
        read(damaged)
    assert middle <= caught.value.offset < middle + len(DAMAGE[damage])
    with pytest.warns(hatchio.DataWarning, match="skipped"):
        assert read(damaged, errors="skip").totals()["samples"].to_dict() == {"load": 3}


def test_another_version_is_refused():
    with pytest.raises(hatchio.FormatError, match="version 2"):
        read(SampleFile(version=2))


def test_a_file_without_a_header_costs_only_itself(tmp_path):
    SampleFile().tick(Sample("f")).write(tmp_path / "rank0.samples")
    (tmp_path / "rank1.samples").write_bytes(b"")
    with pytest.warns(hatchio.DataWarning, match="rank1.samples"):
        assert len(hatchio.read_stacks(tmp_path / "*.samples")) == 1


def test_the_content_chooses_the_reader(tmp_path):
    path = SampleFile().tick(Sample("f")).write(tmp_path / "unnamed")
    assert isinstance(hatchio.read(path), hatchio.StackProfile)
    with pytest.raises(hatchio.FormatError, match="read_stacks"):
        hatchio.read_pstats(path)
