#include "recorder/ticker.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/system.h"

bool hio_start_deaf_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void hio_join_thread(pthread_t thread, const int *id) {
    pthread_join(thread, NULL);
#ifdef __linux__
    for (int tries = 0; tries < 2000 && syscall(SYS_tgkill, getpid(), *id, 0) == 0; tries++)
        nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL);
#else
    (void)id;
#endif
}

/* Setting the system's time back must not hold up the ticks. */
static void wait_for(hio_ticker *ticker, int64_t nanoseconds) {
#ifdef __APPLE__
    struct timespec span = {nanoseconds / HIO_SECOND, nanoseconds % HIO_SECOND};
    pthread_cond_timedwait_relative_np(&ticker->wake, &ticker->lock, &span);
#else
    int64_t until = hio_read_clock(CLOCK_MONOTONIC) + nanoseconds;
    struct timespec deadline = {until / HIO_SECOND, until % HIO_SECOND};
    pthread_cond_timedwait(&ticker->wake, &ticker->lock, &deadline);
#endif
}

static void make_wake(hio_ticker *ticker) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&ticker->wake, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void *tick_until_stopped(void *argument) {
    hio_ticker *ticker = argument;
    ticker->thread_id = hio_thread_id();
    hio_mark_own_thread();
    pthread_mutex_lock(&ticker->lock);
    if (ticker->enter)
        ticker->enter(ticker->argument);
    while (!ticker->stopping)
        wait_for(ticker, ticker->tick(ticker->argument));
    if (ticker->leave)
        ticker->leave(ticker->argument);
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

void hio_ticker_start(hio_ticker *ticker) {
    if (ticker->running)
        return;
    ticker->stopping = false;
    make_wake(ticker);
    ticker->running = hio_start_deaf_thread(&ticker->thread, tick_until_stopped, ticker);
}

void hio_ticker_stop(hio_ticker *ticker) {
    if (!ticker->running)
        return;
    pthread_mutex_lock(&ticker->lock);
    ticker->stopping = true;
    pthread_cond_signal(&ticker->wake);
    pthread_mutex_unlock(&ticker->lock);
    hio_join_thread(ticker->thread, &ticker->thread_id);
    pthread_cond_destroy(&ticker->wake);
    ticker->running = false;
}
