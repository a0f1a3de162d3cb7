/* Read the DXT modules of a binary Darshan log. No Python, no global state. */
#ifndef HIO_DXT_LOG_H
#define HIO_DXT_LOG_H

#include "darshan/log.h"
#include "dxt/table.h"

typedef struct {
    hio_dxt_table table;
    hio_darshan_log container;
} hio_dxt_log;

/* The source must be memory or a file. The caller releases *out whatever the status. */
hio_status hio_dxt_read_log(const hio_source *source, const hio_dxt_filter *filter,
                            const hio_inflaters *inflaters, const hio_options *options,
                            hio_dxt_log *out, hio_error *err);

void hio_dxt_log_release(hio_dxt_log *log);

#endif
