#include "core/buffer.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define LARGEST_PAGE ((size_t)64 << 10)

#ifdef HIO_TESTING
#define MAP_FROM SIZE_MAX /* the sanitizers watch malloc, not mmap */
_Atomic long hio_failing_allocation;
#define ALLOCATION_FAILS() (hio_failing_allocation-- == 1)
#else
#define MAP_FROM ((size_t)512 << 10)
#define ALLOCATION_FAILS() false
#endif

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) & ~(unit - 1); }

/* Faulting in small pages costs more than parsing what goes on them, so align for huge ones. */
static char *map_aligned(size_t size) {
    char *map =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == MAP_FAILED)
        return NULL;
    size_t lead = round_up((uintptr_t)map, HUGE_PAGE) - (uintptr_t)map;
    if (lead > 0)
        munmap(map, lead);
    munmap(map + lead + size, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    madvise(map + lead, size, MADV_HUGEPAGE);
#endif
    return map + lead;
}

static hio_status grow_map(hio_buffer *buffer, size_t capacity) {
    capacity = round_up(capacity, HUGE_PAGE);
#ifdef MREMAP_MAYMOVE
    if (buffer->mapped) {
        char *moved = mremap(buffer->data, buffer->capacity, capacity, MREMAP_MAYMOVE);
        if (moved == MAP_FAILED)
            return HIO_NOMEM;
        *buffer = (hio_buffer){moved, buffer->size, capacity, true};
        return HIO_OK;
    }
#endif
    hio_buffer grown = {map_aligned(capacity), buffer->size, capacity, true};
    if (!grown.data)
        return HIO_NOMEM;
    if (buffer->size > 0)
        memcpy(grown.data, buffer->data, buffer->size);
    hio_buffer_free(buffer);
    *buffer = grown;
    return HIO_OK;
}

hio_status hio_buffer_reserve(hio_buffer *buffer, size_t count, size_t item_size) {
    size_t needed = 0;
    if (__builtin_mul_overflow(count, item_size, &needed) || needed > SIZE_MAX / 4)
        return HIO_NOMEM;
    if (buffer->data && needed <= buffer->capacity)
        return HIO_OK;
    if (ALLOCATION_FAILS())
        return HIO_NOMEM;
    size_t capacity = buffer->capacity + (buffer->capacity / 2) + 64;
    if (capacity < needed)
        capacity = needed;
    if (buffer->mapped || capacity >= MAP_FROM)
        return grow_map(buffer, capacity);
    char *data = realloc(buffer->data, capacity);
    if (!data)
        return HIO_NOMEM;
    buffer->data = data;
    buffer->capacity = capacity;
    return HIO_OK;
}

hio_status hio_buffer_resize(hio_buffer *buffer, size_t count, size_t item_size) {
    HIO_TRY(hio_buffer_reserve(buffer, count, item_size));
    buffer->size = count * item_size;
    return HIO_OK;
}

hio_status hio_buffer_zeros(hio_buffer *buffer, size_t count, size_t item_size) {
    hio_buffer_free(buffer);
    HIO_TRY(hio_buffer_resize(buffer, count, item_size));
    if (!buffer->mapped)
        memset(buffer->data, 0, buffer->size);
    return HIO_OK;
}

void hio_buffer_trim(hio_buffer *buffer) {
    if (buffer->mapped) {
        /* Cutting into a huge page would split it, which is slow and frees nothing at once. */
        size_t keep =
            round_up(buffer->size + 1, buffer->size < MAP_FROM / 8 ? LARGEST_PAGE : HUGE_PAGE);
        if (keep < buffer->capacity && munmap(buffer->data + keep, buffer->capacity - keep) == 0)
            buffer->capacity = keep;
    } else if (buffer->size > 0 && buffer->size < buffer->capacity / 2) {
        char *data = realloc(buffer->data, buffer->size);
        if (data)
            *buffer = (hio_buffer){data, buffer->size, buffer->size, false};
    }
}

void hio_buffer_free(hio_buffer *buffer) {
    if (buffer->mapped)
        munmap(buffer->data, buffer->capacity);
    else
        free(buffer->data);
    *buffer = (hio_buffer){0};
}
