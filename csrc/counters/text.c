/* Threads scan the chunks, and the commit follows the header, the modules and their records. */
#include "counters/text.h"

#include <inttypes.h>

#include "core/lines.h"
#include "counters/assemble.h"

enum { LONGEST_TAIL = 1 << 14 };
enum { NOTE_LINE, NOTE_RECORD, NOTE_CUT, NOTE_LACKING, NOTE_FOREIGN, NOTE_UNKNOWN };

typedef enum { BEFORE_HEADER, IN_COMMAND, IN_HEADER, IN_MODULES } stage;

typedef struct {
    uint64_t wanted;
    bool skip_errors;
    hio_counters *out;
    hio_notes *notes;
    hio_error *err;
    hio_printed_names names;

    stage stage;
    hio_buffer header;
    hio_section_entry sections[HIO_COUNTER_SLOTS];
    uint64_t listed; /* these have a bit for each slot: the header has it */
    uint64_t begun;  /* its banner has come */
    uint64_t with_rows;
    uint64_t partial;
    bool has_columns;  /* the parser was asked for the rows */
    bool after_banner; /* nothing else has come since */
    bool is_passed;    /* the module is not read */
    int slot;
    int64_t last_line;
    int64_t cut_line; /* the last, if it is not whole */

    hio_assembly record;
    int64_t record_line; /* where it starts; 0 if none is under way */
    hio_buffer tail;     /* its columns after the value */
    size_t first_part;   /* of that, the bytes before a newline in the file's name */
    hio_buffer key;
    hio_strings ids;
    hio_buffer files; /* int32 for each of `ids`: its first file */
} reader;

static const char *module_of(const reader *r) { return hio_counter_modules[r->slot].name; }

/* With skip_errors, make a note of the failure that *r->err describes. */
static hio_status forgive(reader *r, hio_status status, int kind) {
    if (!r->skip_errors)
        return status;
    HIO_NOTE_LOSS(r->notes, kind, "line %" PRId64 ": %.400s (it was skipped)", r->err->line,
                  r->err->message);
    r->err->skippable = false;
    return HIO_OK;
}

/* Take the last column off the text. A file's name may hold tabs, so it is what remains. */
static bool take_last_column(hio_text *text, hio_text *column) {
    *column = (hio_text){text->end, text->end};
    while (column->at > text->at && column->at[-1] != '\t')
        column->at--;
    if (column->at == text->at)
        return false;
    text->end = column->at - 1;
    return true;
}

static bool is(hio_text text, const char *word) {
    return hio_take(&text, word) && text.at == text.end;
}

static hio_status add_file(reader *r, hio_text name) {
    if (is(name, "(null)") || is(name, "darshan-bgq-record"))
        name.end = name.at;
    const uint64_t id = r->record.row[0];
    int32_t code = 0;
    int32_t file = 0;
    HIO_TRY(hio_strings_intern(&r->ids, &id, sizeof id, &code));
    const bool is_known = (size_t)code < HIO_COUNT(r->files, int32_t);
    if (is_known && name.at == name.end) {
        file = HIO_ITEMS(r->files, int32_t)[code];
    } else {
        r->key.size = 0;
        HIO_TRY(HIO_PUSH(&r->key, id));
        HIO_TRY(hio_buffer_append(&r->key, name.at, hio_length(name)));
        HIO_TRY(hio_strings_intern(&r->out->files, r->key.data, r->key.size, &file));
    }
    if (!is_known)
        HIO_TRY(HIO_PUSH(&r->files, file));
    return HIO_PUSH(&r->out->modules[r->slot].files, file);
}

static hio_text tail_of(const reader *r) {
    return hio_text_of(r->tail.size > 0 ? r->tail.data : "", r->tail.size);
}

static hio_status end_record(reader *r) {
    const int64_t line = r->record_line;
    if (line == 0)
        return HIO_OK;
    r->record_line = 0;
    hio_text name = hio_trim_end(tail_of(r));
    hio_text type;
    hio_text mount;
    const char *fault = NULL;
    if (!hio_assembly_is_whole(&r->record))
        fault = "lacks some of its counters, has one twice, or changes its file";
    else if (!take_last_column(&name, &type) || !take_last_column(&name, &mount) ||
             !hio_assembly_locate(&r->record, &name, mount))
        fault = "does not end with a file, a mount point and a type of file system";
    if (fault)
        return forgive(r,
                       HIO_FAIL_SKIPPABLY(r->err, line, "the %s record that starts here %s",
                                          module_of(r), fault),
                       NOTE_RECORD);
    HIO_TRY(add_file(r, name));
    r->sections[r->slot].records++;
    r->sections[r->slot].version = hio_assembly_version(&r->record);
    return hio_assembly_store(&r->record, &r->out->modules[r->slot]);
}

static bool continues_record(const reader *r, const hio_passage *rows) {
    const hio_text tail = hio_trim_end(hio_text_of(tail_of(r).at, r->first_part));
    const size_t len = hio_length(tail);
    return r->record_line && r->record.row[0] == rows->id &&
           r->record.row[1] == (uint64_t)rows->rank &&
           len == hio_length(hio_trim_end(rows->text)) && memcmp(tail.at, rows->text.at, len) == 0;
}

static hio_status take_rows(reader *r, const hio_scan *scan, const hio_passage *rows,
                            int64_t line) {
    if (r->stage == BEFORE_HEADER)
        return HIO_FAIL_AT_LINE(r->err, line,
                                "these rows of darshan-parser lack the comments above them, which "
                                "describe the job. Give its whole output");
    if (rows->slot != r->slot) {
        const char *module = hio_counter_modules[rows->slot].name;
        for (size_t i = 0; i < rows->count; i++) {
            const hio_status status =
                HIO_FAIL_SKIPPABLY(r->err, line + (int64_t)i,
                                   "the row is not under the line '# %s module data'", module);
            HIO_TRY(forgive(r, status, NOTE_LINE));
        }
        return HIO_OK;
    }
    r->with_rows |= 1ULL << r->slot;
    r->after_banner = false;
    const hio_printed_value *values = HIO_ITEMS(scan->values, hio_printed_value) + rows->first;
    for (size_t done = 0, taken = 0, turn = 0; done < rows->count && !r->is_passed; turn++) {
        if (turn > 0 || !continues_record(r, rows)) {
            HIO_TRY(end_record(r));
            hio_assembly_begin_record(&r->record, rows->id, rows->rank);
            r->record_line = line + (int64_t)done;
            r->tail.size = 0;
            r->first_part = hio_length(rows->text);
            HIO_TRY(hio_buffer_append(&r->tail, rows->text.at, hio_length(rows->text)));
        }
        HIO_TRY(
            hio_assembly_add(&r->record, scan->text, values + done, rows->count - done, &taken));
        done += taken;
    }
    return HIO_OK;
}

static hio_status begin_module(reader *r, hio_text name, int64_t line) {
    HIO_TRY(end_record(r));
    const int slot = r->slot = hio_printed_slot(name);
    if (slot > 0 && r->begun >> slot & 1)
        return HIO_FAIL_AT_LINE(r->err, line, "the %s module starts a second time", module_of(r));
    hio_section_entry *section = &r->sections[slot];
    r->stage = IN_MODULES;
    r->begun |= 1ULL << slot;
    r->after_banner = true;
    r->is_passed = true;
    if (slot == 0 && !r->notes->count[NOTE_UNKNOWN] && !hio_take(&name, "DXT_"))
        return HIO_FAIL_AT_LINE(r->err, line, "the header lists no module '%s'",
                                hio_quote(name.at, hio_length(name)).text);
    if (!hio_is_printed_plainly(slot) || !(r->wanted >> slot & 1))
        return HIO_OK;
    r->is_passed = section->version > hio_counter_modules[slot].newest;
    section->state = r->is_passed ? HIO_SECTION_UNKNOWN : HIO_SECTION_READ;
    hio_assembly_begin_module(&r->record, slot, section->version);
    return HIO_OK;
}

/* The rest of a line such as "# POSIX module: 1049 bytes (compressed), ver=4". */
static void list_module(reader *r, hio_text name, hio_text rest) {
    const int slot = hio_printed_slot(name);
    int64_t version = 0;
    if (slot == 0 && !hio_take(&name, "DXT_"))
        HIO_NOTE_LOSS(r->notes, NOTE_UNKNOWN,
                      "the module %s was left out: darshan-parser or hatchio does not know it",
                      hio_quote(name.at, hio_length(name)).text);
    if (slot == 0 || !hio_take_integer(&rest, &r->sections[slot].length))
        return;
    if (hio_take_keyed(&rest, " bytes (compressed), ver=", &version) && version > 0)
        r->sections[slot].version = (uint32_t)version;
    if (r->sections[slot].length > 0)
        r->listed |= 1ULL << slot;
    else
        r->partial |= 1ULL << slot; /* nothing else gets an empty module listed */
}

static hio_status take_comment(reader *r, hio_text text, int64_t line) {
    hio_take_blanks(&text);
    hio_text rest = text;
    if (hio_take(&rest, "darshan log version")) {
        if (r->stage != BEFORE_HEADER)
            return HIO_FAIL_AT_LINE(r->err, line,
                                    "the text of a second job starts here. Keep each in a file of "
                                    "its own, and read them as a list");
        r->stage = IN_HEADER;
    }
    if (r->stage == BEFORE_HEADER)
        return HIO_OK;
    const char *space = memchr(text.at, ' ', hio_length(text));
    const hio_text word = {text.at, space ? space : text.end};
    rest.at = word.end;
    if (is(rest, " module data"))
        return begin_module(r, word, line);
    if (r->stage == IN_MODULES) {
        if (r->after_banner && r->slot > 0 && hio_find(text, "module contains incomplete data"))
            r->partial |= 1ULL << r->slot;
        if (is(word, "*WARNING*:") || is(word, "description"))
            r->after_banner = false;
        return HIO_OK;
    }
    if (hio_take(&rest, " module: ") || hio_take(&rest, " module (id ")) {
        list_module(r, word, rest);
        return HIO_OK;
    }
    r->has_columns |= is(text, "description of columns:");
    if (r->has_columns)
        return HIO_OK;
    r->stage = is(word, "exe:") ? IN_COMMAND : IN_HEADER;
    HIO_TRY(hio_buffer_append(&r->header, text.at, hio_length(text)));
    return hio_buffer_append(&r->header, "\n", 1);
}

/* A line of --total, or of --file-list, which opens with an id. */
static bool is_derived(hio_text text) {
    uint64_t id = 0;
    return hio_take(&text, "total_") || (hio_take_unsigned(&text, &id) && hio_take(&text, "\t"));
}

static bool has_last_columns(hio_text tail) {
    hio_text type;
    hio_text mount;
    return hio_length(tail) > LONGEST_TAIL ||
           (take_last_column(&tail, &type) && take_last_column(&tail, &mount));
}

static bool is_part_of_name(const reader *r, hio_text line) {
    hio_text rest = {tail_of(r).at + r->first_part, tail_of(r).end};
    while (rest.at < rest.end) {
        const hio_text part = hio_take_line(&rest);
        if (hio_length(part) == hio_length(line) && !memcmp(part.at, line.at, hio_length(line)))
            return true;
    }
    return false;
}

static hio_status take_other(reader *r, hio_text text, int64_t line) {
    if (r->record_line && !has_last_columns(tail_of(r))) { /* a name may hold a newline */
        HIO_TRY(hio_buffer_append(&r->tail, "\n", 1));
        return hio_buffer_append(&r->tail, text.at, hio_length(text));
    }
    if (r->record_line && is_part_of_name(r, text))
        return HIO_OK;
    hio_text rest = hio_trim(text);
    if (hio_take(&rest, "#"))
        return take_comment(r, rest, line);
    if (r->stage == IN_COMMAND) { /* so may an argument */
        r->header.data[r->header.size - 1] = ' ';
        HIO_TRY(hio_buffer_append(&r->header, text.at, hio_length(text)));
        return hio_buffer_append(&r->header, "\n", 1);
    }
    if (r->is_passed || r->stage == BEFORE_HEADER) /* there is room for a job's banner */
        return HIO_OK;
    if (r->stage == IN_MODULES && is_derived(rest))
        return end_record(r);
    return forgive(r,
                   HIO_FAIL_SKIPPABLY(r->err, line,
                                      "expected a row of darshan-parser, with tabs between a "
                                      "module, rank, id, known counter and value. Found '%s'.",
                                      hio_quote(text.at, hio_length(text)).text),
                   NOTE_LINE);
}

static hio_status parse_chunk(void *context, void *worker, hio_text text, int64_t *lines) {
    return hio_scan_printed(&((const reader *)context)->names, text, worker, lines);
}

static hio_status commit_chunk(void *context, void *worker, int64_t first_line,
                               hio_pipeline *pipeline, hio_error *err) {
    (void)pipeline;
    reader *r = context;
    const hio_scan *scan = worker;
    r->err = err;
    for (size_t i = 0; i < HIO_COUNT(scan->passages, hio_passage); i++) {
        const hio_passage *passage = HIO_ITEMS(scan->passages, hio_passage) + i;
        const int64_t line = first_line + passage->line;
        const bool is_open = passage->text.end == scan->text.end;
        r->last_line = line + (passage->count > 0 ? (int64_t)passage->count - 1 : 0);
        if (passage->count > 0 && (!is_open || continues_record(r, passage)))
            HIO_TRY(take_rows(r, scan, passage, line));
        else if (!is_open || (passage->count == 0 && *passage->text.at == '#'))
            HIO_TRY(take_other(r, passage->text, line));
        else
            r->cut_line = line;
    }
    return HIO_OK;
}

static void publish_chunk(void *context, void *worker) { (void)context, (void)worker; }

static void release_chunk(void *worker) { hio_scan_release(worker); }

static hio_status name_modules(uint64_t slots, hio_buffer *names) {
    names->size = 0;
    for (int slot = 1; slot < HIO_COUNTER_SLOTS; slot++) {
        const char *name = hio_counter_modules[slot].name;
        if (slots >> slot & 1) {
            HIO_TRY(hio_buffer_append(names, ", ", names->size > 0 ? 2 : 0));
            HIO_TRY(hio_buffer_append(names, name, strlen(name)));
        }
    }
    return hio_buffer_append(names, "", 1);
}

/* Say which of the header's modules have no rows. A text with none at all is refused. */
static hio_status note_lacking(reader *r) {
    uint64_t plain = 0;
    for (int slot = 1; slot < HIO_COUNTER_SLOTS; slot++)
        plain |= (uint64_t)hio_is_printed_plainly(slot) << slot;
    HIO_TRY(name_modules(r->listed & r->wanted & ~plain, &r->key));
    if (r->key.size > 1)
        hio_note(r->notes, NOTE_FOREIGN, "%s can be read only from the log itself", r->key.data);

    uint64_t lacking = r->listed & plain & ~r->with_rows;
    for (int slot = 1; slot < HIO_COUNTER_SLOTS; slot++) {
        if (r->sections[slot].state == HIO_SECTION_UNKNOWN)
            lacking &= ~(1ULL << slot);
        else if (lacking >> slot & 1)
            r->sections[slot].state = HIO_SECTION_DAMAGED;
    }
    const char *cause = "it is cut off, or darshan-parser could not read them";
    if (!r->has_columns && r->stage == IN_MODULES)
        cause = "it has only the sums of --total, --file or --perf. Run darshan-parser with "
                "--base or --all";
    else if (r->after_banner)
        cause = "it ends where darshan-parser quits at a partial module. Run that with "
                "--show-incomplete";
    if (lacking && !r->with_rows) {
        HIO_TRY(name_modules(lacking, &r->key));
        return HIO_FAIL_AT_LINE(r->err, r->last_line, "the text lacks the records of %s: %s",
                                r->key.data, cause);
    }
    HIO_TRY(name_modules(lacking & r->wanted, &r->key));
    if (lacking & r->wanted)
        HIO_NOTE_LOSS(r->notes, NOTE_LACKING, "the text lacks the records of %s: %s", r->key.data,
                      cause);
    return HIO_OK;
}

static hio_status finish(reader *r) {
    if (r->stage == BEFORE_HEADER)
        return HIO_FAIL_AT_LINE(r->err, 1,
                                "found no line '# darshan log version', with which the output of "
                                "darshan-parser starts");
    if (r->record_line && !hio_assembly_is_whole(&r->record)) {
        r->cut_line = r->record_line;
        r->record_line = 0;
    }
    HIO_TRY(end_record(r));
    if (r->cut_line)
        HIO_NOTE_LOSS(r->notes, NOTE_CUT,
                      "the text is cut off: the records from line %" PRId64 " on are missing",
                      r->cut_line);
    HIO_TRY(note_lacking(r));
    const uint64_t present = r->listed | r->with_rows;
    for (int slot = 1; slot < HIO_COUNTER_SLOTS; slot++)
        if (present >> slot & 1)
            HIO_TRY(HIO_PUSH(&r->out->sections, r->sections[slot]));
    int32_t text = 0;
    HIO_TRY(hio_strings_intern(&r->out->texts, r->header.data, r->header.size, &text));
    const hio_log_entry entry = {.text = text,
                                 .metadata = text,
                                 .names = (int64_t)hio_strings_count(&r->out->files),
                                 .facts = {.modules = present, .partial = r->partial}};
    return HIO_PUSH(&r->out->logs, entry);
}

hio_status hio_counters_read_text(const hio_source *source, uint64_t wanted,
                                  const hio_options *options, hio_counters *out, hio_notes *notes,
                                  hio_error *err) {
    reader r = {.wanted = wanted, .skip_errors = options->skip_errors, .out = out, .notes = notes};
    r.record.names = &r.names;
    for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++)
        r.sections[slot] = (hio_section_entry){.slot = slot, .state = HIO_SECTION_PASSED};
    const hio_line_stages stages = {&r,           sizeof(hio_scan), parse_chunk,
                                    commit_chunk, publish_chunk,    release_chunk};
    hio_status status = hio_list_printed_names(&r.names);
    if (status == HIO_OK)
        status = hio_read_lines(source, &stages, options, err);
    r.err = err;
    if (status == HIO_OK)
        status = finish(&r);
    hio_printed_names_release(&r.names);
    hio_assembly_release(&r.record);
    hio_strings_free(&r.ids);
    hio_buffer *buffers[] = {&r.header, &r.tail, &r.key, &r.files};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        hio_buffer_free(buffers[i]);
    return status;
}
