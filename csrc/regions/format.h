/* The region file, version 1: a header, then blocks. docs/region-format.md describes it. Stored
 * files must stay readable, so nothing here may change without a new version. */
#ifndef HIO_REGIONS_FORMAT_H
#define HIO_REGIONS_FORMAT_H

#include "core/bytes.h"

#define HIO_REGIONS_MAGIC "\x89HIOREG\n"
#define HIO_BLOCK_MAGIC "BLCK"

enum { HIO_REGIONS_VERSION = 1, HIO_STILL_OPEN = -1 };
enum { HIO_BLOCK_LAST = 1, HIO_BLOCK_SETTLED = 2 };

/* Times are nanoseconds of CLOCK_MONOTONIC, and `wall` those of CLOCK_REALTIME. */
typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of all that follows it in the header */
    int32_t rank;
    int32_t ranks; /* 0 if unknown */
    int32_t pid;
    int32_t parent; /* the pid of the traced process that started this one, or 0 */
    int64_t now;
    int64_t wall;
    char host[64];
    char job[48];
} hio_regions_header;

/* Followed by the new names, the new spans, and the ends of spans in earlier blocks. */
typedef struct {
    char magic[4];
    uint32_t checksum;      /* of all that follows it in the block, through the names */
    uint32_t data_checksum; /* of the spans and ends */
    uint32_t flags;
    int32_t rank;
    uint32_t lanes;
    uint32_t name_bytes; /* each name ends in NUL; 0xff pads them to a multiple of 8 */
    uint32_t spans;
    uint32_t ends;
    uint32_t reserved;
    int64_t now; /* just before this block was written */
    int64_t wall;
    int64_t last_written; /* just after the block or header before it was */
} hio_regions_block;

typedef struct {
    int64_t start;
    int64_t end; /* or HIO_STILL_OPEN */
    uint32_t name;
    uint32_t lane;
    uint32_t depth;
    uint32_t reserved;
} hio_span;

typedef struct {
    uint64_t span; /* counted through the file from 0 */
    int64_t end;
} hio_span_end;

_Static_assert(sizeof(hio_regions_header) == 160 && sizeof(hio_regions_block) == 64 &&
                   sizeof(hio_span) == 32 && sizeof(hio_span_end) == 16,
               "the structs are the file's layout");

/* Fletcher's sums over 64-bit words, mixed down to 32 bits. */
static inline uint32_t hio_regions_checksum(const void *bytes, size_t len) {
    uint64_t sum = 1;
    uint64_t sum_of_sums = 0;
    for (size_t at = 0; at + 8 <= len; at += 8) {
        sum += hio_load64((const char *)bytes + at);
        sum_of_sums += sum;
    }
    return (uint32_t)((((sum * 0x9e3779b97f4a7c15U) + sum_of_sums) * 0xd6e8feb86659fd93U) >> 32);
}

#endif
