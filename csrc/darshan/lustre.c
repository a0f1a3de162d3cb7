#include "darshan/lustre.h"

#include "core/bytes.h"

/* Where a record has these fields, and its size without the OSTs. */
enum { RANK = 8, STRIPE_COUNT = 48, HEAD = 56, OST = 8 };

typedef struct {
    const hio_darshan_log *log;
    const hio_darshan_names *names;
    hio_buffer bytes;
    size_t kept; /* the bytes before the current stream */
} salvage;

/* Where the records that start at `at` end. With `names`, each must be of a file among them. */
static size_t end_of_records(const hio_darshan_log *log, const hio_darshan_names *names,
                             const hio_buffer *bytes, size_t at) {
    while (bytes->size - at >= HEAD) {
        const char *record = bytes->data + at;
        const int64_t rank = (int64_t)hio_ordered64(record + RANK, log->swap);
        const uint64_t osts = hio_ordered64(record + STRIPE_COUNT, log->swap);
        if (rank < -1 || rank > INT32_MAX || osts > (bytes->size - at - HEAD) / OST)
            break;
        if (names &&
            (size_t)hio_darshan_find(names, hio_ordered64(record, log->swap)) >= names->listed)
            break;
        at += HEAD + (OST * (size_t)osts);
    }
    return at;
}

static hio_status collect(void *context, char *bytes, size_t len, uint64_t position,
                          hio_buffer *deferred, hio_pipeline *pipeline, hio_error *err) {
    (void)position, (void)deferred, (void)pipeline, (void)err;
    return hio_buffer_append(&((salvage *)context)->bytes, bytes, len);
}

/* A stream of whole records is sound, even if some have no name. */
static void drop_stale(void *context) {
    salvage *s = context;
    if (end_of_records(s->log, NULL, &s->bytes, s->kept) < s->bytes.size)
        s->bytes.size = end_of_records(s->log, s->names, &s->bytes, s->kept);
    s->kept = s->bytes.size;
}

hio_status hio_darshan_read_old_lustre(const hio_darshan_log *log, hio_section section,
                                       const hio_darshan_names *names, hio_buffer *out, bool *stale,
                                       hio_error *err) {
    *stale = false;
    HIO_TRY(hio_darshan_read_whole(log, section, HIO_DARSHAN_MAX_TABLE, out, err));
    if (end_of_records(log, names, out, 0) == out->size)
        return HIO_OK;
    /* Only this slower way of inflating tells where each stream ends. */
    salvage s = {.log = log, .names = names};
    section.context = &s;
    section.consume = collect;
    section.end_stream = drop_stale;
    const hio_status status =
        hio_read_section(log->source, &section, log->inflaters, log->options, err);
    *stale = status == HIO_OK && s.kept > 0 && s.kept < out->size;
    if (*stale) {
        hio_buffer_free(out);
        *out = s.bytes;
    } else {
        hio_buffer_free(&s.bytes);
    }
    return status;
}
