#include "core/intern.h"

#include "core/bytes.h"

typedef struct {
    uint32_t hash;
    uint32_t code_plus_one; /* 0 marks a free slot */
} slot;

static uint64_t mix(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Seeded by an address, so that where addresses are randomised no file can be built to collide. */
static uint32_t hash_bytes(const char *p, size_t len) {
    static const char anchor;
    uint64_t seed = 0x9e3779b97f4a7c15U * (uintptr_t)&anchor;
    uint64_t state = (seed >> 7) + 0xd6e8feb86659fd93U + len;
    uint64_t a = 0;
    uint64_t b = 0;
    if (len >= 8) {
        for (; len > 16; p += 16, len -= 16)
            state = mix(hio_load64(p) ^ seed, hio_load64(p + 8) ^ state);
        a = len > 8 ? hio_load64(p) : 0;
        b = hio_load64(p + len - 8);
    } else if (len >= 4) {
        a = hio_load32(p);
        b = hio_load32(p + len - 4);
    } else {
        for (size_t i = 0; i < len; i++)
            a = a << 8 | (unsigned char)p[i];
    }
    return (uint32_t)((mix(a ^ seed, b ^ state) * 0x9e3779b97f4a7c15U) >> 32);
}

hio_text hio_strings_get(const hio_strings *strings, int32_t code) {
    const int64_t *ends = HIO_ITEMS(strings->ends, int64_t);
    const char *bytes = strings->bytes.data ? strings->bytes.data : "";
    return (hio_text){bytes + (code > 0 ? ends[code - 1] : 0), bytes + ends[code]};
}

/* The slot that holds the string, or the free one where it belongs. */
static slot *probe(const hio_strings *strings, const void *bytes, size_t len, uint32_t hash) {
    slot *slots = HIO_ITEMS(strings->slots, slot);
    size_t mask = HIO_COUNT(strings->slots, slot) - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        if (slots[i].code_plus_one == 0)
            return &slots[i];
        if (slots[i].hash != hash)
            continue;
        hio_text known = hio_strings_get(strings, (int32_t)slots[i].code_plus_one - 1);
        if (hio_length(known) == len && (len == 0 || memcmp(known.at, bytes, len) == 0))
            return &slots[i];
    }
}

hio_status hio_strings_expect(hio_strings *strings, size_t count) {
    size_t old_size = HIO_COUNT(strings->slots, slot);
    size_t size = old_size > 0 ? old_size : 16;
    if (count >= INT32_MAX)
        return HIO_NOMEM;
    while (size < 2 * count)
        size *= 2;
    if (size == old_size)
        return HIO_OK;
    hio_buffer grown = {0};
    HIO_TRY(hio_buffer_zeros(&grown, size, sizeof(slot)));
    slot *slots = HIO_ITEMS(grown, slot);
    for (size_t i = 0; i < old_size; i++) {
        slot entry = HIO_ITEMS(strings->slots, slot)[i];
        if (entry.code_plus_one == 0)
            continue;
        size_t at = entry.hash & (size - 1);
        while (slots[at].code_plus_one != 0)
            at = (at + 1) & (size - 1);
        slots[at] = entry;
    }
    hio_buffer_free(&strings->slots);
    strings->slots = grown;
    return HIO_OK;
}

hio_status hio_strings_intern(hio_strings *strings, const void *bytes, size_t len, int32_t *code) {
    size_t count = hio_strings_count(strings);
    if (2 * (count + 1) > HIO_COUNT(strings->slots, slot))
        HIO_TRY(hio_strings_expect(strings, count + 1));
    uint32_t hash = hash_bytes(bytes, len);
    slot *found = probe(strings, bytes, len, hash);
    if (found->code_plus_one == 0) {
        HIO_TRY(hio_buffer_append(&strings->bytes, bytes, len));
        int64_t end = (int64_t)strings->bytes.size;
        HIO_TRY(HIO_PUSH(&strings->ends, end));
        *found = (slot){hash, (uint32_t)count + 1};
    }
    *code = (int32_t)found->code_plus_one - 1;
    return HIO_OK;
}

int32_t hio_strings_find(const hio_strings *strings, const void *bytes, size_t len) {
    if (strings->slots.size == 0)
        return -1;
    return (int32_t)probe(strings, bytes, len, hash_bytes(bytes, len))->code_plus_one - 1;
}

hio_status hio_strings_merge(hio_strings *strings, const hio_strings *part, hio_buffer *codes) {
    for (size_t known = HIO_COUNT(*codes, int32_t); known < hio_strings_count(part); known++) {
        hio_text text = hio_strings_get(part, (int32_t)known);
        int32_t code = 0;
        HIO_TRY(hio_strings_intern(strings, text.at, hio_length(text), &code));
        HIO_TRY(HIO_PUSH(codes, code));
    }
    return HIO_OK;
}

void hio_strings_free(hio_strings *strings) {
    hio_buffer_free(&strings->bytes);
    hio_buffer_free(&strings->ends);
    hio_buffer_free(&strings->slots);
}

size_t hio_code_width(size_t count) {
    if (count < INT8_MAX)
        return 1;
    return count < INT16_MAX ? 2 : 4;
}

void hio_narrow_codes(hio_buffer *codes, size_t count) {
    enum { STEP = 1024 };
    size_t width = hio_code_width(count);
    size_t rows = HIO_COUNT(*codes, int32_t);
    if (width == sizeof(int32_t))
        return;
    /* Through a copy, since a loop whose input and output overlap is not vectorised. */
    for (size_t row = 0; row < rows; row += STEP) {
        int32_t wide[STEP];
        size_t n = rows - row < STEP ? rows - row : STEP;
        memcpy(wide, codes->data + (row * sizeof *wide), n * sizeof *wide);
        int8_t *bytes = HIO_ITEMS(*codes, int8_t) + row;
        int16_t *shorts = HIO_ITEMS(*codes, int16_t) + row;
        for (size_t i = 0; width == 1 && i < n; i++)
            bytes[i] = (int8_t)wide[i];
        for (size_t i = 0; width == 2 && i < n; i++)
            shorts[i] = (int16_t)wide[i];
    }
    codes->size = rows * width;
}
