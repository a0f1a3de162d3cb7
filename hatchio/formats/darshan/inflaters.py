"""What inflates the streams inside a log: libdeflate, or else Python's modules."""

from __future__ import annotations

import _thread
import functools
import importlib.util
import os
from collections.abc import Callable
from typing import Any

from ... import _core
from ...base.errors import check_choice


class _Decoder:
    """One compressed stream, behind the one interface that zlib and bz2 lack."""

    def __init__(self, method: str) -> None:
        self.decoder: Any
        self.given = 0
        if method == "bzip2":
            import bz2

            self.decoder = bz2.BZ2Decompressor()
        else:
            import zlib

            self.decoder = zlib.decompressobj()

    def step(self, data: bytes, room: int) -> tuple[bytes, int, bool] | None:
        """The next output, how much of the data it used, and whether the stream has ended.

        None if the stream is corrupt. Data is used only when all before it has been, so at the
        stream's end what is left over is part of it.
        """
        import zlib

        decoder = self.decoder
        held = not getattr(decoder, "needs_input", True)
        try:
            if held:
                output = decoder.decompress(b"", room)
            else:
                output, self.given = decoder.decompress(data, room), len(data)
        except (zlib.error, OSError):
            return None
        if decoder.eof:
            return output, self.given - len(decoder.unused_data), True
        if hasattr(decoder, "unconsumed_tail"):
            return output, len(data) - len(decoder.unconsumed_tail), False
        return output, self.given if decoder.needs_input else 0, False


def log_stepper() -> Callable[[int, int, bytes, int], tuple[bytes, int, bool] | None]:
    """What the engine calls for the streams of a log that it cannot inflate in one go."""
    current: dict[int, _Decoder] = {}  # by thread, as each may be at a log of its own

    def step(codec: int, first: int, data: bytes, room: int) -> tuple[bytes, int, bool] | None:
        thread = _thread.get_ident()
        if first:
            current[thread] = _Decoder("bzip2" if codec else "zlib")
        return current[thread].step(data, room)

    return step


@functools.cache
def _load_libdeflate() -> bool:
    # The package `deflate` links libdeflate into its extension, and exports its functions.
    spec = importlib.util.find_spec("deflate")
    folders = (spec.submodule_search_locations or []) if spec else []
    paths = [f"{folder}/{name}" for folder in folders for name in sorted(os.listdir(folder))]
    paths = [path for path in paths if path.endswith(".so")]
    paths += ["libdeflate.so.0", "libdeflate.0.dylib"]
    return any(_core.load_libdeflate(os.fsencode(path)) for path in paths)


def fastest_inflater() -> str:
    """Return "libdeflate" if it loads and HATCHIO_INFLATER allows it, or else "python"."""
    wanted = os.environ.get("HATCHIO_INFLATER") or "libdeflate"
    check_choice("HATCHIO_INFLATER", wanted, ("libdeflate", "python"))
    return "libdeflate" if wanted == "libdeflate" and _load_libdeflate() else "python"
