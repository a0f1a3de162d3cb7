#include "recorder/guard.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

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

static void (*work)(void);
static _Atomic pid_t guarded; /* the process in which the bell was made */
static atomic_bool signalled;
static atomic_bool pausing;
static _Atomic int64_t deadline;
static pthread_t listener;
static bool armed;
static bool listening;

static void (*interrupt_work)(void);
static struct sigaction programs_interrupt;
static atomic_bool interrupted;
static atomic_bool attending; /* to an interrupt */

static void set_handler(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGTERM, &action, NULL);
}

static bool handler_is(int number, void (*handler)(int)) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == handler;
}

static void nap(void) { nanosleep(&(struct timespec){.tv_nsec = 20L * HIO_MILLISECOND}, NULL); }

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
    signalled = true;
    ring();
    errno = saved;
}

static void on_interrupt(int number) {
    int saved = errno;
    programs_interrupt.sa_handler(number);
    if (getpid() == guarded) {
        interrupted = true;
        ring();
    }
    errno = saved;
}

static void *attend(void *unused) {
    interrupt_work();
    attending = false;
    return unused;
}

/* On yet another thread, so that a SIGTERM meanwhile is heard. */
static void attend_if_interrupted(void) {
    pthread_t attendant;
    if (!atomic_exchange(&interrupted, false) || atomic_exchange(&attending, true))
        return;
    if (hio_start_deaf_thread(&attendant, attend, NULL))
        pthread_detach(attendant);
    else
        attending = false;
}

void hio_guard_allow(int64_t nanoseconds) {
    deadline = hio_read_clock(CLOCK_MONOTONIC) + nanoseconds;
}

static void *enforce_deadline(void *unused) {
    while (hio_read_clock(CLOCK_MONOTONIC) < deadline)
        nap();
    hio_guard_terminate();
    return unused;
}

static void *listen_for_signal(void *unused) {
    while (!signalled && !pausing) {
        attend_if_interrupted();
        await_ring();
    }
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
    pthread_join(listener, NULL);
    listening = false;
    while (attending)
        nap();
}

void hio_guard_arm(void (*last_work)(void)) {
    if (guarded != getpid()) {
        make_bell();
        listening = false;
        signalled = false;
        interrupted = false;
        attending = false;
        guarded = getpid();
    }
    work = last_work;
    armed = handler_is(SIGTERM, SIG_DFL) || handler_is(SIGTERM, on_signal);
    if (armed)
        set_handler(on_signal);
    hio_guard_resume();
}

void hio_guard_hear_interrupts(void (*on_each)(void)) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || (action.sa_flags & SA_SIGINFO) ||
        action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
        action.sa_handler == on_interrupt)
        return;
    interrupt_work = on_each;
    programs_interrupt = action;
    action.sa_handler = on_interrupt;
    sigaction(SIGINT, &action, NULL);
}

void hio_guard_disarm(void) {
    if (handler_is(SIGINT, on_interrupt))
        sigaction(SIGINT, &programs_interrupt, NULL);
    if (handler_is(SIGTERM, on_signal))
        set_handler(SIG_DFL);
    hio_guard_pause();
    armed = false;
    if (signalled && guarded == getpid())
        hio_guard_terminate();
}
