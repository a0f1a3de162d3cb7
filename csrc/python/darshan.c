#include "python/darshan.h"

PyObject *hio_py_log_header(const hio_darshan_log *log) {
    const hio_darshan_job *job = &log->job;
    if (PyErr_Occurred())
        return NULL;
    /* clang-format off */
    return Py_BuildValue(
        "{ss sK sK sL s(LL) s(LL) sL sL sN sN}",
        "version", log->version,
        "modules", (unsigned long long)log->present,
        "partial", (unsigned long long)log->partial,
        "uid", (long long)job->uid,
        "start", (long long)job->start[0], (long long)job->start[1],
        "end", (long long)job->end[0], (long long)job->end[1],
        "nprocs", (long long)job->nprocs,
        "jobid", (long long)job->jobid,
        "metadata", hio_py_bytes(job->metadata.at, hio_length(job->metadata)),
        "command", hio_py_bytes(job->command.at, hio_length(job->command)));
    /* clang-format on */
}
