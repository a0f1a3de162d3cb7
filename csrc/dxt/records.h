/* The records in the inflated sections of a binary log: DXT requests and Lustre layouts. */
#ifndef HIO_DXT_RECORDS_H
#define HIO_DXT_RECORDS_H

#include "darshan/names.h"
#include "dxt/stripes.h"

enum { HIO_RECORD_HEADER = 104 };

/* The newest version of a module, which added thread ids. */
static inline uint32_t hio_log_threaded_version(int module) { return module == HIO_POSIX ? 2 : 3; }

/* What decoding any of the sections needs. */
typedef struct {
    const hio_darshan_log *log;
    hio_dxt_table *table;
    hio_darshan_names names;
    hio_buffer files; /* int32 for each code of `names`: its file's, or -1 without requests */
    hio_dxt_striping layout; /* scratch */
} hio_log_reader;

/* After the names. */
hio_status hio_log_read_requests(hio_log_reader *reader, hio_section section, int module,
                                 uint32_t version, hio_error *err);

/* After the requests: only files that have some get a layout. */
hio_status hio_log_read_layouts(hio_log_reader *reader, hio_section section, uint32_t version,
                                hio_error *err);

void hio_log_reader_release(hio_log_reader *reader);

#endif
