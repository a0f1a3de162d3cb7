#include "analysis/kernels.h"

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

hio_status hio_add_up(const int32_t *group, const double *reals, const int64_t *integers,
                      size_t count, size_t groups, void *totals) {
    /* Runs of one group are summed in a register, so that no addition waits for a store. */
    for (size_t i = 0; i < count;) {
        int32_t g = group[i];
        size_t first = i;
        while (i < count && group[i] == g)
            i++;
        if (g < 0)
            continue;
        if ((size_t)g >= groups)
            return HIO_FORMAT;
        double real = 0;
        uint64_t whole = integers ? 0 : i - first;
        for (size_t k = first; reals && k < i; k++)
            real += reals[k] == reals[k] ? reals[k] : 0;
        for (size_t k = first; integers && k < i; k++)
            whole += (uint64_t)integers[k];
        if (reals)
            ((double *)totals)[g] += real;
        else
            ((uint64_t *)totals)[g] += whole;
    }
    return HIO_OK;
}
