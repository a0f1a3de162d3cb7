/* The records of one counter module, from its section to rows. */
#ifndef HIO_COUNTERS_RECORDS_H
#define HIO_COUNTERS_RECORDS_H

#include "counters/plan.h"
#include "darshan/names.h"

/* The most that the lists of one record may take. */
enum { HIO_MAX_RECORD = 64 << 20 };

/* All zero is valid and empty. counters/plan.h describes a row. */
typedef struct {
    hio_buffer rows;
    hio_buffer files;                  /* int32 for each row: the code of its name */
    hio_buffer headers;                /* a row for each log, in a module that has a header */
    hio_buffer items[HIO_MAX_LISTS];   /* the rows of all records' lists */
    hio_buffer lengths[HIO_MAX_LISTS]; /* int32 for each record */
} hio_records;

/* The plans for one version of a module. */
typedef struct {
    const hio_counter_module *module;
    uint32_t version;
    hio_plan record;
    hio_plan header;
    hio_plan items[HIO_MAX_LISTS];
} hio_module_plan;

void hio_make_module_plan(const hio_counter_module *module, uint32_t version,
                          hio_module_plan *plan);

/* Append the section's records. An id that has no name is added to `names`. *stale says whether
 * bytes were left out, as darshan/lustre.h describes. */
hio_status hio_read_records(const hio_darshan_log *log, hio_section section,
                            const hio_module_plan *plan, hio_darshan_names *names, hio_records *out,
                            bool *stale, hio_error *err);

/* Move all of `from` to the end of `to`. */
hio_status hio_records_move(hio_records *to, hio_records *from);

/* Drop the records, and keep their memory for the next. */
void hio_records_clear(hio_records *records);

void hio_records_release(hio_records *records);

#endif
