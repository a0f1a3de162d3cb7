"""Files that are written whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterator
from typing import BinaryIO

Path = str | os.PathLike[str]
STDOUT = "/dev/stdout"
_MOST_LINKS = 40


def _descriptor_of(path: str) -> int | None:
    """The open descriptor that a path such as /dev/stdout leads to."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _refusal(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


@contextlib.contextmanager
def _drafted(path: str, mode: int | None) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".hatchio-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            yield file
        if mode is not None:
            os.chmod(draft, stat.S_IMODE(mode))
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno and error.filename in (draft, None):
            raise _refusal(error.errno, path) from None
        raise


def replacing(path: Path) -> contextlib.AbstractContextManager[BinaryIO]:
    """A binary file that takes the place of `path` once it is complete.

    A descriptor, a pipe or a device cannot be replaced, and is written as it is.
    """
    path = os.path.expanduser(os.fspath(path))
    if (descriptor := _descriptor_of(path)) is not None:
        if sys.stdout is not None:
            sys.stdout.flush()
        return open(descriptor, "wb", closefd=False)
    if path.endswith(os.sep):
        raise _refusal(errno.EISDIR, path)
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return _drafted(path, None)
    if not stat.S_ISREG(mode):
        return open(path, "wb")
    if not os.access(path, os.W_OK, effective_ids=True):
        raise _refusal(errno.EACCES, path)
    return _drafted(path, mode)
