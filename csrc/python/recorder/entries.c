#include "python/recorder/entries.h"

static hio_py_entry **bucket_of(const hio_py_entries *entries, const void *thread,
                                const void *context) {
    uint64_t hash = ((uintptr_t)thread + (uintptr_t)context) * 0x9e3779b97f4a7c15U;
    return entries->buckets + ((hash >> 32) & (entries->bucket_count - 1));
}

static void push(hio_py_entry **chain, hio_py_entry *entry) {
    entry->older = *chain;
    *chain = entry;
}

static hio_py_entry *pop(hio_py_entry **chain) {
    hio_py_entry *entry = *chain;
    *chain = entry->older;
    return entry;
}

static bool grow(hio_py_entries *entries) {
    hio_py_entry **old = entries->buckets;
    size_t old_count = entries->bucket_count;
    size_t count = old_count ? 2 * old_count : 8;
    hio_py_entry **buckets = (hio_py_entry **)PyMem_Calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    entries->buckets = buckets;
    entries->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        hio_py_entry *reversed = NULL; /* so that the latest comes first again */
        while (old[i])
            push(&reversed, pop(old + i));
        while (reversed) {
            hio_py_entry *entry = pop(&reversed);
            push(bucket_of(entries, entry->thread, entry->context), entry);
        }
    }
    PyMem_Free((void *)old);
    return true;
}

bool hio_py_entries_add_another(hio_py_entries *entries, hio_py_stay stay,
                                const PyThreadState *thread) {
    if (entries->count > entries->bucket_count && !grow(entries))
        return false;
    hio_py_entry *entry = PyMem_Malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (hio_py_entry){
        .stay = stay, .thread = thread, .context = thread->context, .order = ++entries->made};
    push(bucket_of(entries, thread, thread->context), entry);
    entries->count++;
    return true;
}

static bool is_of_task(const hio_py_entry *entry, const PyThreadState *thread) {
    return entry->thread == thread && entry->context == thread->context;
}

static bool suits_better(const hio_py_entry *one, const hio_py_entry *other,
                         const PyThreadState *thread) {
    if ((one->thread == thread) != (other->thread == thread))
        return one->thread == thread;
    return one->order > other->order;
}

/* The link to the entry to take, or NULL for `first`. */
static hio_py_entry **find(hio_py_entries *entries, const PyThreadState *thread) {
    for (hio_py_entry **link = bucket_of(entries, thread, thread->context); *link;
         link = &(*link)->older)
        if (is_of_task(*link, thread))
            return link;
    const hio_py_entry *best = entries->has_first ? &entries->first : NULL;
    if (best && is_of_task(best, thread))
        return NULL;
    hio_py_entry **link_to_best = NULL;
    for (size_t i = 0; i < entries->bucket_count; i++)
        for (hio_py_entry **link = entries->buckets + i; *link; link = &(*link)->older)
            if (!best || suits_better(*link, best, thread)) {
                best = *link;
                link_to_best = link;
            }
    return link_to_best;
}

hio_py_stay hio_py_entries_take_among(hio_py_entries *entries, const PyThreadState *thread) {
    if (entries->count == 0)
        return (hio_py_stay){0};
    hio_py_entry **link = find(entries, thread);
    entries->count--;
    if (!link) {
        entries->has_first = false;
        return entries->first.stay;
    }
    hio_py_entry *entry = pop(link);
    hio_py_stay stay = entry->stay;
    PyMem_Free(entry);
    return stay;
}

void hio_py_entries_free(hio_py_entries *entries) {
    for (size_t i = 0; i < entries->bucket_count; i++)
        while (entries->buckets[i])
            PyMem_Free(pop(entries->buckets + i));
    PyMem_Free((void *)entries->buckets);
}
