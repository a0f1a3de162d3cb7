#include "core/batch.h"

#include <stdatomic.h>

typedef struct {
    hio_paths paths;
    const hio_file_stages *stages;
    hio_options each; /* for one file */
    size_t claimed;
    size_t taken;
    _Atomic bool refused; /* some file was, so no later one is wanted */
} batch;

typedef struct {
    size_t number;
    bool is_parsed;
    bool is_taken;
    hio_buffer bytes;
    hio_source file;
    max_align_t inner[];
} task;

static hio_status claim(void *context, void *worker, uint64_t *position, bool *finished,
                        hio_error *err) {
    (void)err;
    batch *b = context;
    *finished = b->refused || b->claimed == b->paths.count;
    if (!*finished)
        *position = ((task *)worker)->number = b->claimed++;
    return HIO_OK;
}

static hio_status parse_open(const batch *b, task *t, const hio_source *source, hio_error *err) {
    if (source->size == 0 || source->size > b->stages->largest)
        return HIO_FORMAT;
    t->file = *source;
    if (!b->stages->in_place) {
        t->bytes.size = 0;
        HIO_TRY(hio_source_append(source, 0, (size_t)source->size, &t->bytes, err));
        t->file.memory = t->bytes.data;
    }
    return b->stages->parse(b->stages->context, t->inner, &t->file, &b->each, err);
}

static hio_status parse(void *context, void *worker, hio_error *err) {
    batch *b = context;
    task *t = worker;
    hio_source source;
    hio_status status = HIO_SYSTEM;
    if (hio_source_open(b->paths.paths[t->number], &source)) {
        status = parse_open(b, t, &source, err);
        hio_source_close(&source);
    }
    t->is_parsed = status == HIO_OK;
    if (status != HIO_FORMAT && status != HIO_SYSTEM)
        return status;
    b->refused = true;
    return HIO_OK;
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline, hio_error *err) {
    (void)err;
    batch *b = context;
    task *t = worker;
    t->is_taken = t->is_parsed && t->number == b->taken;
    if (!t->is_taken)
        return HIO_OK;
    HIO_TRY(b->stages->commit(b->stages->context, t->inner, pipeline));
    b->taken++;
    return HIO_OK;
}

static void publish(void *context, void *worker) {
    const hio_file_stages *stages = ((batch *)context)->stages;
    task *t = worker;
    if (t->is_taken && stages->publish)
        stages->publish(stages->context, t->inner);
}

static void release(void *context, void *worker) {
    task *t = worker;
    ((batch *)context)->stages->release(t->inner);
    hio_buffer_free(&t->bytes);
}

hio_status hio_read_files(hio_paths paths, const hio_file_stages *stages,
                          const hio_options *options, size_t *taken) {
    batch b = {.paths = paths,
               .stages = stages,
               .each = {.threads = 1, .simd = options->simd, .chunk = options->chunk}};
    hio_stages outer = {.context = &b,
                        .worker_size = sizeof(task) + stages->worker_size,
                        .claim = claim,
                        .parse = parse,
                        .commit = commit,
                        .publish = publish,
                        .release = release};
    hio_error unused;
    hio_status status = hio_pipeline_run(&outer, options, paths.count, &unused);
    *taken = b.taken;
    return status;
}
