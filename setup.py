"""Describes the extensions. The metadata is in pyproject.toml.

HATCHIO_CFLAGS adds flags to both compiling and linking, such as -Werror or a sanitizer.
"""

import os
import shlex
import sys
from pathlib import Path

import numpy
from setuptools import Extension, setup

WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion"]
EXTRA = shlex.split(os.environ.get("HATCHIO_CFLAGS", ""))


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


def extension(name: str, sources: list[str], flags: list[str]) -> Extension:
    return Extension(
        f"hatchio.{name}",
        sources=sources,
        depends=files("*.h"),
        include_dirs=["csrc"],
        define_macros=[("_GNU_SOURCE", "1"), ("_DARWIN_C_SOURCE", "1")],
        libraries=["dl", "m"] if sys.platform == "linux" else [],
        extra_compile_args=[
            "-std=c11",
            "-O3",
            "-g0",
            "-pthread",
            "-fvisibility=hidden",
            "-ffp-contract=off",  # results must not depend on whether the CPU fuses
            *flags,
            *WARNINGS,
            *EXTRA,
        ],
        extra_link_args=["-pthread", *EXTRA],
    )


# A recorded program loads only the second extension, which is small and needs no NumPy.
RECORDER = [*files("recorder/*.c"), "csrc/regions/recorder.c"]
SHARED = ["csrc/core/buffer.c", "csrc/core/error.c", "csrc/core/intern.c"]
ENGINE = [path for path in files("*.c") if path not in RECORDER]

setup(
    ext_modules=[
        extension("_core", ENGINE, ["-isystem", numpy.get_include()]),
        extension("_recorder", [*RECORDER, *SHARED], []),
    ]
)
