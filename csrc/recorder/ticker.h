/* The clocks, and a thread that does some work at intervals and takes no signal of the program. */
#ifndef HIO_TICKER_H
#define HIO_TICKER_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum { HIO_MILLISECOND = 1000 * 1000, HIO_SECOND = 1000 * HIO_MILLISECOND };

static inline int64_t hio_read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return ((int64_t)now.tv_sec * HIO_SECOND) + now.tv_nsec;
}

/* As pthread_create, with every signal blocked in the new thread. */
bool hio_start_deaf_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* As pthread_join, but also wait until the kernel stops counting the thread, as Python warns of a
 * fork by that count. The thread has stored its hio_thread_id in `id`. */
void hio_join_thread(pthread_t thread, const int *id);

typedef struct {
    pthread_mutex_t lock; /* held during each tick */
    pthread_cond_t wake;
    int64_t (*tick)(void *argument); /* returns the nanoseconds until it is due again */
    void (*enter)(void *argument);   /* on the thread, as it starts; or NULL */
    void (*leave)(void *argument);   /* likewise, as it ends */
    void *argument;
    pthread_t thread;
    int thread_id;
    bool running;
    bool stopping;
} hio_ticker;

#define HIO_TICKER(function, its_argument)                                                         \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .tick = (function), .argument = (its_argument) }

/* The first tick comes at once. Each does nothing a second time. */
void hio_ticker_start(hio_ticker *ticker);
void hio_ticker_stop(hio_ticker *ticker);

#endif
