"""The way back to the bytes of logs whose counters were read, for their requests."""

from __future__ import annotations

import contextlib
import io
import os
from dataclasses import field, replace

from ...base.arrays import Array
from ...base.errors import FormatError
from ...base.notes import Note
from ...base.objects import cached, light_dataclass
from ...base.storing import NOT_STORED, State, Storable
from ...inputs.listing import Listing
from ...inputs.opening import Entry, Options
from ...table.labels import Packed, unpack
from ...table.selection import Selection
from .job import Jobs, headings_of, texts_among
from .request_reader import read_requests
from .requests import Requests

_NO_REQUESTS = (
    "the text of darshan-parser has no requests. If the job was traced, read its log, or give "
    "read_dxt the text of darshan-dxt-parser"
)


@light_dataclass(kw_only=True)
class LogFiles(Storable):
    """A row of `facts` for each log, and one of `sections` for each module that has data in one.

    _core.pyi lists the fields of both. `names` are what messages call the logs, and `sources` what
    tables do. `contents` has the bytes of each log that cannot be opened again by its path, which
    counts from `folder`. `selection` is that of the read.
    """

    facts: Array
    sections: Array
    texts: Packed
    names: list[str]
    sources: list[str]
    paths: list[str | None]
    folder: str
    contents: dict[int, bytes]
    many: bool
    selection: Selection
    errors: str = "raise"
    threads: int | None = field(default=None, metadata=NOT_STORED)

    @cached
    def jobs(self) -> Jobs:
        return Jobs(headings_of(self.facts, self.texts), self.sources)

    def _unchanged_path(self, log: int) -> str:
        path = os.path.join(self.folder, self.paths[log] or "")
        try:
            status = os.stat(path)
        except OSError as error:
            cause = f"{error.strerror}. The trace is read when first asked for, and needs the log"
            raise OSError(error.errno, cause, self.names[log]) from None
        facts = self.facts[log]
        if (status.st_size, status.st_mtime_ns) != (facts["size"], facts["modified"]):
            cause = "the log has changed since its counters were read: read it again for its trace"
            raise FormatError(cause, self.names[log], offset=0)
        return path

    @cached
    def _headers(self) -> dict[int, bytes]:
        """For each text of darshan-parser, its job as a DXT text without requests."""
        texts = unpack(self.texts)
        return {
            log: b"# " + texts[self.facts["text"][log]].replace(b"\n", b"\n# ") + b"no DXT\n"
            for log in texts_among(self.facts)
        }

    def _entry(self, log: int) -> Entry:
        if log in self._headers:
            file = io.BytesIO(self._headers[log])
            file.name = self.names[log]
            return Entry(file, "text", label=self.sources[log])
        if log not in self.contents:
            return Entry(self._unchanged_path(log), "log", label=self.sources[log])
        file = io.BytesIO(self.contents[log])
        file.name = self.names[log]
        return Entry(file, "log", label=self.sources[log])

    @cached
    def requests(self) -> Requests:
        """Those that the read's own selection keeps."""
        logs = range(len(self.names))
        listing = Listing(list(map(self._entry, logs)), many=self.many)
        requests = read_requests(listing, self.selection, Options(self.errors, self.threads), False)
        for log in logs - self.contents.keys() - self._headers.keys():
            self._unchanged_path(log)
        if texts := tuple(self.names[log] for log in self._headers):
            notes = [each for each in requests.notes if not set(each.paths or "?") <= set(texts)]
            return replace(requests, notes=[*notes, Note(_NO_REQUESTS, paths=texts)])
        return requests

    def state(self) -> State:
        """A pickle may be opened where the files are not, so it holds them."""
        contents = dict(self.contents)
        for log in range(len(self.names)) - contents.keys() - self._headers.keys():
            # Asking for the trace of a log that has gone names the cause, there as here.
            with (
                contextlib.suppress(OSError, FormatError),
                open(self._unchanged_path(log), "rb") as file,
            ):
                contents[log] = file.read()
        return super().state() | {"contents": contents}
