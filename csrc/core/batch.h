/* The pipeline for many small files: each is one task.
 *
 * It takes only what is plain and sound. It stops before the first file that is not, so that the
 * host can read that one as it reads any single input, and say what is wrong with it. */
#ifndef HIO_BATCH_H
#define HIO_BATCH_H

#include "core/pipeline.h"

typedef struct {
    const char *const *paths;
    size_t count;
} hio_paths;

typedef struct {
    void *context;
    size_t worker_size; /* workers start as zeros, and each takes many files in turn */
    uint64_t largest;   /* the bytes of a file that is still taken */
    bool in_place;      /* parse gets the open file, for a reader that needs only parts of it */
    /* In parallel. Unless in_place, `file` is memory, valid until the worker's next parse.
     * `options` are for one thread, without skip_errors. HIO_FORMAT refuses the file. */
    hio_status (*parse)(void *context, void *worker, const hio_source *file,
                        const hio_options *options, hio_error *err);
    hio_status (*commit)(void *context, void *worker, hio_pipeline *pipeline); /* in order */
    void (*publish)(void *context, void *worker); /* in parallel; may be NULL */
    void (*release)(void *worker);
} hio_file_stages;

/* Sets *taken to the number of files, from the first, that were committed. The host is polled with
 * that number. Bad input never fails the call. */
hio_status hio_read_files(hio_paths paths, const hio_file_stages *stages,
                          const hio_options *options, size_t *taken);

#endif
