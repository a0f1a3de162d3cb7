#include "core/pipeline.h"
#include "samples/reader.h"
#include "samples/ticks.h"

enum { TASK_BYTES = 256 << 10 };

typedef struct {
    const hio_source *source;
    const hio_samples_columns *out;
    size_t task_bytes;
    size_t next;
} filler;

/* Neighbouring blocks, which are read at once. */
typedef struct {
    size_t first, end;
    hio_buffer data;
} task;

static uint64_t end_of(const hio_ticks_entry *block) {
    return (uint64_t)block->offset + (uint64_t)block->length;
}

static hio_status claim(void *context, void *worker, uint64_t *position, bool *finished,
                        hio_error *err) {
    (void)err;
    filler *f = context;
    task *t = worker;
    const hio_ticks_entry *blocks = f->out->blocks;
    *finished = f->next == f->out->block_count;
    if (*finished)
        return HIO_OK;
    t->first = f->next++;
    *position = (uint64_t)blocks[t->first].offset;
    while (f->next < f->out->block_count && end_of(&blocks[f->next]) - *position < f->task_bytes)
        f->next++;
    t->end = f->next;
    return HIO_OK;
}

/* False if the sample refers to what is not defined, or has figures that none can have. */
static inline bool store(const hio_samples_columns *out, size_t row, const hio_stored_sample *s,
                         uint64_t defined) {
    if (s->site >= defined || s->thread >= defined)
        return false;
    const int32_t site = out->site_of[s->site];
    const int32_t thread = out->thread_of[s->thread];
    if ((size_t)site >= out->site_count || thread < 0)
        return false;
    const hio_innermost frame = out->innermost[site];
    hio_store_code(out->threads.items, out->threads.width, row, thread);
    hio_store_code(out->functions.items, out->functions.width, row, frame.function);
    hio_store_code(out->files.items, out->files.width, row, frame.file);
    out->lines[row] = frame.line;
    out->sites[row] = site;
    out->cpus[row] = (float)((double)(int64_t)s->cpu * 1e-6);
    if (s->flags & HIO_HAS_IO) {
        if (s->reads > INT32_MAX || s->writes > INT32_MAX)
            return false;
        out->bytes_read[row] = (int64_t)s->bytes_read;
        out->bytes_written[row] = (int64_t)s->bytes_written;
        out->reads[row] = (int32_t)s->reads;
        out->writes[row] = (int32_t)s->writes;
    }
    if (s->flags & HIO_HAS_GROWTH) {
        const int64_t half = (int64_t)(s->growth >> 1);
        out->growths[row] = (float)(s->growth & 1 ? -half - 1 : half) / 1024;
    }
    return true;
}

static hio_status fill_block(const hio_samples_columns *columns, size_t number, const char *bytes,
                             hio_error *err) {
    const hio_samples_columns out = *columns; /* a copy, which no store to a column can change */
    const hio_ticks_entry b = out.blocks[number];
    const size_t end = (size_t)(b.first_row + b.rows);
    size_t row = (size_t)b.first_row;
    int64_t now = b.start;
    for (hio_text rest = {bytes, bytes + b.length}; rest.at < rest.end;) {
        const int64_t at = b.offset + (rest.at - bytes);
        hio_stored_tick tick;
        if (!hio_take_tick(&rest, &tick) || tick.samples > end - row ||
            (uint64_t)now >= HIO_LATEST_TICK)
            return HIO_FAIL_AT_BYTE(err, at, "a tick is corrupt");
        const double start = out.began + ((double)now / 1e6);
        const float time = (float)((double)(int64_t)tick.time * 1e-6);
        for (const size_t last = row + (size_t)tick.samples; row < last; row++) {
            hio_stored_sample sample = {0};
            if (!hio_take_sample(&rest, &sample) || !store(&out, row, &sample, (uint64_t)b.defined))
                return HIO_FAIL_AT_BYTE(err, at, "a sample of this tick is corrupt");
            out.starts[row] = start;
            out.times[row] = time;
        }
        now += (int64_t)tick.time;
    }
    if (row < end)
        return HIO_FAIL_AT_BYTE(err, b.offset,
                                "the ticks have fewer samples than their block says");
    for (row = (size_t)b.first_row; row < end; row++) {
        out.ranks[row] = out.rank;
        out.pids[row] = out.pid;
    }
    out.durations[number] = now - b.start;
    return HIO_OK;
}

static hio_status parse(void *context, void *worker, hio_error *err) {
    const filler *f = context;
    task *t = worker;
    const hio_ticks_entry *blocks = f->out->blocks;
    const uint64_t from = (uint64_t)blocks[t->first].offset;
    t->data.size = 0;
    HIO_TRY(hio_buffer_reserve(&t->data, 1, 1));
    HIO_TRY(hio_source_append(f->source, from, (size_t)(end_of(&blocks[t->end - 1]) - from),
                              &t->data, err));
    for (size_t i = t->first; i < t->end; i++)
        HIO_TRY(fill_block(f->out, i, t->data.data + ((uint64_t)blocks[i].offset - from), err));
    return HIO_OK;
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline, hio_error *err) {
    (void)context, (void)worker, (void)pipeline, (void)err;
    return HIO_OK;
}

static void release(void *context, void *worker) {
    (void)context;
    hio_buffer_free(&((task *)worker)->data);
}

hio_status hio_samples_fill(const hio_source *source, const hio_options *options,
                            const hio_samples_columns *out, hio_error *err) {
    uint64_t before = 0;
    for (size_t i = 0; i < out->block_count; i++) {
        const hio_ticks_entry *b = &out->blocks[i];
        if ((b->offset | b->length | b->first_row | b->rows) < 0 || (uint64_t)b->offset < before ||
            (uint64_t)b->first_row + (uint64_t)b->rows > out->rows ||
            (uint64_t)b->defined > out->numbers)
            return HIO_FAIL_AT_BYTE(err, 0, "a block does not fit the file's index");
        before = end_of(b);
    }
    filler f = {source, out, options->chunk ? options->chunk : TASK_BYTES, 0};
    hio_stages stages = {&f, sizeof(task), claim, parse, commit, NULL, release};
    return hio_pipeline_run(&stages, options, before / f.task_bytes, err);
}
