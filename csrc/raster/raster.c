/* Each kind has planes of one bit a pixel. A bit in plane k stands for a column 2^k pixels tall,
 * so any box takes two rows of one plane, however tall it is. The planes are flattened last. */
#include "raster/raster.h"

#include <math.h>

#include "core/pipeline.h"
#include "core/simd.h"

enum { PLANES = 17, MOST_PAINTERS = 4, BOXES_PER_PAINTER = 1 << 17, STRIDE = 64 };

typedef struct {
    int from;
    int to; /* exclusive; no more than `from` when out of view */
} run;

typedef struct {
    hio_buffer planes[HIO_RASTER_KINDS][PLANES];
    hio_status status;
} painter;

typedef struct {
    const hio_boxes *boxes;
    hio_axis x;
    hio_axis y;
    double left; /* the view, in the boxes' units */
    double right;
    size_t words; /* in a row of a plane */
    size_t painter_count;
    painter *painters;
} canvas;

static inline double least(double a, double b) { return a < b ? a : b; }
static inline double greatest(double a, double b) { return a > b ? a : b; }

void hio_raster_index(const double *x0, const double *x1, size_t count, double *blocks) {
    for (size_t first = 0; first < count; first += HIO_RASTER_BLOCK) {
        double low = INFINITY;
        double high = -INFINITY;
        for (size_t i = first; i < count && i < first + HIO_RASTER_BLOCK; i++) {
            low = least(least(x0[i], x1[i]), low);
            high = greatest(greatest(x0[i], x1[i]), high);
        }
        *blocks++ = low;
        *blocks++ = high;
    }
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

static inline run rows_of(const canvas *c, size_t i, size_t kind) {
    const hio_boxes *b = c->boxes;
    if (b->lane)
        return pixels_of(c->y, b->lane[i] + b->bands[2 * kind],
                         b->lane[i] + b->bands[(2 * kind) + 1]);
    return pixels_of(c->y, b->y0[i], b->y1[i]);
}

#ifdef HIO_SIMD
HIO_VECTOR static uint64_t meeting(const double *x0, const double *x1, double left, double right) {
    uint64_t mask = 0;
    for (size_t i = 0; i < HIO_RASTER_BLOCK; i += 4)
        mask |= (uint64_t)hio_vmeets(x0 + i, x1 + i, left, right) << i;
    return mask;
}
#endif

/* A bit for each box of the block whose x is in view. */
static inline uint64_t in_view(const canvas *c, size_t block) {
    const hio_boxes *b = c->boxes;
    size_t first = block * HIO_RASTER_BLOCK;
    size_t count = b->count - first < HIO_RASTER_BLOCK ? b->count - first : HIO_RASTER_BLOCK;
    double low = b->blocks[2 * block];
    double high = b->blocks[(2 * block) + 1];
    if (low > c->right || high < c->left)
        return 0;
    if (low >= c->left && high <= c->right)
        return UINT64_MAX >> (HIO_RASTER_BLOCK - count);
#ifdef HIO_SIMD
    if (count == HIO_RASTER_BLOCK && hio_simd_available())
        return meeting(b->x0 + first, b->x1 + first, c->left, c->right);
#endif
    uint64_t mask = 0;
    for (size_t i = count; i-- > 0;) {
        double x0 = b->x0[first + i];
        double x1 = b->x1[first + i];
        mask = mask << 1 | (least(x0, x1) <= c->right && greatest(x0, x1) >= c->left);
    }
    return mask;
}

static size_t block_count(const hio_boxes *b) {
    return (b->count + HIO_RASTER_BLOCK - 1) / HIO_RASTER_BLOCK;
}

static hio_status prepare(canvas *c, const hio_boxes *boxes, hio_axis x, hio_axis y) {
    double a = -x.shift / x.scale;
    double b = (x.size - x.shift) / x.scale;
    *c = (canvas){boxes, x, y, least(a, b), greatest(a, b), ((size_t)x.size + 63) / 64, 0, NULL};
    bool fits = x.size > 0 && x.size <= HIO_RASTER_SIDE && y.size > 0 && y.size <= HIO_RASTER_SIDE;
    return fits && boxes->kinds > 0 && boxes->kinds <= HIO_RASTER_KINDS ? HIO_OK : HIO_FORMAT;
}

static inline size_t kind_of(const hio_boxes *b, size_t i) {
    return b->kind[i] < b->kinds ? b->kind[i] : b->kinds - 1;
}

hio_status hio_raster_find(const hio_boxes *boxes, hio_axis x, hio_axis y, size_t limit,
                           hio_buffer *found) {
    canvas c;
    HIO_TRY(prepare(&c, boxes, x, y));
    for (size_t block = 0; block < block_count(boxes); block++) {
        for (uint64_t mask = in_view(&c, block); mask; mask &= mask - 1) {
            size_t i = (block * HIO_RASTER_BLOCK) + (size_t)__builtin_ctzll(mask);
            if (HIO_COUNT(*found, int64_t) == limit)
                return HIO_OK;
            if (rows_of(&c, i, kind_of(boxes, i)).to > 0)
                HIO_TRY(HIO_PUSH(found, i));
        }
    }
    return HIO_OK;
}

static inline void set_bits(uint64_t *row, run x) {
    size_t first = (size_t)x.from / 64;
    size_t last = (size_t)(x.to - 1) / 64;
    uint64_t head = UINT64_MAX << (x.from % 64);
    for (; first < last; first++, head = UINT64_MAX)
        row[first] |= head;
    row[last] |= head & (UINT64_MAX >> (63 - ((x.to - 1) % 64)));
}

static hio_status open_plane(const canvas *c, hio_buffer *plane) {
    return plane->data ? HIO_OK
                       : hio_buffer_zeros(plane, c->words * (size_t)c->y.size, sizeof(uint64_t));
}

static hio_status paint_block(const canvas *c, painter *p, size_t block) {
    const hio_boxes *b = c->boxes;
    uint64_t *lower = NULL;
    uint64_t *upper = NULL;
    size_t last = SIZE_MAX;
    for (uint64_t mask = in_view(c, block); mask; mask &= mask - 1) {
        size_t i = (block * HIO_RASTER_BLOCK) + (size_t)__builtin_ctzll(mask);
        if (last == SIZE_MAX || !b->lane || b->lane[i] != b->lane[last] ||
            b->kind[i] != b->kind[last]) {
            run y = rows_of(c, i, kind_of(b, i));
            last = i;
            lower = NULL;
            if (y.to == 0)
                continue;
            int level = 31 - __builtin_clz((unsigned)(y.to - y.from));
            hio_buffer *plane = &p->planes[kind_of(b, i)][level];
            HIO_TRY(open_plane(c, plane));
            lower = HIO_ITEMS(*plane, uint64_t) + ((size_t)y.from * c->words);
            upper = HIO_ITEMS(*plane, uint64_t) + ((size_t)(y.to - (1 << level)) * c->words);
        }
        run x = pixels_of(c->x, b->x0[i], b->x1[i]);
        if (!lower || x.to == 0)
            continue;
        set_bits(lower, x);
        if (upper != lower)
            set_bits(upper, x);
    }
    return HIO_OK;
}

static void paint(void *context, size_t index) {
    const canvas *c = context;
    painter *p = &c->painters[index];
    size_t blocks = block_count(c->boxes);
    for (size_t first = index * STRIDE; first < blocks; first += c->painter_count * STRIDE)
        for (size_t i = first; i < blocks && i < first + STRIDE && p->status == HIO_OK; i++)
            p->status = paint_block(c, p, i);
}

/* Leave in `flat` the pixels of one kind, from every plane of every painter. */
static bool flatten(const canvas *c, size_t kind, uint64_t *flat) {
    size_t size = c->words * (size_t)c->y.size;
    bool any = false;
    for (int level = PLANES - 1; level >= 0; level--) {
        size_t step = c->words << level;
        for (size_t i = size; any && i-- > step;)
            flat[i] |= flat[i - step];
        for (size_t k = 0; k < c->painter_count; k++) {
            const uint64_t *plane = HIO_ITEMS(c->painters[k].planes[kind][level], uint64_t);
            for (size_t i = 0; plane && i < size; i++)
                flat[i] = plane[i] | (any ? flat[i] : 0);
            any |= plane != NULL;
        }
    }
    return any;
}

static void colour(const canvas *c, const uint64_t *flat, uint32_t value, uint32_t *pixels) {
    for (size_t row = 0; row < (size_t)c->y.size; row++, pixels += c->x.size)
        for (size_t word = 0; word < c->words; word++)
            for (uint64_t bits = *flat++; bits; bits &= bits - 1)
                pixels[(word * 64) + (size_t)__builtin_ctzll(bits)] = value;
}

hio_status hio_raster_draw(const hio_boxes *boxes, hio_axis x, hio_axis y, const uint32_t *colours,
                           int threads, uint32_t *pixels) {
    canvas c;
    hio_buffer painters = {0};
    hio_buffer flat = {0};
    HIO_TRY(prepare(&c, boxes, x, y));
    c.painter_count = 1;
    while (c.painter_count < MOST_PAINTERS && (int)c.painter_count < threads &&
           c.painter_count * BOXES_PER_PAINTER < boxes->count)
        c.painter_count++;
    HIO_TRY(hio_buffer_zeros(&painters, c.painter_count, sizeof(painter)));
    c.painters = HIO_ITEMS(painters, painter);
    hio_parallel_for(c.painter_count, threads, paint, &c);
    hio_status status = open_plane(&c, &flat);
    for (size_t k = 0; k < c.painter_count; k++)
        status = status == HIO_OK ? c.painters[k].status : status;
    for (size_t kind = 0; kind < boxes->kinds; kind++) {
        if (status == HIO_OK && flatten(&c, kind, HIO_ITEMS(flat, uint64_t)))
            colour(&c, HIO_ITEMS(flat, uint64_t), colours[kind], pixels);
        for (size_t i = 0; i < c.painter_count * PLANES; i++)
            hio_buffer_free(&c.painters[i / PLANES].planes[kind][i % PLANES]);
    }
    hio_buffer_free(&flat);
    hio_buffer_free(&painters);
    return status;
}
