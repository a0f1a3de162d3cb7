#include "darshan/log.h"

#include <inttypes.h>

#include "core/bytes.h"

enum { MAGIC = 6567223, MAX_JOB = 1 << 20, METADATA_SIZE = 1024 };
enum { NARROW_HEADER = 360, WIDE_HEADER = 1328, NARROW_SLOTS = 16, EXTENT_SIZE = 16 };
enum { NEVER = HIO_DARSHAN_SLOTS };

typedef struct {
    char version[8];
    bool wide;
    bool counted_names;
    int moves_from[2]; /* a slot from here on is one higher in version 3.41 */
} format;

/* Versions 3.20 and 3.41 each put a new module between the existing ones. */
static const format FORMATS[] = {
    {.version = "3.00", .counted_names = true, .moves_from = {4, 5}},
    {.version = "3.10", .moves_from = {4, 5}},
    {.version = "3.20", .moves_from = {6, NEVER}},
    {.version = "3.21", .moves_from = {6, NEVER}},
    {.version = "3.41", .wide = true, .moves_from = {NEVER, NEVER}},
};

bool hio_darshan_recognises(const hio_source *source) {
    char head[16];
    hio_error ignored;
    if (hio_source_read(source, 0, head, sizeof head, &ignored) != HIO_OK || head[0] != '3')
        return false;
    return hio_load64(head + 8) == MAGIC || hio_ordered64(head + 8, true) == MAGIC;
}

static hio_status identify(const char *bytes, hio_darshan_log *log, const format **found,
                           hio_error *err) {
    log->swap = hio_load64(bytes + 8) != MAGIC;
    if (hio_ordered64(bytes + 8, log->swap) != MAGIC)
        return HIO_FAIL_AT_BYTE(err, 8, "Darshan's magic number is missing");
    memcpy(log->version, bytes, 8);
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++)
        if (strcmp(log->version, FORMATS[i].version) == 0)
            *found = &FORMATS[i];
    if (!*found)
        return HIO_FAIL_AT_BYTE(err, 0, "the log has version '%s'; this hatchio reads 3.00 to 3.41",
                                hio_quote(log->version, strlen(log->version)).text);
    unsigned codec = (unsigned char)bytes[16];
    if (codec > HIO_PLAIN)
        return HIO_FAIL_AT_BYTE(err, 16, "unknown compression method %u", codec);
    log->codec = (hio_codec)codec;
    log->wide = (*found)->wide;
    log->counted_names = (*found)->counted_names;
    log->header_size = log->wide ? WIDE_HEADER : NARROW_HEADER;
    return HIO_OK;
}

static hio_darshan_extent extent_at(const hio_darshan_log *log, const char *at) {
    return (hio_darshan_extent){.offset = hio_ordered64(at, log->swap),
                                .length = hio_ordered64(at + 8, log->swap)};
}

static void take_modules(hio_darshan_log *log, const format *f, const char *header) {
    const int slots = log->wide ? HIO_DARSHAN_SLOTS : NARROW_SLOTS;
    const char *extents = header + (log->wide ? 48 : 40);
    const char *versions = extents + ((size_t)EXTENT_SIZE * (size_t)slots);
    const uint64_t flags =
        log->wide ? hio_ordered64(header + 24, log->swap) : hio_ordered32(header + 20, log->swap);
    log->names = extent_at(log, extents - EXTENT_SIZE);
    for (int i = 0; i < slots; i++) {
        int slot = i + (i >= f->moves_from[0]) + (i >= f->moves_from[1]);
        hio_darshan_extent *module = &log->modules[slot];
        *module = extent_at(log, extents + ((size_t)EXTENT_SIZE * (size_t)i));
        module->version = hio_ordered32(versions + ((size_t)4 * (size_t)i), log->swap);
        log->partial |= (flags >> i & 1) << slot;
        log->present |= (uint64_t)(module->length > 0) << slot;
    }
}

hio_status hio_darshan_open(const hio_source *source, const hio_inflaters *inflaters,
                            const hio_options *options, hio_darshan_log *log, hio_error *err) {
    *log = (hio_darshan_log){.source = source, .inflaters = inflaters, .options = options};
    char header[WIDE_HEADER];
    const format *f = NULL;
    HIO_TRY(hio_source_read(source, 0, header, 24, err));
    HIO_TRY(identify(header, log, &f, err));
    HIO_TRY(hio_source_read(source, 0, header, log->header_size, err));
    take_modules(log, f, header);
    hio_section names;
    return hio_darshan_section(log, log->names, "table of names", &names, err);
}

bool hio_darshan_is_cut(const hio_darshan_log *log, hio_darshan_extent extent) {
    const uint64_t size = log->source->size;
    return extent.length > 0 && (extent.offset > size || extent.length > size - extent.offset);
}

hio_status hio_darshan_section(const hio_darshan_log *log, hio_darshan_extent extent,
                               const char *name, hio_section *section, hio_error *err) {
    *section = (hio_section){.name = name,
                             .offset = extent.offset,
                             .length = extent.length,
                             .codec = log->codec,
                             .streams = log->job.nprocs > 0 ? (uint64_t)log->job.nprocs : 1};
    if (extent.length > 0 && extent.offset < log->header_size)
        return HIO_FAIL_AT_BYTE(err, extent.offset, "the header puts the %s inside itself", name);
    if (hio_darshan_is_cut(log, extent))
        return HIO_FAIL_AT_BYTE(err, log->source->size,
                                "the log is cut off or corrupt: its %s should take %" PRIu64
                                " bytes from byte %" PRIu64,
                                name, extent.length, extent.offset);
    return HIO_OK;
}

typedef struct {
    hio_buffer *out;
    size_t limit;
    const char *name;
} collector;

static hio_status collect(void *context, char *bytes, size_t len, uint64_t position,
                          hio_buffer *deferred, hio_pipeline *pipeline, hio_error *err) {
    (void)deferred, (void)pipeline;
    collector *c = context;
    if (len > c->limit - c->out->size)
        return HIO_FAIL_AT_BYTE(err, position, "the %s inflates past the limit of %zu bytes",
                                c->name, c->limit);
    return hio_buffer_append(c->out, bytes, len);
}

hio_status hio_darshan_read_whole(const hio_darshan_log *log, hio_section section, size_t limit,
                                  hio_buffer *out, hio_error *err) {
    collector c = {out, limit, section.name};
    section.context = &c;
    section.consume = collect;
    HIO_TRY(hio_buffer_reserve(out, 1, 1));
    return hio_read_section(log->source, &section, log->inflaters, log->options, err);
}

/* The header does not say where the job ends: that is where the next section starts. */
static uint64_t job_end(const hio_darshan_log *log) {
    if (log->names.offset > 0)
        return log->names.offset;
    for (int slot = 0; slot < HIO_DARSHAN_SLOTS; slot++)
        if (log->modules[slot].offset > 0)
            return log->modules[slot].offset;
    return log->source->size;
}

hio_status hio_darshan_read_job(hio_darshan_log *log, hio_error *err) {
    hio_darshan_job *job = &log->job;
    const uint64_t start = log->header_size;
    const uint64_t end = job_end(log);
    if (end <= start || end > log->source->size)
        return HIO_FAIL_AT_BYTE(err, start,
                                "the log is cut off or corrupt: its job record is missing");
    hio_section section;
    hio_darshan_extent extent = {.offset = start, .length = end - start};
    HIO_TRY(hio_darshan_section(log, extent, "job record", &section, err));
    HIO_TRY(hio_darshan_read_whole(log, section, MAX_JOB, &job->bytes, err));

    int64_t *wide[] = {&job->uid,    &job->start[0], &job->start[1], &job->end[0],
                       &job->end[1], &job->nprocs,   &job->jobid};
    int64_t *narrow[] = {&job->uid, &job->start[0], &job->end[0], &job->nprocs, &job->jobid};
    int64_t **fields = log->wide ? wide : narrow;
    const size_t count = log->wide ? 7 : 5;
    if (job->bytes.size < (8 * count) + METADATA_SIZE)
        return HIO_FAIL_AT_BYTE(err, start, "the job record is too short");
    for (size_t i = 0; i < count; i++)
        *fields[i] = (int64_t)hio_ordered64(job->bytes.data + (8 * i), log->swap);

    const char *metadata = job->bytes.data + (8 * count);
    const char *command = metadata + METADATA_SIZE;
    const size_t left = (size_t)(job->bytes.data + job->bytes.size - command);
    job->metadata = (hio_text){metadata, metadata + strnlen(metadata, METADATA_SIZE)};
    job->command = (hio_text){command, command + strnlen(command, left)};
    return HIO_OK;
}

hio_darshan_facts hio_darshan_facts_of(const hio_darshan_log *log) {
    const hio_darshan_job *job = &log->job;
    hio_darshan_facts facts = {.modules = log->present,
                               .partial = log->partial,
                               .uid = job->uid,
                               .start = job->start[0],
                               .start_ns = job->start[1],
                               .end = job->end[0],
                               .end_ns = job->end[1],
                               .nprocs = job->nprocs,
                               .jobid = job->jobid};
    memcpy(facts.version, log->version, strnlen(log->version, sizeof facts.version));
    return facts;
}

void hio_darshan_release(hio_darshan_log *log) { hio_buffer_free(&log->job.bytes); }
