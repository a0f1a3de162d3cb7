"""The one table of formats, and telling them apart by their first bytes."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..base.objects import light_dataclass

HEAD = 1 << 16
MAGIC_HEAD = 512


@light_dataclass()
class FileKind:
    """A format, or something that users mistake for one.

    `magic` tests the first bytes. Failing all of those, the first `line` in the file decides, and
    failing that a `hint` anywhere. These two are regular expressions.
    """

    description: str
    reader: str | None = None  # its name in ``hatchio``
    suffixes: tuple[str, ...] = ()  # a file so named that shows no signature is a damaged one
    magic: Callable[[bytes], bool] | None = None
    line: bytes | None = None
    hint: bytes | None = None
    sure: bytes | None = None  # plain bytes that settle it, which saves compiling the patterns


def _starts(*starts: bytes) -> Callable[[bytes], bool]:
    return lambda head: head.startswith(starts)


def _is_log(head: bytes) -> bool:
    return head[8:16] in (b"\x37\x35\x64\0\0\0\0\0", b"\0\0\0\0\0\x64\x35\x37")


def _is_pstats(head: bytes) -> bool:
    """A marshalled dict whose first key is a tuple, or that is empty."""
    has_key = head[1:2] in (b"(", b")", b"\xa8", b"\xa9")
    return head[:1] in (b"{", b"\xfb") and (has_key or head[1:3] in (b"", b"0"))


def _is_mangled(head: bytes) -> bool:
    return head.startswith((b"\xef\xbf\xbd", b"\xc3\xbb\xc2\xa9", b"\xc3\xbb)")) and b"\0" in head


def _is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04") or head[257:263] in (b"ustar\0", b"ustar ")


def _is_html(head: bytes) -> bool:
    return head[:64].lstrip().lower().startswith((b"<!doctype html", b"<html"))


_GIVE_PSTATS = "Give read_pstats the file that dump_stats or `python -m cProfile -o FILE` writes"
# A line that ends in a number, and the blank ones after it.
_COUNTED = rb"(?>[^\n\0]*[ \t]-?\d+(?:\.\d+)?[ \t\r]*+(?:\s*\n|\Z))"
# Such a line with several frames or a Python file. One that opens with a date is a log's.
_STACK = rb"(?!\[?\d\d|#)(?=.*(?:\S;(?:[^\s\d]|0x)|\.py(?::\d+)?\) -?\d+\s))" + _COUNTED
_CALLER = rb"([^\n;]+) -?\d+\s++\1; " + _COUNTED  # hatchet writes "a 1", and then "a; b 2"

KINDS = {
    "old log": FileKind(
        "a log of Darshan 2, which is not supported",
        magic=lambda head: head.startswith(b"2.") and _is_log(head),
    ),
    "log": FileKind(
        "a binary Darshan log, which read_dxt and read_darshan take",
        reader="read_dxt",
        suffixes=(".darshan", ".darshan_partial"),
        magic=_is_log,
        hint=rb"\A3\.\d\d\0",  # too short to hold its magic number, or damaged there
    ),
    "text": FileKind(
        "the output of darshan-dxt-parser, which read_dxt takes",
        reader="read_dxt",
        suffixes=(".dxt",),
        line=rb"X_(?:POSIX|MPIIO)[ \t\d]|# DXT, |# DXT_\w+ module data|# no DXT",
        hint=rb"# darshan log version",
        sure=b"\n# DXT, file_id: ",
    ),
    "regions": FileKind(
        "a region trace, which read_regions takes",
        reader="read_regions",
        suffixes=(".regions",),
        magic=_starts(b"\x89HIOREG\n"),
    ),
    "samples": FileKind(
        "the samples of hatchio run, which read_stacks takes",
        reader="read_stacks",
        suffixes=(".samples",),
        magic=_starts(b"\x89HIOSMP\n"),
    ),
    "folded": FileKind(
        "folded stacks, which read_stacks takes",
        reader="read_stacks",
        suffixes=(".folded", ".collapsed"),
        # Three lines in a row after a banner, a text that has nothing else, or py-spy's command.
        hint=rb'\A(?:\s*\n)?+(?:(?:.*\n){0,40}?(?:%b%b{2}|%b)|%b*?%b%b?.*+\s*+\Z|process \d+:")'
        % (_STACK, _COUNTED, _CALLER, _COUNTED, _STACK, _COUNTED),
    ),
    "pstats": FileKind(
        "a pstats file, which read_pstats takes",
        reader="read_pstats",
        suffixes=(".pstats", ".prof"),
        magic=_is_pstats,
    ),
    "mprofile": FileKind(
        "a file of mprof, which read_mprofile takes",
        reader="read_mprofile",
        magic=_starts(b"CMDLINE "),  # the usual start, which spares the search for a line
        line=rb"(?:MEM|CHLD)[ \t]+\d\S*[ \t]+\d|FUNC[ \t].*\d\.\d|CMDLINE[ \t]",
    ),
    "counters": FileKind(
        "the output of darshan-parser, which has counters and no DXT rows. read_darshan takes it",
        reader="read_darshan",
        line=rb"# description of columns|#<module>|# [\w/-]+ module data"
        rb"|[A-Z-]+\t-?\d+\t\d+\t[A-Z]",
        sure=b"\n# description of columns:",
    ),
    "report": FileKind(
        f"the printed report of pstats, which is not pstats data. {_GIVE_PSTATS}",
        line=rb"\d+ function calls |ncalls +tottime",
    ),
    "lines": FileKind(
        f"the line-by-line report of a profiler. {_GIVE_PSTATS}, or read_mprofile the one that "
        "`mprof run` writes",
        line=rb"Line # +(?:Mem usage|Hits)",
    ),
    "mangled": FileKind(
        "a binary file that a copy in text mode has converted. Copy it again as binary",
        magic=_is_mangled,
    ),
    "pickle": FileKind(
        f"a pickle, such as line_profiler's .lprof, which is not pstats data. {_GIVE_PSTATS}",
        magic=_starts(b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    ),
    "archive": FileKind("a zip or tar archive. Unpack it first", magic=_is_archive),
    "lfs": FileKind(
        "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
        magic=_starts(b"version https://git-lfs"),
    ),
    "html": FileKind("a web page. The download may have failed", magic=_is_html),
}
READABLE = tuple(name for name, kind in KINDS.items() if kind.reader)
_MAGIC = {name: kind.magic for name, kind in KINDS.items() if kind.magic}


def by_magic(head: bytes) -> str | None:
    """The kind of a binary file, for which the first MAGIC_HEAD bytes are enough."""
    return next((name for name, has_magic in _MAGIC.items() if has_magic(head)), None)


def _by_text(head: bytes) -> str | None:
    for name, kind in KINDS.items():
        if kind.sure and kind.sure in head:
            return name
    lines = {name: kind.line for name, kind in KINDS.items() if kind.line}
    any_line = b"|".join(b"(" + line + b")" for line in lines.values())
    found = re.search(rb"^(?:\xef\xbb\xbf)?[ \t]*(?:" + any_line + b")", head, re.MULTILINE)
    if found and found.lastindex:
        return list(lines)[found.lastindex - 1]
    hinted = (name for name, kind in KINDS.items() if kind.hint and re.search(kind.hint, head))
    return next(hinted, None)


def kind_of(head: bytes) -> str | None:
    """The key in KINDS of a file that starts so, or None."""
    return by_magic(head) or _by_text(head)


class Compression:
    def __init__(self, name: str, suffix: str, magic: bytes) -> None:
        self.name, self.suffix, self.magic = name, suffix, magic


COMPRESSIONS = (
    Compression("gzip", "gz", b"\x1f\x8b\x08"),
    Compression("bzip2", "bz2", b"BZh"),
    Compression("xz", "xz", b"\xfd7zXZ\x00"),
    Compression("zstd", "zst", b"\x28\xb5\x2f\xfd"),
)


def compression_of(head: bytes) -> Compression | None:
    return next((each for each in COMPRESSIONS if head.startswith(each.magic)), None)


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, if a byte-order mark says so. A redirect in PowerShell writes one."""
    if head.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
        return "utf-32"
    return "utf-16" if head.startswith((b"\xff\xfe", b"\xfe\xff")) else None
