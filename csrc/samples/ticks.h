/* Taking the ticks and the samples of a block. */
#ifndef HIO_SAMPLES_TICKS_H
#define HIO_SAMPLES_TICKS_H

#include "samples/format.h"
#include "samples/varint.h"

/* No time in microseconds reaches this, so sums of two do not overflow. */
#define HIO_LATEST_TICK ((uint64_t)1 << 53)

typedef struct {
    uint64_t time, samples;
} hio_stored_tick;

typedef struct {
    uint64_t flags, thread, site, cpu;
    uint64_t bytes_read, bytes_written, reads, writes; /* set with HIO_HAS_IO */
    uint64_t growth;                                   /* set with HIO_HAS_GROWTH */
} hio_stored_sample;

static inline bool hio_take_tick(hio_text *rest, hio_stored_tick *tick) {
    return hio_take_varint(rest, &tick->time) && hio_take_varint(rest, &tick->samples) &&
           tick->time < HIO_LATEST_TICK;
}

static inline bool hio_take_sample(hio_text *rest, hio_stored_sample *s) {
    if (!hio_take_varint(rest, &s->flags) || !hio_take_varint(rest, &s->site) ||
        !hio_take_varint(rest, &s->cpu) || s->site == 0)
        return false;
    s->thread = s->flags >> HIO_SAMPLE_FLAG_BITS;
    if ((s->flags & HIO_HAS_IO) &&
        !(hio_take_varint(rest, &s->bytes_read) && hio_take_varint(rest, &s->bytes_written) &&
          hio_take_varint(rest, &s->reads) && hio_take_varint(rest, &s->writes)))
        return false;
    return !(s->flags & HIO_HAS_GROWTH) || hio_take_varint(rest, &s->growth);
}

#endif
