#include "recorder/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach/mach.h>
#endif

enum {
    LONGEST_LINE = 64,
    MIB = 1 << 20,
    SHORTEST_INTERVAL = 10 * HIO_MILLISECOND,
    LONGEST_INTERVAL = 100 * HIO_MILLISECOND,
    WRITE_PERIOD = HIO_SECOND / 2,
};

/* -1 if it cannot be had. */
static long long resident_bytes(hio_sampler *s) {
#ifdef __APPLE__
    (void)s;
    mach_task_basic_info_data_t info;
    mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
    if (task_info(mach_task_self(), MACH_TASK_BASIC_INFO, (task_info_t)&info, &count) != 0)
        return -1;
    return (long long)info.resident_size;
#else
    char text[128] = {0};
    if (!hio_own_is_ours(&s->statm) || pread(s->statm.fd, text, sizeof text - 1, 0) <= 0)
        return -1;
    const char *second = strchr(text, ' ');
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : -1;
#endif
}

/* In whole numbers, since the program's locale may have a decimal comma. */
static void sample(hio_sampler *s) {
    long long bytes = resident_bytes(s);
    long long wall = hio_read_clock(CLOCK_REALTIME);
    if (bytes < 0) {
        s->error = s->error ? s->error : EBADF;
        return;
    }
    int len =
        snprintf(s->lines + s->size, LONGEST_LINE, "MEM %lld.%06lld %lld.%06lld\n", bytes / MIB,
                 bytes % MIB * 1000000 / MIB, wall / HIO_SECOND, wall % HIO_SECOND / 1000);
    s->size += (size_t)len;
}

static void write_lines(hio_sampler *s) {
    if (!s->error)
        s->error = hio_own_is_ours(&s->file) ? hio_own_write(&s->file, s->lines, s->size) : EBADF;
    s->size = 0;
    s->last_written = hio_read_clock(CLOCK_MONOTONIC);
}

static int64_t tick(void *argument) {
    hio_sampler *s = argument;
    sample(s);
    int64_t now = hio_read_clock(CLOCK_MONOTONIC);
    if (now - s->last_written >= WRITE_PERIOD || s->size + LONGEST_LINE > sizeof s->lines)
        write_lines(s);
    if (s->interval > 0)
        return s->interval;
    int64_t share = (now - s->began) / 1000;
    if (share < SHORTEST_INTERVAL)
        return SHORTEST_INTERVAL;
    return share < LONGEST_INTERVAL ? share : LONGEST_INTERVAL;
}

int hio_sampler_start(hio_sampler *sampler, const char *path, int64_t interval) {
    hio_sampler *s = sampler;
    *s = (hio_sampler){.ticker = HIO_TICKER(tick, s),
                       .statm.fd = -1,
                       .interval = interval,
                       .began = hio_read_clock(CLOCK_MONOTONIC)};
    s->error = hio_own_open(&s->file, path, O_WRONLY | O_APPEND);
#ifndef __APPLE__
    if (!s->error)
        s->error = hio_own_open(&s->statm, "/proc/self/statm", O_RDONLY);
#endif
    if (s->error)
        return s->error;
    sample(s);
    write_lines(s);
    int error = s->error;
    hio_ticker_start(&s->ticker);
    return error;
}

int hio_sampler_stop(hio_sampler *sampler, bool finish) {
    if (finish) {
        hio_ticker_stop(&sampler->ticker);
        sample(sampler);
        write_lines(sampler);
    }
    hio_own_close(&sampler->statm);
    int error = hio_own_close(&sampler->file);
    return sampler->error ? sampler->error : error;
}
