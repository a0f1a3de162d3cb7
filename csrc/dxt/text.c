#include "dxt/text.h"

#include <inttypes.h>

#include "core/lines.h"
#include "core/simd.h"
#include "dxt/blocks.h"
#include "dxt/row.h"

enum { SHORTEST_ROW = 24, WHOLE_THREAD_ID = 15 };

/* A stretch of a chunk: rows that form one run, or lines that are not rows. */
typedef struct {
    hio_dxt_run run; /* count is 0 for other lines */
    hio_text text;
    int64_t line; /* within the chunk, from 0 */
    bool has_osts;
} piece;

typedef struct {
    hio_buffer segments; /* hio_dxt_segment */
    hio_buffer pieces;
    hio_text open_line; /* the input's last line, if it has no newline */
    int64_t lines;
    size_t vector_rows;
} chunk;

typedef struct {
    hio_dxt_blocks blocks;
    hio_dxt_table *table;
    hio_buffer ost_list;
    size_t expected_rows;
    bool simd;
    bool cut;
    bool until_row;  /* stop after the first row, when the job's header is known */
    bool stopped;    /* and it did */
    bool in_context; /* the rows lie before the range of bytes, and are only counted */
} reader;

static bool continues(const hio_dxt_run *run, const hio_dxt_row *row) {
    return run->count > 0 && run->module == row->module && run->op == row->op &&
           run->rank == row->rank && run->has_offset == row->has_offset &&
           run->has_thread == row->has_thread &&
           (size_t)run->first_segment + run->count == (size_t)row->segment;
}

static hio_dxt_run run_from(const hio_dxt_row *row, const hio_dxt_segment *segments) {
    return (hio_dxt_run){.segments = (const char *)segments,
                         .stride = sizeof *segments,
                         .rank = row->rank,
                         .first_segment = row->segment,
                         .module = row->module,
                         .op = row->op,
                         .has_offset = row->has_offset,
                         .has_thread = row->has_thread};
}

static hio_status parse_chunk(void *context, void *worker, hio_text text, int64_t *lines) {
    const reader *r = context;
    chunk *c = worker;
    c->open_line = (hio_text){text.end, text.end};
    while (c->open_line.at > text.at && c->open_line.at[-1] != '\n')
        c->open_line.at--;
    text.end = c->open_line.at;
    c->pieces.size = c->vector_rows = 0;
    c->lines = 0;
    size_t most = (hio_length(text) / SHORTEST_ROW) + 2;
    HIO_TRY(hio_buffer_reserve(&c->segments, most, sizeof(hio_dxt_segment)));
    hio_dxt_segment *next = HIO_ITEMS(c->segments, hio_dxt_segment);
    piece *p = NULL;
    while (text.at < text.end) {
        const char *from = text.at;
        hio_text line = hio_take_line(&text);
        hio_dxt_row row;
        bool is_row = line.at < line.end && *line.at != '#' && !hio_dxt_parse_row(line, &row);
        if (!p || (is_row ? !continues(&p->run, &row) : p->run.count > 0)) {
            piece fresh = {.text = {from, from}, .line = c->lines};
            if (is_row)
                fresh.run = run_from(&row, next);
            HIO_TRY(HIO_PUSH(&c->pieces, fresh));
            p = HIO_ITEMS(c->pieces, piece) + HIO_COUNT(c->pieces, piece) - 1;
        }
        c->lines++;
        if (is_row) {
            *next++ = row.values;
            p->has_osts |= row.osts.at < row.osts.end;
            size_t more = r->simd && row.aligned
                              ? hio_dxt_continue_rows(&row, line.at, &text, next, &p->has_osts)
                              : 0;
            next += more;
            p->run.count += 1 + more;
            c->lines += (int64_t)more;
            c->vector_rows += more;
        }
        p->text.end = text.at;
    }
    *lines = c->lines;
    return HIO_OK;
}

/* Without a layout to compute them from, a row's own OSTs are kept: one row at a time. */
static hio_status commit_with_osts(reader *r, piece *p, hio_pipeline *pipeline) {
    hio_text text = p->text;
    hio_dxt_run one = p->run;
    one.count = 1;
    for (; text.at < text.end; one.segments += one.stride, one.first_segment++) {
        hio_dxt_row row;
        int64_t ost = 0;
        r->ost_list.size = 0;
        bool parsed = hio_dxt_parse_row(hio_take_line(&text), &row) == NULL;
        while (parsed && hio_dxt_take_ost(&row.osts, &ost))
            HIO_TRY(HIO_PUSH(&r->ost_list, ost));
        one.osts = -1;
        if (r->ost_list.size > 0)
            HIO_TRY(hio_strings_intern(&r->table->ost_lists, r->ost_list.data, r->ost_list.size,
                                       &one.osts));
        one.osts++;
        HIO_TRY(hio_dxt_admit(r->table, &one, pipeline));
        hio_dxt_fill(r->table, &one);
    }
    return HIO_OK;
}

static hio_status commit_rows(reader *r, piece *p, int64_t number, hio_pipeline *pipeline,
                              hio_error *err) {
    bool fits = false;
    HIO_TRY(hio_dxt_blocks_place(&r->blocks, &p->run, number, &fits, err));
    if (!fits || r->in_context)
        return HIO_OK;
    HIO_TRY(hio_dxt_expect(r->table, r->expected_rows, pipeline));
    if (p->has_osts && !hio_dxt_has_layout(r->table, p->run.file))
        return commit_with_osts(r, p, pipeline);
    return hio_dxt_admit(r->table, &p->run, pipeline);
}

static hio_status commit_line(reader *r, hio_text line, int64_t number, hio_error *err) {
    hio_dxt_row row;
    if (!hio_dxt_opens_row(line))
        return hio_dxt_blocks_line(&r->blocks, line, number, err);
    r->blocks.began = true;
    return hio_dxt_blocks_reject(&r->blocks, line, number, hio_dxt_parse_row(line, &row), err);
}

/* A last line without a newline counts only if no value of it can have lost digits. */
static bool is_whole(const reader *r, hio_text line, hio_dxt_row *row) {
    const hio_dxt_block *block = &r->blocks.block;
    if (hio_dxt_parse_row(line, row))
        return false;
    if (row->has_thread)
        return row->thread.end < line.end || hio_length(row->thread) >= WHOLE_THREAD_ID;
    if ((block->has_title && block->title_thread) || r->table->columns[HIO_DXT_THREAD].data)
        return hio_find(line, "N/A") != NULL;
    const char *point = memchr(row->end.at, '.', hio_length(row->end));
    return row->end.end - point > 4;
}

static hio_status commit_open_line(reader *r, hio_text text, int64_t number, hio_pipeline *pipeline,
                                   hio_error *err) {
    hio_text whole = text;
    hio_text line = hio_take_line(&text);
    hio_text rest = hio_trim(line);
    hio_dxt_row row;
    if (rest.at == rest.end)
        return HIO_OK;
    if (is_whole(r, line, &row)) {
        piece p = {run_from(&row, &row.values), whole, 0, row.osts.at < row.osts.end};
        p.run.count = 1;
        HIO_TRY(commit_rows(r, &p, number, pipeline, err));
        hio_dxt_fill(r->table, &p.run);
        return HIO_OK;
    }
    if (memchr(line.at, '\r', hio_length(line)))
        return hio_dxt_blocks_reject(&r->blocks, line, number, "one line", err);
    if (hio_take(&rest, "# no DXT module data"))
        return commit_line(r, line, number, err);
    r->cut = true;
    HIO_NOTE_LOSS(&r->table->notes, HIO_NOTE_CUT,
                  "the text is cut off in line %" PRId64 ", which was left out: '%s'", number,
                  hio_quote(line.at, hio_length(line)).text);
    return HIO_OK;
}

static hio_status commit_chunk(void *context, void *worker, int64_t first_line,
                               hio_pipeline *pipeline, hio_error *err) {
    reader *r = context;
    chunk *c = worker;
    piece *pieces = HIO_ITEMS(c->pieces, piece);
    for (size_t i = 0; i < HIO_COUNT(c->pieces, piece); i++) {
        piece *p = &pieces[i];
        int64_t number = first_line + p->line;
        if (p->run.count > 0)
            HIO_TRY(commit_rows(r, p, number, pipeline, err));
        while (p->run.count == 0 && p->text.at < p->text.end)
            HIO_TRY(commit_line(r, hio_take_line(&p->text), number++, err));
        r->stopped = r->until_row && p->run.count > 0;
        if (r->stopped)
            return HIO_STOPPED;
    }
    r->blocks.out->vector_rows += c->vector_rows;
    if (c->open_line.at < c->open_line.end)
        return commit_open_line(r, c->open_line, first_line + c->lines, pipeline, err);
    return HIO_OK;
}

static void publish_chunk(void *context, void *worker) {
    const chunk *c = worker;
    hio_dxt_table *table = ((reader *)context)->table;
    const piece *pieces = HIO_ITEMS(c->pieces, piece);
    const size_t count = HIO_COUNT(c->pieces, piece);
    if (count > 0)
        hio_dxt_populate(table, &pieces[count - 1].run);
    for (size_t i = 0; i < count; i++)
        hio_dxt_fill(table, &pieces[i].run);
}

static void release_chunk(void *worker) {
    chunk *c = worker;
    hio_buffer_free(&c->segments);
    hio_buffer_free(&c->pieces);
}

/* What a read takes its lines from. */
typedef struct {
    const hio_source *source;
    const hio_options *options;
    bool numbered; /* count the lines before a range, which only messages need */
} input;

static hio_status read_range(reader *r, const input *in, uint64_t start, uint64_t end,
                             hio_error *err) {
    hio_line_stages stages = {
        r, sizeof(chunk), parse_chunk, commit_chunk, publish_chunk, release_chunk};
    hio_line_range range = {start, end, 1};
    if (in->numbered)
        HIO_TRY(hio_line_number(in->source, start, &range.first_line, err));
    r->stopped = false;
    hio_status status = hio_read_line_range(in->source, range, &stages, in->options, err);
    return r->stopped ? HIO_OK : status;
}

/* Read what the lines from `start` on depend on: the job's header, and their block so far. Any
 * damage there is for the reader of that range to report. */
static hio_status read_context(reader *r, const input *in, uint64_t start, hio_error *err) {
    uint64_t block = 0;
    HIO_TRY(hio_line_before(in->source, start, "# DXT, file_id:", &block, err));
    r->in_context = r->blocks.skip_errors = r->until_row = true;
    HIO_TRY(read_range(r, in, 0, block, err));
    r->until_row = false;
    HIO_TRY(read_range(r, in, block, start, err));
    r->in_context = false;
    r->blocks.skip_errors = in->options->skip_errors;
    memset(&r->table->notes, 0, sizeof r->table->notes);
    return HIO_OK;
}

static hio_status read_wanted(reader *r, const input *in, hio_error *err) {
    const hio_dxt_filter *filter = r->table->filter;
    const uint64_t size = in->source->read ? UINT64_MAX : in->source->size;
    uint64_t start = 0;
    uint64_t end = size;
    if (filter->by_bytes && !in->source->read) {
        end = filter->end_byte < size ? filter->end_byte : size;
        start = filter->first_byte < end ? filter->first_byte : end;
    }
    if (start > 0)
        HIO_TRY(read_context(r, in, start, err));
    r->expected_rows = in->source->read ? 0 : (size_t)(end - start) / (HIO_ROW_TIMES_END + 1);
    r->until_row = filter->header_only;
    HIO_TRY(read_range(r, in, start, end, err));
    if (r->stopped)
        r->table->rows = 0;
    else if (end == size)
        HIO_TRY(hio_dxt_blocks_end(&r->blocks, r->cut, err));
    return hio_dxt_finish(r->table);
}

static hio_status read_text(const input *in, const hio_dxt_filter *filter, hio_dxt_text *out,
                            hio_error *err) {
    memset(out, 0, sizeof *out);
    hio_dxt_init(&out->table, filter);
    reader r = {.table = &out->table, .simd = in->options->simd && hio_simd_available()};
    hio_status status = hio_dxt_blocks_init(&r.blocks, out, in->options->skip_errors);
    if (status == HIO_OK)
        status = read_wanted(&r, in, err);
    hio_dxt_blocks_release(&r.blocks);
    hio_buffer_free(&r.ost_list);
    return status;
}

hio_status hio_dxt_read_text(const hio_source *source, const hio_dxt_filter *filter,
                             const hio_options *options, hio_dxt_text *out, hio_error *err) {
    input in = {source, options, .numbered = false};
    hio_status status = read_text(&in, filter, out, err);
    bool has_message =
        status == HIO_FORMAT || (status == HIO_OK && hio_has_notes(&out->table.notes));
    if (!has_message || !filter->by_bytes || filter->first_byte == 0 || source->read)
        return status;
    /* Only now is it worth going through all that lies before the range. */
    hio_dxt_text_release(out);
    in.numbered = true;
    return read_text(&in, filter, out, err);
}

void hio_dxt_text_release(hio_dxt_text *text) {
    hio_dxt_release(&text->table);
    hio_buffer_free(&text->jobs);
    hio_buffer_free(&text->headers);
    hio_strings_free(&text->mounts);
    hio_buffer_free(&text->file_mounts);
}
