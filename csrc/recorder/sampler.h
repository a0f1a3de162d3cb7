/* Appends this process's resident memory to a file, as mprof's MEM lines, from a thread of its own.
 * What has gathered is written every half second. One thread at a time may call these. */
#ifndef HIO_SAMPLER_H
#define HIO_SAMPLER_H

#include "recorder/file.h"
#include "recorder/ticker.h"

typedef struct {
    hio_ticker ticker; /* stop and start it around a fork */
    hio_own_file file;
    hio_own_file statm; /* on Linux */
    int64_t interval;
    int64_t began;
    int64_t last_written;
    int error;
    size_t size;
    char lines[8192];
} hio_sampler;

/* `path` must exist. With an `interval` of 0 nanoseconds, samples are 10 ms apart at first, and
 * then a thousandth of the time so far, up to 100 ms. Returns 0 or errno; call hio_sampler_stop
 * either way. */
int hio_sampler_start(hio_sampler *sampler, const char *path, int64_t interval);

/* With `finish`, take a last sample and write the rest; a forked child must not. Returns the errno
 * of the first failure, or 0. */
int hio_sampler_stop(hio_sampler *sampler, bool finish);

#endif
