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

hio_status hio_read_lines(const hio_source *source, const hio_line_stages *stages,
                          const hio_options *options, hio_error *err);

#endif
