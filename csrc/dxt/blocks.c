#include "dxt/blocks.h"

#include <inttypes.h>

#include "dxt/row.h"

enum { MAX_HEADER = 4 << 20 };

static const char UNKNOWN[] = "(unknown)";

static hio_dxt_job *current_job(const hio_dxt_blocks *b) {
    return HIO_ITEMS(b->out->jobs, hio_dxt_job) + HIO_COUNT(b->out->jobs, hio_dxt_job) - 1;
}

static hio_status add_job(hio_dxt_blocks *b) {
    hio_dxt_job job = {(int64_t)b->out->table.rows, (int64_t)b->out->headers.size, 0};
    b->out->table.job = (int32_t)HIO_COUNT(b->out->jobs, hio_dxt_job);
    b->in_header = true;
    b->job_has_version = b->says_empty = false;
    return HIO_PUSH(&b->out->jobs, job);
}

static void reset_block(hio_dxt_blocks *b, int64_t line) {
    b->block = (hio_dxt_block){.line = line, .file = -1, .host = -1, .mount = -1};
    b->name.size = b->layout.stated.components.size = b->layout.stated.ost_ids.size = 0;
}

hio_status hio_dxt_blocks_init(hio_dxt_blocks *blocks, hio_dxt_text *out, bool skip_errors) {
    *blocks = (hio_dxt_blocks){.out = out, .skip_errors = skip_errors};
    reset_block(blocks, 0);
    HIO_TRY(
        hio_buffer_reserve(&blocks->name, 1, 1)); /* so that even an empty name has an address */
    return add_job(blocks);
}

hio_status hio_dxt_blocks_reject(hio_dxt_blocks *blocks, hio_text line, int64_t number,
                                 const char *expected, hio_error *err) {
    hio_excerpt found = hio_quote(line.at, hio_length(line));
    const char *hint = hio_line_hint(line);
    if (!blocks->skip_errors)
        return HIO_FAIL_SKIPPABLY(err, number, "expected %s, found '%s'.%s", expected, found.text,
                                  hint);
    HIO_NOTE_LOSS(&blocks->out->table.notes, HIO_NOTE_SKIPPED,
                  "line %" PRId64 " was skipped: expected %s, found '%s'%s%s", number, expected,
                  found.text, *hint ? "." : "", hint);
    return HIO_OK;
}

/* No rank line came, so the lines after the file's own were no part of its name. */
static hio_status abandon_name(hio_dxt_blocks *b, hio_error *err) {
    if (!b->name_open)
        return HIO_OK;
    hio_text rest = {b->name.data + b->name_first, b->name.data + b->name_complete};
    b->name_open = false;
    b->name.size = b->name_first;
    while (rest.at < rest.end && *rest.at == '\n')
        rest.at++;
    return b->name_stray ? hio_dxt_blocks_reject(b, hio_take_line(&rest), b->name_stray,
                                                 "a row or a '#' line", err)
                         : HIO_OK;
}

#define MISCOUNT                                                                                   \
    "the block at line %" PRId64 " has %" PRIu64 " rows where it announces %" PRIu64               \
    ": the text was "

static hio_status close_block(hio_dxt_blocks *b, int64_t next_line, hio_error *err) {
    const hio_dxt_block *k = &b->block;
    HIO_TRY(abandon_name(b, err));
    hio_notes *notes = &b->out->table.notes;
    if (k->has_counts && k->rows < k->promised)
        HIO_NOTE_LOSS(notes, HIO_NOTE_FEWER_ROWS, MISCOUNT "cut off or filtered", k->line, k->rows,
                      k->promised);
    else if (k->has_counts && k->rows > k->promised)
        hio_note(notes, HIO_NOTE_MORE_ROWS, MISCOUNT "edited", k->line, k->rows, k->promised);
    reset_block(b, next_line);
    return HIO_OK;
}

static void note_refusal(hio_dxt_blocks *b, int64_t line) {
    HIO_NOTE_LOSS(
        &b->out->table.notes, HIO_NOTE_REFUSED,
        "the requests of the module at line %" PRId64 " are missing: the text was cut off "
        "there, or darshan-dxt-parser refused to print a module with incomplete data. Read "
        "the .darshan log itself, or run the parser with --show-incomplete",
        line);
}

static hio_status close_job(hio_dxt_blocks *b, int64_t next_line, hio_error *err) {
    if (b->bare_banner)
        note_refusal(b, b->bare_banner);
    b->bare_banner = 0;
    return close_block(b, next_line, err);
}

static hio_status take_file(hio_dxt_blocks *b, hio_text text, int64_t number, bool *valid,
                            hio_error *err) {
    HIO_TRY(close_block(b, number, err));
    hio_take_blanks(&text);
    *valid = hio_take_unsigned(&text, &b->block.id) && hio_take(&text, ", file_name:");
    if (!*valid) {
        b->block.id = 0; /* it may have lost digits */
        return HIO_OK;
    }
    hio_take(&text, " ");
    b->name_open = true;
    b->name_first = b->name_complete = hio_length(text);
    b->name_stray = 0;
    return hio_buffer_append(&b->name, text.at, hio_length(text));
}

static hio_status continue_name(hio_dxt_blocks *b, hio_text line, int64_t number, hio_error *err) {
    if (b->name.size > MAX_HEADER)
        return abandon_name(b, err);
    HIO_TRY(hio_buffer_append(&b->name, "\n", 1));
    HIO_TRY(hio_buffer_append(&b->name, line.at, hio_length(line)));
    if (hio_length(hio_trim(line)) > 0) {
        b->name_complete = b->name.size;
        b->name_stray = b->name_stray ? b->name_stray : number;
    }
    return HIO_OK;
}

static hio_status take_rank(hio_dxt_blocks *b, hio_text text, int64_t number, bool *valid,
                            hio_error *err) {
    int64_t rank = 0;
    hio_text host = hio_trim_end(text);
    if (b->name_open) {
        hio_text name = {b->name.data, b->name.data + b->name_complete};
        /* A name may end in a blank, but if the host does too, every line was padded. */
        bool padded = host.end < text.end && host.end[-1] != ':';
        size_t padding = padded ? (size_t)(text.end - host.end) : 0;
        size_t blanks = hio_length(name) - hio_length(hio_trim_end(name));
        b->name.size = hio_length(name) - (padding < blanks ? padding : blanks);
        b->name_open = false;
    } else if (b->block.has_rank_line || b->block.rows > 0) {
        HIO_TRY(close_block(b, number, err));
    }
    hio_take_blanks(&host);
    *valid = hio_take_integer(&host, &rank) && hio_take(&host, ", hostname:");
    b->block.has_rank_line = true;
    host = hio_trim(host);
    return *valid
               ? hio_strings_intern(&b->out->table.hosts, host.at, hio_length(host), &b->block.host)
               : HIO_OK;
}

static hio_status take_counts(hio_dxt_blocks *b, hio_text text, int64_t number, bool *valid,
                              hio_error *err) {
    int64_t writes = 0;
    int64_t reads = 0;
    if (b->block.has_counts || b->block.rows > 0)
        HIO_TRY(close_block(b, number, err));
    *valid = hio_take_keyed(&text, "", &writes) && hio_take_keyed(&text, "read_count:", &reads) &&
             writes >= 0 && reads >= 0;
    b->block.has_counts = *valid;
    b->block.promised = (uint64_t)writes + (uint64_t)reads;
    return HIO_OK;
}

/* The text after "# DXT, ". Keys that a later parser may add are passed over. */
static hio_status take_block_line(hio_dxt_blocks *b, hio_text text, int64_t number, bool *valid,
                                  hio_error *err) {
    b->began = true;
    b->in_header = false;
    b->bare_banner = 0;
    if (hio_take(&text, "file_id:"))
        return take_file(b, text, number, valid, err);
    if (hio_take(&text, "rank:"))
        return take_rank(b, text, number, valid, err);
    HIO_TRY(abandon_name(b, err));
    if (hio_take(&text, "write_count:"))
        return take_counts(b, text, number, valid, err);
    if (hio_take(&text, "Lustre "))
        return hio_dxt_layout_line(&b->layout, text, valid);
    if (hio_take(&text, "mnt_pt: ")) {
        text = hio_trim_end(text);
        return hio_strings_intern(&b->out->mounts, text.at, hio_length(text), &b->block.mount);
    }
    return HIO_OK;
}

static void take_incomplete(hio_dxt_blocks *b, hio_text text, int64_t number) {
    static const char *const modules[] = {"The DXT_POSIX module", "The DXT_MPIIO module",
                                          "The LUSTRE module"};
    for (int i = 0; i < 3; i++)
        if (hio_find(text, modules[i]))
            current_job(b)->partial |= 1 << i;
    if (hio_take(&text, "*ERROR*"))
        note_refusal(b, number);
    b->bare_banner = 0;
}

static hio_status take_header_line(hio_dxt_blocks *b, hio_text text, int64_t number,
                                   hio_error *err) {
    hio_text rest = text;
    int64_t start = 0;
    if (hio_take(&rest, "darshan log version:")) {
        HIO_TRY(close_job(b, number, err));
        if (b->job_has_version || !b->in_header)
            HIO_TRY(add_job(b));
        b->began = b->job_has_version = true;
    } else if (hio_take(&rest, "DXT_POSIX module data") ||
               hio_take(&rest, "DXT_MPIIO module data")) {
        HIO_TRY(close_block(b, number, err));
        b->began = true;
        b->bare_banner = number;
        b->says_empty = true;
        return HIO_OK;
    } else if (hio_take(&rest, "no DXT module data")) {
        b->began = b->says_empty = true;
    } else if (b->in_header && hio_take_keyed(&rest, "start_time:", &start)) {
        hio_dxt_begin_job(&b->out->table, (double)start);
    }
    hio_buffer *headers = &b->out->headers;
    const hio_dxt_job *job = current_job(b);
    size_t job_start = job > HIO_ITEMS(b->out->jobs, hio_dxt_job) ? (size_t)job[-1].header_end : 0;
    if (!b->in_header || headers->size - job_start > MAX_HEADER)
        return HIO_OK;
    HIO_TRY(hio_buffer_append(headers, text.at, hio_length(text)));
    HIO_TRY(hio_buffer_append(headers, "\n", 1));
    current_job(b)->header_end = (int64_t)headers->size;
    return HIO_OK;
}

static hio_status take_comment(hio_dxt_blocks *b, hio_text text, int64_t number, bool *valid,
                               hio_error *err) {
    if (hio_take(&text, "DXT, "))
        return take_block_line(b, text, number, valid, err);
    HIO_TRY(abandon_name(b, err));
    if (hio_take(&text, "[Component "))
        return hio_dxt_layout_component(&b->layout, text, valid);
    if (hio_take(&text, "Module") && hio_find(text, "Wt/Rd")) {
        b->began = b->block.has_title = true;
        b->block.title_offset = hio_find(text, "Offset") != NULL;
        b->block.title_thread = hio_find(text, "Pthread") != NULL;
        return HIO_OK;
    }
    if (text.at < text.end && *text.at == '*' && hio_find(text, "contains incomplete data")) {
        take_incomplete(b, text, number);
        return HIO_OK;
    }
    return take_header_line(b, text, number, err);
}

hio_status hio_dxt_blocks_line(hio_dxt_blocks *blocks, hio_text line, int64_t number,
                               hio_error *err) {
    hio_text text = line;
    hio_take_blanks(&text);
    bool comment = hio_take(&text, "#");
    hio_take_blanks(&text);
    hio_text key = text;
    if (blocks->name_open && !(comment && (hio_take(&key, "DXT") || hio_take(&key, "Module"))))
        return continue_name(blocks, line, number, err);
    if (comment) {
        bool valid = true;
        HIO_TRY(take_comment(blocks, text, number, &valid, err));
        return valid ? HIO_OK
                     : hio_dxt_blocks_reject(blocks, line, number, "a whole '# DXT' line", err);
    }
    text = hio_trim(line);
    /* `grep -A` parts its groups with "--". */
    if (text.at == text.end || (hio_take(&text, "--") && text.at == text.end))
        return HIO_OK;
    /* Above the first block is room for a job's banner, but not for a row with a prefix. */
    if (blocks->in_header && !hio_find(line, " X_POSIX ") && !hio_find(line, " X_MPIIO "))
        return HIO_OK;
    return hio_dxt_blocks_reject(blocks, line, number, "a row or a '#' line", err);
}

static hio_status identify_block(hio_dxt_blocks *b) {
    hio_dxt_block *k = &b->block;
    hio_dxt_table *table = &b->out->table;
    hio_text name = {UNKNOWN, UNKNOWN + sizeof UNKNOWN - 1};
    if (k->host < 0)
        HIO_TRY(hio_strings_intern(&table->hosts, name.at, hio_length(name), &k->host));
    if (b->name.size > 0 || k->id != 0)
        name = (hio_text){b->name.data, b->name.data + b->name.size};
    HIO_TRY(hio_dxt_add_file(table, k->id, name, &k->file));
    if ((size_t)k->file == HIO_COUNT(b->out->file_mounts, int32_t))
        HIO_TRY(HIO_PUSH(&b->out->file_mounts, k->mount));
    if (b->layout.stated.components.size == 0)
        return HIO_OK;
    return hio_dxt_layout_store(&b->layout, table, k->file, k->line);
}

hio_status hio_dxt_blocks_place(hio_dxt_blocks *blocks, hio_dxt_run *run, int64_t number,
                                bool *fits, hio_error *err) {
    hio_dxt_block *k = &blocks->block;
    HIO_TRY(abandon_name(blocks, err));
    blocks->began = true;
    blocks->in_header = false;
    blocks->bare_banner = 0;
    *fits =
        !k->has_title || (run->has_offset == k->title_offset && run->has_thread <= k->title_thread);
    if (!*fits) {
        static const char why[] =
            "the row does not have the columns that its block's title line names";
        if (!blocks->skip_errors)
            return HIO_FAIL_SKIPPABLY(err, number, "%s.", why);
        HIO_NOTE_LOSS(&blocks->out->table.notes, HIO_NOTE_SKIPPED,
                      "line %" PRId64 " was skipped: %s", number, why);
        blocks->out->table.notes.count[HIO_NOTE_SKIPPED] += run->count - 1;
        return HIO_OK;
    }
    if (k->file < 0)
        HIO_TRY(identify_block(blocks));
    k->rows += run->count;
    run->file = k->file;
    run->host = k->host;
    return HIO_OK;
}

hio_status hio_dxt_blocks_end(hio_dxt_blocks *blocks, bool cut, hio_error *err) {
    const hio_dxt_block *k = &blocks->block;
    hio_notes *notes = &blocks->out->table.notes;
    if (!blocks->began)
        return HIO_FAIL_AT_LINE(err, 1, "found no header and no row of darshan-dxt-parser");
    if (!cut && blocks->in_header && !blocks->says_empty)
        HIO_NOTE_LOSS(notes, HIO_NOTE_CUT, "the text is cut off: it ends within the job's header");
    else if (!cut && (blocks->name_open || k->has_rank_line) && !k->has_counts && k->rows == 0)
        HIO_NOTE_LOSS(notes, HIO_NOTE_CUT, "the text is cut off in the block at line %" PRId64,
                      k->line);
    blocks->name_open = false;
    return close_job(blocks, 0, err);
}

void hio_dxt_blocks_release(hio_dxt_blocks *blocks) {
    hio_buffer_free(&blocks->name);
    hio_dxt_layout_release(&blocks->layout);
}
