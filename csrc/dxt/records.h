/* The records in the inflated regions of a binary log: names, DXT requests, Lustre layouts. */
#ifndef HIO_DXT_RECORDS_H
#define HIO_DXT_RECORDS_H

#include "dxt/region.h"
#include "dxt/table.h"

enum { HIO_RECORD_HEADER = 104 };

/* The newest version of a module, which added thread ids. */
static inline uint32_t hio_log_threaded_version(int module) { return module == HIO_POSIX ? 2 : 3; }

/* What decoding any of the regions needs. */
typedef struct {
    const hio_source *source;
    const hio_inflaters *inflaters;
    const hio_options *options;
    hio_dxt_table *table;
    bool swap;
    hio_strings ids;    /* the 8 bytes of each record id that has a name or requests */
    hio_buffer records; /* for each of those: its name in `names`, and its file code */
    hio_buffer names;
} hio_log_reader;

/* Inflate a whole region into a buffer, which may not outgrow `limit`. */
hio_status hio_log_read_whole(hio_log_reader *reader, hio_region region, size_t limit,
                              hio_buffer *out, hio_error *err);

/* `counted`: each name has a length before it, not a NUL after it. */
hio_status hio_log_read_names(hio_log_reader *reader, hio_region region, bool counted,
                              hio_error *err);

/* After the names. */
hio_status hio_log_read_requests(hio_log_reader *reader, hio_region region, int module,
                                 uint32_t version, hio_error *err);

/* After the requests: only files that have some get a layout. */
hio_status hio_log_read_layouts(hio_log_reader *reader, hio_region region, uint32_t version,
                                hio_error *err);

void hio_log_reader_release(hio_log_reader *reader);

#endif
