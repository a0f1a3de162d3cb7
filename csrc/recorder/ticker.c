#include "recorder/ticker.h"

#include <signal.h>

bool hio_start_deaf_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void *tick_until_stopped(void *argument) {
    hio_ticker *ticker = argument;
    pthread_mutex_lock(&ticker->lock);
    if (ticker->enter)
        ticker->enter(ticker->argument);
    while (!ticker->stopping) {
        int64_t until = ticker->tick(ticker->argument) + hio_read_clock(CLOCK_REALTIME);
        struct timespec deadline = {until / HIO_SECOND, until % HIO_SECOND};
        pthread_cond_timedwait(&ticker->wake, &ticker->lock, &deadline);
    }
    if (ticker->leave)
        ticker->leave(ticker->argument);
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

void hio_ticker_start(hio_ticker *ticker) {
    if (ticker->running)
        return;
    ticker->stopping = false;
    ticker->running = hio_start_deaf_thread(&ticker->thread, tick_until_stopped, ticker);
}

void hio_ticker_stop(hio_ticker *ticker) {
    if (!ticker->running)
        return;
    pthread_mutex_lock(&ticker->lock);
    ticker->stopping = true;
    pthread_cond_signal(&ticker->wake);
    pthread_mutex_unlock(&ticker->lock);
    pthread_join(ticker->thread, NULL);
    ticker->running = false;
}
