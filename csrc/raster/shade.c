/* The second step of shading: from strips to pixels that show how busy they are. */
#include "core/pipeline.h"
#include "raster/strips.h"

enum {
    REACH = 6, /* in pixels, within which a box has neighbours */
    CROWD = 5, /* so many touched pixels within reach stand for no more than they cover */
    TALL = 12, /* a lane of so many rows has room for solid edges */
    SPLIT = 3, /* and one of so many, for several kinds in a column */
};

typedef struct {
    view view;
    const uint32_t *colours;
    size_t sheet_count;
    sheet sheets[MOST_PAINTERS];
} canvas;

/* The strips of one layer that begin on one row, while they are mixed. Each array has an item for
 * each pixel. */
typedef struct {
    size_t width;
    uint32_t *parts;   /* that the current kind touches */
    float *share;      /* that it covers, summed over the lanes */
    float *whole;      /* 1 where a long box of it lies */
    float *touched;    /* 1 where any box of it does, with REACH zeros on both sides */
    uint32_t *covered; /* the parts of all kinds */
    float *busy;       /* the sum of their shares for each lane, and then the opacity */
    float *lone;       /* the most that a kind counts for, for its length or lack of neighbours */
    float *loneliest;  /* the middle of that kind's part of the total weight */
    float *point;      /* of the total weight, at which the current row takes its kind */
    uint32_t *pixels;
    size_t count;                       /* of the kinds that occur */
    uint32_t colours[HIO_RASTER_KINDS]; /* of each of them */
    float *totals;                      /* count + 1 arrays: the weight of the kinds before each */
} mixer;
enum { MIXER_ARRAYS = 11 }; /* with one of the totals */

static inline float larger(float a, float b) { return a > b ? a : b; }
static inline float smaller(float a, float b) { return a < b ? a : b; }

static void paint(void *context, size_t index) {
    canvas *c = context;
    hio_raster_paint_sheet(&c->view, index, c->sheet_count, &c->sheets[index]);
}

/* The height of the strips that begin on a row, or 0, and the number of lanes in them. */
static int measure(const canvas *c, size_t first, size_t end, int row, int *lane_count) {
    uint64_t lanes[LANE_WORDS] = {0};
    int top = row;
    for (size_t kind = first; kind < end; kind++) {
        for (size_t k = 0; k < c->sheet_count; k++) {
            const strip *s = strip_at(&c->view, &c->sheets[k], kind, row);
            top = s->top > top ? s->top : top;
            for (size_t i = 0; i < LANE_WORDS; i++)
                lanes[i] |= s->lanes[i];
        }
    }
    *lane_count = 0;
    for (size_t i = 0; i < LANE_WORDS; i++)
        *lane_count += __builtin_popcountll(lanes[i]);
    return top - row;
}

/* Join the strips of a kind from all sheets. Returns whether there is one. */
static bool gather(const canvas *c, size_t kind, int row, const mixer *m) {
    size_t width = m->width;
    bool any = false;
    for (size_t k = 0; k < c->sheet_count; k++) {
        const uint64_t *cells =
            HIO_ITEMS(strip_at(&c->view, &c->sheets[k], kind, row)->words, uint64_t);
        if (!cells)
            continue;
        if (!any) {
            memset(m->parts, 0, width * sizeof *m->parts);
            memset(m->share, 0, width * sizeof *m->share);
            memset(m->whole, 0, width * sizeof *m->whole);
        }
        any = true;
        for (size_t x = 0; x < width; x++) {
            m->parts[x] |= (uint32_t)cells[x];
            m->share[x] += (float)(uint32_t)(cells[x] >> PARTS) * (1.0F / STEPS);
        }
        for (size_t word = 0; word < c->view.words; word++)
            for (uint64_t bits = cells[width + word]; bits; bits &= bits - 1)
                m->whole[(word * 64) + (size_t)__builtin_ctzll(bits)] = 1;
    }
    return any;
}

/* Weigh the kind that was just gathered. */
static void add_kind(mixer *m, int lane_count, uint32_t colour) {
    size_t width = m->width;
    const float *restrict before = m->totals + (m->count * width);
    float *restrict after = m->totals + ((m->count + 1) * width);
    float *restrict touched = m->touched;
    float *restrict lones = m->lone;
    float *restrict loneliest = m->loneliest;
    float each_lane = 1 / (float)lane_count;
    m->colours[m->count++] = colour;
    for (size_t x = 0; x < width; x++) {
        touched[x] = larger((float)(m->parts[x] != 0), m->whole[x]);
        m->covered[x] |= m->parts[x];
    }
    for (size_t x = 0; x < width; x++) {
        m->share[x] = smaller(m->share[x] * each_lane, 1);
        m->busy[x] += m->share[x];
    }
    for (size_t x = 0; x < width; x++) {
        float near = 0;
        for (int step = -REACH; step <= REACH; step++)
            near += (touched + x)[step];
        float lone = larger(touched[x] * (CROWD - near) * (1.0F / (CROWD - 1)), m->whole[x]);
        /* A box without width still gives its colour to an otherwise empty pixel. */
        float weight = larger(m->share[x], lone) + (touched[x] * 1e-5F);
        float middle = before[x] + (weight / 2);
        float earlier = loneliest[x];
        after[x] = before[x] + weight;
        loneliest[x] = lone > lones[x] ? middle : earlier;
        lones[x] = larger(lones[x], lone);
    }
}

/* The bits are counted by hand, because that form is vectorized on every CPU. */
static inline float share_of(uint32_t n) {
    n -= (n >> 1) & 0x55555555;
    n = (n & 0x33333333) + ((n >> 2) & 0x33333333);
    n = (n + (n >> 4)) & 0x0f0f0f0f;
    n += n >> 8;
    n += n >> 16;
    return (float)(int)(n & 63) * (1.0F / PARTS);
}

/* Boxes that overlap cover no more than the parts that they touch. */
static void set_opacities(const mixer *m) {
    for (size_t x = 0, width = m->width; x < width; x++) {
        float busy = larger(smaller(m->busy[x], share_of(m->covered[x])), m->lone[x]);
        m->busy[x] = HIO_RASTER_FAINTEST + ((1 - HIO_RASTER_FAINTEST) * busy);
    }
}

/* The kinds share a lane's height by their weights. In a thin lane they take turns instead. */
static void choose_kinds(const mixer *m, int row, int height) {
    size_t width = m->width;
    const float *restrict total = m->totals + (m->count * width);
    float *restrict point = m->point;
    uint32_t *restrict pixels = m->pixels;
    for (size_t x = 0; x < width; x++) {
        float turn = height < SPLIT ? ((float)(int)(x * 3 % 8) + 0.5F) / 8
                                    : ((float)row + 0.5F) / (float)height;
        bool stands_out = height < SPLIT && m->lone[x] > 0;
        point[x] = stands_out ? m->loneliest[x] : total[x] * turn;
    }
    memset(pixels, 0, width * sizeof *pixels);
    for (size_t k = 0; k < m->count; k++) {
        const float *restrict before = m->totals + (k * width);
        uint32_t colour = m->colours[k];
        for (size_t x = 0; x < width; x++) {
            uint32_t chosen =
                (uint32_t)(before[x] <= point[x]) & (uint32_t)(point[x] < before[width + x]);
            pixels[x] |= colour & -chosen;
        }
    }
}

static void fade(const mixer *m) {
    uint8_t *restrict bytes = (uint8_t *)m->pixels;
    const float *restrict opacity = m->busy;
    for (size_t x = 0, width = m->width; x < width; x++)
        bytes[(4 * x) + 3] = (uint8_t)(int)((opacity[x] * (float)bytes[(4 * x) + 3]) + 0.5F);
}

static void lay_over(const uint32_t *upper, uint32_t *lower, size_t width) {
    for (size_t x = 0; x < width; x++) {
        const uint8_t *over = (const uint8_t *)(upper + x);
        uint8_t *under = (uint8_t *)(lower + x);
        if (lower[x] == 0 || over[3] == 255) {
            lower[x] = upper[x];
        } else if (over[3] > 0) {
            float through = (float)(under[3] * (255 - over[3])) / 255;
            float opacity = (float)over[3] + through;
            for (size_t i = 0; i < 3; i++) {
                float sum = (float)(over[i] * over[3]) + ((float)under[i] * through);
                under[i] = (uint8_t)(int)((sum / opacity) + 0.5F);
            }
            under[3] = (uint8_t)(int)(opacity + 0.5F);
        }
    }
}

/* Draw the strips that begin on a row, of the kinds from `first` up to `end`. */
static void shade_row(const canvas *c, mixer *m, size_t first, size_t end, int bottom,
                      uint32_t *pixels) {
    int lane_count = 0;
    int height = measure(c, first, end, bottom, &lane_count);
    if (height == 0)
        return;
    m->count = 0;
    memset(m->covered, 0, m->width * sizeof *m->covered);
    memset(m->busy, 0, m->width * sizeof *m->busy);
    memset(m->lone, 0, m->width * sizeof *m->lone);
    for (size_t kind = first; kind < end; kind++)
        if (gather(c, kind, bottom, m))
            add_kind(m, lane_count, c->colours[kind]);
    set_opacities(m);
    for (int row = 0; row < height; row++) {
        choose_kinds(m, row, height);
        if (height < TALL || (row > 0 && row < height - 1))
            fade(m);
        lay_over(m->pixels, pixels + ((size_t)(bottom + row) * m->width), m->width);
    }
}

static hio_status shade_layers(const canvas *c, uint32_t *pixels) {
    const hio_boxes *b = c->view.boxes;
    size_t step = (size_t)c->view.x.size + (2 * (size_t)REACH);
    hio_buffer room = {0};
    HIO_TRY(hio_buffer_zeros(&room, (MIXER_ARRAYS + b->kinds) * step, 4));
    uint32_t *words = HIO_ITEMS(room, uint32_t);
    float *reals = HIO_ITEMS(room, float) + (3 * step);
    mixer m = {
        .width = (size_t)c->view.x.size,
        .parts = words,
        .covered = words + step,
        .pixels = words + (2 * step),
        .touched = reals + REACH,
        .share = reals + step,
        .whole = reals + (2 * step),
        .busy = reals + (3 * step),
        .lone = reals + (4 * step),
        .loneliest = reals + (5 * step),
        .point = reals + (6 * step),
        .totals = reals + (7 * step),
    };
    for (size_t first = 0, end = 0; first < b->kinds; first = end) {
        const hio_band band = b->bands[first];
        for (end = first + 1; end < b->kinds; end++)
            if (b->bands[end].bottom != band.bottom || b->bands[end].top != band.top)
                break;
        for (int row = 0; row < c->view.y.size; row++)
            shade_row(c, &m, first, end, row, pixels);
    }
    hio_buffer_free(&room);
    return HIO_OK;
}

WIDENED static hio_status shade_layers_widely(const canvas *c, uint32_t *pixels) {
    return shade_layers(c, pixels);
}

hio_status hio_raster_shade(const hio_boxes *boxes, hio_axis x, hio_axis y, const uint32_t *colours,
                            int threads, uint32_t *pixels) {
    canvas c = {.colours = colours, .sheet_count = painters_for(boxes, threads)};
    y.outline = 0;
    HIO_TRY(open_view(&c.view, boxes, x, y));
    hio_parallel_for(c.sheet_count, threads, paint, &c);
    hio_status status = HIO_OK;
    for (size_t k = 0; k < c.sheet_count && status == HIO_OK; k++)
        status = c.sheets[k].status;
    if (status == HIO_OK)
        status = hio_simd_available() ? shade_layers_widely(&c, pixels) : shade_layers(&c, pixels);
    for (size_t k = 0; k < c.sheet_count; k++)
        hio_raster_free_sheet(&c.sheets[k]);
    return status;
}
