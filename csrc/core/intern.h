/* String interning: equal byte strings get equal codes, counted from 0 in order of first sight. */
#ifndef HIO_INTERN_H
#define HIO_INTERN_H

#include "core/buffer.h"
#include "core/text.h"

/* All zero is a valid empty table. */
typedef struct {
    hio_buffer bytes; /* the strings, back to back */
    hio_buffer ends;  /* int64: where each ends in `bytes` */
    hio_buffer slots; /* the hash table */
} hio_strings;

static inline size_t hio_strings_count(const hio_strings *strings) {
    return HIO_COUNT(strings->ends, int64_t);
}

/* Valid until the next string is added. */
hio_text hio_strings_get(const hio_strings *strings, int32_t code);

hio_status hio_strings_intern(hio_strings *strings, const void *bytes, size_t len, int32_t *code);

/* Intern those strings of `part` that `codes` has no int32 for yet, and add their codes to it. */
hio_status hio_strings_merge(hio_strings *strings, const hio_strings *part, hio_buffer *codes);

/* The code of a string, or -1. */
int32_t hio_strings_find(const hio_strings *strings, const void *bytes, size_t len);

/* Size the hash table for `count` strings, to save growing it in steps. */
hio_status hio_strings_expect(hio_strings *strings, size_t count);

void hio_strings_free(hio_strings *strings);

/* Bytes in a code for `count` labels: the width that pandas would choose, so it need not copy. */
size_t hio_code_width(size_t count);

/* One item of a column of codes that are `width` bytes wide and not negative. */
static inline int32_t hio_load_code(const char *codes, size_t width, size_t row) {
    if (width == 1)
        return (unsigned char)codes[row];
    if (width == 2)
        return ((const int16_t *)(const void *)codes)[row];
    return ((const int32_t *)(const void *)codes)[row];
}

static inline void hio_store_code(char *codes, size_t width, size_t row, int32_t code) {
    if (width == 1)
        codes[row] = (char)code;
    else if (width == 2)
        ((int16_t *)(void *)codes)[row] = (int16_t)code;
    else
        ((int32_t *)(void *)codes)[row] = code;
}

/* Rewrite a column of int32 codes for `count` labels in place, at hio_code_width. */
void hio_narrow_codes(hio_buffer *codes, size_t count);

#endif
