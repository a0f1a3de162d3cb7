/* The lines of darshan-parser's text as numbers, found without knowing what came before them. */
#ifndef HIO_COUNTERS_SCAN_H
#define HIO_COUNTERS_SCAN_H

#include "counters/printed.h"

/* What one row says of one counter. */
typedef struct {
    int32_t name;   /* a code of the printed names */
    int32_t number; /* the last in the name, for an item of a list */
    uint64_t value; /* as a row stores it; for a pool, its offset in the chunk */
} hio_printed_value;

/* Consecutive rows that differ only in counter and value; or if `count` is 0, one other line. */
typedef struct {
    hio_text text; /* the columns after the value, or that line */
    int64_t line;  /* in the chunk, from 0 */
    int64_t rank;
    uint64_t id;
    int slot;
    size_t first; /* of its values */
    size_t count;
} hio_passage;

/* All zero is valid. */
typedef struct {
    hio_text text;
    hio_buffer passages;
    hio_buffer values;
    hio_buffer successors; /* int32 for each name: the one that last followed it */
} hio_scan;

/* Replace the contents of *scan. The text has the padding of core/lines.h. */
hio_status hio_scan_printed(const hio_printed_names *names, hio_text text, hio_scan *scan,
                            int64_t *lines);

void hio_scan_release(hio_scan *scan);

#endif
