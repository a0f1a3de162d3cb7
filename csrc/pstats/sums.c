#include "pstats/sums.h"

#include <math.h>

#include "pstats/functions.h"

static hio_status add_group(hio_sums *out, int64_t row) {
    const int64_t no_count = -1;
    const double no_time = NAN;
    HIO_TRY(HIO_PUSH(&out->first_rows, row));
    HIO_TRY(HIO_PUSH(&out->metrics[HIO_CALLS], no_count));
    HIO_TRY(HIO_PUSH(&out->metrics[HIO_PRIMITIVE_CALLS], no_count));
    HIO_TRY(HIO_PUSH(&out->metrics[HIO_OWN_TIME], no_time));
    return HIO_PUSH(&out->metrics[HIO_TOTAL_TIME], no_time);
}

/* A sum beyond 64 bits stays at the largest count. */
static inline void add_count(int64_t *sum, int64_t count) {
    if (count >= 0 && __builtin_add_overflow(*sum < 0 ? 0 : *sum, count, sum))
        *sum = INT64_MAX;
}

static inline void add_time(double *sum, double time) {
    if (!isnan(time))
        *sum = isnan(*sum) ? time : *sum + time;
}

static inline bool key_of(const hio_keyed_rows *in, size_t row, hio_function *key) {
    *key =
        (hio_function){in->line ? in->line[row] : 0, in->first_code[row], in->second_code[row], 0};
    if (!in->map)
        return true;
    if ((size_t)key->file >= in->map_size || (size_t)key->name >= in->map_size)
        return false;
    key->file = in->map[key->file];
    key->name = in->map[key->name];
    return true;
}

static inline bool is_known_as(const hio_functions *keys, int32_t index, const hio_function *key) {
    if ((size_t)index >= HIO_COUNT(keys->items, hio_function))
        return false;
    const hio_function *known = HIO_ITEMS(keys->items, hio_function) + index;
    return known->line == key->line && known->file == key->file && known->name == key->name;
}

static hio_status sum_rows(const hio_keyed_rows *in, hio_functions *keys, int32_t *group,
                           hio_sums *out) {
    int32_t index = -1;
    HIO_TRY(hio_functions_expect(keys, 0));
    for (size_t row = 0; row < in->rows; row++) {
        hio_function key;
        if (!key_of(in, row, &key))
            return HIO_FORMAT;
        /* The ranks of one job list much the same functions in the same order. */
        if (!is_known_as(keys, ++index, &key))
            HIO_TRY(hio_functions_find(keys, &key, &index));
        if ((size_t)index == HIO_COUNT(out->first_rows, int64_t))
            HIO_TRY(add_group(out, (int64_t)row));
        if (group)
            group[row] = index;
        add_count(HIO_ITEMS(out->metrics[HIO_CALLS], int64_t) + index, in->calls[row]);
        add_count(HIO_ITEMS(out->metrics[HIO_PRIMITIVE_CALLS], int64_t) + index,
                  in->primitive_calls[row]);
        add_time(HIO_ITEMS(out->metrics[HIO_OWN_TIME], double) + index, in->own_time[row]);
        add_time(HIO_ITEMS(out->metrics[HIO_TOTAL_TIME], double) + index, in->total_time[row]);
    }
    return HIO_OK;
}

hio_status hio_sum_rows(const hio_keyed_rows *rows, int32_t *group, hio_sums *out) {
    hio_functions keys = {0};
    *out = (hio_sums){0};
    hio_status status = rows->rows < INT32_MAX ? sum_rows(rows, &keys, group, out) : HIO_NOMEM;
    hio_functions_free(&keys);
    return status;
}

void hio_sums_release(hio_sums *sums) {
    hio_buffer_free(&sums->first_rows);
    for (int c = 0; c < HIO_METRICS; c++)
        hio_buffer_free(&sums->metrics[c]);
}
