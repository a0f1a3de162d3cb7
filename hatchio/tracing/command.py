"""Running a program that is not Python as a child, which the sampler watches through /proc."""

from __future__ import annotations

import contextlib
import ctypes
import glob
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from typing import NoReturn

from .. import _recorder
from . import darshan, endings, layout, process

_STOPS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_PR_SET_PDEATHSIG = 1
_DAY = 86400


def find(name: str) -> str | None:
    """The path of the program that `name` stands for, or None if it is for Python or missing."""
    path = os.path.abspath(name) if os.path.isfile(name) else shutil.which(name)
    if path is None or os.path.isdir(name) or name.endswith((".py", ".pyc", ".pyz")):
        return None
    try:
        with open(path, "rb") as file:
            first = file.readline(256)
    except OSError:  # a binary may be executable and not readable
        return path
    is_script = first.startswith(b"#!") and not re.search(rb"python|pypy|\buv\b", first)
    return path if is_script or first.startswith(b"\x7fELF") else None


def _environment() -> dict[str, str]:
    """Without the LC_CTYPE that Python sets in the C locale."""
    environment = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
        if given := re.search(rb"(?:^|\0)LC_CTYPE=([^\0]*)", file.read()):
            environment["LC_CTYPE"] = os.fsdecode(given[1])
    return environment


def _execute(path: str, command: list[str], added: dict[str, str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(path, command, _environment() | added)
    except OSError as error:
        endings.say(f"hatchio: cannot run {command[0]}: {error.strerror}")
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


class _Witness:
    """An idle process beside the program, in which a signal to the whole group stays pending.

    Nothing else tells such a signal, which the program has too, from one to this process alone.
    """

    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.idler = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        cat, quiet = shutil.which("cat", path=os.defpath) or "cat", subprocess.DEVNULL
        return subprocess.Popen([cat], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)

    def has_had(self, number: int) -> bool:
        time.sleep(0.02)  # a scheduler signals a job's processes one by one
        with open(f"/proc/{self.idler.pid}/status") as file:
            pending = int(file.read().partition("ShdPnd:")[2].split()[0], 16)
        if pending:
            self.seen |= {each for each in signal.valid_signals() if pending >> (each - 1) & 1}
            used, self.idler = self.idler, self._start()
            used.kill()
            used.communicate()
        if number not in self.seen:
            return False
        self.seen.remove(number)
        signal.sigtimedwait([number], 0)  # `timeout` signals both this process and the group
        return True


def _raise(number: int) -> None:
    signal.raise_signal(number)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.pthread_sigmask(signal.SIG_BLOCK, [number])


def _wait(pid: int, witness: _Witness | None) -> int:
    """Pass on signals until the program ends. It stays a zombie, whose last bytes can be read."""
    while not (end := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)):
        got = signal.sigwaitinfo(signal.valid_signals())
        if got.si_pid == os.getpid() or (got.si_signo == signal.SIGCHLD and got.si_code > 0):
            continue
        has_it = False
        with contextlib.suppress(OSError):
            has_it = witness is not None and witness.has_had(got.si_signo)
        if not has_it or os.getpgid(pid) != os.getpgrp():
            os.kill(pid, got.si_signo)
        if got.si_signo in _STOPS and signal.SIGCONT not in signal.sigpending():
            _raise(got.si_signo)
    return end.si_status if end.si_code == os.CLD_EXITED else -end.si_status


def _log_folder(plan: process.Plan) -> str:
    return os.path.join(plan.folder, f"rank{plan.rank}-logs")


def _with_darshan(plan: process.Plan) -> dict[str, str]:
    """The variables for Darshan. Without MPI it names each process's log, in a folder by date."""
    added = {"LD_PRELOAD": darshan.with_preload(plan.darshan)["LD_PRELOAD"]}
    for name in [*filter(re.compile("DARSHAN_(LOGFILE|LOG_|ENABLE_NONMPI)").match, os.environ)]:
        del os.environ[name]
    if not plan.folder:  # the other ranks' Darshan would wait for this one's for ever
        return added if plan.has_shared_log else {}
    added |= darshan.configure(plan.folder)
    if plan.has_shared_log:
        return added | {"DARSHAN_LOGFILE": os.path.join(plan.folder, "job.darshan")}
    for day in range(31):
        date = time.localtime(time.time() + day * _DAY)[:3]
        os.makedirs(os.path.join(_log_folder(plan), *map(str, date)), exist_ok=True)
    return added | {"DARSHAN_LOGPATH": _log_folder(plan), "DARSHAN_ENABLE_NONMPI": "1"}


def _collect_logs(rank: process.ProcessRecorder) -> None:
    """The rank gets its log, or the largest if it wrote none. Others are children's."""
    plan, record = rank.plan, rank.record
    logs = glob.glob(os.path.join(glob.escape(_log_folder(plan)), "**/*.darshan"), recursive=True)
    pids = {log: int(re.findall(r"_id-?[0-9]+-([0-9]+)_", log)[-1]) for log in logs}
    logs.sort(key=lambda log: (pids[log] != record["pid"], -os.path.getsize(log)))
    for log in logs:
        owner = rank
        if log != logs[0]:
            owner = process.ProcessRecorder(plan, parent=record["pid"])
            ended = max(os.path.getmtime(log), record["began"])
            owner.record.update({"pid": pids[log], "began": record["began"], "ended": ended})
            owner.stem = layout.claim_for_child(plan.folder, owner.record)
        owner.record["files"]["io"] = f"{owner.stem}.darshan"
        os.rename(log, os.path.join(plan.folder, f"{owner.stem}.darshan"))
        owner.write_record()
    shutil.rmtree(_log_folder(plan), ignore_errors=True)
    if not logs and not os.path.exists(os.path.join(plan.folder, "job.darshan")) and not plan.rank:
        hint = " If the ranks use no MPI, add --no-mpi" if plan.has_shared_log else ""
        endings.say(f"hatchio: no I/O log: Darshan needs a dynamic program that exits.{hint}")


def run(path: str, plan: process.Plan) -> NoReturn:
    """Run the program at `path`, record it if the plan has a folder, and end as it does."""
    added: dict[str, str] = {}
    if plan.darshan:
        with process.never_failing("the I/O"):
            added = _with_darshan(plan)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not plan.folder:
        _execute(path, plan.command, added)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    parent, (held, release), libc = os.getpid(), os.pipe(), ctypes.CDLL(None)
    if (pid := os.fork()) == 0:
        libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        os.close(release)
        os.read(held, 1)  # until the sampler watches
        if os.getppid() != parent:
            os._exit(1)
        signal.signal(signal.SIGCHLD, on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _execute(path, plan.command, added)

    recorder, witness = process.ProcessRecorder(plan), None
    record = recorder.record
    record["pid"] = pid
    if plan.has_shared_log:
        record["files"]["io"] = "job.darshan"
    with process.never_failing("the signals"):
        witness = _Witness()
    recorder.announce()
    recorder.start_sampling(pid=pid, name=os.path.basename(plan.command[0]))
    os.close(release)
    with open(os.devnull, "r+b") as nothing:  # so that the program alone can close its pipes
        for stream in filter(None, (sys.stdin, sys.stdout)):
            os.dup2(nothing.fileno(), stream.fileno())
    status = _wait(pid, witness)
    with process.never_failing("the samples"):
        _recorder.stop_sampling()
    record["ended"], record["status"] = time.time(), status
    recorder.write_record()
    if plan.darshan:
        with process.never_failing("the I/O"):
            _collect_logs(recorder)
    os.waitpid(pid, 0)
    if witness is not None:
        witness.idler.kill()
        witness.idler.wait()
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the program's core is the one to keep
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        _raise(-status)
    os._exit(status if status >= 0 else 128 - status)
