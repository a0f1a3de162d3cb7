"""Studies of several runs in Thicket."""

import pytest

import hatchio

from ..programs import profiled, random_program
from ..support import DATA

thicket = pytest.importorskip("thicket")


def study(frames, **options):
    parts = [
        thicket.Thicket.thicketize_graphframe(frame.to_hatchet(**options), f"run{number}")
        for number, frame in enumerate(frames)
    ]
    return thicket.Thicket.concat_thickets(parts, disable_tqdm=True)


@pytest.mark.parametrize("cycles", [False, True])
def test_after_unify_each_function_is_one_node(cycles):
    """The runs differ in their lines, their folders and each function's heaviest caller."""
    runs = [
        profiled("\n" * seed + random_program(seed, cycles=cycles), f"/{seed}/job.py")
        for seed in range(3)
    ]
    frames = [profile.to_graphframe() for profile, _ in runs]
    functions = {stack[-1] for _, truth in runs for stack in truth} | {"main"}
    together = study(hatchio.unify(frames), acyclic=True)
    assert sorted(node.frame["name"] for node in together.graph.traverse()) == sorted(functions)
    total = sum(truth.total() for _, truth in runs) / 1e3
    assert together.dataframe["time"].sum() == pytest.approx(total)
    assert len(study(frames, acyclic=True).graph) > len(functions)


def test_a_study_knows_each_runs_command_host_and_date():
    runs = [hatchio.read_run(DATA / "run-reruns" / name, run=0) for name in ("same", "slow")]
    metadata = study(hatchio.unify(run.to_graphframe() for run in runs)).metadata
    assert list(metadata["host"]) == ["node1", "node1"]
    assert metadata["command"].str.contains("app.py").all()
    assert metadata["date"].str.fullmatch(r"20\d\d-\d\d-\d\d [\d:]{8} UTC").all()
