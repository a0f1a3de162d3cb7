"""Describes the extension. The metadata is in pyproject.toml.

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


setup(
    ext_modules=[
        Extension(
            "hatchio._core",
            sources=files("*.c"),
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
                "-isystem",
                numpy.get_include(),
                *WARNINGS,
                *EXTRA,
            ],
            extra_link_args=["-pthread", *EXTRA],
        )
    ]
)
