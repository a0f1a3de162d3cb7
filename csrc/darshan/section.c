/* A section is many streams back to back, and where they start is not stored. Tasks begin where
 * the bytes look like the start of one. A task's output counts only if every stream in it passed
 * its checksum and the task before it ended exactly there. Whatever no task covers is inflated
 * piece by piece in the commit, which is also what names a fault. */
#include "darshan/section.h"

enum {
    DEFAULT_TASK = 96 << 10, /* compressed bytes, unless one stream is longer */
    SMALLEST_TASK = 12 << 10,
    TASKS_PER_THREAD = 8,
    MAX_TASK = 8 << 20,    /* a longer stream is not held whole */
    MAX_OUTPUT = 24 << 20, /* nor is one that inflates to more than this */
    IN_FLIGHT = 10 << 20,  /* compressed bytes that all threads together should hold */
    PIECE = 256 << 10,
    PROBE_INPUT = 4096,
    PROBE_OUTPUT = 1024,
};

typedef struct {
    const hio_source *source;
    const hio_section *section;
    const hio_inflaters *inflaters;
    const hio_whole_inflater *whole; /* NULL unless it can serve this section */
    size_t task_size;
    uint64_t end;
    uint64_t claimed;  /* where the next task starts */
    bool at_candidate; /* whether a stream seems to start there */
    uint64_t reached;  /* all before it has been consumed */
    uint64_t inflated;
} reader;

typedef struct {
    void *state;
    uint64_t start;
    uint64_t stop;
    uint64_t covered; /* `output` holds the streams from `start` to here */
    bool at_candidate;
    hio_buffer input;
    hio_buffer output;
    hio_buffer deferred;
} task;

static bool seems_to_start_stream(const reader *r, task *t, size_t at) {
    const unsigned char *head = (const unsigned char *)t->input.data + at;
    size_t in_len = t->input.size - at;
    size_t out_len = PROBE_OUTPUT;
    char out[PROBE_OUTPUT];
    if (in_len < 8 || (head[0] << 8 | head[1]) % 31 != 0 || head[1] & 0x20)
        return false;
    return r->whole->inflate(t->state, t->input.data + at, &in_len, out, &out_len) !=
           HIO_BAD_STREAM;
}

/* Load the task's bytes, up to the first likely stream start past the usual size. */
static hio_status find_task_end(reader *r, task *t, hio_error *err) {
    uint64_t left = r->end - t->start;
    size_t at = r->task_size;
    t->stop = r->end;
    r->at_candidate = false;
    while (t->input.size < left) {
        size_t more = (t->input.size > 0 ? PIECE : r->task_size) + (2 * (size_t)PROBE_INPUT);
        if (more > left - t->input.size)
            more = (size_t)(left - t->input.size);
        HIO_TRY(hio_source_append(r->source, t->start + t->input.size, more, &t->input, err));
        size_t limit = t->input.size - (t->input.size < left ? PROBE_INPUT : 0);
        for (; at < limit; at++) {
            const char *hit = memchr(t->input.data + at, 0x78, limit - at);
            at = hit ? (size_t)(hit - t->input.data) : limit - 1;
            r->at_candidate = hit && seems_to_start_stream(r, t, at);
            if (r->at_candidate || at >= MAX_TASK) {
                t->stop = t->start + at;
                return HIO_OK;
            }
        }
    }
    return HIO_OK;
}

static hio_status claim(void *context, void *worker, uint64_t *position, bool *finished,
                        hio_error *err) {
    reader *r = context;
    task *t = worker;
    *finished = r->claimed >= r->end;
    if (*finished)
        return HIO_OK;
    *position = t->start = t->covered = r->claimed;
    t->at_candidate = r->at_candidate;
    t->input.size = t->output.size = t->deferred.size = 0;
    t->stop = r->end;
    if (r->whole) {
        t->state = t->state ? t->state : r->whole->open();
        if (!t->state)
            return HIO_NOMEM;
        HIO_TRY(find_task_end(r, t, err));
    } else if (r->section->codec == HIO_PLAIN && r->end - t->start > r->task_size) {
        t->stop = t->start + r->task_size;
    }
    r->claimed = t->stop;
    return HIO_OK;
}

static hio_status inflate_task(void *context, void *worker, hio_error *err) {
    const reader *r = context;
    task *t = worker;
    if (r->section->codec == HIO_PLAIN) {
        t->covered = t->stop;
        return hio_source_append(r->source, t->start, (size_t)(t->stop - t->start), &t->output,
                                 err);
    }
    size_t room = 16 * (size_t)(t->stop - t->start);
    while (r->whole && t->at_candidate && t->covered < t->stop) {
        room = room < MAX_OUTPUT ? room : MAX_OUTPUT;
        HIO_TRY(hio_buffer_reserve(&t->output, room, 1));
        size_t in_len = (size_t)(t->stop - t->covered);
        size_t out_len = t->output.capacity - t->output.size;
        hio_inflate_result result =
            r->whole->inflate(t->state, t->input.data + (t->covered - t->start), &in_len,
                              t->output.data + t->output.size, &out_len);
        if (result == HIO_INFLATED) {
            t->covered += in_len;
            t->output.size += out_len;
        } else if (result == HIO_NEEDS_ROOM && t->output.capacity < MAX_OUTPUT) {
            room = 4 * t->output.capacity;
        } else {
            break;
        }
    }
    return HIO_OK;
}

static hio_status deliver(reader *r, task *t, hio_pipeline *pipeline, hio_error *err) {
    const hio_section *section = r->section;
    r->inflated += t->output.size;
    if (r->inflated > HIO_INFLATE_ALLOWANCE + (HIO_INFLATE_RATIO * (r->reached - section->offset)))
        return HIO_FAIL_AT_BYTE(err, r->reached,
                                "the %s inflates past the limit of %d MiB plus %d times its "
                                "compressed size",
                                section->name, HIO_INFLATE_ALLOWANCE >> 20, HIO_INFLATE_RATIO);
    return section->consume(section->context, t->output.data, t->output.size, r->reached,
                            &t->deferred, pipeline, err);
}

static void publish(void *context, void *worker) {
    const hio_section *section = ((reader *)context)->section;
    task *t = worker;
    if (section->complete)
        section->complete(section->context, &t->deferred);
    t->deferred.size = 0;
}

/* Inflate the one stream at r->reached. `used` counts the bytes of t->input already taken. */
static hio_status inflate_in_pieces(reader *r, task *t, size_t *used, hio_pipeline *pipeline,
                                    hio_error *err) {
    const uint64_t start = r->reached;
    bool ended = false;
    for (bool first = true; !ended; first = false) {
        if (*used == t->input.size && r->reached < r->end) {
            uint64_t left = r->end - r->reached;
            t->input.size = *used = 0;
            HIO_TRY(hio_source_append(r->source, r->reached,
                                      left < PIECE / 8 ? (size_t)left : PIECE / 8, &t->input, err));
        }
        size_t in_len = t->input.size - *used;
        size_t out_len = PIECE;
        hio_status status =
            r->inflaters->step(r->inflaters->context, r->section->codec, first,
                               t->input.data + *used, &in_len, t->output.data, &out_len, &ended);
        if (status == HIO_FORMAT)
            return HIO_FAIL_AT_BYTE(err, start, "a compressed stream of the %s is corrupt",
                                    r->section->name);
        HIO_TRY(status);
        if (!ended && in_len == 0 && out_len == 0)
            return HIO_FAIL_AT_BYTE(err, start, "a compressed stream of the %s is cut off",
                                    r->section->name);
        *used += in_len;
        r->reached += in_len;
        t->output.size = out_len;
        status = deliver(r, t, pipeline, err);
        if (status ==
            HIO_FORMAT) /* the checksum is still to come, so all of the stream is suspect */
            err->offset = (int64_t)start;
        HIO_TRY(status);
        publish(r, t);
        HIO_TRY(hio_pipeline_poll(pipeline, r->reached));
    }
    if (r->section->end_stream)
        r->section->end_stream(r->section->context);
    return HIO_OK;
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline, hio_error *err) {
    reader *r = context;
    task *t = worker;
    if (t->start == r->reached && t->covered > t->start) {
        r->reached = t->covered;
        HIO_TRY(deliver(r, t, pipeline, err));
    }
    if (r->reached >= t->stop)
        return HIO_OK;
    publish(r, t); /* the output is about to be overwritten */
    size_t used = t->input.size = t->output.size = 0;
    HIO_TRY(hio_buffer_reserve(&t->output, PIECE, 1));
    while (r->reached < t->stop)
        HIO_TRY(inflate_in_pieces(r, t, &used, pipeline, err));
    return HIO_OK;
}

static void release(void *context, void *worker) {
    task *t = worker;
    if (t->state)
        ((reader *)context)->whole->close(t->state);
    hio_buffer_free(&t->input);
    hio_buffer_free(&t->output);
    hio_buffer_free(&t->deferred);
}

/* A short section of a thousand streams still takes milliseconds, so it too is shared out. */
static size_t task_size(const hio_section *section, const hio_options *options) {
    if (options->chunk > 0 || options->threads < 2)
        return options->chunk > 0 ? options->chunk : DEFAULT_TASK;
    uint64_t share = section->length / TASKS_PER_THREAD / (uint64_t)options->threads;
    share = share < DEFAULT_TASK ? share : DEFAULT_TASK;
    return share > SMALLEST_TASK ? (size_t)share : SMALLEST_TASK;
}

hio_status hio_read_section(const hio_source *source, const hio_section *section,
                            const hio_inflaters *inflaters, const hio_options *options,
                            hio_error *err) {
    const bool is_fast = section->codec == HIO_ZLIB && !section->end_stream;
    reader r = {.source = source,
                .section = section,
                .inflaters = inflaters,
                .whole = is_fast ? inflaters->whole : NULL,
                .task_size = task_size(section, options),
                .end = section->offset + section->length,
                .claimed = section->offset,
                .at_candidate = true,
                .reached = section->offset};
    hio_stages stages = {&r, sizeof(task), claim, inflate_task, commit, publish, release};
    uint64_t useful = r.whole || section->codec == HIO_PLAIN ? section->length / r.task_size : 1;
    uint64_t affordable = IN_FLIGHT / ((section->length / section->streams) + 1);
    affordable = affordable < 2 ? 2 : affordable;
    return hio_pipeline_run(&stages, options, useful < affordable ? useful : affordable, err);
}
