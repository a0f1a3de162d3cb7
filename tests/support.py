"""Where the test files are, and helpers that several test modules use."""

import csv
import io
import marshal
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import pandas as pd
import pytest

import hatchio

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
SHARED = ROOT.parent / "shared"
ABSENT = "the folder ../shared is absent"
example = hatchio.examples.path


def shared(name):
    if not SHARED.exists():
        pytest.skip(ABSENT)
    return SHARED / name


def shared_files(*patterns):
    """Parameters for the files of ../shared/data that match."""
    if not SHARED.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=ABSENT))]
    paths = sorted(path for pattern in patterns for path in (SHARED / "data").glob(pattern))
    assert paths
    return [pytest.param(path, id=path.name) for path in paths]


def expected(kind):
    with shared(f"data/expected-{kind}.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def quietly(reader, source, **options):
    """Read, with the warnings left in the result alone. Bytes are the content."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", hatchio.DataWarning)
        return reader(io.BytesIO(source) if isinstance(source, bytes) else source, **options)


def rows(result, names=None):
    frame = result if isinstance(result, pd.DataFrame) else result.to_pandas()
    return list(zip(*(frame[name].tolist() for name in names or frame.columns)))


REQUEST = ["module", "op", "rank", "file", "host", "segment", "offset", "length", "start", "end"]


def trace_of(*requests, columns="rank op offset length start end", **constants):
    frame = pd.DataFrame(list(requests), columns=columns.split())
    return hatchio.IOTrace.from_pandas(frame.assign(**constants))


def profile_of(calls, own=None, folder="/src"):
    """A profile from {(caller, callee): seconds}. A caller of None is the outside."""
    names = dict.fromkeys(name for pair in calls for name in pair if name)
    callers = {name: {} for name in names}
    for (caller, callee), time in calls.items():
        callers[callee][caller and (f"{folder}/{caller}.py", 1, caller)] = (1, 1, 0.0, time)
    stats = {}
    for name, edges in callers.items():
        count, total = len(edges), sum(edge[3] for edge in edges.values())
        edges.pop(None, None)
        stats[f"{folder}/{name}.py", 1, name] = (
            count,
            count,
            (own or {}).get(name, 0.0),
            total,
            edges,
        )
    return hatchio.read_pstats(io.BytesIO(marshal.dumps(stats)))


def python(folder, code, *, launcher=(), check=True, **options):
    """Run a script in a folder."""
    script = folder / "script.py"
    script.write_text(textwrap.dedent(code))
    line = [*launcher, sys.executable, str(script)]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=120, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def as_nobody(folder, setup, code):
    """The lines that code prints for a user without privileges. `setup` does the imports."""
    folder.chmod(0o777)
    drop = "if os.geteuid() == 0:\n    os.seteuid(65534)"
    script = "\n".join(["import os, hatchio", setup, drop, textwrap.dedent(code)])
    return python(folder, script).stdout.splitlines()
