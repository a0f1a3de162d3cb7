"""Writers of each format, so that a test knows what its input holds."""

import bz2
import struct
import zlib
from typing import NamedTuple

START = 1_700_000_000


class Record(NamedTuple):
    """A request is (offset, length, start, end, thread or None)."""

    module: str
    id: int
    name: bytes
    rank: int
    host: bytes
    writes: list
    reads: list


def rows_of(records):
    """What a reader should give, as tuples in the order of its columns."""
    return [
        (r.module, op, r.rank, r.name.decode(), r.host.decode(), i, *request[:4])
        for r in records
        for op, requests in (("write", r.writes), ("read", r.reads))
        for i, request in enumerate(requests)
    ]


def _has_threads(records):
    return any(request[4] is not None for r in records for request in r.writes + r.reads)


def _row(record, op, segment, request, stripes):
    offset, length, start, end, thread = request
    module = f"X_{record.module}"
    text = f"{module:>8}{record.rank:8d}{op:>7}{segment:9d}"
    text += f"{offset:16d}{length:16d}{start:12.4f}{end:12.4f}"
    if stripes and record.module == "POSIX" and length > 0:
        size, osts = stripes
        touched = range(offset // size, (offset + length - 1) // size + 1)[: len(osts)]
        text += "  " + "".join(f" [{osts[stripe % len(osts)]}]" for stripe in touched)
    return text + ("" if thread is None else f"   {thread:4d}")


def dxt_text(records, *, start=START, stripes=None):
    """As darshan-dxt-parser prints it. `stripes` is the stripe size and OSTs of every file."""
    ranks = 1 + max((r.rank for r in records), default=0)
    lines = [
        *("# darshan log version: 3.41", "# exe: ./app", "# uid: 7", "# jobid: 42"),
        *(f"# start_time: {start}", f"# end_time: {start + 9}", f"# nprocs: {ranks}"),
        *("# run time: 9.0000", "# mount entry:\t/\text4", "# DXT_POSIX module data"),
    ]
    title = "# Module    Rank  Wt/Rd  Segment  Offset  Length  Start(s)  End(s)"
    title += "  [OST]" * bool(stripes) + "  Pthread-ID" * _has_threads(records)
    for r in records:
        lines += [
            "",
            f"# DXT, file_id: {r.id}, file_name: {r.name.decode('latin-1')}",
            f"# DXT, rank: {r.rank}, hostname: {r.host.decode('latin-1')}",
            f"# DXT, write_count: {len(r.writes)}, read_count: {len(r.reads)}",
            "# DXT, mnt_pt: /, fs_type: ext4",
        ]
        if stripes and r.module == "POSIX":
            size, osts = stripes
            lines.append(f"# DXT, Lustre stripe_size: {size}, Lustre stripe_count: {len(osts)}")
            lines.append(f"# DXT, Lustre OST obdidx: {' '.join(map(str, osts))}")
        lines.append(title)
        for op, requests in (("write", r.writes), ("read", r.reads)):
            lines += [_row(r, op, i, request, stripes) for i, request in enumerate(requests)]
    return "\n".join([*lines, ""]).encode("latin-1")


def _packed(record, order, threads):
    head = struct.pack(
        f"{order}Qqq64sqq",
        record.id,
        record.rank,
        0,
        record.host,
        len(record.writes),
        len(record.reads),
    )
    request = struct.Struct(f"{order}qqdd" + "Q" * threads)
    return head + b"".join(
        request.pack(*each[: 4 + threads]) for each in record.writes + record.reads
    )


def darshan_log(
    records,
    *,
    order="<",
    codec=0,
    start=(START, 0),
    job_id=42,
    partial=0,
    stripes=None,
    regions=None,
    compress=None,
):
    """A log of format 3.41, with a stream for each record.

    `codec` is 0 for zlib, 1 for bzip2 and 2 for none. `regions` replaces the bytes of some slots.
    """
    compress = compress or (zlib.compress, bz2.compress, bytes)[codec]
    threads = _has_threads(records)
    ranks = 1 + max((r.rank for r in records), default=0)
    job = struct.pack(
        f"{order}7q1024s", 7, *start, start[0] + 9, 0, ranks, job_id, b"lib_ver=3.5.0\n"
    )
    job = compress(job + b"./app\next4\t/\0")
    files = {r.id: r.name for r in records}
    names = compress(
        b"".join(struct.pack(f"{order}Q", i) + name + b"\0" for i, name in files.items())
    )
    slots = {
        slot: b"".join(compress(_packed(r, order, threads)) for r in records if r.module == module)
        for slot, module in ((10, "POSIX"), (11, "MPIIO"))
    }
    if stripes:
        size, osts = stripes
        layout = struct.Struct(f"{order}Q6q{len(osts)}q")
        slots[8] = compress(
            b"".join(layout.pack(i, -1, 99, 1, 0, size, len(osts), *osts) for i in files)
        )
    slots |= regions or {}
    versions = {8: 1, 10: 1 + threads, 11: 2 + threads}
    at = 1328 + len(job) + len(names)
    places = []
    for slot in range(64):
        places += [at if slots.get(slot) else 0, len(slots.get(slot, b""))]
        at += places[-1]
    header = struct.pack(
        f"{order}8sqB7xQ2Q128Q64I",
        b"3.41",
        6567223,
        codec,
        partial,
        1328 + len(job),
        len(names),
        *places,
        *(versions.get(slot, 0) for slot in range(64)),
    )
    return header + job + names + b"".join(slots[slot] for slot in sorted(slots))


def _checksum(data):
    a, b = 1, 0
    for (word,) in struct.iter_unpack("<Q", data):
        a += word
        b += a
    return (a * 0x9E3779B97F4A7C15 + b) * 0xD6E8FEB86659FD93 % 2**64 >> 32


def region_file(rank, pid, began, ended, *, ranks=4, job="", name="work"):
    """As docs/region-format.md has it, with one span that lasts as long as its process.

    Its times are seconds since START.
    """
    began, ended, epoch = int(began * 10**9), int(ended * 10**9), START * 10**9
    facts = struct.pack(
        "<4i2q64s48s", rank, ranks, pid, 0, began, epoch + began, b"h", job.encode()
    )
    names = (name.encode() + b"\0").ljust(16, b"\xff")
    span = struct.pack("<2q4I", began, ended, 0, 0, 0, 0)
    head = struct.pack(
        "<2Ii5I3q", _checksum(span), 1, rank, 1, 16, 1, 0, 0, ended, epoch + ended, 0
    )
    header = b"\x89HIOREG\n" + struct.pack("<2I", 1, _checksum(facts)) + facts
    return header + b"BLCK" + struct.pack("<I", _checksum(head + names)) + head + names + span


def random_records(rng, *, threads=False, records=6, most=40):
    """Times have four decimals, so that a text holds them exactly. POSIX comes first."""

    def request():
        start = rng.randrange(10 ** rng.randrange(1, 10)) / 1e4
        end = round(start + rng.randrange(10 ** rng.randrange(1, 5)) / 1e4, 4)
        offset, length = (rng.randrange(10 ** rng.randrange(1, digits)) for digits in (16, 11))
        return offset, length, start, end, rng.randrange(10**14, 10**15) if threads else None

    def requests():
        return [request() for _ in range(rng.randrange(most))]

    names = [b"/a/plain", "/b/r\u00e9sum\u00e9: 1, 2".encode(), b"/b/with space #3"]
    made = []
    for rank in range(records):
        file = rng.randrange(len(names))
        module = "POSIX" if rank < records * 2 // 3 else "MPIIO"
        made.append(
            Record(
                module,
                2**63 + file,
                names[file],
                rank * 7,
                b"nid%d" % (rank // 2),
                [request(), *requests()],
                requests(),
            )
        )
    return made
