/* The records of a log's Lustre module. */
#include "dxt/records.h"

#include <inttypes.h>

#include "core/bytes.h"
#include "darshan/lustre.h"

/* The 8-byte words of a record of version 1 and 2, and of a component of the latter. */
enum { V1_STRIPE_SIZE = 5, V1_STRIPE_COUNT, V1_WORDS };
enum { V2_COMPONENTS = 2, V2_OSTS, V2_WORDS };
enum { STRIPE_SIZE, STRIPE_COUNT, FLAGS = 3, EXTENT_START, EXTENT_END, MIRROR };
enum { WORD = 8, COMPONENT_SIZE = 72, STALE = 1, UNUSED = -1, LIKELY_INFLATION = 4 };

/* Where the parts of one record lie. */
typedef struct {
    const char *start;
    const char *components; /* NULL in version 1, which has one */
    size_t component_count;
    const char *osts;
    size_t ost_count;
} record;

static int64_t word(const hio_log_reader *r, const char *at, size_t index) {
    return (int64_t)hio_ordered64(at + (WORD * index), r->log->swap);
}

static int64_t of_component(const hio_log_reader *r, const record *in, size_t i, size_t index) {
    return word(r, in->components + (i * COMPONENT_SIZE), index);
}

/* The size of the record at `at`, or 0 if it does not fit. */
static size_t measure(const hio_log_reader *r, const char *at, size_t left, uint32_t version,
                      record *out) {
    size_t size = (size_t)WORD * (version == 1 ? V1_WORDS : V2_WORDS);
    if (left < size)
        return 0;
    *out = (record){.start = at,
                    .ost_count = (size_t)word(r, at, version == 1 ? V1_STRIPE_COUNT : V2_OSTS)};
    if (version > 1) {
        out->components = at + size;
        out->component_count = (size_t)word(r, at, V2_COMPONENTS);
        if (out->component_count > (left - size) / COMPONENT_SIZE)
            return 0;
        size += out->component_count * COMPONENT_SIZE;
    }
    out->osts = at + size;
    return out->ost_count > (left - size) / WORD ? 0 : size + (WORD * out->ost_count);
}

static hio_status add_component(hio_log_reader *r, const record *in, hio_dxt_component c,
                                size_t first_ost) {
    c.first_ost = (int64_t)HIO_COUNT(r->layout.ost_ids, int64_t);
    for (size_t k = 0; k < (size_t)c.stripe_count; k++) {
        int64_t ost = word(r, in->osts, first_ost + k);
        HIO_TRY(HIO_PUSH(&r->layout.ost_ids, ost));
    }
    return HIO_PUSH(&r->layout.components, c);
}

/* Lustre writes to one mirror and marks the others stale. So this is the first that has no stale
 * component, or else the first of all. A mirror's components lie together. */
static int64_t written_mirror(const hio_log_reader *r, const record *in, size_t used) {
    for (size_t i = 0; i < used;) {
        int64_t mirror = of_component(r, in, i, MIRROR);
        bool stale = false;
        for (; i < used && of_component(r, in, i, MIRROR) == mirror; i++)
            stale |= (of_component(r, in, i, FLAGS) & STALE) != 0;
        if (!stale)
            return mirror;
    }
    return used > 0 ? of_component(r, in, 0, MIRROR) : 0;
}

/* Fill the reader's `layout`. */
static hio_status decode(hio_log_reader *r, const record *in, bool *valid) {
    r->layout.components.size = r->layout.ost_ids.size = 0;
    if (!in->components) {
        hio_dxt_component only = {.extent_end = -1,
                                  .stripe_size = word(r, in->start, V1_STRIPE_SIZE),
                                  .stripe_count = (int64_t)in->ost_count};
        return only.stripe_size == UNUSED ? HIO_OK : add_component(r, in, only, 0);
    }
    size_t used = 0;
    while (used < in->component_count && of_component(r, in, used, STRIPE_SIZE) != UNUSED)
        used++;
    const int64_t mirror = written_mirror(r, in, used);
    size_t next_ost = 0;
    for (size_t i = 0; i < used; i++) {
        hio_dxt_component c = {.extent_start = of_component(r, in, i, EXTENT_START),
                               .extent_end = of_component(r, in, i, EXTENT_END),
                               .stripe_size = of_component(r, in, i, STRIPE_SIZE),
                               .stripe_count = of_component(r, in, i, STRIPE_COUNT)};
        *valid = (uint64_t)c.stripe_count <= in->ost_count - next_ost;
        if (!*valid)
            break;
        if (of_component(r, in, i, MIRROR) == mirror)
            HIO_TRY(add_component(r, in, c, next_ost));
        next_ost += (size_t)c.stripe_count;
    }
    return HIO_OK;
}

static hio_status take_layouts(hio_log_reader *r, const hio_buffer *bytes, uint32_t version,
                               bool *valid) {
    for (size_t at = 0; *valid && at < bytes->size;) {
        record in;
        size_t size = measure(r, bytes->data + at, bytes->size - at, version, &in);
        *valid = size > 0;
        if (!*valid)
            break;
        at += size;
        int32_t code = hio_darshan_find(&r->names, (uint64_t)word(r, in.start, 0));
        if ((size_t)code >= HIO_COUNT(r->files, int32_t) || HIO_ITEMS(r->files, int32_t)[code] < 0)
            continue;
        HIO_TRY(decode(r, &in, valid));
        if (*valid)
            HIO_TRY(hio_dxt_offer_layout(r->table, HIO_ITEMS(r->files, int32_t)[code], &r->layout));
    }
    return HIO_OK;
}

hio_status hio_log_read_layouts(hio_log_reader *reader, hio_section section, uint32_t version,
                                hio_error *err) {
    if (version < 1 || version > 2)
        return HIO_FAIL_AT_BYTE(err, section.offset,
                                "the %s has version %" PRIu32 "; this hatchio reads 1 to 2",
                                section.name, version);
    hio_buffer bytes = {0};
    bool valid = true;
    bool stale = false;
    hio_status status = hio_buffer_reserve(&bytes, (size_t)section.length, LIKELY_INFLATION);
    if (status == HIO_OK && version == 1)
        status =
            hio_darshan_read_old_lustre(reader->log, section, &reader->names, &bytes, &stale, err);
    else if (status == HIO_OK)
        status = hio_darshan_read_whole(reader->log, section, HIO_DARSHAN_MAX_TABLE, &bytes, err);
    if (stale)
        hio_note(&reader->table->notes, HIO_NOTE_LAYOUT,
                 "the LUSTRE module has stale bytes after its records, which were left out: some "
                 "files may lack their layout");
    if (status == HIO_OK)
        status = take_layouts(reader, &bytes, version, &valid);
    hio_buffer_free(&bytes);
    if (status == HIO_OK && !valid)
        return HIO_FAIL_AT_BYTE(err, section.offset, "a record of the %s has an impossible count",
                                section.name);
    return status;
}
