"""The names of Darshan's modules and of the ops, and how the modules stand on each other."""

from __future__ import annotations

import functools

from ... import _core

# As log version 3.41 numbers them.
SLOTS = (
    *("NULL", "POSIX", "MPIIO", "H5F", "H5D", "PNETCDF_FILE", "PNETCDF_VAR", "BG/Q", "LUSTRE"),
    *("STDIO", "DXT_POSIX", "DXT_MPIIO", "MDHIM", "APXC", "APMPI", "HEATMAP", "DFS", "DAOS"),
)
# Each layer calls those before it, and so repeats their bytes. STDIO stands beside them all.
LAYERS = (("POSIX", "DFS", "DAOS"), ("MPIIO",), ("H5D", "PNETCDF_VAR"))
WITH_HEATMAP = ("POSIX", "MPIIO", "STDIO", "DFS", "DAOS")
TRACERS = {"DXT_POSIX": "POSIX", "DXT_MPIIO": "MPIIO"}  # and the module whose calls each traces

POSIX, MPIIO = _core.POSIX, _core.MPIIO
READ, WRITE = _core.READ, _core.WRITE
TRACED = ("POSIX", "MPIIO")  # by their codes in a trace
OPS = ("read", "write")  # likewise


def _plain(name: object) -> str:
    return str(name).upper().replace("-", "").replace("/", "")


_SPELLINGS = {_plain(name): name for name in SLOTS[1:]}


def spelled(module: object) -> str | None:
    """The name of a module in tables: "MPIIO" for "mpi-io". None if there is no such module."""
    return _SPELLINGS.get(_plain(module).removeprefix("X_"))


def module_name(module: object) -> str:
    """The name in tables of a module that a user asks for."""
    name = spelled(module)
    if name is None:
        raise ValueError(f"there is no module {module!r}: give {', '.join(_SPELLINGS.values())}")
    return name


def in_prose(module: str) -> str:
    """The name of a module in a sentence or a picture."""
    return "MPI-IO" if module == "MPIIO" else module


def slot_name(slot: int) -> str:
    return SLOTS[slot] if 0 < slot < len(SLOTS) else f"module {slot}"


@functools.cache
def modules_in(bits: int) -> tuple[str, ...]:
    """The modules whose slots have a bit."""
    return tuple(slot_name(slot) for slot in range(1, bits.bit_length()) if bits >> slot & 1)
