"""The private extension. The headers under csrc/ state each function's contract."""

from collections.abc import Callable
from typing import Any, TypedDict, TypeVar, type_check_only

from numpy import dtype
from numpy.typing import NDArray

_Array = NDArray[Any]
_F = TypeVar("_F")
_Stream = tuple[Callable[[memoryview], int], bool]  # readinto, and whether any thread may call it
_Source = int | bytes | bytearray | _Stream
_Intervals = tuple[_Array, _Array, _Array]  # group, start, end

SIMD: str

@type_check_only
class ReadOptions(TypedDict):
    threads: int
    simd: bool
    skip_errors: bool
    chunk: int  # input bytes in a task, or 0 for the reader's own choice
    progress: Callable[[int], None] | None

@type_check_only
class EngineNote(TypedDict):
    text: str  # of the first of its kind
    count: int
    lost: bool

@type_check_only
class Fault(TypedDict):
    cause: str
    line: int  # 0 where the format has no lines
    offset: int
    skippable: bool

class ParseError(Exception):
    args: tuple[Fault]

def decode(data: bytes, ends: _Array, skip: int, /) -> list[str]: ...
def flat_lists(
    columns: tuple[_Array, ...], op_names: tuple[str, str], order: _Array, sizes: _Array, /
) -> list[list[Any]]:
    """For each run of the order: op, offset, length, start and end of each request in turn."""

def sort_labels(data: bytes, ends: _Array, skip: int, /) -> _Array:
    """The order of packed strings by their bytes, without the first `skip` of each."""

def take_labels(data: bytes, ends: _Array, skip: int, numbers: _Array, /) -> tuple[bytes, _Array]:
    """Some of the packed strings, packed anew without the first `skip` bytes of each."""

def copy_columns(
    columns: tuple[_Array, ...], maps: tuple[_Array | None, ...], threads: int, /
) -> list[_Array]:
    """Copies in one allocation. A column of codes goes through its map, which has its type."""

def tighten(array: _Array, /) -> None: ...

# The container of a Darshan log
_Step = Callable[[int, int, bytes, int], tuple[bytes, int, bool] | None]

@type_check_only
class LogHeader(TypedDict):
    version: str
    modules: int  # a bit for each slot that has data
    partial: int  # a bit for each slot whose module ran out of memory
    uid: int
    start: tuple[int, int]  # Unix seconds and nanoseconds
    end: tuple[int, int]
    nprocs: int
    jobid: int
    metadata: bytes
    command: bytes  # with the mounts after it

# Darshan's counters
COUNTER_SLOTS: dict[str, int]
SECTION_READ: int
SECTION_CUT: int
SECTION_UNKNOWN: int
SECTION_DAMAGED: int
SECTION_STALE: int

@type_check_only
class Fields(TypedDict):
    names: str  # separated by spaces, with braces as in a shell
    type: str  # "int", "uint", "real", "text" or "uuid"
    words: int
    until: int  # the last version that has them, or 0

@type_check_only
class FieldList(TypedDict):
    name: str
    item: list[Fields]

@type_check_only
class ModuleFields(TypedDict):
    newest: int
    record: list[Fields]
    header: list[Fields]
    lists: list[FieldList]

@type_check_only
class ModuleRecords(TypedDict):
    slot: int
    words: _Array
    files: _Array
    headers: _Array
    items: tuple[_Array, _Array]  # for each of the module's lists
    lengths: tuple[_Array, _Array]

@type_check_only
class LogFault(TypedDict):
    slot: int  # of the module that was skipped
    cause: str
    offset: int

@type_check_only
class CounterTables(TypedDict):
    # size, modified (ns; 0 outside a batch), text and metadata (codes into `texts`), names,
    # version, modules, partial, uid, start, start_ns, end, end_ns, nprocs, jobid
    logs: _Array
    sections: _Array  # log, slot, version, state (SECTION_*), length, records
    modules: list[ModuleRecords]
    faults: list[LogFault]
    texts: tuple[bytes, _Array]
    files: tuple[bytes, _Array]

def counter_fields(slot: int, /) -> ModuleFields: ...
def read_counters(
    source: _Source | list[bytes], options: ReadOptions, slots: int, inflater: str, step: _Step, /
) -> CounterTables:
    """Of one log; or of a list of paths, up to the first that is no small, plain and sound log."""

def read_counters_text(
    source: _Source, options: ReadOptions, slots: int, /
) -> tuple[CounterTables, list[EngineNote]]:
    """Of darshan-parser's text. Its log has no `version`, and its `text` describes the job."""

# Readers
def read_heads(paths: list[bytes], size: int, options: ReadOptions, /) -> list[bytes]:
    """The first bytes of each regular file; empty for all else, and where reading fails."""

def load_libdeflate(path: bytes, /) -> bool: ...

# DXT
POSIX: int
MPIIO: int
READ: int
WRITE: int
# job, file, extent_start, extent_end (-1: none), stripe_size, stripe_count, first_ost
COMPONENT: dtype[Any]

@type_check_only
class DxtFilter(TypedDict):
    modules: int  # a bit for each code to keep
    ops: int
    ranks: _Array | None  # sorted
    time: tuple[float, float] | None
    origin: float  # the Unix time that `time` counts from; NaN for the first job's start
    wants_file: Callable[[bytes, int], bool] | None  # given a name and an id
    header_only: bool
    bytes: tuple[int, int] | None  # of a plain text, the lines that start in this range

@type_check_only
class DxtTable(TypedDict):
    columns: dict[str, _Array]
    thread: _Array | None
    listed: _Array | None  # for each row, 1 + its code in `ost_lists`, or 0
    files: tuple[bytes, _Array]
    hosts: tuple[bytes, _Array]
    ost_lists: tuple[bytes, _Array]
    components: _Array  # of COMPONENT
    ost_ids: _Array
    notes: list[EngineNote]

@type_check_only
class DxtText(TypedDict):
    table: DxtTable
    jobs: _Array  # records of first_row, header_end, partial
    headers: bytes
    mounts: tuple[bytes, _Array]
    file_mounts: _Array  # for each file, its code in `mounts`, or -1
    vector_rows: int

@type_check_only
class DxtLog(TypedDict):
    table: DxtTable
    header: LogHeader

@type_check_only
class DxtBatch(TypedDict):
    table: DxtTable
    # rows, files, text and metadata (codes into `texts`), and the facts of CounterTables.logs
    logs: _Array
    texts: tuple[bytes, _Array]

def read_dxt_text(source: _Source, options: ReadOptions, filter: DxtFilter, /) -> DxtText: ...
def read_dxt_log(
    source: _Source, options: ReadOptions, filter: DxtFilter, inflater: str, step: _Step, /
) -> DxtLog: ...
def read_dxt_logs(
    paths: list[bytes], options: ReadOptions, filter: DxtFilter, inflater: str, step: _Step, /
) -> DxtBatch:
    """The paths up to the first that is not a small, plain and sound log."""

def split_by_ost(
    *, offset: _Array, length: _Array, layout: _Array, components: _Array, ost_ids: _Array
) -> tuple[_Array, _Array, _Array]:
    """The request, OST and bytes of each part."""

# Samples
SAMPLES_HEADER_SIZE: int

@type_check_only
class SampleIndex(TypedDict):
    """csrc/samples/reader.h describes this and SamplePlace."""

    rank: int
    pid: int
    parent: int
    began: int
    resident: int
    definitions: bytes
    blocks: _Array
    sharing: _Array
    rows: int
    notes: list[EngineNote]

@type_check_only
class MergedDefinitions(TypedDict):
    of_files: list[tuple[_Array, _Array]]  # the site of each definition, and the threads
    frames: _Array
    contexts: _Array
    sites: _Array
    labels: dict[str, tuple[bytes, _Array]]

@type_check_only
class SamplePlace(TypedDict):
    blocks: _Array
    site_of: _Array
    thread_of: _Array
    innermost: _Array
    rank: int
    pid: int
    began: float
    first_row: int
    rows: int
    durations: _Array  # is filled

def scan_samples(source: _Source, options: ReadOptions, /) -> SampleIndex: ...
def read_folded(
    source: _Source, options: ReadOptions, /
) -> tuple[bytes, _Array, list[EngineNote]]: ...
def merge_definitions(of_files: tuple[bytes, ...], /) -> MergedDefinitions: ...
def fill_samples(
    source: _Source, options: ReadOptions, place: SamplePlace, columns: dict[str, _Array], /
) -> None: ...

# Regions
REGIONS_HEADER_SIZE: int

@type_check_only
class RegionIndex(TypedDict):
    rank: int
    ranks: int  # 0 if unknown
    pid: int
    parent: int
    now: int  # nanoseconds of the monotonic clock at the start
    wall: int  # and of the Unix clock
    host: bytes
    job: bytes
    blocks: _Array  # records with offset, now and last_written, among others
    names: bytes  # each ends in NUL
    rows: int
    lanes: int
    wall_jump: int
    notes: list[EngineNote]

@type_check_only
class RegionPlace(TypedDict):
    blocks: _Array
    name_codes: _Array
    rank: int
    first_lane: int
    lanes: int
    zero: int  # the file's clock when the result's reads 0
    rows: int

def scan_regions(source: _Source, options: ReadOptions, /) -> RegionIndex: ...
def scan_region_files(
    paths: list[bytes], options: ReadOptions, /
) -> list[tuple[RegionIndex, bytes]]:
    """The index and the content of each path, up to the first that is not plain and small."""

def fill_regions(
    source: _Source, options: ReadOptions, place: RegionPlace, columns: dict[str, _Array], /
) -> None:
    """The columns are rank, thread, name, depth, start, end and open."""

# The clock
SEARCH: dtype[Any]  # first, count, owner, low, high, reach, rounding
FIT: dtype[Any]  # offset, low, high, inside, outcome (FIT_*), quantiles
FIT_FOUND: int
FIT_FLAT: int
FIT_NOWHERE: int
FIT_TOO_MANY: int

@type_check_only
class Lines:
    """Which stay each process was in at each moment."""

def flatten_stays(process: _Array, start: _Array, end: _Array, order: _Array, /) -> Lines: ...
def fit_clocks(
    lines: Lines, start: _Array, end: _Array, searches: _Array, threads: int, /
) -> _Array: ...
def place_requests(
    lines: Lines,
    requests: _Intervals,
    owner: _Array,
    base: float,
    fits: _Array,
    rounding: _Array | None,
    threads: int,
    /,
) -> tuple[_Array, _Array | None]:
    """Each request's stay; and with `rounding`, the chance that it is another."""

# Profiles
PSTATS_WRITERS: tuple[str, ...]
PSTATS_MAX_SIZE: int

@type_check_only
class Pstats(TypedDict):
    functions: dict[str, _Array]  # added, file, line, name (codes), and the metrics
    edges: dict[str, _Array]  # caller, callee (rows), and the metrics
    files: tuple[bytes, _Array]
    names: tuple[bytes, _Array]
    inputs: _Array  # records of rows and writer, a code into PSTATS_WRITERS
    notes: list[EngineNote]

@type_check_only
class Sums(TypedDict):
    group: _Array  # of each row; None where the codes went through a map
    first_rows: _Array  # of each group
    metrics: dict[str, _Array]  # calls, primitive_calls, time, time (inc)

@type_check_only
class Mprofile(TypedDict):
    columns: dict[str, _Array]  # run, process, timestamp, mem
    children: _Array  # the number of each process after the main one
    runs: _Array  # records of first_row, command_end, has_command
    commands: bytes
    calls: _Array  # records of name, level, mem_start, start, mem_end, end
    names: tuple[bytes, _Array]
    notes: list[EngineNote]
    vector_rows: int

def read_pstats(source: _Source, options: ReadOptions, /) -> Pstats: ...
def read_mprofile_files(paths: list[bytes], options: ReadOptions, /) -> tuple[Mprofile, _Array]:
    """The plain paths joined, with records of rows, calls and first_run for each."""

def read_pstats_files(paths: list[bytes], options: ReadOptions, /) -> Pstats:
    """The paths up to the first that is not a plain and whole profile."""

def sum_rows(
    key: tuple[_Array, _Array, _Array | None], map: _Array | None, metrics: tuple[_Array, ...], /
) -> Sums: ...
def read_mprofile(source: _Source, options: ReadOptions, /) -> Mprofile: ...

# Graphs
def walk(starts: _Array, children: _Array, roots: _Array, /) -> tuple[_Array, _Array]:
    """The nodes depth first, and each node's depth or -1."""

def span(
    starts: _Array, children: _Array, roots: _Array, weights: _Array, /
) -> tuple[_Array, _Array]:
    """The nodes of the heaviest spanning forest with parents first, and each node's parent."""

def bypass(starts: _Array, children: _Array, kept: _Array, most: int, /) -> _Array | None:
    """Records of tail and head, or None if that takes more than `most` steps."""

def on_cycles(starts: _Array, children: _Array, /) -> _Array: ...

OUTSIDE: int
PROFILE_FUNCTION: dtype[Any]  # inclusive, home, recursive, cyclic
PROFILE_ARC: dtype[Any]  # own, through, total, call, caller, onward, most

def estimate_stacks(functions: _Array, starts: _Array, arcs: _Array, steps: float, /) -> _Array:
    """Records of own, parent and function."""

def path_sums(parent: _Array, values: _Array, /) -> _Array: ...
def nearest_marked(parent: _Array, marked: _Array, /) -> _Array: ...
def outermost(parent: _Array, label: _Array, /) -> _Array: ...
def subtree_sums(parent: _Array, values: _Array, /) -> _Array: ...
def paths(parent: _Array, label: _Array, /) -> tuple[_Array, _Array]:
    """The first node of each distinct path of labels, and each node's path."""

def nest(group: _Array, start: _Array, end: _Array, level: _Array, /) -> tuple[_Array, _Array]:
    """Each span's parent, and its depth."""

# The raster
RASTER_SIDE: int  # the most pixels along an axis
RASTER_BAND: Any  # a dtype: the `bottom` and `top` of a box, relative to its lane

@type_check_only
class RasterBoxes(TypedDict):
    x0: _Array
    x1: _Array
    lane: _Array | None  # either this, or y0 and y1
    y0: _Array | None
    y1: _Array | None
    kind: _Array
    bands: _Array  # a RASTER_BAND for each kind
    blocks: _Array  # from index_boxes

@type_check_only
class PixelAxis(TypedDict):
    scale: float  # pixel = scale * value + shift
    shift: float
    size: int

def index_boxes(x0: _Array, x1: _Array, /) -> _Array: ...
def find_boxes(boxes: RasterBoxes, x: PixelAxis, y: PixelAxis, /, *, limit: int) -> _Array: ...
def draw_boxes(
    boxes: RasterBoxes,
    x: PixelAxis,
    y: PixelAxis,
    /,
    *,
    colours: _Array,
    outline: float,
    shaded: bool,
    threads: int,
) -> _Array: ...

# Analysis
ACCESS_FIRST: int
ACCESS_CONSECUTIVE: int
ACCESS_STRIDED: int
ACCESS_FORWARD: int
ACCESS_BACKWARD: int
ACCESS_PATTERNS: int
SHARES_STRIPE: int
SHARES_BYTES: int

def order_rows(group: _Array, key: _Array, threads: int, /) -> _Array: ...
def sweep_time(
    group: _Array, order: _Array, start: _Array, end: _Array, /
) -> tuple[_Array, _Array]: ...
def assign_tracks(
    group: _Array, order: _Array, start: _Array, end: _Array, /
) -> tuple[_Array, _Array]: ...
def classify_access(
    group: _Array, order: _Array, offset: _Array, length: _Array, threads: int
) -> _Array: ...
def sweep_offsets(
    group: _Array,
    order: _Array,
    offset: _Array,
    length: _Array,
    process: _Array,
    start: _Array,
    end: _Array,
    stripe: _Array | None,
    within: float,
    threads: int,
) -> tuple[_Array, _Array]: ...
def spread(
    group: _Array,
    start: _Array,
    end: _Array,
    weight: _Array,
    first: float,
    last: float,
    bins: int,
    groups: int,
) -> _Array: ...
def add_up(group: _Array, values: _Array | None, groups: int, /) -> _Array: ...
def locate(spans: _Intervals, order: _Array, points: _Intervals, threads: int) -> _Array: ...
