/* Rows come from one printf, so nearly all have their digits in the same columns:
 *
 *   0       8       16     23       32              48              64          76          88
 *    X_POSIX       0  write        1          262144           65536      0.3798      0.3799 [12]
 *
 * Each part is checked through masks of where its digits and blanks lie. */
#include "core/bytes.h"
#include "core/simd.h"
#include "dxt/row.h"

#ifdef HIO_SIMD

/* Over bytes 60 to 75 and 72 to 87, which each end with a time. */
static const uint32_t TIME_POINTS = 0x08000800;
static const uint32_t TIME_DIGITS = 0xf400f400;  /* the units and the four decimals */
static const uint32_t TIME_LEADING = 0x03e003e0; /* blanks, then digits */
static const uint32_t TIME_BLANKS = 0x00100010;

#define DROP_POINT -1, -1, -1, -1, -1, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14, 15
static const int8_t TIME_ORDER[32] = {DROP_POINT, DROP_POINT};

#define IN_PLACE 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define NOTHING -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1
/* From index n on, this moves the first n bytes of a half to its end, after zeros. */
static const int8_t SLIDE[32] = {NOTHING, IN_PLACE};

static const char NO_OFFSET[32] = "              -1";

/* The last 8 characters of a segment number, as a big-endian word, plus one. */
static uint64_t next_number(uint64_t text) {
    for (int shift = 0; shift < 64; shift += 8) {
        uint64_t c = text >> shift & 0xff;
        if (c != '9')
            return text + ((c == ' ' ? (uint64_t)'1' - ' ' : 1) << shift);
        text -= (uint64_t)9 << shift;
    }
    return 0;
}

HIO_VECTOR static inline bool read_extent(const char *row, hio_dxt_segment *out) {
    hio_vector v = hio_vload(row + HIO_ROW_SEGMENT_END);
    uint32_t digits = hio_vdigits(v);
    uint32_t blanks = hio_vequal(v, ' ');
    hio_vintegers(v, &out->offset);
    if (__builtin_expect((digits | blanks) != UINT32_MAX, 0)) {
        if ((hio_vsame(v, hio_vload(NO_OFFSET)) & 0xffff) != 0xffff ||
            (digits | blanks) >> 16 != 0xffff)
            return false;
        out->offset = -1;
    }
    /* Each half opens with a blank, closes with a digit, and has no blank after a digit. */
    return ((digits & 0x80018001) == 0x80008000) & !(digits << 1 & blanks & 0xfffefffe);
}

HIO_VECTOR static inline bool read_times(const char *row, hio_dxt_segment *out) {
    hio_vector v = hio_vload_halves(row + HIO_ROW_TIMES_END - 28, row + HIO_ROW_TIMES_END - 16);
    uint32_t digits = hio_vdigits(v);
    uint32_t blanks = hio_vequal(v, ' ');
    uint32_t right = (hio_vequal(v, '.') & TIME_POINTS) | (digits & (TIME_DIGITS | TIME_LEADING)) |
                     (blanks & TIME_BLANKS) | (blanks & TIME_LEADING & ~(digits << 1));
    hio_vdecimals(hio_vpick(v, hio_vload(TIME_ORDER)), 1e4, 1e4, &out->start, &out->end);
    return right == (TIME_POINTS | TIME_DIGITS | TIME_LEADING | TIME_BLANKS);
}

typedef struct {
    uint64_t newlines, digits, blanks, opens, closes;
} tail_masks;

HIO_VECTOR static inline tail_masks classify(const char *at) {
    hio_vector v = hio_vload(at);
    return (tail_masks){hio_vequal(v, '\n'), hio_vdigits(v), hio_vequal(v, ' '), hio_vequal(v, '['),
                        hio_vequal(v, ']')};
}

/* What follows the times: "[n]" for each OST, then a thread id or "N/A", among blanks.
 * Returns its length with the newline, or 0 to leave the row to the general parser. */
HIO_VECTOR static inline size_t read_tail(const char *tail, bool has_thread, uint64_t *thread,
                                          bool *has_osts) {
    tail_masks m = classify(tail);
    if (!m.newlines) {
        tail_masks more = classify(tail + 32);
        m = (tail_masks){more.newlines << 32, m.digits | more.digits << 32,
                         m.blanks | more.blanks << 32, m.opens | more.opens << 32,
                         m.closes | more.closes << 32};
        if (!m.newlines)
            return 0;
    }
    size_t whole = (size_t)__builtin_ctzll(m.newlines) + 1;
    size_t len = whole - 1 - (tail[(ptrdiff_t)whole - 2] == '\r');
    if (!has_thread && len >= 4 && memcmp(tail + len - 4, " N/A", 4) == 0)
        len -= 3;
    uint64_t inside = ((uint64_t)1 << len) - 1;
    uint64_t digits = m.digits & inside;
    uint64_t opens = m.opens & inside;
    /* Adding a bit at the start of a run of digits clears the run and sets the bit after it. */
    uint64_t carried = digits + (opens << 1);
    uint64_t loose = digits & carried;
    if (((m.blanks | digits | opens | m.closes) & inside) != inside || (opens << 1 & ~digits) ||
        (carried & ~digits) != (m.closes & inside) || (inside & ~m.blanks & 1))
        return 0;
    uint64_t in_brackets = digits & ~loose;
    in_brackets &= in_brackets << 1;
    in_brackets &= in_brackets << 2;
    in_brackets &= in_brackets << 4;
    if (in_brackets & in_brackets << 8) /* 16 digits in a row might overflow */
        return 0;
    if (has_thread) {
        size_t first = loose ? (size_t)__builtin_ctzll(loose) : len;
        uint64_t numbers[2];
        if (!loose || loose != inside >> first << first || len - first > 16)
            return 0;
        const int8_t *order = SLIDE + (len - first);
        hio_vector v = hio_vload_halves(tail + first, tail + first);
        hio_vintegers(hio_vpick(v, hio_vload_halves(order, order)), numbers);
        *thread = numbers[0];
    } else if (loose) {
        return 0;
    }
    *has_osts |= opens != 0;
    return whole;
}

HIO_VECTOR size_t hio_dxt_continue_rows(const hio_dxt_row *last, const char *last_line,
                                        hio_text *text, hio_dxt_segment *out, bool *has_osts) {
    const hio_vector prefix = hio_vload(last_line);
    const bool has_thread = last->has_thread;
    uint64_t number = __builtin_bswap64(hio_load64(last_line + HIO_ROW_SEGMENT_END - 8));
    const char *row = text->at;
    const char *known_tail = row; /* the latest tail that was checked in full */
    size_t known_length = 0;
    uint32_t known_mask = 0;
    uint64_t thread = 0;
    bool osts = false;
    size_t count = 0;
    if (memchr(last_line + HIO_ROW_OP_END, '-', HIO_ROW_SEGMENT_END - HIO_ROW_OP_END))
        return 0; /* "-0" is a segment number, but not one to count on from */
    /* The padding is zeros, so no check passes beyond the text. */
    for (; row < text->end; count++) {
        number = next_number(number);
        if ((hio_vsame(hio_vload(row), prefix) & 0xffffff) != 0xffffff || number == 0 ||
            hio_load64(row + HIO_ROW_SEGMENT_END - 8) != __builtin_bswap64(number) ||
            !read_extent(row, &out[count]) || !read_times(row, &out[count]))
            break;
        const char *tail = row + HIO_ROW_TIMES_END;
        if (!known_mask ||
            (hio_vsame(hio_vload(tail), hio_vload(known_tail)) & known_mask) != known_mask) {
            known_length = read_tail(tail, has_thread, &thread, &osts);
            if (known_length == 0)
                break;
            known_tail = tail;
            known_mask = known_length <= 32 ? UINT32_MAX >> (32 - known_length) : 0;
        }
        out[count].thread = thread;
        row = tail + known_length;
    }
    text->at = row;
    *has_osts |= osts;
    return count;
}

#else

size_t hio_dxt_continue_rows(const hio_dxt_row *last, const char *last_line, hio_text *text,
                             hio_dxt_segment *out, bool *has_osts) {
    (void)last, (void)last_line, (void)text, (void)out, (void)has_osts;
    return 0;
}

#endif
