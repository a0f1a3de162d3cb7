#include <inttypes.h>

#include "samples/reader.h"
#include "samples/ticks.h"

enum { BLOCKS_PER_POLL = 1 << 12, SMALLEST_SAMPLE = 3, FEWEST_LOST_ZEROS = 8, PAGE = 4096 };

typedef struct {
    const hio_source *source;
    hio_samples_index *out;
    hio_buffer kinds, scratch;
    uint64_t at;      /* the next block */
    uint64_t written; /* the file's size, without the zeros that a crash has left at its end */
    bool cut;
} scanner;

static hio_status read_header(const hio_source *source, hio_samples_header *h, hio_error *err) {
    size_t start = source->size < sizeof h->magic ? (size_t)source->size : sizeof h->magic;
    HIO_TRY(hio_source_read(source, 0, h->magic, start, err));
    if (memcmp(h->magic, HIO_SAMPLES_MAGIC, start) != 0)
        return HIO_FAIL_AT_BYTE(err, 0, "this is no file of samples from hatchio run");
    HIO_TRY(hio_source_read(source, 0, (char *)h, sizeof *h, err));
    if (h->version != HIO_SAMPLES_VERSION)
        return HIO_FAIL_AT_BYTE(err, 8,
                                "the file has version %" PRIu32 "; this hatchio reads version %d",
                                h->version, HIO_SAMPLES_VERSION);
    if (h->rank < 0 || h->pid < 0 || h->parent < 0 || h->began < 0 || h->resident < 0)
        return HIO_FAIL_AT_BYTE(err, 0, "the header is corrupt");
    return HIO_OK;
}

static hio_status find_written(scanner *s, hio_error *err) {
    uint64_t end = s->source->size;
    for (size_t left = 0; left == 0 && end > 0;) {
        char page[PAGE];
        left = end < PAGE ? (size_t)end : PAGE;
        HIO_TRY(hio_source_read(s->source, end - left, page, left, err));
        for (; left > 0 && page[left - 1] == 0; left--)
            end--;
    }
    s->written = s->source->size - end < FEWEST_LOST_ZEROS ? s->source->size : end;
    return HIO_OK;
}

static hio_status load(scanner *s, uint64_t from, uint64_t to, hio_text *text, hio_error *err) {
    s->scratch.size = 0;
    HIO_TRY(hio_buffer_reserve(&s->scratch, 1, 1));
    HIO_TRY(hio_source_append(s->source, from, (size_t)(to - from), &s->scratch, err));
    *text = (hio_text){s->scratch.data, s->scratch.data + s->scratch.size};
    return HIO_OK;
}

static hio_status scan_definitions(scanner *s, uint64_t from, uint64_t to, hio_error *err) {
    hio_text text;
    s->cut = to > s->written; /* no tick follows that could use them */
    if (s->cut)
        return HIO_OK;
    HIO_TRY(load(s, from, to, &text, err));
    HIO_TRY(hio_check_definitions(text, from, &s->kinds, err));
    return hio_buffer_append(&s->out->definitions, text.at, hio_length(text));
}

/* Set the entry's length and rows to those of the whole ticks that the text starts with. */
static void keep_whole_ticks(hio_text text, hio_ticks_entry *entry) {
    hio_stored_tick tick;
    hio_stored_sample sample;
    entry->length = entry->rows = 0;
    for (hio_text rest = text; hio_take_tick(&rest, &tick) && (tick.time || tick.samples);) {
        for (uint64_t i = 0; i < tick.samples; i++)
            if (!hio_take_sample(&rest, &sample))
                return;
        entry->length = rest.at - text.at;
        entry->rows += (int64_t)tick.samples;
    }
}

/* For a block that reaches past what was written. It may still be whole, and end in zeros. */
static hio_status shorten(scanner *s, hio_ticks_entry *entry, hio_error *err) {
    hio_text text;
    const uint64_t from = (uint64_t)entry->offset;
    const uint64_t to = from + (uint64_t)entry->length;
    HIO_TRY(load(s, from, to < s->source->size ? to : s->source->size, &text, err));
    keep_whole_ticks(text, entry);
    s->cut = from + (uint64_t)entry->length < to;
    if (s->cut) {
        text.end = text.at + (s->written > from ? s->written - from : 0);
        keep_whole_ticks(text, entry);
    }
    return HIO_OK;
}

static hio_status scan_ticks(scanner *s, uint64_t from, uint64_t to, hio_error *err) {
    hio_ticks_head head;
    if (to - from < sizeof head)
        return HIO_FAIL_AT_BYTE(err, s->at, "a block of ticks is too short");
    s->cut = from + sizeof head > s->source->size;
    if (s->cut)
        return HIO_OK;
    HIO_TRY(hio_source_read(s->source, from, (char *)&head, sizeof head, err));
    from += sizeof head;
    if ((uint64_t)head.start >= HIO_LATEST_TICK || head.samples > (to - from) / SMALLEST_SAMPLE)
        return HIO_FAIL_AT_BYTE(err, s->at, "the head of a block of ticks is corrupt");
    hio_ticks_entry entry = {.offset = (int64_t)from,
                             .length = (int64_t)(to - from),
                             .start = head.start,
                             .late = head.late,
                             .first_row = (int64_t)s->out->rows,
                             .rows = head.samples,
                             .defined = (int64_t)s->kinds.size};
    if (to > s->written)
        HIO_TRY(shorten(s, &entry, err));
    if (s->cut && entry.rows > head.samples)
        return HIO_FAIL_AT_BYTE(err, s->at, "the length of a block of ticks is corrupt");
    s->out->rows += (size_t)entry.rows;
    return HIO_PUSH(&s->out->blocks, entry);
}

static hio_status scan_sharing(scanner *s, uint64_t from, uint64_t to, hio_error *err) {
    hio_sharing sharing;
    if (to - from != sizeof sharing)
        return HIO_FAIL_AT_BYTE(err, s->at, "a block on shared memory has a wrong length");
    s->cut = to > s->source->size || from >= s->written;
    if (s->cut)
        return HIO_OK;
    HIO_TRY(hio_source_read(s->source, from, (char *)&sharing, sizeof sharing, err));
    if (sharing.time < 0 || sharing.private_bytes < 0 || sharing.shared_bytes < 0)
        return HIO_FAIL_AT_BYTE(err, s->at, "a block on shared memory is corrupt");
    return HIO_PUSH(&s->out->sharing, sharing);
}

static hio_status scan_block(scanner *s, hio_error *err) {
    hio_samples_block block;
    const uint64_t from = s->at + sizeof block;
    s->cut = from > s->source->size || s->at >= s->written;
    if (s->cut)
        return HIO_OK;
    HIO_TRY(hio_source_read(s->source, s->at, (char *)&block, sizeof block, err));
    const uint64_t to = from + block.length;
    s->cut = block.length == 0 && from > s->written;
    if (s->cut)
        return HIO_OK;
    if (block.kind == 0)
        return HIO_FAIL_AT_BYTE(err, s->at, "expected a block, and found zeros");
    if (block.kind == HIO_DEFINITIONS)
        HIO_TRY(scan_definitions(s, from, to, err));
    else if (block.kind == HIO_TICKS)
        HIO_TRY(scan_ticks(s, from, to, err));
    else if (block.kind == HIO_SHARING)
        HIO_TRY(scan_sharing(s, from, to, err));
    else
        s->cut = to > s->source->size;
    if (!s->cut)
        s->at = to;
    return HIO_OK;
}

hio_status hio_samples_scan(const hio_source *source, const hio_options *options,
                            hio_samples_index *out, hio_error *err) {
    memset(out, 0, sizeof *out);
    HIO_TRY(read_header(source, &out->header, err));
    scanner s = {.source = source, .out = out, .at = sizeof out->header};
    HIO_TRY(find_written(&s, err));
    hio_status status = hio_buffer_append(&s.kinds, "", 1);
    for (size_t i = 1; status == HIO_OK && s.at < source->size && !s.cut; i++) {
        status = scan_block(&s, err);
        if (i % BLOCKS_PER_POLL == 0 && options->poll && !options->poll(options->context, s.at))
            status = HIO_STOPPED;
    }
    hio_buffer_free(&s.kinds);
    hio_buffer_free(&s.scratch);
    if (status == HIO_FORMAT && options->skip_errors) {
        HIO_NOTE_LOSS(&out->notes, 0, "all from byte %" PRIu64 " on was skipped: %s", s.at,
                      err->message);
        return HIO_OK;
    }
    if (s.cut)
        HIO_NOTE_LOSS(&out->notes, 0,
                      "the file is cut off in the block at byte %" PRIu64
                      ", as by a full disk: later samples are missing",
                      s.at);
    return status;
}

void hio_samples_index_release(hio_samples_index *index) {
    hio_buffer_free(&index->definitions);
    hio_buffer_free(&index->blocks);
    hio_buffer_free(&index->sharing);
}
