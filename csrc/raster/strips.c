#include "raster/strips.h"

enum { KNOWN = 1 << 12, BATCH = 4 * HIO_RASTER_BLOCK };

/* The cells of a lane and kind that were met before, or NULL if the lane is out of view. */
typedef struct {
    uint64_t key; /* 0 if unused */
    uint64_t *cells;
} place;

/* Boxes in view. They are painted in batches, so that most steps are loops that vectorize. */
typedef struct {
    size_t count;
    double x0[BATCH];
    double x1[BATCH];
    size_t box[BATCH];
    uint64_t key[BATCH];  /* the same for boxes of one lane and kind, and never 0 */
    uint32_t from[BATCH]; /* in steps */
    uint32_t to[BATCH];
    uint32_t parts[BATCH]; /* that it touches, or 0 if it reaches into another pixel */
} batch;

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

static inline void to_steps(hio_axis x, batch *todo) {
    double scale = x.scale * STEPS;
    double shift = x.shift * STEPS;
    double end = ((double)x.size * STEPS) - 1;
    for (size_t k = 0; k < todo->count; k++) {
        double a = (todo->x0[k] * scale) + shift;
        double b = (todo->x1[k] * scale) + shift;
        uint32_t one = (uint32_t)(int32_t)least(greatest(a, 0), end);
        uint32_t other = (uint32_t)(int32_t)least(greatest(b, 0), end);
        todo->from[k] = one < other ? one : other;
        todo->to[k] = one < other ? other : one;
    }
    for (size_t k = 0; k < todo->count; k++) {
        uint32_t parts = parts_of(todo->from[k], todo->to[k]);
        todo->parts[k] = todo->from[k] / STEPS == todo->to[k] / STEPS ? parts : 0;
    }
}

static inline hio_status paint_batch(const view *v, sheet *out, place *known, batch *todo) {
    size_t count = todo->count;
    to_steps(v->x, todo);
    todo->count = 0;
    for (size_t k = 0; k < count; k++) {
        place *p = known + (todo->key[k] % KNOWN);
        if (p->key != todo->key[k]) {
            p->key = todo->key[k];
            HIO_TRY(find_cells(v, out, todo->box[k], &p->cells));
        }
        uint32_t from = todo->from[k];
        if (p->cells && todo->parts[k])
            add_span(p->cells + (from / STEPS), todo->parts[k], todo->to[k] - from);
        else if (p->cells)
            add_wide_span(p->cells, (size_t)v->x.size, from, todo->to[k]);
    }
    return HIO_OK;
}

static inline void put(const hio_boxes *b, size_t i, batch *restrict todo, size_t k) {
    todo->box[k] = i;
    todo->x0[k] = b->x0[i];
    todo->x1[k] = b->x1[i];
    todo->key[k] = 1 + (b->lane ? ((uint32_t)b->lane[i] * b->kinds) + kind_of(b, i) : i);
}

static inline void add_block(const view *v, size_t block, batch *restrict todo) {
    const hio_boxes b = *v->boxes;
    size_t first = block * HIO_RASTER_BLOCK;
    size_t count = todo->count;
    uint64_t mask = in_view(v, block);
    if (mask == UINT64_MAX && b.lane) {
        for (size_t i = 0; i < HIO_RASTER_BLOCK; i++)
            put(&b, first + i, todo, count + i);
        count += HIO_RASTER_BLOCK;
    } else {
        for (; mask; mask &= mask - 1)
            put(&b, first + (size_t)__builtin_ctzll(mask), todo, count++);
    }
    todo->count = count;
}

static inline hio_status paint(const view *v, size_t index, size_t count, sheet *out,
                               place *known) {
    size_t blocks = block_count(v->boxes);
    batch todo = {0};
    HIO_TRY(hio_buffer_zeros(&out->strips, v->boxes->kinds * (size_t)v->y.size, sizeof(strip)));
    for (size_t first = index * STRIDE; first < blocks; first += count * STRIDE) {
        for (size_t block = first; block < blocks && block < first + STRIDE; block++) {
            add_block(v, block, &todo);
            if (todo.count > BATCH - HIO_RASTER_BLOCK)
                HIO_TRY(paint_batch(v, out, known, &todo));
        }
    }
    return paint_batch(v, out, known, &todo);
}

WIDENED static hio_status paint_widely(const view *v, size_t index, size_t count, sheet *out,
                                       place *known) {
    return paint(v, index, count, out, known);
}

void hio_raster_paint_sheet(const view *v, size_t index, size_t count, sheet *out) {
    hio_buffer known = {0};
    out->status = hio_buffer_zeros(&known, KNOWN, sizeof(place));
    place *places = HIO_ITEMS(known, place);
    if (out->status == HIO_OK)
        out->status = hio_simd_available() ? paint_widely(v, index, count, out, places)
                                           : paint(v, index, count, out, places);
    hio_buffer_free(&known);
}

void hio_raster_free_sheet(sheet *s) {
    for (size_t i = 0; i < HIO_COUNT(s->strips, strip); i++)
        hio_buffer_free(&HIO_ITEMS(s->strips, strip)[i].words);
    hio_buffer_free(&s->strips);
}
