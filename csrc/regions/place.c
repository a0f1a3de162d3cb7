#include "regions/clock.h"

#include <math.h>

#include "core/pipeline.h"

enum { BATCH = 1 << 16 };

typedef struct {
    const hio_lines *lines;
    const hio_timed *requests;
    const hio_clocks *clocks;
    int64_t *found;
    float *risk;
} placer;

/* The chance that the offset, with the rounding of a request, is not from `low` to `high`. */
static float risk_beyond(const hio_fit *fit, double low, double high, double rounding) {
    if (low + rounding <= fit->quantiles[0] && fit->quantiles[HIO_QUANTILES - 1] < high - rounding)
        return 0;
    double within = 0;
    for (int third = -1; third <= 1; third++) {
        double error = third * rounding / 2;
        within += hio_fit_chance_below(fit, high + error) - hio_fit_chance_below(fit, low + error);
    }
    return (float)(1 - (within / 3));
}

static inline void place(const placer *p, size_t i) {
    uint32_t process = (uint32_t)p->requests->process[i];
    p->found[i] = -1;
    if (process >= p->clocks->count)
        return;
    const hio_line *line = hio_line_of(p->lines, p->clocks->owner[process]);
    const hio_fit *fit = &p->clocks->fits[process];
    double middle = (p->requests->start[i] + p->requests->end[i]) / 2;
    size_t begun = hio_line_find(line, middle + (p->clocks->base + fit->offset));
    if (begun > 0)
        p->found[i] = line->stretches[begun - 1].stay;
    if (p->risk) {
        double time = middle + p->clocks->base;
        double low = begun > 0 ? line->stretches[begun - 1].from - time : -INFINITY;
        double high = begun < line->count ? line->stretches[begun].from - time : INFINITY;
        p->risk[i] = isfinite(time) ? risk_beyond(fit, low, high, p->clocks->rounding[process]) : 0;
    }
}

static void place_batch(void *context, size_t batch) {
    const placer *p = context;
    for (size_t i = batch * BATCH; i < p->requests->count && i < (batch + 1) * BATCH; i++)
        place(p, i);
}

void hio_place_requests(const hio_lines *lines, const hio_timed *requests, const hio_clocks *clocks,
                        int threads, int64_t *found, float *risk) {
    placer p = {.lines = lines, .requests = requests, .clocks = clocks};
    p.found = found;
    p.risk = risk;
    hio_parallel_for((requests->count + BATCH - 1) / BATCH, threads, place_batch, &p);
}
