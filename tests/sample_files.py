"""A writer and a decoder of ``.samples`` files, made from docs/sample-format.md alone."""

import struct
from typing import NamedTuple

MAGIC = b"\x89HIOSMP\n"
BEGAN = 1_700_000_000 * 10**9
RUNNING, WAITING, AWAITING_GIL, READING, WRITING = range(5)


class Frame(NamedTuple):
    function: str
    file: str = "/app/main.py"
    line: int = 2
    first_line: int = 1
    text: str = ""


class Sample(NamedTuple):
    """`stack` is Frames from the root on, or names as in "main;solve". Empty means unreadable.

    `cpu` is in microseconds, and by default the whole tick of a running thread. `growth` is in KiB.
    `thread` is a name, or the serial number, the system's id and the name.
    """

    stack: str | tuple
    thread: str | tuple = "MainThread"
    cpu: int | None = None
    state: int = RUNNING
    call: str = ""
    path: str = ""
    bytes_read: int = 0
    bytes_written: int = 0
    reads: int = 0
    writes: int = 0
    growth: int = 0


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
    return bytes(out)


def block(kind, content):
    return struct.pack("<II", kind, len(content)) + content


class SampleFile:
    """One process's file. Times are microseconds. ``bytes(file)`` is its content.

    ``SampleFile(rank=1).tick(Sample("main;solve"), count=100).write(path)``
    """

    def __init__(self, *, rank=0, pid=None, parent=0, began=BEGAN, resident=0, version=1):
        pid = 100 + rank if pid is None else pid
        self.content = bytearray(MAGIC)
        self.content += struct.pack("<Iiiiqq", version, rank, pid, parent, began, resident)
        self.now = self._first = self._samples = self._defined = 0
        self._known, self._serials = {}, {}
        self._definitions, self._ticks = bytearray(), bytearray()

    def _define(self, kind, *numbers, text=b""):
        definition = bytes([kind]) + varints(*numbers) + text
        if definition not in self._known:
            self._defined += 1
            self._known[definition] = self._defined
            self._definitions += definition
        return self._known[definition]

    def _text(self, text):
        raw = text.encode(errors="surrogateescape")
        return self._define(1, len(raw), text=raw) if raw else 0

    def _site(self, sample):
        frames, stack = sample.stack, 0
        if isinstance(frames, str):
            frames = [Frame(name) for name in frames.split(";") if name]
        for each in frames:
            names = self._text(each.function), self._text(each.file)
            frame = self._define(2, *names, each.first_line, each.line, self._text(each.text))
            stack = self._define(3, stack, frame)
        return self._define(
            4, stack, self._text(sample.call), sample.state, self._text(sample.path)
        )

    def _thread(self, thread):
        if isinstance(thread, str):
            serial = self._serials.setdefault(thread, 1000 + len(self._serials))
            thread = serial, serial, thread
        return self._define(5, *thread[:2], self._text(thread[2]))

    def tick(self, *samples, time=1000, count=1):
        """Add `count` equal ticks, each with these samples."""
        tick = varints(time, len(samples))
        for each in samples:
            io = each.bytes_read, each.bytes_written, each.reads, each.writes
            cpu = time * (each.state == RUNNING) if each.cpu is None else each.cpu
            flags = any(io) + 2 * bool(each.growth)
            tick += varints(4 * self._thread(each.thread) + flags, self._site(each), cpu)
            if any(io):
                tick += varints(*io)
            if each.growth:
                tick += varints(2 * abs(each.growth) - (each.growth < 0))
        self._ticks += tick * count
        self._samples += len(samples) * count
        self.now += time * count
        return self

    def flush(self, *, late=0):
        """End the block of ticks."""
        if self._definitions:
            self.content += block(1, self._definitions)
        if self._ticks:
            head = struct.pack("<qII", self._first, self._samples, late)
            self.content += block(2, head + self._ticks)
        self._definitions, self._ticks = bytearray(), bytearray()
        self._first, self._samples = self.now, 0
        return self

    def repeat(self, times):
        """End the block of ticks, and write it so many times in all, one after the other."""
        ticks, samples, lasts = self._ticks, self._samples, self.now - self._first
        for _ in range(times - 1):
            self.flush()
            self._ticks, self._samples = ticks, samples
            self.now += lasts
        return self.flush()

    def forget(self):
        """Define everything anew from here on."""
        self._known.clear()
        return self

    def sharing(self, private, shared):
        """Add a block on shared memory, in bytes."""
        self.flush().content += block(3, struct.pack("<qqq", self.now, private, shared))
        return self

    def __bytes__(self):
        return bytes(self.flush().content)

    def write(self, path):
        path.write_bytes(bytes(self))
        return path


def _varint(stream):
    number = shift = 0
    for byte in stream:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return number
    return None


def _definition(kind, stream, known):
    if kind == 1:
        return bytes(next(stream) for _ in range(_varint(stream))).decode()
    a, b, *rest = (_varint(stream) for _ in range({2: 5, 3: 2, 4: 4, 5: 3}[kind]))
    if kind == 2:
        return Frame(known[a], known[b], rest[1], rest[0], known[rest[2]])
    if kind == 3:
        return (*known[a], known[b])
    if kind == 4:
        return Sample(tuple(known[a]), call=known[b], state=rest[0], path=known[rest[1]])
    return a, b, known[rest[0]]


def _sample(stream, known):
    first, site, cpu = (_varint(stream) for _ in range(3))
    io = [_varint(stream) if first & 1 else 0 for _ in range(4)]
    growth = _varint(stream) if first & 2 else 0
    return known[site]._replace(
        thread=known[first // 4],
        cpu=cpu,
        growth=-(growth + 1) // 2 if growth % 2 else growth // 2,
        **dict(zip(("bytes_read", "bytes_written", "reads", "writes"), io)),
    )


def decode(content):
    """The start, the time and the Sample of each sample in a whole file."""
    known, rows, at = [""], [], 40
    while at < len(content):
        kind, length = struct.unpack_from("<II", content, at)
        body, at = content[at + 8 : at + 8 + length], at + 8 + length
        if kind == 1:
            stream = iter(body)
            for defined in stream:
                known.append(_definition(defined, stream, known))
        elif kind == 2:
            [now], stream = struct.unpack_from("<q", body), iter(body[16:])
            while (time := _varint(stream)) is not None:
                rows += [(now, time, _sample(stream, known)) for _ in range(_varint(stream))]
                now += time
    return rows


def random_file(rng, *, names=5, ticks=60, **header):
    """A file with recursion, several threads, I/O, growth and definitions that come again."""

    def frame():
        name, line = rng.randrange(names), rng.randrange(70_000)
        return Frame(f"fé{name}", f"/app/m{rng.randrange(names)}.py", line, name, f"x = {line}")

    def amount(bits):
        return rng.getrandbits(rng.randrange(bits)) if rng.random() < 0.3 else 0

    file, stacks = SampleFile(**header), [(frame(),)]
    for _ in range(ticks):
        stacks.append((*rng.choice(stacks), frame()))
        samples = [
            Sample(
                rng.choice(stacks),
                thread,
                cpu=amount(20),
                state=rng.randrange(5),
                call=rng.choice(["", "", "np.sort"]),
                bytes_read=amount(45),
                bytes_written=amount(45),
                reads=amount(20),
                growth=amount(22) - amount(22),
            )
            for thread in rng.sample(["a", "b", "c"], rng.randrange(4))
        ]
        file.tick(*samples, time=rng.randrange(1, 200_000))
        if rng.random() < 0.2:
            file.sharing(amount(40), amount(40))
        if rng.random() < 0.1:
            file.forget()
    return file
