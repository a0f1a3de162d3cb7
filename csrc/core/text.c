#include "core/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DIGITS = 800, MAX_EXPONENT = 100000 };

const char *hio_find(hio_text text, const char *word) {
    while (text.at < text.end && (text.at = memchr(text.at, word[0], hio_length(text)))) {
        hio_text rest = text;
        if (hio_take(&rest, word))
            return text.at;
        text.at++;
    }
    return NULL;
}

hio_text hio_take_line(hio_text *text) {
    const char *newline = memchr(text->at, '\n', hio_length(*text));
    hio_text line = {text->at, newline ? newline : text->end};
    text->at = newline ? newline + 1 : text->end;
    while (line.at < line.end && line.end[-1] == '\r')
        line.end--;
    hio_take(&line, "\xef\xbb\xbf");
    return line;
}

bool hio_take_unsigned(hio_text *text, uint64_t *value) {
    const char *p = text->at;
    const char *safe = hio_length(*text) > 19 ? p + 19 : text->end; /* 19 digits cannot overflow */
    uint64_t sum = 0;
    for (; p < safe && hio_is_digit(*p); p++)
        sum = (sum * 10) + (uint64_t)(*p - '0');
    for (; p < text->end && hio_is_digit(*p); p++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *p - '0', &sum))
            return false;
    if (p == text->at)
        return false;
    text->at = p;
    *value = sum;
    return true;
}

bool hio_take_integer(hio_text *text, int64_t *value) {
    hio_text rest = *text;
    bool negative = hio_take(&rest, "-");
    uint64_t size = 0;
    if (!hio_take_unsigned(&rest, &size) || size > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? 0 - size : size);
    *text = rest;
    return true;
}

/* strtod is exact, and without a decimal point it has nothing to take from the locale. */
static double convert_slowly(hio_text digits, int64_t exponent) {
    char spelled[MAX_DIGITS + 32];
    size_t used = 0;
    for (const char *p = digits.at; p < digits.end; p++)
        if (*p != '.')
            spelled[used++] = *p;
    (void)snprintf(spelled + used, sizeof spelled - used, "e%d", (int)exponent);
    return strtod(spelled, NULL);
}

static int64_t take_exponent(hio_text *text) {
    hio_text rest = *text;
    uint64_t size = 0;
    if (!hio_take(&rest, "e") && !hio_take(&rest, "E"))
        return 0;
    bool negative = !hio_take(&rest, "+") && hio_take(&rest, "-");
    if (!hio_take_unsigned(&rest, &size))
        return 0;
    *text = rest;
    int64_t clamped = size > MAX_EXPONENT ? MAX_EXPONENT : (int64_t)size;
    return negative ? -clamped : clamped;
}

static bool take_magnitude(hio_text *text, double *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *p = text->at;
    const char *point = NULL;
    uint64_t mantissa = 0;
    for (; p < text->end; p++) {
        if (hio_is_digit(*p))
            mantissa = (mantissa * 10) + (uint64_t)(*p - '0');
        else if (*p == '.' && !point)
            point = p;
        else
            break;
    }
    hio_text digits = {text->at, p};
    size_t count = hio_length(digits) - (point != NULL);
    if (count == 0 || count > MAX_DIGITS)
        return false;
    text->at = p;
    int64_t exponent = take_exponent(text) - (point ? p - point - 1 : 0);
    /* Both operands are exact doubles, so the one rounding of the division is the right one. */
    if (FLT_EVAL_METHOD == 0 && count <= 15 && exponent <= 0 && exponent >= -22)
        *value = (double)mantissa / powers[-exponent];
    else
        *value = convert_slowly(digits, exponent);
    return true;
}

bool hio_take_double(hio_text *text, double *value) {
    hio_text rest = *text;
    bool negative = hio_take(&rest, "-");
    if (!take_magnitude(&rest, value)) {
        if (hio_take(&rest, "nan"))
            *value = NAN;
        else if (hio_take(&rest, "inf"))
            *value = INFINITY;
        else
            return false;
    }
    if (negative)
        *value = -*value;
    *text = rest;
    return true;
}

#define PREFIX_HINT(example, option, pattern)                                                      \
    " The line has a launcher's prefix such as '" example "', as " option " writes. Remove it "    \
    "from every line: sed -E 's/^" pattern "//'."

/* Launchers can put the rank before each line that a job prints. */
static const char *prefix_hint(hio_text line) {
    uint64_t number = 0;
    if (!hio_take(&line, "[")) {
        hio_take_blanks(&line);
        bool labelled = hio_take_unsigned(&line, &number) && hio_take(&line, ": ");
        return labelled ? PREFIX_HINT("0: ", "srun --label", " *[0-9]+: ") : NULL;
    }
    if (hio_find(line, "]<stdout>:") || hio_find(line, "]<stderr>:"))
        return PREFIX_HINT("[1,0]<stdout>:", "mpiexec --tag-output", "[^>]*>:");
    if (hio_take_unsigned(&line, &number) && hio_take(&line, "] "))
        return PREFIX_HINT("[0] ", "mpiexec -prepend-rank", "\\[[0-9]+\\] ");
    return NULL;
}

const char *hio_line_hint(hio_text line) {
    const char *prefixed = prefix_hint(line);
    if (prefixed)
        return prefixed;
    if (memchr(line.at, '\0', hio_length(line)))
        return " It holds NUL bytes, as a crash of the file system leaves them.";
    if (memchr(line.at, '\r', hio_length(line)))
        return " It holds a bare CR: convert the line ends to LF or CRLF.";
    for (size_t i = 1; i + 1 < hio_length(line); i++)
        if (line.at[i] == ',' && hio_is_digit(line.at[i - 1]) && hio_is_digit(line.at[i + 1]))
            return " Numbers must have a decimal point, not a comma.";
    return "";
}

bool hio_take_keyed(hio_text *text, const char *key, int64_t *value) {
    hio_take_blanks(text);
    hio_take(text, ",");
    hio_take_blanks(text);
    if (!hio_take(text, key))
        return false;
    hio_take_blanks(text);
    return hio_take_integer(text, value);
}
