/* What the files of the raster share: which boxes are in view, and which pixels they take. */
#ifndef HIO_RASTER_VIEW_H
#define HIO_RASTER_VIEW_H

#include "core/simd.h"
#include "raster/raster.h"

/* Each painter is a thread, and takes STRIDE blocks of boxes in its turn. */
enum { MOST_PAINTERS = 4, BOXES_PER_PAINTER = 1 << 17, STRIDE = 64 };

typedef struct {
    int from;
    int to; /* exclusive; no more than `from` when out of view */
} run;

typedef struct {
    const hio_boxes *boxes;
    hio_axis x;
    hio_axis y;
    double left; /* in the boxes' units */
    double right;
    size_t words; /* that hold a bit for each pixel of a row */
} view;

static inline double least(double a, double b) { return a < b ? a : b; }
static inline double greatest(double a, double b) { return a > b ? a : b; }

static inline hio_status open_view(view *v, const hio_boxes *boxes, hio_axis x, hio_axis y) {
    double a = -x.shift / x.scale;
    double b = (x.size - x.shift) / x.scale;
    *v = (view){boxes, x, y, least(a, b), greatest(a, b), ((size_t)x.size + 63) / 64};
    bool fits = x.size > 0 && x.size <= HIO_RASTER_SIDE && y.size > 0 && y.size <= HIO_RASTER_SIDE;
    return fits && boxes->kinds > 0 && boxes->kinds <= HIO_RASTER_KINDS ? HIO_OK : HIO_FORMAT;
}

static inline size_t painters_for(const hio_boxes *boxes, int threads) {
    size_t count = 1;
    while (count < MOST_PAINTERS && (int)count < threads &&
           count * BOXES_PER_PAINTER < boxes->count)
        count++;
    return count;
}

static inline size_t kind_of(const hio_boxes *b, size_t i) {
    return b->kind[i] < b->kinds ? b->kind[i] : b->kinds - 1;
}

/* The pixels whose centres a span covers, or else the one that holds its middle. */
static inline run pixels_of(hio_axis axis, double a, double b) {
    a = (a * axis.scale) + axis.shift;
    b = (b * axis.scale) + axis.shift;
    double low = least(a, b) - axis.outline;
    double high = greatest(b, a) + axis.outline;
    if (!(low <= axis.size && high >= 0))
        return (run){0, 0};
    low = greatest(low, 0);
    high = least(high, axis.size);
    int from = (int)(low + 0.5);
    int to = (int)(high + 0.5);
    int middle = (int)least((low + high) / 2, axis.size - 1);
    return from < to ? (run){from, to} : (run){middle, middle + 1};
}

static inline run rows_of(const view *v, size_t i, size_t kind) {
    const hio_boxes *b = v->boxes;
    if (b->lane)
        return pixels_of(v->y, b->lane[i] + b->bands[kind].bottom, b->lane[i] + b->bands[kind].top);
    return pixels_of(v->y, b->y0[i], b->y1[i]);
}

#ifdef HIO_SIMD
HIO_VECTOR static inline uint64_t meeting(const double *x0, const double *x1, double left,
                                          double right) {
    uint64_t mask = 0;
    for (size_t i = 0; i < HIO_RASTER_BLOCK; i += 4)
        mask |= (uint64_t)hio_vmeets(x0 + i, x1 + i, left, right) << i;
    return mask;
}
#endif

/* A bit for each box of the block whose x is in view. */
static inline uint64_t in_view(const view *v, size_t block) {
    const hio_boxes *b = v->boxes;
    size_t first = block * HIO_RASTER_BLOCK;
    size_t count = b->count - first < HIO_RASTER_BLOCK ? b->count - first : HIO_RASTER_BLOCK;
    double low = b->blocks[2 * block];
    double high = b->blocks[(2 * block) + 1];
    if (low > v->right || high < v->left)
        return 0;
    if (low >= v->left && high <= v->right)
        return UINT64_MAX >> (HIO_RASTER_BLOCK - count);
#ifdef HIO_SIMD
    if (count == HIO_RASTER_BLOCK && hio_simd_available())
        return meeting(b->x0 + first, b->x1 + first, v->left, v->right);
#endif
    uint64_t mask = 0;
    for (size_t i = count; i-- > 0;) {
        double x0 = b->x0[first + i];
        double x1 = b->x1[first + i];
        mask = mask << 1 | (least(x0, x1) <= v->right && greatest(x0, x1) >= v->left);
    }
    return mask;
}

static inline size_t block_count(const hio_boxes *b) {
    return (b->count + HIO_RASTER_BLOCK - 1) / HIO_RASTER_BLOCK;
}

/* Whether two boxes surely have the same kind and rows. */
static inline bool same_lane(const hio_boxes *b, size_t i, size_t j) {
    return b->lane && b->lane[i] == b->lane[j] && b->kind[i] == b->kind[j];
}

static inline void set_bits(uint64_t *row, run x) {
    size_t first = (size_t)x.from / 64;
    size_t last = (size_t)(x.to - 1) / 64;
    uint64_t head = UINT64_MAX << (x.from % 64);
    for (; first < last; first++, head = UINT64_MAX)
        row[first] |= head;
    row[last] |= head & (UINT64_MAX >> (63 - ((x.to - 1) % 64)));
}

#endif
