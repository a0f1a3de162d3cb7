#include "raster/strips.h"

enum {
    KNOWN = 1 << 12,
    BATCH = 4 * HIO_RASTER_BLOCK,
    TURN = 1024, /* blocks that a painter takes at a time: enough that few strips are shared */
};

/* The cells of a lane and kind that were met before, or NULL if the lane is out of view. */
typedef struct {
    uint64_t key; /* 0 if unused */
    uint64_t *cells;
} place;

/* Boxes in steps. Many are converted at a time, in loops that vectorize. */
typedef struct {
    uint32_t from[BATCH];
    uint32_t to[BATCH];
    uint32_t parts[BATCH]; /* that a box touches, or 0 if it reaches into another pixel */
} spans;

/* Boxes in view that wait to be painted. */
typedef struct {
    size_t count;
    size_t box[BATCH];
    uint64_t key[BATCH];
    double x0[BATCH];
    double x1[BATCH];
} batch;

typedef struct {
    const view *view;
    sheet *out;
    place *known;
} painter;

/* The same for boxes of one lane and kind, and never 0. */
static inline uint64_t key_of(const hio_boxes *b, size_t i) {
    return 1 + (b->lane ? ((uint32_t)b->lane[i] * b->kinds) + kind_of(b, i) : i);
}

static hio_status find_cells(const view *v, sheet *out, size_t i, uint64_t **cells) {
    const hio_boxes *b = v->boxes;
    run y = rows_of(v, i, kind_of(b, i));
    *cells = NULL;
    if (y.to == 0)
        return HIO_OK;
    strip *s = strip_at(v, out, kind_of(b, i), y.from);
    if (!s->words.data)
        HIO_TRY(hio_buffer_zeros(&s->words, (size_t)v->x.size + v->words, sizeof(uint64_t)));
    uint32_t lane = b->lane ? (uint32_t)b->lane[i] : 0;
    s->lanes[lane / 64 % LANE_WORDS] |= UINT64_C(1) << (lane % 64);
    s->top = y.to > s->top ? y.to : s->top;
    *cells = HIO_ITEMS(s->words, uint64_t);
    return HIO_OK;
}

/* Of a span within one pixel, whose ends are both included. */
static inline uint32_t parts_of(uint32_t from, uint32_t to) {
    uint32_t first = from / (STEPS / PARTS) % PARTS;
    uint32_t last = to / (STEPS / PARTS) % PARTS;
    return (UINT32_MAX << first) & (UINT32_MAX >> (PARTS - 1 - last));
}

static inline void add_span(uint64_t *cell, uint32_t parts, uint32_t width) {
    *cell = (*cell | parts) + ((uint64_t)width << PARTS);
}

static void add_wide_span(uint64_t *cells, size_t size, uint32_t from, uint32_t to) {
    uint32_t first = from / STEPS;
    uint32_t last = to / STEPS;
    add_span(cells + first, parts_of(from, STEPS - 1), STEPS - (from % STEPS));
    if (to % STEPS)
        add_span(cells + last, parts_of(0, to), to % STEPS);
    if (last - first > LONG_BOX) {
        run whole = {(int)((from + (STEPS / 2)) / STEPS), (int)((to + (STEPS / 2)) / STEPS)};
        set_bits(cells + size, whole);
        return;
    }
    for (uint32_t pixel = first + 1; pixel < last; pixel++)
        add_span(cells + pixel, UINT32_MAX, STEPS);
}

static inline void to_steps(hio_axis x, const double *x0, const double *x1, size_t count,
                            spans *restrict out) {
    double scale = x.scale * STEPS;
    double shift = x.shift * STEPS;
    double end = ((double)x.size * STEPS) - 1;
    for (size_t k = 0; k < count; k++) {
        uint32_t one = (uint32_t)(int32_t)least(greatest((x0[k] * scale) + shift, 0), end);
        uint32_t other = (uint32_t)(int32_t)least(greatest((x1[k] * scale) + shift, 0), end);
        out->from[k] = one < other ? one : other;
        out->to[k] = one < other ? other : one;
    }
    for (size_t k = 0; k < count; k++) {
        uint32_t parts = parts_of(out->from[k], out->to[k]);
        out->parts[k] = out->from[k] / STEPS == out->to[k] / STEPS ? parts : 0;
    }
}

static inline void add_box(uint64_t *cells, size_t size, const spans *s, size_t k) {
    if (s->parts[k])
        add_span(cells + (s->from[k] / STEPS), s->parts[k], s->to[k] - s->from[k]);
    else
        add_wide_span(cells, size, s->from[k], s->to[k]);
}

static inline hio_status cells_of(painter p, size_t box, uint64_t key, uint64_t **cells) {
    place *known = p.known + (key % KNOWN);
    if (known->key != key) {
        known->key = key;
        HIO_TRY(find_cells(p.view, p.out, box, &known->cells));
    }
    *cells = known->cells;
    return HIO_OK;
}

static inline hio_status paint_batch(painter p, batch *todo) {
    size_t count = todo->count;
    spans s;
    to_steps(p.view->x, todo->x0, todo->x1, count, &s);
    todo->count = 0;
    /* Scattered cells are rarely in the cache, so all are asked for before any is changed. */
    uint64_t *cells[BATCH];
    for (size_t k = 0; k < count; k++) {
        HIO_TRY(cells_of(p, todo->box[k], todo->key[k], &cells[k]));
        if (cells[k])
            __builtin_prefetch(cells[k] + (s.from[k] / STEPS), 1);
    }
    for (size_t k = 0; k < count; k++)
        if (cells[k])
            add_box(cells[k], (size_t)p.view->x.size, &s, k);
    return HIO_OK;
}

/* Whether a whole block has one lane and kind, as most have in Darshan's order. */
static inline bool is_uniform(const hio_boxes *b, size_t first) {
    return b->lane &&
           memcmp(b->lane + first, b->lane + first + 1, (HIO_RASTER_BLOCK - 1) * sizeof *b->lane) ==
               0 &&
           memcmp(b->kind + first, b->kind + first + 1, HIO_RASTER_BLOCK - 1) == 0;
}

static inline hio_status paint_uniform(painter p, size_t first) {
    const hio_boxes *b = p.view->boxes;
    uint64_t *cells = NULL;
    HIO_TRY(cells_of(p, first, key_of(b, first), &cells));
    if (!cells)
        return HIO_OK;
    spans s;
    to_steps(p.view->x, b->x0 + first, b->x1 + first, HIO_RASTER_BLOCK, &s);
    /* Neighbours tend to share a cell, so distant boxes take turns, and none waits for a store. */
    for (size_t k = 0; k < HIO_RASTER_BLOCK / 4; k++)
        for (size_t quarter = 0; quarter < 4; quarter++)
            add_box(cells, (size_t)p.view->x.size, &s, k + (quarter * HIO_RASTER_BLOCK / 4));
    return HIO_OK;
}

static inline hio_status paint_block(painter p, size_t block, batch *restrict todo) {
    const hio_boxes b = *p.view->boxes;
    size_t first = block * HIO_RASTER_BLOCK;
    uint64_t mask = in_view(p.view, block);
    if (mask == UINT64_MAX && is_uniform(&b, first))
        return paint_uniform(p, first);
    size_t k = todo->count;
    for (; mask; mask &= mask - 1, k++) {
        size_t i = first + (size_t)__builtin_ctzll(mask);
        todo->box[k] = i;
        todo->key[k] = key_of(&b, i);
        todo->x0[k] = b.x0[i];
        todo->x1[k] = b.x1[i];
    }
    todo->count = k;
    return k > BATCH - HIO_RASTER_BLOCK ? paint_batch(p, todo) : HIO_OK;
}

static inline hio_status paint(painter p, size_t index, size_t count) {
    size_t blocks = block_count(p.view->boxes);
    size_t strips = p.view->boxes->kinds * (size_t)p.view->y.size;
    batch todo = {0};
    HIO_TRY(hio_buffer_zeros(&p.out->strips, strips, sizeof(strip)));
    for (size_t first = index * TURN; first < blocks; first += count * TURN)
        for (size_t block = first; block < blocks && block < first + TURN; block++)
            HIO_TRY(paint_block(p, block, &todo));
    return paint_batch(p, &todo);
}

WIDENED static hio_status paint_widely(painter p, size_t index, size_t count) {
    return paint(p, index, count);
}

void hio_raster_paint_sheet(const view *v, size_t index, size_t count, sheet *out) {
    hio_buffer known = {0};
    out->status = hio_buffer_zeros(&known, KNOWN, sizeof(place));
    painter p = {v, out, HIO_ITEMS(known, place)};
    if (out->status == HIO_OK)
        out->status = hio_simd_available() ? paint_widely(p, index, count) : paint(p, index, count);
    hio_buffer_free(&known);
}

void hio_raster_free_sheet(sheet *s) {
    for (size_t i = 0; i < HIO_COUNT(s->strips, strip); i++)
        hio_buffer_free(&HIO_ITEMS(s->strips, strip)[i].words);
    hio_buffer_free(&s->strips);
}
