#include "core/buffer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A fresh huge page is cleared ten times as fast as small ones, unless a hypervisor must first find
 * memory for it, which takes five times as long as they do. Only large maps are worth that risk. */
#define HUGE_FROM ((size_t)16 << 20)
#define HUGE_PAGE ((size_t)2 << 20)
#define LARGEST_PAGE ((size_t)64 << 10)

#if defined(__linux__) && !defined(MADV_POPULATE_WRITE)
#define MADV_POPULATE_WRITE 23
#endif

#ifdef HIO_TESTING
#define MAP_FROM ((size_t)8 << 10) /* so that small inputs reach the maps too */
_Atomic long hio_failing_allocation;
_Atomic long hio_maps_in_use;
#define ALLOCATION_FAILS() (hio_failing_allocation-- == 1)
#define COUNT_MAPS(change) (hio_maps_in_use += (change))
#else
#define MAP_FROM ((size_t)64 << 10)
#define ALLOCATION_FAILS() false
#define COUNT_MAPS(change) ((void)0)
#endif

/* AddressSanitizer knows only malloc. Under it a buffer gets no more of its map than it asked for,
 * and is told that the rest, and all of a spare map, is out of bounds. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 64 };
#define FORBID(at, size) ASAN_POISON_MEMORY_REGION(at, size)
#define ALLOW(at, size) ASAN_UNPOISON_MEMORY_REGION(at, size)
#else
enum { RED_ZONE = 0 };
#define FORBID(at, size) ((void)0)
#define ALLOW(at, size) ((void)0)
#endif

static bool unmap(void *at, size_t size) {
    ALLOW(at, size);
    return munmap(at, size) == 0;
}

/* Let a buffer use a map, of which it needs `wanted` bytes. */
static void occupy(hio_buffer *buffer, char *map, size_t length, size_t wanted) {
    buffer->data = map;
    buffer->mapped = length;
    buffer->capacity = RED_ZONE > 0 ? wanted : length;
    ALLOW(map, buffer->capacity);
    FORBID(map + buffer->capacity, length - buffer->capacity);
}

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) & ~(unit - 1); }

static size_t map_size(size_t capacity) {
    return round_up(capacity, capacity < HUGE_FROM ? 2 * LARGEST_PAGE : HUGE_PAGE);
}

/* The kernel must clear a fresh page, which costs about as much as parsing what goes on it. So a
 * few freed maps are kept for the next read. Each holds its own size in its first word. */
enum { SPARES = 40, ALL_SPARES = 32 << 20 };

static _Atomic(size_t *) spares[SPARES];
static _Atomic size_t spare_bytes;

static void drop_spare(size_t *map) {
    if (map) {
        spare_bytes -= *map;
        unmap(map, *map);
    }
}

/* Where there is no room, others go in turn, lest sizes that nobody asks for hold it. */
static void keep_or_unmap(void *map, size_t size) {
    static _Atomic size_t turn;
    if (size >= HUGE_FROM || size != map_size(size)) {
        unmap(map, size);
        return;
    }
    ALLOW(map, sizeof size);
    FORBID((char *)map + sizeof size, size - sizeof size);
    *(size_t *)map = size;
    spare_bytes += size;
    for (size_t i = 0; i < SPARES && atomic_load(&spare_bytes) > ALL_SPARES; i++)
        drop_spare(atomic_exchange(&spares[turn++ % SPARES], NULL));
    for (size_t i = 0; i < SPARES; i++) {
        size_t *empty = NULL;
        if (atomic_compare_exchange_strong(&spares[i], &empty, map))
            return;
    }
    drop_spare(atomic_exchange(&spares[turn++ % SPARES], map));
}

static char *take_spare(size_t size) {
    for (size_t i = 0; size < HUGE_FROM && i < SPARES; i++) {
        size_t *map = spares[i] ? atomic_exchange(&spares[i], NULL) : NULL;
        size_t *empty = NULL;
        if (!map || (*map != size && atomic_compare_exchange_strong(&spares[i], &empty, map)))
            continue;
        if (*map == size) {
            spare_bytes -= size;
            return (char *)map;
        }
        drop_spare(map);
    }
    return NULL;
}

static char *new_map(size_t size) {
    if (size < HUGE_FROM) {
        char *small = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return small == MAP_FAILED ? NULL : small;
    }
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

/* Sets *is_fresh if all that it added reads as zeros. */
static hio_status grow_map(hio_buffer *buffer, size_t capacity, bool *is_fresh) {
    const size_t length = map_size(capacity + RED_ZONE);
    char *map = take_spare(length);
    *is_fresh = !map;
#ifdef MREMAP_MAYMOVE
    if (!map && buffer->mapped && (buffer->mapped < HUGE_FROM) == (length < HUGE_FROM)) {
        ALLOW(buffer->data, buffer->mapped);
        map = mremap(buffer->data, buffer->mapped, length, MREMAP_MAYMOVE);
        if (map == MAP_FAILED)
            return HIO_NOMEM;
        occupy(buffer, map, length, capacity);
        return HIO_OK;
    }
#endif
    map = map ? map : new_map(length);
    if (!map)
        return HIO_NOMEM;
    COUNT_MAPS(1);
    hio_buffer grown = {.size = buffer->size};
    occupy(&grown, map, length, capacity);
    if (buffer->size > 0)
        memcpy(grown.data, buffer->data, buffer->size);
    hio_buffer_free(buffer);
    *buffer = grown;
    return HIO_OK;
}

static hio_status reserve(hio_buffer *buffer, size_t count, size_t item_size, bool *is_fresh) {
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
        return grow_map(buffer, capacity, is_fresh);
    char *data = realloc(buffer->data, capacity);
    if (!data)
        return HIO_NOMEM;
    buffer->data = data;
    buffer->capacity = capacity;
    return HIO_OK;
}

hio_status hio_buffer_reserve(hio_buffer *buffer, size_t count, size_t item_size) {
    bool is_fresh = false;
    return reserve(buffer, count, item_size, &is_fresh);
}

hio_status hio_buffer_resize(hio_buffer *buffer, size_t count, size_t item_size) {
    HIO_TRY(hio_buffer_reserve(buffer, count, item_size));
    buffer->size = count * item_size;
    return HIO_OK;
}

hio_status hio_buffer_zeros(hio_buffer *buffer, size_t count, size_t item_size) {
    hio_buffer_free(buffer);
    bool is_fresh = false;
    HIO_TRY(reserve(buffer, count, item_size, &is_fresh));
    buffer->size = count * item_size;
    if (!is_fresh)
        memset(buffer->data, 0, buffer->size);
    return HIO_OK;
}

void hio_buffer_populate(const hio_buffer *buffer, size_t from, size_t len) {
#ifdef MADV_POPULATE_WRITE
    const size_t first = from & ~(LARGEST_PAGE - 1);
    const size_t end = from + len < buffer->mapped ? from + len : buffer->mapped;
    if (len > 0 && first < end)
        madvise(buffer->data + first, end - first, MADV_POPULATE_WRITE);
#else
    (void)buffer, (void)from, (void)len;
#endif
}

void hio_buffer_trim(hio_buffer *buffer, bool tight) {
    if (buffer->mapped) {
        tight |= buffer->size < buffer->mapped / 4 && buffer->size < HUGE_PAGE;
        if (!tight && buffer->mapped < HUGE_FROM)
            return; /* as it is, it can serve the same read again */
        size_t keep = tight ? round_up(buffer->size + 1, LARGEST_PAGE)
                            : round_up(buffer->size + 1, HUGE_PAGE);
        if (keep < buffer->mapped && unmap(buffer->data + keep, buffer->mapped - keep))
            occupy(buffer, buffer->data, keep, buffer->size);
    } else if (buffer->size > 0 && buffer->size < buffer->capacity / 2) {
        char *data = realloc(buffer->data, buffer->size);
        if (data)
            *buffer = (hio_buffer){data, buffer->size, buffer->size, 0};
    }
}

void hio_buffer_free(hio_buffer *buffer) {
    if (buffer->mapped) {
        COUNT_MAPS(-1);
        keep_or_unmap(buffer->data, buffer->mapped);
    } else {
        free(buffer->data);
    }
    *buffer = (hio_buffer){0};
}
