#include "table/block.h"

#include <stdatomic.h>

#include "core/pipeline.h"

/* A task is what one page table of the copy covers, so that no two threads wait for the same. */
enum { ALIGNMENT = 64, PAGE = 4096, TASK = 2 << 20 };

static size_t aligned(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

hio_status hio_block_reserve(hio_block *block, size_t rows) {
    if (block->bytes.data && rows <= block->capacity)
        return HIO_OK;
    size_t row_size = 0;
    for (int c = 0; block->widths[c]; c++)
        row_size += block->widths[c];
    size_t doubled = 2 * block->capacity;
    hio_block grown = {block->widths, {0}, block->rows, aligned(rows > doubled ? rows : doubled)};
    HIO_TRY(hio_buffer_resize(&grown.bytes, grown.capacity, row_size));
    for (int c = 0; block->rows > 0 && block->widths[c]; c++)
        memcpy(hio_block_column(&grown, c), hio_block_column(block, c),
               block->rows * block->widths[c]);
    hio_buffer_free(&block->bytes);
    *block = grown;
    return HIO_OK;
}

void hio_block_free(hio_block *block) {
    hio_buffer_free(&block->bytes);
    block->rows = block->capacity = 0;
}

typedef struct {
    const hio_column_copy *columns;
    size_t count;
    const hio_buffer *out;
    _Atomic bool failed;
} copying;

static void copy_unless_zero(const hio_buffer *out, size_t at, const char *from, size_t size) {
    static const char zeros[PAGE];
    size_t skipped = 0;
    while (size - skipped >= PAGE && memcmp(from + skipped, zeros, PAGE) == 0)
        skipped += PAGE;
    if (skipped == size)
        return;
    hio_buffer_populate(out, at + skipped, size - skipped);
    memcpy(out->data + at + skipped, from + skipped, size - skipped);
}

#define DEFINE_RECODE(name, type)                                                                  \
    static bool name(void *into, const void *items, size_t count, const hio_column_copy *column) { \
        const type *codes = items;                                                                 \
        const type *map = column->map;                                                             \
        const ptrdiff_t map_size = (ptrdiff_t)column->map_size;                                    \
        for (size_t i = 0; i < count; i++) {                                                       \
            if (codes[i] >= map_size)                                                              \
                return false;                                                                      \
            ((type *)into)[i] = codes[i] < 0 ? codes[i] : map[codes[i]];                           \
        }                                                                                          \
        return true;                                                                               \
    }

DEFINE_RECODE(recode8, int8_t)
DEFINE_RECODE(recode16, int16_t)
DEFINE_RECODE(recode32, int32_t)

static bool recode(char *to, const char *from, size_t size, const hio_column_copy *column) {
    switch (column->width) {
    case 1:
        return recode8(to, from, size, column);
    case 2:
        return recode16(to, from, size / 2, column);
    default:
        return column->width == 4 && recode32(to, from, size / 4, column);
    }
}

static void copy_task(void *context, size_t task) {
    copying *job = context;
    for (size_t c = 0; c < job->count; c++) {
        const hio_column_copy *column = &job->columns[c];
        size_t first = task * TASK > column->offset ? task * TASK : column->offset;
        size_t end = column->offset + (column->count * column->width);
        end = end < (task + 1) * TASK ? end : (task + 1) * TASK;
        if (first >= end)
            continue;
        const char *from = column->items + (first - column->offset);
        if (!column->map) {
            copy_unless_zero(job->out, first, from, end - first);
            continue;
        }
        hio_buffer_populate(job->out, first, end - first);
        if (!recode(job->out->data + first, from, end - first, column))
            job->failed = true;
    }
}

hio_status hio_copy_columns(hio_column_copy *columns, size_t count, int threads, hio_buffer *out) {
    size_t size = 0;
    for (size_t c = 0; c < count; c++) {
        columns[c].offset = size;
        size += aligned(columns[c].count * columns[c].width);
    }
    HIO_TRY(hio_buffer_zeros(out, size, 1));
    copying job = {columns, count, out, false};
    hio_parallel_for((size + TASK - 1) / TASK, threads, copy_task, &job);
    return job.failed ? HIO_FORMAT : HIO_OK;
}
