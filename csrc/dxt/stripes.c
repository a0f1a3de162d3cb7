#include "dxt/stripes.h"

enum { REPLACED = -1 }; /* in the place of a component's file */

/* Where the latest components of a file lie. */
typedef struct {
    size_t first;
    size_t count;
    size_t fullness; /* its components and known OSTs */
    int32_t job;
} placement;

bool hio_dxt_has_layout(const hio_dxt_table *table, int32_t file) {
    if ((size_t)file >= HIO_COUNT(table->layouts, placement))
        return false;
    const placement *known = HIO_ITEMS(table->layouts, placement) + file;
    return known->count > 0 && known->job == table->job;
}

static size_t fullness_of(const hio_dxt_striping *layout) {
    size_t fullness = HIO_COUNT(layout->components, hio_dxt_component);
    for (size_t i = 0; i < HIO_COUNT(layout->ost_ids, int64_t); i++)
        fullness += HIO_ITEMS(layout->ost_ids, int64_t)[i] >= 0;
    return fullness;
}

static hio_status add_components(hio_dxt_table *table, int32_t file,
                                 const hio_dxt_striping *layout) {
    int64_t covered = INT64_MIN;
    for (size_t i = 0; i < HIO_COUNT(layout->components, hio_dxt_component); i++) {
        hio_dxt_component c = HIO_ITEMS(layout->components, hio_dxt_component)[i];
        if (c.extent_start < covered) {
            hio_note(&table->notes, HIO_NOTE_MIRRORS,
                     "a file has several Lustre mirrors, and nothing says which one was written: "
                     "its OSTs are taken to be those of the first");
            break;
        }
        covered = c.extent_end < 0 ? INT64_MAX : c.extent_end;
        c.job = table->job;
        c.file = file;
        c.first_ost += (int64_t)HIO_COUNT(table->ost_ids, int64_t);
        HIO_TRY(HIO_PUSH(&table->components, c));
    }
    return hio_buffer_append(&table->ost_ids, layout->ost_ids.data, layout->ost_ids.size);
}

hio_status hio_dxt_offer_layout(hio_dxt_table *table, int32_t file,
                                const hio_dxt_striping *layout) {
    while (HIO_COUNT(table->layouts, placement) <= (size_t)file) {
        placement none = {0};
        HIO_TRY(HIO_PUSH(&table->layouts, none));
    }
    placement *known = HIO_ITEMS(table->layouts, placement) + file;
    size_t fullness = fullness_of(layout);
    if (hio_dxt_has_layout(table, file)) {
        if (fullness <= known->fullness)
            return HIO_OK;
        for (size_t i = known->first; i < known->first + known->count; i++)
            HIO_ITEMS(table->components, hio_dxt_component)[i].file = REPLACED;
    }
    size_t first = HIO_COUNT(table->components, hio_dxt_component);
    HIO_TRY(add_components(table, file, layout));
    size_t count = HIO_COUNT(table->components, hio_dxt_component) - first;
    *known = (placement){first, count, fullness, table->job};
    return HIO_OK;
}

void hio_dxt_finish_layouts(hio_dxt_table *table) {
    hio_dxt_component *components = HIO_ITEMS(table->components, hio_dxt_component);
    size_t kept = 0;
    for (size_t i = 0; i < HIO_COUNT(table->components, hio_dxt_component); i++)
        if (components[i].file != REPLACED)
            components[kept++] = components[i];
    table->components.size = kept * sizeof *components;
    table->layouts.size = 0;
}

void hio_dxt_striping_release(hio_dxt_striping *layout) {
    hio_buffer_free(&layout->components);
    hio_buffer_free(&layout->ost_ids);
}

typedef struct {
    const hio_striped_requests *in;
    hio_buffer *request;
    hio_buffer *ost;
    hio_buffer *bytes;
} splitter;

/* How many of a file's first `end` bytes the pattern puts on the OST at `position` in its list. */
static int64_t bytes_on(const hio_dxt_component *c, int64_t position, int64_t end) {
    int64_t stripes = end / c->stripe_size;
    int64_t open = stripes % c->stripe_count;
    int64_t full = (stripes / c->stripe_count) + (position < open);
    return (full * c->stripe_size) + (position == open ? end % c->stripe_size : 0);
}

/* Lustre counts stripes from the file's start. darshan-dxt-parser counts from the component's. */
static hio_status split(const splitter *s, int64_t row, const hio_dxt_component *c, int64_t from,
                        int64_t to) {
    if (c->stripe_size <= 0 || c->stripe_count <= 0 || c->extent_start < 0 || c->first_ost < 0 ||
        (uint64_t)c->first_ost + (uint64_t)c->stripe_count > s->in->ost_count)
        return HIO_OK;
    from = from > c->extent_start ? from : c->extent_start;
    to = c->extent_end >= 0 && c->extent_end < to ? c->extent_end : to;
    if (from >= to)
        return HIO_OK;
    int64_t first = from / c->stripe_size;
    int64_t last = (to - 1) / c->stripe_size;
    for (int64_t k = 0; k <= last - first && k < c->stripe_count; k++) {
        int64_t position = (first + k) % c->stripe_count;
        int64_t ost = s->in->ost_ids[c->first_ost + position];
        if (ost < 0)
            continue;
        int64_t bytes =
            first == last ? to - from : bytes_on(c, position, to) - bytes_on(c, position, from);
        HIO_TRY(HIO_PUSH(s->request, row));
        HIO_TRY(HIO_PUSH(s->ost, ost));
        HIO_TRY(HIO_PUSH(s->bytes, bytes));
    }
    return HIO_OK;
}

/* Whether there is a component `i`, and it is of the same layout as `first`. */
static bool belongs(const hio_striped_requests *in, size_t i, size_t first) {
    return i < in->component_count && in->components[i].job == in->components[first].job &&
           in->components[i].file == in->components[first].file;
}

static bool ends_by(const hio_striped_requests *in, size_t i, size_t first, int64_t offset) {
    return belongs(in, i, first) && in->components[i].extent_end >= 0 &&
           in->components[i].extent_end <= offset;
}

/* Pass over the components that end before an offset, in steps that double and then halve. */
static size_t component_at(const hio_striped_requests *in, size_t first, int64_t offset) {
    size_t at = first;
    size_t step = 1;
    for (; ends_by(in, at + step - 1, first, offset); step *= 2)
        at += step;
    for (step /= 2; step > 0; step /= 2)
        if (ends_by(in, at + step - 1, first, offset))
            at += step;
    return at;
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
        for (size_t i = component_at(in, first, in->offset[row]);
             belongs(in, i, first) && in->components[i].extent_start < end; i++)
            HIO_TRY(split(&s, (int64_t)row, &in->components[i], in->offset[row], end));
    }
    return HIO_OK;
}
