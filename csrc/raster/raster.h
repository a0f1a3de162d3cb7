/* Boxes to pixels. No box in view is lost: one thinner than a pixel marks the pixel it lies in. */
#ifndef HIO_RASTER_H
#define HIO_RASTER_H

#include "core/buffer.h"

enum { HIO_RASTER_BLOCK = 64, HIO_RASTER_KINDS = 64, HIO_RASTER_SIDE = 1 << 16 };

typedef struct {
    double bottom;
    double top;
} hio_band;

/* Box i spans x0[i] to x1[i]. Upward it spans y0[i] to y1[i], or if `lane` is set, the band of
 * its kind, relative to lane[i]. */
typedef struct {
    size_t count;
    const double *x0;
    const double *x1;
    const int32_t *lane;
    const double *y0;
    const double *y1;
    const uint8_t *kind; /* below `kinds`; a higher one covers a lower */
    size_t kinds;
    const hio_band *bands;
    const double *blocks; /* from hio_raster_index */
} hio_boxes;

/* pixel = scale * value + shift. The canvas spans 0 to `size`. */
typedef struct {
    double scale;
    double shift;
    int size;
    double outline; /* pixels added on each side of a box */
} hio_axis;

/* The least and greatest x of each HIO_RASTER_BLOCK boxes, which let a view pass most of them. */
void hio_raster_index(const double *x0, const double *x1, size_t count, double *blocks);

/* Append the int64 numbers of the boxes in view, but stop after `limit` of them. */
hio_status hio_raster_find(const hio_boxes *boxes, hio_axis x, hio_axis y, size_t limit,
                           hio_buffer *found);

/* Set the pixels that boxes cover to their kind's colour. The bottom row comes first. */
hio_status hio_raster_draw(const hio_boxes *boxes, hio_axis x, hio_axis y, const uint32_t *colours,
                           int threads, uint32_t *pixels);

/* The same for boxes of one height in lanes, with pixels that show how busy they are.
 *
 * Neighbouring kinds with the same band form a layer, and a later layer lies over an earlier one.
 * A pixel's opacity rises from HIO_RASTER_FAINTEST to 1 with the share of its width that the
 * layer's boxes cover; only the edges of a tall lane stay opaque. Kinds that meet in a pixel share
 * the lane's height, so that no new colour arises. A box with few others of its kind nearby counts
 * for more, and a lone one for a whole pixel. Colours and pixels are the bytes R, G, B and A, and
 * the pixels must be zero. Outlines are ignored. */
hio_status hio_raster_shade(const hio_boxes *boxes, hio_axis x, hio_axis y, const uint32_t *colours,
                            int threads, uint32_t *pixels);

#define HIO_RASTER_FAINTEST 0.25F

#endif
