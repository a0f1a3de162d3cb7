/* Read pstats files into two tables. No Python, no global state. */
#ifndef HIO_PSTATS_H
#define HIO_PSTATS_H

#include "core/intern.h"
#include "core/source.h"
#include "table/block.h"

enum { HIO_PSTATS_MAX_SIZE = 256 << 20 };

/* The first columns of both tables. Counts are int64 and times are double seconds. */
enum { HIO_CALLS, HIO_PRIMITIVE_CALLS, HIO_OWN_TIME, HIO_TOTAL_TIME, HIO_METRICS };
/* The other columns of the functions: int64, two of int32 codes, and a bool. */
enum { HIO_LINE = HIO_METRICS, HIO_FILE, HIO_NAME, HIO_ADDED };
/* The other columns of the edges: int32 rows of the functions. */
enum { HIO_CALLER = HIO_METRICS, HIO_CALLEE };

/* As far as a file shows it. */
typedef enum {
    HIO_BY_CPROFILE,
    HIO_BY_PROFILE,
    HIO_BY_YAPPI,
    HIO_BY_PYINSTRUMENT,
    HIO_BY_SAMPLER,
    HIO_WRITERS,
} hio_pstats_writer;

typedef struct {
    int32_t rows;
    int32_t writer; /* hio_pstats_writer */
} hio_pstats_file;

typedef struct {
    /* For each file a row for each entry, then an added one for each caller that has none, with
     * 0 calls and NaN times. yappi's two counts are put in the usual order. */
    hio_block functions;
    /* An edge stored as a bare count has -1 primitive calls and NaN times. */
    hio_block edges;
    hio_strings files;
    hio_strings names;
    hio_buffer inputs; /* hio_pstats_file */
    hio_notes notes;
} hio_pstats;

/* Empty tables, which hold nothing to release. */
void hio_pstats_init(hio_pstats *stats);

/* The source must be memory or a file. The caller releases *out whatever the status. */
hio_status hio_pstats_read(const hio_source *source, const hio_options *options, hio_pstats *out,
                           hio_error *err);

/* Replace the rows of *out by those of a whole file with nothing to note. Labels stay, and keep
 * their codes. It fails for some that hio_pstats_read takes. */
hio_status hio_pstats_read_plain(hio_text bytes, hio_pstats *out, hio_error *err);

void hio_pstats_release(hio_pstats *stats);

#endif
