/* The one thread that samples this process or a program in another: each thread's stack, CPU time
 * and I/O, and the process's memory. It takes no signal and no GIL, and waits for no disk: a second
 * thread writes what has gathered, at least every half second. One thread at a time may call these,
 * and each that returns an int gives 0 or errno. */
#ifndef HIO_SAMPLER_H
#define HIO_SAMPLER_H

#include "recorder/memory.h"
#include "recorder/threads.h"
#include "recorder/ticker.h"
#include "recorder/writer.h"

/* Set the members of the first group, and leave the rest zero. Times are nanoseconds. */
typedef struct {
    hio_writer writer;
    hio_samples_header header; /* its rank and parent */
    hio_threads threads;
    bool wants_stacks;
    int64_t interval; /* 0 lets the period grow with the run and with its cost */

    _Atomic bool has_ticked, has_opened;
    hio_ticker ticker; /* its lock guards all that follows, and `threads` */
    hio_ticker writing;
    hio_memory memory;
    int64_t began; /* on the monotonic clock. The next times count from it. */
    int64_t last_tick, tick_due, memory_due, sharing_due, sharing_allowed;
    int64_t own_cpu;
    int64_t affordable; /* the period that a tick's cost allows, as a running mean */
    double bytes;       /* of a tick, likewise */
    int64_t accounted;  /* the resident KiB that the samples' growth adds up to */
    uint64_t count, random;
    bool is_finishing;
    hio_gathered gathered; /* but for what the catalog and `memory` hold */
    hio_buffer samples;
} hio_sampler;

/* Call hio_sampler_stop whatever it returns. */
int hio_sampler_start(hio_sampler *sampler);

/* End and restart the threads around a fork, after which pages are shared. Pausing writes what has
 * gathered. */
void hio_sampler_pause(hio_sampler *sampler);
void hio_sampler_resume(hio_sampler *sampler);

/* With `finish`, take a last sample and write the rest; a forked child must not. */
int hio_sampler_stop(hio_sampler *sampler, bool finish);

#endif
