"""What the commands share: errors as one line, and pictures written whole."""

from __future__ import annotations

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

from .errors import FormatError, explain
from .objects import many_objects
from .output import STDOUT, replacing
from .text import printable


def _explain(error: BaseException) -> str:
    if isinstance(error, FormatError):
        return explain(error, skip_option="--skip-errors")
    if isinstance(error, OSError) and error.strerror:
        return (
            f"{os.fsdecode(error.filename)}: {error.strerror}"
            if isinstance(error.filename, str | bytes)
            else error.strerror
        )
    text = str(error.args[0]) if isinstance(error, KeyError) else str(error)
    return text or "out of memory"


def run(name: str, action: Callable[[], None]) -> int:
    """Run a command with its errors and warnings as plain lines, and return its exit status."""

    def say(text: object) -> None:
        print(f"{name}: {printable(text)}", file=sys.stderr)

    def show_warning(message: Any, *details: Any, **more: Any) -> None:
        for line in str(message).splitlines():
            say(f"warning: {line}")

    atexit.register(gc.freeze)  # or the exit spends a tenth of a second collecting matplotlib
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), many_objects():  # as in importing matplotlib
            warnings.showwarning = show_warning
            action()
        if sys.stdout is not None:
            sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (OSError, ValueError, KeyError, ImportError, MemoryError) as error:
        say(_explain(error))
        return 1
    return 0


def save_figure(figure: Any, path: str, otherwise: str | None = None, **options: Any) -> None:
    """Save a figure in the format of its suffix, or else in `otherwise`. Stdout gets PNG."""
    suffix = os.path.splitext(path)[1][1:].lower()
    suffix = "png" if path == STDOUT else suffix
    known = figure.canvas.get_supported_filetypes()
    if suffix not in known and otherwise is None:
        raise ValueError(f"{path}: name the picture .png, .svg or .pdf")
    with replacing(path) as file:
        figure.savefig(file, format=suffix if suffix in known else otherwise, **options)
