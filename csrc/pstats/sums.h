/* Add up the rows of a profile's table that have the same key. */
#ifndef HIO_PSTATS_SUMS_H
#define HIO_PSTATS_SUMS_H

#include "pstats/pstats.h"

typedef struct {
    size_t rows;
    /* A row's key is its two codes, and its line if there are lines. */
    const int32_t *first_code, *second_code;
    const int64_t *line;
    const int32_t *map; /* if set, the codes are places in it, and its items are the key */
    size_t map_size;
    const int64_t *calls, *primitive_calls;
    const double *own_time, *total_time;
} hio_keyed_rows;

typedef struct {
    hio_buffer first_rows; /* int64: of each group, in order of first sight */
    hio_buffer metrics[HIO_METRICS];
} hio_sums;

/* Negative counts and NaN times are unknown. They are left out, and give -1 and NaN where all of
 * a group's are. `group` gets each row's, unless it is NULL. The caller releases *out whatever the
 * status. Fails with HIO_FORMAT if a code lies outside the map. */
hio_status hio_sum_rows(const hio_keyed_rows *rows, int32_t *group, hio_sums *out);

void hio_sums_release(hio_sums *sums);

#endif
