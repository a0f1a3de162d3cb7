#include "toy.h"

enum { END = 0, CORRUPT = 127, ZEROS = 128 };

typedef struct {
    size_t head; /* bytes of it seen */
    size_t literals;
    size_t zeros;
} decoder;

/* Go on until the stream, the input or the room ends. False if the stream is corrupt. */
static bool decode(decoder *d, const char *in, size_t *in_len, char *out, size_t *out_len,
                   bool *ended) {
    size_t used = 0;
    size_t made = 0;
    *ended = false;
    while (!*ended) {
        if ((d->zeros > 0 || d->literals > 0) && made == *out_len)
            break;
        if (d->zeros > 0) {
            size_t count = d->zeros < *out_len - made ? d->zeros : *out_len - made;
            memset(out + made, 0, count);
            made += count;
            d->zeros -= count;
            continue;
        }
        if (used == *in_len)
            break;
        const unsigned char byte = (unsigned char)in[used++];
        if (d->literals > 0) {
            out[made++] = (char)byte;
            d->literals--;
        } else if (d->head < 2) {
            if (byte != (d->head++ == 0 ? 0x78 : 0x01))
                return false;
        } else if (byte == CORRUPT) {
            return false;
        } else if (byte >= ZEROS) {
            d->zeros = 8 * (size_t)(byte - ZEROS);
        } else {
            d->literals = byte;
            *ended = byte == END;
        }
    }
    *in_len = used;
    *out_len = made;
    return true;
}

static hio_inflate_result whole(void *state, const char *in, size_t *in_len, char *out,
                                size_t *out_len) {
    (void)state;
    const size_t room = *out_len;
    bool ended = false;
    if (!decode(&(decoder){0}, in, in_len, out, out_len, &ended))
        return HIO_BAD_STREAM;
    if (ended)
        return HIO_INFLATED;
    return *out_len == room ? HIO_NEEDS_ROOM : HIO_BAD_STREAM;
}

static hio_status step(void *context, hio_codec codec, bool first, const char *in, size_t *in_len,
                       char *out, size_t *out_len, bool *ended) {
    (void)context, (void)codec;
    static _Thread_local decoder current;
    if (first)
        current = (decoder){0};
    *out_len = *out_len < 500 ? *out_len : 500; /* so that records straddle the pieces */
    return decode(&current, in, in_len, out, out_len, ended) ? HIO_OK : HIO_FORMAT;
}

static void *open_nothing(void) {
    static char nothing;
    return &nothing;
}

static void close_nothing(void *state) { (void)state; }

static const hio_whole_inflater WHOLE = {open_nothing, whole, close_nothing};

const hio_inflaters TOY_INFLATERS = {.whole = &WHOLE, .step = step};
