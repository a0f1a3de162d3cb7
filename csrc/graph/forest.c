#include "core/intern.h"
#include "graph/graph.h"

static bool is_forest(const int32_t *parent, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (parent[i] < -1 || parent[i] >= (int64_t)i)
            return false;
    return true;
}

hio_status hio_forest_add(const int32_t *parent, size_t count, double *reals, int64_t *integers) {
    if (!is_forest(parent, count))
        return HIO_FORMAT;
    for (size_t i = count; i-- > 0;) {
        if (parent[i] >= 0 && reals)
            reals[parent[i]] += reals[i];
        if (parent[i] >= 0 && integers)
            integers[parent[i]] = (int64_t)((uint64_t)integers[parent[i]] + (uint64_t)integers[i]);
    }
    return HIO_OK;
}

hio_status hio_forest_paths(const int32_t *parent, const int32_t *label, size_t count,
                            int32_t *path, hio_buffer *firsts) {
    hio_strings steps = {0};
    hio_status status = is_forest(parent, count) ? HIO_OK : HIO_FORMAT;
    for (size_t i = 0; status == HIO_OK && i < count; i++) {
        int32_t step[2] = {parent[i] < 0 ? -1 : path[parent[i]], label[i]};
        int32_t node = (int32_t)i;
        status = hio_strings_intern(&steps, step, sizeof step, &path[i]);
        if (status == HIO_OK && (size_t)path[i] == HIO_COUNT(*firsts, int32_t))
            status = HIO_PUSH(firsts, node);
    }
    hio_strings_free(&steps);
    return status;
}

static bool holds(const hio_spans *s, size_t outer, size_t inner) {
    if (s->group[outer] != s->group[inner] || !(s->end[inner] <= s->end[outer]))
        return false;
    if (s->level[outer] >= 0 && s->level[inner] >= 0)
        return s->level[outer] < s->level[inner];
    return s->start[inner] < s->end[outer]; /* an instant at the very end comes after */
}

void hio_forest_nest(const hio_spans *spans, int32_t *parent, int32_t *depth) {
    for (size_t i = 0; i < spans->count; i++) {
        int32_t outer = (int32_t)i - 1;
        while (outer >= 0 && !holds(spans, (size_t)outer, i))
            outer = parent[outer];
        parent[i] = outer;
        depth[i] = outer < 0 ? 0 : depth[outer] + 1;
    }
}
