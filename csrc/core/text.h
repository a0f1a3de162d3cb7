/* A cursor over text that need not end in NUL, and the numbers in it. Nothing here depends on
 * the locale. A function that returns false leaves the cursor where it was. */
#ifndef HIO_TEXT_H
#define HIO_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *at;
    const char *end;
} hio_text;

static inline hio_text hio_text_of(const char *at, size_t len) { return (hio_text){at, at + len}; }
static inline size_t hio_length(hio_text text) { return (size_t)(text.end - text.at); }
static inline bool hio_is_digit(char c) { return (unsigned char)(c - '0') < 10; }
static inline bool hio_is_blank(char c) { return c == ' ' || c == '\t'; }

/* Step over `word` if the text starts with it. */
static inline bool hio_take(hio_text *text, const char *word) {
    size_t len = strlen(word);
    if (hio_length(*text) < len || memcmp(text->at, word, len) != 0)
        return false;
    text->at += len;
    return true;
}

/* Step over spaces and tabs; true if there were any. */
static inline bool hio_take_blanks(hio_text *text) {
    const char *from = text->at;
    while (text->at < text->end && hio_is_blank(*text->at))
        text->at++;
    return text->at > from;
}

static inline hio_text hio_trim_end(hio_text text) {
    while (text.at < text.end && hio_is_blank(text.end[-1]))
        text.end--;
    return text;
}

static inline hio_text hio_trim(hio_text text) {
    hio_take_blanks(&text);
    return hio_trim_end(text);
}

/* The first occurrence of `word`, or NULL. */
const char *hio_find(hio_text text, const char *word);

/* Take one line, without its line end or a leading byte-order mark. */
hio_text hio_take_line(hio_text *text);

/* Decimal integers; false on overflow. */
bool hio_take_unsigned(hio_text *text, uint64_t *value);
bool hio_take_integer(hio_text *text, int64_t *value);

/* An integer after a key, as in ", rank: 5". On failure the cursor may have moved. */
bool hio_take_keyed(hio_text *text, const char *key, int64_t *value);

/* A decimal number, with optional sign, point and exponent, or "nan" or "inf". The result is
 * correctly rounded, and so equals Python's float(). */
bool hio_take_double(hio_text *text, double *value);

/* A likely reason, as a sentence with a leading space, why a line of numbers did not parse;
 * or "". */
const char *hio_line_hint(hio_text line);

#endif
