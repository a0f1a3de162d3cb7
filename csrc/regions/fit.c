/* The likeliest offset comes from one sweep, and the chances of all others from a second. */
#include "regions/clock.h"

#include <math.h>
#include <stdatomic.h>

#include "core/pipeline.h"
#include "regions/sweep.h"

enum { MOST_MARKS = 4096 };

/* The work of a sweep is bounded by the size of its input. */
enum { LEAST_WORK = 1 << 21, WORK_A_STRETCH = 256, MOST_WORK = 1 << 26 };

static const double WIDEST = 30;   /* of a window, whose ticks must fit 31 bits */
static const double BEYOND = 2e-3; /* the chance that an offset is not where it is expected */
static const double NEARBY = 4; /* how far a request might be from its neighbour, in their gaps */
static const double CLOSER = 8; /* the requests of a burst are, than its neighbour */
static const double FARTHEST =
    0.25;                         /* a lone burst fits somewhere by chance, however long the run */
static const double CLEAR = 5e-3; /* of the edge of a range of equally good offsets */
static const double LEAST_RUN = 0.2;
static const double TAIL = 3.5; /* quantiles for each factor of e in the odds */
static const int MEDIAN = HIO_QUANTILES / 2;

static double chance_at(double quantile) { return 1 / (1 + exp((MEDIAN - quantile) / TAIL)); }

double hio_fit_chance_below(const hio_fit *fit, double offset) {
    const double *quantiles = fit->quantiles;
    if (!(offset > quantiles[0]) || offset >= quantiles[HIO_QUANTILES - 1])
        return offset > quantiles[0];
    int low = 0;
    for (int high = HIO_QUANTILES - 1; high - low > 1;) {
        int middle = (low + high) / 2;
        *(quantiles[middle] < offset ? &low : &high) = middle;
    }
    return chance_at(low + ((offset - quantiles[low]) / (quantiles[low + 1] - quantiles[low])));
}

/* The work on one process. */
typedef struct {
    const hio_search *search;
    hio_sweep sweep;
    hio_buffer marks, steps, spare;
    hio_fit *fit;
} fitter;

/* From the earlier one's start to the end of both. */
static double gap(const hio_mark *a, const hio_mark *b) {
    return fmax(a->end, b->end) - fmin(a->start, b->start);
}

/* The burst that a request opens if `step` is 1, or closes if it is -1. It goes on while the
 * pauses are much shorter than the one on the request's other side. */
static hio_burst burst_from(const hio_mark *marks, ptrdiff_t count, ptrdiff_t i, ptrdiff_t step) {
    bool has_neighbour = i - step >= 0 && i - step < count;
    double apart = fmin(has_neighbour ? gap(&marks[i], &marks[i - step]) : INFINITY, FARTHEST);
    hio_burst burst = {marks[i].start, marks[i].end, hio_log_length(NEARBY * apart)};
    for (i += step; i >= 0 && i < count; i += step) {
        if (fmax(marks[i].start - burst.end, burst.start - marks[i].end) > apart / CLOSER)
            break;
        burst.start = fmin(burst.start, marks[i].start);
        burst.end = fmax(burst.end, marks[i].end);
    }
    return burst;
}

static void find_bursts(hio_mark *marks, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        marks[i].opens = burst_from(marks, count, i, 1);
        marks[i].closes = burst_from(marks, count, i, -1);
    }
}

static hio_status take_marks(fitter *f, const hio_timed *sample) {
    const double *start = sample->start + f->search->first;
    const double *end = sample->end + f->search->first;
    const hio_line *line = f->sweep.line;
    hio_window run = {INFINITY, -INFINITY};
    if (line->count > 0)
        run = (hio_window){line->origin, line->stretches[line->count - 1].from};
    for (int64_t i = 0; i < f->search->count; i++) {
        if (!isfinite(start[i]) || !isfinite(end[i]))
            continue;
        /* What is sure to have been inside the request, however its times were rounded. */
        double middle = (start[i] + end[i]) / 2;
        hio_mark mark = {.start = fmin(start[i] + f->search->rounding, middle),
                         .end = fmax(end[i] - f->search->rounding, middle)};
        HIO_TRY(HIO_PUSH(&f->marks, mark));
        run = (hio_window){fmin(run.low, start[i]), fmax(run.high, end[i])};
    }
    find_bursts(HIO_ITEMS(f->marks, hio_mark), (ptrdiff_t)HIO_COUNT(f->marks, hio_mark));
    f->sweep.marks = HIO_ITEMS(f->marks, hio_mark);
    f->sweep.count = HIO_COUNT(f->marks, hio_mark);
    f->sweep.run = hio_log_length(fmax(run.high - run.low, 0) + LEAST_RUN);
    size_t work = LEAST_WORK + (WORK_A_STRETCH * line->count);
    f->sweep.most_work = work < MOST_WORK ? work : MOST_WORK;
    f->sweep.shortest = hio_log_length(4 * f->search->rounding);
    return HIO_OK;
}

static hio_window shifts_of(const fitter *f, const hio_step *step) {
    double low = f->sweep.window.low;
    return (hio_window){low + (step->from * HIO_TICK), low + ((step->to - 1) * HIO_TICK)};
}

/* The middle of a range, unless that is so wide that it says less than what was expected. */
static double pick(hio_window range, double expected) {
    double margin = fmin((range.high - range.low) / 2, CLEAR);
    return fmin(fmax(expected, range.low + margin), range.high - margin);
}

/* Set the offset to the likeliest of a window; of equals, that nearest to the expected one. */
static hio_status choose(fitter *f, hio_window window) {
    f->sweep.window = f->sweep.usual = window;
    f->sweep.reference = NULL;
    HIO_TRY(hio_sweep_shifts(&f->sweep, &f->steps, &f->spare));
    double expected = (f->search->low + f->search->high) / 2;
    const hio_step *steps = HIO_ITEMS(f->steps, hio_step);
    size_t count = HIO_COUNT(f->steps, hio_step);
    int32_t best = INT32_MIN;
    f->fit->offset = pick(window, expected);
    f->fit->outcome = count == 0 ? HIO_FIT_TOO_MANY : HIO_FIT_FOUND;
    for (size_t i = 0; i < count; i++) {
        double offset = pick(shifts_of(f, &steps[i]), expected);
        int32_t score = steps[i].gain - steps[i].loss;
        bool is_nearer = fabs(offset - expected) < fabs(f->fit->offset - expected);
        if (score > best || (score == best && is_nearer)) {
            best = score;
            f->fit->offset = offset;
        }
    }
    if (count == 1 && steps->to - steps->from >= (f->search->high - f->search->low) / HIO_TICK)
        f->fit->outcome = HIO_FIT_FLAT;
    return HIO_OK;
}

static double mass_of(const hio_step *step, float best) {
    return (step->to - step->from) * exp((double)(step->merit - best));
}

static void take_quantiles(fitter *f) {
    const hio_step *steps = HIO_ITEMS(f->steps, hio_step);
    size_t count = HIO_COUNT(f->steps, hio_step);
    float best = -INFINITY;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        best = fmaxf(best, steps[i].merit);
    for (size_t i = 0; i < count; i++)
        total += mass_of(&steps[i], best);
    double below = 0;
    size_t at = 0;
    for (int i = 0; i < HIO_QUANTILES; i++) {
        double wanted = chance_at(i) * total;
        for (; at + 1 < count && below + mass_of(&steps[at], best) < wanted; at++)
            below += mass_of(&steps[at], best);
        hio_window range = shifts_of(f, &steps[at]);
        double share = fmin((wanted - below) / mass_of(&steps[at], best), 1);
        f->fit->quantiles[i] = range.low + (share * (range.high - range.low));
    }
}

static void spread_evenly(fitter *f) {
    for (int i = 0; i < HIO_QUANTILES; i++)
        f->fit->quantiles[i] = f->search->low + (chance_at(i) * (f->search->high - f->search->low));
}

/* Weigh all offsets against the chosen one: those beyond the usual too, if that is affordable. */
static hio_status weigh(fitter *f) {
    const hio_search *search = f->search;
    f->sweep.reference = &f->fit->offset;
    f->sweep.usual = (hio_window){search->low, search->high};
    f->steps.size = 0;
    if (search->reach > 0) {
        f->sweep.window = (hio_window){search->low - search->reach, search->high + search->reach};
        f->sweep.surprise = (float)log(2 * search->reach / (search->high - search->low) / BEYOND);
        HIO_TRY(hio_sweep_shifts(&f->sweep, &f->steps, &f->spare));
    }
    if (f->steps.size == 0) {
        f->sweep.window = f->sweep.usual;
        HIO_TRY(hio_sweep_shifts(&f->sweep, &f->steps, &f->spare));
    }
    if (f->steps.size == 0)
        f->fit->outcome = HIO_FIT_TOO_MANY;
    else
        take_quantiles(f);
    return HIO_OK;
}

/* The quantiles between which the offset lies with a chance of at least `chance`. */
static hio_window likely(const hio_fit *fit, double chance) {
    int reach = (int)ceil(TAIL * log((1 + chance) / (1 - chance)));
    return (hio_window){fit->quantiles[MEDIAN - reach], fit->quantiles[MEDIAN + reach]};
}

static double share_inside(const fitter *f) {
    const hio_sweep *s = &f->sweep;
    double offset = f->fit->offset;
    size_t inside = 0;
    for (const hio_mark *mark = s->marks; mark < s->marks + s->count; mark++)
        inside += hio_holder(s->lines, s->line, mark->start + offset, mark->end + offset) >= 0;
    return s->count > 0 ? (double)inside / (double)s->count : NAN;
}

static hio_status fit_one(fitter *f, const hio_timed *sample) {
    hio_fit *fit = f->fit;
    HIO_TRY(take_marks(f, sample));
    HIO_TRY(choose(f, (hio_window){f->search->low, f->search->high}));
    if (fit->outcome != HIO_FIT_TOO_MANY) {
        HIO_TRY(weigh(f));
        /* One long burst can carry the first sweep away, and the offset may be an unusual one. */
        hio_window range = likely(fit, 0.9);
        if (fit->outcome != HIO_FIT_TOO_MANY &&
            (fit->offset < range.low - HIO_TICK || fit->offset > range.high + HIO_TICK)) {
            HIO_TRY(choose(f, range));
            HIO_TRY(weigh(f));
        }
    }
    if (fit->outcome == HIO_FIT_TOO_MANY)
        spread_evenly(f);
    hio_window range = likely(fit, 0.99);
    fit->low = fmin(range.low, fit->offset);
    fit->high = fmax(range.high, fit->offset);
    fit->inside = f->sweep.count > 0 ? share_inside(f) : NAN;
    if (fit->outcome == HIO_FIT_FLAT && !(fit->inside > 0))
        fit->outcome = HIO_FIT_NOWHERE;
    return HIO_OK;
}

typedef struct {
    const hio_lines *lines;
    const hio_timed *sample;
    const hio_search *searches;
    hio_fit *fits;
    atomic_bool failed;
} batch;

static void fit_in_batch(void *context, size_t index) {
    batch *b = context;
    fitter f = {.search = &b->searches[index], .fit = &b->fits[index]};
    f.sweep.lines = b->lines;
    f.sweep.line = hio_line_of(b->lines, (int32_t)f.search->owner);
    if (fit_one(&f, b->sample) != HIO_OK)
        b->failed = true;
    hio_buffer_free(&f.marks);
    hio_buffer_free(&f.steps);
    hio_buffer_free(&f.spare);
}

static bool is_sound(const hio_search *s, size_t requests) {
    return s->first >= 0 && s->count >= 0 && s->count <= MOST_MARKS &&
           (uint64_t)s->first + (uint64_t)s->count <= requests && s->rounding >= 0 &&
           s->low <= s->high && s->reach >= 0 && (s->reach == 0 || s->low < s->high) &&
           s->high - s->low + (2 * s->reach) <= WIDEST;
}

hio_status hio_fit_clocks(const hio_lines *lines, const hio_timed *sample,
                          const hio_search *searches, size_t count, int threads, hio_fit *fits) {
    for (size_t i = 0; i < count; i++)
        if (!is_sound(&searches[i], sample->count))
            return HIO_FORMAT;
    batch b = {.lines = lines, .sample = sample, .searches = searches};
    b.fits = fits;
    hio_parallel_for(count, threads, fit_in_batch, &b);
    return b.failed ? HIO_NOMEM : HIO_OK;
}
