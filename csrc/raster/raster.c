/* Each kind has planes of one bit a pixel. A bit in plane k stands for a column 2^k pixels tall,
 * so any box takes two rows of one plane, however tall it is. The planes are flattened last. */
#include "raster/raster.h"

#include <math.h>

#include "core/pipeline.h"
#include "raster/view.h"

enum { PLANES = 17 };

typedef struct {
    hio_buffer planes[HIO_RASTER_KINDS][PLANES];
    hio_status status;
} painter;

typedef struct {
    view view;
    size_t painter_count;
    painter *painters;
} canvas;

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

hio_status hio_raster_find(const hio_boxes *boxes, hio_axis x, hio_axis y, size_t limit,
                           hio_buffer *found) {
    view v;
    HIO_TRY(open_view(&v, boxes, x, y));
    for (size_t block = 0; block < block_count(boxes); block++) {
        for (uint64_t mask = in_view(&v, block); mask; mask &= mask - 1) {
            size_t i = (block * HIO_RASTER_BLOCK) + (size_t)__builtin_ctzll(mask);
            if (HIO_COUNT(*found, int64_t) == limit)
                return HIO_OK;
            if (rows_of(&v, i, kind_of(boxes, i)).to > 0)
                HIO_TRY(HIO_PUSH(found, i));
        }
    }
    return HIO_OK;
}

static hio_status open_plane(const canvas *c, hio_buffer *plane) {
    return plane->data
               ? HIO_OK
               : hio_buffer_zeros(plane, c->view.words * (size_t)c->view.y.size, sizeof(uint64_t));
}

static hio_status paint_block(const canvas *c, painter *p, size_t block) {
    const hio_boxes *b = c->view.boxes;
    uint64_t *lower = NULL;
    uint64_t *upper = NULL;
    size_t last = SIZE_MAX;
    for (uint64_t mask = in_view(&c->view, block); mask; mask &= mask - 1) {
        size_t i = (block * HIO_RASTER_BLOCK) + (size_t)__builtin_ctzll(mask);
        if (last == SIZE_MAX || !same_lane(b, i, last)) {
            run y = rows_of(&c->view, i, kind_of(b, i));
            last = i;
            lower = NULL;
            if (y.to == 0)
                continue;
            int level = 31 - __builtin_clz((unsigned)(y.to - y.from));
            hio_buffer *plane = &p->planes[kind_of(b, i)][level];
            HIO_TRY(open_plane(c, plane));
            lower = HIO_ITEMS(*plane, uint64_t) + ((size_t)y.from * c->view.words);
            upper = HIO_ITEMS(*plane, uint64_t) + ((size_t)(y.to - (1 << level)) * c->view.words);
        }
        run x = pixels_of(c->view.x, b->x0[i], b->x1[i]);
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
    size_t blocks = block_count(c->view.boxes);
    for (size_t first = index * STRIDE; first < blocks; first += c->painter_count * STRIDE)
        for (size_t i = first; i < blocks && i < first + STRIDE && p->status == HIO_OK; i++)
            p->status = paint_block(c, p, i);
}

/* Leave in `flat` the pixels of one kind, from every plane of every painter. */
static bool flatten(const canvas *c, size_t kind, uint64_t *flat) {
    size_t size = c->view.words * (size_t)c->view.y.size;
    bool any = false;
    for (int level = PLANES - 1; level >= 0; level--) {
        size_t step = c->view.words << level;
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
    for (size_t row = 0; row < (size_t)c->view.y.size; row++, pixels += c->view.x.size)
        for (size_t word = 0; word < c->view.words; word++)
            for (uint64_t bits = *flat++; bits; bits &= bits - 1)
                pixels[(word * 64) + (size_t)__builtin_ctzll(bits)] = value;
}

hio_status hio_raster_draw(const hio_boxes *boxes, hio_axis x, hio_axis y, const uint32_t *colours,
                           int threads, uint32_t *pixels) {
    canvas c;
    hio_buffer painters = {0};
    hio_buffer flat = {0};
    HIO_TRY(open_view(&c.view, boxes, x, y));
    c.painter_count = painters_for(boxes, threads);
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
