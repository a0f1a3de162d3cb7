#include "regions/reader.h"

#include <inttypes.h>

#include "core/pipeline.h"

enum { MOST_BLOCK_BYTES = 16 << 20, BLOCKS_PER_POLL = 1 << 14 };

static const int64_t LATEST = INT64_MAX / 2;

static bool checks(const void *bytes, size_t len, uint32_t checksum) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return len == 0 || hio_regions_checksum(bytes, len) == checksum || checksum % 16 != 0;
#else
    return hio_regions_checksum(bytes, len) == checksum;
#endif
}

static bool is_time(int64_t time) { return time >= 0 && time < LATEST; }

static hio_status read_header(const hio_source *source, hio_regions_header *h, hio_error *err) {
    size_t covered = offsetof(hio_regions_header, rank);
    HIO_TRY(
        hio_source_read(source, 0, (char *)h, source->size < 8 ? (size_t)source->size : 8, err));
    if (source->size >= 8 && memcmp(h->magic, HIO_REGIONS_MAGIC, 8) != 0)
        return HIO_FAIL_AT_BYTE(err, 0, "this is no file of hatchio.tracing");
    HIO_TRY(hio_source_read(source, 0, (char *)h, covered, err));
    if (h->version != HIO_REGIONS_VERSION)
        return HIO_FAIL_AT_BYTE(err, 8,
                                "the file has version %" PRIu32 "; this hatchio reads version %d",
                                h->version, HIO_REGIONS_VERSION);
    HIO_TRY(hio_source_read(source, 0, (char *)h, sizeof *h, err));
    if (!checks((const char *)h + covered, sizeof *h - covered, h->checksum) || h->rank < 0 ||
        !is_time(h->now) || !is_time(h->wall))
        return HIO_FAIL_AT_BYTE(err, 0, "the header is corrupt");
    return HIO_OK;
}

typedef struct {
    const hio_source *source;
    hio_regions_index *out;
    hio_buffer head; /* a block's header and names */
    uint64_t at;
    int64_t names;
    bool cut;
} scanner;

static hio_status take_names(scanner *s, hio_error *err) {
    const char *names = s->head.data + sizeof(hio_regions_block);
    size_t len = s->head.size - sizeof(hio_regions_block);
    while (len > 0 && names[len - 1] == '\xff')
        len--;
    if (len > 0 && names[len - 1] != '\0')
        return HIO_FAIL_AT_BYTE(err, s->at, "a name has no end");
    for (size_t i = 0; i < len; i++)
        s->names += names[i] == '\0';
    return hio_buffer_append(&s->out->names, names, len);
}

static hio_status scan_block(scanner *s, hio_error *err) {
    hio_regions_index *out = s->out;
    hio_regions_block b;
    uint64_t left = s->source->size - s->at;
    size_t covered = offsetof(hio_regions_block, data_checksum);
    s->cut = left < sizeof b;
    if (s->cut)
        return HIO_OK;
    HIO_TRY(hio_source_read(s->source, s->at, (char *)&b, sizeof b, err));
    uint64_t data_size =
        ((uint64_t)b.spans * sizeof(hio_span)) + ((uint64_t)b.ends * sizeof(hio_span_end));
    if (memcmp(b.magic, HIO_BLOCK_MAGIC, 4) != 0 || b.name_bytes % 8 != 0 ||
        b.name_bytes + data_size > MOST_BLOCK_BYTES) {
        /* A crash of the file system leaves zeros where the last writes should be. */
        s->cut = hio_load64(&b) == 0 && b.now == 0;
        return s->cut ? HIO_OK : HIO_FAIL_AT_BYTE(err, s->at, "expected a block of regions");
    }
    s->cut = left - sizeof b < b.name_bytes;
    if (s->cut)
        return HIO_OK;
    s->head.size = 0;
    HIO_TRY(HIO_PUSH(&s->head, b));
    HIO_TRY(hio_source_append(s->source, s->at + sizeof b, b.name_bytes, &s->head, err));
    if (!checks(s->head.data + covered, s->head.size - covered, b.checksum) || b.rank < 0 ||
        b.lanes >= 1U << 30 || !is_time(b.now) || !is_time(b.wall))
        return HIO_FAIL_AT_BYTE(err, s->at, "the head of a block is corrupt");
    HIO_TRY(take_names(s, err));
    left -= s->head.size;
    hio_block_entry entry = {(int64_t)s->at,
                             (int64_t)(s->at + s->head.size),
                             (int64_t)out->rows,
                             b.spans,
                             b.ends,
                             b.data_checksum,
                             s->names,
                             b.now,
                             b.last_written};
    s->cut = left < data_size;
    if (s->cut) {
        entry.spans =
            (int64_t)(left / sizeof(hio_span) < b.spans ? left / sizeof(hio_span) : b.spans);
        entry.ends = entry.spans < b.spans
                         ? 0
                         : (int64_t)((left - (b.spans * sizeof(hio_span))) / sizeof(hio_span_end));
        entry.checksum = -1;
    }
    out->rows += (size_t)entry.spans;
    out->lanes = b.lanes > out->lanes ? b.lanes : out->lanes;
    out->header.rank = b.rank;
    out->finished = b.flags & (HIO_BLOCK_LAST | HIO_BLOCK_SETTLED);
    out->wall_jump = (b.wall - out->header.wall) - (b.now - out->header.now);
    s->at += s->cut ? s->head.size + left : s->head.size + data_size;
    return HIO_PUSH(&out->blocks, entry);
}

hio_status hio_regions_scan(const hio_source *source, const hio_options *options,
                            hio_regions_index *out, hio_error *err) {
    memset(out, 0, sizeof *out);
    HIO_TRY(read_header(source, &out->header, err));
    scanner s = {.source = source, .out = out, .at = sizeof out->header};
    hio_status status = HIO_OK;
    for (size_t i = 1; status == HIO_OK && s.at < source->size && !s.cut; i++) {
        status = scan_block(&s, err);
        if (i % BLOCKS_PER_POLL == 0 && options->poll && !options->poll(options->context, s.at))
            status = HIO_STOPPED;
    }
    hio_buffer_free(&s.head);
    if (status == HIO_FORMAT && options->skip_errors) {
        HIO_NOTE_LOSS(&out->notes, 0, "all from byte %" PRId64 " on was skipped: %s", err->offset,
                      err->message);
        status = HIO_OK;
    } else if (s.cut) {
        HIO_NOTE_LOSS(&out->notes, 0,
                      "the file is cut off at byte %" PRIu64
                      ", as by a full disk: later regions are missing",
                      s.at);
    } else if (!out->finished) {
        HIO_NOTE_LOSS(
            &out->notes, 0,
            "the process was killed, could not write, or is still running. Its regions after "
            "the last write are missing");
    }
    return status;
}

void hio_regions_index_release(hio_regions_index *index) {
    hio_buffer_free(&index->blocks);
    hio_buffer_free(&index->names);
}

typedef struct {
    const hio_source *source;
    const hio_regions_columns *out;
    size_t next;
} filler;

typedef struct {
    const hio_block_entry *block;
    hio_buffer data;
} task;

static hio_status claim(void *context, void *worker, uint64_t *position, bool *finished,
                        hio_error *err) {
    (void)err;
    filler *f = context;
    task *t = worker;
    *finished = f->next == f->out->block_count;
    if (!*finished) {
        t->block = &f->out->blocks[f->next++];
        *position = (uint64_t)t->block->offset;
    }
    return HIO_OK;
}

static inline double seconds(const hio_regions_columns *out, int64_t time) {
    return (double)(int64_t)((uint64_t)time - (uint64_t)out->zero) / 1e9;
}

static inline bool convert(const hio_regions_columns *columns, const task *t, size_t name_width) {
    const hio_regions_columns out = *columns;
    const hio_span *spans = HIO_ITEMS(t->data, hio_span);
    const size_t first = (size_t)t->block->first_row;
    const size_t count = (size_t)t->block->spans;
    const size_t names = (size_t)t->block->names;
    const int64_t last_heard = out.blocks[out.block_count - 1].now;
    for (size_t i = 0; i < count; i++) {
        hio_span s = spans[i];
        if (s.end == HIO_STILL_OPEN) {
            s.end = last_heard;
            out.open[first + i] = true;
        }
        if (s.name >= names || s.lane >= out.lanes || s.depth > INT32_MAX || s.start < 0 ||
            s.end < s.start || s.end >= LATEST)
            return false;
        out.ranks[first + i] = out.rank;
        out.threads[first + i] = out.first_lane + (int32_t)s.lane;
        memcpy((char *)out.names + ((first + i) * name_width), &out.name_codes[s.name], name_width);
        out.depths[first + i] = (int32_t)s.depth;
        out.starts[first + i] = seconds(&out, s.start);
        out.ends[first + i] = seconds(&out, s.end);
    }
    return true;
}

static hio_status parse(void *context, void *worker, hio_error *err) {
    const filler *f = context;
    task *t = worker;
    const hio_block_entry *b = t->block;
    if ((uint64_t)b->first_row + (uint64_t)b->spans > f->out->rows ||
        (uint64_t)b->names > f->out->name_count)
        return HIO_FAIL_AT_BYTE(err, b->offset, "the block does not fit the file's index");
    size_t size = ((size_t)b->spans * sizeof(hio_span)) + ((size_t)b->ends * sizeof(hio_span_end));
    t->data.size = 0;
    HIO_TRY(hio_source_append(f->source, (uint64_t)b->data_offset, size, &t->data, err));
    size_t width = f->out->name_width;
    bool sound = b->checksum < 0 || checks(t->data.data, size, (uint32_t)b->checksum);
    if (sound && width == 1) /* a constant width makes the copy one store */
        sound = convert(f->out, t, 1);
    else if (sound)
        sound = width == 2 ? convert(f->out, t, 2) : convert(f->out, t, 4);
    return sound ? HIO_OK : HIO_FAIL_AT_BYTE(err, b->offset, "the regions of a block are corrupt");
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline, hio_error *err) {
    (void)pipeline;
    const hio_regions_columns *out = ((filler *)context)->out;
    const task *t = worker;
    const hio_span_end *ends = (const void *)(HIO_ITEMS(t->data, hio_span) + t->block->spans);
    for (int64_t i = 0; i < t->block->ends; i++) {
        uint64_t row = ends[i].span;
        if (row >= (uint64_t)t->block->first_row || !out->open[row] || !is_time(ends[i].end) ||
            seconds(out, ends[i].end) < out->starts[row])
            return HIO_FAIL_AT_BYTE(err, t->block->offset,
                                    "a block ends a region that is not open");
        out->open[row] = false;
        out->ends[row] = seconds(out, ends[i].end);
    }
    return HIO_OK;
}

static void release(void *context, void *worker) {
    (void)context;
    hio_buffer_free(&((task *)worker)->data);
}

hio_status hio_regions_fill(const hio_source *source, const hio_options *options,
                            const hio_regions_columns *out, hio_error *err) {
    filler f = {source, out, 0};
    hio_stages stages = {&f, sizeof(task), claim, parse, commit, NULL, release};
    return hio_pipeline_run(&stages, options, out->rows >> 15, err);
}
