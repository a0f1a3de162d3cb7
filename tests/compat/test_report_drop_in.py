"""The DarshanReport drop-in beside the real one: the same values in the same types."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hatchio
import hatchio.compat.pydarshan as drop_in
from hatchio.compat.pydarshan import DarshanReport

from ..counter_logs import counter_log, record_id
from ..support import DATA, example, python, shared, shared_files

SIM = str(example("sim.darshan"))
LOGS = [
    pytest.param(SIM, id="sim"),
    *shared_files(
        "public/darshan-counters/[hi]*",
        "public/darshan/ior_hdf5_example.darshan",
        "public/darshan/mpi-io-test-ppc64-3.1.8.darshan",
        "public/darshan/mpi-io-test-x86_64-3.0.0.darshan",
        "public/darshan/empty_log.darshan",
        "recorded/darshan/mixed-3.5.0-pfl.darshan",
    ),
]
# The library zeroes these in POSIX 1 to 3, or does not swap their bytes.
MISREAD = re.compile(r"POSIX_F_(VARIANCE_RANK_\w+|META_TIME|MAX_\w+_TIME)")


@pytest.fixture
def darshan():
    return pytest.importorskip("darshan")


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs):
            assert_same(*pair)
    elif isinstance(theirs, pd.DataFrame):
        assert list(ours.columns) == list(theirs.columns) and ours.index.equals(theirs.index)
        assert (
            ours.dtypes.tolist() == theirs.dtypes.tolist() and ours.index.name == theirs.index.name
        )
        assert_same(ours.to_numpy(object).tolist(), theirs.to_numpy(object).tolist())
    elif isinstance(theirs, np.ndarray):
        assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs)
    else:
        assert ours == theirs


def assert_same_reports(ours, theirs):
    for name in ("metadata", "modules", "mounts", "name_records", "start_time", "end_time"):
        assert_same(getattr(ours, name), getattr(theirs, name))
    assert list(ours.records) == list(theirs.records) and list(ours.data) == list(theirs.data)
    for module, records in theirs.records.items():
        if module == "BG/Q":  # PyDarshan has neither records nor names for it
            assert len(ours.records[module]) == len(records) == 0
            continue
        assert_same(ours.counters[module], theirs.counters[module])
        if module == "POSIX" and theirs.modules[module]["ver"] < 4:
            names = theirs.counters[module]["fcounters"]
            misread = [bool(MISREAD.fullmatch(name)) for name in names]
            for record in (*ours.records[module], *records):
                record["fcounters"][misread] = 0
        if len(records):
            assert_same(ours.records[module].to_df(), records.to_df())
        assert_same(ours.records[module].to_numpy(), records.to_numpy())
    assert list(ours.heatmaps) == list(theirs.heatmaps)
    for layer, heatmap in theirs.heatmaps.items():
        for ops, intervals in ((["read", "write"], True), (["write"], False)):
            assert_same(ours.heatmaps[layer].to_df(ops, intervals), heatmap.to_df(ops, intervals))


@pytest.mark.parametrize("path", LOGS)
def test_a_whole_report(darshan, path):
    with DarshanReport(path) as ours, darshan.DarshanReport(str(path)) as theirs:
        assert_same_reports(ours, theirs)


def test_the_ways_to_get_at_records(darshan):
    path = str(DATA / "darshan/mixed-3.5.0-uncompressed.darshan")
    ours, theirs = DarshanReport(path), darshan.DarshanReport(path)
    assert_same(ours.to_dict(), theirs.to_dict())
    assert json.loads(ours.to_json()) == json.loads(theirs.to_json())
    mine, real = ours.records["POSIX"], theirs.records["POSIX"]
    assert (mine.rank, mine.id, ours.timebase) == (real.rank, real.id, theirs.timebase)
    assert mine[0].report is ours and drop_in.report.DarshanReport is DarshanReport
    assert drop_in.__version__ == darshan.__version__
    for method in ("to_list", "to_dict", "to_json", "to_df"):
        for pick in (lambda each: each, lambda each: each[1], lambda each: each[1:3]):
            assert_same(getattr(pick(mine), method)(), getattr(pick(real), method)())
    assert_same(mine.to_df(attach=None), real.to_df(attach=None))
    assert_same(mine.to_df(attach=["rank"]), real.to_df(attach=["rank"]))
    for module, key in (("POSIX", "fcounters"), ("DXT_POSIX", "write_segments")):
        assert_same(*([each[key] for each in r.records[module]] for r in (ours, theirs)))
    assert_same(ours.records["DXT_POSIX"].to_df(), theirs.records["DXT_POSIX"].to_df())
    assert repr(mine[-1]) == repr(real[-1])
    fresh = (kind(path, read_all=False) for kind in (DarshanReport, darshan.DarshanReport))
    assert_same(*[list(report.mod_records("MPI-IO")) for report in fresh])


@pytest.mark.parametrize("dtype", ["numpy", "dict", "pandas"])
def test_reading_one_module_at_a_time(darshan, dtype, tmp_path):
    """PyDarshan's frames turn into floats beside an id of 2**63 or more, so these are small."""
    names = [name for name in map("/f{}".format, range(9)) if record_id(name) < 2**63]
    posix = [{"file": name, "rank": 1, "READS": 7, "F_READ_TIME": 0.5} for name in names]
    stripes = {"components": [{"LUSTRE_COMP_STRIPE_COUNT": 2}], "ost_ids": [3, 4], "rank": 1}
    lustre = [{"file": name, **stripes} for name in names]
    (path := tmp_path / "log").write_bytes(counter_log({"POSIX": posix, "LUSTRE": lustre}))
    reports = [kind(str(path), read_all=False) for kind in (DarshanReport, darshan.DarshanReport)]
    for report in reports:
        report.read_metadata()
        assert report.records == {} and report.name_records == {}
        report.mod_read_all_records("POSIX", dtype=dtype, filter_patterns=[names[0]])
        report.mod_read_all_lustre_records(dtype=dtype)
        report.mod_read_all_dxt_records("DXT_POSIX", warnings=False)
        assert report.modules["POSIX"]["num_records"] == len(names) - 1
    ours, theirs = (
        {name: each if dtype == "pandas" else each.to_numpy() for name, each in r.records.items()}
        for r in reports
    )
    assert_same(ours, theirs)
    for report in reports:
        with pytest.raises(ValueError, match="not available"):
            report.mod_read_all_records("STDIO")


def test_filters_and_info(darshan, capsys):
    options = {"filter_patterns": [r"\.[01]$", "checkpoint"], "filter_mode": "include"}
    ours, theirs = DarshanReport(SIM, **options), darshan.DarshanReport(SIM, **options)
    assert 0 < len(theirs.name_records) < len(DarshanReport(SIM).name_records)
    assert_same_reports(ours, theirs)
    printed = []
    for report in (ours, theirs):
        report.info(metadata=True)
        printed.append(re.sub(r"id\(\d+\)", "", capsys.readouterr().out))
    assert printed[0] == printed[1]


@pytest.mark.parametrize("dtype", ["numpy", "dict", "pandas"])
def test_the_modules_that_pydarshan_cannot_read(dtype, tmp_path):
    modules = {"MDHIM": [{"file": "/db", "PUTS": 3}], "BG/Q": [{"file": "bgq", "NNODES": 8}]}
    (path := tmp_path / "log").write_bytes(counter_log(modules))
    records = DarshanReport(path, dtype=dtype).records
    for module, name, value in (("MDHIM", "MDHIM_PUTS", 3), ("BG/Q", "BGQ_NNODES", 8)):
        frames = records[module][0] if dtype == "pandas" else records[module].to_df()
        assert frames["counters"][name].tolist() == [value]


def test_the_modules_with_a_header(tmp_path):
    """In a process of its own, since PyDarshan misreads the second such log that it opens."""
    pytest.importorskip("darshan")
    path = str(shared("data/public/darshan-counters/apmpi-apxc.darshan"))
    code = f"""
        import darshan
        from hatchio.compat.pydarshan import DarshanReport
        for kind in (DarshanReport, darshan.DarshanReport):
            report = kind({path!r})
            print([report.records[name].to_numpy() for name in ("APMPI", "APXC")], report.modules)
    """
    ours, theirs = python(tmp_path, code).stdout.splitlines()
    assert ours == theirs and "nid00783" in ours


def test_it_needs_no_pydarshan_and_names_the_cause_of_a_failure(tmp_path):
    code = (
        "import sys; sys.modules['darshan'] = None\n"
        "from hatchio.compat.pydarshan import DarshanReport\n"
        f"print(DarshanReport({SIM!r}).metadata['job']['nprocs'])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout == b"4\n"
    with pytest.raises(RuntimeError, match="Failed to open file.*No such file"):
        DarshanReport(tmp_path / "absent")
    (path := tmp_path / "log").write_bytes(counter_log({"POSIX": [{"file": "/a"}]}))
    report = DarshanReport(path, read_all=False)
    path.write_bytes(counter_log({"POSIX": [{"file": "/another"}]}))
    with pytest.raises(hatchio.FormatError, match="has changed"):
        report.read_all()


@pytest.mark.parametrize("path", LOGS)
def test_the_backend_and_a_reports_log(darshan, path):
    seen = []
    for package in (drop_in, darshan):
        backend = package.backend.cffi_backend
        log = backend.log_open(str(path))
        facts = [list(log), backend.log_get_modules(log), backend.log_get_job(log)]
        backend.log_close(log)
        with package.DarshanReport(str(path), filter_patterns=["^/"]) as report:
            facts += [report.log["modules"], report.log["name_records"]]
            facts += [backend.log_get_job(report.log), backend.get_lib_version()]
        seen.append(facts)
    assert_same(*seen)


def test_a_script_prints_the_same_with_another_import_line(darshan, tmp_path):
    script = f"""
        import PACKAGE as darshan
        import PACKAGE.backend.cffi_backend as darshanll
        print(darshanll.log_get_job(darshanll.log_open({SIM!r})), darshan.enable_experimental())
        report = darshan.DarshanReport({SIM!r})
        report.log["name_records"].popitem()
        print(report.name_records, callable(report.create_dxttimeline))
    """
    absent = "\n        import sys; sys.modules['darshan'] = None"
    ours = python(tmp_path, absent + script.replace("PACKAGE", "hatchio.compat.pydarshan"))
    theirs = python(tmp_path, script.replace("PACKAGE", "darshan"))
    assert ours.stdout == theirs.stdout and "'nprocs': 4" in ours.stdout


@pytest.mark.parametrize("dtype", ["numpy", "dict", "pandas"])
@pytest.mark.parametrize("module", ["POSIX", "LUSTRE", "DXT_POSIX", "DXT_MPIIO", "HEATMAP"])
def test_records_one_by_one(darshan, module, dtype, tmp_path):
    path = SIM
    if module in ("POSIX", "LUSTRE"):  # with small ids, which keep PyDarshan's frames integers
        names = [name for name in map("/f{}".format, range(9)) if record_id(name) < 2**63]
        stripes = {"components": [{"LUSTRE_COMP_STRIPE_COUNT": 1}] * 2, "ost_ids": [3, 4]}
        fields = stripes if module == "LUSTRE" else {"READS": 7}
        records = [{"file": name, "rank": rank, **fields} for rank, name in enumerate(names)]
        (path := tmp_path / "log").write_bytes(counter_log({module: records}))
    backend = darshan.backend.cffi_backend
    log = backend.log_open(str(path))
    theirs = list(iter(lambda: backend.log_get_record(log, module, dtype), None))
    backend.log_close(log)
    report = DarshanReport(path, read_all=False)
    assert len(theirs) > 1 and list(report.mod_records("DAOS")) == []
    assert_same(list(report.mod_records(module, dtype)), theirs)


def test_a_record_has_its_keys():
    records = DarshanReport(SIM).records
    assert all("counters" in each and "hostname" not in each for each in records["POSIX"])
    assert "read_segments" in records["DXT_POSIX"][0]


@pytest.mark.parametrize("times", [{"start": 2**62}, {"start": -(2**40)}, {"run_time": 2**40}])
def test_a_damaged_time(times, tmp_path):
    (path := tmp_path / "log").write_bytes(counter_log({"POSIX": [{"file": "/a"}]}, **times))
    edge = "start" if "start" in times else "end"
    with pytest.raises(hatchio.FormatError, match=f"{edge} time") as caught:
        DarshanReport(path)
    assert caught.value.path == str(path)
