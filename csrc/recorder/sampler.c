#include "recorder/sampler.h"

#include <errno.h>
#include <unistd.h>

#define NEVER INT64_MAX

enum {
    SHORTEST_PERIOD = HIO_MILLISECOND,
    LONGEST_PERIOD = 100 * HIO_MILLISECOND, /* of a tick that is neither dear nor long */
    COST_FACTOR = 64,                       /* the period is so many times a tick's CPU time */
    SPARE_COST_FACTOR = 20,                 /* or so many, if no other thread wants the core */
    USUAL_TICK_BYTES = 32,
    LONGEST_UNWRITTEN = 300 * HIO_MILLISECOND,
    MEAN_OVER = 128,     /* ticks */
    COST_EVERY = 16,     /* ticks */
    LEAST_LATE = 200000, /* waking up takes a while even on an idle machine */
};

static int64_t within(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : (value > most ? most : value);
}

static int64_t elapsed(const hio_sampler *s) { return hio_read_clock(CLOCK_MONOTONIC) - s->began; }

static bool takes_stacks(const hio_sampler *s) { return s->wants_stacks && !s->samples_file.error; }

static void append(hio_sampler_output *output, hio_buffer *bytes) {
    if (output->path[0] && !output->error && bytes->size > 0)
        output->error = hio_kept_append(&output->file, output->path, bytes->data, bytes->size);
    bytes->size = 0;
}

static void check(hio_sampler_output *output, hio_status status) {
    output->error = output->error || status == HIO_OK ? output->error : ENOMEM;
}

static void add_block(hio_sampler *s, hio_samples_kind kind, const void *head, size_t head_len,
                      hio_buffer *rest) {
    hio_samples_block block = {kind, (uint32_t)(head_len + rest->size)};
    check(&s->samples_file, HIO_PUSH(&s->blocks, block));
    check(&s->samples_file, hio_buffer_append(&s->blocks, head, head_len));
    check(&s->samples_file, hio_buffer_append(&s->blocks, rest->data, rest->size));
    rest->size = 0;
}

static void write_out(hio_sampler *s, int64_t now) {
    hio_catalog *catalog = &s->threads.catalog;
    check(&s->samples_file, catalog->is_out_of_memory ? HIO_NOMEM : HIO_OK);
    if (catalog->unwritten.size > 0)
        add_block(s, HIO_DEFINITIONS, NULL, 0, &catalog->unwritten);
    if (s->ticks.size > 0)
        add_block(s, HIO_TICKS, &s->head, sizeof s->head, &s->ticks);
    s->head = (hio_ticks_head){.start = s->last_tick / 1000};
    append(&s->samples_file, &s->blocks);
    append(&s->memory_file, &s->memory.lines);
    s->last_written = now;
}

static void take_stacks(hio_sampler *s, int64_t now) {
    size_t size_before = s->ticks.size + s->threads.catalog.unwritten.size;
    int64_t growth = (s->memory.resident / 1024) - s->accounted;
    s->samples.size = 0;
    uint32_t count = hio_threads_tick(&s->threads, now - s->last_tick, &growth, &s->samples);
    s->accounted = (s->memory.resident / 1024) - growth;

    char numbers[2 * HIO_LONGEST_VARINT];
    size_t len = hio_put_varint(numbers, (uint64_t)((now / 1000) - (s->last_tick / 1000)));
    len += hio_put_varint(numbers + len, count);
    check(&s->samples_file, hio_buffer_append(&s->ticks, numbers, len));
    check(&s->samples_file, hio_buffer_append(&s->ticks, s->samples.data, s->samples.size));
    s->head.samples += count;
    if (count > 0 && now - s->tick_due > LEAST_LATE)
        s->head.late = (uint32_t)within(s->head.late + ((now - s->tick_due) / 1000), 0, UINT32_MAX);
    s->last_tick = now;
    size_t size = s->ticks.size + s->threads.catalog.unwritten.size - size_before;
    s->bytes += ((double)size - s->bytes) / MEAN_OVER;
}

static void take_sharing(hio_sampler *s, int64_t now) {
    hio_sharing sharing = {.time = now / 1000};
    int64_t cpu = hio_read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (hio_shared_memory(&sharing))
        add_block(s, HIO_SHARING, &sharing, sizeof sharing, &(hio_buffer){0});
    int64_t cost = hio_read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
    s->own_cpu += cost; /* it has a budget of its own */
    s->sharing_allowed = now + (20 * cost);
    s->sharing_due = now + within(now / 100, within(300 * cost, HIO_SECOND / 20, NEVER), NEVER);
}

static int64_t memory_period(const hio_sampler *s, int64_t now) {
    return s->interval ? s->interval : within(now / 1000, 10 * HIO_MILLISECOND, HIO_SECOND);
}

static int64_t affordable_period(hio_sampler *s) {
    if (++s->count % COST_EVERY == 0) {
        int64_t cpu = hio_read_clock(CLOCK_THREAD_CPUTIME_ID);
        int64_t period = (cpu - s->own_cpu) / COST_EVERY;
        period *= hio_has_spare_core() ? SPARE_COST_FACTOR : COST_FACTOR;
        s->affordable += (period - s->affordable) * COST_EVERY / MEAN_OVER;
        s->own_cpu = cpu;
    }
    return within(s->affordable, SHORTEST_PERIOD, NEVER);
}

/* It grows with the run, and further if ticks take many bytes, so a day's file stays small. It is
 * jittered, or a program with a rhythm could hide between the ticks. */
static int64_t stack_period(hio_sampler *s, int64_t now) {
    double bulk = s->bytes > USUAL_TICK_BYTES ? s->bytes / USUAL_TICK_BYTES : 1.0;
    int64_t by_size = (int64_t)((double)within(now / 10000, 0, LONGEST_PERIOD) * bulk);
    int64_t period = s->interval ? s->interval : within(by_size, affordable_period(s), NEVER);
    s->random = (s->random * 6364136223846793005U) + 1442695040888963407U;
    return (period * 3 / 4) + ((period >> 11) * (int64_t)(s->random >> 54));
}

static int64_t tick(void *argument) {
    hio_sampler *s = argument;
    int64_t now = elapsed(s);
    if (s->memory.program)
        hio_program_read(&s->threads.program);
    s->has_ticked = true;
    bool has_memory = s->memory_file.path[0] && hio_memory_read(&s->memory, s->header.began + now);
    if (takes_stacks(s))
        take_stacks(s, now);
    if (has_memory && (now >= s->memory_due || s->interval || s->is_finishing)) {
        check(&s->memory_file, hio_memory_note(&s->memory, s->header.began + now));
        s->memory_due = now + memory_period(s, now);
    }
    if (has_memory && now >= s->sharing_due && !s->is_finishing)
        take_sharing(s, now);
    int64_t period = takes_stacks(s) ? stack_period(s, now) : memory_period(s, now);
    /* Often at first, so that a short-lived worker that is killed loses little. */
    int64_t longest = within(now / 10, 10 * HIO_MILLISECOND, LONGEST_UNWRITTEN);
    if (now + period - s->last_written > longest || s->is_finishing)
        write_out(s, now);
    s->tick_due = elapsed(s) + period;
    return period;
}

static void close_files(hio_sampler *s) {
    hio_threads_close_files(&s->threads);
    hio_kept_close(&s->memory.statm);
    hio_kept_close(&s->memory.status);
    hio_kept_close(&s->samples_file.file);
    hio_kept_close(&s->memory_file.file);
}

/* The files are opened at once, as the program may later give up the right to. */
static void enter(void *argument) {
    hio_sampler *s = argument;
    hio_set_thread_apart();
    s->own_cpu = hio_read_clock(CLOCK_THREAD_CPUTIME_ID);
    s->tick_due = elapsed(s);
    hio_kept_append(&s->samples_file.file, s->samples_file.path, NULL, 0);
    hio_kept_append(&s->memory_file.file, s->memory_file.path, NULL, 0);
}

static void leave(void *argument) {
    hio_sampler *s = argument;
    if (s->is_finishing)
        tick(s);
    else
        write_out(s, elapsed(s));
    close_files(s);
}

/* A program that ended before its files in /proc were open would leave no figures. */
static void await_first_tick(hio_sampler *s) {
    for (bool has_ticked = false; !has_ticked;) {
        nanosleep(&(struct timespec){.tv_nsec = HIO_MILLISECOND / 10}, NULL);
        pthread_mutex_lock(&s->ticker.lock);
        has_ticked = s->has_ticked;
        pthread_mutex_unlock(&s->ticker.lock);
    }
}

int hio_sampler_start(hio_sampler *sampler) {
    hio_sampler *s = sampler;
    s->ticker = (hio_ticker)HIO_TICKER(tick, s);
    s->ticker.enter = enter;
    s->ticker.leave = leave;
    s->began = hio_read_clock(CLOCK_MONOTONIC);
    s->header.began = hio_read_clock(CLOCK_REALTIME);
    s->random = (uint64_t)s->header.began;
    s->memory.program = s->threads.program.pid ? &s->threads.program : NULL;
    s->sharing_due = s->header.parent ? 0 : NEVER;
    if (s->memory_file.path[0] && hio_memory_read(&s->memory, s->header.began))
        check(&s->memory_file, hio_memory_note(&s->memory, s->header.began));
    s->memory_due = s->memory.program ? 0 : memory_period(s, 0);
    s->accounted = s->memory.resident / 1024;
    memcpy(s->header.magic, HIO_SAMPLES_MAGIC, sizeof s->header.magic);
    s->header.version = HIO_SAMPLES_VERSION;
    s->header.pid = s->memory.program ? s->memory.program->pid : getpid();
    s->header.resident = s->accounted * 1024;
    check(&s->samples_file, HIO_PUSH(&s->blocks, s->header));
    write_out(s, 0);
    int error = s->samples_file.error ? s->samples_file.error : s->memory_file.error;
    if (!error)
        hio_ticker_start(&s->ticker);
    if (s->ticker.running && s->memory.program)
        await_first_tick(s);
    return error || s->ticker.running ? error : EAGAIN;
}

void hio_sampler_pause(hio_sampler *sampler) { hio_ticker_stop(&sampler->ticker); }

void hio_sampler_resume(hio_sampler *sampler) {
    if (!sampler->ticker.running)
        sampler->sharing_due = sampler->sharing_allowed;
    hio_ticker_start(&sampler->ticker);
}

int hio_sampler_stop(hio_sampler *sampler, bool finish) {
    hio_sampler *s = sampler;
    if (finish) {
        hio_ticker_start(&s->ticker); /* it may be paused */
        pthread_mutex_lock(&s->ticker.lock);
        s->is_finishing = true;
        pthread_mutex_unlock(&s->ticker.lock);
        hio_ticker_stop(&s->ticker);
    }
    hio_threads_free(&s->threads);
    hio_buffer_free(&s->memory.lines);
    hio_buffer_free(&s->ticks);
    hio_buffer_free(&s->samples);
    hio_buffer_free(&s->blocks);
    return s->samples_file.error ? s->samples_file.error : s->memory_file.error;
}
