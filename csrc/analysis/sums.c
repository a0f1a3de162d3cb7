#include "analysis/kernels.h"

#include <math.h>

hio_status hio_spread(const hio_intervals *in, const double *weight, double from, double to,
                      size_t bins, size_t groups, double *matrix) {
    const double width = (double)bins;
    const double scale = width / (to - from);
    if (bins == 0 || !(to > from))
        return HIO_FORMAT;
    for (size_t i = 0; i < in->count; i++) {
        if (in->group[i] < 0 ||
            !(in->start[i] <= to && (in->end[i] >= from || in->start[i] >= from)))
            continue;
        if ((size_t)in->group[i] >= groups)
            return HIO_FORMAT;
        double *row = matrix + ((size_t)in->group[i] * bins);
        double a = (in->start[i] - from) * scale;
        double b = in->end[i] == to ? width : (in->end[i] - from) * scale;
        size_t bin = a >= width ? bins - 1 : (size_t)(a > 0 ? a : 0);
        if (!(b > a) || (a >= 0 && b <= (double)bin + 1)) {
            row[bin] += weight[i];
            continue;
        }
        double rate = weight[i] / (b - a);
        for (a = a > 0 ? a : 0; bin < bins && a < b; a = (double)++bin)
            row[bin] += rate * ((b < (double)bin + 1 ? b : (double)bin + 1) - a);
    }
    return HIO_OK;
}

/* A block of one group is summed in a register, so that no addition waits for a store. */
static void add_block(const int32_t *group, const double *reals, const int64_t *integers,
                      size_t first, size_t end, bool uniform, void *totals) {
    double real = 0;
    uint64_t whole = 0;
    for (size_t i = first; i < end; i++) {
        if (reals)
            real += isnan(reals[i]) ? 0 : reals[i];
        else
            whole += integers ? (uint64_t)integers[i] : 1;
        if (uniform && i + 1 < end)
            continue;
        if (group[i] >= 0 && reals)
            ((double *)totals)[group[i]] += real;
        else if (group[i] >= 0)
            ((uint64_t *)totals)[group[i]] += whole;
        real = 0;
        whole = 0;
    }
}

hio_status hio_add_up(const int32_t *group, const double *reals, const int64_t *integers,
                      size_t count, size_t groups, void *totals) {
    enum { BLOCK = 64 };
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t end = count - first < BLOCK ? count : first + BLOCK;
        int32_t low = INT32_MAX;
        int32_t high = -1;
        for (size_t i = first; i < end; i++) {
            low = group[i] < low ? group[i] : low;
            high = group[i] > high ? group[i] : high;
        }
        if (high >= 0 && (size_t)high >= groups)
            return HIO_FORMAT;
        if (high >= 0)
            add_block(group, reals, integers, first, end, low == high, totals);
    }
    return HIO_OK;
}
