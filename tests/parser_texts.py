"""Texts in the form of darshan-parser's, for what no recorded log holds."""

HEADER = (
    "# darshan log version: 3.10\n# exe: app\n# uid: 7\n# jobid: 9\n# start_time: 1000\n"
    "# end_time: 1009\n# nprocs: 2\n# run time: 10\n# description of columns:\n"
)


def record(module, counters, *, rank=0, id=5, tail="/a\t/\text4"):
    return "".join(f"{module}\t{rank}\t{id}\t{k}\t{v}\t{tail}\n" for k, v in counters.items())


def text(modules):
    """From the rows of each module."""
    return (HEADER + "".join(f"# {m} module data\n{rows}" for m, rows in modules.items())).encode()


def of_rare_modules():
    """As the parser of 3.1 names them, with a server's histogram and Lustre's first version."""
    times = {"F_OPEN_TIMESTAMP": "1.500000", "F_CLOSE_TIMESTAMP": "2.250000"}
    counters = {
        "HDF5": {"OPENS": 3, **times},
        "PNETCDF": {"INDEP_OPENS": 1, "COLL_OPENS": 4, **times},
        "LUSTRE": {"OSTS": 9, "MDTS": 1, "STRIPE_OFFSET": 0, "STRIPE_SIZE": 64, "STRIPE_WIDTH": 2}
        | {"OST_ID_0": 7, "OST_ID_1": 3},
        "MDHIM": {"PUTS": 1, "GETS": 2, "PUT_MAX_SIZE": 3, "GET_MAX_SIZE": 4, "SERVERS": 2}
        | {f"F_{op}_{x}": "0.5" for x in ("TIMESTAMP", "MAX_DURATION") for op in ("PUT", "GET")}
        | {"SERVER_0": 11, "SERVER_1": 12},
    }
    return text(
        {m: record(m, {f"{m}_{k}": v for k, v in each.items()}) for m, each in counters.items()}
    )
