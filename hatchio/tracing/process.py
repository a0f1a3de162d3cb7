"""Recording a whole process into a run's folder: its stacks, memory, regions and I/O."""

from __future__ import annotations

import contextlib
import functools
import os
import resource
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any, NamedTuple

from .. import __version__, _recorder
from ..base.output import replacing
from . import darshan, endings, launchers, layout, profiling, sampling, session, workers
from .layout import Manifest, Process, Recording, Usage

_START_COMMANDS = ("subprocess", "pty")  # modules that fork only to execute a command
_say_once = functools.cache(endings.say)


class Plan(NamedTuple):
    """What to record, and where."""

    folder: str
    command: list[str]
    recordings: list[Recording]
    interval: float  # seconds between samples, or 0 to let them grow with the run
    rank: int
    ranks: int
    darshan: str = ""  # the library
    has_shared_log: bool = False  # Darshan writes one log for all ranks, as MPI ends


def _new_record(rank: int, parent: int) -> Process:
    return Process(
        rank=rank,
        host=launchers.host(),
        pid=os.getpid(),
        parent=parent,
        began=time.time(),
        ended=None,
        status=None,
        files={},
    )


def _usage(earlier: resource.struct_rusage) -> Usage:
    """What was used, without the children that had ended `earlier`, as in a script before exec."""
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    per_mib = 2**20 if sys.platform == "darwin" else 2**10
    peak = own.ru_maxrss / per_mib
    # That figure may be the launcher's, from before the exec.
    with contextlib.suppress(OSError, IndexError), open("/proc/self/status", "rb") as file:
        peak = int(file.read().partition(b"VmHWM:")[2].split()[0]) / 2**10
    return Usage(
        cpu=own.ru_utime + own.ru_stime,
        peak=peak,
        children_cpu=children.ru_utime - earlier.ru_utime + (children.ru_stime - earlier.ru_stime),
        children_peak=children.ru_maxrss / per_mib if children.ru_maxrss > earlier.ru_maxrss else 0,
    )


def claim_folder(plan: Plan) -> Plan:
    """The plan, with the folder that this run gets within the one that was asked for."""
    manifest = Manifest(
        version=layout.VERSION,
        hatchio=__version__,
        command=plan.command,
        began=time.time(),
        ranks=plan.ranks,
        job=launchers.job(),
        launch=launchers.launch(),
        recordings=plan.recordings,
    )
    directory = os.path.abspath(os.path.expanduser(plan.folder))
    is_alone = plan.ranks == 1 or not launchers.is_launched()
    folder = layout.claim(directory, manifest, _new_record(plan.rank, 0), is_alone=is_alone)
    return plan._replace(folder=folder)


def feasible(plan: Plan) -> Plan:
    """The plan, with cProfile in the place of stacks where these cannot be sampled."""
    if "stacks" not in plan.recordings or not (reason := sampling.why_no_stacks()):
        return plan
    if plan.rank == 0:
        endings.say(f"hatchio: recording with cProfile, which slows short calls: {reason}")
    others = [name for name in plan.recordings if name not in ("stacks", "profile")]
    return plan._replace(recordings=["profile", *others])


class never_failing:
    """A failure to record costs a line on stderr, and the program goes on.

    It is a class, since contextlib's frames would be sampled as the program's.
    """

    def __init__(self, what: str) -> None:
        self.what = what

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, frames: object) -> bool:
        if isinstance(error, Exception):
            endings.say(f"hatchio: could not record {self.what}: {error}")
        return isinstance(error, Exception)


class ProcessRecorder:
    """The recordings of this process. `roots` and `cells` are as for `sampling.start`."""

    def __init__(
        self,
        plan: Plan,
        *,
        parent: int = 0,
        roots: Sequence[CodeType] = (),
        cells: Sequence[sampling.Cell] = (),
    ) -> None:
        self.plan = plan
        self.roots = roots
        self.cells = cells
        self.record = _new_record(plan.rank, parent)
        self.stem = f"rank{plan.rank}"
        self.profiler: profiling.Profiler | None = None
        self.owns_regions = False
        self.earlier_children = resource.getrusage(resource.RUSAGE_CHILDREN)

    def _path(self, name: str) -> str:
        return os.path.join(self.plan.folder, name)

    def begin(self) -> None:
        """Begin all but the sampling, which is to start just before the program does."""
        global current
        with endings.lock():
            if "profile" in self.plan.recordings or "io" in self.plan.recordings:
                endings.guard(lingers=not self.record["parent"] and launchers.is_launched())
            if self.record["parent"]:
                endings.guard_worker()
                self.stem = layout.claim_for_child(self.plan.folder, self.record)
            current = self
            endings.watch(_on_end)
            starts = {
                "profile": self._begin_profile,
                "io": self._begin_io,
                "regions": self._begin_regions,
            }
            for name, start in starts.items():
                if name in self.plan.recordings:
                    with never_failing(f"the {name}"):
                        start()
            workers.hand_down("run", _for_worker)
            self.announce()

    def announce(self) -> None:
        """Write the record, with the names of the sampler's files."""
        self.record["files"]["stacks"] = f"{self.stem}.samples"
        if "memory" in self.plan.recordings:
            self.record["files"]["memory"] = f"{self.stem}.dat"
        self.write_record()

    def _begin_profile(self) -> None:
        # The program's first call of `wrap` would otherwise put this import into its profile.
        from . import communicators  # noqa: F401

        self.profiler = profiling.new_profiler(self._give_way)
        self.record["files"]["profile"] = f"{self.stem}.pstats"

    def _give_way(self) -> None:
        if self.profiler is not None:
            self.end_profile()
            endings.say("hatchio: the program starts a cProfile of its own, so the run's ends here")

    def start_sampling(self, **watched: Any) -> None:
        """`watched` is the ``pid`` and ``name`` of a program to sample in place of this one."""
        with endings.lock(), never_failing("the samples"):
            self._start_sampling(watched)

    def _start_sampling(self, watched: dict[str, Any]) -> None:
        paths = {recording: self._path(name) for recording, name in self.record["files"].items()}
        open(paths["stacks"], "xb").close()
        if "memory" in paths:
            command = " ".join(shlex.join(self.plan.command).splitlines())
            with open(paths["memory"], "xb") as file:
                file.write(f"CMDLINE {command}\n".encode(errors="backslashreplace"))
        sampling.start(
            samples=paths["stacks"],
            memory=paths.get("memory", ""),
            stacks="stacks" in self.plan.recordings,
            interval=self.plan.interval,
            rank=self.plan.rank,
            parent=self.record["parent"],
            roots=self.roots,
            cells=self.cells,
            **watched,
        )

    def _begin_regions(self) -> None:
        name = layout.next_region_file(self.plan.folder, self.record)
        if not self.record["parent"]:  # a child's regions go on by themselves
            if session.current is not None:
                raise RuntimeError(f"they are being traced to {session.current.directory}")
            plan = self.plan
            ours = session.Session(plan.folder, starter="run", rank=plan.rank, ranks=plan.ranks)
            ours.rank_is_fixed = True
            session.begin(ours, parent=0)
            self.owns_regions = True
        if session.current is not None:
            self.record["files"]["regions"] = name

    def _begin_io(self) -> None:
        if not _recorder.darshan_is_loaded():
            return
        if self.plan.has_shared_log and self.record["parent"]:
            return
        name = "job.darshan"
        if not self.plan.has_shared_log:
            name = f"{self.stem}.darshan"
            darshan.trace_without_mpi(self.plan.darshan)
        darshan.name_log(self._path(name))
        self.record["files"]["io"] = name

    def write_record(self) -> None:
        with never_failing("the process"), replacing(self._path(f"{self.stem}.json")) as file:
            file.write(layout.encode(self.record))

    def call(self, function: Callable[[], object]) -> None:
        """Profile one call. It becomes the profile's root, as this frame began before."""
        profiler = self.profiler
        if profiler is not None:
            profiler.enable()
        try:
            function()
        finally:
            if profiler is not None and self.profiler is profiler:
                profiler.disable()

    def _write_profile(self, profiler: profiling.Profiler) -> None:
        profiler.disable()
        with never_failing("the profile"):
            self.record["profiling"] = profiler.seconds_added()
            content = profiler.encode({cell.file: cell.shown for cell in self.cells})
            with replacing(self._path(self.record["files"]["profile"])) as file:
                file.write(content)

    def end_profile(self) -> None:
        with endings.lock():
            profiler, self.profiler = self.profiler, None
            if profiler is not None:
                _recorder.pause_sampling()
                self._write_profile(profiler)
                self.write_record()
                _recorder.resume_sampling()

    def save(self, ending: endings.Ending) -> None:
        """Write all as if the process ended here. If it does not, call `go_on`."""
        _recorder.pause_sampling()
        if self.profiler is not None:
            self._write_profile(self.profiler)
        self._write_end(ending)

    def go_on(self) -> None:
        with endings.lock():
            self.record["ended"] = None
            self.write_record()
            if "io" in self.record["files"] and not self.plan.has_shared_log:
                _say_once("hatchio: an exec failed after Darshan's log was written, which ends it")
            _recorder.resume_sampling()
            if self.profiler is not None:
                self.profiler.enable()

    def end(self, ending: endings.Ending) -> None:
        global current
        with endings.lock():
            if current is not self:
                return
            current = None
            with never_failing("the samples"):
                _recorder.stop_sampling()
            if self.profiler is not None:
                self.profiler.disable()
            self._end_regions()
            self.end_profile()
            self._write_end(ending)

    def _write_end(self, ending: endings.Ending) -> None:
        self.record["ended"] = time.time()
        self.record["usage"] = _usage(self.earlier_children)
        if ending.status is not None:
            self.record["status"] = ending.status
        self.write_record()
        if "io" in self.record["files"]:
            self._end_io(ending)
            if self.record["parent"]:  # writing the log raises the peak that the parent is told
                self.record["usage"] = _usage(self.earlier_children)
                self.write_record()

    def _end_regions(self) -> None:
        is_child, files = bool(self.record["parent"]), self.record["files"]
        if self.owns_regions or is_child:
            session.stop()
        if is_child and "regions" in files and not os.path.exists(self._path(files["regions"])):
            del files["regions"]  # a child makes its file for its first region

    def _end_io(self, ending: endings.Ending) -> None:
        if not self.plan.has_shared_log:
            dies_of_signal = (self.record["status"] or 0) < 0
            # A pool may terminate a worker that is on its way out, before Darshan's own turn.
            if ending.is_abrupt or dies_of_signal or self.record["parent"]:
                _recorder.write_darshan_log()
            return
        log = self._path(self.record["files"]["io"])
        if _recorder.darshan_is_tracing():
            # A scheduler signals all ranks, and those in MPI_Finalize wait for just this.
            if ending.status == -endings.SIGTERM and launchers.mpi_allows_threads():
                _recorder.write_darshan_log()
        elif self.plan.rank == 0 and not os.path.exists(log):
            endings.say("hatchio: no I/O was recorded. If the ranks use no MPI, add --no-mpi")


current: ProcessRecorder | None = None


def _on_end(ending: endings.Ending) -> endings.Undo:
    if current is None:
        return None
    if ending.may_fail:
        current.save(ending)
        return current.go_on
    current.end(ending)
    return None


def _for_worker() -> workers.Call:
    if current is None:
        return _go_on_in_child, (None, 0)
    if "io" in current.record["files"] and not current.plan.has_shared_log:
        with never_failing("the I/O of joblib's workers"):
            darshan.reach_loky(current.plan.darshan)
    return _go_on_in_child, (current.plan, os.getpid(), [*current.cells, *sampling.origins()])


def _go_on_in_child(
    plan: Plan | None,
    parent: int,
    cells: Sequence[sampling.Cell] = (),
    roots: Sequence[CodeType] = (),
) -> None:
    if plan is None or current is not None:
        return
    child = ProcessRecorder(plan, parent=parent, roots=roots, cells=cells)
    with never_failing("a child process"):
        child.begin()
        child.start_sampling()
        if child.profiler is not None:
            child.profiler.enable()


def _go_on_after_fork() -> None:
    global current
    parents, current = current, None
    if parents is None:
        return
    if parents.profiler is not None:
        parents.profiler.disable()
        parents.profiler = None
    forker = sys._getframe().f_back
    if forker is None or forker.f_globals.get("__name__") not in _START_COMMANDS:
        _go_on_in_child(parents.plan, parents.record["pid"], parents.cells, parents.roots)


os.register_at_fork(after_in_child=_go_on_after_fork)
