/* The entries into one region object that have not been left. It may be entered again before it is
 * left: by recursion, by a thread, or by any number of tasks, which leave in any order. */
#ifndef HIO_PYTHON_RECORDER_ENTRIES_H
#define HIO_PYTHON_RECORDER_ENTRIES_H

#include "python/recorder/session.h"

typedef struct hio_py_entry {
    hio_py_stay stay;
    const PyThreadState *thread;
    const void *context;
    uint64_t order;
    struct hio_py_entry *older; /* in its bucket */
} hio_py_entry;

/* Empty when all zero, but for `first`. The rest is a hash table by thread and context. */
typedef struct {
    size_t count;
    bool has_first;
    uint64_t made;
    size_t bucket_count;
    hio_py_entry **buckets;
    hio_py_entry first; /* made when there was no other */
} hio_py_entries;

bool hio_py_entries_add_another(hio_py_entries *entries, hio_py_stay stay,
                                const PyThreadState *thread);
hio_py_stay hio_py_entries_take_among(hio_py_entries *entries, const PyThreadState *thread);
void hio_py_entries_free(hio_py_entries *entries);

static inline void hio_py_entries_init(hio_py_entries *entries) {
    memset(entries, 0, offsetof(hio_py_entries, first));
}

/* False if memory ran out. */
static inline bool hio_py_entries_add(hio_py_entries *entries, hio_py_stay stay,
                                      const PyThreadState *thread) {
    if (entries->count > 0)
        return hio_py_entries_add_another(entries, stay, thread);
    entries->first = (hio_py_entry){.stay = stay, .thread = thread, .context = thread->context};
    entries->has_first = true;
    entries->count = 1;
    return true;
}

/* Remove the latest entry by this task, else by this thread, else of all. */
static inline hio_py_stay hio_py_entries_take(hio_py_entries *entries) {
    if (entries->count > 1 || !entries->has_first)
        return hio_py_entries_take_among(entries, PyThreadState_Get());
    entries->has_first = false;
    entries->count = 0;
    return entries->first.stay;
}

#endif
