/* What every pass over rows in a given order asks of them. */
#ifndef HIO_GROUPING_H
#define HIO_GROUPING_H

#include "analysis/kernels.h"

static inline bool is_sound(const hio_grouping *rows) {
    bool sound = true;
    for (size_t i = 0; i < rows->ordered; i++)
        sound &= (uint32_t)rows->order[i] < rows->count;
    return sound;
}

static inline bool opens_group(const hio_grouping *rows, size_t i) {
    return i == 0 || rows->group[rows->order[i]] != rows->group[rows->order[i - 1]];
}

#endif
