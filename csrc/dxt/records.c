#include "dxt/records.h"

#include <inttypes.h>

#include "core/bytes.h"

enum { HOST_SIZE = 64 };

/* The code of an id in the table, where it is added with its first requests. */
static hio_status file_of(hio_log_reader *r, uint64_t id, int32_t *file) {
    int32_t code = 0;
    HIO_TRY(hio_darshan_code(&r->names, id, &code));
    while (HIO_COUNT(r->files, int32_t) < hio_darshan_name_count(&r->names)) {
        int32_t none = -1;
        HIO_TRY(HIO_PUSH(&r->files, none));
    }
    int32_t *known = HIO_ITEMS(r->files, int32_t) + code;
    if (*known < 0)
        HIO_TRY(hio_dxt_add_file(r->table, id, hio_darshan_name(&r->names, code), known));
    *file = *known;
    return HIO_OK;
}

/* Walks records as their bytes arrive: a header or a request may straddle two deliveries. */
typedef struct {
    hio_log_reader *reader;
    const hio_section *section;
    hio_dxt_run run;  /* what the coming requests share */
    uint64_t left[2]; /* requests to come in this record, by op */
    char carry[HIO_RECORD_HEADER];
    size_t carried;
    uint64_t bytes_seen;
} walker;

static hio_status open_record(walker *w, const char *header, uint64_t position, hio_error *err) {
    hio_log_reader *r = w->reader;
    uint64_t id = hio_ordered64(header, r->log->swap);
    int64_t rank = (int64_t)hio_ordered64(header + 8, r->log->swap);
    uint64_t writes = w->left[HIO_WRITE] = hio_ordered64(header + 88, r->log->swap);
    uint64_t reads = w->left[HIO_READ] = hio_ordered64(header + 96, r->log->swap);
    if (writes >= INT32_MAX || reads >= INT32_MAX || rank < -1 || rank > INT32_MAX)
        return HIO_FAIL_AT_BYTE(err, position,
                                "a record of the %s is impossible: rank %" PRId64 ", %" PRId64
                                " writes, %" PRId64 " reads",
                                w->section->name, rank, (int64_t)writes, (int64_t)reads);
    if (writes + reads == 0)
        return HIO_OK;
    HIO_TRY(file_of(r, id, &w->run.file));
    w->run.rank = (int32_t)rank;
    w->run.op = writes > 0 ? HIO_WRITE : HIO_READ;
    w->run.first_segment = 0;
    return hio_strings_intern(&r->table->hosts, header + 24, strnlen(header + 24, HOST_SIZE),
                              &w->run.host);
}

/* Admit `count` whole requests. Without `deferred` they are written at once. */
static hio_status take_requests(walker *w, char *bytes, size_t count, hio_buffer *deferred,
                                hio_pipeline *pipeline) {
    hio_dxt_run *run = &w->run;
    for (size_t at = 0; w->reader->log->swap && at < count * run->stride; at += 8) {
        uint64_t word = hio_ordered64(bytes + at, true);
        memcpy(bytes + at, &word, sizeof word);
    }
    run->segments = bytes;
    run->count = count;
    HIO_TRY(hio_dxt_admit(w->reader->table, run, pipeline));
    if (!deferred)
        hio_dxt_fill(w->reader->table, run);
    else if (run->kept > 0)
        HIO_TRY(HIO_PUSH(deferred, *run));
    run->first_segment += (int32_t)count;
    w->left[run->op] -= count;
    if (w->left[run->op] == 0) {
        run->op = HIO_READ;
        run->first_segment = 0;
    }
    return HIO_OK;
}

static hio_status walk(void *context, char *bytes, size_t len, uint64_t position,
                       hio_buffer *deferred, hio_pipeline *pipeline, hio_error *err) {
    walker *w = context;
    hio_dxt_table *table = w->reader->table;
    if (w->bytes_seen == 0 && len > 0 && position > w->section->offset) {
        /* Size the columns from the first bytes' compression, but trust it only so far. */
        uint64_t ratio = (len / (position - w->section->offset)) + 1;
        uint64_t rows = w->section->length * (ratio < 16 ? ratio : 16) / w->run.stride;
        HIO_TRY(hio_dxt_expect(table, table->rows + (size_t)rows, pipeline));
    }
    w->bytes_seen += len;
    while (len > 0) {
        bool in_record = w->left[HIO_READ] + w->left[HIO_WRITE] > 0;
        size_t unit = in_record ? w->run.stride : HIO_RECORD_HEADER;
        size_t used = unit;
        if (w->carried > 0 || len < unit) {
            used = unit - w->carried < len ? unit - w->carried : len;
            memcpy(w->carry + w->carried, bytes, used);
            w->carried = (w->carried + used) % unit;
            if (w->carried == 0)
                HIO_TRY(in_record ? take_requests(w, w->carry, 1, NULL, pipeline)
                                  : open_record(w, w->carry, position, err));
        } else if (in_record) {
            size_t count =
                len / unit < w->left[w->run.op] ? len / unit : (size_t)w->left[w->run.op];
            HIO_TRY(take_requests(w, bytes, count, deferred, pipeline));
            used = count * unit;
        } else {
            HIO_TRY(open_record(w, bytes, position, err));
        }
        bytes += used;
        len -= used;
    }
    return HIO_OK;
}

static void fill_runs(void *context, const hio_buffer *deferred) {
    hio_dxt_table *table = ((walker *)context)->reader->table;
    const hio_dxt_run *runs = HIO_ITEMS(*deferred, hio_dxt_run);
    const size_t count = HIO_COUNT(*deferred, hio_dxt_run);
    if (count > 0)
        hio_dxt_populate(table, &runs[count - 1]);
    for (size_t i = 0; i < count; i++)
        hio_dxt_fill(table, &runs[i]);
}

hio_status hio_log_read_requests(hio_log_reader *reader, hio_section section, int module,
                                 uint32_t version, hio_error *err) {
    uint32_t with_threads = hio_log_threaded_version(module);
    if (version < 1 || version > with_threads)
        return HIO_FAIL_AT_BYTE(err, section.offset,
                                "the %s has version %" PRIu32 "; this hatchio reads 1 to %" PRIu32,
                                section.name, version, with_threads);
    walker w = {.reader = reader, .section = &section};
    w.run.module = (int8_t)module;
    w.run.has_offset = module == HIO_POSIX || version > 1;
    w.run.has_thread = version == with_threads;
    w.run.stride = w.run.has_thread ? sizeof(hio_dxt_segment) : offsetof(hio_dxt_segment, thread);
    section.context = &w;
    section.consume = walk;
    section.complete = fill_runs;
    const hio_darshan_log *log = reader->log;
    HIO_TRY(hio_read_section(log->source, &section, log->inflaters, log->options, err));
    uint64_t missing = w.left[HIO_READ] + w.left[HIO_WRITE];
    if (missing > 0 || w.carried > 0)
        return HIO_FAIL_AT_BYTE(err, section.offset + section.length,
                                "the %s ends in the middle of a record, %" PRIu64
                                " requests short of its count",
                                section.name, missing);
    if (reader->table->unreal_times > 0)
        return HIO_FAIL_AT_BYTE(err, section.offset, "the %s holds times that are not numbers",
                                section.name);
    return HIO_OK;
}

void hio_log_reader_release(hio_log_reader *reader) {
    hio_buffer_free(&reader->files);
    hio_dxt_striping_release(&reader->layout);
    hio_darshan_names_release(&reader->names);
}
