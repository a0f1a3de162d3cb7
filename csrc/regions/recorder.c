#include "regions/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CAPACITY = 8192, /* spans, or ends, between writes: they stay in the L2 cache */
    MOST_NAME_BYTES = 1 << 18,
    PERIOD = 450 * HIO_MILLISECOND, /* under half a second, with the write itself */
    DARSHAN_POLL = 10 * HIO_MILLISECOND,
    DARSHAN_GREETINGS = 5, /* the first writes are slow, and bound the clocks loosely */
    SETTLE_SHARE = 10,     /* a child's extra writes take one part in so many of its time at most */
};

/* Held for nanoseconds, but for one copy of the buffer, so a mutex would only cost more. */
static inline void lock(hio_recorder *r) {
    while (atomic_flag_test_and_set_explicit(&r->busy, memory_order_acquire))
        sched_yield();
}

static inline void unlock(hio_recorder *r) {
    atomic_flag_clear_explicit(&r->busy, memory_order_release);
}

static void check(hio_recorder *r, hio_status status) {
    if (status != HIO_OK && !r->error)
        r->error = ENOMEM;
}

static void write_all(hio_recorder *r, const char *bytes, size_t len) {
    int error = hio_own_write(&r->file, bytes, len);
    r->last_written = hio_read_clock(CLOCK_MONOTONIC);
    if (error)
        r->error = error;
}

/* The wall clock between two readings of the other, so that a preemption is noticed. */
static void read_both_clocks(int64_t *now, int64_t *wall) {
    for (int tries = 0; tries < 5; tries++) {
        int64_t before = hio_read_clock(CLOCK_MONOTONIC);
        *wall = hio_read_clock(CLOCK_REALTIME);
        *now = hio_read_clock(CLOCK_MONOTONIC);
        if (*now - before < 1000)
            return;
    }
}

static void create_file(hio_recorder *r) {
    hio_regions_header *h = &r->header;
    int error = EEXIST;
    for (int i = 0; error == EEXIST; i++) {
        int len = snprintf(r->path, sizeof r->path, "%s/rank%d-%s-%d-%d.regions", r->directory.data,
                           h->rank, h->host, h->pid, i);
        bool fits = (size_t)len < sizeof r->path;
        error = fits ? hio_own_open(&r->file, r->path, O_WRONLY | O_CREAT | O_EXCL) : ENAMETOOLONG;
    }
    if (error) {
        r->error = error;
        return;
    }
    size_t covered = offsetof(hio_regions_header, rank);
    h->checksum = hio_regions_checksum((const char *)h + covered, sizeof *h - covered);
    write_all(r, (const char *)h, sizeof *h);
}

/* Move what has gathered into r->block. */
static void gather(hio_recorder *r, hio_regions_block *b) {
    r->block.size = 0;
    lock(r);
    size_t padding = -r->names.size % 8;
    b->rank = r->header.rank;
    b->lanes = r->lanes;
    b->name_bytes = (uint32_t)(r->names.size + padding);
    b->spans = (uint32_t)HIO_COUNT(r->spans, hio_span);
    b->ends = (uint32_t)HIO_COUNT(r->ends, hio_span_end);
    b->flags &= r->open > 0 ? ~(uint32_t)HIO_BLOCK_SETTLED : UINT32_MAX;
    check(r, HIO_PUSH(&r->block, *b));
    check(r, hio_buffer_append(&r->block, r->names.data, r->names.size));
    check(r, hio_buffer_append(&r->block, "\xff\xff\xff\xff\xff\xff\xff", padding));
    check(r, hio_buffer_append(&r->block, r->spans.data, r->spans.size));
    check(r, hio_buffer_append(&r->block, r->ends.data, r->ends.size));
    r->flushed_spans += b->spans;
    r->names.size = r->spans.size = r->ends.size = 0;
    r->dirty = false;
    unlock(r);
}

static bool has_had_a_span(hio_recorder *r) {
    lock(r);
    bool has = r->flushed_spans > 0 || r->spans.size > 0;
    unlock(r);
    return has;
}

/* With the flusher's lock held. Until a child has its file, the names wait where they are. */
static void write_block(hio_recorder *r, uint32_t flags) {
    if (r->file.fd < 0 && !has_had_a_span(r))
        return;
    hio_regions_block b = {.magic = {'B', 'L', 'C', 'K'}, .flags = flags};
    gather(r, &b);
    if (r->file.fd < 0 && !r->error)
        create_file(r);
    if (r->file.fd >= 0 && !r->error && !hio_own_is_ours(&r->file)) {
        hio_own_reopen(&r->file, r->path);
        r->error = hio_own_is_ours(&r->file) ? 0 : EBADF;
    }
    if (r->file.fd < 0 || r->error)
        return;
    size_t head = sizeof b + b.name_bytes;
    size_t covered = offsetof(hio_regions_block, data_checksum);
    b.data_checksum = hio_regions_checksum(r->block.data + head, r->block.size - head);
    r->settled = b.flags & HIO_BLOCK_SETTLED;
    b.last_written = r->last_written;
    read_both_clocks(&b.now, &b.wall);
    memcpy(r->block.data, &b, sizeof b);
    b.checksum = hio_regions_checksum(r->block.data + covered, head - covered);
    memcpy(r->block.data, &b, sizeof b);
    write_all(r, r->block.data, r->block.size);
}

static void flush(hio_recorder *r, uint32_t flags) {
    int saved = errno;
    pthread_mutex_lock(&r->flusher.lock);
    write_block(r, flags);
    pthread_mutex_unlock(&r->flusher.lock);
    errno = saved;
}

/* The flags of a block that is written in passing. */
static uint32_t usual_flags(const hio_recorder *r) {
    return r->header.parent ? HIO_BLOCK_SETTLED : 0;
}

/* With the flusher's lock held. Darshan starts in MPI_Init, ends in MPI_Finalize, and traces only
 * the descriptors that were opened in between. */
static void greet_darshan(hio_recorder *r) {
    if (!r->awaits_darshan || !hio_preload_is_tracing(r->darshan))
        return;
    if (r->file.fd < 0)
        write_block(r, usual_flags(r)); /* makes a child's file, if it has a span */
    if (r->file.fd < 0 && !r->error)
        return;
    r->awaits_darshan = false;
    hio_own_reopen(&r->file, r->path);
    for (int i = 0; i < DARSHAN_GREETINGS; i++)
        write_block(r, usual_flags(r));
}

/* The program's own threads look too, as the whole run may fit between two of the flusher's. */
static inline void look_for_darshan(hio_recorder *r) {
    if (!r->awaits_darshan || !hio_preload_is_tracing(r->darshan))
        return;
    int saved = errno;
    pthread_mutex_lock(&r->flusher.lock);
    greet_darshan(r);
    pthread_mutex_unlock(&r->flusher.lock);
    errno = saved;
}

static int64_t flush_if_due(void *argument) {
    hio_recorder *r = argument;
    greet_darshan(r);
    int64_t wait = r->last_written + PERIOD - hio_read_clock(CLOCK_MONOTONIC);
    if (wait <= 0) {
        lock(r);
        /* An empty block shows how long a process lived in a region that it never left. */
        bool has_news = r->dirty || r->open > 0;
        unlock(r);
        if (has_news)
            write_block(r, usual_flags(r));
        wait = PERIOD;
    }
    return r->awaits_darshan ? DARSHAN_POLL : wait;
}

void hio_recorder_resume(hio_recorder *recorder) { hio_ticker_start(&recorder->flusher); }

void hio_recorder_pause(hio_recorder *recorder) { hio_ticker_stop(&recorder->flusher); }

void hio_recorder_save(hio_recorder *recorder) { flush(recorder, HIO_BLOCK_LAST); }

int hio_recorder_start(hio_recorder *recorder, const char *directory,
                       const hio_regions_header *identity) {
    hio_recorder *r = recorder;
    *r = (hio_recorder){.header = *identity,
                        .darshan = hio_preload_find(),
                        .file.fd = -1,
                        .busy = ATOMIC_FLAG_INIT,
                        .flusher = HIO_TICKER(flush_if_due, r)};
    r->awaits_darshan = r->darshan != NULL;
    memcpy(r->header.magic, HIO_REGIONS_MAGIC, sizeof r->header.magic);
    r->header.version = HIO_REGIONS_VERSION;
    r->header.pid = getpid();
    read_both_clocks(&r->header.now, &r->header.wall);
    check(r, hio_buffer_append(&r->directory, directory, strlen(directory) + 1));
    check(r, hio_buffer_reserve(&r->spans, CAPACITY, sizeof(hio_span)));
    check(r, hio_buffer_reserve(&r->ends, CAPACITY, sizeof(hio_span_end)));
    if (!r->error && !r->header.parent)
        create_file(r);
    look_for_darshan(r);
    int error = r->error;
    if (!error)
        hio_recorder_resume(r);
    return error;
}

void hio_recorder_name(hio_recorder *recorder, const char *name, size_t len) {
    lock(recorder);
    check(recorder, hio_buffer_append(&recorder->names, name, strnlen(name, len)));
    check(recorder, hio_buffer_append(&recorder->names, "", 1));
    bool full = recorder->names.size > MOST_NAME_BYTES;
    unlock(recorder);
    if (full)
        flush(recorder, 0);
}

/* Take the lock with room for one more item in the buffer. */
static inline void lock_with_room(hio_recorder *r, const hio_buffer *buffer, size_t item_size) {
    for (lock(r); buffer->size == CAPACITY * item_size; lock(r)) {
        unlock(r);
        flush(r, 0);
    }
}

uint64_t hio_recorder_enter(hio_recorder *recorder, uint32_t name, uint32_t lane, uint32_t depth) {
    hio_recorder *r = recorder;
    look_for_darshan(r);
    lock_with_room(r, &r->spans, sizeof(hio_span));
    size_t index = HIO_COUNT(r->spans, hio_span);
    uint64_t span = r->flushed_spans + index;
    r->spans.size += sizeof(hio_span);
    r->lanes = lane < r->lanes ? r->lanes : lane + 1;
    r->open++;
    r->dirty = true;
    HIO_ITEMS(r->spans, hio_span)
    [index] = (hio_span){hio_read_clock(CLOCK_MONOTONIC), HIO_STILL_OPEN, name, lane, depth, 0};
    unlock(r);
    return span;
}

/* Past the budget, one more write takes back the word that the file may end where it does. */
static void settle(hio_recorder *r, int64_t now) {
    pthread_mutex_lock(&r->flusher.lock);
    bool affordable = r->settle_debt <= now + HIO_SECOND;
    if (affordable || r->settled) {
        write_block(r, affordable ? HIO_BLOCK_SETTLED : 0);
        r->settle_debt = (r->settle_debt > now ? r->settle_debt : now) +
                         (SETTLE_SHARE * (r->last_written - now));
    }
    pthread_mutex_unlock(&r->flusher.lock);
}

void hio_recorder_leave(hio_recorder *recorder, uint64_t span) {
    hio_recorder *r = recorder;
    int64_t now = hio_read_clock(CLOCK_MONOTONIC);
    lock_with_room(r, &r->ends, sizeof(hio_span_end));
    if (span >= r->flushed_spans) {
        HIO_ITEMS(r->spans, hio_span)[span - r->flushed_spans].end = now;
    } else {
        HIO_ITEMS(r->ends, hio_span_end)
        [HIO_COUNT(r->ends, hio_span_end)] = (hio_span_end){span, now};
        r->ends.size += sizeof(hio_span_end);
    }
    r->dirty = true;
    bool settles = --r->open == 0 && r->header.parent;
    unlock(r);
    look_for_darshan(r);
    if (settles)
        settle(r, now);
}

void hio_recorder_set_rank(hio_recorder *recorder, int32_t rank) {
    pthread_mutex_lock(&recorder->flusher.lock);
    recorder->header.rank = rank;
    pthread_mutex_unlock(&recorder->flusher.lock);
}

int hio_recorder_stop(hio_recorder *recorder, bool finish) {
    hio_recorder *r = recorder;
    if (finish) {
        hio_recorder_pause(r);
        look_for_darshan(r);
        flush(r, HIO_BLOCK_LAST);
    }
    int error = hio_own_close(&r->file);
    if (!r->error)
        r->error = error;
    hio_buffer *buffers[] = {&r->directory, &r->spans, &r->ends, &r->names, &r->block};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        hio_buffer_free(buffers[i]);
    return r->error;
}
