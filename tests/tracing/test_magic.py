"""`%%hatchio`, in a shell of its own."""

import pytest

from ..support import python

SESSION = r"""
import hatchio, pathlib, pstats, warnings
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.error import UsageError
from traitlets.config import Config

# From Python 3.12, the thread that saves the history would enter cProfile.
shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
names = shell.user_ns

def cell(text):
    return shell.run_cell(text, store_history=True)

def calls(run):
    stats = pstats.Stats(f"{run.folder}/rank0.pstats").stats
    return {(file, name): entry[1] for (file, _, name), entry in stats.items()}

cell("%load_ext hatchio")
cell("from hatchio import tracing\n@tracing.region\ndef work(i=0): return i")

run = cell("%%hatchio --cprofile\nkept = [work(1), work(2)]\n!echo from a command").result
assert names["kept"] == [1, 2] and calls(run)["In[2]", "work"] == 2 and not run.warnings
assert calls(run)["In[3]", "In[3]"] == 1 and run.command == ["%%hatchio", "In[3]"]
assert run.regions.to_pandas().name.tolist() == ["work"] * 2
assert len(run) == 1 and len(run.memory) >= 2 and run.io is None

with warnings.catch_warnings(action="ignore"):
    outcome = cell("%%hatchio failed --no-memory\nwork()\n1 / 0")
assert isinstance(outcome.error_in_exec, ZeroDivisionError)
assert len(names["failed"].regions) == 1 and names["failed"].memory is None

runs = [cell(f"%%hatchio -o kept\nlist(map(work, range({count})))").result for count in (3, 4)]
assert [len(each.regions) for each in runs] == [3, 4]
assert pathlib.Path("kept/hatchio-run-2").is_dir()

run = cell("%%hatchio\nimport multiprocessing as m\np = m.Process()\np.start()\np.join()").result
assert len(run) == 2 and not run.warnings

earlier = f"In[{shell.execution_count}]"
cell("import time\ndef nap():\n    time.sleep(0.1)  # of an earlier cell")
run = cell("%%hatchio\nnap()").result
stacks = hatchio.read_stacks(f"{run.folder}/rank0.samples")
top = stacks.totals("line").reset_index().iloc[0]
assert (top["file"], top["line"]) == (earlier, 3) and "of an earlier cell" in top["text"]
[root] = stacks.to_graphframe().graph.roots
assert [node.frame["name"] for node in root.children] == ["nap"]

run = cell("%%hatchio\nimport joblib\njoblib.Parallel(2)([joblib.delayed(nap)()])").result
lines = run.stacks.totals("line").reset_index()
assert "of an earlier cell" in lines.text[(lines.file == earlier) & (lines.line == 3)].item()

for line in ("--nope", "1st", "-o /dev/null/out"):
    assert isinstance(cell(f"%%hatchio {line}\nkept = None").error_in_exec, UsageError)
assert names["kept"] == [1, 2]
"""


def test_cells_give_their_runs(tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    done = python(tmp_path, SESSION)
    assert "from a command" in done.stdout and "could not record" not in done.stdout + done.stderr
