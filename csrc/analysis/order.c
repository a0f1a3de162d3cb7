/* A counting sort by group, then a radix sort of each group that is not in order already. */
#include "analysis/kernels.h"

#include "core/bytes.h"
#include "core/pipeline.h"

enum { SMALL = 40, MOST_BITS = 11, BATCHES = 256 };

typedef struct __attribute__((packed)) {
    uint64_t key;
    int32_t row;
} item;

typedef struct {
    const char *key;
    bool real;
    int32_t *order;
    const size_t *ends; /* of each group in `order` */
    size_t groups;
    _Atomic bool out_of_memory;
} sorter;

/* An unsigned integer that sorts as the key does. */
static inline uint64_t key_of(const sorter *s, int32_t row) {
    uint64_t bits = hio_load64(s->key + ((size_t)row * 8));
    return s->real && bits >> 63 ? 0 - bits : bits ^ ((uint64_t)1 << 63);
}

static void insertion_sort(item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        item moving = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > moving.key; at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

/* Each level settles at least five bits of the keys, so it recurses 13 deep at most. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void radix_sort(item *items, item *spare, size_t count) {
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        low = items[i].key < low ? items[i].key : low;
        high = items[i].key > high ? items[i].key : high;
    }
    if (low >= high)
        return;
    int bits = 63 - __builtin_clzll(count);
    bits = bits < MOST_BITS + 2 ? bits : MOST_BITS;
    int shift = 64 - __builtin_clzll(high - low) - bits;
    shift = shift > 0 ? shift : 0;
    size_t buckets = (size_t)((high - low) >> shift) + 1;
    uint32_t next[1 << (MOST_BITS + 1)];
    memset(next, 0, buckets * sizeof *next);
    for (size_t i = 0; i < count; i++)
        next[(items[i].key - low) >> shift]++;
    for (uint32_t b = 0, total = 0; b < buckets; b++) {
        total += next[b];
        next[b] = total - next[b];
    }
    for (size_t i = 0; i < count; i++)
        spare[next[(items[i].key - low) >> shift]++] = items[i];
    for (size_t b = 0, first = 0; shift > 0 && b < buckets; first = next[b++]) {
        if (next[b] - first > SMALL)
            radix_sort(spare + first, items + first, next[b] - first);
        else
            insertion_sort(spare + first, next[b] - first);
    }
    memcpy(items, spare, count * sizeof *items);
}

static hio_status sort_group(const sorter *s, int32_t *rows, size_t count, hio_buffer *room) {
    size_t sorted = 1;
    while (sorted < count && key_of(s, rows[sorted - 1]) <= key_of(s, rows[sorted]))
        sorted++;
    if (sorted >= count)
        return HIO_OK;
    HIO_TRY(hio_buffer_reserve(room, 2 * count, sizeof(item)));
    item *items = HIO_ITEMS(*room, item);
    for (size_t i = 0; i < count; i++)
        items[i] = (item){key_of(s, rows[i]), rows[i]};
    if (count > SMALL)
        radix_sort(items, items + count, count);
    else
        insertion_sort(items, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = items[i].row;
    return HIO_OK;
}

static void sort_batch(void *context, size_t batch) {
    sorter *s = context;
    hio_buffer room = {0};
    for (size_t g = s->groups * batch / BATCHES; g < s->groups * (batch + 1) / BATCHES; g++) {
        size_t first = g > 0 ? s->ends[g - 1] : 0;
        if (sort_group(s, s->order + first, s->ends[g] - first, &room) != HIO_OK)
            s->out_of_memory = true;
    }
    hio_buffer_free(&room);
}

hio_status hio_order_rows(const int32_t *group, const void *key, bool real, size_t count,
                          int threads, hio_buffer *order) {
    int32_t last = -1;
    for (size_t i = 0; i < count; i++)
        last = group[i] > last ? group[i] : last;
    hio_buffer places = {0};
    size_t groups = (size_t)((int64_t)last + 1);
    if (count > INT32_MAX)
        return HIO_FORMAT;
    HIO_TRY(hio_buffer_reserve(order, count, sizeof(int32_t)));
    HIO_TRY(hio_buffer_zeros(&places, groups, sizeof(size_t)));
    size_t *next = HIO_ITEMS(places, size_t);
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        if (group[i] >= 0)
            next[group[i]]++;
    for (size_t g = 0; g < groups; g++) {
        total += next[g];
        next[g] = total - next[g];
    }
    sorter s = {key, real, HIO_ITEMS(*order, int32_t), next, groups, false};
    for (size_t i = 0; i < count; i++)
        if (group[i] >= 0)
            s.order[next[group[i]]++] = (int32_t)i;
    order->size = total * sizeof(int32_t);
    hio_parallel_for(BATCHES, total > 1 << 16 ? threads : 1, sort_batch, &s);
    hio_buffer_free(&places);
    return s.out_of_memory ? HIO_NOMEM : HIO_OK;
}
