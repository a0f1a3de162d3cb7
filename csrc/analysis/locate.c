/* The spans of each group are flattened to a row of stretches, each with one owner. A grid over
 * the group's time finds a point's stretch in a step or two. */
#include "analysis/kernels.h"

#include <math.h>

#include "core/pipeline.h"

enum { BATCH = 1 << 16 };

typedef struct {
    double from;
    int64_t owner;
} stretch;

typedef struct {
    size_t first; /* in the stretches and in the grid */
    size_t count;
    double origin;
    double scale; /* cells to a second */
} line;

typedef struct {
    const hio_intervals *spans;
    const hio_intervals *points;
    const int32_t *to_group;
    const double *shift;
    size_t point_groups;
    int64_t *found;
    hio_buffer stretches, grid, lines, stack;
} locator;

static inline size_t cell_of(const line *l, double time) {
    double cell = (time - l->origin) * l->scale;
    return cell < (double)l->count - 1 ? (size_t)(cell > 0 ? cell : 0) : l->count - 1;
}

/* Close the open spans that end before `time`. A span holds its own end. */
static stretch *close_before(locator *l, stretch *next, double time) {
    const double *end = l->spans->end;
    const int32_t *stack = HIO_ITEMS(l->stack, int32_t);
    size_t size = HIO_COUNT(l->stack, int32_t);
    while (size > 0 && !(end[stack[size - 1]] >= time)) {
        double at = end[stack[--size]];
        while (size > 0 && !(end[stack[size - 1]] > at))
            size--;
        *next++ = (stretch){nextafter(at, INFINITY), size > 0 ? stack[size - 1] : -1};
    }
    l->stack.size = size * sizeof *stack;
    return next;
}

static void flatten(locator *l, const int32_t *rows, size_t count, line *out) {
    stretch *all = HIO_ITEMS(l->stretches, stretch);
    size_t first = HIO_COUNT(l->stretches, stretch);
    stretch *next = all + first;
    for (size_t i = 0; i < count; i++) {
        double start = l->spans->start[rows[i]];
        if (!(l->spans->end[rows[i]] >= start))
            continue;
        next = close_before(l, next, start);
        *next++ = (stretch){start, rows[i]};
        HIO_ITEMS(l->stack, int32_t)[HIO_COUNT(l->stack, int32_t)] = rows[i];
        l->stack.size += sizeof(int32_t);
    }
    next = close_before(l, next, INFINITY);
    l->stack.size = 0;
    l->stretches.size = (size_t)(next - all) * sizeof *all;
    *out = (line){first, (size_t)(next - all) - first, 0, 0};
    if (out->count == 0)
        return;
    out->origin = all[first].from;
    out->scale = (double)out->count / (next[-1].from - out->origin + 1e-300);
    /* Each cell holds the number of stretches that begin in it or before. */
    uint32_t *grid = HIO_ITEMS(l->grid, uint32_t) + first;
    for (size_t i = 0; i < out->count; i++)
        grid[cell_of(out, all[first + i].from)]++;
    for (size_t i = 1; i < out->count; i++)
        grid[i] += grid[i - 1];
}

static hio_status prepare(locator *l, const int32_t *order, size_t ordered) {
    const int32_t *group = l->spans->group;
    for (size_t i = 0; i < ordered; i++)
        if ((uint32_t)order[i] >= l->spans->count ||
            group[order[i]] < (i > 0 ? group[order[i - 1]] : 0))
            return HIO_FORMAT;
    HIO_TRY(hio_buffer_zeros(&l->lines, ordered ? (size_t)group[order[ordered - 1]] + 1 : 0,
                             sizeof(line)));
    HIO_TRY(hio_buffer_reserve(&l->stretches, 2 * ordered, sizeof(stretch)));
    HIO_TRY(hio_buffer_zeros(&l->grid, 2 * ordered, sizeof(uint32_t)));
    HIO_TRY(hio_buffer_reserve(&l->stack, ordered, sizeof(int32_t)));
    for (size_t first = 0, i = 1; i <= ordered; i++) {
        if (i < ordered && group[order[i]] == group[order[first]])
            continue;
        flatten(l, order + first, i - first, HIO_ITEMS(l->lines, line) + group[order[first]]);
        first = i;
    }
    return HIO_OK;
}

static inline int64_t owner_of(const locator *l, size_t i) {
    uint32_t from = (uint32_t)l->points->group[i];
    if (from >= l->point_groups || (uint32_t)l->to_group[from] >= HIO_COUNT(l->lines, line))
        return -1;
    const line *on = HIO_ITEMS(l->lines, line) + l->to_group[from];
    if (on->count == 0)
        return -1;
    double time = ((l->points->start[i] + l->points->end[i]) / 2) + l->shift[from];
    const stretch *stretches = HIO_ITEMS(l->stretches, stretch) + on->first;
    const uint32_t *grid = HIO_ITEMS(l->grid, uint32_t) + on->first;
    size_t cell = cell_of(on, time);
    size_t low = cell > 0 ? grid[cell - 1] : 0;
    for (size_t high = grid[cell]; low < high;) {
        size_t middle = (low + high) / 2;
        bool later = stretches[middle].from <= time;
        low = later ? middle + 1 : low;
        high = later ? high : middle;
    }
    return low > 0 ? stretches[low - 1].owner : -1;
}

static void locate_batch(void *context, size_t batch) {
    const locator *l = context;
    for (size_t i = batch * BATCH; i < l->points->count && i < (batch + 1) * BATCH; i++)
        l->found[i] = owner_of(l, i);
}

hio_status hio_locate(const hio_intervals *spans, const int32_t *order, size_t ordered,
                      const hio_intervals *points, const int32_t *to_group, const double *shift,
                      size_t point_groups, int threads, int64_t *found) {
    locator l = {.spans = spans,
                 .points = points,
                 .to_group = to_group,
                 .shift = shift,
                 .point_groups = point_groups};
    l.found = found;
    hio_status status = prepare(&l, order, ordered);
    if (status == HIO_OK)
        hio_parallel_for((points->count + BATCH - 1) / BATCH, threads, locate_batch, &l);
    hio_buffer *buffers[] = {&l.stretches, &l.grid, &l.lines, &l.stack};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        hio_buffer_free(buffers[i]);
    return status;
}
