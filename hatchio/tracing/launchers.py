"""Where this process stands in its job: its rank, its host, and who started it."""

from __future__ import annotations

import os
import sys
from types import ModuleType

# The variable with the rank, and those that may have the number of ranks.
_LAUNCHERS = {
    "OMPI_COMM_WORLD_RANK": ["OMPI_COMM_WORLD_SIZE"],
    "MV2_COMM_WORLD_RANK": ["MV2_COMM_WORLD_SIZE"],
    "PMI_RANK": ["PMI_SIZE"],
    "PMI_ID": ["PMI_SIZE"],
    "PMIX_RANK": ["PALS_WORLD_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"],
    "PALS_RANKID": ["PALS_WORLD_SIZE"],
    "FLUX_TASK_RANK": ["FLUX_JOB_SIZE"],
}
_JOB_IDS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID")
_LAUNCH_IDS = ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID", "I_MPI_HYDRA_UUID")
_TORCH_IDS = ("TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT")
_WORKER_COMMANDS = ("from multiprocessing.spawn import", "from multiprocessing.forkserver import")
_MOST_WRAPPERS = 8  # scripts between a launcher and the rank
UNKNOWN = 0  # as a number of ranks


def _number(*variables: str) -> int | None:
    """The value of the first of the variables that holds a number."""
    for variable in variables:
        value = os.environ.get(variable, "")
        if value.isascii() and value.isdigit() and len(value) <= 9:
            return int(value)
    return None


def _beside_master(rank: int, ranks: int) -> tuple[int, int]:
    """The workers that MPIPoolExecutor spawns have a world of their own, and follow its rank 0."""
    if sys.orig_argv[-2:] == ["-m", "mpi4py.futures.server"]:
        return rank + 1, UNKNOWN
    return rank, ranks


def _running_mpi() -> ModuleType | None:
    """The module mpi4py.MPI, if MPI runs. Importing it would start MPI."""
    mpi = sys.modules.get("mpi4py.MPI")
    try:
        if mpi is not None and mpi.COMM_WORLD and mpi.Is_initialized() and not mpi.Is_finalized():
            return mpi
    except AttributeError:  # the module is only half imported
        pass
    return None


def place_from_mpi() -> tuple[int, int] | None:
    """The rank and the number of ranks, if MPI runs."""
    if mpi := _running_mpi():
        return _beside_master(mpi.COMM_WORLD.Get_rank(), mpi.COMM_WORLD.Get_size())
    return None


def mpi_allows_threads() -> bool:
    """Whether any thread may call MPI at any time, as mpi4py asks for by default."""
    mpi = _running_mpi()
    return mpi is not None and mpi.Query_thread() == mpi.THREAD_MULTIPLE


def _place_from_torch() -> tuple[int, int] | None:
    """The place that RANK and WORLD_SIZE give, unless they are inherited by an MPI launch.

    torchrun itself is often started by one, once for each node.
    """
    rank, ranks = _number("RANK"), _number("WORLD_SIZE")
    is_innermost = "TORCHELASTIC_RUN_ID" in os.environ or _number(*_LAUNCHERS) is None
    return (rank, ranks) if rank is not None and ranks and is_innermost else None


def place_from_launcher() -> tuple[int, int]:
    """The rank and the number of ranks that the environment gives."""
    if place := _place_from_torch():
        return place
    for rank_variable, size_variables in _LAUNCHERS.items():
        rank = _number(rank_variable)
        if rank is not None:
            return _beside_master(rank, _number(*size_variables) or UNKNOWN)
    # Slurm is last, since ranks under mpirun can inherit its values from the batch script.
    rank = _number("SLURM_PROCID") or 0
    if rank == 0 and _number("SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS") is None:
        return 0, UNKNOWN  # the batch script itself, whose SLURM_NTASKS is only what it may start
    return rank, _number("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS") or UNKNOWN


def is_launched() -> bool:
    """Whether a launcher started this process as one of several, or of an unknown number."""
    rank, ranks = place_from_launcher()
    if ranks == UNKNOWN:
        return rank > 0 or any(variable in os.environ for variable in _LAUNCHERS)
    return ranks > 1


def host() -> str:
    """The host's name, fit to be part of a file's name."""
    return "".join(
        each if each.isascii() and (each.isalnum() or each in ".-") else "_"
        for each in os.uname().nodename
    )


def job() -> str:
    """The scheduler's id of the job, or the empty string."""
    return next((os.environ[name] for name in _JOB_IDS if name in os.environ), "")


def _hydra_port() -> str:
    """MPICH's mpiexec exports no id, but all its proxies are given one port to call back."""
    pid = os.getppid()
    try:
        for _ in range(_MOST_WRAPPERS):
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = file.read().split(b"\0")
            if b"--control-port" in words:
                return os.fsdecode(words[words.index(b"--control-port") + 1].rpartition(b":")[2])
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:
        pass
    return ""


def launch() -> str:
    """What the ranks of one launch share and those of another do not, or the empty string."""
    if _place_from_torch():
        return ":".join(os.environ[name] for name in _TORCH_IDS if name in os.environ)
    for name in _LAUNCH_IDS:
        if os.environ.get(name):
            return os.environ[name]
    if _number("PMI_RANK", "PMI_ID") is not None and (port := _hydra_port()):
        return port
    # Under mpirun, only the ranks on other nodes may have a step, which is that of its daemons.
    if place_from_launcher() == (_number("SLURM_PROCID"), _number("SLURM_STEP_NUM_TASKS")):
        return os.environ.get("SLURM_STEP_ID", "")
    return ""


def job_and_launch(ranks: int) -> str:
    """What tells one run's region files from another's, within the 47 bytes of their header.

    A lone rank leaves its launch out, since the workers that it may spawn are of another.
    """
    if ranks > 1 and (its_launch := launch()):
        return f"{job()[:23]}/{its_launch[-23:]}"
    return job()


def starts_worker(command: list[str]) -> bool:
    """Whether multiprocessing spawns a worker or its fork server by this command line."""
    return any(code in os.fsdecode(word) for word in command for code in _WORKER_COMMANDS)
