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

static bool takes_stacks(const hio_sampler *s) {
    return s->wants_stacks && !s->writer.samples.error;
}

static size_t unwritten_bytes(const hio_sampler *s) {
    const hio_unwritten *definitions = &s->threads.catalog.unwritten;
    return s->gathered.ticks.size + definitions->ready.size + definitions->quotes.size;
}

/* The samples that have been appended stand for so many microseconds. */
static void add_tick(hio_sampler *s, int64_t time, uint32_t count) {
    char numbers[2 * HIO_LONGEST_VARINT];
    size_t len = hio_put_varint(numbers, (uint64_t)time);
    len += hio_put_varint(numbers + len, count);
    hio_output_check(&s->writer.samples, hio_buffer_append(&s->gathered.ticks, numbers, len));
    hio_output_check(&s->writer.samples,
                     hio_buffer_append(&s->gathered.ticks, s->samples.data, s->samples.size));
    s->gathered.head.samples += count;
    s->samples.size = 0;
}

static void take_stacks(hio_sampler *s, int64_t now) {
    size_t size_before = unwritten_bytes(s);
    int64_t growth = (s->memory.resident / 1024) - s->accounted;
    uint32_t count = hio_threads_tick(&s->threads, now - s->last_tick, &growth, &s->samples);
    s->accounted = (s->memory.resident / 1024) - growth;
    add_tick(s, (now / 1000) - (s->last_tick / 1000), count);
    if (hio_threads_unsampled(&s->threads, s->is_finishing, &s->samples))
        add_tick(s, 0, 1);

    hio_ticks_head *head = &s->gathered.head;
    if (count > 0 && now - s->tick_due > LEAST_LATE)
        head->late = (uint32_t)within(head->late + ((now - s->tick_due) / 1000), 0, UINT32_MAX);
    s->last_tick = now;
    size_t size = unwritten_bytes(s) - size_before;
    s->bytes += ((double)size - s->bytes) / MEAN_OVER;
}

static void take_sharing(hio_sampler *s, int64_t now) {
    hio_sharing sharing = {.time = now / 1000};
    int64_t cpu = hio_read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (hio_shared_memory(&sharing))
        hio_output_check(&s->writer.samples, HIO_PUSH(&s->gathered.sharing, sharing));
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
    bool has_memory =
        s->writer.memory.path[0] && hio_memory_read(&s->memory, s->header.began + now);
    if (takes_stacks(s))
        take_stacks(s, now);
    if (has_memory && (now >= s->memory_due || s->interval || s->is_finishing)) {
        hio_output_check(&s->writer.memory, hio_memory_note(&s->memory, s->header.began + now));
        s->memory_due = now + memory_period(s, now);
    }
    if (has_memory && now >= s->sharing_due && !s->is_finishing)
        take_sharing(s, now);
    int64_t period = takes_stacks(s) ? stack_period(s, now) : memory_period(s, now);
    s->tick_due = elapsed(s) + period;
    s->has_ticked = true;
    return period;
}

static void enter(void *argument) {
    hio_sampler *s = argument;
    hio_set_thread_apart();
    s->own_cpu = hio_read_clock(CLOCK_THREAD_CPUTIME_ID);
    s->tick_due = elapsed(s);
}

static void leave(void *argument) {
    hio_sampler *s = argument;
    if (s->is_finishing)
        tick(s);
    hio_threads_close_files(&s->threads);
    hio_kept_close(&s->memory.statm);
    hio_kept_close(&s->memory.status);
}

static hio_gathered hand_over(hio_sampler *s) {
    hio_catalog *catalog = &s->threads.catalog;
    pthread_mutex_lock(&s->ticker.lock);
    hio_output_check(&s->writer.samples, catalog->is_out_of_memory ? HIO_NOMEM : HIO_OK);
    hio_gathered gathered = s->gathered;
    gathered.definitions = catalog->unwritten;
    gathered.memory_lines = s->memory.lines;
    s->gathered = (hio_gathered){.head.start = s->last_tick / 1000};
    catalog->unwritten = (hio_unwritten){0};
    s->memory.lines = (hio_buffer){0};
    pthread_mutex_unlock(&s->ticker.lock);
    return gathered;
}

/* Often at first, so that a short-lived worker that is killed loses little. */
static int64_t write_out(void *argument) {
    hio_sampler *s = argument;
    hio_gathered gathered = hand_over(s);
    hio_writer_write(&s->writer, &gathered, &s->threads.catalog.cells);
    return within(elapsed(s) / 10, 10 * HIO_MILLISECOND, LONGEST_UNWRITTEN);
}

static void begin_writing(void *argument) {
    hio_sampler *s = argument;
    hio_set_thread_apart();
    hio_writer_open(&s->writer);
    s->has_opened = true;
}

static void end_writing(void *argument) {
    hio_sampler *s = argument;
    write_out(s);
    hio_writer_close(&s->writer);
}

static bool start_threads(hio_sampler *s) {
    hio_ticker_start(&s->writing);
    if (s->writing.running)
        hio_ticker_start(&s->ticker);
    return s->ticker.running;
}

static int first_error(const hio_sampler *s) {
    return s->writer.samples.error ? s->writer.samples.error : s->writer.memory.error;
}

/* What the program does is counted from the first tick, and it may then give up its rights. */
static void await_threads(hio_sampler *s) {
    while (!s->has_ticked || !s->has_opened)
        nanosleep(&(struct timespec){.tv_nsec = HIO_MILLISECOND / 10}, NULL);
}

int hio_sampler_start(hio_sampler *sampler) {
    hio_sampler *s = sampler;
    s->ticker = (hio_ticker)HIO_TICKER(tick, s);
    s->ticker.enter = enter;
    s->ticker.leave = leave;
    s->writing = (hio_ticker)HIO_TICKER(write_out, s);
    s->writing.enter = begin_writing;
    s->writing.leave = end_writing;
    s->began = hio_read_clock(CLOCK_MONOTONIC);
    s->header.began = hio_read_clock(CLOCK_REALTIME);
    s->random = (uint64_t)s->header.began;
    s->memory.program = s->threads.program.pid ? &s->threads.program : NULL;
    s->sharing_due = s->header.parent ? 0 : NEVER;
    if (s->writer.memory.path[0] && hio_memory_read(&s->memory, s->header.began))
        hio_output_check(&s->writer.memory, hio_memory_note(&s->memory, s->header.began));
    s->memory_due = s->memory.program ? 0 : memory_period(s, 0);
    s->accounted = s->memory.resident / 1024;
    memcpy(s->header.magic, HIO_SAMPLES_MAGIC, sizeof s->header.magic);
    s->header.version = HIO_SAMPLES_VERSION;
    s->header.pid = s->memory.program ? s->memory.program->pid : getpid();
    s->header.resident = s->accounted * 1024;
    hio_output_check(&s->writer.samples, HIO_PUSH(&s->writer.blocks, s->header));
    write_out(s);
    if (first_error(s))
        return first_error(s);
    if (!start_threads(s)) {
        hio_sampler_pause(s);
        return EAGAIN;
    }
    await_threads(s);
    return 0;
}

void hio_sampler_pause(hio_sampler *sampler) {
    hio_ticker_stop(&sampler->ticker);
    hio_ticker_stop(&sampler->writing);
}

void hio_sampler_resume(hio_sampler *sampler) {
    if (!sampler->ticker.running)
        sampler->sharing_due = sampler->sharing_allowed;
    start_threads(sampler);
}

int hio_sampler_stop(hio_sampler *sampler, bool finish) {
    hio_sampler *s = sampler;
    if (finish) {
        start_threads(s); /* they may be paused */
        pthread_mutex_lock(&s->ticker.lock);
        s->is_finishing = true;
        pthread_mutex_unlock(&s->ticker.lock);
        hio_sampler_pause(s);
    }
    hio_threads_free(&s->threads);
    hio_buffer_free(&s->memory.lines);
    hio_buffer_free(&s->samples);
    hio_gathered_free(&s->gathered);
    hio_writer_free(&s->writer);
    return first_error(s);
}
