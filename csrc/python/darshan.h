/* What the bindings of the readers of binary Darshan logs share. */
#ifndef HIO_PYTHON_DARSHAN_H
#define HIO_PYTHON_DARSHAN_H

#include "python/bridge.h"

#include "darshan/log.h"

/* hio_darshan_facts, for hio_py_records. */
#define HIO_PY_FACT_FIELDS                                                                         \
    "version", "S8", "modules", "u8", "partial", "u8", "uid", "i8", "start", "i8", "start_ns",     \
        "i8", "end", "i8", "end_ns", "i8", "nprocs", "i8", "jobid", "i8"

/* The header and the job, as a _core.LogHeader. NULL if an exception is set. */
PyObject *hio_py_log_header(const hio_darshan_log *log);

#endif
