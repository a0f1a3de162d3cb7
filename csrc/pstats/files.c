/* A thread reads each file into tables of its own, whose labels it keeps from file to file. The
 * commit finds codes for the new labels and gives the file its rows, which the thread then fills.
 */
#include "pstats/files.h"

enum { LARGEST_FILE = 16 << 20, MOST_GROWTH = 16, CHEAP_ROWS = 1 << 20 };

typedef struct {
    size_t count;
    hio_pstats *out;
} reader;

typedef struct {
    hio_pstats own;
    hio_buffer files; /* int32 for each of the thread's codes: that of the result */
    hio_buffer names;
    size_t first_row;
    size_t first_edge;
} task;

static hio_status parse(void *context, void *worker, const hio_source *file,
                        const hio_options *options, hio_error *err) {
    (void)context, (void)options;
    task *t = worker;
    if (!t->own.functions.widths)
        hio_pstats_init(&t->own);
    return hio_pstats_read_plain((hio_text){file->memory, file->memory + file->size}, &t->own, err);
}

/* The files to come are probably like those so far, and room that is not used takes no memory. */
static hio_status add_rows(const reader *r, hio_block *block, size_t more, hio_pipeline *pipeline) {
    const size_t rows = block->rows + more;
    if (rows > INT32_MAX)
        return HIO_NOMEM;
    if (rows > block->capacity) {
        size_t expected = rows * r->count / HIO_COUNT(r->out->inputs, hio_pstats_file);
        size_t most = MOST_GROWTH * rows > CHEAP_ROWS ? MOST_GROWTH * rows : CHEAP_ROWS;
        hio_pipeline_drain(pipeline);
        HIO_TRY(hio_block_reserve(block, expected < most ? expected : most));
    }
    block->rows = rows;
    return HIO_OK;
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline) {
    const reader *r = context;
    task *t = worker;
    hio_pstats *out = r->out;
    HIO_TRY(hio_strings_merge(&out->files, &t->own.files, &t->files));
    HIO_TRY(hio_strings_merge(&out->names, &t->own.names, &t->names));
    HIO_TRY(hio_buffer_append(&out->inputs, t->own.inputs.data, t->own.inputs.size));
    t->first_row = out->functions.rows;
    t->first_edge = out->edges.rows;
    HIO_TRY(add_rows(r, &out->functions, t->own.functions.rows, pipeline));
    return add_rows(r, &out->edges, t->own.edges.rows, pipeline);
}

static void copy_rows(const hio_block *to, size_t first, const hio_block *from) {
    for (int c = 0; from->widths[c]; c++)
        memcpy((char *)hio_block_column(to, c) + (first * from->widths[c]),
               hio_block_column(from, c), from->rows * from->widths[c]);
}

static void recode(const hio_block *block, int column, const hio_buffer *codes) {
    int32_t *items = hio_block_column(block, column);
    for (size_t i = 0; i < block->rows; i++)
        items[i] = HIO_ITEMS(*codes, int32_t)[items[i]];
}

static void shift(const hio_block *block, int column, size_t by) {
    int32_t *items = hio_block_column(block, column);
    for (size_t i = 0; i < block->rows; i++)
        items[i] += (int32_t)by;
}

static void publish(void *context, void *worker) {
    const hio_pstats *out = ((reader *)context)->out;
    const task *t = worker;
    recode(&t->own.functions, HIO_FILE, &t->files);
    recode(&t->own.functions, HIO_NAME, &t->names);
    shift(&t->own.edges, HIO_CALLER, t->first_row);
    shift(&t->own.edges, HIO_CALLEE, t->first_row);
    copy_rows(&out->functions, t->first_row, &t->own.functions);
    copy_rows(&out->edges, t->first_edge, &t->own.edges);
}

static void release(void *worker) {
    task *t = worker;
    hio_pstats_release(&t->own);
    hio_buffer_free(&t->files);
    hio_buffer_free(&t->names);
}

hio_status hio_pstats_read_files(hio_paths paths, const hio_options *options, hio_pstats *out) {
    hio_pstats_init(out);
    reader r = {paths.count, out};
    hio_file_stages stages = {.context = &r,
                              .worker_size = sizeof(task),
                              .largest = LARGEST_FILE,
                              .parse = parse,
                              .commit = commit,
                              .publish = publish,
                              .release = release};
    size_t taken = 0;
    HIO_TRY(hio_block_reserve(&out->functions, 0));
    HIO_TRY(hio_block_reserve(&out->edges, 0));
    return hio_read_files(paths, &stages, options, &taken);
}
