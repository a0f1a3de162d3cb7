/* Read the DXT modules of many small logs into one table. No Python, no global state. */
#ifndef HIO_DXT_LOGS_H
#define HIO_DXT_LOGS_H

#include "core/batch.h"
#include "dxt/log.h"

typedef struct {
    int64_t rows;
    int64_t files;    /* that have requests, whether or not the filter keeps them */
    int64_t text;     /* code into `texts`: the command line and the mounts */
    int64_t metadata; /* code into `texts` */
    hio_darshan_facts facts;
} hio_dxt_log_entry;

typedef struct {
    hio_dxt_table table; /* each row is on the clock of its own job */
    hio_buffer logs;     /* hio_dxt_log_entry */
    hio_strings texts;
} hio_dxt_logs;

/* Reads the logs up to the first that is large, is none, or would give an error or a note, as
 * hio_read_files describes. The caller releases *out whatever the status. */
hio_status hio_dxt_read_logs(hio_paths paths, const hio_dxt_filter *filter,
                             const hio_inflaters *inflaters, const hio_options *options,
                             hio_dxt_logs *out);

void hio_dxt_logs_release(hio_dxt_logs *logs);

#endif
