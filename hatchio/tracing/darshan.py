"""Starting this interpreter again with Darshan's runtime loaded, and set up for Python."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from typing import Any, NoReturn

from .. import _recorder
from ..base.output import replacing
from . import endings, launchers

# What the first interpreter leaves for the second.
_FOLDER = "HATCHIO_RESTARTED_FOLDER"
_WITHOUT_MPI = "DARSHAN_ENABLE_NONMPI"

# A record of DXT stands for 1 KiB of requests. All of a module must deflate into MODMEM.
_SETTINGS = """\
MOD_ENABLE DXT_POSIX,DXT_MPIIO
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
_OWN = (
    r"(children/)?rank[0-9][^/]*\.(json|pstats|dat|samples)$",
    r"(children/)?\.hatchio-",
    r"hatchio-run\.json$",
)


def _literal(path: str) -> str:
    """A pattern for a path. In Darshan's settings it can hold neither space nor comma."""
    return re.sub(r"[^\w/-]+", "[^/]+", path, flags=re.ASCII)


def _settings(folder: str) -> bytes:
    patterns = [*_IMPORTED, f"^{_literal(os.path.dirname(os.__file__))}/"]
    patterns += [f"^{_literal(folder)}/{each}" for each in _OWN]
    text = _SETTINGS + "".join(f"NAME_EXCLUDE {each} *\n" for each in patterns)
    if not os.environ.get("DARSHAN_CONFIG_PATH"):
        return text.encode()
    with open(os.environ["DARSHAN_CONFIG_PATH"], "rb") as file:
        return text.encode() + file.read()  # the later line wins


def has_mpi(library: str) -> bool:
    """Whether this Darshan was built with MPI."""
    with open(library, "rb") as file:
        return b"PMPI_Init" in file.read()


def _with_preload(library: str) -> dict[str, str]:
    before = os.environ.get("LD_PRELOAD")
    return os.environ | {"LD_PRELOAD": library if before is None else f"{library}:{before}"}


def _forget_preload(library: str) -> None:
    """Undo `_with_preload`, so that the program's commands get no Darshan."""
    first, colon, before = os.environ.get("LD_PRELOAD", "").partition(":")
    if first == library and colon:
        os.environ["LD_PRELOAD"] = before
    elif first == library:
        del os.environ["LD_PRELOAD"]


def check(library: str) -> None:
    """Raise OSError unless the library loads. One that lacks another would end the program."""
    import subprocess

    os.stat(library)
    code = "import ctypes; getattr(ctypes.CDLL(None), '__darshan_core')"
    trial = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code],
        env=_with_preload(library) | {"DARSHAN_DISABLE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if trial.returncode != 0:
        complaint = trial.stderr.partition("Traceback")[0].strip()
        raise OSError(complaint or f"{library} is not the libdarshan.so of Darshan 3.4 or later")


def _configure(folder: str) -> dict[str, str]:
    """Write the settings, unless another rank has, and return the variable that names them."""
    path = os.path.join(folder, "darshan.conf")
    try:
        content = _settings(folder)
        if not _holds(path, content):
            with replacing(path) as file:
                file.write(content)
    except OSError as error:
        endings.say(f"hatchio: could not set up Darshan, which keeps its defaults: {error}")
        return {}
    return {"DARSHAN_CONFIG_PATH": path}


def _holds(path: str, content: bytes) -> bool:
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read() == content
    return False


def restart(library: str, folder: str, *, with_mpi: bool) -> NoReturn:
    """Run this command again in the same process, where `restarted_folder` then gives `folder`."""
    environment = _with_preload(library) | {_FOLDER: folder}
    if folder:
        environment |= _configure(folder)
    if with_mpi:
        environment.pop(_WITHOUT_MPI, None)
    else:
        environment[_WITHOUT_MPI] = "1"
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def restarted_folder(library: str) -> str | None:
    """The run's folder, if this is the second interpreter."""
    folder = os.environ.pop(_FOLDER, None)
    if folder is not None:
        _forget_preload(library)
    return folder


def waits_for_mpi() -> bool:
    """Whether this process's Darshan starts with MPI, and writes one log for all ranks."""
    return _WITHOUT_MPI not in os.environ


def _put(variable: str, value: str | None) -> None:
    """For C and for new processes alone: ``os.environ`` stays as it is."""
    if value is None:
        os.unsetenv(variable)
    else:
        os.putenv(variable, value)


@functools.cache
def _preload_in_workers(library: str) -> None:
    """It is left idle there, or else the fork server would write a log too."""
    from multiprocessing import util

    spawn = util.spawnv_passfds

    def spawn_with_darshan(path: Any, args: Any, passfds: Any) -> int:
        if not launchers.starts_worker(args):
            return spawn(path, args, passfds)
        _put("LD_PRELOAD", _with_preload(library)["LD_PRELOAD"])
        _put(_WITHOUT_MPI, None)
        try:
            return spawn(path, args, passfds)
        finally:
            for variable in ("LD_PRELOAD", _WITHOUT_MPI):
                _put(variable, os.environ.get(variable))

    util.spawnv_passfds = spawn_with_darshan


def trace_without_mpi(library: str) -> None:
    """Have Darshan trace this process, if it does not yet, and reach the workers that it spawns."""
    if not _recorder.darshan_is_tracing():
        _forget_preload(library)
        os.environ[_WITHOUT_MPI] = "1"
        _recorder.start_darshan()
    _preload_in_workers(library)


def name_log(path: str) -> None:
    """Darshan reads this variable as it ends."""
    os.putenv("DARSHAN_LOGFILE", path)
