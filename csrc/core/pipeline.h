/* Run a read as numbered tasks on several threads, with the outcome of running them in order.
 *
 * Each thread owns one worker struct, and takes a task through four steps:
 *
 *   claim    one at a time, in order   choose the task's bytes
 *   parse    in parallel               bytes to scratch rows, knowing nothing of earlier tasks
 *   commit   one at a time, in order   apply what depends on earlier tasks; assign row numbers
 *   publish  in parallel               copy the scratch rows to the columns
 *
 * A failure is reported in its task's turn, so the first fault in the file is the one named. */
#ifndef HIO_PIPELINE_H
#define HIO_PIPELINE_H

#include "core/source.h"

enum { HIO_MAX_THREADS = 16 };

typedef struct hio_pipeline hio_pipeline;

typedef struct {
    void *context;
    size_t worker_size; /* workers start as zeros */
    /* Sets *position to the task's place in the input, or *finished when no task is left. */
    hio_status (*claim)(void *context, void *worker, uint64_t *position, bool *finished,
                        hio_error *err);
    hio_status (*parse)(void *context, void *worker, hio_error *err);
    hio_status (*commit)(void *context, void *worker, hio_pipeline *pipeline, hio_error *err);
    void (*publish)(void *context, void *worker); /* may be NULL */
    void (*release)(void *context, void *worker);
} hio_stages;

/* Uses no more threads than `useful_threads`, the options and HIO_MAX_THREADS allow. */
hio_status hio_pipeline_run(const hio_stages *stages, const hio_options *options,
                            uint64_t useful_threads, hio_error *err);

/* In commit: wait until no task is publishing, after which the columns may move. */
void hio_pipeline_drain(hio_pipeline *pipeline);

/* In a long commit: HIO_STOPPED if the host has asked to stop. */
hio_status hio_pipeline_poll(hio_pipeline *pipeline, uint64_t position);

/* Call work(context, i) for each i below count, on up to `threads` threads. */
void hio_parallel_for(size_t count, int threads, void (*work)(void *context, size_t index),
                      void *context);

#endif
