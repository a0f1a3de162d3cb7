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

hio_status hio_forest_descend(const int32_t *parent, size_t count, double *values) {
    if (!is_forest(parent, count))
        return HIO_FORMAT;
    for (size_t i = 0; i < count; i++)
        if (parent[i] >= 0)
            values[i] += values[parent[i]];
    return HIO_OK;
}

hio_status hio_forest_nearest(const int32_t *parent, const bool *marked, size_t count,
                              int32_t *nearest) {
    if (!is_forest(parent, count))
        return HIO_FORMAT;
    for (size_t i = 0; i < count; i++) {
        if (marked[i])
            nearest[i] = (int32_t)i;
        else
            nearest[i] = parent[i] < 0 ? -1 : nearest[parent[i]];
    }
    return HIO_OK;
}

typedef struct {
    int32_t child;   /* the next to visit, or -1 */
    int32_t sibling; /* the one after it under its parent, or -1 */
} links;

/* Depth first from `root`. `open` counts each label on the way to the present node. */
static void mark_outermost(const int32_t *parent, const int32_t *label, int32_t root, links *tree,
                           int32_t *open, bool *outermost) {
    outermost[root] = open[label[root]]++ == 0;
    for (int32_t node = root; node >= 0;) {
        int32_t child = tree[node].child;
        if (child < 0) {
            open[label[node]]--;
            node = parent[node];
            continue;
        }
        tree[node].child = tree[child].sibling;
        outermost[child] = open[label[child]]++ == 0;
        node = child;
    }
}

hio_status hio_forest_outermost(const int32_t *parent, const int32_t *label, size_t count,
                                bool *outermost) {
    size_t labels = 0;
    for (size_t i = 0; i < count; i++) {
        if (label[i] < 0)
            return HIO_FORMAT;
        if ((size_t)label[i] >= labels)
            labels = (size_t)label[i] + 1;
    }
    if (!is_forest(parent, count))
        return HIO_FORMAT;
    hio_buffer room = {0}, open = {0};
    HIO_TRY(hio_buffer_resize(&room, count, sizeof(links)));
    hio_status status = hio_buffer_zeros(&open, labels, sizeof(int32_t));
    links *tree = HIO_ITEMS(room, links);
    for (size_t i = 0; i < count; i++) {
        tree[i] = (links){-1, parent[i] < 0 ? -1 : tree[parent[i]].child};
        if (parent[i] >= 0)
            tree[parent[i]].child = (int32_t)i;
    }
    for (size_t i = 0; status == HIO_OK && i < count; i++)
        if (parent[i] < 0)
            mark_outermost(parent, label, (int32_t)i, tree, HIO_ITEMS(open, int32_t), outermost);
    hio_buffer_free(&room);
    hio_buffer_free(&open);
    return status;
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
