"""Darshan logs with chosen counters, laid out by data/darshan-counters.tsv and not by hatchio."""

import bz2
import csv
import functools
import itertools
import re
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

START = 1_700_000_000
SLOTS = (
    *("NULL", "POSIX", "MPI-IO", "H5F", "H5D", "PNETCDF_FILE", "PNETCDF_VAR", "BG/Q", "LUSTRE"),
    *("STDIO", "DXT_POSIX", "DXT_MPIIO", "MDHIM", "APXC", "APMPI", "HEATMAP", "DFS", "DAOS"),
)
MAGIC = {"APMPI": 280520118345, "APXC": 4707761685111591494}
_FORMATS = {"i64": "q", "u64": "Q", "f64": "d", "u32": "I"}


class Field(NamedTuple):
    name: str
    type: str
    length: str | None  # of an array: a number, or the field that holds it


@functools.cache
def table():
    """The fields of each (module, version, part), in order."""
    fields = {}
    with (Path(__file__).parent / "data/darshan-counters.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            kind, length = re.fullmatch(r"(\w+)(?:\[(\w+)\])?", row["type"]).groups()
            choices = [part.split(",") for part in re.split(r"[{}]", row["name"])]
            named = [Field("".join(each), kind, length) for each in itertools.product(*choices)]
            for version in row["version"].split(","):
                fields.setdefault((row["module"], int(version), row["part"]), []).extend(named)
    return fields


def versions():
    return [(module, version) for module, version, part in table() if part == "record"]


def newest(module):
    return max(version for name, version in versions() if name == module)


def packed(module, version, values, order="<", part="record"):
    """One record. A field that `values` lacks is zero, and a list sets its own count."""
    fields = table()[module, version, part]
    counts = {f.length: len(values.get(f.name, ())) for f in fields if f.length}
    pieces = []
    for field in fields:
        value = values.get(field.name, counts.get(field.name, 0))
        if field.type in ("pad", "char", "u8"):
            pieces.append(struct.pack(f"{field.length}s", values.get(field.name, b"")))
        elif field.type == "component":
            items = values.get(field.name, ())
            pieces += [packed(module, version, item, order, "component") for item in items]
        elif field.length:
            items = values.get(field.name, ())
            pieces.append(struct.pack(f"{order}{len(items)}q", *items))
        else:
            pieces.append(struct.pack(order + _FORMATS[field.type], value))
    return b"".join(pieces)


def record_id(name):
    return zlib.crc32(name.encode()) * 0xFFFFFFFB


def container(
    sections,
    names,
    *,
    order="<",
    codec=0,
    compress=None,
    ranks=4,
    start=START,
    run_time=10,
    job_id=42,
    partial=(),
    mounts=(("/", "ext4"),),
):
    """A log of format 3.41. `sections` has (version, streams before compression) by slot."""
    compress = compress or (zlib.compress, bz2.compress, bytes)[codec]
    end = 0 if run_time is None else start + run_time
    job = struct.pack(f"{order}7q1024s", 7, start, 0, end, 0, ranks, job_id, b"lib_ver=3.5.0\n")
    job += "".join(["./app", *(f"\n{kind}\t{path}" for path, kind in mounts), "\0"]).encode()
    entries = (struct.pack(f"{order}Q", i) + name + b"\0" for i, name in names.items())
    body = [compress(job), compress(b"".join(entries))]
    places = [1328 + len(body[0]), len(body[1])]
    for slot in range(64):
        content = b"".join(map(compress, sections[slot][1])) if slot in sections else b""
        places += [1328 + sum(map(len, body)) if content else 0, len(content)]
        body.append(content)
    flags = sum(1 << SLOTS.index(module) for module in partial)
    stated = [sections[slot][0] if slot in sections else 0 for slot in range(64)]
    head = struct.pack(f"{order}8sqB7xQ130Q64I", b"3.41", 6567223, codec, flags, *places, *stated)
    return head + b"".join(body)


def counter_log(modules, *, versions=None, order="<", **options):
    """A log from ``{module: [record, ...]}``, with a stream for each record.

    A record is a dict of ``file``, ``rank`` and counters. Their names may lack the module's prefix.
    """
    sections, names = {}, {}
    for module, records in modules.items():
        version = (versions or {}).get(module) or newest(module)
        known = {field.name for field in table()[module, version, "record"]}
        streams = []
        if module in MAGIC:
            streams.append(packed(module, version, {"magic": MAGIC[module]}, order, "header"))
        for record in records:
            values = {"id": record_id(record["file"])}
            for name in record.keys() - {"file"}:
                full = name if name in known else f"{re.sub('[-/]', '', module)}_{name}"
                assert full in known, full
                values[full] = record[name]
            names[values["id"]] = record["file"].encode()
            streams.append(packed(module, version, values, order))
        sections[SLOTS.index(module)] = version, streams
    return container(sections, names, order=order, **options)


def random_record(rng, module, version, part="record"):
    """A value for every field, with lists that agree with their counts."""
    values = {}
    for field in table()[module, version, part]:
        if field.type == "char":
            values[field.name] = b"name%d" % rng.randrange(1000)
        elif field.type in ("u8", "pad"):
            values[field.name] = rng.randbytes(int(field.length))
        elif field.type == "component":
            values[field.name] = [random_record(rng, module, version, "component") for _ in "ab"]
            for component, count in zip(values[field.name], (1, 2)):
                component["LUSTRE_COMP_STRIPE_COUNT"] = count
            values[field.length] = 2
        elif field.length:
            values[field.name] = [rng.randrange(2**40) for _ in range(3)]
            values[field.length] = 3
        else:
            values[field.name] = rng.random() if field.type == "f64" else rng.randrange(2**50)
    if part == "record":
        values |= {"file": f"/data/{values['id']}", "rank": rng.randrange(-1, 4)}
    return values
