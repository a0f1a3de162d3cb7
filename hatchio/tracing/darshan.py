"""Starting this interpreter again with Darshan's runtime loaded, and set up for Python."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
from typing import Any, NoReturn

from .. import _recorder
from ..base.output import replacing
from . import endings, launchers

# What the first interpreter leaves for the second.
_FOLDER = "HATCHIO_RESTARTED_FOLDER"
_WITH_MPI = "HATCHIO_RESTARTED_WITH_MPI"
_WITHOUT_MPI = "DARSHAN_ENABLE_NONMPI"

# A record of DXT stands for 1 KiB of requests. All of a module must deflate into MODMEM.
_SETTINGS = """\
MODMEM 16
NAMEMEM 2
MAX_RECORDS 8192 POSIX
MAX_RECORDS 2048 MPI-IO,STDIO
MAX_RECORDS 16384 DXT_POSIX,DXT_MPIIO
"""
_IMPORTED = (
    r"\.pyc?$",
    r"/__pycache__/",
    r"/(site|dist)-packages/",
    r"\.so(\.[0-9]+)*$",
    r"/pyvenv\.cfg$",
    r"/python[0-9]+t?\.zip$",
)
# Darshan's own list has all of /dev and /var, and so /dev/shm and /var/tmp.
_SYSTEM_FOLDERS = (
    "/etc/,/usr/,/bin/,/boot/,/lib/,/opt/,/sbin/,/sys/,/proc/,"
    "/var/cache/,/var/lib/,/var/log/,/var/run/,/var/spool/"
)
_DEVICES = (r"^/dev/([^s]|s[^h])", r"^/dev/shm/(mpich_|vader_|sm_segment|ucx_|psm[23]?_shm)")
_OWN = (
    r"(children/)?rank[0-9][^/]*\.(json|pstats|dat|samples)$",
    r"(children/)?\.hatchio-",
    r"hatchio-run\.json$",
)


def _literal(path: str) -> str:
    """A pattern for a path. In Darshan's settings it can hold neither space nor comma."""
    return re.sub(r"[^\w/-]+", "[^/]+", path, flags=re.ASCII)


def _settings(folder: str) -> tuple[bytes, dict[str, str]]:
    """The content of Darshan's file of settings, and the variables that complete it."""
    theirs, variables = b"", {}
    if os.environ.get("DARSHAN_CONFIG_PATH"):
        with open(os.environ["DARSHAN_CONFIG_PATH"], "rb") as file:
            theirs = file.read()
    patterns = [*_IMPORTED, f"^{_literal(os.path.dirname(os.__file__))}/"]
    patterns += [f"^{_literal(folder)}/{each}" for each in _OWN]
    if "DARSHAN_EXCLUDE_DIRS" not in os.environ:
        variables["DARSHAN_EXCLUDE_DIRS"] = _SYSTEM_FOLDERS
        patterns += _DEVICES
    text = _SETTINGS + "".join(f"NAME_EXCLUDE {each} *\n" for each in patterns)

    # Enabling wins over disabling, and either variable voids the file's lines of both kinds.
    enabled, disabled = os.environ.get("DARSHAN_MOD_ENABLE"), os.environ.get("DARSHAN_MOD_DISABLE")
    in_file = re.findall(r"(?m)^\s*MOD_DISABLE[ \t]+(\S+)", os.fsdecode(theirs))
    off = ",".join([*in_file, disabled or ""]).split(",")
    if traces := [name for name in ("DXT_POSIX", "DXT_MPIIO") if not {name, "*"} & {*off}]:
        text += f"MOD_ENABLE {','.join(traces)}\n"
        if enabled is not None or disabled is not None:
            variables["DARSHAN_MOD_ENABLE"] = ",".join([enabled, *traces] if enabled else traces)
    return text.encode() + theirs, variables  # the later line wins


def has_mpi(library: str) -> bool:
    """Whether this Darshan was built with MPI."""
    with open(library, "rb") as file:
        return b"PMPI_Init" in file.read()


def _other_preloads(library: str) -> list[str]:
    """LD_PRELOAD without this Darshan, and without one that the site loads into every program."""
    preloads = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    return [each for each in preloads if each != library and "libdarshan.so" not in each]


def with_preload(library: str) -> dict[str, str]:
    return os.environ | {"LD_PRELOAD": ":".join([library, *_other_preloads(library)])}


def _forget_preload(library: str) -> None:
    """Give the program's commands no Darshan, as they would write their logs over the run's."""
    if others := _other_preloads(library):
        os.environ["LD_PRELOAD"] = ":".join(others)
    else:
        os.environ.pop("LD_PRELOAD", None)


def check(library: str) -> None:
    """Raise OSError unless the library loads. One that lacks another would end the program."""
    import subprocess

    os.stat(library)
    code = "import ctypes; getattr(ctypes.CDLL(None), '__darshan_core')"
    trial = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code],
        env=with_preload(library) | {"DARSHAN_DISABLE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if trial.returncode != 0:
        complaint = trial.stderr.partition("Traceback")[0].strip()
        raise OSError(complaint or f"{library} is not the libdarshan.so of Darshan 3.4 or later")


def configure(folder: str) -> dict[str, str]:
    """Write the settings, unless another rank has, and return the variables for Darshan."""
    path = os.path.join(folder, "darshan.conf")
    try:
        content, variables = _settings(folder)
        if not _holds(path, content):
            with replacing(path) as file:
                file.write(content)
    except OSError as error:
        endings.say(f"hatchio: could not set up Darshan, which keeps its defaults: {error}")
        return {}
    return variables | {"DARSHAN_CONFIG_PATH": path}


def _holds(path: str, content: bytes) -> bool:
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read() == content
    return False


def restart(library: str, folder: str, *, with_mpi: bool) -> NoReturn:
    """Run this command again in the same process, where `restarted_folder` then gives `folder`."""
    environment = with_preload(library) | {_FOLDER: folder, _WITH_MPI: "1" if with_mpi else ""}
    if folder:
        environment |= configure(folder)
    environment.pop(_WITHOUT_MPI, None)  # it would trace the interpreter's own start
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def _close_each(low: int, high: int, /) -> None:
    """As ``os.closerange``, whose one system call Darshan does not see."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if low <= descriptor < high:
            with contextlib.suppress(OSError):
                os.close(descriptor)


def _mend() -> None:
    """Keep Darshan from crediting a file with what goes through its old descriptor."""
    _recorder.mend_darshan()
    endings.replace_in_os("closerange", _close_each)


def restarted_folder(library: str) -> str | None:
    """The run's folder, if this is the second interpreter."""
    folder = os.environ.pop(_FOLDER, None)
    if folder is not None:
        _forget_preload(library)
        _mend()
    return folder


def waits_for_mpi() -> bool:
    """Whether this process's Darshan starts with MPI, and writes one log for all ranks."""
    return bool(os.environ.pop(_WITH_MPI, ""))


@functools.cache
def _preload_in_workers(library: str) -> None:
    """Load Darshan in spawned workers. It stays idle, so that the fork server writes no log."""
    from multiprocessing import util

    spawn = util.spawnv_passfds

    def spawn_with_darshan(path: Any, args: Any, passfds: Any) -> int:
        if not launchers.starts_worker(args):
            return spawn(path, args, passfds)
        os.putenv("LD_PRELOAD", with_preload(library)["LD_PRELOAD"])  # os.environ stays as it is
        try:
            return spawn(path, args, passfds)
        finally:
            os.putenv("LD_PRELOAD", os.environ.get("LD_PRELOAD", ""))

    util.spawnv_passfds = spawn_with_darshan


@functools.cache
def _preload_in_loky(library: str, package: str) -> None:
    module = vars(importlib.import_module(f"{package}.fork_exec"))
    spawn = module["fork_exec"]

    def spawn_with_darshan(*arguments: Any, env: Any = None, **options: Any) -> Any:
        preload = {"LD_PRELOAD": with_preload(library)["LD_PRELOAD"]}
        return spawn(*arguments, env=preload | (env or {}), **options)

    module["fork_exec"] = spawn_with_darshan


def reach_loky(library: str) -> None:
    """Load Darshan in joblib's default workers. Call it as a worker is about to be spawned."""
    for package in ("joblib.externals.loky.backend", "loky.backend"):
        if package in sys.modules:
            _preload_in_loky(library, package)


def trace_without_mpi(library: str) -> None:
    """Have Darshan trace this process, if it does not yet, and reach the workers that it spawns."""
    _forget_preload(library)
    _preload_in_workers(library)
    _mend()
    _recorder.start_darshan()


def name_log(path: str) -> None:
    """Darshan reads this variable as it ends."""
    os.putenv("DARSHAN_LOGFILE", path)
