/* One row of darshan-dxt-parser's text. */
#ifndef HIO_DXT_ROW_H
#define HIO_DXT_ROW_H

#include "dxt/table.h"

/* Where the columns of a current parser's row end, unless a value overflows. */
enum { HIO_ROW_OP_END = 23, HIO_ROW_SEGMENT_END = 32, HIO_ROW_TIMES_END = 88 };

typedef struct {
    hio_dxt_segment values;
    int32_t rank;
    int32_t segment;
    int8_t module;
    int8_t op;
    bool has_offset;
    bool has_thread;
    bool aligned;  /* all columns end where a current parser's do */
    hio_text end;  /* the digits of the end time */
    hio_text osts; /* from the first '[' to the last ']'; empty for none */
    hio_text thread;
} hio_dxt_row;

/* Whether the line opens as a row does, well-formed or not. */
bool hio_dxt_opens_row(hio_text line);

/* The general parser, which defines what a row is. Returns NULL, or what it expected. */
const char *hio_dxt_parse_row(hio_text line, hio_dxt_row *row);

/* Take the next "[n]" from a row's `osts`. */
bool hio_dxt_take_ost(hio_text *osts, int64_t *ost);

/* The vector path: parse the rows at the start of *text that continue `last`, whose line starts
 * at `last_line`, and return how many. Such a row has the same module, rank and op, the next
 * segment number, and a thread id only if `last` has. It stops at any other line, and checks
 * every byte of those it takes. Sets *has_osts if one lists an OST.
 *
 * `last` must be aligned, the text padded by HIO_TEXT_PADDING, and hio_simd_available(). */
size_t hio_dxt_continue_rows(const hio_dxt_row *last, const char *last_line, hio_text *text,
                             hio_dxt_segment *out, bool *has_osts);

#endif
