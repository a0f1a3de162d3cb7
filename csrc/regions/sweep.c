#include "regions/sweep.h"

#include <math.h>

enum {
    PER_OCTAVE = 64,
    MOST_FROM_ONE = 10 * PER_OCTAVE, /* odds of 1,024 */
    MOST_STEPS = 1 << 21,
};

static const float NATS = 0.6931472F / PER_OCTAVE;
static const float HOPELESS = 36; /* so far behind the best, in nats */

/* The bits of a float are its logarithm to within a tenth of an octave, on every platform. */
int32_t hio_log_length(double seconds) {
    float length = (float)(seconds < 1e30 ? seconds : 1e30);
    int32_t bits = 0;
    memcpy(&bits, &length, sizeof bits);
    return bits > 0 ? bits / ((1 << 23) / PER_OCTAVE) : 0;
}

/* From the innermost stay at a request's start, outward to the first that lasts until its end. */
static inline int64_t lasting_until(const hio_lines *lines, int64_t stay, double end,
                                    size_t *work) {
    for (; stay >= 0 && lines->stays.end[stay] < end; ++*work)
        stay = HIO_ITEMS(lines->outer, int32_t)[stay];
    return stay;
}

int64_t hio_holder(const hio_lines *lines, const hio_line *line, double start, double end) {
    size_t begun = hio_line_find(line, start);
    return begun > 0 ? lasting_until(lines, line->stretches[begun - 1].stay, end, &(size_t){0})
                     : -1;
}

static inline int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }

static inline double earlier(double a, double b) { return a < b ? a : b; }

static inline int32_t resolved(const hio_sweep *s, double length) {
    int32_t logarithm = hio_log_length(length);
    return logarithm > s->shortest ? logarithm : s->shortest;
}

/* What it costs that `stay` holds the request at this shift. *until is lowered to the next shift
 * at which that may change. */
static inline int32_t cost_of(const hio_sweep *s, const hio_mark *mark, int64_t stay, double shift,
                              double *until) {
    if (stay < 0)
        return s->reference ? (mark->opens.most_room + mark->closes.most_room) / 2 : s->run;
    double start = s->lines->stays.start[stay];
    double end = s->lines->stays.end[stay];
    *until = earlier(*until, end - mark->end);
    if (!s->reference)
        return resolved(s, end - start);
    double room[] = {end - start, end - start};
    if (shift <= end - mark->opens.end) {
        room[0] -= mark->opens.end - mark->opens.start;
        *until = earlier(*until, end - mark->opens.end);
    }
    if (shift >= start - mark->closes.start)
        room[1] -= mark->closes.end - mark->closes.start;
    else
        *until = earlier(*until, start - mark->closes.start);
    return (least(resolved(s, room[0]), mark->opens.most_room) +
            least(resolved(s, room[1]), mark->closes.most_room)) /
           2;
}

static inline float merit_of(const hio_sweep *s, const hio_step *step) {
    float lead = (float)(step->gain - step->loss);
    /* Chance gives a lead of about the root of all the evidence, which this makes nothing of. */
    if (s->reference && step->gain > 0 && step->loss > 0)
        lead *= fabsf(lead) / (float)(step->gain + step->loss);
    return (lead * NATS) - (step->is_unusual ? s->surprise : 0);
}

/* One request's pass over the steps. */
typedef struct {
    const hio_sweep *sweep;
    const hio_mark *mark;
    int32_t par; /* the cost that is neither gain nor loss */
    hio_buffer *out;
    float best;
    size_t work;
} pass;

static inline hio_status emit(pass *p, hio_step step, int32_t cost) {
    int32_t lead = p->par - cost;
    if (p->sweep->reference)
        lead = -least(-least(lead, MOST_FROM_ONE), MOST_FROM_ONE);
    step.gain += lead > 0 ? lead : 0;
    step.loss += lead < 0 ? -lead : 0;
    if (p->out->size > 0) {
        hio_step *last = HIO_ITEMS(*p->out, hio_step) + HIO_COUNT(*p->out, hio_step) - 1;
        if (last->to == step.from && last->gain == step.gain && last->loss == step.loss &&
            last->is_unusual == step.is_unusual) {
            last->to = step.to;
            return HIO_OK;
        }
    }
    step.merit = merit_of(p->sweep, &step);
    p->best = step.merit > p->best ? step.merit : p->best;
    return HIO_PUSH(p->out, step);
}

static bool is_spent(const pass *p) {
    return p->work > p->sweep->most_work || HIO_COUNT(*p->out, hio_step) > MOST_STEPS;
}

/* Cut a step wherever the request passes into another stay. */
static hio_status cut(pass *p, hio_step step) {
    const hio_lines *lines = p->sweep->lines;
    const hio_line *line = p->sweep->line;
    const hio_mark *mark = p->mark;
    const double zero = p->sweep->window.low;
    const int32_t last = step.to;
    size_t begun = hio_line_find(line, mark->start + (zero + (step.from * HIO_TICK)));
    for (; step.from < last && !is_spent(p); step.from = step.to, p->work++) {
        double shift = zero + (step.from * HIO_TICK);
        while (begun < line->count && line->stretches[begun].from <= mark->start + shift)
            begun++;
        int64_t stay = begun > 0 ? line->stretches[begun - 1].stay : -1;
        stay = lasting_until(lines, stay, mark->end + shift, &p->work);
        double until = begun < line->count ? line->stretches[begun].from - mark->start : INFINITY;
        int32_t cost = cost_of(p->sweep, mark, stay, shift, &until);
        double ticks = (until - zero) / HIO_TICK;
        step.to = ticks < last - 1 ? (int32_t)(ticks > step.from ? ticks : step.from) + 1 : last;
        HIO_TRY(emit(p, step, cost));
    }
    return HIO_OK;
}

static int32_t ticks_to(const hio_sweep *s, double shift) {
    return (int32_t)((fmin(fmax(shift, s->window.low), s->window.high) - s->window.low) / HIO_TICK);
}

static hio_status first_steps(const hio_sweep *s, hio_buffer *steps) {
    int32_t edges[] = {0, ticks_to(s, s->usual.low), ticks_to(s, s->usual.high) + 1,
                       ticks_to(s, s->window.high) + 1};
    steps->size = 0;
    for (int i = 0; i < 3; i++) {
        hio_step step = {.from = edges[i], .to = edges[i + 1], .is_unusual = i != 1};
        step.merit = merit_of(s, &step);
        if (step.from < step.to)
            HIO_TRY(HIO_PUSH(steps, step));
    }
    return HIO_OK;
}

static size_t common_factor(size_t a, size_t b) {
    while (b > 0) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* A stride that visits all, so that the first few are a fair sample and none is dropped early. */
static size_t golden_stride(size_t count) {
    size_t stride = (size_t)((double)count * 0.618) + 1;
    while (count > 0 && common_factor(count, stride) != 1)
        stride++;
    return stride;
}

static int32_t par_of(const hio_sweep *s, const hio_mark *mark) {
    if (!s->reference)
        return s->run;
    double shift = *s->reference;
    int64_t stay = hio_holder(s->lines, s->line, mark->start + shift, mark->end + shift);
    return cost_of(s, mark, stay, shift, &(double){0});
}

hio_status hio_sweep_shifts(const hio_sweep *sweep, hio_buffer *steps, hio_buffer *spare) {
    HIO_TRY(first_steps(sweep, steps));
    pass p = {.sweep = sweep, .out = spare};
    size_t stride = golden_stride(sweep->count);
    for (size_t i = 0; i < sweep->count; i++) {
        float enough = p.best - HOPELESS;
        p.mark = &sweep->marks[i * stride % sweep->count];
        p.par = par_of(sweep, p.mark);
        p.best = -INFINITY;
        spare->size = 0;
        for (size_t j = 0; j < HIO_COUNT(*steps, hio_step); j++)
            if (HIO_ITEMS(*steps, hio_step)[j].merit >= enough)
                HIO_TRY(cut(&p, HIO_ITEMS(*steps, hio_step)[j]));
        if (is_spent(&p)) {
            steps->size = 0;
            break;
        }
        hio_buffer done = *steps;
        *steps = *spare;
        *spare = done;
    }
    return HIO_OK;
}
