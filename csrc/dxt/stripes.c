#include "dxt/stripes.h"

typedef struct {
    const hio_striped_requests *in;
    hio_buffer *request;
    hio_buffer *ost;
    hio_buffer *bytes;
} splitter;

/* How many of a component's first `end` bytes lie on the OST at `position` in its list. */
static int64_t bytes_on(const hio_dxt_component *c, int64_t position, int64_t end) {
    int64_t stripes = end / c->stripe_size;
    int64_t open = stripes % c->stripe_count;
    int64_t full = (stripes / c->stripe_count) + (position < open);
    return (full * c->stripe_size) + (position == open ? end % c->stripe_size : 0);
}

/* Stripes are counted from the component's start, as darshan-dxt-parser counts them. */
static hio_status split(const splitter *s, int64_t row, const hio_dxt_component *c, int64_t from,
                        int64_t to) {
    if (c->stripe_size <= 0 || c->stripe_count <= 0 || c->extent_start < 0 || c->first_ost < 0 ||
        (uint64_t)c->first_ost + (uint64_t)c->stripe_count > s->in->ost_count)
        return HIO_OK;
    from = from > c->extent_start ? from : c->extent_start;
    to = c->extent_end >= 0 && c->extent_end < to ? c->extent_end : to;
    if (from >= to)
        return HIO_OK;
    from -= c->extent_start;
    to -= c->extent_start;
    int64_t first = from / c->stripe_size;
    int64_t last = (to - 1) / c->stripe_size;
    for (int64_t k = 0; k <= last - first && k < c->stripe_count; k++) {
        int64_t position = (first + k) % c->stripe_count;
        int64_t bytes =
            first == last ? to - from : bytes_on(c, position, to) - bytes_on(c, position, from);
        HIO_TRY(HIO_PUSH(s->request, row));
        HIO_TRY(HIO_PUSH(s->ost, s->in->ost_ids[c->first_ost + position]));
        HIO_TRY(HIO_PUSH(s->bytes, bytes));
    }
    return HIO_OK;
}

hio_status hio_split_by_ost(const hio_striped_requests *in, hio_buffer *request, hio_buffer *ost,
                            hio_buffer *bytes) {
    splitter s = {in, request, ost, bytes};
    for (size_t row = 0; row < in->count; row++) {
        int64_t end = 0;
        if (in->layout[row] < 0 || in->offset[row] < 0 || in->length[row] <= 0 ||
            __builtin_add_overflow(in->offset[row], in->length[row], &end))
            continue;
        const size_t first = (size_t)in->layout[row];
        for (size_t i = first;
             i < in->component_count && in->components[i].file == in->components[first].file; i++)
            HIO_TRY(split(&s, (int64_t)row, &in->components[i], in->offset[row], end));
    }
    return HIO_OK;
}
