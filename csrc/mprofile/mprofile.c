#include "mprofile/mprofile.h"

#include <inttypes.h>
#include <math.h>

#include "core/lines.h"
#include "core/simd.h"
#include "mprofile/record.h"

enum { NOTE_CUT, NOTE_TORN, NOTE_SKIPPED, NOTE_BACKWARD, NOTE_EMPTY };
enum { SHORTEST_SAMPLE = 8, USUAL_SAMPLE = 29, TIME_DECIMALS = 4 };

/* A stretch of a chunk: samples, and then lines that are not samples. */
typedef struct {
    size_t first;
    size_t count;
    size_t steps_back; /* samples earlier than the one before, within the piece */
    hio_text others;
    int64_t line; /* of the first sample within the chunk, from 0 */
} piece;

typedef struct {
    hio_buffer mem, time, child, pieces;
    hio_mprof_samples samples;
    hio_text open_line; /* the input's last line, if it has no newline */
    int64_t lines;
    size_t vector_rows;
    size_t row;
} chunk;

typedef struct {
    hio_mprofile *out;
    const hio_options *options;
    size_t rows;
    size_t capacity;
    size_t expected_rows;
    double last_time;
    size_t tails_due; /* each torn line has an untagged tail further on */
    bool in_command;
    bool began;
    bool has_banner;
} reader;

static void add_sample(hio_mprof_samples *samples, const hio_mprof_record *record) {
    samples->mem[samples->count] = record->values[0];
    samples->time[samples->count] = record->values[1];
    hio_mprof_set_child(samples, record->number);
    samples->count++;
}

/* Whether a line without its newline ends in a time that has lost no digit. */
static bool ends_in_time(hio_text line) {
    line = hio_trim_end(line);
    if (hio_length(line) <= TIME_DECIMALS + 1 || line.end[-TIME_DECIMALS - 1] != '.')
        return false;
    for (int i = 1; i <= TIME_DECIMALS; i++)
        if (!hio_is_digit(line.end[-i]))
            return false;
    return true;
}

static hio_status prepare(chunk *c, size_t text_size) {
    size_t most = (text_size / SHORTEST_SAMPLE) + 2;
    HIO_TRY(hio_buffer_reserve(&c->mem, most, sizeof(double)));
    HIO_TRY(hio_buffer_reserve(&c->time, most, sizeof(double)));
    HIO_TRY(hio_buffer_reserve(&c->child, most, sizeof(int64_t)));
    c->samples = (hio_mprof_samples){HIO_ITEMS(c->mem, double), HIO_ITEMS(c->time, double),
                                     HIO_ITEMS(c->child, int64_t), 0, false};
    c->pieces.size = c->vector_rows = 0;
    c->lines = 0;
    return HIO_OK;
}

static hio_status close_piece(chunk *c, piece *p) {
    const double *time = c->samples.time + p->first;
    p->count = c->samples.count - p->first;
    size_t steps = 0;
    for (size_t i = 1; i < p->count; i++)
        steps += time[i] < time[i - 1];
    p->steps_back = steps;
    return HIO_PUSH(&c->pieces, *p);
}

static hio_status parse_chunk(void *context, void *worker, hio_text text, int64_t *lines) {
    const reader *r = context;
    chunk *c = worker;
    const bool simd = r->options->simd && hio_simd_available();
    HIO_TRY(prepare(c, hio_length(text)));
    c->open_line = (hio_text){text.end, text.end};
    piece p = {0};
    while (text.at < text.end) {
        const char *from = text.at;
        hio_text line = hio_take_line(&text);
        hio_mprof_record record;
        bool is_open = text.at[-1] != '\n';
        bool is_call = *from == 'F'; /* it is parsed in the commit */
        bool is_sample = !is_call && !hio_mprof_parse_record(line, &record) &&
                         record.tag <= HIO_CHLD && (!is_open || ends_in_time(line));
        if (is_open && !is_sample) {
            c->open_line.at = from;
            break;
        }
        if (is_sample && p.others.at) {
            HIO_TRY(close_piece(c, &p));
            p = (piece){.first = c->samples.count, .line = c->lines};
        }
        c->lines++;
        if (!is_sample) {
            p.others = (hio_text){p.others.at ? p.others.at : from, text.at};
            continue;
        }
        add_sample(&c->samples, &record);
        size_t before = c->samples.count;
        if (simd)
            hio_mprof_continue_samples(&text, &c->samples);
        c->lines += (int64_t)(c->samples.count - before);
        c->vector_rows += c->samples.count - before;
    }
    *lines = c->lines;
    return close_piece(c, &p);
}

static hio_status add_run(reader *r, bool has_command) {
    hio_mprof_run run = {(int64_t)r->rows, (int64_t)r->out->commands.size, has_command};
    r->last_time = -INFINITY;
    return HIO_PUSH(&r->out->runs, run);
}

static hio_status extend_command(reader *r, hio_text text) {
    hio_mprofile *out = r->out;
    HIO_TRY(hio_buffer_append(&out->commands, text.at, hio_length(text)));
    HIO_TRY(hio_buffer_append(&out->commands, "\n", 1));
    hio_mprof_run *runs = HIO_ITEMS(out->runs, hio_mprof_run);
    runs[HIO_COUNT(out->runs, hio_mprof_run) - 1].command_end = (int64_t)out->commands.size;
    return HIO_OK;
}

static hio_status commit_record(reader *r, const hio_mprof_record *record) {
    r->began = true;
    r->in_command = record->tag == HIO_CMDLINE;
    if (r->in_command) {
        HIO_TRY(add_run(r, true));
        return extend_command(r, record->text);
    }
    int32_t name = 0;
    const double *v = record->values;
    HIO_TRY(hio_strings_intern(&r->out->names, record->text.at, hio_length(record->text), &name));
    hio_mprof_call call = {
        .name = name,
        .level = record->number < INT32_MAX ? (int32_t)record->number : INT32_MAX,
        .mem_start = v[0],
        .start = v[1],
        .mem_end = v[2],
        .end = v[3],
    };
    return HIO_PUSH(&r->out->calls, call);
}

static hio_status reject(reader *r, hio_text line, int64_t number, const char *expected,
                         hio_error *err) {
    hio_excerpt found = hio_quote(line.at, hio_length(line));
    const char *hint = hio_line_hint(line);
    if (!r->options->skip_errors)
        return HIO_FAIL_SKIPPABLY(err, number, "expected %s, found '%s'.%s", expected, found.text,
                                  hint);
    HIO_NOTE_LOSS(&r->out->notes, NOTE_SKIPPED,
                  "line %" PRId64 " was skipped: expected %s, found '%s'", number, expected,
                  found.text);
    return HIO_OK;
}

static void note_torn(reader *r, hio_text line, int64_t number) {
    HIO_NOTE_LOSS(&r->out->notes, NOTE_TORN,
                  "line %" PRId64
                  " is torn, as when two processes write at once, and was left out: '%s'",
                  number, hio_quote(line.at, hio_length(line)).text);
}

static hio_status commit_line(reader *r, hio_text line, int64_t number, hio_error *err) {
    hio_mprof_record record;
    const char *expected = hio_mprof_parse_record(line, &record);
    bool untagged = record.tag == HIO_UNTAGGED;
    if (record.tag == HIO_CMDLINE && !memchr(line.at, '\r', hio_length(line)))
        return commit_record(r, &record);
    if (memchr(line.at, '\r', hio_length(line)))
        return reject(r, line, number, "one record on the line", err);
    const char *glued = hio_mprof_find_glued(line);
    if (untagged && r->in_command && !glued)
        return extend_command(r, line);
    if (glued) {
        note_torn(r, line, number);
        r->tails_due++;
        r->began = true;
        r->in_command = false;
        (void)hio_mprof_parse_record((hio_text){glued, line.end}, &record);
        return record.tag == HIO_CMDLINE ? commit_record(r, &record) : HIO_OK;
    }
    if (!expected)
        return commit_record(r, &record);
    if (hio_length(hio_trim(line)) == 0)
        return HIO_OK;
    if (untagged && r->tails_due > 0) {
        note_torn(r, line, number);
        r->tails_due--;
        return HIO_OK;
    }
    /* Above the first record is room for a job's banner. */
    r->has_banner |= !r->began;
    return untagged && !r->began && !ends_in_time(line) ? HIO_OK
                                                        : reject(r, line, number, expected, err);
}

/* A FUNC without its newline may have lost its level, or a digit of it. */
static hio_status commit_open_line(reader *r, hio_text text, int64_t number, hio_error *err) {
    hio_text line = hio_take_line(&text);
    hio_mprof_record record;
    size_t calls = HIO_COUNT(r->out->calls, hio_mprof_call);
    bool levelless = calls > 0 && HIO_ITEMS(r->out->calls, hio_mprof_call)[calls - 1].level < 0;
    bool whole = !hio_mprof_parse_record(line, &record) && record.tag == HIO_FUNC &&
                 (record.number == 0 || (record.number < 0 && levelless && ends_in_time(line)));
    if (whole || hio_length(hio_trim(line)) == 0 || memchr(line.at, '\r', hio_length(line)))
        return commit_line(r, line, number, err);
    r->began |= record.tag != HIO_UNTAGGED;
    r->has_banner |= !r->began;
    HIO_NOTE_LOSS(&r->out->notes, NOTE_CUT,
                  "the file is cut off in line %" PRId64
                  ", which has no newline and was left out: '%s'",
                  number, hio_quote(line.at, hio_length(line)).text);
    return HIO_OK;
}

static hio_status commit_samples(reader *r, const chunk *c, const piece *p, int64_t number) {
    const double *time = c->samples.time + p->first;
    if (r->out->runs.size == 0)
        HIO_TRY(add_run(r, false));
    size_t steps = p->steps_back + (time[0] < r->last_time);
    if (steps > 0) {
        size_t i = 0;
        while (!(time[i] < (i > 0 ? time[i - 1] : r->last_time)))
            i++;
        hio_note(&r->out->notes, NOTE_BACKWARD,
                 "time steps back at line %" PRId64 ": several processes seem to have written this "
                 "file, and their samples cannot be told apart. Give each its own with -o",
                 number + (int64_t)i);
        r->out->notes.count[NOTE_BACKWARD] += steps - 1;
    }
    r->last_time = time[p->count - 1];
    r->rows += p->count;
    r->began = true;
    r->in_command = false;
    return HIO_OK;
}

static hio_status make_room(reader *r, const chunk *c, hio_pipeline *pipeline) {
    hio_mprofile *out = r->out;
    if (r->rows > r->capacity) {
        hio_pipeline_drain(pipeline);
        r->capacity = r->rows > r->expected_rows ? r->rows + (r->rows / 2) : r->expected_rows;
        HIO_TRY(hio_buffer_resize(&out->mem, r->capacity, sizeof(double)));
        HIO_TRY(hio_buffer_resize(&out->timestamp, r->capacity, sizeof(double)));
        if (out->process.data)
            HIO_TRY(hio_buffer_resize(&out->process, r->capacity, sizeof(int32_t)));
    }
    if (!c->samples.has_children || out->process.data)
        return HIO_OK;
    hio_pipeline_drain(pipeline);
    return hio_buffer_zeros(&out->process, r->capacity, sizeof(int32_t));
}

/* Replace each child's number by its code. */
static hio_status code_children(reader *r, chunk *c) {
    for (size_t i = 0; c->samples.has_children && i < c->samples.count; i++) {
        int32_t code = -1;
        int64_t *child = &c->samples.child[i];
        if (*child >= 0)
            HIO_TRY(hio_strings_intern(&r->out->children, child, sizeof *child, &code));
        *child = code + 1;
    }
    return HIO_OK;
}

static hio_status commit_chunk(void *context, void *worker, int64_t first_line,
                               hio_pipeline *pipeline, hio_error *err) {
    reader *r = context;
    chunk *c = worker;
    c->row = r->rows;
    for (size_t i = 0; i < HIO_COUNT(c->pieces, piece); i++) {
        piece *p = HIO_ITEMS(c->pieces, piece) + i;
        int64_t number = first_line + p->line;
        if (p->count > 0)
            HIO_TRY(commit_samples(r, c, p, number));
        number += (int64_t)p->count;
        while (p->others.at != p->others.end)
            HIO_TRY(commit_line(r, hio_take_line(&p->others), number++, err));
    }
    if (c->open_line.at < c->open_line.end)
        HIO_TRY(commit_open_line(r, c->open_line, first_line + c->lines, err));
    r->out->vector_rows += c->vector_rows;
    HIO_TRY(make_room(r, c, pipeline));
    return code_children(r, c);
}

/* The chunk that enters a step has the next one mapped, so that threads seldom map side by side,
 * where they would wait for one page table. */
static size_t mapped_before(const hio_buffer *column, size_t row) {
    enum { STEP = 256 << 10 };
    const size_t steps = row > 0 ? (((row * sizeof(double)) - 1) / STEP) + 2 : 0;
    return steps * STEP < column->size ? steps * STEP : column->size;
}

static void copy_values(const hio_buffer *column, size_t row, const double *values, size_t count) {
    const size_t from = mapped_before(column, row);
    hio_buffer_populate(column, from, mapped_before(column, row + count) - from);
    memcpy(HIO_ITEMS(*column, double) + row, values, count * sizeof *values);
}

static void publish_chunk(void *context, void *worker) {
    hio_mprofile *out = ((reader *)context)->out;
    const chunk *c = worker;
    const hio_mprof_samples *s = &c->samples;
    if (s->count == 0)
        return;
    copy_values(&out->mem, c->row, s->mem, s->count);
    copy_values(&out->timestamp, c->row, s->time, s->count);
    for (size_t i = 0; out->process.data && i < s->count; i++)
        HIO_ITEMS(out->process, int32_t)[c->row + i] = s->has_children ? (int32_t)s->child[i] : 0;
}

static void release_chunk(void *worker) {
    chunk *c = worker;
    hio_buffer_free(&c->mem);
    hio_buffer_free(&c->time);
    hio_buffer_free(&c->child);
    hio_buffer_free(&c->pieces);
}

/* Columns that stay all zero are never written, and so cost no memory. */
static hio_status finish(const reader *r, hio_mprofile *out) {
    out->mem.size = out->timestamp.size = r->rows * sizeof(double);
    if (out->process.data) {
        out->process.size = r->rows * sizeof(int32_t);
        hio_narrow_codes(&out->process, 1 + hio_strings_count(&out->children));
    } else {
        HIO_TRY(hio_buffer_zeros(&out->process, r->rows, 1));
    }
    HIO_TRY(hio_buffer_zeros(&out->run, r->rows, sizeof(int32_t)));
    const hio_mprof_run *runs = HIO_ITEMS(out->runs, hio_mprof_run);
    size_t end = r->rows;
    for (size_t run = HIO_COUNT(out->runs, hio_mprof_run); run > 1; run--)
        for (; end > (size_t)runs[run - 1].first_row; end--)
            HIO_ITEMS(out->run, int32_t)[end - 1] = (int32_t)run - 1;
    return HIO_OK;
}

hio_status hio_mprofile_read(const hio_source *source, const hio_options *options,
                             hio_mprofile *out, hio_error *err) {
    memset(out, 0, sizeof *out);
    reader r = {.out = out,
                .options = options,
                .expected_rows = source->read ? 0 : source->size / USUAL_SAMPLE};
    hio_line_stages stages = {&r,           sizeof(chunk), parse_chunk,
                              commit_chunk, publish_chunk, release_chunk};
    HIO_TRY(hio_read_lines(source, &stages, options, err));
    if (!r.began && r.has_banner)
        return HIO_FAIL_AT_LINE(err, 1, "found no CMDLINE, MEM or FUNC line of mprof");
    if (!r.began)
        hio_note(
            &out->notes, NOTE_EMPTY,
            "the file is empty, as it is when mprof is killed before it first flushes its samples");
    return finish(&r, out);
}

void hio_mprofile_release(hio_mprofile *profile) {
    hio_buffer *buffers[] = {&profile->run,  &profile->process,  &profile->timestamp, &profile->mem,
                             &profile->runs, &profile->commands, &profile->calls};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        hio_buffer_free(buffers[i]);
    hio_strings_free(&profile->children);
    hio_strings_free(&profile->names);
}
