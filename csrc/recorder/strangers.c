#include "recorder/strangers.h"

enum { MOST_STRANGERS = 1 << 12 };

typedef struct {
    int tid;
    bool is_listed, was_listed, is_ignored;
    hio_usage counted;
} stranger;

/* NULL if there is no room for another. */
static stranger *find(hio_strangers *s, int tid) {
    size_t count = HIO_COUNT(s->known, stranger);
    for (size_t i = 0; i < count; i++)
        if (HIO_ITEMS(s->known, stranger)[i].tid == tid)
            return HIO_ITEMS(s->known, stranger) + i;
    stranger fresh = {.tid = tid};
    if (count == MOST_STRANGERS || HIO_PUSH(&s->known, fresh) != HIO_OK)
        return NULL;
    return HIO_ITEMS(s->known, stranger) + count;
}

void hio_strangers_list(hio_strangers *strangers, int tid) {
    stranger *found = find(strangers, tid);
    if (found)
        found->is_listed = true;
}

static void count(stranger *each, hio_usage *sum) {
    hio_usage now = {hio_thread_cpu(each->tid), each->counted.io};
    if (each->is_ignored || now.cpu <= each->counted.cpu)
        return;
    each->is_ignored = hio_is_own_thread(each->tid);
    hio_kept_file file = {0};
    if (!each->is_ignored && hio_thread_io(&file, each->tid, &now.io))
        hio_add_rise(sum, &each->counted, &now);
    hio_kept_close(&file);
    each->counted = now;
}

void hio_strangers_count(hio_strangers *strangers, bool is_last, hio_usage *sum) {
    hio_strangers *s = strangers;
    size_t kept = 0;
    for (size_t i = 0; i < HIO_COUNT(s->known, stranger); i++) {
        stranger each = HIO_ITEMS(s->known, stranger)[i];
        if (!each.is_listed)
            continue;
        /* At first sight, it may be a thread of Python's that has yet to say so. */
        if (!s->has_counted)
            count(&each, &(hio_usage){0});
        else if (each.was_listed || is_last)
            count(&each, sum);
        each.was_listed = true;
        each.is_listed = false;
        HIO_ITEMS(s->known, stranger)[kept++] = each;
    }
    s->known.size = kept * sizeof(stranger);
    s->has_counted = true;
}

void hio_strangers_ignore(hio_strangers *strangers, int tid) {
    stranger *found = find(strangers, tid);
    if (found)
        found->is_ignored = true;
}
