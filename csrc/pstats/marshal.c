#include "pstats/marshal.h"

enum { CODE_OBJECTS = 8, LONGEST_CUT_STRING = 1 << 20 };

typedef struct {
    size_t integers; /* before the CODE_OBJECTS objects */
    size_t name;     /* among those */
    uint32_t after;  /* objects after the line number that follows them */
} code_layout;

/* Python 3.11 and later; 3.8 to 3.10; 3.0 to 3.7; 2. */
static const code_layout LAYOUTS[HIO_CODE_LAYOUTS] = {{5, 6, 2}, {6, 7, 1}, {5, 7, 1}, {4, 7, 1}};

hio_status hio_marshal_cut(hio_marshal *m) {
    m->cut = true;
    return HIO_FAIL_AT_BYTE(m->err, m->end - m->begin, "the file is cut off");
}

hio_status hio_marshal_overused(hio_marshal *m) {
    return HIO_FAIL_AT_BYTE(m->err, m->at - m->begin,
                            "references repeat more than the limit of the file's size plus 16 MiB");
}

hio_status hio_marshal_unexpected(hio_marshal *m, const hio_marshal_object *o, const char *wanted) {
    const char *at = o->resume ? o->resume - 5 : o->at;
    return HIO_FAIL_AT_BYTE(m->err, at - m->begin, "expected %s, found marshal type 0x%02x ('%s')",
                            wanted, (unsigned)o->type, hio_quote(&o->type, 1).text);
}

static hio_status take_bytes(hio_marshal *m, size_t count, const char **bytes) {
    if (hio_marshal_left(m) < count)
        return hio_marshal_cut(m);
    *bytes = m->at;
    m->at += count;
    return HIO_OK;
}

static hio_status take_size(hio_marshal *m, bool narrow, size_t *size) {
    const char *bytes = NULL;
    HIO_TRY(take_bytes(m, narrow ? 1 : 4, &bytes));
    *size = narrow ? (unsigned char)*bytes : hio_load32(bytes);
    return HIO_OK;
}

static hio_status add_slot(hio_marshal *m, hio_marshal_object *o, hio_buffer *table) {
    hio_marshal_slot slot = {(uint32_t)(o->at - m->begin), 0};
    o->table = table;
    o->slot = HIO_COUNT(*table, hio_marshal_slot);
    return HIO_PUSH(table, slot);
}

/* A reference to an unfinished object needs no check of its own: no container here can hold an
 * object of its own shape, so the replay fails on a type. */
hio_status hio_marshal_open_slowly(hio_marshal *m, hio_marshal_object *o) {
    const char *at = NULL;
    HIO_TRY(take_bytes(m, 1, &at));
    *o = (hio_marshal_object){.type = (char)(*at & ~HIO_MARSHAL_FLAG), .at = at};
    if (o->type == 'r' || o->type == 'R') {
        o->table = o->type == 'r' ? &m->flagged : &m->interned;
        HIO_TRY(take_size(m, false, &o->slot));
        if (o->slot >= HIO_COUNT(*o->table, hio_marshal_slot))
            return HIO_FAIL_AT_BYTE(m->err, at - m->begin, "reference %zu is to no earlier object",
                                    o->slot);
        o->resume = m->at;
        o->at = m->begin + HIO_ITEMS(*o->table, hio_marshal_slot)[o->slot].at;
        o->type = (char)(*o->at & ~HIO_MARSHAL_FLAG);
        m->at = o->at + 1;
        m->replaying++;
        return HIO_OK;
    }
    if (m->replaying)
        return HIO_OK;
    if (*at & HIO_MARSHAL_FLAG && !strchr("0NTF.S", o->type))
        return add_slot(m, o, &m->flagged);
    return o->type == 't' ? add_slot(m, o, &m->interned) : HIO_OK;
}

static hio_status take_long(hio_marshal *m, const hio_marshal_object *o, int64_t *value) {
    size_t stored = 0;
    const char *digits = NULL;
    HIO_TRY(take_size(m, false, &stored));
    bool negative = stored > INT32_MAX;
    size_t count = negative ? (uint32_t)(0 - stored) : stored;
    uint64_t sum = 0;
    bool fits = count <= 5;
    if (fits)
        HIO_TRY(take_bytes(m, 2 * count, &digits));
    while (fits && count-- > 0) {
        uint16_t digit = 0;
        memcpy(&digit, digits + (2 * count), sizeof digit);
        fits = digit >> 15 == 0 && sum >> 48 == 0;
        sum = sum << 15 | digit;
    }
    if (!fits)
        return HIO_FAIL_AT_BYTE(m->err, o->at - m->begin, "an integer does not fit in 64 bits");
    *value = negative ? -(int64_t)sum : (int64_t)sum;
    return HIO_OK;
}

hio_status hio_marshal_integer(hio_marshal *m, const hio_marshal_object *o, const char *what,
                               int64_t *value) {
    const char *bytes = NULL;
    if (o->type == 'l')
        return take_long(m, o, value);
    if (o->type != 'i' && o->type != 'I')
        return hio_marshal_unexpected(m, o, what);
    HIO_TRY(take_bytes(m, o->type == 'i' ? 4 : 8, &bytes));
    *value = o->type == 'i' ? (int32_t)hio_load32(bytes) : (int64_t)hio_load64(bytes);
    return HIO_OK;
}

/* A length that runs past the end is a cut, unless it is absurd or the file ends as whole ones do.
 */
static hio_status take_counted(hio_marshal *m, bool narrow, size_t unit, hio_text *text) {
    const char *at = m->at;
    size_t size = 0;
    HIO_TRY(take_size(m, narrow, &size));
    size *= unit;
    if (size > hio_marshal_left(m) &&
        (size > LONGEST_CUT_STRING || memcmp(m->end - 2, "00", 2) == 0))
        return HIO_FAIL_AT_BYTE(m->err, at - m->begin, "a length of %zu exceeds the %zu bytes left",
                                size, hio_marshal_left(m));
    HIO_TRY(take_bytes(m, size, &text->at));
    text->end = m->at;
    return HIO_OK;
}

hio_status hio_marshal_number(hio_marshal *m, const hio_marshal_object *o, const char *what,
                              double *value) {
    hio_text text;
    int64_t whole = 0;
    if (o->type == 'g') {
        HIO_TRY(take_bytes(m, sizeof *value, &text.at));
        *value = hio_load_double(text.at);
    } else if (o->type == 'f') {
        HIO_TRY(take_counted(m, true, 1, &text));
        if (!hio_take_double(&text, value) || text.at != text.end)
            return HIO_FAIL_AT_BYTE(m->err, o->at - m->begin,
                                    "a float written as text is no number");
    } else {
        HIO_TRY(hio_marshal_integer(m, o, what, &whole));
        *value = (double)whole;
    }
    return HIO_OK;
}

hio_status hio_marshal_string(hio_marshal *m, const hio_marshal_object *o, const char *what,
                              hio_text *text) {
    bool narrow = o->type == 'z' || o->type == 'Z';
    if (!narrow && (!o->type || !strchr("aAuts", o->type)))
        return hio_marshal_unexpected(m, o, what);
    return take_counted(m, narrow, 1, text);
}

hio_status hio_marshal_tuple(hio_marshal *m, const hio_marshal_object *o, const char *what,
                             size_t *count) {
    if (o->type != ')' && o->type != '(' && o->type != '[')
        return hio_marshal_unexpected(m, o, what);
    return take_size(m, o->type == ')', count);
}

/* Step over an open object's own bytes, and say how many objects it holds. */
static hio_status skip_payload(hio_marshal *m, const hio_marshal_object *o, size_t *items) {
    hio_text text;
    size_t size = 0;
    switch (o->type) {
    case 'N':
    case 'T':
    case 'F':
    case '.':
    case 'S':
        return HIO_OK;
    case 'i':
        return take_bytes(m, 4, &text.at);
    case 'I':
    case 'g':
        return take_bytes(m, 8, &text.at);
    case 'y':
        return take_bytes(m, 16, &text.at);
    case 'f':
        return take_counted(m, true, 1, &text);
    case 'l':
        HIO_TRY(take_size(m, false, &size));
        return take_bytes(m, 2 * (size > INT32_MAX ? (size_t)(uint32_t)(0 - size) : size),
                          &text.at);
    case ':':
        *items = 3;
        return HIO_OK;
    case ')':
    case '(':
    case '[':
    case '>':
        return take_size(m, o->type == ')', items);
    case 'c':
        *items = CODE_OBJECTS;
        return take_bytes(m, 4 * LAYOUTS[m->code_layout].integers, &text.at);
    default:
        return hio_marshal_string(m, o, "a constant of a code object", &text);
    }
}

/* What is left of a container. A code object has a second part, after its line number. */
typedef struct {
    uint32_t items;
    bool line_follows;
} frame;

static hio_status skip(hio_marshal *m, frame outermost) {
    frame stack[HIO_MARSHAL_DEPTH] = {outermost};
    const char *line = NULL;
    for (size_t depth = 1; depth > 0;) {
        frame *top = &stack[depth - 1];
        if (top->items == 0 && top->line_follows) {
            HIO_TRY(take_bytes(m, 4, &line));
            *top = (frame){LAYOUTS[m->code_layout].after, false};
        }
        if (top->items == 0) {
            depth--;
            continue;
        }
        top->items--;
        hio_marshal_object o;
        size_t items = 0;
        HIO_TRY(hio_marshal_open(m, &o));
        HIO_TRY(o.resume ? hio_marshal_close(m, &o) : skip_payload(m, &o, &items));
        if (items > 0 && depth == HIO_MARSHAL_DEPTH)
            return HIO_FAIL_AT_BYTE(m->err, o.at - m->begin,
                                    "objects nest deeper than the limit of %d", HIO_MARSHAL_DEPTH);
        if (items > 0)
            stack[depth++] = (frame){(uint32_t)items, o.type == 'c'};
    }
    return HIO_OK;
}

hio_status hio_marshal_code_name(hio_marshal *m, hio_text *name) {
    const code_layout *layout = &LAYOUTS[m->code_layout];
    const char *integers = NULL;
    hio_marshal_object o;
    m->met_code = true;
    HIO_TRY(take_bytes(m, 4 * layout->integers, &integers));
    HIO_TRY(skip(m, (frame){(uint32_t)layout->name, false}));
    HIO_TRY(hio_marshal_open(m, &o));
    HIO_TRY(hio_marshal_string(m, &o, "the name of a code object", name));
    HIO_TRY(hio_marshal_close(m, &o));
    return skip(m, (frame){(uint32_t)(CODE_OBJECTS - layout->name - 1), true});
}

void hio_marshal_release(hio_marshal *m) {
    hio_buffer_free(&m->flagged);
    hio_buffer_free(&m->interned);
}
