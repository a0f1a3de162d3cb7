"""Real logs and texts, against independent totals, each other, and PyDarshan."""

import gzip
import re
from collections import Counter

import numpy as np
import pytest

import hatchio

from ...support import DATA, REQUEST, example, expected, quietly, rows, shared, shared_files

LOGS = shared_files("*/darshan/*.darshan")
TEXTS = shared_files("*/dxt-text/*")


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize("path", LOGS)
def test_totals_of_logs(path):
    trace = quietly(hatchio.read_dxt, path)
    frame = trace.to_pandas()
    totals = [row for row in expected("darshan") if row["log"] == path.name]
    assert len(frame) == sum(int(row["writes"]) + int(row["reads"]) for row in totals)
    assert bool(totals) != any("no DXT data" in text for text in trace.warnings)
    for row in totals:
        part = frame[frame.module == row["module"]]
        writes, reads = part[part.op == "write"], part[part.op == "read"]
        found = [
            len(writes),
            len(reads),
            writes.length.sum(),
            reads.length.sum(),
            part.offset.sum(),
        ]
        names = ("writes", "reads", "bytes_written", "bytes_read", "sum_of_offsets")
        assert found == [int(row[name]) for name in names]
        assert part.start.sum() == pytest.approx(float(row["sum_of_starts"]), abs=2e-6)
        assert part.end.max() == pytest.approx(float(row["last_end"]), abs=1e-6)
        assert (f"DXT_{row['module']}" in trace.job.partial) == (row["partial"] == "1")


@pytest.mark.parametrize("path", TEXTS)
def test_texts_equal_their_words(path, either_path):
    frame = quietly(hatchio.read_dxt, path).to_pandas()
    lines = re.findall(rb"(?m)^ X_.*", content(path))
    assert len(frame) == len(lines)
    times = [re.findall(rb"\d+\.\d{4}", line) for line in lines]
    assert frame[["start", "end"]].to_numpy().tolist() == [list(map(float, each)) for each in times]
    assert frame["rank"].tolist() == [int(line.split()[1]) for line in lines]


@pytest.mark.parametrize("path", shared_files("*/dxt-text/*.by-*"))
def test_a_text_equals_its_log(path):
    log = path.parent.parent / "darshan" / (path.name.split(".by-")[0] + ".darshan")
    if "relabelled" in path.name or "refused" in path.name:
        assert not log.exists()
        return
    text, binary = quietly(hatchio.read_dxt, path), quietly(hatchio.read_dxt, log)
    exact = [name for name in binary.columns if name not in ("start", "end")]
    ours, theirs = text.to_pandas(), binary.to_pandas()
    if binary.job.version == "3.10":  # a newer parser prints the offsets that such logs never set
        ours.loc[ours.module == "MPIIO", "offset"] = -1
    assert rows(ours, exact) == rows(theirs, exact)
    assert (
        np.abs(ours[["start", "end"]] - theirs[["start", "end"]]).to_numpy().max(initial=0)
        <= 5.001e-5
    )
    for field in ("id", "uid", "ranks", "metadata", "version", "partial", "modules", "mounts"):
        assert getattr(text.job, field) == getattr(binary.job, field)
    assert text.job.command == ("" if "<TRUNCATED>" in binary.job.command else binary.job.command)
    assert text.origin == int(binary.origin)
    assert rows(text.files, ["path", "id", "mount"]) == rows(binary.files, ["path", "id", "mount"])


# The parser counts stripes from a component's start, and Lustre from the file's. These are the OSTs
# of the components in the "pfl" texts, by the stripe that each component starts at.
COMPONENTS = {(7, 12): 1, (3, 104, 1021): 8, (20, 21, 22, 23): 1}
BY_LUSTRE = {
    ost: osts[(place + first) % len(osts)]
    for osts, first in COMPONENTS.items()
    for place, ost in enumerate(osts)
}


@pytest.mark.parametrize("path", TEXTS)
def test_osts_are_those_that_the_parser_printed(path):
    trace = quietly(hatchio.read_dxt, path)
    computed = [[] for _ in range(len(trace))]
    for request, ost in rows(trace.osts, ["request", "ost"]):
        computed[request].append(ost)
    for line, ours in zip(re.findall(rb"(?m)^ X_.*", content(path)), computed):
        printed = [int(each) for each in re.findall(rb"\[ *(\d+)\]", line)]
        if "pfl" in path.name:
            printed = [BY_LUSTRE.get(ost, ost) for ost in printed]
        # The parser loses OSTs of a request that spans components, so there it lists fewer.
        assert ours == printed or ("pfl" in path.name and set(printed) < set(ours))


def test_bytes_on_each_ost_of_a_progressive_layout():
    trace = hatchio.read_dxt(DATA / "darshan/mixed-3.5.0-pfl.darshan")
    layouts = dict(rows(trace.files, ["path", "layout"]))
    counted = Counter()
    for request, (module, file, at, length) in enumerate(
        rows(trace, ["module", "file", "offset", "length"])
    ):
        for start, end, size, osts in layouts[file] if module == "POSIX" else ():
            byte = np.arange(max(at, start), min(at + length, end or 2**62))
            for place, count in zip(
                *np.unique(byte // size % max(len(osts), 1), return_counts=True)
            ):
                counted.update({(request, osts[place]): count} if osts else {})
    found = Counter()
    for request, ost, size in rows(trace.osts):
        found[request, ost] += size
    assert found == counted and len(found) > 50
    first = trace.files.iloc[0]
    assert first.layout == (
        (0, 65536, 65536, ()),
        (65536, 524288, 65536, (7, 12)),
        (524288, None, 65536, (3, 104, 1021)),
    )


@pytest.mark.parametrize("inflater", ["libdeflate", "python"])
@pytest.mark.parametrize("name", ["public/darshan/openpmd", "public/darshan/partial_data_dxt"])
def test_every_inflater_and_thread_count_agrees(name, inflater, monkeypatch):
    path = shared(f"data/{name}.darshan")
    usual = quietly(hatchio.read_dxt, path, threads=1).to_pandas()
    monkeypatch.setenv("HATCHIO_INFLATER", inflater)
    assert quietly(hatchio.read_dxt, path, threads=4).to_pandas().equals(usual)


def test_the_job():
    job = hatchio.read_dxt(example("mixed.txt")).job
    assert (job.id, job.ranks, job.command) == (1002, 4, "../bin/mixed --label two words")
    assert (job.start, job.run_time) == (1798174905, 1.296)
    assert job.metadata == {"lib_ver": "3.5.0", "h": "romio_no_indep_rw=true;cb_nodes=4"}
    assert hatchio.read_dxt(example("sim.darshan")).origin == 1798178335.005728433


def test_odd_names_and_touching_fields():
    with pytest.warns(hatchio.DataWarning, match="negative length"):
        trace = hatchio.read_dxt(DATA / "dxt-text/edge-dev.by-dev.txt")
    assert {10**15, 2**62} <= set(trace.columns["offset"].tolist())
    assert -1894967296 in trace.columns["length"]
    names = "".join(trace.files.path)
    assert "\n" in names and "\t" in names and "\\x" in names and names.encode()
    assert not re.search(r"[\t\x00-\x09]", repr(trace))


def test_thread_ids_only_where_the_log_has_them():
    assert hatchio.read_dxt(DATA / "darshan/threads-dev.darshan").to_pandas().thread.nunique() > 1
    for name in ("darshan/mixed-3.5.0.darshan", "dxt-text/mixed-3.5.0-pfl.by-dev.txt"):
        assert list(hatchio.read_dxt(DATA / name).columns) == REQUEST


def test_a_partial_module_names_the_setting():
    with pytest.warns(
        hatchio.DataWarning, match="DXT_POSIX.*missing from the trace.*DARSHAN_MODMEM"
    ) as caught:
        trace = hatchio.read_dxt(DATA / "darshan/partial-3.5.0.darshan")
    assert len(trace) > 3000 and len(caught) == 1 and caught[0].filename == __file__


def test_a_refused_text_is_not_an_empty_trace():
    with pytest.warns(hatchio.DataWarning, match="refused.*--show-incomplete"):
        hatchio.read_dxt(DATA / "dxt-text/partial-3.5.0-refused.by-3.5.0.txt")


@pytest.mark.parametrize(
    ("name", "says"),
    [
        (
            "public/darshan/e3sm_io_heatmap_only.darshan",
            "no DXT data.*HEATMAP.*DXT_ENABLE_IO_TRACE",
        ),
        ("public/dxt-text/bbthemis-vpic_dxt.log", "no DXT data.*STDIO"),
        ("recorded/darshan/unfinished-uncompressed-dev.darshan", "never finished"),
        ("public/darshan/dlio", "and 23 other files: the log has no DXT data"),
    ],
)
def test_no_dxt_data_is_explained_once(name, says):
    with pytest.warns(hatchio.DataWarning, match=says) as caught:
        trace = hatchio.read_dxt(shared(f"data/{name}"))
    assert (len(trace), len(caught), len(trace.warnings)) == (0, 1, 1)
    assert list(trace.to_pandas().columns)[:10] == REQUEST


def test_an_absent_module_is_zero_rows():
    trace = hatchio.read_dxt(shared("data/public/darshan/nonmpi_dxt_anonymized.darshan"))
    assert len(trace) > 0 and len(trace.select(module="MPIIO")) == 0
