"""Decompression: of whole files as they stream in, and of the streams inside a Darshan log."""

from __future__ import annotations

import functools
import importlib.util
import os
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from .. import _core
from ..base.errors import FormatError, check_choice

PIECE = 1 << 18
ALLOWANCE = 64 << 20
RATIO = 200
_MAGIC = {b"\x1f\x8b\x08": "gzip", b"BZh": "bzip2", b"\xfd7zXZ\x00": "xz"}


def compression_of(head: bytes) -> str | None:
    return next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)


class _Decoder:
    """One compressed stream, behind the one interface that zlib, bz2 and lzma lack."""

    def __init__(self, method: str) -> None:
        self.decoder: Any
        self.given = 0
        self.faults: tuple[type[Exception], ...] = (zlib.error, OSError)
        if method == "bzip2":
            import bz2

            self.decoder = bz2.BZ2Decompressor()
        elif method == "xz":
            import lzma

            self.decoder = lzma.LZMADecompressor(memlimit=512 << 20)
            self.faults = (lzma.LZMAError,)
        else:
            self.decoder = zlib.decompressobj(31 if method == "gzip" else 15)

    def step(self, data: bytes, room: int) -> tuple[bytes, int, bool] | None:
        """The next output, how much of the data it used, and whether the stream has ended.

        None if the stream is corrupt. Data is used only when all before it has been, so at the
        stream's end what is left over is part of it.
        """
        decoder = self.decoder
        held = not getattr(decoder, "needs_input", True)
        try:
            if held:
                output = decoder.decompress(b"", room)
            else:
                output, self.given = decoder.decompress(data, room), len(data)
        except self.faults:
            return None
        if decoder.eof:
            return output, self.given - len(decoder.unused_data), True
        if hasattr(decoder, "unconsumed_tail"):
            return output, len(data) - len(decoder.unconsumed_tail), False
        return output, self.given if decoder.needs_input else 0, False


def decompress(
    pieces: Iterator[bytes], method: str, name: str, notes: list[str]
) -> Iterator[bytes]:
    """The content of a compressed file, which may be several streams joined."""
    decoder: _Decoder | None = None
    data = b""
    used = made = 0
    draining = False
    held: list[bytes] = []
    while data or draining or (data := next(pieces, b"")):
        if decoder is None:
            data = data.lstrip(b"\0")  # tape blocks and xz pad with zeros
            if not data:
                continue
            decoder = _Decoder(method)
        answer = decoder.step(data, PIECE)
        if answer is None:
            raise FormatError(f"the {method} data is corrupt", name, offset=used)
        output, taken, ended = answer
        data, used, made = data[taken:], used + taken, made + len(output)
        if made > ALLOWANCE + RATIO * (used + min(len(data), PIECE // 4)):
            raise FormatError(
                f"the {method} data inflates past the limit of {ALLOWANCE >> 20} MiB plus {RATIO} "
                "times its size. If it is sound, unpack it first",
                name,
                offset=used,
            )
        decoder = None if ended else decoder
        draining = len(output) == PIECE and not ended
        held.append(output)
        # What may turn out to be past the limit is held back, as parsing it would take longer.
        if made <= RATIO * used or len(held) * PIECE > 2 * ALLOWANCE:
            yield from filter(None, held)
            held.clear()
    yield from filter(None, held)
    if decoder is not None:
        notes.append(f"the {method} data is cut off at byte {used}: what follows is missing")


def log_stepper() -> Callable[[int, int, bytes, int], tuple[bytes, int, bool] | None]:
    """What the engine calls for the streams of a log that it cannot inflate in one go."""
    current: list[_Decoder] = []

    def step(codec: int, first: int, data: bytes, room: int) -> tuple[bytes, int, bool] | None:
        if first:
            current[:] = [_Decoder("bzip2" if codec else "zlib")]
        return current[0].step(data, room)

    return step


def _libraries(kind: str) -> Iterator[str]:
    if kind == "zlib":
        yield from ("libz.so.1", "libz.1.dylib")
        return
    # The package `deflate` links libdeflate into its extension, and exports its functions.
    spec = importlib.util.find_spec("deflate")
    for folder in (spec.submodule_search_locations or []) if spec else []:
        for name in sorted(os.listdir(folder)):
            if name.startswith("_deflate") and name.endswith(".so"):
                yield os.path.join(folder, name)
    yield from ("libdeflate.so.0", "libdeflate.0.dylib")


@functools.cache
def _load(kind: str) -> bool:
    return any(_core.load_inflater(kind, os.fsencode(path)) for path in _libraries(kind))


def fastest_inflater() -> str:
    """The best one to be had, no better than HATCHIO_INFLATER allows."""
    order = ["libdeflate", "zlib", "python"]
    best = os.environ.get("HATCHIO_INFLATER") or order[0]
    check_choice("HATCHIO_INFLATER", best, order)
    return next(kind for kind in order[order.index(best) :] if kind == "python" or _load(kind))
