/* Read a pstats file into two tables. No Python, no global state. */
#ifndef HIO_PSTATS_H
#define HIO_PSTATS_H

#include "core/intern.h"
#include "core/source.h"

enum { HIO_PSTATS_MAX_SIZE = 256 << 20 };

/* The columns of both tables. Counts are int64 and times are double seconds, as stored. */
enum { HIO_CALLS, HIO_PRIMITIVE_CALLS, HIO_OWN_TIME, HIO_TOTAL_TIME, HIO_METRICS };

typedef struct {
    /* A row for each entry, then one for each caller that has none: 0 calls, NaN times. */
    hio_buffer file; /* codes into `files`, at hio_code_width */
    hio_buffer line; /* int64 */
    hio_buffer name; /* codes into `names`, at hio_code_width */
    hio_buffer metrics[HIO_METRICS];
    size_t entries;
    hio_strings files;
    hio_strings names;
    /* An edge stored as a bare count has -1 primitive calls and NaN times. */
    hio_buffer caller; /* int32 rows */
    hio_buffer callee;
    hio_buffer edge_metrics[HIO_METRICS];
    bool sampled; /* the file has the mark of Python's sampling profiler */
    hio_notes notes;
} hio_pstats;

/* The source must be memory or a file. The caller releases *out whatever the status. */
hio_status hio_pstats_read(const hio_source *source, const hio_options *options, hio_pstats *out,
                           hio_error *err);

void hio_pstats_release(hio_pstats *stats);

#endif
