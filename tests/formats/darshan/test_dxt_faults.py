"""Traces that would give a wrong answer if they were taken at their word."""

import re
import struct

import numpy as np
import pandas as pd
import pytest

import hatchio

from ...support import DATA, example, quietly, rows
from ...writers import Record, darshan_log, dxt_text

MIB = 1 << 20
WRITE = Record("POSIX", 1, b"/f", 0, b"h", [(0, 4 * MIB, 0.5, 0.75, None)], [])
POSIX_SLOT, MPIIO_SLOT = 1, 2


def by_ost(trace):
    return trace.osts.groupby("ost").bytes.sum().to_dict()


def test_a_full_posix_module_makes_the_trace_partial():
    with pytest.warns(hatchio.DataWarning, match="POSIX module is partial.*those of the trace"):
        trace = hatchio.read_dxt(DATA / "darshan/posix-full.darshan")
    [warning] = trace.warnings
    assert len(trace) == 1 and "The input is partial" in str(trace.findings())
    assert re.search(r"MAX_RECORDS \d+ POSIX,DXT_POSIX.*CONFIG_PATH.*DARSHAN_MODMEM", warning)


def test_the_advice_names_both_modules_and_suits_the_version():
    log = darshan_log([WRITE], partial=1 << MPIIO_SLOT, codec=2)
    assert "MPI-IO,DXT_MPIIO" in quietly(hatchio.read_dxt, log).warnings[0]
    [old] = quietly(hatchio.read_dxt, log.replace(b"=3.5.0", b"=3.3.1")).warnings
    assert "DARSHAN_MODMEM" in old and "DARSHAN_CONFIG_PATH" not in old
    [dxt] = quietly(hatchio.read_dxt, DATA / "darshan/partial-3.5.0.darshan").warnings
    assert "POSIX,DXT_POSIX" in dxt


def test_a_log_without_dxt_points_to_the_counters():
    log = darshan_log([], regions={POSIX_SLOT: b"unread"}, partial=1 << POSIX_SLOT)
    [warning] = quietly(hatchio.read_dxt, log).warnings
    assert "no DXT data" in warning and "read_darshan" in warning


@pytest.mark.parametrize(
    ("name", "mebibytes"),
    [
        ("dxt-text/progressive.txt", {11: 1}),
        ("darshan/mirrored.darshan", {1: 4, 2: 4}),
        ("darshan/layout-grew.darshan", {3: 1, 4: 25, 5: 25, 6: 25, 7: 25}),
    ],
)
def test_bytes_go_where_lustre_puts_them(name, mebibytes):
    trace = hatchio.read_dxt(DATA / name)
    wanted = {ost: size * MIB for ost, size in mebibytes.items()}
    assert by_ost(trace) == wanted == dict(rows(trace.totals(by="ost"), ["ost", "bytes"]))


@pytest.mark.parametrize("stale", [0, 1])
def test_the_stale_mirror_is_left_out_wherever_it_stands(stale):
    record = struct.pack("<Qqqq", 1, -1, 2, 2)
    for mirror in (0, 1):
        record += struct.pack("<7q16s", MIB, 1, 0, mirror == stale, 0, -1, mirror + 1, b"")
    log = bytearray(darshan_log([WRITE], codec=2, regions={8: record + struct.pack("<2q", 30, 31)}))
    struct.pack_into("<I", log, 1072 + 4 * 8, 2)  # the Lustre module's version
    assert by_ost(quietly(hatchio.read_dxt, bytes(log))) == {31 - stale: 4 * MIB}


def test_each_request_finds_its_component_among_many():
    """Component i holds MiB i, in stripes of its own size on OST i. The last has no end."""
    count = 37
    writes = [(i * MIB + MIB // 2, MIB, 0.5, 0.75, None) for i in range(count + 2)]
    ends = [*(b"%d" % (i * MIB) for i in range(1, count)), b"EOF"]
    line = b"#\t[Component 1] stripe_ext: %d - %s, stripe_size: %d, stripe_count: 1, OSTs: %d\n"
    layout = b"".join(line % (i * MIB, end, 4096 + i, i) for i, end in enumerate(ends))
    text = dxt_text([WRITE._replace(writes=writes)]).replace(b"# Module", layout + b"# Module")
    trace = quietly(hatchio.read_dxt, text)
    halves = [(i, i + half, MIB // 2) for i in range(count - 1) for half in (0, 1)]
    assert rows(trace.osts) == halves + [(i, count - 1, MIB) for i in range(count - 1, count + 2)]
    assert [size for _, _, size, _ in trace.files.layout[0]] == list(range(4096, 4096 + count))


def test_a_text_cannot_tell_its_mirrors_apart_and_says_so():
    text = (DATA / "dxt-text/progressive.txt").read_bytes()
    mirror = b"#\t[Component 3] stripe_ext: 0 - EOF, stripe_size: 4096, stripe_count: 1, OSTs: 5\n"
    trace = quietly(hatchio.read_dxt, text.replace(b"# Module", mirror + b"# Module"))
    assert by_ost(trace) == {11: MIB} and "mirrors" in trace.warnings[0]


@pytest.mark.parametrize("layout", [True, False])
def test_an_unknown_ost_is_no_server(layout):
    text = dxt_text([WRITE], stripes=(MIB, [-1, 6]))
    trace = quietly(hatchio.read_dxt, text if layout else re.sub(rb"# DXT, Lustre.*\n", b"", text))
    assert by_ost(trace) == {6: 2 * MIB} and trace.ost_load().index.tolist() == [6]
    assert trace.files.osts.tolist() == [(6,) if layout else ()]


def test_a_wrapped_length_is_kept_and_never_added():
    with pytest.warns(hatchio.DataWarning, match="left out of all sums"):
        trace = hatchio.read_dxt(DATA / "dxt-text/wrapped-length.txt")
    assert trace.columns["length"].tolist() == [-(1 << 30), MIB]
    assert rows(trace.totals(), ["requests", "bytes"]) == [(2, MIB)]
    assert trace.sizes().bytes.sum() == trace.phases().bytes_written.sum() == MIB
    assert trace.heatmap().to_numpy().sum() == pytest.approx(MIB)
    assert trace.to_graphframe().dataframe["bytes"].sum() == MIB
    assert "1 MiB" in repr(trace)


@pytest.mark.parametrize("prefix", [b"[1,0]<stdout>:", b" 0: ", b"[0] "])
@pytest.mark.parametrize("lines", [rb"(?m)^(?=.|\n)", rb"(?m)^(?= X_)"], ids=["all", "rows"])
def test_a_launchers_prefix_is_named_with_a_cure_that_works(prefix, lines):
    clean = example("mixed.txt").read_bytes()
    text = re.sub(lines, prefix, clean)
    with pytest.raises(hatchio.FormatError, match="launcher's prefix") as caught:
        quietly(hatchio.read_dxt, text)
    assert "comma" not in str(caught.value)
    if lines.endswith(rb"\n)"):
        cure = re.search(r"sed -E 's/(.*)//'", str(caught.value))[1].encode()
        cured = b"".join(re.sub(cure, b"", line, count=1) for line in text.splitlines(True))
        assert cured == clean


@pytest.mark.parametrize("kind", ["float64", "UInt64", object])
def test_gaps_in_the_threads_of_a_frame(kind):
    frame = hatchio.read_dxt(example("sim.darshan")).to_pandas().head(3)
    frame["thread"] = pd.Series([140_000_000_000_001, None, 7], dtype=kind)
    threads = hatchio.IOTrace.from_pandas(frame).columns["thread"]
    assert threads.tolist() == [140_000_000_000_001, 0, 7] and threads.dtype == np.uint64


def test_a_repeated_column_is_named():
    frame = hatchio.read_dxt(example("sim.darshan")).to_pandas()
    with pytest.raises(ValueError, match="more than one column called 'file'"):
        hatchio.IOTrace.from_pandas(pd.concat([frame, frame[["file"]]], axis=1))


def test_rank_means_ranks_and_each_by_takes_a_list():
    trace = hatchio.read_dxt(example("sim.darshan"))
    assert set(hatchio.read_dxt(example("sim.darshan"), rank=2).columns["rank"]) == {2}
    assert set(trace.select(rank=[1, 3]).columns["rank"]) == {1, 3}
    for name in ("totals", "sizes", "access", "bandwidth", "heatmap", "mpiio"):
        question = getattr(trace, name)
        assert question(by=["rank"], rank=1).equals(question(by="rank", ranks=[1]))
