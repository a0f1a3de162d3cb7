/* What the bindings of the readers of binary Darshan logs share. */
#ifndef HIO_PYTHON_DARSHAN_H
#define HIO_PYTHON_DARSHAN_H

#include "python/bridge.h"

#include "darshan/log.h"

/* The header and the job, as a _core.LogHeader. NULL if an exception is set. */
PyObject *hio_py_log_header(const hio_darshan_log *log);

#endif
