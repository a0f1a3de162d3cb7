/* Pixels that show how busy they are. Each pixel has sample points across its width, and a box
 * sets the bits of those that it covers. So boxes that overlap count once, in whatever order they
 * come. The lanes that begin on one row of pixels share a strip of such bits for each kind. */
#include "core/pipeline.h"
#include "raster/view.h"

enum {
    SAMPLES = 31, /* the last bit of a pixel says that a box touched it */
    REACH = 6,    /* in pixels, within which a box has neighbours */
    CROWD = 5,    /* so many touched pixels within reach stand for no more than they cover */
};
#define TOUCHED (1U << SAMPLES)

/* Two arrays in one buffer: a bit for each pixel that one box covers whole, which keeps long
 * boxes cheap; then the samples of each pixel. */
typedef struct {
    hio_buffer bits;
    int top; /* the row above the strip */
} strip;

typedef struct {
    hio_buffer strips; /* for each kind, one for each row of pixels */
    hio_status status;
} painter;

typedef struct {
    view view;
    const uint32_t *colours;
    uint32_t *pixels;
    size_t painter_count;
    painter painters[MOST_PAINTERS];
} canvas;

/* One row of one layer while it is mixed. Each array has an item for each pixel. */
typedef struct {
    uint32_t *samples; /* of the current kind, with REACH zeros on both sides */
    uint32_t *covered; /* by any kind */
    float *lone;       /* the most that a kind counts for, for lack of neighbours */
    float *weight;
    float *channels[3]; /* sums of red, green and blue by weight */
    uint32_t *pixels;
} mixer;
enum { MIXER_ARRAYS = 8 };

static inline strip *strip_at(const canvas *c, size_t owner, size_t kind, int row) {
    return HIO_ITEMS(c->painters[owner].strips, strip) + (kind * (size_t)c->view.y.size) + row;
}

static inline uint64_t *whole_pixels(const strip *s) { return HIO_ITEMS(s->bits, uint64_t); }

static inline uint32_t *samples_of(const view *v, const strip *s) {
    return (uint32_t *)(whole_pixels(s) + v->words);
}

static inline uint32_t samples_below(unsigned count) { return (1U << count) - 1; }

static inline void mark(const view *v, const strip *s, double x0, double x1) {
    double a = (x0 * v->x.scale) + v->x.shift;
    double b = (x1 * v->x.scale) + v->x.shift;
    double low = least(a, b);
    double high = greatest(b, a);
    if (!(low <= v->x.size && high >= 0))
        return;
    unsigned end = (unsigned)v->x.size * SAMPLES;
    unsigned from = (unsigned)(int)least((greatest(low, 0) * SAMPLES) + 0.5, end - 1);
    unsigned to = (unsigned)(int)((least(high, v->x.size) * SAMPLES) + 0.5);
    unsigned first = from / SAMPLES;
    uint32_t *samples = samples_of(v, s);
    from -= first * SAMPLES;
    if (to <= (first + 1) * SAMPLES) {
        samples[first] |= TOUCHED | (samples_below(to - (first * SAMPLES)) & ~samples_below(from));
        return;
    }
    unsigned last = (to - 1) / SAMPLES;
    samples[first] |= ~samples_below(from);
    samples[last] |= TOUCHED | samples_below(to - (last * SAMPLES));
    if (first + 1 < last)
        set_bits(whole_pixels(s), (run){(int)first + 1, (int)last});
}

static hio_status paint_block(const canvas *c, size_t owner, size_t block) {
    const view v = c->view;
    const hio_boxes *b = v.boxes;
    strip *s = NULL;
    size_t last = SIZE_MAX;
    for (uint64_t mask = in_view(&v, block); mask; mask &= mask - 1) {
        size_t i = (block * HIO_RASTER_BLOCK) + (size_t)__builtin_ctzll(mask);
        if (last == SIZE_MAX || !same_lane(b, i, last)) {
            run y = rows_of(&v, i, kind_of(b, i));
            last = i;
            s = y.to > 0 ? strip_at(c, owner, kind_of(b, i), y.from) : NULL;
            if (s && !s->bits.data)
                HIO_TRY(hio_buffer_zeros(&s->bits, (2 * v.words) + (size_t)v.x.size, 4));
            if (s && s->top < y.to)
                s->top = y.to;
        }
        if (s)
            mark(&v, s, b->x0[i], b->x1[i]);
    }
    return HIO_OK;
}

static void paint(void *context, size_t index) {
    canvas *c = context;
    size_t blocks = block_count(c->view.boxes);
    size_t strips = c->view.boxes->kinds * (size_t)c->view.y.size;
    hio_status status = hio_buffer_zeros(&c->painters[index].strips, strips, sizeof(strip));
    for (size_t first = index * STRIDE; first < blocks; first += c->painter_count * STRIDE)
        for (size_t i = first; i < blocks && i < first + STRIDE && status == HIO_OK; i++)
            status = paint_block(c, index, i);
    c->painters[index].status = status;
}

/* Join all painters' strips of a kind. Returns their top, or 0 if there is none. */
static int gather(const canvas *c, size_t kind, int row, uint32_t *restrict samples) {
    const view *v = &c->view;
    size_t width = (size_t)v->x.size;
    int top = 0;
    for (size_t owner = 0; owner < c->painter_count; owner++) {
        const strip *s = strip_at(c, owner, kind, row);
        if (!s->bits.data)
            continue;
        if (top == 0)
            memset(samples, 0, width * sizeof *samples);
        top = s->top > top ? s->top : top;
        const uint32_t *own = samples_of(v, s);
        for (size_t x = 0; x < width; x++)
            samples[x] |= own[x];
        for (size_t word = 0; word < v->words; word++)
            for (uint64_t bits = whole_pixels(s)[word]; bits; bits &= bits - 1)
                samples[(word * 64) + (size_t)__builtin_ctzll(bits)] = UINT32_MAX;
    }
    return top;
}

/* The bits are counted by hand, because that form is vectorized on every CPU. */
static inline float share_of(uint32_t samples) {
    uint32_t n = samples & ~TOUCHED;
    n -= (n >> 1) & 0x55555555;
    n = (n & 0x33333333) + ((n >> 2) & 0x33333333);
    n = (n + (n >> 4)) & 0x0f0f0f0f;
    n += n >> 8;
    n += n >> 16;
    return (float)(int)(n & 63) * (1.0F / SAMPLES);
}

static inline float larger(float a, float b) { return a > b ? a : b; }

static void add_kind(const mixer *m, size_t width, uint32_t colour) {
    uint8_t rgb[4];
    memcpy(rgb, &colour, sizeof rgb);
    const uint32_t *restrict samples = m->samples;
    for (size_t x = 0; x < width; x++) {
        int near = 0;
        for (int step = -REACH; step <= REACH; step++)
            near += (int)((samples + x)[step] >> SAMPLES);
        float touched = (float)(int)(samples[x] >> SAMPLES);
        float lone = touched * (float)(CROWD - near) * (1.0F / (CROWD - 1));
        /* A box that covers no sample still gives its colour to an otherwise empty pixel. */
        float weight = larger(share_of(samples[x]), lone) + (touched * 1e-3F);
        m->covered[x] |= samples[x];
        m->lone[x] = larger(m->lone[x], lone);
        m->weight[x] += weight;
        m->channels[0][x] += weight * (float)rgb[0];
        m->channels[1][x] += weight * (float)rgb[1];
        m->channels[2][x] += weight * (float)rgb[2];
    }
}

static void mix(const mixer *m, size_t width, uint32_t colour) {
    uint8_t rgba[4];
    memcpy(rgba, &colour, sizeof rgba);
    uint8_t *restrict out = (uint8_t *)m->pixels;
    for (size_t x = 0; x < width; x++) {
        float touched = (float)(int)(m->covered[x] >> SAMPLES);
        float busy = larger(share_of(m->covered[x]), m->lone[x]);
        float opacity = touched * (HIO_RASTER_FAINTEST + ((1 - HIO_RASTER_FAINTEST) * busy));
        float each = 1 / (m->weight[x] + 1e-12F);
        for (size_t i = 0; i < 3; i++)
            out[(4 * x) + i] = (uint8_t)(int)((m->channels[i][x] * each) + 0.5F);
        out[(4 * x) + 3] = (uint8_t)(int)((opacity * (float)rgba[3]) + 0.5F);
    }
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
static void shade_row(const canvas *c, const mixer *m, size_t first, size_t end, int row) {
    size_t width = (size_t)c->view.x.size;
    int top = 0;
    for (size_t kind = first; kind < end; kind++) {
        int reached = gather(c, kind, row, m->samples);
        if (reached == 0)
            continue;
        if (top == 0)
            memset(m->covered, 0, (size_t)((char *)m->pixels - (char *)m->covered));
        top = reached > top ? reached : top;
        add_kind(m, width, c->colours[kind]);
    }
    if (top > 0)
        mix(m, width, c->colours[first]);
    for (; row < top; row++)
        lay_over(m->pixels, c->pixels + ((size_t)row * width), width);
}

static hio_status shade_layers(const canvas *c) {
    const hio_boxes *b = c->view.boxes;
    size_t step = (size_t)c->view.x.size + (2 * (size_t)REACH);
    hio_buffer room = {0};
    HIO_TRY(hio_buffer_zeros(&room, MIXER_ARRAYS * step, 4));
    uint32_t *words = HIO_ITEMS(room, uint32_t);
    float *sums = HIO_ITEMS(room, float) + (2 * step);
    mixer m = {
        .samples = words + REACH,
        .covered = words + step,
        .lone = sums,
        .weight = sums + step,
        .channels = {sums + (2 * step), sums + (3 * step), sums + (4 * step)},
        .pixels = words + (7 * step),
    };
    for (size_t first = 0, end = 0; first < b->kinds; first = end) {
        const hio_band band = b->bands[first];
        for (end = first + 1; end < b->kinds; end++)
            if (b->bands[end].bottom != band.bottom || b->bands[end].top != band.top)
                break;
        for (int row = 0; row < c->view.y.size; row++)
            shade_row(c, &m, first, end, row);
    }
    hio_buffer_free(&room);
    return HIO_OK;
}

hio_status hio_raster_shade(const hio_boxes *boxes, hio_axis x, hio_axis y, const uint32_t *colours,
                            int threads, uint32_t *pixels) {
    canvas c = {.colours = colours, .painter_count = painters_for(boxes, threads)};
    c.pixels = pixels;
    y.outline = 0;
    HIO_TRY(open_view(&c.view, boxes, x, y));
    hio_parallel_for(c.painter_count, threads, paint, &c);
    hio_status status = HIO_OK;
    for (size_t k = 0; k < c.painter_count && status == HIO_OK; k++)
        status = c.painters[k].status;
    if (status == HIO_OK)
        status = shade_layers(&c);
    for (size_t k = 0; k < c.painter_count; k++) {
        hio_buffer *strips = &c.painters[k].strips;
        for (size_t i = 0; i < HIO_COUNT(*strips, strip); i++)
            hio_buffer_free(&HIO_ITEMS(*strips, strip)[i].bits);
        hio_buffer_free(strips);
    }
    return status;
}
