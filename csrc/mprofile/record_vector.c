/* A sample ends in the same 32 bytes' worth of shape, but for the digits before the first point:
 *
 *   0        9      16         27  31
 *      MEM 52.500000 1798174765.6904
 */
#include "core/bytes.h"
#include "core/simd.h"
#include "mprofile/record.h"

#ifdef HIO_SIMD

enum { POINT = 9, AFTER_POINT = 23 };

static const char PUNCTUATION[33] = "xxxxxxxxx.xxxxxx xxxxxxxxxx.xxxx";
static const uint32_t PUNCTUATED = 0x08010200;

#define KEEP(whole, i) ((i) >= POINT - (whole) ? (i) : -1)
#define ORDER(n)                                                                                   \
    {                                                                                              \
        -1, KEEP(n, 0), KEEP(n, 1), KEEP(n, 2), KEEP(n, 3), KEEP(n, 4), KEEP(n, 5), KEEP(n, 6),    \
            KEEP(n, 7), 8, 10, 11, 12, 13, 14, 15, -1, -1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 13,  \
            14, 15                                                                                 \
    }

/* For each count of digits before the point: drop all but the digits. */
static const int8_t ORDERS[POINT][32] = {ORDER(1), ORDER(2), ORDER(3), ORDER(4), ORDER(5),
                                         ORDER(6), ORDER(7), ORDER(8), ORDER(9)};

/* The start of the next line, or NULL. `whole` is the count of digits before the point. */
HIO_VECTOR static inline const char *read_sample(const char *field, size_t whole, double *mem,
                                                 double *time) {
    hio_vector v = hio_vload(field + whole - POINT);
    uint32_t wanted = UINT32_MAX << (POINT - whole);
    uint32_t right =
        (hio_vdigits(v) & ~PUNCTUATED) | (hio_vsame(v, hio_vload(PUNCTUATION)) & PUNCTUATED);
    if ((right & wanted) != wanted)
        return NULL;
    hio_vdecimals(hio_vpick(v, hio_vload(ORDERS[whole - 1])), 1e6, 1e4, mem, time);
    const char *end = field + whole + AFTER_POINT;
    if (__builtin_expect(*end == '\n', 1))
        return end + 1;
    return end[0] == '\r' && end[1] == '\n' ? end + 2 : NULL;
}

HIO_VECTOR void hio_mprof_continue_samples(hio_text *text, hio_mprof_samples *samples) {
    hio_mprof_samples s = *samples;
    const uint32_t mem_tag = hio_load32("MEM ");
    const char *line = text->at;
    /* The padding is zeros, so no check passes beyond the text. */
    while (line < text->end) {
        hio_text rest = {line, text->end};
        int64_t child = -1;
        if (!hio_take(&rest, "MEM ") &&
            !(hio_take(&rest, "CHLD ") && hio_take_integer(&rest, &child) && child >= 0 &&
              hio_take(&rest, " ")))
            break;
        size_t whole = (size_t)__builtin_ctz(~hio_vdigits(hio_vload(rest.at)) | 1U << 31);
        const char *next = whole >= 1 && whole <= POINT
                               ? read_sample(rest.at, whole, &s.mem[s.count], &s.time[s.count])
                               : NULL;
        if (!next)
            break;
        hio_mprof_set_child(&s, child);
        /* Expecting the same width again keeps one line's loads from waiting on the last's. */
        do {
            line = next;
            s.count++;
        } while (!s.has_children && hio_load32(line) == mem_tag &&
                 (next = read_sample(line + 4, whole, &s.mem[s.count], &s.time[s.count])));
    }
    text->at = line;
    *samples = s;
}

#else

void hio_mprof_continue_samples(hio_text *text, hio_mprof_samples *samples) {
    (void)text, (void)samples;
}

#endif
