#include "recorder/threads.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MOST_THREADS = 1 << 14,
    ATTEMPTS = 6,                   /* at copying a stack that keeps changing */
    STRANGERS_EVERY = 16,           /* ticks */
    LEAST_UNSEEN_CPU = 1000 * 1000, /* nanoseconds */
    TELLING_GROWTH = 256,           /* the KiB for which it is worth asking who took them */
};

typedef struct {
    int tid;
    bool is_new, leaves;
    hio_usage last;
    char name[HIO_LONGEST_THREAD_NAME];
} message;

typedef struct {
    int tid;
    char name[HIO_LONGEST_THREAD_NAME];
    uint32_t number;   /* of its definition, once it has a sample */
    uintptr_t address; /* of the interpreter's record, or 0 */
    uint64_t id;
    hio_kept_file io_file, state_file;
    bool has_left;
    bool is_new;     /* `before` waits for its first sample */
    bool is_running; /* at the last tick */
    uint32_t site;   /* of the sample that is open, or 0 */
    uint32_t next_site;
    hio_usage before, now;
    hio_usage inherited; /* from other threads, for the open sample */
    int64_t faults;
} followed;

static void post(hio_threads *threads, const message *sent) {
    pthread_mutex_lock(&threads->lock);
    if (HIO_COUNT(threads->messages, message) < MOST_THREADS)
        (void)HIO_PUSH(&threads->messages, *sent);
    pthread_mutex_unlock(&threads->lock);
}

void hio_threads_name(hio_threads *threads, int tid, const char *name, bool is_new) {
    message sent = {.tid = tid, .is_new = is_new};
    (void)snprintf(sent.name, sizeof sent.name, "%s", name);
    post(threads, &sent);
}

void hio_threads_leave(hio_threads *threads) {
    message sent = {.tid = hio_thread_id(), .leaves = true};
    sent.last.cpu = hio_thread_cpu(sent.tid);
    hio_thread_io(&(hio_kept_file){0}, sent.tid, &sent.last.io);
    post(threads, &sent);
}

#define EACH(thread, threads)                                                                      \
    for (followed * (thread) = HIO_ITEMS((threads)->followed, followed);                           \
         (thread) && (char *)(thread) < (threads)->followed.data + (threads)->followed.size;       \
         (thread)++)

static followed *find(hio_threads *threads, int tid) {
    EACH(thread, threads) {
        if (thread->tid == tid)
            return thread;
    }
    return NULL;
}

/* NULL if there is no room for another. */
static followed *follow(hio_threads *threads, int tid) {
    followed *known = find(threads, tid);
    if (known)
        return known;
    followed fresh = {.tid = tid, .now.cpu = -1};
    size_t count = HIO_COUNT(threads->followed, followed);
    if (count == MOST_THREADS || HIO_PUSH(&threads->followed, fresh) != HIO_OK)
        return NULL;
    return HIO_ITEMS(threads->followed, followed) + count;
}

static void receive(hio_threads *threads) {
    pthread_mutex_lock(&threads->lock);
    hio_buffer received = threads->messages;
    threads->messages = threads->received;
    pthread_mutex_unlock(&threads->lock);
    for (size_t i = 0; i < HIO_COUNT(received, message); i++) {
        const message *got = HIO_ITEMS(received, message) + i;
        followed *thread = follow(threads, got->tid);
        if (thread && got->leaves) {
            thread->has_left = true;
            thread->now = got->last;
        } else if (thread) {
            thread->is_new |= got->is_new;
            memcpy(thread->name, got->name, sizeof thread->name);
        }
    }
    received.size = 0;
    threads->received = received;
}

/* Walk the interpreter's list, if it may have a thread that is not followed. */
static void find_new(hio_threads *threads) {
    const hio_interpreter *python = threads->catalog.python;
    uintptr_t first = python->first_thread();
    if (first == threads->first && !threads->must_walk)
        return;
    hio_python_thread each = {0};
    bool is_read = python->read_thread(first, &each);
    threads->first = first;
    threads->must_walk = false;
    /* The ids fall along the list, so a torn one cannot lead in a circle. */
    for (uint64_t above = UINT64_MAX; is_read && each.id < above;) {
        followed *thread = each.frame ? follow(threads, each.tid) : NULL;
        if (thread) {
            thread->address = each.address;
            thread->id = each.id;
        }
        threads->must_walk |= !thread;
        if (!each.next)
            return;
        above = each.id;
        is_read = python->read_thread(each.next, &each);
    }
    threads->must_walk = true;
}

/* False if the thread is in none of the program's code. A torn stack is seen as stack 0. */
static bool see(hio_threads *threads, followed *thread, hio_seen *seen) {
    const hio_interpreter *python = threads->catalog.python;
    hio_python_thread record;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!thread->address || !python->read_thread(thread->address, &record) ||
            record.id != thread->id) {
            threads->must_walk |= thread->address != 0;
            thread->address = 0;
            return false;
        }
        if (python->read_frames(record.frame, &threads->frames) &&
            hio_catalog_stack(&threads->catalog, &threads->frames, seen))
            return seen->stack != 0;
    }
    *seen = (hio_seen){0};
    return true;
}

static uint32_t site_of(hio_threads *threads, followed *thread, bool was_busy) {
    const hio_interpreter *python = threads->catalog.python;
    char path[HIO_LONGEST_PATH];
    uintptr_t futex = 0;
    hio_seen seen;
    hio_thread_state state = HIO_RUNNING;
    path[0] = '\0';
    thread->is_running = true; /* so that one without a site is looked at again */
    if (!see(threads, thread, &seen))
        return 0;
    if (!was_busy)
        state = hio_thread_state_of(&thread->state_file, thread->tid, &futex, path);
    if (futex >= python->runtime_from && futex < python->runtime_to)
        state = HIO_AWAITING_GIL;
    thread->is_running = state == HIO_RUNNING;
    return hio_catalog_site(&threads->catalog, seen, state, path);
}

/* A thread whose CPU clock stood still is where it was, which spares all other work. */
static void look_at(hio_threads *threads, followed *thread, int64_t elapsed) {
    thread->next_site = 0;
    if (thread->has_left)
        return;
    int64_t cpu = hio_thread_cpu(thread->tid);
    int64_t used = cpu - thread->now.cpu;
    bool is_first = thread->now.cpu < 0;
    thread->has_left = cpu < 0;
    if (thread->has_left)
        return;
    thread->now.cpu = cpu;
    if (used == 0 && !thread->is_running) {
        thread->next_site = thread->site;
        return;
    }
    thread->next_site = site_of(threads, thread, !is_first && used > elapsed / 10 * 9);
    hio_thread_io(&thread->io_file, thread->tid, &thread->now.io);
}

/* The threads of a program in another process. A new one's first sample has all it did so far. */
static void look_at_program(hio_threads *threads) {
    EACH(thread, threads) { thread->has_left = true; }
    for (size_t i = 0; i < HIO_COUNT(threads->program.threads, hio_program_thread); i++) {
        const hio_program_thread *found =
            HIO_ITEMS(threads->program.threads, hio_program_thread) + i;
        hio_task task;
        followed *thread = hio_task_of(found->tid, &task) ? follow(threads, found->tid) : NULL;
        if (!thread)
            continue;
        char path[HIO_LONGEST_PATH];
        uintptr_t futex;
        path[0] = '\0';
        hio_thread_state state = HIO_RUNNING;
        if (task.state != 'R')
            state = hio_thread_state_of(&thread->state_file, thread->tid, &futex, path);
        if (state == HIO_RUNNING && task.state != 'R' && task.state != 'D')
            state = HIO_WAITING;
        hio_seen seen = hio_catalog_root(&threads->catalog, found->program, "(program)");
        thread->next_site = hio_catalog_site(&threads->catalog, seen, state, path);
        thread->site = thread->site ? thread->site : thread->next_site;
        thread->has_left = false;
        int64_t cpu = hio_other_thread_cpu(thread->tid);
        thread->now.cpu = cpu > thread->now.cpu ? cpu : thread->now.cpu;
        hio_thread_io(&thread->io_file, thread->tid, &thread->now.io);
    }
}

static int64_t cpu_used(const followed *thread) { return thread->now.cpu - thread->before.cpu; }

/* Who changed the process's memory: of those that ran, the one with most new page faults. */
static const followed *grower(hio_threads *threads, int64_t growth) {
    const followed *busiest = NULL;
    int running = 0;
    EACH(thread, threads) {
        running += thread->site && cpu_used(thread) > 0;
        if (thread->site && (!busiest || cpu_used(thread) > cpu_used(busiest)))
            busiest = thread;
    }
    if (running < 2 || growth < TELLING_GROWTH)
        return busiest;
    int64_t most = 0;
    EACH(thread, threads) {
        int64_t faults = thread->site && cpu_used(thread) > 0 ? hio_thread_faults(thread->tid) : -1;
        if (faults - thread->faults > most) {
            most = faults - thread->faults;
            busiest = thread;
        }
        thread->faults = faults < 0 ? thread->faults : faults;
    }
    return busiest;
}

/* What a program's threads and children did just before they ended is only in its totals. It goes
 * to a thread that has just ended, or else to the first. */
static void add_unseen_of_program(hio_threads *threads) {
    const hio_usage total = {threads->program.cpu, threads->program.io};
    followed *heir = NULL;
    EACH(thread, threads) {
        hio_add_rise(&threads->counted, &thread->before, &thread->now);
        heir = !heir || thread->has_left ? thread : heir;
    }
    const hio_usage counted = threads->counted;
    if (heir) {
        hio_add_rise(&heir->inherited, &counted, &total);
        hio_add_rise(&threads->counted, &counted, &total);
    }
}

static void write_sample(hio_threads *threads, followed *thread, int64_t growth, hio_buffer *to) {
    hio_usage used = thread->inherited;
    hio_add_rise(&used, &thread->before, &thread->now);
    uint64_t io[] = {used.io.bytes_read, used.io.bytes_written, used.io.reads, used.io.writes};
    if (!thread->number)
        thread->number =
            hio_catalog_thread(&threads->catalog, ++threads->serials, thread->tid, thread->name);
    bool has_io = io[0] || io[1] || io[2] || io[3];
    uint64_t flags = (has_io ? HIO_HAS_IO : 0U) | (growth ? HIO_HAS_GROWTH : 0U);
    char bytes[8 * HIO_LONGEST_VARINT];
    size_t len = hio_put_varint(bytes, (uint64_t)thread->number << HIO_SAMPLE_FLAG_BITS | flags);
    len += hio_put_varint(bytes + len, thread->site);
    /* Rounding each reading, and not each difference, keeps the sum exact. */
    len += hio_put_varint(bytes + len,
                          hio_rise((uint64_t)thread->before.cpu / 1000,
                                   (uint64_t)(thread->now.cpu + thread->inherited.cpu) / 1000));
    for (size_t i = 0; has_io && i < 4; i++)
        len += hio_put_varint(bytes + len, io[i]);
    if (growth)
        len += hio_put_varint(bytes + len, (uint64_t)(growth > 0 ? 2 * growth : (-2 * growth) - 1));
    threads->catalog.is_out_of_memory |= hio_buffer_append(to, bytes, len) != HIO_OK;
}

static void close_files(followed *thread) {
    hio_kept_close(&thread->io_file);
    hio_kept_close(&thread->state_file);
}

/* A thread that was never sampled still has what it used. */
static void let_go(hio_threads *threads, followed *thread) {
    hio_add_rise(&threads->unseen, &thread->before, &thread->now);
    if (!threads->program.pid)
        hio_strangers_ignore(&threads->strangers, thread->tid);
    close_files(thread);
}

uint32_t hio_threads_tick(hio_threads *threads, int64_t elapsed, int64_t *growth,
                          hio_buffer *samples) {
    hio_catalog_trim(&threads->catalog);
    if (threads->program.pid) {
        look_at_program(threads);
        add_unseen_of_program(threads);
    } else {
        find_new(threads);
        receive(threads);
        EACH(thread, threads) { look_at(threads, thread, elapsed); }
        receive(threads); /* from those that ended just now */
    }
    const followed *grown = *growth ? grower(threads, *growth) : NULL;
    uint32_t count = 0;
    size_t kept = 0;
    EACH(thread, threads) {
        if (thread->site) {
            write_sample(threads, thread, thread == grown ? *growth : 0, samples);
            thread->is_new = false;
            count++;
        }
        if (!thread->is_new)
            thread->before = thread->now;
        thread->inherited = (hio_usage){0};
        thread->site = thread->next_site;
        threads->must_walk |= thread->has_left; /* a new one may have its address */
        if (thread->has_left)
            let_go(threads, thread);
        else
            memmove(HIO_ITEMS(threads->followed, followed) + kept++, thread, sizeof *thread);
    }
    threads->followed.size = kept * sizeof(followed);
    *growth = grown ? 0 : *growth;
    return count;
}

static void list_if_strange(void *argument, int tid) {
    hio_threads *threads = argument;
    if (!find(threads, tid))
        hio_strangers_list(&threads->strangers, tid);
}

bool hio_threads_unsampled(hio_threads *threads, bool is_last, hio_buffer *samples) {
    static const char NAME[] = "(unsampled)";
    hio_catalog *catalog = &threads->catalog;
    hio_usage *unseen = &threads->unseen;
    if (threads->program.pid)
        return false;
    if (threads->ticks++ % STRANGERS_EVERY == 0 || is_last) {
        hio_each_thread(getpid(), list_if_strange, threads);
        hio_strangers_count(&threads->strangers, is_last, unseen);
    }
    EACH(thread, threads) {
        if (is_last)
            hio_add_rise(unseen, &thread->before, &thread->now);
    }
    if (!unseen->io.bytes_read && !unseen->io.bytes_written && unseen->cpu < LEAST_UNSEEN_CPU)
        return false;
    followed all = {.number = threads->unseen_thread, .now = *unseen};
    memcpy(all.name, NAME, sizeof NAME);
    all.site = hio_catalog_site(catalog, hio_catalog_root(catalog, NAME, ""), HIO_RUNNING, "");
    write_sample(threads, &all, 0, samples);
    threads->unseen_thread = all.number;
    *unseen = (hio_usage){0};
    return true;
}

void hio_threads_close_files(hio_threads *threads) {
    EACH(thread, threads) { close_files(thread); }
    hio_kept_close(&threads->program.io_file);
}

void hio_threads_free(hio_threads *threads) {
    hio_catalog_free(&threads->catalog);
    hio_program_free(&threads->program);
    hio_buffer_free(&threads->strangers.known);
    hio_buffer_free(&threads->messages);
    hio_buffer_free(&threads->received);
    hio_buffer_free(&threads->followed);
    hio_buffer_free(&threads->frames);
}
