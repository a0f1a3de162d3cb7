"""Findings from the counters that Python and NumPy leave, each beside a healthy job."""

import pytest

from ...counted_jobs import KIB, MIB, in_a_row, log_of, mpiio, posix, requests


def findings(modules):
    return {each.kind: each for each in log_of(modules, ranks=1).findings()}


def through_numpy(file, op, size, times=1, meta=0.0001):
    """The header goes through POSIX, and the array through a stream on a copy of the descriptor."""
    moved = {"READ": "BYTES_READ", "WRITE": "BYTES_WRITTEN"}[op]
    header = requests(op, [0] * times, 128, each=1e-6)
    handles = {"OPENS": 3 * times, "DUPS": times, "FILENOS": times, "SEEKS": 12 * times}
    stream = {"file": file, "rank": 0, f"{op}S": times, moved: times * size}
    stream |= dict.fromkeys(("OPENS", "FDOPENS", "SEEKS"), times)
    stream |= {moved.replace("BYTES", "MAX_BYTE"): size + 127, f"F_{op}_TIME": times * size / 2**28}
    return posix(file, 0, header, F_META_TIME=meta * times, **handles), stream


def job(*files):
    return dict(zip(("POSIX", "STDIO"), map(list, zip(*files))))


@pytest.mark.parametrize("size", [512, 1000, 40 * KIB])
def test_small_requests_have_their_commonest_size(size):
    made = in_a_row("write", size, 1000) + in_a_row("write", 8 * MIB, 1, at=size * 1000)
    [found] = findings({"POSIX": [posix("/f", 0, made)]}).values()
    assert (found.kind, found.figures["mean_size"]) == ("small requests", size)


@pytest.mark.parametrize("traced", [False, True])
def test_an_array_that_is_loaded_again_and_again(traced):
    modules = job(through_numpy("/a.npy", "READ", 32 * MIB, times=20))
    [found] = log_of(modules, ranks=1, traced=traced).findings()
    assert (found.kind, found.seconds) == ("repeated reads", pytest.approx(19 / 8, rel=0.01))
    assert found.figures["repeated_bytes"] == pytest.approx(19 * 32 * MIB, rel=0.01)


@pytest.mark.parametrize("op", ["READ", "WRITE"])
def test_large_arrays_that_are_moved_once_are_healthy(op):
    assert findings(job(*(through_numpy(f"/{i}.npy", op, 32 * MIB) for i in range(8)))) == {}


def test_files_that_are_saved_once_are_many_and_not_reopened():
    many = job(*(through_numpy(f"/{i}.npy", "WRITE", 800, meta=0.001) for i in range(1500)))
    found = findings(many)["metadata"]
    assert found.figures["opens"] == 1500 and "fewer and larger files" in found.advice
    one = findings(job(through_numpy("/a.npy", "WRITE", 800, times=1500, meta=0.001)))["metadata"]
    assert one.figures["opens"] == 1500 and "Open each file once" in one.advice


def test_the_seeks_of_a_few_files_are_no_fault_of_metadata():
    assert findings(job(*(through_numpy(f"/{i}", "WRITE", 800, meta=0.05) for i in range(7)))) == {}


def test_opens_are_the_calls_that_open_a_file():
    dfs = {"file": "/d", "rank": 0, "OPENS": 1, "GLOBAL_OPENS": 2, "LOOKUPS": 4, "DUPS": 8}
    log = log_of(job(through_numpy("/a", "WRITE", 800, times=5)) | {"DFS": [dfs]})
    table = log.to_pandas()
    assert dict(zip(table["module"], table["opens"])) == {"POSIX": 5, "STDIO": 0, "DFS": 7}
    assert log.counters["POSIX"]["POSIX_OPENS"].tolist() == [15]


@pytest.mark.parametrize(("last", "kinds"), [(0, []), (50, ["small requests"])])
def test_the_empty_read_that_ends_a_file_is_no_small_request(last, kinds):
    made = requests("read", [0], 100 * KIB) + requests("read", [100 * KIB], last)
    files = [posix(f"/{i}", 0, made, ACCESS2_COUNT=int(last > 0)) for i in range(500)]
    assert list(findings({"POSIX": files})) == kinds


@pytest.mark.parametrize("aggregators", [1, 4])
def test_one_aggregator_is_told_what_caps_their_number(aggregators):
    count = 200 // aggregators
    moved = [in_a_row("write", 4 * MIB, count, at=rank * count * 4 * MIB) for rank in range(4)]
    modules = {
        "POSIX": [
            posix("/f", rank, moved[rank] if rank < aggregators else []) for rank in range(4)
        ],
        "MPIIO": [mpiio("/f", rank, in_a_row("write", MIB), "COLL") for rank in range(4)],
    }
    advice = [each.advice for each in log_of(modules, ranks=4).findings()]
    assert len(advice) == (aggregators == 1)
    assert all("ROMIO" in each and "cb_config_list" in each for each in advice)
