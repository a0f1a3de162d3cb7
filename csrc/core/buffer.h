/* Owned, growable bytes. Every allocation of the core goes through here. */
#ifndef HIO_BUFFER_H
#define HIO_BUFFER_H

#include <string.h>

#include "core/error.h"

/* All zero is a valid empty buffer. */
typedef struct {
    char *data;
    size_t size;
    size_t capacity;
    size_t mapped; /* the length of its anonymous map, which a large buffer is; or else 0 */
} hio_buffer;

#define HIO_ITEMS(buffer, type) ((type *)(void *)(buffer).data)
#define HIO_COUNT(buffer, type) ((buffer).size / sizeof(type))

/* Make room for `count` items in all. The data may move. On failure nothing changes. */
hio_status hio_buffer_reserve(hio_buffer *buffer, size_t count, size_t item_size);

/* Reserve, and set the size. New bytes are undefined. */
hio_status hio_buffer_resize(hio_buffer *buffer, size_t count, size_t item_size);

/* Replace the contents with zeros. A fresh map takes no memory until it is written. */
hio_status hio_buffer_zeros(hio_buffer *buffer, size_t count, size_t item_size);

/* A hint that these bytes are about to be written: their pages come cheaper in one go. Threads may
 * call this at the same time. */
void hio_buffer_populate(const hio_buffer *buffer, size_t from, size_t len);

/* Give back what lies far beyond the size, or all of it if `tight`, which is slower. Only a map
 * stays in place. */
void hio_buffer_trim(hio_buffer *buffer, bool tight);

/* Safe to call twice. */
void hio_buffer_free(hio_buffer *buffer);

static inline hio_status hio_buffer_append(hio_buffer *buffer, const void *bytes, size_t len) {
    if (len == 0)
        return HIO_OK;
    if (len > buffer->capacity - buffer->size)
        HIO_TRY(hio_buffer_reserve(buffer, buffer->size + len, 1));
    memcpy(buffer->data + buffer->size, bytes, len);
    buffer->size += len;
    return HIO_OK;
}

#define HIO_PUSH(buffer, value) hio_buffer_append(buffer, &(value), sizeof(value))

#ifdef HIO_TESTING
/* Counts down with each allocation, and fails the one that finds it at 1. */
extern _Atomic long hio_failing_allocation;
/* The maps that buffers hold, whose leaks no sanitizer sees. */
extern _Atomic long hio_maps_in_use;
#endif

#endif
