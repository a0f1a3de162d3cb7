/* Unaligned integers and doubles of either byte order. */
#ifndef HIO_BYTES_H
#define HIO_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "hatchio reads files of either byte order, but runs on little-endian machines only"
#endif

static inline uint32_t hio_load32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t hio_load64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline double hio_load_double(const void *at) {
    double value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t hio_ordered32(const void *at, bool swap) {
    return swap ? __builtin_bswap32(hio_load32(at)) : hio_load32(at);
}

static inline uint64_t hio_ordered64(const void *at, bool swap) {
    return swap ? __builtin_bswap64(hio_load64(at)) : hio_load64(at);
}

#endif
