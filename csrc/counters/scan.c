/* Nearly every row repeats the one before it but for the counter, which is the one that followed
 * last time, and the value. So a row is compared with what is expected, and never split. */
#include "counters/scan.h"

enum { SHORTEST_ROW = 16, EXACT_DIGITS = 15, POOL_ROOM = 16 };

typedef uint64_t block __attribute__((vector_size(16)));

static inline block load(const char *at) {
    block bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static inline bool same(const char *a, const char *b, size_t len) {
    if (len < sizeof(block))
        return memcmp(a, b, len) == 0;
    const size_t last = len - sizeof(block);
    block differs = load(a + last) ^ load(b + last);
    for (size_t i = 0; i < last; i += sizeof(block))
        differs |= load(a + i) ^ load(b + i);
    return (differs[0] | differs[1]) == 0;
}

/* The functions that return a pointer give the place after what they took, or NULL. The NULs
 * after the chunk stop each of them. */

static inline const char *take_digits(const char *at, uint64_t *value) {
    for (; hio_is_digit(*at); at++)
        *value = (*value * 10) + (uint64_t)(*at - '0');
    return at;
}

static inline const char *take_name(const char *at, const hio_printed_name *name, int32_t *number) {
    static const uint64_t ONES[12] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    const char *mask = (const char *)ONES + HIO_NAME_ROOM - name->fixed;
    block differs = {0, 0};
    for (size_t i = 0; i < HIO_NAME_ROOM; i += sizeof(block))
        differs |= (load(at + i) ^ load(name->text + i)) & load(mask + i);
    if (differs[0] | differs[1])
        return NULL;
    at += name->fixed;
    if (name->list == HIO_NO_LIST)
        return at;
    for (const char *wanted = name->text + name->fixed; *wanted; wanted++) {
        if (*wanted == '#') {
            uint64_t value = 0;
            const char *end = take_digits(at, &value);
            if (end == at || end - at > 9)
                return NULL;
            *number = (int32_t)value;
            at = end;
        } else if (*at++ != *wanted) {
            return NULL;
        }
    }
    return at;
}

static bool take_pattern(hio_text *text, uint64_t *value) {
    *value = hio_take(text, "raid0,overstriped") ? 4
             : hio_take(text, "mdt")             ? 2
             : hio_take(text, "foreign")         ? 8
                                                 : 0;
    return *value != 0 || hio_take(text, "raid0");
}

static bool take_flags(hio_text *text, uint64_t *value) {
    static const char *const FLAGS[] = {"stale",    "prefrd",  "prefwr",    "offline",
                                        "init",     "nosync",  "extension", "parity",
                                        "compress", "partial", "nocompr",   "neg"};
    *value = 0;
    for (size_t bit = 0; bit < sizeof FLAGS / sizeof *FLAGS; bit++) {
        if (hio_take(text, FLAGS[bit])) {
            *value |= 1U << bit;
            hio_take(text, ",");
        }
    }
    return *value != 0 || hio_take(text, "0");
}

static const char *take_rare_value(hio_text chunk, const char *at, int form, uint64_t *value) {
    hio_text text = {at, chunk.end};
    bool taken = false;
    if (form == HIO_AS_POOL) {
        *value = (uint64_t)(at - chunk.at);
        const size_t len = strcspn(at, "\t\n");
        return len <= POOL_ROOM ? at + len : NULL;
    }
    if (form == HIO_AS_PATTERN || form == HIO_AS_FLAGS) {
        *value = UINT64_MAX;
        taken = hio_take(&text, "N/A") ||
                (form == HIO_AS_FLAGS ? take_flags : take_pattern)(&text, value);
    } else if (form == HIO_AS_REAL) {
        double real = 0;
        taken = hio_take_double(&text, &real);
        memcpy(value, &real, sizeof real);
    } else if (form == HIO_AS_ID && *at != '-') {
        taken = hio_take_unsigned(&text, value);
    } else {
        int64_t integer = 0;
        taken = hio_take_integer(&text, &integer);
        *value = (uint64_t)integer;
    }
    return taken ? text.at : NULL;
}

static inline const char *take_value(hio_text chunk, const char *at, int form, uint64_t *value) {
    uint64_t digits = 0;
    const char *end = take_digits(at, &digits);
    if (form == HIO_AS_INTEGER && end > at && end - at <= EXACT_DIGITS) {
        *value = digits;
        return end;
    }
    if (form == HIO_AS_REAL && *end == '.') {
        const char *last = take_digits(end + 1, &digits);
        if (last - end == 7 && last - at <= EXACT_DIGITS) {
            const double real = (double)(int64_t)digits / 1e6; /* of two exact numbers */
            memcpy(value, &real, sizeof real);
            return last;
        }
    }
    return take_rare_value(chunk, at, form, value);
}

typedef struct {
    const hio_printed_names *names;
    hio_text chunk;
    int32_t *successors;
    int32_t previous;
} scanner;

static inline const char *take_counter(scanner *s, const char *at, int slot,
                                       hio_printed_value *out) {
    const hio_printed_name *names = HIO_ITEMS(s->names->names, hio_printed_name);
    int32_t code = s->successors[s->previous];
    const char *value = take_name(at, names + code, &out->number);
    if (!value) {
        code = hio_find_printed_name(s->names, (hio_text){at, s->chunk.end});
        value = code < 0 ? NULL : take_name(at, names + code, &out->number);
        if (!value)
            return NULL;
        s->successors[s->previous] = code;
    }
    out->name = s->previous = code;
    if (names[code].slot != slot)
        return NULL;
    return take_value(s->chunk, value, names[code].form, &out->value);
}

/* Take the module, the rank and the id. */
static const char *take_head(hio_text line, hio_passage *passage) {
    const char *tab = memchr(line.at, '\t', hio_length(line));
    if (!tab)
        return NULL;
    passage->slot = hio_printed_slot((hio_text){line.at, tab});
    line.at = tab + 1;
    const bool taken = hio_take_integer(&line, &passage->rank) && hio_take(&line, "\t") &&
                       hio_take_unsigned(&line, &passage->id) && hio_take(&line, "\t");
    return taken && passage->rank >= -1 && passage->rank <= INT32_MAX ? line.at : NULL;
}

/* Take one line, and if it is a row, all that follow with its head and its tail. */
static const char *take_passage(scanner *s, const char *start, hio_passage *passage,
                                hio_printed_value *values) {
    hio_text rest = {start, s->chunk.end};
    const hio_text line = passage->text = hio_take_line(&rest);
    const char *counter = take_head(line, passage);
    const char *tail = counter ? take_counter(s, counter, passage->slot, values) : NULL;
    if (!tail || *tail != '\t')
        return rest.at;
    passage->text.at = tail + 1;
    const size_t head_size = (size_t)(counter - line.at);
    const size_t tail_size = (size_t)(rest.at - tail);
    const char *at = rest.at;
    size_t count = 1;
    while ((size_t)(rest.end - at) > head_size && same(at, line.at, head_size)) {
        const char *end = take_counter(s, at + head_size, passage->slot, values + count);
        if (!end || (size_t)(rest.end - end) < tail_size || !same(end, tail, tail_size))
            break;
        at = end + tail_size;
        count++;
    }
    passage->count = count;
    return at;
}

hio_status hio_scan_printed(const hio_printed_names *names, hio_text text, hio_scan *scan,
                            int64_t *lines) {
    if (!scan->successors.data)
        HIO_TRY(hio_buffer_zeros(&scan->successors, HIO_COUNT(names->names, hio_printed_name),
                                 sizeof(int32_t)));
    HIO_TRY(hio_buffer_reserve(&scan->values, (hio_length(text) / SHORTEST_ROW) + 2,
                               sizeof(hio_printed_value)));
    scan->text = text;
    scan->passages.size = 0;
    scanner s = {names, text, HIO_ITEMS(scan->successors, int32_t), 0};
    size_t count = 0;
    *lines = 0;
    for (const char *at = text.at; at < text.end;) {
        hio_passage passage = {.line = *lines, .first = count};
        at = take_passage(&s, at, &passage, HIO_ITEMS(scan->values, hio_printed_value) + count);
        count += passage.count;
        *lines += passage.count > 0 ? (int64_t)passage.count : 1;
        if (passage.count > 0 || hio_length(hio_trim(passage.text)) > 0)
            HIO_TRY(HIO_PUSH(&scan->passages, passage));
    }
    return HIO_OK;
}

void hio_scan_release(hio_scan *scan) {
    hio_buffer_free(&scan->passages);
    hio_buffer_free(&scan->values);
    hio_buffer_free(&scan->successors);
}
