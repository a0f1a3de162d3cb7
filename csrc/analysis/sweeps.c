/* Passes over rows in a given order. */
#include "analysis/grouping.h"

#include <math.h>

#include "core/pipeline.h"

enum { AHEAD = 24, SHARES = 64 };

typedef struct {
    const hio_grouping *rows;
    void (*sweep)(const hio_grouping *rows, const void *job);
    const void *job;
} sharer;

/* The first place from `at` on where a group opens. The groups ascend. */
static size_t next_opening(const hio_grouping *rows, size_t at) {
    if (at == 0)
        return 0;
    int32_t group = rows->group[rows->order[at - 1]];
    for (size_t end = rows->ordered; at < end;) {
        size_t middle = at + ((end - at) / 2);
        if (rows->group[rows->order[middle]] <= group)
            at = middle + 1;
        else
            end = middle;
    }
    return at;
}

static void sweep_share(void *context, size_t share) {
    const sharer *s = context;
    hio_grouping part = *s->rows;
    size_t first = next_opening(s->rows, part.ordered * share / SHARES);
    size_t end = next_opening(s->rows, part.ordered * (share + 1) / SHARES);
    part.order += first;
    part.ordered = end > first ? end - first : 0;
    s->sweep(&part, s->job);
}

/* These sweeps wait on memory, so threads each take some of the groups. */
static hio_status share_out(const hio_grouping *rows,
                            void (*sweep)(const hio_grouping *, const void *), const void *job) {
    sharer s = {rows, sweep, job};
    if (!is_sound(rows))
        return HIO_FORMAT;
    hio_parallel_for(SHARES, rows->ordered > 1 << 16 ? rows->threads : 1, sweep_share, &s);
    return HIO_OK;
}

hio_status hio_sweep_time(const hio_grouping *rows, const double *start, const double *end,
                          double *fresh, double *idle) {
    if (!is_sound(rows))
        return HIO_FORMAT;
    double reach = 0;
    for (size_t i = 0; i < rows->ordered; i++) {
        int32_t row = rows->order[i];
        reach = opens_group(rows, i) ? -INFINITY : reach;
        double from = start[row] > reach ? start[row] : reach;
        idle[row] = from - reach;
        reach = end[row] > from ? end[row] : from;
        fresh[row] = reach - from;
    }
    return HIO_OK;
}

/* Offsets from a file can be anything, so their arithmetic wraps. */
static inline int64_t minus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }
static inline int64_t plus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

typedef struct {
    const int64_t *offset;
    const int64_t *length;
    uint8_t *pattern;
} access_job;

static void classify(const hio_grouping *rows, const void *job) {
    const int64_t *offset = ((const access_job *)job)->offset;
    const int64_t *length = ((const access_job *)job)->length;
    uint8_t *pattern = ((const access_job *)job)->pattern;
    int64_t steps[3] = {0}; /* the latest first */
    size_t known = 0;
    for (size_t i = 0; i < rows->ordered; i++) {
        int32_t row = rows->order[i];
        if (i + AHEAD < rows->ordered) {
            __builtin_prefetch(&offset[rows->order[i + AHEAD]]);
            __builtin_prefetch(&length[rows->order[i + AHEAD]]);
            __builtin_prefetch(&rows->group[rows->order[i + AHEAD]]);
        }
        if (opens_group(rows, i)) {
            pattern[row] = HIO_FIRST;
            known = 0;
            continue;
        }
        int32_t before = rows->order[i - 1];
        int64_t step = minus(offset[row], offset[before]);
        if (step == length[before]) {
            pattern[row] = HIO_CONSECUTIVE;
        } else if (step == steps[0] && pattern[before] > HIO_CONSECUTIVE) {
            pattern[row] = pattern[before] = HIO_STRIDED; /* a stride shows at its second step */
        } else if (known >= 3 && step == steps[1] && steps[0] == steps[2]) {
            pattern[row] = HIO_STRIDED; /* two arrays in turn */
        } else {
            pattern[row] = step < 0 ? HIO_BACKWARD : HIO_FORWARD;
        }
        steps[2] = steps[1];
        steps[1] = steps[0];
        steps[0] = step;
        known++;
    }
}

hio_status hio_classify_access(const hio_grouping *rows, const int64_t *offset,
                               const int64_t *length, uint8_t *pattern) {
    return share_out(rows, classify, &(access_job){offset, length, pattern});
}

static uint8_t shared_with(const hio_extents *in, int32_t row, int32_t other, int64_t reach) {
    int64_t offset = in->offset[row];
    if (in->process[row] == in->process[other])
        return 0;
    if (offset < reach)
        return HIO_SHARES_BYTES;
    int64_t stripe = in->stripe ? in->stripe[row] : 0;
    bool together = stripe > 0 && minus(offset, offset % stripe) < reach &&
                    in->start[row] - in->end[other] <= in->within &&
                    in->start[other] - in->end[row] <= in->within;
    return together ? HIO_SHARES_STRIPE : 0;
}

typedef struct {
    const hio_extents *in;
    int64_t *repeated;
    uint8_t *sharing;
} offsets_job;

static void sweep_offsets(const hio_grouping *rows, const void *job) {
    const hio_extents *in = ((const offsets_job *)job)->in;
    int64_t *repeated = ((const offsets_job *)job)->repeated;
    uint8_t *sharing = ((const offsets_job *)job)->sharing;
    int32_t furthest = 0;
    int64_t reach = 0;
    for (size_t i = 0; i < rows->ordered; i++) {
        int32_t row = rows->order[i];
        if (i + AHEAD < rows->ordered) {
            int32_t later = rows->order[i + AHEAD];
            __builtin_prefetch(&in->offset[later]);
            __builtin_prefetch(&in->length[later]);
            __builtin_prefetch(&in->process[later]);
            __builtin_prefetch(&rows->group[later]);
            __builtin_prefetch(&sharing[later]);
            __builtin_prefetch(&repeated[later]);
        }
        int64_t end = plus(in->offset[row], in->length[row]);
        bool first = opens_group(rows, i);
        if (!first) {
            if (in->offset[row] < reach)
                repeated[row] = minus(end < reach ? end : reach, in->offset[row]);
            uint8_t shared = shared_with(in, row, furthest, reach);
            sharing[row] |= shared;
            sharing[furthest] |= shared;
        }
        if (first || end >= reach) {
            furthest = row;
            reach = end;
        }
    }
}

hio_status hio_sweep_offsets(const hio_grouping *rows, const hio_extents *in, int64_t *repeated,
                             uint8_t *sharing) {
    return share_out(rows, sweep_offsets, &(offsets_job){in, repeated, sharing});
}
