#include "recorder/guard.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "recorder/system.h"
#include "recorder/ticker.h"

/* A semaphore is the one means to wake a thread that a signal handler may use. */
#ifdef __APPLE__
#include <mach/mach.h>
static semaphore_t bell;
static void make_bell(void) { semaphore_create(mach_task_self(), &bell, SYNC_POLICY_FIFO, 0); }
static void ring(void) { semaphore_signal(bell); }
static void await_ring(void) { semaphore_wait(bell); }
#else
#include <semaphore.h>
static sem_t bell;
static void make_bell(void) { sem_init(&bell, 0, 0); }
static void ring(void) { sem_post(&bell); }
static void await_ring(void) { sem_wait(&bell); }
#endif

static void (*halt)(void);
static void (*work)(void);
static _Atomic pid_t guarded; /* the process in which the bell was made */
static atomic_bool signalled;
static atomic_bool pausing;
static _Atomic int64_t deadline;
static pthread_t listener;
static int listener_id;
static bool armed;
static bool listening;

static void set_handler(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGTERM, &action, NULL);
}

static bool handler_is(void (*handler)(int)) {
    struct sigaction action;
    return sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == handler;
}

void hio_guard_terminate(void) {
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    set_handler(SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &term, NULL);
    (void)raise(SIGTERM);
    _exit(128 + SIGTERM); /* the first process of a container ignores it */
}

static void on_signal(int number) {
    (void)number;
    int saved = errno;
    if (getpid() != guarded) /* a child that has not armed the guard yet */
        hio_guard_terminate();
    bool is_first = !atomic_exchange(&signalled, true);
    ring();
    if (is_first && halt)
        halt();
    errno = saved;
}

void hio_guard_allow(int64_t nanoseconds) {
    deadline = hio_read_clock(CLOCK_MONOTONIC) + nanoseconds;
}

static void *enforce_deadline(void *unused) {
    while (hio_read_clock(CLOCK_MONOTONIC) < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 20L * HIO_MILLISECOND}, NULL);
    hio_guard_terminate();
    return unused;
}

static void *listen_for_signal(void *unused) {
    listener_id = hio_thread_id();
    while (!signalled && !pausing)
        await_ring();
    if (!signalled)
        return unused;
    pthread_t watchdog;
    hio_guard_allow((int64_t)HIO_GUARD_GRACE * HIO_SECOND);
    if (hio_start_deaf_thread(&watchdog, enforce_deadline, NULL))
        work();
    hio_guard_terminate();
    return unused;
}

void hio_guard_resume(void) {
    if (!armed || listening)
        return;
    pausing = false;
    listening = hio_start_deaf_thread(&listener, listen_for_signal, NULL);
    if (!listening)
        hio_guard_disarm();
}

void hio_guard_pause(void) {
    if (!listening || guarded != getpid())
        return;
    pausing = true;
    ring();
    hio_join_thread(listener, &listener_id);
    listening = false;
}

void hio_guard_arm(void (*halt_program)(void), void (*last_work)(void)) {
    if (guarded != getpid()) {
        make_bell();
        listening = false;
        signalled = false;
        guarded = getpid();
    }
    halt = halt_program;
    work = last_work;
    armed = handler_is(SIG_DFL) || handler_is(on_signal);
    if (armed)
        set_handler(on_signal);
    hio_guard_resume();
}

void hio_guard_disarm(void) {
    if (handler_is(on_signal))
        set_handler(SIG_DFL);
    hio_guard_pause();
    armed = false;
    if (signalled && guarded == getpid())
        hio_guard_terminate();
}
