/* Passes over rows in a given order. */
#include "analysis/kernels.h"

#include <math.h>

enum { AHEAD = 24 };

static bool is_sound(const hio_grouping *rows) {
    bool sound = true;
    for (size_t i = 0; i < rows->ordered; i++)
        sound &= (uint32_t)rows->order[i] < rows->count;
    return sound;
}

static inline bool opens_group(const hio_grouping *rows, size_t i) {
    return i == 0 || rows->group[rows->order[i]] != rows->group[rows->order[i - 1]];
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

hio_status hio_assign_tracks(const hio_grouping *rows, const double *start, const double *end,
                             int32_t *track, int32_t *parent) {
    hio_buffer tops = {0}; /* the innermost interval of each track */
    hio_status status = is_sound(rows) ? HIO_OK : HIO_FORMAT;
    for (size_t i = 0; status == HIO_OK && i < rows->ordered; i++) {
        int32_t row = rows->order[i];
        int32_t *top = HIO_ITEMS(tops, int32_t);
        tops.size = opens_group(rows, i) ? 0 : tops.size;
        size_t t = 0;
        for (; t < HIO_COUNT(tops, int32_t); t++) {
            while (top[t] >= 0 && end[top[t]] <= start[row])
                top[t] = parent[top[t]];
            if (top[t] < 0 || end[row] <= end[top[t]])
                break;
        }
        track[row] = (int32_t)t;
        parent[row] = t < HIO_COUNT(tops, int32_t) ? top[t] : -1;
        if (t < HIO_COUNT(tops, int32_t))
            top[t] = row;
        else
            status = HIO_PUSH(&tops, row);
    }
    hio_buffer_free(&tops);
    return status;
}

/* Offsets from a file can be anything, so their arithmetic wraps. */
static inline int64_t minus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }
static inline int64_t plus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

hio_status hio_classify_access(const hio_grouping *rows, const int64_t *offset,
                               const int64_t *length, uint8_t *pattern) {
    if (!is_sound(rows))
        return HIO_FORMAT;
    int64_t last_step = 0;
    for (size_t i = 0; i < rows->ordered; i++) {
        int32_t row = rows->order[i];
        if (opens_group(rows, i)) {
            pattern[row] = HIO_FIRST;
            continue;
        }
        int32_t before = rows->order[i - 1];
        int64_t step = minus(offset[row], offset[before]);
        if (step == length[before]) {
            pattern[row] = HIO_CONSECUTIVE;
        } else if (step == last_step && pattern[before] > HIO_CONSECUTIVE) {
            pattern[row] = pattern[before] = HIO_STRIDED; /* a stride shows at its second step */
        } else {
            pattern[row] = step < 0 ? HIO_BACKWARD : HIO_FORWARD;
        }
        last_step = step;
    }
    return HIO_OK;
}

static uint8_t shared_with(const hio_extents *in, int32_t row, int32_t other, int64_t reach) {
    int64_t offset = in->offset[row];
    if (in->process[row] == in->process[other])
        return 0;
    if (offset < reach)
        return HIO_SHARES_BYTES;
    int64_t stripe = in->stripe[row];
    bool together = stripe > 0 && minus(offset, offset % stripe) < reach &&
                    in->start[row] - in->end[other] <= in->within &&
                    in->start[other] - in->end[row] <= in->within;
    return together ? HIO_SHARES_STRIPE : 0;
}

hio_status hio_sweep_offsets(const hio_grouping *rows, const hio_extents *in, int64_t *repeated,
                             uint8_t *sharing) {
    if (!is_sound(rows))
        return HIO_FORMAT;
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
    return HIO_OK;
}
