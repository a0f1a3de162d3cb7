/* The program's threads, as the sampler follows them from tick to tick. */
#ifndef HIO_RECORDER_THREADS_H
#define HIO_RECORDER_THREADS_H

#include <pthread.h>

#include "recorder/catalog.h"
#include "recorder/program.h"
#include "recorder/strangers.h"

enum { HIO_LONGEST_THREAD_NAME = 80 };

/* Set `catalog`, `lock` and any `program`, and leave the rest zero. */
typedef struct {
    hio_catalog catalog;
    hio_program program;
    hio_strangers strangers;
    hio_usage counted;      /* in all samples of a program */
    hio_usage unseen;       /* what no sample has yet */
    uint32_t unseen_thread; /* the definition of the thread that stands for it, or 0 */
    uint64_t ticks;
    pthread_mutex_t lock; /* of `messages` */
    hio_buffer messages, received;
    hio_buffer followed, frames;
    uintptr_t first; /* in the interpreter's list, when that was last walked */
    bool must_walk;
    uint32_t serials;
} hio_threads;

/* Any thread may call these two. One that `is_new` has all that it uses from the last tick on, or
 * from its birth, in its first sample. A thread says that it leaves so that its last bytes are not
 * lost with it. */
void hio_threads_name(hio_threads *threads, int tid, const char *name, bool is_new);
void hio_threads_leave(hio_threads *threads);

/* End the samples of the last tick, `elapsed` nanoseconds ago, and begin the next ones. Appends the
 * ended ones to `samples` and returns their number. Whatever a thread did meanwhile goes to the
 * earlier sample, since the kernel counts a call's bytes only as it returns. The same holds for
 * *growth, in KiB, which is set to 0 once a thread has it. */
uint32_t hio_threads_tick(hio_threads *threads, int64_t elapsed, int64_t *growth,
                          hio_buffer *samples);

/* After a tick, append a sample that stands for no time. It has what threads without a stack have
 * used, and those that lived between two ticks. False if there is nothing to tell yet. */
bool hio_threads_unsampled(hio_threads *threads, bool is_last, hio_buffer *samples);

/* On the sampler's thread, before it ends. */
void hio_threads_close_files(hio_threads *threads);
void hio_threads_free(hio_threads *threads);

#endif
