"""A drop-in for ``darshan.backend``."""

from . import cffi_backend

__all__ = ["cffi_backend"]
