/* The first step of shading: how much of each pixel the boxes cover.
 *
 * The lanes that begin on one row of pixels share a strip for each kind, with a cell for each
 * pixel. The order of the boxes makes no difference. */
#ifndef HIO_RASTER_STRIPS_H
#define HIO_RASTER_STRIPS_H

#include "raster/view.h"

/* Marks a copy of a function, with all that it calls, for which the compiler may use the CPU's wide
 * vectors. Call it only if hio_simd_available(). */
#ifdef HIO_SIMD
#define WIDENED HIO_VECTOR __attribute__((flatten))
#else
#define WIDENED
#endif

enum {
    PARTS = 32,      /* of a pixel, which the low half of a cell has a bit for */
    STEPS = 1 << 14, /* of a pixel, in which its high half adds up the boxes' widths */
    LONG_BOX = 12,   /* in pixels */
    LANE_WORDS = 8,
};

typedef struct {
    hio_buffer words; /* a cell for each pixel, then a bit for each that a long box covers whole */
    uint64_t lanes[LANE_WORDS]; /* a bit for each lane that has a box, modulo their number */
    int top;                    /* the row above the strip */
} strip;

/* What one thread has painted. */
typedef struct {
    hio_buffer strips; /* for each kind, one for each row of pixels */
    hio_status status;
} sheet;

static inline strip *strip_at(const view *v, const sheet *s, size_t kind, int row) {
    return HIO_ITEMS(s->strips, strip) + (kind * (size_t)v->y.size) + row;
}

/* Paint the share of the boxes that falls to painter `index` of `count`, and set the status. */
void hio_raster_paint_sheet(const view *v, size_t index, size_t count, sheet *out);

void hio_raster_free_sheet(sheet *s);

#endif
