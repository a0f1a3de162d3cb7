"""Logs of jobs whose requests are known: counted as Darshan's runtime counts, and traced or not."""

import bisect
import collections
import statistics
import struct

import hatchio

from .counter_logs import SLOTS, container, newest, packed, record_id
from .support import quietly

KIB, MIB = 1 << 10, 1 << 20
_EDGES = [100, KIB, 10 * KIB, 100 * KIB, MIB, 4 * MIB, 10 * MIB, 100 * MIB, 1 << 30]
_BINS = "0_100 100_1K 1K_10K 10K_100K 100K_1M 1M_4M 4M_10M 10M_100M 100M_1G 1G_PLUS".split()  # noqa: SIM905
_BYTES = {"READ": "BYTES_READ", "WRITE": "BYTES_WRITTEN"}


def requests(op, offsets, size, each=0.01, first=0.0):
    """One after another, as (op, offset, size, start, end)."""
    return [
        (op.upper(), at, size, first + i * each, first + (i + 1) * each)
        for i, at in enumerate(offsets)
    ]


def in_a_row(op, size, count=200, at=0, **timing):
    return requests(op, range(at, at + count * size, size), size, **timing)


def _tally(made, agg=""):
    values = collections.Counter()
    for op, _, size, start, end in made:
        values[_BYTES[op]] += size
        values[f"F_{op}_TIME"] += end - start
        values[f"SIZE_{op}_{agg}{_BINS[bisect.bisect_left(_EDGES, size)]}"] += 1
    sizes = collections.Counter(request[2] for request in made)
    for i, (size, count) in enumerate(sizes.most_common(4), 1):
        values[f"ACCESS{i}_ACCESS"], values[f"ACCESS{i}_COUNT"] = size, count
    return values


def posix(file, rank, made, **more):
    values, strides = _tally(made), collections.Counter()
    last, last_op = {"READ": 0, "WRITE": 0}, None
    for op, at, size, _, _ in made:
        values[f"{op}S"] += 1
        values[f"SEQ_{op}S"] += at > last[op]
        values[f"CONSEC_{op}S"] += at == last[op] + 1
        if at > last[op] + 1 and last[op]:
            strides[at - last[op] - 1] += 1
        last[op] = at + size - 1
        most = _BYTES[op].replace("BYTES", "MAX_BYTE")
        values[most] = max(values[most], last[op])
        values["FILE_NOT_ALIGNED"] += at % MIB != 0
        values["RW_SWITCHES"] += last_op not in (None, op)
        last_op = op
    for i, (stride, count) in enumerate(strides.most_common(4), 1):
        values[f"STRIDE{i}_STRIDE"], values[f"STRIDE{i}_COUNT"] = stride, count
    fixed = {"file": file, "rank": rank, "OPENS": 1, "FILE_ALIGNMENT": MIB}
    return {**values, **fixed, **more, "made": made}


def mpiio(file, rank, made, way):
    """`way` is INDEP or COLL."""
    values = _tally(made, "AGG_")
    values.update(f"{way}_{request[0]}S" for request in made)
    return {**values, "file": file, "rank": rank, "COLL_OPENS": 1, "made": made}


def merged(records):
    """One shared record, as Darshan makes for a file that every rank opened."""
    total = collections.Counter()
    for record in records:
        for name, value in record.items():
            if name.startswith("MAX_BYTE") or name.endswith(("_ACCESS", "_STRIDE", "_ALIGNMENT")):
                total[name] = max(total[name], value)
            elif name not in ("file", "rank", "made"):
                total[name] += value
    times = [
        sum(each.get(f"F_{op}_TIME", 0) for op in ("READ", "WRITE", "META")) for each in records
    ]
    moved = [sum(each.get(name, 0) for name in _BYTES.values()) for each in records]
    slowest = times.index(max(times))
    return dict(total) | {
        "file": records[0]["file"],
        "rank": -1,
        "SLOWEST_RANK": records[slowest]["rank"],
        "SLOWEST_RANK_BYTES": moved[slowest],
        "F_SLOWEST_RANK_TIME": times[slowest],
        "F_VARIANCE_RANK_BYTES": statistics.pvariance(moved),
    }


def lustre(file, *counts, grows_at=0):
    """With two counts, a progressive layout."""
    starts = [0, grows_at][: len(counts)]
    components = [
        {
            "LUSTRE_COMP_STRIPE_SIZE": MIB,
            "LUSTRE_COMP_STRIPE_COUNT": count,
            "LUSTRE_COMP_FLAGS": 16,
            "LUSTRE_COMP_EXT_START": start,
            "LUSTRE_COMP_EXT_END": end,
        }
        for count, start, end in zip(counts, starts, [*starts[1:], -1])
    ]
    return {"file": file, "rank": -1, "components": components, "ost_ids": range(sum(counts))}


def heat(layer, rank, *, reads=(), writes=(), width=1.0):
    bins = max(len(reads), len(writes))
    return {
        "file": f"heatmap:{layer}",
        "rank": rank,
        "bin_width_seconds": width,
        "read_bins": [*reads, *[0] * (bins - len(reads))],
        "write_bins": [*writes, *[0] * (bins - len(writes))],
    }


def _counted(module, record):
    prefix = module.replace("-", "")
    values = {
        f"{prefix}_{name}" if name.isupper() else name: value for name, value in record.items()
    }
    return packed(module, newest(module), values | {"id": record_id(record["file"])})


def _traced(record, most):
    made = record["made"][:most]
    writes, reads = ([each[1:] for each in made if each[0] == op] for op in ("WRITE", "READ"))
    host = b"node%d" % (record["rank"] // 2)
    head = (record_id(record["file"]), record["rank"], 0, host, len(writes), len(reads))
    segments = (struct.pack("<qqdd", *each) for each in writes + reads)
    return struct.pack("<Qqq64sqq", *head) + b"".join(segments)


def log_bytes(modules, *, traced=False, most=None, ranks=8, **options):
    """`most` cuts each record's trace short. The module "MPIIO" stands for "MPI-IO"."""
    modules = {name.replace("MPIIO", "MPI-IO"): records for name, records in modules.items()}
    sections = {
        SLOTS.index(module): (newest(module), [_counted(module, each) for each in records])
        for module, records in modules.items()
    }
    for module, tracer, version in (("POSIX", "DXT_POSIX", 1), ("MPI-IO", "DXT_MPIIO", 2)):
        if traced and module in modules:
            sections[SLOTS.index(tracer)] = (
                version,
                [_traced(each, most) for each in modules[module]],
            )
    files = {each["file"] for records in modules.values() for each in records}
    names = {record_id(file): file.encode() for file in sorted(files)}
    return container(sections, names, ranks=ranks, **options)


def log_of(modules, **options):
    return quietly(hatchio.read_darshan, log_bytes(modules, **options))
