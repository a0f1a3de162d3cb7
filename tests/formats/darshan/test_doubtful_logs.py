"""Logs that are read with a warning: stale Lustre bytes, merged clocks, and unknown OSTs."""

import io
import struct

import pytest

import hatchio

from ...counted_jobs import MIB, in_a_row, log_bytes, lustre, posix
from ...counter_logs import SLOTS, container, packed, record_id

READERS = [hatchio.read_darshan, hatchio.read_dxt]
FILES = ["/a", "/b", "/c"]


def layout(rank, order):
    values = {"id": record_id(FILES[rank]), "rank": rank, "LUSTRE_STRIPE_SIZE": MIB}
    return packed("LUSTRE", 1, values | {"ost_ids": [rank, rank + 10]}, order)


TAILS = {"noise": b"\xab" * 200, "zeros": bytes(64), "odd": b"abc", "cut": layout(0, "<")[:-8]}


def old_lustre_log(tail, order="<", codec=0):
    """Each rank writes 2 MiB to a file on two OSTs. `tail` ends its stream of Lustre records."""
    traced = [
        struct.pack(f"{order}Qqq64sqqqqdd", record_id(file), rank, 0, b"n", 1, 0, 0, 2 * MIB, 1, 2)
        for rank, file in enumerate(FILES)
    ]
    sections = {
        SLOTS.index("LUSTRE"): (
            1,
            [layout(rank, order) + TAILS.get(tail, b"") for rank in range(3)],
        ),
        SLOTS.index("DXT_POSIX"): (1, traced),
    }
    names = {record_id(file): file.encode() for file in FILES}
    return io.BytesIO(container(sections, names, order=order, codec=codec))


@pytest.mark.parametrize(("order", "codec"), [("<", 0), (">", 0), ("<", 1)])
@pytest.mark.parametrize("tail", TAILS)
def test_the_whole_lustre_records_before_stale_bytes_are_read(tail, order, codec):
    sound = old_lustre_log(None, order, codec)
    with pytest.warns(hatchio.DataWarning, match="stale bytes"):
        log = hatchio.read_darshan(old_lustre_log(tail, order, codec))
    with pytest.warns(hatchio.DataWarning, match="stale bytes"):
        trace = hatchio.read_dxt(old_lustre_log(tail, order, codec))
    assert log.counters["LUSTRE"]["file"].tolist() == FILES
    assert log.counters["LUSTRE"].equals(hatchio.read_darshan(sound).counters["LUSTRE"])
    assert trace.osts["ost"].tolist() == [0, 10, 1, 11, 2, 12]


@pytest.mark.parametrize("read", READERS)
def test_a_merged_log_has_no_common_clock(read, tmp_path):
    modules = {"POSIX": [posix("/a", 0, in_a_row("write", MIB, 4))]}
    for job_id, flags in enumerate([[], ["NULL"]]):  # that flag is all that darshan-merge leaves
        content = log_bytes(modules, traced=True, partial=flags, job_id=job_id)
        (tmp_path / f"{job_id}.darshan").write_bytes(content)
    read(tmp_path / "0.darshan")
    for source in (tmp_path / "1.darshan", tmp_path):
        with pytest.warns(hatchio.DataWarning, match=r"1\.darshan: .*clocks are unknown") as caught:
            read(source)
        assert "0.darshan" not in str(caught[0].message)


def test_bytes_on_an_unknown_ost_are_stated():
    def log(osts):
        files = [posix("/a", 0, in_a_row("write", MIB, 9))]
        layouts = [lustre("/a", 3) | {"ost_ids": osts}]
        return io.BytesIO(log_bytes({"POSIX": files, "LUSTRE": layouts}, traced=True))

    assert hatchio.read_dxt(log([4, 5, 6])).osts["bytes"].sum() == 9 * MIB
    with pytest.warns(hatchio.DataWarning, match=r"lack 3 MiB whose OST is unknown"):
        assert hatchio.read_dxt(log([4, -1, 6])).osts["bytes"].sum() == 6 * MIB
