/* A radix sort from the first byte on, which steps over what a range of strings has in common. */
#include "table/labels.h"

enum { FEW = 12, DIGITS = 257 };

typedef struct {
    const unsigned char *text;
    uint32_t length;
    uint32_t number;
} label;

/* Labels whose first `depth` bytes are equal, and which are still to be sorted. */
typedef struct {
    size_t first;
    size_t count;
    size_t depth;
} range;

/* 0 once the label has ended, so that it comes before those that go on. */
static size_t digit(const label *l, size_t depth) {
    return depth < l->length ? (size_t)l->text[depth] + 1 : 0;
}

static size_t first_difference(const label *a, const label *b, size_t depth, size_t limit) {
    limit = a->length < limit ? a->length : limit;
    limit = b->length < limit ? b->length : limit;
    while (depth < limit && a->text[depth] == b->text[depth])
        depth++;
    return depth;
}

static bool precedes(const label *a, const label *b, size_t depth) {
    depth = first_difference(a, b, depth, SIZE_MAX);
    return digit(a, depth) < digit(b, depth);
}

static void sort_few(label *labels, size_t count, size_t depth) {
    for (size_t i = 1; i < count; i++) {
        label moved = labels[i];
        size_t at = i;
        for (; at > 0 && precedes(&moved, &labels[at - 1], depth); at--)
            labels[at] = labels[at - 1];
        labels[at] = moved;
    }
}

/* In strides across all labels, so that none is read far beyond what all of them share. */
static size_t shared_depth(const label *labels, size_t count, size_t depth) {
    enum { STRIDE = 32 };
    for (;;) {
        size_t limit = depth + STRIDE;
        for (size_t i = 1; i < count && limit > depth; i++)
            limit = first_difference(&labels[0], &labels[i], depth, limit);
        if (limit < depth + STRIDE)
            return limit;
        depth = limit;
    }
}

/* Deal a range out by one byte. Parts that are still long go to `pending`. */
static hio_status deal(label *all, label *spare, range r, hio_buffer *pending) {
    label *labels = all + r.first;
    size_t depth = shared_depth(labels, r.count, r.depth);
    uint32_t ends[DIGITS] = {0};
    size_t low = DIGITS;
    size_t high = 0;
    for (size_t i = 0; i < r.count; i++) {
        size_t d = digit(&labels[i], depth);
        ends[d]++;
        low = d < low ? d : low;
        high = d > high ? d : high;
    }
    uint32_t before = 0;
    for (size_t d = low; d <= high; d++) {
        uint32_t size = ends[d];
        ends[d] = before;
        before += size;
    }
    for (size_t i = 0; i < r.count; i++)
        spare[ends[digit(&labels[i], depth)]++] = labels[i];
    memcpy(labels, spare, r.count * sizeof *labels);
    for (size_t d = low > 0 ? low : 1; d <= high; d++) {
        range part = {r.first + ends[d - 1], ends[d] - ends[d - 1], depth + 1};
        if (part.count > FEW)
            HIO_TRY(HIO_PUSH(pending, part));
        else
            sort_few(all + part.first, part.count, part.depth);
    }
    return HIO_OK;
}

/* False if there is no such string, or its ends do not fit the bytes. */
static bool label_at(const hio_packed *in, size_t i, label *found) {
    if (i >= in->count || in->skip > INT32_MAX)
        return false;
    const uint64_t before = i > 0 ? (uint64_t)in->ends[i - 1] : 0;
    const uint64_t end = (uint64_t)in->ends[i];
    if (end > in->size || before > end || end - before < in->skip || end - before > UINT32_MAX)
        return false;
    *found = (label){(const unsigned char *)in->bytes + before + in->skip,
                     (uint32_t)(end - before - in->skip), (uint32_t)i};
    return true;
}

static hio_status sort(const hio_packed *in, label *labels, hio_buffer *pending, int64_t *order) {
    for (size_t i = 0; i < in->count; i++)
        if (!label_at(in, i, &labels[i]))
            return HIO_FORMAT;
    range all = {0, in->count, 0};
    HIO_TRY(HIO_PUSH(pending, all));
    while (pending->size > 0) {
        pending->size -= sizeof(range);
        range next = HIO_ITEMS(*pending, range)[HIO_COUNT(*pending, range)];
        if (next.count > 1)
            HIO_TRY(deal(labels, labels + in->count, next, pending));
    }
    for (size_t i = 0; i < in->count; i++)
        order[i] = labels[i].number;
    return HIO_OK;
}

hio_status hio_sort_labels(const hio_packed *labels, int64_t *order) {
    hio_buffer scratch = {0};
    hio_buffer pending = {0};
    if (labels->count > UINT32_MAX)
        return HIO_FORMAT;
    HIO_TRY(hio_buffer_resize(&scratch, 2 * labels->count, sizeof(label)));
    hio_status status = sort(labels, HIO_ITEMS(scratch, label), &pending, order);
    hio_buffer_free(&scratch);
    hio_buffer_free(&pending);
    return status;
}

hio_status hio_take_labels(const hio_packed *labels, const int64_t *numbers, size_t count,
                           hio_buffer *bytes, int64_t *ends) {
    if (count == labels->count)
        HIO_TRY(hio_buffer_reserve(bytes, labels->size, 1));
    for (size_t i = 0; i < count; i++) {
        label taken;
        if (!label_at(labels, (size_t)numbers[i], &taken))
            return HIO_FORMAT;
        HIO_TRY(hio_buffer_append(bytes, taken.text, taken.length));
        ends[i] = (int64_t)bytes->size;
    }
    return HIO_OK;
}
