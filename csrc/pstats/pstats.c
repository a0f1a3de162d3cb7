/* The file is one dict: (file, line, name) -> (cc, nc, tt, ct, {caller: (nc, cc, tt, ct)}). */
#include "pstats/pstats.h"

#include <math.h>

#include "pstats/functions.h"
#include "pstats/marshal.h"

enum { FILE_MEMO = 1, NAME_MEMO, KEY_MEMO, SENTINEL = -2, POLL_ENTRIES = 1 << 16 };

typedef struct {
    int64_t calls, primitive_calls;
    double own_time, total_time;
} metrics;

typedef struct {
    hio_marshal m;
    hio_pstats *out;
    hio_functions functions;
    size_t edges; /* of whole entries */
    size_t edge_capacity;
} reader;

/* Each slot takes at least the five bytes of a number; most take more. */
enum { BYTES_PER_SLOT = 8, BYTES_PER_EDGE = 60, BYTES_PER_FUNCTION = 150 };

static hio_status take_any_count(hio_marshal *m, const char *what, int64_t *value) {
    hio_marshal_object o;
    HIO_TRY(hio_marshal_open(m, &o));
    HIO_TRY(hio_marshal_integer(m, &o, what, value));
    return hio_marshal_close(m, &o);
}

/* Small integers are shared objects, so most counts are references. */
static inline hio_status take_count(hio_marshal *m, const char *what, int64_t *value) {
    const char *digits = NULL;
    if (hio_marshal_left(m) >= 5 && *m->at == 'r' &&
        hio_load32(m->at + 1) < HIO_COUNT(m->flagged, hio_marshal_slot)) {
        const char *target =
            m->begin + HIO_ITEMS(m->flagged, hio_marshal_slot)[hio_load32(m->at + 1)].at;
        digits =
            *target == (char)('i' | HIO_MARSHAL_FLAG) && m->end - target > 4 ? target + 1 : NULL;
        m->at += digits ? 5 : 0;
    } else if (hio_marshal_enter(m, 'i', 4)) {
        digits = m->at;
        m->at += 4;
    }
    if (!digits)
        return take_any_count(m, what, value);
    *value = (int32_t)hio_load32(digits);
    return HIO_OK;
}

static hio_status take_any_time(hio_marshal *m, double *value) {
    hio_marshal_object o;
    HIO_TRY(hio_marshal_open(m, &o));
    HIO_TRY(hio_marshal_number(m, &o, "a time", value));
    return hio_marshal_close(m, &o);
}

static inline hio_status take_time(hio_marshal *m, double *value) {
    if (!hio_marshal_enter(m, 'g', sizeof *value))
        return take_any_time(m, value);
    *value = hio_load_double(m->at);
    m->at += sizeof *value;
    return HIO_OK;
}

static inline hio_status take_size(hio_marshal *m, const hio_marshal_object *o, const char *what,
                                   size_t *count) {
    if (o->type != ')' || m->at == m->end)
        return hio_marshal_tuple(m, o, what, count);
    *count = (unsigned char)*m->at++;
    return HIO_OK;
}

static hio_status wrong_size(hio_marshal *m, const hio_marshal_object *o, const char *what,
                             size_t count) {
    return HIO_FAIL_AT_BYTE(m->err, o->at - m->begin, "expected %s, found a tuple of %zu", what,
                            count);
}

static inline hio_status take_label(hio_marshal *m, int kind, hio_strings *labels, int32_t *code) {
    hio_marshal_object o;
    hio_text text;
    if (hio_marshal_recall(m, kind, code))
        return HIO_OK;
    HIO_TRY(hio_marshal_open(m, &o));
    /* `python -m profile` leaves the script's code object in the place of a name. */
    HIO_TRY(o.type == 'c' && kind == NAME_MEMO
                ? hio_marshal_code_name(m, &text)
                : hio_marshal_string(m, &o, kind == FILE_MEMO ? "a file name" : "a function name",
                                     &text));
    HIO_TRY(hio_strings_intern(labels, text.at, hio_length(text), code));
    hio_marshal_remember(&o, kind, *code);
    return hio_marshal_close(m, &o);
}

static hio_status take_sentinel(reader *r, const hio_marshal_object *key, const char *what) {
    hio_marshal_object o;
    hio_text text;
    HIO_TRY(hio_marshal_open(&r->m, &o));
    HIO_TRY(hio_marshal_string(&r->m, &o, what, &text));
    if (!hio_take(&text, "__sampled__") || text.at != text.end)
        return wrong_size(&r->m, key, what, 1);
    HIO_TRY(hio_marshal_close(&r->m, &o));
    return hio_marshal_close(&r->m, key);
}

static inline hio_status take_key(reader *r, bool is_entry, int32_t *index) {
    static const char what[] = "a (file, line, name) key";
    hio_marshal *m = &r->m;
    hio_marshal_object o;
    size_t count = 0;
    hio_function f = {.row = -1};
    if (hio_marshal_recall(m, KEY_MEMO, index))
        return HIO_OK;
    HIO_TRY(hio_marshal_open(m, &o));
    HIO_TRY(take_size(m, &o, what, &count));
    *index = count == 1 && is_entry ? SENTINEL : -1;
    if (count != 3)
        return *index == SENTINEL ? take_sentinel(r, &o, what) : wrong_size(m, &o, what, count);
    HIO_TRY(take_label(m, FILE_MEMO, &r->out->files, &f.file));
    if (m->at < m->end && *m->at == 'N') /* the sampler's frames without a line */
        m->at++;
    else
        HIO_TRY(take_count(m, "a line number", &f.line));
    HIO_TRY(take_label(m, NAME_MEMO, &r->out->names, &f.name));
    HIO_TRY(hio_functions_find(&r->functions, &f, index));
    hio_marshal_remember(&o, KEY_MEMO, *index);
    return hio_marshal_close(m, &o);
}

static inline hio_status take_metrics(hio_marshal *m, int64_t *first, int64_t *second, metrics *v) {
    HIO_TRY(take_count(m, "a count of calls", first));
    HIO_TRY(take_count(m, "a count of calls", second));
    HIO_TRY(take_time(m, &v->own_time));
    return take_time(m, &v->total_time);
}

static inline void store_metrics(hio_buffer *columns, size_t row, const metrics *v) {
    HIO_ITEMS(columns[HIO_CALLS], int64_t)[row] = v->calls;
    HIO_ITEMS(columns[HIO_PRIMITIVE_CALLS], int64_t)[row] = v->primitive_calls;
    HIO_ITEMS(columns[HIO_OWN_TIME], double)[row] = v->own_time;
    HIO_ITEMS(columns[HIO_TOTAL_TIME], double)[row] = v->total_time;
}

static hio_status resize_metrics(hio_buffer *columns, size_t rows) {
    for (int c = 0; c < HIO_METRICS; c++)
        HIO_TRY(hio_buffer_resize(&columns[c], rows, sizeof(int64_t)));
    return HIO_OK;
}

static hio_status resize_edges(reader *r, size_t count) {
    HIO_TRY(hio_buffer_resize(&r->out->caller, count, sizeof(int32_t)));
    HIO_TRY(hio_buffer_resize(&r->out->callee, count, sizeof(int32_t)));
    r->edge_capacity = count;
    return resize_metrics(r->out->edge_metrics, count);
}

static inline hio_status take_edge(reader *r, int32_t callee, size_t edge) {
    static const char what[] = "a caller's count, or its four figures";
    hio_marshal *m = &r->m;
    hio_marshal_object o;
    int32_t caller = 0;
    size_t count = 0;
    metrics v = {0, -1, NAN, NAN};
    HIO_TRY(take_key(r, false, &caller));
    HIO_TRY(hio_marshal_open(m, &o));
    if (o.type == 'i' || o.type == 'I' || o.type == 'l') {
        HIO_TRY(hio_marshal_integer(m, &o, what, &v.calls));
    } else {
        HIO_TRY(take_size(m, &o, what, &count));
        if (count != 4)
            return wrong_size(m, &o, what, count);
        HIO_TRY(take_metrics(m, &v.calls, &v.primitive_calls, &v));
    }
    if (edge == r->edge_capacity)
        HIO_TRY(resize_edges(r, edge + (edge / 2) + 16));
    HIO_ITEMS(r->out->caller, int32_t)[edge] = caller;
    HIO_ITEMS(r->out->callee, int32_t)[edge] = callee;
    store_metrics(r->out->edge_metrics, edge, &v);
    return hio_marshal_close(m, &o);
}

static hio_status add_row(reader *r, hio_function *f, size_t row, const metrics *v) {
    if (row == HIO_COUNT(r->out->metrics[0], int64_t))
        HIO_TRY(resize_metrics(r->out->metrics, row + (row / 2) + 16));
    store_metrics(r->out->metrics, row, v);
    f->row = (int32_t)row;
    return HIO_OK;
}

/* Two keys can name one function: code objects of one name, or Python 2's two string types. */
static hio_status add_entry(reader *r, int32_t index, metrics v) {
    hio_function *f = HIO_ITEMS(r->functions.items, hio_function) + index;
    hio_buffer *columns = r->out->metrics;
    if (f->row < 0)
        return add_row(r, f, r->out->entries++, &v);
    if (__builtin_add_overflow(v.calls, HIO_ITEMS(columns[HIO_CALLS], int64_t)[f->row], &v.calls) ||
        __builtin_add_overflow(v.primitive_calls,
                               HIO_ITEMS(columns[HIO_PRIMITIVE_CALLS], int64_t)[f->row],
                               &v.primitive_calls))
        return HIO_FAIL_AT_BYTE(r->m.err, r->m.at - r->m.begin, "a count does not fit in 64 bits");
    v.own_time += HIO_ITEMS(columns[HIO_OWN_TIME], double)[f->row];
    v.total_time += HIO_ITEMS(columns[HIO_TOTAL_TIME], double)[f->row];
    store_metrics(columns, (size_t)f->row, &v);
    return HIO_OK;
}

static hio_status take_entry(reader *r) {
    static const char what[] = "a function's four figures and its callers";
    hio_marshal *m = &r->m;
    hio_marshal_object value;
    hio_marshal_object callers;
    int32_t index = 0;
    size_t count = 0;
    metrics v;
    HIO_TRY(take_key(r, true, &index));
    HIO_TRY(hio_marshal_open(m, &value));
    if (index == SENTINEL) {
        r->out->sampled = true;
        return value.type == 'T' ? HIO_OK : hio_marshal_unexpected(m, &value, "True");
    }
    HIO_TRY(take_size(m, &value, what, &count));
    if (count != 5)
        return wrong_size(m, &value, what, count);
    HIO_TRY(take_metrics(m, &v.primitive_calls, &v.calls, &v));
    HIO_TRY(hio_marshal_open(m, &callers));
    if (callers.type != '{')
        return hio_marshal_unexpected(m, &callers, "a dict of callers");
    size_t edges = r->edges;
    while (!hio_marshal_dict_ends(m))
        HIO_TRY(take_edge(r, index, edges++));
    HIO_TRY(hio_marshal_close(m, &callers));
    HIO_TRY(hio_marshal_close(m, &value));
    r->edges = edges;
    return add_entry(r, index, v);
}

static hio_status take_table(reader *r, const hio_options *options) {
    hio_marshal *m = &r->m;
    hio_marshal_object o;
    /* Guesses from the size, which spare the usual file all regrowing. */
    size_t size = hio_marshal_left(m) < (32 << 20) ? hio_marshal_left(m) : 32 << 20;
    HIO_TRY(hio_buffer_reserve(&m->flagged, size / BYTES_PER_SLOT, sizeof(hio_marshal_slot)));
    HIO_TRY(hio_strings_expect(&r->out->names, size / BYTES_PER_FUNCTION / 2));
    HIO_TRY(hio_functions_expect(&r->functions, size / BYTES_PER_FUNCTION));
    HIO_TRY(resize_metrics(r->out->metrics, size / BYTES_PER_FUNCTION));
    HIO_TRY(resize_edges(r, size / BYTES_PER_EDGE));
    HIO_TRY(hio_marshal_open(m, &o));
    if (o.type != '{')
        return hio_marshal_unexpected(m, &o, "the dict that dump_stats or `-m cProfile -o` writes");
    for (size_t i = 1; !hio_marshal_dict_ends(m); i++) {
        HIO_TRY(take_entry(r));
        if (i % POLL_ENTRIES == 0 && options->poll &&
            !options->poll(options->context, (uint64_t)(m->at - m->begin)))
            return HIO_STOPPED;
    }
    while (m->at < m->end && (*m->at == '\n' || *m->at == '\r'))
        m->at++;
    if (m->at < m->end)
        return HIO_FAIL_AT_BYTE(m->err, m->at - m->begin,
                                "%zu bytes follow the profile. Profiles cannot be joined with cat: "
                                "give the reader a list of files",
                                hio_marshal_left(m));
    return HIO_OK;
}

/* Give rows to callers without an entry, and turn the edges' functions into rows. */
static hio_status finish(reader *r) {
    hio_pstats *out = r->out;
    hio_function *functions = HIO_ITEMS(r->functions.items, hio_function);
    const metrics unmeasured = {0, 0, NAN, NAN};
    size_t rows = out->entries;
    HIO_TRY(resize_edges(r, r->edges));
    int32_t *caller = HIO_ITEMS(out->caller, int32_t);
    int32_t *callee = HIO_ITEMS(out->callee, int32_t);
    for (size_t i = 0; i < r->edges; i++) {
        if (functions[caller[i]].row < 0)
            HIO_TRY(add_row(r, &functions[caller[i]], rows++, &unmeasured));
        caller[i] = functions[caller[i]].row;
        callee[i] = functions[callee[i]].row;
    }
    HIO_TRY(resize_metrics(out->metrics, rows));
    HIO_TRY(hio_buffer_resize(&out->file, rows, sizeof(int32_t)));
    HIO_TRY(hio_buffer_resize(&out->line, rows, sizeof(int64_t)));
    HIO_TRY(hio_buffer_resize(&out->name, rows, sizeof(int32_t)));
    for (size_t i = 0; i < HIO_COUNT(r->functions.items, hio_function); i++) {
        const hio_function *f = &functions[i];
        if (f->row < 0)
            continue;
        HIO_ITEMS(out->file, int32_t)[f->row] = f->file;
        HIO_ITEMS(out->line, int64_t)[f->row] = f->line;
        HIO_ITEMS(out->name, int32_t)[f->row] = f->name;
    }
    hio_narrow_codes(&out->file, hio_strings_count(&out->files));
    hio_narrow_codes(&out->name, hio_strings_count(&out->names));
    return HIO_OK;
}

/* With `accept_cut`, a file that ends early gives its whole entries. */
static hio_status attempt(hio_text bytes, hio_marshal *m, bool accept_cut,
                          const hio_options *options, hio_pstats *out) {
    reader r = {.m = {bytes.at, bytes.at, bytes.end, .code_layout = m->code_layout, .err = m->err},
                .out = out};
    hio_pstats_release(out);
    hio_status status = take_table(&r, options);
    if (status == HIO_FORMAT && r.m.cut && accept_cut && out->entries > 0) {
        HIO_NOTE_LOSS(
            &out->notes, 0,
            "the file is cut off at byte %zu: the functions after the first %zu are missing",
            hio_length(bytes), out->entries);
        status = HIO_OK;
    }
    if (status == HIO_OK)
        status = finish(&r);
    hio_marshal_release(&r.m);
    hio_buffer_free(&r.functions.items);
    hio_buffer_free(&r.functions.slots);
    *m = r.m;
    return status;
}

static bool was_copied_as_text(hio_text bytes) {
    if (hio_find(bytes, "\xef\xbf\xbd") && !hio_find(bytes, "\xa9"))
        return true;
    const char *newline = memchr(bytes.at, '\n', hio_length(bytes));
    if (!newline)
        return false;
    for (; newline; newline = memchr(newline + 1, '\n', (size_t)(bytes.end - newline - 1)))
        if (newline == bytes.at || newline[-1] != '\r')
            return false;
    return true;
}

/* Nothing names the Python that wrote a code object, so each layout is tried on the whole file.
 * If none fits, the one that got furthest names the fault. */
static hio_status parse(hio_text bytes, const hio_options *options, hio_pstats *out,
                        hio_error *err) {
    hio_marshal m = {.err = err};
    int best = 0;
    size_t most_entries = 0;
    for (int layout = 0; layout < HIO_CODE_LAYOUTS && (layout == 0 || m.met_code); layout++) {
        m.code_layout = layout;
        hio_status status = attempt(bytes, &m, false, options, out);
        if (status != HIO_FORMAT)
            return status;
        best = out->entries > most_entries ? layout : best;
        most_entries = out->entries > most_entries ? out->entries : most_entries;
    }
    if (was_copied_as_text(bytes))
        return HIO_FAIL_AT_BYTE(err, err->offset,
                                "the file is corrupt, and its bytes look converted by a copy in "
                                "text mode. Copy it again as binary");
    m.code_layout = best;
    return m.met_code || m.cut ? attempt(bytes, &m, true, options, out) : HIO_FORMAT;
}

hio_status hio_pstats_read(const hio_source *source, const hio_options *options, hio_pstats *out,
                           hio_error *err) {
    memset(out, 0, sizeof *out);
    if (source->size == 0)
        return HIO_FAIL_AT_BYTE(
            err, 0,
            "the file is empty: the program may have been killed before it wrote its profile");
    if (source->size > HIO_PSTATS_MAX_SIZE)
        return HIO_FAIL_AT_BYTE(err, HIO_PSTATS_MAX_SIZE,
                                "the profile is larger than the limit of %d MiB",
                                HIO_PSTATS_MAX_SIZE >> 20);
    hio_buffer copy = {0};
    hio_status status =
        source->memory ? HIO_OK : hio_source_append(source, 0, (size_t)source->size, &copy, err);
    const char *bytes = source->memory ? source->memory : copy.data;
    if (status == HIO_OK)
        status = parse((hio_text){bytes, bytes + source->size}, options, out, err);
    hio_buffer_free(&copy);
    return status;
}

void hio_pstats_release(hio_pstats *stats) {
    hio_buffer *buffers[] = {&stats->file, &stats->line, &stats->name, &stats->caller,
                             &stats->callee};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        hio_buffer_free(buffers[i]);
    for (int c = 0; c < HIO_METRICS; c++) {
        hio_buffer_free(&stats->metrics[c]);
        hio_buffer_free(&stats->edge_metrics[c]);
    }
    hio_strings_free(&stats->files);
    hio_strings_free(&stats->names);
    memset(stats, 0, sizeof *stats);
}
