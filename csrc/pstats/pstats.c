/* The file is one dict: (file, line, name) -> (cc, nc, tt, ct, {caller: (nc, cc, tt, ct)}). */
#include "pstats/pstats.h"

#include <math.h>

#include "core/pipeline.h"
#include "pstats/functions.h"
#include "pstats/marshal.h"

enum { FILE_MEMO = 1, NAME_MEMO, KEY_MEMO, SENTINEL = -2, POLL_ENTRIES = 1 << 16 };

typedef struct {
    int64_t calls, primitive_calls;
    double own_time, total_time;
} metrics;

/* Where the columns of a block are, for as long as it does not grow. */
typedef struct {
    int64_t *calls, *primitive_calls;
    double *own_time, *total_time;
} metric_columns;

typedef struct {
    hio_marshal m;
    hio_pstats *out;
    hio_functions functions;
    metric_columns of_functions, of_edges;
    int32_t *caller, *callee;
    bool sampled; /* the file has the mark of Python's sampling profiler */
} reader;

static const uint8_t FUNCTION_WIDTHS[] = {8, 8, 8, 8, 8, 4, 4, 1, 0};
static const uint8_t EDGE_WIDTHS[] = {8, 8, 8, 8, 4, 4, 0};

enum {
    BYTES_PER_SLOT = 40,
    BYTES_PER_EDGE = 55,
    BYTES_PER_FUNCTION = 150,
    BYTES_PER_NAME_BYTE = 8,
    LARGEST_GUESS = 32 << 20,
    WORTH_A_THREAD = 1 << 20,
};

static hio_status take_count(hio_marshal *m, const char *what, int64_t *value) {
    hio_marshal_object o;
    HIO_TRY(hio_marshal_open(m, &o));
    HIO_TRY(hio_marshal_integer(m, &o, what, value));
    return hio_marshal_close(m, &o);
}

static hio_status take_time(hio_marshal *m, double *value) {
    hio_marshal_object o;
    HIO_TRY(hio_marshal_open(m, &o));
    HIO_TRY(hio_marshal_number(m, &o, "a time", value));
    return hio_marshal_close(m, &o);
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

static hio_status take_label(hio_marshal *m, int kind, hio_strings *labels, int32_t *code) {
    hio_marshal_object o;
    hio_text text;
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

static hio_status take_any_key(reader *r, bool is_entry, int32_t *index) {
    static const char what[] = "a (file, line, name) key";
    hio_marshal *m = &r->m;
    hio_marshal_object o;
    size_t count = 0;
    hio_function f = {.row = -1};
    HIO_TRY(hio_marshal_open(m, &o));
    HIO_TRY(take_size(m, &o, what, &count));
    *index = count == 1 && is_entry ? SENTINEL : -1;
    if (count != 3)
        return *index == SENTINEL ? take_sentinel(r, &o, what) : wrong_size(m, &o, what, count);
    if (!hio_marshal_recall(m, FILE_MEMO, &f.file))
        HIO_TRY(take_label(m, FILE_MEMO, &r->out->files, &f.file));
    if (hio_marshal_left(m) >= 5 && hio_marshal_peek_integer(m, m->at, &f.line))
        m->at += 5;
    else if (m->at < m->end && *m->at == 'N') /* the sampler's frames without a line */
        m->at++;
    else
        HIO_TRY(take_count(m, "a line number", &f.line));
    if (!hio_marshal_recall(m, NAME_MEMO, &f.name))
        HIO_TRY(take_label(m, NAME_MEMO, &r->out->names, &f.name));
    HIO_TRY(hio_functions_find(&r->functions, &f, index));
    hio_marshal_remember(&o, KEY_MEMO, *index);
    return hio_marshal_close(m, &o);
}

static inline hio_status take_key(reader *r, bool is_entry, int32_t *index) {
    return hio_marshal_recall(&r->m, KEY_MEMO, index) ? HIO_OK : take_any_key(r, is_entry, index);
}

/* The start of a tuple of `size` as Python 3 nearly always writes it: two counts and two times,
 * none of which takes a slot. The counts come in the order of an edge's. */
static inline bool take_usual_figures(hio_marshal *m, char size, metrics *v) {
    enum { FIRST = 2, SECOND = 7, OWN = 12, TOTAL = 21, END = 30 };
    const char *at = m->at;
    if (hio_marshal_left(m) < END || at[0] != ')' || at[1] != size || at[OWN] != 'g' ||
        at[TOTAL] != 'g' || !hio_marshal_peek_integer(m, at + FIRST, &v->calls) ||
        !hio_marshal_peek_integer(m, at + SECOND, &v->primitive_calls))
        return false;
    v->own_time = hio_load_double(at + OWN + 1);
    v->total_time = hio_load_double(at + TOTAL + 1);
    m->at += END;
    return true;
}

/* The same in any form, once the tuple is open. */
static hio_status take_figures(hio_marshal *m, const hio_marshal_object *o, size_t size,
                               const char *what, metrics *v) {
    size_t count = 0;
    HIO_TRY(take_size(m, o, what, &count));
    if (count != size)
        return wrong_size(m, o, what, count);
    HIO_TRY(take_count(m, "a count of calls", &v->calls));
    HIO_TRY(take_count(m, "a count of calls", &v->primitive_calls));
    HIO_TRY(take_time(m, &v->own_time));
    return take_time(m, &v->total_time);
}

static hio_status take_any_edge_figures(hio_marshal *m, metrics *v) {
    static const char what[] = "a caller's count, or its four figures";
    hio_marshal_object o;
    *v = (metrics){0, -1, NAN, NAN};
    HIO_TRY(hio_marshal_open(m, &o));
    if (o.type == 'i' || o.type == 'I' || o.type == 'l')
        HIO_TRY(hio_marshal_integer(m, &o, what, &v->calls));
    else
        HIO_TRY(take_figures(m, &o, 4, what, v));
    return hio_marshal_close(m, &o);
}

static inline void store_metrics(const metric_columns *columns, size_t row, const metrics *v) {
    columns->calls[row] = v->calls;
    columns->primitive_calls[row] = v->primitive_calls;
    columns->own_time[row] = v->own_time;
    columns->total_time[row] = v->total_time;
}

static metric_columns metrics_of(const hio_block *block) {
    return (metric_columns){
        hio_block_column(block, HIO_CALLS), hio_block_column(block, HIO_PRIMITIVE_CALLS),
        hio_block_column(block, HIO_OWN_TIME), hio_block_column(block, HIO_TOTAL_TIME)};
}

static hio_status reserve_edges(reader *r, size_t count) {
    hio_block *edges = &r->out->edges;
    HIO_TRY(hio_block_reserve(edges, count));
    r->of_edges = metrics_of(edges);
    r->caller = hio_block_column(edges, HIO_CALLER);
    r->callee = hio_block_column(edges, HIO_CALLEE);
    return HIO_OK;
}

static hio_status reserve_rows(reader *r, size_t count) {
    HIO_TRY(hio_block_reserve(&r->out->functions, count));
    r->of_functions = metrics_of(&r->out->functions);
    return HIO_OK;
}

static inline hio_status take_edge(reader *r, int32_t callee) {
    hio_block *edges = &r->out->edges;
    int32_t caller = 0;
    metrics v;
    HIO_TRY(take_key(r, false, &caller));
    if (!take_usual_figures(&r->m, 4, &v))
        HIO_TRY(take_any_edge_figures(&r->m, &v));
    if (edges->rows == edges->capacity)
        HIO_TRY(reserve_edges(r, edges->rows + 1));
    size_t edge = edges->rows++;
    r->caller[edge] = caller;
    r->callee[edge] = callee;
    store_metrics(&r->of_edges, edge, &v);
    return HIO_OK;
}

static inline hio_status add_row(reader *r, hio_function *f, const metrics *v) {
    hio_block *functions = &r->out->functions;
    if (functions->rows == functions->capacity)
        HIO_TRY(reserve_rows(r, functions->rows + 1));
    f->row = (int32_t)functions->rows++;
    store_metrics(&r->of_functions, (size_t)f->row, v);
    return HIO_OK;
}

/* Two keys can name one function: code objects of one name, or Python 2's two string types. */
static hio_status add_entry(reader *r, int32_t index, metrics v) {
    hio_function *f = HIO_ITEMS(r->functions.items, hio_function) + index;
    const metric_columns *known = &r->of_functions;
    if (f->row < 0)
        return add_row(r, f, &v);
    if (__builtin_add_overflow(v.calls, known->calls[f->row], &v.calls) ||
        __builtin_add_overflow(v.primitive_calls, known->primitive_calls[f->row],
                               &v.primitive_calls))
        return HIO_FAIL_AT_BYTE(r->m.err, r->m.at - r->m.begin, "a count does not fit in 64 bits");
    v.own_time += known->own_time[f->row];
    v.total_time += known->total_time[f->row];
    store_metrics(known, (size_t)f->row, &v);
    return HIO_OK;
}

static hio_status take_callers(reader *r, int32_t callee) {
    hio_marshal *m = &r->m;
    hio_marshal_object callers = {.type = '{'};
    if (m->at < m->end && *m->at == '{')
        m->at++;
    else
        HIO_TRY(hio_marshal_open(m, &callers));
    if (callers.type != '{')
        return hio_marshal_unexpected(m, &callers, "a dict of callers");
    while (!hio_marshal_dict_ends(m))
        HIO_TRY(take_edge(r, callee));
    return hio_marshal_close(m, &callers);
}

static hio_status take_entry(reader *r) {
    hio_marshal *m = &r->m;
    hio_marshal_object value = {0};
    int32_t index = 0;
    metrics v;
    HIO_TRY(take_key(r, true, &index));
    if (index == SENTINEL) {
        HIO_TRY(hio_marshal_open(m, &value));
        r->sampled = true;
        return value.type == 'T' ? HIO_OK : hio_marshal_unexpected(m, &value, "True");
    }
    if (!take_usual_figures(m, 5, &v)) {
        HIO_TRY(hio_marshal_open(m, &value));
        HIO_TRY(take_figures(m, &value, 5, "a function's four figures and its callers", &v));
    }
    HIO_TRY(take_callers(r, index));
    HIO_TRY(hio_marshal_close(m, &value));
    /* An entry has its counts the other way round. */
    return add_entry(r, index, (metrics){v.primitive_calls, v.calls, v.own_time, v.total_time});
}

/* Guesses from the size, which spare the usual file all regrowing. */
static hio_status expect_output(hio_pstats *out, size_t size) {
    size = size < LARGEST_GUESS ? size : LARGEST_GUESS;
    HIO_TRY(hio_strings_expect(&out->names, size / BYTES_PER_FUNCTION / 2));
    HIO_TRY(hio_buffer_reserve(&out->names.bytes, size / BYTES_PER_NAME_BYTE, 1));
    HIO_TRY(hio_buffer_reserve(&out->names.ends, size / BYTES_PER_FUNCTION, sizeof(int64_t)));
    HIO_TRY(hio_block_reserve(&out->functions, size / BYTES_PER_FUNCTION));
    return hio_block_reserve(&out->edges, size / BYTES_PER_EDGE);
}

static hio_status reserve_all(reader *r) {
    const size_t left = hio_marshal_left(&r->m);
    const size_t size = left < LARGEST_GUESS ? left : LARGEST_GUESS;
    HIO_TRY(expect_output(r->out, size));
    HIO_TRY(hio_buffer_reserve(&r->m.flagged, size / BYTES_PER_SLOT, sizeof(hio_marshal_slot)));
    HIO_TRY(hio_functions_expect(&r->functions, size / BYTES_PER_FUNCTION));
    hio_buffer_populate(&r->functions.items, 0, r->functions.items.capacity);
    HIO_TRY(reserve_rows(r, 0));
    return reserve_edges(r, 0);
}

static hio_status take_table(reader *r, const hio_options *options) {
    hio_marshal *m = &r->m;
    hio_marshal_object o;
    HIO_TRY(reserve_all(r));
    HIO_TRY(hio_marshal_open(m, &o));
    if (o.type != '{')
        return hio_marshal_unexpected(m, &o, "the dict that dump_stats or `-m cProfile -o` writes");
    for (size_t i = 1; !hio_marshal_dict_ends(m); i++) {
        size_t edges = r->out->edges.rows;
        hio_status status = take_entry(r);
        if (status != HIO_OK) {
            r->out->edges.rows = edges; /* only whole entries count */
            return status;
        }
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

/* Name the writer, and put yappi's counts in the usual order. */
static hio_pstats_writer settle_dialect(const reader *r) {
    int64_t *calls = r->of_functions.calls;
    int64_t *primitive = r->of_functions.primitive_calls;
    const size_t rows = r->out->functions.rows;
    if (r->sampled)
        return HIO_BY_SAMPLER;
    int64_t least = 0;
    size_t row = 0;
    bool any_calls = false;
    bool any_swapped = false;
    /* One recursive function whose counts are in the usual order rules out both other writers. */
    for (; row < rows && (calls[row] <= 0 || calls[row] <= primitive[row]); row++) {
        least = calls[row] < least ? calls[row] : least;
        any_calls |= calls[row] > 0;
        any_swapped |= primitive[row] > calls[row];
    }
    if (row == rows && !any_calls && least == -1)
        return HIO_BY_PYINSTRUMENT;
    if (row == rows && any_swapped) {
        for (size_t i = 0; i < rows; i++) {
            int64_t all = primitive[i];
            primitive[i] = calls[i];
            calls[i] = all;
        }
        return HIO_BY_YAPPI;
    }
    size_t bare = 0;
    while (bare < r->out->edges.rows && r->of_edges.primitive_calls[bare] < 0)
        bare++;
    return bare > 0 && bare == r->out->edges.rows ? HIO_BY_PROFILE : HIO_BY_CPROFILE;
}

/* Give rows to callers without an entry, and turn the edges' functions into rows. */
static hio_status finish(reader *r) {
    hio_pstats *out = r->out;
    hio_function *functions = HIO_ITEMS(r->functions.items, hio_function);
    const metrics unmeasured = {0, 0, NAN, NAN};
    const size_t entries = out->functions.rows;
    for (size_t i = 0; i < out->edges.rows; i++) {
        if (functions[r->caller[i]].row < 0)
            HIO_TRY(add_row(r, &functions[r->caller[i]], &unmeasured));
        r->caller[i] = functions[r->caller[i]].row;
        r->callee[i] = functions[r->callee[i]].row;
    }
    int64_t *line = hio_block_column(&out->functions, HIO_LINE);
    int32_t *file = hio_block_column(&out->functions, HIO_FILE);
    int32_t *name = hio_block_column(&out->functions, HIO_NAME);
    bool *added = hio_block_column(&out->functions, HIO_ADDED);
    for (size_t i = 0; i < HIO_COUNT(r->functions.items, hio_function); i++) {
        const hio_function *f = &functions[i];
        if (f->row < 0)
            continue;
        line[f->row] = f->line;
        file[f->row] = f->file;
        name[f->row] = f->name;
        added[f->row] = (size_t)f->row >= entries;
    }
    hio_pstats_file input = {(int32_t)out->functions.rows, (int32_t)settle_dialect(r)};
    return HIO_PUSH(&out->inputs, input);
}

/* With `accept_cut`, a file that ends early gives its whole entries. */
static hio_status attempt(hio_text bytes, hio_marshal *m, bool accept_cut,
                          const hio_options *options, hio_pstats *out) {
    reader r = {.m = {bytes.at, bytes.at, bytes.end, .code_layout = m->code_layout, .err = m->err},
                .out = out};
    out->functions.rows = out->edges.rows = out->inputs.size = 0;
    hio_status status = take_table(&r, options);
    if (status == HIO_FORMAT && r.m.cut && accept_cut && out->functions.rows > 0) {
        HIO_NOTE_LOSS(
            &out->notes, 0,
            "the file is cut off at byte %zu: the functions after the first %zu are missing",
            hio_length(bytes), out->functions.rows);
        status = HIO_OK;
    }
    if (status == HIO_OK)
        status = finish(&r);
    hio_marshal_release(&r.m);
    hio_functions_free(&r.functions);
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
        if (out->functions.rows > most_entries) {
            best = layout;
            most_entries = out->functions.rows;
        }
        hio_pstats_release(out);
    }
    if (was_copied_as_text(bytes))
        return HIO_FAIL_AT_BYTE(err, err->offset,
                                "the file is corrupt, and its bytes look converted by a copy in "
                                "text mode. Copy it again as binary");
    m.code_layout = best;
    return m.met_code || m.cut ? attempt(bytes, &m, true, options, out) : HIO_FORMAT;
}

typedef struct {
    const hio_source *source;
    const hio_pstats *out;
    hio_buffer bytes;
    hio_status status;
    hio_error *err;
} loader;

/* Fresh pages cost as much as the parse, so one thread gets the file's and another the tables'. */
static void load(void *context, size_t task) {
    loader *l = context;
    const hio_pstats *out = l->out;
    const hio_buffer *tables[] = {&out->edges.bytes, &out->functions.bytes, &out->names.slots};
    if (task == 0 && !l->source->memory)
        l->status = hio_source_append(l->source, 0, (size_t)l->source->size, &l->bytes, l->err);
    for (size_t i = 0; task == 1 && i < sizeof tables / sizeof *tables; i++)
        hio_buffer_populate(tables[i], 0, tables[i]->size);
}

hio_status hio_pstats_read(const hio_source *source, const hio_options *options, hio_pstats *out,
                           hio_error *err) {
    hio_pstats_init(out);
    if (source->size == 0)
        return HIO_FAIL_AT_BYTE(
            err, 0,
            "the file is empty: the program may have been killed before it wrote its profile");
    if (source->size > HIO_PSTATS_MAX_SIZE)
        return HIO_FAIL_AT_BYTE(err, HIO_PSTATS_MAX_SIZE,
                                "the profile is larger than the limit of %d MiB",
                                HIO_PSTATS_MAX_SIZE >> 20);
    HIO_TRY(expect_output(out, (size_t)source->size));
    loader l = {.source = source, .out = out, .err = err};
    hio_parallel_for(2, source->size < WORTH_A_THREAD ? 1 : options->threads, load, &l);
    const char *bytes = source->memory ? source->memory : l.bytes.data;
    if (l.status == HIO_OK)
        l.status = parse((hio_text){bytes, bytes + source->size}, options, out, err);
    hio_buffer_free(&l.bytes);
    return l.status;
}

hio_status hio_pstats_read_plain(hio_text bytes, hio_pstats *out, hio_error *err) {
    hio_marshal m = {.err = err};
    if (hio_length(bytes) > HIO_PSTATS_MAX_SIZE)
        return HIO_FORMAT;
    return attempt(bytes, &m, false, &(hio_options){0}, out);
}

void hio_pstats_init(hio_pstats *stats) {
    *stats = (hio_pstats){.functions.widths = FUNCTION_WIDTHS, .edges.widths = EDGE_WIDTHS};
}

void hio_pstats_release(hio_pstats *stats) {
    hio_block_free(&stats->functions);
    hio_block_free(&stats->edges);
    hio_strings_free(&stats->files);
    hio_strings_free(&stats->names);
    hio_buffer_free(&stats->inputs);
    hio_pstats_init(stats);
}
