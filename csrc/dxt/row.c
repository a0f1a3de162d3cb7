#include "dxt/row.h"

enum { SEGMENT_WIDTH = 9, NUMBER_WIDTH = 16, OLD_LENGTH_WIDTH = 13, TIME_WIDTH = 12, DECIMALS = 4 };

bool hio_dxt_opens_row(hio_text line) {
    hio_take_blanks(&line);
    return hio_take(&line, "X_POSIX") || hio_take(&line, "X_MPIIO");
}

static bool at_field_end(hio_text text) { return text.at == text.end || hio_is_blank(*text.at); }

/* An integer printed as %<width>d. With padding it ends at its width. Without, it runs to the
 * next blank, unless the next field is full too: then both are taken to be exactly full. */
static bool take_column(hio_text *text, size_t width, int64_t *value) {
    if (hio_length(*text) < width)
        return false;
    hio_text field = {text->at, text->at + width};
    if (*field.at != ' ' && width != SEGMENT_WIDTH) {
        hio_text rest = *text;
        if (hio_take_integer(&rest, value) && rest.at >= field.end && at_field_end(rest)) {
            *text = rest;
            return true;
        }
    }
    while (field.at < field.end && *field.at == ' ')
        field.at++;
    if (!hio_take_integer(&field, value) || field.at != field.end)
        return false;
    text->at = field.end;
    return true;
}

/* A time printed as %12.4f. */
static bool take_time_column(hio_text *text, double *value, hio_text *digits) {
    const char *p = text->at;
    while (p < text->end && *p == ' ')
        p++;
    const char *first = p;
    p += p < text->end && *p == '-';
    const char *whole = p;
    while (p < text->end && hio_is_digit(*p))
        p++;
    if (p == whole || text->end - p <= DECIMALS || *p != '.')
        return false;
    hio_text field = {first, p + 1 + DECIMALS};
    for (int i = 1; i <= DECIMALS; i++)
        if (!hio_is_digit(p[i]))
            return false;
    ptrdiff_t width = field.end - text->at;
    if (first > text->at ? width != TIME_WIDTH : width < TIME_WIDTH)
        return false;
    *digits = field;
    text->at = field.end;
    return hio_take_double(&field, value);
}

/* No separator is printed, so a value that fills its column touches its neighbour. */
static bool take_by_widths(hio_text *text, int64_t *segment, hio_dxt_row *row) {
    for (int layout = 0; layout < 4; layout++) {
        hio_text rest = *text;
        hio_dxt_segment *v = &row->values;
        row->has_offset = layout % 2 == 0;
        if (take_column(&rest, SEGMENT_WIDTH, segment) &&
            (!row->has_offset || take_column(&rest, NUMBER_WIDTH, &v->offset)) &&
            take_column(&rest, layout < 2 ? NUMBER_WIDTH : OLD_LENGTH_WIDTH, &v->length) &&
            take_time_column(&rest, &v->start, &row->end) &&
            take_time_column(&rest, &v->end, &row->end) && at_field_end(rest)) {
            row->aligned = layout == 0 && rest.at - text->at == HIO_ROW_TIMES_END - HIO_ROW_OP_END;
            *text = rest;
            return true;
        }
    }
    return false;
}

static bool take_integer_word(hio_text *text, int64_t *value) {
    hio_text rest = *text;
    if (!hio_take_blanks(&rest) || !hio_take_integer(&rest, value) || !at_field_end(rest))
        return false;
    *text = rest;
    return true;
}

/* The point is required: it is all that tells a time from a length. */
static bool take_time_word(hio_text *text, double *value, hio_text *digits) {
    if (!hio_take_blanks(text))
        return false;
    digits->at = text->at;
    if (!hio_take_double(text, value) || !at_field_end(*text))
        return false;
    digits->end = text->at;
    return memchr(digits->at, '.', hio_length(*digits)) != NULL && *value - *value == 0;
}

static const char *take_by_words(hio_text *text, int64_t *segment, hio_dxt_row *row) {
    hio_dxt_segment *v = &row->values;
    if (!take_integer_word(text, segment))
        return "a segment number";
    if (!take_integer_word(text, &v->offset))
        return "an offset";
    row->has_offset = take_integer_word(text, &v->length);
    if (!row->has_offset)
        v->length = v->offset;
    if (!take_time_word(text, &v->start, &row->end))
        return "a start time";
    return take_time_word(text, &v->end, &row->end) ? NULL : "an end time";
}

bool hio_dxt_take_ost(hio_text *osts, int64_t *ost) {
    hio_text rest = *osts;
    hio_take_blanks(&rest);
    if (!hio_take(&rest, "["))
        return false;
    hio_take_blanks(&rest);
    if (!hio_take_integer(&rest, ost) || !hio_take(&rest, "]"))
        return false;
    *osts = rest;
    return true;
}

static const char *take_tail(hio_text text, hio_dxt_row *row) {
    int64_t ost = 0;
    hio_take_blanks(&text);
    row->osts.at = text.at;
    while (hio_dxt_take_ost(&text, &ost)) {
    }
    row->osts.end = text.at;
    hio_take_blanks(&text);
    row->thread.at = text.at;
    row->values.thread = 0;
    row->has_thread = hio_take_unsigned(&text, &row->values.thread);
    row->thread.end = text.at;
    if (!row->has_thread && !hio_take(&text, "N/A"))
        hio_take(&text, "-1");
    hio_take_blanks(&text);
    return text.at == text.end ? NULL : "only OSTs and a thread id after the end time";
}

const char *hio_dxt_parse_row(hio_text line, hio_dxt_row *row) {
    hio_text text = line;
    int64_t rank = 0;
    int64_t segment = 0;
    row->aligned = false;
    hio_take_blanks(&text);
    row->module = hio_take(&text, "X_POSIX") ? HIO_POSIX : HIO_MPIIO;
    if (row->module == HIO_MPIIO && !hio_take(&text, "X_MPIIO"))
        return "X_POSIX or X_MPIIO";
    hio_take_blanks(&text);
    if (!hio_take_integer(&text, &rank) || rank < -1 || rank > INT32_MAX)
        return "a rank";
    hio_take_blanks(&text);
    row->op = hio_take(&text, "write") ? HIO_WRITE : HIO_READ;
    if (row->op == HIO_READ && !hio_take(&text, "read"))
        return "'write' or 'read'";
    bool printed_so = text.at - line.at == HIO_ROW_OP_END;
    /* The widths count from the op, so they also hold in a row that lost its leading blank. */
    if (!take_by_widths(&text, &segment, row)) {
        const char *expected = take_by_words(&text, &segment, row);
        if (expected)
            return expected;
    }
    if (segment < 0 || segment >= INT32_MAX)
        return "a segment number below 2^31";
    if (!row->has_offset && row->module == HIO_POSIX)
        return "an offset and a length";
    row->aligned &= printed_so;
    row->rank = (int32_t)rank;
    row->segment = (int32_t)segment;
    return take_tail(text, row);
}
