#include "intervals/stretches.h"

#include <math.h>

typedef struct {
    const hio_timed *stays;
    int32_t *outer;
    int32_t *open; /* a stack of stays */
    size_t depth;
    hio_stretch *next;
} flattener;

/* Close the open stays that end before `time`. A stay holds its own end. */
static void close_before(flattener *f, double time) {
    const double *end = f->stays->end;
    while (f->depth > 0 && !(end[f->open[f->depth - 1]] >= time)) {
        double at = end[f->open[--f->depth]];
        while (f->depth > 0 && !(end[f->open[f->depth - 1]] > at))
            f->depth--;
        int32_t stay = f->depth > 0 ? f->open[f->depth - 1] : -1;
        *f->next++ = (hio_stretch){nextafter(at, INFINITY), stay};
    }
}

static void enter(flattener *f, int32_t stay) {
    const double *end = f->stays->end;
    close_before(f, f->stays->start[stay]);
    /* One of another thread that ends sooner is never the innermost again. */
    while (f->depth > 0 && end[f->open[f->depth - 1]] < end[stay])
        f->depth--;
    f->outer[stay] = f->depth > 0 ? f->open[f->depth - 1] : -1;
    f->open[f->depth++] = stay;
    *f->next++ = (hio_stretch){f->stays->start[stay], stay};
}

static hio_line flatten(flattener *f, const int32_t *rows, size_t count, uint32_t *grid) {
    hio_stretch *first = f->next;
    for (size_t i = 0; i < count; i++)
        if (f->stays->end[rows[i]] >= f->stays->start[rows[i]])
            enter(f, rows[i]);
    close_before(f, INFINITY);
    f->depth = 0;
    hio_line line = {.stretches = first, .grid = grid, .count = (size_t)(f->next - first)};
    if (line.count == 0)
        return line;
    line.origin = first->from;
    line.scale = (double)line.count / (f->next[-1].from - line.origin + 1e-300);
    for (size_t i = 0; i < line.count; i++)
        grid[hio_line_cell(&line, first[i].from)]++;
    for (size_t i = 1; i < line.count; i++)
        grid[i] += grid[i - 1];
    return line;
}

hio_status hio_lines_build(const hio_timed *stays, const int32_t *order, size_t ordered,
                           hio_lines *out) {
    *out = (hio_lines){.stays = *stays};
    const int32_t *process = stays->process;
    for (size_t i = 0; i < ordered; i++)
        if ((uint32_t)order[i] >= stays->count ||
            process[order[i]] < (i > 0 ? process[order[i - 1]] : 0))
            return HIO_FORMAT;
    if (ordered == 0)
        return HIO_OK;
    HIO_TRY(
        hio_buffer_zeros(&out->lines, (size_t)process[order[ordered - 1]] + 1, sizeof(hio_line)));
    HIO_TRY(hio_buffer_resize(&out->outer, stays->count, sizeof(int32_t)));
    HIO_TRY(hio_buffer_resize(&out->stretches, 2 * ordered, sizeof(hio_stretch)));
    HIO_TRY(hio_buffer_zeros(&out->grid, 2 * ordered, sizeof(uint32_t)));
    hio_buffer stack = {0};
    HIO_TRY(hio_buffer_resize(&stack, ordered, sizeof(int32_t)));
    hio_stretch *all = HIO_ITEMS(out->stretches, hio_stretch);
    flattener f = {.stays = stays,
                   .outer = HIO_ITEMS(out->outer, int32_t),
                   .open = HIO_ITEMS(stack, int32_t),
                   .next = all};
    for (size_t first = 0, i = 1; i <= ordered; i++) {
        int32_t whose = process[order[first]];
        if (i < ordered && process[order[i]] == whose)
            continue;
        uint32_t *grid = HIO_ITEMS(out->grid, uint32_t) + (f.next - all);
        HIO_ITEMS(out->lines, hio_line)[whose] = flatten(&f, order + first, i - first, grid);
        first = i;
    }
    hio_buffer_free(&stack);
    return HIO_OK;
}

void hio_lines_release(hio_lines *lines) {
    hio_buffer_free(&lines->lines);
    hio_buffer_free(&lines->outer);
    hio_buffer_free(&lines->stretches);
    hio_buffer_free(&lines->grid);
}
