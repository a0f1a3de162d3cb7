#include "dxt/log.h"

#include <inttypes.h>

#include "core/bytes.h"
#include "dxt/records.h"

enum { MAGIC = 6567223, SLOTS = 64, MAX_HEADER = 1328, MAX_JOB = 1 << 20, METADATA_SIZE = 1024 };

/* Slots as log version 3.41 numbers them. */
enum { LUSTRE = 8, DXT_POSIX = 10, DXT_MPIIO = 11 };

typedef struct {
    char version[8];
    bool wide;         /* 64 slots, 64-bit flags, nanoseconds */
    int moves_from[2]; /* a slot from here on is one higher in version 3.41 */
} format;

/* 3.20 split the HDF5 module in two, and 3.41 the PnetCDF module. */
static const format FORMATS[] = {
    {"3.00", false, {4, 5}},     {"3.10", false, {4, 5}},        {"3.20", false, {6, SLOTS}},
    {"3.21", false, {6, SLOTS}}, {"3.41", true, {SLOTS, SLOTS}},
};

typedef struct {
    const format *format;
    size_t size;
    hio_region names;
    hio_region modules[SLOTS];
    uint32_t versions[SLOTS];
    uint64_t partial;
} header;

static hio_status identify(const char *bytes, hio_log_reader *r, header *h, hio_dxt_log *out,
                           hio_error *err) {
    r->swap = hio_load64(bytes + 8) != MAGIC;
    if (hio_ordered64(bytes + 8, r->swap) != MAGIC)
        return HIO_FAIL_AT_BYTE(err, 8, "Darshan's magic number is missing");
    memcpy(out->version, bytes, 8);
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++)
        if (strcmp(out->version, FORMATS[i].version) == 0)
            h->format = &FORMATS[i];
    if (!h->format)
        return HIO_FAIL_AT_BYTE(err, 0, "the log has version '%s'; this hatchio reads 3.00 to 3.41",
                                hio_quote(out->version, strlen(out->version)).text);
    unsigned codec = (unsigned char)bytes[16];
    if (codec > HIO_PLAIN)
        return HIO_FAIL_AT_BYTE(err, 16, "unknown compression method %u", codec);
    out->codec = (hio_codec)codec;
    return HIO_OK;
}

static hio_status take_region(const hio_log_reader *r, const header *h, const char *at,
                              hio_region *region, hio_error *err) {
    uint64_t size = r->source->size;
    region->offset = hio_ordered64(at, r->swap);
    region->length = hio_ordered64(at + 8, r->swap);
    if (region->length > 0 && region->offset < h->size)
        return HIO_FAIL_AT_BYTE(err, region->offset, "the header puts the %s inside itself",
                                region->name);
    if (region->length > 0 && (region->offset > size || region->length > size - region->offset))
        return HIO_FAIL_AT_BYTE(err, size,
                                "the log is cut off or corrupt: its %s should take %" PRIu64
                                " bytes from byte %" PRIu64,
                                region->name, region->length, region->offset);
    return HIO_OK;
}

static const char *module_name(int slot) {
    switch (slot) {
    case DXT_POSIX:
        return "DXT_POSIX module";
    case DXT_MPIIO:
        return "DXT_MPIIO module";
    case LUSTRE:
        return "LUSTRE module";
    default:
        return NULL;
    }
}

static hio_status read_header(hio_log_reader *r, header *h, hio_dxt_log *out, hio_error *err) {
    char bytes[MAX_HEADER];
    HIO_TRY(hio_source_read(r->source, 0, bytes, 24, err));
    HIO_TRY(identify(bytes, r, h, out, err));
    bool wide = h->format->wide;
    int slots = wide ? SLOTS : 16;
    const char *regions = bytes + (wide ? 48 : 40);
    const char *versions = regions + ((size_t)16 * (size_t)slots);
    h->size = wide ? MAX_HEADER : 360;
    HIO_TRY(hio_source_read(r->source, 0, bytes, h->size, err));
    uint64_t flags = wide ? hio_ordered64(bytes + 24, r->swap) : hio_ordered32(bytes + 20, r->swap);
    h->names = (hio_region){.name = "table of names", .codec = out->codec, .streams = 1};
    HIO_TRY(take_region(r, h, regions - 16, &h->names, err));
    for (int i = 0; i < slots; i++) {
        int slot = i + (i >= h->format->moves_from[0]) + (i >= h->format->moves_from[1]);
        const char *at = regions + ((size_t)16 * (size_t)i);
        hio_region *region = &h->modules[slot];
        *region = (hio_region){.name = module_name(slot), .codec = out->codec};
        region->offset = hio_ordered64(at, r->swap);
        region->length = hio_ordered64(at + 8, r->swap);
        if (region->name)
            HIO_TRY(take_region(r, h, at, region, err));
        else if (region->length > r->source->size ||
                 region->offset > r->source->size - region->length)
            HIO_NOTE_LOSS(&out->table.notes, HIO_NOTE_CUT,
                          "the log is cut off at byte %" PRIu64
                          ", in a module that holds no DXT data",
                          r->source->size);
        h->versions[slot] = hio_ordered32(versions + ((size_t)4 * (size_t)i), r->swap);
        h->partial |= (flags >> i & 1) << slot;
        out->modules |= (uint64_t)(region->length > 0) << slot;
    }
    return HIO_OK;
}

static uint64_t job_end(const hio_log_reader *r, const header *h) {
    if (h->names.offset > 0)
        return h->names.offset;
    for (int slot = 0; slot < SLOTS; slot++)
        if (h->modules[slot].offset > 0)
            return h->modules[slot].offset;
    return r->source->size;
}

static hio_status read_job(hio_log_reader *r, const header *h, hio_dxt_log *out, hio_error *err) {
    uint64_t end = job_end(r, h);
    if (end <= h->size || end > r->source->size)
        return HIO_FAIL_AT_BYTE(err, h->size,
                                "the log is cut off or corrupt: its job record is missing");
    hio_region region = {.name = "job record",
                         .offset = h->size,
                         .length = end - h->size,
                         .codec = out->codec,
                         .streams = 1};
    HIO_TRY(hio_log_read_whole(r, region, MAX_JOB, &out->job, err));
    int64_t *wide[] = {&out->uid,    &out->start[0], &out->start[1], &out->end[0],
                       &out->end[1], &out->nprocs,   &out->jobid};
    int64_t *narrow[] = {&out->uid, &out->start[0], &out->end[0], &out->nprocs, &out->jobid};
    size_t fields = h->format->wide ? 7 : 5;
    if (out->job.size < (8 * fields) + METADATA_SIZE)
        return HIO_FAIL_AT_BYTE(err, h->size, "the job record is too short");
    for (size_t i = 0; i < fields; i++)
        *(h->format->wide ? wide : narrow)[i] =
            (int64_t)hio_ordered64(out->job.data + (8 * i), r->swap);
    const char *text = out->job.data + (8 * fields);
    out->metadata = (hio_text){text, text + strnlen(text, METADATA_SIZE)};
    text += METADATA_SIZE;
    out->command =
        (hio_text){text, text + strnlen(text, (size_t)(out->job.data + out->job.size - text))};
    hio_dxt_begin_job(&out->table, (double)out->start[0] + ((double)out->start[1] / 1e9));
    return HIO_OK;
}

/* The requests are whole without the layouts, so those may be skipped. */
static hio_status read_layouts(hio_log_reader *r, const header *h, hio_error *err) {
    hio_status status = hio_log_read_layouts(r, h->modules[LUSTRE], h->versions[LUSTRE], err);
    if (status != HIO_FORMAT || !r->options->skip_errors)
        return status;
    r->table->components.size = 0;
    hio_note(&r->table->notes, HIO_NOTE_LAYOUT,
             "the Lustre layouts were left out: byte %" PRId64 ": %s", err->offset, err->message);
    return HIO_OK;
}

static hio_status read_log(hio_log_reader *r, header *h, hio_dxt_log *out, hio_error *err) {
    HIO_TRY(read_header(r, h, out, err));
    HIO_TRY(read_job(r, h, out, err));
    out->partial = (unsigned)((h->partial >> DXT_POSIX & 3) | (h->partial >> LUSTRE & 1) << 2);
    for (int module = HIO_POSIX; out->table.filter->header_only && module <= HIO_MPIIO; module++)
        if (h->modules[DXT_POSIX + module].length > 0 &&
            h->versions[DXT_POSIX + module] == hio_log_threaded_version(module))
            return hio_buffer_zeros(&out->table.columns[HIO_DXT_THREAD], 0, sizeof(uint64_t));
    if (out->table.filter->header_only || !(out->modules >> DXT_POSIX & 3))
        return HIO_OK;
    uint64_t ranks = out->nprocs > 0 ? (uint64_t)out->nprocs : 1;
    h->names.streams = h->modules[LUSTRE].streams = ranks;
    HIO_TRY(hio_log_read_names(r, h->names, h->format == &FORMATS[0], err));
    for (int module = HIO_POSIX; module <= HIO_MPIIO; module++) {
        hio_region *region = &h->modules[DXT_POSIX + module];
        region->streams = ranks;
        if (region->length > 0)
            HIO_TRY(
                hio_log_read_requests(r, *region, module, h->versions[DXT_POSIX + module], err));
    }
    return h->modules[LUSTRE].length > 0 ? read_layouts(r, h, err) : HIO_OK;
}

hio_status hio_dxt_read_log(const hio_source *source, const hio_dxt_filter *filter,
                            const hio_inflaters *inflaters, const hio_options *options,
                            hio_dxt_log *out, hio_error *err) {
    memset(out, 0, sizeof *out);
    hio_dxt_init(&out->table, filter);
    hio_log_reader r = {
        .source = source, .inflaters = inflaters, .options = options, .table = &out->table};
    header h = {0};
    hio_status status = read_log(&r, &h, out, err);
    if (status == HIO_OK)
        hio_dxt_finish(&out->table);
    hio_log_reader_release(&r);
    return status;
}

void hio_dxt_log_release(hio_dxt_log *log) {
    hio_dxt_release(&log->table);
    hio_buffer_free(&log->job);
}
