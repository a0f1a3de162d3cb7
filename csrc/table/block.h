/* Several columns in one allocation, which grow together. */
#ifndef HIO_TABLE_BLOCK_H
#define HIO_TABLE_BLOCK_H

#include "core/buffer.h"

/* Start from all zero but for `widths`. */
typedef struct {
    const uint8_t *widths; /* the bytes of an item of each column, then 0 */
    hio_buffer bytes;
    size_t rows;
    size_t capacity;
} hio_block;

/* Where a column starts. Valid until the capacity changes. */
static inline void *hio_block_column(const hio_block *block, int column) {
    size_t before = 0;
    for (int c = 0; c < column; c++)
        before += block->widths[c];
    return block->bytes.data + (before * block->capacity);
}

/* Make room for `rows` rows in all. On failure nothing changes. */
hio_status hio_block_reserve(hio_block *block, size_t rows);

/* Safe to call twice. */
void hio_block_free(hio_block *block);

/* One column to be copied. With `map`, it holds signed codes, and those that are not negative are
 * replaced by the items of the map, which are as wide as they are. */
typedef struct {
    const char *items;
    size_t count;
    size_t width;
    const void *map;
    size_t map_size;
    size_t offset; /* set by hio_copy_columns: where the copy starts in *out */
} hio_column_copy;

/* Fails with HIO_FORMAT if a code lies beyond its map. Long stretches of zeros take no memory. */
hio_status hio_copy_columns(hio_column_copy *columns, size_t count, int threads, hio_buffer *out);

#endif
