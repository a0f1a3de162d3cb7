#include "recorder/preload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

hio_preload hio_preload_find(void) { return (hio_preload)dlsym(RTLD_DEFAULT, "__darshan_core"); }

static pid_t traced; /* the process that has named a log of its own */

static void write_own_log(void) {
    if (traced == getpid())
        hio_preload_write_log();
}

void hio_preload_start(void) {
    void (*initialize)(int argc, char **argv) =
        (void (*)(int, char **))dlsym(RTLD_DEFAULT, "darshan_core_initialize");
    if (!initialize)
        return;
    if (!traced)
        atexit(write_own_log);
    traced = getpid();
    initialize(0, NULL); /* which does nothing if it runs, as after a fork */
}

void hio_preload_write_log(void) {
    void (*shut_down)(int write_log) = (void (*)(int))dlsym(RTLD_DEFAULT, "darshan_core_shutdown");
    if (shut_down && hio_preload_is_tracing(hio_preload_find()))
        shut_down(1);
}

/* Darshan keeps a stack of files for each descriptor, which only close() pops. It calls libc
 * through pointers that it exports, so the functions below can stand between the two. */

enum { STANDARD_STREAMS = 3, MOST_STACKED = 1024 };

static hio_preload state;
static pid_t process; /* a child of vfork has another pid, but the same memory */
static char *(*file_of)(int fd);
static int (*descriptor_of)(FILE *stream); /* Darshan counts fileno() as an open */
static int (*real_close)(int fd), (*real_dup2)(int from, int to), (*real_fclose)(FILE *stream);
static _Thread_local bool only_pops;
static _Thread_local unsigned pushed_by_child; /* a bit for each standard stream */

static bool is_followed(int fd) { return hio_preload_is_tracing(state) && file_of(fd); }

static void forget(int fd, int most) {
    only_pops = true;
    while (most-- > 0 && is_followed(fd))
        close(fd);
    only_pops = false;
}

static int on_close(int fd) {
    if (only_pops)
        return 0;
    if (getpid() != process) {
        if (is_followed(fd))
            dup2(fd, fd); /* pushes what Darshan is about to pop, as the parent's file stays open */
    } else if (pushed_by_child) { /* subprocess closes a pipe as soon as vfork returns */
        for (int stream = 0; stream < STANDARD_STREAMS; stream++)
            forget(stream, (int)(pushed_by_child >> stream & 1));
        pushed_by_child = 0;
    }
    return real_close(fd);
}

static int on_dup2(int from, int to) {
    int result = real_dup2(from, to);
    if (result < 0 || from == to)
        return result;
    if (getpid() == process)
        forget(to, MOST_STACKED);
    else if (to < STANDARD_STREAMS && is_followed(from))
        pushed_by_child |= 1u << to;
    return result;
}

static int on_fclose(FILE *stream) {
    forget(descriptor_of(stream), MOST_STACKED);
    return real_fclose(stream);
}

static void after_fork(void) {
    process = getpid();
    if (!traced)
        *(void **)state = NULL;
}

void hio_preload_mend(void) {
    if (state || !(state = hio_preload_find()))
        return;
    process = getpid();
    pthread_atfork(NULL, NULL, after_fork);

    int (**to_close)(int) = dlsym(RTLD_DEFAULT, "__real_close");
    int (**to_dup2)(int, int) = dlsym(RTLD_DEFAULT, "__real_dup2");
    int (**to_fclose)(FILE *) = dlsym(RTLD_DEFAULT, "__real_fclose");
    file_of = (char *(*)(int))dlsym(RTLD_DEFAULT, "darshan_posix_lookup_record_name");
    descriptor_of = (int (*)(FILE *))dlsym(RTLD_DEFAULT, "fileno_unlocked");
    if (!to_close || !to_dup2 || !to_fclose || !file_of || !descriptor_of)
        return;
    /* Darshan sets each pointer in its first call. */
    FILE *nothing = fopen("/dev/null", "r");
    if (!nothing)
        return;
    int fd = descriptor_of(nothing);
    dup2(fd, fd);
    fclose(nothing);
    close(-1);
    if (!*to_close || !*to_dup2 || !*to_fclose)
        return;
    real_close = *to_close, real_dup2 = *to_dup2, real_fclose = *to_fclose;
    *to_close = on_close, *to_dup2 = on_dup2, *to_fclose = on_fclose;
}
