#include "core/lines.h"

/* A chunk and its scratch rows stay in a core's L2 cache. */
enum { DEFAULT_CHUNK = 256 << 10, LOOK_AHEAD = 512, CHUNKS_PER_THREAD = 4, CACHE_LINE = 64 };

typedef struct {
    const hio_source *source;
    const hio_line_stages *stages;
    size_t chunk;
    uint64_t position;
    uint64_t end; /* of the range, in memory or a file */
    int64_t next_line;
    hio_buffer carry; /* streams: the start of a line whose end has not arrived */
    bool ended;
} splitter;

typedef struct {
    hio_buffer bytes;
    size_t skip; /* leading bytes that belong to the chunk before */
    uint64_t offset;
    int64_t lines;
    bool overlong; /* a line past the limit follows the chunk's text */
    max_align_t inner[];
} chunk;

/* Cut the chunk after its last newline, and return how many bytes that removes. */
static size_t cut_open_line(chunk *c) {
    size_t before = c->bytes.size;
    while (c->bytes.size > c->skip && c->bytes.data[c->bytes.size - 1] != '\n')
        c->bytes.size--;
    return before - c->bytes.size;
}

static hio_status load_from_stream(splitter *s, chunk *c) {
    bool whole_line = false;
    HIO_TRY(hio_buffer_append(&c->bytes, s->carry.data, s->carry.size));
    s->carry.size = 0;
    while (!whole_line && c->bytes.size <= HIO_MAX_LINE) {
        HIO_TRY(hio_buffer_reserve(&c->bytes, c->bytes.size + s->chunk, 1));
        char *into = c->bytes.data + c->bytes.size;
        ptrdiff_t got = s->source->read(s->source->context, into, s->chunk);
        if (got < 0)
            return HIO_STOPPED;
        if (got == 0) {
            s->ended = true;
            return HIO_OK;
        }
        c->bytes.size += (size_t)got;
        s->position += (uint64_t)got;
        whole_line = memchr(into, '\n', (size_t)got) != NULL;
    }
    c->overlong = !whole_line;
    size_t open = cut_open_line(c);
    return hio_buffer_append(&s->carry, c->bytes.data + c->bytes.size, open);
}

/* A chunk of a file holds the lines that start within its range. */
static hio_status load_from_file(const splitter *s, chunk *c, hio_error *err) {
    /* Only the byte before the range is needed. But on AMD's CPUs the kernel copies five times as
     * slowly to an address that lies a few bytes further into its page than the source does. */
    size_t lead = c->offset > 0 ? (size_t)((c->offset - 1) % CACHE_LINE) + 1 : 0;
    uint64_t from = c->offset - lead;
    uint64_t left = s->source->size - from;
    uint64_t to_end = s->end - c->offset;
    size_t range = (to_end < s->chunk ? (size_t)to_end : s->chunk) + lead;
    size_t want = left < range + LOOK_AHEAD ? (size_t)left : range + LOOK_AHEAD;
    HIO_TRY(hio_buffer_reserve(&c->bytes, want + HIO_TEXT_PADDING + 1, 1));
    HIO_TRY(hio_source_append(s->source, from, want, &c->bytes, err));
    range = range < want ? range : want;
    if (c->offset > 0) {
        const char *newline = memchr(c->bytes.data + lead - 1, '\n', range - lead);
        c->skip = newline ? (size_t)(newline + 1 - c->bytes.data) : c->bytes.size;
        if (!newline)
            return HIO_OK;
    }
    for (size_t seen = range - 1;;) {
        const char *newline = memchr(c->bytes.data + seen, '\n', c->bytes.size - seen);
        if (newline)
            c->bytes.size = (size_t)(newline + 1 - c->bytes.data);
        if (newline || c->bytes.size == left)
            return HIO_OK;
        seen = c->bytes.size;
        if (seen - range > HIO_MAX_LINE) {
            c->overlong = true;
            c->bytes.size = range;
            cut_open_line(c);
            return HIO_OK;
        }
        want = left - seen < DEFAULT_CHUNK ? (size_t)(left - seen) : DEFAULT_CHUNK;
        HIO_TRY(hio_source_append(s->source, from + seen, want, &c->bytes, err));
    }
}

static hio_status claim(void *context, void *worker, uint64_t *position, bool *finished,
                        hio_error *err) {
    (void)err;
    splitter *s = context;
    chunk *c = worker;
    *finished = s->source->read ? s->ended : s->position >= s->end;
    if (*finished)
        return HIO_OK;
    c->bytes.size = c->skip = 0;
    c->offset = *position = s->position;
    if (s->source->read)
        return load_from_stream(s, c);
    s->position += s->chunk;
    return HIO_OK;
}

static hio_status parse(void *context, void *worker, hio_error *err) {
    const splitter *s = context;
    chunk *c = worker;
    if (!s->source->read)
        HIO_TRY(load_from_file(s, c, err));
    HIO_TRY(hio_buffer_reserve(&c->bytes, c->bytes.size + HIO_TEXT_PADDING, 1));
    memset(c->bytes.data + c->bytes.size, 0, HIO_TEXT_PADDING);
    hio_text text = {c->bytes.data + c->skip, c->bytes.data + c->bytes.size};
    return s->stages->parse(s->stages->context, c->inner, text, &c->lines);
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline, hio_error *err) {
    splitter *s = context;
    chunk *c = worker;
    HIO_TRY(s->stages->commit(s->stages->context, c->inner, s->next_line, pipeline, err));
    s->next_line += c->lines;
    if (c->overlong)
        return HIO_FAIL_AT_LINE(err, s->next_line,
                                "the line is longer than the limit of %d MiB. Lines must end in "
                                "LF or CRLF",
                                HIO_MAX_LINE >> 20);
    return HIO_OK;
}

static void publish(void *context, void *worker) {
    const splitter *s = context;
    s->stages->publish(s->stages->context, ((chunk *)worker)->inner);
}

static void release(void *context, void *worker) {
    chunk *c = worker;
    ((splitter *)context)->stages->release(c->inner);
    hio_buffer_free(&c->bytes);
}

hio_status hio_read_line_range(const hio_source *source, hio_line_range range,
                               const hio_line_stages *stages, const hio_options *options,
                               hio_error *err) {
    splitter s = {.source = source,
                  .stages = stages,
                  .chunk = options->chunk ? options->chunk : DEFAULT_CHUNK,
                  .position = range.start,
                  .end = range.end < source->size ? range.end : source->size,
                  .next_line = range.first_line};
    uint64_t size = s.end > s.position ? s.end - s.position : 0;
    hio_stages outer = {&s,     sizeof(chunk) + stages->worker_size, claim, parse, commit, publish,
                        release};
    /* A stream arrives more slowly than one thread parses it, so two can take turns at each. */
    uint64_t useful = source->read ? 1U + source->any_thread : size / s.chunk / CHUNKS_PER_THREAD;
    hio_status status = hio_pipeline_run(&outer, options, useful, err);
    hio_buffer_free(&s.carry);
    return status;
}

hio_status hio_read_lines(const hio_source *source, const hio_line_stages *stages,
                          const hio_options *options, hio_error *err) {
    return hio_read_line_range(source, (hio_line_range){0, UINT64_MAX, 1}, stages, options, err);
}

enum { SCAN_STEP = 32 << 10 };

hio_status hio_line_number(const hio_source *source, uint64_t offset, int64_t *number,
                           hio_error *err) {
    char bytes[SCAN_STEP];
    /* The first line starts before `offset`, and so does one after each of these newlines. */
    uint64_t end = offset > 0 ? offset - 1 : 0;
    end = end < source->size ? end : source->size;
    int64_t before = offset > 0;
    for (uint64_t at = 0; at < end; at += SCAN_STEP) {
        size_t len = end - at < SCAN_STEP ? (size_t)(end - at) : SCAN_STEP;
        HIO_TRY(hio_source_read(source, at, bytes, len, err));
        for (size_t i = 0; i < len; i++)
            before += bytes[i] == '\n';
    }
    *number = before + 1;
    return HIO_OK;
}

hio_status hio_line_before(const hio_source *source, uint64_t offset, const char *word,
                           uint64_t *found, hio_error *err) {
    char bytes[SCAN_STEP];
    const size_t reach = strlen(word);
    *found = 0;
    offset = offset < source->size ? offset : source->size;
    while (offset > 1 && *found == 0) {
        /* Look at the lines that start after `from` and before `offset`. */
        uint64_t from = offset + reach > SCAN_STEP ? offset + reach - SCAN_STEP : 0;
        uint64_t to = offset + reach - 1 < source->size ? offset + reach - 1 : source->size;
        HIO_TRY(hio_source_read(source, from, bytes, (size_t)(to - from), err));
        hio_text text = {bytes + 1, bytes + (to - from)};
        for (const char *at = hio_find(text, word); at; at = hio_find(text, word)) {
            if (at[-1] == '\n')
                *found = from + (uint64_t)(at - bytes);
            text.at = at + 1;
        }
        offset = from + 1;
    }
    return HIO_OK;
}
