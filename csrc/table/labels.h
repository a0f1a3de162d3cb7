/* Sorting and picking strings that lie back to back. */
#ifndef HIO_TABLE_LABELS_H
#define HIO_TABLE_LABELS_H

#include "core/buffer.h"

typedef struct {
    const char *bytes;
    size_t size;
    const int64_t *ends;
    size_t count;
    size_t skip; /* leading bytes of each string that are no part of it */
} hio_packed;

/* Fill `order` with the strings' numbers, by their bytes. For UTF-8 that is Python's order of str.
 * Fails with HIO_FORMAT if the ends do not fit the bytes. */
hio_status hio_sort_labels(const hio_packed *labels, int64_t *order);

/* Append the strings with these numbers to *bytes, and set `ends` to where each ends there. Fails
 * with HIO_FORMAT as above, or for a number out of range. */
hio_status hio_take_labels(const hio_packed *labels, const int64_t *numbers, size_t count,
                           hio_buffer *bytes, int64_t *ends);

#endif
