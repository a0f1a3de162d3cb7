"""Starting this interpreter again with Darshan's runtime loaded, and set up for Python."""

from __future__ import annotations

import os
import re
import sys
from typing import NoReturn

from ..base.output import replacing

# What the first interpreter leaves for the second.
_FOLDER = "HATCHIO_RESTARTED_FOLDER"
_PRELOAD = "HATCHIO_RESTARTED_PRELOAD"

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
    r"(children/)?rank[0-9][^/]*\.(json|pstats|dat)$",
    r"(children/)?\.hatchio-",
    "hatchio-run",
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
    return os.environ | {"LD_PRELOAD": f"{library}:{before}" if before else library}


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


def restart(library: str, folder: str, *, with_mpi: bool) -> NoReturn:
    """Run this command again in the same process, where `restarted_folder` then gives `folder`."""
    path = os.path.join(folder, "darshan.conf")
    content = _settings(folder)
    with replacing(path) as file:
        file.write(content)
    environment = _with_preload(library) | {"DARSHAN_CONFIG_PATH": path, _FOLDER: folder}
    if "LD_PRELOAD" in os.environ:
        environment[_PRELOAD] = os.environ["LD_PRELOAD"]
    if with_mpi:
        environment.pop("DARSHAN_ENABLE_NONMPI", None)
    else:
        environment["DARSHAN_ENABLE_NONMPI"] = "1"
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def restarted_folder() -> str | None:
    """The run's folder if this is the second interpreter, whose commands then get no Darshan."""
    folder = os.environ.pop(_FOLDER, None)
    if folder is not None:
        del os.environ["LD_PRELOAD"]
        if _PRELOAD in os.environ:
            os.environ["LD_PRELOAD"] = os.environ.pop(_PRELOAD)
    return folder


def name_log(path: str) -> None:
    """Darshan reads this variable as it ends."""
    os.putenv("DARSHAN_LOGFILE", path)
