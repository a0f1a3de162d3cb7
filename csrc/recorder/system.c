#include "recorder/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <dirent.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#define RAW(call, ...) syscall(SYS_##call, __VA_ARGS__)
#else
#define RAW(call, ...) call(__VA_ARGS__)
#define pread64 pread
#endif

enum { MOST_KEPT = 512 }; /* half of the usual limit on descriptors */

static _Thread_local bool is_apart;
static _Thread_local long own_pid; /* of the sampler's thread, which no fork copies */

static int borrow(hio_kept_file *file, const char *path, int flags) {
    if (file->fd_plus_one == 0)
        file->fd_plus_one = (int)RAW(openat, AT_FDCWD, path, flags | O_CLOEXEC, 0) + 1;
    return file->fd_plus_one - 1;
}

void hio_kept_close(hio_kept_file *file) {
    if (file->fd_plus_one > 0)
        RAW(close, file->fd_plus_one - 1);
    file->fd_plus_one = 0;
}

static void give_back(hio_kept_file *file) {
    if (!is_apart || file->fd_plus_one > MOST_KEPT)
        hio_kept_close(file);
}

int hio_kept_append(hio_kept_file *file, const char *path, const void *bytes, size_t len) {
    int fd = borrow(file, path, O_WRONLY | O_APPEND);
    int error = fd < 0 ? errno : 0;
    for (const char *at = bytes; len > 0 && !error;) {
        long done = RAW(write, fd, at, len);
        if (done > 0) {
            at += done;
            len -= (size_t)done;
        } else if (done == 0 || errno != EINTR) {
            error = done == 0 ? ENOSPC : errno;
        }
    }
    give_back(file);
    return error;
}

bool hio_read_whole_file(const char *path, size_t most, hio_buffer *content, int64_t *modified) {
    hio_kept_file file = {0};
    struct stat status = {0};
    int fd = borrow(&file, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    bool is_read = fd >= 0 && RAW(fstat, fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   (size_t)status.st_size <= most &&
                   hio_buffer_resize(content, (size_t)status.st_size, 1) == HIO_OK &&
                   RAW(pread64, fd, content->data, content->size, 0L) == status.st_size;
    *modified = ((int64_t)status.st_mtime << 24) ^ status.st_size;
    hio_kept_close(&file);
    return is_read;
}

#ifdef __linux__

bool hio_peek(uintptr_t address, void *into, size_t len) {
    struct iovec to = {into, len};
    struct iovec from = {(void *)address, len}; /* NOLINT(performance-no-int-to-ptr) */
    return RAW(process_vm_readv, own_pid ? own_pid : getpid(), &to, 1L, &from, 1L, 0L) == (long)len;
}

/* Read a small file of a thread in /proc, or of the process -tid, as a string. */
static bool read_proc(hio_kept_file *file, int tid, const char *name, char *text, size_t room) {
    char path[64] = "";
    if (file->fd_plus_one == 0 && tid < 0)
        (void)snprintf(path, sizeof path, "/proc/%d/%s", -tid, name);
    else if (file->fd_plus_one == 0)
        (void)snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    int fd = borrow(file, path, O_RDONLY);
    long len = fd < 0 ? -1 : RAW(pread64, fd, text, room - 1, 0L);
    give_back(file);
    text[len > 0 ? len : 0] = '\0';
    return len > 0;
}

static bool read_once(int tid, const char *name, char *text, size_t room) {
    hio_kept_file file = {0};
    bool is_read = read_proc(&file, tid, name, text, room);
    hio_kept_close(&file);
    return is_read;
}

static int64_t number_after(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? strtoll(at + strlen(label), NULL, 10) : -1;
}

static int64_t status_field(hio_kept_file *file, const char *label) {
    char text[8192];
    return read_proc(file, hio_thread_id(), "status", text, sizeof text) ? number_after(text, label)
                                                                         : -1;
}

static bool empty_own_table(void) {
    enum { CLOSE_RANGE = 436, UNSHARE = 2 }; /* as every processor has them since Linux 5.9 */
    if (syscall(CLOSE_RANGE, 0U, ~0U, UNSHARE) == 0)
        return true;
    if (unshare(CLONE_FILES) != 0)
        return false;
    RAW(close, 0); /* makes room in a full table */
    for (int64_t fd = status_field(&(hio_kept_file){0}, "FDSize:"); fd-- > 0;)
        RAW(close, (int)fd);
    return true;
}

void hio_set_thread_apart(void) {
    is_apart = empty_own_table();
    own_pid = getpid();
    /* On the program's core, a thread with the usual slice would run only once the program blocks,
     * and so see nothing but waiting. Linux heeds this from 6.12 on. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (RAW(sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime = 100 * 1000;
        RAW(sched_setattr, 0, &attributes, 0);
    }
}

int hio_thread_id(void) { return (int)syscall(SYS_gettid); }

int64_t hio_thread_cpu(int tid) {
    struct timespec used;
    clockid_t clock = (clockid_t)(~(unsigned)tid << 3 | 6); /* as pthread_getcpuclockid has it */
    return clock_gettime(clock, &used) == 0 ? (used.tv_sec * 1000000000LL) + used.tv_nsec : -1;
}

bool hio_thread_io(hio_kept_file *file, int tid, hio_io_counts *counts) {
    char text[256];
    if (!read_proc(file, tid, "io", text, sizeof text))
        return false;
    *counts = (hio_io_counts){
        (uint64_t)number_after(text, "rchar:"), (uint64_t)number_after(text, "wchar:"),
        (uint64_t)number_after(text, "syscr:"), (uint64_t)number_after(text, "syscw:")};
    return true;
}

bool hio_task_of(int tid, hio_task *task) {
    /* The fields of stat, as proc(5) numbers them. */
    enum { STATE = 3, FLAGS = 9, FAULTS = 10, TIMES = 14, RSS = 24, FORKED_WITHOUT_EXEC = 0x40 };
    char text[1024];
    read_once(tid, "stat", text, sizeof text);
    const char *name = strchr(text, '(');
    char *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 4)
        return false;
    *task = (hio_task){.state = at[2]};
    (void)snprintf(task->name, sizeof task->name, "%.*s", (int)(at - name - 1), name + 1);
    int64_t fields[RSS + 1] = {0};
    at += 3;
    for (int field = STATE + 1; field <= RSS; field++)
        fields[field] = strtoll(at, &at, 10);
    for (int field = TIMES; field < TIMES + 4; field++)
        task->cpu += fields[field] * (1000000000 / sysconf(_SC_CLK_TCK));
    task->is_forked = fields[FLAGS] & FORKED_WITHOUT_EXEC;
    task->faults = fields[FAULTS];
    task->resident = fields[RSS] * sysconf(_SC_PAGESIZE);
    return true;
}

static const char OWN_NAME[] = "hatchio-ticker";

void hio_mark_own_thread(void) { prctl(PR_SET_NAME, OWN_NAME); }

bool hio_is_own_thread(int tid) {
    hio_task task;
    return hio_task_of(tid, &task) && strcmp(task.name, OWN_NAME) == 0;
}

int64_t hio_thread_faults(int tid) {
    hio_task task;
    return hio_task_of(tid, &task) ? task.faults : -1;
}

int64_t hio_other_thread_cpu(int tid) {
    char text[128];
    return read_once(tid, "schedstat", text, sizeof text) ? strtoll(text, NULL, 10) : 0;
}

int64_t hio_peak_of_process(int pid) {
    char text[8192];
    return read_once(pid, "status", text, sizeof text) ? number_after(text, "VmHWM:") * 1024 : -1;
}

void hio_each_thread(int pid, void (*visit)(void *, int tid), void *argument) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) /* NOLINT(concurrency-mt-unsafe) */
        if (entry->d_name[0] != '.')
            visit(argument, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void hio_each_child(int tid, void (*visit)(void *, int pid), void *argument) {
    char text[4096];
    read_once(tid, "children", text, sizeof text);
    char *at = text;
    for (long pid; (pid = strtol(at, &at, 10)) > 0 && *at == ' ';)
        visit(argument, (int)pid);
}

/* The state of a thread that is blocked in this call, if its descriptor is a file's. */
static hio_thread_state state_in(long call) {
    switch (call) {
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_copy_file_range:
        return HIO_READING;
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_fallocate:
    case SYS_ftruncate:
        return HIO_WRITING;
    default:
        return HIO_WAITING;
    }
}

static bool is_file(int tid, unsigned long fd, char path[HIO_LONGEST_PATH]) {
    char link[64];
    (void)snprintf(link, sizeof link, "/proc/%d/fd/%lu", tid, fd);
    long len = RAW(readlinkat, AT_FDCWD, link, path, HIO_LONGEST_PATH - 1L);
    path[len > 0 ? len : 0] = '\0';
    bool is_device = strncmp(path, "/dev/", 5) == 0 && strncmp(path, "/dev/shm/", 9) != 0;
    return path[0] == '/' && !is_device;
}

hio_thread_state hio_thread_state_of(hio_kept_file *file, int tid, uintptr_t *futex,
                                     char path[HIO_LONGEST_PATH]) {
    char text[256];
    char *rest = text;
    *futex = 0;
    path[0] = '\0';
    long call = read_proc(file, tid, "syscall", text, sizeof text) ? strtol(text, &rest, 10) : -1;
    if (call < 0 || rest == text) /* in a page fault, or "running" */
        return HIO_RUNNING;
    unsigned long first = strtoul(rest, NULL, 16);
    *futex = call == SYS_futex ? first : 0;
    hio_thread_state state = state_in(call);
    if (state != HIO_WAITING && is_file(tid, first, path))
        return state;
    path[0] = '\0';
    return HIO_WAITING;
}

int64_t hio_resident_bytes(hio_kept_file *file) {
    char text[128];
    /* Through the calling thread, since the first one may have ended. */
    int tid = file->fd_plus_one ? 0 : hio_thread_id();
    if (!read_proc(file, tid, "statm", text, sizeof text))
        return -1;
    return number_after(text, " ") * sysconf(_SC_PAGESIZE);
}

/* getrusage is ten times cheaper, but its mark starts at that of the process before the exec. */
int64_t hio_peak_resident_bytes(hio_kept_file *file) {
    static _Thread_local bool is_own_mark;
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    int64_t mark = is_own_mark ? usage.ru_maxrss : status_field(file, "VmHWM:");
    is_own_mark = is_apart && mark >= usage.ru_maxrss;
    return mark * 1024;
}

bool hio_has_spare_core(void) {
    char text[128] = "";
    cpu_set_t cores;
    hio_kept_file file = {0};
    RAW(pread64, borrow(&file, "/proc/loadavg", O_RDONLY), text, sizeof text - 1, 0L);
    hio_kept_close(&file);
    const char *running = strchr(text, '/'); /* their number, with this thread, ends here */
    while (running && running > text && running[-1] != ' ')
        running--;
    return running && sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1 &&
           strtol(running, NULL, 10) <= CPU_COUNT(&cores);
}

bool hio_shared_memory(hio_sharing *sharing) {
    char text[2048];
    if (!read_once(hio_thread_id(), "smaps_rollup", text, sizeof text))
        return false;
    sharing->private_bytes =
        (number_after(text, "Private_Clean:") + number_after(text, "Private_Dirty:")) * 1024;
    sharing->shared_bytes =
        (number_after(text, "Shared_Clean:") + number_after(text, "Shared_Dirty:")) * 1024;
    return true;
}

#else

#include <mach/mach.h>

bool hio_peek(uintptr_t address, void *into, size_t len) {
    return (void)address, (void)into, (void)len, false;
}
void hio_set_thread_apart(void) {}
void hio_mark_own_thread(void) {}
bool hio_is_own_thread(int tid) { return (void)tid, false; }
bool hio_has_spare_core(void) { return false; }
int hio_thread_id(void) { return -1; }
int64_t hio_thread_cpu(int tid) { return (void)tid, -1; }
int64_t hio_thread_faults(int tid) { return (void)tid, -1; }
bool hio_task_of(int tid, hio_task *task) { return (void)tid, (void)task, false; }
int64_t hio_other_thread_cpu(int tid) { return (void)tid, 0; }
int64_t hio_peak_of_process(int pid) { return (void)pid, -1; }
void hio_each_thread(int pid, void (*visit)(void *, int tid), void *argument) {
    (void)pid, (void)visit, (void)argument;
}
void hio_each_child(int tid, void (*visit)(void *, int pid), void *argument) {
    (void)tid, (void)visit, (void)argument;
}
bool hio_shared_memory(hio_sharing *sharing) { return (void)sharing, false; }
bool hio_thread_io(hio_kept_file *file, int tid, hio_io_counts *counts) {
    return (void)file, (void)tid, (void)counts, false;
}
hio_thread_state hio_thread_state_of(hio_kept_file *file, int tid, uintptr_t *futex,
                                     char path[HIO_LONGEST_PATH]) {
    return (void)file, (void)tid, *futex = 0, path[0] = '\0', HIO_RUNNING;
}

static mach_task_basic_info_data_t task_memory(void) {
    mach_task_basic_info_data_t info = {0};
    mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
    task_info(mach_task_self(), MACH_TASK_BASIC_INFO, (task_info_t)&info, &count);
    return info;
}

int64_t hio_resident_bytes(hio_kept_file *file) {
    return (void)file, (int64_t)task_memory().resident_size;
}
int64_t hio_peak_resident_bytes(hio_kept_file *file) {
    return (void)file, (int64_t)task_memory().resident_size_max;
}

#endif
