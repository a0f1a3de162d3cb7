#include "samples/definitions.h"

#include "samples/varint.h"

enum { MOST_FIELDS = 5 };

/* What each varint of a definition is: t a text, s a stack (both may be none), f a frame, l a line,
 * w a state, and n any number. */
static const char *const FIELDS[] = {
    [HIO_DEFINE_TEXT] = "n",    [HIO_DEFINE_FRAME] = "ttllt", [HIO_DEFINE_STACK] = "sf",
    [HIO_DEFINE_SITE] = "stwt", [HIO_DEFINE_THREAD] = "nnt",
};

static const char UNREADABLE[] = "(unreadable)";

typedef struct {
    unsigned char kind;
    uint64_t field[MOST_FIELDS];
    hio_text text;
} definition;

static bool is_a(const hio_buffer *kinds, uint64_t number, hio_definition kind) {
    return number < kinds->size && kinds->data[number] == (char)kind;
}

static bool fits(char field, uint64_t value, const hio_buffer *kinds) {
    switch (field) {
    case 't':
        return value == 0 || is_a(kinds, value, HIO_DEFINE_TEXT);
    case 's':
        return value == 0 || is_a(kinds, value, HIO_DEFINE_STACK);
    case 'f':
        return is_a(kinds, value, HIO_DEFINE_FRAME);
    case 'l':
        return value <= INT32_MAX;
    case 'w':
        return value < HIO_THREAD_STATES;
    default:
        return true;
    }
}

/* `rest` is not empty. */
static bool take_definition(hio_text *rest, const hio_buffer *kinds, definition *d) {
    *d = (definition){.kind = (unsigned char)*rest->at++};
    if (d->kind < HIO_DEFINE_TEXT || d->kind > HIO_DEFINE_THREAD)
        return false;
    const char *fields = FIELDS[d->kind];
    for (size_t i = 0; fields[i]; i++)
        if (!hio_take_varint(rest, &d->field[i]) || !fits(fields[i], d->field[i], kinds))
            return false;
    uint64_t length = d->kind == HIO_DEFINE_TEXT ? d->field[0] : 0;
    if (length > hio_length(*rest))
        return false;
    d->text = (hio_text){rest->at, rest->at + length};
    rest->at += length;
    return true;
}

hio_status hio_check_definitions(hio_text block, uint64_t offset, hio_buffer *kinds,
                                 hio_error *err) {
    for (hio_text rest = block; rest.at < rest.end;) {
        uint64_t at = offset + (uint64_t)(rest.at - block.at);
        definition d;
        if (!take_definition(&rest, kinds, &d))
            return HIO_FAIL_AT_BYTE(err, at, "definition %zu is corrupt", kinds->size);
        HIO_TRY(HIO_PUSH(kinds, d.kind));
    }
    return HIO_OK;
}

/* What one number of a file stands for: a text, or a row of a merged table. */
typedef struct {
    hio_text text;
    int32_t row;
} meaning;

static hio_status label(hio_strings *labels, hio_text text, int32_t *code) {
    return hio_strings_intern(labels, text.at, hio_length(text), code);
}

#define MERGE(table, value, row) hio_strings_intern(table, &(value), sizeof(value), row)

static hio_status merge_frame(hio_merged *m, hio_text function, hio_text file, hio_text text,
                              hio_merged_frame frame, int32_t *row) {
    HIO_TRY(label(&m->functions, function, &frame.function));
    HIO_TRY(label(&m->files, file, &frame.file));
    HIO_TRY(label(&m->texts, text, &frame.text));
    return MERGE(&m->frames, frame, row);
}

static hio_status merge_site(hio_merged *m, const uint64_t *field, const meaning *of,
                             int32_t *row) {
    hio_merged_site site = {.context = of[field[0]].row, .state = (int32_t)field[2]};
    if (site.context < 0) {
        hio_text name = {UNREADABLE, UNREADABLE + sizeof UNREADABLE - 1};
        hio_merged_context root = {.parent = -1};
        HIO_TRY(merge_frame(m, name, of[0].text, of[0].text, (hio_merged_frame){0}, &root.frame));
        HIO_TRY(MERGE(&m->contexts, root, &site.context));
    }
    HIO_TRY(label(&m->calls, of[field[1]].text, &site.call));
    HIO_TRY(label(&m->paths, of[field[3]].text, &site.path));
    return MERGE(&m->sites, site, row);
}

static hio_status merge_one(hio_merged *m, const definition *d, const hio_buffer *meanings,
                            hio_buffer *threads, int32_t *row) {
    const meaning *of = HIO_ITEMS(*meanings, meaning);
    const uint64_t *field = d->field;
    switch (d->kind) {
    case HIO_DEFINE_FRAME: {
        hio_merged_frame lines = {.first_line = (int32_t)field[2], .line = (int32_t)field[3]};
        return merge_frame(m, of[field[0]].text, of[field[1]].text, of[field[4]].text, lines, row);
    }
    case HIO_DEFINE_STACK: {
        hio_merged_context context = {of[field[0]].row, of[field[1]].row};
        return MERGE(&m->contexts, context, row);
    }
    case HIO_DEFINE_SITE:
        return merge_site(m, field, of, row);
    case HIO_DEFINE_THREAD: {
        HIO_TRY(label(&m->thread_names, of[field[2]].text, row));
        hio_defined_thread thread = {(int64_t)HIO_COUNT(*meanings, meaning), (int64_t)field[0],
                                     (int64_t)field[1], *row};
        return HIO_PUSH(threads, thread);
    }
    default:
        return HIO_OK;
    }
}

static hio_status merge_all(hio_merged *m, hio_text rest, hio_buffer *kinds, hio_buffer *meanings,
                            hio_buffer *site_of, hio_buffer *threads) {
    /* The first round enters the number 0. */
    for (definition d = {.text = {UNREADABLE, UNREADABLE}};;) {
        meaning found = {d.text, -1};
        HIO_TRY(merge_one(m, &d, meanings, threads, &found.row));
        int32_t site = d.kind == HIO_DEFINE_SITE ? found.row : -1;
        HIO_TRY(HIO_PUSH(kinds, d.kind));
        HIO_TRY(HIO_PUSH(meanings, found));
        HIO_TRY(HIO_PUSH(site_of, site));
        if (rest.at == rest.end)
            return HIO_OK;
        if (!take_definition(&rest, kinds, &d))
            return HIO_FORMAT;
    }
}

hio_status hio_merge_definitions(hio_merged *merged, hio_text definitions, hio_buffer *site_of,
                                 hio_buffer *threads) {
    hio_buffer kinds = {0};
    hio_buffer meanings = {0};
    hio_status status = merge_all(merged, definitions, &kinds, &meanings, site_of, threads);
    hio_buffer_free(&kinds);
    hio_buffer_free(&meanings);
    return status;
}

void hio_merged_release(hio_merged *m) {
    hio_strings *all[] = {&m->functions,    &m->files,  &m->texts,    &m->calls, &m->paths,
                          &m->thread_names, &m->frames, &m->contexts, &m->sites};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        hio_strings_free(all[i]);
}
