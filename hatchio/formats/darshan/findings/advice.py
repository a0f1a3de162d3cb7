"""What to do about each fault, given how the job reaches the file.

cb_nodes, cb_buffer_size and striping_unit are hints of the MPI standard. The others are ROMIO's,
and the advice says so, since another MPI-IO ignores them without a word.
"""

from __future__ import annotations

from ..modules import READ
from .weighing import IOFault, Way

_BATCH = "Buffer or batch them into requests of 1 MiB or more"
_JOIN_PIECES = (
    "If other ranks move what lies between, let collective MPI-IO join the pieces. Else lay the "
    "file out so that they lie together."
)
_SORT = "Sort the requests by offset, or move larger blocks and pick from them in memory."
_PAD = "Start requests at multiples of the stripe size: pad the header and each block"
_WHOLE_STRIPES = "so that ranks stop passing Lustre's locks back and forth"
_AGGREGATE_STRIPES = (
    "set the hint striping_unit to the stripe size, cb_buffer_size to a multiple of it, and "
    "ROMIO's romio_cb_read and romio_cb_write to enable"
)
_FILLS_IN = (
    "MPI-IO reads a block, fills in its part and writes all of it back, since the writes leave "
    "holes. Write whole contiguous ranges"
)
_AGGREGATORS = (
    "raise the hint cb_nodes. ROMIO allows one aggregator on each host, unless you also open the "
    "file with its cb_config_list at *:4 or the like. On Lustre it allows one for each of the "
    "file's OSTs, so stripe the file wider too"
)
_SLOWER = (
    "It has no more data than the others, so look at its host, its OSTs and the locks it waits for."
)
_OWN_PART = {
    None: "Let each rank move its own part.",
    Way.MPIIO: f"Let each rank move its own part. If it aggregates for the others, {_AGGREGATORS}.",
    Way.COLLECTIVE: f"It aggregates for all the others: {_AGGREGATORS}.",
}

# By kind and cause, and then by way. None stands for every other way.
_ADVICE: dict[tuple[str, str], dict[Way | None, str]] = {
    ("small requests", ""): {
        None: f"{_BATCH}.",
        Way.POSIX: f"{_BATCH}, or let collective MPI-IO do so.",
        Way.MPIIO: f"{_BATCH}: give each MPI-IO call more contiguous data.",
        Way.COLLECTIVE: "Give each call more data, and check that MPI-IO aggregates: set ROMIO's "
        "romio_cb_read and romio_cb_write to enable.",
    },
    ("small requests", "repeated"): {
        None: "Most of them read bytes that were read before: read those once, and in large "
        "requests."
    },
    ("misaligned", ""): {
        None: f"{_PAD}.",
        Way.MPIIO: f"{_PAD}. In collective calls the aggregators can do so: {_AGGREGATE_STRIPES}.",
        Way.COLLECTIVE: f"Let the aggregators move whole stripes: {_AGGREGATE_STRIPES}.",
    },
    ("random access", ""): {None: _SORT},
    ("repeated reads", ""): {
        None: "Read the data once: keep it in memory, or let one rank read and broadcast it.",
        Way.ALONE: "Read the data once, and keep it in memory.",
    },
    ("repeated writes", ""): {
        None: "Write each byte once: do not fill the file before the data, and keep what still "
        "changes in memory. If they are checkpoints, weigh how often you need one."
    },
    ("strided access", ""): {
        None: "Lay the file out so that what is moved together lies together, or move whole "
        "blocks and pick the pieces in memory.",
        Way.POSIX: _JOIN_PIECES,
        Way.INDEPENDENT: _JOIN_PIECES,
        Way.COLLECTIVE: "Aggregation cannot close gaps that no rank fills. Move what lies between "
        "the pieces in the same call, or lay the file out so that they lie together.",
    },
    ("empty reads", ""): {
        None: "Stop at the first read that returns nothing. To wait for a file to grow, sleep "
        "between the tries."
    },
    ("extra bytes", "HDF5"): {
        None: "HDF5 writes fill values, and moves whole chunks: set H5Pset_fill_time to "
        "H5D_FILL_TIME_NEVER, fit the chunks to the selections, or enlarge H5Pset_chunk_cache."
    },
    ("extra bytes", "PnetCDF"): {
        None: "Leave the fill mode at NC_NOFILL, and reserve room with nc_header_align_size, so "
        "that a header that grows does not move the data."
    },
    ("extra bytes", "MPI-IO"): {
        None: "MPI-IO reads the gaps between the pieces too. Read contiguous ranges, or set "
        "ROMIO's romio_ds_read to disable, for collective calls its romio_cb_read too, and compare."
    },
    ("library time", "metadata"): {
        None: "Create, open and flush files and datasets less often. Ranks also wait for each "
        "other in those calls, so see whether they arrive together."
    },
    ("library time", "data"): {
        None: "Look at what the library does to the data: compression, conversion of types, and "
        "selections of many pieces."
    },
    ("shared stripes", ""): {
        None: f"Give each rank whole stripes, {_WHOLE_STRIPES}.",
        Way.POSIX: f"Give each rank whole stripes, or write collectively, {_WHOLE_STRIPES}.",
        Way.INDEPENDENT: f"Give each rank whole stripes, or write collectively, {_WHOLE_STRIPES}.",
        Way.COLLECTIVE: "Leave small writes such as headers to one rank, and "
        f"{_AGGREGATE_STRIPES}, {_WHOLE_STRIPES}.",
    },
    ("overlapping writes", ""): {
        None: "Let one rank write them. Unless the ranks take turns, the content depends on which "
        "comes last."
    },
    ("read-modify-write", ""): {
        None: f"{_FILLS_IN}, or set ROMIO's romio_ds_write to disable, for collective calls its "
        "romio_cb_write too, and compare.",
        Way.INDEPENDENT: f"{_FILLS_IN}, write collectively if other ranks fill the holes, or set "
        "ROMIO's romio_ds_write to disable and compare.",
    },
    ("single rank", ""): _OWN_PART,
    ("imbalanced file", "alone"): _OWN_PART,
    ("imbalanced file", "more data"): {
        None: "Share the file's data out evenly, since the other ranks wait for this one."
    },
    ("imbalanced file", "slower"): {None: _SLOWER},
    ("straggler", "more data"): {
        None: "Share the data out evenly, since the other ranks wait for this one."
    },
    ("straggler", "slower"): {None: _SLOWER},
    ("overloaded OST", "slower"): {
        None: "It is slow for its load: tell the file system's administrators, or choose other "
        "OSTs for new files with lfs setstripe -o."
    },
    ("overloaded OST", "more data"): {
        None: "Spread the load over more OSTs: run lfs setstripe -c on the folder for new files, "
        "or lfs migrate -c on those that exist."
    },
    ("one stripe", ""): {
        None: "Stripe it over more OSTs: run lfs setstripe -c on its folder before it is created, "
        "or lfs migrate -c on the file."
    },
    ("independent MPI-IO", ""): {
        None: "Use the collective calls (MPI_File_read_all, MPI_File_write_all and their kin), so "
        "that MPI-IO can join the ranks' pieces into large requests."
    },
    ("metadata", "reopening"): {None: "Open each file once, and keep it open."},
    ("metadata", "many files"): {
        None: "Use fewer and larger files, or keep the small ones on storage local to the node."
    },
    ("metadata", "stats"): {None: "Ask for a file's size or existence once, and keep the answer."},
    ("metadata", "seeks"): {None: "Seek less: use pread and pwrite, or move larger blocks."},
    ("metadata", "waiting"): {
        None: "The calls are few and slow, so they wait: for a busy metadata server, for a lock, "
        "for data that closing flushes, or for the other end of a pipe."
    },
    ("fsync", ""): {
        None: "Sync only where the data must outlast a crash, and then once at the end."
    },
    ("STDIO", "terminal"): {None: "Print less, or from fewer ranks."},
    ("STDIO", "flushes"): {None: "Flush less often: each fflush becomes a request of its own."},
    ("STDIO", "small"): {
        None: "Move more in each call, seek less, and pass setvbuf a larger buffer of your own."
    },
}
_IN_HDF5 = {
    "repeated reads": "If ranks each read HDF5's metadata, set H5Pset_all_coll_metadata_ops. All "
    "ranks must then make those calls together.",
    "repeated writes": "In HDF5, set H5Pset_fill_time to H5D_FILL_TIME_NEVER.",
    "independent MPI-IO": "In HDF5, that is H5Pset_dxpl_mpio for data, and for metadata {}.",
    "misaligned": "In HDF5, give H5Pset_alignment the stripe size, and a threshold that spares "
    "small objects.",
}


def advice_for(fault: IOFault) -> str:
    """The advice for a fault's kind and cause, and for the way to its costliest file."""
    place, choices = fault.place, _ADVICE[fault.kind, fault.cause]
    advice = choices.get(place.way, choices[None])
    if place.is_hdf5 and fault.kind in _IN_HDF5:
        call = "H5Pset_all_coll_metadata_ops" if place.op == READ else "H5Pset_coll_metadata_write"
        advice += " " + _IN_HDF5[fault.kind].format(call)
    return advice
