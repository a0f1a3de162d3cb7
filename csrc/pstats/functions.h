/* The functions of a profile, numbered in order of first sight as an entry or as a caller. */
#ifndef HIO_PSTATS_FUNCTIONS_H
#define HIO_PSTATS_FUNCTIONS_H

#include "core/buffer.h"

typedef struct {
    int64_t line;
    int32_t file;
    int32_t name;
    int32_t row; /* -1 until its entry is read */
} hio_function;

typedef struct {
    hio_buffer items; /* hio_function */
    hio_buffer slots; /* a hash table of 1 + index into `items` */
} hio_functions;

static inline int32_t *hio_functions_slot(const hio_functions *table, const hio_function *f) {
    const hio_function *functions = HIO_ITEMS(table->items, hio_function);
    int32_t *slots = HIO_ITEMS(table->slots, int32_t);
    size_t mask = HIO_COUNT(table->slots, int32_t) - 1;
    /* An address in the hash keeps a file from being built to collide. */
    uint64_t hash = ((uint64_t)f->line ^ (uintptr_t)table) * 0x9e3779b97f4a7c15U;
    hash =
        (hash ^ hash >> 32 ^ ((uint64_t)f->file << 32 | (uint32_t)f->name)) * 0xd6e8feb86659fd93U;
    for (size_t i = (hash >> 36) & mask;; i = (i + 1) & mask) {
        if (slots[i] == 0)
            return &slots[i];
        const hio_function *known = &functions[slots[i] - 1];
        if (known->line == f->line && known->file == f->file && known->name == f->name)
            return &slots[i];
    }
}

static inline hio_status hio_functions_expect(hio_functions *table, size_t count) {
    size_t size = 64;
    while (size < 2 * count)
        size *= 2;
    HIO_TRY(hio_buffer_reserve(&table->items, count, sizeof(hio_function)));
    HIO_TRY(hio_buffer_zeros(&table->slots, size, sizeof(int32_t)));
    for (size_t i = 0; i < HIO_COUNT(table->items, hio_function); i++)
        *hio_functions_slot(table, HIO_ITEMS(table->items, hio_function) + i) = (int32_t)i + 1;
    return HIO_OK;
}

/* The number of a function, which is added if it is new. Call hio_functions_expect first. */
static inline hio_status hio_functions_find(hio_functions *table, const hio_function *f,
                                            int32_t *index) {
    size_t count = HIO_COUNT(table->items, hio_function);
    int32_t *slot = hio_functions_slot(table, f);
    *index = *slot ? *slot - 1 : (int32_t)count;
    if (*slot)
        return HIO_OK;
    HIO_TRY(HIO_PUSH(&table->items, *f));
    *slot = *index + 1;
    return 2 * count >= HIO_COUNT(table->slots, int32_t) ? hio_functions_expect(table, 2 * count)
                                                         : HIO_OK;
}

static inline void hio_functions_free(hio_functions *table) {
    hio_buffer_free(&table->items);
    hio_buffer_free(&table->slots);
}

#endif
