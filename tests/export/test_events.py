"""Overlapping requests reach other viewers on the fewest threads on which they nest."""

import json
import random

import pytest

from ..support import trace_of


def lowest_threads(spans):
    """The slow way: try each thread in turn, against all that it holds."""
    threads, chosen = [], {}
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        fits = (all(other <= start or end <= other for other in ends) for ends in threads)
        chosen[start, end] = next((i for i, fit in enumerate(fits) if fit), len(threads))
        if chosen[start, end] == len(threads):
            threads.append([])
        threads[chosen[start, end]].append(end)
    return chosen


@pytest.mark.parametrize("seed", range(8))
def test_each_request_takes_the_lowest_thread_that_fits(seed, tmp_path):
    rng = random.Random(seed)
    starts = [rng.randrange(200) for _ in range(300)]
    spans = {(start, start + rng.randrange(1, 2 ** (seed + 2))) for start in starts}
    trace = trace_of(*[(0, "write", 0, 1, float(start), float(end)) for start, end in spans])
    trace.to_chrome_trace(tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    events = [event for event in events if event["ph"] == "X"]
    first = min(event["tid"] for event in events)
    found = {(e["ts"] / 1e6, (e["ts"] + e["dur"]) / 1e6): e["tid"] - first for e in events}
    assert found == lowest_threads(spans)
