#include "core/pipeline.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { POLL_NS = 50 * 1000 * 1000, SPIN_NS = 200 * 1000, CACHE_LINE = 128 };

struct hio_pipeline {
    const hio_stages *stages;
    const hio_options *options;
    pthread_t caller;
    int64_t last_poll; /* the caller's thread alone uses it */

    pthread_mutex_t claim_lock;
    size_t claimed;
    bool finished;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic size_t committed;
    _Atomic size_t published;
    _Atomic uint64_t position;
    _Atomic bool failed;
    hio_status status;
    hio_error *err;
};

typedef struct {
    hio_pipeline *pipeline;
    void *worker;
} seat;

static int64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return ((int64_t)now.tv_sec * 1000000000) + now.tv_nsec;
}

static void fail(hio_pipeline *p, hio_status status, const hio_error *err) {
    pthread_mutex_lock(&p->lock);
    if (!p->failed) {
        p->status = status;
        if (err)
            *p->err = *err;
        p->failed = true;
    }
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
}

static void advance(hio_pipeline *p, _Atomic size_t *counter) {
    pthread_mutex_lock(&p->lock);
    ++*counter;
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
}

static void poll_host(hio_pipeline *p) {
    if (!p->options->poll || !pthread_equal(pthread_self(), p->caller) || p->failed)
        return;
    int64_t now = nanoseconds(CLOCK_MONOTONIC);
    if (now - p->last_poll < POLL_NS)
        return;
    p->last_poll = now;
    if (!p->options->poll(p->options->context, p->position))
        fail(p, HIO_STOPPED, NULL);
}

hio_status hio_pipeline_poll(hio_pipeline *pipeline, uint64_t position) {
    pipeline->position = position;
    poll_host(pipeline);
    return pipeline->failed ? HIO_STOPPED : HIO_OK;
}

/* A turn usually comes sooner than a sleeping thread could be woken, so spin first. */
static void wait_for(hio_pipeline *p, const _Atomic size_t *counter, size_t target,
                     bool unless_failed) {
    int64_t began = 0;
    while (*counter < target && !(unless_failed && p->failed)) {
        int64_t now = nanoseconds(CLOCK_MONOTONIC);
        began = began ? began : now;
        if (now - began < SPIN_NS)
            continue;
        int64_t until = nanoseconds(CLOCK_REALTIME) + POLL_NS;
        struct timespec deadline = {until / 1000000000, until % 1000000000};
        pthread_mutex_lock(&p->lock);
        if (*counter < target && !(unless_failed && p->failed))
            pthread_cond_timedwait(&p->changed, &p->lock, &deadline);
        pthread_mutex_unlock(&p->lock);
        poll_host(p);
    }
}

static void lock_soon(pthread_mutex_t *lock) {
    int64_t began = 0;
    while (pthread_mutex_trylock(lock) != 0) {
        int64_t now = nanoseconds(CLOCK_MONOTONIC);
        began = began ? began : now;
        if (now - began >= SPIN_NS) {
            pthread_mutex_lock(lock);
            return;
        }
    }
}

void hio_pipeline_drain(hio_pipeline *pipeline) {
    wait_for(pipeline, &pipeline->published, pipeline->committed, false);
}

/* False when this thread has nothing more to do. */
static bool run_task(hio_pipeline *p, void *worker) {
    const hio_stages *stages = p->stages;
    hio_error err;
    hio_status status = HIO_OK;
    uint64_t position = 0;
    err.line = err.offset = err.errnum = 0;
    err.message[0] = '\0';

    lock_soon(&p->claim_lock);
    bool finished = p->finished || p->failed;
    if (!finished)
        status = stages->claim(stages->context, worker, &position, &finished, &err);
    size_t task = finished ? 0 : p->claimed++;
    p->finished = finished || status != HIO_OK;
    pthread_mutex_unlock(&p->claim_lock);
    if (finished)
        return false;

    if (status == HIO_OK)
        status = stages->parse(stages->context, worker, &err);
    wait_for(p, &p->committed, task, true);
    if (p->failed)
        return false;
    p->position = position;
    if (status == HIO_OK)
        status = stages->commit(stages->context, worker, p, &err);
    if (status != HIO_OK) {
        fail(p, status, &err);
        return false;
    }
    advance(p, &p->committed);
    if (stages->publish)
        stages->publish(stages->context, worker);
    advance(p, &p->published);
    poll_host(p);
    return true;
}

static void run_seat(const seat *s) {
    while (run_task(s->pipeline, s->worker)) {
    }
}

static void *run_helper(void *argument) {
    const seat *s = argument;
    run_seat(s);
    if (s->pipeline->options->leave)
        s->pipeline->options->leave();
    return NULL;
}

static size_t thread_count(int allowed, uint64_t useful) {
    uint64_t count =
        allowed > HIO_MAX_THREADS ? HIO_MAX_THREADS : (uint64_t)(allowed < 1 ? 1 : allowed);
    return useful < count ? (size_t)(useful < 1 ? 1 : useful) : (size_t)count;
}

hio_status hio_pipeline_run(const hio_stages *stages, const hio_options *options,
                            uint64_t useful_threads, hio_error *err) {
    size_t count = thread_count(options->threads, useful_threads);
    size_t stride = (stages->worker_size / CACHE_LINE + 2) * CACHE_LINE;
    hio_buffer workers = {0};
    HIO_TRY(hio_buffer_zeros(&workers, count, stride));
    hio_pipeline p = {.stages = stages,
                      .options = options,
                      .caller = pthread_self(),
                      .last_poll = nanoseconds(CLOCK_MONOTONIC),
                      .claim_lock = PTHREAD_MUTEX_INITIALIZER,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .err = err};
    seat seats[HIO_MAX_THREADS] = {{&p, workers.data}};
    pthread_t threads[HIO_MAX_THREADS];
    size_t started = 1;
    for (; started < count; started++) { /* a thread that cannot start is done without */
        seats[started] = (seat){&p, workers.data + (started * stride)};
        if (pthread_create(&threads[started], NULL, run_helper, &seats[started]) != 0)
            break;
    }
    run_seat(&seats[0]);
    wait_for(&p, &p.committed, p.failed ? 0 : p.claimed, true); /* keeps polling the host */
    for (size_t i = 1; i < started; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < started; i++)
        stages->release(stages->context, seats[i].worker);
    hio_buffer_free(&workers);
    pthread_cond_destroy(&p.changed);
    pthread_mutex_destroy(&p.lock);
    pthread_mutex_destroy(&p.claim_lock);
    return p.status;
}

typedef struct {
    _Atomic size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
} loop;

static void *run_loop(void *argument) {
    loop *l = argument;
    for (size_t i = l->next++; i < l->count; i = l->next++)
        l->work(l->context, i);
    return NULL;
}

void hio_parallel_for(size_t count, int threads, void (*work)(void *context, size_t index),
                      void *context) {
    loop l = {0, count, work, context};
    pthread_t helpers[HIO_MAX_THREADS];
    size_t wanted = thread_count(threads, count) - 1;
    size_t started = 0;
    while (started < wanted && pthread_create(&helpers[started], NULL, run_loop, &l) == 0)
        started++;
    run_loop(&l);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
