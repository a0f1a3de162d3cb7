/* What the kernel tells the sampler about this process and its threads, and the sampler's own
 * files. All goes through raw system calls, which a preloaded Darshan does not see. A function
 * that returns an int gives 0 or errno. Only memory is known on other systems than Linux. */
#ifndef HIO_RECORDER_SYSTEM_H
#define HIO_RECORDER_SYSTEM_H

#include "core/buffer.h"
#include "samples/format.h"

enum { HIO_LONGEST_PATH = 4096, HIO_LONGEST_NAME = 80 };

/* Copy this process's memory. False if any of it is not mapped. */
bool hio_peek(uintptr_t address, void *into, size_t len);

/* Give the calling thread a table of descriptors of its own, and ask for short time slices. The
 * program can then neither close its files nor run out of descriptors because of them. */
void hio_set_thread_apart(void);

/* Whether the calling thread runs without keeping another from its core. */
bool hio_has_spare_core(void);

/* A file that stays open on a thread that is set apart. Any other opens it for each use. All zero
 * is closed. */
typedef struct {
    int fd_plus_one;
} hio_kept_file;

void hio_kept_close(hio_kept_file *file);
int hio_kept_append(hio_kept_file *file, const char *path, const void *bytes, size_t len);

/* Replace `content` with a regular file of at most so many bytes. */
bool hio_read_whole_file(const char *path, size_t most, hio_buffer *content, int64_t *modified);

typedef struct {
    uint64_t bytes_read, bytes_written, reads, writes;
} hio_io_counts;

typedef struct {
    int64_t cpu;
    hio_io_counts io;
} hio_usage;

static inline uint64_t hio_rise(uint64_t before, uint64_t now) {
    return now > before ? now - before : 0;
}

/* Add what was used between two readings. */
static inline void hio_add_rise(hio_usage *sum, const hio_usage *before, const hio_usage *now) {
    sum->cpu += now->cpu > before->cpu ? now->cpu - before->cpu : 0;
    sum->io.bytes_read += hio_rise(before->io.bytes_read, now->io.bytes_read);
    sum->io.bytes_written += hio_rise(before->io.bytes_written, now->io.bytes_written);
    sum->io.reads += hio_rise(before->io.reads, now->io.reads);
    sum->io.writes += hio_rise(before->io.writes, now->io.writes);
}

/* Mark the calling thread as hatchio's, so that what it uses is not taken for the program's. */
void hio_mark_own_thread(void);
bool hio_is_own_thread(int tid);

/* Each of these gives -1 or false if it cannot be had, as when the thread has ended. Minus
 * a pid in the place of a `tid` asks /proc for the whole process. */
int hio_thread_id(void);
int64_t hio_thread_cpu(int tid); /* nanoseconds */
bool hio_thread_io(hio_kept_file *file, int tid, hio_io_counts *counts);
int64_t hio_thread_faults(int tid);

/* What /proc has on a thread or a process, which may be another's. */
typedef struct {
    char name[HIO_LONGEST_NAME];
    char state;     /* as ps shows it */
    bool is_forked; /* and has not called exec */
    int64_t faults, resident;
    int64_t cpu; /* nanoseconds, in steps of 10 ms, with the children that were waited for */
} hio_task;

bool hio_task_of(int tid, hio_task *task);
int64_t hio_other_thread_cpu(int tid); /* nanoseconds, or 0 */
int64_t hio_peak_of_process(int pid);
void hio_each_thread(int pid, void (*visit)(void *, int tid), void *argument);
void hio_each_child(int tid, void (*visit)(void *, int pid), void *argument);

/* `futex` is the address that the thread waits on, or 0. `path` is the file that it is blocked on,
 * or empty. */
hio_thread_state hio_thread_state_of(hio_kept_file *file, int tid, uintptr_t *futex,
                                     char path[HIO_LONGEST_PATH]);

int64_t hio_resident_bytes(hio_kept_file *file);
int64_t hio_peak_resident_bytes(hio_kept_file *file);
bool hio_shared_memory(hio_sharing *sharing); /* this walks all page tables */

#endif
