/* The pipeline for text: hands a reader its input in chunks of whole lines. */
#ifndef HIO_LINES_H
#define HIO_LINES_H

#include "core/pipeline.h"
#include "core/text.h"

enum {
    HIO_MAX_LINE = 16 << 20,
    HIO_TEXT_PADDING = 256, /* readable bytes after every chunk, for vector loads */
};

typedef struct {
    void *context;
    size_t worker_size;
    /* Only the input's last chunk can end without a newline. Sets *lines to the lines seen.
     * The text stays valid until the worker's next parse. */
    hio_status (*parse)(void *context, void *worker, hio_text text, int64_t *lines);
    /* `first_line` is the number of the chunk's first line, from 1. */
    hio_status (*commit)(void *context, void *worker, int64_t first_line, hio_pipeline *pipeline,
                         hio_error *err);
    void (*publish)(void *context, void *worker);
    void (*release)(void *worker);
} hio_line_stages;

/* The lines that start at the bytes from `start` up to `end`. */
typedef struct {
    uint64_t start;
    uint64_t end;
    int64_t first_line; /* the number to give the first of them */
} hio_line_range;

hio_status hio_read_lines(const hio_source *source, const hio_line_stages *stages,
                          const hio_options *options, hio_error *err);

/* These three take memory or a file, and no stream. */

hio_status hio_read_line_range(const hio_source *source, hio_line_range range,
                               const hio_line_stages *stages, const hio_options *options,
                               hio_error *err);

/* The number of the first line that starts at `offset` or later. */
hio_status hio_line_number(const hio_source *source, uint64_t offset, int64_t *number,
                           hio_error *err);

/* Where the last line that starts before `offset` and opens with `word` starts, or 0. */
hio_status hio_line_before(const hio_source *source, uint64_t offset, const char *word,
                           uint64_t *found, hio_error *err);

#endif
