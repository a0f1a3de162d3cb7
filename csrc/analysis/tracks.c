/* Spreading intervals over tracks, so that those of one track nest. */
#include <math.h>

#include "analysis/grouping.h"

/* A leaf is a track, and `top` is its innermost interval or -1. Every node has the least and the
 * greatest end of the tops below it, so that the search for a track passes over those in use. */
typedef struct {
    double least, greatest;
    int32_t top;
} node;

typedef struct {
    hio_buffer nodes; /* the root is at 1, and the children of i are at 2i and 2i + 1 */
    size_t leaves;
} tracks;

static const node EMPTY = {INFINITY, INFINITY, -1};

static void gather(node *nodes, size_t at) {
    const node *left = &nodes[2 * at];
    const node *right = left + 1;
    nodes[at].least = left->least < right->least ? left->least : right->least;
    nodes[at].greatest = left->greatest > right->greatest ? left->greatest : right->greatest;
}

/* Double the tracks, or make the first. The new ones are empty. */
static hio_status widen(tracks *all) {
    size_t before = all->leaves;
    size_t leaves = before ? 2 * before : 1;
    HIO_TRY(hio_buffer_reserve(&all->nodes, 2 * leaves, sizeof(node)));
    all->nodes.size = 2 * leaves * sizeof(node);
    all->leaves = leaves;
    node *nodes = HIO_ITEMS(all->nodes, node);
    for (size_t i = 0; i < leaves; i++)
        nodes[leaves + i] = i < before ? nodes[before + i] : EMPTY;
    for (size_t at = leaves - 1; at > 0; at--)
        gather(nodes, at);
    return HIO_OK;
}

static void set_top(const tracks *all, size_t leaf, int32_t top, const double *end) {
    node *nodes = HIO_ITEMS(all->nodes, node);
    nodes[leaf] = top < 0 ? EMPTY : (node){end[top], end[top], top};
    for (size_t at = leaf / 2; at > 0; at /= 2)
        gather(nodes, at);
}

/* Whether some top below has ended by `from`, or lasts until `to`. */
static bool may_fit(const node *n, double from, double to) {
    return n->least <= from || !(n->greatest < to);
}

/* The leaf of the lowest track that may fit. The last track is empty, so there is one. */
static size_t lowest(const tracks *all, double from, double to) {
    const node *nodes = HIO_ITEMS(all->nodes, node);
    size_t at = 1;
    while (at < all->leaves)
        at = may_fit(&nodes[2 * at], from, to) ? 2 * at : (2 * at) + 1;
    return at;
}

/* A track that is tried in vain has lost an interval for good, so this takes log n on average. */
static void place(const tracks *all, int32_t row, const double *start, const double *end,
                  int32_t *track, int32_t *parent) {
    for (;;) {
        size_t leaf = lowest(all, start[row], end[row]);
        int32_t top = HIO_ITEMS(all->nodes, node)[leaf].top;
        while (top >= 0 && end[top] <= start[row])
            top = parent[top];
        if (top < 0 || !(end[top] < end[row])) {
            track[row] = (int32_t)(leaf - all->leaves);
            parent[row] = top;
            set_top(all, leaf, row, end);
            return;
        }
        set_top(all, leaf, top, end);
    }
}

static bool is_full(const tracks *all) {
    return all->leaves == 0 || HIO_ITEMS(all->nodes, node)[(2 * all->leaves) - 1].top >= 0;
}

hio_status hio_assign_tracks(const hio_grouping *rows, const double *start, const double *end,
                             int32_t *track, int32_t *parent) {
    tracks all = {0};
    hio_status status = is_sound(rows) ? HIO_OK : HIO_FORMAT;
    for (size_t i = 0; status == HIO_OK && i < rows->ordered; i++) {
        if (opens_group(rows, i))
            all.leaves = 0;
        if (is_full(&all))
            status = widen(&all);
        if (status == HIO_OK)
            place(&all, rows->order[i], start, end, track, parent);
    }
    hio_buffer_free(&all.nodes);
    return status;
}
