/* Read the text that darshan-dxt-parser prints. No Python, no global state. */
#ifndef HIO_DXT_TEXT_H
#define HIO_DXT_TEXT_H

#include "dxt/table.h"

/* Texts joined with cat hold several jobs. */
typedef struct {
    int64_t first_row;
    int64_t header_end; /* where its lines end in `headers` */
    int64_t partial;    /* a bit each for POSIX, MPI-IO and Lustre */
} hio_dxt_job;

typedef struct {
    hio_dxt_table table;
    hio_buffer jobs;        /* hio_dxt_job; at least one */
    hio_buffer headers;     /* each job's comment lines above its first block */
    hio_strings mounts;     /* "PATH, fs_type: TYPE" */
    hio_buffer file_mounts; /* int32 for each file: code into `mounts`, or -1 */
    size_t vector_rows;     /* how many rows the vector path parsed */
} hio_dxt_text;

/* The caller releases *out whatever the status. */
hio_status hio_dxt_read_text(const hio_source *source, const hio_dxt_filter *filter,
                             const hio_options *options, hio_dxt_text *out, hio_error *err);

void hio_dxt_text_release(hio_dxt_text *text);

#endif
