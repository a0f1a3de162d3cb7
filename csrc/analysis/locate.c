#include "analysis/kernels.h"

#include "core/pipeline.h"
#include "intervals/stretches.h"

enum { BATCH = 1 << 16 };

typedef struct {
    hio_lines lines;
    const hio_intervals *points;
    int64_t *found;
} locator;

static inline int64_t holder_of(const locator *l, size_t i) {
    const hio_line *line = hio_line_of(&l->lines, l->points->group[i]);
    double middle = (l->points->start[i] + l->points->end[i]) / 2;
    size_t begun = hio_line_find(line, middle);
    return begun > 0 ? line->stretches[begun - 1].stay : -1;
}

static void locate_batch(void *context, size_t batch) {
    const locator *l = context;
    for (size_t i = batch * BATCH; i < l->points->count && i < (batch + 1) * BATCH; i++)
        l->found[i] = holder_of(l, i);
}

hio_status hio_locate(const hio_intervals *spans, const int32_t *order, size_t ordered,
                      const hio_intervals *points, int threads, int64_t *found) {
    locator l = {.points = points};
    l.found = found;
    hio_timed stays = {spans->count, spans->group, spans->start, spans->end};
    hio_status status = hio_lines_build(&stays, order, ordered, &l.lines);
    if (status == HIO_OK)
        hio_parallel_for((points->count + BATCH - 1) / BATCH, threads, locate_batch, &l);
    hio_lines_release(&l.lines);
    return status;
}
