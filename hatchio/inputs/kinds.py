"""The one table of formats, and telling them apart by their first bytes."""

from __future__ import annotations

import re
from dataclasses import dataclass

HEAD = 1 << 16
MAGIC_HEAD = 512


@dataclass(eq=False, repr=False)
class FileKind:
    """A format, or something that users mistake for one.

    The three signatures are regular expressions. `magic` matches at the start. Failing all of
    those, the first `line` in the file decides, and failing that a `hint` anywhere.
    """

    description: str
    reader: str | None = None  # its name in ``hatchio``
    suffixes: tuple[str, ...] = ()  # a file so named that shows no signature is a damaged one
    magic: bytes | None = None
    line: bytes | None = None
    hint: bytes | None = None
    sure: bytes | None = None  # plain bytes that settle it, which saves compiling the patterns


_DARSHAN_MAGIC = rb"(?:\x37\x35\x64\0{5}|\0{5}\x64\x35\x37)"
_GIVE_PSTATS = "Give read_pstats the file that dump_stats or `python -m cProfile -o FILE` writes"
_COUNTED = rb"(?>[^\n\0]*[ \t]-?\d+(?:\.\d+)?[ \t\r]*(?:\n|\Z))"  # a line that ends in a number
# Such a line with several frames or a Python file. One that opens with a date is a log's.
_STACK = rb"(?!\[?\d\d|#)(?=.*(?:\S;(?:[^\s\d]|0x)|\.py(?::\d+)?\) -?\d+\s))" + _COUNTED

KINDS = {
    "old log": FileKind(
        "a log of Darshan 2, which is not supported", magic=rb"2\..{6}" + _DARSHAN_MAGIC
    ),
    "log": FileKind(
        "a binary Darshan log, which read_dxt and read_darshan take",
        reader="read_dxt",
        suffixes=(".darshan", ".darshan_partial"),
        magic=rb".{8}" + _DARSHAN_MAGIC,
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
        magic=rb"\x89HIOREG\n",
    ),
    "samples": FileKind(
        "the samples of hatchio run, which read_stacks takes",
        reader="read_stacks",
        suffixes=(".samples",),
        magic=rb"\x89HIOSMP\n",
    ),
    "folded": FileKind(
        "folded stacks, which read_stacks takes",
        reader="read_stacks",
        suffixes=(".folded", ".collapsed"),
        # Three lines in a row after a banner, or a text that has nothing else.
        hint=rb"\A(?:(?:.*\n){0,40}?%b%b{2}|%b*?%b%b?.*+\s*+\Z)"
        % (_STACK, _COUNTED, _COUNTED, _STACK, _COUNTED),
    ),
    "pstats": FileKind(
        "a pstats file, which read_pstats takes",
        reader="read_pstats",
        suffixes=(".pstats", ".prof"),
        magic=rb"[{\xfb](?:[()\xa8\xa9]|0?\Z)",
    ),
    "mprofile": FileKind(
        "a file of mprof, which read_mprofile takes",
        reader="read_mprofile",
        magic=rb"CMDLINE ",  # the usual start, which spares the search for a line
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
        magic=rb"(?:\xef\xbf\xbd|\xc3\xbb\xc2\xa9|\xc3\xbb\))[^\0]*\0",
    ),
    "pickle": FileKind(
        f"a pickle, such as line_profiler's .lprof, which is not pstats data. {_GIVE_PSTATS}",
        magic=rb"\x80[\x02-\x05]",
    ),
    "archive": FileKind(
        "a zip or tar archive. Unpack it first", magic=rb"PK\x03\x04|.{257}ustar[\0 ]"
    ),
    "lfs": FileKind(
        "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
        magic=rb"version https://git-lfs",
    ),
    "html": FileKind(
        "a web page. The download may have failed", magic=rb"\s{0,50}(?i:<!doctype html|<html)"
    ),
}
READABLE = tuple(name for name, kind in KINDS.items() if kind.reader)
_MAGIC = {name: kind.magic for name, kind in KINDS.items() if kind.magic}
_MAGIC_KINDS = list(_MAGIC)
_ANY_MAGIC = re.compile(b"|".join(b"(" + magic + b")" for magic in _MAGIC.values()), re.DOTALL)


def by_magic(head: bytes) -> str | None:
    """The kind of a binary file, for which the first MAGIC_HEAD bytes are enough."""
    found = _ANY_MAGIC.match(head)
    return _MAGIC_KINDS[found.lastindex - 1] if found and found.lastindex else None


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
