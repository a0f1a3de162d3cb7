/* Read the DXT modules of a binary Darshan log. No Python, no global state. */
#ifndef HIO_DXT_LOG_H
#define HIO_DXT_LOG_H

#include "dxt/region.h"
#include "dxt/table.h"

typedef struct {
    hio_dxt_table table;
    char version[9];
    hio_codec codec;
    uint64_t modules; /* a bit for each module with data, in the slots of log version 3.41 */
    unsigned partial; /* a bit each for POSIX, MPI-IO and Lustre */
    int64_t uid;
    int64_t start[2]; /* Unix seconds and nanoseconds */
    int64_t end[2];
    int64_t nprocs;
    int64_t jobid;
    hio_buffer job;    /* the job's region */
    hio_text metadata; /* within it: "key=value" lines */
    hio_text command;  /* within it: the command line, then "\nTYPE\tPATH" for each mount */
} hio_dxt_log;

/* The source must be memory or a file. The caller releases *out whatever the status. */
hio_status hio_dxt_read_log(const hio_source *source, const hio_dxt_filter *filter,
                            const hio_inflaters *inflaters, const hio_options *options,
                            hio_dxt_log *out, hio_error *err);

void hio_dxt_log_release(hio_dxt_log *log);

#endif
