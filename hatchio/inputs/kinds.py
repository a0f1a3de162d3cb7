"""Telling formats apart by their first bytes."""

from __future__ import annotations

import re

HEAD = 1 << 16
REGIONS_MAGIC = b"\x89HIOREG\n"
_DARSHAN_MAGIC = (6567223).to_bytes(8, "little")

# What each kind is, and what to do with it.
KINDS = {
    "log": "a binary Darshan log, which read_dxt takes",
    "text": "the output of darshan-dxt-parser, which read_dxt takes",
    "pstats": "a pstats file, which read_pstats takes",
    "mprofile": "a file of mprof, which read_mprofile takes",
    "regions": "a region trace, which read_regions takes",
    "counters": "the output of darshan-parser, which holds counters and no DXT rows. Give read_dxt "
    "the .darshan log itself, or the output of darshan-dxt-parser",
    "report": "the printed report of pstats, which is not pstats data. Give read_pstats the file "
    "that dump_stats or `python -m cProfile -o FILE` writes",
    "lines": "the line-by-line report of a profiler. Give read_pstats the file that dump_stats or "
    "`python -m cProfile -o FILE` writes, or read_mprofile the one that `mprof run` writes",
    "pickle": "a pickle, such as line_profiler's .lprof, which is not pstats data. Give "
    "read_pstats the file that dump_stats or `python -m cProfile -o FILE` writes",
    "old log": "a log of Darshan 2, which has no DXT data",
    "mangled": "a binary file that a copy in text mode has converted. Copy it again as binary",
    "archive": "a zip or tar archive. Unpack it first",
    "zstd": "zstd data. Unpack it first: only gzip, bzip2 and xz are read directly",
    "lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    "html": "a web page. The download may have failed",
}

_TELLING_LINE = re.compile(
    rb"""^(?:\xef\xbb\xbf)?[ \t]*(?:
      (?P<text>X_(?:POSIX|MPIIO)[ \t\d] | \#\ DXT,\  | \#\ DXT_\w+\ module\ data | \#\ no\ DXT)
    | (?P<mprofile>(?:MEM|CHLD)[ \t]+\d\S*[ \t]+\d | FUNC[ \t].*\d\.\d | CMDLINE[ \t])
    | (?P<counters>\#\ description\ of\ columns | \#<module> | \#\ [\w/-]+\ module\ data)
    | (?P<report>\d+\ function\ calls\ | ncalls\ +tottime)
    | (?P<lines>Line\ \#\ +(?:Mem\ usage|Hits))
    )""",
    re.MULTILINE | re.VERBOSE,
)


def _binary_kind(head: bytes) -> str | None:
    if _DARSHAN_MAGIC in (head[8:16], head[15:7:-1]):
        return "old log" if head.startswith(b"2.") else "log"
    if head.startswith(REGIONS_MAGIC):
        return "regions"
    if head[:1] in (b"{", b"\xfb") and (head[1:2] in b"()\xa8\xa9" or head[1:] == b"0"):
        return "pstats"
    if head.startswith((b"\xef\xbf\xbd", b"\xc3\xbb\xc2\xa9", b"\xc3\xbb)")) and b"\0" in head:
        return "mangled"
    if head[:1] == b"\x80" and head[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05"):
        return "pickle"
    if head.startswith(b"PK\x03\x04") or head[257:263] in (b"ustar\0", b"ustar "):
        return "archive"
    return "zstd" if head.startswith(b"\x28\xb5\x2f\xfd") else None


def kind_of(head: bytes) -> str | None:
    """A key of KINDS, or None."""
    if kind := _binary_kind(head):
        return kind
    if head.startswith(b"version https://git-lfs"):
        return "lfs"
    if head[:64].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "html"
    if found := _TELLING_LINE.search(head):
        return found.lastgroup
    if re.match(rb"3\.\d\d\0", head):  # too short to hold its magic number, or damaged there
        return "log"
    return "text" if b"# darshan log version" in head else None


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, as a redirect in PowerShell writes, with or without its mark."""
    if head.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
        return "utf-32"
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    if re.match(rb"(?:[\t-~]\0){12}", head):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[\t-~]){12}", head) else None
