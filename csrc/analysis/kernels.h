/* Loops over rows that NumPy cannot express, or only through large temporaries. Rows and groups
 * are int32. A function that meets an index out of range returns HIO_FORMAT. */
#ifndef HIO_KERNELS_H
#define HIO_KERNELS_H

#include "core/buffer.h"

/* Rows in groups, and an order of them that has the groups ascending. */
typedef struct {
    size_t count; /* of all rows */
    const int32_t *group;
    const int32_t *order;
    size_t ordered; /* it may leave rows out */
    int threads;
} hio_grouping;

/* Fill `order` with the int32 rows whose group is not negative, sorted stably by group and then
 * by key: doubles if `real`, else int64. */
hio_status hio_order_rows(const int32_t *group, const void *key, bool real, size_t count,
                          int threads, hio_buffer *order);

/* In order of start: how much of each interval no earlier one of its group covers, and the idle
 * time before it (infinite for a group's first). */
hio_status hio_sweep_time(const hio_grouping *rows, const double *start, const double *end,
                          double *fresh, double *idle);

/* In order of start, the longer first: the lowest track of its group on which each interval nests
 * properly, and the interval that holds it there, or -1. */
hio_status hio_assign_tracks(const hio_grouping *rows, const double *start, const double *end,
                             int32_t *track, int32_t *parent);

enum { HIO_FIRST, HIO_CONSECUTIVE, HIO_STRIDED, HIO_FORWARD, HIO_BACKWARD, HIO_PATTERNS };

/* In order of time: how each request follows the one before it in its group. */
hio_status hio_classify_access(const hio_grouping *rows, const int64_t *offset,
                               const int64_t *length, uint8_t *pattern);

enum { HIO_SHARES_STRIPE = 1, HIO_SHARES_BYTES = 2 };

typedef struct {
    const int64_t *offset;
    const int64_t *length;
    const int32_t *process;
    const double *start;
    const double *end;
    const int64_t *stripe; /* the stripe size at each request, or 0; may be NULL */
    double within;         /* seconds apart at which sharing a stripe still counts */
} hio_extents;

/* In order of offset: how many bytes of each request an earlier one of its group covers, and what
 * it shares with another process. */
hio_status hio_sweep_offsets(const hio_grouping *rows, const hio_extents *in, int64_t *repeated,
                             uint8_t *sharing);

typedef struct {
    size_t count;
    const int32_t *group; /* negative to leave a row out */
    const double *start;
    const double *end;
} hio_intervals;

/* Add each weight to a groups-by-bins matrix over [from, to], spread evenly over its interval.
 * What lies outside is left out. */
hio_status hio_spread(const hio_intervals *in, const double *weight, double from, double to,
                      size_t bins, size_t groups, double *matrix);

/* Add each value, or 1 if both are NULL, to the total of its group, if that is not negative. */
hio_status hio_add_up(const int32_t *group, const double *reals, const int64_t *integers,
                      size_t count, size_t groups, void *totals);

/* For the midpoint of each point's interval, the span of its group that holds it and started last;
 * or -1. `order` is by group and start, the longer first. */
hio_status hio_locate(const hio_intervals *spans, const int32_t *order, size_t ordered,
                      const hio_intervals *points, int threads, int64_t *found);

#endif
