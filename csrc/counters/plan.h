/* How to turn a record as one version of a module stores it into a row as hatchio keeps it.
 *
 * A row is the same for all versions: the fields of the newest in their order, then those that
 * only older ones have, without padding, in this machine's byte order. */
#ifndef HIO_COUNTERS_PLAN_H
#define HIO_COUNTERS_PLAN_H

#include <stdbool.h>

#include "counters/fields.h"

enum { HIO_MAX_STEPS = 16, HIO_ABSENT = -1 };

/* Places and sizes are in words. */
typedef struct {
    hio_field_type type;
    int32_t from; /* in the stored record, or HIO_ABSENT */
    int32_t to;   /* in the row */
    int32_t words;
} hio_step;

typedef struct {
    size_t stored_size; /* in bytes */
    size_t row_size;
    int32_t length_at[HIO_MAX_LISTS]; /* the stored word with each list's length, or HIO_ABSENT */
    size_t step_count;
    hio_step steps[HIO_MAX_STEPS];
} hio_plan;

void hio_make_plan(const hio_fields *fields, uint32_t version, hio_plan *plan);

/* Convert `count` stored records that lie back to back. Only `rows` need be aligned. */
void hio_apply_plan(const hio_plan *plan, const char *stored, size_t count, bool swap, char *rows);

#endif
