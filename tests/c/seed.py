"""Fill a fuzzer's corpus from the recorded files: ``python -m tests.c.seed READER FOLDER``."""

import gzip
import random
import re
import sys
from pathlib import Path

from tests import counter_logs, parser_texts, sample_files, writers

DATA = Path(__file__).parent.parent / "data"
RECORDED = {
    "text": "dxt-text/*",
    "log": "darshan/*uncompressed*",
    "counters": "darshan/*uncompressed*",
    "parsed": "parser-text/*",
    "pstats": "pstats/*",
    "mprofile": "mprofile/*",
    "regions": "regions-v1/*",
    "folded": "folded/*",
    "samples": "**/*.samples",
}


def toy(data):
    """One stream of the codec that toy.h describes."""
    codes = [b"\x78\x01"]
    for i, part in enumerate(re.split(rb"((?:\0{8}){1,127})", data)):
        if i % 2:
            codes.append(bytes([128 + len(part) // 8]))
        else:
            pieces = (part[at : at + 126] for at in range(0, len(part), 126))
            codes += [bytes([len(piece)]) + piece for piece in pieces]
    return b"".join(codes) + b"\0"


def toy_requests():
    """What requests.toy holds: 20 requests."""
    request = (0, 64, 1.0, 2.0, None)
    records = [
        writers.Record("POSIX", 1, b"/a", i, b"n", [request] * 4, [request]) for i in range(4)
    ]
    return writers.darshan_log(records, compress=toy, stripes=(64, [1, 2]))


def toy_counters():
    """What counters.toy holds: one record of each of the 15 modules, three of them with lists."""
    modules = {module: [{"file": f"/{module}", "rank": 1}] for module, _ in counter_logs.versions()}
    modules["HEATMAP"][0] |= {"write_bins": [1, 2], "read_bins": [3, 4]}
    modules["LUSTRE"][0] |= {"components": [{"LUSTRE_COMP_STRIPE_COUNT": 1}], "ost_ids": [5]}
    modules["MDHIM"][0] |= {"server_histogram": [6]}
    return counter_logs.counter_log(modules, compress=toy)


def toy_samples():
    """What samples.toy holds."""
    return bytes(sample_files.random_file(random.Random(1), ticks=12))


def parsed_modules(path):
    """For each module of a text of darshan-parser, a text with its first rows and a short name."""
    header, *modules = re.split(rb"(?m)^(?=# \S+ module data)", gzip.decompress(path.read_bytes()))
    for module in modules:
        lines = [line for line in module.splitlines(True) if not line.startswith(b"#  ")]
        yield header + re.sub(rb"\t/\S+/", b"\t/", b"".join(lines[:200]))


def seeds(reader):
    if reader == "parsed":
        yield from (text for path in DATA.glob(RECORDED[reader]) for text in parsed_modules(path))
        yield parser_texts.of_rare_modules()
        return
    yield from (path.read_bytes() for path in DATA.glob(RECORDED[reader]))
    for seed in range(4):
        records = writers.random_records(random.Random(seed), threads=seed % 2, records=3, most=4)
        if reader == "text":
            yield writers.dxt_text(records, stripes=(4096, [1, 22]))
        elif reader == "samples":
            yield bytes(sample_files.random_file(random.Random(seed), ticks=4 + 8 * seed))
        elif reader == "log":
            yield writers.darshan_log(records, order="<>"[seed // 2], codec=2, stripes=(64, [1, 2]))
            yield writers.darshan_log(records, compress=toy, stripes=(64, [1, 2]))
    if reader == "samples":
        yield toy_samples()
    if reader == "counters":
        yield toy_counters()
        for seed, (module, version) in enumerate(counter_logs.versions()):
            records = [counter_logs.random_record(random.Random(seed), module, version)] * 2
            yield counter_logs.counter_log(
                {module: records}, versions={module: version}, order="<>"[seed % 2], compress=toy
            )


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(seeds(sys.argv[1])):
        (folder / f"seed-{number}").write_bytes(content)
